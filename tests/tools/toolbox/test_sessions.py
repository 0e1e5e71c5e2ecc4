import re
import shutil
from concurrent.futures import ThreadPoolExecutor

from tests.support.project import edit
from tests.support.tools import Talk, seeds, table_of


def context(tools, intent, *entities, seen=None, **more):
    arguments = {"intent": intent, "seeds": seeds(*entities), **more}
    return tools.call("plasm_context", arguments, seen=seen)


def test_the_ref_comes_from_the_tenant_and_the_trimmed_intent(start):
    result = context(start(), "  list overdue loans\n", "Book")
    assert result.text.split("\n")[0] == "`l_IsBM4k5qVWW4ys5S7SxMmQ`"


def test_a_second_intent_gets_the_table_and_a_restart_keeps_the_symbols(start):
    Talk(start(), "Order", intent="first")
    second = Talk(start(), "Author", "Order", intent="second")
    assert {"e1", "e2"} == set(re.findall(r"^e\d+", second.opening.text, re.M))
    assert "cancel" in second.opening.text.lower()  # The intent names no write.
    second.tools = start()
    assert "get e2(" in second.dry_run('Author("x")').text


def test_seeds_accumulate_and_only_new_rows_are_sent(start, tmp_path):
    tools = start()
    first = table_of(context(tools, "read", "Book").text)
    ref = context(tools, "read", "Book").facts["logical_session_ref"]
    second = table_of(context(tools, "read", "Author", logical_session_ref=ref).text)
    assert first and second and not set(first) & set(second)
    [file] = (tmp_path / "state" / "sessions").iterdir()
    header, *rows = file.read_text("utf-8").splitlines()
    assert header == "plasm_expr\tMeaning"
    assert set(second) <= set(rows) <= {*first, *second}


def test_the_table_is_sent_again_unless_the_conversation_has_it(start):
    tools = start()
    first = context(tools, "read", "Book", "Order")
    assert context(tools, "read", "Book").text == first.text
    assert context(tools, "read", "Book", seen=[]).text == first.text
    ref = first.facts["logical_session_ref"]
    for recap in (
        context(tools, "read", "Book", seen=[first.text]),
        context(tools, "anything", "Book", logical_session_ref=ref),
    ):
        assert recap.text == f"`{ref}`\n\nNothing new: e1=Book, e2=Order."
        assert not recap.teaches
    assert table_of(context(tools, "other", "Book", seen=[first.text]).text)


def test_another_conversation_with_the_same_intent_gets_all_that_it_asks_for(start):
    tools = start()
    context(tools, "read", "Author", "Book")
    second = table_of(context(tools, "read", "Book", "Order").text)
    alone = table_of(context(tools, "other", "Book", "Order").text)
    assert set(alone) <= set(second) and "Read an author" not in "".join(second)


def test_hosts_with_other_catalogs_may_share_the_state(start, catalogs):
    talk = Talk(start(), "Book")
    plan = talk.plan("e1(1)")
    (catalogs / "bookshop").rename(catalogs / "library")
    assert "retired" not in Talk(start(), "Book", api="library").opening.text
    assert talk.run(plan).text.startswith("run `pr")


def test_a_new_session_has_a_random_ref(start):
    tools = start()
    results = [context(tools, "same", "Book", session_mode="new") for _ in range(2)]
    assert len({result.facts["logical_session_ref"] for result in results}) == 2


def test_a_session_may_use_only_its_own_entities(start):
    tools = start()
    Talk(tools, "Order", intent="other")
    refused = Talk(tools, "Book").dry_run("e1(1).cancel()")
    assert refused.is_error and refused.text.startswith("needs_fix")


def test_ranked_capabilities_add_their_entities(start):
    result = context(start(), "read", "Book", ranked_capabilities=["order_cancel"])
    assert "Cancel" in result.text


