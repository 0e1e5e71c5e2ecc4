"""What an application reads and sets: the runtime's setup and views, and a session's."""

import asyncio
import copy
import dataclasses
import json
import traceback

import pytest
from pydantic_ai import FunctionToolset, Tool
from pydantic_ai.models.test import TestModel
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from plasmkit.agent import (
    AgentError,
    AgentRuntime,
    ContextWindow,
    Skill,
    ToolCall,
    TurnGroup,
    file_tools,
)
from tests.support.agents import Script, call, only, talk

pytestmark = pytest.mark.anyio

KEY = "sk-9f8E7d6C5b4A3210"
SKILLS = [Skill("csv", "Tables.", "Read the header."), Skill("pdf", "Papers.", "Skim.")]


def add(a: int, b: int) -> int:
    return a + b


def fail() -> str:
    raise ValueError("no")


async def test_a_runtime_is_set_up_in_a_chain_and_built_once(tmp_path, errors):
    (tmp_path / "own/agents").mkdir(parents=True)
    (tmp_path / "own/agents/editor.md").write_text("---\nmaxSteps=3\n---\nEdit.")
    made = []
    lab = OpenAICompatibleProvider("lab", base_url="http://127.0.0.1:9", api_key=KEY)
    runtime = (
        AgentRuntime(tmp_path, tools=[add], error_handler=lambda *e: errors.append(e))
        .add_model_provider(lab)
        .set_system_path("own/")
        .add_tools(lambda ctx: made.append(1) or file_tools(ctx.files))
        .add_skills(*SKILLS)
    )
    async with runtime:
        assert await runtime.build() is runtime and made == [1]
        assert (runtime.config.system_path, runtime.config.providers) == (
            "/own",
            ("lab",),
        )
        editor = runtime.get_agent("editor")
        assert (editor.max_steps, editor.tools, editor.default_model) == (3, (), None)
        script = Script(call("list_files"), "Nothing.")
        agent = runtime.create_agent("a", default_model=script.model, skills=["*"])
        session = agent.create_session(title="t")
        session.skills.activate("csv")
        expected = session.tools
        await talk(session, f"My key is {KEY}.")
        assert script.offered == expected == session.tools and "add" in expected
        assert "own" not in script.results[0] and KEY not in repr(script.requests)
        assert (tmp_path / f"own/sessions/{await session.save()}.jsonl").exists()
        assert errors == []
        with pytest.raises(AgentError, match="before `build"):
            runtime.add_tools(fail)
    assert [context.source for _, context in errors] == ["config"]


@pytest.mark.parametrize(
    "method, given, problem",
    [
        ("set_system_path", "/", "covers the whole root"),
        ("add_model_provider", "openai", "takes pydantic-ai providers"),
        ("add_tools", 3, "expected a function"),
        ("add_skills", Skill("csv"), "two skills"),
        ("set_mcp_servers", {"a": {}}, "needs either"),
    ],
)
def test_a_wrong_setting_is_reported_and_raised(tmp_path, method, given, problem):
    seen = []
    runtime = AgentRuntime(
        tmp_path, skills=SKILLS, error_handler=lambda *e: seen.append(e)
    )
    with pytest.raises(AgentError, match=problem) as raised:
        getattr(runtime, method)(given)
    assert [error for error, _ in seen] == [raised.value]


def test_the_config_view_is_read_only_and_shows_no_secret(tmp_path):
    runtime = AgentRuntime(tmp_path, default_model="lab/small")
    runtime.set_mcp_servers({"a": {"command": "a", "env": {"API_KEY": KEY}}})
    config, write = runtime.config, runtime.system_files.write_text
    assert config.names() == [] and config.load("app.json", {}) == {}
    data = {
        "max_tokens": 5,
        "note": f"uses {KEY}",
        "db": {"password": "postgres", "url": "postgresql://me:Pa55w0rd-x@db/shop"},
        "credentials": [{"pin": 1234}],
        "args": ["--token", "Ab12-cd34-ef56"],
    }
    write("/app.json", json.dumps(data))
    write("/app.toml", 'theme = "dark"\napiKey = "x"')
    write("/bad.yaml", f"a: 1\nkey: [{KEY}")
    assert config.names() == ["app.json", "app.toml", "bad.yaml"]
    assert config.load("app.json") == {
        "max_tokens": 5,
        "note": "uses [redacted]",
        "db": {"password": "[redacted]", "url": "postgresql://me:[redacted]@db/shop"},
        "credentials": [{"pin": "[redacted]"}],
        "args": ["--token", "[redacted]"],
    }
    assert config.load("/app.toml") == {"theme": "dark", "apiKey": "[redacted]"}
    with pytest.raises(AgentError, match="not valid YAML, at line 2") as raised:
        config.load("bad.yaml")
    assert KEY not in "".join(traceback.format_exception(raised.value))
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.default_model = "other/model"
    with pytest.raises(TypeError):
        runtime.mcp["b"] = runtime.mcp["a"]
    assert KEY not in repr([config, runtime.mcp])


