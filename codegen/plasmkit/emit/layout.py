"""Lays out statements, string literals and docstrings exactly as black would.

black is too slow to run on everything, so these are the few forms that generated code
needs, each known to be stable. What fits none of them stays on a line that is too long,
which is the sign for `source` to call black after all.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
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

WIDTH = 88
INDENT = "    "

# A program may be broken after a comma and a space, or after a bracket that is not empty.
_UNBROKEN = re.compile(r"(?:[^,({]+|,(?! )|[({](?=[)}]))*(?:, |[({])?")


def flat(piece: Piece) -> str:
    if isinstance(piece, str):
        return piece
    if isinstance(piece, Brackets):
        return piece.head + ", ".join(map(flat, piece.items)) + piece.tail
    if isinstance(piece, Program):
        return literal(piece.text)
    tail = piece.tail if isinstance(piece, Union) else "]"
    return piece.head + " | ".join(piece.members) + tail


def fits(text: str, depth: int) -> bool:
    return len(INDENT) * depth + len(text) <= WIDTH


def lay_out(piece: Piece, depth: int, comma: str = "") -> str:
    """The text of a statement that is indented `depth` times, less its first indent."""
    line, is_column = flat(piece) + comma, _is_column(piece)
    if isinstance(piece, str) or fits(line, depth) and not is_column:
        return line
    match piece:
        case Brackets(head, items, tail, style):
            if style == "packed" and not is_column:
                return Items.of(items, depth).between(head, tail + comma)
            if len(items) < 2 and not is_column:
                return line
            below = _one_each([lay_out(item, depth + 1, ",") for item in items], depth)
            return _broken(head, below, tail + comma, depth)
        case Union(head, members, tail):
            # With a single `|`, black would sooner break inside a member's own brackets.
            if len(members) < 2 or len(members) == 2 and members[1].endswith("]"):
                return line
            below = _union(members, depth)
            return _broken(f"{head}(", below, f"){tail}{comma}", depth)
        case Subscripted(head, members):
            return _broken(head, _union(members, depth), f"]{comma}", depth)
        case Program(text):
            return f"\n{INDENT * depth}".join(_program_lines(text, depth, comma))


class Items:
    """Packed items, laid out once for any brackets that they may go between.

    A method's sync and async forms differ only outside the brackets.
    """

    __slots__ = ("_depth", "_below", "line")

    def __init__(self, flats: Sequence[str], spread: Iterable[str], depth: int) -> None:
        """`spread` has each item as it is on lines of its own, with its comma."""
        self._depth = depth
        self._below = self.line = ", ".join(flats)
        if len(flats) < 2:
            # After a lone item, a comma would make a tuple, or would not hold black back.
            self._below = ""
        elif not fits(self.line, depth + 1):
            self._below = _one_each(spread, depth)

    @classmethod
    def of(cls, items: Sequence[Piece], depth: int) -> Items:
        flats = [item if type(item) is str else flat(item) for item in items]
        spread = (
            f"{item}," if type(item) is str else lay_out(item, depth + 1, ",")
            for item in items
        )
        return cls(flats, spread, depth)

    def between(self, head: str, tail: str) -> str:
        """What `lay_out` gives for `Brackets` of these items."""
        if self._below and not fits(head + self.line + tail, self._depth):
            return _broken(head, self._below, tail, self._depth)
        return head + self.line + tail


def _is_column(piece: Piece) -> bool:
    if not isinstance(piece, Brackets) or not piece.items:
        return False
    return piece.style == "column" or any(map(_is_column, piece.items))


def _broken(head: str, inside: str, tail: str, depth: int) -> str:
    margin = INDENT * depth
    return f"{head}\n{margin}{INDENT}{inside}\n{margin}{tail}"


def _one_each(items: Iterable[str], depth: int) -> str:
    return f"\n{INDENT * (depth + 1)}".join(items)


def _union(members: Sequence[str], depth: int) -> str:
    line = " | ".join(members)
    return (
        line if fits(line, depth + 1) else f"\n{INDENT * (depth + 1)}| ".join(members)
    )


def _program_lines(text: str, depth: int, comma: str) -> list[str]:
    chunks, room = [""], WIDTH - len(INDENT) * depth - len(comma)
    is_plain = literal(text) == f'"{text}"'
    for part in _UNBROKEN.findall(text)[:-1]:
        longer = chunks[-1] + part
        if (
            chunks[-1]
            and (len(longer) + 2 if is_plain else len(literal(longer))) > room
        ):
            chunks.append("")
        chunks[-1] += part
    *lines, last = map(literal, chunks)
    return [*lines, last + comma]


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
    bare, room = text.strip(), WIDTH - len(INDENT) * depth
    is_plain = '"' not in bare and "\\" not in bare
    if len(bare) + 6 <= room and is_plain and not footer and bare.isprintable():
        return f'"""{bare}"""'
    if footer:
        bare = f"{bare}\n\n{footer}".strip()
    if "\r" in bare:
        bare = bare.replace("\r\n", "\n").replace("\r", "\n")
    lines = [*map(str.rstrip, bare.split("\n"))]
    opening = '"""'
    if '"""' in bare or not all(map(str.isprintable, lines)):
        lines = [_escape(line).replace('"""', r"\"\"\"") for line in lines]
    elif "\\" in bare:
        opening = 'r"""'
    if lines[0].startswith('"'):
        opening += " "

    first, *rest = _wrap(lines[0], room, len(opening))
    last = [lines.pop()] if footer and lines[1:] else []
    for line in lines[1:]:
        rest += (line,) if len(line) <= room else _wrap(line, room, 0)
    rest += last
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
    margin = INDENT * depth
    below = [line and margin + line for line in rest]
    return "\n".join([opening + first, *below, f'{margin}"""'])


@lru_cache(maxsize=1024)  # Many methods have a parameter in common.
def _wrap(line: str, room: int, used: int) -> tuple[str, ...]:
    """`line` broken at spaces, where `used` columns of the first piece are taken."""
    if used + len(line) <= room:
        return (line,)
    margin = _MARGIN.match(line)
    hanging = " " * min(margin.end() if margin else 0, room // 2)
    if line.startswith(INDENT) and line.split(maxsplit=1)[0].endswith(":"):
        hanging += INDENT  # An entry of a section such as `Args:`.
    pieces = []
    while used + len(line) > room:
        start = len(line) - len(line.lstrip(" "))
        at = line.rfind(" ", start, max(room - used + 1, 0))
        if at < 0 and (at := line.find(" ", start)) < 0:
            break
        pieces.append(line[:at].rstrip(" "))
        line, used = hanging + line[at:].lstrip(" "), 0
    return *pieces, line
