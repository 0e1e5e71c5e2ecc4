"""The official client, and servers for it to talk to."""

import contextlib
import re
import socket
import sys
import threading

import httpx2
import uvicorn
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from plasmkit.tools.mcp_server import http_app, make_server
from tests.support.tools import seeds

MODES = ["legacy", "2026-07-28"]
ORDER = "Order.create(book_id=1, quantity=1)"


def over_stdio(*words, env=None, **options):
    args = ["-m", "plasmkit", "mcp", *map(str, words)]
    server = StdioServerParameters(command=sys.executable, args=args, env=env)
    return Client(server, **options)


@contextlib.asynccontextmanager
async def over_http(url, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with (
        httpx2.AsyncClient(
            headers=headers, trust_env=False, verify=False, timeout=60
        ) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


@contextlib.contextmanager
def in_thread(toolbox, tokens=None, **options):
    """The URL of a toolbox, served on loopback by this process."""
    app = http_app(make_server(toolbox, **options), tokens, loopback=True)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def in_process(project, *words, **options):
    """The URL of `plasmkit mcp --http`, which must stop cleanly and print no result."""
    words = "mcp", "--http", "--port", "0", *words
    with project.spawn(*words, text=True, **options) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("Serving MCP at http://127.0.0.1:"), line
            yield line.split()[-1]
        finally:
            process.terminate()
            out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (0, ""), err


async def said(client, tool, *, error=False, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert result.is_error is error, content.text
    return content.text


async def planned(client, program, *entities, api="bookshop"):
    """The arguments with which `plasm_run` runs a program, in a new session."""
    wanted = seeds(*entities or ("Book", "Order"), api=api)
    table = await said(
        client, "plasm_context", intent="work", seeds=wanted, session_mode="new"
    )
    session = {"logical_session_ref": re.match(r"`(l_\S+)`", table)[1]}
    plan = await said(client, "plasm", program=program, dry_run=True, **session)
    return session | {"run_ref": re.findall(r"`(pc\d+)`", plan)[-1]}


def run_uri(text):
    return "plasm://runs/" + re.search(r"pr[0-9a-f]{16}", text)[0]
