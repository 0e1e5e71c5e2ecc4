"""From nested models, and whatever may stand beside them, to plain JSON."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

from ...values import dates
from ...values.attachment import Attachment
from ...values.text import describe
from ..omit import OMIT
from ..request.checks import MAX_DEPTH
from ..request.misfit import Misfit
from .nested import Nested
from .nested_members import given


def to_json(value: Any, depth: int = 0) -> Any:
    """Raises `ValueError`, naming the place, for a part that JSON cannot hold."""
    if depth > MAX_DEPTH:
        raise ValueError(f"the JSON nests more than {MAX_DEPTH} deep")
    if isinstance(value, Nested):
        value = given(value)
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str):
                raise Misfit(f"expected a string as a key, not {describe(key)}")
        pairs = ((str.__str__(k), v) for k, v in value.items() if v is not OMIT)
        return {key: _within(key, member, depth) for key, member in pairs}
    if isinstance(value, str):
        return str.__str__(value)  # A string enum's value, not its name.
    if isinstance(value, Sequence) and not isinstance(
        value, bytes | bytearray | memoryview
    ):
        return [_within(index, element, depth) for index, element in enumerate(value)]
    return _scalar(value)


def _within(step: str | int, value: Any, depth: int) -> Any:
    try:
        return to_json(value, depth + 1)
    except Misfit as misfit:
        raise misfit.within(step) from None


def _scalar(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, Attachment) and isinstance(value.data, bytes):
        return value.base64()
    if not isinstance(value, date):
        raise Misfit(f"{describe(value)} is not JSON")
    try:
        timed = isinstance(value, datetime)
        return dates.to_wire(value, "rfc3339" if timed else "iso8601_date")
    except ValueError as error:
        raise Misfit(str(error)) from None