async def test_a_registered_tool_is_one_sessions_alone(chat):
    script = Script(call("sum", a=1, b=2), then="Done.")
    session = await chat(script, {"tools": ["list_tools"]}, tools=[fail])
    other = session.agent.create_session(title="other")
    session.tools.register({"sum": add})
    for refused in fail, {"list_tools": add}, FunctionToolset([add]):
        with pytest.raises(AgentError):
            session.tools.register(refused)
    await talk(session, "1 + 2?")
    assert script.results == ["3"] and script.offered == ["list_tools", "sum"]
    await talk(other, "Hello.")
    assert script.offered == other.tools == ["list_tools"]
    session.tools.unregister("sum")
    assert session.tools == ["list_tools"]
    await talk(session, "Again.")
    assert script.offered == ["list_tools"]
    with pytest.raises(AgentError, match="no tool called `fail`"):
        session.tools.unregister("fail")


def test_a_tool_is_not_registered_before_the_taken_names_are_known(tmp_path):
    session = AgentRuntime(tmp_path).create_agent("a").create_session()
    with pytest.raises(AgentError, match="not open"):
        session.tools.register({"plasm_run": add})


async def test_an_application_chooses_skills_among_the_agents(chat):
    script = Script(then="Done.")
    session = await chat(script, {"skills": ["csv"]}, skills=SKILLS)
    assert session.skills == [] and session.skills.available == SKILLS[:1]
    with pytest.raises(AgentError, match="no skill called `pdf`; it has csv"):
        session.skills.activate("pdf")
    session.skills.activate("csv")
    await talk(session, "One.")
    assert len(script.infos) == 1 and "Read the header." in script.infos[0].instructions
    session.skills.deactivate("csv")
    await talk(session, "Two.")
    assert "Read the header." not in script.infos[1].instructions

    inline = await chat(script, {"skills": ["*"]}, skills=SKILLS, skill_mode="inline")
    assert inline.skills == ["csv", "pdf"]
    with pytest.raises(AgentError, match="select"):
        inline.skills.deactivate("csv")


async def test_a_signal_aborts_the_turn_and_the_inbox_can_be_drained(chat):
    signal = asyncio.Event()

    async def hang(_):
        signal.set()
        await asyncio.Event().wait()

    session = await chat(Script(hang))
    session.send("One")
    session.send("Two")
    log = [event async for event in session.run(signal)]
    assert [event.outcome for event in only(log, "turn-finish")] == ["aborted"]
    assert [event async for event in session.run(signal)] == []
    assert (
        json.dumps(session.inbox) == '["Two"]' == json.dumps(copy.copy(session.inbox))
    )
    assert session.inbox.drain() == ["Two"] and await talk(session) == []


async def test_a_turn_reads_as_messages_and_calls(chat):
    calls = [call("add", a=1, b=2), call("add", a="x"), call("fail"), call("ask")]
    ask = Tool(lambda: "yes", name="ask", requires_approval=True)
    script = Script(["Working.", *calls], RuntimeError("down"))
    session = await chat(script, tools=[add, fail, ask])

    def statuses():
        return [n.status for n in session.state.walk() if isinstance(n, ToolCall)]

    await talk(session, "Go.")
    assert statuses()[0] == "ok" and statuses()[2:] == ["error", "waiting"]
    session.approve(session.approvals[0].id)
    await talk(session)
    assert statuses() == ["ok", "error", "error", "ok"]
    asked, said, first, *_, error = session.state.turns[0].children
    assert (asked.type, asked.text) == ("user_message", "Go.")
    assert (said.type, said.text) == ("agent_message", "Working.")
    assert (first.tool, first.arguments, first.result) == ("add", {"a": 1, "b": 2}, 3)
    assert (error.type, error.text) == ("error", "RuntimeError: down")


async def test_compaction_makes_groups_that_outlast_a_save(start):
    summarizer = TestModel(custom_output_text="Books. " * 20)
    window = ContextWindow(budget_tokens=450, summarizer=summarizer, recent_turns=2)
    runtime = await start(default_model=Script(then="Yes.").model)
    agent = runtime.create_agent("a")
    session = agent.create_session(title="t", context=window)
    assert session.context is window and agent.create_session().context is not window
    await talk(session, *["Tell me about a book. " * 20] * 12)
    state = session.state
    groups = [node for node in state.walk() if isinstance(node, TurnGroup)]
    assert state.groups[0].depth > 1 and state.groups[0].summary.startswith("Books.")
    assert [node for node in state.walk() if node.type == "turn"] == state.turns
    assert state.children[-2:] == state.turns[-2:]
    for group in groups:
        assert group.id == f"{group.turns[0].id}-{group.turns[-1].id}"
        assert {c.type for c in group.children} == {
            "turn_group" if group.depth > 1 else "turn"
        }
    loaded = await (await start()).load_session(await session.save(), context=window)
    assert loaded.state.children == state.children and loaded.context is window
