"""`python -m benchmarks [GROUP...]`."""

from __future__ import annotations

import sys
import tempfile
from importlib import import_module
from pathlib import Path

from .table import HEADER
from .workspace import CORPUS, install_peers

GROUPS = [
    "builds",
    "starts",
    "calls",
    "sockets",
    "streams",
    "discovery",
    "tools",
    "agents",
    "plugs",
    "imports",
    "large",
]


def main(groups: list[str]) -> None:
    if not set(groups) <= set(GROUPS):
        sys.exit(f"{__doc__} The groups are {GROUPS}.")
    if set(groups) - {"calls", "sockets", "agents", "plugs"} and not CORPUS.is_dir():
        sys.exit(
            f"{CORPUS} is missing: set PLASMKIT_TEST_DATA,"
            " or run `calls sockets agents plugs`"
        )
    if set(groups) - {"streams", "agents", "plugs"}:
        install_peers()
    print(HEADER)
    for group in groups:
        with tempfile.TemporaryDirectory() as work:
            for line in import_module(f".{group}", __package__).lines(Path(work)):
                print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or GROUPS)