def test_one_bad_seed_fails_the_call_with_the_nearest_names(start):
    tools = start()
    wrong = [*seeds("Book", "Ordre"), {"entry_id": "bokshop", "entity": "Book"}]
    result = tools.call("plasm_context", {"intent": "read", "seeds": wrong})
    assert result.is_error
    assert "Nearest: `Order`" in result.text and "Nearest: `bookshop`" in result.text
    assert "\ne1(" in context(tools, "read", "Author").text  # Book took no symbol.


def test_any_text_is_an_intent(start, tmp_path):
    talk = Talk(start(), "Book", intent="../\0'; é😀" * 5000, tenant="a\0b")
    assert not talk.run(talk.plan("e1(1)")).is_error
    assert len(list((tmp_path / "state" / "sessions").iterdir())) == 1


def test_tenants_share_nothing(start):
    tools = start()
    ours, theirs = Talk(tools, "Book", tenant="a"), Talk(tools, "Order", tenant="b")
    assert "\ne1(" in theirs.opening.text
    run_id = ours.run(plan := ours.plan("e1(1)")).facts["run_id"]
    theirs.ref = ours.ref
    for result in theirs.run(plan), theirs.dry_run("e1(1)"):
        assert result.text.startswith("Unknown session")
    assert tools.archived(run_id, tenant="b") is None
    assert tools.archived(run_id, tenant="a")["ok"]


def test_sessions_opened_at_once_agree_on_the_symbols(start):
    hosts = [start(first=True), start(first=True)]
    names = ["Author", "Book", "Order"] * 4
    with ThreadPoolExecutor(12) as pool:
        talks = pool.map(
            lambda n: Talk(hosts[n % 2], names[n], intent=str(n)), range(len(names))
        )
    symbols = [re.search(r"^(e\d+)", t.opening.text, re.M)[1] for t in talks]
    assert len(set(zip(names, symbols, strict=True))) == len(set(symbols)) == 3


def test_a_changed_catalog_retires_its_symbols_and_plans(start, catalogs, shop):
    talk = Talk(start(), "Book")
    plan = talk.plan("e1(1)")
    edit(catalogs / "bookshop" / "domain.yaml", "Read a book.", "Fetch a book.")
    talk.tools = start()
    stale = talk.run(plan)
    assert stale.is_error and "is stale" in stale.text and "retired" in stale.text
    assert stale.teaches and any(row.startswith("e2{") for row in table_of(stale.text))
    assert talk.dry_run("e1(1)").text.startswith("needs_fix")
    assert talk.plan("e2(1)") == "pc1"
    edit(catalogs / "bookshop" / "domain.yaml", "Fetch a book.", "Read a book.")
    talk.tools = start()
    assert "is stale" in talk.run(plan).text
    assert shop.requests == []


def test_auto_seed_has_four_outcomes(start, catalogs):
    def ask(intent, **more):
        return tools.call("plasm_context", {"intent": intent, **more})

    tools = start()
    assert "`seeds` is required" in ask("cancel an order").text
    tools = start(auto_seed=True)
    ref = ask("cancel an order").facts["logical_session_ref"]
    noop = ask("cancel my order", logical_session_ref=ref)
    assert "Nothing new" in noop.text and "=Order" in noop.text
    assert "=Book" in noop.text  # An order needs a book.
    missed = ask("zygote quasar")
    assert missed.text.startswith("hard_miss") and not missed.facts

    shutil.copytree(catalogs / "bookshop", catalogs / "library")
    tools = start(auto_seed=True)
    question = ask("read an author")
    assert question.text.startswith("clarify") and not question.facts
    routing = re.search(r"rt_\w+", question.text)[0]
    tools = start(auto_seed=True)
    for choice in 2, "library:Author":
        assert table_of(ask("author", routing_ref=routing, clarify_choice=choice).text)
    assert ask("author", routing_ref=routing, clarify_choice=99).is_error
    assert ask("author", routing_ref="rt_\0", clarify_choice=1).is_error
