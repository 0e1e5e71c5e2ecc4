import re
from contextlib import AsyncExitStack

import pytest

from examples.bookshop.server import serve
from plasmkit import PlasmError
from plasmkit.agent import create_plasm_agent
from plasmkit.agent.project.info import stub_status
from plasmkit.agent.project.startup import open_agent
from tests.agent.project import folders
from tests.support.agents import Script, call, talk
from tests.support.pages import ROOT
from tests.support.tools import seeds, table_of

pytestmark = pytest.mark.anyio
folder = folders.folder

CONTEXT = call("plasm_context", intent="buy", seeds=seeds("Book", "Order"))
RECORDER = """
    events = ["agent:start", "agent:step", "plan:commit", "run:complete"]
    def fail(event, ctx):
        test.seen.append("first")
        raise SystemExit("the hook broke")
    async def record(event, ctx):
        test.seen.append((event.name, event.data))
    a = define_hook(name="fail", on="run:complete", handler=fail)
    b = define_hook(name="record", on=events, handler=record)
"""


def in_session(tool, **arguments):
    def step(script):
        ref = re.search(r"l_[\w-]{22}", script.results[0])[0]
        return call(tool, logical_session_ref=ref, **arguments)

    return step


PROGRAM = "Order.create(book_id=1, quantity=1)"
RUN = in_session("plasm_run", run_ref="pc0")
ORDERING = [CONTEXT, in_session("plasm", program=PROGRAM), RUN]
READING = [CONTEXT, in_session("plasm", program="Book(1)")]


@pytest.fixture
async def start(folder):
    async with AsyncExitStack() as stack:

        async def start(script, options="", build=False):
            folder.test.model = script.model
            folder.write("agent.py", f"agent = define_agent(test.model, {options})")
            agent = await create_plasm_agent(folder.roots.agent, build=build)
            return await stack.enter_async_context(agent)

        yield start


@pytest.fixture
def sold(monkeypatch):
    from generated.bookshop import Client

    with serve() as url, Client(base_url=url) as shop:
        monkeypatch.setenv("PLASM_BOOKSHOP_BASE_URL", url)
        first = shop.book.get(1).stock
        yield lambda: first - shop.book.get(1).stock


async def test_generate_is_one_fresh_turn(folder, start):
    folder.write("instructions.md", "Be brief.")
    script = Script("One", "Two", RuntimeError("no credit"))
    agent = await start(script, "model_options={'topK': 3, 'maxOutputTokens': 9}")
    await agent.generate("a")
    result = await agent.generate("b")
    assert (result.text, result.steps, result.outcome) == ("Two", 1, "ok")
    assert result.usage.total_tokens > 0
    assert [len(each) for each in script.requests] == [1, 1]
    assert script.offered == ["list_tools"]
    assert script.infos[0].instructions == "Be brief."
    # Our retries replace those of the provider's SDK.
    settings = {"top_k": 3, "max_tokens": 9, "max_retries": 0}
    assert script.infos[0].model_settings == settings
    with pytest.raises(PlasmError, match="no credit"):
        await agent.generate("c")


@pytest.mark.parametrize(
    ("mode", "indexed", "inlined"),
    [(True, True, False), ("inline", False, True), (False, False, False)],
)
async def test_skill_modes(folder, start, mode, indexed, inlined):
    folder.write("skills/sort.md", "# Sorting\nOldest first.")
    script = Script("Done")
    await (await start(script, f"experimental={{'skills': {mode!r}}}")).generate("a")
    prompt = script.infos[0].instructions or ""
    assert ("- sort: Sorting" in prompt) == ("read_skill" in script.offered) == indexed
    assert ("Oldest first." in prompt) == inlined


