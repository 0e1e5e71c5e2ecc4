"""Running a plan from its first node to its results."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ..._errors import DecodeError, PlasmError, ProgramError
from ...ir.plan_walk import needs_of, source_of
from ..net.effects import Flow, gather
from ..net.failures import mask
from ..net.redaction import Secrets
from . import aggregates, requests, transforms
from .context import Connection, Run
from .faults import placed
from .items import Item
from .preview import Step, rehearse
from .schedule import waves_of
from .stage import Buffer, Sink, Stage

if TYPE_CHECKING:
    from ...ir.plan import Plan, Root

_STAGES: dict[str, Callable[[Run, int, Any], Stage[Any]]] = {
    "call": requests.Read,
    "write": requests.Write,
    "hop": requests.Hop,
    "complete": requests.Complete,
    "lookup": requests.Lookup,
    "filter": transforms.Filter,
    "limit": transforms.Limit,
    "sort": transforms.Sort,
    "dedupe": transforms.Dedupe,
    "singleton": transforms.Singleton,
    "aggregate": aggregates.Aggregate,
    "data": transforms.Data,
    "template": transforms.Template,
    "page": transforms.Page,
}


def execute(
    plan: Plan,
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
    run = Run(plan, connections, holes, max_requests, now)
    found = yield from carry_out(run, rehearse(run), connections)
    return [rows_of(*each) for each in zip(plan["roots"], found, strict=True)]


def carry_out(
    run: Run, steps: Mapping[int, Step], connections: Mapping[str, Connection]
) -> Flow[list[list[Item]]]:
    """The items of each root of a run, given the `steps` that rehearsing it found."""
    network = _Network(run, {index for index, step in steps.items() if step.writes})
    try:
        for wave in sorted(network.waves):
            yield from network.run_wave(wave)
    except ProgramError as error:
        error.completed = list(run.completed)
        for connection in connections.values():
            _scrub(error, connection.channel.options.secrets)
        raise
    return [buffer.items for buffer in network.results]


def _scrub(error: ProgramError, secrets: Secrets) -> None:
    """Its message may quote a reply, in which a server may have echoed a secret."""
    error.message = secrets.scrub(error.message)
    error.args = (error.message,)
    if isinstance(error.__cause__, DecodeError):
        mask(error.__cause__, secrets)


class _Network:
    """A plan's stages, joined up. Rows that cross from wave to wave wait in a buffer."""

    def __init__(self, run: Run, writes: set[int]) -> None:
        nodes, waves = run.plan["nodes"], waves_of(run.plan, writes)
        stages = [
            _STAGES["write" if i in writes else node["op"]](run, i, node)
            for i, node in enumerate(nodes)
        ]
        self.waves: dict[int, list[Stage[Any]]] = defaultdict(list)
        self._heads: dict[Stage[Any], Buffer] = {}
        kept: dict[int, float] = defaultdict(float)
        for index, (node, stage) in enumerate(zip(nodes, stages, strict=True)):
            self.waves[waves[index]].append(stage)
            source = source_of(node)
            if source is not None and waves[source] == waves[index]:
                stages[source].sinks.append(stage)
            else:
                self._heads[stage] = Buffer()
                if source is not None:
                    stages[source].sinks.append(self._heads[stage])
            # One row too many is enough to refuse a template.
            most = (
                transforms.MAX_TEMPLATE_ROWS + 1
                if node["op"] == "template"
                else math.inf
            )
            for needed in needs_of(node):
                kept[needed] = max(kept[needed], most)
        for index, most in kept.items():
            stages[index].sinks.append(buffer := Buffer(most))
            run.rows[index] = buffer.items
        self.results = [Buffer() for _ in run.plan["roots"]]
        for root, buffer in zip(run.plan["roots"], self.results, strict=True):
            stages[root["node"]].sinks.append(buffer)
        for stage in stages:
            stage.sinks = stage.sinks or [Sink()]

    def run_wave(self, wave: int) -> Flow[None]:
        for stage in self.waves[wave]:
            try:
                stage.prepare()
            except PlasmError as error:
                failure = placed(error, stage.node["at"])
                raise failure from failure.__cause__
        heads = [stage for stage in self.waves[wave] if stage in self._heads]
        for head in heads:
            if not head.fetches():
                yield from self._feed(head)
        yield from gather([self._feed(head) for head in heads if head.fetches()])

    def _feed(self, head: Stage[Any]) -> Flow[None]:
        if (items := self._heads.pop(head).items) and head.want():
            yield from head.push(items)
        yield from head.finish()


def rows_of(root: Root, items: list[Item]) -> list[dict[str, Any]]:
    if (columns := root["columns"]) is None:
        return [dict(item.columns) for item in items]
    if root["projected"]:
        paths = {name: column["path"] for name, column in columns.items()}
        return [item.pick(paths) for item in items]
    return [{n: i.columns[n] for n in columns if n in i.columns} for i in items]
