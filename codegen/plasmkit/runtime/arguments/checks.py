"""Checks a caller's Python value against a type of the graph, and gives the JSON to send.

An error names the place and the rule, but never shows the value, which may be a secret.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from pydantic import BaseModel

from ...ir import graph
from ...values import attachment, dates, numbers
from ...values.documents import MAX_DEPTH, ValueMismatch, loads, put, same
from ...values.text import describe, excerpt
from ..decode.model import UNKNOWN_SUFFIX, Model, Row
from ..decode.readers import expected_kinds
from ..decode.scalar_types import Date, Scalar, check_blob, mismatch, scalar_of
from . import OMIT
from .references import reduce_reference, reference_parts

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.types import (
        MapType,
        Member,
        ObjectType,
        RefType,
        UnionType,
        ValueType,
        Variant,
    )
    from ..decode.decoder import Decoder

    class Models(Protocol):
        """What a check needs to know about the caller's typed objects."""

        catalog: Catalog

        @property
        def decoder(self) -> Decoder: ...

        def key_of(self, value: object, entity: str) -> dict[str, Any] | None:
            """The key fields and id field of a row of `entity`; None for anything else."""


Check: TypeAlias = Callable[[Any], Any]


def compile_check(
    type: ValueType,
    models: Models,
    *,
    spread: bool = False,
    from_row: bool = False,
    source: str | None = None,
) -> Check:
    """A function that gives what is sent for a value, or raises `ValueError`.

    With `spread`, a compound reference gives its parts instead of its id. With `from_row`
    the value is a row's JSON, which is first converted as far as that loses nothing;
    `source` is then the format of its dates, if that is known.
    """
    if not (from_row or "constraints" in type or graph.allows_null(type)):
        if type["type"] == "ref":
            return lambda value: _reference(type, value, models, spread)
        if scalar := scalar_of(type, models.catalog):
            return scalar.encode

    def check(value: Any) -> Any:
        try:
            checker = _Checker(models, spread, from_row, source)
            return checker.check(type, value, 0, outer=True)
        except RecursionError:
            raise ValueError("the JSON nests too deeply to be checked") from None

    return check


def to_json(value: Any, models: Models) -> Any:
    """The JSON of any value, which may hold models, dates, decimals and attachments."""
    return _Checker(models).check(graph.ANY, value, 0)


def place(document: dict[str, Any], member: Member, value: Any) -> dict[str, Any]:
    """The object with a member's value where the wire wants it."""
    if (key := member["element_key"]) is not None and isinstance(value, list):
        value = [{key: element} for element in value]
    placed: dict[str, Any] = put(document, member["path"], value)
    return placed


