"""Reads parsed JSON as a type of the graph, into models or into converted JSON.

This lenient path defines what decoding gives: values convert only without loss, and one that
does not fit spoils just the innermost attribute that holds it. A reader is made when its type
is first met in a value, so a large graph costs only what is used.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial
from itertools import groupby
from types import NoneType
from typing import TYPE_CHECKING, Any, Protocol

from pydantic_core import core_schema as core

from ...ir import graph
from ...values.documents import MAX_DEPTH, SCALARS, ValueMismatch
from .model import (
    UNKNOWN_SUFFIX,
    FieldProblem,
    Model,
    decoding_validator,
    extras_of,
    field_errors,
    set_problems,
)
from .scalar_types import Scalar, scalar_of

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.types import (
        MapType,
        Member,
        ObjectType,
        Types,
        UnionType,
        ValueType,
        Variant,
    )
    from ..http.messages import Reply
    from ..http.redaction import Secrets

    class Classes(Protocol):
        """The generated models of a catalog's named object types."""

        def model_of(self, name: str) -> type[Model]: ...

        def name_of(self, model: type) -> str | None:
            """The type of a class or of its nearest base. None if it is not one of these."""


TOO_DEEP = "the JSON nests too deeply"

_PLAIN_TYPES = ("string", "integer", "boolean")
"""Their name says all about how they are read, so most members can share a reader."""


class DecodeContext:
    """The circumstances of one decoding, and its running state.

    `secrets` are masked in errors. With `strict`, an attribute that cannot be read raises its
    `FieldError` at once. With `written`, errors say that the write happened.
    """

    raising = False
    """Whether a mismatch inside an object is raised rather than kept."""

    # Counted so that a union can compare its variants' readings.
    problems = conversions = 0
    depth = 0

    def __init__(
        self,
        reply: Reply | None = None,
        secrets: Secrets | None = None,
        strict: bool = False,
        written: bool = False,
    ) -> None:
        self.reply = reply
        self.secrets = secrets
        self.strict = strict
        self.written = written
        self.tried: dict[tuple[ValueReader, int], tuple[Any, _Outcome]] = {}

    def problem(
        self, reason: str, value: Any = None, arrived: bool = False
    ) -> FieldProblem:
        self.problems += 1
        if self.secrets and value is not None:
            reason = self.secrets.scrub_message(reason)
            value = self.secrets.scrub_value(value)
        problem = FieldProblem(reason, value, arrived)
        problem.written = self.written
        return problem

    def finish(self, result: Any) -> None:
        """Ends the decoding of one result. Raises its first `FieldError` if strict."""
        found, self.problems, self.tried = self.problems, 0, {}
        for error in field_errors(result) if found and self.strict else ():
            raise error


class Readers:
    """Makes the readers for the types of one catalog.

    Without `classes` the results are JSON, in which dates, decimals and bytes keep their wire form.
    """

    def __init__(self, catalog: Catalog, classes: Classes | None = None) -> None:
        self.catalog = catalog
        self.types = catalog["types"]
        self.classes = classes
        self._named: dict[str, ValueReader] = {}
        self._plain: dict[tuple[str, bool], ValueReader] = {}

    def reader(self, type: ValueType, nullable: bool = False) -> ValueReader:
        """With `nullable`, it takes null whatever the type says."""
        takes_null = nullable or graph.allows_null(type)
        if reader := self._plain.get(key := (type["type"], takes_null)):
            return reader
        reader = self._reader(type)
        if takes_null and reader is not _JSON:
            reader = _Nullable(reader)
        if type["type"] in _PLAIN_TYPES:
            self._plain[key] = reader
        return reader

    def reader_of(self, model: type) -> ObjectReader | None:
        """The reader that gives a class, if that is the model of a named type."""
        if (name := self.classes and self.classes.name_of(model)) is None:
            return None
        reader = self._reader({"type": "named", "target": str(name)})
        return reader if isinstance(reader, ObjectReader) else None

    def converter(self, type: ValueType, keep: bool = False) -> Callable[[Any], Any]:
        """A function that converts JSON at any depth, and leaves null as it is.

        It raises `ValueMismatch` for the first part that does not fit, or with `keep`
        leaves each such part as it was sent.
        """
        reader = self.reader(type, nullable=True)

        def convert(value: Any) -> Any:
            if value.__class__ in reader.unchanged:
                return value
            context = DecodeContext()
            context.raising = not keep
            try:
                return reader.read_whole(value, context)
            except ValueMismatch:
                if keep:
                    return value
                raise

        return convert

    def convert(self, type: ValueType, value: Any, keep: bool = False) -> Any:
        """As `converter`, for one value."""
        return self.converter(type, keep)(value)

    def _reader(self, type: ValueType, name: str | None = None) -> ValueReader:
        match type["type"]:
            case "named":
                if (reader := self._named.get(target := type["target"])) is None:
                    reader = self._reader(self.types[target], target)
                    reader = self._named.setdefault(target, reader)
                return reader
            case "array":
                return _List(self, [], type["items"])
            case "tuple":
                return _List(self, type["prefix"], type["rest"])
            case "map":
                return _Map(self, type)
            case "object":
                return ObjectReader(self, type, name)
            case "union":
                return _Union(self, type)
        if (scalar := scalar_of(type, self.catalog)) is None:
            return _JSON
        kinds = graph.json_kinds(type, self.types)
        return _ScalarReader(scalar, kinds, self.classes is not None)


