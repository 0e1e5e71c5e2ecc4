"""Parses names and values, including string escapes and `${...}`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from ...errors import ProgramError
from ..errors import fault, nearest, shown, suggestion
from ..limits import MAX_NUMBER_LENGTH, MAX_OPERATORS, MAX_SUBQUERIES
from ..spelling import KEYWORDS, is_ident, is_symbol
from . import nodes as n
from .lexer import IDENT, NUMBER, SEARCH_WORD, STRING, WORD, Lexer, Source, Token
from .nodes import Name, Reference

T = TypeVar("T")

is_number = re.compile(NUMBER).fullmatch

_CLOSING = {"(": ")", "[": "]", "{": "}"}

SIGNS = ("+", "-", "*", "/")
_RELATIVE = r"now|today|tomorrow|yesterday|this-year|(?:last|next)-(?:week|month|year)"
_DATE = (
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[Tt][0-9:.]+(?:[Zz]|[-+][0-9]{2}:?[0-9]{2})?)?"
    f"|{_RELATIVE}"
)
_OPERAND = re.compile(
    rf"(?:{_DATE}|{n.DURATION.pattern}|{NUMBER}|(?P<label>{IDENT})(?:\.{IDENT})*)"
    r"(?![A-Za-z0-9_.@:])"
)
_NEXT = re.compile(r"[ \t]*[-+*/]")
_KEYED = re.compile(rf"\s*{IDENT}\s*=")
_STEPS = (".", ".^", "[", "{")
_WORKED_OUT = re.compile(r"\$\{[^-+*/(\[{}\n]*[-+*/(\[{][^}\n]*\}")
_CODE = re.compile(rf"\w+(?:-(?:[0-9]+|{IDENT}))+|[0-9]+(?:/[0-9]+){{2,}}")
"""Such as `555-1234`, `row-1` or `1/3/2026`, which are seldom meant as arithmetic."""


def unquoted(word: n.Word, labels: Iterable[str]) -> ProgramError:
    """The error for a word in a place that takes none."""
    message = f"{shown(word.text)} is neither a label nor quoted text."
    correction = "Put quotes around text."
    first, labels = word.text.partition("-")[0], sorted(labels)
    if _CODE.fullmatch(word.text) and (first.isdigit() or first in labels):
        correction = "Put quotes around text, or spaces around an operator."
    elif near := nearest(word.text.partition(".")[0], labels):
        correction = f"Did you mean the label {shown(near)}? {correction}"
    return fault("unquoted_text", word.span, message, correction)


class ValueRules:
    """`labels` holds the names that a reference may start with at this point."""

    def __init__(self, source: Source) -> None:
        self.tokens = Lexer(source)
        self.labels: set[str] = set()
        self.last_uses: dict[str, int] = {}
        self._operators = 0
        self._formulas = 0
        self._subqueries = 0
        self._inserting = False

    def bracketed(self, opening: str, item: Callable[[], T]) -> tuple[T, ...]:
        self.tokens.expect(opening)
        return self.items(_CLOSING[opening], item)

    def items(self, closing: str, item: Callable[[], T]) -> tuple[T, ...]:
        """[ item { "," item } [ "," ] ] closing"""
        tokens, found = self.tokens, []
        while tokens.current.kind != closing:
            found.append(item())
            if not tokens.accept(",") and tokens.current.kind != closing:
                raise tokens.expected(f"`,` or `{closing}`")
        tokens.take()
        return tuple(found)

    def close(self, correction: str | None = None) -> None:
        """[ "," ] ")" """
        self.tokens.accept(",")
        self.tokens.expect(")", correction)

    def name(self) -> n.Name:
        """name = IDENT | STRING"""
        if self.tokens.current.kind == "string":
            return _quoted_name(self.tokens.source, self.tokens.take())
        return self.ident()

    def ident(self) -> n.Name:
        token = self.tokens.expect("name")
        return n.Name(token.text, False, token.span)

    def path(self) -> n.Path:
        """path = name { "." name }"""
        names = [self.name()]
        while self.tokens.accept("."):
            names.append(self.name())
        return tuple(names)

    def at_pair(self) -> bool:
        return self.tokens.at("name", "string") and self.tokens.peek().kind == "="

    def args(self, closing: str) -> tuple[n.Pair, ...]:
        """args = pair { "," pair } [ "," ".." ] | "..", and the closing bracket"""

        def pair() -> n.Pair | None:
            if self.tokens.accept(".."):
                self.tokens.accept(",")
                if not self.tokens.at(closing):
                    raise self.tokens.expected(f"`{closing}` after `..`")
                return None
            form = "Write each as `name=value`."
            if not self.tokens.at("name", "string"):
                raise self.tokens.expected("a name", form)
            name = self.name()
            self.tokens.expect("=", form)
            return n.Pair(name, self.value())

        return tuple(filter(None, self.items(closing, pair)))

    def identity(self) -> n.Identity:
        """identity = "(" ( value | args ) ")" """
        start = self.tokens.expect("(").span
        if self.at_pair() or self.tokens.at(")", ".."):
            return n.Identity(None, self.args(")"), self.tokens.since(start))
        key = self.value()
        self.close("A key is one value, or its parts as `name=value`.")
        return n.Identity(key, (), self.tokens.since(start))

    def value(self) -> n.Expr:
        """value = a formula of plain values"""
        return self.formula(self.plain_value)

    def formula(self, plain: Callable[[], n.Expr], inner: bool = False) -> n.Expr:
        """formula = term { ( "+" | "-" ) term };  term = factor { ( "*" | "/" ) factor }"""
        first = self.tokens.current
        if not self._formulas:
            self._operators = 0
        found = self._factor(plain, inner)
        if self.tokens.current.kind not in SIGNS and not isinstance(found, n.Formula):
            return found
        operands, signs = [found], list[n.Sign]()
        while True:
            sign = self.tokens.current.kind
            binds = sign in ("*", "/")
            while signs and not (binds and signs[-1] in ("+", "-")):
                right, left = operands.pop(), operands.pop()
                span = left.span.to(right.span)
                operands.append(n.Formula(signs.pop(), left, right, span))
            if sign not in SIGNS:
                break
            signs.append(self._sign())
            operands.append(self._factor(plain, True))
        [found] = operands
        assert isinstance(found, n.Formula)
        span, word = self.tokens.since(first.span), self.tokens.widen(WORD, first)
        if word and word.span == span and not re.search(r"\.[A-Za-z_]", word.text):
            found = found._replace(word=n.Word(word.text, span))
        return found._replace(span=span)

    def _sign(self) -> n.Sign:
        self._operators += 1
        if self._operators > MAX_OPERATORS:
            message = f"This formula has more than {MAX_OPERATORS} operators."
            span = self.tokens.current.span
            raise fault("program_shape", span, message, "Bind a part to a label.")
        return cast("n.Sign", self.tokens.take().kind)

    def _factor(self, plain: Callable[[], n.Expr], inner: bool) -> n.Expr:
        """factor = "(" formula ")" | "-" factor | operand | plain

        It is `inner` if it follows an operator or a bracket, and so can be no text.
        """
        tokens, start = self.tokens, self.tokens.current.span
        if tokens.current.kind == "hole":
            return self.hole()
        if tokens.accept("("):
            self._formulas += 1
            found = self.formula(plain, True)
            self._formulas -= 1
            tokens.expect(")")
            return found
        if self._at_negation():
            self._sign()
            found = self._factor(plain, True)
            return n.Formula("*", n.Number("-1", start), found, tokens.since(start))
        if self.at_function():
            name = self.ident()
            self._formulas += 1
            arguments = self.bracketed("(", lambda: self.formula(plain))
            self._formulas -= 1
            return n.Apply(name, arguments, tokens.since(start))
        if self.at_formula(inner):
            return self.atom(_OPERAND)
        return plain()

    def at_function(self) -> bool:
        tokens = self.tokens
        if not (tokens.at("name") and tokens.current.text in n.FUNCTIONS):
            return False
        return tokens.peek().kind == "(" and not _KEYED.match(
            tokens.source.text, tokens.peek().span.end
        )

    def chain(self) -> n.Chain:
        raise NotImplementedError

    def _at_negation(self) -> bool:
        if not self.tokens.at("-"):
            return False
        following = self.tokens.peek()
        return following.kind in ("(", "hole") or following.text in self.labels

    def at_formula(self, inner: bool = False) -> bool:
        """Whether the word here is operands and operators, as `today-30d` is.

        Any other word stays whole, so `last-month` and `acme/api` mean what they say.
        """
        if (word := self.tokens.widen(WORD)) is None:
            return False
        text, (position, end, *_) = self.tokens.source.text, word.span
        following = _NEXT.match(text, end)
        is_name = _CODE.fullmatch(word.text) and not re.match(_DATE, word.text)
        if is_name and not (inner or following):
            return False
        while found := _OPERAND.match(text, position, end):
            if found["label"] in n.FUNCTIONS and text.startswith("(", found.end()):
                return position > word.span.start
            if found["label"] and found["label"] not in self.labels:
                return False
            if found.end() == end:
                return position > word.span.start
            position = found.end() + 1
            if position == end:
                return text[end : end + 1] not in ",)]}\n"
        return False

    def plain_value(self) -> n.Expr:
        """plain = atom | entity identity | ctor | "{" args "}" | "[" values "]" """
        start = self.tokens.current.span
        if self.tokens.accept("{"):
            return n.Object(self.args("}"), self.tokens.since(start))
        if self.tokens.at("["):
            return n.List(self.bracketed("[", self.value), self.tokens.since(start))
        if self.at_constructor():
            return self.constructor()
        if self.tokens.at("name") and self.tokens.peek().kind == "(":
            return n.EntityKey(self.ident(), self.identity(), self.tokens.since(start))
        return self.atom(WORD)

    def search_text(self) -> n.Expr:
        """A value that steps may follow, so that a word in it ends at a dot."""
        if self.tokens.at("{", "[") or (
            self.tokens.at("name") and self.tokens.peek().kind == "("
        ):
            return self.plain_value()
        return self.atom(SEARCH_WORD)

    def data(self) -> n.Expr:
        """data = a formula of plain data"""
        value = self.formula(self.plain_data)
        if isinstance(value, n.Word) and re.fullmatch(_RELATIVE, value.text):
            return n.Formula("+", value, n.Word("0d", value.span), value.span)
        if isinstance(value, n.Word) and "_" in self.labels and self.tokens.at(*"({"):
            raise fault(
                "program_shape",
                value.span,
                f"{shown(value.text)} cannot be read on the right of `=>`.",
                "Bind its rows to a label, and write `label.filter{field=_.field}`.",
            )
        if isinstance(value, n.Word):
            raise unquoted(value, self.labels)
        return value

    def plain_data(self) -> n.Expr:
        """plain = atom | "{" key ":" data { "," key ":" data } "}" | "[" data... "]" """

        def member() -> n.Pair:
            key = self.name()
            self.tokens.expect(":", "Write data as `{key: value}`.")
            return n.Pair(key, self.data())

        start = self.tokens.current.span
        if self.tokens.at("{"):
            return n.Object(self.bracketed("{", member), self.tokens.since(start))
        if self.tokens.at("["):
            return n.List(self.bracketed("[", self.data), self.tokens.since(start))
        return self.atom(WORD)

    def at_constructor(self) -> bool:
        token = self.tokens.current
        symbol = token.kind == "name" and is_symbol(token.text, "v")
        return symbol and self.tokens.peek().kind == "{"

    def constructor(self) -> n.Constructor:
        """ctor = "v" DIGITS "{" [ args ] "}" """
        symbol = self.ident()
        self.tokens.expect("{")
        return n.Constructor(symbol, self.args("}"), self.tokens.since(symbol.span))

    def atom(self, words: re.Pattern[str]) -> n.Expr:
        """atom = STRING | heredoc | hole | ref | NUMBER | keyword | WORD"""
        if self.tokens.at("string", "heredoc"):
            return self.text()
        if self.tokens.at("hole"):
            return self.hole()
        word = self.tokens.widen(words)
        if word is None:
            raise self.tokens.expected("a value")
        root, *rest = word.text.removesuffix(".").split(".")
        if (root == "_" or root in self.labels) and all(map(is_ident, rest)):
            first, searching = self.tokens.current, words is SEARCH_WORD
            found = self.reference(searching)
            if searching or "_" not in self.labels or not self.tokens.at(*_STEPS):
                return found
            return self._subquery(first)
        self.tokens.take_word(word)
        if is_number(word.text):
            return self.number(word)
        if word.text in KEYWORDS:
            return n.Keyword(word.text, word.span)
        return n.Word(word.text, word.span)

    def _subquery(self, first: Token) -> n.Subquery:
        if self._subqueries == MAX_SUBQUERIES:
            message = f"Steps for each row are nested more than {MAX_SUBQUERIES} deep."
            raise fault("program_shape", first.span, message, "Derive them in turn.")
        self.tokens.rewind(first)
        self._subqueries += 1
        self._formulas += 1
        chain = self.chain()
        self._formulas -= 1
        self._subqueries -= 1
        return n.Subquery(chain, chain.span)

    def number(self, word: Token) -> n.Number:
        if len(word.text) > MAX_NUMBER_LENGTH:
            message = f"This number is longer than {MAX_NUMBER_LENGTH:,} characters."
            raise fault("syntax", word.span, message, "Put quotes around text.")
        return n.Number(word.text, word.span)

    def hole(self) -> n.Hole:
        """hole = "$" any identifier of Python's"""
        token = self.tokens.take()
        return n.Hole(token.text[1:], token.span)

    def text(self) -> n.Text | n.Interpolation:
        token = self.tokens.current
        pieces = _string_pieces(self.tokens.source, token, self._insertion)
        for piece in pieces:
            if isinstance(piece, n.Reference):
                self.require_label(piece.root)
        self.tokens.take()
        plain = [piece for piece in pieces if isinstance(piece, str)]
        if len(plain) == len(pieces):
            return n.Text("".join(plain), token.span)
        return n.Interpolation(tuple(filter(None, pieces)), token.span)

    def _insertion(self, start: int, end: int) -> n.Computed:
        """insertion = "${" ( ref | data that is worked out ) "}", which ends by `end`"""
        tokens, opening = self.tokens, self.tokens.source.span(start, start + 2)
        if reference := _inserted_reference(tokens.source, start, end):
            return reference
        if not self._inserting and _WORKED_OUT.match(tokens.source.text, start, end):
            string, self._inserting = tokens.current, True
            tokens.rewind(tokens.after(Token("${", "${", opening)))
            found = self.formula(self.plain_data)
            closing, self._inserting = tokens.current, False
            tokens.rewind(string)
            is_closed = closing.kind == "}" and closing.span.end <= end
            if is_closed and isinstance(found, n.Formula | n.Apply | n.Subquery):
                return found._replace(span=opening.to(closing.span))
        raise fault(
            "syntax",
            opening,
            "`${` must start an insertion such as `${label.field}`.",
            "Write `$${` for the characters themselves.",
        )

    def reference(self, searching: bool) -> n.Reference:
        """ref = ( label | "_" ) { "." name }"""
        root = self.ident()
        self.require_label(root)
        path = []
        while self.tokens.at(".") and not self._at_call(searching):
            self.tokens.take()
            path.append(self.name())
        return n.Reference(root, tuple(path), self.tokens.since(root.span))

    def _at_call(self, searching: bool) -> bool:
        """Whether this dot starts a step, as the second does in `E~a.b.limit(1)`."""
        name = self.tokens.peek()
        following = self.tokens.after(name).kind
        if following == "-":  # It is a method's hyphen, or else a minus.
            return searching
        return following == "(" or (following, name.text) == ("{", "filter")

    def require_label(self, name: n.Name) -> None:
        if name.text in self.labels:
            self.last_uses[name.text] = name.span.start
            return
        if name.text == "_":
            message = "`_` exists only on the right of `=>`."
            raise fault("bad_label", name.span, message, "Write `rows => ...` first.")
        raise fault(
            "bad_label",
            name.span,
            f"No earlier line binds {shown(name.text)}.",
            suggestion(name.text, sorted(self.labels)),
        )


