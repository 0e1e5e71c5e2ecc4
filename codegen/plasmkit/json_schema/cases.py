"""Reduces a schema to a flat list of cases, with no `$ref`, `allOf` or union left.

A value fits the schema if it fits one of the cases. `allOf` intersects the cases of its
parts pair by pair, so it distributes over unions.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..ir.graph import kind_of
from ..values.patterns import searcher
from .index import FALSE, UNIONS, Index, Pointer, Problem, Schema, canonical

Site: TypeAlias = tuple[Pointer, ...]
"""The schemas that all describe one value, such as a member that two parents declare."""

CONTAINERS = ("object", "array")

_SHAPING = {
    "object": ("properties", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems"),
}
_PART_KEYWORDS = (*_SHAPING["object"], *_SHAPING["array"], "required")
_FURTHER = frozenset({"additionalProperties", "patternProperties"})
_NUMERIC = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_GENERAL = {"not", "if"}
KEYWORDS = {
    "string": _GENERAL | {"minLength", "maxLength", "pattern", "format"},
    "integer": _GENERAL | _NUMERIC,
    "number": _GENERAL | _NUMERIC,
    "boolean": _GENERAL,
    "array": _GENERAL
    | {*_SHAPING["array"], "unevaluatedItems", "contains"}
    | {"minItems", "maxItems", "uniqueItems"},
    "object": _GENERAL
    | {*_SHAPING["object"], "unevaluatedProperties", "propertyNames", "required"}
    | {"minProperties", "maxProperties", "dependentRequired", "dependentSchemas"},
}
"""The keywords that restrict each kind of value."""
KEYWORDS[""] = set().union(*KEYWORDS.values())
_OWN = KEYWORDS[""] | {"type", "enum", "const", "contentEncoding", "contentMediaType"}
_TESTS = ("not", "if", "then", "else")
_LISTING = frozenset({"allOf", *UNIONS})
_APPLYING = _LISTING | {"dependentSchemas", *_TESTS}
_COMBINING = _APPLYING | {"$ref"}
_CHOOSING = _COMBINING | {"enum", "const"}
# Unions of objects multiply when they meet. Past this, one is only tested.
_MAX_COMBINATIONS = 256


@dataclass(
    slots=True, unsafe_hash=True
)  # Never changed, but `frozen` is slow to create.
class Case:
    """One kind of value: `kind` is a JSON type, or empty for any.

    `schemas` are all those whose own keywords restrict it, and `parts` those among them that
    describe members or elements. `tests` are schemas, or lists of alternatives, that it must
    also fit. Empty `choices` allow every value; those of a container are JSON text.

    An object that has properties is one model wherever it turns up, and belongs to the site
    `home`. `branches` are the alternatives of unions that led to the case, outermost first.
    """

    kind: str = ""
    format: str = ""
    choices: tuple[Any, ...] = ()
    schemas: tuple[Pointer, ...] = ()
    parts: tuple[Pointer, ...] = ()
    tests: tuple[Pointer, ...] = ()
    home: Site = ()
    branches: tuple[Pointer, ...] = field(default=(), compare=False)

    def by_way_of(self, branch: Pointer) -> Case:
        return Case(
            self.kind,
            self.format,
            self.choices,
            self.schemas,
            self.parts,
            self.tests,
            self.home,
            (branch, *self.branches),
        )


NULL = Case("null")
_ANYTHING = [Case()]


class Cases:
    """The cases of each site, worked out once."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._nodes = index.nodes
        self._sites: dict[Site, list[Case]] = {}
        self._narrowed: dict[tuple[Pointer, str], list[Case]] = {}
        self._heirs: dict[Pointer, set[Pointer]] = {}
        self._members: dict[tuple[Pointer, ...], dict[str, Site]] = {}

    def of(self, site: Site) -> list[Case]:
        """None at all means that no value fits."""
        if (known := self._sites.get(site)) is not None:
            return known
        if len(site) == 1:
            self._reduce(site[0])
            return self._sites[site]
        cases = _ANYTHING
        for pointer in site:
            cases = self._intersect(cases, self.of((pointer,)), pointer)
        self._sites[site] = self._settled(cases, site)
        return self._sites[site]

    def solid(self, site: Site) -> list[Case]:
        """The cases besides null."""
        cases = self.of(site)
        if len(cases) == 1 and cases[0].kind != "null":
            return cases
        return [case for case in cases if case.kind != "null"]

    def narrowed(self, pointer: Pointer, kind: str) -> list[Case]:
        """The cases of a schema for a value that is known to be of some kind."""
        if (pointer, kind) not in self._narrowed:
            self.of((pointer,))
            cases = _product(self._expand(pointer, pointer), [Case(kind)])
            self._narrowed[pointer, kind] = self._settled(cases, (pointer,))
        return self._narrowed[pointer, kind]

    def together(self, pointer: Pointer, *keywords: str) -> list[Pointer]:
        """A schema, and those that are written within it under some of its lists."""
        found = [pointer]
        if not _LISTING.isdisjoint(self._nodes[pointer]):
            for branch in self._beneath(pointer, keywords):
                found += self.together(branch, *keywords)
        return found

    def references(self, site: Site) -> list[Pointer]:
        """What a site refers to for the value itself, rather than for a part of it."""
        targets = self._index.targets
        if len(site) == 1 and _LISTING.isdisjoint(self._nodes[site[0]]):
            return [targets[site[0]]] if site[0] in targets else []
        within = (each for p in site for each in self.together(p, "allOf", *UNIONS))
        return [targets[each] for each in within if each in targets]

    def applied(self, pointers: Iterable[Pointer], *keywords: str) -> list[Pointer]:
        """Some schemas, then those that they lead to by `$ref` and some keywords."""
        found = dict.fromkeys(pointers)
        waiting = list(found)
        for pointer in waiting:
            node = self._nodes[pointer]
            further = (
                [] if _APPLYING.isdisjoint(node) else self._beneath(pointer, keywords)
            )
            if "$ref" in node and (target := self._index.targets.get(pointer)):
                further.append(target)
            for each in further:
                if each not in found:
                    found[each] = None
                    waiting.append(each)
        return waiting

    def members(self, case: Case) -> dict[str, Site]:
        """The site of each member that an object declares."""
        if (sites := self._members.get(case.parts)) is not None:
            return sites
        sites, has_further = {}, False
        for part in case.parts:
            node = self._nodes[part]
            own = {n: (part + ("properties", n),) for n in node.get("properties", ())}
            sites |= {n: sites.get(n, ()) + own[n] for n in own} if sites else own
            has_further |= not _FURTHER.isdisjoint(node)
        if has_further:
            sites = {n: self.further(case, n) + site for n, site in sites.items()}
        self._members[case.parts] = sites
        return sites

    def further(self, case: Case, name: str) -> Site:
        """The schemas that apply to a member of an object without naming it."""
        found = []
        for part in case.parts:
            node = self._nodes[part]
            matched = [
                (*part, "patternProperties", written)
                for written in node.get("patternProperties", ())
                if (pattern := self._index.pattern(written)) is not None
                and searcher(pattern)(name)
            ]
            found += matched
            if (
                isinstance(node.get("additionalProperties"), dict)
                and not (matched or name in node.get("properties", ()))
                # Authors of OpenAPI mean it for the members that no part declares.
                and not self._index.openapi
            ):
                found.append((*part, "additionalProperties"))
        return tuple(found)

    def listed(self, case: Case, name: str) -> list[str | int]:
        """The values that an object's member may have, if it lists them all."""
        site = self.members(case).get(name, ())
        if not site or (len(site) == 1 and _CHOOSING.isdisjoint(self._nodes[site[0]])):
            return []
        cases = self.solid(site)
        if all(c.choices and c.kind in ("string", "integer", "boolean") for c in cases):
            return [choice for each in cases for choice in each.choices]
        return []

    def _beneath(self, pointer: Pointer, keywords: Iterable[str]) -> list[Pointer]:
        node, found = self._nodes[pointer], []
        for keyword in keywords:
            if keyword not in node or node is FALSE:
                continue
            if keyword in _TESTS:
                found.append((*pointer, keyword))
            elif keyword == "dependentSchemas":
                found += [(*pointer, keyword, name) for name in node[keyword]]
            else:
                found += self._index.branches(pointer, keyword)
        return found

    def _reduce(self, start: Pointer) -> None:
        if _COMBINING.isdisjoint(node := self._nodes[start]):
            cases = self._own(start, node) + [NULL] * (node.get("nullable") is True)
            self._sites[start,] = self._settled(cases, (start,))
            return
        target = self._index.targets.get(start)
        if target and _is_bare(node) and _COMBINING.isdisjoint(self._nodes[target]):
            self._sites[start,] = _distinct(self._expand(start, start))
            return
        # A loop, since a chain of references may be longer than Python's stack.
        path = {start: self._needs(start, start)}
        while path:
            pointer = next(reversed(path))
            source, target = next(path[pointer], (None, None))
            if source is None or target is None:
                site = (pointer,)
                self._sites[site] = self._settled(self._expand(pointer, pointer), site)
                del path[pointer]
            elif target in path:
                message = (
                    "this reference leads back to itself without entering the value"
                )
                self._index.report(Problem("bad-reference", (*source, "$ref"), message))
                self._index.targets.pop(source, None)
            elif (target,) not in self._sites:
                path[target] = self._needs(target, target)

    def _needs(
        self, pointer: Pointer, heir: Pointer | None, unions: bool = True
    ) -> Iterator[tuple[Pointer, Pointer]]:
        """The references that apply to the same value as a schema, and their targets."""
        if target := self._index.targets.get(pointer):
            if self.is_parent(target, heir):
                yield from self._needs(target, heir, unions=False)
            else:
                yield pointer, target
        if _APPLYING.isdisjoint(self._nodes[pointer]):
            return
        for each in self._beneath(pointer, ["allOf"]):
            yield from self._needs(each, heir, unions)
        for each in self._beneath(
            pointer, (*_TESTS, "dependentSchemas", *UNIONS * unions)
        ):
            yield from self._needs(each, None)

    def is_parent(self, target: Pointer, heir: Pointer | None) -> bool:
        """Whether `heir` builds on a union that lists it, as `Cat` on `Pet: oneOf [Cat]`.

        It then takes all that the parent says but its alternatives.
        """
        if heir is None or _LISTING.isdisjoint(self._nodes[target]) or heir == target:
            return False
        if target not in self._heirs:
            listed = [
                branch
                for each in self.together(target, "allOf")
                for branch in self._beneath(each, UNIONS)
            ]
            inherited = self.applied([target], "allOf") if listed else []
            # A parent that builds on itself is a plain loop, to be reported.
            loops = any(
                self._index.targets.get(each) in inherited[:1] for each in inherited
            )
            heirs = [] if loops else self.applied(listed, "allOf", *UNIONS)
            self._heirs[target] = {*heirs} - {*inherited}
        return heir in self._heirs[target]

    def _expand(
        self, pointer: Pointer, heir: Pointer | None, unions: bool = True
    ) -> list[Case]:
        if (node := self._nodes[pointer]) is FALSE:
            return []
        cases = _ANYTHING
        if target := self._index.targets.get(pointer):
            if self.is_parent(target, heir):
                cases = self._expand(target, heir, unions=False)
            else:
                cases = self.of((target,))
        if _is_bare(node):
            return [*cases, NULL] if node.get("nullable") is True else cases
        for branch in self._index.branches(pointer, "allOf"):
            cases = self._intersect(cases, self._expand(branch, heir, unions), branch)
        if not _OWN.isdisjoint(node):
            cases = self._intersect(cases, self._own(pointer, node), pointer)
        for keyword in filter(node.__contains__, UNIONS * unions):
            union = [
                case.by_way_of(branch)
                for branch in self._index.branches(pointer, keyword)
                for case in self._expand(branch, None)
            ]
            # Alternatives that only require one member or another are a test.
            if union and not any(self._kind(case) for case in union):
                union = [Case(tests=((*pointer, keyword),))]
            cases = self._intersect(cases, union, (*pointer, keyword))
        if "not" in node and {NULL, Case()} & {*self._expand((*pointer, "not"), None)}:
            cases = [case for case in cases if case != NULL]
        return [*cases, NULL] if node.get("nullable") is True else cases

    def _intersect(
        self, first: list[Case], second: list[Case], at: Pointer
    ) -> list[Case]:
        """What both allow. `at` is where the second was written."""
        if first is _ANYTHING or first == _ANYTHING:
            return second
        if second == _ANYTHING:
            return first
        weights = [sum(bool(case.parts) for case in cases) for cases in (first, second)]
        if weights[0] * weights[1] > _MAX_COMBINATIONS and min(weights) > 1:
            return _product(first, [Case(tests=(at,))])
        met = _product(first, second)
        if not met and first and second and {"not", "if"}.isdisjoint(at[2:]):
            message = "no value fits both this and what it is combined with"
            self._index.report(Problem("contradiction", at, message))
            # In OpenAPI, this is how authors override what they inherit.
            return second if self._index.openapi else []
        # There, a part that says `nullable` also means it for the whole.
        widens = self._index.openapi and self._nodes.get(at, {}).get("nullable") is True
        return [*met, NULL] if widens and NULL not in met else met

    def _own(self, pointer: Pointer, node: Schema) -> list[Case]:
        """What a schema allows by its own keywords, apart from its combinators."""
        written = node.get("type", "")
        kinds = [written] if isinstance(written, str) else written
        schemas = () if KEYWORDS[""].isdisjoint(node) else (pointer,)
        parts: Site = ()
        for key in _PART_KEYWORDS if schemas else ():
            if key in node and node[key] and node[key] is not True:
                parts = schemas
                break
        if written in CONTAINERS:  # The usual cases need no product.
            cases = [Case(written, "", (), schemas, parts)]
        elif written == "string":
            if "const" not in node and {*map(type, node.get("enum", ()))} == {str}:
                return [Case(written, "", (*dict.fromkeys(node["enum"]),), schemas)]
            cases = [Case(written, self._format(node), (), schemas)]
        elif written == "null":
            cases = [NULL]
        else:
            whole = Case("", self._format(node), (), schemas, parts)
            cases = _product([whole], [Case(kind) for kind in kinds])
        if "const" not in node and "enum" not in node:
            return cases
        if "enum" in node:
            listed = _product(cases, _choices(node["enum"], kinds))
        if "const" in node:
            allowed = listed if "enum" in node else cases
            listed = _product(allowed, _choices([node["const"]], kinds))
        if not listed:
            message = "none of the values that this lists is of its type"
            self._index.report(Problem("contradiction", pointer, message))
        return listed or cases

    def _format(self, node: Schema) -> str:
        """The format, if it makes the value more than text or a number."""
        format = node.get("format", "")
        if format in ("date", "date-time"):
            return str(format)
        if not self._index.openapi:
            return ""
        encoding = node.get("contentEncoding", {"byte": "base64"}.get(format, format))
        if encoding in ("base64", "base64url", "binary", "decimal"):
            return str(encoding)
        return "binary" * (node.get("contentMediaType") == "application/octet-stream")

    def _kind(self, case: Case) -> str:
        """A schema that names no type has the one that its other keywords are about."""
        if case.kind:
            return case.kind
        for kind, keywords in _SHAPING.items():
            if any(key in self._nodes[part] for part in case.parts for key in keywords):
                return kind
        return "string" if case.format in ("binary", "base64", "base64url") else ""

    def _settled(self, cases: list[Case], site: Site) -> list[Case]:
        found = []
        for case in cases:
            if (kind := case.kind or self._kind(case)) == "null":
                found.append(NULL)
                continue
            if kind == case.kind and not (case.schemas or case.parts or case.home):
                found.append(case)
                continue
            schemas, home = [], case.home if kind == "object" else ()
            for pointer in case.schemas:
                if not KEYWORDS[kind].isdisjoint(self._nodes[pointer]):
                    schemas.append(pointer)
            for pointer in case.parts if kind == "object" and not home else ():
                if self._nodes[pointer].get("properties"):
                    home = site
            if (kind, len(schemas), home) != (case.kind, len(case.schemas), case.home):
                case = Case(
                    kind,
                    case.format,
                    case.choices,
                    (*schemas,),
                    case.parts,
                    case.tests,
                    home,
                    case.branches,
                )
            found.append(case)
        return _distinct(found)


