"""Renders users' templates with MiniJinja, which can reach nothing but the data it is given.

The engine's fuel bounds a template's steps, but not the nesting of the values that it builds
or of a very long expression. Those can exhaust the stack or the memory, which no `except` survives.
So a template that loops or is long, or that is not the catalog author's own, runs in a child
process with limits of its own.
"""

from __future__ import annotations

import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from . import dates
from .documents import dumps, flat_text, loads
from .numbers import ExactNumber, parse_number
from .text import form_encode, text

if TYPE_CHECKING:
    from minijinja import Environment, TemplateError

MAX_SOURCE = 65_536
CPU_SECONDS = 2
MEMORY_BYTES = 1024**3

_MAX_IN_PROCESS = 8_000
_LOOPS = re.compile(r"\b(for|macro|namespace)\b").search
_TIMEOUT = 30
"""Seconds on the clock, for a system that cannot limit processor time."""

# The child imports this folder alone, under a name of its own, wherever it is installed.
_CHILD = """
import json, sys, types
folder, sys.path[:], job = json.load(sys.stdin)
sys.modules["values"] = package = types.ModuleType("values")
package.__path__ = [folder]
from values.templates import _serve
_serve(job)
"""


def check(source: str) -> str | None:
    """What is wrong with a template's syntax or size, if anything."""
    try:
        _evaluate(source, None, print_null=False, apart=len(source) > _MAX_IN_PROCESS)
    except ValueError as error:
        return str(error)
    return None


def render_computed(source: str, names: Mapping[str, Any]) -> str:
    """The text of a view's computed value. Printing null is an error."""
    apart = len(source) > _MAX_IN_PROCESS or bool(_LOOPS(source))
    return _render(source.strip(), names, print_null=False, apart=apart)


def render_rows(source: str, names: Mapping[str, Any]) -> str:
    """The text of a program's template. Null prints nothing."""
    return _render(source, names, print_null=True, apart=True)


def _render(source: str, names: Mapping[str, Any], **options: bool) -> str:
    numbers = _LongNumbers(source, dict(names))
    given = dumps(numbers.names, ensure_ascii=True)
    return numbers.restore(_evaluate(source, given, **options))


def _evaluate(source: str, names: str | None, *, print_null: bool, apart: bool) -> str:
    if len(source) > MAX_SOURCE:
        raise ValueError(f"the template is longer than {MAX_SOURCE} characters")
    _require_engine()
    if apart:
        return _in_child([source, names, print_null])
    return evaluate(source, names, print_null)


@cache
def _require_engine() -> None:
    """A package that carries this code has the engine only if its catalog uses it."""
    from ..distribution import (
        require,  # Not at the top: the child has no parent package.
    )

    require("templates", "minijinja")


def _in_child(job: list[Any]) -> str:
    import subprocess

    try:
        child = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _CHILD],
            input=json.dumps([os.path.dirname(__file__), sys.path, job], default=str),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise ValueError("the template does too much work") from None
    except OSError as error:
        raise ValueError(f"no process could be started to run it: {error}") from None
    if child.returncode == 1:  # Python's own status for an exception.
        raise ValueError(f"its process failed: {child.stderr.strip()[-200:]}")
    if child.returncode:
        raise ValueError("the template does too much work, or nests too deeply")
    succeeded, output = json.loads(child.stdout)
    if not succeeded:
        raise ValueError(output)
    return str(output)


def _serve(job: list[Any]) -> None:
    if sys.platform != "win32":
        import resource
        from contextlib import suppress

        for kind, most in [
            (resource.RLIMIT_CPU, CPU_SECONDS),
            (resource.RLIMIT_AS, MEMORY_BYTES),
            (resource.RLIMIT_CORE, 0),
        ]:
            with suppress(ValueError, OSError):  # A tighter limit is already set.
                resource.setrlimit(kind, (most, most))
    try:
        answer = True, evaluate(*job)
    except ValueError as error:
        answer = False, str(error)
    print(json.dumps(answer))


FUEL = 5_000_000
MAX_OUTPUT = 1_048_576
_MAX_TAG = 120


