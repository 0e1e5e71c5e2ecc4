"""What a tool, a model or a caller may do wrong, without harm to the conversation."""

import asyncio
import json
import sys

import pytest
from pydantic import BaseModel, field_validator
from pydantic_ai import FunctionToolset, Tool
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturn,
)
from pydantic_ai.models.function import FunctionModel

from plasmkit.agent import SessionConflict
from tests.support.agents import Script, call, kinds, only, talk

pytestmark = pytest.mark.anyio


def outcomes(log):
    return [event.outcome for event in only(log, "turn-finish")]


def answering(*responses):
    left = list(responses)
    return FunctionModel(lambda *_: left.pop(0))


async def waiting(start, ran):
    """The id of a saved session whose one call waits."""
    tool = Tool(lambda: ran.append(1), name="risky", requires_approval=True)
    runtime = await start(tools=[tool], autosave=True)
    agent = runtime.create_agent(
        "a", default_model=Script(call("risky"), then="k").model
    )
    session = agent.create_session(title="t")
    await talk(session, "Go")
    return runtime, session


async def test_a_declined_call_stays_declined_if_the_tool_stops_asking(start):
    ran = []
    _, session = await waiting(start, ran)
    runtime = await start(
        tools=[Tool(lambda: ran.append(1), name="risky")],
        default_model=Script(then="k").model,
    )
    session = await runtime.load_session(session.id)
    assert kinds(await talk(session)) == ["approval-request"]
    session.decline(session.approvals[0].id)
    assert "declined" in only(await talk(session), "tool-error")[0].content
    assert not ran


async def test_of_two_copies_that_approve_only_one_runs_the_call(start):
    ran = []
    runtime, first = await waiting(start, ran)
    second = await runtime.load_session(first.id)
    for session in first, second:
        session.approve(session.approvals[0].id)
    await talk(first)
    with pytest.raises(SessionConflict):
        await talk(second)
    assert ran == [1]


async def test_cancelling_at_an_approval_is_told_and_saved(start):
    runtime, session = await waiting(start, [])
    log = []
    async for event in session.run():
        log.append(event)
        session.cancel()
    assert kinds(log) == ["approval-request", "turn-finish"]
    await runtime.close()
    saved = await (await start()).load_session(session.id)
    assert saved.state.turns[0].outcome == "aborted"


async def test_a_result_is_saved_before_it_is_shown(start):
    runtime = await start(tools={"one": lambda *, n=1: n}, autosave=True)
    agent = runtime.create_agent("a", default_model=Script(call("one"), "k").model)
    session, saved = agent.create_session(title="t"), None
    session.send("Go")
    async for event in session.run():
        if event.kind == "tool-result":
            saved = await runtime.load_session(session.id)
    assert len(saved.state.turns[0].results) == 1


async def test_lone_surrogates_never_reach_a_later_request(chat):
    def nested():
        return {"k\udc80": ["v\udc80"]}

    def failing():
        raise OSError("f\udc80")

    script = Script([call("nested"), call("failing"), call("x\udc80")], "a\udc80", "k")
    log = await talk(await chat(script, tools=[nested, failing]), "u\udc80", "Again")
    assert outcomes(log) == ["ok", "ok"]
    sent = ModelMessagesTypeAdapter.dump_json(script.requests[-1]).decode()
    assert all(f"{letter}\\\\udc80" in sent for letter in "kvfau")
    assert script.requests[-1][1].parts[2].tool_name == "x_udc80"


@pytest.mark.parametrize("id", ["", "same"])
async def test_calls_that_share_an_id_each_run(start, id):
    def echo(n: int):
        return n

    calls = [ToolCallPart("echo", {"n": n}, id) for n in (1, 2)]
    model = answering(ModelResponse(calls), ModelResponse([TextPart("k")]))
    runtime = await start(tools=[echo], default_model=model)
    log = await talk(runtime.create_agent("a").create_session(title="t"), "Go")
    assert sorted(event.content for event in only(log, "tool-result")) == ["1", "2"]


