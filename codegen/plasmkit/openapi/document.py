"""Loads a document and the files that its `$ref`s lead to.

Documents often break their own format, so `as_map` and its siblings read them leniently.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote, urljoin, urlsplit

from ..catalog import reader
from ..catalog.report import Report
from ..errors import CatalogError
from ..values.documents import plain_loads

Node: TypeAlias = dict[str, Any]
Target: TypeAlias = tuple[str, tuple[str, ...]]
"""A file's URL, and the steps of a JSON pointer into it."""
Progress: TypeAlias = Callable[[str], None]
"""Is told of each step of a long import as it starts."""

MAX_BYTES = 64 * 2**20
LARGE_BYTES = 10**6
"""From this size on, an import takes long enough to tell its progress."""
MAX_FILES = 5_000
_TIMEOUT = 30
# Tells a reference from a name, among the values of a discriminator's `mapping`.
_REFERENCE = re.compile(r"[#/]|\.(json|ya?ml)$", re.IGNORECASE)


class Loaded(NamedTuple):
    """`url` is where the file was found. `duplicates` name the keys that it has twice.

    `keys` are those of all its maps. Only the JSON parser tells them.
    """

    url: str
    content: Node
    duplicates: list[str]
    keys: set[str] | None
    size: int


def as_map(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    """A lone value counts as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def as_text(value: object) -> str:
    if type(value) is str:
        return value
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, (str, int, float)) else ""


def is_true(value: object) -> bool:
    return value is True or (isinstance(value, str) and value.lower() == "true")


def compact(node: Node) -> Node:
    """The same without its empty and false values, which a catalog leaves out."""
    return {key: value for key, value in node.items() if value}


def is_url(place: str) -> bool:
    return place.lower().startswith(("http://", "https://"))


def address(place: str) -> str:
    """What the user gave, as a URL against which references can be resolved."""
    return place if is_url(place) else Path(place).absolute().as_uri()


def shown(url: str) -> str:
    """The place, without the password or token that a URL may hold."""
    parts = urlsplit(url)
    if parts.scheme == "file":
        return unquote(parts.path)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def load(url: str, *, redirects: bool, progress: Progress | None = None) -> Loaded:
    name = shown(url)
    url, data = _fetch(url, redirects) if is_url(url) else (url, _read(Path(name)))
    if len(data) > MAX_BYTES:
        raise CatalogError(f"{name} is larger than {MAX_BYTES >> 20} MiB")
    if progress and len(data) >= LARGE_BYTES:
        progress(f"reading {Path(name).name} ({len(data) / 1e6:.1f} MB)")
    return Loaded(url, *_parse(name, data), len(data))


def _read(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise CatalogError(f"{path} is a directory; name the document in it")
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CatalogError(f"cannot read {path}: {error.strerror}") from error


def _fetch(url: str, redirects: bool) -> tuple[str, bytes]:
    import httpx2

    data = bytearray()
    try:
        with httpx2.stream(
            "GET", url, follow_redirects=redirects, timeout=_TIMEOUT
        ) as reply:
            if not reply.is_success:
                raise CatalogError(f"{shown(url)} answered {reply.status_code}")
            for chunk in reply.iter_bytes():
                data += chunk
                if len(data) > MAX_BYTES:
                    break
            return str(reply.url), bytes(data)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise CatalogError(f"cannot fetch {shown(url)}: {error}") from error


def _parse(name: str, data: bytes) -> tuple[Node, list[str], set[str] | None]:
    duplicates: list[str] = []
    keys: set[str] = set()

    def as_node(pairs: list[tuple[str, Any]]) -> Node:
        if len(node := dict(pairs)) < len(pairs):
            twice = (key for key, n in Counter(k for k, _ in pairs).items() if n > 1)
            duplicates.extend(f"`{key}` in {Path(name).name}" for key in twice)
        keys.update(node)
        return node

    try:
        document = plain_loads(
            data,
            parse_constant=lambda _: None,
            parse_float=_finite,
            object_pairs_hook=as_node,
        )
    except RecursionError:
        raise CatalogError(f"{name} nests too deeply") from None
    except ValueError:
        return *_yaml(name, data), None
    if not isinstance(document, dict):
        raise CatalogError(f"{name} is not an OpenAPI document: it must hold a map")
    return document, duplicates, keys


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _yaml(name: str, data: bytes) -> tuple[Node, list[str]]:
    if data[:1000].lstrip().startswith(b"<"):
        raise CatalogError(f"{name} is a web page or XML; name the JSON or YAML itself")
    report = Report()
    if (document := reader.parse(name, data, report)) is not None:
        return document, [
            f"{each.message.rpartition(' is also')[0]} in {Path(name).name}:{each.line}"
            for each in report.sorted()
            if each.code == "duplicate-key"
        ]
    fault = [each for each in report.sorted() if each.severity == "error"][-1]
    advice = f"; {fault.suggestion}" if fault.suggestion else ""
    raise CatalogError(f"{name}:{fault.line}:{fault.column}: {fault.message}{advice}")


class Document:
    """`keys` has every key in the files read so far, or is None if they are not known."""

    def __init__(self, place: str, progress: Progress | None = None) -> None:
        loaded = load(address(place), redirects=True, progress=progress)
        self.url, self.root, self.duplicates, self.keys, self._size = loaded
        self._progress = progress
        self.warnings: dict[str, None] = {}
        self._files: dict[str, Node | str] = {self.url: self.root}
        """By URL: a file's content, or why it cannot be had."""
        self._resolved: dict[str, tuple[Target, Any]] = {}
        self.is_swagger = self._recognise()

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def announce(self, step: str) -> None:
        """Tell of a step of the import, if the files read so far are large."""
        if self._progress and self._size >= LARGE_BYTES:
            self._progress(step)

    def _recognise(self) -> bool:
        name = shown(self.url)
        swagger, openapi = (as_text(self.root.get(k)) for k in ("swagger", "openapi"))
        if swagger.startswith("2") or (swagger or openapi).startswith("3"):
            return swagger.startswith("2")
        if version := swagger or openapi or as_text(self.root.get("swaggerVersion")):
            raise CatalogError(
                f"{name} is of version {version}; plasmkit reads OpenAPI 3 and Swagger 2"
            )
        if not as_map(self.root.get("paths")):
            raise CatalogError(
                f"{name} is not an OpenAPI document: it has no `openapi` or `swagger` key"
            )
        self.warn("the document does not give its version")
        return "components" not in self.root and "servers" not in self.root

    def follow(self, node: object) -> Node:
        """What a node that is no schema stands for. Keys beside a `$ref` win."""
        if not isinstance(node, dict) or "$ref" not in node:
            return as_map(node)
        if len(node) == 1 and isinstance(node["$ref"], str):
            target = as_map(self.resolve(node["$ref"])[1])
            if "$ref" not in target:
                return target
        merged: Node = {}
        seen = set()
        while isinstance(reference := as_map(node).get("$ref"), str):
            if reference in seen:
                self.warn(f"`{_written(reference)}` refers to itself")
                return {}
            seen.add(reference)
            merged = as_map(node) | merged
            del merged["$ref"]
            node = self.resolve(reference)[1]
        return as_map(node) | merged if merged else as_map(node)

    def resolve(self, reference: str) -> tuple[Target, Any]:
        """Where a reference leads and what is there, which is None after a warning."""
        if reference not in self._resolved:
            self._resolved[reference] = self._find(reference)
        return self._resolved[reference]

    def _find(self, reference: str) -> tuple[Target, Any]:
        file, _, pointer = reference.partition("#")
        steps = tuple(
            step.replace("~1", "/").replace("~0", "~")
            for step in unquote(pointer).removeprefix("/").split("/")
            if pointer
        )
        url, found = self._file(file)
        problem = found if isinstance(found, str) else "leads nowhere"
        for step in steps:
            if isinstance(found, list) and step.isdecimal() and int(step) < len(found):
                found = found[int(step)]
            else:
                found = as_map(found).get(step)
        if not isinstance(found, dict | bool):
            self.warn(f"`{_written(reference)}` {problem}, so it is read as plain JSON")
            found = None
        return (url, steps), found

    def _file(self, written: str) -> tuple[str, Any]:
        base, _, relative = written.rpartition("\0")
        base = base or self.url
        if not relative and base in self._files:
            return base, self._files[base]
        try:
            url = urljoin(base, relative) if relative else base
            remote = urlsplit(url)[:2] != urlsplit(self.url)[:2]
        except ValueError:
            return written, "is not a URL"
        if url not in self._files:
            on_disk = not is_url(url)
            if remote or (on_disk and relative.lower().startswith(("/", "file:"))):
                return url, "is not beside the document and is not fetched"
            self._files[url] = self._neighbour(url)
        return url, self._files[url]

    def _neighbour(self, url: str) -> Node | str:
        if len(self._files) > MAX_FILES:
            raise CatalogError(f"the document has over {MAX_FILES:,} files")
        if not (is_url(url) or Path(shown(url)).is_file()):
            return "names a missing file"
        try:
            _, content, duplicates, keys, size = load(url, redirects=False)
        except CatalogError as error:
            return f"cannot be read ({error})"
        self.duplicates += duplicates
        self._size += size
        if self.keys is not None and keys is not None:
            self.keys |= keys
        else:
            self.keys = None
        _anchor(content, url)
        return content


def _anchor(content: Node, url: str) -> None:
    """Put its URL and a NUL before each reference of a neighbour, to read it from there."""
    waiting: list[Any] = [content]
    while waiting:
        if isinstance(node := waiting.pop(), list):
            waiting += node
        elif isinstance(node, dict):
            waiting += node.values()
            if isinstance(node.get("$ref"), str) and "\0" not in node["$ref"]:
                node["$ref"] = f"{url}\0{node['$ref']}"
            mapping = as_map(as_map(node.get("discriminator")).get("mapping"))
            for tag, target in mapping.items():
                if _REFERENCE.search(as_text(target)) and "\0" not in target:
                    mapping[tag] = f"{url}\0{target}"


def _written(reference: str) -> str:
    return reference.rpartition("\0")[2]
