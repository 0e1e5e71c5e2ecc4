"""The job queue's leases, and a node that works only inside requests."""

import asyncio
import threading
from contextlib import closing

import pytest

from plasmkit.host import jobs
from plasmkit.host.node import ServerNode
from plasmkit.host.store import ConversationStore, Job
from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store.database import SqlStore
from plasmkit.tools.store.records import StateError
from tests.support.chat_server import chat_server
from tests.support.hosting import SESSION, serving, until, write_project


@pytest.fixture
def store(tmp_path, database, monkeypatch):
    for name in "TIMING", "METERED_TIMING":
        monkeypatch.setattr(jobs, name, jobs.Timing(renew=0.03, lapse=0.3, sweep=0.02))
    with closing(ConversationStore(state_paths(tmp_path, database))) as store:
        yield store


@pytest.mark.anyio
async def test_a_schedule_fires_once_however_many_nodes_try_and_however_late(store):
    fired = []

    async def fire(name):
        fired.append(name)

    nodes = [
        jobs.Worker(store, None, fire, max_turns=1, background=False) for _ in range(3)
    ]
    await asyncio.gather(*(node._fire_once("tick", 60) for node in nodes))
    assert fired == ["tick"]
    for node, due in zip(nodes, (180, 120, 60), strict=True):
        await node._fire_once("tick", due)
    assert fired == ["tick"] * 3 and store.records.keys("host/jobs/") == []


@pytest.mark.anyio
async def test_a_dead_nodes_turn_and_schedule_are_taken_over(store):
    job, taken = Job.new(), asyncio.Queue()
    assert jobs.Lease(store.records, job.key).acquire()
    firing = "host/jobs/schedule/x"
    assert jobs.Lease(store.records, firing, schedule="tick", attempt=1).acquire()

    async def run(what):
        taken.put_nowait(what)
        return True

    node = jobs.Worker(store, run, run, max_turns=1, background=True)
    node.start()
    try:
        async with asyncio.timeout(60):
            assert {await taken.get(), await taken.get()} == {job, "tick"}
    finally:
        await node.stop()
    assert taken.empty() and store.records.keys("host/jobs/") == []


def test_a_lease_that_was_lost_is_not_won_back(store):
    old, new = (jobs.Lease(store.records, "host/jobs/x") for _ in range(2))
    assert old.acquire() and not new.acquire()
    assert new.acquire(store.records.get(old.key).version)
    held = store.records.get(old.key)
    old.renew()
    old.end(done=False)
    assert store.records.get(old.key) == held


def test_a_due_turn_whose_job_was_deleted_is_run(tmp_path, monkeypatch):
    root = write_project(tmp_path)
    with chat_server(lambda request: "Done.") as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        with serving(root) as host:
            paths = state_paths(root / "agent/.plasm", None)
            with closing(ConversationStore(paths)) as store:
                store.create(job := Job.new(), "local", "", {"message": "Hi"})
                with host.stream("GET", f"{SESSION}/{job.conversation}/stream"):
                    until(lambda: store.status_of(job.conversation).result, 30)
            assert host.events({"sessionId": job.conversation})[-1]["text"] == "Done."


def test_a_function_works_only_inside_requests(tmp_path, monkeypatch):
    gate = threading.Event()

    def respond(request):
        said = [m["content"] for m in request["messages"] if m["role"] == "user"]
        return (said[-1] != "hold" or gate.wait(60)) and ", ".join(said)

    def held():
        records = node.store.records
        found = records.get_many(records.keys("host/jobs/")).values()
        return [bool(each.value["holder"]) for each in found]

    def keep(self):
        nodes.append(self)
        return turns(self)

    nodes, turns = [], ServerNode.turns
    monkeypatch.setattr(ServerNode, "turns", keep)
    with chat_server(respond) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        with serving(write_project(tmp_path), function=True) as host:
            reply = host.say("one", wait=False)
            session, node = reply.json(), nodes[0]
            assert (reply.status_code, held()) == (202, [])
            assert node.store.status_of(session["sessionId"]).result["text"] == "one"

            node._request_seconds = 0.1
            paused = [host.say("hold") for _ in range(3)]
            assert {each.status_code for each in paused} == {202}
            assert held() == [False] * 3
            followed, continued, cancelled = (each.json() for each in paused)
            assert "turn:finish" not in [e["type"] for e in host.events(followed)]

            node._request_seconds = 60
            assert host.say("", cancelled, "/cancel").status_code == 202
            assert held() == [False] * 2
            gate.set()
            assert host.events(followed)[-1]["text"] == "hold"
            assert host.say("two", continued).json()["text"] == "hold, two"
            assert host.events(cancelled)[-1]["outcome"] == "aborted" and held() == []

            def away(*_):
                raise StateError("away")

            assert host.get("/plasm/v1/health").status_code == 200
            monkeypatch.setattr(SqlStore, "get", away)
            assert host.get("/plasm/v1/health").status_code == 503
