"""When each node of a plan runs.

Nodes run in waves, one wave after another. Within a wave, rows stream from a node to its
consumers and independent nodes overlap. A write is a wave by itself.
"""

from __future__ import annotations

from collections.abc import Collection, Container
from typing import TYPE_CHECKING

from ...ir.plan_walk import needs_of, source_of

if TYPE_CHECKING:
    from ...ir.plan import Plan

_HARMLESS = ("filter", "limit", "sort", "dedupe", "aggregate")
"""These send nothing, so they may run ahead of a write that is written before them. A
limit then still stops its list's paging."""


_BOUNDED = ("limit", "singleton")
_BLOCKING = ("sort", "aggregate", "template", "page")


def waves_of(plan: Plan, writes: Container[int]) -> list[int]:
    """The wave of each node. `writes` holds the indexes of the calls that write."""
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


def rereads(plan: Plan, writes: Collection[int], waves: list[int]) -> set[int]:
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
