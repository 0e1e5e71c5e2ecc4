"""Builds the sample of a type from those of its parts."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import islice, product
from typing import TYPE_CHECKING, Any

from ..ir import graph
from ..runtime.arguments.checks import compile_check
from ..runtime.calls.operation import Api
from ..values import dates
from ..values.documents import MISSING
from .scalars import instant, natural_text, numbers, phrase, slug, texts, uuid

if TYPE_CHECKING:
    from ..ir.catalog import Catalog, Entity
    from ..ir.types import (
        Constraints,
        MapType,
        Member,
        ObjectType,
        RefType,
        UnionType,
        ValueType,
    )

FULL_DEPTH = 3
"""Deeper than this, a value has only what it must."""
MAX_FULL_SIZE = 1500
"""A value that would have more parts than this is made again, less deep."""
MAX_SIZE = 100_000
"""A type that needs more parts than this has no sample."""

_SHOWN_DEPTH = 2
_MAX_TRIES = 12
_MAX_KEPT = 256
_EDGES = ("min", "max", "exclusive_min", "exclusive_max")


class _Impossible(Exception):
    """No value was found for a type."""


class _TooBig(Exception):
    """The value has more parts than its budget."""


def own_part(entity: Entity) -> str:
    """The part of a key that tells a row from the others of its parent, if any."""
    if not entity["key"]:
        return ""
    id_field = entity["id_field"]
    return id_field if id_field in entity["key"] else entity["key"][-1]


class Samples:
    """Values as a reply has them, or with `sent` as a request does. Safe between threads."""

    def __init__(self, catalog: Catalog, *, sent: bool = False) -> None:
        self.types = catalog["types"]
        self.sent = sent
        self._entities = catalog["entities"]
        self._api = Api(catalog)
        self._sizes: dict[str, float] = {}
        self._depths: dict[tuple[str, str], int] = {}
        self._kept: dict[tuple[str, str, int, bool], Any] = {}

    def sample(
        self,
        type: ValueType,
        name: str,
        n: int = 1,
        *,
        minimal: bool = False,
        near: Mapping[str, Any] | None = None,
    ) -> Any:
        """A value of the type, or None if there is none.

        If `minimal`, it has no optional members. A reference to a row shares the key parts
        that are among the fields `near` it.
        """
        # A fake asks for the same few named values over and over.
        asked = (repr(type), name, n, minimal) if type["type"] == "named" else None
        if asked and (kept := self._kept.get(asked, MISSING)) is not MISSING:
            return deepcopy(kept)
        key = name, str(type.get("target", type["type"]))
        deepest = 0 if minimal else self._depths.get(key, FULL_DEPTH)
        for depth in range(deepest, -1, -1):
            builder = _Builder(self, depth, near or {})
            try:
                value = builder.value(type, name, n, 0)
            except _TooBig:
                if type["type"] == "named":
                    self._depths[key] = max(depth - 1, 0)
            except _Impossible:
                break
            else:
                if asked and not builder.refers and len(self._kept) < _MAX_KEPT:
                    self._kept[asked] = deepcopy(value)
                return value
        return None

    def key_part(self, entity: Entity, name: str, n: int) -> Any:
        """A key field of a row, in a form that can stand in a path."""
        seen = set()
        type = entity["fields"][name]["type"]
        while type["type"] == "ref" and type["target"] not in seen:
            seen.add(type["target"])
            entity = self._entities[type["target"]]
            name = entity["id_field"]
            type = entity["fields"][name]["type"]
        subject = entity["name"] if name == entity["id_field"] else name
        if type["type"] == "ref":
            return n if type["scalar"] == "integer" else slug(subject, n)
        return self.identifier(type, subject, n)

    def identifier(self, type: ValueType, subject: str, n: int) -> Any:
        """As `sample`, but text is a slug."""
        for each in graph.alternatives(type, self.types)[:1]:
            each = graph.resolve(each, self.types)
            if each["type"] in ("string", "json", "scalar"):
                return self.text(each, slug(subject, n), n)
        return self.sample(type, subject, n)

    def identity(self, entity: Entity, n: int, given: Mapping[str, Any]) -> Any:
        """A row's key parts and id field, by name. Those that are `given` are kept."""
        if not entity["key"]:
            return {}
        id_field, fields = entity["id_field"], entity["fields"]
        found = {
            name: given[name] if name in given else self.key_part(entity, name, n)
            for name in dict.fromkeys([*entity["key"], id_field])
        }
        apart = id_field not in entity["key"] and id_field not in given
        if apart and fields[id_field]["type"]["type"] == "string":
            found[id_field] = "/".join(str(found[part]) for part in entity["key"])
        return found

    def reference(self, type: RefType, n: int, near: Mapping[str, Any]) -> Any:
        target = self._entities[type["target"]]
        shared = {p: near[p] for p in type["parts"] if p in near}
        shared.pop(target["id_field"], None)
        id = self.identity(target, n, shared)[target["id_field"]]
        return id if type["scalar"] == "integer" else str(id)

    def text(self, type: ValueType, preferred: str, n: int) -> str:
        """`preferred`, or else other text within the type's bounds."""
        return next(
            (t for t in texts(preferred, n, type) if self.fits(t, type)), preferred
        )

    def fits(self, value: Any, type: ValueType) -> bool:
        """Whether the argument check takes a value that was made for the type's kind."""
        if not type.get("constraints") and not type.get("exclusive"):
            return True
        return self.passes(value, type)

    def passes(self, value: Any, type: ValueType) -> bool:
        try:
            compile_check(type, self._api, from_row=True)(value)
        except ValueError:
            return False
        return True

    def least_size(self, type: ValueType) -> float:
        """How many parts the smallest value has. It is infinite if no value ends."""
        found: dict[str, float] = {}
        while True:
            before = dict(found)
            for name in reversed(before):
                found[name] = self._size(self.types[name], found)
            size = self._size(type, found)
            if found == before:
                self._sizes.update(found)
                return size

    def _size(self, type: ValueType, estimates: dict[str, float]) -> float:
        if graph.allows_null(type):
            return 1
        least = type.get("constraints", {}).get("min_length", 0)
        parts: list[ValueType] = []
        match type["type"]:
            case "never":
                return math.inf
            case "named":
                name = type["target"]
                return self._sizes.get(name) or estimates.setdefault(name, math.inf)
            case "union":
                size = math.inf
                for variant in type["variants"]:
                    if (size := min(size, self._size(variant["type"], estimates))) == 1:
                        break
                return 1 + size
            case "array" if least:
                return 1 + least * self._size(type["items"], estimates)
            case "tuple":
                parts = [*type["prefix"], *[type["rest"]] * least][:least]
            case "object":
                parts = [
                    member["type"]
                    for member in type["members"]
                    if graph.is_required(member, sent=self.sent)
                    and not member["nullable"]
                ]
        return 1 + sum(self._size(part, estimates) for part in parts)


