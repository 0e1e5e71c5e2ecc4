"""What a project must install, given what its catalog uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.plan import Plan


class Feature(NamedTuple):
    """`modules` are those that the runtime imports for it."""

    requirements: tuple[str, ...]
    modules: tuple[str, ...]


# Each requirement is as plasmkit states it for itself.
BASE = ("httpx2>=2.18,<3", "pydantic>=2.14,<3")
FEATURES = {
    "evm": Feature(
        ("eth-abi>=6,<7", "eth-hash[pycryptodome]>=0.8,<1", "eth-utils>=6,<7"),
        ("eth_abi", "eth_utils"),
    ),
    "schemas": Feature(("jsonschema>=4.26,<5",), ("jsonschema", "referencing")),
    "templates": Feature(
        ("jinja2>=3.1.6,<4", "minijinja>=3.1,<4"), ("jinja2", "minijinja")
    ),
}


class Needs(NamedTuple):
    """The features that some method uses, and those that any program could."""

    used: set[str]
    possible: set[str]

    def requirements(self) -> list[str]:
        more = (each for name in self.used for each in FEATURES[name].requirements)
        return sorted([*BASE, *more])


def needs_of(catalog: Catalog, saved: list[Plan]) -> Needs:
    """`saved` holds the plans of the catalog's programs."""
    mappings = [each["mapping"] for each in catalog["capabilities"].values()]
    views = [mapping for mapping in mappings if mapping["transport"] == "view"]
    uses = {
        "evm": any(mapping["transport"].startswith("evm") for mapping in mappings),
        "schemas": _has_schema([catalog["capabilities"], saved]),
        "templates": any(each.get("kind") == "template" for each in _objects(views))
        or any(node["op"] == "template" for plan in saved for node in plan["nodes"]),
    }
    used = {name for name in uses if uses[name]}
    fields = {"schemas"} if _has_schema(catalog["entities"]) else set()
    return Needs(used, used | fields | {"templates"})


def _has_schema(value: object) -> bool:
    return any(
        each.get("type") == "json" and each.get("schema") is not None
        for each in _objects(value)
    )


def _objects(value: object) -> Iterator[Mapping[str, Any]]:
    waiting = [value]
    while waiting:
        if isinstance(each := waiting.pop(), Mapping):
            yield each
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
