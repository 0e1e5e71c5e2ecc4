import pytest

pytestmark = pytest.mark.anyio


def nesting(summary):
    return 1 + max(map(nesting, summary.parts), default=0)


@pytest.mark.parametrize("budget", [560, 800, 2500])
async def test_a_step_at_turn_500_is_no_more_work_than_at_turn_50(
    chat, lines_run, budget
):
    c = chat(budget_tokens=budget)
    c.answer = "s" * 5000
    c.turn("learn", ("teach", "table"))

    async def turns(count):
        for _ in range(count):
            c.say("q" * 100)
            c.use(("read", "r" * 200), ("teach", "table"))
            request = await c.build()
            assert not request.thrash and request.size <= budget * 4
            c.end()

    await turns(40)
    early = await lines_run(turns(30))
    await turns(400)
    asked = len(c.asked)
    late = await lines_run(turns(30))
    assert 0 < late <= early * 1.15
    assert len(c.asked) - asked <= 2 * 30
    assert max(map(nesting, c.state.summaries)) <= 6
