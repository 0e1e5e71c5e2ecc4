"""Serve the four model tools over MCP: on stdin and stdout, or with --http."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...catalog.sources import find
from ...distribution import require
from ...loopback import is_loopback
from ...tools import Toolbox
from .. import console
from ..arguments import add_base_url, base_urls_by_catalog, http_url
from ..dispatch import UsageError
from ..hosting import HOST, listen, tokens_for

if TYPE_CHECKING:
    from mcp.server import Server

_HOST, _PORT = HOST, 8765


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "catalogs",
        metavar="CATALOG",
        type=_path,
        nargs="+",
        help="a catalog's directory, or a folder of them",
    )
    add("--http", action="store_true", help="serve streamable HTTP, at /mcp")
    add("--host", help=f"by default {_HOST}; any but loopback needs --tokens")
    add("--port", metavar="N", type=int, help=f"by default {_PORT}; 0 is a free one")
    add("--tokens", metavar="FILE", type=_path, help="a file of `TOKEN: TENANT` lines")
    add("--state", metavar="DIR", help="the state directory")
    add("--database", metavar="URL", help="a PostgreSQL, Redis or Blob URL")
    add("--read-only", action="store_true", help="neither teach nor run writes")
    add("--confirm-writes", action="store_true", help="ask the person before writing")
    add("--symbols", action="store_true", help="teach m#, p# and r# in place of names")
    add_base_url(parser)


def _path(text: str) -> Path:
    """An MCP client starts us without a shell, so nobody else has expanded `~`."""
    return Path(os.path.expanduser(text))


def run(args: argparse.Namespace) -> int:
    require("mcp", "mcp", "sqlalchemy", "alembic", "platformdirs")
    tokens = _access(args)
    with Toolbox(
        args.catalogs,
        state=args.state,
        database=args.database,
        read_only=args.read_only,
        confirm_writes=args.confirm_writes,
        symbols=args.symbols,
        options=_options(args.base_url, args.catalogs),
    ) as toolbox:
        from ...tools.mcp_server import make_server

        server = make_server(toolbox, confirm_writes=args.confirm_writes)
        if args.http:
            port = _PORT if args.port is None else args.port
            _serve_http(server, _host(args), port, tokens)
        else:
            _serve_stdio(server)
    return console.OK


def _host(args: argparse.Namespace) -> str:
    return _HOST if args.host is None else str(args.host).strip("[]")


def _access(args: argparse.Namespace) -> dict[str, str] | None:
    """Checks the HTTP options, and reads the tokens if there are any."""
    for name in "host", "port", "tokens":
        if getattr(args, name) is not None and not args.http:
            raise UsageError(f"--{name} needs --http")
    return tokens_for(_host(args), args.port or 0, args.tokens)


def _options(base_urls: list[str], paths: list[Path]) -> dict[str, dict[str, str]]:
    if not base_urls:
        return {}
    ids = [source.id for source in find(paths)]
    only = ids[0] if len(ids) == 1 else None
    options = {}
    for id, url in base_urls_by_catalog(base_urls, ids, only).items():
        if id is None:
            raise UsageError("--base-url: with several catalogs, give ID=URL")
        http_url("--base-url", url)
        options[id] = {"base_url": url}
    return options


def _serve_stdio(server: Server[Any]) -> None:
    from ...tools.mcp_server import serve_stdio

    # The SDK reads stdin in a thread that Python's own Ctrl-C would wait for.
    earlier = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        serve_stdio(server)
    finally:
        signal.signal(signal.SIGINT, earlier)


def _serve_http(
    server: Server[Any], host: str, port: int, tokens: dict[str, str] | None
) -> None:
    from ...tools.mcp_server import PATH, http_app, serve_http

    app = http_app(server, tokens, loopback=is_loopback(host))
    listener, url = listen(host, port)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with listener, contextlib.suppress(KeyboardInterrupt):
            console.note(f"Serving MCP at {url}{PATH}")
            serve_http(app, listener)
    finally:
        signal.signal(signal.SIGTERM, earlier)
