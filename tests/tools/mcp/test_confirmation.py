import pytest
from mcp import Client, types

from plasmkit.tools.mcp_server import make_server
from tests.tools.mcp.clients import MODES, ORDER, in_thread, over_http, planned, said

pytestmark = pytest.mark.anyio
in_each_mode = pytest.mark.parametrize("mode", MODES)


class Person:
    """Gives these answers in turn."""

    def __init__(self, *answers):
        self.answers, self.questions = list(answers), []

    async def __call__(self, context, params):
        self.questions.append(params.message)
        if (action := self.answers.pop(0)) == "error":
            return types.ErrorData(code=types.INTERNAL_ERROR, message="no window")
        return types.ElicitResult(action=action)


@pytest.fixture
def connect(toolbox):
    def connect(mode, person=None):
        server = make_server(toolbox(confirm_writes=True), confirm_writes=True)
        return Client(server, mode=mode, elicitation_callback=person)

    return connect


@in_each_mode
async def test_an_accepted_plan_runs_once_and_reads_ask_nobody(toolbox, sent, mode):
    person = Person("accept")
    with in_thread(toolbox(confirm_writes=True), confirm_writes=True) as url:
        async with over_http(url, mode=mode, elicitation_callback=person) as client:
            await said(client, "plasm_run", **await planned(client, "Book(1)"))
            run = await planned(client, ORDER)
            first = await said(client, "plasm_run", **run)
            assert await said(client, "plasm_run", **run) == first
    assert "placed" in first
    assert [request.method for request in sent] == ["GET", "POST"]
    [question] = person.questions
    assert "quantity" in question


@in_each_mode
async def test_cancelling_leaves_a_plan_and_declining_ends_it(connect, sent, mode):
    person = Person("cancel", "decline")
    async with connect(mode, person) as client:
        run = await planned(client, ORDER)
        for expected in "did not confirm", "declined", "declined":
            assert expected in await said(client, "plasm_run", error=True, **run)
    assert (len(person.questions), sent) == (2, [])


async def test_a_question_that_fails_is_no_approval(connect, sent):
    async with connect("legacy", Person("error")) as client:
        run = await planned(client, ORDER)
        assert "did not confirm" in await said(client, "plasm_run", error=True, **run)
    assert sent == []


@in_each_mode
async def test_a_client_that_cannot_ask_cannot_write(connect, sent, mode):
    async with connect(mode) as client:
        run = await planned(client, ORDER)
        assert "elicitation" in await said(client, "plasm_run", error=True, **run)
        yes = {"confirm": {"action": "accept"}}
        for extra in {"approved": True}, yes, {"inputResponses": yes}:
            await said(client, "plasm_run", error=True, **run, **extra)
    assert sent == []


async def test_an_answer_is_for_one_plan_and_outlives_the_server(connect, sent):
    async def call(client, run, **answer):
        return await client.session.call_tool(
            "plasm_run", run, allow_input_required=True, **answer
        )

    async with connect(MODES[-1], Person()) as client:
        run, other = await planned(client, ORDER), await planned(client, ORDER)
        asked = await call(client, run)
        yes = dict.fromkeys(asked.input_requests, types.ElicitResult(action="accept"))
        answer = {"input_responses": yes, "request_state": asked.request_state}
        assert (await call(client, other, **answer)).input_requests
        assert (await call(client, run, input_responses=yes)).input_requests
    assert sent == []
    async with connect(MODES[-1], Person()) as client:
        assert not (await call(client, run, **answer)).is_error
    assert len(sent) == 1
