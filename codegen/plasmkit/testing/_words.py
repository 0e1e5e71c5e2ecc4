"""Text and times that look like what their name says."""

from __future__ import annotations

import hashlib
import re
import zlib
from datetime import UTC, datetime, timedelta

_FIRST_DAY = datetime(2026, 1, 1, 9, 30, tzinfo=UTC)
_IDS = {"id", "ids", "uid", "key", "slug", "login", "username", "handle", "token"}


def _words(name: str) -> list[str]:
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_A-Za-z]+", name)
    return [word.lower() for word in found] or ["value"]


def slug(name: str, n: int) -> str:
    """Text that can stand in a URL, such as `pull-request-2`."""
    words = _words(name)
    if len(words) > 1 and words[-1] in ("id", "ids"):
        words.pop()
    return "-".join([*words, str(n)])


def phrase(name: str, n: int) -> str:
    words = _words(name)
    if words[-1] in ("url", "urls", "uri", "link", "href", "website", "permalink"):
        return f"https://example.com/{slug(name, n)}"
    if "email" in words or words[-1] in ("from", "to", "cc", "bcc", "sender"):
        return f"user-{n}@example.com"
    if words[-1] in ("sha", "hash"):
        return hashlib.sha256(f"{name} {n}".encode()).hexdigest()[:40]
    if words[-1] in _IDS:
        return slug(name, n)
    return f"{' '.join(words).capitalize()} {n}"


def uuid(n: int) -> str:
    return f"00000000-0000-4000-8000-{n:012d}"


def instant(n: int) -> datetime:
    return _FIRST_DAY + timedelta(days=(n - 1) % 3650)


def number_of(key: object) -> int:
    """The number of the row with a key: the one that it ends in, where it does."""
    if digits := re.search(r"[0-9]{1,9}\Z", str(key)):
        return int(digits[0])
    return 1 + zlib.crc32(ascii(key).encode()) % 99
