import asyncio
import contextlib
from dataclasses import replace

import pytest

from plasmkit import PlasmError
from plasmkit.plugs import Message, define_plug
from plasmkit.plugs.testing import create_plug_harness
from tests.support.plugs import chunk, prompt, proxied

pytestmark = pytest.mark.anyio
SECRET = "hunter2"


class Odd(BaseException):
    pass


def throw(error):
    raise error


def boom():
    raise RuntimeError("boom")


def spot(text):
    if text == "hunter2":
        raise ValueError(text)


@define_plug(name="forgiving")
async def forgiving(ctx, message, next):
    try:
        return await next(message)
    except Exception:
        with contextlib.suppress(Exception):
            await ctx.notify(replace(message, direction="to_client"))
        return message.params


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (lambda m, next: int(m.params["text"]), "ValueError (its text is withheld"),
        (lambda m, next: {}[m.params["text"].upper()], "KeyError (its text"),
        (lambda m, next: open(m.params["text"]), "FileNotFoundError"),  # noqa: SIM115
        (lambda m, next: m.params["absent"], "KeyError: 'absent'"),
        (lambda m, next: boom(), "RuntimeError: boom"),
        (lambda m, next: spot(m.params["text"]), "ValueError (its text"),
        (lambda m, next: throw(SystemExit(m.params)), "SystemExit"),
        (lambda m, next: throw(Odd(m)), "Odd"),
        (lambda m, next: throw(asyncio.CancelledError()), "CancelledError"),
        (lambda m, next: next(replace(m, method="_z")), "never the method"),
        (lambda m, next: next(replace(m, direction="to_client")), "or the direction"),
        (lambda m, next: next(m.params), "`next` takes a Message, not dict"),
        (lambda m, next: m, "a dict or None, not Message"),
    ],
)
@pytest.mark.parametrize("id", [{"id": 1}, {}], ids=["request", "notification"])
async def test_a_broken_plug_forwards_and_leaks_nothing(fault, told, id, tmp_path):
    broken = define_plug(name="broken")(lambda ctx, m, next: fault(m, next))
    record = tmp_path / "t.jsonl"
    async with proxied(forgiving, broken, transcript=record) as run:
        run.client.send(id | {"method": "_y", "params": {"text": SECRET}}, chunk("a"))
        failure = await run.ended
        assert await run.agent.rest() == []
        answers = [got["error"]["message"] for got in await run.client.rest()]
    assert str(failure) == "the plug broken failed on _y"
    assert answers == [str(failure)] * len(id)
    assert told in failure.detail
    assert SECRET not in (failure.detail + record.read_text()).lower()


async def test_a_plug_that_breaks_on_a_result_withholds_it(tmp_path):
    @define_plug(name="broken")
    async def broken(ctx, message, next):
        raise ValueError(await next(message))

    async with proxied(forgiving, broken, transcript=tmp_path / "t") as run:
        run.client.send(prompt(1), prompt(2))
        await run.agent.get(), await run.agent.get()
        run.agent.send(*({"id": n, "result": {"x": SECRET}} for n in (1, 2, None)))
        answers = await run.client.rest()
        detail = (await run.ended).detail
    assert [(got["id"], got["error"]["code"]) for got in answers] == [
        (1, -32603),
        (2, -32603),
    ]
    assert SECRET not in f"{answers}{detail}{(tmp_path / 't').read_text()}"


async def test_params_that_are_not_json_fail_the_run():
    plug = define_plug(name="set")(lambda ctx, m, next: next(m.with_params(x={1})))
    async with proxied(plug) as run:
        run.client.send(prompt())
        assert "not JSON" in str(await run.ended)
        assert await run.agent.rest() == []
    with pytest.raises(PlasmError, match="not JSON"):
        await create_plug_harness(plug).message(Message("to_agent", "_y"))


async def test_the_errors_text_is_shown_on_request(monkeypatch):
    monkeypatch.setenv("PLASMKIT_DEBUG", "1")
    plug = define_plug(name="p")(lambda ctx, m, next: int(m.params["text"]))
    async with proxied(plug) as run:
        run.agent.send({"method": "_y", "params": {"text": SECRET}})
        assert SECRET in (await run.ended).detail
        assert await run.client.rest() == []