@pytest.mark.parametrize("reason, outcome", [("length", "length"), ("error", "error")])
async def test_the_calls_of_a_response_that_was_cut_short_are_not_made(
    start, reason, outcome
):
    ran = []
    model = answering(ModelResponse([ToolCallPart("go", {})], finish_reason=reason))
    runtime = await start(tools={"go": lambda: ran.append(1)}, default_model=model)
    session = runtime.create_agent("a").create_session(title="t")
    session.send("Go")
    log = []
    async for event in session.run():
        log.append(event)
        if event.kind == "step-finish":
            copy = await runtime.load_session(await session.save())
    assert outcomes(log) == outcomes(await talk(copy)) == [outcome] and not ran


async def test_every_way_that_a_tool_fails_ends_only_its_call(chat, errors):
    class Picky(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def check(cls, n):
            raise KeyError(n)

    def picky(value: Picky):
        return value

    async def leaks():
        raise asyncio.CancelledError

    checked = Tool(lambda: 1, name="checked", args_validator=lambda ctx: 1 / 0)
    tools = [picky, leaks, checked, Tool(lambda: sys.exit(2), name="exits")]
    calls = [call("picky", n=1), call("leaks"), call("checked"), call("exits")]
    log = await talk(await chat(Script(calls, "k"), tools=tools), "Go")
    assert outcomes(log) == ["ok"] and len(only(log, "tool-error")) == 4
    assert {(c.source, c.tool) for _, c in errors} == {("tool", n) for n, _ in calls}


@pytest.mark.parametrize("method", ["for_run", "for_run_step", "__aexit__"])
async def test_a_broken_toolset_leaves_the_others(chat, errors, method):
    async def fail(*_):
        raise OSError("gone")

    broken = type("Broken", (FunctionToolset,), {method: fail})()
    good = FunctionToolset([Tool(lambda: 1, name="one")], instructions="Count first.")
    script = Script(call("one"), "k")
    log = await talk(await chat(script, tools=[broken, good]), "Go")
    assert outcomes(log) == ["ok"] and "Count first." in script.infos[0].instructions
    assert [context.source for _, context in errors] == ["tool"]


async def test_a_results_extra_content_survives_a_siblings_wait(chat):
    tools = [
        Tool(lambda: ToolReturn("brief", content="at length"), name="rich"),
        Tool(lambda: 1, name="risky", requires_approval=True),
    ]
    script = Script([call("rich"), call("risky")], "k")
    session = await chat(script, tools=tools)
    await talk(session, "Go")
    session.approve(session.approvals[0].id)
    await talk(session)
    assert json.loads(script.results[0]) == ["brief", "at length"]


async def test_an_async_handler_hears_of_sub_agents_under_the_session(start):
    seen = []

    async def handler(error, context):
        await asyncio.sleep(0)
        seen.append((context.source, context.session_id, str(error)))

    runtime = await start(error_handler=handler)
    runtime.create_agent("child", default_model=Script(OSError("down")).model)
    lead = Script(call("delegate_subagent", name="child", message="Go"), "k")
    agent = runtime.create_agent(
        "lead", default_model=lead.model, sub_agents=["child", "chlid"]
    )
    await talk(agent.create_session(title="t", session_id="s"), "Go")
    await runtime.close()
    assert seen == [
        ("agent", "s", "`lead` has no sub-agent called `chlid`"),
        ("model", "s", "down"),
    ]


async def test_a_title_costs_no_answer_and_a_failed_turn_has_one(chat):
    async def cancel(_):
        session.cancel()
        await asyncio.Event().wait()

    session = await chat(Script("Answer", cancel), title=None)
    assert outcomes(await talk(session, "First words")) == ["ok"]
    failed = await chat(Script(OSError()), title=None)
    await talk(failed, "First words")
    assert session.title == failed.title == "First words"


async def test_closing_the_runtime_aborts_a_running_turn(start):
    started = asyncio.Event()

    async def slow():
        started.set()
        await asyncio.Event().wait()

    runtime = await start(tools=[slow], default_model=Script(call("slow")).model)
    session = runtime.create_agent("a").create_session(title="t")
    running = asyncio.create_task(talk(session, "Go", "Later"))
    await started.wait()
    await runtime.close()
    assert outcomes(await running) == ["aborted"] and session.inbox == ["Later"]
