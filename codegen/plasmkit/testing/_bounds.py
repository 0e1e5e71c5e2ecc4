"""Numbers and text that keep within a type's constraints.

Here and in the modules above, `n` is the number of the row that a value is for.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from ..runtime.request.constraints import check_constraints


def number(wish: float, bounds: Mapping[str, Any], *, whole: bool) -> int | float:
    """`wish`, or an allowed number that varies with it."""
    if _allowed(wish, bounds):
        return wish
    lows = [bounds[k] for k in ("min", "exclusive_min") if k in bounds]
    highs = [bounds[k] for k in ("max", "exclusive_max") if k in bounds]
    step = Fraction(str(bounds.get("multiple_of", 1)))
    if whole:
        step = Fraction(step.numerator)
    elif "multiple_of" not in bounds and lows and highs:
        step = (Fraction(str(min(highs))) - Fraction(str(max(lows)))) / 10 or step
    if lows:
        start, way = math.ceil(Fraction(str(max(lows))) / step), 1
    else:
        start, way = math.floor(Fraction(str(min(highs, default=0))) / step), -1
        way = way if highs else 1
    for distance in (int(wish), int(wish) % 4, 1, 0):
        exact = (start + way * distance) * step
        found = int(exact) if whole else float(exact)
        if _allowed(found, bounds):
            return found
    return min(highs, default=wish)


def string(wish: str, n: int, bounds: Mapping[str, Any]) -> str:
    """`wish`, or allowed text that varies with `n`."""
    if _allowed(wish, bounds):
        return wish
    least, most = bounds.get("min_length", 0), bounds.get("max_length")
    # The end is kept, since that is what tells rows apart.
    fitted = wish.rjust(least, "x")
    fitted = fitted if most is None else fitted[max(len(fitted) - most, 0) :]
    tries = [fitted]
    if "pattern" in bounds:
        for repeats in (3, 1, 0, *range(max(least - 8, 2), least + 1)):
            tries.append(_Spelling(n, repeats).of(bounds["pattern"]))
    return next((each for each in tries if _allowed(each, bounds)), fitted)


def _allowed(value: Any, bounds: Mapping[str, Any]) -> bool:
    try:
        check_constraints(value, bounds)
    except ValueError:
        return False
    return True


_ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_.:/@ "
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


class _Spelling:
    """Text that a regular expression matches, lookarounds and back references aside."""

    def __init__(self, n: int, repeats: int) -> None:
        self._n = n
        self._repeats = repeats

    def of(self, pattern: str) -> str:
        # The standard library has no public parser of patterns.
        tree = re._parser.parse(pattern)  # type: ignore[attr-defined]
        return "".join(reversed(list(self._backwards(tree))))

    def _backwards(self, tree: Any) -> Iterator[str]:
        for op, argument in reversed(list(tree)):
            match op.name:
                case "LITERAL":
                    yield chr(argument)
                case "ANY" | "NOT_LITERAL":
                    yield self._pick([c for c in _ALPHABET[:36] if ord(c) != argument])
                case "IN":
                    yield self._pick(_members(argument))
                case "BRANCH":
                    yield from self._backwards(argument[1][0])
                case "SUBPATTERN":
                    yield from self._backwards(argument[-1])
                case "ATOMIC_GROUP":
                    yield from self._backwards(argument)
                case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                    least, most, inner = argument
                    for _ in range(max(least, min(most, self._repeats))):
                        yield from self._backwards(inner)

    def _pick(self, characters: list[str]) -> str:
        """The characters spell `n`, as digits do."""
        self._n, index = divmod(self._n, len(characters) or 1)
        return characters[index] if characters else ""


def _members(items: Any) -> list[str]:
    listed: list[str] = []
    for op, argument in items:
        if op.name == "LITERAL":
            listed.append(chr(argument))
        elif op.name == "RANGE":
            listed += map(chr, range(argument[0], argument[1] + 1)[:128])
        elif op.name == "CATEGORY":
            shorthand = _CATEGORIES[argument.name.rpartition("_")[2]]
            negated = "_NOT_" in argument.name
            listed += re.findall(shorthand.upper() if negated else shorthand, _ALPHABET)
    if items[0][0].name == "NEGATE":
        return [c for c in _ALPHABET if c not in listed]
    return [c for c in _ALPHABET if c in listed] or listed
