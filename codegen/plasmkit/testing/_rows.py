"""The JSON of a row: what is given, with all else filled in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..values.documents import MISSING, dig, put
from . import _fields, _words
from ._json import blend, nest, starts_with
from ._values import Values, own_part

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.entities import EmbeddedLink, Entity, Field, Link, Relation

COUNT = 3
"""How many rows a list or a to-many relation has."""


@dataclass(frozen=True)
class Given:
    """What is settled about a row. A field that is `MISSING` is to be absent."""

    fields: Mapping[str, Any] = field(default_factory=dict)
    embedded: Mapping[str, Sequence[Given]] = field(default_factory=dict)

    def over(self, fields: Mapping[str, Any]) -> Given:
        """This, and after it those of `fields` that it leaves open."""
        others = {name: v for name, v in fields.items() if name not in self.fields}
        return Given({**self.fields, **others}, self.embedded)


def links(relation: Relation) -> Iterator[Link]:
    """A relation's link and its fallbacks."""
    link = relation["link"]
    while link is not None:
        yield link
        link = link["fallback"] if link["kind"] == "embedded" else None


def embedding(relation: Relation) -> EmbeddedLink | None:
    link = relation["link"]
    return link if link and link["kind"] == "embedded" else None


class RowWriter:
    """`is_set` says whether the test has chosen what a capability gives."""

    def __init__(self, catalog: Catalog, is_set: Callable[[str], bool]) -> None:
        self.values = Values(catalog)
        self._catalog = catalog
        self._is_set = is_set
        # Preflight may look in a row's JSON for members that are no field or relation.
        self._looked_for: dict[str, list[tuple[list[str], bool]]] = defaultdict(list)
        for capability in catalog["capabilities"].values():
            found = self._looked_for[capability["entity"]]
            for step in capability["preflight"]:
                if step["kind"] == "labels":
                    found.append((step["current"]["path"], True))
                elif step["kind"] == "pick":
                    sources = step["scope"].values()
                    found += [
                        (s["path"], False) for s in sources if s["kind"] == "earlier"
                    ]

    def row(self, entity: Entity, n: int, given: Given, depth: int = 0) -> Any:
        """Row number `n`, or the one that the given key implies.

        Where given fields share a place, the earlier wins. `depth` counts the rows that
        this one is embedded in.
        """
        if (whole := self._whole(entity, n, given)) is not MISSING:
            return whole
        own = given.fields.get(own_part(entity))
        if own is not None and own is not MISSING:
            n = _words.number_of(own)
        draft = _Draft(entity)
        draft.settle(given.fields)
        identity = self._identity(draft, n)
        for name, rows in given.embedded.items():
            self._embed(draft, entity["relations"][name], n, identity, rows, depth)
        # A client can get an embedded row to find its own, unless there is no get.
        deepest = 0 if entity["default_get"] else 1
        for relation in entity["relations"].values() if depth <= deepest else []:
            if relation["name"] not in given.embedded and self._embeds(draft, relation):
                many = relation["cardinality"] == "many"
                rows = [Given()] * (COUNT if many else 1)
                self._embed(draft, relation, n, identity, rows, depth)
        for each in sorted(entity["fields"].values(), key=_order):
            if each["name"] not in draft.settled:
                self._fill(draft, each, n, identity)
        for path, labels in self._looked_for[entity["name"]]:
            value = {"nodes": []} if labels else _words.slug("".join(path[-1:]), n)
            if dig(draft.json, path) is MISSING and not draft.is_settled(path):
                draft.json = blend(draft.json, nest(path, value))
        return draft.json

    def _whole(self, entity: Entity, n: int, given: Given) -> Any:
        """The value of a keyless row's field that is all of the row, or `MISSING`."""
        for name, each in () if entity["key"] else entity["fields"].items():
            if not each["path"] and each["derive"] is None:
                value = given.fields.get(name)
                if value is None or value is MISSING:
                    value = self.values.sample(each["type"], entity["name"], n)
                alone = len(entity["fields"]) == 1 and not entity["relations"]
                if alone or not isinstance(value, dict):
                    return value
        return MISSING

    def _identity(self, draft: _Draft, n: int) -> dict[str, Any]:
        entity = draft.entity
        id_field, id_path = entity["id_field"], entity["id_path"]
        known = {
            name: _fields.read(draft.json, f) for name, f in entity["fields"].items()
        }
        if id_path is not None and known[id_field] is MISSING:
            known[id_field] = dig(draft.json, id_path)
        known = {k: v for k, v in known.items() if v is not MISSING and v is not None}
        identity: dict[str, Any] = self.values.identity(entity, n, known)
        invented = {
            name: _fields.derivable(entity["fields"][name], value)
            for name, value in identity.items()
            if name not in draft.settled
        }
        draft.settle(invented)
        if id_path is not None:
            draft.json = blend(draft.json, nest(id_path, identity[id_field]))
        return identity

    def _embeds(self, draft: _Draft, relation: Relation) -> bool:
        if (link := embedding(relation)) is None:
            return False
        # Embedded rows would keep the client from asking for what the test has set.
        if any(
            k["kind"] == "call" and self._is_set(k["capability"])
            for k in links(relation)
        ):
            return False
        nulls = (p for p in draft.nulls if starts_with(p, link["path"]))
        return not draft.is_settled(link["path"]) and not any(nulls)

    def _embed(
        self,
        draft: _Draft,
        relation: Relation,
        n: int,
        identity: Mapping[str, Any],
        rows: Sequence[Given],
        depth: int,
    ) -> None:
        link, target = (
            embedding(relation),
            self._catalog["entities"][relation["target"]],
        )
        assert link is not None
        many = relation["cardinality"] == "many"
        recursive = target["name"] == draft.entity["name"]
        shared = {}
        for part in target["key"] if len(target["key"]) > 1 else []:
            value = self.values.fitted(
                identity.get(part), target["fields"][part]["type"]
            )
            its_own = part == own_part(target) and (many or recursive or part == "id")
            if value is not MISSING and not its_own:
                shared[part] = value
        first = n + 1 if recursive else 1 if many else n
        hits = [
            self.row(target, first + i, given.over(shared), depth + 1)
            for i, given in enumerate(rows)
        ]
        draft.json = blend(draft.json, _at(link["path"], hits, many))

    def _fill(
        self, draft: _Draft, field: Field, n: int, identity: Mapping[str, Any]
    ) -> None:
        present, type = _fields.read(draft.json, field), field["type"]
        if self.values.fitted(present, type) is not MISSING:
            return
        if not field["always"] and draft.clashes(field):
            return
        value = MISSING
        for relation in draft.entity["relations"].values():
            # A field where related rows lie holds their ids.
            link = embedding(relation)
            if link and [s for s in link["path"] if s is not None] == field["path"]:
                target = self._catalog["entities"][relation["target"]]
                if not target["key"]:
                    continue
                id = self.values.identity(target, n + 1, {})[target["id_field"]]
                value = self.values.fitted(
                    [id] if type["type"] == "array" else id, type
                )
        if value is MISSING:
            value = self._passed_on(draft.entity, field, n)
        if value is MISSING:
            value = self.values.sample(type, field["name"], n, identity)
        draft.json = _fields.write(draft.json, field, _fields.derivable(field, value))

    def _passed_on(self, entity: Entity, field: Field, n: int) -> Any:
        """A value that suits the key which a relation fills from this field, if one does."""
        for relation in entity["relations"].values():
            for link in links(relation):
                if link["kind"] != "call":
                    continue
                key = self._catalog["capabilities"][link["capability"]]["key"]
                if key is None:
                    continue
                for part in key["parts"]:
                    if link["bindings"].get(part["name"]) == field["name"]:
                        owner = self._catalog["entities"][key["entity"]]
                        value = self.values.key_part(owner, part["name"], n)
                        return self.values.fitted(value, field["type"])
        return MISSING


