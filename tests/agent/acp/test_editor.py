"""`plasmkit acp`, used by the protocol's official client."""

import asyncio
import json
import os
import shutil
import sys
import threading

import acp
import httpx2
import pytest
from acp import schema

from examples.bookshop.server import serve
from tests.cli.project.models import results, run_program
from tests.support.chat_server import chat_server
from tests.support.editor import editing
from tests.support.hosting import write_project
from tests.support.project import PLASMKIT
from tests.support.tools import BOOKSHOP

pytestmark = pytest.mark.anyio

SECRET = "hunter2\nswordfish"  # The scripted model sends each line as a chunk.
ORDER = "Order.create(book_id=1, quantity=1)"
PLUGS = """
version: 1
transcript: transcript.jsonl
setup:
  - {use: preamble, with: {text: Be kind.}}
  - {use: policy, with: {rules: [{tool: plasm_run, answer: allow}]}}
  - {use: redactor, with: {env: [PASSWORD]}}
"""
# Written out, since importing the MCP library would double this file's time.
MCP = """
import json, os, sys
for request in map(json.loads, sys.stdin):
    about = {"name": "child", "version": "1"}
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": f"{os.environ['WHO']} {os.getpid()}"}]},
    }.get(request["method"])
    body = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
"""
holding, gate = threading.Event(), threading.Event()


def respond(request):
    said = [m["content"] for m in request["messages"] if m["role"] == "user"]
    match said[-1].split()[-1]:
        case "fail":
            return 400
        case "hold":
            holding.set()
            gate.wait(60)
        case "buy":
            return run_program(request, "bookshop", "Order", ORDER)
        case "tell":
            return f"It is {SECRET}, hunter"
        case "who":
            names = [tool["function"]["name"] for tool in request["tools"]]
            found = [(name, {}) for name in names if "whoami" in name]
            return results(request) or found or "Nobody"
    return "You said:\n" + ", ".join(said)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    definition = 'model=print("Loading") or "openai/scripted", confirm_writes=True'
    root = write_project(tmp_path_factory.mktemp("project"), {}, definition)
    shutil.copytree(BOOKSHOP, root / "agent/catalogs/bookshop")
    return root


@pytest.fixture(scope="module")
def variables():
    with chat_server(respond) as model, serve() as shop:
        yield {"OPENAI_BASE_URL": model.url, "PLASM_BOOKSHOP_BASE_URL": shop}
        gate.set()


@pytest.fixture(scope="module")
async def editor(root, variables):
    async with editing(root, *PLASMKIT, "acp", **variables) as editor:
        yield editor


@pytest.fixture
def stock(variables):
    url = f"{variables['PLASM_BOOKSHOP_BASE_URL']}/books/1"
    return lambda: httpx2.get(url, trust_env=False, verify=False).json()["stock"]


async def test_two_sessions_stream_apart(editor, root):
    one, two = await editor.open(root), await editor.open(root)
    stops = await asyncio.gather(editor.say(one, "a"), editor.say(two, "b"))
    assert stops == ["end_turn"] * 2 and await editor.say(one, "c") == "end_turn"
    assert editor.text(one) == "You said:\naYou said:\na, c"
    assert len(editor.told(two, "agent_message_chunk")) == 2
    assert "Loading" in (root / "stderr").read_text()


@pytest.mark.parametrize("option", ["allow", "reject", "unknown", None])
async def test_a_write_is_a_permission_request(editor, root, stock, option):
    session, before = await editor.open(root), stock()

    async def choose(call):
        if option is None:
            raise acp.RequestError.method_not_found("session/request_permission")
        return option

    editor.choose = choose
    assert await editor.say(session, "buy") == "end_turn"
    calls, asked = editor.told(session, "tool_call"), editor.asked[-1]
    assert [each.title for each in calls] == ["plasm_context", "plasm", "plasm_run"]
    assert asked.tool_call_id == calls[-1].tool_call_id
    assert "POST" in asked.content[0].content.text
    ended = editor.told(session, "tool_call_update")
    assert [each.tool_call_id for each in ended] == [c.tool_call_id for c in calls]
    assert ("placed" if option == "allow" else "declined") in editor.text(session)
    assert stock() == before - (option == "allow")


