"""Reading one field of a row's JSON, and writing it so that it reads back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..runtime.decode.derives import derive
from ..values.documents import MISSING, dig, put

if TYPE_CHECKING:
    from ..ir.entities import Derive, Field, SegmentDerive


def read(row: Any, field: Field) -> Any:
    """The field's value, or `MISSING`."""
    value = dig(row, field["path"])
    if field["derive"] is None or value is MISSING:
        return value
    return derive(field["derive"], value)


def write(row: dict[str, Any], field: Field, value: Any) -> dict[str, Any]:
    """A copy of the row with the field set. Other derives of its path are kept."""
    if (rule := field["derive"]) is not None:
        if value is None and rule["kind"] in ("segment", "colon_pair"):
            return row
        value = _source(rule, dig(row, field["path"]), value)
    written = put(row, field["path"], value)
    return written if isinstance(written, dict) else row


def derivable(field: Field, value: Any) -> Any:
    """An invented value, in a form that the field's derive can give."""
    rule = field["derive"]
    if rule is None or not isinstance(value, str):
        return value
    if rule["kind"] == "colon_pair":
        return f"{rule['segment']}:{value.replace(':', '')}"
    if rule["kind"] == "segment":
        return value.rpartition("/")[2].replace(" ", "-")
    return value


def _source(rule: Derive, present: Any, value: Any) -> Any:
    """What must lie at the path for the rule to give `value`."""
    members = present if isinstance(present, dict) else {}
    if rule["kind"] == "segment":
        return _with_segment(rule, present, value)
    if rule["kind"] == "member":
        return members | {rule["key"]: value}
    if rule["kind"] == "pair":
        pairs = present if isinstance(present, list) else []
        others = [p for p in pairs if dig(p, [rule["match_key"]]) != rule["equals"]]
        return [*others, {rule["match_key"]: rule["equals"], rule["value_key"]: value}]
    if rule["prefer_keys"]:
        return members | {rule["prefer_keys"][0]: value}
    return members | {rule["blocks_key"]: [{rule["ref_key"]: value}]}


def _with_segment(rule: SegmentDerive, present: Any, value: Any) -> str:
    text = present if isinstance(present, str) else ""
    prefix = next((p for p in rule["prefixes"] if text.startswith(p)), None)
    if prefix is None:
        prefix = text = rule["prefixes"][0]
    pieces = [piece for piece in text[len(prefix) :].split("/") if piece]
    pieces += ["-"] * (rule["index"] + 1 - len(pieces))
    pieces[rule["index"]] = str(value)
    return prefix + "/".join(pieces)
