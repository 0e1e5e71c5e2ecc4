"""Writes JSON with msgspec, which is four times as quick as `json`.

A build writes the whole IR, and as much again for its recipes. Whatever msgspec refuses
or might spell differently goes to `dumps`, so no output depends on msgspec's version.
"""

from __future__ import annotations

import re

import msgspec

from ..values.documents import dumps

_encode = msgspec.json.Encoder().encode
# `json` writes 1e+16 and 1e-05, and msgspec 1e16 and 0.00001. A match in text does no harm.
_EXPONENT = re.compile(r"e(?<=[0-9]e)[-+]?[0-9]").search
_SMALL = "0.0000"


def any_json(value: object) -> bytes:
    """JSON in a spelling that is the same for equal values, but is not meant to be kept."""
    try:
        return _encode(value)
    except (TypeError, ValueError):  # An `ExactNumber`, or half of a surrogate pair
        return dumps(value, ensure_ascii=True).encode()


def ascii_json(value: object) -> str:
    """Exactly `dumps(value, ensure_ascii=True)`, for a value that `dumps` accepts."""
    text = any_json(value).decode()
    if not text.isascii() or "\x7f" in text or _SMALL in text or _EXPONENT(text):
        return dumps(value, ensure_ascii=True)
    return text
