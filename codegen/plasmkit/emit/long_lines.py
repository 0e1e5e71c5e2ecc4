"""Breaks the lines that `layout` leaves too long, exactly as black would.

black takes milliseconds for one statement, and a large API has hundreds with such a line.
This knows only the forms that are common, and says so when it meets another.
"""

from __future__ import annotations

import re
from functools import lru_cache

from .layout import INDENT, WIDTH

_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKENS = re.compile(rf"{_STRING}|[\[\]]|, | \| ").finditer
_TYPE = rf"(?:[\w.\[\]|, -]|{_STRING})+"
_ATOM = re.compile(rf"(?:\| |\w+=|{_STRING}: )?(?:[\w.]+|{_STRING}),?").fullmatch
_MEMBER = re.compile(rf"((?:\| )?[\w.]+\[{_TYPE}\])(,?)").fullmatch
_CLASS = re.compile(r"(class \w+\()([\w.]+)\):").fullmatch
_DEF = re.compile(r"((?:async )?def \w+\()self(\) -> .*)").fullmatch
_RESULT = re.compile(rf"\) -> ({_TYPE})(:|: \.\.\.)").fullmatch
_ALIAS = re.compile(rf"(\w+): TypeAlias = ({_TYPE})").fullmatch
_ANNOTATED = re.compile(rf"(\w+: )({_TYPE}?)(,?)").fullmatch
_ANCHOR = re.compile(r"(\w+ = )(\w+\()").fullmatch
_DECORATOR = re.compile(rf"(@\w+\()({_STRING})\)").fullmatch
_CALL = re.compile(
    rf"(return (?:await )?self(?:\._of\({_STRING}\))?\.\w+\()({_STRING})\)"
).fullmatch


class _Unfamiliar(Exception):
    """Only black can tell how this line is broken."""


def break_lines(statement: str, depth: int) -> str | None:
    """A statement from `lay_out`, as black would leave it. None if that is not known."""
    if not statement.isascii() or "'" in statement:
        return None
    room = WIDTH - len(INDENT) * depth
    first, *rest = statement.split(f"\n{INDENT * depth}")
    try:
        lines = _statement(first, rest, room)
    except _Unfamiliar:
        return None
    return f"\n{INDENT * depth}".join(lines)


def _statement(first: str, rest: list[str], room: int) -> list[str]:
    if not rest and (found := _DEF(first)):
        first, rest = found[1], [f"{INDENT}self,", found[2]]
    if rest == ["def f():"] and (found := _DECORATOR(first)):
        return [found[1], INDENT + found[2], ")", *rest]
    if not rest:
        return _whole_line(first, room)
    *inside, last = rest
    if len(first) <= room or first.startswith(("def ", "async def ")):
        lines = [first]
    elif first.endswith(": TypeAlias = (") and len(inside) > 1:
        lines = [*_long_name(first.partition(":")[0]), ") = ("]
    elif (found := _ANCHOR(first)) and len(found[1]) < room and inside[1:]:
        if max(map(len, inside)) + len(INDENT) > room:
            raise _Unfamiliar
        return [f"{found[1]}(", *(INDENT + each for each in (found[2], *rest)), ")"]
    else:
        raise _Unfamiliar
    for line in inside:
        lines += [line] if len(line) <= room else _inner_line(line, room)
    if len(last) <= room:
        return [*lines, last]
    if not (found := _RESULT(last)):
        raise _Unfamiliar
    result = _annotation(") -> ", found[1], found[2], room)
    if any(line.endswith(",") for line in result) and not lines[-1].endswith(","):
        # The comma makes black start from the right, and the rest may then fit a line.
        joined = first + lines[1].lstrip() + result[0]
        if len(joined) <= room:
            return [joined, *result[1:]]
    return lines + result


def _whole_line(line: str, room: int) -> list[str]:
    if found := _CLASS(line):
        return [found[1], INDENT + found[2], "):"]
    if (found := _CALL(line)) and len(found[1]) <= room:
        return [found[1], INDENT + found[2], ")"]
    if found := _ALIAS(line):
        if len(f"{found[1]}: TypeAlias = (") <= room:
            return _annotation(f"{found[1]}: TypeAlias = ", found[2], "", room)
        is_subscript = found[2].endswith("]") and not _split(found[2], " | ")[1:]
        if is_subscript and len(f") = {found[2]}") > room:
            return [*_long_name(found[1]), *_annotation(") = ", found[2], "", room)]
    if line.endswith(" = None") and len(line) - len("one") <= room:
        return [line.removesuffix("None") + "(", f"{INDENT}None", ")"]
    if found := _ANNOTATED(line):
        return _annotation(found[1], found[2], "", room)
    if found := _ANNOTATED(line.removesuffix(" = None")):
        return _annotation(found[1], found[2], " = None", room)
    raise _Unfamiliar


def _long_name(alias: str) -> list[str]:
    return [f"{alias}: (", f"{INDENT}TypeAlias"]


@lru_cache(maxsize=1024)  # Overloads and the async class repeat a parameter.
def _inner_line(line: str, room: int) -> tuple[str, ...]:
    text = line.lstrip()
    if _ATOM(text):
        return (line,)
    margin = line.removesuffix(text)
    room -= len(margin)
    if found := _MEMBER(text):
        lines = _within_brackets(found[1], found[2], room)
    elif found := _ANNOTATED(text):
        if _ATOM(found[2]):
            return (line,)
        lines = _annotation(found[1], found[2], found[3], room)
    else:
        raise _Unfamiliar
    return tuple(margin + each for each in lines)


def _annotation(head: str, hint: str, tail: str, room: int) -> list[str]:
    """A type in a place where black may put parentheses around it."""
    members, inner = _split(hint, " | "), room - len(INDENT)
    if len(head) >= room:
        raise _Unfamiliar
    if len(members) == 1 and hint.endswith("]"):
        base, _, arguments = hint.partition("[")
        if len(opening := f"{head}{base}[") <= room:
            return [opening, *_body(arguments[:-1], room), f"]{tail}"]
        if not head.endswith("= "):
            raise _Unfamiliar
    elif len(members) == 1 and len(hint) > inner and not head.endswith("= "):
        if not head.endswith(": "):
            raise _Unfamiliar
        return [head + hint + tail.replace("None", "(None)")]
    return [f"{head}(", *_body(hint, room), f"){tail}"]


def _body(text: str, room: int) -> list[str]:
    return [INDENT + line for line in _within_brackets(text, "", room - len(INDENT))]


def _within_brackets(text: str, comma: str, room: int) -> list[str]:
    """Types, broken at the commas, or else before each `|`, or else at the brackets."""
    if len(text) + len(comma) <= room or _ATOM(text):
        return [text + comma]
    if len(items := _split(text, ", ")) > 1:
        return [line for item in items for line in _within_brackets(item, ",", room)]
    if len(members := _split(text, " | ")) > 1:
        first, *middle, last = members
        parts = [(first, ""), *((f"| {m}", "") for m in middle), (f"| {last}", comma)]
        return [line for part in parts for line in _within_brackets(*part, room)]
    base, _, arguments = text.partition("[")
    if not arguments.endswith("]"):
        raise _Unfamiliar
    return [f"{base}[", *_body(arguments[:-1], room), f"]{comma}"]


def _split(text: str, separator: str) -> list[str]:
    """The parts between the separators that are in no brackets or quotes."""
    parts, start, depth = [], 0, 0
    for token in _TOKENS(text):
        depth += (token[0] == "[") - (token[0] == "]")
        if token[0] == separator and not depth:
            parts.append(text[start : token.start()])
            start = token.end()
    return [*parts, text[start:]]
