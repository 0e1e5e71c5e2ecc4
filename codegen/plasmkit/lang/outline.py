"""Finds the statements, brackets and list items around an error, without parsing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import count

from .check.names import Names
from .errors import Advice, CompileError, Edit, Fix, Range, Risk, Span
from .scope import Scope
from .spelling import is_ident, write_name
from .surface import Surface
from .syntax.lexer import IDENT, STRING

FILLER = "\x01"
CLOSING = {"(": ")", "[": "]", "{": "}"}
NAME = rf"[\w.]+|[\"']{FILLER}*[\"']"
_PAIR = re.compile(rf"({NAME})\s*(!=|<=|>=|~\*?|[=<>:])\s*")
_OPAQUE = re.compile(
    rf"<<(?P<tag>{IDENT})[ \t]*\n(?s:.*?)^[ \t]*(?P=tag)(?=[ \t)\]}};]*(?:$|,))"
    rf"|(?P<string>{STRING})|(?P<comment>;;|(?<!\S)(?:#|//|-- ))(?P<words>.*)",
    re.M,
)
_BINDING = re.compile(rf"({IDENT})[ \t]*=(?![=>])[ \t]*")


def _blank(found: re.Match[str]) -> str:
    text = found[0]
    if found["comment"] == ";;":
        return " " * len(text)
    if found["comment"]:
        return found["comment"] + FILLER * len(found["words"])
    last = text[-1] if found["string"] else FILLER
    return text[0] + FILLER * (len(text) - 2) + last


class Outline:
    """`code` is `text` with strings, heredocs and comments blanked, at the same offsets.

    `brackets` includes both ends of each pair, and `unclosed` has the offsets of the rest.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.code = _OPAQUE.sub(_blank, text)
        self.brackets: list[Range] = []
        self.unclosed: list[int] = []
        for mark in re.finditer(r"[][(){}]", self.code):
            if mark[0] in CLOSING:
                self.unclosed.append(mark.start())
            elif self.unclosed and CLOSING[self.code[self.unclosed[-1]]] == mark[0]:
                self.brackets.append(Range(self.unclosed.pop(), mark.end()))
        self.statements = self.split(Range(0, len(text)), "\n")

    def __getitem__(self, part: Range | Span) -> str:
        return self.text[part.start : part.end]

    def split(self, part: Range, separator: str) -> list[Range]:
        """The pieces between separators that no bracket encloses, without their padding."""
        ends, pieces = dict(self.brackets), []
        start = at = part.start
        while at <= part.end:
            if at == part.end or self.code[at] == separator:
                piece = self.code[start:at]
                if piece.strip():
                    first = at - len(piece.lstrip())
                    pieces.append(Range(first, start + len(piece.rstrip())))
                start = at + 1
            at = ends.get(at, at + 1) if at < part.end else at + 1
        return pieces

    def items(self, bracket: Range) -> list[Range]:
        return self.split(Range(bracket.start + 1, bracket.end - 1), ",")

    def bracket_at(self, start: int) -> Range | None:
        return next((b for b in self.brackets if b.start == start), None)

    def around(self, at: int) -> list[Range]:
        """The brackets that enclose an offset, innermost first."""
        return [b for b in self.brackets if b.start < at < b.end]

    def item(self, at: int) -> Range | None:
        """The innermost comma-separated item at an offset."""
        items = (i for b in self.around(at)[:1] for i in self.items(b))
        return next((i for i in items if i.start <= at <= i.end), None)

    def statement(self, at: int) -> Range:
        before = [s for s in self.statements if s.start <= at]
        return before[-1] if before else Range(0, 0)

    def label(self, statement: Range) -> str | None:
        found = _BINDING.match(self.code, *statement)
        return found[1] if found else None

    def expression(self, statement: Range) -> Range:
        found = _BINDING.match(self.code, *statement)
        return Range(found.end(), statement.end) if found else statement

    def labels(self, before: int) -> list[str]:
        earlier = (s for s in self.statements if s.end <= before)
        return list(filter(None, map(self.label, earlier)))

    def fresh(self, stem: str) -> Iterator[str]:
        """Names that the program does not use."""
        names = (f"{stem}{'' if n == 1 else n}" for n in count(1))
        return (n for n in names if not re.search(rf"\b{n}\b", self.text))

    def hole(self, name: str) -> str:
        name = name if is_ident(name) else "value"
        holes = (f"${name}{'' if n == 1 else n}" for n in count(1))
        return next(h for h in holes if not re.search(rf"\{h}\b", self.code))

    def without(self, item: Range) -> Edit:
        """Removes an item with its comma."""
        items = self.items(self.around(item.start)[0])
        at = items.index(item)
        if at:
            return Edit(items[at - 1].end, item.end, "")
        return Edit(item.start, items[1].start if items[1:] else item.end, "")

    def hoist(
        self, part: Range, stem: str, steps: str = "", risk: Risk = Risk.SAME
    ) -> Fix:
        """Binds a part, with further `steps`, on a line of its own before its statement."""
        start, label = self.statement(part.start).start, next(self.fresh(stem))
        line = Edit(start, start, f"{label} = {self[part]}{steps}\n")
        return Fix((line, Edit(*part, label)), risk)


class Site:
    """An error in its program. `at` is its span, and `item` the list item that has it."""

    def __init__(self, error: CompileError, outline: Outline, scope: Scope) -> None:
        self.error, self.outline, self.scope = error, outline, scope
        self.advice = error.advice or Advice()
        self.text, self.code = outline.text, outline.code
        self.at = Range(error.span.start, error.span.end)
        self.written = outline[self.at]
        self.statement = outline.statement(self.at.start)
        self.item = outline.item(self.at.start)

    def pair(self, item: Range | None) -> tuple[str, str, Range] | None:
        """The name, operator and value of an argument, test or member."""
        found = item and _PAIR.match(self.code, *item)
        if not (item and found):
            return None
        name = self.text[slice(*found.span(1))].strip("\"'")
        return (
            self.scope.symbols.names.get(name, name),
            found[2],
            Range(found.end(), item.end),
        )

    def surface(self, name: str) -> Surface | None:
        symbol = self.scope.entity_symbols.get(name)
        found = [symbol] if symbol else self.scope.entities_named(name)
        return self.scope.surface(found[0]) if len(found) == 1 else None

    def spell(self, name: str) -> str:
        """A field or argument, as a symbol only if the author writes those."""
        by_symbol = re.search(r"\bp\d+\b", self.code)
        return Names(self.scope).write(name) if by_symbol else write_name(name)

    def holes(self, names: Iterable[str]) -> list[str]:
        return [f"{self.spell(name)}={self.outline.hole(name)}" for name in names]

    def calls(self) -> Iterator[tuple[re.Match[str], Range]]:
        """Each `name(...)` at the error, as (entity, dot, name) and its brackets."""
        pattern = r"(?:(\w+)?(\.))?([\w-]+)(?=\()"
        for found in re.finditer(pattern, self.code):
            bracket = self.outline.bracket_at(found.end())
            if bracket and found.start() <= self.at.start < bracket.end:
                yield found, bracket

    def before(self, pattern: str) -> re.Match[str] | None:
        """A match that ends where the error starts."""
        ending = re.compile(rf"(?:{pattern})\Z")
        return ending.search(self.code, self.statement.start, self.at.start)
