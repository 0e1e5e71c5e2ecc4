"""Listens on an address, and runs an agent project's server for `dev` and `serve`."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import logging
import os
import signal
import socket
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..distribution import require
from ..errors import ArgumentError
from ..loopback import is_loopback
from ..terminal import visible
from ..tools.http_guard import MAX_BODY_BYTES, read_tokens
from . import console
from .arguments import add_project
from .dispatch import UsageError

if TYPE_CHECKING:
    from starlette.applications import Starlette

    from ..agent.project.slots import Project, ProjectProblem

_PORT = 3000
# Seconds from the signal to stop until: callers that wait for a turn are told that it goes
# on, other requests are cut off, and the process ends whatever it is doing.
_RELEASE_SECONDS, _GRACE_SECONDS, _LAST_SECONDS = 1, 5, 9

Foreground = Callable[[str, str | None], Awaitable[object]]
"""Given the server's URL and a token. The server ends when it does."""


def configure(parser: argparse.ArgumentParser) -> None:
    add_project(parser)
    add = parser.add_argument
    add("--host", default=HOST, help="any but loopback needs --tokens")
    add(
        "--port",
        metavar="N",
        type=int,
        help=f"by default PORT, or {_PORT}; 0 is a free one",
    )
    add("--tokens", metavar="FILE", type=Path, help="a file of `TOKEN: TENANT` lines")
    add("--max-turns", metavar="N", type=int, default=32, help="to run at once")
    add(
        "--max-body-bytes",
        metavar="N",
        type=int,
        default=MAX_BODY_BYTES,
        help="of a request",
    )
    add(
        "--no-timers", action="store_true", help="fire schedules only by the cron route"
    )


def host(
    args: argparse.Namespace, *, dev: bool, foreground: Foreground | None = None
) -> int:
    require("agent", "pydantic_ai", "croniter", "starlette", "uvicorn")
    from ..agent.project.environment import load_env
    from ..agent.project.roots import find_roots

    roots = find_roots(args.project)
    load_env(roots)
    address, port = args.host.strip("[]"), _port(args.port)
    file = args.tokens or os.environ.get("PLASM_TOKENS_FILE")
    tokens = tokens_for(address, port, Path(file) if file else None)
    if min(args.max_turns, args.max_body_bytes) < 1:
        raise UsageError("--max-turns and --max-body-bytes start at 1")
    listener, url = listen(address, port)
    with listener:
        from ..host import create_app

        logging.basicConfig(
            format="%(levelname)s %(name)s: %(message)s", handlers=[_Notes()]
        )
        app = create_app(
            roots.agent,
            tokens=tokens,
            loopback=is_loopback(address),
            dev=dev,
            timers=not args.no_timers,
            max_turns=args.max_turns,
            max_body_bytes=args.max_body_bytes,
        )
        token = next(iter(tokens or ()), None)
        asyncio.run(_serve(app, listener, url, token, foreground))
    return console.OK


class _Notes(logging.Handler):
    """Looks up stderr each time, since the terminal chat replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[0] is asyncio.CancelledError:
            return  # A request that was cut off, which uvicorn has counted already.
        console.note("\n".join(map(visible, self.format(record).split("\n"))))


def _port(given: int | None) -> int:
    text = os.environ.get("PORT", "").strip()
    if given is None and text and not text.isdecimal():
        raise UsageError("PORT must be a number")
    return int(text or _PORT) if given is None else given


async def _serve(
    app: Starlette,
    listener: socket.socket,
    url: str,
    token: str | None,
    foreground: Foreground | None,
) -> None:
    import uvicorn

    from ..host.node import watch

    class Server(uvicorn.Server):
        def capture_signals(self) -> Any:
            return contextlib.nullcontext()  # In a chat, Ctrl-C is the chat's.

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            asyncio.get_running_loop().call_later(_RELEASE_SECONDS, node.release)
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        lifespan="off",  # It is run here, where a failure to start is an ordinary error.
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server, node = Server(config), app.state.node

    def stop() -> None:
        if not server.should_exit:
            server.handle_exit(signal.SIGTERM, None)
            last = threading.Timer(_LAST_SECONDS, _abandon)
            last.daemon = True
            last.start()

    def signalled(number: int, _: object) -> None:
        if server.should_exit and number == signal.SIGINT:
            _abandon()
        stop()

    signal.signal(signal.SIGTERM, signalled)
    async with node.running(), contextlib.AsyncExitStack() as stack:
        if foreground is None:
            signal.signal(signal.SIGINT, signalled)
        _show(node.agent.project.problems)
        if node.dev:
            await stack.enter_async_context(watch(node, _reloaded))
        else:
            _show(_stale(node.agent.project))
        console.note(f"Serving at {url} (operator pages: {url}/operator)")
        serving = asyncio.create_task(server.serve([listener]))
        if foreground is None:
            return await serving
        front = asyncio.ensure_future(foreground(url, token))
        await asyncio.wait([serving, front], return_when=asyncio.FIRST_COMPLETED)
        front.cancel()
        stop()
        await serving
        with contextlib.suppress(asyncio.CancelledError):
            await front


def _abandon() -> None:
    """Nothing else ends a handler's thread. To other nodes, this one has died."""
    with contextlib.suppress(OSError):
        os.write(2, b"Stopped without waiting for work that was still running.\n")
    os._exit(1)


def _stale(project: Project) -> Iterator[ProjectProblem]:
    from ..agent.project.info import stub_status
    from ..agent.project.slots import ProjectProblem

    for id, path in project.catalog_paths.items():
        if not stub_status(project, id)["fresh"]:
            advice = "its client is missing or stale: run `plasmkit build`"
            yield ProjectProblem("warning", "catalogs", path, advice)


def _reloaded(problems: Iterable[ProjectProblem]) -> None:
    _show(problems)
    console.note("Reloaded.")


def _show(problems: Iterable[ProjectProblem]) -> None:
    for each in problems:
        console.note(visible(f"{each.level}: {each.path}: {each.message}"))


HOST = "127.0.0.1"


def tokens_for(host: str, port: int, file: Path | None) -> dict[str, str] | None:
    """Checks the address, and reads the tokens, which any but loopback needs."""
    if not 0 <= port < 65536:
        raise UsageError("--port must be from 0 to 65535")
    if file is not None:
        return read_tokens(file, loopback=is_loopback(host))
    if not is_loopback(host):
        raise UsageError(
            f"--host {host} is not loopback, so it needs bearer tokens:"
            " give --tokens FILE"
        )
    return None


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A listening socket, and its URL."""
    family, name = (
        (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    )
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        problem = (error.strerror or str(error)).partition(" (while")[0]
        raise ArgumentError(f"cannot listen on {name}:{port}: {problem}") from None
    # asyncio sets this only on its own sockets. Without it, each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{name}:{listener.getsockname()[1]}"
