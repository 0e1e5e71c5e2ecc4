"""The words of a name, whatever its case and separators."""

from __future__ import annotations

import re
from functools import lru_cache
from unicodedata import normalize

_ASCII_GAPS = "".join(c if c.isalnum() else " " for c in map(chr, range(128)))
_ASCII_WORD = r"[A-Z]+(?![a-z])[a-z0-9]*|[A-Z]?[a-z0-9]+"


def runs(name: str) -> list[str]:
    """The runs of letters and digits, in the normal form that Python gives identifiers."""
    text = normalize("NFKC", name)
    if text.isascii():
        return text.translate(_ASCII_GAPS).split() or ["unnamed"]
    # From Python 3.13, an identifier could hold the invisible joiners.
    visible = (c if c.isprintable() else " " for c in text)
    kept = (c if c != "_" and f"a{c}".isidentifier() else " " for c in visible)
    return "".join(kept).split() or ["unnamed"]


@lru_cache(maxsize=1 << 14)
def snake(name: str) -> str:
    """Lower-case words joined by `_`. The result may be a keyword, or open with a digit."""
    if name.isascii() and not name.islower():
        return "_".join(re.findall(_ASCII_WORD, name)).lower() or "unnamed"
    words = []
    for run in runs(name):
        start = 0
        for at in () if run[1:].islower() else range(1, len(run)):
            after_capital = run[at - 1].isupper()
            if run[at].isupper() and (
                not after_capital or run[at + 1 : at + 2].islower()
            ):
                words.append(run[start:at])
                start = at
        words.append(run[start:])
    return normalize("NFKC", "_".join(words).lower())
