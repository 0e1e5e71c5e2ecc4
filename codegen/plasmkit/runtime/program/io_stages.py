"""The stages that send requests: reads, hops, lookups and writes."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from ...errors import PlasmError
from ...ir.operations import LISTS
from ...ir.plan_walk import is_per_row, result_of, source_of, switched_stream, values_in
from ...values.documents import fingerprint
from ...values.scalars import is_id
from ...values.text import excerpt, text
from ..arguments.checks import compile_check
from ..calls import reads, relations
from ..calls.operation import Operation
from ..calls.writes import write
from ..decode.records import Record
from ..http.effects import Flow, Producer, gather, pull
from ..http.messages import RequestSpec
from ..http.retry import HttpSession
from ..pagination.pages import RECORDS, Batch, Builder, Position
from ..request.binding import is_spread
from ..request.expressions import Variables
from .base64_text import encode_arguments
from .context import RunContext, WriteCall
from .errors import fault
from .field_reader import FieldsBuilder
from .predicates import row_test
from .recheck import Recheck, read_by, rechecks, refusal, retested
from .rows import Item
from .stage import N, Stage

if TYPE_CHECKING:
    from ...ir import plan
    from ...ir.catalog import Entity


def operation_of(run: RunContext, call: plan.Call) -> Operation:
    return run.apis[call["catalog"]].operation(call["capability"])


def entity_of(run: RunContext, node: plan.Call | plan.Hop) -> Entity:
    """The entity of the rows that a call or a hop gives."""
    catalog = run.apis[node["catalog"]].catalog
    entities = catalog["entities"]
    if node["op"] == "hop":
        return entities[
            entities[node["entity"]]["relations"][node["relation"]]["target"]
        ]
    capability = catalog["capabilities"][node["capability"]]
    return entities[(result_of(node, capability) or capability)["entity"]]


def bind(
    run: RunContext,
    index: int,
    call: plan.Call,
    row: Item | None = None,
    further: Mapping[str, Any] | None = None,
) -> Variables:
    """The variables of a call, for one row of its source if it has one."""
    operation = operation_of(run, call)
    arguments = {**run.arguments(index, call, row), **(further or {})}
    for argument in operation.capability["arguments"]:
        name, type = argument["name"], argument["type"]
        if type["type"] == "ref" and isinstance(arguments.get(name), dict):
            spread = is_spread(argument)
            check = compile_check(type, operation.api, spread=spread, from_row=True)
            try:
                arguments[name] = check(arguments[name])
            except ValueError as error:
                raise fault(
                    "type_mismatch", call["at"], f"`{name}`: {error}."
                ) from None
    arguments = encode_arguments(call, arguments, operation.api.catalog)
    variables = operation.binder.bind(run.values(index, call["key"], row), arguments)
    stream = operation.switched(variables)
    if stream and stream is not switched_stream(call, operation.capability):
        name = stream["switch"]
        message = f"`{name}` changes the columns, so the program must give it itself."
        raise fault("type_mismatch", call["at"], message, f"Write `{name}=true`.")
    return variables


def first_request(
    session: HttpSession, operation: Operation, variables: Variables
) -> RequestSpec | None:
    """A call's own first request, unless it needs what an earlier read gives."""
    steps = operation.capability["preflight"]
    if operation.http is None or any(step["kind"] != "check" for step in steps):
        return None
    template, paging = operation.template, operation.http["paging"]
    if not paging or operation.capability["kind"] not in LISTS:
        return template.request(session.options, variables)
    draft, pager = template.draft(session.options, variables), operation.pager
    return pager.request(draft, pager.first(draft, None), set())


def _rechecks(
    run: RunContext, index: int, entity: Entity, row: Item | None = None
) -> list[Recheck]:
    """The checks for the rows of the node `index`, if it is a list."""
    node = run.plan["nodes"][index]
    if node["op"] != "call" and node["op"] != "hop":
        return []
    catalog = run.apis[node["catalog"]].catalog
    arguments = {
        name: value
        for name, value in run.arguments(index, node, row).items()
        if not retested(run.plan, index, name, node["arguments"][name])
    }
    return rechecks(node, arguments, catalog, entity)


