"""Conversations, approvals and failures on the pages, and the states that they leave."""

import re
import time
from types import SimpleNamespace

import pytest

from plasmkit.host.operator import pages, plans
from plasmkit.host.operator.timeline import split_turns, timeline
from plasmkit.tools.store.browsing import PlanEntry
from plasmkit.tools.store.records import StateError
from tests.host.operator.conftest import Page


def page(desk, path, tenant="a"):
    headers = {"Authorization": f"Bearer {tenant}"}
    return Page(desk.host.get(path, headers=headers).raise_for_status())


def link(found, pattern):
    return next(each for each in found.links if re.search(pattern, each))


def conversation(desk, name):
    return page(desk, f"/operator/ui/conversations/{desk.said[name]['sessionId']}")


def titles(found):
    return re.findall(r"<h3>([^<\n]+?)\s*[<\n]", found.reply.text)


@pytest.mark.parametrize("name", ["waiting", "done", "declined", "cancelled", "failed"])
def test_a_conversation_and_its_plan_link_both_ways(desk, name):
    own = conversation(desk, name)
    plan = page(desk, link(own, r"/pc0"))
    assert f"Plan pc0 {name} writes" in plan.text and desk.asked[name] in plan.text
    assert f"{own.reply.url}#t1" in plan.links
    trace = page(desk, link(plan, "/traces/"))
    assert str(trace.reply.url) in own.links and f"{own.reply.url}#t1" in trace.links
    if name in ("done", "failed"):
        assert f"{own.reply.url}#t1" in page(desk, link(own, "/runs/")).links
    assert ('{"book_id":1' in own.text.replace(" ", "")) == (name == "waiting")


def test_a_trace_shows_the_approval_and_then_the_write(desk):
    def events(name):
        return titles(page(desk, link(conversation(desk, name), "/traces/")))

    start = ["User", "plasm_context", "plasm", "Approval asked"]
    assert events("waiting") == start
    assert events("done") == [*start, "Approved by the person", "plasm_run", "Answer"]
    assert events("declined")[4:6] == ["Declined by the person", "plasm_run"]
    assert events("cancelled") == [*start, "Cancelled"]


def test_a_plugs_approval_and_an_unrecorded_one_come_before_the_write():
    call = {"type": "tool:call", "callId": "c", "tool": "plasm_run"}
    result = call | {"type": "tool:result", "ok": True}
    asked = {"type": "approval:required", "tool": "plasm_run"}
    allowed = {"type": "approval:decided", "tool": "plasm_run", "approved": True}
    allowed |= {"by": "plug", "plug": "policy"}
    assert [each.title for each in timeline([call, allowed, call, result])] == [
        "Approved by the plug policy",
        "plasm_run",
    ]
    assert [each.title for each in timeline([call, asked, result])] == [
        "Approval asked",
        "Approval answered",
        "plasm_run",
    ]


def test_turns_that_earlier_releases_did_not_name_are_counted():
    types = ["turn:start", "turn:finish", "turn:finish", "turn:start"]
    frames = [{"id": n, "type": type} for n, type in enumerate(types, 1)]
    assert [turn.id for turn in split_turns(frames)] == ["t1", "", "t2"]
    assert [turn.id for turn in split_turns(frames[3:])] == [""]


def test_the_overview_shows_what_waits_and_what_failed(desk):
    text = page(desk, "/operator").text
    _, waiting, failed = re.split("\nUnanswered approvals|\nRecent failures", text)
    failed = failed.partition("Recent conversations")[0]
    assert [name for name, said in desk.asked.items() if said in waiting] == ["waiting"]
    listed = [name for name, said in desk.asked.items() if said in failed]
    assert listed == ["failed", "error"]
    assert "Writes finished: 0" in failed and "400" in failed
    assert "1 Unanswered approvals" in text and "2 Recent failures" in text


def test_a_new_base_url_makes_a_waiting_plan_stale(desk, monkeypatch):
    monkeypatch.setenv("PLASM_BOOKSHOP_BASE_URL", "http://127.0.0.1:9/v2")
    text = page(desk, link(conversation(desk, "waiting"), "/pc0")).text
    assert "Plan pc0 stale" in text and "has a new base URL" in text


