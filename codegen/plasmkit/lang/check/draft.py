"""The plan under construction: its nodes, labels and holes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from ...ir.operations import GETS, READS
from ...ir.plan_walk import (
    CURRENT_ROW,
    feeders,
    is_blank,
    is_per_row,
    result_of,
    source_of,
    steps_of,
    values_in,
)
from ..errors import Span, fault, shown
from ..limits import MAX_CHAIN, MAX_EXPANSION, MAX_NESTING, MAX_NODES
from ..scope import Scope
from ..syntax import nodes as n
from .arithmetic import refuse_null_results
from .names import Names
from .rows import (
    Cardinality,
    Column,
    Rows,
    RuntimeValue,
    SizeEstimate,
    Slot,
    at,
    entity_rows,
    product,
)
from .types import is_any_json

if TYPE_CHECKING:
    from ...ir.plan import Call, HoleValue, Hop, Lookup, Node, Value
    from ...ir.types import Json, ValueType


class PlanDraft:
    """Collects a plan's nodes, and the rows that each label stands for.

    `labels` has `_` while the right side of `=>` is checked. `literals` has the labels
    that stand for one literal, which is typed where it is used.

    The steps that run for each row are kept apart from `nodes`, numbered from -2 down,
    until a `nest` takes them. `current_row` is the node that a value gives for `_`.
    """

    def __init__(
        self,
        scope: Scope,
        last_uses: Mapping[str, int],
        holes: Holes,
        subquery: Callable[[PlanDraft, n.Chain, str], RuntimeValue],
    ) -> None:
        """`subquery` checks a chain that stands as a value in a catalog."""
        self.subquery = subquery
        self.scope = scope
        self.names = Names(scope)
        self.holes = holes
        self.nodes: list[Node] = []
        self.labels: dict[str, Rows] = {}
        self.literals: dict[str, n.Scalar] = {}
        self._last_uses = last_uses
        self.current_row: int | None = None
        self._steps: dict[int, Node] = {}
        self._depths = {CURRENT_ROW: 0}
        self._unsettled: list[n.Name] = []
        self._reads: dict[tuple[int, str, str], int] = {}
        self._expansion = 0

    def add(self, node: Node, span: Span) -> int:
        source = source_of(node)
        depth = 1 if source is None else self._depths[source] + 1
        if depth > MAX_CHAIN:
            message = f"These rows pass through more than {MAX_CHAIN} steps."
            correction = "Put tests together in one filter, or split the program."
            raise fault("program_shape", span, message, correction)
        if len(self.nodes) + len(self._steps) == MAX_NODES:
            raise too_many(span, MAX_NODES, "steps")
        if self._runs_per_row(node):
            index = CURRENT_ROW - 1 - len(self._steps)
            self._steps[index] = node
        else:
            index = len(self.nodes)
            self.nodes.append(node)
        self._depths[index] = depth
        return index

    def _runs_per_row(self, node: Node) -> bool:
        if (source_of(node) or 0) < 0:
            return True
        in_steps = self.current_row is not None and node["op"] != "nest"
        return in_steps and any(map(is_per_row, values_in(node)))

    def node(self, index: int) -> Node:
        return self.nodes[index] if index >= 0 else self._steps[index]

    @contextmanager
    def for_each_row(self) -> Iterator[None]:
        """While steps are checked that may use `_`."""
        outer, self.current_row = self.current_row, CURRENT_ROW
        try:
            yield
        finally:
            self.current_row = outer

    def steps_to(self, last: int) -> tuple[int | None, list[Node]]:
        """Where the steps for each row that end at `last` start from, and those steps."""
        steps: list[Node] = []
        start: int | None = last
        while start is not None and start in self._steps:
            steps.insert(0, self._steps[start])
            start = source_of(steps[0])
        self._reads = {key: read for key, read in self._reads.items() if key[0] >= 0}
        return start, steps

    def bind(self, label: n.Name, rows: Rows) -> None:
        self.labels[label.text] = rows
        self.name(rows, label.text)
        if rows.surface and rows.named:
            self._unsettled.append(label)

    def name(self, rows: Rows, label: str) -> None:
        """Give the rows' node this label, unless it has one."""
        node = self.nodes[rows.node]
        node["label"] = node["label"] or label

    def before_write(self, span: Span) -> None:
        """Fetches the projected columns of labels that are used later, before a write can
        change them.
        """
        for label in self._unsettled:
            if self._last_uses.get(label.text, 0) >= span.end:
                rows = self.labels[label.text]
                rows = self.settle(rows, (rows.named or {}).values(), label.span)
                self.labels[label.text] = rows
                self.name(rows, label.text)
        self._unsettled.clear()
        self._reads.clear()

    def settle(self, rows: Rows, columns: Iterable[Column], span: Span) -> Rows:
        """Adds the reads that fetch any of these columns that the rows lack."""
        for column in columns:
            if rows.lacks(column):
                rows = self._read(rows, column, column.span or span)
        return rows

    def _read(self, rows: Rows, column: Column, span: Span) -> Rows:
        surface = rows.surface
        assert surface, "only the rows of an entity can lack a column"
        if lookup := column.lookup:
            keys = surface.link_fields(lookup.relations[0])
            rows = self.settle(rows, (Column((k,), None, False) for k in keys), span)
            name, gives = column.path[0], [column.path[0]]
            node = self._lookup(rows, column, span)
        else:
            name = rows.get_for(column) or ""
            gives = surface.catalog["capabilities"][name]["provides"]
            node = {
                "op": "complete",
                "at": at(span),
                "label": None,
                "source": rows.node,
                "catalog": rows.catalog,
                "get": name,
            }
            if rows.written:
                node["unless"] = name = column.path[0]
                gives = [name]
        key = rows.node, node["op"], name
        if key not in self._reads:
            self._reads[key] = self.add(node, span)
        return rows.then(self._reads[key])._replace(present=rows.present.union(gives))

    def _lookup(self, rows: Rows, column: Column, span: Span) -> Node:
        assert rows.surface and column.lookup
        node: Lookup = {
            "op": "lookup",
            "at": at(span),
            "label": None,
            "source": rows.node,
            "catalog": rows.catalog,
            "entity": rows.surface.name,
            "relations": list(column.lookup.relations),
            "get": column.lookup.get,
            "field": column.lookup.field,
            "column": column.path[0],
        }
        if column.lookup.many:
            node["many"] = True
        return node

    def copy(self, bulk: SizeEstimate, span: Span) -> None:
        """Count a value that a reference copies."""
        self._expansion += bulk.size
        if self._expansion > MAX_EXPANSION:
            message = f"References copy more than {MAX_EXPANSION:,} characters in all."
            raise fault("program_shape", span, message, "Use the data fewer times.")
        if bulk.depth > MAX_NESTING:
            message = f"This data is nested more than {MAX_NESTING} deep."
            raise fault("program_shape", span, message)


