"""Invents the numbers, texts and times in a sample."""

from __future__ import annotations

import hashlib
import math
import re
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..ir.types import ValueType


def numbers(
    preferred: float, rules: Mapping[str, Any], *, whole: bool
) -> Iterator[Any]:
    """`preferred`, then numbers that vary with it and are likely to be within bounds."""
    yield preferred
    lows = [rules[k] for k in ("min", "exclusive_min") if k in rules]
    highs = [rules[k] for k in ("max", "exclusive_max") if k in rules]
    step = Fraction(str(rules.get("multiple_of", 1)))
    if whole:
        step = Fraction(step.numerator)
    elif "multiple_of" not in rules and lows and highs:
        step = (Fraction(str(min(highs))) - Fraction(str(max(lows)))) / 10 or step
    if lows:
        start, sign = math.ceil(Fraction(str(max(lows))) / step), 1
    else:
        start = math.floor(Fraction(str(min(highs, default=0))) / step)
        sign = -1 if highs else 1
    for distance in (int(preferred), int(preferred) % 4, 1, 0):
        exact = (start + sign * distance) * step
        yield int(exact) if whole else float(exact)
    yield from lows


def texts(preferred: str, n: int, type: ValueType) -> Iterator[str]:
    """`preferred`, then texts that vary with `n` and are likely to be within bounds."""
    yield preferred
    rules = type.get("constraints", {})
    least, most = rules.get("min_length", 0), rules.get("max_length")
    # The end is kept, since that is what tells rows apart.
    padded = preferred.rjust(least, "x")
    yield padded if most is None else padded[max(len(padded) - most, 0) :]
    if "pattern" not in rules:
        return
    pattern = _UNICODE_CLASS.sub(_class_member, rules["pattern"])
    for repeats in (3, 1, 0, *range(max(least - 8, 2), least + 1), *[None] * 20):
        try:
            text = _matching(pattern, n := n + (repeats is None), repeats, least)
        except (re.error, LookupError, ValueError):
            return  # It is in a dialect that Python does not read.
        yield from dict.fromkeys((text, text.ljust(least, "x"), text.rjust(least, "x")))


@lru_cache(maxsize=1024)
def _matching(pattern: str, n: int, repeats: int | None, least: int) -> str:
    from rstr.xeger import Xeger  # Few catalogs need it.

    random = _PlainChoices(n, repeats)
    with warnings.catch_warnings(action="ignore"):
        return Xeger(random, star_plus_limit=max(least, 8)).xeger(pattern)


_UNICODE_CLASS = re.compile(r"\\p\{(\w+)\}|\(\?<(?=\w)")


def _class_member(match: re.Match[str]) -> str:
    """Python's spelling of a named group, or a character of a Unicode class."""
    if (name := match[1]) is None:
        return "(?P<"
    return "A" if name == "Lu" else {"N": "1", "Z": " ", "P": "_"}.get(name[0], "a")


class _PlainChoices(Random):
    """Steers a pattern's generator to letters and digits, which spell `n`.

    With `repeats` it takes the longest branch, and repeats that often. Otherwise it varies.
    """

    def __init__(self, n: int, repeats: int | None) -> None:
        super().__init__(n)
        self._n = n
        self._repeats = repeats

    def randint(self, a: int, b: int) -> int:
        if self._repeats is None:
            return super().randint(a, max(a, b))
        return max(a, min(b, self._repeats))

    def choice(self, seq: Any) -> Any:
        if not isinstance(seq[0], str):
            return super().choice(seq) if self._repeats is None else max(seq, key=len)
        plain = sorted(c for c in seq if c.isalnum() or c == " " and len(seq) < 9)
        if self._repeats is None:
            return super().choice(sorted(c for c in seq if c.isprintable()) or seq)
        self._n, index = divmod(self._n, len(plain := plain or sorted(seq)))
        return plain[index]


_FIRST_DAY = datetime(2026, 1, 1, 9, 30, tzinfo=UTC)
_IDS = {"id", "ids", "uid", "key", "slug", "login", "username", "handle", "token"}
_FORMATS: dict[str, Callable[[int], str]] = {
    "time": lambda n: instant(n).timetz().isoformat(),
    "duration": "PT{}S".format,
    "uuid": lambda n: uuid(n),
    "email": lambda n: phrase("email", n),
    "uri": lambda n: phrase("url", n),
    "hostname": "host-{}.example.com".format,
    "ipv4": lambda n: f"192.0.2.{n % 256}",
    "ipv6": lambda n: f"2001:db8::{n % 10000}",
    "byte": lambda n: "ZGF0YQ==",
}


def natural_text(type: ValueType, name: str, n: int) -> str:
    if spell := _FORMATS.get(str(type.get("format"))):
        return spell(n)
    if type.get("semantics") == "json_text":
        return "{}"
    text = phrase(name, n)
    return f"<p>{text}</p>" if type.get("semantics") == "html" else text


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    found = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_A-Za-z]+", name)
    return tuple(word.lower() for word in found) or ("value",)


def slug(name: str, n: int) -> str:
    """Text that can stand in a URL, such as `pull-request-2`."""
    words = _words(name)
    if len(words) > 1 and words[-1] in ("id", "ids"):
        words = words[:-1]
    return "-".join([*words, str(n)])


def phrase(name: str, n: int) -> str:
    """Text that looks like what its name says."""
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
