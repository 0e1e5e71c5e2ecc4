"""State shared by one run's stages: its connections, checked holes and values."""

from __future__ import annotations

import calendar
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from ...errors import PlasmError
from ...ir.plan_walk import CURRENT_ROW, is_blank
from ...values import dates
from ...values.dates import instant
from ...values.documents import flat_text
from ..arguments import OMIT
from ..arguments.checks import compile_check
from ..calls.operation import Api, Operation
from ..connection import Connection
from ..decode.records import Record
from ..http.effects import Flow
from ..http.errors import mask
from ..http.retry import HttpSession
from ..request.expressions import Variables
from .converters import Converters
from .errors import HoleError, fault, hole_error
from .predicates import is_day
from .prepared import PlannedCall, PreparedPlan
from .rows import Column, Item
from .traffic import RequestTracker, TrackedSession

if TYPE_CHECKING:
    from ...ir.catalog import Catalog, Entity
    from ...ir.plan import (
        Call,
        Cell,
        ColumnValue,
        Converted,
        HoleValue,
        Hop,
        Identity,
        Node,
        RelativeDate,
        Root,
        Value,
    )
    from ...ir.types import RefType, ValueType


@contextmanager
def masked(connections: Mapping[str, Connection]) -> Iterator[None]:
    """Masks the connections' secrets in an error, which may quote a hole's value."""
    try:
        yield
    except PlasmError as error:
        for connection in connections.values():
            mask(error, secrets := connection.session.options.secrets)
            if isinstance(error, HoleError):
                error.reason = secrets.scrub_message(error.reason)
        raise


class WriteCall(NamedTuple):
    """Call `number`, counting from 1, of the `total` that the plan's `node` makes."""

    node: int
    number: int
    total: int
    session: HttpSession
    operation: Operation
    variables: Variables