class ValueReader:
    """Reads the values of one type. This base class takes any JSON."""

    unchanged: frozenset[type] = SCALARS
    """The classes of the values that `read` would give as they are."""

    def read(self, value: Any, context: DecodeContext) -> Any:
        """Raises `ValueMismatch` for a part that does not fit and is in no object's member."""
        return deepcopy(value)  # `raw` keeps the original.

    def read_whole(self, value: Any, context: DecodeContext) -> Any:
        """As `read`, for a value that is not part of another that is being read."""
        try:
            return self.read(value, context)
        except RecursionError:
            raise ValueMismatch(TOO_DEEP) from None


_JSON = ValueReader()


class _Nullable(ValueReader):
    def __init__(self, inner: ValueReader) -> None:
        self._inner = inner
        self.unchanged = inner.unchanged | {NoneType}

    def read(self, value: Any, context: DecodeContext) -> Any:
        return None if value is None else self._inner.read(value, context)


class _ScalarReader(ValueReader):
    def __init__(self, scalar: Scalar, kinds: frozenset[str], typed: bool) -> None:
        self._read = scalar.decode if typed else scalar.convert
        self._kinds = kinds
        self.unchanged = scalar.unchanged

    def read(self, value: Any, context: DecodeContext) -> Any:
        try:
            result = self._read(value)
        except ValueError as error:
            raise ValueMismatch(str(error)) from None
        context.conversions += graph.kind_of(value) not in self._kinds
        return result


class _List(ValueReader):
    unchanged = frozenset()

    def __init__(
        self, readers: Readers, prefix: list[ValueType], rest: ValueType
    ) -> None:
        self._readers = readers
        self._types = [*prefix, rest]

    @cached_property
    def _elements(self) -> list[ValueReader]:
        return [self._readers.reader(type) for type in self._types]

    def read(self, value: Any, context: DecodeContext) -> Any:
        if not isinstance(value, list):
            raise ValueMismatch("expected a list")
        *prefix, rest = self._elements
        result: list[Any] = []
        try:
            for reader, element in zip(prefix, value, strict=False):
                result.append(reader.read(element, context))
            unchanged = rest.unchanged
            for element in value[len(result) :]:
                as_is = type(element) in unchanged
                result.append(element if as_is else rest.read(element, context))
        except ValueMismatch as mismatch:
            raise mismatch.within(len(result)) from None
        return result


class _Map(ValueReader):
    unchanged = frozenset()

    def __init__(self, readers: Readers, type: MapType | ObjectType) -> None:
        self._readers = readers
        self._type = type
        self._by_type: dict[int, ValueReader] = {}

    def further(self, key: str) -> ValueReader:
        """The reader of a member that is not declared."""
        type = graph.further_types(self._type, key)[0]
        if (reader := self._by_type.get(id(type))) is None:
            reader = self._by_type[id(type)] = self._readers.reader(type)
        return reader

    def read(self, value: Any, context: DecodeContext) -> Any:
        if not isinstance(value, dict):
            raise ValueMismatch("expected an object")
        result = {}
        for key, member in value.items():
            try:
                result[key] = self.further(key).read(member, context)
            except ValueMismatch as mismatch:
                raise mismatch.within(key) from None
        return result


class Attribute:
    """A declared member. It is `strict` if null is no value for it."""

    def __init__(
        self,
        name: str,
        member: Member,
        reader: ValueReader,
        required: bool,
        strict: bool,
    ) -> None:
        self.name = name
        self.member = member
        self.reader = reader
        self.required = required
        self.strict = strict

    def needed(self, needed: bool) -> Attribute:
        """A copy that must have a value, or that need not, whatever the member says."""
        return Attribute(self.name, self.member, self.reader, needed, needed)