class _Draft:
    """A row's JSON while it is written, and which of its fields must stay as they are."""

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.json: dict[str, Any] = {}
        self.settled: dict[str, Field] = {}
        self.nulls: list[list[str]] = []

    def settle(self, values: Mapping[str, Any]) -> None:
        fields = self.entity["fields"]
        # A null could stand where another field needs an object, so nulls come last.
        for name, value in sorted(values.items(), key=lambda pair: pair[1] is None):
            field = fields[name]
            if value is None or value is MISSING:
                self.nulls.append(field["path"])
            if value is not MISSING and _fields.read(self.json, field) != value:
                if field["derive"] is None:
                    if field["path"]:
                        self.json = blend(self.json, put({}, field["path"], value))
                elif not self.clashes(field) or name in self.entity["key"]:
                    self.json = _fields.write(self.json, field, value)
            self.settled[name] = field

    def is_settled(self, path: Sequence[object]) -> bool:
        """Whether a path leads into the value of a settled field."""
        return any(
            field["derive"] is None and starts_with(path, field["path"])
            for field in self.settled.values()
        )

    def clashes(self, field: Field) -> bool:
        """Whether writing a field would change one that is settled."""
        return self.is_settled(field["path"]) or (
            field["derive"] is None
            and any(
                starts_with(f["path"], field["path"]) for f in self.settled.values()
            )
        )


def _order(field: Field) -> tuple[bool, int]:
    """A field that may hold others comes after them, and is then already filled."""
    return field["derive"] is None, -len(field["path"])


def _at(path: Sequence[str | None], hits: list[Any], many: bool) -> Any:
    """JSON that has the rows at a path, in which a null fans out over an array."""
    keys = [step for step in path if step is not None]
    if None not in path:
        return nest(keys, hits if many else next(iter(hits), None))
    fan = path.index(None)
    return nest(keys[:fan], [_at(path[fan + 1 :], [hit], False) for hit in hits])
