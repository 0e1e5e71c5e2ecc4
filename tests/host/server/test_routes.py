import os
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from examples.bookshop.server import serve
from tests.support.chat_server import chat_server
from tests.support.hosting import (
    SESSION,
    Caller,
    serving,
    shopper,
    until,
    write_project,
)
from tests.support.pages import ROOT
from tests.support.tools import BOOKSHOP

CHANNEL = """
from plasmkit.agent import Route, define_channel

def book(request, ctx):
    return ctx.stubs["bookshop"].book.get(request.path_params["id"])

async def hook(request, ctx):
    return {"signed": request.headers.get("authorization"), "body": await request.json()}

channel = define_channel(name="shop", routes=[
    Route("GET", "/channel/books/{id:int}", book),
    Route("POST", "/channel/hook", hook, public=True),
])
"""
SCHEDULES = """
from plasmkit.agent import define_schedule

def tick(ctx):
    (ctx.agent_root / ".ticked").touch()

good = define_schedule(name="good", cron="0 0 1 1 *", handler=tick)
bad = define_schedule(name="bad", cron="0 0 1 1 *", handler=lambda ctx: 1 / 0)
"""
OURS, THEIRS = ({"Authorization": f"Bearer {token}"} for token in ("ours", "theirs"))
gate = threading.Event()


def respond(request):
    said = [m["content"] for m in request["messages"] if m["role"] == "user"]
    if said[-1] == "fail":
        return 400
    if said[-1] == "hold":
        gate.wait(60)
    if not said[-1].startswith("buy"):
        return "You said:\n" + ", ".join(said)
    return shopper(request)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    files = {"channels/shop.py": CHANNEL, "schedules/yearly.py": SCHEDULES}
    definition = 'model="openai/scripted", confirm_writes=True'
    root = write_project(tmp_path_factory.mktemp("project"), files, definition)
    shutil.copytree(BOOKSHOP, root / "agent/catalogs/bookshop")
    return root


