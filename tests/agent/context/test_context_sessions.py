import json

import pytest
from pydantic_ai import Tool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from plasmkit.agent import AgentRuntime, ContextWindow
from tests.support.agents import Script, call, only, talk
from tests.support.pages import ROOT

pytestmark = pytest.mark.anyio


async def read() -> str:
    return "r" * 2100


async def test_500_turns_stay_in_budget_and_keep_their_summaries(
    tmp_path, sent, lines_run
):
    sizes, summaries, errors = [], [], []

    async def respond(messages, info):
        request = sent(messages)
        schemas = [tool.parameters_json_schema for tool in info.function_tools]
        sizes.append(request.size + len(info.instructions) + len(json.dumps(schemas)))
        if not info.function_tools:
            summaries.append(request.texts[0])
            return ModelResponse([TextPart("s" * 60)])
        assert request.texts.count("remember this") == 1
        last = messages[-1].parts[-1]
        if isinstance(last, ToolReturnPart):
            assert last.content == "r" * 2100
        elif last.content.startswith("read"):
            return ModelResponse([ToolCallPart("read", {}, "same")])
        return ModelResponse([TextPart("done")])

    async with AgentRuntime(
        tmp_path,
        tools=[Tool(read)],
        context=ContextWindow(budget_tokens=2000),
        error_handler=lambda error, where: errors.append(error),
    ) as runtime:
        model = FunctionModel(respond)
        agent = runtime.create_agent("a", default_model=model, system_prompt="Help.")
        session = agent.create_session(title="long")
        session.send("remember this", pinned=True)
        prompts = [f"{'say' if n % 8 else 'read'} {n} " + "q" * 80 for n in range(499)]
        log = await talk(session, *prompts[:48])
        early = await lines_run(talk(session, *prompts[48:64]))
        log += await talk(session, *prompts[64:-16])
        late = await lines_run(talk(session, *prompts[-16:]))
        assert 0 < late <= early * 1.25
        assert not errors and not only(log, "context-thrash")
        assert [turn.outcome for turn in session.state.turns] == ["ok"] * 500
        assert max(sizes) <= 8000

        resumed = await runtime.load_session(await session.save())
        assert resumed.state.summaries == session.state.summaries != []
        assert resumed.state.turns[1].messages[2].parts[0].content == "r" * 2100
        made = set(summaries)
        summaries.clear()
        await talk(resumed, "say more")
        assert resumed.state.turns[-1].outcome == "ok"
        assert len(summaries) <= 2 and not made & set(summaries)


@pytest.mark.parametrize("failure", [RuntimeError("down"), ""])
async def test_a_failing_summarizer_does_not_end_the_turn(tmp_path, failure):
    script, writer, errors = (
        Script("one", call("read"), "two"),
        Script(then=failure),
        [],
    )
    window = ContextWindow(budget_tokens=1000, recent_turns=1, summarizer=writer.model)
    async with AgentRuntime(
        tmp_path,
        tools=[Tool(read)],
        error_handler=lambda error, where: errors.append(error),
    ) as runtime:
        agent = runtime.create_agent("a", default_model=script.model, context=window)
        session = agent.create_session(title="t")
        log = await talk(session, "a" * 2500, "b" * 2500)
    assert [turn.outcome for turn in session.state.turns] == ["ok", "ok"]
    assert len(only(log, "context-thrash")) == 2
    assert len(writer.requests) == 2
    assert ["summarizer failed" in str(error) for error in errors] == [True]


async def test_a_catalog_s_table_outlasts_its_turn(tmp_path, sent):
    seeds = [{"api": "tracker", "entity": "Ticket"}]
    learn = call("plasm_context", intent="read tickets", seeds=seeds)
    script = Script(learn, then="done")
    window = ContextWindow(budget_tokens=4000, summarizer=Script(then="gist").model)
    catalog = ROOT / "benchmarks" / "tracker"
    async with AgentRuntime(tmp_path, catalogs=[catalog], context=window) as runtime:
        agent = runtime.create_agent("a", default_model=script.model)
        session = agent.create_session(title="t")
        await talk(session, "learn")
        [table] = script.results
        log = await talk(session, *["w" * 1500] * 12)
    request = sent(script.requests[-1])
    assert request.results == [table] and "learn" not in request.texts
    assert not only(log, "context-thrash")
