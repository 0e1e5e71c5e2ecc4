"""The log of an agent that shares a process, and so a terminal, with the chat."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator

from .screen import Screen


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
