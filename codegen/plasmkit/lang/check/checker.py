"""The checker's entry point: walks statements and chains, and returns the plan."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ...errors import ProgramError
from ...ir.operations import LISTS, READS
from ...ir.plan_walk import CURRENT_ROW
from ..errors import Span, fault, shown, suggestion
from ..limits import MAX_NODES, MAX_ROOTS
from ..scope import Scope
from ..surface import Surface, required
from ..syntax import nodes as n
from . import templates
from .calls import (
    CallBuilder,
    Receiver,
    Target,
    find_method,
    unknown_member,
    unknown_method,
)
from .columns import leading_column, no_member
from .draft import GivenHoles, Holes, PlanDraft, add_call, guard_writes, too_many
from .keys import key_as_value, key_parts, row_parts
from .names import (
    Names,
    find_path_relation,
    find_relation,
    looks_like,
    relation_target,
    require_key,
)
from .reads import follow_relation, follow_reverse, lone_key, read_by_key, read_list
from .references import data_rows, derived_rows, for_other_catalog, resolve_literal
from .rows import Rows, RuntimeValue, at
from .subqueries import Selection, joined_rows, nested_value, select
from .transforms import apply_transform
from .values import ValueChecker

if TYPE_CHECKING:
    from ...ir.plan import Column, Plan, Root


def check(
    program: n.Program,
    scope: Scope,
    *,
    holes: bool = True,
    columns: bool = True,
    given: GivenHoles | None = None,
) -> Plan:
    """Without `columns`, the roots do not list those of rows that are not projected."""
    if len(program.bindings) > MAX_NODES:
        raise too_many(program.bindings[MAX_NODES].label.span, MAX_NODES, "bindings")
    if len(program.roots) > MAX_ROOTS:
        raise too_many(program.roots[MAX_ROOTS].span, MAX_ROOTS, "roots")
    draft = PlanDraft(scope, program.last_uses, Holes(holes, given), _subquery)
    for binding in program.bindings:
        _bind(draft, binding)
    written = program.roots
    if not written:
        last = program.bindings[-1].label
        written = (n.Chain(last, None, (), last.span),)
    roots = [_root(draft, root, columns) for root in written]
    guard_writes(draft.nodes, scope)
    return {"plan_version": 2, "nodes": draft.nodes, "roots": roots}


def _bind(draft: PlanDraft, binding: n.Binding) -> None:
    label, node = binding
    if draft.scope.entities_named(label.text):
        message = f"{shown(label.text)} is the name of an entity."
        raise fault("bad_label", label.span, message, "Choose another label.")
    value = node.value if isinstance(node, n.Data) else None
    if isinstance(node, n.Chain) and node.head.text in draft.labels:
        if node.steps:
            value = _as_data(draft, node, hops=True)
            node = n.Data(value, node.span) if value else node
        elif not node.selector:
            value = n.Reference(node.head, (), node.span)
    draft.bind(label, _rows(draft, node))
    if value and isinstance(literal := resolve_literal(draft, value), n.Scalar):
        draft.literals[label.text] = literal


def _rows(draft: PlanDraft, node: n.Node) -> Rows:
    match node:
        case n.Chain():
            return _chain_rows(draft, node)
        case n.Data():
            return data_rows(draft, node.value)
        case n.Template():
            sources = [_chain_rows(draft, source) for source in node.sources]
            return templates.render(draft, node, sources)
        case n.ForEach():
            draft.labels["_"] = _chain_rows(draft, node.source)
            rows = _each(draft, node.body)
            del draft.labels["_"]
            return rows
        case n.Page():
            return _page(draft, node)


def _each(draft: PlanDraft, body: n.Chain | n.Data) -> Rows:
    if isinstance(body, n.Data):
        return derived_rows(draft, body.value)
    if value := _as_data(draft, body, hops=False):
        return derived_rows(draft, value)
    if not _is_subquery(draft, body):
        return _for_each_rows(draft, body)
    selection = _select(draft, body)
    if selection.column is None:
        return joined_rows(draft, selection.rows, body.span)
    written = n.Subquery(body, body.span)
    return derived_rows(
        draft, written, _value(draft, selection, body.span, draft.labels["_"].catalog)
    )


def _is_subquery(draft: PlanDraft, chain: n.Chain) -> bool:
    """Whether the chain starts at a label, with anything but a get or a write."""
    if (rows := _label(draft, chain)) is None or not chain.steps:
        return False
    first = chain.steps[0]
    if not (surface := rows.surface) or not isinstance(first, n.Dotted | n.MethodCall):
        return not isinstance(first, n.MethodCall)
    if target := find_method(
        draft.names, _keyed(surface, None, first.span), first.name
    ):
        return not _as_call(draft, surface, first) or target.capability["kind"] in LISTS
    return isinstance(first, n.Dotted)


def _select(draft: PlanDraft, chain: n.Chain) -> Selection:
    _label(draft, chain)
    return select(draft, chain, _fused(chain.steps), partial(_walk, draft))


def _subquery(draft: PlanDraft, chain: n.Chain, catalog: str) -> RuntimeValue:
    return _value(draft, _select(draft, chain), chain.span, catalog)


def _value(
    draft: PlanDraft, selection: Selection, span: Span, catalog: str
) -> RuntimeValue:
    found = nested_value(draft, selection, span)
    return (
        found if selection.rows.catalog in (catalog, "") else for_other_catalog(found)
    )


def _page(draft: PlanDraft, page: n.Page) -> Rows:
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


def _root(draft: PlanDraft, node: n.Node, unprojected: bool) -> Root:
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
    for name, column in (rows.named or {}).items():
        if column.lists:
            columns[name]["lists"] = list(column.lists)
    return {
        "node": rows.node,
        "label": label,
        "entity": list(rows.surface.id) if rows.surface else None,
        "columns": None if known is None else columns,
        "projected": rows.projected,
        "cardinality": rows.cardinality,
        "page_size": rows.page_size,
    }


def _chain_rows(draft: PlanDraft, chain: n.Chain) -> Rows:
    steps = _fused(chain.steps)
    if rows := _label(draft, chain):
        return _walk(draft, rows, steps)
    receiver = _receiver(draft, chain)
    surface, first = receiver.surface, steps[0] if steps else None
    # A method or a reverse takes only the identity from its left, so that is not read.
    if isinstance(first, n.Reverse) and receiver.parts:
        key = key_as_value(chain.head, receiver.parts)
        return _walk(draft, follow_reverse(draft, surface, key, None, first), steps[1:])
    if (receiver.parts or not chain.selector) and (
        call := _as_call(draft, surface, first)
    ):
        target = _target(draft, receiver, call)
        return _walk(draft, _call(draft, receiver, target, call), steps[1:])
    if receiver.parts:
        return _walk(draft, read_by_key(draft, receiver), steps)
    assert not isinstance(chain.selector, n.Identity), "an identity gives parts"
    return _walk(draft, read_list(draft, surface, chain.selector, receiver.span), steps)


def _for_each_rows(draft: PlanDraft, chain: n.Chain) -> Rows:
    """The rows of one write for each of `_`."""
    first, rest = chain.steps[0] if chain.steps else None, chain.steps[1:]
    if rows := _label(draft, chain):
        call = rows.surface and _as_call(draft, rows.surface, first)
        if not rows.surface and isinstance(first, n.Dotted | n.MethodCall):
            bare = isinstance(first, n.Dotted)
            raise no_member(draft.names, rows, first.name, bare)
        receiver = call and _row(rows, call.name, each=chain.head.text == "_")
    else:
        receiver = _receiver(draft, chain)
        unread = receiver.parts or not chain.selector
        call = _as_call(draft, receiver.surface, first) if unread else None
    target = receiver and call and _target(draft, receiver, call)
    if not (receiver and call and target) or target.capability["kind"] in READS:
        raise fault(
            "program_shape",
            chain.span,
            "The right side of `=>` must be data, steps from a label, or one write.",
            "Follow a relation as `rows.relation`, or read a field as `_.link.field`.",
        )
    for step in rest:
        if not isinstance(step, n.Projection):
            message = "Only a projection may follow the write on the right of `=>`."
            correction = "Bind the whole to a label, and continue from that."
            raise fault("program_shape", step.span, message, correction)
    return _walk(draft, _call(draft, receiver, target, call, each=True), rest)


def _fused(steps: Sequence[n.Step]) -> list[n.Step]:
    """The steps, with each `group_by` given the outputs of an `aggregate` after it."""
    fused: list[n.Step] = []
    for step in steps:
        last = fused[-1] if fused else None
        if (
            isinstance(step, n.Aggregate)
            and isinstance(last, n.GroupBy)
            and not last.specs
        ):
            fused[-1] = last._replace(specs=step.specs)
        else:
            fused.append(step)
    return fused


def _label(draft: PlanDraft, chain: n.Chain) -> Rows | None:
    label = chain.head.text
    if label in draft.labels and chain.selector:
        message = f"{shown(label)} is a label, so it takes no key, tests or search."
        correction = f"Write `{label}.filter{{field=value}}`."
        raise fault("syntax", chain.selector.span, message, correction)
    return draft.labels.get(label)


def _receiver(draft: PlanDraft, chain: n.Chain) -> Receiver:
    surface, selector = _entity(draft, chain), chain.selector
    parts = {}
    if isinstance(selector, n.Identity):
        parts = key_parts(draft, surface, selector)
    elif isinstance(selector, n.Where):
        parts = lone_key(draft, surface, selector)
    return Receiver(surface, parts, chain.head.span)


def _entity(draft: PlanDraft, chain: n.Chain) -> Surface:
    head = chain.head
    try:
        return draft.names.entity(head)
    except ProgramError as error:
        if looks_like(head, "v") and isinstance(chain.selector, n.Where):
            message = "A constructor can only be an argument."
            correction = "Pass it to the method whose input it builds."
            raise fault("program_shape", head.span, message, correction) from None
        like_label = chain.selector is None and not head.text[0].isupper()
        if error.code == "unknown_entity" and like_label:
            message = f"{shown(head.text)} is neither a label nor an entity."
            known = {e[1]: draft.names.offer_entity(e) for e in draft.scope.entities()}
            known = {label: label for label in draft.labels} | known
            offer = suggestion(head.text, known, known.__getitem__)
            raise fault("bad_label", head.span, message, offer) from None
        raise


def _walk(draft: PlanDraft, rows: Rows, steps: Sequence[n.Step]) -> Rows:
    for step in steps:
        if isinstance(step, n.Dotted | n.MethodCall | n.Reverse):
            rows = _member(draft, rows, step)
        else:
            rows = apply_transform(draft, rows, step)
    return rows


def _member(
    draft: PlanDraft, rows: Rows, step: n.Dotted | n.MethodCall | n.Reverse
) -> Rows:
    name = step.entity if isinstance(step, n.Reverse) else step.name
    if (surface := rows.surface) is None:
        raise no_member(draft.names, rows, name, isinstance(step, n.Dotted))
    if isinstance(step, n.Reverse):
        require_key(surface, name.span)
        key = n.RowKey(None, surface.id, None, name.span)
        return follow_reverse(draft, surface, key, rows, step)
    if isinstance(step, n.Dotted) and (
        link := find_relation(draft.names, surface, name)
    ):
        return follow_relation(draft, rows, link, step)
    # A name that is no method is the greater fault, so the rows are counted after it.
    target = _target(draft, _keyed(surface, None, name.span), step)
    return _call(draft, _row(rows, name), target, step)


def _keyed(surface: Surface, node: int | None, span: Span) -> Receiver:
    key = n.RowKey(node, surface.id, None, span)
    return Receiver(surface, row_parts(surface, key), span)


def _row(rows: Rows, method: n.Name, *, each: bool = False) -> Receiver:
    """The only one of the rows as a receiver, or with `each` whichever is `_`."""
    assert rows.surface, "only a row with an identity has methods"
    require_key(rows.surface, method.span, "Call the method on the entity itself.")
    if rows.many and not each:
        raise fault(
            "cardinality",
            method.span,
            "A method needs one row as its receiver, and this may be many.",
            f"Use `=>` to call it for each, as in `rows => _.{method.text}(...)`.",
        )
    if rows.node < CURRENT_ROW:
        message = "For each row, a method can be called only on `_` or a label."
        correction = "Follow the relation first, as in `rows.relation => _.method()`."
        raise fault("program_shape", method.span, message, correction)
    return _keyed(rows.surface, None if each else rows.node, method.span)


def _as_call(
    draft: PlanDraft, surface: Surface, step: n.Step | None
) -> n.Dotted | n.MethodCall | None:
    """The step, if it can only be meant as a method."""
    if isinstance(step, n.Dotted):
        return None if find_relation(draft.names, surface, step.name) else step
    return step if isinstance(step, n.MethodCall) else None


def _target(
    draft: PlanDraft, receiver: Receiver, step: n.Dotted | n.MethodCall
) -> Target:
    names, surface = draft.names, receiver.surface
    target = find_method(names, receiver, step.name)
    if target is None:
        unknown = unknown_member if isinstance(step, n.Dotted) else unknown_method
        raise unknown(names, surface, step.name)
    if isinstance(step, n.Dotted) and step.where:
        form = names.write_call(surface, target.capability)
        message = "A method takes its arguments in round brackets."
        raise fault("syntax", step.where.span, message, f"Write `{form}`.")
    return target


def _call(
    draft: PlanDraft,
    receiver: Receiver,
    target: Target,
    step: n.Dotted | n.MethodCall,
    *,
    each: bool = False,
) -> Rows:
    typer = ValueChecker(draft, receiver.surface.id[0])
    builder = CallBuilder(typer, receiver, target, step.name.span)
    given = {}
    if isinstance(step, n.MethodCall):
        given = (
            builder.whole(step.whole) if step.whole else draft.names.pairs(step.pairs)
        )
    call = builder.build(given)
    # Only now, since an argument may have added a column to `_`.
    return add_call(draft, call, draft.labels["_"] if each else None, step.span)


def _as_data(draft: PlanDraft, chain: n.Chain, *, hops: bool) -> n.Reference | None:
    """The chain as a reference, if it is a label and a path that ends at a column.

    With `hops`, one that ends at a reference field follows it, and so is no value.
    """
    rows = draft.labels.get(chain.head.text)
    path = tuple(s.name for s in chain.steps if isinstance(s, n.Dotted) and not s.where)
    if rows is None or chain.selector or len(path) < len(chain.steps):
        return None
    reference = n.Reference(chain.head, path, chain.span)
    surface, names = rows.surface, draft.names
    if not path:
        return reference
    if surface is None:
        column = leading_column(names, rows, path)
        is_link = column and column.type and column.type["type"] == "ref"
        return None if column is None or (is_link and hops and rows.many) else reference
    for name in path:
        last = name is path[-1]
        link = (find_relation if last else find_path_relation)(names, surface, name)
        if link is None:
            return reference if _is_column(names, surface, name) else None
        if last:
            return reference if link["source"] == "field" and not hops else None
        if link["cardinality"] == "many":
            break
        surface = relation_target(names, surface, link, name.span)
    return None


def _is_column(names: Names, surface: Surface, name: n.Name) -> bool:
    wire = names.wire(name)
    if wire not in surface.entity["fields"]:
        return False
    methods = [c for c in surface.methods(name.text) if not required(c)]
    if any(method["kind"] not in READS for method in methods):
        # Guessing would either write unasked, or skip a write that was meant.
        raise fault(
            "ambiguous_name",
            name.span,
            f"{shown(wire)} is both a field and a method of {shown(surface.name)}.",
            f"Write `.{name.text}()` to call it, or `[{names.write(wire)}]` to select it.",
        )
    return not methods