class _Reading(Stage[N]):
    sends = True

    def builder(self, entity: Entity) -> Builder[Any]:
        """Its rows are records, or `Item`s where their fields are all that is needed."""
        if self.needs_raw or self.feeds_write:
            return RECORDS
        return FieldsBuilder(self.run.converters(self.catalog["id"], entity))

    def fan_out(
        self,
        items: list[Item],
        open: Callable[[Item], Producer[Batch[Record]]],
        entity: Entity,
    ) -> Flow[None]:
        """Read a list for each row. First pages overlap; rows go on in the rows' order."""
        for chunk in self.chunks(items):
            streams = [open(item) for item in chunk]
            firsts = yield from gather([self._first(stream) for stream in streams])
            for item, stream, batch in zip(chunk, streams, firsts, strict=True):
                yield from self.drain(stream, batch, entity, item)

    def repeated(
        self,
        node: plan.Call | plan.Hop,
        row: Item | None,
        open: Callable[[Mapping[str, Any]], Producer[Batch[Record]]],
    ) -> Producer[Batch[Record]]:
        """The list for each combination of the node's `repeat`, with no row twice."""
        entity, seen = entity_of(self.run, node), set[Hashable]()
        capability = read_by(node, self.catalog)
        declared = capability["arguments"] if capability else []
        scopes = [a["name"] for a in declared if a["role"] == "scope"]
        choices = {
            name: {fingerprint(v): v for v in values or ()}.values()
            for name, values in self.run.values(self.index, node["repeat"], row).items()
        }
        for values in product(*choices.values()):
            given = zip(choices, values, strict=True)
            further = {name: value for name, value in given if value is not None}
            stream = open(further)
            # A key may be unique only under its parent.
            parent = fingerprint([further.get(name) for name in scopes])
            fresh: set[Hashable] = set()
            while batch := (yield from pull(stream)):
                marks = [(parent, _row_mark(record, entity)) for record in batch.rows]
                fresh.update(marks)
                found = zip(batch.rows, marks, strict=True)
                rows = [record for record, mark in found if mark not in seen]
                yield Batch(rows, batch.reply, None, batch.complete)
            seen |= fresh

    def _first(self, stream: Producer[Batch[Record]]) -> Flow[Batch[Record] | None]:
        batch = yield from pull(stream)
        if batch and batch.complete and len(batch.rows) == 1:
            # A to-one hop's only request is this one, so it is what should overlap.
            batch = Batch([(yield from batch.complete(batch.rows[0]))], batch.reply)
        return batch

    def drain(
        self,
        stream: Producer[Batch[Record]],
        batch: Batch[Any] | None,
        entity: Entity,
        row: Item | None = None,
    ) -> Flow[None]:
        """Pass on the list for `row`, from `batch` onwards, while any rows are wanted."""
        checks, ignored = [], self.run.ignored
        if self.feeds_write or ignored is not None:
            checks = _rechecks(self.run, self.index, entity, row)
        while batch and self.demand():
            items = batch.rows
            if items and isinstance(items[0], Record):
                items = self.items(items, entity)
            if error := refusal(checks, items):
                if self.feeds_write or ignored is None:
                    raise error
                ignored.setdefault(self.index, error.message)
            if (complete := batch.complete) is None:
                yield from self.emit(items)
            else:
                for chunk in self.chunks(items):
                    records = yield from gather([complete(_record(i)) for i in chunk])
                    yield from self.emit(self.items(records, entity))
            batch = (yield from pull(stream)) if self.demand() else None


class Read(_Reading["plan.Call"]):
    def prepare(self) -> None:
        self._operation = operation_of(self.run, self.node)
        self._entity = entity_of(self.run, self.node)
        # A cursor's node, or one that stands in for another, has had no dry run.
        call = self.run.calls.get(self.index)
        is_planned = call and self.run.prepared.plan["nodes"][self.index] is self.node
        self._variables = call.variables if call and is_planned else None

    def take(self, items: list[Item]) -> Flow[None]:
        return self.fan_out(items, self.open, self._entity)

    def end(self) -> Flow[None]:
        # A get is sent even if its row is not wanted, since the row may not exist.
        is_get = self._operation.capability["kind"] not in LISTS
        due = self.demand() or (is_get and not self.run.traffic.stopped)
        if self.node["source"] is None and due:
            stream = self.open(None)
            first = yield from pull(stream)
            yield from self.drain(stream, first, self._entity)

    def open(
        self, row: Item | None, start: Position | None = None
    ) -> Producer[Batch[Record]]:
        session = self.run.readers[self.node["catalog"]]

        def read(further: Mapping[str, Any]) -> Producer[Batch[Record]]:
            if (variables := self._variables) is None:
                variables = bind(self.run, self.index, self.node, row, further)
            return reads.batches(
                session, self._operation, variables, self.builder(self._entity), start
            )

        repeats = "repeat" in self.node
        stream = self.repeated(self.node, row, read) if repeats else read({})
        return self._matching(stream, row) if "match" in self.node else stream

    def _matching(
        self, stream: Producer[Batch[Record]], row: Item | None
    ) -> Producer[Batch[Record]]:
        test, get = self.node["match"]["test"], self.node["match"]["get"]
        session, api = self.run.readers[self.node["catalog"]], self._operation.api
        wanted = self.run.value(self.index, test["value"], row)
        passes = row_test(test, wanted, self.catalog, self.node["at"])
        while batch := (yield from pull(stream)):
            records = batch.rows
            if get is not None:
                records = yield from gather(
                    [relations.hydrate(session, api, get, r) for r in records]
                )
            items = self.items(records, self._entity)
            kept = [_record(item) for item in items if passes(item)]
            yield Batch(kept, batch.reply, batch.following)


