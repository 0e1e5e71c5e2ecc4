"""Reads the rows that a plan's writes use, and pins them so that the run uses just those.

Pinned rows are stored as JSON with the plan. They have no secrets, and only the columns
that the rest of the plan can use.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..ir.plan_walk import feeders, inputs_of, source_of
from ..runtime.decode.records import Record
from ..runtime.http.effects import Flow
from ..runtime.program.context import RunContext
from ..runtime.program.cursor import dump_record, load_record
from ..runtime.program.errors import fault
from ..runtime.program.execute import Dataflow, dry_run
from ..runtime.program.prepared import PreparedPlan, Schedule
from ..runtime.program.rows import Item, Origin
from ..values.documents import dumps
from .analysis import PlanAnalysis, catalogs_in, data_node, pages_in, with_page
from .connections import ApiConnections
from .redaction import Mask
from .results import Pages, case_note

if TYPE_CHECKING:
    from ..ir.plan import Node, Plan, Root

MAX_PINNED_ROWS = 10_000
MAX_PINNED_BYTES = 8 * 1024 * 1024
_NARROW = "Narrow the query, or write in batches with `.limit(n)`."

Pins: TypeAlias = dict[str, Any]
"""By a node's index, its `rows`, and its `value` if it has one."""


class Targets(NamedTuple):
    """The `rows` and the values (`data`) of the pinned nodes, and their stored form."""

    rows: dict[int, list[Item]]
    data: dict[int, Any]
    pins: Pins
    notes: list[str]


class TargetReader:
    """Runs the part of a plan that its writes use and that follows no write."""

    def __init__(
        self, plan: Plan, apis: ApiConnections, now: datetime, pages: Pages
    ) -> None:
        self._plan, self._apis, self._handles = plan, apis, pages
        self._shapes = PlanAnalysis(plan, apis.catalogs)
        self._feeders = feeders(plan["nodes"], self._shapes.writes)
        self._early = self._feeders - self._shapes.late.keys()
        self._pages = pages_in(plan, pages)
        connections = apis.connections(catalogs_in(plan, self._pages))
        self.mask = Mask(connections.values())
        self._run = RunContext(
            PreparedPlan(plan, connections), connections, {}, None, now
        )

    @property
    def sends(self) -> bool:
        """Whether `read` may send a request."""
        return any(self._shapes.sends(index) for index in self._early)

    def read(self) -> Targets:
        """Raises `ProgramError` if a read fails, or its rows cannot be pinned."""
        run, nodes = self._run, self._plan["nodes"]
        dry_run(run)
        later = (self._feeders | self._shapes.writes) - self._early
        used = {index for user in later for index in inputs_of(nodes[user])}
        wanted = sorted(used & self._early - run.data.keys())
        if not wanted:
            return Targets({}, {}, {}, [])
        rows = self._apis.run(self._rows(wanted), run.traffic)
        pins, room = {}, MAX_PINNED_BYTES
        for index in wanted:
            pins[str(index)] = pin = self._pin(index, rows[index], later)
            if (room := room - len(dumps(pin, ensure_ascii=True))) < 0:
                size = f"{MAX_PINNED_BYTES >> 20} MiB"
                message = f"The rows for the writes take more than {size} to store."
                raise fault("budget_exceeded", nodes[index]["at"], message, _NARROW)
        data = {index: run.data[index] for index in wanted if index in run.data}
        return Targets(rows, data, pins, case_note(run))

    def _rows(self, wanted: list[int]) -> Flow[dict[int, list[Item]]]:
        plan, run = self._plan, self._run
        nodes = [
            node if index in self._early else data_node(node, [])
            for index, node in enumerate(plan["nodes"])
        ]
        for index, page in self._pages.items():
            if index in self._early:
                yield from page.fill(run, self.mask, self._handles)
                if page.ignored:
                    raise fault("filter_ignored", nodes[index]["at"], page.ignored)
                nodes = with_page(nodes, index, page, self.mask)
        roots: list[Root] = [{**plan["roots"][0], "node": index} for index in wanted]
        run.plan = {**plan, "nodes": nodes, "roots": roots}
        schedule = Schedule(run.plan, set())
        network = Dataflow(run, schedule, feeding=self._early, most=MAX_PINNED_ROWS + 1)
        yield from network.run()
        return {i: kept.items for i, kept in zip(wanted, network.results, strict=True)}

    def _pin(self, index: int, items: list[Item], later: set[int]) -> dict[str, Any]:
        """`later` has the writes, and the nodes that feed them as the plan runs."""
        nodes, at = self._plan["nodes"], self._plan["nodes"][index]["at"]
        if len(items) > MAX_PINNED_ROWS:
            message = f"A plan's writes can use at most {MAX_PINNED_ROWS} rows."
            raise fault("budget_exceeded", at, message, _NARROW)
        users = {i for i, node in enumerate(nodes) if index in inputs_of(node)}
        pin = self._dump(index, items, _columns_used(nodes, index, users & later))
        # The masked text would be written in place of the real one.
        # A page handle's rows were masked when they were stored.
        stored: dict[str, Any] = self.mask.stored(pin)
        is_changed = self._apis.secrets.reveal_in(stored) != pin
        if is_changed or (self._pages and self.mask.was_masked(pin)):
            message = "A value that a write would use holds one of the APIs' secrets."
            raise fault("type_mismatch", at, message, "Leave that field out.")
        roots = {root["node"] for root in self._plan["roots"]}
        if index in roots or users - later - self._early:
            stored = self.mask.stored(self._dump(index, items, None))
        return stored

    def _dump(
        self, index: int, items: list[Item], columns: set[str] | None
    ) -> dict[str, Any]:
        run = self._run
        pin = {"rows": [_dump_row(run, item, columns) for item in items]}
        return pin | {"value": run.data[index]} if index in run.data else pin


