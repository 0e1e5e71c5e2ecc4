"""Splits a program's text into tokens, one at a time.

Tokens depend on context: `a.b` is one word as a value, but three tokens in a chain. So
the lexer reads the shortest token, and the parser calls `widen` where the grammar allows
a longer one.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate

from ...errors import ProgramError
from ..errors import Span, fault, shown
from ..limits import MAX_NESTING, MAX_PROGRAM_LENGTH, MAX_TOKENS


class Source:
    """`text` is the program without a byte order mark, and with LF for each CRLF."""

    __slots__ = ("text", "_line_starts")

    def __init__(self, text: str) -> None:
        if len(text) > MAX_PROGRAM_LENGTH:
            raise fault(
                "program_shape",
                Span(0, 0, 1, 1),
                f"The program is longer than {MAX_PROGRAM_LENGTH:,} characters.",
            )
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        lengths = (len(line) + 1 for line in self.text.split("\n"))
        self._line_starts = list(accumulate(lengths, initial=0))
        try:
            self.text.encode()
        except UnicodeEncodeError as error:
            span = self.span(error.start, error.end)
            raise fault("syntax", span, "This is not valid Unicode text.") from None

    def span(self, start: int, end: int) -> Span:
        line = bisect_right(self._line_starts, start)
        return Span(start, end, line, start - self._line_starts[line - 1] + 1)


IDENT = r"[A-Za-z_][A-Za-z0-9_]*"
STRING = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"""
NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"

NAME = re.compile(IDENT)
METHOD = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
WORD = re.compile(r"[A-Za-z0-9_.@/+:-]+")
SEARCH_WORD = re.compile(rf"{NUMBER}(?![A-Za-z0-9_@/+:-])|[A-Za-z0-9_@/+:-]+")

_TOKEN = re.compile(
    r"[ \t]*(?:;;.*)?(?:"
    rf"(?P<name>{IDENT})|(?P<string>{STRING})"
    # A name's characters, and any beyond ASCII: `str.isidentifier` decides on those.
    r"|(?P<hole>\$[^\x00-/:-@\[-^`{-\x7f]*)"
    r"|(?P<heredoc><<(?!<))|(?P<newline>\n)|(?P<end>\Z)"
    r"|(?P<mark>=>|[!<>]=|\.[.^]|.))"
)
_HEREDOC_START = rf"<<({IDENT})[ \t]*(?:\n|\Z)"
_HEREDOC_END = (
    rf"(?m)^[ \t]*({IDENT})"
    rf"(?=[ \t)\]}},]*$|[ \t]*,[ \t]*(?:(?:{IDENT}|{STRING})[ \t]*=|\.\.))"
)
_OPENING = frozenset("([{")
_CLOSING = frozenset(")]}")
_DESCRIPTIONS = {
    "end": "the end of the program",
    "newline": "the end of the line",
    "heredoc": "a heredoc",
}


class Token:
    """`kind` is name, word, string, heredoc, hole, newline, end, or else the mark itself.

    `text` is as written, except that a heredoc's is its body.
    """

    __slots__ = ("kind", "text", "span")

    def __init__(self, kind: str, text: str, span: Span) -> None:
        self.kind = kind
        self.text = text
        self.span = span


