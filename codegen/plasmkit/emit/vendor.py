"""The copy of plasmkit that a standalone package carries, and the libraries that it needs."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .source import HEADER

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.plan import Plan

_ROOT = Path(__file__).parents[1]
_ENTRY_POINTS = ("__init__.py", "abi/v1.py")
_RELATIVE_IMPORT = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*|.*)", re.M)
_UNCHECKED = """\
# What this module imports may be left out, not installed, or without type stubs.
# mypy: ignore-errors
"""
# The modules by which the rest of the runtime reaches each part that it can do without.
_PARTS = {
    "evm": ("runtime/calls/evm.py",),
    "mail": ("runtime/request/mail.py",),
    "multipart": ("runtime/request/multipart.py",),
    "oauth": ("runtime/http/oauth.py",),
    "preflight": ("runtime/calls/preflight.py",),
    "programs": ("abi/programs.py",),
    "run": ("lang/compiler.py", "lang/scope.py", "runtime/program/execute.py"),
    "views": ("runtime/calls/views.py",),
    "unwrap": ("runtime/webhooks.py",),
}
_LEFT_OUT = '''\
{header}
"""This part of the runtime is left out, since the package does not use it."""

from typing import Any

from {up}errors import CatalogError


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    raise CatalogError(
        "this package was built without `{part}`{advice}"
    )
'''


def vendored_files(used: Collection[str]) -> dict[str, str]:
    """The text of each module of the copy, by its POSIX path within it.

    The copy holds the modules that `abi` leads to, less the parts that are not `used`.
    """
    optional = "|".join(name for each in FEATURES.values() for name in each.modules)
    imports_optional = re.compile(rf"^ *(from|import) ({optional})\b", re.M).search
    unused = {path: p for p in _PARTS if p not in used for path in _PARTS[p]}
    files, paths = {}, list(_ENTRY_POINTS)
    for path in paths:  # It grows as imports are found.
        if part := unused.get(path):
            advice = "; add `run: true` to package.yaml" * (part == "run")
            up = "." * len(path.split("/"))
            files[path] = _LEFT_OUT.format(
                header=HEADER, up=up, part=part, advice=advice
            )
            continue
        text = (_ROOT / path).read_text(encoding="utf-8")
        imported = set(_imported(path, text))
        is_unchecked = imports_optional(text) or imported & unused.keys()
        marks = _UNCHECKED if is_unchecked and path not in _ENTRY_POINTS else ""
        files[path] = f"{HEADER}\n{marks}{text}"
        paths += sorted(imported.difference(paths))
    return files


def _imported(path: str, text: str) -> Iterator[str]:
    """The paths of the modules and packages that a module imports, also in functions."""
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        steps = path.split("/")[: -len(dots)] + re.findall(r"\w+", module)
        stems = ["/".join(steps[:end]) for end in range(1, len(steps) + 1)]
        stems += ("/".join([*steps, n]) for n in re.findall(r"\b[a-z_]+\b", names))
        files = (stem + end for stem in stems for end in (".py", "/__init__.py"))
        yield from _sources().intersection(files)
    yield from {f"{path.rpartition('/')[0]}/__init__.py"} & _sources()


@cache
def _sources() -> frozenset[str]:
    return frozenset(p.relative_to(_ROOT).as_posix() for p in _ROOT.rglob("*.py"))


class Feature(NamedTuple):
    """`modules` are those that the runtime imports for it."""

    requirements: tuple[str, ...]
    modules: tuple[str, ...]


# Each requirement is as plasmkit states it for itself.
BASE = (
    "httpcore2>=2.18,<2.19",
    "httpx2>=2.18,<2.19",
    "pydantic-core>=2.50,<3",
    "pydantic>=2.14,<3",
    "typing-extensions>=4.15",
)
FEATURES = {
    "evm": Feature(
        ("eth-abi>=6,<7", "eth-hash[pycryptodome]>=0.8,<1", "eth-utils>=6,<7"),
        ("eth_abi", "eth_utils"),
    ),
    "templates": Feature(
        ("jinja2>=3.1.6,<4", "minijinja>=3.1,<4"), ("jinja2", "minijinja")
    ),
    "webhooks": Feature(("standardwebhooks>=1.4,<2",), ("standardwebhooks",)),
}


class Needs(NamedTuple):
    """The features and parts that the package uses, and the features that it could."""

    used: set[str]
    possible: set[str]

    def requirements(self) -> list[str]:
        more = (
            each
            for name in self.used & FEATURES.keys()
            for each in FEATURES[name].requirements
        )
        return sorted([*BASE, *more])


def needs_of(catalog: Catalog, saved: list[Plan], run: bool | None = None) -> Needs:
    """`saved` holds the plans of the catalog's programs.

    `run` says whether the package has `client.run`. By default it does, unless every
    capability declares its replies, as in an import: such an SDK is used by its methods.
    """
    capabilities = catalog["capabilities"].values()
    if run is None:
        run = not all("replies" in each for each in capabilities)
    mappings = [each["mapping"] for each in capabilities]
    views = [mapping for mapping in mappings if mapping["transport"] == "view"]
    sent = json.dumps(mappings)
    schemes = filter(None, [catalog["auth"], *catalog.get("credentials", {}).values()])
    uses = {
        "mail": '"type": "mail"' in sent,
        "multipart": '"format": "multipart"' in sent,
        "oauth": any("token_url" in each or "refresh_url" in each for each in schemes),
        "evm": any(mapping["transport"].startswith("evm") for mapping in mappings),
        "templates": any(each.get("kind") == "template" for each in _objects(views))
        or any(node["op"] == "template" for plan in saved for node in plan["nodes"]),
        "webhooks": "webhooks" in catalog and not catalog["webhooks"]["signature"],
        "unwrap": "webhooks" in catalog,
        "preflight": any(each["preflight"] for each in capabilities),
        "programs": bool(saved),
        "run": run or bool(saved),
        "views": bool(views),
    }
    used = {name for name in uses if uses[name]}
    return Needs(
        used, used & FEATURES.keys() | ({"templates"} if uses["run"] else set())
    )


def _objects(value: object) -> Iterator[Mapping[str, Any]]:
    waiting = [value]
    while waiting:
        if isinstance(each := waiting.pop(), Mapping):
            yield each
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