class RunContext:
    """The state of one run: its connections, hole values and finished nodes' rows."""

    writer: Callable[[WriteCall], Flow[list[Record]]] | None = None
    """If set, this makes each write, and gives its rows."""

    def __init__(
        self,
        prepared: PreparedPlan,
        connections: Mapping[str, Connection],
        holes: Mapping[str, Any],
        max_requests: int | None,
        now: datetime | None,
    ) -> None:
        self.prepared, self.plan = prepared, prepared.plan
        self._connections = connections
        self.apis = {name: c.api for name, c in connections.items()}
        budgets = (c.session.options.max_requests for c in connections.values())
        self.traffic = RequestTracker(
            min(budgets) if max_requests is None else max_requests
        )
        self.readers = self._sessions(fresh=False)
        self.rows: dict[int, list[Item]] = {}
        """The rows of each finished node that a value or a template uses."""
        self.data: dict[int, Any] = {}
        self.calls: dict[int, PlannedCall] = {}
        """What the dry run found of each call."""
        self.completed: list[str] = []
        self.case_misses: dict[str, int] = {}
        """By column, how many rows a `~` on it missed only by the case of letters."""
        self.ignored: dict[int, str] | None = None
        """If set, each list that feeds no write notes here why it would have been refused."""
        self._row_catalogs = prepared.row_catalogs
        self._catalogs = prepared.value_catalogs
        self._holes = _bind_holes(prepared, self.apis, holes)
        self.nulls = {name for name, value in holes.items() if value is None}
        """The holes that are set to null."""
        self._now = now.astimezone(UTC) if now else datetime.now(UTC)
        # A wrong hole must stop the run before an earlier write, too.
        for index, step, arguments in prepared.selections:
            _require_sent(step, self.values(index, arguments))

    @cached_property
    def writers(self) -> dict[str, TrackedSession]:
        return self._sessions(fresh=True)

    def _sessions(self, *, fresh: bool) -> dict[str, TrackedSession]:
        return {
            name: TrackedSession(each.session, self.traffic, fresh=fresh)
            for name, each in self._connections.items()
        }

    def for_steps(self, index: int) -> RunContext:
        """This run, with the steps of the `nest` at `index` as its plan's last nodes."""
        inner, nodes = copy(self), list(self.plan["nodes"])
        nest = nodes[index]
        assert nest["op"] == "nest"
        source = nest["source"] if nest["start"] == CURRENT_ROW else nest["start"]
        for step in nest["steps"]:
            nodes.append(cast("Node", {**step, "source": source}))
            source = len(nodes) - 1
        root = cast("Root", {"node": source})
        inner.plan = {**self.plan, "nodes": nodes, "roots": [root]}
        inner._catalogs = self._catalogs + [self._catalogs[index]] * len(nest["steps"])
        outer = {CURRENT_ROW: self._row_catalogs[nest["source"]]}
        inner._row_catalogs = self._row_catalogs | outer
        return inner

    def for_row(self, row: Item) -> RunContext:
        """This run, in which `row` is the only one of the node `CURRENT_ROW`."""
        inner = copy(self)
        inner.rows = self.rows | {CURRENT_ROW: [row]}
        inner.ignored = None if self.ignored is None else {}
        return inner

    def catalog_of(self, index: int, node: Node) -> Catalog:
        """The catalog that explains the types in a node."""
        return self.apis[str(node.get("catalog") or self._catalogs[index])].catalog

    def converters(self, catalog: str, entity: Entity) -> Converters:
        """How the columns of an entity's rows are converted."""
        api, name = self.apis[catalog], entity["name"]
        if name not in api.converters:
            api.converters[name] = Converters(api.json_decoder, entity)
        found: Converters = api.converters[name]
        return found

    def arguments(
        self, index: int, node: Call | Hop, row: Item | None = None
    ) -> dict[str, Any]:
        """A node's arguments. Raises if they contradict its key, or would widen a write."""
        for agreement in node.get("agreements", ()) if node["op"] == "call" else ():
            first, second = (self.value(index, v, row) for v in agreement["values"])
            if second is not OMIT and _spelled(first) != _spelled(second):
                name = agreement["name"]
                message = f"`{name}` differs from the key that is already given."
                raise fault("bad_identity", agreement["at"], message, "Leave it out.")
        arguments = self.values(index, node["arguments"], row)
        if "feeds_write" in node:
            _require_sent(node, arguments)
        return arguments

    def values(
        self, index: int, values: Mapping[str, Value], row: Item | None = None
    ) -> dict[str, Any]:
        """Named values of the node `index`, less those that are unset holes."""
        found = ((name, self.value(index, v, row)) for name, v in values.items())
        return {name: value for name, value in found if value is not OMIT}

    def value(self, index: int, value: Value, row: Item | None = None) -> Any:
        """A value of the node `index`, or `OMIT` for an unset hole. `row` is `_`."""
        found = self._value(index, value, row)
        if "not_null" in value:
            paths = cast("list[list[str]]", value.get("not_null"))
            if any(_is_null_at(found, path) for path in paths):
                raise fault(
                    "type_mismatch",
                    self.plan["nodes"][index]["at"],
                    f"Arithmetic gave null{f' for {row.name()}' if row else ''}, from a"
                    " null operand or a division by zero, so this write was not sent.",
                    "Leave such rows out first, as in `.filter{field!=null}`.",
                )
        return found

    def _value(self, index: int, value: Value, row: Item | None) -> Any:
        match value["kind"]:
            case "formula" | "function":
                from .arithmetic import evaluate

                return evaluate(value, lambda side: self._value(index, side, row))
            case "constant":
                return value["value"]
            case "hole":
                return self._holes.get(id(value), OMIT)
            case "date":
                return dates.to_wire(_moved(self._now, value), value["format"])
            case "data":
                return self.data[value["node"]]
            case "cell":
                item = self._row(value, row)
                if value["path"]:
                    return _cell(item, value)
                names = value["columns"] or [
                    c for c in item.sent if c not in self.prepared.nested
                ]
                return {name: item.get(name) for name in names}
            case "column":
                return self._column(index, value, row)
            case "identity":
                item = self._row(value, row)
                assert item.record and item.entity
                key = {item.entity["id_field"]: item.record.id}
                key |= item.record.whole_key(item.entity, item.name())
                return key if value["part"] is None else key[value["part"]]
            case "converted":
                return self._converted(index, value, row)
            case "text":
                pieces = (self.value(index, piece, row) for piece in value["pieces"])
                return "".join(flat_text(p) for p in pieces if p is not None)
            case "list":
                items = [self.value(index, item, row) for item in value["items"]]
                given = [item for item in items if item is not OMIT]
                if not value["flatten"]:
                    return given
                return [e for item in given for e in item or ()] if given else OMIT
            case "object":
                base = value["base"] and self.value(index, value["base"], row)
                members = self.values(index, value["members"], row)
                if not members and value.get("implied"):
                    return OMIT
                return base | members if isinstance(base, dict) else members
            case "wrapped":
                found = self.value(index, value["value"], row)
                if not isinstance(found, list):
                    return found
                return [{value["key"]: element} for element in found]

    def _column(self, index: int, value: ColumnValue, row: Item | None) -> list[Any]:
        node = value["node"]
        name = self._catalogs[index] if node is None else self._row_catalogs[node]
        catalog = self.apis[name].catalog
        column = Column(value["operand"], catalog, value["at"])
        items = self.rows[node] if node is not None else [row] if row else []
        return [member for item in items for member in column.members(item)]

    def _row(self, value: Cell | Identity, row: Item | None) -> Item:
        if value["node"] is None:
            assert row is not None
            return row
        if len(rows := self.rows[value["node"]]) != 1:
            label = self.plan["nodes"][value["node"]]["label"]
            name = f"`{label}`" if label else "The receiver"
            message = f"{name} has {len(rows)} rows, where exactly one is needed."
            raise fault("not_singleton", value["at"], message)
        return rows[0]

    def _converted(self, index: int, value: Converted, row: Item | None) -> Any:
        found = self.value(index, value["value"], row)
        try:
            if found is None and not value["nullable"]:
                raise ValueError("it is null")
            if found is None or found is OMIT:
                return found
            api = self.apis[self._catalogs[index]]
            if "against" in value:
                return _compared(found, value, api)
            type, spread, source = value["type"], value["spread"], value["source"]
            return compile_check(
                type, api, spread=spread, from_row=True, source=source
            )(found)
        except ValueError as error:
            message = f"This value does not fit: {error}."
            raise fault("type_mismatch", value["at"], message) from None


