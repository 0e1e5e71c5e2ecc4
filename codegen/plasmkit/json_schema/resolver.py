"""Builds the nodes of the type graph from the cases of schemas."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from ..ir.graph import ANY, NEVER, choices_of, reachable, walk, with_null
from .bounds import TEXT, Bounds
from .cases import NULL, Case, Cases, Site
from .forms import Forms
from .index import INLINE, SHARED, Index, Pointer, Problem
from .members import Members, new_member
from .naming import Definition, Naming
from .unions import Group, Tag, Unions

if TYPE_CHECKING:
    from ..ir.types import Member, Patterned, ValueType, Variant

# Intersections of recursive schemas can multiply without end. Past so many entries of
# `types`, such a value is plain JSON that must fit each of the schemas.
_SPARE_TYPES, _TYPES_PER_SCHEMA = 500, 2
_MAX_INLINE_DEPTH = 24

BASE64_TEXT = "base64-text"
"""The `format` of base64 that stays a string in a client, and that the tools decode."""
_DATES = {"date": "iso8601_date", "date-time": "rfc3339"}


class Resolver:
    """Lowers JSON Schemas, of draft 2020-12 with `nullable` and `discriminator`, to types.

    `shared` are the schemas that a `$ref` may name, bare or after `prefix`. `types` holds the
    named types that the results so far refer to. Nothing is raised for a faulty schema:
    `on_problem` is told.

    `openapi` reads schemas as the authors of OpenAPI documents mean them. The formats
    `decimal`, `byte` and `binary` and `contentEncoding` give types of their own, patterns are
    those of ECMA-262, UTC is sent as `Z`, the alternatives of a `oneOf` may overlap, and of
    two parts of an `allOf` that contradict each other the later holds.
    """

    def __init__(
        self,
        shared: Mapping[str, Any],
        on_problem: Callable[[Problem], None] | None = None,
        *,
        openapi: bool = False,
        prefix: str = "#/x-schemas/",
    ) -> None:
        self.types: dict[str, ValueType] = {}
        self.roots: dict[Pointer, Any] = {(SHARED, n): s for n, s in shared.items()}
        """Each whole schema, by the first two steps of the pointers into it."""
        self._index = index = Index(prefix, on_problem or (lambda _: None), openapi)
        self._nodes = index.nodes
        self._cases = Cases(index)
        self._forms = Forms(index, self._cases)
        self._members = Members(index, self._cases)
        self._unions = Unions(index, self._cases)
        self._naming = Naming(index, self._cases, self._unions)
        # With no cycle, a resolver is freed even while the collector is off.
        weak = weakref.proxy(self)
        self._bounds = Bounds(index, self._cases, lambda at, kind: weak._test(at, kind))
        self._names: dict[Definition, str] = {}
        self._waiting: deque[Callable[[], None]] = deque()
        self._shared: dict[str, ValueType] = {}
        self._lowered: dict[Site, ValueType] = {}
        self._alike: dict[Hashable, ValueType] = {}
        """The type of each form of schema that has the same one wherever it is written."""
        self._sites: dict[str, Site] = {}
        """Where each entry of `types` is defined."""
        self._cut_short = False
        """Whether a type within the open sites was named only to end their nesting."""
        self._inline: dict[tuple[int, tuple[str, ...]], Pointer] = {}
        self._originals: dict[Pointer, Pointer] = {}
        """The root that each repeated one is a copy of."""
        self._normalized: dict[Pointer, Any] = {}
        self._spare = _SPARE_TYPES
        """Grows for each repeated root, since the index does not count those."""
        self._open: list[Site] = []
        self._tagged: list[tuple[str, Tag]] = []
        index.add(self.roots)

    def named(self, name: str) -> ValueType:
        """A reference to a shared schema, which is `types[name]`."""
        if name not in self._shared:
            site = ((SHARED, name),)
            cases = self._cases.solid(site)
            is_model = len(cases) == 1 and cases[0].home == site
            type = self._model(cases[0]) if is_model else self._alias(site)
            self._finish()
            self._shared[name] = with_null(type, self._takes_null(site))
        return self._shared[name].copy()

    def lower(self, schema: Any, words: Sequence[str]) -> ValueType:
        """The type of a schema. `words` name the objects that are written within it."""
        type = self._type((self.add(schema, words),))
        self._finish()
        return type.copy()

    def repeat(self, root: Pointer, words: Sequence[str]) -> ValueType:
        """A quicker `lower` of a copy of a root that `can_repeat`."""
        copy = self._new_root(INLINE, ".".join(words), self.roots[root])
        self._originals[copy] = root
        self._spare += _TYPES_PER_SCHEMA * (1 + ("items" in self._nodes[root]))
        return self._lowered[root,].copy()

    def can_repeat(self, root: Pointer) -> bool:
        """Whether a root that has been lowered has the same type under any words."""
        return root not in self._index.faulty and self._forms.of(root, 2) in self._alike

    def add(self, schema: Any, words: Sequence[str]) -> Pointer:
        """Make a schema one of `roots`, if it is not yet."""
        key = id(schema), tuple(words)
        if key not in self._inline:
            name, whole = ".".join(words), schema
            if self._index.refers_to_itself(schema):
                # What a `$ref` leads into has a name, as if it were shared.
                whole = {"$ref": self._add(SHARED, name, schema)[1]}
            self._inline[key] = root = self._add(INLINE, name, whole)
            self._naming.roots[root] = words
        return self._inline[key]

    def normalized(self, root: Pointer) -> Any:
        """One of `roots`, with every reference spelt in one way."""
        root = self._originals.get(root, root)
        if root not in self._normalized:
            self._normalized[root] = self._index.normalized(root, self.roots[root])
        return self._normalized[root]

    def used_by(self, roots: Iterable[ValueType]) -> dict[str, ValueType]:
        """The entries for a catalog's `types`: each shared schema, and what `roots` need.

        They are plain JSON values, in which types that are alike may be one object.
        """
        shared = sorted(name for space, name in self.roots if space == SHARED)
        roots = [*map(self.named, shared), *roots]
        models = set(reachable(roots, self.types))
        is_all = len(models) == len(self.types)
        used = models if is_all else {*reachable(roots, self.types, constraints=True)}
        kept = {name: self.types[name].copy() for name in sorted(used)}
        for name, type in kept.items():
            if name not in models:
                del type["origin"]
            # A base may be a variant of a union that came out as plain JSON.
            if type["type"] == "object" and not used.issuperset(type.get("bases", ())):
                type["bases"] = [each for each in type["bases"] if each in used]
                if not type["bases"]:
                    del type["bases"]
        return kept

    def _add(self, space: str, name: str, schema: Any) -> Pointer:
        self._index.add({(root := self._new_root(space, name, schema)): schema})
        return root

    def _new_root(self, space: str, name: str, schema: Any) -> Pointer:
        while (root := (space, name)) in self.roots:
            name += "_"
        self.roots[root] = schema
        return root

    def _finish(self) -> None:
        while self._waiting:
            self._waiting.popleft()()
        while self._tagged:
            self._mark_tag(*self._tagged.pop(0))

    def _define(
        self, definition: Definition, build: Callable[[], ValueType]
    ) -> ValueType:
        """A reference to an entry of `types`, which is built later, so that it may recurse."""
        if (name := self._names.get(definition)) is None:
            origin = self._naming.origin(definition)
            name = self._names[definition] = self._naming.claim(origin)
            self._sites[name] = definition.site

            def define() -> None:
                notes = self._notes(definition, len(self._cases.solid(definition.site)))
                self.types[name] = cast(
                    "ValueType", {**build(), **notes, "origin": origin}
                )

            self._waiting.append(define)
        return {"type": "named", "target": name}

    def _notes(self, definition: Definition, cases: int) -> dict[str, Any]:
        site, parts = definition
        own = [part for part in parts for p in site if part[: len(p)] == p]
        own += site if not parts or cases == 1 else ()
        notes: dict[str, Any] = {}
        if description := self._members.description(own):
            notes["description"] = description
        for each in own:
            if self._nodes[each].get("deprecated"):
                notes["deprecated"] = True
        return notes

    def _takes_null(self, site: Site) -> bool:
        return any(case.kind in ("null", "") for case in self._cases.of(site))

    def _alias(self, site: Site) -> ValueType:
        def build() -> ValueType:
            if self._cases.of(site) == [NULL]:
                return {"type": "null"}
            return self._union(self._unions.groups(site, self._cases.solid(site)))

        return self._define(Definition(site), build)

    def _type(self, site: Site) -> ValueType:
        """The type of a site, as it is written where it is used."""
        if not site:
            return ANY
        if type := self._lowered.get(site):
            return type
        depth = _MAX_INLINE_DEPTH - len(self._open)
        if len(site) == 1:
            form = self._forms.of(site[0], depth)
        elif len(self._names) > self._spare + _TYPES_PER_SCHEMA * len(self._nodes):
            each = [self._type((pointer,)) for pointer in site]
            return {"type": "json", "constraints": {"also": each}}
        else:
            form = self._forms.of_all(site, depth)
        if type := self._alike.get(form):
            self._lowered[site] = type
            return type
        if not self._open:
            self._cut_short = False
        type = self._written(site, self._cases.solid(site))
        self._lowered[site] = type = with_null(type, self._takes_null(site))
        if form is not None and all(self._holds_anywhere(type, p) for p in site):
            self._alike[form] = type
        return type

    def _holds_anywhere(self, type: ValueType, pointer: Pointer) -> bool:
        """Whether the type that a schema has just been given owes nothing to its place."""
        # Under `not` and `if`, contradictions go unreported.
        is_tested = "not" in pointer or "if" in pointer
        if self._cut_short or is_tested or pointer[:2] in self._index.faulty:
            return False
        for each in walk(type, constraints=True):
            for home in self._sites[each["target"]] if each["type"] == "named" else ():
                if home[: len(pointer)] == pointer:
                    return False
        return True

    def _test(self, pointer: Pointer, kind: str) -> ValueType:
        """The type of a schema in a constraint, for a value of a known kind or of any."""
        if not kind:
            return self._type((pointer,))
        return self._written((pointer,), self._cases.narrowed(pointer, kind))

    def _written(self, site: Site, cases: list[Case]) -> ValueType:
        groups = self._unions.groups(site, cases)
        is_deep = site in self._open or len(self._open) > _MAX_INLINE_DEPTH
        self._cut_short |= is_deep
        if is_deep or (
            self._unions.needs_name(groups)
            and cases == self._cases.solid(site)
            and all(case.kind for case in cases)
        ):
            return self._alias(site)
        self._open.append(site)
        type = self._union(groups)
        self._open.pop()
        return type

    def _union(self, groups: list[Group]) -> ValueType:
        if len(groups) == 1 and not self._unions.is_exclusive(groups):
            type = self._variant(group := groups[0])
            if group.cases[0].branches or group.cases[1:]:
                self._note_tag(group, self._unions.tags(groups)[0])
            return type
        nested = self._unions.nested(groups)
        if len(nested) < len(groups) and all(g.cases[0].kind for g in groups):
            inner: list[Variant] = [{"type": self._union(each)} for each in nested]
            return {"type": "union", "variants": inner}
        types = [self._variant(group) for group in groups]
        tags = self._unions.tags(groups)
        is_exclusive = self._unions.is_exclusive(groups)
        for group, tag in zip(groups, tags, strict=True):
            self._note_tag(group, tag)
        if not is_exclusive and all(type == types[0] for type in types):
            return types[0] if types else NEVER
        variants: list[Variant] = [{"type": type} for type in types]
        for variant, tag in zip(variants, tags, strict=True):
            if tag is not None:
                variant["tag_field"], variant["tags"] = tag.field, tag.values
        union: Any = {"type": "union", "variants": variants}
        if is_exclusive:
            union["exclusive"] = True
        if all(group.cases[0].kind for group in groups):
            return cast("ValueType", union)
        if ANY in types and not is_exclusive:
            return ANY
        return {"type": "json", "constraints": {"also": [union]}}

    def _note_tag(self, group: Group, tag: Tag | None) -> None:
        for case in group.cases:
            if tag and tag.declared and case.home:
                self._model(case)
                self._tagged.append(
                    (self._names[Definition(case.home, case.parts)], tag)
                )

    def _mark_tag(self, name: str, tag: Tag) -> None:
        """Give a model's member the tags that pick the model, unless it lists its values."""
        model = self.types[name]
        assert model["type"] == "object"
        member = next((m for m in model["members"] if m["name"] == tag.field), None)
        if member is None:
            member = new_member(tag.field, ANY, required=False)
            model["members"].append(member)
        is_text = member["type"]["type"] in ("string", "json")
        if is_text and choices_of(member["type"], self.types) is None:
            tags = *member.get("tags", ()), *map(str, tag.values)
            member["tags"] = [*dict.fromkeys(tags)]

    def _variant(self, group: Group) -> ValueType:
        if group.alias:
            return self._alias((group.alias,))
        case = group.cases[0]
        if case.home:
            return self._model(case)
        if len(group.cases) > 1:
            choices = (choice for each in group.cases for choice in each.choices)
            case = replace(case, choices=(*dict.fromkeys(choices),))
        return self._node(case)

    def _model(self, case: Case) -> ValueType:
        """A reference to an object that has properties."""
        own = case
        for each in self._cases.of(case.home):
            if each.parts == case.parts and each.home == case.home:
                own = each
                break
        type = self._define(Definition(case.home, case.parts), lambda: self._node(own))
        if own is not case and own != case:
            type["constraints"] = self._bounds.of(case)
        return type

    def _node(self, case: Case) -> ValueType:
        closed = case.kind == "object" and self._bounds.is_closed(case)
        node: dict[str, Any]
        if case.kind == "object":
            node = self._object(case, closed)
        elif case.kind == "array":
            node = self._array(case)
        else:
            node = self._scalar(case)
        if constraints := self._bounds.of(case, closed=closed):
            node["constraints"] = constraints
        return cast("ValueType", node)

    def _scalar(self, case: Case) -> dict[str, Any]:
        if not case.kind:
            return {"type": "json"}
        if case.format in _DATES:
            date = {"type": "date", "format": _DATES[case.format], "verbatim": True}
            return date | {"zulu": True} if self._index.openapi else date
        if case.format == "decimal":
            return {"type": "decimal", "wire": case.kind}
        if case.format == "binary":
            return {"type": "blob"}
        if case.format:
            return {"type": "bytes", "encoding": case.format}
        if case.kind != "string":
            return {"type": case.kind}
        if case.choices:
            return {"type": "select", "choices": list(case.choices)}
        if not (formats := self._having(case, "format")):
            return {**TEXT}
        if (format := self._nodes[formats[-1]]["format"]) == BASE64_TEXT:
            return {**TEXT, "encoding": "base64"}
        return {**TEXT, "format": format}

    def _having(self, case: Case, keyword: str) -> list[Pointer]:
        return [pointer for pointer in case.schemas if keyword in self._nodes[pointer]]

    def _has(self, case: Case, *keywords: str) -> bool:
        for pointer in case.schemas:
            if not self._nodes[pointer].keys().isdisjoint(keywords):
                return True
        return False

    def _rest(self, case: Case, keyword: str, unevaluated: str) -> Site:
        """The schemas for the elements or members that are not described one by one."""
        for each in keyword, unevaluated:
            if found := [p + (each,) for p in case.schemas if each in self._nodes[p]]:
                return (*found,)
        return ()

    def _array(self, case: Case) -> dict[str, Any]:
        rest = self._type(self._rest(case, "items", "unevaluatedItems"))
        if not self._has(case, "prefixItems"):
            return {"type": "array", "items": rest}
        prefixes = {p: self._index.branches(p, "prefixItems") for p in case.schemas}
        prefix = [
            self._type(
                tuple(
                    own[at] if at < len(own) else (*pointer, "items")
                    for pointer, own in prefixes.items()
                    if at < len(own) or "items" in self._nodes[pointer]
                )
            )
            for at in range(max(map(len, prefixes.values()), default=0))
        ]
        if any(
            self._nodes[p].get("maxItems", 2**53) <= len(prefix) for p in case.schemas
        ):
            rest = NEVER
        return {"type": "tuple", "prefix": prefix, "rest": rest}

    def _object(self, case: Case, closed: bool) -> dict[str, Any]:
        site = self._rest(case, "additionalProperties", "unevaluatedProperties")
        extra = NEVER if closed else self._type(site)
        if extra == NEVER and not closed:  # A constraint says which names are allowed.
            extra = ANY
        node: dict[str, Any] = {"type": "map", "values": extra}
        if case.home:
            node = {
                "type": "object",
                "members": self._declared(case),
                "open": not closed,
            }
            if not closed and (site or self._has(case, "if", "dependentSchemas")):
                node["extra"] = extra
            if len(case.parts) > 1 and (bases := self._bases(case)):
                node["bases"] = bases
        if self._has(case, "patternProperties") and (
            patterned := self._patterned(case)
        ):
            node["patterned"] = patterned
        return node

    def _patterned(self, case: Case) -> list[Patterned]:
        # A part that has no patterns applies its `additionalProperties` to these too.
        others = [
            (*pointer, "additionalProperties")
            for pointer in self._having(case, "additionalProperties")
            if not self._index.openapi
            and not self._nodes[pointer].get("patternProperties")
        ]
        return [
            {
                "pattern": pattern,
                "type": self._type((*others, (*pointer, "patternProperties", written))),
            }
            for pointer in case.schemas
            for written in self._nodes[pointer].get("patternProperties", ())
            if (pattern := self._index.pattern(written)) is not None
        ]

    def _bases(self, case: Case) -> list[str]:
        found: dict[str, None] = {}
        for pointer in self._cases.references(case.home):
            for other in self._cases.of((pointer,)):
                if other.home and set(other.parts) < set(case.parts):
                    self._model(other)
                    found[self._names[Definition(other.home, other.parts)]] = None
        return list(found)

    def _declared(self, case: Case) -> list[Member]:
        required: dict[str, None] = {}
        for part in case.parts:
            required |= dict.fromkeys(self._nodes[part].get("required", ()))
        sites = self._cases.members(case)
        members = [
            self._members.of(name, site, self._type(site), name in required)
            for name, site in sites.items()
        ]
        for name in required:
            if name not in sites:
                type = self._type(self._cases.further(case, name))
                members.append(new_member(name, type, required=True))
                members[-1]["implied"] = True
        return members
