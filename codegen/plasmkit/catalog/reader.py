"""Reads one YAML file into JSON values that keep their places.

Scalars follow the YAML 1.2 core schema, and a key is always its text. Values are built
from libyaml's events: its own composer recurses in C, where deep nesting cannot be
stopped before the stack overflows.
"""

from __future__ import annotations

import math
import re
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, cast

import yaml

from ..values.numbers import parse_float
from . import documents
from .documents import NOWHERE, File, Map, Place, Seq, wrapped
from .report import Report, character
from .yaml_errors import cause_of
from .yaml_limits import outline

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", _CORE + "str"}
_TAGS = _TEXT_TAGS | {_CORE + n for n in ("null", "bool", "int", "float", "map", "seq")}
_SCALAR: Any = yaml.ScalarEvent
_ENDS = (yaml.SequenceEndEvent, yaml.MappingEndEvent)
_CURLY = "“”„‘’‚"
_QUOTE = "put it in quotes if it is text"


class _Refused(Exception):
    """The rest of the file is not read. The arguments are those of `Report.add`."""


class _Anchored(NamedTuple):
    """A value with an anchor, and what each alias of it adds to the file."""

    value: Any
    at: Place
    values: int
    characters: int
    depth: int


def read(path: Path, report: Report) -> Map | None:
    """The map that a file holds, or None once the reason has been reported."""
    try:
        file = _open(path)
        _refuse_early(file)
        return _Reader(file, report).document()
    except _Refused as refusal:
        report.add(*refusal.args)
        return None


def parse(name: str, data: bytes, report: Report) -> Map | None:
    """The same as `read`, for bytes from elsewhere and of any length."""
    try:
        return _Reader(_decode(name, data), report).document()
    except _Refused as refusal:
        report.add(*refusal.args)
        return None


def read_text(path: Path, report: Report) -> str | None:
    """A file's text with `\\n` line ends, or None once the reason has been reported."""
    try:
        return _open(path).text
    except _Refused as refusal:
        report.add(*refusal.args)
        return None


def unplaced(document: dict[str, Any], report: Report) -> Map | None:
    """What `read` gives for a file that holds these JSON values, but with no places.

    Only the top becomes a `Map`. Validation wraps the parts that it looks into.
    """
    try:
        _check_values(document)
    except _Refused as refusal:
        report.add(*refusal.args)
        return None
    return cast(Map, wrapped(document))


def _check_values(document: dict[str, Any]) -> None:
    """Apply the limits of a file, one level of nesting at a time."""
    maps: list[dict[Any, Any]] = [document]
    lists: list[list[Any]] = []
    for _ in range(documents.MAX_DEPTH):
        if not {*map(type, set().union(*maps))} <= {str}:
            raise _Refused("not-json", NOWHERE, "a key must be text")
        values = chain(chain.from_iterable(map(dict.values, maps)), *lists)
        maps, lists = [], []
        for each in values:
            if (kind := type(each)) is str:
                continue
            if kind is dict:
                maps.append(each)
            elif kind is list:
                lists.append(each)
            elif each is not None and kind is not bool:
                _check_number(each)
        if not (maps or lists):
            return
    raise _Refused("limit-exceeded", NOWHERE, "maps and lists nest too deeply")


def _check_number(value: object) -> None:
    if type(value) is int:
        if len(str(value)) > documents.MAX_INTEGER_DIGITS:
            raise _Refused("limit-exceeded", NOWHERE, "an integer is too long")
    elif not (isinstance(value, float) and math.isfinite(value)):
        raise _Refused("not-json", NOWHERE, f"JSON has no {value!r}")


def _refuse_early(file: File) -> None:
    if (text := outline(file.text)) is not None:
        try:
            _Reader(File(file.name, text), Report()).document()
        except _Refused as refusal:
            if refusal.args[0] == "limit-exceeded":
                raise


def _open(path: Path) -> File:
    start = File(str(path)).start
    try:
        if not path.is_file():
            raise _Refused("unreadable-file", start, "this is not a file")
        with path.open("rb") as stream:
            data = stream.read(documents.MAX_FILE_BYTES + 1)
    except OSError as error:
        message = f"cannot read the file: {error.strerror}"
        raise _Refused("unreadable-file", start, message) from error
    if len(data) > documents.MAX_FILE_BYTES:
        message = f"the file is larger than {documents.MAX_FILE_BYTES >> 20} MiB"
        raise _Refused("limit-exceeded", start, message)
    return _decode(str(path), data)