class ObjectReader(_Map):
    """Gives the model of the named type `name`, or a dict where there are no models."""

    def __init__(self, readers: Readers, type: ObjectType, name: str | None) -> None:
        super().__init__(readers, type)
        self.type = type
        self._name = name

    @cached_property
    def model(self) -> type[Model] | None:
        classes = self._readers.classes
        return classes.model_of(self._name) if classes and self._name else None

    def attribute_names(self) -> dict[str, str]:
        """Each member's attribute, by the member's name."""
        members = [member["name"] for member in self.type["members"]]
        if self.model is None:
            return dict(zip(members, members, strict=True))
        fields = self.model.model_fields
        # A member has no alias if its name is an attribute's: its own, or another's.
        names = {name: name for name, info in fields.items() if info.alias is None}
        names |= {info.alias: n for n, info in fields.items() if info.alias is not None}
        used = {names[member] for member in members if member in names}
        spare = (name for name in fields if name not in used)
        return {m: names[m] if m in names else next(spare) for m in members}

    @cached_property
    def attributes(self) -> dict[str, Attribute]:
        """By the member's name."""
        names, found = self.attribute_names(), {}
        for member in self.type["members"]:
            required = graph.is_required(member, sent=False)
            strict = required and not member["nullable"]
            reader = self._readers.reader(member["type"], nullable=not strict)
            name = names[member["name"]]
            found[member["name"]] = Attribute(name, member, reader, required, strict)
        return found

    @cached_property
    def _steps(self) -> dict[str, tuple[str, frozenset[type], ValueReader]]:
        return {
            key: (a.name, a.reader.unchanged - {a.strict and NoneType}, a.reader)
            for key, a in self.attributes.items()
        }

    @cached_property
    def _required(self) -> dict[str, str]:
        return {key: a.name for key, a in self.attributes.items() if a.required}

    def read(self, value: Any, context: DecodeContext) -> Any:
        if not isinstance(value, dict):
            raise ValueMismatch("expected an object")
        if context.depth > MAX_DEPTH:
            raise ValueMismatch(TOO_DEEP)
        steps, is_model = self._steps, self.model is not None
        values: dict[str, Any] = {}
        others: dict[str, Any] = {} if is_model else values
        problems: dict[str, FieldProblem] = {}
        context.depth += 1
        try:
            for key, member in value.items():
                if step := steps.get(key):
                    name, unchanged, reader = step
                    if type(member) in unchanged:
                        values[name] = member
                        continue
                    place = values
                else:
                    name = key + UNKNOWN_SUFFIX if key in self.blank else key
                    reader, place = self.further(key), others
                    if type(member) in reader.unchanged:
                        others[name] = member
                        continue
                try:
                    if member is None and step:
                        raise ValueMismatch("expected a value")
                    place[name] = reader.read_whole(member, context)
                except ValueMismatch as mismatch:
                    if context.raising:
                        raise mismatch.within(key) from None
                    problems[name] = context.problem(str(mismatch), member, True)
                    if not is_model:
                        values[key] = member
        finally:
            context.depth -= 1
        if not self._required.keys() <= value.keys():
            for key in (key for key in self._required if key not in value):
                if context.raising:
                    raise ValueMismatch("it is required, but missing", key)
                reason = "the reply has no value for it"
                problems[self._required[key]] = context.problem(reason)
        return self.build(values, others, problems) if is_model else values

    @cached_property
    def blank(self) -> dict[str, None]:
        """Each attribute of the model, unset."""
        return dict.fromkeys(self.model.model_fields if self.model else ())

    @cached_property
    def _new(self) -> Callable[[Any], Model]:
        # Several times faster than `model_construct`, which would also apply aliases.
        assert self.model is not None
        extra = self.model.model_config.get("extra")
        fields = core.model_fields_schema({}, extra_behavior=extra)
        return decoding_validator(core.model_schema(self.model, fields)).validate_python

    def build(
        self,
        values: dict[str, Any],
        others: dict[str, Any],
        problems: dict[str, FieldProblem],
    ) -> Model:
        model = self._new({})
        held, given = vars(model), model.model_fields_set
        held |= self.blank
        held |= values
        given.update(values)
        if others and (extras := extras_of(model)) is not None:
            extras |= others
            given.update(others)
        if problems:
            for name, problem in problems.items():
                held.pop(name, None)
                if problem.arrived:
                    given.add(name)
            set_problems(model, problems)
        return model


