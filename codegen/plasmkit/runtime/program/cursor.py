"""A cursor over one list, which can be saved as JSON and resumed by another process."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

from ...errors import PlasmError
from ...ir.plan_walk import map_tests
from ..arguments.references import JoinedKey, join_key
from ..decode.records import Record
from ..http.effects import WIDTH, Flow, Producer, gather, pull
from ..pagination.history import History
from ..pagination.pages import Batch, Position
from . import io_stages, transforms
from .context import RunContext
from .errors import BudgetExceeded, placed
from .execute import STAGES
from .recheck import rechecks, refusal
from .rows import Item
from .stage import Buffer, Sink

if TYPE_CHECKING:
    from ...ir.plan import Node

STATELESS_STEPS = ("filter", "limit", "complete", "lookup")
"""What a walk's rows may pass through. None of these needs to remember earlier rows."""


class ListCursor:
    """Reads one list, from a call or a hop, through the steps after it. It never writes."""

    def __init__(self, run: RunContext, saved: Mapping[str, Any], writes: str) -> None:
        """`saved` comes from `save`. `run` supplies only connections and a request
        budget.

        `writes` is any text that changes whenever the caller writes, in any process.
        """
        self.nodes = saved["nodes"]
        self._parent = saved["parent"] and load_record(saved["parent"])
        self._position = Position(*saved["position"] or [{}])
        self._writes = writes
        self._history = History(
            run.readers[self.nodes[0]["catalog"]].writes, stored=True
        )
        if history := saved.get("history"):
            self._history.load(history, written_elsewhere=saved["writes"] != writes)
        self._ended: bool = saved["ended"]
        self._used: int = saved["used"]
        """How many of the rows that the parent embeds have been taken."""
        self._waiting = [load_record(record) for record in saved["waiting"]]
        self._complete: Callable[[Record], Flow[Record]] | None = None
        self._stream: Producer[Batch[Record]] | None = None

        lister = self.nodes[0]
        self._stages = [
            STAGES[node["op"]](run, 0, {"catalog": lister["catalog"], **node})
            for node in self.nodes
        ]
        self._found = Buffer()
        sinks: list[Sink] = [*self._stages[1:], self._found]
        for stage, sink in zip(self._stages, sinks, strict=True):
            stage.sinks.append(sink)
        self._head = sinks[0]
        self._drops = any(node["op"] == "filter" for node in self.nodes)
        self._entity = io_stages.entity_of(run, lister)
        sent, catalog = run.values(0, lister["arguments"]), self._stages[0].catalog
        self._checks = rechecks(lister, sent, catalog, self._entity)
        self.ignored: str | None = None
        """Why the rows taken would be refused for a write, if they would."""

    @classmethod
    def begin(
        cls, run: RunContext, chain: list[int], parent: Item | None, writes: str
    ) -> Self:
        """A cursor over the nodes `chain` of the run's plan, whose inputs must have run.

        `parent` is the one row of the first node's source, if it has a source.
        """
        nodes = [_fixed(run, i, run.plan["nodes"][i], parent) for i in chain]
        record = parent.record if parent and nodes[0]["op"] == "hop" else None
        saved = {
            "nodes": nodes,
            "parent": record and dump_record(record),
            "waiting": [],
        }
        return cls(run, {**saved, "position": None, "ended": False, "used": 0}, writes)

    def take(self, wanted: int) -> Flow[list[Item]]:
        """Reads at least `wanted` rows, or all that are left. Call it only once.

        It looks ahead far enough that `save` returns a state only if more rows exist,
        unless it returned more than `wanted`.
        """
        try:
            for stage in self._stages:
                stage.prepare()
            while self._goes_on() and (short := wanted - len(self._found.items)) >= 0:
                if not self._waiting:
                    yield from self._fetch()
                    if self._complete is None and not self._head.fetches():
                        yield from self._feed(len(self._waiting))
                elif short or self._drops:
                    yield from self._feed(max(short, WIDTH * self._drops))
                else:
                    break
        except (PlasmError, BudgetExceeded) as error:
            failure = placed(error, self.nodes[0]["at"])
            raise failure from failure.__cause__
        return self._found.items

    def save(self, mask: Callable[[Any], Any]) -> dict[str, Any] | None:
        """The JSON to resume from, or None if the list has ended. `mask` hides secrets."""
        if not self._goes_on():
            return None
        nodes = [
            (
                node | {"count": _constant(stage.left)}
                if isinstance(stage, transforms.Limit)
                else node
            )
            for node, stage in zip(self.nodes, self._stages, strict=True)
        ]
        # Rows that the parent embeds are found there again, with the way to complete them.
        again = self._complete is not None
        # A server may echo a key in its link to the next page. Such a position is not
        # kept: the list is read again from its start, as after a write, less the rows given.
        position = self._position.as_json()
        is_secret = self._history.begun and mask(position) != position
        return {
            "nodes": nodes,
            "parent": self._parent and dump_record(self._parent, mask),
            "position": None if is_secret else position,
            "history": self._history.save() if self._history.begun else None,
            "writes": None if is_secret else self._writes,
            "ended": self._ended and not again,
            "used": self._used,
            "waiting": [] if again else [dump_record(r, mask) for r in self._waiting],
        }

    def _goes_on(self) -> bool:
        return self._head.want() > 0 and (bool(self._waiting) or not self._ended)

    def _fetch(self) -> Flow[None]:
        if self._stream is None:
            lister = self._stages[0]
            assert isinstance(lister, io_stages.Read | io_stages.Hop)
            parent = Item(self._parent.fields, self._parent) if self._parent else None
            self._position.history = self._history
            self._stream = lister.open(parent, self._position)
        batch = yield from pull(self._stream)
        self._ended = batch is None or batch.following is None
        if batch is not None:
            self._waiting, self._complete = batch.rows[self._used :], batch.complete
            self._position = batch.following or Position({})

    def _feed(self, count: int) -> Flow[None]:
        if self._complete is not None:
            count = int(min(count, self._head.want()))
        records, self._waiting = self._waiting[:count], self._waiting[count:]
        if self._complete is not None:
            self._used += len(records)
            records = yield from gather([self._complete(r) for r in records])
        items = self._stages[0].items(records, self._entity)
        if self.ignored is None and (error := refusal(self._checks, items)):
            self.ignored = error.message
        yield from self._head.push(items)


