"""The scalar types: how each is read from a reply and written to a request.

To add one, write its class here and name it in `scalar_of`.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic_core import core_schema as core

from ...values import attachment, dates, numbers, scalars
from ...values.attachment import Attachment
from ...values.documents import dig
from ...values.text import describe, excerpt, text

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.types import BytesType, DateType, DecimalType, RefType, ValueType

_STRICT: dict[type, core.CoreSchema] = {
    # The strict schema of a float would also take an integer, and change an `ExactNumber`.
    float: core.is_instance_schema(float),
    str: core.str_schema(strict=True),
    int: core.int_schema(strict=True),
    bool: core.bool_schema(strict=True),
}


class Scalar:
    """No method is given null. Each raises `ValueError` for a value that does not fit."""

    unchanged: ClassVar[frozenset[type]] = frozenset()
    """The classes of the JSON values that `decode` and `convert` give as they are."""

    def unconverted(self) -> frozenset[type]:
        """The classes of the JSON values that `convert` gives as they are, or refuses."""
        return self.unchanged

    def unconverted_schema(self) -> core.CoreSchema:
        """Takes null and parsed JSON of the `unconverted` classes, and gives it back."""
        choices = [_STRICT[kind] for kind in _STRICT if kind in self.unconverted()]
        if len(choices) > 1:
            choices = [core.union_schema([*choices], mode="left_to_right")]
        return core.nullable_schema(choices[0]) if choices else core.none_schema()

    def decode(self, value: Any) -> Any:
        """From JSON to what a model's attribute holds, without loss."""
        raise NotImplementedError

    def convert(self, value: Any) -> Any:
        """As `decode`, but the result is still JSON. Programs see this."""
        return self.decode(value)

    def encode(self, value: Any) -> Any:
        """From a caller's value to the JSON that is sent."""
        raise NotImplementedError

    def forward(self, value: Any) -> Any:
        """From a row's JSON to the JSON that is sent."""
        with suppress(ValueError):
            value = self.convert(value)
        return self.encode(value)

    def core_schema(self) -> core.CoreSchema | None:
        """A faster `decode` for the usual JSON. It gives the same result, or refuses."""
        return None

    def tolerant_schema(self) -> core.CoreSchema | None:
        """As `core_schema`, but it may spend time on less usual forms."""
        return self.core_schema()


def mismatch(expected: str, value: object) -> ValueError:
    return ValueError(f"expected {expected}, not {describe(value)}")


def not_among(choices: list[Any]) -> ValueError:
    listed = ", ".join(map(excerpt, choices[:20])) + ", ..." * (len(choices) > 20)
    return ValueError(f"expected one of {listed}")


class _String(Scalar):
    unchanged = frozenset({str})

    def decode(self, value: Any) -> Any:
        return scalars.to_string(value)

    def encode(self, value: Any) -> Any:
        if isinstance(value, str):
            return str.__str__(value)  # A string enum's value, not its name.
        raise mismatch("a string", value)

    def core_schema(self) -> core.CoreSchema:
        return core.str_schema(strict=True)


class _Uuid(_String):
    def encode(self, value: Any) -> Any:
        uuid = sys.modules.get("uuid")
        is_uuid = uuid and isinstance(value, uuid.UUID)
        return str(value) if is_uuid else super().encode(value)


class _Select(_String):
    """A reply may have a value that is not listed, but a request may not."""

    def __init__(self, choices: list[str]) -> None:
        self._choices = choices
        self._allowed = frozenset(choices)

    def encode(self, value: Any) -> Any:
        if isinstance(value, str) and (choice := str.__str__(value)) in self._allowed:
            return choice
        raise not_among(self._choices)


class _Integer(Scalar):
    unchanged = frozenset({int})

    def decode(self, value: Any) -> Any:
        return scalars.to_integer(value)

    def encode(self, value: Any) -> Any:
        if isinstance(value, int) and not isinstance(value, bool):
            return int(value)
        if numbers.is_decimal(value) and type(n := numbers.from_python(value)) is int:
            return n
        raise mismatch("an integer", value)

    def core_schema(self) -> core.CoreSchema:
        return core.int_schema(strict=True)


class _Number(Scalar):
    def decode(self, value: Any) -> Any:
        return scalars.to_number(value)

    def convert(self, value: Any) -> Any:
        return scalars.to_exact_number(value)

    def unconverted(self) -> frozenset[type]:
        return frozenset({int, float})

    def unconverted_schema(self) -> core.CoreSchema:
        # In JSON a float has no class to test, so an integer must be taken first.
        numbers = [_STRICT[int], core.float_schema(strict=True)]
        in_json = core.union_schema([*numbers], mode="left_to_right")
        parsed = super().unconverted_schema()
        return core.json_or_python_schema(core.nullable_schema(in_json), parsed)

    def encode(self, value: Any) -> Any:
        if (number := numbers.from_python(value)) is None:
            raise mismatch("a number", value)
        return number

    def core_schema(self) -> core.CoreSchema:
        return core.float_schema(strict=True, gt=-scalars.EXACT, lt=scalars.EXACT)


