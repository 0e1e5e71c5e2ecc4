"""The `plasmkit` command.

Each command is a module of `commands`, listed in `dispatch` and imported only when chosen.
"""

from __future__ import annotations

import sys

from . import console


def main(argv: list[str] | None = None) -> int:
    """Runs a command and returns its exit status. No failure escapes as a traceback."""
    try:
        console.prepare()
        from .dispatch import dispatch

        return dispatch(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        console.note("plasmkit: interrupted")
        return console.INTERRUPTED
    except Exception as error:
        return console.fail(error)