_ESCAPES = dict(zip("\"'\\/bfnrt", "\"'\\/\b\f\n\r\t", strict=True))
_ESCAPE = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\u[0-9a-fA-F]{4}|\\."
)
_DOLLAR = r"\$[${]"
_Insert = Callable[[int, int], n.Computed]
_NAME = f"{IDENT}|{STRING}"
_INSERT = rf"\$\{{[ \t]*({IDENT}(?:\.(?:{_NAME}))*)[ \t]*\}}"


def _quoted_name(source: Source, token: Token) -> Name:
    """A string that stands for a name. `$` means nothing special in it."""
    parts = _read_string(source, token.span.start + 1, token.span.end - 1, _ESCAPE)
    return Name("".join(p for p in parts if isinstance(p, str)), True, token.span)


def _string_pieces(
    source: Source, token: Token, insert: _Insert
) -> list[str | n.Computed]:
    """The text of a string or heredoc, with its insertions between the pieces."""
    start, end = token.span.start, token.span.end
    if token.kind == "string":
        return _read_string(source, start + 1, end - 1, f"{_ESCAPE}|{_DOLLAR}", insert)
    body = source.text.index("\n", start) + 1
    return _read_string(source, body, body + len(token.text), _DOLLAR, insert)


def _read_string(
    source: Source, start: int, end: int, special: str, insert: _Insert | None = None
) -> list[str | n.Computed]:
    text, search = source.text, re.compile(special).search
    parts: list[str | n.Computed] = []
    while found := search(text, start, end):
        parts.append(text[start : found.start()])
        start = found.end()
        if insert and found[0] == "${":
            parts.append(inserted := insert(found.start(), end))
            start = inserted.span.end
        else:
            parts.append("$" if found[0] == "$$" else _unescape(source, found))
    parts.append(text[start:end])
    return parts


def _unescape(source: Source, found: re.Match[str]) -> str:
    escape = found[0]
    if escape[1] in _ESCAPES:
        return _ESCAPES[escape[1]]
    span = source.span(*found.span())
    if len(escape) == 2:
        message = f"{shown(escape)} is not an escape."
        raise fault("syntax", span, message, r"Write `\\` for a backslash.")
    try:
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
    except UnicodeDecodeError:
        message = f"{shown(escape)} is half of a surrogate pair."
        raise fault("syntax", span, message) from None


def _inserted_reference(source: Source, start: int, end: int) -> Reference | None:
    found = re.compile(_INSERT).match(source.text, start, end)
    if not found:
        return None
    names = []
    for part in re.compile(_NAME).finditer(source.text, *found.span(1)):
        span = source.span(*part.span())
        if part[0][0] in "\"'":
            names.append(_quoted_name(source, Token("string", part[0], span)))
        else:
            names.append(Name(part[0], False, span))
    return Reference(names[0], tuple(names[1:]), source.span(*found.span()))