async def test_a_failing_hook_spoils_nothing_and_a_run_is_told_once(
    folder, start, sold, caplog
):
    folder.bookshop()
    folder.write("hooks/all.py", RECORDER)
    script = Script(*ORDERING, RUN, "Ordered")
    result = await (await start(script)).generate("Order one")
    assert (result.text, sold()) == ("Ordered", 1)
    assert result.tools_used == ["plasm_context", "plasm", "plasm_run", "plasm_run"]
    assert "the hook broke" in caplog.text and "broke" not in "".join(script.results)
    seen = folder.test.seen
    assert seen[1] == ("agent:step", {"toolsUsed": ["plasm_context"]})
    plan = {
        "planCommitRef": "pc0",
        "logicalSessionRef": re.search(r"l_[\w-]{22}", script.results[0])[0],
    }
    run_id = re.search(r"pr\w{16}", script.results[2])[0]
    assert [each for each in seen if each[0] != "agent:step"] == [
        ("agent:start", {"prompt": "Order one"}),
        ("plan:commit", plan | {"program": PROGRAM}),
        "first",
        ("run:complete", plan | {"runId": run_id, "ok": True}),
    ]


async def test_a_read_in_one_call_fires_both_hooks(folder, start, sold):
    folder.bookshop()
    folder.write("hooks/all.py", RECORDER)
    script = Script(*READING, "Read")
    await (await start(script)).generate("List them")
    seen = dict(each for each in folder.test.seen if each != "first")
    assert seen["plan:commit"]["program"] == "Book(1)"
    assert seen["run:complete"]["planCommitRef"] == "pc0" and seen["run:complete"]["ok"]
    assert seen["run:complete"]["runId"] in script.results[1]


async def test_a_hook_may_use_the_agent(folder, start):
    hook = "lambda event, ctx: ctx.agent.generate('inner')"
    folder.write(
        "hooks/h.py", f"h = define_hook(name='h', on='agent:start', handler={hook})"
    )
    assert (await (await start(Script("in", "out"))).generate("a")).text == "out"


async def test_a_write_waits_for_approval(folder, start, sold):
    folder.bookshop()
    script = Script()
    agent = await start(script, "confirm_writes=True")
    script.steps = list(ORDERING)
    with pytest.raises(PlasmError, match="approve="):
        await agent.generate("Order")
    for number, agreed in enumerate([False, True], 1):
        run = in_session("plasm_run", run_ref=f"pc{number}")
        script.steps = [*ORDERING[:2], run, "Done"]
        await agent.generate("Order", approve=lambda _, agreed=agreed: agreed)
        assert sold() == int(agreed)


async def test_the_next_turn_keeps_the_teaching_table(folder, start):
    folder.bookshop()
    script = Script(CONTEXT, "Ready", "Still")
    session = (await start(script)).agent.create_session(title="t")
    await talk(session, "first", "second")
    assert len(script.requests) == 3 and table_of(script.results[0])


async def test_a_subagent_has_its_own_catalogs_and_starts_fresh(folder, start):
    folder.bookshop("subagents/buyer/catalogs/bookshop")
    folder.write("subagents/buyer/agent.py", "agent = define_agent(test.child)")
    folder.write("subagents/buyer/instructions.md", "You buy.")
    folder.write("skills/sort.md", "# Sorting")
    folder.write("hooks/all.py", RECORDER)
    child = Script(CONTEXT, "First", "Second")
    folder.test.child = child.model
    tasks = [call("delegate_subagent", name="buyer", message=m) for m in "xy"]
    script = Script(*tasks, "Done")
    await (await start(script)).generate("go")
    assert script.results == [
        '{"text":"First","steps":2}',
        '{"text":"Second","steps":1}',
    ]
    assert "plasm" in child.offered and "plasm" not in script.offered
    assert len(child.requests[-1]) == 1
    assert re.match(r"You buy\..*sort: Sorting", child.infos[0].instructions, re.S)
    prompts = [data["prompt"] for _, data in folder.test.seen if "prompt" in data]
    assert prompts == ["go", "x", "y"]


async def test_a_secret_is_for_one_catalog_and_its_lack_is_no_mock(
    folder, start, monkeypatch
):
    for name in "bookshop", "other":
        domain = folder.bookshop(f"catalogs/{name}")
        auth = f"\nauth: {{scheme: bearer_token, env: {name.upper()}_SECRET}}\n"
        domain.write_text(domain.read_text() + auth)
    for name in "PLASM_BEARER", "PLASM_AUTH_BEARER", "PLASM_OTHER_BEARER":
        monkeypatch.setenv(name, "not-for-the-bookshop")
    script = Script(*READING, "Done")
    with serve() as url:
        monkeypatch.setenv("PLASM_BOOKSHOP_BASE_URL", url)
        await (await start(script)).generate("Read")
    assert "BOOKSHOP_SECRET" in script.results[-1]


