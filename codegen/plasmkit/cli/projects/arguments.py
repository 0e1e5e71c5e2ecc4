"""The argument that names a project."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "project",
        metavar="DIR",
        nargs="?",
        type=Path,
        help="the project (default: the one that the current directory is in)",
    )
