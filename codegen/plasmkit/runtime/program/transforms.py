"""The stages that send nothing: filter, sort, limit, aggregate, data and template."""

from __future__ import annotations

import decimal
import math
from collections.abc import Callable, Hashable
from functools import partial, reduce
from itertools import product
from typing import TYPE_CHECKING, Any

from ...values import numbers, scalars
from ...values.documents import fingerprint
from ..http.effects import WIDTH, Block, Flow
from .errors import fault
from .predicates import RowTest, all_pass
from .rows import (
    Column,
    Item,
    Origin,
    as_item,
    as_number,
    data_items,
    in_order,
    noun,
    sort_key,
)
from .stage import Stage

if TYPE_CHECKING:
    from ...ir import plan

MAX_TEMPLATE_ROWS = 10_000


class _Dropping:
    """A stage that drops rows cannot know how many it needs, so it asks for a few."""

    demand: Callable[[], float]

    def want(self) -> float:
        return (demand := self.demand()) and max(demand, WIDTH)


class Filter(_Dropping, Stage["plan.Filter"]):
    _passes: RowTest | None = None

    def prepare(self) -> None:
        run = self.run
        tests = [
            test
            for test in self.node["tests"]
            if "if_null" not in test or test.get("if_null") in run.nulls
        ]
        value_of = partial(run.value, self.index)
        self._passes = all_pass(
            tests, value_of, self.catalog, self.node["at"], run.case_misses
        )

    def want(self) -> float:
        return super().want() if self._passes else self.demand()

    def take(self, items: list[Item]) -> Flow[None]:
        return self.emit(list(filter(self._passes, items)) if self._passes else items)


class Dedupe(_Dropping, Stage["plan.Dedupe"]):
    def prepare(self) -> None:
        self._keys = [self.column(key) for key in self.node["keys"]]
        self._seen: set[Hashable] = set()

    def take(self, items: list[Item]) -> Flow[None]:
        fresh = []
        for item in items:
            values = [key.value(item) for key in self._keys] or item.columns
            if (mark := fingerprint(values)) not in self._seen:
                self._seen.add(mark)
                fresh.append(item)
        yield from self.emit(fresh)


class Limit(Stage["plan.Limit"]):
    def prepare(self) -> None:
        self.left: int = self.run.value(self.index, self.node["count"])
        if type(self.left) is not int or self.left < 0:
            message = "`limit` takes a whole number of at least 0."
            raise fault("type_mismatch", self.node["at"], message)

    def want(self) -> float:
        return min(self.left, self.demand())

    def take(self, items: list[Item]) -> Flow[None]:
        items = items[: self.left]
        self.left -= len(items)
        return self.emit(items)


class Sort(Stage["plan.Sort"]):
    def prepare(self) -> None:
        self._items: list[Item] = []

    def want(self) -> float:
        return self.demand() and math.inf

    def take(self, items: list[Item]) -> Flow[None]:
        self._items += items
        yield from ()

    def end(self) -> Flow[None]:
        values = list(map(self.column(self.node["key"]).value, self._items))
        descending = self.node["descending"]
        yield from self.emit(in_order(self._items, values, descending))


class Singleton(Stage["plan.Singleton"]):
    def prepare(self) -> None:
        self._items: list[Item] = []

    def want(self) -> float:
        return 0 if self.run.traffic.stopped else 2 - len(self._items)

    def take(self, items: list[Item]) -> Flow[None]:
        self._items += items[: 2 - len(self._items)]
        yield from ()

    def end(self) -> Flow[None]:
        if len(self._items) != 1:
            found = "several" if self._items else "none"
            message = f"`singleton()` needs exactly one row, and found {found}."
            raise fault("not_singleton", self.node["at"], message)
        return self.emit(self._items)


class Data(Stage["plan.Data"]):
    def take(self, items: list[Item]) -> Flow[None]:
        value = partial(self.run.value, self.index, self.node["value"])
        yield from self.emit([as_item(value(item), item.origin()) for item in items])

    def end(self) -> Flow[None]:
        if self.node["source"] is None:
            value = self.run.value(self.index, self.node["value"])
            self.run.data[self.index] = value
            items = data_items(value)
            if "entity" in self.node:
                name = self.node["entity"][1]
                parts = self.catalog["entities"][name]["key"]
                for item in items:
                    key = {part: item.get(part) for part in parts}
                    item.derived_from = Origin(name, key, {})
            yield from self.emit(items)


class Template(Stage["plan.Template"]):
    def end(self) -> Flow[None]:
        from ...values.templates import render_rows

        try:
            names = {name: self._input(i) for name, i in self.node["inputs"].items()}
            content = yield Block(partial(render_rows, self.node["text"], names))
        except ValueError as error:
            message = f"The template failed: {error}."
            raise fault("template", self.node["at"], message) from None
        yield from self.emit([Item({"content": content})])

    def _input(self, given: plan.TemplateInput) -> Any:
        items, columns = self.run.rows[given["node"]], given["columns"]
        if len(items) > MAX_TEMPLATE_ROWS:
            raise ValueError(f"it is given more than {MAX_TEMPLATE_ROWS} rows")
        rows = [
            item.columns if columns is None else item.pick(columns) for item in items
        ]
        if nested := given.get("nested"):
            rows = [_with_objects(row, nested) for row in rows]
        return next(iter(rows), None) if given["one"] else rows


