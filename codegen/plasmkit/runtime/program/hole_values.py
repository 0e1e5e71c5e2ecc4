"""Checks the values that a caller gives for a plan's holes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from ...ir.plan_walk import holes_of, source_of, values_in
from ...values import dates
from ..arguments import OMIT
from ..arguments.checks import compile_check
from ..calls.operation import Api
from .errors import fault, hole_error

if TYPE_CHECKING:
    from ...ir.plan import HoleValue, Plan
    from ...ir.types import RefType, ValueType


def catalogs_of(plan: Plan, default: str) -> list[str]:
    """The catalog whose types each node's values have: its own, or else its source's."""
    catalogs: list[str] = []
    for node in plan["nodes"]:
        source = source_of(node)
        inherited = default if source is None else catalogs[source]
        catalogs.append(str(node.get("catalog", inherited)))
    return catalogs


def bind_holes(
    plan: Plan, apis: Sequence[Api], given: Mapping[str, Any]
) -> dict[int, Any]:
    """What is sent for each use of a hole that is set, by the `id` of that use.

    `apis` has an entry for each node.
    """
    holes = holes_of(plan)
    for name in given:
        if name not in holes:
            near = get_close_matches(name, list(holes), 1)
            correction = f"Did you mean `{near[0]}`?" if near else None
            message = f"The program has no hole `${name}`."
            raise fault("unknown_argument", (1, 1), message, correction)

    bound = {}
    for node, api in zip(plan["nodes"], apis, strict=True):
        for use in values_in(node):
            if use["kind"] != "hole":
                continue
            if (value := given.get(use["name"], OMIT)) is not OMIT:
                bound[id(use)] = _checked(use, value, api)
            elif use["required"]:
                raise hole_error(use, None)
    return bound


def _compared(value: Any, column: ValueType, api: Api) -> Any:
    """A caller's date, time or compound reference, for a test of such a column."""
    if column["type"] == "ref":
        return key_to_compare(value, column, api)
    if not isinstance(value, datetime):
        return dates.to_wire(value, "iso8601_date")
    is_naive = column.get("format") == "iso8601_naive_datetime"
    return dates.to_wire(value, "iso8601_naive_datetime" if is_naive else "rfc3339")


def key_to_compare(value: Any, type: RefType, api: Api) -> dict[str, Any]:
    """The id and the parts of a compound reference, so far as the value has them."""
    id_field = api.catalog["entities"][type["target"]]["id_field"]
    try:
        key: dict[str, Any] = compile_check(type, api, spread=True)(value)
    except ValueError:
        return {id_field: compile_check(type, api)(value)}
    with suppress(ValueError):
        key.setdefault(id_field, compile_check(type, api)(value))
    return key


def _checked(use: HoleValue, value: Any, api: Api) -> Any:
    try:
        if value is not None and "against" in use:
            return _compared(value, use["against"], api)
        if value is not None:
            return compile_check(use["type"], api, spread=use["spread"])(value)
        if not use["nullable"]:
            raise ValueError("it cannot be null")
    except ValueError as error:
        raise hole_error(use, str(error)) from None
    return None