def too_many(span: Span, most: int, what: str) -> Exception:
    message = f"The program has more than {most:,} {what}."
    return fault("program_shape", span, message, "Split it, or use `=>` over data.")


def add_call(draft: PlanDraft, call: Call, source: Rows | None, span: Span) -> Rows:
    """The call is made once, or for each row of `source`. Its text ends with `span`."""
    catalog = call["catalog"]
    capability = draft.scope.capability(catalog, call["capability"])
    reads, result = capability["kind"] in READS, result_of(call, capability)
    if draft.current_row is not None and not (
        reads and (source or result and result["many"])
    ):
        raise fault(
            "program_shape",
            span,
            "Steps for each row can follow relations and lists, but not get or write.",
            "Follow a relation as `rows.relation`, or write `rows => _.method()`.",
        )
    if not reads:
        draft.before_write(span)
    call["source"] = None if source is None else source.node
    node = draft.add(call, span)
    if not reads:
        refuse_null_results(draft.nodes, call)
    if result is None:
        return Rows(node, "none", catalog, named={})
    cardinality: Cardinality = "one" if reads else "optional"
    if result["many"]:
        cardinality = "many"
    if source is not None:
        cardinality = product(source.cardinality, cardinality)
    surface = draft.scope.surface((catalog, result["entity"]))
    is_usual = result is capability["result"]
    provided = capability["provides"] if is_usual else surface.entity["fields"]
    rows = entity_rows(node, cardinality, surface, provided)
    if capability["kind"] == "delete" and capability["entity"] == surface.name:
        return rows._replace(gone=True)
    return rows._replace(written=not reads)


_WIDER = {
    "select": ("string", "scalar"),
    "uuid": ("string", "scalar"),
    "string": ("scalar", "blob"),
    "integer": ("number", "decimal", "scalar"),
    "number": ("scalar",),
    "boolean": ("scalar",),
    "date": ("date",),
}