class _Boolean(Scalar):
    unchanged = frozenset({bool})

    def decode(self, value: Any) -> Any:
        return scalars.to_boolean(value)

    def encode(self, value: Any) -> Any:
        if isinstance(value, bool):
            return value
        raise mismatch("a boolean", value)

    def core_schema(self) -> core.CoreSchema:
        return core.bool_schema(strict=True)


class _AnyScalar(Scalar):
    unchanged = frozenset({str, int, float, bool})

    def decode(self, value: Any) -> Any:
        return self.encode(value)

    def encode(self, value: Any) -> Any:
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, bool):
            return value
        if (number := numbers.from_python(value)) is None:
            raise mismatch("a string, number or boolean", value)
        return number


class _Null(Scalar):
    def decode(self, value: Any) -> Any:
        raise ValueError("expected null")

    def encode(self, value: Any) -> Any:
        raise mismatch("None", value)


class _Decimal(Scalar):
    def __init__(self, type: DecimalType) -> None:
        self._as_text = type["wire"] == "string"

    def decode(self, value: Any) -> Any:
        from decimal import Decimal

        if isinstance(value, str):
            scalars.parse_number(value)  # `Decimal` also takes `NaN`, `1_0` and spaces.
            with suppress(ArithmeticError):
                return Decimal(value)  # Its trailing zeros are kept.
        elif numbers.from_python(value) is not None:
            return numbers.to_decimal(value)
        raise ValueError("expected a decimal number")

    def convert(self, value: Any) -> Any:
        self.decode(value)
        return self.encode(value)

    def encode(self, value: Any) -> Any:
        if isinstance(value, str):
            number = scalars.parse_number(value)
            return str.__str__(value) if self._as_text else number
        if (given := numbers.from_python(value)) is None:
            raise mismatch("a Decimal", value)
        if not self._as_text:
            return given
        is_short = numbers.is_decimal(value) and abs(value.adjusted()) < 300
        return format(value, "f") if is_short else text(given)


