"""The path and query of a request."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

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
    absolute = bool(literals) and literals[0].startswith(("http://", "https://"))
    if absolute and len(path) > 1:
        literals[0] = literals[0].rstrip("/")
    leading = "/".join(literals).lstrip("/")
    rest = path[count:]
    if rest and leading:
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
        return start + "/".join(pieces)

    return build


def _encode(segment: PathVar, value: str) -> str:
    try:
        if not segment["slashes"]:
            return path_encode(value)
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
