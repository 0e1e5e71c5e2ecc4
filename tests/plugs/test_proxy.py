import asyncio
import json
import random

import pytest

from plasmkit.plugs import Message, RequestError, define_plug
from plasmkit.plugs.pipes import MAX_MESSAGE_BYTES
from tests.support.plugs import chunk, line, prompt, proxied

pytestmark = pytest.mark.anyio


@define_plug(name="idle")
async def idle(ctx, message, next):
    return await next(message)


def sleeper(seed):
    dice = random.Random(seed)

    async def nap():
        for _ in range(dice.randrange(3)):
            await asyncio.sleep(0.001 if dice.random() < 0.005 else 0)

    @define_plug(name="sleeper")
    async def plug(ctx, message, next):
        await nap()
        result = await next(message)
        await nap()
        return result

    return plug


def marker(name):
    @define_plug(name=name)
    async def plug(ctx, message, next):
        result = await next(message.with_params(by=message.params["by"] + name))
        return {"by": result["by"] + name}

    return plug


async def test_ten_thousand_chunks_arrive_in_order_and_before_the_answer():
    async with proxied(sleeper(1)) as run:
        run.client.send(prompt())
        await run.agent.get()
        sent = [*(chunk(str(n)) for n in range(10_000)), {"id": 1, "result": {}}]
        run.agent.send(*sent)
        run.agent.link.hang_up()
        assert list(map(line, await run.client.rest())) == list(map(line, sent))


async def test_requests_responses_and_notifications_keep_their_order_both_ways():
    async with proxied(sleeper(2), sleeper(3)) as run:
        ends = run.client, run.agent
        for sender, receiver in ends, ends[::-1]:
            asked = [m for n in range(100) for m in (prompt(n), chunk(str(n)))]
            answers = [
                m for n in range(100) for m in ({"id": 99 - n, "result": n}, chunk("x"))
            ]
            for source, target, sent in [
                (sender, receiver, asked),
                (receiver, sender, answers),
            ]:
                source.send(*sent)
                assert [await target.line() for _ in sent] == list(map(line, sent))


async def test_a_cancel_and_the_agents_own_request_pass_during_a_prompt():
    async with proxied(sleeper(4)) as run:
        ask = {"id": 1, "method": "fs/read_text_file", "params": {"sessionId": "s"}}
        for source, target, body in [
            (run.client, run.agent, prompt(1)),
            (run.agent, run.client, ask),
            (run.client, run.agent, {"method": "session/cancel", "params": {}}),
            (run.client, run.agent, {"id": 1, "result": {"content": "x"}}),
            (run.agent, run.client, {"id": 1, "result": {"stopReason": "cancelled"}}),
        ]:
            source.send(body)
            assert await target.line() == line(body)


async def test_plugs_are_met_in_order_towards_the_agent_and_in_reverse_from_it():
    async with proxied(*map(marker, "abc")) as run:
        for sender, receiver, way in [
            (run.client, run.agent, "abc"),
            (run.agent, run.client, "cba"),
        ]:
            sender.send({"id": 1, "method": "_x", "params": {"by": ""}, "more": 1})
            got = await receiver.get()
            assert (got["params"], got["more"]) == ({"by": way}, 1)
            receiver.send({"id": 1, "result": {"by": ""}, "more": 2})
            got = await sender.get()
            assert (got["result"], got["more"]) == ({"by": way[::-1]}, 2)


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        (
            b'{ "x":1, "id":"a","method":"_y","params":{"n":1.10,"s":"\\u00e9\\ud800"}}\r',
            b'{"result" : [1e2, 123456789012345678901234567890], "id":"a", "z":null}',
        ),
        (b'{"id":0,"method":"_y"}', b'{"id":0,"result":null}'),
        (b'{"id":null,"method":"_y","params":null}', b'{"id":null,"result":false}'),
        (
            b'{"id":2,"method":"_y","params":[1, 2]}',
            b'{"id":2.0,"error":{"code":7, "message":"no","data":null,"more":1}}',
        ),
    ],
)
async def test_what_no_plug_changed_passes_byte_for_byte(asked, answer):
    async with proxied(idle, idle) as run:
        run.client.send(asked + b"\n")
        assert await run.agent.line() == asked + b"\n"
        run.agent.send(answer + b"\n")
        assert await run.client.line() == answer + b"\n"


async def test_a_change_in_place_is_sent_on():
    @define_plug(name="edit")
    async def plug(ctx, message, next):
        message.params["prompt"][0]["text"] = "changed"
        (await next(message))["seen"] = True

    async with proxied(plug) as run:
        run.client.send(prompt())
        assert (await run.agent.get())["params"] == prompt(text="changed")["params"]
        run.agent.send({"id": 1, "result": {}})
        assert (await run.client.get())["result"] == {"seen": True}