def _cell(item: Item, cell: Cell) -> Any:
    """One value of a row. A path through a list would give several, and is refused."""
    first, *keys = cell["path"]
    value = item.get(first)
    for key in keys:
        if isinstance(value, list) and value:
            place = f"`{'.'.join(cell['path'])}` of {item.name()}"
            message = f"{place} cannot be used: a list has no member `{key}`."
            raise fault("type_mismatch", cell["at"], message)
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_null_at(value: Any, path: list[str]) -> bool:
    if isinstance(value, list):
        return any(_is_null_at(element, path) for element in value)
    if path and isinstance(value, dict):
        return path[0] in value and _is_null_at(value[path[0]], path[1:])
    return value is None and not path


def _compared(found: Any, value: Converted, api: Api) -> Any:
    """A row's date, time or compound reference, for a test of such a column."""
    if (column := value["against"])["type"] == "ref":
        return key_to_compare(found, column, api)
    # A whole number with no format of its own is in the column's unit.
    own = column["format"] if column["type"] == "date" else "rfc3339"
    format = value["source"] or (own if isinstance(found, int) else "rfc3339")
    if (moment := instant(found, format)) is None:
        raise ValueError("expected a date")
    is_bare = format == "iso8601_date" or is_day(found)
    return dates.to_wire(moment, "iso8601_date" if is_bare else "rfc3339")


def _require_sent(node: Call | Hop, arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if is_blank(value):
            message = (
                f"`{name}` selects rows for a write, so it cannot be null or empty."
            )
            raise fault("type_mismatch", node["at"], message)


def _spelled(key: Any) -> Any:
    """A key as it is sent, where 7 and "7" are the same."""
    if isinstance(key, dict):
        return {name: _spelled(part) for name, part in key.items()}
    return None if key is None else flat_text(key)


def _moved(now: datetime, date: RelativeDate) -> datetime:
    if date["anchor"] != "now":
        now = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if date["anchor"] == "year":
        now = now.replace(month=1, day=1)
    year, month = divmod(now.year * 12 + now.month - 1 + date["months"], 12)
    day = min(now.day, calendar.monthrange(year, month + 1)[1])
    return now.replace(year, month + 1, day) + timedelta(days=date["days"])


def _bind_holes(
    prepared: PreparedPlan, apis: Mapping[str, Api], given: Mapping[str, Any]
) -> dict[int, Any]:
    """What is sent for each use of a hole that is set, by the `id` of that use."""
    for name in given:
        if name not in prepared.holes:
            near = get_close_matches(name, list(prepared.holes), 1)
            correction = f"Did you mean `{near[0]}`?" if near else None
            message = f"The program has no hole `${name}`."
            raise fault("unknown_argument", (1, 1), message, correction)

    bound = {}
    for use, catalog in prepared.hole_uses:
        if (value := given.get(use["name"], OMIT)) is not OMIT:
            bound[id(use)] = _checked(use, value, apis[catalog])
        elif use["required"]:
            raise hole_error(use, None)
    return bound


def _hole_to_compare(value: Any, column: ValueType, api: Api) -> Any:
    """A caller's date, time or compound reference, for a test of such a column."""
    if column["type"] == "ref":
        return key_to_compare(value, column, api)
    if not isinstance(value, datetime):
        return dates.to_wire(value, "iso8601_date")
    is_naive = column.get("format") == "iso8601_naive_datetime"
    return dates.to_wire(value, "iso8601_naive_datetime" if is_naive else "rfc3339")


def key_to_compare(value: Any, type: RefType, api: Api) -> dict[str, Any]:
    """The id and the parts of a compound reference, so far as the value has them."""
    id_field = api.catalog["entities"][type["target"]]["id_field"]
    try:
        key: dict[str, Any] = compile_check(type, api, spread=True)(value)
    except ValueError:
        return {id_field: compile_check(type, api)(value)}
    with suppress(ValueError):
        key.setdefault(id_field, compile_check(type, api)(value))
    return key


def _checked(use: HoleValue, value: Any, api: Api) -> Any:
    try:
        if value is not None and "against" in use:
            if use["type"]["type"] == "array":
                each = value if isinstance(value, list | tuple) else [value]
                return [_hole_to_compare(v, use["against"], api) for v in each]
            return _hole_to_compare(value, use["against"], api)
        if value is not None:
            return compile_check(use["type"], api, spread=use["spread"])(value)
        if not use["nullable"]:
            raise ValueError("it cannot be null")
    except ValueError as error:
        raise hole_error(use, str(error)) from None
    return None
