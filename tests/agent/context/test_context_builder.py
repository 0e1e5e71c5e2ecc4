import copy
import random

import pytest
from pydantic_ai.models.test import TestModel

from plasmkit.agent.context.window import ContextWindow, budget_tokens
from plasmkit.agent.errors import AgentError

pytestmark = pytest.mark.anyio

LONG = "H" * 200 + "m" * 3000 + "T" * 200
CUT = "H" * 200 + "\n[3,000 characters left out]\n" + "T" * 200


@pytest.mark.parametrize("settings", [{}, {"budget_tokens": 50_000}])
async def test_all_is_sent_while_it_fits(chat, settings):
    c = chat(**settings)
    for _ in range(10):
        c.turn("go", ("read", LONG))
    assert (await c.build()).results == [LONG] * 10
    assert not c.asked


async def test_old_results_are_elided_as_each_tool_says_before_any_summary(chat):
    ways = {"web_*": "placeholder", "web_law": "never"}
    c = chat(budget_tokens=4000, elision=ways, recent_turns=2)
    for tool in "list_tools", "list_tools", "web_law", "web_get", "read", "read":
        c.turn("go", (tool, LONG))
    gone = "[A result of 3,400 characters is left out.]"
    assert (await c.build()).results == [LONG, LONG, LONG, gone, CUT, LONG]
    assert not c.asked


async def test_summaries_come_before_eliding_a_recent_result(chat):
    c = chat(budget_tokens=1500)
    c.chatter(20)
    c.say("read it")
    c.use(("read", LONG))
    request = await c.build()
    assert request.results == [LONG] and not request.thrash
    assert request.texts[0] == "[Summary of turns 1 to 6]\ngist"


async def test_a_vast_result_gets_the_room_that_is_left_and_costs_no_history(chat):
    c = chat(budget_tokens=3000)
    c.chatter(8)
    c.say("read them")
    c.use(("read", LONG), ("read", "v" * 500_000))
    request = await c.build()
    assert request.results[0] == LONG and 11_000 < request.size <= 12_000
    assert not request.thrash and not c.asked


async def test_pins_outlast_compaction(chat):
    c = chat(budget_tokens=3000, pins=[lambda turn: turn.id == "2"])
    c.turn("forgotten", ("list_tools", "old list"))
    c.turn("flagged", ("read", LONG), pinned=True)
    c.turn("chosen", ("read", LONG))
    c.turn("forgotten", ("list_tools", "new list"), ("read", "beside it"))
    c.chatter(40)
    request = await c.build()
    assert request.results == [LONG, LONG, "new list"]
    assert {"flagged", "chosen"} <= set(request.texts)
    assert "forgotten" not in request.texts


async def test_a_table_is_kept_once_with_its_call_and_without_its_turn(chat):
    c = chat(budget_tokens=1500)
    for table in LONG, "other", LONG:
        c.turn("learn", ("read", "beside it"), ("teach", table))
    c.chatter(40)
    request = await c.build()
    assert request.results == ["other", LONG] and not request.thrash
    assert request.texts.count("teach{}") == 2 and "learn" not in request.texts


async def test_pins_over_the_budget_thrash_and_the_newest_result_is_still_seen(chat):
    c = chat(budget_tokens=1000)
    c.turn("learn", ("teach", LONG * 2))
    c.say("go")
    c.use(("read", LONG))
    request = await c.build()
    assert request.results == [LONG * 2, LONG]
    assert "over the budget of 1,000" in request.thrash


async def test_selection_of_summaries_makes_one_for_each_older_turn_once(chat):
    c = chat(selection="summaries")
    c.chatter(6)
    await c.build()
    request = await c.build()
    assert request.texts[:3] == [f"[Summary of turn {n}]\ngist" for n in (1, 2, 3)]
    assert request.texts[3].startswith("chatter 3") and len(c.asked) == 3


async def test_selection_of_everything_uses_no_summary_even_if_there_are_some(chat):
    c = chat(budget_tokens=500)
    c.chatter(20)
    await c.build()
    asked = len(c.asked)
    c.open(budget_tokens=500, selection="everything")
    request = await c.build()
    assert request.texts[0].startswith("chatter 0") and request.thrash
    assert len(c.asked) == asked > 0


async def test_a_long_conversation_is_brought_within_a_new_budget_at_once(chat):
    c = chat(budget_tokens=1000)
    c.answer = "s" * 5000
    c.chatter(300)
    request = await c.build()
    assert request.size <= 4000 and not request.thrash
    assert max(summary.depth for summary in c.state.summaries) >= 3


@pytest.mark.parametrize("answer", [RuntimeError("down"), " \n"])
async def test_a_failing_summarizer_is_tried_twice_in_a_turn(chat, answer):
    c = chat(budget_tokens=1000)
    c.chatter(20)
    c.answer = answer
    for _ in range(3):
        request = await c.build()
        assert "summarizer failed" in request.thrash and 3000 < request.size <= 4000
        assert request.texts[0] == "[Some earlier turns are left out.]"
        c.use(("read", "x"))
    assert (len(c.asked), len(c.errors), c.state.summaries) == (2, 1, [])
    c.end()
    c.answer = "gist"
    assert not (await c.build()).thrash