def _decode(name: str, data: bytes) -> File:
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        return File(name, data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        file = File(name, data.decode("utf-8-sig", "replace"))
        offset = len(error.object[: error.start].decode())
        at = (file, offset, offset + 1, "")
        message = "the file is not valid UTF-8"
        raise _Refused("unreadable-file", at, message, "save it as UTF-8") from error


class _Reader:
    def __init__(self, file: File, report: Report) -> None:
        self.file = file
        self.report = report
        self.next: Any = yaml.CBaseLoader(file.text).get_event
        self.anchors: dict[str, _Anchored | None] = {}
        self.values = self.deepest = 0
        self.aliased_values = self.aliased_characters = 0

    def document(self) -> Map:
        try:
            return self._stream()
        except yaml.MarkedYAMLError as error:
            offset = error.problem_mark.index if error.problem_mark else 0
            if "nesting depth" in str(error.problem):
                # libyaml scans ahead of its events, and may meet its own limit first.
                self._reach(
                    documents.MAX_DEPTH + 1, (self.file, offset, offset + 1, "")
                )
            raise self._syntax(*cause_of(error, self.file)) from error
        except yaml.reader.ReaderError as error:
            offset = len(self.file.text.encode()[: error.position].decode())
            char = self.file.text[offset : offset + 1] or "\0"
            # UTF-16 with no byte order mark is valid UTF-8, with every other byte zero.
            suggestion = "save it as UTF-8" if char == "\0" else "remove it"
            message = f"{character(char)} cannot be in a YAML file"
            raise self._syntax(offset, message, suggestion) from error
        except UnicodeDecodeError as error:
            raise self._syntax(0, "a tag has an escape that is not UTF-8") from error

    def _syntax(self, offset: int, message: str, advice: str | None = None) -> _Refused:
        at = (self.file, offset, offset + 1, "")
        return _Refused("yaml-syntax", at, message, advice)

    def _stream(self) -> Map:
        root = None
        self.next()
        while type(self.next()) is yaml.DocumentStartEvent:
            value, at = self._value(self.next(), 0)
            self.next()
            if value is None:
                continue
            if root is not None:
                raise _Refused("yaml-syntax", at, "a second YAML document starts here")
            if not isinstance(value, Map):
                raise _Refused("wrong-type", at, "the file must hold a map")
            root = value
        return Map(self.file.start) if root is None else root

    def _value(self, event: Any, depth: int) -> tuple[Any, Place]:
        if event.anchor is None:
            return self._written(event, depth)
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        self.anchors[event.anchor] = None
        values, characters, deepest = self.values, self.aliased_characters, self.deepest
        self.deepest = depth
        value, at = self._written(event, depth)
        characters = at[2] - at[1] + self.aliased_characters - characters
        self.anchors[event.anchor] = _Anchored(
            value, at, self.values - values, characters, self.deepest - depth
        )
        self.deepest = max(deepest, self.deepest)
        return value, at

    def _alias(self, event: Any, depth: int) -> tuple[Any, Place]:
        name = event.anchor
        at = (self.file, event.start_mark.index, event.end_mark.index, "")
        if name not in self.anchors:
            message = f"no anchor above is called `{name}`"
            suggestion = self.report.suggest(name, self.anchors)
            raise _Refused("bad-alias", at, message, suggestion)
        anchored = self.anchors[name]
        if anchored is None:
            raise _Refused("bad-alias", at, f"`*{name}` is inside its own anchor")
        self._reach(depth + anchored.depth, at)
        self.values += anchored.values
        self.aliased_values += anchored.values
        self.aliased_characters += anchored.characters
        if (
            self.aliased_values > documents.MAX_ALIASED_VALUES
            or self.aliased_characters > documents.MAX_ALIASED_CHARACTERS
        ):
            message = (
                f"aliases expand to more than {documents.MAX_ALIASED_VALUES:,} values"
                f" or {documents.MAX_ALIASED_CHARACTERS >> 20} MiB"
            )
            raise _Refused("limit-exceeded", at, message)
        return anchored.value, anchored.at

    def _reach(self, depth: int, at: Place) -> None:
        if depth > documents.MAX_DEPTH:
            message = f"maps and lists are nested more than {documents.MAX_DEPTH} deep"
            raise _Refused("limit-exceeded", at, message)
        if depth > self.deepest:
            self.deepest = depth

    def _written(self, event: Any, depth: int) -> tuple[Any, Place]:
        self.values += 1
        kind, tag, start = type(event), event.tag, event.start_mark.index
        text = event.value if kind is yaml.ScalarEvent else ""
        at = (self.file, start, event.end_mark.index, text)
        if tag is not None and tag not in _TAGS:
            message = f"the tag `{tag.replace(_CORE, '!!')}` has no meaning in JSON"
            self.report.add("not-json", at, message, _QUOTE)
        if kind is yaml.ScalarEvent:
            is_text = event.style if tag is None else tag in _TEXT_TAGS
            return (text if is_text else self._scalar(text, at)), at
        self._reach(depth + 1, at)
        value, end = (
            self._map(at, depth + 1)
            if kind is yaml.MappingStartEvent
            else self._seq(depth + 1)
        )
        return value, (self.file, start, end, "")

    def _scalar(self, text: str, at: Place) -> Any:
        if text in _WORDS:
            return _WORDS[text]
        if not text.isascii():
            self._check_ends(text, at)
        match = _NUMBER.fullmatch(text) if text[0] in "0123456789+-." else None
        if match is None:
            return text
        if match.lastgroup in ("decimal", "based"):
            if len(text) <= documents.MAX_INTEGER_DIGITS:
                return int(text, 10 if match.lastgroup == "decimal" else 0)
            message = (
                f"this integer has more than {documents.MAX_INTEGER_DIGITS} digits"
            )
            self.report.add("limit-exceeded", at, message, _QUOTE)
        elif match.lastgroup == "float" and math.isfinite(float(text)):
            return _fraction(text)
        else:
            self.report.add("not-json", at, "JSON has only finite numbers", _QUOTE)
        return text

    def _check_ends(self, text: str, at: Place) -> None:
        """Warn of what a word processor or a web page leaves around unquoted text."""
        if text[0] in _CURLY and text[-1] in _CURLY:
            message = "curly quotes do not quote: they are part of the text"
            self.report.add("stray-character", at, message, "use straight ones")
        for end, char in (("starts", text[0]), ("ends", text[-1])):
            if char.isspace() or char in "\u200b\ufeff":
                message = f"this text {end} with {character(char)}"
                self.report.add("stray-character", at, message, "remove it")

    def _seq(self, depth: int) -> tuple[Seq, int]:
        seq = Seq()
        while type(event := self.next()) not in _ENDS:
            value, at = self._value(event, depth)
            seq.append(value)
            seq.places.append(at)
        return seq, event.end_mark.index

    def _map(self, at: Place, depth: int) -> tuple[Map, int]:
        node = Map(at)
        own: set[str] = set()
        following, file, places = self.next, self.file, node.places
        while (kind := type(event := following())) not in _ENDS:
            # Most of a file is plain keys with text, which are worth taking in line.
            if (
                kind is _SCALAR
                and event.anchor is None
                and (key := event.value).isascii()
            ):
                key_at = file, event.start_mark.index, event.end_mark.index, key
            else:
                key, key_at = self._key(event, depth)
            written = following()
            if (
                type(written) is _SCALAR
                and written.anchor is None
                and written.tag is None
            ):
                self.values += 1
                value = written.value
                value_at = file, written.start_mark.index, written.end_mark.index, value
                if not written.style:
                    value = self._scalar(value, value_at)
            else:
                value, value_at = self._value(written, depth)
            if key == "<<" and not getattr(event, "style", None):
                self._merge(node, value, key_at)
                continue
            if key in own:
                line = self.file.locate(node.key_at(key)[1])[0]
                message = f"`{key}` is also on line {line}; this later one wins"
                self.report.add("duplicate-key", key_at, message)
            own.add(key)
            node[key] = value
            places[key] = key_at, value_at
        return node, event.end_mark.index

    def _key(self, event: Any, depth: int) -> tuple[str, Place]:
        if (type(event), event.anchor) == (yaml.ScalarEvent, None):
            text = event.value
            at = (self.file, event.start_mark.index, event.end_mark.index, text)
            if not (text.isascii() or event.style):
                self._check_ends(text, at)
            return text, at
        value, at = self._value(event, depth)
        if isinstance(value, Map | Seq):
            raise _Refused(
                "not-json", at, "a key must be text, not a map or list", _QUOTE
            )
        return at[3], at

    def _merge(self, node: Map, value: Any, at: Place) -> None:
        for source in value if isinstance(value, Seq) else [value]:
            if not isinstance(source, Map):
                raise _Refused("bad-alias", at, "`<<` takes a map or a list of maps")
            for key in source:
                if key not in node:
                    node.adopt(source, key)


def _fraction(text: str) -> float:
    """A YAML float with every digit. JSON has no `+1.5`, `.5`, `5.` or `01.5`."""
    mantissa, e, exponent = text.lower().lstrip("+-").partition("e")
    whole, _, part = mantissa.partition(".")
    sign = "-" * text.startswith("-")
    return parse_float(f"{sign}{whole.lstrip('0') or 0}.{part or 0}{e}{exponent}")