@pytest.fixture(scope="module")
def host(root):
    options = {"dev": True, "max_turns": 2, "max_body_bytes": 10_000}
    with (
        chat_server(respond) as model,
        serve() as shop,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("OPENAI_BASE_URL", model.url)
        patch.setenv("PLASM_BOOKSHOP_BASE_URL", shop)
        with serving(root, tokens={"ours": "a", "theirs": "b"}, **options) as caller:
            caller.headers.update(OURS)
            yield caller


@pytest.fixture
def held():
    gate.clear()
    yield
    gate.set()


def types(events):
    return [event["type"] for event in events]


def failure(reply):
    return reply.status_code, reply.json()["error"]


def test_a_conversation_and_its_stream(host):
    first = host.say("one").json()
    assert (first["status"], first["text"], first["steps"]) == (
        "idle",
        "You said:\none",
        1,
    )
    assert first["usage"] == {
        "inputTokens": 7,
        "outputTokens": 3,
        "totalTokens": 10,
        "cachedTokens": 0,
    }
    assert first["sessionId"] not in first["continuationToken"]
    started = host.say("two", first, wait=False)
    assert (started.status_code, started.json()["status"]) == (202, "running")
    events = host.events(first)
    assert types(events) == ["turn:start", "turn:step", "turn:finish"] * 2
    assert events[-1]["text"] == "You said:\none, two"
    assert host.events(first, {"Last-Event-ID": str(events[3]["id"])}) == events[4:]
    detail = host.events(first, after=started.json()["lastEventId"], detail=1)
    assert (
        "".join(e["text"] for e in detail if e["type"] == "turn:text")
        == events[-1]["text"]
    )


def test_wrong_requests(host):
    session = host.say("one").json()
    assert failure(host.say(" ")) == failure(host.say(7)) == (400, "message_required")
    assert failure(host.post(SESSION, content="[")) == (400, "invalid_json")
    assert failure(host.say("x", wait="no")) == (400, "bad_wait")
    assert failure(host.say("x" * 10_000)) == (413, "too_large")
    assert failure(host.say("x", session, continuationToken=None)) == (
        400,
        "continuation_token_required",
    )
    wrong = host.say("x", session, continuationToken=session["sessionId"])
    assert wrong.json() == {
        "error": "session_not_found",
        "sessionId": session["sessionId"],
    }
    assert failure(host.get(f"{SESSION}/%00/stream")) == (404, "session_not_found")
    assert failure(host.get("/nowhere")) == (404, "not_found")
    assert failure(host.get(SESSION)) == (405, "method_not_allowed")


def test_text_that_utf8_cannot_hold(host):
    reply = host.post(SESSION, content=rb'{"message": "a\ud800\u0000"}').json()
    assert reply["text"] == host.events(reply)[-1]["text"] == "You said:\na?\0"


def test_the_manuals_example(host):
    page = (ROOT / "docs/how-to/deployment.md").read_text("utf-8")
    script, printed = re.search(
        r"```sh\n(.*?)```\n\n```text\n(.*?)```", page, re.S
    ).groups()
    variables = {
        "URL": str(host.base_url).rstrip("/"),
        "TOKEN": "ours",
        "no_proxy": "*",
    }
    done = subprocess.run(
        ["sh", "-ec", script],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.stdout == printed, done.stderr


def test_only_its_tenant_reaches_a_session(host):
    session = host.say("one").json()
    stream = f"{SESSION}/{session['sessionId']}/stream"
    with (
        Caller(host.base_url) as nobody,
        Caller(host.base_url, headers=THEIRS) as other,
    ):
        assert nobody.get("/plasm/v1/health").json() == {"status": "ok"}
        for path in stream, "/operator/sessions", "/plasm/v1/info", "/channel/books/1":
            assert nobody.get(path).status_code == 401
        assert (
            failure(other.get(stream))
            == failure(other.say("x", session))
            == (404, "session_not_found")
        )
    assert host.get(stream, headers={"Host": "example.com"}).status_code == 421
    assert host.get(stream, headers={"Origin": "http://example.com"}).status_code == 403


def test_a_failed_turn_leaves_the_session_usable(host):
    failed = host.say("fail")
    assert (
        failure(failed) == (500, "turn_failed") and failed.json()["status"] == "error"
    )
    assert types(host.events(failed.json())) == ["turn:start", "turn:error"]
    assert host.say("two", failed.json()).json()["status"] == "idle"


def test_turns_are_serial_and_can_be_cancelled(host, held):
    session = host.say("one").json()
    with ThreadPoolExecutor(6) as pool:
        replies = list(
            pool.map(lambda _: host.say("hold", session, wait=False), range(6))
        )
    assert sorted(reply.status_code for reply in replies) == [202] + [409] * 5
    assert host.get("/plasm/v1/info").json()["dev"]["sessions"] == {"active": 1}
    assert host.say("", session, "/cancel").status_code == 202
    assert host.events(session)[-1]["outcome"] == "aborted"


def test_turns_past_the_limit_queue_and_then_are_refused(host, held):
    sessions = [host.say("hold", wait=False).json() for _ in range(8)]
    assert failure(host.say("one")) == (429, "too_many_turns")
    host.say("", sessions[-1], "/cancel")
    gate.set()
    queued = host.events(sessions.pop())
    assert types(queued) == ["turn:start", "turn:finish"]
    assert (queued[-1]["outcome"], queued[-1]["steps"]) == ("aborted", 0)
    assert {host.events(session)[-1]["outcome"] for session in sessions} == {"ok"}


@pytest.mark.parametrize("answer", [True, False, "cancel"])
def test_a_write_waits_for_approval(host, answer):
    def stock():
        return host.get("/channel/books/1").json()["stock"]

    before, session = stock(), host.say(f"buy {answer}").json()
    [approval] = session["approvals"]
    assert (
        host.events(session)[-1]["approvalId"] == approval["id"] and stock() == before
    )
    assert failure(host.say("two", session)) == (409, "session_busy")
    decision = {"approvalId": approval["id"], "approved": answer is True}
    assert failure(
        host.say("", session, "/approval", approvalId="x", approved=True)
    ) == (404, "approval_not_found")
    if answer == "cancel":
        host.say("", session, "/cancel")
        assert host.events(session)[-1]["outcome"] == "aborted"
    else:
        done = host.say("", session, "/approval", **decision).json()
        assert ("placed" if answer else "declined") in done["text"] and done[
            "steps"
        ] == 4
    assert host.say("", session, "/approval", **decision).status_code == 404
    assert stock() == before - (answer is True)


def test_channels(host):
    assert failure(host.get("/channel/books/999")) == (500, "channel_failed")
    assert host.post("/channel/books/1").headers["Allow"] == "GET"
    hooked = host.post("/channel/hook", json=[1], headers={"Authorization": "sig"})
    assert hooked.json() == {"signed": "sig", "body": [1]}
    assert "POST /channel/hook" in host.get("/plasm/v1/info").json()["dev"]["routes"]


def test_the_cron_route(host, root, monkeypatch):
    def fire(name, secret="secret"):
        return host.get(
            f"/internal/cron/{name}",
            headers={"Authorization": f"Bearer {secret}".strip()},
        )

    assert fire("good").status_code == fire("good", "").status_code == 401
    monkeypatch.setenv("CRON_SECRET", "secret")
    assert fire("good", "ours").status_code == 401
    assert not (root / "agent/.ticked").exists()
    assert fire("good").json() == {"ok": True, "schedule": "good"}
    until((root / "agent/.ticked").exists)
    assert failure(fire("bad")) == (500, "schedule_failed")
    assert failure(fire("other")) == (404, "schedule_not_found")
