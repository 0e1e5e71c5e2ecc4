"""The base class of generated models, and what a model remembers of its reply."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from copy import deepcopy
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, field_validator, model_validator
from pydantic_core import PydanticSerializationError, SchemaValidator
from pydantic_core import core_schema as core

from ...errors import ArgumentError, FieldError
from ...values.documents import SCALARS
from ...values.numbers import ExactNumber, from_python
from ...values.text import describe, excerpt
from ..http.messages import Reply
from .records import Record

if TYPE_CHECKING:
    from typing import Protocol

    class ModelSource(Protocol):
        """What some models were decoded from. Each keeps the source and its own index in it."""

        reply: Reply | None

        def record(self, index: Any) -> Record: ...

        def call(self) -> tuple[str | None, Mapping[str, Any]]:
            """The capability that gave the models, if that is known, and its variables."""


M = TypeVar("M", bound="Model")

CONFIG = ConfigDict(
    defer_build=True,
    validate_by_name=True,
    validate_by_alias=True,
    protected_namespaces=(),
    ser_json_bytes="base64",
    val_json_bytes="base64",
)

UNKNOWN_SUFFIX = " (unknown)"
"""Ends the key of an undeclared member that is spelt like one of the model's attributes."""


class FieldProblem:
    """Why an attribute cannot be read. `arrived` is false if there was no value at all."""

    written = False
    """Whether the model is the result of a write."""

    def __init__(self, reason: str, value: Any = None, arrived: bool = False) -> None:
        self.reason = reason
        self.value = value
        self.arrived = arrived

    def error(self, model: type, field: str) -> FieldError:
        got = f", but got {excerpt(self.value)}" if self.arrived else ""
        message = f"{model.__name__}.{field}: {self.reason}{got}"
        error = FieldError(message, field=field, value=self.value)
        if self.written:
            error.write_happened = True
        return error


class RecordSource:
    """The source of one model whose record is at hand."""

    def __init__(self, record: Record, reply: Reply | None = None) -> None:
        self._record = record
        self.reply = reply

    def record(self, index: Any) -> Record:
        return self._record

    def call(self) -> tuple[str | None, Mapping[str, Any]]:
        return self._record.capability, self._record.variables


class Model(BaseModel):
    """An object of an API. It does no I/O, and its attributes have the types they declare.

    Reading one that could not be decoded raises `FieldError`. Members that the catalog
    does not declare are kept in `model_extra`.
    """

    # Slots, since a pydantic private attribute nearly doubles the cost of a row.
    __slots__ = ("_origin", "_problems")

    model_config = CONFIG | ConfigDict(extra="allow")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        return (
            type(self) is type(other)
            and self.__dict__ == other.__dict__
            and extras_of(self) == extras_of(other)
            and _unread(self) == _unread(other)
        )

    def __copy__(self) -> Self:
        return _share_slots(self, super().__copy__())

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return _share_slots(self, super().__deepcopy__(memo))

    def __getstate__(self) -> dict[Any, Any]:
        # Not the reply: it holds the whole page, and its headers may hold a cookie.
        ours = {"record": source_record(self), "problems": _problems(self)}
        return super().__getstate__() | ours

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        if record := state.get("record"):
            set_origin(self, (RecordSource(record), None))
        set_problems(self, state.get("problems", {}))

    if not TYPE_CHECKING:  # So that a checker still refuses a misspelt attribute.

        def __getattr__(self, name):
            if problem := _problems(self).get(name):
                raise problem.error(type(self), name)
            return super().__getattr__(name)

        @property
        def model_extra(self):
            for name, problem in _problems(self).items():
                if name not in type(self).model_fields:
                    raise problem.error(type(self), name)
            return extras_of(self)

        @field_validator("*", mode="wrap")
        @staticmethod
        def _check_member(given, validate):
            strict = partial(_reject_lossy_coercion, validate)
            return validate_member(given, strict)

        # pydantic-core never swaps in a validator that ends in a function, which is what
        # `decoding_validator` falls back on.
        @model_validator(mode="after")
        def _keep_the_decoders_schema(self):
            return self

        @classmethod
        def __get_pydantic_core_schema__(cls, source, handler):
            return _bounded_schema(cls, lambda: _dumping_whole(handler(source)))

        @classmethod
        def model_rebuild(cls, **options):
            # Forward references name generated models, never the caller's variables.
            return super().model_rebuild(**options | {"_parent_namespace_depth": 0})

        def model_dump(self, **options):
            return _dump(self, super().model_dump, options)

        def model_dump_json(self, **options):
            return _dump(self, super().model_dump_json, options)

        def __iter__(self):
            _raise_own(self, {})
            return super().__iter__()

        def __repr_args__(self):
            shown = dict(super().__repr_args__())
            shown |= {name: _Mark(p) for name, p in _problems(self).items()}
            order = dict.fromkeys([*type(self).model_fields, *shown])
            return [(name, shown[name]) for name in order if name in shown]


