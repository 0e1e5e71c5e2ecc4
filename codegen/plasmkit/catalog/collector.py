"""Pauses the garbage collector. It is apart so that a build need not load the compiler."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """A compile or a build only accumulates objects, and the collector's passes over
    them would take nearly half the time for a large catalog.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
