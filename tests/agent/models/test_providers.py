"""Conversations with stand-ins that are as strict as the hosted providers."""

import base64
import json
import re
import sys

import pytest
from pydantic_ai import BinaryContent, Tool
from pydantic_ai.messages import (
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models import known_model_names
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from plasmkit import vercel_oidc
from plasmkit.agent import AgentRuntime
from plasmkit.agent.models import requests
from plasmkit.agent.models.tool_definitions import object_schema
from plasmkit.agent.session_state import Turn
from tests.support.agents import only, talk
from tests.support.pages import ROOT
from tests.support.providers import CACHED_TOKENS, Busy, provider_server, tools_of, walk
from tests.support.stores import oidc_token

pytestmark = pytest.mark.anyio
PNG = b"\x89PNG\r\n\x1a\n\0"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(requests, "FIRST_DELAY", 0.001)
    with provider_server() as server:
        monkeypatch.setenv("AI_GATEWAY_BASE_URL", f"{server.url}/gateway/v1")
        yield server


@pytest.fixture(params=["anthropic", "openai", "gateway"])
async def model(request, server, monkeypatch):
    if request.param == "openai":  # By name, only OpenAI's own host gets this API.
        provider = OpenAIProvider(base_url=f"{server.url}/openai/v1", api_key="none")
        yield OpenAIResponsesModel("gpt-4.1", provider=provider)
        await provider.client.close()
        return
    if request.param == "anthropic":
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url}/anthropic")
    monkeypatch.setenv("AI_GATEWAY_API_KEY", "key-of-this-test")
    yield "anthropic/claude-sonnet-5-5"


@pytest.fixture
async def start(tmp_path):
    """Opens a runtime with these options, and gives a session of it."""
    runtimes = []

    async def start(model, **options):
        runtime = AgentRuntime(tmp_path, error_handler=lambda *_: None, **options)
        runtimes.append(await runtime.__aenter__())
        agent = runtime.create_agent("a", default_model=model, system_prompt="Help.")
        return agent.create_session(title="t")

    start.runtimes = runtimes
    yield start
    for runtime in runtimes:
        await runtime.__aexit__(None, None, None)


def outcomes(session):
    return [turn.error or turn.outcome for turn in session.state.turns]


def test_every_model_that_we_name_is_current():
    # Imported here, since every worker collects this file and the library takes seconds.
    from pydantic_ai.providers.anthropic import AnthropicProvider

    folders = "docs", "examples", "codegen/plasmkit/agent/project/scaffold"
    files = [ROOT / "README.md", *(f for it in folders for f in (ROOT / it).rglob("*"))]
    texts = [
        f.read_text() for f in files if f.suffix in (".md", ".py", ".tmpl", ".yml")
    ]
    names = {
        n for text in texts for n in re.findall(r"anthropic/(claude[\w.-]+\w)", text)
    }
    assert names
    for name in (name.replace(".", "-") for name in names):
        assert f"anthropic:{name}" in known_model_names()
        assert not AnthropicProvider.model_profile(name).get("deprecation")


@pytest.mark.parametrize(
    "name, sent",
    [
        ("anthropic/claude-sonnet-5.5", "claude-sonnet-5-5"),
        ("vercel/anthropic/claude-sonnet-5-5", "anthropic/claude-sonnet-5.5"),
        ("vercel/anthropic/claude-haiku-4-5-20251001", "anthropic/claude-haiku-4.5"),
        ("vercel/anthropic/claude-3-5-haiku-latest", "anthropic/claude-3.5-haiku"),
        ("vercel/anthropic/claude-opus-5", "anthropic/claude-opus-5"),
        ("vercel/openai/gpt-4.1", "openai/gpt-4.1"),
        ("vercel/meta/llama-3-70b", "meta/llama-3-70b"),
        ("anthropic/glm-4.6", "glm-4.6"),
        ("openai/gpt-4.1", "gpt-4.1"),
    ],
)
async def test_a_name_is_spelt_as_its_provider_does(
    server, start, monkeypatch, name, sent
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url}/anthropic")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/gateway/v1")
    monkeypatch.setenv("AI_GATEWAY_API_KEY", "key-of-this-test")
    await talk(await start(name), "Hi")
    assert [asked["model"] for asked in server.asked] == [sent]


async def test_a_busy_provider_is_asked_again_only_before_any_output(
    server, model, start
):
    made = []
    session = await start(model, tools={"act": lambda: made.append(1)})
    server.script = [Busy(), Busy("rate"), ("act", {}), Busy(), "Done."]
    log = await talk(session, "Hi")
    assert [event.content for event in only(log, "text-delta")] == ["Done."]
    for script in [Busy(after="Hal")], [Busy(after=("act", {}))], [Busy()] * 4:
        server.script, server.asked = list(script), []
        assert (await talk(session, "Hi"))[-1].outcome == "error"
        assert len(server.asked) == len(script)
    assert (await talk(session, "Hi"))[-1].outcome == "ok"
    assert made == [1] and not server.refused