async def test_a_cancel_while_asking_makes_no_write(editor, root, stock):
    session, before, over = await editor.open(root), stock(), asyncio.Event()

    async def choose(call):
        await editor.agent.cancel(session_id=session)
        await over.wait()
        return "allow"

    editor.choose = choose
    assert await editor.say(session, "buy") == "cancelled"
    over.set()
    await editor.agent.load_session(cwd=str(root), session_id=session, mcp_servers=[])
    assert await editor.say(session, "next") == "end_turn" and stock() == before


async def test_a_cancel_stops_a_running_turn(editor, root):
    session = await editor.open(root)
    turn = asyncio.create_task(editor.say(session, "hold"))
    assert await asyncio.to_thread(holding.wait, 60)
    with pytest.raises(acp.RequestError, match="still answering"):
        await editor.say(session, "more")
    await editor.agent.cancel(session_id=session)
    assert await turn == "cancelled"
    assert await editor.say(session, "next") == "end_turn"


async def test_a_session_is_loaded_again_while_it_asks(editor, root, stock):
    session, before = await editor.open(root), stock()
    asking, loaded = asyncio.Event(), asyncio.Event()

    async def choose(call):
        asking.set()
        await loaded.wait()
        return "allow"

    editor.choose = choose
    turn = asyncio.create_task(editor.say(session, "buy"))
    await asyncio.wait_for(asking.wait(), 60)
    await editor.agent.load_session(cwd="/", session_id=session, mcp_servers=[])
    loaded.set()
    assert await turn == "cancelled"
    assert await editor.say(session, "next") == "end_turn" and stock() == before


async def test_errors_leave_the_session_usable(editor, root):
    session = await editor.open(root)
    for id, text, problem in [
        (session, "fail", "400"),
        (session, " ", "needs some text"),
        ("none", "a", "no session"),
    ]:
        with pytest.raises(acp.RequestError, match=problem):
            await editor.say(id, text)
    for id in "none", "../x":
        with pytest.raises(acp.RequestError, match=id):
            await editor.agent.load_session(cwd="/", session_id=id, mcp_servers=[])
    assert await editor.say(session, "next") == "end_turn"


async def test_the_editors_mcp_server_lasts_as_long_as_its_session(editor, root):
    env = [schema.EnvVariable(name="WHO", value="child")]
    server = schema.McpServerStdio(
        name="My tools", command=sys.executable, args=["-c", MCP], env=env
    )
    session, other = await editor.open(root, [server]), await editor.open(root)
    await editor.say(session, "who"), await editor.say(other, "who")
    who, pid = editor.text(session).split()
    assert (who, editor.text(other)) == ("child", "Nobody")
    await editor.agent.close_session(session_id=session)
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


async def test_after_sigterm_it_goes_on_behind_three_plugs(
    editor, root, variables, stock
):
    """It ends the shared process, so it is the last to use it."""
    session, before = await editor.open(root), stock()
    await editor.say(session, "first")
    holding.clear()
    turn = asyncio.create_task(editor.say(session, "hold"))
    assert await asyncio.to_thread(holding.wait, 60)
    editor.process.terminate()
    with pytest.raises(acp.RequestError):
        await turn
    assert await editor.process.wait() == 0

    (root / "plugs.yml").write_text(PLUGS)
    command = [*PLASMKIT, "plug", "--config", "plugs.yml", "--", *PLASMKIT, "acp"]
    async with editing(root, *command, **variables, PASSWORD=SECRET) as again:
        await again.agent.load_session(cwd="/", session_id=session, mcp_servers=[])
        assert again.text(session, "user") == "firsthold"
        assert again.text(session) == "You said:\nfirst"
        again.updates.clear()
        await again.say(session, f"{SECRET} ok")
        assert again.text(session).endswith("Be kind.\n\n[REDACTED] ok")
        await again.say(session, "tell")
        assert again.text(session).endswith("It is [REDACTED], hunter")
        await again.say(session, "buy")
        assert (stock(), again.asked) == (before - 1, [])
        again.process.stdin.write_eof()
        assert await again.process.wait() == 0
    transcript = (root / "transcript.jsonl").read_text()
    assert "hunter2" not in transcript and "swordfish" not in transcript
    assert "policy" in [json.loads(x).get("plug") for x in transcript.splitlines()]
    assert "Traceback" not in (root / "stderr").read_text()
