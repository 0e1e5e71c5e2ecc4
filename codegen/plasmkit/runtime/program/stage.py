"""The base classes of dataflow stages, and the sinks that buffer their rows."""

from __future__ import annotations

import math
import pickle
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, Generic, TypeVar

from ...errors import PlasmError
from ..decode.records import Record
from ..http.effects import Flow, gather
from .context import RunContext
from .converters import Converters
from .errors import BudgetExceeded, fault, placed
from .rows import Column, Item, items_of

if TYPE_CHECKING:
    from ...ir.catalog import Entity
    from ...ir.plan import Node, Operand

N = TypeVar("N", bound="Node")

_CHUNK = 25
"""How many rows' requests are handed to the driver together."""


class Sink:
    """Receives rows. This base class accepts any number and discards them."""

    def want(self) -> float:
        """Roughly how many more rows it would take: 0 once it needs no more."""
        return math.inf

    def fetches(self) -> bool:
        """Whether giving it rows may send requests."""
        return False

    def push(self, items: list[Item]) -> Flow[None]:
        yield from ()

    def finish(self) -> Flow[None]:
        """There are no more rows."""
        yield from ()


class Buffer(Sink):
    """Keeps rows: all of them, or the first `limit`."""

    def __init__(self, limit: float = math.inf) -> None:
        self.items: list[Item] = []
        self._limit = limit

    def want(self) -> float:
        return self._limit - len(self.items)

    def push(self, items: list[Item]) -> Flow[None]:
        self.items += items if self._limit == math.inf else items[: int(self.want())]
        yield from ()


class Stage(Sink, Generic[N]):
    """Runs one node: receives its source's rows, and pushes its own to its `sinks`.

    Subclasses override `take` and `end`. One with no source does its work in `end`.
    """

    sends = False
    feeds_write = False
    """Whether its rows reach a write, as its source or in a value."""
    needs_raw = True
    """Whether anything may read the JSON that its rows came in, beyond their fields."""

    def __init__(self, run: RunContext, index: int, node: N) -> None:
        self.run = run
        self.index = index
        self.node = node
        self.sinks: list[Sink] = []
        self.catalog = run.catalog_of(index, node)

    def column(self, operand: Operand) -> Column:
        return Column(operand, self.catalog, self.node["at"])

    def items(self, records: Iterable[Record], entity: Entity) -> list[Item]:
        converters = self.run.converters(self.catalog["id"], entity)
        if self.node.get("as_text") and (decode := converters.decode_base64):
            return [Item(decode(r.fields), r, converters) for r in records]
        return items_of(records, converters)

    def prepare(self) -> None:
        """Called before any rows come, once the values that it needs are known."""

    def take(self, items: list[Item]) -> Flow[None]:
        return self.emit(items)

    def end(self) -> Flow[None]:
        yield from ()

    def want(self) -> float:
        return self.demand()

    def demand(self) -> float:
        """The most rows that any of its sinks wants."""
        if self.run.traffic.stopped:
            return 0
        return max(sink.want() for sink in self.sinks)

    def fetches(self) -> bool:
        return self.sends or any(sink.fetches() for sink in self.sinks)

    def push(self, items: list[Item]) -> Flow[None]:
        return self._placed(self.take(items))

    def finish(self) -> Flow[None]:
        if not self.run.traffic.stopped:
            yield from self._placed(self.end())
        yield from _each([(sink, sink.finish()) for sink in self.sinks])

    def emit(self, items: list[Item]) -> Flow[None]:
        if items:
            yield from _each([(s, s.push(items)) for s in self.sinks if s.want() > 0])

    def chunks(self, items: list[Item]) -> Iterator[list[Item]]:
        """Rows that each cost a request, no more at a time than are still wanted."""
        at = 0
        while at < len(items) and (size := int(min(self.demand(), _CHUNK))):
            yield items[at : at + size]
            at += size

    def _placed(self, flow: Flow[None]) -> Flow[None]:
        try:
            yield from flow
        except (PlasmError, BudgetExceeded) as error:
            self.run.traffic.stopped = True
            failure = placed(error, self.node["at"])
            raise failure from failure.__cause__
        except RecursionError:
            self.run.traffic.stopped = True
            message = "A value nests too deeply for this step."
            raise fault("budget_exceeded", self.node["at"], message) from None


def _each(work: list[tuple[Sink, Flow[None]]]) -> Flow[None]:
    """Do the work of several sinks, overlapping that of those which send requests."""
    overlapping = []
    for sink, flow in work:
        if len(work) > 1 and sink.fetches():
            overlapping.append(flow)
        else:
            yield from flow
    yield from gather(overlapping)


MAX_ROWS_IN_MEMORY = 10_000
"""Beyond this many, rows wait in a temporary file that has no name."""


class Spool(Sink):
    """Holds rows for a later wave, in a temporary file if there are many."""

    def __init__(self) -> None:
        self._items: list[Item] = []
        self._file: IO[bytes] | None = None
        self._spills = 0
        self._converters: Converters | None = None

    def push(self, items: list[Item]) -> Flow[None]:
        self._items += items
        if len(self._items) > MAX_ROWS_IN_MEMORY:
            import tempfile

            try:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                rows = [(i.sent, i.record, i.derived_from) for i in self._items]
                pickle.dump(rows, self._file)
                self._file.flush()
            except OSError as error:
                raise BudgetExceeded(f"Rows cannot be set aside: {error}.") from None
            self._converters = self._items[0].converters  # They are one node's rows.
            self._items, self._spills = [], self._spills + 1
        yield from ()

    def batches(self) -> Iterator[list[Item]]:
        """The rows, in order. It may be called once."""
        if self._file:
            self._file.seek(0)
            for _ in range(self._spills):
                yield [
                    Item(sent, record, self._converters, derived_from)
                    for sent, record, derived_from in pickle.load(self._file)
                ]
        items, self._items = self._items, []
        if items:
            yield items

    def close(self) -> None:
        if self._file:
            self._file.close()