async def test_a_request_error_answers_that_request_and_the_run_goes_on():
    @define_plug(name="guard")
    async def plug(ctx, message, next):
        if message.method == "_no":
            raise RequestError(-32001, "not here", {"why": 1})
        return await next(message)

    async with proxied(idle, plug, idle) as run:
        for sender, receiver in (run.client, run.agent), (run.agent, run.client):
            sender.send({"id": 5, "method": "_no"}, {"method": "_no"}, chunk("next"))
            error = {"code": -32001, "message": "not here", "data": {"why": 1}}
            assert await sender.get() == {"jsonrpc": "2.0", "id": 5, "error": error}
            assert await receiver.line() == line(chunk("next"))


async def test_a_plug_may_retry_notify_and_stop_waiting():
    @define_plug(name="retry")
    async def plug(ctx, message, next):
        try:
            return await next(message)
        except RequestError as error:
            await ctx.notify(Message("to_client", "_retrying", {"code": error.code}))
        try:
            return await asyncio.wait_for(next(message), 0.01)
        except TimeoutError:
            return {"gave": "up"}

    async with proxied(plug) as run:
        run.client.send(prompt())
        await run.agent.get()
        run.agent.send({"id": 1, "error": {"code": 9, "message": "busy"}})
        assert await run.agent.line() == line(prompt())
        assert (await run.client.get())["params"] == {"code": 9}
        assert (await run.client.get())["result"] == {"gave": "up"}
        run.agent.send({"id": 1, "result": {}}, chunk("after"))
        assert await run.client.line() == line(chunk("after"))


async def test_what_no_plug_can_check_is_not_sent_on(caplog):
    async with proxied(idle) as run:
        run.agent.send(b"hunter2\n\n", {"id": 8, "result": "hunter2"}, chunk("a"))
        assert await run.client.line() == line(chunk("a"))
        run.client.send(b"{\n", b"[1]\n", b'"\xff"\n', chunk("b"))
        codes = [(await run.client.get())["error"]["code"] for _ in range(3)]
        assert codes == [-32700, -32600, -32700]
        assert await run.agent.line() == line(chunk("b"))
    assert len(caplog.records) == 5 and "hunter2" not in caplog.text


async def test_messages_of_16_mb_pass_both_ways_at_once():
    async with proxied(idle) as run:
        big = line(chunk("x" * 2**24))
        run.client.send(big)
        run.agent.send(big)
        got = await asyncio.gather(run.agent.line(), run.client.line())
        assert [each == big for each in got] == [True, True]


@pytest.mark.parametrize("side", ["client", "agent"])
async def test_a_message_over_the_limit_is_refused(side):
    async with proxied() as run:
        run.client.send(prompt())
        await run.agent.get()
        getattr(run, side).send(b"x" * (MAX_MESSAGE_BYTES + 1))
        problem = f"the {side} sent a message larger than the limit of 64 MiB"
        assert str(await run.ended) == problem
        told = {got["id"]: got["error"]["message"] for got in await run.client.rest()}
        assert told == dict.fromkeys([None, 1] if side == "client" else [1], problem)
        assert await run.agent.rest() == []


async def test_an_agent_that_ends_is_heard_out_and_its_debts_are_answered():
    async with proxied(sleeper(5)) as run:
        run.client.send(prompt())
        await run.agent.get()
        run.agent.send(json.dumps(chunk("last")).encode())
        run.agent.link.hang_up()
        last, answer = await run.client.rest()
        assert last == chunk("last")
        assert answer["error"]["message"] == "the agent has ended"
        assert await run.ended is None


async def test_a_client_that_ends_is_heard_out_and_still_answered():
    async with proxied(sleeper(6)) as run:
        run.client.send(prompt(1), prompt(2))
        run.client.link.hang_up()
        assert [got["id"] for got in await run.agent.rest()] == [1, 2]
        run.agent.send({"id": 1, "result": 1}, {"id": 2, "result": 2})
        run.agent.link.hang_up()
        assert [got["result"] for got in await run.client.rest()] == [1, 2]


async def test_a_plug_that_hangs_does_not_keep_the_run_alive(caplog):
    plug = define_plug(name="hangs")(lambda *_: asyncio.Event().wait())
    async with proxied(plug, busy=0.05, idle=0.05) as run:
        run.client.send(chunk("a"))
        run.client.link.hang_up()
        assert await run.agent.rest() == []
        assert await run.ended is None
    assert "gave up the last messages to the agent" in caplog.text


def initialize(version):
    return {"id": 1, "method": "initialize", "params": {"protocolVersion": version}}


@pytest.mark.parametrize("plugs, offered", [([idle], 1), ([], 2)])
async def test_an_agent_is_offered_only_the_version_that_plugs_know(plugs, offered):
    async with proxied(*plugs) as run:
        run.client.send(initialize(2))
        assert (await run.agent.get())["params"] == {"protocolVersion": offered}
        run.agent.send({"id": 1, "result": {"protocolVersion": offered}})
        assert (await run.client.get())["result"] == {"protocolVersion": offered}


async def test_an_agent_that_insists_on_another_version_fails_the_run():
    async with proxied(idle) as run:
        run.client.send(initialize(1))
        await run.agent.get()
        run.agent.send({"id": 1, "result": {"protocolVersion": 2}}, chunk("unchecked"))
        [answer] = await run.client.rest()
        assert "version 1 of ACP" in answer["error"]["message"]
        assert await run.ended is not None