def _with_objects(row: dict[str, Any], names: list[str]) -> dict[str, Any]:
    """The row, in which `author.name` is also the member `name` of `author`."""
    objects: dict[str, Any] = {name: {} for name in names}
    for key in sorted(row, key=len, reverse=True):
        *outer, last = key.split(".")
        if outer and outer[0] in objects:
            inner = reduce(lambda at, name: at.setdefault(name, {}), outer, objects)
            inner.setdefault(last, row[key])
    return row | objects


class PageHandle(Stage["plan.Page"]):
    def end(self) -> Flow[None]:
        message = f"There is no page `{self.node['handle']}`."
        correction = "Page handles come from the results of the tools."
        raise fault("unknown_page", self.node["at"], message, correction)


MAX_SUM_DIGITS = 4_000
_AVERAGE_DIGITS = 20
"""How many more digits than its sum an average is worked out to."""


class Aggregate(Stage["plan.Aggregate"]):
    def prepare(self) -> None:
        self._keys = [self.column(key) for key in self.node["keys"].values()]
        self._outputs = list(map(self._output, self.node["outputs"].values()))
        self._groups: dict[Hashable, _Group] = {}
        if not self._keys:
            self._groups[()] = _Group([], [], self._outputs)

    def _output(self, output: plan.Output) -> tuple[str, Column | None]:
        operand = output["operand"]
        return output["function"], self.column(operand) if operand else None

    def want(self) -> float:
        return self.demand() and math.inf

    def take(self, items: list[Item]) -> Flow[None]:
        for item in items:
            # Through a list, a row counts once in the group of each of its elements.
            seen = set()
            for key in product(*(column.pairs(item) for column in self._keys)):
                values = [value for value, _ in key]
                if (mark := fingerprint(values)) in seen:
                    continue
                seen.add(mark)
                if (group := self._groups.get(mark)) is None:
                    shown = [shown for _, shown in key]
                    group = self._groups[mark] = _Group(values, shown, self._outputs)
                for tally in group.tallies:
                    tally.add(item)
        yield from ()

    def end(self) -> Flow[None]:
        groups = list(self._groups.values())
        for at in reversed(range(len(self._keys))):
            values = [group.values[at] for group in groups]
            groups = in_order(groups, values, descending=False)
        names = [*self.node["keys"], *self.node["outputs"]]
        rows = ([*g.shown, *(tally.result() for tally in g.tallies)] for g in groups)
        return self.emit([Item(dict(zip(names, row, strict=True))) for row in rows])


class _Group:
    """Its key is kept converted, as `values`, and as a result shows it."""

    def __init__(
        self,
        values: list[Any],
        shown: list[Any],
        outputs: list[tuple[str, Column | None]],
    ) -> None:
        self.values, self.shown = values, shown
        self.tallies = [
            _TALLIES[function](function, column) if column else _Count()
            for function, column in outputs
        ]


class _Count:
    _count = 0

    def add(self, item: Item) -> None:
        self._count += 1

    def result(self) -> int:
        return self._count


class _Sum:
    """Adds exactly, so that the result does not depend on the order of the rows."""

    def __init__(self, function: str, column: Column) -> None:
        self._function, self._column = function, column
        self._count = 0
        self._total = decimal.Decimal(0)
        self._all_fit_floats = True

    def add(self, item: Item) -> None:
        for sent in self._column.each(item):
            if sent is not None:
                self._add(self._column.read(item, sent), item)

    def _add(self, value: Any, item: Item) -> None:
        if (number := as_number(value)) is None:
            reason = f"`{self._function}` needs a number, not {noun(value)}"
            raise self._column.misfit(item, reason)
        try:
            self._total = _EXACTLY.add(self._total, numbers.to_decimal(number))
        except decimal.Inexact:
            reason = f"the sum would have more than {MAX_SUM_DIGITS:,} digits"
            raise self._column.misfit(item, reason) from None
        self._count += 1
        self._all_fit_floats &= not isinstance(number, numbers.ExactNumber)
        self._all_fit_floats &= abs(number) <= scalars.EXACT

    def result(self) -> int | float | None:
        if self._function == "sum":
            return numbers.from_python(self._total)
        if not self._count:
            return None
        digits = len(self._total.as_tuple().digits) + _AVERAGE_DIGITS
        average = _context(digits).divide(self._total, self._count)
        return float(average) if self._all_fit_floats else numbers.from_python(average)


def _context(digits: int, *traps: type[decimal.DecimalException]) -> decimal.Context:
    limits = decimal.MIN_EMIN, decimal.MAX_EMAX
    return decimal.Context(digits, decimal.ROUND_HALF_EVEN, *limits, traps=list(traps))


_EXACTLY = _context(MAX_SUM_DIGITS, decimal.Inexact)


class _Extreme:
    """Keeps a best value by number and one by type, since only the end tells whether the
    column holds nothing but numbers."""

    def __init__(self, function: str, column: Column) -> None:
        self._function, self._column = function, column
        self._numeric = True
        self._best: dict[bool, tuple[Any, Any]] = {}

    def add(self, item: Item) -> None:
        for value, shown in self._column.pairs(item):
            if value is None:
                continue
            self._offer(False, sort_key(value), shown)
            if self._numeric and (number := as_number(value)) is not None:
                self._offer(True, number, shown)
            else:
                self._numeric = False

    def _offer(self, numeric: bool, key: Any, shown: Any) -> None:
        best = self._best.get(numeric)
        if best is None or (
            key < best[0] if self._function == "min" else key > best[0]
        ):
            self._best[numeric] = key, shown

    def result(self) -> Any:
        return self._best[self._numeric][1] if self._best else None


_TALLIES: dict[str, type[_Sum | _Extreme]] = {
    "sum": _Sum,
    "avg": _Sum,
    "min": _Extreme,
    "max": _Extreme,
}