class _Bytes(Scalar):
    def __init__(self, type: BytesType) -> None:
        self._url_safe = type["encoding"] == "base64url"

    def decode(self, value: Any) -> Any:
        if not isinstance(value, str):
            raise ValueError("expected base64 text")
        return attachment.decode_base64(value)

    def convert(self, value: Any) -> Any:
        self.decode(value)
        return value

    def encode(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.convert(str.__str__(value))
        data = value.data if isinstance(value, Attachment) else value
        if not isinstance(data, bytes | bytearray | memoryview):
            raise mismatch("bytes", data)
        return attachment.encode_base64(bytes(data), self._url_safe)


class _Blob(Scalar):
    """A file, or encoded text that stays text."""

    unchanged = frozenset({str})

    def decode(self, value: Any) -> Any:
        if attachment.is_attachment(value):
            return attachment.from_json(value)
        if isinstance(value, str):
            return value
        raise ValueError("expected encoded text or an attachment")

    def convert(self, value: Any) -> Any:
        self.decode(value)
        return value

    def encode(self, value: Any) -> Any:
        return check_blob(value)

    def core_schema(self) -> core.CoreSchema:
        return core.str_schema(strict=True)


def check_blob(value: Any) -> str | Attachment:
    """Text as it is, or any form of file as an attachment."""
    if attachment.is_attachment(value):
        value = attachment.from_json(value)
    elif isinstance(value, bytes | bytearray | memoryview):
        return Attachment(bytes(value))
    elif attachment.is_file(value):
        value = Attachment.from_file(value)
    if not isinstance(value, Attachment):
        if isinstance(value, str):
            return value
        raise mismatch("a Path, a binary file, bytes, an Attachment or text", value)
    if not all(isinstance(v, str | None) for v in (value.media_type, value.file_name)):
        raise ValueError("an Attachment's media type and file name must be strings")
    if isinstance(value, attachment.FileAttachment):
        return value.measured()
    if not isinstance(value.data, bytes):
        raise mismatch("bytes in the Attachment", value.data)
    return value


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_SECONDS = 2**35  # In the year 3058.
_CLOCK = dates.DATETIME_PATTERN + "[0-9:.,]+"
_after = core.no_info_after_validator_function


def _matching(pattern: str) -> core.CoreSchema:
    return core.str_schema(strict=True, pattern=pattern)


class Date(Scalar):
    """`source` is the format of the values that are forwarded, if that is known."""

    def __init__(self, type: DateType, source: str | None = None) -> None:
        self._format = type["format"]
        self._is_unix = self._format.startswith("unix")
        self._zulu = type.get("zulu", False)
        self._verbatim = type.get("verbatim", False)
        self._source = source

    def decode(self, value: Any) -> Any:
        return dates.from_wire(value, self._format)

    def convert(self, value: Any) -> Any:
        self.decode(value)
        return scalars.parse_number(text(value)) if self._is_unix else value

    def unconverted(self) -> frozenset[type]:
        return frozenset({int if self._is_unix else str})

    def encode(self, value: Any) -> Any:
        if self._verbatim and isinstance(value, str):
            if dates.is_exact(value, self._format):
                return str.__str__(value)
            if self._format != "iso8601_date":
                raise ValueError(
                    "expected a time with its zone, such as 2026-03-01T09:30:00Z"
                )
            try:  # As a `datetime` does, the text of a time gives its own day.
                value = dates.from_wire(value, "rfc3339")
            except ValueError:
                raise ValueError("expected a date such as 2026-03-01") from None
        sent = dates.to_wire(value, self._format)
        return sent.replace("+00:00", "Z") if self._zulu and type(sent) is str else sent

    def forward(self, value: Any) -> Any:
        if self._verbatim and dates.is_exact(value, self._format):
            return value
        is_count = self._is_unix and isinstance(value, int)
        source = self._source or (self._format if is_count else "rfc3339")
        if (found := dates.instant(value, source)) is None:
            raise ValueError(f"expected a date, not {excerpt(value)}")
        return self.encode(found)

    def core_schema(self) -> core.CoreSchema:
        # pydantic's own dates would guess the unit of a number, or of a string of digits.
        if self._format == "rfc3339":
            return _after(datetime.fromisoformat, _matching(f"{_CLOCK}[Z+-]"))
        if self._format == "iso8601_naive_datetime":
            return _after(datetime.fromisoformat, _matching(dates.DATETIME_PATTERN))
        if self._format == "iso8601_date":
            return _after(date.fromisoformat, _matching("^[0-9]{4}-[0-9]{2}-[0-9]{2}$"))
        if self._format == "unix_sec":  # pydantic takes a duration's number as seconds.
            count = core.int_schema(strict=True, ge=0, le=_MAX_SECONDS)
            span = core.chain_schema([count, core.timedelta_schema()])
            return _after(_EPOCH.__add__, span)
        count = core.int_schema(strict=True, ge=0, le=_MAX_SECONDS * 1000)
        return _after(_EPOCH.__add__, _after(timedelta(milliseconds=1).__mul__, count))

    def tolerant_schema(self) -> core.CoreSchema:
        if self._format != "rfc3339":
            return self.core_schema()
        zoned = _after("{}Z".format, _matching(f"{_CLOCK}$"))
        in_utc = _after(datetime.fromisoformat, zoned)
        return core.union_schema([self.core_schema(), in_utc], mode="left_to_right")


class _Reference(Scalar):
    """The key of a row. Sending one needs the caller's rows: see `arguments.checks`."""

    def __init__(self, type: RefType, catalog: Catalog) -> None:
        self._type = type
        self._catalog = catalog
        self._id = _PLAIN[type["scalar"]]

    def decode(self, value: Any) -> Any:
        type = self._type
        if isinstance(value, dict):  # The target itself is embedded.
            target = self._catalog["entities"][type["target"]]
            parts = [dig(value, target["fields"][p]["path"]) for p in type["parts"]]
            if len(parts) == 2 and all(map(scalars.is_id, parts)):
                return "/".join(map(text, parts))
            value = dig(value, target["fields"][target["id_field"]]["path"])
        if type["parts"]:
            return scalars.to_key(value, type["scalar"])
        return self._id.decode(value)

    def convert(self, value: Any) -> Any:
        key = self.decode(value)
        # A program may read the members of an embedded target, or follow it.
        return value if isinstance(value, dict) else key

    def unconverted(self) -> frozenset[type]:
        is_plain = self._type["scalar"] in ("string", "uuid", "integer")
        return self._id.unchanged if is_plain else frozenset()

    def core_schema(self) -> core.CoreSchema | None:
        return self._id.core_schema()


_PLAIN: dict[str, Scalar] = {
    "string": _String(),
    "uuid": _Uuid(),
    "integer": _Integer(),
    "number": _Number(),
    "boolean": _Boolean(),
    "scalar": _AnyScalar(),
    "null": _Null(),
    "blob": _Blob(),
}


def scalar_of(type: ValueType, catalog: Catalog) -> Scalar | None:
    """None for a container, a union, a name, and any JSON."""
    match type["type"]:
        case "select":
            return _Select(type["choices"])
        case "date":
            return Date(type)
        case "decimal":
            return _Decimal(type)
        case "bytes":
            return _Bytes(type)
        case "ref":
            return _Reference(type, catalog)
        case name:
            return _PLAIN.get(name)
