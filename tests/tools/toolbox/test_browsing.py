"""The operator's readers give one tenant's state, newest first."""

from uuid import UUID

from plasmkit.tools.definitions import ORIGIN
from plasmkit.tools.store.browsing import Browser
from tests.support.tools import Talk


def test_lists_are_newest_first_and_can_be_narrowed(start):
    tools = start()
    first, second = (Talk(tools, "Book", "Order", intent=it) for it in ("one", "two"))
    Talk(tools, "Book", tenant="other").plasm("Book(1)")
    token = ORIGIN.set(lambda: {"conversation": "c1", "turn": "t1"})
    second.approval(second.plan("Order.create(book_id=1, quantity=1)"))
    ORIGIN.reset(token)
    run_id = first.plasm("Book(1)").facts["run_id"]
    first.plasm("Book(2)")

    def names(plans):
        return [(each.intent, each.stored.ref) for each in plans]

    browser = Browser(tools._service.store, "local")
    one, two = browser.sessions(9)
    assert (one.intent, one.plan_count, browser.sessions(1, 1)) == ("one", 2, [two])
    assert browser.counts() == (2, 3) and browser.session(UUID(two.id), None) == two
    assert names(browser.plans(2, 1)) == [("one", "pc0"), ("two", "pc0")]
    assert names(browser.plans(9, session=one)) == [("one", "pc1"), ("one", "pc0")]
    assert names(browser.plans(9, open=True)) == [("two", "pc0")]
    assert names(browser.plans(9, conversation="c1")) == [("two", "pc0")]
    assert [run.id for run in browser.plan(one, 0).runs] == [run_id]
    assert browser.run(run_id)[0] == "default"
    assert Browser(tools._service.store, "other").run(run_id) is None