class Lexer:
    """`current` is the next token to take, and `last` the span of the one before it."""

    __slots__ = ("source", "current", "last", "_open", "_taken")

    def __init__(self, source: Source) -> None:
        self.source = source
        self._open: list[Token] = []
        self._taken = 0
        self.last = source.span(0, 0)
        self.current = self._scan(0)

    def at(self, *kinds: str) -> bool:
        return self.current.kind in kinds

    def peek(self) -> Token:
        """The token after the current one, which must not be a bracket."""
        return self.after(self.current)

    def after(self, token: Token) -> Token:
        return self._scan(token.span.end)

    def take(self) -> Token:
        token = self.current
        self._taken += 1
        if self._taken > MAX_TOKENS:
            message = f"The program has more than {MAX_TOKENS:,} tokens."
            raise fault("program_shape", token.span, message)
        if token.kind in _OPENING:
            if len(self._open) == MAX_NESTING:
                message = f"Brackets are nested more than {MAX_NESTING} deep."
                raise fault("syntax", token.span, message)
            self._open.append(token)
        elif token.kind in _CLOSING:
            self._open.pop()
        self.last = token.span
        self.current = self._scan(token.span.end)
        return token

    def accept(self, kind: str) -> Token | None:
        return self.take() if self.current.kind == kind else None

    def expect(self, kind: str, correction: str | None = None) -> Token:
        if self.current.kind != kind:
            raise self.expected("a name" if kind == "name" else f"`{kind}`", correction)
        return self.take()

    def widen(self, pattern: re.Pattern[str], at: Token | None = None) -> Token | None:
        """The `word` that `pattern` finds here, which `take_word` can then take."""
        start, _, line, column = (at or self.current).span
        if found := pattern.match(self.source.text, start):
            return Token("word", found[0], Span(start, found.end(), line, column))
        return None

    def take_word(self, word: Token) -> Token:
        self.current = word
        return self.take()

    def rewind(self, token: Token) -> None:
        """Goes back to an earlier token, at which the same brackets were open."""
        self.current = token

    def since(self, start: Span) -> Span:
        """From `start` to the end of the last token taken."""
        return start.to(self.last)

    def expected(
        self, what: str, correction: str | None = None, code: str = "syntax"
    ) -> ProgramError:
        """The error for finding the current token where `what` belongs."""
        token = self.current
        if token.kind == "end" and self._open:
            bracket = self._open[-1]
            message = f"This `{bracket.text}` is never closed."
            return fault("syntax", bracket.span, message)
        found = _DESCRIPTIONS.get(token.kind) or shown(token.text)
        if token.kind in "“”‘’":
            correction = 'Use straight quotes: "text".'
        elif token.kind == token.text and token.text.isalpha() and len(token.text) == 1:
            correction = "Put quotes around a name or text that is not plain ASCII."
        elif token.kind in ("+", "*", "/") and self._open and self._after_name():
            correction = "Work out a column first: `x = rows => {n: _.a * _.b}`."
        message = f"Expected {what}, but found {found}."
        return fault(code, token.span, message, correction)

    def _after_name(self) -> bool:
        return self.source.text[self.last.start : self.last.end].isidentifier()

    def _scan(self, position: int) -> Token:
        while True:
            found = _TOKEN.match(self.source.text, position)
            assert found and found.lastgroup, "the pattern matches everywhere"
            kind, position = found.lastgroup, found.end()
            if kind != "newline" or not self._open:
                break
        text = found[kind]
        span = self.source.span(found.start(kind), position)
        if kind == "mark":
            if text in "\"'":
                raise fault(
                    "syntax",
                    span,
                    "This string is not closed on its line.",
                    f"Close it with {text}, or use a heredoc for several lines.",
                )
            return Token(text, text, span)
        if kind == "heredoc":
            return self._heredoc(span)
        if kind == "hole" and not text[1:].isidentifier():
            raise fault(
                "placeholder",
                span,
                f"{shown(text)} is neither a value nor the name of a hole.",
                "Write the value in its place.",
            )
        return Token(kind, text, span)

    def _heredoc(self, opening: Span) -> Token:
        text = self.source.text
        start = re.compile(_HEREDOC_START).match(text, opening.start)
        if not start:
            raise fault(
                "syntax",
                opening,
                "A heredoc opens with `<<TAG` and nothing more on that line.",
                "Start its text on the next line.",
            )
        for end in re.compile(_HEREDOC_END).finditer(text, start.end()):
            if end[1] == start[1]:
                body = text[start.end() : end.start()]
                return Token("heredoc", body, opening._replace(end=end.end()))
        raise fault(
            "syntax",
            opening,
            "This heredoc is never closed.",
            f"End it with {shown(start[1])} on a line of its own.",
        )
