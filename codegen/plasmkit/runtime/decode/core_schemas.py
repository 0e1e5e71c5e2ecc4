"""The decoder's fast path: pydantic-core schemas, made from the type graph.

A schema reads a reply's bytes where they fit their types as they are, and gives exactly what
the readers would. It calls a reader for whatever it does not cover.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from pydantic_core import SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from ...ir import graph
from ...lazy import without_globals
from ...values.documents import dig
from ...values.numbers import ExactNumber, parse_float
from .model import UNKNOWN_SUFFIX, decoding_validator
from .readers import Attribute, DecodeContext, ObjectReader, Readers
from .scalar_types import scalar_of

if TYPE_CHECKING:
    from ...ir.types import Types, UnionType, ValueType

# A schema is a tree, and loads each model in it. These keep it small for a type that
# recurses or reaches a whole API.
MAX_MODELS = 64
MAX_LEVELS = 10

_CONTAINERS = ("array", "map", "object", "union")


class SchemaBuilder:
    """Makes the schemas of `roots`, as deep as the limits allow for all of them.

    A `tolerant` schema is a little slower, but gives an object that does not fit to a reader,
    so that it costs only its own part of a large body.
    """

    def __init__(
        self, readers: Readers, roots: Iterable[ValueType], tolerant: bool = True
    ) -> None:
        self._tolerant = tolerant
        self._readers = readers
        self._types = readers.types
        self._objects: dict[tuple[ObjectReader, int, int], core.CoreSchema | None] = {}
        self._levels = _affordable_levels(roots, readers.types)

    def body(self, type: ValueType) -> core.CoreSchema | None:
        """The schema of a whole body, unless a reader would do all the work."""
        return self._exact(type, 0, 0)

    def field(
        self, attribute: Attribute, alias: Any, schema: core.CoreSchema | None = None
    ) -> core.ModelField:
        """A member of a row, at `alias` in its JSON. `schema` replaces that of its type."""
        if schema is None:
            return self._field(attribute, alias, 0, 1)
        if not attribute.required:
            schema = core.with_default_schema(schema, default=None)
        return core.model_field(schema, validation_alias=alias)

    def inner_field(self, attribute: Attribute, path: Sequence[str]) -> core.ModelField:
        """As `field` at `path`, except that None counts as set if `path[0]` is there.

        An alias with several steps would slow the lookup of all the model's keys.
        """
        optional = partial(core.with_default_schema, default=None)
        type = graph.with_null(attribute.member["type"], False)
        schema: core.CoreSchema = core.nullable_schema(self._schema(type, 0, 1))
        for key in reversed(path[1:]):
            holder = core.typed_dict_schema(
                {key: core.typed_dict_field(optional(schema))}
            )
            member = core.no_info_after_validator_function(itemgetter(key), holder)
            schema = core.nullable_schema(member)
        return core.model_field(optional(schema), validation_alias=path[0])

    def model(
        self,
        reader: ObjectReader,
        more: Mapping[str, core.ModelField],
        level: int = 0,
        depth: int = 0,
    ) -> core.CoreSchema | None:
        """A named object. `more` has fields for the attributes that are no members."""
        model, type = reader.model, reader.type
        if model is None or type.get("patterned"):
            return None
        fields = dict.fromkeys(model.model_fields, _NEVER_SENT) | dict(more)
        for key, attribute in reader.attributes.items():
            fields[attribute.name] = self._field(attribute, key, level + 1, depth + 1)
        extra = type.get("extra", graph.ANY) if type["open"] else graph.ANY
        taken = {n: n + UNKNOWN_SUFFIX for n in fields if n not in reader.attributes}
        rename = core.no_info_plain_validator_function(_ExtraKeys(taken).__getitem__)
        whole = core.model_fields_schema(
            fields,
            extra_behavior="allow",
            extras_schema=self._schema(extra, level + 1, depth + 1),
            extras_keys_schema=rename if taken else None,
        )
        return core.model_schema(model, whole)

    def _field(
        self, attribute: Attribute, alias: Any, level: int, depth: int
    ) -> core.ModelField:
        type = graph.with_null(attribute.member["type"], False)
        alias = None if alias == attribute.name else alias  # It is quicker without.
        if attribute.strict and graph.resolve(type, self._types)["type"] in _ANYTHING:
            return core.model_field(_PRESENT_JSON, validation_alias=alias)
        schema = self._schema(type, level, depth)
        if not attribute.strict:
            schema = core.nullable_schema(schema)
        if not attribute.required:
            schema = core.with_default_schema(schema, default=None)
        return core.model_field(schema, validation_alias=alias)

    def _schema(self, type: ValueType, level: int, depth: int) -> core.CoreSchema:
        """`level` counts the containers around a value, and `depth` the models."""
        if (exact := self._exact(type, level, depth)) is None:
            return self._lenient(type, depth)
        target = graph.resolve(type, self._types)
        if (
            target["type"] == "union"
            or (target["type"] == "object" and depth <= 1 and self._tolerant)
            # Some APIs always send these in another form, such as digits in a string.
            or (target["type"] == "date" and target["format"] not in _TIMES)
        ):
            return first_of(exact, self._lenient(type, depth))
        return exact

    def _lenient(self, type: ValueType, depth: int) -> core.CoreSchema:
        return reading(self._readers.reader(type).read_whole, depth)

    def _exact(self, type: ValueType, level: int, depth: int) -> core.CoreSchema | None:
        target = graph.resolve(type, self._types)
        schema: core.CoreSchema | None = None
        if target["type"] in _ANYTHING:
            return ANY_JSON
        if scalar := scalar_of(target, self._readers.catalog):
            schema = (
                scalar.tolerant_schema() if self._tolerant else scalar.core_schema()
            )
        elif level >= self._levels:
            return None
        elif target["type"] == "array":
            items = self._schema(target["items"], level + 1, depth)
            schema = core.list_schema(items, fail_fast=True)
        elif target["type"] == "map" and not target.get("patterned"):
            values = self._schema(target["values"], level + 1, depth)
            schema = core.dict_schema(values_schema=values)
        elif target["type"] == "union":
            schema = self._union(target, level + 1, depth)
        elif target["type"] == "object":
            reader = self._readers.reader(graph.with_null(type, False))
            assert isinstance(reader, ObjectReader)
            if (place := (reader, level, depth)) not in self._objects:
                self._objects[place] = self.model(reader, {}, level, depth)
            schema = self._objects[place]
        nullable = schema and graph.allows_null(type)
        return core.nullable_schema(schema) if schema and nullable else schema

    def _union(
        self, union: UnionType, level: int, depth: int
    ) -> core.CoreSchema | None:
        """The variants that a tag, or their kind of JSON, sets apart from all the others."""
        types, variants = self._types, union["variants"]
        kinds = Counter(k for v in variants for k in graph.json_kinds(v["type"], types))
        fields = {v["tag_field"] for v in variants if "tag_field" in v}
        tags = Counter(tag for v in variants for tag in v.get("tags", ()))
        choices: list[core.CoreSchema] = []
        tagged: dict[Any, core.CoreSchema] = {}
        for variant in variants:
            type = variant["type"]
            if graph.resolve(type, types)["type"] == "union":
                continue
            if "tag_field" in variant:
                own = [
                    t for t in variant["tags"] if isinstance(t, str) and tags[t] == 1
                ]
                if len(fields) == 1 and (schema := self._exact(type, level, depth)):
                    tagged |= dict.fromkeys(own, schema)
            elif all(kinds[kind] == 1 for kind in graph.json_kinds(type, types)):
                schema = self._exact(type, level, depth)
                choices += [schema] if schema and schema is not ANY_JSON else []
        if tagged:
            choices.append(core.tagged_union_schema(tagged, fields.pop()))
        return first_of(*choices) if choices else None


class _ExtraKeys(dict[str, str]):
    """Undeclared members' keys in `model_extra`. Remembering one saves a call of Python code."""

    @without_globals  # pydantic-core hides this object from the garbage collector.
    def __missing__(self, key: str) -> str:
        if len(self) < 512 and len(key) < 64:
            self[key] = key
        return key


