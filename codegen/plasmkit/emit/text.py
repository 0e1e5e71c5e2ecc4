"""Catalog text as string literals and docstrings, in the form that black leaves alone."""

from __future__ import annotations

import re

WIDTH = 88
INDENT = "    "

_LINE_END = re.compile(r"\r\n|[\r\n]")
_MARGIN = re.compile(r" *(?:[-*] +)?")
_WORDS = re.compile(r"( *)([^ ]+)")


def _escape(text: str) -> str:
    """The inside of a literal on one line, apart from its quotes."""
    text = text.replace("\\", "\\\\")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def literal(text: str) -> str:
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


def docstring(text: str, depth: int) -> str:
    """A literal that reads as `text`, for a line that is indented `depth` times.

    Lines lose their trailing white space, and those that are too long are broken at spaces.
    """
    margin = INDENT * depth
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
    rest += [piece for line in lines[1:] for piece in _wrap(line, room, 0)]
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
    pieces = [""]
    for spaces, word in _WORDS.findall(line):
        if pieces[-1] and used + len(pieces[-1] + spaces + word) > room:
            pieces.append(hanging + word)
            used = 0
        else:
            pieces[-1] += spaces + word
    return pieces
