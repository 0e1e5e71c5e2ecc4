"""Servers and functions in processes of their own, which share only a store."""

import asyncio
import contextlib
import json
import shutil
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from examples.bookshop.server import Shop
from tests.support.chat_server import chat_server
from tests.support.hosting import SESSION, Process, shopper, until, write_project
from tests.support.loopback import loopback
from tests.support.pages import ROOT
from tests.support.state import start_redis
from tests.support.tools import BOOKSHOP

pytestmark = pytest.mark.live

LAUNCH = """
import os, sys, uvicorn
if os.environ["PLASM_DATABASE_URL"].startswith("blob"):
    from tests.support.stores import reroute
    reroute()
from plasmkit.host import create_app
app = create_app(function=sys.argv[1] == "function")
uvicorn.run(app, port=0, access_log=False)
"""
MODES = pytest.mark.parametrize("mode", ["server", "function"])


def respond(request):
    said = [m["content"] for m in request["messages"] if m["role"] == "user"]
    return shopper(request) if said[-1].startswith("buy") else " then ".join(said)


class Deployment:
    """`writes` has each order that reached the shop, which answers once `open` is set."""

    def __init__(self, stack, folder, database):
        self._stack, self._folder, self._shop = stack, folder, Shop()
        self.writes, self.open, self.processes = [], threading.Event(), []
        self.open.set()
        self._variables = {
            "PLASM_DATABASE_URL": database or f"sqlite:///{folder}/shared.db",
            "OPENAI_BASE_URL": stack.enter_context(chat_server(respond)).url,
            "PLASM_BOOKSHOP_BASE_URL": stack.enter_context(loopback(self._order)).url,
            "PYTHONPATH": str(ROOT),
        }
        stack.callback(self.open.set)

    def start(self, mode, count):
        for number in range(count):
            definition = 'model="openai/scripted", confirm_writes=True'
            root = write_project(self._folder / str(number), {}, definition)
            shutil.copytree(BOOKSHOP, root / "agent/catalogs/bookshop")
            program = [sys.executable, "-c", LAUNCH]
            process = Process(root, mode, program=program, **self._variables)
            self.processes.append(self._stack.enter_context(process))
        return [self._stack.enter_context(each.caller()) for each in self.processes]

    def _order(self, request):
        self.writes.append(request.body)
        self.open.wait(120)
        self._shop.books["1"].stock = 10
        return self._shop.answer(request.method, request.path, request.body)


@pytest.fixture
def deployment(tmp_path, database):
    with contextlib.ExitStack() as stack:
        yield Deployment(stack, tmp_path, database)


def approve(host, session):
    decision = {"approvalId": session["approvals"][0]["id"], "approved": True}
    return host.say("", session, "/approval", **decision)


def test_two_functions_continue_a_conversation_and_write_once(deployment):
    one, other = hosts = deployment.start("function", 2)
    session = one.say("buy").json()
    assert session["approvals"] and not deployment.writes
    assert "placed" in approve(other, session).json()["text"]
    assert approve(one, session).status_code == 404
    assert one.say("thanks", session).json()["text"] == "buy then thanks"
    assert one.events(session) == other.events(session) and len(deployment.writes) == 1

    together = threading.Barrier(4)

    def race(host):
        together.wait()
        return approve(host, session).status_code

    with ThreadPoolExecutor(4) as pool:
        for count in range(2, 7):
            session = hosts[count % 2].say(f"buy {count}").json()
            first, *others = sorted(pool.map(race, hosts * 2))
            assert first == 200 and set(others) <= {404, 409}
            assert len(deployment.writes) == count


@MODES
def test_a_turn_cut_off_in_a_write_goes_on_and_does_not_repeat_it(deployment, mode):
    doomed, survivor = deployment.start(mode, 2)
    session = doomed.say("buy").json()
    deployment.open.clear()
    with ThreadPoolExecutor() as pool:
        pool.submit(approve, doomed, session)
        until(lambda: deployment.writes)
        assert survivor.say("early", session).status_code == 409
        deployment.processes[0].process.kill()
    deployment.open.set()
    deadline = time.monotonic() + 90
    while (reply := survivor.say("thanks", session)).status_code == 409:
        assert time.monotonic() < deadline
        time.sleep(0.5)
    assert reply.json()["text"] == "buy then thanks" and len(deployment.writes) == 1
    first, _ = (e for e in survivor.events(session) if e["type"] == "turn:finish")
    assert "Unknown: 1" in first["text"]


@MODES
def test_two_hundred_at_once_are_answered_or_refused(deployment, mode):
    [host] = deployment.start(mode, 1)
    assert host.say("warm").status_code == 200

    async def ask(connection, number):
        reader, writer = connection
        body = json.dumps({"message": f"number {number}"})
        head = f"Host: 127.0.0.1\r\nConnection: close\r\nContent-Length: {len(body)}"
        writer.write(f"POST {SESSION} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        reply = await asyncio.wait_for(reader.read(), 300)
        writer.close()
        status, answer = int(reply.split()[1]), json.loads(reply.split(b"\r\n\r\n")[1])
        assert status == 429 or answer.get("text") == f"number {number}", answer
        return status, time.monotonic()

    async def crowd():
        address = host.base_url.host, host.base_url.port
        connections = [await asyncio.open_connection(*address) for _ in range(200)]
        began = time.monotonic()
        replies = await asyncio.gather(*map(ask, connections, range(200)))
        return sorted((at - began, status) for status, at in replies)

    replies = asyncio.run(crowd())
    statuses = [status for _, status in replies]
    print(Counter(statuses), "last of each:", {s: round(at, 1) for at, s in replies})
    # A refusal does not wait for the turns that were let in.
    assert statuses.count(200) >= 128 and 429 not in statuses[-100:]
    assert "WARNING" not in deployment.processes[0].log
    assert host.say("after").json()["text"] == "after"


def test_health_fails_while_the_store_is_away(tmp_path):
    with contextlib.ExitStack() as stack:
        with start_redis() as redis:
            [host] = Deployment(stack, tmp_path, redis.url).start("server", 1)
            assert host.get("/plasm/v1/health").json() == {"status": "ok"}
        for reply in host.get("/plasm/v1/health"), host.say("Hi"):
            assert reply.status_code == httpx2.codes.SERVICE_UNAVAILABLE
            assert reply.json() == {"error": "state_unavailable"}
