"""Writes JSON as YAML that is easy to read, and that every parser takes the same way.

PyYAML's dumper takes several times as long as this over a large catalog, so it writes only
the scalars that need escapes.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any, TypeAlias

import yaml

from ..values.numbers import ExactNumber

_Known: TypeAlias = dict[int, tuple[str, int]]
"""By its id, the result for each map that fits on a line. Most are met many times."""

_TEXT = "tag:yaml.org,2002:str"
_MAX_LINE = 96
_MAX_KEY = 128
"""A longer key is written after `? `, since parsers limit how far they look for a colon."""
# PyYAML's resolver knows what YAML 1.1 would misread. These are what other readers would.
_DOUBTFUL = re.compile(r"[-+]?\.?[0-9][-+._:0-9A-Fa-fox]*|[yYnN]")
_SYNTAX_AT_START = re.compile(r"""[ #,\[\]{}&*!|>'"%@`]|[-?](?: |$)|---|\.\.\.""")
_SYNTAX_IN_BRACKETS = re.compile(r"[,?:\[\]{}]")
_resolve: Any = yaml.resolver.Resolver().resolve
_represent = yaml.representer.SafeRepresenter().represent_data


def yaml_text(document: dict[str, Any], spaced: int) -> str:
    """A blank line parts the entries of the first `spaced` levels that take several lines."""
    text = _map(document, "\n", {}, 1 + (spaced > 1))[0].removeprefix("\n") + "\n"
    indent = f"(?:  ){{0,{spaced - 1}}}"
    return re.sub(rf"(?m)\n(?<=[^:]\n)(?={indent}[^\s-].*:$)", "\n\n", text)


def _map(
    value: dict[str, Any], margin: str, known: _Known, unfolded: int = 0
) -> tuple[str, int]:
    """Its text, and about the length that it would have on one line.

    `margin` is a line break and the indentation. A text of several lines starts with it.
    The first `unfolded` levels of maps take several lines, however short they are.
    """
    length, done, inner = 0, {}, margin + "  "
    for key, each in value.items():
        if isinstance(each, str):
            size = len(each)
        elif id(each) in known and unfolded < 2:
            done[key], size = known[id(each)]
        elif isinstance(each, dict):
            done[key], size = _map(each, inner, known, unfolded and unfolded - 1)
        elif isinstance(each, list):
            done[key], size = _list(each, margin, known)
        else:
            done[key], size = _literal(each)
        length += len(key) + size + 4
    is_tall = unfolded or "method" in value or "x-route" in value
    if length <= _MAX_LINE and not (is_tall and value):
        pairs = [
            f"{_bracketed(key)}: {done.get(key) or _bracketed(each)}"
            for key, each in value.items()
        ]
        known[id(value)] = line = f"{{{', '.join(pairs)}}}", length
        return line
    lines: list[str] = []
    for key, each in value.items():
        name, text = _bare(key), done.get(key) or _bare(each)
        if len(name) > _MAX_KEY:
            name = f"? {name}{margin}"
        lines += margin, name, ":" if text[0] == "\n" else ": ", text
    return "".join(lines), _MAX_LINE + 1


def _list(value: list[Any], margin: str, known: _Known) -> tuple[str, int]:
    """The same as `_map`. A list of scalars is one line, however long."""
    if {*map(type, value)} == {str}:
        return f"[{', '.join(map(_bracketed, value))}]", len(", ".join(value)) + 2
    length, done, inner = 0, {}, margin + "  "
    for at, each in enumerate(value):
        if isinstance(each, str):
            size = len(each)
        elif isinstance(each, dict):
            done[at], size = _map(each, inner, known)
        elif isinstance(each, list):
            done[at], size = _list(each, inner, known)
        else:
            done[at], size = _literal(each)
        length += size + 2
    if length <= _MAX_LINE or not any(isinstance(e, (dict, list)) for e in value):
        texts = [done.get(at) or _bracketed(each) for at, each in enumerate(value)]
        return f"[{', '.join(texts)}]", length
    texts = [done.get(at) or _bare(each) for at, each in enumerate(value)]
    return "".join([f"{margin}- {text.removeprefix(inner)}" for text in texts]), length


def _literal(value: float | None) -> tuple[str, int]:
    """A number, a boolean or null. Not cached, since `0.0` and `-0.0` are one key."""
    if value is None or isinstance(value, int):
        text = "null" if value is None else str(value).lower()
        return text, len(text)
    text = repr(value) if isinstance(value, ExactNumber) else _represent(value).value
    return text, len(str(value))


@cache
def _bare(value: str) -> str:
    """A text outside brackets."""
    if not (value.isascii() and value.isprintable()) or _DOUBTFUL.fullmatch(value):
        node = yaml.ScalarNode(_TEXT, str(value), style='"')
        text = yaml.serialize(
            node, None, yaml.CSafeDumper, allow_unicode=True, width=-1
        )
        return str(text).removesuffix("\n")
    is_syntax = ": " in value or " #" in value or value.endswith((" ", ":"))
    if is_syntax or _SYNTAX_AT_START.match(value):
        return _quoted(value)
    is_text = _resolve(yaml.ScalarNode, value, (True, False)) == _TEXT
    return value if is_text else _quoted(value)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@cache
def _bracketed(value: str) -> str:
    """A text within brackets or braces, where more characters are syntax."""
    text = _bare(value)
    is_safe = text[0] in "'\"" or not _SYNTAX_IN_BRACKETS.search(text)
    return text if is_safe else _quoted(text)