class Row(Model):
    """A row whose attributes are an entity's fields or a program's columns.

    Those may lie anywhere in the row's JSON, so its other members are left to `raw`.
    """

    model_config = ConfigDict(extra="ignore")


_ORIGIN: Any = Model.__dict__["_origin"]
_PROBLEMS: Any = Model.__dict__["_problems"]
set_origin: Callable[[Model, tuple[ModelSource, Any] | None], None] = _ORIGIN.__set__
set_problems: Callable[[Model, Mapping[str, FieldProblem]], None] = _PROBLEMS.__set__


def decoding_validator(schema: core.CoreSchema) -> SchemaValidator:
    """A validator that keeps our schemas for the models within `schema`.

    Once a model has been built by hand or dumped, pydantic-core would use the model's own
    validator instead. For a recursive model, only a private option prevents that.
    """
    options: dict[str, Any] = {"_use_prebuilt": False}
    try:
        return SchemaValidator(schema, **options)
    except TypeError:  # A later version may lack it.
        return SchemaValidator(schema)


def origin_of(model: Model) -> tuple[ModelSource, Any] | None:
    try:
        origin: tuple[ModelSource, Any] | None = _ORIGIN.__get__(model)
    except AttributeError:
        return None
    return origin


def extras_of(model: Model) -> dict[str, Any] | None:
    """`model_extra`, less any member that could not be decoded."""
    return super(Model, model).model_extra


def source_record(model: Model) -> Record | None:
    """The record that a model was decoded from. One built by hand has none."""
    origin = origin_of(model)
    return origin[0].record(origin[1]) if origin else None


def raw(row: BaseModel) -> Any:
    """The JSON that a row or result was decoded from, or None if there was none."""
    record = source_record(_as_model(row))
    return deepcopy(record.raw) if record else None


def reply(result: BaseModel) -> Reply:
    """The reply that a call's result came in, with its status and headers."""
    origin = origin_of(_as_model(result))
    if origin is None or origin[0].reply is None:
        name = type(result).__name__
        raise ArgumentError(f"this {name} is not itself the result of a request")
    return origin[0].reply


def problems(row: BaseModel) -> list[str]:
    """The names of the attributes that raise `FieldError`, or hold a model that does."""
    own = _problems(model := _as_model(row))
    values = model.__dict__ | (extras_of(model) or {})
    names = dict.fromkeys([*type(model).model_fields, *values, *own])
    return [n for n in names if n in own or any(field_errors(values.get(n)))]


def field_errors(value: Any) -> Iterator[FieldError]:
    """The error of each attribute that cannot be read, at any depth of a value."""
    waiting, seen = [value], set()
    while waiting:
        if type(each := waiting.pop()) in SCALARS or id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, Model):
            if own := _problems(each):
                for name in dict.fromkeys([*type(each).model_fields, *own]):
                    if name in own:
                        yield own[name].error(type(each), name)
            waiting += extras_of(each), each.__dict__
        elif isinstance(each, list | dict):
            waiting += reversed(each.values() if isinstance(each, dict) else each)


def _as_model(value: object) -> Model:
    if not isinstance(value, Model):
        raise ArgumentError(f"expected a row, not {describe(value)}")
    return value


def _problems(model: Model) -> dict[str, FieldProblem]:
    """Less those that the model's owner has mended by setting the attribute."""
    try:
        found: Mapping[str, FieldProblem] = _PROBLEMS.__get__(model)
    except AttributeError:
        return {}
    values = model.__dict__ | (extras_of(model) or {})
    return {name: each for name, each in found.items() if name not in values}


def _unread(model: Model) -> dict[str, Any]:
    return {name: problem.value for name, problem in _problems(model).items()}


def _share_slots(source: Model, copy: M) -> M:
    set_origin(copy, origin_of(source))
    set_problems(copy, _problems(source))
    return copy


