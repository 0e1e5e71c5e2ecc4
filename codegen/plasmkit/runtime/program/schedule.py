"""When each node of a plan runs.

Nodes run in waves, one wave after another. Within a wave, rows stream from a node to its
consumers and independent nodes overlap. A write is a wave by itself.
"""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING

from ...ir.plan_walk import needs_of, source_of

if TYPE_CHECKING:
    from ...ir.plan import Plan

_HARMLESS = ("filter", "limit", "sort", "dedupe", "aggregate")
"""These send nothing, so they may run ahead of a write that is written before them. A
limit then still stops its list's paging."""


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
    """Start each node with the first of its consumers, so that its rows stream to them
    and a limit stops its paging. None moves past a write."""
    barriers = [wave for index, wave in enumerate(waves) if index in writes]
    latest: dict[int, int] = {}
    for index, node in reversed(list(enumerate(plan["nodes"]))):
        if index in latest and index not in writes:
            next_write = [wave - 1 for wave in barriers if wave > waves[index]][:1]
            waves[index] = min([latest[index], *next_write])
        limits = [(needed, waves[index] - 1) for needed in needs_of(node)]
        if (source := source_of(node)) is not None:
            limits.append((source, waves[index] - (index in writes)))
        for earlier, limit in limits:
            latest[earlier] = min(limit, latest.get(earlier, limit))
