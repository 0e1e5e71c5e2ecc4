"""The record of a run's messages, as JSON Lines. Each line stands alone."""

from __future__ import annotations

import json
import os
import uuid
from datetime import UTC, datetime
from pathlib import Path

from ._failure import RunFailed
from ._message import Direction

VERSION = 1


class Transcript:
    """Lines are added to the file, each in one unbuffered write."""

    def __init__(self, path: Path) -> None:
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
        message = line.replace(b"\r", b"").strip()
        self._write(b'%s, "message": %s}\n' % (head.encode(), message))

    def close(self) -> None:
        self._file.close()

    def _write(self, data: bytes) -> None:
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            problem = f"cannot write the transcript {self.path}: {error.strerror}"
            raise RunFailed(problem) from error


def open_transcript(choice: Path | bool | None, state: Path) -> Transcript | None:
    """For True, a new file under the folder `state`, which git ignores. Raises `RunFailed`."""
    try:
        return _open(choice, state)
    except OSError as error:
        advice = "name another file, or set `transcript: false`"
        raise RunFailed("cannot open the transcript", f"{error}; {advice}") from None


def _open(choice: Path | bool | None, state: Path) -> Transcript | None:
    if choice is not True:
        return Transcript(choice) if choice else None
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:6]}.jsonl"
    transcript = Transcript(state / "transcripts" / name)
    (transcript.path.parent / ".gitignore").write_text("*\n")
    return transcript


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
