"""Groups and aggregates, which keep a running result and no rows."""

from __future__ import annotations

import math
from collections.abc import Hashable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from ...values.text import excerpt
from ..net.effects import Flow
from . import ordering
from .faults import fault
from .items import Item
from .stage import Stage

if TYPE_CHECKING:
    from ...ir import plan


class Aggregate(Stage["plan.Aggregate"]):
    def prepare(self) -> None:
        keys = self.node["keys"].values()
        self._keys = [(key["path"], ordering.reader(key["type"])) for key in keys]
        self._groups: dict[Hashable, tuple[list[Any], list[_Tally]]] = {}
        if not self._keys:
            self._groups[()] = [], self._tallies()

    def want(self) -> float:
        return self.demand() and math.inf

    def take(self, items: list[Item]) -> Flow[None]:
        for item in items:
            mark = tuple(
                [ordering.fingerprint(read(item.at(p))) for p, read in self._keys]
            )
            if (group := self._groups.get(mark)) is None:
                values = [item.at(path) for path, _ in self._keys]
                group = self._groups[mark] = values, self._tallies()
            try:
                for tally in group[1]:
                    tally.add(item)
            except ValueError as error:
                raise fault("type_mismatch", self.node["at"], f"{error}.") from None
        yield from ()

    def end(self) -> Flow[None]:
        groups, keys = list(self._groups.values()), self.node["keys"]
        for at, key in reversed(list(enumerate(keys.values()))):
            values = [values[at] for values, _ in groups]
            groups = ordering.in_order(groups, values, key["type"], descending=False)
        names = [*keys, *self.node["outputs"]]
        rows = ([*values, *(t.result() for t in tallies)] for values, tallies in groups)
        return self.emit([Item(dict(zip(names, row, strict=True))) for row in rows])

    def _tallies(self) -> list[_Tally]:
        return [_TALLIES[o["function"]](o) for o in self.node["outputs"].values()]


class _Tally:
    """Counts rows. Subclasses look at a column, and skip its nulls."""

    def __init__(self, output: plan.Output) -> None:
        self._function = output["function"]
        self._operand = output["operand"] or {"path": [], "type": None}
        self._count = 0

    def add(self, item: Item) -> None:
        self._count += 1

    def result(self) -> Any:
        return self._count


class _Sum(_Tally):
    # Exact, so that the result does not depend on the order of the rows.
    _total: int | Fraction = 0

    def add(self, item: Item) -> None:
        if (value := item.at(self._operand["path"])) is None:
            return
        number = ordering.number(value)
        if number is None or abs(number) == math.inf:
            raise ValueError(
                f"`{self._function}` met {excerpt(value)}, which is no number"
            )
        self._total += number if isinstance(number, int) else Fraction(repr(number))
        self._count += 1

    def result(self) -> Any:
        if self._function == "avg":
            return _float(Fraction(self._total, self._count)) if self._count else None
        return self._total if isinstance(self._total, int) else _float(self._total)


def _float(exact: Fraction) -> int | float:
    try:
        return float(exact)
    except OverflowError:
        return round(exact)


class _Extreme(_Tally):
    """Keeps a best value by number and one by type, since only the end tells whether the
    column holds nothing but numbers."""

    def __init__(self, output: plan.Output) -> None:
        super().__init__(output)
        type = self._operand["type"]
        self._read = ordering.reader(type)
        self._numeric = type is None or type["type"] != "date"
        self._best: dict[bool, tuple[Any, Any]] = {}

    def add(self, item: Item) -> None:
        if (value := item.at(self._operand["path"])) is None:
            return
        self._offer(False, ordering.sort_key(self._read(value)), value)
        if self._numeric and (number := ordering.number(value)) is not None:
            self._offer(True, number, value)
        else:
            self._numeric = False

    def _offer(self, numeric: bool, key: Any, value: Any) -> None:
        best = self._best.get(numeric)
        if best is None or (
            key < best[0] if self._function == "min" else key > best[0]
        ):
            self._best[numeric] = key, value

    def result(self) -> Any:
        return self._best[self._numeric][1] if self._best else None


_TALLIES = {"count": _Tally, "sum": _Sum, "avg": _Sum, "min": _Extreme, "max": _Extreme}