class _Checker:
    """The check of one value."""

    def __init__(
        self,
        models: Models,
        spread: bool = False,
        from_row: bool = False,
        source: str | None = None,
    ) -> None:
        self._models = models
        self._types = models.catalog["types"]
        self._spread = spread
        self._from_row = from_row
        self._source = source
        self._scalars: dict[int, tuple[ValueType, Scalar | None]] = {}
        self._tried: dict[tuple[int, int], tuple[Any, Any]] = {}

    def check(
        self, type: ValueType, value: Any, depth: int, outer: bool = False
    ) -> Any:
        """A value is `outer` if no schema describes anything around it."""
        if depth > MAX_DEPTH:
            raise _TooDeep(f"the JSON nests more than {MAX_DEPTH} deep")
        target = graph.resolve(type, self._types)
        if value is None and type.get("nullable"):
            return None
        if outer and self._from_row and value is not None:
            value = _reshaped(value, type, target)
        is_inline = target is type and "embedded_json" not in type
        sent = self._by_kind(target, value, depth, outer and is_inline, is_inline)
        if constraints := target.get("constraints"):
            from .constraints import check_constraints

            # A row of `values` has its pattern in Rust's or Python's dialect.
            ecma = not (is_inline and outer and "name" in type)
            check_constraints(sent, constraints, self._misfit, ecma)
        return sent

    def _by_kind(
        self, type: ValueType, value: Any, depth: int, outer: bool, inline: bool
    ) -> Any:
        match type["type"]:
            case "json":
                return self._json(value, depth, outer or type is _SCHEMALESS)
            case "never":
                raise ValueMismatch("it is not allowed")
            case "null" if value is None:
                return None
            case "ref":
                return _reference(type, value, self._models, self._spread and not depth)
            case "array":
                return self._list([], type["items"], value, depth, outer)
            case "tuple":
                return self._list(type["prefix"], type["rest"], value, depth, False)
            case "map":
                return self._further(type, self._members(value), depth)
            case "object":
                return self._object(type, self._members(value), depth, outer, inline)
            case "union" if any("name" in variant for variant in type["variants"]):
                return self._input_union(type, value, depth, outer)
            case "union":
                return self._union(type, value, depth)
        if id(type) not in self._scalars:  # The entry keeps the type, and so its id.
            scalar = scalar_of(type, self._models.catalog)
            if type["type"] == "date":
                scalar = Date(type, self._source)
            self._scalars[id(type)] = type, scalar
        _, scalar = self._scalars[id(type)]
        assert scalar is not None
        return scalar.forward(value) if self._from_row else scalar.encode(value)

    def _at(
        self,
        step: str | int,
        type: ValueType,
        value: Any,
        depth: int,
        outer: bool = False,
    ) -> Any:
        try:
            return self.check(type, value, depth + 1, outer)
        except _TooDeep:
            raise
        except ValueMismatch as error:
            raise error.within(step) from None
        except ValueError as error:
            raise ValueMismatch(str(error), step) from None

    def _misfit(self, type: ValueType, sent: Any) -> ValueError | None:
        """Why JSON that is ready to send does not fit a type, if it does not."""
        checker = _Checker(self._models) if self._from_row else self
        try:
            checker.check(type, sent, 0)
        except ValueError as error:
            return error
        return None

    def _json(self, value: Any, depth: int, schemaless: bool = False) -> Any:
        """Where the catalog has no schema at all, a date's format would be a guess."""
        inner = (
            _SCHEMALESS if schemaless and not isinstance(value, Model) else graph.ANY
        )
        if _is_object(value):
            members = self._members(value)
            return self._further({"type": "map", "values": inner}, members, depth)
        if _is_list(value):
            return self._list([], inner, value, depth, False)
        if isinstance(value, date) and not schemaless:
            timed = isinstance(value, datetime)
            return dates.to_wire(value, "rfc3339" if timed else "iso8601_date")
        return _json_scalar(value)

    def _list(
        self,
        prefix: list[ValueType],
        rest: ValueType,
        value: Any,
        depth: int,
        outer: bool,
    ) -> list[Any]:
        if not _is_list(value):
            raise mismatch("a list", value)
        return [
            self._at(i, prefix[i] if i < len(prefix) else rest, element, depth, outer)
            for i, element in enumerate(value)
        ]

    def _members(self, value: Any) -> dict[str, Any]:
        """What a mapping or a model holds, by wire name."""
        if isinstance(value, Model) and not isinstance(value, Row):
            return _model_members(value, self._models)
        if not isinstance(value, Mapping):
            raise mismatch("an object", value)
        for key in value:
            if not isinstance(key, str):
                raise mismatch("a string as a key", key)
        return {str.__str__(k): v for k, v in value.items() if v is not OMIT}

    def _further(
        self, type: ObjectType | MapType, members: Mapping[str, Any], depth: int
    ) -> dict[str, Any]:
        sent = {}
        for name, value in members.items():
            types = graph.further_types(type, name)
            if type["type"] == "object" and types[0]["type"] == "never":
                known = ", ".join(f"`{m['name']}`" for m in type["members"]) or "none"
                raise ValueMismatch(f"unknown member `{name}`; it has {known}")
            for each in types:
                sent[name] = self._at(name, each, value, depth)
        return sent

    def _object(
        self,
        type: ObjectType,
        given: dict[str, Any],
        depth: int,
        outer: bool,
        is_input: bool,
    ) -> dict[str, Any]:
        """An `input_type` sends its members in its own order, and None for any optional one."""
        sent: dict[str, Any] = {}
        others = dict(given)
        for member in type["members"]:
            name = member["name"]
            if (value := others.pop(name, OMIT)) is OMIT:
                if graph.is_required(member, sent=True):
                    raise ValueMismatch("it is required, but missing", name)
                continue
            if value is not None:
                value = self._at(name, member["type"], value, depth, outer)
            elif not (member["nullable"] or (is_input and not member["required"])):
                raise ValueMismatch("it cannot be None", name)
            if is_input:
                sent = place(sent, member, value)
            else:
                sent[name] = value
        sent |= self._further(type, others, depth)
        return sent if is_input else {name: sent[name] for name in given}

    def _input_union(
        self, union: UnionType, value: Any, depth: int, outer: bool
    ) -> dict[str, Any]:
        errors = []  # Variants may share a tag, and differ only in their members.
        for variant in union["variants"]:
            field, [tag], type = variant["tag_field"], variant["tags"], variant["type"]
            assert type["type"] == "object"
            given = _variant_members(value, field, type["members"])
            if given is not None and same(given.get(field), tag):
                members = self._members(given)
                if all(member["name"] != field for member in type["members"]):
                    del members[field]
                try:
                    return {field: tag} | self._object(
                        type, members, depth, outer, True
                    )
                except ValueError as error:
                    errors.append(error)
        if errors:
            raise errors[0]
        tags = (f"{v['tag_field']}={v['tags'][0]!r}" for v in union["variants"])
        raise ValueError(
            f"expected a variant, or a mapping with one of {', '.join(tags)}"
        )

    def _union(self, union: UnionType, value: Any, depth: int) -> Any:
        # Without this record, a recursive union would take exponential time. It keeps the
        # value alive, so that no other gets its id.
        key = id(union["variants"]), id(value)
        if (known := self._tried.get(key)) is None:
            try:
                known = value, self._choose(union, value, depth)
            except ValueError as error:
                known = value, error
            self._tried[key] = known
        if isinstance(known[1], ValueError):
            raise known[1]
        return known[1]

    def _choose(self, union: UnionType, value: Any, depth: int) -> Any:
        if _is_unknown(value):
            return self._json(value.value, depth)
        is_object = _is_object(value)
        outline = self._members(value) if is_object else _outline(value)
        variants = graph.candidates(union, outline, self._types)
        if isinstance(value, datetime):  # A day would lose its time.
            variants.sort(key=lambda v: _is_day(graph.resolve(v["type"], self._types)))
        errors = []
        for variant in variants:
            try:
                sent = self.check(variant["type"], value, depth)
            except ValueError as error:
                errors.append(error)
            else:
                is_flat = not (is_object or _is_list(value))
                self._check_own_variants(
                    union, outline, sent if is_flat else value, sent
                )
                return sent
        if field := graph.unknown_tag(union, outline, self._types):
            tags = [t for v in union["variants"] for t in v.get("tags", ())]
            listed = ", ".join(map(excerpt, tags[:20])) or "the tags of its variants"
            raise ValueMismatch(f"expected one of {listed}", field)
        if errors and graph.kind_of(outline) in graph.json_kinds(union, self._types):
            raise errors[0]
        raise ValueMismatch(
            f"{expected_kinds(union, self._types)}, not {describe(value)}"
        )

    def _check_own_variants(
        self, union: UnionType, outline: Any, value: Any, sent: Any
    ) -> None:
        """Applies `exclusive`, and the rules of any union among the variants."""
        tagged = graph.tagged(union, outline)
        variants = tagged or union["variants"]
        exclusive = union.get("exclusive") and not tagged and len(variants) > 1
        if not (exclusive or any(self._target(v)["type"] == "union" for v in variants)):
            return
        errors = [
            self._misfit(v["type"], sent if self._from_row else value) for v in variants
        ]
        fitting = [v for v, error in zip(variants, errors, strict=True) if not error]
        if not fitting:
            deepest = max(errors, key=lambda error: len(getattr(error, "steps", ())))
            raise deepest or ValueMismatch("it is not allowed")
        # Objects are open, so many overlap.
        if (
            exclusive
            and len(fitting) > 1
            and not any(self._declares(v, sent) for v in fitting)
        ):
            raise ValueMismatch("it fits several of the `oneOf` alternatives")

    def _target(self, variant: Variant) -> ValueType:
        return graph.resolve(variant["type"], self._types)

    def _declares(self, variant: Variant, sent: Any) -> bool:
        """Whether a variant declares every member of an object."""
        for each in graph.alternatives(variant["type"], self._types):
            type = graph.resolve(each, self._types)
            members = type["members"] if type["type"] == "object" else []
            if isinstance(sent, dict) and sent.keys() <= {m["name"] for m in members}:
                return True
        return False


