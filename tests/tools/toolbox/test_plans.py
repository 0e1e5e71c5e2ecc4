import asyncio
import re
import time

import pytest

from tests.support.project import edit
from tests.support.tools import Talk, seeds

ORDER = "Order.create(book_id=Book(1), quantity=2)"


@pytest.fixture
def later(monkeypatch):
    real = time.time
    return lambda: monkeypatch.setattr(time, "time", lambda: real() + 601)


def test_a_dry_run_sends_nothing_and_a_write_runs_once(start, shop, later):
    talk = Talk(start(), "Book", "Order")
    plan = talk.plan(ORDER)
    assert shop.requests == []
    first = talk.run(plan)
    assert not first.is_error and "placed" in first.text
    later()
    talk.tools = start()
    assert talk.run(plan) == first
    assert len(shop.orders) == 1


def test_a_failed_write_is_not_tried_again(start, shop):
    talk = Talk(start(), "Book", "Order")
    plan = talk.plan(ORDER.replace("2", "500"))
    first = talk.run(plan)
    assert first.is_error and "in stock" in first.text
    assert talk.run(plan) == first
    assert [method for method, _ in shop.requests].count("POST") == 1


def test_each_run_of_a_read_has_its_own_record(start):
    talk = Talk(start(), "Book")
    plan = talk.plan("e1(1)")
    ids = {talk.run(plan).facts["run_id"] for _ in range(2)}
    assert len(ids) == 2
    for id in ids:
        assert re.fullmatch("pr[0-9a-f]{16}", id)
        record = talk.tools.archived(id)
        assert record["program"] == "e1(1)" and record["comp_json"]["plan_version"] == 2
        assert record["results"][0]["rows"][0]["id"] == 1
        assert (record["plan_commit_ref"], record["entry_id"]) == ("pc0", "bookshop")


def test_a_ref_belongs_to_one_session_and_is_never_reused(start, shop):
    talk = Talk(start(), "Book", "Order")
    plan = talk.plan(ORDER)
    assert "Unknown run_ref" in Talk(talk.tools, "Order", intent="other").run(plan).text
    assert shop.requests == []
    talk.tools = start()
    talk.call("plasm_context", intent="sell", seeds=seeds("Author"))
    assert talk.plan("Book(2)") == "pc1"
    assert "placed" in talk.run(plan).text


def test_a_page_handle_outlives_the_host(start):
    talk = Talk(start(), "Book")
    text = talk.run(talk.plan("Book.page_size(4)[id]")).text
    ids = []
    while True:
        ids += re.findall(r"^\d+$", text, re.M)
        if not (handle := re.search(r"pg\d+", text.split("\n")[-1])):
            break
        talk.tools = start()
        text = talk.call(
            "plasm_run", logical_session_ref=talk.ref, page_handle=handle[0]
        ).text
    assert len(ids) > 8 and ids == [str(n + 1) for n in range(len(ids))]
    assert Talk(talk.tools, "Book", intent="other").run(f"{talk.ref}_pg1").is_error


def test_a_plan_expires_unless_it_waits_for_a_person(start, shop, later):
    talk = Talk(start(confirm_writes=True), "Book", "Order")
    idle, held = talk.plan(ORDER), talk.plan(ORDER)
    assert f"POST {shop.url}/orders" in talk.approval(held).text
    assert "nobody has approved" in talk.run(idle).text
    later()
    talk.tools = start()
    assert "expired" in talk.run(idle).text and talk.approval(idle) is None
    assert "nobody has approved" in talk.run(held).text and not shop.orders
    outcome = talk.approval(held).approve()
    assert talk.approval(held) is None and talk.run(held) == outcome
    assert len(shop.orders) == 1


def test_a_declined_plan_never_runs(start, shop):
    talk = Talk(start(), "Book", "Order")
    assert talk.approval(talk.plan("Book(1)")) is None
    approval = talk.approval(plan := talk.plan(ORDER))
    for result in approval.decline(), approval.approve(), talk.run(plan):
        assert result.is_error and "declined" in result.text
    assert shop.requests == []


def test_a_waiting_plan_goes_stale_with_its_catalog(start, catalogs, shop):
    talk = Talk(start(), "Book", "Order")
    talk.approval(plan := talk.plan(ORDER))
    edit(catalogs / "bookshop" / "domain.yaml", "Read a book.", "Fetch a book.")
    talk.tools = start()
    assert "is stale" in talk.run(plan).text and shop.requests == []


def test_plans_and_handles_go_stale_when_the_api_moves(start, shop):
    talk = Talk(start(), "Book", "Order")
    talk.run(talk.plan("Book.page_size(2)"))
    talk.approval(plan := talk.plan(ORDER))
    shop.url += "/elsewhere"
    talk.tools = start()
    for ref in plan, "pg1":
        assert "new base URL" in talk.run(ref).text and talk.approval(ref) is None
    assert not shop.orders


def test_read_only_tools_neither_teach_nor_run_writes(start, shop):
    plan = Talk(start(), "Book", "Order").plan(ORDER)
    talk = Talk(start(read_only=True), "Book", "Order")
    assert "cancel" not in talk.opening.text.lower().replace("cancelled", "")
    assert not re.search(r"m\d", talk.dry_run("Order.nope()").text)
    for result in talk.dry_run(ORDER), talk.run(plan):
        assert result.is_error and "read-only" in result.text
    assert shop.requests == []


def test_arguments_in_every_spelling(start):
    talk = Talk(start(), "Book")
    plan, session = talk.plan("e1(1)"), {"logical_session_ref": talk.ref}

    def run(**arguments):
        return asyncio.run(talk.tools.acall("plasm_run", session | arguments))

    assert not run(plan_commit_ref=plan, run_ref=None, reasoning="why").is_error
    assert not run(plan_commit_ref=plan, run_ref=plan).is_error
    assert "different values" in run(plan_commit_ref=plan, run_ref="pc9").text
    assert "give it to `plasm`" in run(run_ref=plan, program="e1").text
    assert "run_ref" in run().text
    assert "Book" in talk.call("discover_capabilities", query="books").text
    assert talk.call("plasm_walk").is_error
    assert talk.tools.call("plasm", ["e1"]).is_error
    assert talk.dry_run("e1($)").text.startswith("needs_fix")


def test_an_argument_given_twice_is_refused_however_deep(start):
    talk, first, second = Talk(start(), "Book"), [], []
    first.append(first), second.append(second)
    both = {"logical_session_ref": talk.ref, "run_ref": first, "page_handle": second}
    result = talk.tools.call("plasm_run", both)
    assert result.is_error and "given twice" in result.text
