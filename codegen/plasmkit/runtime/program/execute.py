"""Dry-runs a plan, and runs its nodes as a dataflow of stages."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ...errors import PlasmError, ProgramError
from ...ir.plan_walk import source_of
from ..connection import Connection
from ..http.effects import Flow, gather
from ..http.errors import mask
from . import io_stages, transforms
from .context import RunContext, masked
from .errors import placed
from .io_stages import bind, first_request, operation_of
from .prepared import PlannedCall, PreparedPlan, Schedule
from .rows import Item, data_items, table
from .stage import Buffer, Sink, Spool, Stage
from .subqueries import Nest, Unnest
from .transforms import Aggregate, Filter

if TYPE_CHECKING:
    from ...ir.plan import Call, Node, Root


def preview(
    prepared: PreparedPlan,
    connections: Mapping[str, Connection],
    holes: Mapping[str, Any],
    now: datetime | None = None,
) -> dict[int, PlannedCall]:
    """Each call of a plan, by its index. Raises what a run would before its first request."""
    with masked(connections):
        return dry_run(RunContext(prepared, connections, holes, None, now))


def dry_run(run: RunContext) -> dict[int, PlannedCall]:
    """Builds every request that needs no reply, so that a bad one stops the run early."""
    prepared = run.prepared
    for index, node in enumerate(prepared.plan["nodes"]):
        has_values = prepared.needs[index] <= run.data.keys()
        known = has_values and source_of(node) is None
        try:
            for value in prepared.constants[index]:
                run.value(index, value)
            if node["op"] == "data" and known:
                run.data[index] = run.value(index, node["value"])
                run.rows[index] = data_items(run.data[index])
            elif node["op"] == "filter" and has_values:
                Filter(run, index, node).prepare()
            elif node["op"] == "call":
                run.calls[index] = _planned(run, index, node, known)
        except PlasmError as error:
            failure = placed(error, node["at"])
            raise failure from failure.__cause__
    return run.calls


def _planned(run: RunContext, index: int, call: Call, known: bool) -> PlannedCall:
    """If `known`, the call's values need no reply."""
    operation = operation_of(run, call)
    if not known or "repeat" in call:
        return PlannedCall(not operation.reads)
    session, checked = run.readers[call["catalog"]], {}
    if operation.reads and index in run.prepared.constant_calls:
        checked = run.prepared.checked.setdefault(session.options, {})
    if index not in checked:
        variables = bind(run, index, call)
        request = first_request(session, operation, variables)
        checked[index] = PlannedCall(not operation.reads, request, variables)
    return checked[index]


def execute(
    prepared: PreparedPlan,
    connections: Mapping[str, Connection],
    holes: Mapping[str, Any],
    *,
    max_requests: int | None = None,
    now: datetime | None = None,
) -> Flow[list[list[dict[str, Any]]]]:
    """The rows of each root. `connections` is by catalog id; `now` fixes relative dates.
    `max_requests` defaults to the least that the connections allow.

    Every failure is a `ProgramError`, which lists the writes that completed before it.
    """
    with masked(connections):
        run = RunContext(prepared, connections, holes, max_requests, now)
        dry_run(run)
    found = yield from execute_checked(run, connections)
    roots = zip(prepared.plan["roots"], found, strict=True)
    return [rows_of(root, items, last_use=len(found) == 1) for root, items in roots]


def execute_checked(
    run: RunContext, connections: Mapping[str, Connection]
) -> Flow[list[list[Item]]]:
    """Runs a plan that passed `dry_run`. Returns each root's items."""
    writes = {index for index, call in run.calls.items() if call.writes}
    network = Dataflow(
        run, run.prepared.schedule(writes), fields_only=run.prepared.fields_only
    )
    try:
        yield from network.run()
    except ProgramError as error:
        error.completed = list(run.completed)
        error.write_happened |= bool(run.completed)
        for connection in connections.values():
            mask(error, connection.session.options.secrets)
        raise
    except BaseException as interruption:
        if run.completed:
            note = f"Writes that completed: {'; '.join(run.completed)}."
            for connection in connections.values():
                note = connection.session.options.secrets.scrub_message(note)
            interruption.add_note(note)
        raise
    return [buffer.items for buffer in network.results]


def rows_of(
    root: Root, items: list[Item], last_use: bool = False
) -> list[dict[str, Any]]:
    """With `last_use`, the result may take the items' values over rather than copy them."""
    if (columns := root["columns"]) is None:
        return [item.columns for item in items]
    if not root["projected"]:
        return table(items, tuple(columns), last_use)
    paths = {name: column["path"] for name, column in columns.items()}
    if lists := [name for name, column in columns.items() if "lists" in column]:
        rows = [item.pick(paths) for item in items]
        return [row | {k: [] for k in lists if row[k] is None} for row in rows]
    if any(path != [name] for name, path in paths.items()):
        return [item.pick(paths) for item in items]
    blank = dict.fromkeys(columns)
    rows = table(items, tuple(columns), last_use)
    return [row if len(row) == len(blank) else blank | row for row in rows]