async def test_without_a_summarizer_old_turns_go_before_tables_and_new_results(chat):
    c = chat(budget_tokens=2000)
    c.answer = RuntimeError("down")
    c.turn("learn", ("teach", "the table"))
    c.chatter(25)
    c.say("read it")
    c.use(("read", LONG))
    request = await c.build()
    assert request.results == ["the table", LONG] and request.size <= 8000
    assert "learn" not in request.texts


async def test_a_vast_message_is_cut_once_its_turn_is_over_and_costs_no_history(chat):
    c = chat(budget_tokens=2000)
    c.chatter(8)
    c.say("v" * 100_000)
    assert "v" * 100_000 in (await c.build()).texts
    c.end()
    request = await c.build()
    assert request.size <= 8000 and request.texts[0].startswith("chatter 0")
    assert not request.thrash and not c.asked


async def test_a_failing_pin_is_reported_once(chat):
    c = chat(budget_tokens=1000, pins=[lambda turn: 1 / 0])
    c.chatter(20)
    assert not (await c.build()).thrash
    assert [type(error) for error in c.errors] == [ZeroDivisionError]


@pytest.mark.parametrize(
    "settings, window, tokens",
    [
        ({"threshold_percent": 75}, 8000, 6000),
        ({"threshold_percent": 0.75}, 8000, 6000),
        ({"threshold_percent": 50}, None, 64_000),
        ({"threshold_percent": 50, "budget_tokens": 100}, 8000, 100),
    ],
)
def test_a_budget_as_a_share(settings, window, tokens):
    model = TestModel(profile={"context_window": window})
    assert budget_tokens(ContextWindow(**settings), model) == tokens


@pytest.mark.parametrize(
    "name, value",
    [
        ("budget_tokens", 0),
        ("budget_tokens", "8000"),
        ("threshold_percent", 101),
        ("threshold_percent", float("nan")),
        ("recent_turns", 0),
        ("selection", "all"),
        ("summarizer", len),
        ("pins", len),
        ("elision", {"read": "drop"}),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(AgentError, match=name):
        ContextWindow(**{name: value})


@pytest.mark.parametrize("seed", range(20))
async def test_invariants(chat, seed):
    pick = random.Random(seed)
    budget = pick.choice([300, 1500, 4000, 12_000])
    settings = {
        "budget_tokens": budget,
        "selection": pick.choice(["hierarchy", "hierarchy", "summaries"]),
        "recent_turns": pick.randint(1, 4),
        "elision": {"web": "placeholder"},
    }
    c, pinned, listing = chat(**settings), set(), []
    tables = [f"table {n} " + "t" * pick.choice([20, 2100]) for n in range(2)]

    async def check(prompt):
        overhead = pick.randrange(400)
        before = [[copy.copy(p) for p in m.parts] for m in c.state.turns[-1].messages]
        request = await c.build(overhead)
        assert [m.parts for m in c.state.turns[-1].messages] == before
        over = "over the budget" in (request.thrash or "")
        assert over or request.size + overhead <= budget * 4
        assert not request.thrash or budget < 12_000 or c.errors
        assert {prompt, *pinned, *listing} <= set(request.texts)
        assert all(text in tables for text in request.results if "table" in text)
        edges = [0, *(e for s in c.state.summaries for e in (s.start, s.end))]
        assert edges[:-1:2] == edges[1::2]
        assert edges[-1] <= max(0, len(c.state.turns) - settings["recent_turns"])
        for turn in c.state.turns[edges[-1] :]:
            left_out = "left out" in (request.thrash or "")
            assert left_out or turn.messages[0].parts[0].content in request.texts

    for number in range(40):
        prompt, pin = f"ask {number} " + "p" * pick.randrange(300), pick.random() < 0.03
        c.answer = "" if pick.random() < 0.01 else "s" * pick.randrange(1, 4000)
        c.say(prompt, pin)
        pinned |= {prompt} if pin else set()
        await check(prompt)
        for step in range(pick.randrange(3)):
            uses = []
            for tool in pick.choices(["read", "web", "teach", "list_tools"], k=2):
                text = f"{number}.{step} " + "r" * pick.choice([5, 900, 5000])
                if tool == "teach":
                    text = pick.choice(tables)
                elif tool == "list_tools":
                    listing = [text := text[:99]]
                pinned |= {text} if pin or tool == "teach" else set()
                uses.append((tool, text))
            c.use(*uses)
            await check(prompt)
        c.end(pick.choice(["done", "", None]))
        if pick.random() < 0.1:
            c.open(**settings)
    assert all(len(question) <= budget * 4 for question in c.asked)