class Hop(_Reading["plan.Hop"]):
    def prepare(self) -> None:
        self._hop = self._with({})

    def _with(self, further: Mapping[str, Any]) -> relations.Hop:
        node, run = self.node, self.run
        api, session = run.apis[node["catalog"]], run.readers[node["catalog"]]
        given = {**run.arguments(self.index, node), **further}
        arguments = encode_arguments(node, given, api.catalog)
        builder = self.builder(entity_of(run, node))
        return relations.Hop(
            session,
            api,
            node["entity"],
            node["relation"],
            arguments,
            builder=builder,
        )

    def take(self, items: list[Item]) -> Flow[None]:
        return self.fan_out(items, self.open, self._hop.target)

    def open(
        self, row: Item | None, start: Position | None = None
    ) -> Producer[Batch[Record]]:
        assert row is not None
        parent = _record(row)
        if "repeat" in self.node:
            return self.repeated(
                self.node, None, lambda a: self._with(a).follow(parent)
            )
        return self._hop.follow(parent, start)


class _PerRow(Stage[N]):
    """Gives one row for each row, at the cost of requests."""

    sends = True

    def each(self, item: Item) -> Flow[Item]:
        raise NotImplementedError

    def take(self, items: list[Item]) -> Flow[None]:
        for chunk in self.chunks(items):
            yield from self.emit((yield from gather([self.each(i) for i in chunk])))


class Complete(_PerRow["plan.Complete"]):
    def prepare(self) -> None:
        # A field that the list lacked can be checked once the row has it.
        self._checks: list[Recheck] = []
        if self.feeds_write:
            get = self.run.apis[self.node["catalog"]].operation(self.node["get"])
            if lister := _only_list(self.run, self.index):
                self._checks = _rechecks(*lister, get.decoder.entity)

    def each(self, item: Item) -> Flow[Item]:
        if self.node.get("unless") in item.sent:
            return item
        catalog, get = self.node["catalog"], self.node["get"]
        api, session = self.run.apis[catalog], self.run.readers[catalog]
        record = yield from relations.hydrate(session, api, get, _record(item))
        assert item.entity is not None
        [fetched] = self.items([record], item.entity)
        whole = Item(item.sent | fetched.sent, record, item.converters)
        if error := refusal(self._checks, [whole]):
            raise error
        return whole


def _only_list(run: RunContext, index: int) -> tuple[RunContext, int] | None:
    """The call or hop that gave a node its rows, unless its arguments vary by row.

    It comes with the run that has it, which differs if it is a step of a `nest`.
    """
    node = run.plan["nodes"][index]
    while node["op"] not in ("call", "hop") and (source := source_of(node)) is not None:
        if node["op"] == "nest" and "gives" not in node:
            run = run.for_steps(index)
            source = run.plan["roots"][0]["node"]
        index, node = source, run.plan["nodes"][source]
    if any(map(is_per_row, values_in(node))):
        return None
    return (run, index) if node["op"] == "hop" or source_of(node) is None else None


