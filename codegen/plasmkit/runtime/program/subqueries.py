"""The stages that run steps for each row, and that open a list column into rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from copy import copy
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

from ...errors import ProgramError
from ...ir.plan_walk import CURRENT_ROW, is_per_row, sends_per_row, values_in
from ...values import dates
from ...values.text import text
from ..arguments import OMIT
from ..http.effects import Flow, gather
from .context import RunContext
from .rows import Column, Item, as_item, as_number, comparable
from .stage import Buffer, Sink, Stage

if TYPE_CHECKING:
    from ...ir import plan


class Unnest(Stage["plan.Unnest"]):
    def take(self, items: list[Item]) -> Flow[None]:
        values = (item.at(self.node["path"]) for item in items)
        lists = (v if isinstance(v, list) else [v] for v in values if v is not None)
        return self.emit([as_item(element) for each in lists for element in each])


class Nest(Stage["plan.Nest"]):
    """Runs its steps afresh for each row."""

    def __init__(self, run: RunContext, index: int, node: plan.Nest) -> None:
        super().__init__(run, index, node)
        self.sends = sends_per_row(node)

    def stage_for(self, run: RunContext, index: int, step: plan.Node) -> Stage[Any]:
        """Supplied by the executor, which knows every kind of stage."""
        raise NotImplementedError

    def _prepared(self, run: RunContext, index: int) -> Stage[Any]:
        if shared := self._filters.get(index):
            stage = copy(shared)
        else:
            stage = self.stage_for(run, index, step := run.plan["nodes"][index])
            stage.feeds_write = self.feeds_write
            stage.prepare()
            # Preparing `in` takes as long as its list, so it is done only once.
            if step["op"] == "filter" and not any(map(is_per_row, values_in(step))):
                self._filters[index] = copy(stage)
        stage.sinks = []
        return stage

    def prepare(self) -> None:
        self._first = len(self.run.plan["nodes"])
        self._inner = self.run.for_steps(self.index)
        self._filters: dict[int, Stage[Any]] = {}
        self._join: _Join | None = None
        start, steps = self.node["start"], self.node["steps"]
        if start not in (None, CURRENT_ROW) and steps and steps[0]["op"] == "filter":
            assert start is not None
            self._join = _Join.of(self, steps[0], self.run.rows[start])

    def take(self, items: list[Item]) -> Flow[None]:
        for chunk in self.chunks(items):
            flows = [self._rows_for(item) for item in chunk]
            if self.sends:
                found = yield from gather(flows)
            else:
                found = []
                for flow in flows:
                    found.append((yield from flow))
            if "gives" in self.node:
                yield from self.emit(list(map(self._with_column, chunk, found)))
            else:
                yield from self.emit([row for rows in found for row in rows])

    def _rows_for(self, item: Item) -> Flow[list[Item]]:
        run, start = self._inner.for_row(item), self.node["start"]
        rows = [] if start is None else run.rows[start]
        if self._join:
            rows = self._join.candidates(run)
        steps = range(self._first, len(run.plan["nodes"]))
        stages = [self._prepared(run, index) for index in steps]
        found = Buffer(float("inf") if "gives" in self.node else self.demand())
        sinks: list[Sink] = [*stages, found]
        for stage, sink in zip(stages, sinks[1:], strict=True):
            stage.sinks.append(sink)
        if rows and sinks[0].want():
            yield from sinks[0].push(rows)
        yield from sinks[0].finish()
        if run.ignored and self.run.ignored is not None:
            self.run.ignored.setdefault(self.index, run.ignored[min(run.ignored)])
        return found.items

    def _with_column(self, item: Item, rows: list[Item]) -> Item:
        gives = self.node["gives"]
        path, columns = gives["path"], gives["columns"]
        values = [
            row.at(path) if path else row.pick(columns) if columns else row.columns
            for row in rows
        ]
        value = next(iter(values), None) if gives["one"] else values
        sent = item.sent | {gives["column"]: value}
        return Item(sent, item.record, item.converters, item.derived_from)


class _Join:
    """A hash index for a filter's test of equality with the current row.

    It only narrows the rows down. The filter still decides, so a bucket may hold too many.
    """

    def __init__(self, nest: Nest, test: plan.Test, rows: list[Item]) -> None:
        self._index, self._value, self._rows = nest.index, test["value"], rows
        type = test["operand"]["type"]
        type = type and comparable(type, nest.catalog)
        self._date = type["format"] if type and type["type"] == "date" else None
        self._buckets: dict[Hashable, list[int]] = defaultdict(list)
        column = Column(test["operand"], nest.catalog, nest.node["at"])
        for position, row in enumerate(rows):
            try:
                values = [column.read(row, sent) for sent in column.each(row)]
            except ProgramError:
                values = [OMIT]  # The filter reports it.
            for key in set(map(_bucket, values)):
                self._buckets[key].append(position)

    @classmethod
    def of(cls, nest: Nest, step: plan.Filter, rows: list[Item]) -> _Join | None:
        """The index of the test that divides the rows best, if there is any."""
        joins = [
            cls(nest, test, rows)
            for test in step["tests"]
            if "tests" not in test and test["operator"] == "="
            if is_per_row(test["value"])
            # A compound reference has two spellings, which no one bucket holds.
            if not ((type := test["operand"]["type"]) and type.get("parts"))
        ]
        return max(joins, key=lambda join: len(join._buckets), default=None)

    def candidates(self, run: RunContext) -> list[Item]:
        wanted = run.value(self._index, self._value)
        if self._date and wanted is not None:
            wanted = dates.instant(wanted, "rfc3339") or OMIT
            if self._date == "iso8601_date" and wanted is not OMIT:
                wanted = wanted.date()
        if (key := _bucket(wanted)) is OMIT:
            return self._rows
        positions = self._buckets.get(key, []) + self._buckets.get(OMIT, [])
        return [self._rows[position] for position in sorted(set(positions))]


def _bucket(value: Any) -> Hashable:
    """The same for any two values that may be equal, or `OMIT` if that cannot be said."""
    if isinstance(value, datetime):
        return OMIT if value.year in (1, 9999) else value.astimezone(UTC).date()
    if value is None or isinstance(value, date):
        return value
    if (number := as_number(value)) is not None:
        return float(str(number)) if abs(number) < 1e300 else OMIT
    return text(value) if isinstance(value, str | bool) else OMIT