class _Nest(Nest):
    def stage_for(self, run: RunContext, index: int, step: Node) -> Stage[Any]:
        return STAGES[step["op"]](run, index, step)


STAGES: dict[str, type[Stage[Any]]] = {
    "call": io_stages.Read,
    "write": io_stages.Write,
    "hop": io_stages.Hop,
    "complete": io_stages.Complete,
    "lookup": io_stages.Lookup,
    "filter": transforms.Filter,
    "limit": transforms.Limit,
    "sort": transforms.Sort,
    "dedupe": transforms.Dedupe,
    "singleton": transforms.Singleton,
    "aggregate": Aggregate,
    "data": transforms.Data,
    "template": transforms.Template,
    "page": transforms.PageHandle,
    "unnest": Unnest,
    "nest": _Nest,
}


class _Given(Stage[Any]):
    """Gives rows that were read earlier."""

    rows: list[Item]

    def end(self) -> Flow[None]:
        return self.emit(self.rows)


class Dataflow:
    """A plan's stages, connected. After `run`, `results` holds each root's rows.

    A root keeps at `most` so many. The nodes in `feeding` are held to the checks of those
    that feed a write. A node in `given`, which must use no other, gives those rows. Those
    in `fields_only` need not keep their rows' JSON.
    """

    def __init__(
        self,
        run: RunContext,
        schedule: Schedule,
        *,
        feeding: Collection[int] = (),
        fields_only: Collection[int] = (),
        given: Mapping[int, list[Item]] | None = None,
        most: float = math.inf,
    ) -> None:
        self._run, self._writes, self._given = run, schedule.writes, given or {}
        self._waves: dict[int, list[Stage[Any]]] = defaultdict(list)
        self._heads: dict[Stage[Any], Spool] = {}
        nodes, waves = run.plan["nodes"], schedule.waves
        self._fields_only = fields_only
        self._feeders = schedule.feeders.union(feeding)
        stages = [self._stage(index, wave) for index, wave in enumerate(waves)]
        for index, (node, stage) in enumerate(zip(nodes, stages, strict=True)):
            source = source_of(node)
            if source is not None and waves[source] == waves[index]:
                stages[source].sinks.append(stage)
            elif index in schedule.rereads:
                self._reread(stage, waves[index])
            else:
                self._heads[stage] = Spool()
                if source is not None:
                    stages[source].sinks.append(self._heads[stage])
        for index, users in schedule.users.items():
            # One row too many is enough to refuse a template.
            is_template = users == {"template"}
            enough = transforms.MAX_TEMPLATE_ROWS + 1 if is_template else math.inf
            stages[index].sinks.append(buffer := Buffer(enough))
            run.rows[index] = buffer.items
        self.results = [Buffer(most) for _ in run.plan["roots"]]
        for root, buffer in zip(run.plan["roots"], self.results, strict=True):
            stages[root["node"]].sinks.append(buffer)
        for stage in stages:
            stage.sinks = stage.sinks or [Sink()]

    def run(self) -> Flow[None]:
        try:
            for wave in sorted(self._waves):
                yield from self._run_wave(self._waves[wave])
        finally:
            for backlog in self._heads.values():
                backlog.close()

    def _stage(self, index: int, wave: int) -> Stage[Any]:
        node = self._run.plan["nodes"][index]
        kind = "write" if index in self._writes else node["op"]
        stage: Stage[Any]
        if index in self._given:
            stage = _Given(self._run, index, node)
            stage.rows = self._given[index]
        else:
            stage = STAGES[kind](self._run, index, node)
        self._waves[wave].append(stage)
        stage.feeds_write = index in self._feeders
        stage.needs_raw = index not in self._fields_only
        return stage

    def _reread(self, stage: Stage[Any], wave: int) -> None:
        """Give a stage sources of its own, in its own wave."""
        while (source := source_of(stage.node)) is not None:
            consumer, stage = stage, self._stage(source, wave)
            stage.sinks.append(consumer)
        self._heads[stage] = Spool()

    def _run_wave(self, stages: list[Stage[Any]]) -> Flow[None]:
        for stage in stages:
            try:
                stage.prepare()
            except PlasmError as error:
                failure = placed(error, stage.node["at"])
                raise failure from failure.__cause__
        heads = [stage for stage in stages if stage in self._heads]
        for head in heads:
            if not head.fetches():
                yield from self._feed(head)
        yield from gather([self._feed(head) for head in heads if head.fetches()])

    def _feed(self, head: Stage[Any]) -> Flow[None]:
        for items in self._heads[head].batches():
            if not head.want():
                break
            yield from head.push(items)
        yield from head.finish()
