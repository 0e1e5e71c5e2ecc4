"""A session as text: lines of JSON, all in ASCII.

The first line is a header that is enough for a listing, the second is the state without
its turns, and each further line is a turn. A value that JSON cannot hold is written as
`{"$": kind, "value": ...}`.
"""

from __future__ import annotations

import base64
import contextlib
import dataclasses
import json
import math
import re
import weakref
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from ..values.documents import plain_loads
from .errors import AgentError
from .session_state import SessionInfo, SessionState, Turn

FORMAT_VERSION = 1

_T = TypeVar("_T")
# JSON would read these two back as one character.
_BETWEEN_SURROGATES = re.compile("(?<=[\ud800-\udbff])(?=[\udc00-\udfff])")
_READERS: dict[str, Callable[[Any], Any]] = {
    "bytes": base64.b64decode,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "decimal": Decimal,
    "uuid": UUID,
    "float": float,
    "text": "".join,
    "dict": dict,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
}
_adapters: dict[type, TypeAdapter[Any]] = {}
_closed: dict[int, tuple[object, str]] = {}


class Header(NamedTuple):
    """`size` is that of the lines that follow."""

    info: SessionInfo
    revision: int
    size: int


def dump(state: SessionState) -> str:
    body = "\n".join([dump_state(state), *map(dump_turn, state.turns), ""])
    header = {
        "format": FORMAT_VERSION,
        "revision": state.revision,
        "size": len(body),
        "id": state.id,
        "title": state.title,
        "agent": state.agent.name,
        "turns": len(state.turns),
        "created_at": state.created_at,
        "updated_at": state.updated_at,
    }
    return f"{_write(header)}\n{body}"


def load(data: str | bytes) -> SessionState:
    """Like each loader here, raises AgentError for text that is damaged or newer."""
    data = data.encode() if isinstance(data, str) else data
    first, *lines = [line for line in data.splitlines() if line.strip()] or [b""]
    expected = load_header(first).info.turns + 1
    if len(lines) != expected or not lines:
        raise AgentError(f"it is damaged: {len(lines) + 1} lines, not {expected + 1}")
    state = load_state(lines[0])
    state.turns = [load_turn(line) for line in lines[1:]]
    return state


def load_header(line: str | bytes) -> Header:
    with _reading():
        header = _read(line)
        if header["format"] > FORMAT_VERSION:
            raise AgentError(
                f"it is in format {header['format']}, and this plasmkit reads up to"
                f" {FORMAT_VERSION}: upgrade plasmkit"
            )
        info = _adapter(SessionInfo).validate_python(header)
        return Header(info, int(header["revision"]), int(header["size"]))


def dump_state(state: SessionState) -> str:
    """One line, without the turns."""
    return _dump(SessionState, dataclasses.replace(state, turns=[]))


def load_state(line: str | bytes) -> SessionState:
    with _reading():
        return _adapter(SessionState).validate_python(_read(line))


def dump_turn(turn: Turn) -> str:
    """One line. A closed turn never changes, so its line is made once."""
    if turn.outcome is None:
        return _dump(Turn, turn)
    key, mark = id(turn), (turn.pinned, turn.outcome, turn.error, len(turn.messages))
    known = _closed.get(key)
    if known is None or known[0] != mark:
        line = _dump(Turn, turn)
        if known is None:
            weakref.finalize(turn, _closed.pop, key, None)
        known = _closed[key] = mark, line
    return known[1]


def load_turn(line: str | bytes) -> Turn:
    with _reading():
        return _adapter(Turn).validate_python(_read(line))


def _adapter(kind: type[_T]) -> TypeAdapter[_T]:
    # Built on first use, to keep the import quick.
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]


def _dump(kind: type[_T], value: _T) -> str:
    try:
        return _write(_adapter(kind).dump_python(value, warnings=False))
    except (ValueError, RecursionError) as error:
        raise AgentError(f"the session cannot be saved: {error}") from error


def _write(value: object) -> str:
    return json.dumps(_plain(value), separators=(",", ":"))


def _read(line: str | bytes) -> Any:
    return plain_loads(line, object_hook=_revive)


def _revive(value: dict[str, Any]) -> Any:
    return _READERS[value["$"]](value["value"]) if "$" in value else value


def _tagged(kind: str, value: object) -> dict[str, object]:
    return {"$": kind, "value": value}


def _plain(value: object) -> object:
    match value:
        case None | int():
            return value
        case str():
            if value.isascii() or not _BETWEEN_SURROGATES.search(value):
                return value
            return _tagged("text", _BETWEEN_SURROGATES.split(value))
        case dict():
            if "$" not in value and all(
                isinstance(_plain(k), str) and isinstance(k, str) for k in value
            ):
                return {key: _plain(each) for key, each in value.items()}
            return _tagged("dict", [[_plain(k), _plain(v)] for k, v in value.items()])
        case list():
            return [_plain(each) for each in value]
        case float():
            return value if math.isfinite(value) else _tagged("float", str(value))
        case bytes() | bytearray():
            return _tagged("bytes", base64.b64encode(value).decode())
    for moment in datetime, date, time:
        if isinstance(value, moment):
            return _tagged(moment.__name__, value.isoformat())
    for group in tuple, set, frozenset:
        if isinstance(value, group):
            return _tagged(group.__name__, [_plain(each) for each in value])
    for scalar in Decimal, UUID:
        if isinstance(value, scalar):
            return _tagged(scalar.__name__.lower(), str(value))
    return _plain(to_jsonable_python(value, fallback=str, bytes_mode="base64"))


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise AgentError(f"it is damaged: {place}: {first['msg']}") from error
    except (ValueError, TypeError, KeyError, ArithmeticError, RecursionError) as error:
        cause = (
            f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        )
        raise AgentError(f"it is damaged: {cause}") from error
