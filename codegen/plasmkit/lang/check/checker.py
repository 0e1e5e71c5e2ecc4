"""Walking a program's statements, and collecting its plan."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..faults import fault, shown
from ..limits import MAX_NODES, MAX_ROOTS
from ..scope import Scope
from ..syntax import nodes as n
from . import chains, data, references, templates
from .compose import at
from .dotted import as_data
from .draft import Draft, too_many
from .holes import Given, Holes, guard_writes
from .rows import Rows

if TYPE_CHECKING:
    from ...ir.plan import Column, Plan, Root


def check(
    program: n.Program,
    scope: Scope,
    *,
    holes: bool = True,
    columns: bool = True,
    given: Given | None = None,
) -> Plan:
    """Without `columns`, the roots do not list those of rows that are not projected."""
    if len(program.bindings) > MAX_NODES:
        raise too_many(program.bindings[MAX_NODES].label.span, MAX_NODES, "bindings")
    if len(program.roots) > MAX_ROOTS:
        raise too_many(program.roots[MAX_ROOTS].span, MAX_ROOTS, "roots")
    draft = Draft(scope, program.last_uses, Holes(holes, given))
    for binding in program.bindings:
        _bind(draft, binding)
    written = program.roots
    if not written:
        last = program.bindings[-1].label
        written = (n.Chain(last, None, (), last.span),)
    roots = [_root(draft, root, columns) for root in written]
    guard_writes(draft.nodes, scope)
    return {"plan_version": 1, "nodes": draft.nodes, "roots": roots}


def _bind(draft: Draft, binding: n.Binding) -> None:
    label, node = binding
    if draft.scope.entities_named(label.text):
        message = f"{shown(label.text)} is the name of an entity."
        raise fault("bad_label", label.span, message, "Choose another label.")
    value = node.value if isinstance(node, n.Data) else None
    if isinstance(node, n.Chain) and node.head.text in draft.labels:
        if node.steps:
            value = as_data(draft, node, hops=True)
            node = n.Data(value, node.span) if value else node
        elif not node.selector:
            value = n.Reference(node.head, (), node.span)
    draft.bind(label, _rows(draft, node))
    if value and isinstance(literal := references.literal(draft, value), n.Scalar):
        draft.literals[label.text] = literal


def _rows(draft: Draft, node: n.Node) -> Rows:
    match node:
        case n.Chain():
            return chains.rows_of(draft, node)
        case n.Data():
            return data.bound(draft, node.value)
        case n.Template():
            sources = [chains.rows_of(draft, source) for source in node.sources]
            return templates.render(draft, node, sources)
        case n.ForEach():
            draft.labels["_"] = chains.rows_of(draft, node.source)
            rows = _each(draft, node.body)
            del draft.labels["_"]
            return rows
        case n.Page():
            return _page(draft, node)


def _each(draft: Draft, body: n.Chain | n.Data) -> Rows:
    if isinstance(body, n.Data):
        return data.derived(draft, body.value)
    if value := as_data(draft, body, hops=False):
        return data.derived(draft, value)
    return chains.for_each(draft, body)


def _page(draft: Draft, page: n.Page) -> Rows:
    if not re.search(r"(^|_)pg[0-9]+$", page.handle):
        message = f"{shown(page.handle)} is not a page handle."
        correction = "Use the one that ends a result, such as `pg1`."
        raise fault("unknown_page", page.span, message, correction)
    node = draft.add(
        {
            "op": "page",
            "at": at(page.span),
            "label": None,
            "handle": page.handle,
            "limit": page.limit,
        },
        page.span,
    )
    return Rows(node, "many", "", page_size=page.limit)


def _root(draft: Draft, node: n.Node, unprojected: bool) -> Root:
    rows, label = _rows(draft, node), None
    if isinstance(node, n.Chain) and node.head.text in draft.labels:
        same_rows = all(isinstance(s, n.Projection | n.PageSize) for s in node.steps)
        label = node.head.text if same_rows else None
    rows = draft.settle(rows, (rows.named or {}).values(), node.span)
    known = rows.columns() if unprojected else rows.named
    columns: dict[str, Column] = {
        name: {"path": list(column.path), "type": column.type, "always": column.always}
        for name, column in (known or {}).items()
    }
    return {
        "node": rows.node,
        "label": label,
        "entity": list(rows.surface.id) if rows.surface else None,
        "columns": None if known is None else columns,
        "projected": rows.projected,
        "cardinality": rows.cardinality,
        "page_size": rows.page_size,
    }
