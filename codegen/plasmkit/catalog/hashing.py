"""Takes a catalog's `hash` of JSON that is kept in pieces, so that a few can be changed."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from json.encoder import encode_basestring_ascii as quoted
from typing import Any, TypeAlias

from ..values.documents import dumps

Hashed: TypeAlias = dict[str, Any]
"""The JSON text of each member of an object. For a map, that of each of its entries."""


def piece(value: Any) -> str:
    return dumps(value, ensure_ascii=True, check_circular=False)


def in_pieces(content: Mapping[str, Any]) -> Hashed:
    return {
        name: (
            {key: piece(each) for key, each in value.items()}
            if isinstance(value, dict)
            else piece(value)
        )
        for name, value in content.items()
    }


def hash_of(hashed: Hashed) -> str:
    """SHA-256, in hex, of the text that the pieces make up."""
    return hashlib.sha256("".join(_joined(hashed)).encode()).hexdigest()


def _joined(members: Hashed) -> Iterator[str]:
    yield "{"
    for number, (key, value) in enumerate(members.items()):
        yield f"{',' * bool(number)}{quoted(key)}:"
        yield from (value,) if isinstance(value, str) else _joined(value)
    yield "}"