async def test_the_prompt_is_cached_and_only_grows(server, model, start):
    server.script = [("clock", {})]
    log = await talk(await start(model, tools={"clock": lambda: "noon"}), "Hi", "Again")
    finishes = [(it.input_tokens, it.cached_tokens) for it in only(log, "turn-finish")]
    assert finishes == [(14, 2 * CACHED_TOKENS), (7, CACHED_TOKENS)]
    *_, before, last = server.asked
    if last["model"].startswith("anthropic/"):
        assert last["providerOptions"] == {"gateway": {"caching": "auto"}}
    elif last["model"].startswith("claude"):
        assert "cache_control" in last and "cache_control" in last["system"][-1]
    key = "messages" if "messages" in last else "input"
    assert before == last | {key: last[key][: len(before[key])]}


MCP_SERVER = """
import json, sys
for asked in map(json.loads, sys.stdin):
    about = {"name": "s", "version": "1"}
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
        "tools/list": {"tools": json.loads(sys.argv[1])},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(asked.get("params"))}]},
    }.get(asked["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
"""
A = {"properties": {"a": {"type": "integer"}}, "required": ["a"]}
B = {"properties": {"b": {"type": "array"}}, "required": ["b"]}
SCHEMAS = {
    "calendar.list": {"type": "object"},
    "calendar/list": {"type": "object", "anyOf": [A, B]},
    "calendar_list": {"type": "object", "allOf": [A, {"oneOf": [A, B]}]},
    "long" * 20 + "1": {"$ref": "#/$defs/A", "$defs": {"A": A}},
    "long" * 20 + "2": {"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}},
    "日历": {},
    "list_tools": {"type": "object", "properties": {"$top": {}}, "required": ["$top"]},
    "bare": None,
}


async def test_any_mcp_tool_can_be_called_and_keeps_its_name(server, model, start):
    def calling(own):
        def reply(asked):
            [(name, _, schema)] = (t for t in tools_of(asked) if f"<{own}>" in t[1])
            return name, dict.fromkeys(schema.get("required", []), 1)

        return reply

    tools = [
        {"name": name, "description": f"<{name}>"}
        | ({} if it is None else {"inputSchema": it})
        for name, it in SCHEMAS.items()
    ]
    office = {"command": sys.executable, "args": ["-c", MCP_SERVER, json.dumps(tools)]}
    server.script = list(map(calling, SCHEMAS))
    session = await start(model, mcp_servers={"office": office})
    results = only(await talk(session, "Hi", "Again"), "tool-result")
    assert outcomes(session) == ["ok", "ok"] and not server.refused
    received = [json.loads(result.content) for result in results]
    assert [call["name"] for call in received] == list(SCHEMAS)
    assert received[6]["arguments"] == {"$top": 1}
    assert results[0].tool == "calendar.list"


def test_a_union_allows_each_of_its_forms_and_is_explained():
    either = [
        A,
        {"properties": {"a": {"type": "string"}, "c": {}}, "required": ["c", "a"]},
    ]
    schema, note = object_schema({"oneOf": either})
    a = {"anyOf": [{"type": "integer"}, {"type": "string"}]}
    assert schema == {
        "type": "object",
        "properties": {"a": a, "c": {}},
        "required": ["a"],
    }
    assert json.loads(note.partition(": ")[2]) == {"oneOf": either}


async def test_no_result_of_a_tool_spoils_the_conversation(server, model, start):
    results = [
        BinaryContent(b"PK\5\6", media_type="application/zip"),
        BinaryContent(b"caf\xe9", media_type="text/plain"),
        BinaryContent(b"RIFF", media_type="audio/ogg"),
        BinaryContent(b"", media_type="image/png"),
        ["", BinaryContent(PNG, media_type="image/jpeg")],
        ["", "x"],
        [],
        " ",
        None,
    ]
    session = await start(model, tools={"fetch": lambda: results.pop(0)})
    server.script = [("fetch", {})] * len(results)
    await talk(session, "Hi", "Again")
    assert outcomes(session) == ["ok", "ok"] and not server.refused
    sent = json.dumps(server.asked[-1])
    assert "application/zip, 4 bytes" in sent and base64.b64encode(PNG).decode() in sent
    assert "image/jpeg" not in sent
    assert session.state.turns[0].messages[2].parts[0].content.data == b"PK\5\6"


async def test_a_file_that_is_refused_is_left_out_and_the_next_is_sent(
    server, model, start
):
    files = [BinaryContent(data, media_type="image/png") for data in (b"broken", PNG)]
    session = await start(model, tools={"fetch": lambda: files.pop(0)})
    server.script = [("fetch", {}), "Hm.", ("fetch", {})]
    await talk(session, "Hi", "Again")
    assert outcomes(session) == ["ok", "ok"] and len(server.refused) == 1
    assert base64.b64encode(PNG).decode() in json.dumps(server.asked[-1])


async def test_a_secret_in_a_text_file_is_hidden(server, start, monkeypatch):
    monkeypatch.setenv("AI_GATEWAY_API_KEY", key := "vck_8Hq2LmZx04RtYw7B")
    file = BinaryContent(f'{{"k": "{key}"}}'.encode(), media_type="application/json")
    session = await start("anthropic/claude-sonnet-5-5", tools={"fetch": lambda: file})
    server.script = [("fetch", {})]
    await talk(session, "Hi")
    result = server.asked[-1]["messages"][-1]["content"]
    assert result.startswith('{"k": ') and key not in result
    assert key.encode() not in session.state.turns[0].messages[2].parts[0].content.data


async def test_files_are_kept_if_a_refusal_was_not_about_them(server, model, start):
    image = BinaryContent(PNG, media_type="image/png")
    session = await start(model, tools={"fetch": lambda: image})
    server.script = [("fetch", {}), "A cat.", 400, 400]
    await talk(session, "Hi", "Well?", "Again")
    assert [turn.outcome for turn in session.state.turns] == ["ok", "error", "ok"]
    assert base64.b64encode(PNG).decode() in json.dumps(server.asked[-1])


@pytest.mark.parametrize("pinned", [False, True])
async def test_an_oversized_message_fails_only_its_own_turn(
    server, model, start, pinned
):
    server.most_bytes, session, long = 20_000, await start(model), "word " * 20_000
    await talk(session, "My name is Ada.")
    session.send(long, pinned=pinned)
    await talk(session, "Well?")
    server.refused.clear()
    runtime = start.runtimes[0]
    session = await runtime.load_session(await session.save())
    await talk(session, "And?")
    assert [turn.outcome for turn in session.state.turns] == ["ok", "error", "ok", "ok"]
    assert not server.refused and "Ada" in json.dumps(server.asked[-1])
    assert session.state.turns[1].messages[0].parts[0].content == long


async def test_a_huge_result_and_a_long_conversation_are_made_to_fit(
    server, model, start
):
    server.most_bytes = 20_000
    session = await start(model, tools=[Tool(lambda: "row " * 50_000, name="dump")])
    server.script = [("dump", {})]
    await talk(session, "Dump it", *["word " * 600] * 8)
    assert outcomes(session) == ["ok"] * 9 and session.state.summaries


async def test_a_saved_conversation_that_providers_refuse_is_mended(
    server, model, start
):
    session = await start(model)
    calls = [TextPart("\n\n"), ToolCallPart("old.tool", '{"cut": "sho', "c1")]
    for reply in calls, [TextPart("")], []:
        messages = [ModelRequest([UserPromptPart("Hi")]), ModelResponse(reply)]
        session.state.turns.append(Turn("t", messages, outcome="aborted"))
    server.script = [""]
    await talk(session, "Hi", "Again")
    assert outcomes(session)[3:] == ["empty", "ok"] and not server.refused
    assert any(it.get("name") == "old_tool" for it in walk(server.asked[-1]))


async def test_the_gateway_gets_the_current_oidc_token(
    server, start, monkeypatch, tmp_path
):
    old, pulled, given = oidc_token(-5), oidc_token(600), oidc_token(900)
    monkeypatch.setenv("VERCEL_OIDC_TOKEN", old)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private")
    monkeypatch.setattr(vercel_oidc, "_env_files", [tmp_path / ".env.local"])
    session = await start("anthropic/claude-sonnet-5-5")
    for written in oidc_token(600, "another project"), pulled:
        (tmp_path / ".env.local").write_text(f'VERCEL_OIDC_TOKEN="{written}"')
        await talk(session, "Hi")
    for on_vercel in "", "1":
        monkeypatch.setenv("VERCEL", on_vercel)
        vercel_oidc.accept_oidc_header(given)
        await talk(session, f"Is {pulled} a secret?")
    sent = [headers["Authorization"] for headers in server.headers]
    assert sent == [f"Bearer {it}" for it in (old, pulled, pulled, given)]
    assert pulled not in json.dumps(server.asked)
    assert "X-Team" not in server.headers[-1]
