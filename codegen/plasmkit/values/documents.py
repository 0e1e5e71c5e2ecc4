"""Reading, walking, comparing and writing JSON."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import Any

from .numbers import ExactNumber, parse_float, parse_int
from .text import text

MISSING: Any = object()
"""What `dig` gives where there is no value, not even null."""

SCALARS: frozenset[type] = frozenset({str, int, float, bool, type(None)})
"""The classes of JSON's plain values, which hold no others."""

MAX_DEPTH = 100
"""How deeply arguments and models may nest. It also stops a value that holds itself."""

MAX_NESTING = 1000
"""How deeply JSON text may nest. It is also Python's default recursion limit."""


class ValueMismatch(ValueError):
    """A value does not fit its type. `steps` are the keys and indexes of the wrong part."""

    def __init__(self, reason: str, *steps: str | int) -> None:
        super().__init__(reason, *steps)
        self.reason = reason
        self.steps = steps

    def within(self, step: str | int) -> ValueMismatch:
        return ValueMismatch(self.reason, step, *self.steps)

    def __str__(self) -> str:
        place = "".join(map(_spelt, self.steps)).removeprefix(".")
        return f"`{place}`: {self.reason}" if place else self.reason


def _spelt(step: str | int) -> str:
    if isinstance(step, str) and step.isidentifier():
        return f".{step}"
    return f"[{json.dumps(step)}]"


def loads(content: str | bytes, *, strict: bool = False) -> Any:
    """Parses JSON without rounding a number.

    A bare `NaN` or `Infinity`, which is not JSON, becomes text, or with `strict` an error.
    """
    content = _checked_text(content)
    try:
        return _decoder(strict, int)(content)
    except json.JSONDecodeError:
        raise
    except ValueError:  # Perhaps an integer is too long for `int`.
        return _decoder(strict, parse_int)(content)


def plain_loads(content: str | bytes, **options: Any) -> Any:
    """`json.loads`, but safe from deeply nested text, as `loads` is."""
    return json.loads(_checked_text(content), **options)


def _checked_text(content: str | bytes) -> str:
    """Raises `RecursionError` past `MAX_NESTING`, even if the recursion limit is higher.

    In Python 3.11 only that limit keeps the parser within the C stack, and libraries such
    as py_ecc raise it so far that deep JSON would crash the process.
    """
    if isinstance(content, bytes):
        content = content.decode(json.detect_encoding(content), "surrogatepass")
    if sys.getrecursionlimit() > MAX_NESTING and _nests_too_deeply(content):
        raise RecursionError(f"the JSON nests more than {MAX_NESTING} deep")
    return content


_DEPTH_CHANGE = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_BRACKETS = bytes(set(range(256)) - _DEPTH_CHANGE.keys())


def _nests_too_deeply(content: str) -> bool:
    if content.count("[") + content.count("{") <= MAX_NESTING:
        return False
    unescaped = content.replace("\\\\", "").replace('\\"', "")
    outside_strings = "".join(unescaped.split('"')[::2]).encode("ascii", "ignore")
    brackets = outside_strings.translate(None, _NOT_BRACKETS)
    depths = accumulate(map(_DEPTH_CHANGE.__getitem__, brackets))
    return max(depths, default=0) > MAX_NESTING


@cache
def _decoder(strict: bool, integer: Callable[[str], Any]) -> Callable[[str], Any]:
    def constant(name: str) -> str:
        if strict:
            raise ValueError(f"{name} is not a JSON number")
        return name

    return json.JSONDecoder(
        parse_float=parse_float, parse_int=integer, parse_constant=constant
    ).decode


_MIN_LARGE_BODY = 4096
"""In fewer bytes than this, the search for long numbers would cost more than it saves."""

# A float holds any number with no exponent and at most 7 digits on each side of its point.
# Apart, each pattern has fixed text to skip to, which makes them quicker than one together.
_NUMBER_END = r"[ \t\r\n,\]}]"
_LONG_FLOATS = (
    rf"\.[0-9]{{8,}}{_NUMBER_END}",
    rf"[0-9]{{8}}\.[0-9]+{_NUMBER_END}",
    rf"(?:[0-9][eE][-+]?[0-9]+|NaN|Infinity){_NUMBER_END}",
)


