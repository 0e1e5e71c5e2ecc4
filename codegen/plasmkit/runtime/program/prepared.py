"""What follows from a plan alone, worked out once for all its runs.

That is where its holes and constants are, and the schedule of its nodes. They run in waves,
one after another. Within a wave, rows stream from a node to its consumers and independent
nodes overlap. A write is a wave by itself.
"""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from ...ir.plan_walk import (
    CURRENT_ROW,
    feeders,
    holes_of,
    is_fixed,
    needs_of,
    source_of,
    steps_of,
    values_in,
)

if TYPE_CHECKING:
    from ...ir.plan import Node, Plan
    from ..http.messages import RequestSpec
    from ..http.options import Options
    from ..request.expressions import Variables

_READ_RAW = ("hop", "lookup", "complete", "nest")
"""These may look for rows that their source's rows embed."""


class PlannedCall(NamedTuple):
    """A call. Unless they depend on a reply, `variables` are those that it binds, and
    `request` is its first, without credentials."""

    writes: bool
    request: RequestSpec | None = None
    variables: Variables | None = None


class PreparedPlan:
    """A plan that is ready to run, any number of times and in any thread.

    The first of `catalogs` is that of the nodes that neither name one nor have a source.
    `raw` has the nodes of whose rows the caller reads the JSON as it was sent.
    """

    def __init__(
        self, plan: Plan, catalogs: Iterable[str], raw: Collection[int] = ()
    ) -> None:
        self.plan = plan
        nodes = plan["nodes"]
        self.row_catalogs = dict(enumerate(_row_catalogs(plan, next(iter(catalogs)))))
        of_rows = list(self.row_catalogs.values())
        self.value_catalogs = [
            _of_values(node, own, of_rows)
            for node, own in zip(nodes, of_rows, strict=True)
        ]
        self.needs = list(map(needs_of, nodes))
        values = [list(values_in(node)) for node in nodes]
        self.holes = holes_of(plan).keys()
        self.hole_uses = [
            (value, catalog)
            for own, catalog in zip(values, self.value_catalogs, strict=True)
            for value in own
            if value["kind"] == "hole"
        ]
        self.constants = [
            [
                v
                for v in own
                if v["kind"] == "converted" and v["value"]["kind"] == "constant"
            ]
            for own in values
        ]
        """By node, the constants that must be converted, which may fail."""
        self.selections = [
            (index, step, {k: v for k, v in step["arguments"].items() if is_fixed(v)})
            for index, node in enumerate(nodes)
            for step in steps_of(node)
            if (step["op"] == "call" or step["op"] == "hop") and "feeds_write" in step
        ]
        """The reads that select rows for a write, with the arguments that need no reply."""
        self.nested = {
            node["gives"]["column"]
            for node in nodes
            if node["op"] == "nest" and "gives" in node
        }
        """The columns that a `nest` adds."""
        reads_raw = {i for i, node in enumerate(nodes) if node["op"] in _READ_RAW}
        self.fields_only = {
            index
            for index, node in enumerate(nodes)
            if not ("repeat" in node or "match" in node or node.get("as_text"))
        }.difference(raw, feeders(nodes, reads_raw.union(raw)))
        """The nodes of whose rows nothing reads more than the fields."""
        self.constant_calls = {
            index
            for index, node in enumerate(nodes)
            if node["op"] == "call" and not self.needs[index]
            if not any(value["kind"] in ("hole", "date") for value in values[index])
        }
        """The calls whose values are the same in every run."""
        self.checked: WeakKeyDictionary[Options, dict[int, PlannedCall]] = (
            WeakKeyDictionary()
        )
        """For each client's options, those of them that only read and have passed a dry run."""
        self._schedule: Schedule | None = None

    def schedule(self, writes: set[int]) -> Schedule:
        """`writes` holds the indexes of the calls that write."""
        if self._schedule is None or self._schedule.writes != writes:
            self._schedule = Schedule(self.plan, writes)
        return self._schedule


def _row_catalogs(plan: Plan, default: str) -> list[str]:
    """The catalog whose types each node's rows have: its own, or else its source's."""
    catalogs: list[str] = []
    for node in plan["nodes"]:
        source = source_of(node)
        own = str(node.get("catalog", default if source is None else catalogs[source]))
        catalogs.append(own if "gives" in node else _of_values(node, own, catalogs))
    return catalogs


