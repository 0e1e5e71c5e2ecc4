"""Request headers, checked once and kept ready to send."""

from __future__ import annotations

import re
from typing import TypeAlias

Headers: TypeAlias = dict[str, tuple[bytes, bytes]]
"""Name and value by lower-case name, so that a later header replaces an earlier one."""

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+").fullmatch
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]").search
_SURROGATE = r"[\ud800-\udfff]"  # Slow to compile, and seldom needed.


def header(name: str, value: str) -> Headers:
    """One header, or none if its value is blank. The error never shows the value."""
    if not _NAME(name):
        raise ValueError(f"{name!r} is not a legal header name")
    if _CONTROL(value) or not value.isascii() and re.search(_SURROGATE, value):
        raise ValueError(f"the header {name} holds a line break or unusable character")
    value = value.strip(" \t")
    return {name.lower(): (name.encode(), value.encode())} if value else {}
