"""Type rules for programs: operators, assignability and the conversion of literals."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Literal, cast

from ...ir.graph import ANY
from ...ir.json_types import is_document, kinds_of
from ...values.documents import dumps, loads
from ...values.numbers import parse_number
from ..errors import suggestion
from ..limits import MAX_NESTING, MAX_NUMBER_LENGTH
from ..syntax import nodes as n
from ..syntax.values import is_number
from .rows import constant

if TYPE_CHECKING:
    from ...ir.plan import Value
    from ...ir.types import DateFormat, Json, Types, ValueType

TEXT: ValueType = {"type": "string", "semantics": "short"}
INTEGER: ValueType = {"type": "integer"}
NUMBER: ValueType = {"type": "number"}
BOOLEAN: ValueType = {"type": "boolean"}
JSON = ANY

_NOUNS = {
    "string": "text",
    "uuid": "a UUID",
    "blob": "encoded text",
    "integer": "a whole number",
    "number": "a number",
    "decimal": "a number",
    "bytes": "base64 text",
    "boolean": "`true` or `false`",
    "scalar": "text, a number, `true` or `false`",
    "select": "one of its choices",
    "date": "a date",
    "array": "a list",
    "object": "an object, as in `{name=value}`",
    "union": "one of its variants",
}

_EQUALITY = ("=", "!=")
_ORDER = (*_EQUALITY, "<", "<=", ">", ">=")
_OPERATORS = {
    **dict.fromkeys(("string", "uuid", "blob", "bytes"), (*_EQUALITY, "~")),
    **dict.fromkeys(("integer", "number", "decimal", "date"), _ORDER),
    **dict.fromkeys(("boolean", "select", "ref"), _EQUALITY),
    **dict.fromkeys(("array", "object", "union"), ("~",)),
}

_TEXTS = frozenset({"string", "uuid", "blob", "bytes", "select", "ref"})
_NUMBERS = frozenset({"integer", "number", "decimal"})
_SOURCES = {
    **dict.fromkeys(("string", "blob"), _TEXTS | _NUMBERS | {"date"}),
    **dict.fromkeys(_NUMBERS, _NUMBERS | {"string", "select", "ref"}),
    "bytes": {"bytes", "blob", "string"},
    **dict.fromkeys(("select", "ref"), _TEXTS | _NUMBERS),
    "uuid": {"uuid", "string", "ref"},
    "boolean": {"boolean", "string"},
    "date": {"date", "string"},
    "scalar": _TEXTS | _NUMBERS | {"boolean", "date"},
    "json": {"string", "array"},
}


def type_noun(type: ValueType) -> str:
    if is_document(type):
        return "a JSON object or list"
    if type["type"] == "ref":
        return f"the key of a row of `{type['target']}`"
    return _NOUNS[type["type"]]


def operators_for(type: ValueType | None) -> tuple[str, ...]:
    """What a column can be tested with. If only its values can tell, that is anything."""
    if type and is_document(type):
        return ("~",)
    return _OPERATORS.get(type["type"] if type else "", (*_ORDER, "~"))


def is_open(type: ValueType | None) -> bool:
    """Whether a value may be an object, with keys that no type names."""
    return type is None or is_document(type) or type["type"] in ("object", "union")


def takes_objects(type: ValueType) -> bool:
    if type["type"] == "array" and not is_document(type):
        return takes_objects(type["items"])
    return is_open(type) or (type["type"] == "ref" and bool(type["parts"]))


def may_fit(source: ValueType | None, target: ValueType) -> bool:
    """Whether some value of `source` could be used as a `target`."""
    if source is None or is_open(source) or source["type"] == "scalar":
        return True
    if is_document(target) and not _is_json_value(target):
        return True
    if target["type"] == "array":
        element = source["items"] if source["type"] == "array" else source
        return may_fit(element, target["items"]) or may_fit(source, target["items"])
    if source["type"] == "ref" and target["type"] == "ref":
        return source["target"] == target["target"]
    if source["type"] == "select" and target["type"] == "select":
        return not set(source["choices"]).isdisjoint(target["choices"])
    if source["type"] == "integer" and target["type"] == "date":
        return target["format"].startswith("unix")
    if source["type"] == "date" and target["type"] in ("integer", "number"):
        return source["format"].startswith("unix")
    return source["type"] in _SOURCES.get(target["type"], ())


def is_any_json(type: ValueType) -> bool:
    return type["type"] == "json" and not type.get("embedded_json")


def _is_json_value(type: ValueType) -> bool:
    """Whether it is a catalog's `type: json`, which takes only an object or a list.

    A schema that says nothing of a value takes scalars too.
    """
    return is_any_json(type) and "name" in type


def is_bounded(type: ValueType) -> bool:
    """Whether a literal of the type needs the runtime's check or encoding."""
    if is_document(type):
        return not is_any_json(type) or "constraints" in type
    is_encoded = type["type"] in ("decimal", "bytes") or bool(type.get("zulu"))
    return is_encoded or bool(type.get("constraints"))


