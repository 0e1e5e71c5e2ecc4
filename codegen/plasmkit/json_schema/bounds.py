"""Merges the keywords that restrict a value into its constraints, tightest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import lcm
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ..ir.graph import ANY, NEVER
from ..values.documents import loads
from .cases import CONTAINERS, KEYWORDS, Case, Cases
from .index import UNIONS, Index, Pointer, Problem

if TYPE_CHECKING:
    from ..ir.types import Condition, Constraints, ValueType

TEXT: ValueType = {"type": "string", "semantics": "short"}

_NUMERIC = {
    "minimum": "min",
    "maximum": "max",
    "exclusiveMinimum": "exclusive_min",
    "exclusiveMaximum": "exclusive_max",
}
_BOUNDS = {
    "integer": _NUMERIC,
    "number": _NUMERIC,
    "string": {"minLength": "min_length", "maxLength": "max_length"},
    "array": {"minItems": "min_length", "maxItems": "max_length"},
    "object": {"minProperties": "min_members", "maxProperties": "max_members"},
}
_RANGES = (
    ("min", "max"),
    ("min_length", "max_length"),
    ("min_members", "max_members"),
)
_ANY_OF_KIND: dict[str, ValueType] = {
    "number": {"type": "number"},
    "string": TEXT,
    "array": {"type": "array", "items": ANY},
    "object": {"type": "map", "values": ANY},
}
_RESTRICTING = KEYWORDS[""] - {
    "properties",
    "required",
    "items",
    "prefixItems",
    "format",
}
_CONDITIONAL = ("allOf", *UNIONS, "if", "then", "else", "dependentSchemas")


class Keys(NamedTuple):
    """The names that an object's members may have: these, or any that match a pattern."""

    names: frozenset[str]
    patterns: frozenset[str]

    def covers(self, other: Keys) -> bool:
        return self.names >= other.names and self.patterns >= other.patterns