def evaluate(source: str, names: str | None, print_null: bool) -> str:
    """A template's text. `names` is a JSON object, or None to check only the syntax."""
    from minijinja import Environment, TemplateError

    try:
        if names is None:
            Environment().add_template("template", source)
            return ""
        names, originals = _without_raw_bytes(names, source)
        output = _environment(print_null).render_str(source, None, **json.loads(names))
    except TemplateError as error:
        raise ValueError(_explain(error, source)) from None
    except MemoryError:
        raise ValueError("the template needs too much memory") from None
    except Exception as error:
        # The template called a method of a list or string, or a filter, wrongly.
        raise ValueError(str(error)) from None
    if len(output) > MAX_OUTPUT:
        raise ValueError(f"the output is longer than {MAX_OUTPUT} characters")
    return output.translate(originals) if originals else output


def _without_raw_bytes(names: str, source: str) -> tuple[str, dict[int, int]]:
    """The JSON with a private-use character for each byte that is not UTF-8 (a lone
    surrogate), and the way back. The engine would replace such bytes for good."""
    if "\\udc" not in names:
        return names, {}
    names = json.dumps(json.loads(names), ensure_ascii=False)
    used = set(map(ord, names + source))
    free = (code for code in range(0xF0000, 0x110000) if code not in used)
    raw = [code for code in range(0xDC80, 0xDD00) if code in used]
    stand_ins = dict(zip(raw, free, strict=False))
    return names.translate(stand_ins), {new: old for old, new in stand_ins.items()}


def has(kind: str, name: str) -> bool:
    """Whether a program's template has the `filter` or `test` of this name."""
    return bool(_environment(True).eval_expr(f"name is {kind}", name=name))


def global_names() -> set[str]:
    return set(_environment(True).globals)


def _tag_at(source: str, byte: int) -> str:
    """The tag around a fault, whose own range may be only the name of a filter."""
    at = len(source.encode()[:byte].decode(errors="ignore"))
    start = max(0, *(source.rfind(mark, 0, at + 2) for mark in ("{{", "{%")))
    close = source.find("}}" if source.startswith("{{", start) else "%}", at)
    tag = " ".join(source[start : close + 2 if close >= 0 else None].split())
    return tag if len(tag) <= _MAX_TAG else f"{tag[:_MAX_TAG]}..."


def _explain(error: TemplateError, source: str) -> str:
    problem = error.detail or error.message.rpartition(" (in ")[0] or error.message
    if error.kind == "OutOfFuel":
        problem = "the template does too much work"
    elif error.kind == "UndefinedError" and error.range:
        problem = f"{problem} in `{_tag_at(source, error.range[0])}`"
    return f"{problem} (line {error.line} of the template)" if error.line else problem


@cache
def _environment(print_null: bool) -> Environment:
    from minijinja import Environment

    def printed(value: Any) -> str:
        if value is None and not print_null:
            raise ValueError("the template prints a value that is null")
        return "" if value is None else flat_text(value)

    environment = Environment(
        fuel=FUEL,
        undefined_behavior="strict",
        debug=False,
        finalizer=printed,
        auto_escape_callback=lambda name: False,
        filters=_FILTERS | _PROSE_FILTERS if print_null else _FILTERS,
    )
    environment.remove_global("debug")
    return environment


def _wire_time(value: Any, format: str) -> str:
    given = text(value).strip()
    if given.isdigit() or given.lower().startswith("now"):
        return given
    return text(dates.to_wire(dates.parse_literal(given), format))


def _query_suffix(value: Any) -> str:
    members = loads(value.strip() or "null") if isinstance(value, str) else value
    if members is not None and not isinstance(members, dict):
        raise ValueError("wire_query_suffix needs the text of a JSON object")
    return "".join(
        f"&{form_encode(name)}={form_encode(flat_text(member))}"
        for name, member in (members or {}).items()
        if member is not None
    )


def _split_part(value: Any, sep: str, i: int) -> str:
    pieces = text(value).split(sep)
    return pieces[i] if 0 <= i < len(pieces) else ""


_FILTERS: dict[str, Callable[..., Any]] = {
    "urlencode": lambda value: form_encode(text(value)),
    "json_encode": lambda value: dumps(value),
    "strip_trailing_slash": lambda value: text(value).rstrip("/"),
    "wire_time": _wire_time,
    "wire_query_suffix": _query_suffix,
    "split": lambda value, sep=None: text(value).split(sep),
    "split_part": _split_part,
}


