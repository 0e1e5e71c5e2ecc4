"""Checks `Entity(key)`, `Entity{...}`, `Entity~text`, and hops along relations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...errors import ProgramError
from ...ir.json_types import inlined, is_document
from ...ir.operations import READS, text_argument
from ..errors import Span, fault, listed, shown
from ..surface import Surface
from ..syntax import nodes as n
from .calls import CallBuilder, Receiver, Target, argument_value
from .conditions import apply_filters, filter_null_holes, keep_unset_tests, lower_test
from .coverage import coverage, listed_values, refuse_server_order
from .draft import PlanDraft, add_call
from .keys import split_key
from .names import Names, find_relation, relation_fields, relation_target
from .references import resolve_literal
from .rows import Column, Rows, at, constant, entity_rows, product
from .values import ValueChecker

if TYPE_CHECKING:
    from ...ir.capabilities import Argument, Capability
    from ...ir.catalog import Link, Relation
    from ...ir.plan import Call, Hop, Value
    from ...ir.types import ValueType

_MAX_FORMS = 8


def lone_key(draft: PlanDraft, surface: Surface, where: n.Where) -> dict[str, n.Expr]:
    """The key, if the predicates are one equality that means the default get."""
    equal = _equalities(draft, surface, where.predicates)
    if len(where.predicates) == 1 and surface.is_get(equal):
        [value] = (p.value for p in where.predicates if isinstance(p, n.Predicate))
        return split_key(draft, surface, value) or {equal.pop(): value}
    return {}


def read_by_key(
    draft: PlanDraft, receiver: Receiver, source: Rows | None = None
) -> Rows:
    surface, span = receiver.surface, receiver.span
    name = surface.entity["default_get"]
    if name is None:
        reads = [c for c in surface.capabilities if c["kind"] in READS]
        raise fault(
            "no_capability",
            span,
            f"A row of {shown(surface.name)} cannot be read by its key.",
            _forms(draft.names, surface, reads),
        )
    target = Target(surface.catalog["capabilities"][name], {})
    builder = CallBuilder(ValueChecker(draft, surface.id[0]), receiver, target, span)
    return add_call(draft, builder.build({}), source, span)


def read_list(
    draft: PlanDraft,
    surface: Surface,
    selector: n.Where | n.Search | None,
    span: Span,
    source: Rows | None = None,
) -> Rows:
    """The rows of a list that pass its predicates.

    With a `source`, it is read for each of those rows, whose key the first predicate has.
    """
    predicates = selector.predicates if selector else ()
    equal = _equalities(draft, surface, predicates)
    search = isinstance(selector, n.Search)
    try:
        capability = _choose(draft.names, surface, equal, search, span)
    except ProgramError:
        # `in` can give what a query requires, with a request for each value.
        if not (several := listed_values(draft, predicates).keys() - equal):
            raise
        capability = _choose(draft.names, surface, equal | several, search, span)
    declared = {argument["name"]: argument for argument in capability["arguments"]}
    idle = [
        p
        for p in predicates
        if isinstance(p, n.Predicate) and _is_idle(draft, surface, declared, p)
    ]
    predicates = tuple(p for p in predicates if p not in idle)
    given, tests = _split_predicates(
        draft, surface, declared, capability["name"], predicates
    )
    sent, words = given, []
    if isinstance(selector, n.Search) and (argument := text_argument(capability)):
        name = argument["name"]
        if name in given:
            message = f"{shown(name)} is already given, as the text after `~`."
            raise fault(
                "duplicate_argument", given[name].name.span, message, "Keep one."
            )
        given = {name: n.Pair(n.Name(name, True, span), selector.text), **given}
        words = [name]
    unsent = {name: a for name, a in declared.items() if name not in given}
    repeat, tests = coverage(draft, surface, unsent, tests)
    if repeat:
        rest = [a for a in capability["arguments"] if a["name"] not in repeat]
        capability = {**capability, "arguments": rest}
    receiver, target = Receiver(surface, {}, span), Target(capability, {})
    builder = CallBuilder(ValueChecker(draft, surface.id[0]), receiver, target, span)
    call = builder.build(given, words)
    _require_all(call, given)
    _repeat(call, repeat)
    refuse_server_order(declared, given, call)
    rows = add_call(draft, call, source, span)
    if source is not None and tests and tests[0] is predicates[0]:
        tie = tests.pop(0)
        assert isinstance(tie, n.Predicate)
        column, test = lower_test(draft, rows, tie)
        call["match"] = {"test": test, "get": rows.get_for(column)}
    rows = keep_unset_tests(draft, filter_null_holes(draft, rows, sent), idle)
    return apply_filters(draft, rows, tests)


def _repeat(node: Call | Hop, repeat: Mapping[str, Value]) -> None:
    """Note the arguments that take several values. One with a single value is plain."""
    for name, values in repeat.items():
        if values["kind"] == "constant" and len(values["value"]) == 1:
            node["arguments"][name] = constant(values["value"][0])
        else:
            node.setdefault("repeat", {})[name] = values


def _require_all(node: Call | Hop, given: Mapping[str, n.Pair]) -> None:
    """Note the list arguments that several `~` tests make, each of which must hold."""
    names = [
        name
        for name, (_, value) in given.items()
        if isinstance(value, n.Members)
        and len(value.predicates) > 1
        and all(p.operator == "~" for p in value.predicates)
    ]
    if names:
        node["all_of"] = names


def _is_idle(
    draft: PlanDraft,
    surface: Surface,
    declared: Mapping[str, Argument],
    test: n.Predicate,
) -> bool:
    """Whether a test gives an unset hole to a parameter that only another list has."""
    if not draft.holes.is_unset(test.value) or len(test.path) > 1:
        return False
    name = draft.names.wire(test.path[0])
    return name not in declared and any(
        argument["name"] == name and _can_send(surface, argument, test.operator)
        for other in (*surface.queries.all, *surface.searches.all)
        for argument in other["arguments"]
    )


def _equalities(
    draft: PlanDraft, surface: Surface, predicates: Sequence[n.Condition]
) -> set[str]:
    """The names given with `=` that a request could carry. None may be repeated."""
    plain = [p for p in predicates if isinstance(p, n.Predicate)]
    equal = [p for p in plain if p.operator == "=" and len(p.path) == 1]
    pairs = draft.names.pairs(n.Pair(p.path[0], p.value) for p in equal)
    return {
        name
        for name, (_, value) in pairs.items()
        if not (_tests_null(draft, surface, name, value) or draft.holes.is_unset(value))
    }


def _tests_null(draft: PlanDraft, surface: Surface, name: str, value: n.Expr) -> bool:
    null = draft.holes.is_null(resolve_literal(draft, value))
    return null and name in surface.entity["fields"]


def _choose(
    names: Names, surface: Surface, equal: set[str], search: bool, span: Span
) -> Capability:
    if search or not surface.queries.all:
        found, among = surface.searches.choose(equal, text=search), surface.searches.all
    else:
        found, among = surface.queries.choose(equal), surface.queries.all
    if len(found) == 1:
        return found[0]
    entity, kind = shown(surface.name), "search" if search else "query"
    if found:
        tied = listed(capability["name"] for capability in found)
        message = f"Several queries of {entity} fit equally well: {tied}."
        raise fault(
            "ambiguous_capability", span, message, _forms(names, surface, found)
        )
    message = f"No {kind} of {entity} fits." if among else f"{entity} has no {kind}."
    others = among or [c for c in surface.capabilities if c["kind"] in READS]
    raise fault("no_capability", span, message, _forms(names, surface, others))


def _forms(names: Names, surface: Surface, reads: Sequence[Capability]) -> str | None:
    calls = [f"`{names.write_call(surface, c)}`" for c in reads[:_MAX_FORMS]]
    return f"Write {' or '.join(calls)}." if calls else None


def _split_predicates(
    draft: PlanDraft,
    surface: Surface,
    declared: Mapping[str, Argument],
    owner: str,
    predicates: Sequence[n.Condition],
) -> tuple[dict[str, n.Pair], list[n.Condition]]:
    """The predicates that go into the request of `owner`, as arguments, and the rest."""
    names = draft.names
    fields = surface.entity["fields"]
    sent: dict[str, list[n.Predicate]] = {}
    tests: list[n.Condition] = []
    for predicate in predicates:
        if not isinstance(predicate, n.Predicate):
            tests.append(predicate)
            continue
        first, name = predicate.path[0], names.wire(predicate.path[0])
        if len(predicate.path) > 1 or _tests_null(
            draft, surface, name, predicate.value
        ):
            tests.append(predicate)
        elif name in declared and _can_send(
            surface, declared[name], predicate.operator
        ):
            sent.setdefault(name, []).append(predicate)
        elif (
            name in fields
            or name not in declared
            and find_relation(names, surface, first)
        ):
            tests.append(predicate)
        elif name in declared:
            raise fault(
                "bad_operator",
                predicate.span,
                f"{shown(name)} is a parameter and not a field, "
                f"so `{predicate.operator}` cannot be tested on it.",
                f"Write `{names.write_pairs([name])}`.",
            )
        else:
            known, what = [*declared, *fields], "field or parameter"
            raise names.unknown("unknown_field", first, owner, what, known)
    return {name: _argument(group) for name, group in sent.items()}, tests


def _can_send(surface: Surface, argument: Argument, operator: str) -> bool:
    type = inlined(argument["type"], surface.catalog["types"])
    is_list = type["type"] == "array" and not is_document(type)
    return operator == "=" or (operator == "~" and is_list)


def _argument(predicates: Sequence[n.Predicate]) -> n.Pair:
    """One equality's value, or the list of the members that `~` and `=` add."""
    first = predicates[0]
    if len(predicates) == 1 and first.operator == "=":
        return n.Pair(first.path[0], first.value)
    return n.Pair(first.path[0], n.Members(tuple(predicates), first.value.span))


