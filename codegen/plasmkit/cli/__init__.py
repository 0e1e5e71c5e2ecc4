"""The `plasmkit` command.

Each command is a module of `commands`, listed in `dispatch` and imported only when chosen.
"""

from __future__ import annotations

import atexit
import gc
import sys

from . import console


def main(argv: list[str] | None = None) -> int:
    """Runs a command and returns its exit status. No failure escapes as a traceback."""
    if argv is None:
        argv = sys.argv[1:]
        # The process is ours, and what it makes mostly lives to the end. Collecting less
        # often, and not at all on the way out, saves a good part of a short run.
        gc.set_threshold(0 if argv[:1] == ["import"] else 50_000)  # 0 is never.
        atexit.register(gc.freeze)
    try:
        console.prepare()
        from .dispatch import dispatch

        return dispatch(argv)
    except KeyboardInterrupt:
        console.note("plasmkit: interrupted")
        return console.INTERRUPTED
    except Exception as error:
        return console.fail(error)
