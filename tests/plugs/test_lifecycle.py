import asyncio

import pytest
from pydantic import BaseModel

from plasmkit import ArgumentError
from plasmkit.plugs import Message, RequestError, define_plug
from plasmkit.plugs.testing import create_plug_harness
from tests.support.plugs import chunk, prompt, proxied

pytestmark = pytest.mark.anyio


def witness(name, seen, breaks=None):
    @define_plug(name=name)
    async def plug(ctx, message, next):
        ctx.state["n"] = ctx.state.get("n", 0) + 1
        return await next(message.with_params(**{name: ctx.state["n"]}))

    for event in "run_start", "session_start", "session_end", "run_end":

        async def handler(ctx, event=event):
            await asyncio.sleep(0)
            seen.append(f"{name} {event} {ctx.session_id or ''}".strip())
            if event == breaks:
                raise OSError(f"no {event}")

        getattr(plug, f"on_{event}")(handler)
    return plug


async def test_handlers_run_once_each_and_end_in_reverse():
    seen = []
    async with proxied(witness("a", seen), witness("b", seen)) as run:
        for method, params, result in [
            ("session/new", {}, {"sessionId": "s"}),
            ("session/close", {"sessionId": "s"}, {}),
        ]:
            run.client.send({"id": 1, "method": method, "params": params})
            await run.agent.get()
            run.agent.send({"id": 1, "result": result})
            await run.client.get()
        run.client.send(chunk("x", "t"))
        run.agent.send(chunk("x", "t"))
        await run.agent.get(), await run.client.get()
    assert seen == [
        *("a run_start", "b run_start"),
        *("a session_start s", "b session_start s"),
        *("b session_end s", "a session_end s"),
        *("a session_start t", "b session_start t"),
        *("b session_end t", "a session_end t"),
        *("b run_end", "a run_end"),
    ]


async def test_state_is_each_plugs_own_for_each_session():
    async with proxied(witness("a", []), witness("b", [])) as run:
        run.client.send(*(chunk("x", id) for id in ("s", "t", "s", None, "s", None)))
        got = [(await run.agent.get())["params"] for _ in range(6)]
    assert [p["a"] for p in got] == [p["b"] for p in got] == [1, 1, 2, 1, 3, 2]


async def test_a_failed_start_ends_those_before_it_and_starts_no_agent():
    seen = []
    plugs = witness("a", seen), witness("b", seen, "run_start"), witness("c", seen)
    async with proxied(*plugs, agent="cannot be entered") as run:
        failure = await run.ended
    assert str(failure) == "the plug b failed in on_run_start"
    assert failure.detail.endswith("OSError: no run_start")
    assert seen == ["a run_start", "b run_start", "a run_end"]


@pytest.mark.parametrize("event", ["session_start", "session_end", "run_end"])
async def test_a_failing_handler_fails_the_run_and_the_others_still_end(event):
    seen = []
    async with proxied(witness("a", seen), witness("b", seen, event)) as run:
        run.client.send(prompt())
        assert bool(await run.agent.line()) == (event != "session_start")
    assert str(run.ended.result()) == f"the plug b failed in on_{event}"
    assert "a session_end s" in seen and seen[-2:] == ["b run_end", "a run_end"]


async def test_the_harness_checks_inputs_and_reports_each_outcome():
    class Inputs(BaseModel):
        most: int

    @define_plug(name="limit", inputs=Inputs)
    async def plug(ctx, message, next):
        if message.params["n"] > ctx.inputs.most:
            raise RequestError(-32001, "too many")
        return await next(message)

    for inputs in None, {"most": "x"}, {"most": 1, "mots": 2}:
        with pytest.raises(ArgumentError, match="the inputs of limit"):
            create_plug_harness(plug, inputs=inputs)
    async with create_plug_harness(plug, inputs=Inputs(most=1)) as harness:
        one = Message("to_agent", "_x", {"n": 1})
        handled = await harness.message(one, reply={"ok": True})
        assert (handled.forwarded, handled.result) == ([one], {"ok": True})
        handled = await harness.message(one.with_params(n=2))
        assert (handled.forwarded, handled.error.code) == ([], -32001)
        with pytest.raises(KeyError):
            await harness.message(Message("to_agent", "_x"))
