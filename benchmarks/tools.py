"""What the tools cost a model in tokens, and how long their server takes to start."""

from __future__ import annotations

import asyncio
import json
import os
import resource
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from mcp import Client
from tokenizers import Tokenizer

from plasmkit.catalog.compiler import load
from plasmkit.catalog.sources import find
from plasmkit.tools import Toolbox
from plasmkit.tools.mcp_server import make_server

from . import measure
from .table import Line
from .workspace import CORPUS, PEER_PYTHON, PLASMKIT, PYTHON

_CATALOGS = CORPUS / "catalogs"
_SHOWN = "name", "description", "inputSchema"
_EMPTY_SERVER = """\
import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
async def list_tools(context, params):
    return types.ListToolsResult(tools=[])
async def serve():
    server = Server("empty", on_list_tools=list_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
anyio.run(serve)
"""
# Its HTTP client has no network, so the documents' hosts are never called.
_FASTMCP = """\
import asyncio, json, sys
import httpx2, yaml
from fastmcp import Client, FastMCP
text = open(sys.argv[1], encoding="utf-8").read().replace("type: ''", "type: string")
document = json.loads(json.dumps(yaml.safe_load(text), default=str))
nowhere = httpx2.MockTransport(lambda request: httpx2.Response(503))
http = httpx2.AsyncClient(base_url="http://127.0.0.1:9", transport=nowhere)
async def main():
    async with Client(FastMCP.from_openapi(document, http)) as client:
        tools = await client.list_tools()
    return [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
print(json.dumps(asyncio.run(main())))
"""


def counter() -> Callable[[object], int]:
    """Counts the GPT-2 tokens of a text, or of anything else as `json.dumps` writes it."""
    tokenizer = Tokenizer.from_pretrained("openai-community/gpt2").compile()
    return lambda it: len(
        tokenizer.encode(it if isinstance(it, str) else json.dumps(it)).ids
    )


def listed(toolbox: Toolbox) -> object:
    """The whole result of `tools/list`."""

    async def ask() -> object:
        async with Client(make_server(toolbox)) as client:
            result = await client.list_tools()
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    return asyncio.run(ask())


def lines(work: Path) -> Iterator[Line | str]:
    count, sources = counter(), find([_CATALOGS])
    with Toolbox(_CATALOGS, state=work, auto_seed=True) as toolbox:
        ours = count(listed(toolbox))
    title = f"The four tools with {len(sources)} catalogs, in the largest mode"
    yield _tokens(title, ours, goal=1500)

    for name, document in ("PokéAPI", "pokeapi.yaml"), ("Spotify", "spotify.yaml"):
        command = [str(PEER_PYTHON), "-c", _FASTMCP, str(CORPUS / "openapi" / document)]
        tools = json.loads(subprocess.check_output(command))
        # Clients seldom show a model the rest, such as the schemas of results.
        shown = [{key: tool.get(key) for key in _SHOWN} for tool in tools]
        title = f"– FastMCP's {len(tools)} tools for {name} alone"
        yield _tokens(title, count(shown), against=ours)

    sizes = []
    for source in sources:
        catalog, _ = load(source)
        assert catalog is not None
        with Toolbox(source.path, state=work) as toolbox:
            sizes += [
                count(_lesson(toolbox, source.id, e)) for e in catalog["entities"]
            ]
    yield _tokens(f"Median table of one entity, over {len(sizes)}", median(sizes), 230)

    commands: dict[str, Sequence[str | Path]] = {
        "it": [PLASMKIT, "mcp", _CATALOGS, "--state", work],
        "against": [PYTHON, "-c", _EMPTY_SERVER],
    }
    sides = {name: partial(_start, command) for name, command in commands.items()}
    title = f"Warm start with {len(sources)} catalogs, against an empty MCP server"
    yield Line(title, measure.interleave(11, sides), 1.5)


def _lesson(toolbox: Toolbox, api: str, entity: str) -> str:
    """The result of a tenant's first `plasm_context`."""
    arguments = {"intent": "learn", "seeds": [{"api": api, "entity": entity}]}
    result = toolbox.call("plasm_context", arguments, tenant=f"{api}:{entity}")
    if result.is_error:
        raise RuntimeError(result.text)
    return result.text


def _tokens(
    title: str, amount: float, goal: int | None = None, against: int | None = None
) -> str:
    aim = "" if goal is None else f"{goal:,}" + (" MISSED" if amount > goal else "")
    times, other = ("", "")
    if against is not None:
        times, other = f"{amount / against:.1f}×", f"{against:,} tokens"
    return f"| {title} | {times} | {aim} | {amount:,.0f} tokens | {other} |"


def _start(command: Sequence[str | Path]) -> float:
    """The processor time of a server that starts, lists its tools and is killed."""
    client = {"name": "benchmark", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    before, pipe = _children(), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env) as server:
        assert server.stdin and server.stdout
        for message in messages:
            server.stdin.write(
                json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n"
            )
            server.stdin.flush()
            if "id" in message and "result" not in json.loads(server.stdout.readline()):
                raise RuntimeError(f"{command} refused {message['method']}")
        server.kill()
    return _children() - before


def _children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