def restore(run: RunContext, pins: Pins) -> dict[int, list[Item]]:
    """The pinned rows by node. Pinned values are put in the run."""
    run.data |= {int(i): pin["value"] for i, pin in pins.items() if "value" in pin}
    return {int(i): [_load_row(run, r) for r in pin["rows"]] for i, pin in pins.items()}


def _columns_used(nodes: list[Node], index: int, users: set[int]) -> set[str] | None:
    """The columns of a node that these others read, or None if it may be any."""
    columns = set()
    for user in (nodes[i] for i in users):
        if user["op"] != "call":
            return None
        own = {index, None} if source_of(user) == index else {index}
        for part in _objects([*user.values()]):
            if "op" in part:
                return None
            if "kind" in part and "node" in part and part["node"] in own:
                if part["kind"] != "identity" and not part.get("path"):
                    return None
                columns.update(part.get("path", ())[:1])
    return columns


def _objects(value: Any) -> Iterator[Mapping[str, Any]]:
    """Each object in a part of a plan, but for those in its constants."""
    if isinstance(value, dict) and value.get("kind") != "constant":
        yield value
        value = [*value.values()]
    for part in value if isinstance(value, list) else ():
        yield from _objects(part)


def _dump_row(run: RunContext, item: Item, columns: set[str] | None) -> dict[str, Any]:
    sent, record, entity = item.sent, item.record, item.entity
    if columns is not None:
        kept = {*columns, *entity["key"]} if entity else columns
        sent = {name: value for name, value in sent.items() if name in kept}
        if record:
            fields = {k: v for k, v in record.fields.items() if k in kept}
            record = Record(
                record.id, fields, None, record.capability, record.variables
            )
    row: dict[str, Any] = {} if record and sent == record.fields else {"sent": sent}
    if record:
        row["record"] = dump_record(record)
    if entity:
        name = entity["name"]
        row["entity"] = next(
            [id, name]
            for id, api in run.apis.items()
            if api.converters.get(name) is item.converters
        )
    if origin := item.derived_from:
        row["origin"] = [origin.entity, origin.key, dict(origin.variables)]
    return row


def _load_row(run: RunContext, row: Mapping[str, Any]) -> Item:
    record = load_record(row["record"]) if "record" in row else None
    item = Item(record.fields if record and "sent" not in row else row["sent"], record)
    if "entity" in row:
        id, name = row["entity"]
        item.converters = run.converters(id, run.apis[id].catalog["entities"][name])
    if "origin" in row:
        item.derived_from = Origin(*row["origin"])
    return item
