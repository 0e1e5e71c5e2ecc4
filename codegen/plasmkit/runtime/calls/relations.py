"""Follows a row's relations, and completes a partial row by its entity's get."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ...errors import ArgumentError, CatalogError
from ...values.documents import MISSING, dig
from ...values.scalars import is_id
from ..arguments.references import reference_parts
from ..decode.records import Record
from ..http.effects import Flow, Producer
from ..http.messages import no_reply
from ..http.retry import HttpSession
from ..pagination.pages import RECORDS, Batch, Builder, Position
from ..request.expressions import is_null
from . import reads
from .operation import Api

if TYPE_CHECKING:
    from ...ir.catalog import CallLink, EmbeddedLink, Entity, Link, Relation

_NO_ARGUMENTS: Mapping[str, Any] = {}


def hydrate(
    session: HttpSession,
    api: Api,
    get: str,
    record: Record,
    arguments: Mapping[str, Any] = _NO_ARGUMENTS,
) -> Flow[Record]:
    """A row completed by the capability `get`, unless that is where it came from."""
    if record.capability == get:
        return record
    operation = api.operation(get)
    entity = operation.decoder.entity
    key = record.whole_key(entity, get)
    variables = operation.binder.adapt(
        {**arguments, **key}, record.fields, record.variables
    )
    fetched = yield from reads.get(session, operation, variables, RECORDS)
    whole = record.completed_by(fetched)
    if len(key) > 1 and (lacking := fetched.lacking(entity)):
        # The get was redirected, so the row may no longer be where it was.
        found = fetched.key(entity)
        moved = any(str(found[n]) != str(key[n]) for n in key if n not in lacking)
        for name in lacking:
            if moved or dig(record.raw, entity["fields"][name]["path"]) is MISSING:
                whole.fields.pop(name, None)
                whole.variables = {
                    n: v for n, v in whole.variables.items() if n != name
                }
    return whole


class Hop:
    """Follows one relation of an entity.

    `arguments` go to the read that resolves it. Without `fetch`, nothing is sent. `builder`
    makes the rows that come straight from a list of the target; any others are records.
    """

    def __init__(
        self,
        session: HttpSession,
        api: Api,
        entity: str,
        relation: str,
        arguments: Mapping[str, Any] = _NO_ARGUMENTS,
        fetch: bool = True,
        builder: Builder[Any] = RECORDS,
    ) -> None:
        self._session = session
        self._api = api
        self._entity: Entity = api.catalog["entities"][entity]
        self._relation: Relation = self._entity["relations"][relation]
        self._label = f"{entity}.{relation}"
        self.target: Entity = api.catalog["entities"][self._relation["target"]]
        self._arguments = arguments
        self._fetch = fetch
        self._builder = builder

    def fields_read(self) -> list[str] | None:
        """The only fields of a parent that `follow` reads, or None if it may read any."""
        link, entity = self._relation["link"], self._entity
        if link is None or link["kind"] != "call" or not self._fetch:
            return None
        capability = self._api.catalog["capabilities"][link["capability"]]
        key, arguments = capability["key"], capability["arguments"]
        if any(a["type"]["type"] == "ref" and a["type"]["parts"] for a in arguments):
            return None
        names = {*entity["key"], entity["id_field"], *link["bindings"].values()}
        names.update(argument["name"] for argument in arguments)
        names.update(part["name"] for part in (key["parts"] if key else ()))
        return [name for name in entity["fields"] if name in names]

    def follow(
        self, parent: Record, start: Position | None = None, size: int | None = None
    ) -> Producer[Batch[Record]]:
        return self._follow(self._relation["link"], parent, start, size)

    def _follow(
        self,
        link: Link | None,
        parent: Record,
        start: Position | None,
        size: int | None,
    ) -> Producer[Batch[Record]]:
        name = self._relation["name"]
        if name in parent.linked:
            yield Batch(list(parent.linked[name]), no_reply())
        elif link is None:
            raise CatalogError(f"the catalog gives no way to follow {self._label}")
        elif link["kind"] == "call" and self._fetch:
            yield from self._call(link, parent, start, size)
        elif link["kind"] == "call":
            # The member of that name is often a count or a URL, which is no row.
            found = _walk(parent.raw, [name]) or []
            hits = [hit for hit in found if isinstance(hit, list | dict)]
            yield self._batch(parent, list(_flatten(hits)), None)
        elif link["kind"] == "field":
            value = parent.fields.get(name)
            hits = [] if value is None else list(_flatten([value]))
            yield self._batch(parent, hits, link["get"])
        elif link["kind"] == "embedded":
            yield from self._embedded(link, parent, start, size)
        else:
            yield Batch((yield from self._viewed(parent)) or [], no_reply())

    def _viewed(self, parent: Record) -> Flow[list[Record] | None]:
        """The rows that a view gives this parent, or None if no view is asked."""
        name, entity = self._relation["name"], self._entity
        capabilities = self._api.catalog["capabilities"]
        views = [
            (capability, mapping)
            for capability in map(capabilities.__getitem__, entity["capabilities"])
            if (mapping := capability["mapping"])["transport"] == "view"
            and name in mapping["relations"]
            and capability["unusable"] is None
        ]
        if not views or not self._fetch:
            return None
        capability, view = min(views, key=lambda pair: pair[0]["key"] is None)
        # What the view copies from its scope to the row says which scope gives this row.
        scope = {
            binding["name"]: parent.fields.get(field)
            for field, binding in view["output"].items()
            if binding["kind"] == "scope"
        }
        read = self._api.operation(capability["name"])
        given = scope | parent.whole_key(entity, self._label)
        variables = read.binder.adapt(given, parent.fields, parent.variables)
        [row] = yield from reads.read_all(self._session, read, variables)
        return list(row.linked[name])

    def _call(
        self, link: CallLink, parent: Record, start: Position | None, size: int | None
    ) -> Producer[Batch[Any]]:
        known = parent.fields | parent.key(self._entity)
        bound = {}
        for name, field in link["bindings"].items():
            if is_null(value := known.get(field)):
                unknown = (
                    field not in known or "optional" in self._entity["fields"][field]
                )
                if not unknown and self._relation["cardinality"] == "one":
                    yield Batch([], no_reply())
                    return
                raise ArgumentError(f"{self._label}: the row has no `{field}`")
            bound[name] = value
        operation = self._api.operation(link["capability"])
        for argument in operation.capability["arguments"]:
            name, type = argument["name"], argument["type"]
            if (
                type["type"] == "ref"
                and type["parts"]
                and type["target"] == self._entity["name"]
                and link["bindings"].get(name) == self._entity["id_field"]
            ):
                # The id alone would be read as `a/b` if it held a slash.
                bound[name] = known | parent.whole_key(self._entity, self._label)
        given = {**self._arguments, **bound}
        variables = operation.binder.adapt(given, known, parent.variables)
        # Only records can stand for a stream, a file or JSON that is no list of rows.
        is_plain = operation.decoder.entity["name"] == self.target["name"] and all(
            each["kind"] == "rows" or (each["kind"], each["status"]) == ("empty", "204")
            for each in operation.replies
        )
        builder = self._builder if is_plain else RECORDS
        # By its bindings, the catalog vouches that the rows are in the parent's scope.
        yield from reads.batches(
            self._session, operation, variables, builder, start, size, vouched=True
        )

    def _embedded(
        self,
        link: EmbeddedLink,
        parent: Record,
        start: Position | None,
        size: int | None,
    ) -> Producer[Batch[Record]]:
        hits = _walk(parent.raw, link["path"])
        if hits is None and link["fallback"] is not None:
            yield from self._follow(link["fallback"], parent, start, size)
            return
        if hits is None and (rows := (yield from self._viewed(parent))) is not None:
            yield Batch(rows, no_reply())
            return
        if hits is None:
            parent = yield from self._whole(parent)
            hits = _walk(parent.raw, link["path"]) or []
        yield self._batch(parent, list(_flatten(hits)), link["get"])

    def _whole(self, parent: Record) -> Flow[Record]:
        if not self._fetch or (get := self._entity["default_get"]) is None:
            return parent
        return (yield from hydrate(self._session, self._api, get, parent))

    def _batch(self, parent: Record, hits: list[Any], get: str | None) -> Batch[Record]:
        decoder = self._api.record_decoder(self._relation["target"])
        members = parent.raw if isinstance(parent.raw, dict) else {}
        scalars = {name: v for name, v in parent.fields.items() if is_id(v)}
        around = {
            **parent.variables,
            **scalars,
            **{name: v for name, v in members.items() if is_id(v)},
        }
        # A read for an embedded row may need the parent's ids, as the parent's own did.
        inherited = {**parent.variables, **scalars, **parent.key(self._entity)}
        if self._relation["cardinality"] == "one":
            hits = hits[:1]
        records = []
        for hit in hits:
            parts = _parts_in(hit, decoder.entity)
            id = parts.get(decoder.entity["id_field"], hit)
            records.append(decoder.decode(id, None, inherited, parent=around | parts))

        def complete(record: Record) -> Flow[Record]:
            if get is None or record.id == "" or record.lacking(decoder.entity):
                return record
            session, api = self._session, self._api
            return (yield from hydrate(session, api, get, record, self._arguments))

        fetched = self._fetch and get is not None
        return Batch(records, no_reply(), None, complete if fetched else None)


def _parts_in(hit: Any, entity: Entity) -> dict[str, str]:
    """The parts of a compound key that a hit spells as `a/b`."""
    if isinstance(hit, str) and len(entity["key"]) > 1:
        try:
            return reference_parts(hit, entity["name"], entity["key"])
        except ValueError:
            pass
    return {}


def _walk(value: Any, path: list[str | None]) -> list[Any] | None:
    """What lies at a path, or None if a step is missing and so the answer is unknown."""
    if not isinstance(value, dict | list):
        return None
    values = [value]
    for step in path:
        found: list[Any] = []
        for item in values:
            if step is None:
                found += item if isinstance(item, list) else [MISSING]
            else:
                found.append(dig(item, [step]))
        if found and all(item is MISSING for item in found):
            return None
        values = [item for item in found if item is not MISSING and item is not None]
    return values


def _flatten(hits: list[Any]) -> Iterator[Any]:
    for hit in hits:
        if isinstance(hit, list):
            yield from (element for element in hit if element is not None)
        elif hit not in ("", {}) and hit is not False:
            yield hit
