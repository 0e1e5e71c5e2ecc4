import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from plasmkit.tools.store import plans
from plasmkit.tools.store.records import StateError
from tests.conftest import ROOT
from tests.support.tools import Talk

THREE_ORDERS = """\
a = Order.create(book_id=Book(1), quantity=1)
b = Order.create(book_id=Book(2), quantity=1)
c = Order.create(book_id=Book(3), quantity=1)
a, b, c
"""

HOST = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
from plasmkit.tools import Toolbox

settings, arguments, count = json.loads(sys.argv[1])
if settings["database"] == "blob://":
    from tests.support.stores import reroute
    reroute()
tools = Toolbox(**settings)
tools.archived("")
print("ready", flush=True)
sys.stdin.readline()
with ThreadPoolExecutor(count) as pool:
    texts = pool.map(lambda _: tools.call("plasm_run", arguments).text, range(count))
print(json.dumps(list(texts)))
"""


@pytest.fixture
def hosts(tmp_path, catalogs, database, shop):
    """Starts processes that each make `count` calls, all at the same moment."""
    settings = {
        "catalogs": str(catalogs),
        "state": str(tmp_path / "state"),
        "database": database,
        "options": {"bookshop": {"base_url": shop.url}},
    }
    started = []

    def hosts(number, arguments, count):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        for n in range(number):
            # With a database, they share nothing else.
            own = settings | ({"state": str(tmp_path / f"host{n}")} if database else {})
            command = [sys.executable, "-c", HOST, json.dumps([own, arguments, count])]
            started.append(subprocess.Popen(command, cwd=ROOT, **pipes))
        assert [host.stdout.readline() for host in started] == ["ready\n"] * number
        for host in started:
            print(file=host.stdin, flush=True)
        return started

    yield hosts
    for host in started:
        with host:
            host.kill()


@pytest.fixture
def clock(monkeypatch):
    """Each sleep of the test's own thread takes five seconds, and calls `meanwhile`."""
    clock = SimpleNamespace(skipped=0, meanwhile=lambda: None)
    own, sleep, monotonic = threading.get_ident(), time.sleep, time.monotonic

    def skip(seconds):
        if threading.get_ident() != own:
            return sleep(seconds)
        clock.skipped += 5
        clock.meanwhile()

    def now():
        return monotonic() + clock.skipped * (threading.get_ident() == own)

    monkeypatch.setattr(time, "sleep", skip)
    monkeypatch.setattr(time, "monotonic", now)
    return clock


def test_32_calls_from_two_processes_write_once(start, hosts, shop):
    talk = Talk(start(), "Book", "Order")
    arguments = talk.arguments(talk.plan(THREE_ORDERS))
    texts = [t for h in hosts(2, arguments, 16) for t in json.loads(h.stdout.read())]
    assert len(texts) == 32 and len(set(texts)) == 1 and texts[0].count("placed") == 3
    assert shop.requests == [("POST", "/orders")] * 3


def test_after_a_kill_the_outcome_tells_each_writes_fate(start, hosts, shop, clock):
    talk = Talk(start(), "Book", "Order")
    plan, shop.stall_at = talk.plan(THREE_ORDERS), 2
    [host] = hosts(1, talk.arguments(plan), 1)
    assert shop.stalled.wait(60)
    host.kill()
    host.wait()
    outcome = talk.run(plan)
    assert outcome.is_error and "finished: 1. Unknown: 1." in outcome.text
    fates = [line for line in outcome.text.split("\n") if "order_create" in line]
    assert fates[0].startswith("finished:") and "line 1" in fates[0]
    assert fates[1].startswith("unknown:") and "line 2" in fates[1]
    assert talk.run(plan) == outcome and len(shop.requests) == 2
    assert not talk.tools.archived(outcome.facts["run_id"])["ok"]