def follow_relation(
    draft: PlanDraft, rows: Rows, relation: Relation, step: n.Dotted
) -> Rows:
    surface, name, span = rows.surface, relation["name"], step.name.span
    assert surface, "a relation belongs to an entity"
    target = relation_target(draft.names, surface, relation, span)
    declared = open_arguments(surface, target, relation)
    predicates = step.where.predicates if step.where else ()
    _equalities(draft, target, predicates)
    given, tests = _split_predicates(draft, target, declared, name, predicates)
    unsent = {name: a for name, a in declared.items() if name not in given}
    repeat, tests = coverage(draft, target, unsent, tests)
    typer = ValueChecker(draft, rows.catalog)
    arguments = {
        k: argument_value(typer, declared[k], pair.value, selects=True)
        for k, pair in given.items()
    }
    needs = (Column((field,), None, False) for field in surface.link_fields(name))
    hop: Hop = {
        "op": "hop",
        "at": at(span),
        "label": None,
        "source": draft.settle(rows, needs, span).node,
        "catalog": rows.catalog,
        "entity": surface.name,
        "relation": name,
        "arguments": arguments,
    }
    _require_all(hop, given)
    _repeat(hop, repeat)
    refuse_server_order(declared, given, hop)
    node = draft.add(hop, span)
    many = relation["cardinality"] == "many"
    cardinality = product(rows.cardinality, "many" if many else "optional")
    found = entity_rows(node, cardinality, target, relation_fields(surface, relation))
    return apply_filters(draft, filter_null_holes(draft, found, given), tests)


