from contextlib import closing
from types import SimpleNamespace

import pytest

from plasmkit.agent.session_state import Turn
from plasmkit.host.events import frame
from plasmkit.host.runner import archive_trace
from plasmkit.host.store import ConversationStore, Job, Superseded
from plasmkit.tools.state_paths import state_paths


@pytest.fixture
def store(tmp_path, database):
    with closing(ConversationStore(state_paths(tmp_path, database))) as store:
        yield store


def opened(store, tenant="local"):
    assert store.create(job := Job.new(), tenant, "digest", {"message": "Hi"})
    return job


def test_a_node_that_was_taken_for_dead_can_save_nothing_more(store):
    frozen = store.claim(job := opened(store))
    texts = {"header": "h", "turn-0": "first"}
    store.commit(frozen, [{"type": "turn:start"}], texts, input=None)
    adopter = store.claim(job)
    with pytest.raises(Superseded):
        store.commit(frozen, [{"type": "turn:step"}], {"turn-0": "stale"})
    assert (store.load(adopter), adopter.input) == (("h", ["first"]), None)
    store.commit(adopter, [{"type": "turn:finish"}], {}, status="idle", result={})
    assert store.frames(job.conversation, 0) == [
        {"id": 1, "type": "turn:start"},
        {"id": 2, "type": "turn:finish"},
    ]
    assert store.claim(job) is None


def test_events_are_read_in_order_across_pages(store):
    claim = store.claim(job := opened(store))
    for number in range(1, 42):
        event = {"type": "turn:start" if number in (1, 36) else "x", "text": "." * 5000}
        store.commit(claim, [event], {"header": str(number // 20)})
    for after in 0, 7, 40, 41:
        ids = [after]
        while frames := store.frames(job.conversation, ids[-1]):
            ids += [each["id"] for each in frames]
        assert ids == list(range(after, 42))
    assert [each["id"] for each in store.last_turn(job.conversation)] == [
        *range(36, 42)
    ]
    assert sum("/header" in key for key in store.records.keys("host/parts/")) == 1


def test_a_tenants_conversations_are_listed_and_pruned(store):
    jobs = [opened(store, tenant) for tenant in "aaba"]
    for job in jobs[1:]:
        ended = {"status": "idle", "result": {}}
        store.commit(store.claim(job), [{"type": "x"}], {"header": "h"}, **ended)
    ids = [job.conversation for job in jobs]
    assert [each.id for each in store.recent("a", 2, 1)] == [ids[1], ids[0]]
    assert (store.prune(0), store.prune(float("inf"))) == (0, 3)
    assert [ids[0] in key for key in store.records.keys("host/")] == [True, True]


def test_a_trace_keeps_no_link_to_authorize():
    url, records = "https://connect.example/once", []
    frames = [
        frame("turn:start", message="Hi"),
        frame("authorization.required", catalog="shop", url=url),
    ]
    state = SimpleNamespace(id="s", title="", tenant="a", turns=[Turn("t1", [], False)])
    archives = SimpleNamespace(put=lambda *given: records.append(given[-1]))
    archive_trace(None, archives, state, frames)
    [record] = records
    assert record["events"][-1]["catalog"] == "shop" and url not in str(record)
    assert frames[-1]["url"] == url