def _affordable_levels(roots: Iterable[ValueType], types: Types) -> int:
    """How many levels of containers hold no more than `MAX_MODELS` models."""
    waiting, models = list(roots), 0
    for level in range(MAX_LEVELS):
        found = (graph.resolve(type, types) for type in waiting)
        containers = [type for type in found if type["type"] in _CONTAINERS]
        models += sum(type["type"] == "object" for type in containers)
        if models > MAX_MODELS or len(containers) > 8 * MAX_MODELS:
            return level
        waiting = [child for type in containers for child in graph.children(type)]
    return MAX_LEVELS


_ANYTHING = ("json", "never")
_TIMES = ("rfc3339", "iso8601_naive_datetime")
_NEVER_SENT = core.model_field(
    core.with_default_schema(core.none_schema(), default=None),
    validation_alias="\0 no member has this name",
)


def first_of(*choices: core.CoreSchema) -> core.CoreSchema:
    return core.union_schema([*choices], mode="left_to_right")


def reading(
    read: Callable[[Any, DecodeContext], Any], depth: int = 0
) -> core.CoreSchema:
    """The schema of a value that a function reads, `depth` models deep."""

    def call(value: Any, info: core.ValidationInfo[DecodeContext]) -> Any:
        info.context.depth = depth
        return read(_watch(value), info.context)

    return core.with_info_plain_validator_function(call)


