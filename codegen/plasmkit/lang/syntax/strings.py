"""The inside of strings and heredocs: escapes and `${...}`."""

from __future__ import annotations

import re

from ..faults import fault, shown
from .lexer import IDENT, STRING, Token
from .nodes import Name, Reference
from .source import Source

_ESCAPES = dict(zip("\"'\\/bfnrt", "\"'\\/\b\f\n\r\t", strict=True))
_ESCAPE = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\u[0-9a-fA-F]{4}|\\."
)
_DOLLAR = r"\$[${]"
_NAME = f"{IDENT}|{STRING}"
_INSERT = rf"\$\{{[ \t]*({IDENT}(?:\.(?:{_NAME}))*)[ \t]*\}}"


def quoted_name(source: Source, token: Token) -> Name:
    """A string that stands for a name. `$` means nothing special in it."""
    parts = _read(source, token.span.start + 1, token.span.end - 1, _ESCAPE)
    return Name("".join(p for p in parts if isinstance(p, str)), True, token.span)


def pieces(source: Source, token: Token) -> list[str | Reference]:
    """The text of a string or heredoc, with its insertions between the pieces."""
    start, end = token.span.start, token.span.end
    if token.kind == "string":
        return _read(source, start + 1, end - 1, f"{_ESCAPE}|{_DOLLAR}")
    body = source.text.index("\n", start) + 1
    return _read(source, body, body + len(token.text), _DOLLAR)


def _read(source: Source, start: int, end: int, special: str) -> list[str | Reference]:
    text, search = source.text, re.compile(special).search
    parts: list[str | Reference] = []
    while found := search(text, start, end):
        parts.append(text[start : found.start()])
        start = found.end()
        if found[0] == "${":
            reference = _insertion(source, found.start(), end)
            parts.append(reference)
            start = reference.span.end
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


def _insertion(source: Source, start: int, end: int) -> Reference:
    found = re.compile(_INSERT).match(source.text, start, end)
    if not found:
        raise fault(
            "syntax",
            source.span(start, start + 2),
            "`${` must start an insertion such as `${label.field}`.",
            "Write `$${` for the characters themselves.",
        )
    names = []
    for part in re.compile(_NAME).finditer(source.text, *found.span(1)):
        span = source.span(*part.span())
        if part[0][0] in "\"'":
            names.append(quoted_name(source, Token("string", part[0], span)))
        else:
            names.append(Name(part[0], False, span))
    return Reference(names[0], tuple(names[1:]), source.span(*found.span()))