def test_a_host_that_was_given_up_for_dead_writes_no_more(start, shop, clock):
    talk = Talk(start(), "Book", "Order")
    plan, shop.stall_at = talk.plan(THREE_ORDERS), 2
    with ThreadPoolExecutor() as pool:
        frozen = pool.submit(talk.run, plan)
        assert shop.stalled.wait(60)
        assert "Unknown: 1" in talk.run(plan).text
        shop.released.set()
    assert "finished: 2. Unknown: 0." in frozen.result().text
    assert talk.run(plan) == frozen.result() and len(shop.orders) == 2


def test_a_slow_plan_is_reported_as_running(start, shop, clock):
    talk = Talk(start(), "Book", "Order")
    plan, shop.stall_at = talk.plan(THREE_ORDERS), 2

    def heartbeat():
        [key] = (store := talk.tools._service.store).keys("tools/plans/")
        store.update(key, lambda plan: plan | {"pulse": plan["pulse"] + 1})

    clock.meanwhile = heartbeat
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(talk.run, plan)
        assert shop.stalled.wait(60)
        assert "still running; writes finished so far: 1" in talk.run(plan).text
        shop.released.set()
    assert not slow.result().is_error and len(shop.orders) == 3


ORDER = "Order.create(book_id=1, quantity=1)"


def test_two_instances_send_an_approved_write_once(start, shop):
    here, there = Talk(start(), "Book", "Order"), Talk(start(), "Book", "Order")
    plan = here.plan(ORDER)
    approvals = here.approval(plan), there.approval(plan)
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda each: each.approve(), approvals)
    assert first == second and not first.is_error and len(shop.orders) == 1


@pytest.mark.parametrize("lands", [False, True])
def test_a_failure_at_any_write_to_the_store_never_sends_twice(
    start, shop, clock, monkeypatch, lands
):
    """From that write on the store is away. With `lands`, only its reply was lost."""
    talk = Talk(start(), "Book", "Order")
    store, left = talk.tools._service.store, 0

    def put(*arguments, real=store.put):
        nonlocal left
        left -= 1
        if left >= 0:
            return real(*arguments)
        if left == -1 and lands:
            real(*arguments)
        raise StateError("the store is away")

    for allowed in range(20):
        plan, before, left = talk.plan(ORDER), len(shop.orders), allowed
        with monkeypatch.context() as outage:
            outage.setattr(store, "put", put)
            try:
                told = talk.run(plan).text
            except StateError:
                told = ""
        sent = len(shop.orders) - before
        assert ("finished: 1" in told) == bool(sent), told
        again = talk.run(plan)
        assert len(shop.orders) - before <= 1 and talk.run(plan) == again
        assert not sent or "finished: 1" in again.text or "Unknown: 1" in again.text
        if left >= 0:
            break
    assert 5 < allowed < 19 and sent


def test_a_long_write_log_is_whole(start, shop, monkeypatch):
    monkeypatch.setattr(plans, "_LOG_PART", 1)
    talk = Talk(start(), "Book", "Order")
    talk.run(talk.plan(THREE_ORDERS))
    [key] = (store := talk.tools._service.store).keys("tools/sessions/")
    stored = plans.Plans(store)
    fates = stored.fates(stored.find(key.removeprefix("tools/sessions/"), 0))
    assert [(fate, f"line {n}" in text) for n, (fate, text) in enumerate(fates, 1)] == [
        ("finished", True)
    ] * 3


@pytest.mark.parametrize("database", ["blob"], indirect=True)
def test_a_step_on_blob_needs_no_listing_and_costs_no_more_later(start, shop, blob):
    talk, costs = Talk(start(), "Book", "Order"), []
    with blob.lagging():
        for _ in range(4):
            blob.operations.clear()
            assert not talk.plasm("Book(1)").is_error
            read = dict(blob.operations)
            blob.operations.clear()
            assert not talk.approval(talk.plan(ORDER)).approve().is_error
            costs.append((read, dict(blob.operations)))
    # A slow machine may add a heartbeat, or note that the session is in use.
    read, write = costs[-1]
    assert "list" not in read | write and read["put"] <= 6 and write["put"] <= 16
    assert read["get"] <= costs[0][0]["get"] and write["get"] <= costs[0][1]["get"] + 1
