"""Lays out statements, string literals and docstrings exactly as black would.

black is too slow to run on everything, so these are the few forms that generated code
needs, each known to be stable. What fits none of them stays on a line that is too long,
which is the sign for `source` to call black after all.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias


class Brackets(NamedTuple):
    """Items between commas. `head` ends with the opening bracket; `tail` closes it.

    Too long for a line, `packed` items share one of their own if they can and `spread`
    ones take a line each. A `column` is spread even if it would fit.
    """

    head: str
    items: Sequence[Piece]
    tail: str
    style: Literal["packed", "spread", "column"] = "packed"


class Union(NamedTuple):
    """Types between `|`, which get parentheses if they are too long for a line."""

    head: str
    members: Sequence[str]
    tail: str = ""


class Subscripted(NamedTuple):
    """A union as the only thing between square brackets. `head` ends with the first."""

    head: str
    members: Sequence[str]


class Program(NamedTuple):
    """A string literal that may continue as further literals."""

    text: str


Piece: TypeAlias = str | Brackets | Union | Subscripted | Program

_BREAKS = re.compile(r"(?<=, )|(?<=[({])(?![)}])")


def flat(piece: Piece) -> str:
    if isinstance(piece, str):
        return piece
    if isinstance(piece, Brackets):
        items = [item if type(item) is str else flat(item) for item in piece.items]
        return piece.head + ", ".join(items) + piece.tail
    if isinstance(piece, Program):
        return literal(piece.text)
    tail = piece.tail if isinstance(piece, Union) else "]"
    return piece.head + " | ".join(piece.members) + tail


def fits(text: str, depth: int) -> bool:
    return len(INDENT) * depth + len(text) <= WIDTH


def lay_out(piece: Piece, depth: int) -> str:
    """The text of a statement that is indented `depth` times, less its first indent."""
    return f"\n{INDENT * depth}".join(_lines(piece, depth, ""))


def _lines(piece: Piece, depth: int, comma: str) -> list[str]:
    if isinstance(piece, str):
        return [piece + comma]
    line = flat(piece) + comma
    if fits(line, depth) and not _is_column(piece):
        return [line]
    match piece:
        case Brackets():
            return _bracket_lines(piece, line, depth, comma) or [line]
        case Union():
            return _union_lines(piece, depth, comma) or [line]
        case Subscripted(head, members):
            return [head, *_member_lines(members, depth), "]" + comma]
        case Program():
            return _program_lines(piece.text, depth, comma)


def _is_column(piece: Piece) -> bool:
    if not isinstance(piece, Brackets) or not piece.items:
        return False
    return piece.style == "column" or any(map(_is_column, piece.items))


def _bracket_lines(
    piece: Brackets, line: str, depth: int, comma: str
) -> list[str] | None:
    """`line` is the whole piece on one line, with the comma."""
    # After a lone item, a comma would make a tuple, or would not hold black back.
    if len(piece.items) < 2 and not _is_column(piece):
        return None
    inside = [line[len(piece.head) : len(line) - len(piece.tail + comma)]]
    if piece.style != "packed" or not fits(inside[0], depth + 1) or _is_column(piece):
        inside = []
        for item in piece.items:
            inside += (
                [f"{item},"] if type(item) is str else _lines(item, depth + 1, ",")
            )
    return [piece.head, *[INDENT + each for each in inside], piece.tail + comma]


def _union_lines(piece: Union, depth: int, comma: str) -> list[str] | None:
    others = piece.members[1:]
    # With a single `|`, black would sooner break inside a member's own brackets.
    if not others or len(others) == 1 and others[0].endswith("]"):
        return None
    inside = _member_lines(piece.members, depth)
    return [f"{piece.head}(", *inside, f"){piece.tail}{comma}"]


def _member_lines(members: Sequence[str], depth: int) -> list[str]:
    inside = [" | ".join(members)]
    if not fits(inside[0], depth + 1):
        inside = [members[0], *(f"| {member}" for member in members[1:])]
    return [INDENT + line for line in inside]


def _program_lines(text: str, depth: int, comma: str) -> list[str]:
    chunks = [""]
    for part in _BREAKS.split(text):
        if chunks[-1] and not fits(literal(chunks[-1] + part) + comma, depth):
            chunks.append("")
        chunks[-1] += part
    *lines, last = map(literal, chunks)
    return [*lines, last + comma]


WIDTH = 88
INDENT = "    "

_LINE_END = re.compile(r"\r\n|[\r\n]")
_MARGIN = re.compile(r" *(?:[-*] +)?")


def _escape(text: str) -> str:
    """The inside of a literal on one line, apart from its quotes."""
    text = text.replace("\\", "\\\\")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def literal(text: str) -> str:
    if '"' not in text and "\\" not in text and text.isprintable():
        return f'"{text}"'
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + _escape(text).replace(quote, f"\\{quote}") + quote


def block(text: str) -> str:
    """A literal whose lines are those of `text`, which it gives back exactly."""
    lines = [_escape(line).replace('"""', r"\"\"\"") for line in text.split("\n")]
    # An editor or a linter would trim a final space.
    lines = [line[:-1] + r"\x20" if line.endswith(" ") else line for line in lines]
    if lines[-1]:
        lines[-1] += "\\\n"
    return '"""\\\n' + "\n".join(lines) + '"""'