@pytest.mark.parametrize(
    "status, silence, outcome, fates, state",
    [
        ("running", 1, None, ["unknown"], "running"),
        ("running", 600, None, ["finished", "unknown"], "unknown"),
        ("ended", 0, {"ok": False, "run_id": "r"}, ["unknown"], "unknown"),
        ("ended", 0, {"ok": False, "run_id": "r"}, [], "failed"),
        ("ended", 0, {"ok": False, "text": "As 0.1 stored a refusal."}, [], "declined"),
    ],
)
def test_the_state_of_a_plan_that_was_claimed(status, silence, outcome, fates, state):
    stored = SimpleNamespace(
        status=status, heard_at=time.time() - silence, outcome=outcome, pulse=len(fates)
    )
    entry = PlanEntry("default", "l_", "", stored, [])
    assert plans.state_of(entry, lambda _: [(f, "") for f in fates], None)[0] == state


@pytest.mark.parametrize(
    "query, expected",
    [
        ("conversations?q=MAPS+order", ["waiting"]),
        ("conversations?state=error", ["error"]),
        ("conversations?state=cancelled&q=maps", []),
        ("plans?state=declined", ["declined"]),
        ("plans?q=book_id%3D999", ["failed"]),
        ("runs?state=ok", ["done"]),
        ("traces?state=aborted", ["cancelled"]),
        ("traces?q=book_id%3D999", ["failed"]),
        ("sessions?q=maps", ["waiting"]),
    ],
)
def test_search_and_filters(desk, query, expected):
    text = page(desk, f"/operator/ui/{query}").text
    assert [name for name, said in desk.asked.items() if said in text] == expected
    assert ("Nothing matches" in text) == (not expected)


def test_a_search_reads_a_bounded_number_and_goes_on(desk, monkeypatch):
    monkeypatch.setattr(pages, "MAX_SEARCHED", 3)
    first = page(desk, "/operator/ui/plans?q=maps")
    assert "Nothing matches among the 3 searched" in first.text
    assert desk.asked["waiting"] in page(desk, link(first, "offset=3")).text
    assert desk.host.get("/operator/ui/plans?state=x").status_code == 400
    typed = page(desk, '/operator/ui/plans?q="><script>')
    assert "script" not in dict(typed.tags)
    assert dict(typed.tags)["input"]["value"] == '"><script>'


def test_another_tenant_sees_no_conversation(desk):
    id = desk.said["waiting"]["sessionId"]
    for path in f"conversations/{id}", f"traces/{id}-t1":
        reply = desk.host.get(f"/operator/ui/{path}", auth=("", "b"))
        assert reply.status_code == 404
    for path in "", "/ui/conversations":
        text = page(desk, f"/operator{path}", "b").text
        assert not any(said in text for said in desk.asked.values())


def test_health_fails_while_the_database_is_away(desk, monkeypatch):
    def fail(*_):
        raise StateError("it is away")

    monkeypatch.setattr("plasmkit.tools.store.browsing.Browser.ping", fail)
    reply = desk.host.get("/operator/health")
    assert (reply.status_code, reply.json()) == (503, {"error": "state_unavailable"})


def test_every_page_says_when_a_last_good_version_is_served(desk):
    domain = desk.root / "agent/catalogs/bookshop/domain.yaml"
    good, notice = domain.read_text(), "its last good version is being served"
    try:
        domain.write_text("entities: [")
        desk.reload()
        for path in "", "/ui/plans", "/ui/catalogs":
            assert notice in page(desk, f"/operator{path}").text
    finally:
        domain.write_text(good)
        desk.reload()
    assert notice not in page(desk, "/operator").text


def test_a_long_dry_run_shows_its_last_write(desk):
    waiting = desk.host.say("long").json()
    [approval] = waiting["approvals"]
    assert len(approval["text"]) > 20_000
    own = page(desk, f"/operator/ui/conversations/{waiting['sessionId']}")
    for found in own, page(desk, link(own, "/pc0")), page(desk, link(own, "/traces/")):
        assert approval["text"] in found.text
    desk.host.say("", waiting, "/cancel").raise_for_status()


def test_a_sub_agents_plan_belongs_to_the_turn_and_ends_with_it(desk):
    waiting = desk.host.say("delegate").json()
    own = page(desk, f"/operator/ui/conversations/{waiting['sessionId']}")
    plan = link(own, "/pc0.agent=subagent")
    assert "Plan pc0 waiting" in page(desk, plan).text
    desk.host.say("", waiting, "/cancel").raise_for_status()
    desk.host.events(waiting)
    assert "Plan pc0 cancelled" in page(desk, plan).text
