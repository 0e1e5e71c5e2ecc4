"""Building JSON from the places at which it will be read."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from ..values.documents import MISSING


def nest(steps: Sequence[str | int], value: Any) -> Any:
    """The smallest document in which `steps` lead to `value`."""
    for step in reversed(steps):
        value = {step: value} if isinstance(step, str) else [*[{}] * step, value]
    return value


def blend(first: Any, second: Any) -> Any:
    """Both documents in one. Where they disagree, the first wins."""
    if first is MISSING:
        return second
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {k: blend(first.get(k, MISSING), v) for k, v in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return [blend(*pair) for pair in zip_longest(first, second, fillvalue=MISSING)]
    return first


def starts_with(path: Sequence[object], prefix: Sequence[object]) -> bool:
    return list(path[: len(prefix)]) == list(prefix)
