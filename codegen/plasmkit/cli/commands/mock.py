"""Serve a fake of a catalog's API on loopback, until Ctrl-C or SIGTERM."""

from __future__ import annotations

import argparse
import shlex
import signal
from pathlib import Path

from ...builder.checking import load
from ...runtime.http.servers import servers_variable
from ...testing.server import Server, bypasses
from .. import console
from ..arguments import one_catalog
from ..dispatch import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "catalog", metavar="CATALOG", type=Path, help="a catalog's directory"
    )
    parser.add_argument(
        "--port", metavar="N", type=int, default=0, help="by default, a free one"
    )
    parser.add_argument(
        "--script", metavar="FILE", type=Path, help="JSON with replies by capability"
    )
    parser.add_argument("--json", action="store_true", help="print the address as JSON")


def run(args: argparse.Namespace) -> int:
    if not 0 <= args.port < 65536:
        raise UsageError("--port must be from 0 to 65535")
    source = one_catalog(args.catalog)
    compiled = load(source)
    console.show(compiled.diagnostics)
    if (catalog := compiled.catalog) is None:
        return console.BAD_INPUT
    try:
        server = Server(catalog, args.port, console.note)
    except OSError as error:
        console.error(f"cannot listen on port {args.port}: {error.strerror}")
        return console.BAD_INPUT

    try:
        if args.script:
            server.load_script(args.script)
    except (OSError, ValueError, RecursionError) as error:
        server.server_close()
        console.error(f"{args.script}: {error}")
        return console.BAD_INPUT

    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for warning in bypasses(catalog):
            console.note(f"plasmkit: warning: {warning}")
        if server.servers:
            pairs = " ".join(map("=".join, server.servers.items()))
            setting = f"{servers_variable(catalog)}={shlex.quote(pairs)}"
            console.note(f"For the catalog's other hosts, set {setting}")
        if args.json:
            facts = {"catalog": catalog["id"], "base_url": server.base_url}
            servers = {"servers": server.servers} if server.servers else {}
            console.result_json(facts | {"port": server.port} | servers, one_line=True)
        else:
            console.result(server.base_url)
        server.serve_forever()
    except KeyboardInterrupt:
        pass
    finally:
        server.server_close()
        signal.signal(signal.SIGTERM, earlier)
    return console.OK
