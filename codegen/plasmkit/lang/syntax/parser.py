"""Parses programs, statements, chains and their steps.

Each grammar rule is a method whose docstring is the production. The rules for values are
in `values.py`, and those for tests in `conditions.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, cast

from ...errors import ProgramError
from ..errors import Span, fault, shown
from ..spelling import KEYWORDS, RESERVED, TRANSFORMS, is_symbol
from . import nodes as n
from .conditions import ConditionRules, all_of
from .lexer import METHOD, NAME, WORD, Source
from .values import SIGNS

T = TypeVar("T")

_DESCENDING = {"asc": False, "ascending": False, "desc": True, "descending": True}
_FUNCTIONS = ("sum", "avg", "min", "max")
_FORMS = {
    "limit": "Write `.limit(10)`.",
    "page_size": "Write `.page_size(10)`.",
    "singleton": "Write `.singleton()`.",
    "sort": "Write `.sort(field)` or `.sort(field, desc)`.",
    "filter": "Write `.filter{field=value}`.",
    "aggregate": "Write `.aggregate(n=count, total=sum(field))`.",
    "group_by": "Write `.group_by(field, n=count)`.",
    "dedupe": "Write `.dedupe(field)` or `.dedupe()`.",
    "distinct": "Write `.distinct(field)` or `.distinct()`.",
}


class _StepRules(ConditionRules):
    _transform = ""
    _step_end = -1

    def step(self) -> n.Step | None:
        """step = "." member | ".^" entity [ preds ] | columns"""
        step = self._step()
        if step is not None:
            self._step_end = self.tokens.last.end
        return step

    def _step(self) -> n.Step | None:
        start = self.tokens.current.span
        if self.tokens.accept("."):
            return self.member(start)
        if self.tokens.accept(".^"):
            return n.Reverse(self.ident(), self.where(), self.tokens.since(start))
        if self.tokens.at("["):
            return n.Projection(self.columns(()), self.tokens.since(start))
        return None

    def member(self, start: Span) -> n.Step:
        """member = transform | method "(" [ args | ctor | hole ] ")" | name [ preds ]"""
        if word := self.tokens.widen(NAME if self._subtracts(start) else METHOD):
            name = n.Name(self.tokens.take_word(word).text, False, word.span)
            if name.text == "filter" and (where := self.where()):
                return n.Filter(where.predicates, self.tokens.since(start))
            if name.text in TRANSFORMS and self.tokens.accept("("):
                return self.transform(name.text, start)
        else:
            name = self.name()
        if not self.tokens.accept("("):
            return n.Dotted(name, self.where(), self.tokens.since(start))
        if self.tokens.at("hole") or self.at_constructor():
            whole = self.hole() if self.tokens.at("hole") else self.constructor()
            self.close("An argument without a name must be the only one.")
            return n.MethodCall(name, (), whole, self.tokens.since(start))
        return n.MethodCall(name, self.args(")"), None, self.tokens.since(start))

    def _subtracts(self, dot: Span) -> bool:
        """Whether a hyphen in the name after `dot` is a minus, as in `.limit(1).n-1`.

        It can be only on the right of `=>`, after a step, and where no method is called.
        """
        text, word = self.tokens.source.text, self.tokens.widen(METHOD)
        follows = dot.start == self._step_end and text[dot.start - 1] in ")]}"
        if not (word and follows and "_" in self.labels):
            return False
        is_called = text.startswith("(", word.span.end)
        return not is_called or word.text.rpartition("-")[2] in ("", *n.FUNCTIONS)

    def columns(self, prefix: n.Path) -> tuple[n.Path, ...]:
        """columns = "[" column { "," column } "]";  column = path | name columns"""

        def column() -> tuple[n.Path, ...]:
            if not self.tokens.at("name", "string"):
                raise self.tokens.expected("a column", "Write `[field, other]`.")
            name = self.name()
            if self.tokens.at("["):
                return self.columns((*prefix, name))
            rest = self.path() if self.tokens.accept(".") else ()
            return ((*prefix, name, *rest),)

        start = self.tokens.current.span
        groups = self.bracketed("[", column)
        if not groups:
            raise fault("bad_transform", start, "A projection needs a column.")
        return tuple(path for group in groups for path in group)

    def transform(self, name: str, start: Span) -> n.Transform:
        """The rest of a transform, after its opening bracket."""
        self._transform = name
        since = self.tokens.since
        match name:
            case "limit":
                rows = self.hole() if self.tokens.at("hole") else self.size(0)
                self.finish()
                return n.Limit(rows, since(start))
            case "page_size":
                size = self.size(1)
                self.finish()
                return n.PageSize(size, since(start))
            case "singleton":
                self.finish()
                return n.Singleton(since(start))
            case "sort":
                return n.Sort(self.key(), self.direction(), since(start))
            case "filter":
                tests = all_of(self.some("a test", self.condition))
                return n.Filter(tests, since(start))
            case "aggregate":
                return n.Aggregate(self.some("an output", self.spec), since(start))
            case "group_by":
                return self.grouping(start)
            case _:
                return n.Dedupe(self.items(")", self.key), since(start))

    def direction(self) -> bool:
        """[ [ "," ] direction ] ")" """
        self.tokens.accept(",")
        descending = False
        if not self.tokens.at(")"):
            word = self.tokens.current.text.lower()
            if not self.tokens.at("name") or word not in _DESCENDING:
                raise self.misuse("`asc` or `desc`")
            self.tokens.take()
            descending = _DESCENDING[word]
        self.finish()
        return descending

    def grouping(self, start: Span) -> n.GroupBy:
        """key { "," key } { "," spec } ")";  key = path | "each(" path ")" """
        each: list[n.Path] = []
        keys: list[n.Path] = []
        specs: list[n.Spec] = []

        def item() -> None:
            called = self.tokens.at("name") and self.tokens.peek().kind == "("
            if called and not specs and self.tokens.current.text == "each":
                self.tokens.take()
                self.tokens.take()
                keys.append(self.key())
                each.append(keys[-1])
                self.finish()
            elif specs or (keys and self.at_spec()):
                specs.append(self.spec())
            elif self.at_pair():
                raise self.misuse("a column to group by")
            else:
                keys.append(self.key())

        self.some("a column", item)
        span = self.tokens.since(start)
        return n.GroupBy(tuple(keys), tuple(specs), span, tuple(each))

    def at_spec(self) -> bool:
        if not self.tokens.at("name"):
            return False
        following = self.tokens.peek().kind
        counts = self.tokens.current.text == "count" and following != "."
        return counts or following in ("=", "(")

    def spec(self) -> n.Spec:
        """spec = IDENT "=" ( "count" | function "(" path ")" ) | "count" """
        start = self.tokens.current.span
        name = n.Name("count", False, start)
        functions: tuple[str, ...] = ()
        if self.at_pair():
            name, functions = self.name(), _FUNCTIONS
            self.tokens.take()
        function = self.tokens.current.text
        if not self.tokens.at("name") or function not in ("count", *functions):
            choices = "`count`, `sum`, `avg`, `min` or `max`"
            raise self.misuse(choices if functions else "`name=` or `count`")
        self.tokens.take()
        column: n.Path = ()
        if function != "count":
            if not self.tokens.accept("("):
                raise self.misuse("a column in brackets")
            column = self.key()
            self.finish()
        elif self.tokens.at("("):
            raise self.misuse("`count` without brackets")
        return n.Spec(
            name, cast("n.Function", function), column, self.tokens.since(start)
        )

    def key(self) -> n.Path:
        if not self.tokens.at("name", "string"):
            raise self.misuse("a column")
        return self.path()

    def size(self, least: int) -> int:
        size = self.integer(least)
        if size is None:
            raise self.misuse(f"a whole number from {least}")
        return size

    def integer(self, least: int) -> int | None:
        """INT, if one that is at least `least` stands here."""
        word = self.tokens.widen(WORD)
        if word and word.text.isdigit() and int(self.number(word).text) >= least:
            return int(self.tokens.take_word(word).text)
        return None

    def some(self, what: str, item: Callable[[], T]) -> tuple[T, ...]:
        if self.tokens.at(")"):
            raise self.misuse(what)
        return self.items(")", item)

    def finish(self) -> None:
        self.tokens.accept(",")
        if not self.tokens.accept(")"):
            raise self.misuse("`)`")

    def misuse(self, what: str) -> ProgramError:
        return self.tokens.expected(what, _FORMS[self._transform], "bad_transform")


def parse(text: str) -> n.Program:
    """The tree of a whole program. Any fault in the text raises `ProgramError`."""
    return _Parser(Source(text)).program()


class _Parser(_StepRules):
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
        if isinstance(node, n.Data) and not isinstance(node.value, n.Formula | n.Apply):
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
        first = self.tokens.current
        is_name = first.kind == "name" and first.text not in KEYWORDS
        if is_name and not (self.at_formula() or self.at_function()):
            chain = self.chain()
            is_operand = first.text in self.labels or first.span == chain.span
            if not (is_operand and self.tokens.at(*SIGNS)):
                return chain
            self.tokens.rewind(first)
        if not self.tokens.at("name", "string", "heredoc", "hole", *"({[-0123456789"):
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
