"""The path and query of a request."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ...values.documents import flat_text
from ...values.text import form_encode, path_encode
from .expressions import Variables, required_text

if TYPE_CHECKING:
    from ...ir.http import PathVar


def compile_path(
    path: list[str | PathVar], key_names: Collection[str]
) -> Callable[[str, Variables], str]:
    """A function from the base URL and the variables to the URL without its query.

    `key_names` are the variables that hold a get's key, which may be the row's own URL.
    """
    count = next((i for i, s in enumerate(path) if not isinstance(s, str)), len(path))
    literals = [segment for segment in path[:count] if isinstance(segment, str)]
    rest = path[count:]
    joins = any(map(is_joined, rest))
    slashed = bool(rest) and not is_joined(rest[0])
    absolute = bool(literals) and literals[0].startswith(("http://", "https://"))
    if absolute and (count > 1 or slashed):
        literals[0] = literals[0].rstrip("/")
    leading = "/".join(literals).lstrip("/")
    if slashed and leading:
        leading += "/"

    def build(base: str, variables: Variables) -> str:
        start = leading if absolute else f"{base}/{leading}"
        pieces = []
        for segment in rest:
            if isinstance(segment, str):
                pieces.append(segment)
                continue
            name = segment["name"]
            value = required_text(name, variables.get(name))
            if name in key_names and value.startswith(start):
                value = value[len(start) :].rstrip("/")
            pieces.append(_encode(segment, value) + segment["suffix"])
        return _joined(start, rest, pieces) if joins else start + "/".join(pieces)

    return build


def is_joined(segment: str | PathVar) -> bool:
    return not isinstance(segment, str) and segment.get("joined", False)


def spell_path(path: list[str | PathVar], mark: Callable[[PathVar], str]) -> str:
    """A path as text, with `mark` of each variable in place of its value."""
    return "".join(
        ("/" if index and not is_joined(segment) else "")
        + (segment if isinstance(segment, str) else mark(segment) + segment["suffix"])
        for index, segment in enumerate(path)
    )


def _joined(url: str, segments: list[str | PathVar], pieces: list[str]) -> str:
    """The URL with its pieces added. Those that run together are checked as one."""
    groups: list[tuple[str, str | None]] = []
    url, _, begun = url.rpartition("/")
    if is_joined(segments[0]):
        groups.append((begun, None))
    for segment, piece in zip(segments, pieces, strict=True):
        if is_joined(segment):
            piece = groups.pop()[0] + piece
        groups.append((piece, None if isinstance(segment, str) else segment["name"]))
    for group, name in groups:
        for piece in re.split("[/?#]", group) if name else ():
            if unquote(piece) in (".", ".."):
                raise ValueError(f"`{name}`: {piece!r} cannot be a segment of a path")
    return "/".join([url, *(group for group, _ in groups)])


def _encode(segment: PathVar, value: str) -> str:
    try:
        if not segment["slashes"]:
            dots = value in (".", "..") and is_joined(segment)
            return value if dots else path_encode(value)
        if not value.strip("/"):
            raise ValueError("the path is empty")
        return "/".join(piece and path_encode(piece) for piece in value.split("/"))
    except ValueError as error:
        raise ValueError(f"`{segment['name']}`: {error}") from None


def encode_pairs(members: Mapping[str, Any]) -> str:
    """A query string or form. Nulls are skipped, and a list repeats its name."""
    return "&".join(
        [
            f"{form_encode(name)}={form_encode(flat_text(element))}"
            for name, value in members.items()
            for element in (value if isinstance(value, list) else (value,))
            if element is not None
        ]
    )


def with_query(url: str, members: Mapping[str, Any]) -> str:
    if members and (query := encode_pairs(members)):
        return f"{url}{'&' if '?' in url else '?'}{query}"
    return url
