"""Real MCP servers: over HTTP in this process, and one as a child."""

import asyncio
import os
import socket
import sys
import traceback
from contextlib import asynccontextmanager, nullcontext

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic_ai import RunContext, RunUsage
from pydantic_ai.models.test import TestModel

from plasmkit.agent import AgentError, AgentRuntime, McpServerInfo, mcp_servers
from plasmkit.agent.mcp_servers import McpServers
from tests.support.agents import Script, call, talk

pytestmark = pytest.mark.anyio

CONTEXT = RunContext(deps=None, model=TestModel(), usage=RunUsage())
CHILD = """
import os
from mcp.server.mcpserver import MCPServer
server = MCPServer("child", log_level="ERROR")
@server.tool()
def about() -> dict:
    return {"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}
@server.tool()
def die() -> str:
    os._exit(1)
server.run()
"""


def server_of(**answers):
    server = MCPServer("test", log_level="CRITICAL")
    for name, answer in answers.items():
        add(server, name, answer)
    return server


def add(server, name, answer):
    async def tool() -> str:
        return await answer() if callable(answer) else answer

    server.add_tool(tool, name=name)


class Front:
    """Stands before a server, to record requests and to refuse or stall them."""

    def __init__(self, app):
        self.app, self.state, self.headers, self.url = app, "up", [], ""

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            self.headers.append(dict(scope["headers"]))
            while self.state == "stalled":
                await asyncio.sleep(0.01)
            if self.state == "down":
                await send({"type": "http.response.start", "status": 503})
                return await send({"type": "http.response.body"})
        await self.app(scope, receive, send)


@asynccontextmanager
async def serving(server, path="/mcp"):
    front = Front(server.sse_app() if path == "/sse" else server.streamable_http_app())
    web = uvicorn.Server(uvicorn.Config(front, log_config=None, ws="none"))
    web.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        front.url = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        task = asyncio.create_task(web.serve([listener]))
        await until(lambda: web.started)
        try:
            yield front
        finally:
            front.state, web.should_exit = "down", True
            await task


@asynccontextmanager
async def connected(**config):
    reports = []
    servers = McpServers(config, lambda e, c: reports.append((c.server, str(e))))
    await asyncio.create_task(servers.start())
    try:
        yield servers, reports
    finally:
        await asyncio.create_task(servers.close())


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def use(toolset, name):
    tools = await toolset.get_tools(CONTEXT)
    return await toolset.call_tool(name, {}, CONTEXT, tools[name])


