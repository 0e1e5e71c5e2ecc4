"""Serve an agent project in production. Run `plasmkit build` first."""

from __future__ import annotations

import argparse

from .. import hosting

configure = hosting.configure


def run(args: argparse.Namespace) -> int:
    return hosting.host(args, dev=False)