def _is_bare(node: Schema) -> bool:
    """Whether a schema restricts nothing, unless by `$ref`."""
    return _APPLYING.isdisjoint(node) and _OWN.isdisjoint(node)


def _choices(values: list[Any], kinds: list[str]) -> list[Case]:
    listed: dict[str, list[Any]] = {}
    for value in values:
        kind = "string" if type(value) is str else kind_of(value)
        if kind == "integer" and "number" in kinds:
            kind = "number"
        listed.setdefault(kind, []).append(
            canonical(value) if kind in CONTAINERS else value
        )
    return [Case(kind, "", (*dict.fromkeys(each),)) for kind, each in listed.items()]


def _product(first: list[Case], second: list[Case]) -> list[Case]:
    return _distinct([met for a in first for b in second if (met := _meet(a, b))])


def _distinct(cases: list[Case]) -> list[Case]:
    return [*dict.fromkeys(cases)] if len(cases) > 1 else cases


def _meet(one: Case, other: Case) -> Case | None:
    """What both allow, if anything."""
    kind = one.kind or other.kind
    if other.kind not in ("", kind):
        if {kind, other.kind} != {"integer", "number"}:
            return None
        kind = "integer"
    if kind == "null":
        return NULL
    if choices := one.choices or other.choices:
        if one.choices and other.choices:
            allowed = set(other.choices)
            choices = tuple(choice for choice in choices if choice in allowed)
        if kind == "integer":
            choices = tuple(int(choice) for choice in choices if choice % 1 == 0)
        if not choices:
            return None
    format = "" if choices else one.format or other.format
    if kind not in ("", "string") and (kind, format) != ("number", "decimal"):
        format = ""
    parts = _joined(one.parts, other.parts) if kind in ("", *CONTAINERS) else ()
    # An object to which nothing is added stays the model that it was.
    same = one if one.home and len(one.parts) == len(parts) else None
    if same is None and other.home and len(other.parts) == len(parts):
        same = other
    return Case(
        kind,
        format,
        choices,
        _joined(one.schemas, other.schemas),
        same.parts if same else parts,
        _joined(one.tests, other.tests),
        same.home if same else (),
        _joined(one.branches, other.branches),
    )


def _joined(first: Site, second: Site) -> Site:
    return (*dict.fromkeys(first + second),) if first and second else first or second
