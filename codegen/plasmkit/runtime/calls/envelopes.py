"""Finds the rows in a reply's JSON, within whatever the API wraps them in."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from ...errors import DecodeError
from ...values.attachment import is_attachment
from ...values.documents import MISSING, dig, same_text
from ...values.scalars import is_id
from ...values.text import describe, excerpt

if TYPE_CHECKING:
    from ...ir.mappings import Concat, Pluck, Response, Steps


def find_rows(
    label: str,
    response: Response,
    body: Any,
    variables: Mapping[str, Any],
    paging_names: Collection[str] = (),
) -> tuple[list[Any], int]:
    """A list's rows, and how many elements the page had, counting any that are no row.

    A reply without its rows is an empty list only if it holds nothing else but paging
    members, of which `paging_names` has the mapping's own.
    """
    step = response["preprocess"]
    elements, dropped = None, 0
    if step is not None and isinstance(array := dig(body, step["path"]), list):
        if step["kind"] == "wrap_ids":
            ids = [{step["key"]: id} for id in array if isinstance(id, str)]
            body, dropped = _replaced(body, step["path"], ids), len(array) - len(ids)
        else:
            elements = _gathered(step, array, variables)
    if elements is None:
        if response["single"] and isinstance(body, dict):
            row = find_row(label, response, body)
            return ([], 0) if row is None else ([row], 1)
        if response["wrap_scalar"] and is_id(body):
            return [body], 1
        elements = _lone(response, body)
    if elements is None:
        elements = _elements(label, response["path"], body, paging_names)
    if (key := response["inner_key"]) is not None:
        rows = [dig(element, [key]) for element in elements]
    else:
        rows = elements
    found = [row for row in rows if row is not MISSING and row is not None]
    return found, len(elements) + dropped


def find_row(label: str, response: Response, body: Any) -> Any:
    """The one row of a reply, or None if the reply says that there is none."""
    value, path = body, response["path"] or []
    for step in path:
        if value is None or value == []:
            return None
        past_the_end = isinstance(value, list) and isinstance(step, int)
        if (value := dig(value, [step])) is MISSING:
            if past_the_end:
                return None
            raise missing_member(label, path, body)
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, dict) and response["inner_key"] is not None:
        return value.get(response["inner_key"], value)
    return value


def _lone(response: Response, body: Any) -> list[Any] | None:
    """The object, if any, that stands where a list may have one in place of its array."""
    if "one_or_many" not in response or is_attachment(body):
        return None
    found = dig(body, response["path"] or ["results"])
    if found is MISSING and response["path"] is None:
        found = body
    if not isinstance(found, dict):
        return None
    return [found] if found else []


def _elements(
    label: str, path: Steps | None, body: Any, paging_names: Collection[str]
) -> list[Any]:
    if isinstance(body, list) and not (path and isinstance(path[0], int)):
        return body
    if body is None:
        return []
    if is_attachment(body) or not isinstance(body, list | dict):
        kind = "something that is not JSON" if is_attachment(body) else describe(body)
        raise DecodeError(f"{label}: expected a list of rows, but got {kind}")
    found = dig(body, ["results"] if path is None else path)
    if found is MISSING and path is None:
        raise DecodeError(
            f"{label}: the reply is not a list and has no `results`{_has(body)};"
            " name the member that holds the rows in the mapping's `response.items`"
        )
    place = _name(["results"] if path is None else path)
    if found is MISSING or found is None:
        from ..pagination.hints import holds_only_paging, reports_error

        if (
            reports_error(body)
            if found is None
            else not holds_only_paging(body, paging_names)
        ):
            raise DecodeError(f"{label}: the reply has no rows at {place}{_has(body)}")
        return []
    if not isinstance(found, list):
        raise DecodeError(f"{label}: expected a list at {place}, not {describe(found)}")
    return found


def _gathered(
    step: Pluck | Concat, array: list[Any], variables: Mapping[str, Any]
) -> list[Any] | None:
    holders = [e for e in array if isinstance(dig(e, [step["nested"]]), list)]
    if step["kind"] == "pluck":
        if (wanted := variables.get(step["variable"])) is None:
            return None
        holders = [h for h in holders if same_text(h.get(step["id_key"]), wanted)][:1]
    return [row for holder in holders for row in holder[step["nested"]]]


def _replaced(value: Any, path: Steps, new: Any) -> Any:
    if not path:
        return new
    key = path[0] if isinstance(value, list) else str(path[0])
    changed = value.copy()
    changed[key] = _replaced(value[key], path[1:], new)
    return changed


def missing_member(label: str, path: Steps, body: Any) -> DecodeError:
    return DecodeError(f"{label}: the reply has no {_name(path)}{_has(body)}")


def _name(path: Steps) -> str:
    return f"`{'.'.join(map(str, path))}`"


def _has(body: Any) -> str:
    if is_attachment(body):
        return " (it is not JSON)"
    return f" (it has {excerpt(list(body), 200)})" if isinstance(body, dict) else ""
