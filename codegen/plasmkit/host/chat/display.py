"""Shows a turn's events and log warnings on the terminal.

All output goes through `Screen`, which escapes control characters.
"""

from __future__ import annotations

import contextlib
import json
import logging
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, TextIO

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from ...terminal import visible
from ..events import Frame
from .backend import NOTICE

_KEPT = "\n\t"


class Screen:
    def __init__(self, file: TextIO) -> None:
        self._console = Console(file=file, soft_wrap=True)
        self._mid_line = False

    def stream(self, text: str) -> None:
        if text:
            self._console.print(Text(visible(text, _KEPT)), end="")
            self._mid_line = not text.endswith("\n")

    def end_line(self) -> None:
        if self._mid_line:
            self.stream("\n")

    def line(self, text: str = "", style: str = "") -> None:
        self.end_line()
        self._console.print(Text(visible(text, _KEPT), style))

    def block(self, text: str, margin: str, style: str = "") -> None:
        """The whole text. Each line has the margin, so none can pass for the chat's own."""
        for line in text.split("\n"):
            self.line(margin + line, style)

    def brief(self, text: str, style: str = "") -> None:
        """One line, cut at the screen's edge."""
        self.end_line()
        line = Text(visible(text, _KEPT).replace("\t", " ").replace("\n", " "), style)
        line.truncate(self._console.width, overflow="ellipsis")
        self._console.print(line)

    def error(self, text: str) -> None:
        self.line("Error: " + " ".join(text.split()), "red")


_RESULT_LINES = 8
_PLAN_LINES = 30
_ENDINGS = {
    "aborted": "Cancelled.",
    "step-limit": "The turn stopped at its limit of steps.",
    "length": "The answer was cut at the model's limit of tokens.",
    "filtered": "The model's provider withheld the answer.",
    "empty": "The model gave no answer.",
}


class Renderer:
    """Shows a turn's events. Unless `streaming`, the caller prints the answer itself."""

    def __init__(self, screen: Screen, *, streaming: bool) -> None:
        self._screen, self._streaming = screen, streaming
        self._unshown = ""
        self._last_call: str | None = None

    def show(self, frame: Frame) -> None:
        screen = self._screen
        match frame["type"]:
            case "turn:text" if self._streaming:
                screen.stream(frame["text"].replace("\r", ""))
            case "turn:text":
                self._unshown += frame["text"].replace("\r", "")
            case "turn:step" if not frame["toolsUsed"]:
                self._unshown = ""
            case "turn:resume":
                self._unshown = ""
                screen.line("The turn was interrupted, and is resuming.", "yellow")
            case "tool:call":
                screen.stream(self._unshown)
                self._unshown, self._last_call = "", frame["callId"]
                self._call(frame["tool"], frame["arguments"])
            case "tool:result":
                if frame["callId"] != self._last_call:
                    screen.brief(f"  from {frame['tool']}:", "cyan")
                self._last_call = None
                self._result(frame["tool"], frame["text"], frame["ok"])
            case "authorization.required":
                link = f": open {frame['url']}" if frame.get("url") else ""
                screen.line(f"{frame['catalog']} needs authorization{link}", "yellow")
            case "turn:error":
                screen.error(f"the turn failed: {frame['message']}")
            case "turn:finish":
                screen.end_line()
                if ending := _ENDINGS.get(frame["outcome"]):
                    screen.line(ending, "yellow")
            case kind if kind == NOTICE:
                screen.line(frame["text"], "yellow")

    def approval(self, frame: Frame) -> None:
        self._screen.line(f"{frame['tool']} needs your approval:", "bold yellow")
        self._screen.block(frame["text"], "  | ", "yellow")

    def cancelling(self) -> None:
        self._screen.line("Cancelling. Ctrl-C again stops waiting.", "dim")

    def _call(self, tool: str, arguments: Mapping[str, Any]) -> None:
        if tool == "plasm" and isinstance(program := arguments.get("program"), str):
            dry = " (dry run)" if arguments.get("dry_run") else ""
            self._screen.brief(f"* plasm{dry}", "cyan")
            self._screen.block(program.strip(), "    ", "cyan")
            return
        shown = (
            f"{name}={json.dumps(value, ensure_ascii=False)}"
            for name, value in arguments.items()
            if name != "logical_session_ref"
        )
        self._screen.brief(" ".join(["*", tool, *shown]), "cyan")

    def _result(self, tool: str, text: str, ok: bool) -> None:
        lines = [x for x in text.split("\n") if x.strip() and not x.startswith("```")]
        is_plan = tool == "plasm" and not text.startswith("run `")
        if tool == "plasm_context" and ok:
            most = 0  # The teaching table is for the model.
        else:
            most = _PLAN_LINES if is_plan else _RESULT_LINES
        for line in _aligned(lines[:most]):
            if not ok:
                self._screen.line(f"  ! {line[:500]}", "red")
            elif is_plan:
                self._screen.line(f"  | {line}", "dim")
            else:
                self._screen.brief(f"  | {line}", "dim")
        if (rest := len(lines) - most) > 0:
            count = f"{rest} {'more ' if most else ''}line{'s' if rest > 1 else ''}"
            self._screen.line(f"  | ({count})", "dim")


def _aligned(lines: list[str]) -> Iterator[str]:
    """Neighbouring lines with as many tabs are a table's rows."""
    cells = (visible(line, "\t").split("\t") for line in lines)
    for _, group in groupby(cells, len):
        rows = list(group)
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            yield "  ".join(map(set_cell_size, row, widths)).rstrip()


@contextlib.contextmanager
def without_echoes() -> Iterator[None]:
    """Drops the failures of models and tools, which a turn's events already tell."""

    def is_news(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith(("model:", "tool "))

    logger = logging.getLogger("plasmkit.agent")
    logger.addFilter(is_news)
    try:
        yield
    finally:
        logger.removeFilter(is_news)


@contextlib.contextmanager
def logging_to(screen: Screen) -> Iterator[None]:
    """A warning may quote a model or an API, so it must not reach the terminal raw."""
    root, handler = logging.getLogger(), _Warnings(screen)
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)


class _Warnings(logging.Handler):
    def __init__(self, screen: Screen) -> None:
        super().__init__(logging.WARNING)
        self._screen = screen

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.exc_info:
            text += f": {record.exc_info[1]!r}"
        self._screen.line(f"warning: {text}", "yellow")
