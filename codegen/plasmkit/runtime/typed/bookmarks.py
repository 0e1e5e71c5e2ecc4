"""A place in a list, as text that another process can resume from."""

from __future__ import annotations

import base64
import json

from ..._errors import ArgumentError
from ..calls.results import Position

VERSION = 1


def encode(label: str, position: Position) -> str:
    """`label` names the list. Neither credentials nor arguments are in a position."""
    content = json.dumps([VERSION, label, *position.as_json()])
    return base64.urlsafe_b64encode(content.encode()).decode().rstrip("=")


def decode(label: str, bookmark: str) -> Position:
    try:
        content = json.loads(base64.urlsafe_b64decode(bookmark.strip() + "=="))
    except (ValueError, AttributeError, TypeError, RecursionError):
        content = None
    match content:
        case [1, str(owner), dict(values), str() | None as url] if owner == label:
            return Position(values, url)
        case [1, str(owner), dict(values), str() | None as url, dict(memory)] if (
            owner == label
        ):
            return Position(values, url, memory)
        case [1, str(owner), *_] if owner != label:
            raise ArgumentError(f"after: this is a page of {owner}, not of {label}")
        case [int(version), *_] if version > VERSION:
            raise ArgumentError("after: a newer plasmkit made this; upgrade to resume")
    raise ArgumentError("after: expected the `next` of an earlier page")
