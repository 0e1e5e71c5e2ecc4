"""The rules of the grammar for programs, statements and chains.

Each rule is a method, and its docstring is the production. Those for steps and values
are in `steps.py` and `values.py`.
"""

from __future__ import annotations

from ..faults import fault, shown
from ..spelling import KEYWORDS, RESERVED, is_symbol
from . import nodes as n
from .lexer import WORD
from .source import Source
from .steps import StepRules


def parse(text: str) -> n.Program:
    """The tree of a whole program. Any fault in the text raises `ProgramError`."""
    return _Parser(Source(text)).program()


class _Parser(StepRules):
    def program(self) -> n.Program:
        """program = { binding NL } [ roots ]"""
        bindings: list[n.Binding] = []
        roots: tuple[n.Node, ...] = ()
        while self.next_statement():
            if roots:
                raise fault(
                    "program_shape",
                    self.tokens.current.span,
                    "Nothing may follow the line of roots.",
                    "Give each earlier line a label, as in `name = ...`.",
                )
            if self.tokens.at("name") and self.at_pair():
                bindings.append(self.binding())
            else:
                roots = self.roots()
            if not self.tokens.at("newline", "end"):
                raise self.tokens.expected(
                    "the end of the line",
                    "Write `Entity(key)` or `Entity{field=value}`, one to a line.",
                )
        if not bindings and not roots:
            start = self.tokens.source.span(0, 0)
            raise fault("program_shape", start, "The program is empty.")
        return n.Program(tuple(bindings), roots, self.last_uses)

    def next_statement(self) -> bool:
        while self.tokens.accept("newline"):
            pass
        return not self.tokens.at("end")

    def binding(self) -> n.Binding:
        """binding = label "=" ( node | label "," label { "," label } heredoc )"""
        label = self.new_label()
        self.tokens.expect("=")
        node = self.node()
        bare = isinstance(node, n.Chain) and not (node.selector or node.steps)
        if isinstance(node, n.Chain) and bare and self.tokens.at(","):
            self.require_label(node.head)
            sources = [node]
            while self.tokens.accept(","):
                name = self.ident()
                self.require_label(name)
                sources.append(n.Chain(name, None, (), name.span))
            node = self.template(*sources)
        self.labels.add(label.text)
        return n.Binding(label, node)

    def new_label(self) -> n.Name:
        label = self.ident()
        if label.text in self.labels:
            problem = "is already bound"
        elif label.text in RESERVED:
            problem = "is reserved"
        elif is_symbol(label.text):
            problem = "has the shape of a symbol"
        else:
            return label
        message = f"{shown(label.text)} {problem}."
        raise fault("bad_label", label.span, message, "Choose another label.")

    def roots(self) -> tuple[n.Node, ...]:
        """roots = node { "," node }"""
        roots = [self.root()]
        while self.tokens.accept(","):
            roots.append(self.root())
        return tuple(roots)

    def root(self) -> n.Node:
        node = self.node()
        if isinstance(node, n.Data):
            raise fault(
                "program_shape",
                node.span,
                "A literal cannot be a root.",
                "Bind it to a label, and put the label on the last line.",
            )
        return node

    def node(self) -> n.Node:
        """node = page | data | chain [ heredoc | "=>" ( chain | data ) ]"""
        if self.at_name("page") and self.tokens.peek().kind == "(":
            return self.page()
        source = self.chain_or_data()
        if isinstance(source, n.Chain) and self.tokens.at("heredoc"):
            return self.template(source)
        if isinstance(source, n.Chain) and self.tokens.accept("=>"):
            return self.for_each(source)
        return source

    def page(self) -> n.Page:
        """page = "page(" handle [ "," "limit=" INT ] ")" """
        form = "Write `page(pg1)` or `page(pg1, limit=10)`."
        start = self.tokens.take().span
        self.tokens.expect("(")
        handle = self.tokens.widen(WORD)
        if handle is None:
            raise self.tokens.expected("a page handle", form)
        self.tokens.take_word(handle)
        limit = None
        if self.tokens.accept(",") and self.at_name("limit"):
            self.tokens.take()
            self.tokens.expect("=", form)
            if (limit := self.integer(1)) is None:
                raise self.tokens.expected("a whole number from 1", form)
        self.close(form)
        return n.Page(handle.text, limit, self.tokens.since(start))

    def template(self, *sources: n.Chain) -> n.Template:
        if not self.tokens.at("heredoc"):
            correction = "Several roots go on the last line, with no label."
            raise self.tokens.expected("a template, as in `<<TAG`", correction)
        token = self.tokens.take()
        body = n.Text(token.text, token.span)
        return n.Template(sources, body, self.tokens.since(sources[0].span))

    def for_each(self, source: n.Chain) -> n.ForEach:
        self.labels.add("_")
        body = self.chain_or_data()
        self.labels.remove("_")
        if self.tokens.at("=>"):
            raise fault(
                "program_shape",
                self.tokens.current.span,
                "The right side of `=>` cannot hold another.",
                "Bind the first to a label, and continue from that.",
            )
        return n.ForEach(source, body, self.tokens.since(source.span))

    def chain_or_data(self) -> n.Chain | n.Data:
        if self.at_name("return"):
            raise fault(
                "program_shape",
                self.tokens.current.span,
                "There is no `return`.",
                "The last line lists the results by itself.",
            )
        if self.tokens.at("name") and self.tokens.current.text not in KEYWORDS:
            return self.chain()
        if not self.tokens.at("name", "string", "heredoc", "hole", *"{[-0123456789"):
            raise self.tokens.expected("an entity, a label or data")
        value = self.data()
        return n.Data(value, value.span)

    def chain(self) -> n.Chain:
        """chain = ( label | "_" | entity [ selector ] ) { step }"""
        head = self.ident()
        if head.text == "_" or head.text in self.labels:
            self.require_label(head)
        selector = self.selector()
        steps = tuple(iter(self.step, None))
        return n.Chain(head, selector, steps, self.tokens.since(head.span))

    def selector(self) -> n.Identity | n.Where | n.Search | None:
        """selector = identity | preds | "~" value [ preds ]"""
        if self.tokens.at("("):
            return self.identity()
        if tilde := self.tokens.accept("~"):
            text, where = self.search_text(), self.where()
            predicates = where.predicates if where else ()
            return n.Search(text, predicates, self.tokens.since(tilde.span))
        return self.where()

    def at_name(self, text: str) -> bool:
        return self.tokens.at("name") and self.tokens.current.text == text