def open_arguments(
    surface: Surface, target: Surface, relation: Relation
) -> dict[str, Argument]:
    """The arguments that a predicate can give to the reads of a relation.

    Where the rows may come without that read, nothing would apply its filters. It then
    takes only what it cannot do without, and any field is tested on the rows.
    """
    capabilities = surface.catalog["capabilities"]
    found: dict[str, Argument] = {}
    link: Link | None = relation["link"]
    certain = not surface.view_reads(relation["name"])
    while link is not None and link["kind"] != "view":
        read = link["capability"] if link["kind"] == "call" else link["get"]
        bound = link["bindings"] if link["kind"] == "call" else {}
        sent = certain and link["kind"] == "call"
        for argument in capabilities[read]["arguments"] if read is not None else ():
            name = argument["name"]
            needed = argument["required"] and name not in target.entity["fields"]
            if name not in bound and (sent or needed):
                found.setdefault(name, argument)
        link, certain = link["fallback"] if link["kind"] == "embedded" else None, False
    return found


def follow_reverse(
    draft: PlanDraft, left: Surface, key: n.Expr, source: Rows | None, step: n.Reverse
) -> Rows:
    """The rows that refer to `key`: a literal one, or that of each row of `source`."""
    name, span = step.entity, step.entity.span
    own = (left.id[0], name.text)
    at_home = own in draft.scope.entities_named(name.text)
    target = draft.scope.surface(own) if at_home else draft.names.entity(name)
    link, operator = _back_link(draft, left, target, span)
    tie = n.Predicate((n.Name(link, True, span),), operator, key, span)
    where = n.Where((tie, *(step.where.predicates if step.where else ())), span)
    if parts := lone_key(draft, target, where):
        plain = target.entity["fields"][link]["type"]["type"] != "ref"
        if plain and isinstance(key, n.EntityKey) and len(key.identity.pairs) == 1:
            # A get may take the key as a plain value, where its list takes a reference.
            parts = {link: key.identity.pairs[0].value}
        return read_by_key(draft, Receiver(target, parts, span), source)
    return read_list(draft, target, where, span, source)


def _back_link(
    draft: PlanDraft, left: Surface, target: Surface, span: Span
) -> tuple[str, n.Operator]:
    """The parameter of `target`, or failing that the field, which refers to `left`, and
    how to test it."""

    def referring(typed: Sequence[tuple[str, ValueType]]) -> dict[str, ValueType]:
        same = left.id[0] == target.id[0]
        return {name: type for name, type in typed if same and _refers(type, left)}

    lists = target.queries.all or target.searches.all
    parameters = [(a["name"], a["type"]) for c in lists for a in c["arguments"]]
    fields = [(name, field["type"]) for name, field in target.entity["fields"].items()]
    sent = referring(parameters)
    found = sent or referring(fields)
    if len(found) == 1:
        [(name, type)] = found.items()
        return name, "~" if type["type"] == "array" and not sent else "="
    names, entity = draft.names, shown(target.name)
    if not found:
        message = f"No parameter or field of {entity} refers to {shown(left.name)}."
        ways = listed(f".{names.write_link(left, r)}" for r in left.entity["relations"])
        raise fault("not_navigable", span, message, f"Try {ways}." if ways else None)
    head = names.write_entity(target.id)
    forms = " or ".join(f"`{head}{{{names.write_pairs([name])}}}`" for name in found)
    message = f"{entity} refers to {shown(left.name)} by each of {listed(found)}."
    raise fault("ambiguous_name", span, message, f"Write {forms}.")


def _refers(type: ValueType, surface: Surface) -> bool:
    element = type["items"] if type["type"] == "array" else type
    return element["type"] == "ref" and element["target"] == surface.name
