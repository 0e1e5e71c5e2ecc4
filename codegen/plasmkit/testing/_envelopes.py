"""Putting rows where a mapping says that its reply keeps them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..values.documents import MISSING, dig
from ..values.text import text
from . import _fields
from ._asked import Asked
from ._json import blend, nest

if TYPE_CHECKING:
    from ..ir.entities import Entity
    from ..ir.http import ErrorRule, HttpMapping, Response


def one(response: Response, row: Any) -> Any:
    """The body that holds a row, or for None says that there is no row."""
    if row is not None and response["inner_key"] is not None:
        row = {response["inner_key"]: row}
    return nest(response["path"] or [], row)


def many(
    asked: Asked, mapping: HttpMapping, entity: Entity, rows: list[Any], marked: bool
) -> Any:
    """The body that holds a list. If `marked`, it must have room for paging members."""
    response = mapping["response"]
    path, step = response["path"], response["preprocess"]
    if entity["key"]:
        ids = [_fields.read(row, entity["fields"][entity["id_field"]]) for row in rows]
    else:
        place = [step["key"]] if step and step["kind"] == "wrap_ids" else []
        ids = [dig(row, place) for row in rows]
    if (key := response["inner_key"]) is not None:
        rows = [{key: row} for row in rows]

    if step is not None and step["kind"] == "concat":
        return nest(step["path"], [{step["nested"]: rows}])
    if step is not None and step["kind"] == "pluck":
        holder: dict[str, Any] = {step["nested"]: rows}
        if (wanted := asked.variables.get(step["variable"])) is not None:
            return nest(step["path"], [holder | {step["id_key"]: wanted}])
        if asked.callers is None:
            # The variable is not sent, so each holder that another list gives has them.
            return blend(
                nest(step["path"], [holder] * 3), nest(path or ["results"], rows)
            )
    if step is not None and step["kind"] == "wrap_ids":
        return nest(step["path"], [text(id) for id in ids])

    bare = entity["key"] and not _promises_more(entity)
    if response["wrap_scalar"] and len(rows) == 1 and bare:
        return ids[0]
    if response["single"]:
        if len(rows) == 1:
            return nest(path or [], rows[0])
        if not (path and isinstance(path[0], int)):
            return rows
    return nest(path if path is not None else ["results"] * marked, rows)


def _promises_more(entity: Entity) -> bool:
    """Whether a row must have some field besides its id."""
    fields = entity["fields"].values()
    return any(f["always"] and f["name"] != entity["id_field"] for f in fields)


def auxiliary(response: Response, body: Any) -> Any:
    """The reply to a get's second request, given the first one's."""
    target = response["auxiliary"]
    assert target is not None
    value = dig(body, [target["into"]])
    return {} if value is MISSING else nest(target["source"], value)


def success(rule: ErrorRule | None, body: Any) -> Any:
    """The body, with the `"ok": true` of an API that reports failure in it."""
    if rule is not None and isinstance(rule["equals"], bool):
        return blend(body, nest(rule["path"], not rule["equals"]))
    return body


def failure(mapping: HttpMapping | None, message: str) -> Any:
    """A body that reports a failure in the way that the API does."""
    if mapping and (rule := mapping["error"]):
        body = nest(rule["path"], rule["equals"])
        return blend(body, nest(rule["message"] or ["message"], message))
    if mapping and mapping["graphql"]:
        return {"errors": [{"message": message}]}
    return {"message": message}