class Bounds:
    """`lower` gives the type of a subschema, for a value of a known kind or of any."""

    def __init__(
        self, index: Index, cases: Cases, lower: Callable[[Pointer, str], ValueType]
    ) -> None:
        self._index = index
        self._nodes = index.nodes
        self._cases = cases
        self._lower = lower

    def of(self, case: Case, *, closed: bool = False) -> Constraints:
        """All that restricts a case, beyond what the node of its type says.

        `closed` says that the node itself refuses undeclared members.
        """
        found: dict[str, Any] = {}
        if self._is_free(case):
            return {}
        if case.kind:
            self._of_kind(case, case.kind, closed, found)
        else:
            # A length means one thing for text and another for a list.
            for kind, type in _ANY_OF_KIND.items():
                own: dict[str, Any] = {}
                self._of_kind(case, kind, False, own)
                if own:
                    _add(found, "conditions", _condition(type, _with(type, own)))
        if case.choices and case.kind != "string":
            is_text = case.kind in CONTAINERS
            found["choices"] = [loads(c) if is_text else c for c in case.choices]
        for pointer in case.schemas:
            self._general(pointer, case.kind, found)
        for pointer in case.tests:
            _add(found, "also", self._test(pointer, case.kind))
        return cast("Constraints", found)

    def is_closed(self, case: Case) -> bool:
        """Whether an object allows no members but the declared and the patterned."""
        for keys in self._allowed_keys(case):
            if self._keys(case.parts).covers(keys):
                return True
        return False

    def _is_free(self, case: Case) -> bool:
        """Whether a glance shows that there are no constraints, as there mostly are not."""
        if case.tests or (case.choices and case.kind != "string"):
            return False
        for pointer in case.schemas:
            node = self._nodes[pointer]
            if not _RESTRICTING.isdisjoint(node) or (
                "required" in node and not case.home
            ):
                return False
        return True

    def _of_kind(
        self, case: Case, kind: str, closed: bool, found: dict[str, Any]
    ) -> None:
        for pointer in case.schemas:
            node = self._nodes[pointer]
            for keyword, name in _BOUNDS.get(kind, {}).items():
                if keyword in node:
                    bound: Any = (
                        node[keyword] if keyword in _NUMERIC else int(node[keyword])
                    )
                    tightest = max if "min" in name else min
                    found[name] = tightest(bound, found.setdefault(name, bound))
            if kind in ("integer", "number") and "multipleOf" in node:
                step, known = node["multipleOf"], found.get("multiple_of")
                if isinstance(step, int) and isinstance(known, int):
                    found["multiple_of"] = lcm(step, known)
                else:
                    _set(found, "multiple_of", step, "number")
            elif kind == "string" and "pattern" in node:
                if pattern := self._index.pattern(node["pattern"]):
                    _set(found, "pattern", pattern, "string")
            elif kind == "array":
                self._of_array(pointer, found)
            elif kind == "object":
                self._of_object(pointer, case, found)
        if kind == "object":
            self._limit_keys(case, closed, found)
        for low, high in _RANGES:
            if low in found and high in found and found[low] > found[high]:
                message = f"no value is at least {found[low]} and at most {found[high]}"
                self._index.report(Problem("contradiction", case.schemas[-1], message))

    def _of_array(self, pointer: Pointer, found: dict[str, Any]) -> None:
        node = self._nodes[pointer]
        if node.get("uniqueItems"):
            found["unique"] = True
        if "contains" in node:
            type = self._lower((*pointer, "contains"), "")
            least, most = node.get("minContains", 1), node.get("maxContains")
            _add(found, "contains", {"type": type, "min": least, "max": most})

    def _of_object(self, pointer: Pointer, case: Case, found: dict[str, Any]) -> None:
        node = self._nodes[pointer]
        if node.get("required") and not case.home:
            names = *found.get("required_keys", ()), *node["required"]
            found["required_keys"] = [*dict.fromkeys(names)]
        if "propertyNames" in node:
            keys = self._lower((*pointer, "propertyNames"), "string")
            _set(found, "keys", keys, "object")
        for name, others in node.get("dependentRequired", {}).items():
            _add(found, "conditions", _condition(_having([name]), _having(others)))
        for name in node.get("dependentSchemas", ()):
            then = self._lower((*pointer, "dependentSchemas", name), "object")
            _add(found, "conditions", _condition(_having([name]), then))

    def _general(self, pointer: Pointer, kind: str, found: dict[str, Any]) -> None:
        node = self._nodes[pointer]
        if (
            "not" in node
            and (excluded := self._lower((*pointer, "not"), kind)) != NEVER
        ):
            _add(found, "excluded", excluded)
        if "if" in node and ("then" in node or "else" in node):
            branches = (
                self._lower((*pointer, key), kind) if key in node else ANY
                for key in ("if", "then", "else")
            )
            _add(found, "conditions", _condition(*branches))

    def _test(self, pointer: Pointer, kind: str) -> ValueType:
        if pointer in self._nodes:
            return self._lower(pointer, kind)
        branches = self._index.branches(pointer[:-1], pointer[-1])
        union: ValueType = {
            "type": "union",
            "variants": [{"type": self._lower(each, kind)} for each in branches],
        }
        if pointer[-1] == "oneOf" and not self._index.openapi:
            union = cast("ValueType", {**union, "exclusive": True})
        return union

    def _limit_keys(self, case: Case, closed: bool, found: dict[str, Any]) -> None:
        for keys in self._allowed_keys(case):
            declared = self._keys(case.parts)
            if self._index.openapi:
                # Its authors close one part of an `allOf`, and mean the whole.
                keys = Keys(
                    keys.names | declared.names, keys.patterns | declared.patterns
                )
            if closed and keys.covers(declared):
                continue
            types = [_with(TEXT, {"pattern": each}) for each in sorted(keys.patterns)]
            if keys.names:
                types.insert(0, {"type": "select", "choices": sorted(keys.names)})
            either = {"type": "union", "variants": [{"type": each} for each in types]}
            _set(found, "keys", either if types[1:] else (*types, NEVER)[0], "object")

    def _allowed_keys(self, case: Case) -> Iterator[Keys]:
        """What each schema that closes an object leaves room for."""
        for pointer in case.schemas:
            if self._nodes[pointer].get("additionalProperties") is False:
                yield self._keys([pointer])
            elif self._nodes[pointer].get("unevaluatedProperties") is False:
                seen = self._evaluating(pointer, case)
                if not any("additionalProperties" in self._nodes[p] for p in seen):
                    yield self._keys(seen)

    def _evaluating(self, pointer: Pointer, case: Case) -> list[Pointer]:
        """The schemas whose members an `unevaluatedProperties` may have seen."""
        within = set(self._cases.applied([pointer], *_CONDITIONAL))
        # Of an `anyOf`, other alternatives than the case's own may fit as well.
        unsure = ("allOf", "anyOf", "if", "then", "else", "dependentSchemas")
        sure = [each for each in case.schemas if each in within]
        return self._cases.applied([pointer, *sure], *unsure)

    def _keys(self, pointers: list[Pointer] | tuple[Pointer, ...]) -> Keys:
        nodes = [self._nodes[pointer] for pointer in pointers]
        written = (each for node in nodes for each in node.get("patternProperties", ()))
        return Keys(
            frozenset(name for node in nodes for name in node.get("properties", ())),
            frozenset(self._index.pattern(each) or "" for each in written),
        )


def _add(found: dict[str, Any], name: str, rule: object) -> None:
    found.setdefault(name, []).append(rule)


def _set(found: dict[str, Any], name: str, rule: object, kind: str) -> None:
    """Set a constraint that a type has only one of. A second goes into `also`."""
    if found.setdefault(name, rule) != rule:
        _add(found, "also", _with(_ANY_OF_KIND[kind], {name: rule}))


def _with(type: ValueType, constraints: dict[str, Any]) -> ValueType:
    return cast("ValueType", {**type, "constraints": constraints})


def _having(names: list[str]) -> ValueType:
    return _with(_ANY_OF_KIND["object"], {"required_keys": [*names]})


def _condition(
    when: ValueType, then: ValueType, otherwise: ValueType = ANY
) -> Condition:
    return {"when": when, "then": then, "otherwise": otherwise}