class _Outcome:
    """One reading of a value: its result or mismatch, and what it cost."""

    def __init__(self, problems: float, conversions: int, result: Any) -> None:
        self.problems = problems
        self.conversions = conversions
        self.result = result


_FAILED = float("inf")


class _Union(ValueReader):
    unchanged = frozenset()

    def __init__(self, readers: Readers, union: UnionType) -> None:
        self._readers = readers
        self._union = union
        self._variants: dict[int, ValueReader] = {}

    def _reader(self, variant: Variant) -> ValueReader:
        if (reader := self._variants.get(id(variant))) is None:
            reader = self._variants[id(variant)] = self._readers.reader(variant["type"])
        return reader

    def read(self, value: Any, context: DecodeContext) -> Any:
        union, types = self._union, self._readers.types
        if (field := graph.unknown_tag(union, value, types)) is not None:
            return self._unknown(field, value)
        variants = graph.candidates(union, value, types)
        if len(variants) == 1:
            return self._reader(variants[0]).read(value, context)
        # Without this record, a recursive union would take exponential time. It keeps the
        # value alive, so that no other gets its id.
        if (known := context.tried.get((self, id(value)))) is None:
            outcome = self._choose(variants, value, context)
            known = context.tried[self, id(value)] = value, outcome
        _, outcome = known
        if outcome.problems == _FAILED:
            raise outcome.result
        context.problems += int(outcome.problems)
        context.conversions += outcome.conversions
        return outcome.result

    def _choose(
        self, variants: list[Variant], value: Any, context: DecodeContext
    ) -> _Outcome:
        """The likeliest that fits; of equals, the one that converts least."""
        types = self._readers.types
        outcomes: list[_Outcome] = []
        for _, equals in groupby(
            variants, lambda variant: graph.distance(variant["type"], value, types)
        ):
            least = _FAILED
            for variant in equals:
                # To leave a member undeclared is no way to convert less.
                undeclared = partial(graph.undeclared, variant["type"], value, types)
                if least != _FAILED and undeclared() > least:
                    continue
                outcomes.append(outcome := self._try(variant, value, context))
                if not (outcome.problems or outcome.conversions):
                    return outcome
                least = least if outcome.problems else undeclared()
            if fitting := [each for each in outcomes if not each.problems]:
                return min(fitting, key=lambda each: each.conversions)
        if spoilt := [each for each in outcomes if each.problems != _FAILED]:
            return spoilt[0]
        if outcomes and graph.kind_of(value) in graph.json_kinds(self._union, types):
            return outcomes[0]
        return _Outcome(_FAILED, 0, ValueMismatch(expected_kinds(self._union, types)))

    def _try(self, variant: Variant, value: Any, context: DecodeContext) -> _Outcome:
        before = context.problems, context.conversions
        context.problems = context.conversions = 0
        try:
            result = self._reader(variant).read(value, context)
            return _Outcome(context.problems, context.conversions, result)
        except ValueMismatch as mismatch:
            return _Outcome(_FAILED, 0, mismatch)
        finally:
            context.problems, context.conversions = before

    def _unknown(self, field: str, value: dict[str, Any]) -> Any:
        if self._readers.classes is None:
            return deepcopy(value)
        from .unions import Unknown

        whole = deepcopy(value)
        unknown = Unknown.model_construct(tag=whole[field], value=whole)
        if (name := self._attribute(field)) not in Unknown.model_fields:
            setattr(unknown, name, whole[field])
        return unknown

    def _attribute(self, field: str) -> str:
        """What the union's models call a member."""
        for type in graph.alternatives(self._union, self._readers.types):
            reader = self._readers.reader(type)
            if isinstance(reader, ObjectReader) and field in reader.attributes:
                return reader.attributes[field].name
        return field


_NOUNS = {
    "object": "an object",
    "array": "a list",
    "string": "a string",
    "number": "a number",
    "integer": "an integer",
    "boolean": "a boolean",
}


def expected_kinds(union: UnionType, types: Types) -> str:
    """For a value that is of none of the kinds of JSON that a union has."""
    kinds = graph.json_kinds(union, types)
    kinds -= {"integer"} if "number" in kinds else set()
    nouns = [noun for kind, noun in _NOUNS.items() if kind in kinds]
    return f"expected {' or '.join(nouns) or 'null'}"