def _printed(value: Any) -> str:
    return "" if value is None else flat_text(value)


def _truncate(
    value: Any,
    length: int = 255,
    killwords: bool = False,
    end: str = "...",
    leeway: int = 5,
) -> str:
    whole = _printed(value)
    if length < len(end):
        raise ValueError(f"`truncate` needs a length of at least {len(end)}")
    if len(whole) <= length + leeway:
        return whole
    kept = whole[: length - len(end)]
    return (kept if killwords else kept.rsplit(" ", 1)[0]) + end


def _wordwrap(
    value: Any,
    width: int = 79,
    break_long_words: bool = True,
    wrapstring: str = "\n",
    break_on_hyphens: bool = True,
) -> str:
    from textwrap import TextWrapper

    wrapper = TextWrapper(width, expand_tabs=False, replace_whitespace=False)
    wrapper.break_long_words = break_long_words
    wrapper.break_on_hyphens = break_on_hyphens
    lines = _printed(value).splitlines()
    return wrapstring.join(wrapstring.join(wrapper.wrap(line)) for line in lines)


def _join(values: Iterable[Any] | None, d: Any = "", attribute: Any = None) -> str:
    items = list(values or ())
    for key in () if attribute is None else str(attribute).split("."):
        items = [_member(item, key) for item in items]
    return _printed(d).join(map(_printed, items))


def _member(item: Any, key: str) -> Any:
    try:
        return item[int(key) if isinstance(item, list) else key]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"`join` found no attribute `{key}`") from None


# Jinja's filters that MiniJinja lacks or has in another form. Null is empty text.
_PROSE_FILTERS: dict[str, Callable[..., Any]] = {
    "center": lambda value, width=80: _printed(value).center(width),
    "join": _join,
    "truncate": _truncate,
    "wordcount": lambda value: len(re.findall(r"\w+", _printed(value))),
    "wordwrap": _wordwrap,
}

_NUMERAL = r"[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_MAX_INTEGER = 2**127 - 1


class _LongNumbers:
    """Carries long numbers through the engine, which has only floats and 128-bit integers.

    Each goes in as a neighbouring float that occurs nowhere else, so that the template can
    still compare and compute with it. Where the output shows that float, the digits go back.
    """

    def __init__(self, source: str, names: dict[str, Any]) -> None:
        self._source, self._given = source, names
        self._taken: set[float] = set()
        self._floats: dict[float, float] = {}
        self.names = self._replace(names)
        """What the engine is given."""

    def restore(self, output: str) -> str:
        """The template's output, with each number's own digits."""
        if not self._floats:
            return output
        digits = {
            spelling: text(number)
            for number, stand_in in self._floats.items()
            for spelling in _spellings(stand_in)
        }
        longest_first = sorted(digits, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        return re.sub(pattern, lambda match: digits[match[0]], output)

    def _replace(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._replace(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._replace(element) for element in value]
        if isinstance(value, ExactNumber) or (
            type(value) is int and abs(value) > _MAX_INTEGER
        ):
            size = parse_number(repr(value).removeprefix("-"))
            if size not in self._floats:
                self._floats[size] = self._unused_near(size)
            return -self._floats[size] if value < 0 else self._floats[size]
        return value

    def _unused_near(self, size: float) -> float:
        if not self._taken:
            numerals = re.findall(_NUMERAL, f"{self._source} {dumps(self._given)}")
            self._taken = {0.0, *map(float, numerals)}
        near = min(float(repr(size)), sys.float_info.max)
        # On the number's own side of the nearest float, so that they compare rightly.
        towards = math.inf if near < size < sys.float_info.max else 0.0
        while near in self._taken:
            near = math.nextafter(near, towards)
            towards = towards if near else math.inf
        self._taken.add(near)
        return near


def _spellings(number: float) -> set[str]:
    """How we, the engine and its `tojson` print a float."""
    plain, short = text(number), repr(number)
    with_point = plain if "." in plain else f"{plain}.0"
    return {plain, with_point, short, re.sub(r"e\+?(-?)0*", r"e\1", short)}
