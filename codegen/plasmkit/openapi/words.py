"""Splits names into words, makes them unique, and shortens descriptions."""

from __future__ import annotations

import html
import re
from collections.abc import Container, Iterable, Sequence
from functools import cache
from itertools import chain, count

import inflection

from ..casing import snake

Name = tuple[str, ...]
"""The resources that lead to a method, and then the method, each in snake case."""

VARIABLE = re.compile(r"\{([\w.]+=[^{}]+|[^{}/]+)\}")
_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*").fullmatch
_SURROGATES = re.compile("[\ud800-\udfff]")
_BLANK_LINE = re.compile(r"\n\s*\n")
_SUFFIX = re.compile(
    "response|object|dto|model|schema|details?|resource|summary|read|out(put)?|entity"
    "|full|representation|bean|vo"
)
_QUALIFIER = re.compile("simplified|simple|full|public|private|minimal|base")
_COMPARISONS = {"<": "_lt", "<=": "_lte", ">": "_gt", ">=": "_gte", "!": "_not"}
_MAX_PROSE = 1000
_singularize = cache(inflection.singularize)
_BLOCKS = (
    "p|hr|div|ul|ol|li|dl|dd|h[1-6]|table|caption|thead|tbody|tfoot|tr|blockquote|details"
    "|summary|pre|section|article|aside|figure|figcaption|center"
    "|(?-i:Note|Tip|Info|Warning|Callout)"  # Of MDX, which documentation sites render.
)
_CODE = "code|tt|kbd|samp"
_INLINE = "a|b|i|u|s|q|em|strong|span|small|big|sub|sup|font|var|abbr|cite|del|ins|mark|strike|nobr|wbr"
# A Markdown code span, a tag, a comment or a character reference.
_MARKUP = re.compile(
    rf"`[^`\n]+`|</?(?P<tag>(?P<block>{_BLOCKS})|(?P<code>{_CODE})|(?P<inline>{_INLINE})|td|th|dt|br|img)"
    r"""(?P<attributes>(?:\s+[\w:-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+))?)*+)\s*/?>"""
    r"|<!--.*?-->|&#?\w+;",
    re.IGNORECASE | re.DOTALL,
)
# While tags are removed, NUL stands for the edge of a block and SOH for the end of a cell.
_EDGES = re.compile(r"([^\s\0\1])?(?<!\s)(\s*+[\0\1][\s\0\1]*+)")


@cache
def words(name: str) -> tuple[str, ...]:
    if not any(map(str.isalnum, name)):
        return ()
    return tuple(snake(name.replace("'s", "s")).split("_"))


@cache
def squash(name: str) -> str:
    """The form in which two spellings of one name compare equal."""
    return "".join(words(name))


def snake_steps(steps: Sequence[str]) -> Name:
    return tuple(filter(None, map("_".join, map(words, steps))))


@cache
def without_variables(route: str) -> str:
    """The form in which routes compare equal whatever their variables are called."""
    return VARIABLE.sub("{}", route)


def pascal(parts: Iterable[str]) -> str:
    return "".join([part[:1].upper() + part[1:] for part in parts])


@cache
def plain(name: str) -> str:
    """The name itself if a program can spell it bare, else its words."""
    if _PLAIN(name):
        return name
    sign = {"+": "plus_", "-": "minus_"}.get(name[:1], "") * name[1:].isdigit()
    spelt = sign + "_".join(words(name)) or "unnamed"
    spelt += _COMPARISONS.get(re.sub("^[^<>=!]*", "", name), "")
    return f"n_{spelt}" if spelt[0].isdigit() else spelt


def unique(wishes: Iterable[str], taken: Container[str], separator: str = "_") -> str:
    """The first wish that is free, or else the first one with a number."""
    others = iter(wishes)
    if (first := next(others)) not in taken:
        return first
    numbered = (f"{first}{separator}{number}" for number in count(2))
    return next(each for each in chain(others, numbered) if each not in taken)


@cache
def bare_name(name: str, *, loosely: bool = False) -> tuple[str, ...]:
    """A schema's name without the words that say which form of a thing it is."""
    parts = words(name.rpartition(".")[2])
    if not parts or parts[0] == "inline" or parts[0][0].isdigit():
        return ()
    if "with" in parts[1:]:
        parts = parts[: parts.index("with", 1)]
    while len(parts) > 1 and _SUFFIX.fullmatch(parts[-1]):
        parts = parts[:-1]
    while loosely and len(parts) > 1 and _QUALIFIER.fullmatch(parts[0]):
        parts = parts[1:]
    return parts


def without_html(text: str) -> str:
    """Code keeps its backticks, and a placeholder such as `<owner>` or `<table>` stays."""
    if "<" not in text and "&" not in text:
        return text
    lower = text.lower()

    def plain_form(found: re.Match[str]) -> str:
        whole, tag = found[0], (found["tag"] or "").lower()
        if not tag:
            return {"`": whole, "<": ""}.get(whole[0], html.unescape(whole))
        is_lone = tag in ("p", "br", "hr", "li", "wbr") and not found["attributes"]
        if not (is_lone or "=" in found["attributes"] or f"</{tag}>" in lower):
            return whole
        if found["code"] or found["inline"]:
            return "`" if found["code"] else ""
        if found["block"]:
            return "\0"
        return "\1" if whole[1] == "/" else " "

    def punctuated(found: re.Match[str]) -> str:
        """Items and cells stay apart when they are put on one line."""
        last, gap = found[1] or "", found[2]
        spaces = re.sub("[\0\1]", " ", gap)
        ends = found.end() == len(found.string) or _BLANK_LINE.search(spaces)
        is_open = last and last not in ".,:;!?-*" and not ends
        return last + (("." if "\0" in gap else ",") if is_open else "") + spaces

    marked = _MARKUP.sub(plain_form, text)
    return _EDGES.sub(punctuated, marked) if re.search("[\0\1]", marked) else marked


def prose(text: object, more: object = None) -> str:
    """The first paragraph of each text, as one plain line that says nothing twice."""
    line = _paragraph(text) if isinstance(text, str) else None
    if isinstance(more, str) and (further := _paragraph(more)) is not None:
        if line is None or line.lower().rstrip(".") in further.lower():
            line = further
        elif further.lower() not in line.lower():
            line += f" {further}" if line[-1:] in ".!?:" else f". {further}"
    if line is None:
        return ""
    return line if len(line) <= _MAX_PROSE else f"{line[:_MAX_PROSE]}..."


@cache
def _paragraph(text: str) -> str | None:
    """None for a blank text."""
    if not (text := without_html(text).strip()):
        return None
    if not text.isascii():
        text = _SURROGATES.sub("", text).strip()
    return " ".join(_BLANK_LINE.split(text, 1)[0].split())


class Vocabulary:
    """A document's own words, which settle what the rules of English get wrong."""

    def __init__(self, names: Iterable[str]) -> None:
        self._known = {word for name in names for word in words(name)}
        self._singulars: dict[str, str] = {}

    def singular(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        if not parts:
            return parts
        if parts[-1] not in self._singulars:
            self._singulars[parts[-1]] = self._singular(parts[-1])
        return *parts[:-1], self._singulars[parts[-1]]

    def _singular(self, word: str) -> str:
        ruled = _singularize(word)
        if ruled in self._known and ruled != word:
            return ruled
        if len(word) < 3 or word.endswith(("ss", "us", "sis")):
            return word
        if not word.endswith("s"):  # `data` and `media` are not plurals here.
            return word if word.endswith(("a", "i")) else ruled
        return word[:-1] if word[:-1] in self._known else ruled
