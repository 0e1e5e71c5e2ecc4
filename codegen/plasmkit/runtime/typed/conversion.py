"""From a field's JSON to its Python type, without loss."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from ...values import attachment, dates, scalars
from ...values.documents import dig
from ...values.text import text

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.types import RefType, ValueType

Convert: TypeAlias = Callable[[Any], Any]


def _blob(value: Any) -> Any:
    if attachment.is_attachment(value):
        return attachment.from_json(value)
    if isinstance(value, str):
        return value
    raise ValueError("expected encoded text or an attachment")


_PLAIN: dict[str, Convert] = {
    "string": scalars.to_string,
    "uuid": scalars.to_string,
    "select": scalars.to_string,
    "integer": scalars.to_integer,
    "number": scalars.to_number,
    "boolean": scalars.to_boolean,
    "blob": _blob,
}


def converter(type: ValueType, catalog: Catalog) -> Convert:
    """A function of a value that is not null. It raises `ValueError` for a misfit."""
    if type["type"] == "date":
        format = type["format"]
        return lambda value: dates.from_wire(value, format)
    if type["type"] == "array":
        return _array(converter(type["items"], catalog))
    if type["type"] == "ref":
        return _reference(type, catalog)
    return _PLAIN.get(type["type"], lambda value: value)


def _array(element: Convert) -> Convert:
    def convert(value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise ValueError("expected a list")
        try:
            return [element(item) for item in value]
        except ValueError as error:
            raise ValueError(f"{error} in each element") from None

    return convert


def _reference(type: RefType, catalog: Catalog) -> Convert:
    def convert(value: Any) -> Any:
        if isinstance(value, dict):  # The target itself is embedded.
            target = catalog["entities"][type["target"]]
            parts = [dig(value, target["fields"][p]["path"]) for p in type["parts"]]
            if len(parts) == 2 and all(map(scalars.is_id, parts)):
                return "/".join(map(text, parts))
            value = dig(value, target["fields"][target["id_field"]]["path"])
        if type["parts"]:
            return scalars.to_key(value, type["scalar"])
        return _PLAIN[type["scalar"]](value)

    return convert
