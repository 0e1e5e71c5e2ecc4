"""From the command line's words to one command's `run`."""

from __future__ import annotations

import argparse
import importlib
from typing import TYPE_CHECKING

from .._version import VERSION
from . import console

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

# Each name is a module of `commands`, with `configure(parser)` and `run(args) -> int`.
COMMANDS = {
    "acp": "serve an agent project to an editor, over ACP",
    "build": "generate typed Python clients from catalogs",
    "chat": "chat with a project's agent, here or on a server",
    "check": "report every mistake in catalogs",
    "dev": "serve an agent project, reloading it as it changes",
    "diff": "say what a change to a catalog breaks",
    "docs": "write a Markdown reference for a catalog's client",
    "eval": "run an agent's evals, and score discovery on catalogs",
    "import": "write a catalog from an OpenAPI or Swagger document",
    "info": "report what an agent project holds, and what is wrong with it",
    "init": "start an agent project",
    "ir": "print a catalog's compiled form, as JSON",
    "link": "link an agent project to Vercel, and pull its variables",
    "mcp": "serve the model tools over MCP",
    "mock": "serve a stand-in for a catalog's API",
    "plug": "run any ACP agent behind a chain of plugs",
    "prune": "delete the tools' old sessions and runs",
    "run": "run a program against the APIs that catalogs describe",
    "serve": "serve an agent project in production",
    "teach": "print the table that teaches a model the catalogs",
    "verify": "compare a catalog with what its live API answers",
}


class UsageError(Exception):
    """Raised by a command whose arguments parse, but make no sense."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None = None) -> None:
        super().__init__(
            prog,
            description=description,
            # An abbreviation would stop working when a similar option is added.
            allow_abbrev=False,
            # Asking for the terminal's width would import `shutil` on every run.
            formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
        )

    def print_help(self, file: SupportsWrite[str] | None = None) -> None:
        console.result(self.format_help().rstrip())


def dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        return _without_command(argv)
    name, words = argv[0], argv[1:]
    command = importlib.import_module(f".commands.{name}", __package__)
    parser = _Parser(f"plasmkit {name}", command.__doc__)
    command.configure(parser)
    args, rest = parser.parse_known_args(words)
    if rest:  # This slower parse also takes `build a --check b`.
        args = parser.parse_intermixed_args(words)
    try:
        status: int = command.run(args)
    except UsageError as error:
        parser.error(str(error))
    return status


def _without_command(argv: list[str]) -> int:
    import difflib

    parser = _Parser("plasmkit", "Describe an API once, and get typed Python clients.")
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", parser_class=argparse.ArgumentParser
    )
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)

    if argv and not argv[0].startswith("-"):
        nearest = difflib.get_close_matches(argv[0], COMMANDS, n=1)
        hint = f"did you mean `{nearest[0]}`?" if nearest else "see `plasmkit --help`"
        parser.error(f"no command is called `{argv[0]}`; {hint}")
    if not parser.parse_args(argv).version:
        parser.error(f"name a command: {', '.join(COMMANDS)}")
    console.result(f"plasmkit {VERSION}")
    return console.OK