def _of_values(node: Node, own: str, catalogs: Sequence[str]) -> str:
    """The catalog of a node's values. That is its `own`, but for the steps of a `nest`."""
    if node["op"] != "nest" or (start := node["start"]) == CURRENT_ROW:
        return own
    return str(node["steps"][0].get("catalog")) if start is None else catalogs[start]


class Schedule:
    """When each node runs. `writes` holds the indexes of the calls that write."""

    def __init__(self, plan: Plan, writes: set[int]) -> None:
        nodes = plan["nodes"]
        self.writes = writes
        self.waves = _waves(plan, writes)
        self.feeders = feeders(nodes, writes)
        self.rereads = _rereads(plan, writes, self.waves)
        self.users: dict[int, set[str]] = {}
        """For each node whose rows are kept, the `op` of the nodes that need them all."""
        for node in nodes:
            for needed in needs_of(node):
                self.users.setdefault(needed, set()).add(node["op"])


_HARMLESS = ("filter", "limit", "sort", "dedupe", "aggregate")
"""These send nothing, so they may run ahead of a write that is written before them. A
limit then still stops its list's paging."""


_BOUNDED = ("limit", "singleton")
_BLOCKING = ("sort", "aggregate", "template", "page")


def _waves(plan: Plan, writes: Container[int]) -> list[int]:
    """The wave of each node."""
    waves: list[int] = []
    after_writes = last = 0
    for index, node in enumerate(plan["nodes"]):
        if index in writes:
            wave = last + 1
            after_writes = wave + 1
        else:
            source = source_of(node)
            wave = max(
                0 if node["op"] in _HARMLESS else after_writes,
                0 if source is None else waves[source] + (source in writes),
                *(waves[needed] + 1 for needed in needs_of(node)),
            )
        waves.append(wave)
        last = max(last, wave)
    _postpone(plan, writes, waves)
    return waves


def _postpone(plan: Plan, writes: Container[int], waves: list[int]) -> None:
    """Start each node as late as its consumers allow, so that its rows stream to them and
    a limit stops its paging. None moves past a write."""
    barriers = [wave for index, wave in enumerate(waves) if index in writes]
    latest = dict.fromkeys(range(len(waves)), max(waves))
    for index, node in reversed(list(enumerate(plan["nodes"]))):
        if index not in writes:
            next_write = [wave - 1 for wave in barriers if wave > waves[index]][:1]
            waves[index] = min([latest[index], *next_write])
        limits = [(needed, waves[index] - 1) for needed in needs_of(node)]
        if (source := source_of(node)) is not None:
            limits.append((source, waves[index] - (index in writes)))
        for earlier, limit in limits:
            latest[earlier] = min(limit, latest[earlier])


def _rereads(plan: Plan, writes: Collection[int], waves: list[int]) -> set[int]:
    """The nodes that should read their source afresh rather than have it wait for them.

    Such a node starts after its source, with no write between, and wants only a few rows.
    Waiting would read the whole list, while its first pages are still remembered.
    """
    nodes = plan["nodes"]
    whole = {root["node"] for root in plan["roots"]}.union(*map(needs_of, nodes))
    wants_few: dict[int, list[bool]] = {index: [] for index in range(len(nodes))}
    found = set()
    for index, node in reversed(list(enumerate(nodes))):
        streams = index not in writes and node["op"] not in _BLOCKING
        passes_on = streams and index not in whole and bool(wants_few[index])
        few = node["op"] in _BOUNDED or (passes_on and all(wants_few[index]))
        if (source := source_of(node)) is None:
            continue
        wants_few[source].append(few)
        chain = [source]
        while (earlier := source_of(nodes[chain[-1]])) is not None:
            chain.append(earlier)
        span = range(waves[chain[-1]], waves[index] + 1)
        blocked = any(nodes[link]["op"] in _BLOCKING for link in chain)
        written = any(waves[write] in span for write in writes)
        if few and waves[source] < waves[index] and not blocked and not written:
            found.add(index)
    return found