def load_body(content: bytes) -> Any:
    """As `loads`, but by pydantic-core's quicker parser if that can round nothing."""
    if len(content) >= _MIN_LARGE_BODY and content[:1] in b"[{":
        from pydantic_core import from_json

        if not may_hold_long_float(content):
            # It refuses some that `loads` takes, such as a lone surrogate.
            with suppress(ValueError):
                return from_json(content, cache_strings="keys")
    return loads(content)


def may_hold_long_float(content: bytes) -> bool:
    """False if each float in a JSON list or object, given in UTF-8, is finite and exact."""
    return any(finds(content) for finds in _long_float_finders())


@cache
def _long_float_finders() -> list[Callable[[bytes], bool]]:
    from pydantic_core import SchemaValidator, core_schema

    schemas = (core_schema.str_schema(pattern=each) for each in _LONG_FLOATS)
    return [SchemaValidator(schema).isinstance_python for schema in schemas]


def dumps(value: Any, **options: Any) -> str:
    """Valid JSON, with every digit of each number, and an attachment as base64.

    It is compact and not limited to ASCII, unless `options` for `json.dumps` say otherwise.
    """
    encode = _encoder(**options)
    if not holds_exact_number(value):
        return encode(value)
    # `json` cannot write given digits, so they go as marked strings that lose their quotes.
    mark = os.urandom(16).hex()
    marked = map_exact_numbers(value, lambda number: f"{mark}{number}{mark}")
    return encode(marked).replace(f'"{mark}', "").replace(f'{mark}"', "")


@cache
def _encoder(**options: Any) -> Callable[[Any], str]:
    ours: dict[str, Any] = {"ensure_ascii": False, "allow_nan": False, "default": text}
    if options.get("indent") is None:
        ours["separators"] = ",", ":"
    return json.JSONEncoder(**ours | options).encode


def holds_exact_number(value: Any) -> bool:
    """Whether there is an `ExactNumber` anywhere in a value."""
    if not ExactNumber.ever_made:
        return False
    if isinstance(value, dict):
        value = value.values()
    elif not isinstance(value, (list, tuple)):
        return type(value) is ExactNumber
    for member in value:
        if type(member) not in SCALARS and holds_exact_number(member):
            return True
    return False


def map_exact_numbers(value: Any, change: Callable[[ExactNumber], Any]) -> Any:
    """A copy with `change` applied to each `ExactNumber`."""
    if isinstance(value, dict):
        return {key: map_exact_numbers(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [map_exact_numbers(each, change) for each in value]
    return change(value) if isinstance(value, ExactNumber) else value


def dig(value: Any, steps: Iterable[str | int]) -> Any:
    """The value that object keys and array indexes lead to, or `MISSING`."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(str(step), MISSING)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return MISSING
    return value


def put(document: Any, keys: list[str], value: Any) -> Any:
    """A copy of `document` with `value` at `keys`, creating objects on the way."""
    if not keys:
        return value
    members = document if isinstance(document, dict) else {}
    return members | {keys[0]: put(members.get(keys[0]), keys[1:], value)}


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with `change` applied to each text, keys too."""
    if isinstance(value, dict):
        return {map_texts(k, change): map_texts(v, change) for k, v in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def same(left: Any, right: Any) -> bool:
    """Equality of JSON type and value, so that `true` is not `1`."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            same(value, right[key]) for key, value in left.items()
        )
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def fingerprint(value: Any) -> Hashable:
    """Equal for values that are the `same`."""
    if isinstance(value, dict):
        return frozenset((key, fingerprint(member)) for key, member in value.items())
    if isinstance(value, list):
        return tuple(map(fingerprint, value))
    key: Hashable = (bool, value) if isinstance(value, bool) else value
    return key


def same_text(left: Any, right: Any) -> bool:
    """Whether both are scalars with the same text."""
    try:
        return text(left) == text(right)
    except ValueError:
        return False


def flat_text(value: Any) -> str:
    """A scalar's text, or a list's or object's JSON."""
    return dumps(value) if isinstance(value, list | dict) else text(value)
