"""The copy of plasmkit that a standalone package carries, and the libraries that it needs."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .source import HEADER

if TYPE_CHECKING:
    from ..ir.capabilities import DeclaredReply
    from ..ir.catalog import Catalog
    from ..ir.plan import Plan

_ROOT = Path(__file__).parents[1]
_ENTRY_POINTS = ("__init__.py", "abi/v1.py")
_RELATIVE_IMPORT = re.compile(r"^( *)from (\.+)([\w.]*) import (\([^)]*|.*)", re.M)
_WHOLE_KINDS = ("rows", "json", "text", "empty", "file")
_UNCHECKED = """\
# What this module imports may be left out, not installed, or without type stubs.
# mypy: ignore-errors
"""
# The modules by which the rest of the runtime reaches each part that it can do without.
_PARTS = {
    "body formats": ("runtime/request/media_types.py",),
    "constraints": ("runtime/arguments/constraints.py",),
    "downloads": ("runtime/calls/downloads.py",),
    "evm": ("runtime/calls/evm.py",),
    "mail": ("runtime/request/mail.py",),
    "multipart": ("runtime/request/multipart.py",),
    "oauth": ("runtime/http/oauth.py",),
    "parameter styles": ("runtime/request/styles.py",),
    "preflight": ("runtime/calls/preflight.py",),
    "programs": ("abi/programs.py",),
    "relations": ("runtime/calls/relations.py",),
    "run": (
        *("lang/compiler.py", "lang/scope.py", "runtime/program/execute.py"),
        "runtime/program/prepared.py",
        # The rest of the runtime uses these only in annotations.
        *("ir/capabilities.py", "ir/catalog.py", "ir/mappings.py"),
        *("ir/plan.py", "ir/types.py"),
    ),
    "streams": ("runtime/calls/streaming.py",),
    "views": ("runtime/calls/views.py",),
    "unwrap": ("runtime/webhooks.py",),
    **{
        f"{style} paging": (f"runtime/pagination/styles/{style}.py",)
        for style in ("counter", "cursor", "link", "row_cursor")
    },
}
# Public names stay importable, as empty classes, though no call can return one.
_EXPORTS = {
    "downloads": """

class Download: ...
class AsyncDownload: ...
""",
    "streams": """

from typing import Generic, TypeVar

T = TypeVar("T")

class Event(Generic[T]): ...
class Stream(Generic[T]): ...
class AsyncStream(Generic[T]): ...
""",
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

    The copy holds the modules that `abi` leads to. That of a part which is not `used`
    is replaced by one that raises, unless another in the copy imports it on loading.
    """
    unused = {path: p for p in _PARTS if p not in used for path in _PARTS[p]}
    texts: dict[str, str] = {}
    imports: dict[str, set[str]] = {}
    waiting = list(_ENTRY_POINTS)
    while waiting:
        if (path := waiting.pop()) in texts or path in unused:
            continue
        texts[path] = (_ROOT / path).read_text(encoding="utf-8")
        imports[path] = set()
        for other, on_loading in _imported(path, texts[path]):
            imports[path].add(other)
            waiting.append(other)
            if on_loading:
                unused.pop(other, None)

    files = {}
    for path, text in texts.items():
        absent = imports[path] & unused.keys()
        is_unchecked = (absent or _imports_optional(text)) and path not in _ENTRY_POINTS
        files[path] = f"{HEADER}\n{_UNCHECKED if is_unchecked else ''}{text}"
        files |= {other: _left_out(other, unused[other]) for other in absent}
    return files


def _left_out(path: str, part: str) -> str:
    advice = "; add `run: true` to package.yaml" * (part == "run")
    up = "." * len(path.split("/"))
    text = _LEFT_OUT.format(header=HEADER, up=up, part=part, advice=advice)
    return text + _EXPORTS.get(part, "")


@cache
def _imported(path: str, text: str) -> Sequence[tuple[str, bool]]:
    """The path of each module and package that a module imports, and whether it does so
    on loading, not in a function or only for type checkers."""
    found: list[tuple[str, bool]] = []
    for indent, dots, module, names in _RELATIVE_IMPORT.findall(text):
        steps = path.split("/")[: -len(dots)] + re.findall(r"\w+", module)
        stems = ["/".join(steps[:end]) for end in range(1, len(steps) + 1)]
        stems += ("/".join([*steps, n]) for n in re.findall(r"\b[a-z_]+\b", names))
        files = (stem + end for stem in stems for end in (".py", "/__init__.py"))
        found += ((file, not indent) for file in _sources().intersection(files))
    if (package := f"{path.rpartition('/')[0]}/__init__.py") in _sources():
        found.append((package, True))
    return found


@cache
def _imports_optional(text: str) -> bool:
    optional = "|".join(name for each in FEATURES.values() for name in each.modules)
    return bool(re.search(rf"^ *(from|import) ({optional})\b", text, re.M))


@cache
def _sources() -> frozenset[str]:
    return frozenset(p.relative_to(_ROOT).as_posix() for p in _ROOT.rglob("*.py"))


class Feature(NamedTuple):
    """`modules` are those that the runtime imports for it."""

    requirements: tuple[str, ...]
    modules: tuple[str, ...]


# Each requirement is as plasmkit states it for itself.
BASE = (
    "h11>=0.16,<1",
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
    # The runtime is slow to import, and only a standalone package needs this of it.
    from ..runtime.pagination.styles import style_name

    capabilities = catalog["capabilities"].values()
    if run is None:
        run = not all("replies" in each for each in capabilities)
    mappings = [each["mapping"] for each in capabilities]
    views = [mapping for mapping in mappings if mapping["transport"] == "view"]
    sent = json.dumps(mappings)
    schemes = filter(None, [catalog["auth"], *catalog.get("credentials", {}).values()])
    replies = [reply for each in capabilities for reply in each.get("replies", ())]
    http = [mapping for mapping in mappings if mapping["transport"] == "http"]
    pagings = filter(None, (mapping["paging"] for mapping in http))
    entities, has_programs = catalog["entities"].values(), run or bool(saved)
    # Text is searched where a key may be anywhere: a false match only carries more.
    uses = {
        **{f"{style_name(paging)} paging": True for paging in pagings},
        "body formats": any(mapping.get("other_bodies") for mapping in http),
        "constraints": has_programs  # The language has its own, as on a `limit`.
        or any(each["rules"] for each in capabilities)
        or '"constraints":' in json.dumps(catalog),
        "downloads": any(_may_be_file(each) for each in replies),
        "parameter styles": bool(re.search('"(style|explode|rest|cookies)":', sent)),
        "relations": any(each["relations"] or each["default_get"] for each in entities),
        "streams": any(each["kind"] not in _WHOLE_KINDS for each in replies),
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
        "run": has_programs,
        "views": bool(views),
    }
    used = {name for name in uses if uses[name]}
    return Needs(
        used, used & FEATURES.keys() | ({"templates"} if uses["run"] else set())
    )


def _may_be_file(reply: DeclaredReply) -> bool:
    """Bytes that come in place of untyped JSON are a file too."""
    is_untyped = reply["type"] is None or reply["type"]["type"] == "json"
    return reply["kind"] == "file" or (reply["kind"] == "json" and is_untyped)


def _objects(value: object) -> Iterator[Mapping[str, Any]]:
    waiting = [value]
    while waiting:
        if isinstance(each := waiting.pop(), Mapping):
            yield each
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
