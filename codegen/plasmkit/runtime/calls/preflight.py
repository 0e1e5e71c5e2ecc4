"""The reads that come before a write. If one fails, the write is not sent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..._errors import ArgumentError, DecodeError
from ...values.documents import MISSING, dig, same_text
from ...values.text import excerpt
from ..decode.records import Record
from ..net.effects import Flow
from ..net.exchange import Channel
from ..operation import Operation
from ..request.expressions import NOTHING, Variables, is_null
from .reads import read_all

if TYPE_CHECKING:
    from ...ir import preflight as ir


class Preflight:
    """Runs a write's steps, adding what they find to `variables`."""

    def __init__(
        self, channel: Channel, operation: Operation, variables: Variables
    ) -> None:
        self._channel = channel
        self._operation = operation
        self._label = operation.name
        self._variables = variables
        self._fetched: dict[str, Record] = {}

    def run(self) -> Flow[Record | None]:
        """Gives the row that makes the write needless, if a step finds one."""
        for step in self._operation.capability["preflight"]:
            match step["kind"]:
                case "target":
                    yield from self._target(step)
                case "reference":
                    yield from self._reference(step)
                case "pick":
                    yield from self._pick(step)
                case "labels":
                    yield from self._labels(step)
                case "exists":
                    if existing := (yield from self._existing(step)):
                        return existing
        return None

    def _read(self, capability: str, given: Mapping[str, Any]) -> Flow[list[Record]]:
        read = self._operation.api.operation(capability)
        return read_all(self._channel, read, read.binder.adapt(given, self._variables))

    def _target(self, step: ir.TargetStep) -> Flow[None]:
        key = self._operation.binder.key_in(self._variables)
        [row] = yield from self._read(step["get"], key)
        self._fetched[step["prefix"]] = row
        for name, value in row.fields.items():
            self._bind(f"{step['prefix']}_{name}", value)

    def _reference(self, step: ir.ReferenceStep) -> Flow[None]:
        if is_null(value := self._variables.get(step["argument"])):
            return
        entity = self._operation.api.operation(step["get"]).decoder.entity
        key = {entity["id_field"]: value}
        if isinstance(value, str) and "/" in value and len(entity["key"]) > 1:
            key = dict(zip(entity["key"], value.split("/", 1), strict=False))
        [row] = yield from self._read(step["get"], key)
        self._merge(step["merge"], row)

    def _pick(self, step: ir.PickStep) -> Flow[None]:
        if step["when"] is not None and is_null(self._variables.get(step["when"])):
            return
        if is_null(wanted := self._variables.get(step["equals"])):
            raise ArgumentError(f"{self._label}: `{step['equals']}` needs a value")
        scope = {name: self._source(source) for name, source in step["scope"].items()}
        rows = yield from self._read(step["query"], scope)
        row = self._only(rows, step["field"], step["equals"], wanted)
        self._merge(step["merge"], row)

    def _labels(self, step: ir.LabelsStep) -> Flow[None]:
        add, remove = (self._names(step[which]) for which in ("add", "remove"))
        if add is None and remove is None:
            return
        current = self._source(step["current"])
        nodes = current if isinstance(current, list) else dig(current, ["nodes"])
        ids = [dig(node, ["id"]) for node in nodes] if isinstance(nodes, list) else None
        if ids is None or MISSING in ids:
            raise DecodeError(f"{self._label}: the row's present labels are unknown")
        known = yield from self._read(step["lookup"], {})
        ids += [_id(self._only(known, "name", step["add"], name)) for name in add or []]
        gone = [_id(row) for name in remove or [] for row in _like(known, "name", name)]
        kept = [id for id in ids if id not in gone]
        self._variables[step["variable"]] = list(dict.fromkeys(kept))

    def _existing(self, step: ir.ExistsStep) -> Flow[Record | None]:
        identity = {name: self._variables.get(name) for name in step["identity"]}
        rows = yield from self._read(step["query"], identity)
        for name, value in identity.items():
            if not is_null(value):
                rows = [r for r in rows if same_text(r.fields.get(name, value), value)]
        if rows and step["on_exists"] == "fail":
            names = " and ".join(f"`{name}`" for name in identity)
            raise ArgumentError(
                f"{self._label}: a row with this {names} already exists"
            )
        return rows[0] if rows else None

    def _names(self, argument: str) -> list[Any] | None:
        if is_null(value := self._variables.get(argument)):
            return None
        return value if isinstance(value, list) else [value]

    def _only(
        self, rows: list[Record], field: str, argument: str, wanted: Any
    ) -> Record:
        if len(found := _like(rows, field, wanted)) == 1:
            return found[0]
        message = f"{self._label}: `{argument}`: "
        if found:
            message += f"{len(found)} rows have the {field} {wanted!r}"
        else:
            there = excerpt([row.fields.get(field) for row in rows], 200)
            message += f"no row has the {field} {wanted!r}; there are {there}"
        raise ArgumentError(message)

    def _source(
        self, source: ir.FromArgument | ir.FromEarlier | ir.FromConstant
    ) -> Any:
        if source["kind"] == "argument":
            return self._variables.get(source["name"])
        if source["kind"] == "literal":
            return source["value"]
        row = self._fetched[source["prefix"]]
        # A reference field holds only an id, so its members are in the row's JSON.
        for place in (row.fields, row.raw):
            if (value := dig(place, source["path"])) is not MISSING:
                return value
        path = ".".join(source["path"])
        raise DecodeError(f"{self._label}: the row read beforehand has no `{path}`")

    def _merge(self, merge: dict[str, str], row: Record) -> None:
        for variable, field in merge.items():
            if field not in row.fields:
                raise DecodeError(
                    f"{self._label}: the row read beforehand has no `{field}`"
                )
            self._bind(variable, row.fields[field])

    def _bind(self, variable: str, value: Any) -> None:
        # Only a caller's own null is sent, since a null may clear something.
        self._variables[variable] = NOTHING if value is None else value


def _like(rows: list[Record], field: str, wanted: Any) -> list[Record]:
    return [row for row in rows if same_text(row.fields.get(field), wanted)]


def _id(row: Record) -> Any:
    return row.fields.get("id", row.id)