async def test_an_agent_that_did_not_load_takes_no_turn(folder):
    folder.write("agent.py", "agent = define_agent(confirm_write=True)")
    with pytest.raises(PlasmError, match=r"agent\.py:2: .*confirm_write"):
        await create_plasm_agent(folder.roots.project)
    for code in "def (", "agent = define_agent(tools=[1])":
        folder.write("agent.py", code)
        async with await open_agent(folder.load()) as agent:
            assert len(agent.project.problems) == 1
            with pytest.raises(PlasmError, match=r"did not load: agent/agent\.py"):
                await agent.generate("a")


async def test_tools_that_fail_to_start_keep_the_last_good_version(folder, caplog):
    script = Script("One", "Two", "Three")
    folder.test.model = script.model
    add = "def add(a: int, b: int): ...\n"
    folder.write(
        "agent.py", add + "agent = define_agent(test.model, tools=iter([add]))"
    )
    last = folder.load()
    for tools in "lambda ctx: 1 / 0", "{'list_tools': add}", "[1]":
        folder.write("agent.py", f"{add}agent = define_agent(tools={tools})")
        async with await open_agent(folder.load(last), last) as agent:
            last = agent.project
            assert [each.path for each in last.problems] == ["agent/agent.py"]
            assert (await agent.generate("a")).outcome == "ok"
            assert "add" in script.offered
    assert caplog.messages == []


async def test_the_model_gets_each_row_of_a_run_once_and_only_a_page(
    folder, start, sold
):
    folder.bookshop()
    plan = in_session("plasm", program="Book.page_size(2)[title]")
    script = Script(CONTEXT, plan, RUN, "Done")
    agent = await start(script, build=True)
    await agent.generate("List")
    titles = [book.title for book in agent.context.stubs["bookshop"].book.query()]
    counts = [script.results[-1].count(title) for title in titles]
    assert counts[:2] == [1, 1] and set(counts[2:]) == {0}


async def test_the_manuals_project(folder, sold, monkeypatch):
    page = (ROOT / "docs/reference/agent-projects.md").read_text("utf-8")
    for name, code in re.findall(r"```py\n# agent/(\S+)\n(.*?)```", page, re.S):
        folder.write(name, code.encode())
    domain = folder.bookshop()
    async with await create_plasm_agent(folder.roots.project) as agent:
        project, ctx = agent.project, agent.context
        assert folders.errors(project) == []
        assert stub_status(project, "bookshop")["fresh"]
        assert project.skills and project.hooks and project.subagents
        # A later build does not reach a version that is running.
        domain.write_text(
            domain.read_text().replace("localhost:8000", "localhost:8001")
        )
        assert not stub_status(folder.load(), "bookshop")["fresh"]
        for file in folder.roots.generated.rglob("*.*"):
            file.unlink()
        request = type("Request", (), {"path_params": {"id": 1}})
        book = await project.channels[0].routes[0].handler(request, ctx)
        assert book.stock == ctx.stubs["bookshop"].book.get(1).stock
        project.schedules[0].handler(ctx)
    monkeypatch.setenv("PLASM_AGENT_MOCK_HTTP", "1")
    async with await open_agent(project) as agent:
        mocked = await project.channels[0].routes[0].handler(request, agent.context)
        agent.context.stubs["bookshop"].order.create(book_id=1, quantity=1)
    assert mocked.title != book.title and sold() == 0


@pytest.mark.parametrize("symbols", [False, True])
async def test_an_agent_is_taught_in_names_unless_it_asks_for_symbols(
    folder, start, symbols
):
    folder.bookshop()
    script = Script(CONTEXT, "Done.")
    await (await start(script, f"symbols={symbols}")).generate("Look.")
    defined = [row for row in table_of(script.results[0]) if re.match(r"p\d+\t", row)]
    assert bool(defined) is symbols