def _raise_own(model: Model, options: Mapping[str, Any]) -> None:
    include, exclude = options.get("include"), options.get("exclude") or ()
    for name, problem in _problems(model).items():
        if name not in exclude and (include is None or name in include):
            raise problem.error(type(model), name)


def _dumping_whole(schema: Any) -> Any:
    """Makes a model's schema raise for an unreadable attribute, rather than leave it out.

    `model_serializer` would do the same, but takes 2 ms to import.
    """
    inner = schema
    while inner["type"] != "model" and "schema" in inner:
        inner = inner["schema"]
    if inner["type"] == "model":  # Else it refers to one that has been through here.
        inner.setdefault(
            "serialization",
            core.wrap_serializer_function_ser_schema(_dump_whole, info_arg=True),
        )
    return schema


def _dump_whole(model: Model, dump: Callable[[Any], Any], info: Any) -> Any:
    _raise_own(model, {"include": info.include, "exclude": info.exclude})
    return dump(model)


def _dump(model: Model, dump: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    _raise_own(model, options)
    try:
        return dump(**options)
    except PydanticSerializationError as error:  # It wraps an inner model's error.
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, FieldError):
            cause = cause.__cause__
        if cause := cause or next(field_errors(model), None):
            raise cause from None
        raise


class _Mark:
    def __init__(self, problem: FieldProblem) -> None:
        self._text = excerpt(problem.value, 40) if problem.arrived else "missing"

    def __repr__(self) -> str:
        return f"<FieldError: {self._text}>"


# Validating a model that is built by hand

_NUMERAL = partial(re.fullmatch, r"[-+]?[0-9.]+")


def _reject_lossy_coercion(validate: Callable[[Any], Any], given: Any) -> Any:
    value = validate(given)
    if isinstance(given, bool) != isinstance(value, bool):
        raise ValueError("a boolean is not a number or a word")
    if isinstance(value, date) and _NUMERAL(str(given)):
        raise ValueError("expected a date or time, not a number with no unit")
    return value


def validate_member(given: Any, validate: Callable[[Any], Any]) -> Any:
    """As pydantic's `validate`, but a `datetime` will do for a date and no number is rounded."""
    try:
        value = validate(given)
    except ValueError:
        if (days := _days(given)) == given:
            raise
        value = validate(days)
    return _unrounded(value, given)


def _days(given: Any) -> Any:
    if isinstance(given, list):
        return [_days(element) for element in given]
    return given.date() if isinstance(given, datetime) else given


def _unrounded(value: Any, given: Any) -> Any:
    if isinstance(value, list) and isinstance(given, list | tuple):
        return list(map(_unrounded, value, given))
    if isinstance(value, dict) and isinstance(given, dict):
        return {key: _unrounded(each, given.get(key)) for key, each in value.items()}
    if isinstance(value, float):
        exact = from_python(given)
        if isinstance(exact, ExactNumber) or (exact is not None and exact != value):
            return exact
    return value


# To validate or dump a model, pydantic recurses through every model that it can reach,
# which in a large API is thousands. Those past these limits build a schema when used.
_MAX_CHAIN = 12
_MAX_MODELS = 100
_building: ContextVar[tuple[int, set[type]] | None] = ContextVar("_", default=None)
_DUMP_OPTIONS = (
    *("mode", "include", "exclude", "context", "by_alias", "exclude_unset"),
    *("exclude_defaults", "exclude_none", "round_trip"),
)


def _bounded_schema(
    model: type[Model], generate: Callable[[], core.CoreSchema]
) -> core.CoreSchema:
    depth, seen = _building.get() or (0, set())
    if model not in seen and (depth >= _MAX_CHAIN or len(seen) >= _MAX_MODELS):
        return _postponed_schema(model)
    seen.add(model)
    token = _building.set((depth + 1, seen))
    try:
        return generate()
    finally:
        _building.reset(token)


def _postponed_schema(model: type[Model]) -> core.CoreSchema:
    def dump(value: Any, others: Any, info: Any) -> Any:
        if not isinstance(value, model):
            return others(value)
        return value.model_dump(**{name: getattr(info, name) for name in _DUMP_OPTIONS})

    return core.no_info_before_validator_function(
        model.model_validate,
        core.any_schema(),
        serialization=core.wrap_serializer_function_ser_schema(
            dump, schema=core.any_schema(), info_arg=True
        ),
    )