class _Builder:
    """Makes one value, which has its optional members down to the depth `full`."""

    def __init__(self, samples: Samples, full: int, near: Mapping[str, Any]) -> None:
        self._samples = samples
        self._types = samples.types
        self._full = full
        self._near = near
        self._budget = MAX_FULL_SIZE if full else MAX_SIZE
        self._near_misses = 0
        self.refers = False
        """Whether the value has a reference, and so depends on what is near it."""

    def value(self, type: ValueType, name: str, n: int, depth: int) -> Any:
        self._budget -= 1
        if self._budget < 0:
            raise _TooBig
        nullable = type.get("nullable")
        if nullable and self._is_deep(depth):
            return None
        target = graph.resolve(type, self._types)
        try:
            if type["type"] == "named" and self._samples.least_size(type) > MAX_SIZE:
                raise _Impossible
            candidates = self._candidates(target, name, n, depth)
            first = MISSING
            for candidate in islice(candidates, _MAX_TRIES * _MAX_TRIES):
                if self._samples.fits(candidate, target):
                    return candidate
                first = candidate if first is MISSING else first
            if first is MISSING:
                raise _Impossible
        except _Impossible:
            if nullable:
                return None
            raise
        # A reader does not test constraints, so a near miss is better than nothing.
        self._near_misses += 1
        return first

    def _is_deep(self, depth: int) -> bool:
        """Whether to prefer null and emptiness, so that a recursive value ends."""
        return depth >= max(self._full, _SHOWN_DEPTH)

    def _candidates(
        self, type: ValueType, name: str, n: int, depth: int
    ) -> Iterator[Any]:
        rules = type.get("constraints", {})
        if choices := type["choices"] if type["type"] == "select" else None:
            yield from _rotated(choices, n)
        elif "choices" in rules:
            yield from _rotated(rules["choices"], n)
        elif not rules.keys() & {"also", "excluded", "conditions"}:
            yield from self._plain(type, name, n, depth)
        else:
            # Whatever is optional may be what a rule objects to.
            for step, level in product(range(3), (depth, depth + FULL_DEPTH)):
                for value in islice(self._plain(type, name, n + step, level), 4):
                    for demands in islice(self._demands(rules), _MAX_TRIES):
                        met = value
                        for demand in demands:
                            with suppress(_Impossible):
                                met = self._meeting(met, type, demand, name, n, depth)
                        yield met

    def _demands(self, rules: Constraints) -> Iterator[tuple[ValueType, ...]]:
        """Each set of further types whose values would satisfy the rules."""
        ways = [graph.alternatives(each, self._types) for each in rules.get("also", ())]
        ways += [[c["then"], c["otherwise"]] for c in rules.get("conditions", ())]
        return product(*ways)

    def _meeting(
        self,
        value: Any,
        type: ValueType,
        demand: ValueType,
        name: str,
        n: int,
        depth: int,
    ) -> Any:
        """A value of `type`, changed so that it is likely to fit `demand` too."""
        if self._samples.passes(value, demand):
            return value
        demand = graph.resolve(demand, self._types)
        if not (isinstance(value, dict) and type["type"] in ("object", "map")):
            loose = demand["type"] == "json"
            both = {**type.get("constraints", {}), **demand.get("constraints", {})}
            joined: Any = {**(type if loose else demand), "constraints": both}
            return next(self._plain(joined, name, n, depth), value)
        needed = [*demand.get("constraints", {}).get("required_keys", ())]
        members = demand["members"] if demand["type"] == "object" else []
        needed += [member["name"] for member in members if member["required"]]
        value = dict(value)
        for key in (key for key in needed if key not in value):
            value[key] = self.value(member_type(type, key), key, n, depth + 1)
        for key in (member["name"] for member in members if member["name"] in value):
            if not self._samples.passes(value[key], inner := member_type(demand, key)):
                value[key] = self.value(inner, key, n, depth + 1)
        return value

    def _plain(self, type: ValueType, name: str, n: int, depth: int) -> Iterator[Any]:
        """Values of the type's kind, the most natural first."""
        rules = type.get("constraints", {})
        if type["type"] == "string" and "encoding" in type:
            type = {"type": "bytes", "encoding": type["encoding"]}
        match type["type"]:
            case "null":
                yield None
            case "boolean":
                yield from (n % 2 == 0, n % 2 == 1)
            case "integer":
                yield from numbers(n, rules, whole=True)
            case "number":
                yield from numbers(n + 0.5, rules, whole=False)
            case "decimal":
                for number in numbers(n + 0.5, rules, whole=False):
                    yield str(number) if type["wire"] == "string" else number
                if type["wire"] == "string":
                    yield from texts(f"{n}.50", n, type)
            case "uuid":
                yield uuid(n)
            case "blob" | "bytes":
                data = phrase(name, n).encode()
                safe = type.get("encoding") == "base64url"
                yield base64.b64encode(data, b"-_" if safe else None).decode()
                if "min_length" in rules or "max_length" in rules:
                    yield "ZGF0" * math.ceil(rules.get("min_length", 0) / 4)
            case "date":
                wire = dates.to_wire(instant(n), type["format"])
                zulu = wire.replace("+00:00", "Z") if isinstance(wire, str) else wire
                yield from (zulu, wire) if type.get("zulu") else (wire, zulu)
            case "ref":
                self.refers = True
                yield self._samples.reference(type, n, self._near)
            case "array":
                yield from self._lists([], type["items"], rules, name, n, depth)
            case "tuple":
                yield from self._lists(
                    type["prefix"], type["rest"], rules, name, n, depth
                )
            case "object" | "map":
                yield self._object(type, n, depth)
            case "union":
                yield from self._variants(type, name, n, depth)
            case "json":
                anything: MapType = {
                    "type": "map",
                    "values": graph.ANY,
                    "constraints": rules,
                }
                yield self._object(anything, n, FULL_DEPTH)
                yield from texts(phrase(name, n), n, type)
                yield from (n, n % 2 == 0, [], None)
            case "string" | "scalar":
                yield from texts(natural_text(type, name, n), n, type)

    def _variants(
        self, type: UnionType, name: str, n: int, depth: int
    ) -> Iterator[Any]:
        variants, size = type["variants"], self._samples.least_size
        if self._is_deep(depth):
            variants = sorted(variants, key=lambda variant: size(variant["type"]))
            # A larger variant could lead back here without end.
            deepest = depth > 4 * FULL_DEPTH
            variants = variants[: 1 if deepest else None]
        levels = (depth, depth + FULL_DEPTH) if type.get("exclusive") else (depth,)
        for level, variant in product(levels, variants):
            try:
                value = self.value(variant["type"], name, n, level)
            except _Impossible:
                continue
            field, tags = variant.get("tag_field"), variant.get("tags", ())
            if (
                tags
                and isinstance(value, dict)
                and not graph.is_among(value.get(field), tags)
            ):
                value[field] = tags[0]
            yield value
        if type.get("exclusive"):
            yield from self._outliers(type, name, n, depth)

    def _outliers(
        self, type: UnionType, name: str, n: int, depth: int
    ) -> Iterator[Any]:
        """Scalars at the edges of each variant, where it may not overlap with another."""
        leaves = [
            graph.resolve(each, self._types)
            for each in graph.alternatives(type, self._types)
        ]
        rules: list[Any] = [leaf.get("constraints", {}) for leaf in leaves]
        edges = [r[key] for r in rules for key in _EDGES if key in r]
        lengths = [
            r[key] for r in rules for key in ("min_length", "max_length") if key in r
        ]
        for leaf in leaves:
            kinds = graph.json_kinds(leaf, self._types)
            if not kinds & {"array", "object"}:
                yield from islice(self._candidates(leaf, name, n, depth), _MAX_TRIES)
            if "integer" in kinds:
                yield from (e + d for e in edges for d in (0, 1, -1, 0.5, -0.5))
            if "string" in kinds:
                yield from ("x" * (e + d) for e in lengths for d in (0, 1, -1))
            if "array" in kinds:
                for count in (e + d for e in lengths for d in (0, 1, -1)):
                    exact: Any = {"min_length": count, "max_length": count}
                    sized: Any = {**leaf, "constraints": exact}
                    yield from self._plain(sized, name, n, depth) if count >= 0 else ()

    def _lists(
        self,
        prefix: list[ValueType],
        rest: ValueType,
        rules: Constraints,
        name: str,
        n: int,
        depth: int,
    ) -> Iterator[list[Any]]:
        least, shown = rules.get("min_length", 0), not self._is_deep(depth)
        wanted = [c["type"] for c in rules.get("contains", ()) for _ in range(c["min"])]
        leading = [*prefix, *wanted]
        count = max(least, len(leading) if shown or wanted else 0, shown)
        items = [*leading, *[rest] * count][
            : min(count, rules.get("max_length", count))
        ]
        values: list[Any] = []
        for index, item in enumerate(items):
            # A null would be every element of a list that must have no two alike.
            item = (
                graph.with_null(item, False) if rules.get("unique") and index else item
            )
            misses = self._near_misses
            try:
                for number in range(n + index, n + index + _MAX_TRIES):
                    value = self.value(item, name, number, depth + 1)
                    if not (rules.get("unique") and value in values):
                        break
                doubtful = self._near_misses > misses and index >= least
                if doubtful and not self._samples.passes(value, item):
                    break
                values.append(value)
            except _Impossible:
                if index < least:
                    return
                break
        yield values

    def _object(self, type: ObjectType | MapType, n: int, depth: int) -> dict[str, Any]:
        rules, sent = type.get("constraints", {}), self._samples.sent
        declared = type["members"] if type["type"] == "object" else []
        members = {
            member["name"]: member
            for member in declared
            if not member.get("read_only" if sent else "write_only")
        }
        required = {
            name: None for name, member in members.items() if member["required"]
        } | dict.fromkeys(rules.get("required_keys", ()))
        least, most = rules.get("min_members", 0), rules.get("max_members", math.inf)
        if type["type"] == "map" and depth < self._full:
            least = max(least, int(most > 0))
        found: dict[str, Any] = {}
        spare = [self._spare_key(type, index + 1) for index in range(least)]
        for key in dict.fromkeys([*members, *required, *spare]):
            room = most - len(found.keys() | required)
            usual = depth < self._full and key in members and room > 0
            if key in required or usual or len(found.keys() | required) < least:
                misses = self._near_misses
                try:
                    found[key] = self._member(type, members.get(key), key, n, depth)
                except _Impossible:
                    if key in required:
                        raise
                    continue
                doubtful = self._near_misses > misses and key not in required
                if doubtful and not self._samples.passes(
                    found[key], member_type(type, key)
                ):
                    del found[key]
        return found

    def _member(
        self,
        owner: ObjectType | MapType,
        member: Member | None,
        key: str,
        n: int,
        depth: int,
    ) -> Any:
        if member is None:
            return self.value(graph.further_types(owner, key)[0], key, n, depth + 1)
        if tags := member.get("tags"):
            return tags[0]
        type = graph.with_null(member["type"], member["nullable"])
        value = self.value(type, key, n, depth + 1)
        if "example" in member and not self._samples.fits(value, type):
            return member["example"]
        return value

    def _spare_key(self, type: ObjectType | MapType, n: int) -> str:
        """A name for an undeclared member."""
        names: Any = type.get("constraints", {}).get("keys")
        if names is None and (patterned := type.get("patterned")):
            rules = {"pattern": patterned[0]["pattern"]}
            names = {"type": "string", "semantics": "short", "constraints": rules}
        return str(self._samples.identifier(names, "key", n)) if names else f"key-{n}"


def member_type(type: ValueType, key: str) -> ValueType:
    """The type of a member of an object or map, whether or not it is declared."""
    for member in type["members"] if type["type"] == "object" else ():
        if member["name"] == key:
            return graph.with_null(member["type"], member["nullable"])
    if type["type"] == "object" or type["type"] == "map":
        return graph.further_types(type, key)[0]
    return graph.ANY


def _rotated(choices: Sequence[Any], n: int) -> list[Any]:
    start = (n - 1) % (len(choices) or 1)
    return [*choices[start:], *choices[:start]]
