"""The list of commands. It parses the command line, and calls the chosen one's `run`."""

from __future__ import annotations

import argparse
import importlib
from typing import TYPE_CHECKING

from ..version import VERSION
from . import console

if TYPE_CHECKING:
    from types import ModuleType

    from _typeshed import SupportsWrite

# Each name is a module of `commands`, with `configure(parser)` and `run(args) -> int`.
GROUPS = {
    "Make a typed client": {
        "build": "generate typed Python clients from catalogs",
        "import": "write a catalog from an OpenAPI or Swagger document",
        "models": "write a catalog's types as plain models",
        "check": "report every mistake in catalogs",
    },
    "Live with it": {
        "diff": "say what a change to a catalog breaks",
        "verify": "compare a catalog with what its live API answers",
        "methods": "list a client's methods, with their routes",
        "docs": "write a Markdown reference for a catalog's client",
        "mock": "serve a fake of a catalog's API",
        "run": "run a program against the APIs that catalogs describe",
        "ir": "print a catalog's compiled form, as JSON",
    },
    "Give the API to a language model": {
        "mcp": "serve the model tools over MCP",
        "teach": "print the table that teaches a model the catalogs",
        "prune": "delete the tools' old sessions and runs",
    },
    "Build and run an agent": {
        "init": "start an agent project",
        "dev": "serve an agent project, reloading it as it changes",
        "chat": "chat with a project's agent, here or on a server",
        "info": "report what an agent project holds, and what is wrong with it",
        "eval": "test a model on catalogs' cases, and run an agent's evals",
        "serve": "serve an agent project in production",
        "link": "link an agent project to Vercel, and pull its variables",
        "acp": "serve an agent project to an editor, over ACP",
        "plug": "run any ACP agent behind a chain of plugs",
    },
    "Shell": {"completion": "print a script that completes these commands"},
}
COMMANDS = {name: about for group in GROUPS.values() for name, about in group.items()}
_INTRODUCTION = """\
usage: plasmkit COMMAND [...]

Describe an API once, and get typed Python clients: put a catalog in
catalogs/NAME, run `plasmkit build`, and import generated.NAME."""
_CLOSING = (
    "`plasmkit COMMAND --help` explains one, and `plasmkit --version` prints ours."
)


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


class _Overview(_Parser):
    def format_usage(self) -> str:
        return _INTRODUCTION.partition("\n")[0] + "\n"

    def format_help(self) -> str:
        sections = (
            "\n".join([f"{title}:", *(f"  {n:<12}{about}" for n, about in own.items())])
            for title, own in GROUPS.items()
        )
        return "\n\n".join([_INTRODUCTION, *sections, _CLOSING])


def load_command(name: str) -> ModuleType:
    return importlib.import_module(f".commands.{name}", __package__)


def dispatch(argv: list[str]) -> int:
    if not argv or argv[0] not in COMMANDS:
        return _without_command(argv)
    name, words = argv[0], argv[1:]
    command = load_command(name)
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

    parser = _Overview("plasmkit")
    parser.add_argument("--version", action="store_true")
    if argv and not argv[0].startswith("-"):
        nearest = difflib.get_close_matches(argv[0], COMMANDS, n=1)
        hint = f"did you mean `{nearest[0]}`?" if nearest else "see `plasmkit --help`"
        parser.error(f"no command is called `{argv[0]}`; {hint}")
    if not parser.parse_args(argv).version:
        parser.error("name a command, such as `build`; `plasmkit --help` lists them")
    console.result(f"plasmkit {VERSION}")
    return console.OK