def assert_gone(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
async def test_tools_are_called_and_their_changes_are_seen(path):
    server = server_of(one="1")
    async with (
        serving(server, path) as front,
        connected(web={"url": front.url, "headers": {"X-Key": "k\n"}}) as (
            mcp,
            reports,
        ),
    ):
        web = mcp.toolsets()["web"]
        assert await asyncio.gather(*(use(web, "one") for _ in range(5))) == ["1"] * 5
        add(server, "two", "2")
        server.remove_tool("one")
        assert list(await web.get_tools(CONTEXT)) == ["two"]
    assert {headers[b"x-key"] for headers in front.headers} == {b"k"}
    assert (reports, mcp.toolsets()) == ([], {})


async def test_the_runtimes_view_tells_each_servers_status(tmp_path):
    async with serving(server_of(one="1")) as front:
        servers = {
            "web": {
                "url": f"{front.url}?key=Ab12-cd34",
                "headers": {"X-Key": "Ef56-gh"},
            },
            "gone": {"command": tmp_path / "missing"},
        }
        runtime = AgentRuntime(tmp_path).set_mcp_servers(servers)
        assert not runtime.mcp["web"].connected
        async with runtime:
            assert dict(runtime.mcp) == {
                "web": McpServerInfo("web", "http", True, ("one",)),
                "gone": McpServerInfo("gone", "stdio", False, ()),
            }
            session = runtime.create_agent("a").create_session()
            assert session.tools == ["list_tools", "one"]
        assert runtime.mcp["web"] == McpServerInfo("web", "http", False, ())


async def test_a_child_has_a_safe_environment_and_is_restarted_and_ended(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("PARENT_TOKEN", "not for children")
    monkeypatch.setattr(mcp_servers, "FIRST_PAUSE", 0.01)
    child = {"command": sys.executable, "args": ["-c", CHILD], "cwd": tmp_path}
    async with connected(child=child | {"env": {"PORT": 1}}) as (mcp, reports):
        toolset = mcp.toolsets()["child"]
        first, again = await use(toolset, "about"), await use(toolset, "about")
        assert (first["pid"], first["cwd"]) == (again["pid"], str(tmp_path))
        assert first["env"]["PORT"] == "1" and "PATH" in first["env"]
        assert "PARENT_TOKEN" not in first["env"]
        with pytest.raises(AgentError, match="`child` failed at `die`"):
            await use(toolset, "die")
        assert await toolset.get_tools(CONTEXT) == {}
        await until(mcp.toolsets)
        second = await use(toolset, "about")
    assert [server for server, _ in reports] == ["child"]
    assert_gone(first["pid"])
    assert_gone(second["pid"])


def silent(tmp_path):
    return {
        "command": "sh",
        "args": ["-c", "echo $$ >pid; cat >/dev/null"],
        "cwd": tmp_path,
    }


async def test_servers_that_fail_or_hang_are_reported_and_the_rest_work(tmp_path):
    async with (
        serving(server_of(one="1")) as front,
        connected(
            missing={"command": tmp_path / "absent"},
            quits={"command": "false"},
            hangs=silent(tmp_path) | {"timeout": 0.5},
            good={"url": front.url},
        ) as (mcp, reports),
    ):
        assert list(mcp.toolsets()) == ["good"]
        assert await use(mcp.toolsets()["good"], "one") == "1"
    assert sorted(server for server, _ in reports) == ["hangs", "missing", "quits"]
    assert "no answer in 0.5 s" in dict(reports)["hangs"]
    assert "absent" in dict(reports)["missing"]
    assert_gone(int((tmp_path / "pid").read_text()))


async def test_a_cancelled_start_leaves_no_process(tmp_path):
    reports, pid = [], tmp_path / "pid"
    mcp = McpServers({"hangs": silent(tmp_path)}, lambda *each: reports.append(each))
    starting = asyncio.create_task(mcp.start())
    await until(lambda: pid.exists() and pid.read_text())
    starting.cancel()
    await asyncio.wait([starting])
    assert_gone(int(pid.read_text()))
    assert reports == []


@pytest.mark.parametrize("state", ["down", "stalled"])
async def test_an_outage_is_reported_once_and_not_retried_at_each_step(
    state, monkeypatch
):
    monkeypatch.setattr(mcp_servers, "FIRST_PAUSE", 0.2)
    async with (
        serving(server_of(one="1")) as front,
        connected(web={"url": front.url, "timeout": 1}) as (mcp, reports),
    ):
        web = mcp.toolsets()["web"]
        front.state = state
        assert await web.get_tools(CONTEXT) == {}
        seen = len(front.headers)
        assert [await web.get_tools(CONTEXT) for _ in range(9)] == [{}] * 9
        assert (len(front.headers), mcp.toolsets()) == (seen, {})
        front.state = "up"
        await until(mcp.toolsets)
        assert await use(web, "one") == "1"
    assert [server for server, _ in reports] == ["web"]


async def test_a_failed_call_hides_secrets_and_keeps_the_connection():
    async def refuse():
        raise ToolError("bad token s3cret-token or s3cret-key")

    server = server_of(refuse=refuse, slow=asyncio.Event().wait, one="1")
    async with serving(server) as front:
        web = {
            "url": front.url + "?key=s3cret-key",
            "headers": {"Authorization": "Bearer s3cret-token"},
            "call_timeout": 0.5,
        }
        async with connected(web=web) as (mcp, reports):
            toolset = mcp.toolsets()["web"]
            with pytest.raises(AgentError, match="bad token") as caught:
                await use(toolset, "refuse")
            with pytest.raises(AgentError, match="no answer in 0.5 s"):
                await use(toolset, "slow")
            assert (await use(toolset, "one"), reports) == ("1", [])
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "server, message",
    [
        ("program", "either `command` or `url`"),
        ({"command": "x", "url": "y"}, "either `command` or `url`"),
        ({"command": "x", "args": "-v"}, "`args`.*list"),
        ({"command": "x", "env": {"KEY": None}}, "`env`.*string"),
        ({"command": "x", "headers": {"A": "s3cret"}}, "`headers`: not a setting"),
        ({"command": "x", "timeout": 0}, "`timeout`"),
        ({"url": "127.0.0.1/?key=s3cret"}, "http:// or https://"),
        ({"url": "http://127.0.0.1", "headers": {"A": "s3cret\nB: c"}}, "one line"),
    ],
)
async def test_a_wrong_shape_is_refused_without_quoting_it(server, message):
    with pytest.raises(AgentError, match=f"`web`.*{message}") as caught:
        McpServers({"web": server}, print)
    assert "s3cret" not in str(caught.value) and caught.value.__context__ is None


async def test_sessions_obey_the_whitelist_and_see_new_tools(tmp_path):
    ran = []

    async def erase():
        ran.append("erase")

    server = server_of(get_one="1", erase=erase)
    script = Script([call("get_one"), call("erase")], "done", call("get_two"), "done")
    async with (
        serving(server) as front,
        AgentRuntime(
            files=tmp_path, mcp_servers={"web": {"url": front.url}}
        ) as runtime,
    ):
        agent = runtime.create_agent(
            name="a", default_model=script.model, tools=["get_*"]
        )
        session = agent.create_session(title="t")
        await talk(session, "go")
        assert "erase" not in script.offered and script.results[0] == "1"
        add(server, "get_two", "2")
        await talk(session, "again")
    assert (script.results[-1], ran) == ("2", [])


async def test_equal_names_do_not_overwrite(tmp_path):
    script, reports = Script([call("who"), call("b_who")], "done"), []
    async with (
        serving(server_of(who="first")) as a,
        serving(server_of(who="second")) as b,
        AgentRuntime(
            files=tmp_path,
            mcp_servers={"a": {"url": a.url}, "b": {"url": b.url}},
            error_handler=lambda error, context: reports.append(str(error)),
        ) as runtime,
    ):
        agent = runtime.create_agent(name="a", default_model=script.model)
        await talk(agent.create_session(title="t"), "go")
    assert script.results == ["first", "second"]
    assert len(reports) == 1 and "b_who" in reports[0]
