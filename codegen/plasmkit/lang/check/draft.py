"""A plan in the making: its nodes, and the rows that each label stands for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ...ir.plan_walk import source_of
from ..faults import Span, fault
from ..limits import MAX_CHAIN, MAX_EXPANSION, MAX_NESTING, MAX_NODES
from ..scope import Scope
from ..syntax import nodes as n
from .compose import at
from .holes import Holes
from .names import Names
from .rows import Bulk, Column, Rows

if TYPE_CHECKING:
    from ...ir.plan import Node


class Draft:
    """`labels` has `_` while the right side of `=>` is checked.

    `literals` has the labels that stand for one literal, which is typed where it is used.
    """

    def __init__(
        self, scope: Scope, last_uses: Mapping[str, int], holes: Holes
    ) -> None:
        self.scope = scope
        self.names = Names(scope)
        self.holes = holes
        self.nodes: list[Node] = []
        self.labels: dict[str, Rows] = {}
        self.literals: dict[str, n.Scalar] = {}
        self._last_uses = last_uses
        self._depths: list[int] = []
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
        if len(self.nodes) == MAX_NODES:
            raise too_many(span, MAX_NODES, "steps")
        self._depths.append(depth)
        self.nodes.append(node)
        return len(self.nodes) - 1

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
        """Read what labels have named so far, if the text after `span` uses them."""
        for label in self._unsettled:
            if self._last_uses.get(label.text, 0) >= span.end:
                rows = self.labels[label.text]
                rows = self.settle(rows, (rows.named or {}).values(), label.span)
                self.labels[label.text] = rows
                self.name(rows, label.text)
        self._unsettled.clear()
        self._reads.clear()

    def settle(self, rows: Rows, columns: Iterable[Column], span: Span) -> Rows:
        """The rows, after the reads that give them these columns."""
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
        return {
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

    def copy(self, bulk: Bulk, span: Span) -> None:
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