@lru_cache(maxsize=4096)  # An API says the same of many fields and parameters.
def docstring(text: str, depth: int, footer: str | None = None) -> str:
    """A literal that reads as `text`, for a line that is indented `depth` times.

    Lines lose their trailing white space, and those that are too long are broken at spaces.
    A `footer` is the last line, and is never broken.
    """
    margin, bare = INDENT * depth, text.strip()
    is_plain = bare.isprintable() and '"' not in bare and "\\" not in bare
    if is_plain and not footer and fits(line := f'"""{bare}"""', depth):
        return line
    if footer:
        text = f"{text.rstrip()}\n\n{footer}"
    lines = [line.rstrip() for line in _LINE_END.split(text.strip())]
    opening = '"""'
    if "\\" in text and '"""' not in text and "".join(lines).isprintable():
        opening = 'r"""'
    else:
        lines = [_escape(line).replace('"""', r"\"\"\"") for line in lines]
    if lines[0].startswith('"'):
        opening += " "

    room = WIDTH - len(margin)
    first, *rest = _wrap(lines[0], room, len(opening))
    for number, line in enumerate(lines[1:], 2):
        rest += [line] if footer and number == len(lines) else _wrap(line, room, 0)
    if not rest:
        # black puts the closing quotes of a single line on that line, even if too long.
        escapes_quote = (len(first) - len(first.rstrip("\\"))) % 2 == 1
        closing = ' """' if escapes_quote or first.endswith('"') else '"""'
        first, *rest = _wrap(first, room, len(opening + closing))
        if not rest:
            return opening + first + closing
    if all(line.startswith(" ") for line in rest if line):
        # Indentation counts from the second line, so there must be one without any.
        opening, first, rest = opening.rstrip(), "", [first, *rest]
    below = (margin + line if line else "" for line in [*rest, '"""'])
    return "\n".join([opening + first, *below])


def _wrap(line: str, room: int, used: int) -> list[str]:
    """`line` broken at spaces, where `used` columns of the first piece are taken."""
    if used + len(line) <= room:
        return [line]
    margin = _MARGIN.match(line)
    hanging = " " * min(margin.end() if margin else 0, room // 2)
    if line.startswith(INDENT) and line.split()[0].endswith(":"):
        hanging += INDENT  # An entry of a section such as `Args:`.
    pieces = []
    while used + len(line) > room:
        start = len(line) - len(line.lstrip(" "))
        at = line.rfind(" ", start, max(room - used + 1, 0))
        if at < 0 and (at := line.find(" ", start)) < 0:
            break
        pieces.append(line[:at].rstrip(" "))
        line, used = hanging + line[at:].lstrip(" "), 0
    return [*pieces, line]