def _constant(value: Any) -> dict[str, Any]:
    return {"kind": "constant", "value": value}


def _constants(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _constant(value) for name, value in values.items()}


def _fixed(run: RunContext, index: int, node: Node, row: Item | None) -> dict[str, Any]:
    """The node with each value worked out, so that it needs no other node."""

    def test(given: Any) -> Any:
        return given | {"value": _constant(run.value(index, given["value"], row))}

    fixed: dict[str, Any] = {**node, "source": None}
    match node["op"]:
        case "call":
            fixed["key"] = _constants(run.values(index, node["key"], row))
            fixed["arguments"] = _constants(run.arguments(index, node, row))
            fixed["agreements"] = []
            if "match" in node:
                fixed["match"] = {**node["match"], "test": test(node["match"]["test"])}
        case "hop":
            fixed["arguments"] = _constants(run.arguments(index, node))
        case "filter":
            fixed["tests"] = map_tests(test, node["tests"])
        case "limit":
            fixed["count"] = _constant(run.value(index, node["count"]))
    return fixed


def dump_record(
    record: Record, mask: Callable[[Any], Any] = lambda it: it
) -> dict[str, Any]:
    variables = record.variables.items()
    return {
        "id": mask(record.id),
        "fields": mask(record.fields),
        "raw": mask(record.raw),
        "capability": record.capability,
        "variables": mask(dict(variables)),
        "joined": {k: mask(v.parts) for k, v in variables if isinstance(v, JoinedKey)},
        "linked": {
            k: [dump_record(r, mask) for r in v] for k, v in record.linked.items()
        },
    }


def load_record(saved: Mapping[str, Any]) -> Record:
    joined = {name: join_key(parts) for name, parts in saved["joined"].items()}
    return Record(
        saved["id"],
        saved["fields"],
        saved["raw"],
        saved["capability"],
        saved["variables"] | joined,
        {name: list(map(load_record, rows)) for name, rows in saved["linked"].items()},
    )
