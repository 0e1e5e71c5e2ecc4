"""Takes a catalog's `hash` of JSON that is kept in pieces, so that a few can be changed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from json.encoder import encode_basestring_ascii as quoted
from typing import Any, TypeAlias

from ..values.documents import dumps

Hashed: TypeAlias = dict[str, Any]
"""The JSON text of each member of an object. For a map, that of each of its entries."""


def piece(value: Any) -> str:
    return dumps(value, ensure_ascii=True, check_circular=False)


def in_pieces(content: Mapping[str, Any]) -> Hashed:
    known: dict[int, str] = {}  # Most inline schemas are one of a few objects.

    def entry(value: Any) -> str:
        if id(value) not in known:
            known[id(value)] = piece(value)
        return known[id(value)]

    return {
        name: (
            {key: entry(each) for key, each in value.items()}
            if isinstance(value, dict)
            else piece(value)
        )
        for name, value in content.items()
    }


def hash_of(hashed: Hashed) -> str:
    """SHA-256, in hex, of the text that the pieces make up."""
    digest = hashlib.sha256()
    _feed(digest.update, hashed)
    return digest.hexdigest()


def _feed(update: Callable[[bytes], None], members: Hashed) -> None:
    opening = "{"
    for key, value in members.items():
        is_map = not isinstance(value, str)
        update(f"{opening}{quoted(key)}:{'' if is_map else value}".encode())
        if is_map:
            _feed(update, value)
        opening = ","
    update(b"}" if members else b"{}")
