"""Print a script that completes plasmkit's commands, options and paths in a shell."""

from __future__ import annotations

import argparse
from pathlib import Path

from .. import console
from ..dispatch import COMMANDS, load_command

_PLACES = ("CATALOG", "DIR", "FILE")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="which shell")


def run(args: argparse.Namespace) -> int:
    import shtab

    parser = argparse.ArgumentParser("plasmkit")
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers()
    for name, about in COMMANDS.items():
        own = commands.add_parser(name, help=about, description=about)
        load_command(name).configure(own)
        for action in own._actions:
            if action.type is Path or action.metavar in _PLACES:
                is_folder = action.metavar == "DIR"
                vars(action)["complete"] = shtab.DIRECTORY if is_folder else shtab.FILE
    console.document(shtab.complete(parser, args.shell) + "\n")
    return console.OK
