"""Request bodies: their schema in each media type, and the rules among their members."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any, cast

from ..ir.graph import (
    ANY,
    NEVER,
    allows_null,
    alternatives,
    is_required,
    json_kinds,
    resolve,
    with_null,
)
from .context import Context
from .inputs import CapabilityDraft
from .report import listed

if TYPE_CHECKING:
    from ..ir.capabilities import PresenceRule
    from ..ir.types import MapType, Member, ObjectType, Types, ValueType

TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
_MAX_RULES = 16
"""The most rules that one set of alternatives is turned into."""


class BodySchemas:
    """A capability's `x-takes`, or its `x-bodies`.

    `by_media` is empty for `x-takes`. `objects` is empty unless every schema is an object
    with members, which then become the arguments.
    """

    def __init__(self, context: Context, draft: CapabilityDraft) -> None:
        self._types = context.named_types
        node, words = draft.node, [context.method_words(draft.name), "body"]
        written = node.map("x-bodies")
        self.by_media: dict[str, ValueType] = {}
        for media, schema in written.items():
            if not re.fullmatch(rf"{TOKEN}/{TOKEN}( *;[ -~]*)?", media):
                message = "expected a media type, such as `application/json`"
                context.report.add("bad-value", written.key_at(media), message)
            # Equal schemas share their models.
            first = next(key for key in written if written[key] == schema)
            known = self.by_media.get(first)
            self.by_media[media] = known or context.schema_type(written, media, words)
        self.all = list(self.by_media.values())
        if "x-takes" in node:
            context.forbid(node, "x-bodies", "with `x-takes`")
            self.all = [context.schema_type(node, "x-takes", words)]
        resolved = [resolve(each, self._types) for each in self.all]
        objects = [o for o in resolved if o["type"] == "object" and o["members"]]
        self.objects = objects if len(objects) == len(resolved) else []
        self.members = {member["name"]: member for member in self._merged()}
        """Each one that any object may send. It is required only if all require it."""

    def _merged(self) -> Iterator[Member]:
        by_name: dict[str, list[Member]] = {}
        for member in (m for each in self.objects for m in each["members"]):
            if not member.get("read_only"):
                by_name.setdefault(member["name"], []).append(member)
        for found in by_name.values():
            required = sum(is_required(each, sent=True) for each in found)
            yield found[0] | {
                "type": any_of([each["type"] for each in found]),
                "required": required == len(self.objects),
                "nullable": any(each["nullable"] for each in found),
            }

    def further(self) -> ValueType | None:
        """The type of a map of the undeclared members that the objects invite, if any."""
        maps = [found for each in self.objects if (found := _further_members(each))]
        return any_of(maps) if maps else None

    def own(self, media: str, place: str, wire: str) -> tuple[ValueType, bool] | None:
        """An argument's type in one media type, and whether that type alone requires it.

        None if it is a member that only other media types have.
        """
        body = resolve(self.by_media[media], self._types)
        if place == "whole_body" or body["type"] != "object":
            return self.by_media[media], False
        if place == "extra":
            return (further, False) if (further := _further_members(body)) else None
        if (merged := self.members.get(wire)) is None:
            return ANY, False
        for member in body["members"]:
            if member["name"] == wire and not member.get("read_only"):
                return member["type"], member["required"] and not merged["required"]
        return None

    def rules(self, names: dict[str, str], everything: list[str]) -> list[PresenceRule]:
        """What every one of the objects demands of its members together.

        `names` has each member's argument. `everything` has all the arguments that make the
        body, or none if the mapping adds members of its own.
        """
        found = [
            [*_rules(each, names, everything, self._types)] for each in self.objects
        ]
        return [r for r in (found or [[]])[0] if all(r in each for each in found)]


def any_of(types: Sequence[ValueType]) -> ValueType:
    """A type for whatever one of these allows."""
    if types.count(types[0]) == len(types):
        return types[0]
    if ANY in types:
        return ANY
    plain = [with_null(each, False) for each in types]
    distinct = [each for at, each in enumerate(plain) if each not in plain[:at]]
    union: ValueType = {"type": "union", "variants": [{"type": t} for t in distinct]}
    nullable = any(map(allows_null, types))
    return with_null(union if distinct[1:] else distinct[0], nullable)


def value_kinds(type: ValueType, types: Types) -> list[str]:
    """The kinds of JSON that a type travels as, and `file` if it may be one."""
    kinds: set[str] = set()
    for each in alternatives(type, types):
        is_file = resolve(each, types)["type"] == "blob"
        kinds |= {"file"} if is_file else json_kinds(each, types)
    return sorted(kinds)


def presence_rule(kind: str, names: Sequence[str]) -> PresenceRule:
    """A rule among the members of a body, in which a null is a member like any other."""
    message = {
        "implies": f"`{names[0]}` needs {listed(names[1:], 'and')}",
        "at_least_one": f"give {listed(names)}",
        "exactly_one": f"give exactly one of {listed(names, 'and')}",
        "mutually_exclusive": f"give at most one of {listed(names, 'and')}",
    }[kind]
    paths = [[name] for name in names]
    rule = {"kind": kind, "paths": paths, "message": message, "counts_null": True}
    return cast("PresenceRule", rule)


def _rules(
    body: ObjectType, names: dict[str, str], everything: list[str], types: Types
) -> Iterator[PresenceRule]:
    """No rule refuses a body that the schema allows. What none can say is the API's to check."""

    def needed(type: ValueType, *, only: bool = False) -> list[str]:
        """The arguments that a type requires. With `only`, none if it says anything more."""
        type = resolve(type, types)
        found: Any = type.get("constraints", {})
        keys = found.get("required_keys", [])
        bare = {"type": "map", "values": ANY, "constraints": {"required_keys": keys}}
        if only and (type != bare or not names.keys() >= {*keys}):
            return []
        return [names[key] for key in keys if key in names]

    constraints = body.get("constraints", {})
    required = any(is_required(member, sent=True) for member in body["members"])
    if everything and constraints.get("min_members") and not required:
        yield presence_rule("at_least_one", everything)
    if constraints.get("max_members") == 1 and len(names) > 1:
        yield presence_rule("mutually_exclusive", [*names.values()])
    for each in constraints.get("also", ()):
        if each["type"] != "union":
            continue
        options = [variant["type"] for variant in each["variants"]]
        exact = [needed(option, only=True) for option in options]
        if each.get("exclusive") and all(len(one) == 1 for one in exact):
            yield presence_rule("exactly_one", [one[0] for one in exact])
        elif prod(map(len, sets := [*map(needed, options)])) <= _MAX_RULES:
            for choice in product(
                *sets
            ):  # (a or (b and c)) is ((a or b) and (a or c)).
                yield presence_rule("at_least_one", [*dict.fromkeys(choice)])
    for each in constraints.get("excluded", ()):
        if len(pair := needed(each, only=True)) == 2:
            yield presence_rule("mutually_exclusive", pair)
    for condition in constraints.get("conditions", ()):
        when, then = needed(condition["when"], only=True), needed(condition["then"])
        if len(when) == 1 and then:
            yield presence_rule("implies", when + then)


def _further_members(body: ObjectType) -> MapType | None:
    if not body.get("patterned") and "extra" not in body:
        return None
    values = body.get("extra", ANY) if body["open"] else NEVER
    further: MapType = {"type": "map", "values": values}
    if body.get("patterned"):
        further["patterned"] = body["patterned"]
    return further