def unconverted(
    readers: Readers, type: ValueType, levels: int | None = None
) -> core.CoreSchema:
    """Takes only parsed JSON in which converting to a type would change nothing.

    It does not ask whether the JSON fits, since a program gets a misfit as it was sent.
    It gives back a scalar, or a copy of a list of scalars; objects may be reordered.
    """
    types = readers.types
    if levels is None:
        levels = _affordable_levels([type], types)
    inner = partial(unconverted, readers, levels=levels - 1)
    target = graph.resolve(type, types)
    choices: list[core.CoreSchema] = []
    if target["type"] in _ANYTHING:
        return core.any_schema()
    if scalar := scalar_of(target, readers.catalog):
        return scalar.unconverted_schema()
    if levels <= 0 or target.get("patterned"):
        pass
    elif target["type"] == "array":
        choices = [core.list_schema(inner(target["items"]), strict=True)]
    elif target["type"] == "map":
        choices = [core.dict_schema(values_schema=inner(target["values"]))]
    elif target["type"] == "object":
        fields = {
            member["name"]: core.typed_dict_field(inner(member["type"]), required=False)
            for member in target["members"]
        }
        extra = inner(graph.further_types(target, "")[0])
        choices = [
            core.typed_dict_schema(fields, extra_behavior="allow", extras_schema=extra)
        ]
    elif target["type"] == "union":
        # Only an object can be read as an object, and only a list as a list.
        variants = [graph.resolve(v["type"], types) for v in target["variants"]]
        if not any(v["type"] in ("union", "tuple", "map") for v in variants):
            for kind in "object", "array":
                found = [variant for variant in variants if variant["type"] == kind]
                choices += map(inner, found) if len(found) == 1 else ()
    if not choices:
        return core.none_schema()
    return core.nullable_schema(first_of(*choices) if choices[1:] else choices[0])


# Exact numbers. pydantic's JSON parser rounds a long number to a float, which only an untyped
# value can hide. So a body is searched for long numbers if such a value may hold a float.

_NEVER_ROUNDED = frozenset({str, int, bool, type(None)})

# Replaced whenever a float may have been seen. Another thread's costs only a search.
_sighting = object()


def _watch(value: Any) -> Any:
    global _sighting
    if type(value) not in _NEVER_ROUNDED:
        members = value.values() if type(value) is dict else value
        if type(value) is float or not _NEVER_ROUNDED.issuperset(map(type, members)):
            _sighting = object()
    return value


def _watch_present(value: Any) -> Any:
    if value is None:
        raise ValueError("null")
    return _watch(value)


ANY_JSON = core.no_info_plain_validator_function(_watch)
_PRESENT_JSON = core.no_info_plain_validator_function(_watch_present)


def exact_validator(
    schema: core.CoreSchema, places: Sequence[Sequence[str | int]] = ()
) -> Callable[[bytes, DecodeContext], Any]:
    """Validates JSON. It also raises `ValidationError` if it may have rounded a number.

    `places` are further paths in the result whose numbers must be exact.
    """
    validate_json = decoding_validator(schema).validate_json

    def validate(content: bytes, context: DecodeContext) -> Any:
        before = _sighting
        try:
            result = validate_json(content, context=context)
        finally:
            context.depth = 0
        for place in places:
            if isinstance(found := dig(result, place), float | list | dict):
                _watch(found)
        if _sighting is not before and _may_round(content):
            raise ValidationError.from_exception_data("a rounded number", [])
        return result

    return validate


_VALUE_START = r"[:,\[][ \t\r\n]*-?"
_OUT_OF_RANGE = r"NaN|Infinity|[0-9.]+[eE][-+]?[0-9]{3}"
# Quick to search for, since it has no common start, and rare in text.
_SUSPECT = r"[0-9.]{16}|NaN|Infinity|[0-9][eE][-+]?[0-9]{3,}[\s,\]}]"
_DIGITS_TO_ZEROS = bytes.maketrans(b"123456789.", b"0" * 10)
_LONG_RUNS = partial(re.finditer, b"0" * 16 + b"+")
_FRACTION = rb"[0-9]+(?=[.eE])(\.[0-9]+)?([eE][-+]?[0-9]+)?"


def _may_round(content: bytes) -> bool:
    """Whether JSON has a number that no float holds. Text that looks like one counts."""
    if not _finder(_SUSPECT)(content):
        return False
    if _finder(f"{_VALUE_START}(?:{_OUT_OF_RANGE})")(content):
        return True
    # Python's `re` is quick only at finding fixed text, hence the zeros.
    fraction = re.compile(_FRACTION).match
    return any(
        (number := fraction(content, run.start()))
        and isinstance(parse_float(number[0].decode()), ExactNumber)
        for run in _LONG_RUNS(content.translate(_DIGITS_TO_ZEROS))
    )


@cache
def _finder(pattern: str) -> Callable[[bytes], bool]:
    """A test of whether the pattern is found in some bytes."""
    schema = core.str_schema(pattern=pattern)
    return SchemaValidator(schema).isinstance_python