def unbounded(type: ValueType) -> ValueType:
    """The type without its constraints, which bind arguments and not comparisons."""
    if "constraints" not in type:
        return type
    return cast("ValueType", {k: v for k, v in type.items() if k != "constraints"})


def portable_type(type: ValueType) -> ValueType:
    """The type without references to its own catalog, for use in another."""
    if type["type"] == "ref":
        return INTEGER if type["scalar"] == "integer" and not type["parts"] else TEXT
    if type["type"] == "array" and not is_document(type):
        return {"type": "array", "items": portable_type(type["items"])}
    return JSON if is_open(type) else type


def common_type(left: ValueType | None, right: ValueType | None) -> ValueType | None:
    """A type for the values of both, if there is one."""
    if left is None or right is None:
        return None
    if left == right:
        return left
    kinds = {left["type"], right["type"]}
    if kinds <= {"integer", "number"}:
        return NUMBER if "number" in kinds else INTEGER
    return TEXT if kinds <= {"string", "uuid", "select"} else None


RELATIVE_DATES: dict[str, tuple[Literal["now", "today", "year"], int, int]] = {
    "now": ("now", 0, 0),
    "today": ("today", 0, 0),
    "tomorrow": ("today", 0, 1),
    "yesterday": ("today", 0, -1),
    "last week": ("today", 0, -7),
    "next week": ("today", 0, 7),
    "last month": ("today", -1, 0),
    "next month": ("today", 1, 0),
    "last year": ("today", -12, 0),
    "next year": ("today", 12, 0),
    "this year": ("year", 0, 0),
}
"""The anchor of each phrase, and the months and days that it adds."""

_UUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


def lower_scalar(literal: n.Scalar, type: ValueType, types: Types) -> Value:
    """The literal as it is sent. Raises `ValueError`, whose text, if any, is a correction."""
    if is_document(type):
        return constant(_json(literal, type, types))
    if type["type"] == "decimal":
        number = _number(literal)
        return constant(literal.text if type["wire"] == "string" else number)
    if type["type"] == "date":
        return _date(literal, type["format"])
    if type["type"] == "select":
        return constant(_choice(literal, type["choices"]))
    if type["type"] == "ref":
        return constant(_key(literal, type["scalar"]))
    match type["type"]:
        case "string" | "uuid" | "blob" | "bytes":
            return constant(_text(literal))
        case "integer":
            return constant(_integer(literal))
        case "number":
            return constant(_number(literal))
        case "boolean":
            return constant(_boolean(literal))
        case "scalar":
            return constant(untyped_scalar(literal))
    raise ValueError


def is_uuid(text: str) -> bool:
    return bool(re.fullmatch(_UUID, text))