class Lookup(_PerRow["plan.Lookup"]):
    def prepare(self) -> None:
        catalog, entity = self.node["catalog"], self.node["entity"]
        self._api, self._session = self.run.apis[catalog], self.run.readers[catalog]
        self._hops = []
        for relation in self.node["relations"]:
            self._hops.append(relations.Hop(self._session, self._api, entity, relation))
            entity = self._hops[-1].target["name"]

    def each(self, item: Item) -> Flow[Item]:
        found = yield from self._find(_record(item))
        value = found if "many" in self.node else next(iter(found), None)
        columns = item.sent | {self.node["column"]: value}
        return Item(columns, item.record, item.converters)

    def _find(self, record: Record, depth: int = 0) -> Flow[list[Any]]:
        """The field of each row that the hops from `depth` onwards lead to."""
        found: list[Any] = []
        stream, many = self._hops[depth].follow(record), "many" in self.node
        while batch := (yield from pull(stream)):
            for row in batch.rows if many else batch.rows[:1]:
                found += yield from self._onward(row, batch, depth + 1)
            if not many:
                break
        return found

    def _onward(self, row: Record, batch: Batch[Record], depth: int) -> Flow[list[Any]]:
        is_last = depth == len(self._hops)
        if is_last and self.node["field"] in row.fields:
            return [self._field(row)]  # The parent embeds it.
        if batch.complete:
            row = yield from batch.complete(row)
        if not is_last:
            return (yield from self._find(row, depth))
        if (get := self.node["get"]) is not None:
            row = yield from relations.hydrate(self._session, self._api, get, row)
        return [self._field(row)]

    def _field(self, record: Record) -> Any:
        [item] = self.items([record], self._hops[-1].target)
        return item.get(self.node["field"])


class Write(Stage["plan.Call"]):
    """Binds every call before it sends the first, so that a bad row changes nothing."""

    sends = True

    def prepare(self) -> None:
        self._rows: list[Item | None] = [None] if self.node["source"] is None else []

    def want(self) -> float:
        return math.inf

    def take(self, items: list[Item]) -> Flow[None]:
        self._rows += items
        yield from ()

    def end(self) -> Flow[None]:
        run, node = self.run, self.node
        operation, session = operation_of(run, node), run.writers[node["catalog"]]
        calls = [call for _, call in write_calls(run, self.index, node, self._rows)]
        run.traffic.reserve(len(calls))
        for variables in calls:
            first_request(session, operation, variables)
        for number, variables in enumerate(calls, 1):
            run.traffic.forget()
            call = WriteCall(
                self.index, number, len(calls), session, operation, variables
            )
            try:
                if run.writer is None:
                    _, records = yield from write(session, operation, variables)
                else:
                    records = yield from run.writer(call)
            except PlasmError as error:
                if error.write_happened:
                    run.completed.append(self._describe(call, []))
                raise
            run.completed.append(self._describe(call, records))
            yield from self.emit(self.items(records, entity_of(run, node)))

    def _describe(self, call: WriteCall, records: list[Record]) -> str:
        key = call.operation.binder.key_in(call.variables).values()
        given = ", ".join(map(excerpt, key))
        done = f"{call.operation.name}({given}) on line {self.node['at'][0]}"
        ids = [excerpt(r.id) for r in records[:5] if r.id is not None]
        return f"{done}, which gave {', '.join(ids)}" if ids and not key else done


def write_calls(
    run: RunContext, index: int, node: plan.Call, rows: Sequence[Item | None]
) -> list[tuple[Item | None, Variables]]:
    """Each row with the variables of its call, less the rows that came before.

    A row came before if the same list gave it, or if another did and the call is the
    same: a key may be unique only under its parent.
    """
    calls = []
    seen: set[Hashable] = set()
    for row in rows:
        variables = bind(run, index, node, row)
        marks = _marks(row, variables) if row and len(rows) > 1 else set()
        if seen.isdisjoint(marks):
            calls.append((row, variables))
        seen |= marks
    return calls


def _marks(row: Item, call: Variables) -> set[Hashable]:
    """Keys that a duplicate of this row would share. Empty unless the row has a whole
    key.
    """
    origin = row.origin()
    key = origin.key.values() if origin else ()
    if not (origin and key and all(is_id(part) and part != "" for part in key)):
        return set()
    identity = tuple(map(text, key))
    return {
        (identity, "list", fingerprint(dict(origin.variables))),
        (identity, "call", fingerprint(call)),
    }


def _row_mark(record: Record, entity: Entity) -> Hashable:
    """What tells a row from those of another request: its key, or else all of it."""
    key = list(record.key(entity).values())
    return fingerprint(key if key and all(map(is_id, key)) else record.raw)


def _record(item: Item) -> Record:
    assert item.record is not None, "the checker lets only rows with an identity here"
    return item.record
