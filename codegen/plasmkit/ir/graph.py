"""Functions that walk the type graph, shared so that all its readers agree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from .types import (
        MapType,
        Member,
        ObjectType,
        Types,
        UnionType,
        ValueType,
        Variant,
    )

ANY: ValueType = {"type": "json"}
NEVER: ValueType = {"type": "never"}

_SCALARS = frozenset({"string", "integer", "number", "boolean"})
_PARENTS = frozenset({"array", "tuple", "map", "object", "union"})
_KINDS = {
    **dict.fromkeys(("string", "select", "uuid", "bytes"), frozenset({"string"})),
    **dict.fromkeys(("array", "tuple"), frozenset({"array"})),
    **dict.fromkeys(("object", "map"), frozenset({"object"})),
    **dict.fromkeys(("null", "never"), frozenset[str]()),
    "integer": frozenset({"integer"}),
    "number": frozenset({"integer", "number"}),
    "boolean": frozenset({"boolean"}),
    "blob": frozenset({"string", "object"}),
    "scalar": _SCALARS,
    "json": _SCALARS | {"array", "object"},
}


def resolve(type: ValueType, types: Types) -> ValueType:
    """The type itself, or what it names. Ask `allows_null` of the original."""
    while type["type"] == "named":
        name, type = type, types[type["target"]]
        if "constraints" in name:
            type = cast("ValueType", {**type, "constraints": name["constraints"]})
    return type


def allows_null(type: ValueType) -> bool:
    return type.get("nullable", False) or type["type"] in ("json", "null")


def with_null(type: ValueType, nullable: bool = True) -> ValueType:
    """The same type, with or without the flag `nullable`."""
    plain: dict[str, object] = {**type}
    plain.pop("nullable", None)
    if nullable and type["type"] == "never":
        return {"type": "null"}
    if nullable and type["type"] not in ("json", "null"):
        plain["nullable"] = True
    return cast("ValueType", plain)


def is_required(member: Member, *, sent: bool) -> bool:
    """Whether a request (`sent`) or else a reply must have the member."""
    if sent:
        return member["required"] and not member.get("read_only")
    return member["required"] and not (
        member.get("write_only") or member.get("implied")
    )


def children(type: ValueType, *, constraints: bool = False) -> Iterator[ValueType]:
    """The types written directly within a type. Names are not followed."""
    match type["type"]:
        case "array":
            yield type["items"]
        case "tuple":
            yield from (*type["prefix"], type["rest"])
        case "map":
            yield from (each["type"] for each in type.get("patterned", ()))
            yield type["values"]
        case "object":
            yield from [member["type"] for member in type["members"]]
            yield from (each["type"] for each in type.get("patterned", ()))
            if "extra" in type:
                yield type["extra"]
        case "union":
            yield from (variant["type"] for variant in type["variants"])
    if constraints and (rules := type.get("constraints")):
        yield from (*rules.get("also", ()), *rules.get("excluded", ()))
        yield from (each["type"] for each in rules.get("contains", ()))
        for condition in rules.get("conditions", ()):
            yield from (condition["when"], condition["then"], condition["otherwise"])
        if "keys" in rules:
            yield rules["keys"]


def walk(type: ValueType, *, constraints: bool = False) -> Iterator[ValueType]:
    """A type and all that is written within it, in order. Names are not followed."""
    waiting = [type]
    while waiting:
        yield (each := waiting.pop())
        if each["type"] in _PARENTS or (constraints and "constraints" in each):
            waiting += reversed([*children(each, constraints=constraints)])


def reachable(
    roots: Iterable[ValueType], types: Types, *, constraints: bool = False
) -> list[str]:
    """The names of the types that some types lead to, nearest first."""
    found: dict[str, None] = {}
    waiting = list(roots)
    for root in waiting:
        for each in walk(root, constraints=constraints):
            if each["type"] == "named" and each["target"] not in found:
                found[each["target"]] = None
                waiting.append(types[each["target"]])
    return list(found)


def alternatives(type: ValueType, types: Types) -> list[ValueType]:
    """The types that a value may have, none a union. Names are kept, and null is not told."""
    found: list[ValueType] = []
    seen: set[int] = set()
    waiting = [type]
    while waiting:
        target = resolve(each := waiting.pop(), types)
        if id(target) in seen:
            continue
        seen.add(id(target))
        if target["type"] == "union":
            waiting += (variant["type"] for variant in reversed(target["variants"]))
        else:
            found.append(each)
    return found


def json_kinds(type: ValueType, types: Types) -> frozenset[str]:
    """The kinds of JSON, as `kind_of` names them, that a type travels as. Never `null`."""
    type = resolve(type, types)
    match type["type"]:
        case "union":
            kinds = (json_kinds(each, types) for each in alternatives(type, types))
            return frozenset().union(*kinds)
        case "date":
            return _KINDS["number" if type["format"].startswith("unix") else "string"]
        case "decimal":
            return _KINDS[type["wire"]]
        case "ref":
            return _KINDS[type["scalar"]]
        case name:
            return _KINDS[name]


def kind_of(value: object) -> str:
    """`null`, `boolean`, `integer`, `string`, `array`, `object`, or else `number`."""
    if value is None:
        return "null"
    if isinstance(value, str):
        return "string"
    if isinstance(value, int):
        return "boolean" if isinstance(value, bool) else "integer"
    if isinstance(value, list | tuple):
        return "array"
    return "object" if isinstance(value, Mapping) else "number"


def choices_of(type: ValueType, types: Types) -> list[Any] | None:
    """All the values besides null that a type allows, if it lists them."""
    found: list[Any] = []
    for alternative in alternatives(type, types):
        each = resolve(alternative, types)
        if each["type"] == "select":
            found += each["choices"]
        elif "choices" in each.get("constraints", ()):
            found += each["constraints"]["choices"]
        else:
            return None
    return found


def further_types(type: ObjectType | MapType, name: str) -> list[ValueType]:
    """The types that an undeclared member must all fit: `[NEVER]` if it is not allowed."""
    if patterned := type.get("patterned"):
        from ..values.patterns import searcher

        if found := [p["type"] for p in patterned if searcher(p["pattern"])(name)]:
            return found
    if type["type"] == "map":
        return [type["values"]]
    return [type.get("extra", ANY) if type["open"] else NEVER]


def is_among(value: object, choices: Iterable[object]) -> bool:
    """Whether a scalar is one of some choices. As in JSON, `True` is not `1`."""
    is_bool = isinstance(value, bool)
    return any(value == c and is_bool == isinstance(c, bool) for c in choices)


def tagged(union: UnionType, value: object) -> list[Variant]:
    """The union's own variants that the value's tag picks."""
    if not isinstance(value, Mapping):
        return []
    return [
        variant
        for variant in union["variants"]
        if "tag_field" in variant
        and is_among(value.get(variant["tag_field"]), variant["tags"])
    ]


def unknown_tag(union: UnionType, value: object, types: Types) -> str | None:
    """The name of the member that holds a tag which no variant has, if there is one.

    There is none if the union has an untagged variant that could take the object.
    """
    if not isinstance(value, Mapping):
        return None
    fields = []
    picked = tagged(union, value)
    for variant in picked or union["variants"]:
        target = resolve(variant["type"], types)
        if "tag_field" in variant and not picked:
            fields.append(variant["tag_field"])
        elif target["type"] == "union" and (field := unknown_tag(target, value, types)):
            fields.append(field)
        elif "object" in json_kinds(target, types):
            return None
    return next((field for field in fields if value.get(field) is not None), None)


def candidates(union: UnionType, value: object, types: Types) -> list[Variant]:
    """The variants that a JSON value may be, the likeliest first. None is a union.

    The value is of the first that it fits, and if it fits none, the first is the one to blame.
    A tag decides alone. Otherwise variants of the value's own kind come first: for an object,
    the one whose listed choices it keeps to, that declares most of its members and that lacks
    fewest, and of equals the one that best knows what is inside them; for text, a choice or
    a format before plain text.
    """
    leaves = _leaves(union, value, types, set())
    if len(leaves) > 1:
        keys = {id(leaf): distance(leaf["type"], value, types) for leaf in leaves}
        leaves.sort(key=lambda leaf: keys[id(leaf)])
        if (
            isinstance(value, dict | list)
            and keys[id(leaves[0])] == keys[id(leaves[1])]
        ):
            leaves.sort(
                key=lambda e: (keys[id(e)], undeclared(e["type"], value, types))
            )
    return leaves


def undeclared(type: ValueType, value: Any, types: Types, depth: int = 3) -> float:
    """How many members and choices of a value its type does not know, down to a depth."""
    if not isinstance(value, dict | list):
        return _is_unlisted(value, type, types)
    counts: list[float] = [len(value) - 0.5 * bool(value)]  # As if it were plain JSON.
    for each in (resolve(e, types) for e in alternatives(type, types)) if depth else ():
        if each["type"] == "array" and isinstance(value, list) and value:
            return undeclared(each["items"], value[0], types, depth - 1)
        if each["type"] == "object" and isinstance(value, dict):
            known = {member["path"][0]: member["type"] for member in each["members"]}
            inner = (
                undeclared(known[k], v, types, depth - 1) if k in known else 1
                for k, v in value.items()
            )
            counts.append(sum(inner))
    return min(counts) if depth else 0


def _leaves(
    union: UnionType, value: object, types: Types, seen: set[int]
) -> list[Variant]:
    leaves = []
    for variant in tagged(union, value) or union["variants"]:
        target = resolve(variant["type"], types)
        if target["type"] != "union":
            leaves.append(variant)
        elif id(target) not in seen:
            seen.add(id(target))
            leaves += _leaves(target, value, types, seen)
    return leaves


def distance(type: ValueType, value: Any, types: Types) -> tuple[float, ...]:
    """The key by which `candidates` sorts: the less, the likelier."""
    type, kind = resolve(type, types), kind_of(value)
    if kind not in (kinds := json_kinds(type, types)):
        # A scalar may convert to another, and 7.0 is nearer to 7 than to "7".
        convertible = kind in _SCALARS and kinds <= _SCALARS
        return (3 + ("string" in kinds) if convertible else 5,)
    if type["type"] == "object":
        members = {member["path"][0]: member for member in type["members"]}
        unlisted = any(
            _is_unlisted(value.get(name), member["type"], types)
            for name, member in members.items()
        )
        lacking = sum(m["required"] and n not in value for n, m in members.items())
        return 0, unlisted, len(value.keys() - members.keys()), lacking
    if type["type"] == "map":
        return 0, 0, len(value) - 0.5
    if type["type"] == "json" or _is_unlisted(value, type, types):
        return (2,)
    return (int(type["type"] in ("string", "number", "scalar")),)


def _is_unlisted(value: object, type: ValueType, types: Types) -> bool:
    if not isinstance(value, str | int):
        return False
    choices = choices_of(type, types)
    return choices is not None and not is_among(value, choices)