def _text(literal: n.Scalar) -> str:
    if isinstance(literal, n.Keyword):
        raise ValueError(f'Write `"{literal.text}"`.')
    return literal.text


def _boolean(literal: n.Scalar) -> bool:
    if literal.text not in ("true", "false"):
        raise ValueError
    return literal.text == "true"


def _number(literal: n.Scalar) -> int | float:
    return parse_number(_numeral(literal))


def _integer(literal: n.Scalar) -> int:
    return _exact(_numeral(literal))


def _numeral(literal: n.Scalar) -> str:
    if len(literal.text) > MAX_NUMBER_LENGTH or not is_number(literal.text):
        raise ValueError
    return literal.text


def _exact(spelled: str) -> int:
    from decimal import Decimal

    try:
        value = Decimal(spelled)
    except ArithmeticError:
        raise ValueError("Its exponent is too large.") from None
    # Checked first, since building the integer of `1e999999999` would take minutes.
    if not value.is_finite() or value.adjusted() >= MAX_NUMBER_LENGTH:
        raise ValueError(f"It may have {MAX_NUMBER_LENGTH:,} digits at most.")
    if value != value.to_integral_value():
        raise ValueError
    return int(value)


def untyped_scalar(literal: n.Scalar) -> str | int | float | bool:
    if isinstance(literal, n.Number):
        return _number(literal)
    return _boolean(literal) if isinstance(literal, n.Keyword) else literal.text


def _choice(literal: n.Scalar, choices: list[str]) -> str:
    if literal.text not in choices:
        quote = json.JSONEncoder(ensure_ascii=False).encode
        raise ValueError(suggestion(literal.text, choices, quote))
    return literal.text


def _key(literal: n.Scalar, scalar: str) -> str | int:
    """A simple key. Some APIs take a name where their ids are integers, so text stays."""
    from ...values.scalars import to_key

    if scalar == "integer" and isinstance(literal, n.Number):
        return _integer(literal)
    if len(literal.text) > MAX_NUMBER_LENGTH:
        return literal.text
    return to_key(_text(literal), scalar)


def _date(literal: n.Scalar, format: DateFormat) -> Value:
    from ...values import dates

    if isinstance(literal, n.Number) and format in ("unix_sec", "unix_ms"):
        return constant(_integer(literal))
    if relative := RELATIVE_DATES.get(literal.text.replace("-", " ")):
        anchor, months, days = relative
        return {
            "kind": "date",
            "anchor": anchor,
            "months": months,
            "days": days,
            "format": format,
        }
    try:
        return constant(dates.to_wire(dates.parse_literal(literal.text), format))
    except ValueError:
        raise ValueError(
            "Write it as `2026-03-01`, `2026-03-01T09:30:00Z`, `now`, `today`, "
            "`yesterday`, `last-week`, `next-month` or `this-year`."
        ) from None


def _json(literal: n.Scalar, type: ValueType, types: Types) -> Json:
    """Text that spells an object or a list stands for it, if the type takes one."""
    kinds = kinds_of(type, types)
    if kinds is None or kinds & {"object", "array"}:
        try:
            return _json_text(literal)
        except ValueError:
            if _is_json_value(type) or (kinds and kinds <= {"object", "array"}):
                raise
    return untyped_scalar(literal)


def _json_text(literal: n.Scalar) -> Json:
    """The object or list that the text spells."""
    try:
        value = loads(literal.text, strict=True)
        dumps(value).encode()  # Refuses a lone surrogate, which cannot be sent.
    except (ValueError, RecursionError):
        raise ValueError from None
    if not isinstance(value, dict | list):
        raise ValueError
    level = [value]
    for _ in range(MAX_NESTING):
        inner = (v for c in level for v in (c.values() if isinstance(c, dict) else c))
        level = [v for v in inner if isinstance(v, dict | list)]
    if level:
        raise ValueError(f"It may be nested {MAX_NESTING} deep at most.")
    return value