class _TooDeep(ValueError):
    """Names no place, which would be longer than the rest of the message."""


_SCHEMALESS: ValueType = {"type": "json"}


def _is_object(value: object) -> bool:
    """A `Row` is none: its attributes need not be the members of its JSON."""
    return isinstance(value, Mapping | Model) and not isinstance(value, Row)


def _is_list(value: object) -> bool:
    text_like = isinstance(value, str | bytes | bytearray | memoryview)
    return isinstance(value, Sequence) and not text_like


def _is_day(type: ValueType) -> bool:
    return type["type"] == "date" and type["format"] == "iso8601_date"


def _is_unknown(value: object) -> bool:
    if not isinstance(value, Model):
        return False
    from ..decode.unions import Unknown

    return isinstance(value, Unknown)


def _outline(value: Any) -> Any:
    """A value of the kind of JSON that this one is sent as, to rank a union's variants."""
    if isinstance(value, str | int | float | None):
        return value
    as_text = date, bytes, bytearray, memoryview, attachment.Attachment
    if isinstance(value, as_text) or attachment.is_file(value):
        return ""
    return [] if _is_list(value) else value


def _json_scalar(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # A string enum's value, not its name.
    if (number := numbers.from_python(value)) is not None:
        return number
    if isinstance(value, attachment.Attachment):
        return check_blob(value)
    raise ValueError(f"{describe(value)} is not JSON")


def _reshaped(value: Any, type: ValueType, target: ValueType) -> Any:
    """A row's JSON text as the JSON that it spells, and one value as a list of it."""
    if type["type"] == "json" or "embedded_json" in type:
        try:
            parsed = loads(value, strict=True) if isinstance(value, str) else None
        except (ValueError, RecursionError):
            return value
        return parsed if isinstance(parsed, list | dict) else value
    return [value] if target["type"] == "array" and not _is_list(value) else value


def _reference(type: RefType, value: Any, models: Models, spread: bool) -> Any:
    target, id_field = type["target"], ""
    if type["parts"] or not isinstance(value, str | int):
        value = models.key_of(value, target) or value
        id_field = models.catalog["entities"][target]["id_field"]
    if spread and type["parts"]:
        return reference_parts(value, target, type["parts"])
    if isinstance(value, float):
        raise mismatch(f"a {target} or its id", value)
    return reduce_reference(value, type, id_field)


def _model_members(model: Model, models: Models) -> dict[str, Any]:
    """The members that were set. An optional one's None is left out, unless null is allowed."""
    if _is_unknown(model):
        return dict(vars(model)["value"])
    if (reader := models.decoder.reader_of(type(model))) is None:  # Another package's.
        members = model.model_dump(by_alias=True, exclude_unset=True)
        return {key.removesuffix(UNKNOWN_SUFFIX): v for key, v in members.items()}
    given = model.model_fields_set
    members = {
        key: value
        for key, each in reader.attributes.items()
        if each.name in given or (each.required and vars(model).get(each.name))
        if (value := getattr(model, each.name)) is not None
        or each.required
        or each.member["nullable"]
    }
    others = model.model_extra or {}
    return members | {key.removesuffix(UNKNOWN_SUFFIX): v for key, v in others.items()}


def _variant_members(
    value: Any, tag_field: str, members: list[Member]
) -> Mapping[str, Any] | None:
    """A mapping, or the tag and set members of a variant's model that has these members."""
    if not isinstance(value, BaseModel) or isinstance(value, Model):
        return value if isinstance(value, Mapping) else None
    # The emitter writes the tag first, and then the members in their order.
    fields = type(value).model_fields
    names = [tag_field, *(member["name"] for member in members)]
    pairs = list(zip(names, fields, strict=False))
    # A name that is another field's attribute cannot be this one's alias.
    if len(names) != len(fields) or not all(
        name == fields[attribute].alias or name in fields for name, attribute in pairs
    ):
        return None
    given = {*value.model_fields_set, pairs[0][1]}
    return {name: getattr(value, each) for name, each in pairs if each in given}
