"""Walking a program's statements and chains, and collecting its plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ..._errors import ProgramError
from ..faults import Span, fault, shown, suggestion, unsupported
from ..scope import Scope
from ..surface import Surface
from ..syntax import nodes as n
from . import keys, reads
from .calls import CallBuilder, Receiver, Target
from .dispatch import find_method, unknown_method
from .holes import Holes
from .names import Names, looks_like, symbol, unknown_symbol
from .typer import Typer

if TYPE_CHECKING:
    from ...ir.plan import Call, Node, Plan


def check(program: n.Program, scope: Scope) -> Plan:
    return _Checker(scope).program(program)


class Rows(NamedTuple):
    """What an expression yields: the rows of the plan's node with this index."""

    node: int
    many: bool


class _Checker:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.names = Names(scope)
        self.holes = Holes()
        self.nodes: list[Node] = []

    def program(self, program: n.Program) -> Plan:
        for binding in program.bindings:
            self.binding(binding)
        roots = [self.node(root) for root in program.roots]
        return {
            "plan_version": 1,
            "nodes": self.nodes,
            "roots": [
                {
                    "node": rows.node,
                    "label": None,
                    "entity": None,
                    "columns": None,
                    "projected": False,
                    "cardinality": "many" if rows.many else "optional",
                    "page_size": None,
                }
                for rows in roots
            ],
        }

    def binding(self, binding: n.Binding) -> None:
        label = binding.label
        if any(self.scope.exposes((id, label.text)) for id in self.scope.catalogs):
            message = f"{shown(label.text)} is the name of an entity."
            raise fault("bad_label", label.span, message, "Choose another label.")
        raise unsupported(label.span, "bindings")

    def node(self, node: n.Node) -> Rows:
        match node:
            case n.Chain():
                return self.chain(node)
            case n.Page():
                message = f"No result has the page {shown(node.handle)}."
                raise fault("unknown_page", node.span, message)
            case n.Template():
                raise unsupported(node.body.span, "templates")
            case n.ForEach():
                raise unsupported(node.span, "programs with `=>`")
            case n.Data():
                raise unsupported(node.span, "data")

    def chain(self, chain: n.Chain) -> Rows:
        receiver = self.receiver(chain)
        steps = list(chain.steps)
        # A method takes only the identity from its receiver, so that is not read.
        unread = receiver.parts or chain.selector is None
        if unread and steps and (rows := self.method(receiver, steps[0])):
            del steps[0]
        else:
            rows = self.read(receiver, chain.selector)
        for step in steps:
            rows = self.step(rows, step)
        return rows

    def receiver(self, chain: n.Chain) -> Receiver:
        surface, selector = self.head(chain), chain.selector
        parts = {}
        if isinstance(selector, n.Identity):
            parts = keys.parts_of(self.names, surface, selector)
        elif isinstance(selector, n.Where):
            parts = reads.lone_key(self.names, surface, selector)
        return Receiver(surface, parts, chain.head.span)

    def head(self, chain: n.Chain) -> Surface:
        head = chain.head
        try:
            return self.names.entity(head)
        except ProgramError as error:
            if looks_like(head, "v") and isinstance(chain.selector, n.Where):
                message = "A constructor can only be an argument."
                raise fault("program_shape", head.span, message) from None
            like_label = chain.selector is None and not head.text[0].isupper()
            if error.code == "unknown_entity" and like_label:
                message = f"{shown(head.text)} is neither a label nor an entity."
                raise fault("bad_label", head.span, message, error.correction) from None
            raise

    def read(
        self, receiver: Receiver, selector: n.Identity | n.Where | n.Search | None
    ) -> Rows:
        typer = self.typer(receiver)
        if receiver.parts or isinstance(selector, n.Identity):
            return self.add(reads.get(typer, receiver))
        call, tests = reads.listing(typer, receiver, selector)
        if tests:
            raise unsupported(tests[0].span, "tests that the API does not take")
        return self.add(call)

    def method(self, receiver: Receiver, step: n.Step) -> Rows | None:
        """The call that the step makes, or None if it is not a method."""
        surface = receiver.surface
        if isinstance(step, n.Dotted) and not self.is_link(surface, step.name):
            target = find_method(self.names, receiver, step.name)
            if target is None:
                raise self.unknown_member(surface, step.name)
            if step.where:
                form = self.names.write_call(surface, target.capability)
                message = "A method takes its arguments in round brackets."
                raise fault("syntax", step.where.span, message, f"Write `{form}`.")
            return self.add(self.builder(receiver, target, step.name.span).build({}))
        if not isinstance(step, n.MethodCall):
            return None
        target = find_method(self.names, receiver, step.name)
        if target is None:
            raise unknown_method(self.names, surface, step.name)
        builder = self.builder(receiver, target, step.name.span)
        given = (
            builder.whole(step.whole) if step.whole else self.names.pairs(step.pairs)
        )
        return self.add(builder.build(given))

    def is_link(self, surface: Surface, name: n.Name) -> bool:
        """Whether the name is a relation of the entity, or a field that refers to a row."""
        relation = symbol(name, "r", self.scope.symbols.relations)
        if relation and relation[:2] != surface.id:
            message = f"{shown(name.text)} is not a relation of {shown(surface.name)}."
            raise fault("unknown_field", name.span, message)
        return bool(relation) or self.names.wire(name) in surface.entity["relations"]

    def unknown_member(self, surface: Surface, name: n.Name) -> ProgramError:
        wire = self.names.wire(name)
        if wire in surface.entity["fields"]:
            return fault(
                "not_navigable",
                name.span,
                f"{shown(wire)} is a plain field, which leads to no other row.",
                f"Write `[{self.names.write(wire)}]` to select it.",
            )
        if looks_like(name, "mpr") and wire == name.text:
            return unknown_symbol(name)
        if "-" in wire:
            return unknown_method(self.names, surface, name)
        known = {link: self.names.write(link) for link in surface.entity["relations"]}
        for method in surface.capabilities:
            written = self.names.write_method(surface, method)
            known.setdefault(surface.method_name(method), written)
        return fault(
            "unknown_field",
            name.span,
            f"{shown(surface.name)} has no relation or method {shown(wire)}.",
            suggestion(wire, known, known.__getitem__),
        )

    def step(self, rows: Rows, step: n.Step) -> Rows:
        match step:
            case n.MethodCall() if rows.many:
                raise fault(
                    "cardinality",
                    step.name.span,
                    "A method needs one row as its receiver, and this may be many.",
                    "Use `=>` to call it for each.",
                )
            case n.MethodCall():
                raise unsupported(step.span, "methods on the result of a call")
            case n.Dotted() | n.Reverse():
                raise unsupported(step.span, "relations")
            case n.Projection():
                raise unsupported(step.span, "projections")
            case _:
                raise unsupported(step.span, "transforms")

    def typer(self, receiver: Receiver) -> Typer:
        return Typer(self.names, self.holes, receiver.surface.catalog)

    def builder(self, receiver: Receiver, target: Target, span: Span) -> CallBuilder:
        return CallBuilder(self.typer(receiver), receiver, target, span)

    def add(self, call: Call) -> Rows:
        self.nodes.append(call)
        catalog = self.scope.catalogs[call["catalog"]]
        result = catalog["capabilities"][call["capability"]]["result"]
        return Rows(len(self.nodes) - 1, bool(result and result["many"]))
