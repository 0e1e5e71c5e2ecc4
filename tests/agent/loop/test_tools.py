import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import FunctionToolset, Tool

from plasmkit.agent import AgentContext, AgentError, AgentRuntime, file_tools
from tests.support.agents import Script, call, kinds, only, talk

pytestmark = pytest.mark.anyio


def echo(text: str) -> str:
    """Say it back."""
    return text


def fail(why: str) -> str:
    raise ValueError(why)


async def test_every_form_of_tool(chat, tmp_path):
    (tmp_path / "note.txt").write_text("kept")

    def reader(given: AgentContext):
        return {"note": lambda: given.files.read_text("/note.txt")}

    toolset = FunctionToolset([Tool(echo, name="in_set")])
    tools = [
        echo,
        Tool(echo, name="again"),
        reader,
        toolset,
        lambda ctx: file_tools(ctx),
    ]
    script = Script(
        [call("note"), call("in_set", text="x"), call("list_tools")], "Done."
    )
    await talk(await chat(script, tools=tools), "Go")
    assert {"echo", "again", "note", "in_set", "read_file"} < set(script.offered)
    assert script.results[:2] == ["kept", "x"] and "Say it back." in script.results[2]


async def test_a_whitelist_hides_and_refuses_the_rest(chat, errors):
    script = Script(call("fail", why="no"), "Done.")
    log = await talk(await chat(script, {"tools": ["ec*"]}, tools=[echo, fail]), "Go")
    assert script.offered == ["list_tools", "echo"] and errors == []
    assert "Unknown tool" in only(log, "tool-error")[0].content


async def test_failures_come_back_to_the_model(chat, errors):
    wrong = [call("echo", txt=1)] * 3
    script = Script([call("fail", why="jam"), call("odd")], *wrong, "Done.")
    log = await talk(
        await chat(script, tools=[echo, fail, {"odd": lambda: object()}]), "Go"
    )
    assert kinds(log).count("tool-error") == 5 and log[-1].outcome == "ok"
    assert "ValueError: jam" in script.results[0]
    assert sorted(context.tool for _, context in errors) == ["fail", "odd"]


async def test_a_broken_error_handler_ends_nothing(chat):
    script = Script(call("fail", why="jam"), "Done.")
    session = await chat(script, tools=[fail], error_handler=lambda *_: 1 / 0)
    assert (await talk(session, "Go"))[-1].outcome == "ok"


@pytest.mark.parametrize(
    "options", [{"tools": [echo, echo]}, {"tools": ["echo"]}, {"system_path": "/"}]
)
async def test_a_wrong_setting_is_reported_and_raised(tmp_path, options):
    seen = []
    with pytest.raises(AgentError) as raised:
        await AgentRuntime(
            tmp_path, error_handler=lambda e, _: seen.append(e), **options
        ).build()
    assert seen == [raised.value]


async def test_a_sub_agent_starts_afresh_each_time(start):
    ask = call("delegate_subagent", name="helper", message="Say hi")
    parent = Script(ask, ask, call("delegate_subagent", name="x", message="?"), "Done.")
    child = Script(call("echo", text="hi"), "Hi.", OSError("down"))
    runtime = await start(tools=[echo])
    helper = runtime.create_agent("helper", default_model=child.model)
    agent = runtime.create_agent("a", default_model=parent.model, sub_agents=[helper])
    log = await talk(agent.create_session(title="t"), "Go")
    assert parent.results[0] == '{"text":"Hi.","steps":2}'
    assert "down" in parent.results[1] and "one of: helper" in parent.results[2]
    assert len(child.requests[-1]) == 1 and "delegate_subagent" not in child.offered
    assert log[-1].outcome == "ok"


async def test_an_agent_that_delegates_to_itself_stops(start):
    def step(script):
        deeper = "delegate_subagent" in script.offered and not script.results
        return call("delegate_subagent", name="a", message="Go") if deeper else "Done."

    script = Script(then=step)
    agent = (await start()).create_agent(
        "a", default_model=script.model, sub_agents=["a"]
    )
    assert (await talk(agent.create_session(title="t"), "Go"))[-1].outcome == "ok"
    assert len(script.requests) == 9


@pytest.mark.parametrize("asked", [False, True])
async def test_spans_hold_text_only_if_asked(chat, monkeypatch, asked):
    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr("opentelemetry.trace._TRACER_PROVIDER", provider)
    script = Script(
        [call("echo", text="sesame"), call("fail", why="sesame")], "sesame", "sesame"
    )
    options = {"title": None, "tools": [echo, fail], "trace_content": asked}
    await talk(await chat(script, {"system_prompt": "sesame"}, **options), "sesame")
    done = spans.get_finished_spans()
    operations = [span.attributes.get("gen_ai.operation.name") for span in done]
    assert (operations.count("chat"), operations.count("execute_tool")) == (3, 2)
    assert any("sesame" in span.to_json() for span in done) == asked