class GivenHoles(NamedTuple):
    """The holes that a run sets (None for all of them), and those that it sets to null."""

    names: frozenset[str] | None = None
    nulls: frozenset[str] = frozenset()


class Holes:
    """Types each use of a hole. Without `given`, the plan must suit any set of holes."""

    def __init__(self, allowed: bool, given: GivenHoles | None = None) -> None:
        self.allowed = allowed
        self.given = given
        self._narrowest: dict[str, HoleValue] = {}

    def is_null(self, expr: n.Expr) -> bool:
        """Whether this is `null`, or a hole that is known to be."""
        if isinstance(expr, n.Hole):
            return self.given is not None and expr.name in self.given.nulls
        return n.is_null(expr)

    def is_unset(self, expr: n.Expr) -> bool:
        names = self.given.names if self.given else None
        return isinstance(expr, n.Hole) and names is not None and expr.name not in names

    def use(self, hole: n.Hole, type: ValueType, slot: Slot) -> Value:
        """Records one use. A hole's narrowest type must be assignable to all its others."""
        if not self.allowed:
            message = (
                f"{shown(f'${hole.name}')} is a hole, and nothing here can fill it."
            )
            raise fault("placeholder", hole.span, message, "Write the value itself.")
        new: HoleValue = {
            "kind": "hole",
            "name": hole.name,
            "type": type,
            "required": slot.required,
            "nullable": slot.nullable,
            "spread": slot.spread,
            "at": at(hole.span),
        }
        known = self._narrowest.setdefault(hole.name, new)
        if known is not new and not _fits(known["type"], type):
            if not _fits(type, known["type"]):
                name, (line, column) = shown(f"${hole.name}"), known["at"]
                message = f"{name} has another type on line {line}, column {column}."
                raise fault("type_mismatch", hole.span, message, "Use a hole for each.")
            self._narrowest[hole.name] = new
        return new


def _fits(narrow: ValueType, wide: ValueType) -> bool:
    """Whether a caller's value for `narrow` will also do for `wide`."""
    if is_any_json(wide):
        return True
    if wide["type"] == "ref" and narrow["type"] != "ref":
        kinds = (narrow["type"], *_WIDER.get(narrow["type"], ()))
        return not wide["parts"] and wide["scalar"] in kinds
    if narrow["type"] == "array" and wide["type"] == "array":
        return _fits(narrow["items"], wide["items"])
    if narrow["type"] == "select" and wide["type"] == "select":
        return set(narrow["choices"]) <= set(wide["choices"])
    widens = wide["type"] in _WIDER.get(narrow["type"], ())
    return widens or _shape(narrow) == _shape(wide)


def _shape(type: ValueType) -> dict[str, Json]:
    ignored = "name", "semantics", "constraints", "nullable", "embedded_json"
    return {k: v for k, v in type.items() if k not in ignored}


def guard_writes(nodes: Sequence[Node], scope: Scope) -> None:
    """Makes every hole required that selects rows for a write, directly or not.

    Their request's arguments may not be null or empty either, since that selects as many
    rows as leaving them out.
    """
    if len(nodes) == 1:
        return
    kinds = {
        index: scope.capability(node["catalog"], node["capability"])["kind"]
        for index, node in enumerate(nodes)
        if node["op"] == "call"
    }
    writes = {index for index, kind in kinds.items() if kind not in READS}
    for index in sorted(feeders(nodes, writes) - writes, reverse=True):
        if kinds.get(index) in GETS or nodes[index]["op"] == "data":
            continue
        for node in steps_of(nodes[index]):
            if node["op"] == "filter":
                refuse_null_results(nodes, node)
            for value in values_in(node):
                if value["kind"] == "hole":
                    value["required"] = True
                    value["nullable"] &= node["op"] == "filter"
            if node["op"] == "call" or node["op"] == "hop":
                _require_sent(node)


def _require_sent(node: Call | Hop) -> None:
    for name, value in node["arguments"].items():
        if value["kind"] != "constant":
            node["feeds_write"] = True
        elif is_blank(value["value"]):
            raise fault(
                "type_mismatch",
                Span(0, 0, *node["at"]),
                f"{shown(name)} selects rows for a write, so it cannot be null or empty.",
                "Give it a value, or leave it out to mean every row.",
            )
