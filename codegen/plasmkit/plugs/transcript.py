"""Writes a run's messages to a JSON Lines file, with secrets hidden."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..runtime import secret_detection
from ..runtime.http.redaction import MASK, Secrets
from ..values.documents import dumps, loads, map_texts
from .chain import RunFailed
from .plug import SIGN_IN_METHODS, Direction

VERSION = 1


class Transcript:
    """Lines are added to the file, each in one unbuffered write.

    They hold no credential that the client gives the agent, and none that `hide` hides.
    """

    def __init__(self, path: Path, hide: Callable[[str], str] = str) -> None:
        self._also_hide, self._given = hide, Secrets()
        self.path, self._run = path, uuid.uuid4().hex[:12]
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = open(path, "a+b", buffering=0, opener=_privately)  # noqa: SIM115
        size = os.fstat(self._file.fileno()).st_size
        if size and os.pread(self._file.fileno(), 1, size - 1) != b"\n":
            self._write(b"\n")  # A crash cut the last line short.

    def record(
        self, direction: Direction, line: bytes, plug: str | None = None
    ) -> None:
        """`line` is the message's JSON. `plug` answered it, or made it."""
        at = datetime.now(UTC).isoformat(timespec="milliseconds")
        facts = {"version": VERSION, "run": self._run, "at": at, "direction": direction}
        head = json.dumps(facts if plug is None else facts | {"plug": plug})[:-1]
        # A carriage return can only be white space there, and some readers end a line at it.
        message = self._without_secrets(line).replace(b"\r", b"").strip()
        self._write(b'%s, "message": %s}\n' % (head.encode(), message))

    def close(self) -> None:
        self._file.close()

    def _without_secrets(self, line: bytes) -> bytes:
        text = line.decode(errors="replace")
        gives = any(
            word in text for word in ("mcpServers", "authenticate", "providers")
        )
        # An escape may be in a secret, and a pattern may match only a whole string.
        is_plain = not gives and "\\u" not in text and self._also_hide is str
        if is_plain and self._hide(text) == text:
            return line
        try:
            message = loads(text)
            for secret in _credentials(message):
                self._given.add(secret)
            hidden = map_texts(message, self._hide)
            _blank_settings(hidden)
            return (
                line if hidden == message else dumps(hidden, ensure_ascii=True).encode()
            )
        except RecursionError:
            return self._hide(text).encode()

    def _hide(self, text: str) -> str:
        return self._also_hide(self._given.scrub(text))

    def _write(self, data: bytes) -> None:
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            problem = f"cannot write the transcript {self.path}: {error.strerror}"
            raise RunFailed(problem) from error


def _credentials(message: Any) -> Iterator[str]:
    match message:
        case {"method": method, "params": params} if method in SIGN_IN_METHODS:
            yield from secret_detection.in_settings(_settings(params))
        case {"params": {"mcpServers": list(servers)}}:
            yield from secret_detection.in_settings(_settings(servers))
            for server in servers:
                if isinstance(server, dict) and isinstance(server.get("args"), list):
                    yield from secret_detection.in_arguments(
                        list(map(str, server["args"]))
                    )


def _blank_settings(message: Any) -> None:
    """Any variable or header of an MCP server may be a secret, whatever its name."""
    match message:
        case {"params": {"mcpServers": list(servers)}}:
            for server in (each for each in servers if isinstance(each, dict)):
                for pairs in server.get("env"), server.get("headers"):
                    for pair in pairs if isinstance(pairs, list) else ():
                        if isinstance(pair, dict) and "value" in pair:
                            pair["value"] = MASK


def _settings(value: Any) -> Iterator[tuple[str, str]]:
    """Each name and its text, at any depth. The protocol lists some as pairs."""
    match value:
        case {"name": str(name), "value": str(text)}:
            yield name, text
        case dict():
            for name, each in value.items():
                yield from [(name, each)] if isinstance(each, str) else _settings(each)
        case list():
            for each in value:
                yield from _settings(each)


def open_transcript(
    choice: Path | bool | None, state: Path, hide: Callable[[str], str] = str
) -> Transcript | None:
    """For True, a new file under the folder `state`, which git ignores. Raises `RunFailed`."""
    try:
        return _open(choice, state, hide)
    except OSError as error:
        advice = "name another file, or set `transcript: false`"
        raise RunFailed("cannot open the transcript", f"{error}; {advice}") from None


def _open(
    choice: Path | bool | None, state: Path, hide: Callable[[str], str]
) -> Transcript | None:
    if choice is not True:
        return Transcript(choice, hide) if choice else None
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:6]}.jsonl"
    transcript = Transcript(state / "transcripts" / name, hide)
    (transcript.path.parent / ".gitignore").write_text("*\n")
    return transcript


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
