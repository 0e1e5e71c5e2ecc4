"""A project's policy and redactor, on each path by which a turn can be taken."""

import json
import re
import shutil
from contextlib import aclosing
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from pydantic import StrictInt
from pydantic_ai.messages import ModelResponse, ThinkingPart

from plasmkit.agent import AgentError, AgentRuntime, create_plasm_agent
from plasmkit.agent.acp.safeguards import for_editor
from plasmkit.agent.acp.server import serving as serving_editor
from plasmkit.agent.loop.redaction import Redaction
from plasmkit.agent.project.evals import run_evals
from plasmkit.agent.project.roots import find_roots
from plasmkit.cli import main
from plasmkit.host.chat.local import LocalBackend
from plasmkit.plugs.builtin import redactor
from plasmkit.runtime.secret_references import SecretVault
from plasmkit.tools import Toolbox
from plasmkit.tools.redaction import KnownSecrets
from tests.cli.project.models import model, results, run_program
from tests.support.forks import run_plasmkit
from tests.support.hosting import serving, write_project
from tests.support.loopback import loopback
from tests.support.plugs import prompt, proxied
from tests.support.project import tree
from tests.support.providers import CACHED_TOKENS, provider_server
from tests.support.tools import BOOKSHOP, Talk

pytestmark = pytest.mark.anyio

BUY = "Order.create(book_id=1, quantity=1)"
READ = 'Author("austen")[name]'
KEY = "sk-leak" + "a1" * 12
LITERAL = "leak/of\nlines"  # The scripted model sends each line as a chunk.
REDACTOR = {
    "use": "redactor",
    "with": {"secrets": [LITERAL], "patterns": ["^leak-\\d+$"]},
}
AGENT = "from plasmkit.agent import define_agent\nagent = define_agent()\n"
TOOLS = """
from pathlib import Path
from plasmkit.agent import define_agent

def note(path: str, text: str) -> str:
    "Write a note."
    Path(__file__).with_name("noted").write_text(text)
    return "noted"

agent = define_agent(model="openai/any", tools=[note])
"""
VETO = """
from plasmkit.plugs import define_plug

@define_plug(name="veto")
async def plug(ctx, message, next):
    if message.method == "session/request_permission" and "/cancel" in str(message.params):
        return {"outcome": {"outcome": "selected", "optionId": "reject"}}
    return await next(message)
"""
HOOK = f"""
from plasmkit.agent import define_hook

def fail(event, ctx):
    raise ValueError("{KEY}")

hook = define_hook(name="fail", on=["agent:start"], handler=fail)
"""


def policy(*rules, **more):
    return {"use": "policy", "with": {"rules": rules, **more}}


def respond(request):
    """To `run PROGRAM`, `delegate MESSAGE` and `call TOOL JSON` it does so."""
    start = max(n for n, m in enumerate(request["messages"]) if m["role"] == "user")
    request = request | {"messages": request["messages"][start:]}
    said = request["messages"][0]["content"]
    verb, _, rest = said.rpartition("\n\n")[2].partition(" ")
    seen = results(request)
    if not request.get("tools"):
        return f'Author("{KEY}")'
    if verb == "run":
        entity = re.match(r"\w+", rest)[0]
        if seen and not re.search(r"\bl_", seen[0]):
            return seen[0]
        return run_program(request, "bookshop", entity, rest)
    if seen:
        return seen[-1]
    if verb == "delegate":
        return "delegate_subagent", {"name": "buyer", "message": rest}
    if verb == "call":
        return rest.split()[0], json.loads(
            rest.partition(" ")[2].replace("KEY", KEY).replace("MARK", "[REDACTED]")
        )
    return f"It is {LITERAL} and {KEY}.\nBye"


def shop(request):
    if request.method != "GET":
        return 200, {"id": 1, "book_id": 1, "quantity": 1, "status": "placed"}
    if request.path == "/books":
        first = int(request.query["page"]) * 5
        book = {
            "title": KEY,
            "author_id": "a",
            "genre": "gothic",
            "year": 1,
            "stock": 1,
        }
        return 200, {"books": [book | {"id": n} for n in range(first, 35)[:5]]}
    if request.path == "/authors/whole":
        return 200, {"id": "whole", "name": "leak-42", "born": "1775-12-16"}
    return 200, {"id": "austen", "name": f"Jane {KEY} {LITERAL}", "born": "1775-12-16"}


@pytest.fixture
def world(tmp_path, monkeypatch):
    def write(*plugs, files=(), **options):
        config = json.dumps({"version": 1, "transcript": True, "setup": plugs})
        given = {"plugs.yml": config, "subagents/buyer/agent.py": AGENT, **dict(files)}
        settings = "".join(f", {name}={value}" for name, value in options.items())
        write_project(tmp_path, given, 'model="openai/any"' + settings)
        for folder in "agent", "agent/subagents/buyer":
            to = tmp_path / folder / "catalogs/bookshop"
            shutil.copytree(BOOKSHOP, to, dirs_exist_ok=True)
        return tmp_path

    async def start(*plugs, **options):
        return await create_plasm_agent(write(*plugs, **options), build=False)

    def leaks():
        files = tree(tmp_path / "agent/.plasm")
        assert files and llm.seen
        asked = {"model": repr([each[2] for each in llm.seen]).encode()}
        return [name for name, data in (files | asked).items() if b"leak" in data]

    with model(respond) as llm, loopback(shop) as api:
        monkeypatch.setenv("PLASM_BOOKSHOP_BASE_URL", api.url)
        yield SimpleNamespace(
            write=write,
            start=start,
            leaks=leaks,
            model=llm,
            api=api,
            sent=lambda: [request.method for request in api.seen],
        )


async def by_generate(agent, text):
    return (await agent.generate(text, approve=lambda approval: True)).text


async def by_session(agent, text):
    session = agent.agent.create_session()
    session.send(text)
    logs = [log async for log in session.run()]
    await session.save()
    return repr(logs)


async def by_chat(agent, text):
    chat = LocalBackend(agent)
    await chat.send(text)
    return repr([frame async for frame in chat.follow()])


async def by_sub_agent(agent, text):
    return await by_session(agent, f"delegate {text}")


async def by_editor(agent, text):
    """It fails if the editor is asked anything."""
    entries = for_editor(agent.project.plugs).entries
    async with proxied(*entries, agent=serving_editor(agent.agent)) as run:
        params = {"cwd": "/", "mcpServers": []}
        run.client.send({"id": 0, "method": "session/new", "params": params})
        run.client.send(
            prompt(1, text, (await run.client.get())["result"]["sessionId"])
        )
        told = []
        while (message := await run.client.get()).get("method") == "session/update":
            told.append(message)
        assert message["result"] == {"stopReason": "end_turn"}
        return repr(told)


PATHS = by_generate, by_session, by_chat, by_sub_agent, by_editor


@pytest.mark.parametrize("confirm_writes", [False, True])
async def test_a_policy_that_denies_stops_a_write(world, confirm_writes):
    denying = policy(default="deny")
    async with await world.start(denying, confirm_writes=confirm_writes) as agent:
        for take in [by_generate] if confirm_writes else PATHS:
            assert "declined `pc" in await take(agent, f"run {BUY}"), take
        assert world.sent() == []
        assert "Jane" in await by_generate(agent, f"run {READ}")


async def test_a_plug_of_ones_own_can_stop_a_write_that_nobody_is_asked_about(world):
    async with await world.start(
        {"use": "./veto.py"}, files={"veto.py": VETO}
    ) as agent:
        for take in by_session, by_sub_agent, by_editor:
            assert "declined" in await take(agent, "run Order(1).cancel()"), take
            assert "placed" in await take(agent, f"run {BUY}"), take
    assert world.sent() == ["POST"] * 3


async def test_ask_waits_for_a_person_and_fails_without_one(world):
    async with await world.start(policy()) as agent:
        for text in f"run {BUY}", f"delegate run {BUY}":
            with pytest.raises(AgentError, match="needs approval.*agent/plugs.yml"):
                await agent.generate(text)
        assert world.sent() == []
        assert "placed" in await by_generate(agent, f"delegate run {BUY}")
    assert world.sent() == ["POST"]


async def test_a_new_denial_overrules_an_approval_that_was_waiting(world):
    async with await world.start(policy()) as agent:
        session = agent.agent.create_session(title="buy")
        session.send(f"run {BUY}")
        *_, asked = [log async for log in session.run()]
        await session.save()
    async with await world.start(policy(default="deny")) as agent:
        session = await agent.runtime.load_session(session.id)
        session.approve(asked.approval.id)
        *_, done = [log async for log in session.run()]
    assert "declined" in done.content and world.sent() == []


async def test_a_rule_on_reads_holds_and_leaves_writes_alone(world):
    rule = {"answer": "deny", "tool": "plasm", "kind": "read"}
    async with await world.start(policy(rule, default="allow")) as agent:
        for take in PATHS:
            assert "declined this call" in await take(agent, f"run {READ}"), take
    assert world.sent() == []
    rule = {"answer": "ask", "kind": "read"}
    async with await world.start(policy(rule, default="allow")) as agent:
        asked = []
        done = await agent.generate(
            f"run {BUY}", approve=lambda a: not asked.append(a.tool)
        )
    assert asked == ["plasm_context", "plasm"] and "placed" in done.text


async def test_rules_hold_for_the_projects_own_tools_and_for_delegation(
    world, tmp_path
):
    rules = {"answer": "deny", "path": "*/.env"}, {
        "answer": "deny",
        "tool": "delegate_*",
    }
    plugs = policy(*rules, default="allow"), REDACTOR
    async with await world.start(*plugs, files={"agent.py": TOOLS}) as agent:
        assert "declined" in await by_generate(agent, f"delegate run {BUY}")
        note = 'call note {"path": "%s", "text": "%s"}'
        assert "declined" in await by_generate(agent, note % ("a/.env", "x"))
        # A secret that the model comes up with is not saved, nor is its mark written.
        assert "was not made" in await by_session(agent, note % ("a", "KEY"))
        assert not (tmp_path / "agent/noted").exists() and not world.leaks()
        assert await by_generate(agent, note % ("a", "x")) == "noted"


async def test_a_rule_on_paths_holds_for_a_camel_case_argument(world):
    plug = policy({"answer": "deny", "path": "*/.env"}, default="allow")
    async with await world.start(plug) as agent:
        session = agent.agent.create_session(title="save")
        session.tools.register({"save": lambda filePath: "saved"})
        for path, answer in ("a/.env", "declined"), ("a/b", "saved"):
            session.send(f'call save {{"filePath": "{path}"}}')
            assert answer in [log async for log in session.run()][-1].content


async def test_a_plugs_file_that_is_not_read_is_reported(world, caplog):
    unused = "plugs.yaml", "subagents/buyer/plugs.yml"
    async with await world.start(files=dict.fromkeys(unused, "version: 1")):
        assert caplog.text.count("do not run: list them in agent/plugs.yml") == 2
        assert all(name in caplog.text for name in unused)


@pytest.mark.parametrize("source", ["instructions", "a sub-agent"])
async def test_a_mark_is_not_written_back_wherever_it_came_from(world, source):
    files = {
        "agent.py": TOOLS,
        "instructions.md": KEY if source == "instructions" else "Hi",
    }
    async with await world.start(REDACTOR, files=files) as agent:
        session = agent.agent.create_session(title="note")
        if source != "instructions":
            session.send(f"delegate run {READ}")
        session.send('call note {"path": "a", "text": "MARK"}')
        *_, done = [log async for log in session.run()]
    assert "was not made" in done.content


async def test_a_secret_reaches_no_model_file_or_caller(world):
    files = {"instructions.md": f"Use {KEY}."}
    async with await world.start(REDACTOR, files=files) as agent:
        for take in PATHS:
            told = await take(
                agent, f"{KEY}\n\nrun {READ}" if take != by_sub_agent else f"run {READ}"
            )
            assert "Jane [REDACTED] [REDACTED]" in told and "leak" not in told, take
            assert "leak" not in await take(agent, f"tell {KEY} {LITERAL}"), take
        assert "[REDACTED]" in await by_generate(agent, 'run Author("whole")[name]')
    assert world.leaks() == []


async def test_nor_an_agent_or_a_tool_that_is_added_later(world):
    plug = {"use": "redactor", "with": {"secrets": ["40128888"]}}
    async with await world.start(plug) as agent:
        later = agent.runtime.create_agent(name="later", system_prompt=f"Use {KEY}.")
        session = later.create_session(title="pin")
        session.tools.register({"pin": lambda: {"pin": 40128888, "tries": 3}})
        session.send("call pin {}")
        *_, done = [log async for log in session.run()]
        await session.save()
    assert json.loads(done.content) == {"pin": "[REDACTED]", "tries": 3}
    assert world.leaks() == []


async def test_a_thought_that_had_a_secret_loses_its_signature(world):
    async with await world.start(REDACTOR) as agent:
        state = agent.agent.create_session().state
        thoughts = [ThinkingPart(text, signature="s") for text in (KEY, "Hm")]
        shown = Redaction(agent.secrets, state).hide_in_response(
            ModelResponse(thoughts)
        )
    assert [(part.content, part.signature) for part in shown.parts] == [
        ("[REDACTED]", None),
        ("Hm", "s"),
    ]


async def test_a_sub_agent_of_another_runtime_is_under_the_plugs(world, tmp_path):
    (tmp_path / "other").mkdir()
    plugs = policy(default="deny"), REDACTOR
    async with (
        await world.start(*plugs) as agent,
        AgentRuntime(tmp_path / "other", catalogs=[BOOKSHOP]) as other,
    ):
        buyer = other.create_agent(name="buyer", system_prompt=f"Use {KEY}.")
        agent.agent.add_sub_agent(buyer)
        assert "declined" in await by_sub_agent(agent, f"run {BUY}")
        assert "Jane [REDACTED]" in await by_sub_agent(agent, f"run {READ}")
        assert set(world.sent()) == {"GET"} and world.leaks() == []
        alone = SimpleNamespace(agent=buyer)
        assert "placed" in await by_session(alone, f"run {BUY}")


@pytest.mark.parametrize(
    "ours, theirs, asks, sent",
    [
        ("deny", "allow", 0, []),
        ("allow", "deny", 0, []),
        ("ask", "allow", 1, ["POST"]),
        ("allow", "allow", 0, ["POST"]),
    ],
)
async def test_two_projects_policies_both_hold(world, ours, theirs, asks, sent):
    async with (
        await world.start(policy(default=theirs)) as other,
        await world.start(policy(default=ours)) as agent,
    ):
        agent.agent.add_sub_agent(other.runtime.create_agent(name="buyer"))
        asked = []
        await agent.generate(
            f"delegate run {BUY}", approve=lambda it: not asked.append(it)
        )
    assert (len(asked), world.sent()) == (asks, sent)


def test_a_key_in_a_link_to_the_next_page_is_not_stored(tmp_path):
    def books(request):
        page = int(request.query.get("page", 0))
        _, body = shop(
            SimpleNamespace(method="GET", path="/books", query={"page": page})
        )
        link = f"{api.url}/books?page={page + 1}&key=leak-12345" if page < 6 else None
        return 200, body | {"next": link}

    shutil.copytree(BOOKSHOP, tmp_path / "bookshop")
    mappings = tmp_path / "bookshop/mappings.yaml"
    paging = "    location: response_next_url\n    response_next_url_field: next\n"
    mappings.write_text(
        re.sub(r"    params:\n(      .*\n)+", paging, mappings.read_text())
    )
    with loopback(books) as api:
        options = {"bookshop": {"base_url": api.url, "token": "leak-12345"}}
        state, ids, program = tmp_path / "state", [], "Book.page_size(8)[id]"
        with Toolbox([mappings.parent], state=state, options=options) as tools:
            talk = Talk(tools, "Book")
            while program:
                text = talk.plasm(program).text
                ids += map(int, re.findall(r"^\d+$", text, re.M))
                handle = re.search(r"pg\d+", text)
                program = handle and f"page({handle[0]})"
    assert ids == list(range(35)), text
    assert tree(state) and not any(b"leak" in data for data in tree(state).values())


def test_cached_tokens_come_through_the_plugs_and_the_server(world, monkeypatch):
    with provider_server() as provider:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{provider.url}/anthropic")
        monkeypatch.setenv("PLASM_AGENT_MODEL", "anthropic/claude-sonnet-5-5")
        with serving(world.write(REDACTOR)) as host:
            reply = host.say("Hi").json()
            for each in reply, host.events(reply)[-1]:
                assert each["usage"]["cachedTokens"] == CACHED_TOKENS


async def test_nor_a_log(world, caplog):
    async with await world.start(REDACTOR, files={"hooks/a.py": HOOK}) as agent:
        await agent.generate("tell")
    assert "ValueError: [REDACTED]" in caplog.text and "leak" not in caplog.text


def add_rename(root):
    catalog = root / "agent/catalogs/bookshop"
    for name, text in {
        "domain": "  author_rename: {kind: action, entity: Author, output: {type: entity, entity_type: Author}}",
        "mappings": "author_rename:\n  x-route: POST /authors/{id}/rename",
    }.items():
        with (catalog / f"{name}.yaml").open("a") as file:
            print(text, file=file)


async def test_a_stored_page_is_not_written_back_with_its_marks(world):
    """The second page's rows wait in the handle, where their secrets are masked."""
    add_rename(root := world.write(REDACTOR))
    async with await create_plasm_agent(root, build=False) as agent:
        call = agent.runtime._shared.toolbox.call
        seeds = [{"api": "bookshop", "entity": name} for name in ("Book", "Author")]
        ref = call("plasm_context", {"intent": "a", "seeds": seeds}).facts[
            "logical_session_ref"
        ]

        def run(text):
            return call("plasm", {"logical_session_ref": ref, "program": text}).text

        handle = re.search(r"pg\d+", run("Book[id, title]"))[0]
        for rows in "Book", f"page({handle})":
            told = run(f"rows = {rows}\nrows => Author(_.title).rename()")
            assert "holds one of the APIs' secrets" in told
    assert set(world.sent()) == {"GET"}


def test_nor_the_servers_database_or_pages(world):
    with serving(world.write(REDACTOR)) as host:
        reply = host.say(f"{KEY}\n\nrun {READ}").json()
        shown = [
            reply,
            host.say(f"tell {LITERAL}", reply).json(),
            host.events(reply, detail=1),
        ]
        waiting, pages = ["/operator"], {}
        while waiting:
            if (path := waiting.pop()) not in pages:
                pages[path] = host.get(path, follow_redirects=True).text
                waiting += re.findall(r'href="(/operator[^"#?]*)', pages[path])
    assert "Jane [REDACTED]" in "".join(pages.values())
    assert "leak" not in repr([shown, pages]) and world.leaks() == []


async def test_a_turn_that_is_cut_short_inside_a_secret_keeps_none_of_it(world):
    async with await world.start(REDACTOR) as agent:
        session = agent.agent.create_session(title=KEY)
        session.send("tell")
        async with aclosing(session.run()) as logs:
            first = await anext(log async for log in logs if log.kind == "text-delta")
        await session.save()
    assert first.content == "It is " and session.state.turns[-1].outcome == "aborted"
    assert world.leaks() == []


async def test_what_was_saved_before_there_was_a_redactor_is_not_sent_again(world):
    async with await world.start() as agent:
        session = agent.agent.create_session(title="old")
        session.send(f"tell {KEY}")
        assert KEY in repr([log async for log in session.run()])
        await session.save()
    async with await world.start(REDACTOR) as agent:
        session = await agent.runtime.load_session(session.id)
        session.send("tell")
        assert [log async for log in session.run()][-1].outcome == "ok"
    assert "leak" not in repr(world.model.seen[-1][2])


async def test_a_pattern_for_random_text_spares_the_tools_refs(world):
    redactor = {"use": "redactor", "with": {"patterns": ["[\\w-]{20,}"]}}
    async with await world.start(redactor) as agent:
        assert "Jane [REDACTED]" in await by_generate(agent, f"run {READ}")


async def test_evals_pass_through_the_plugs_and_never_answer_for_a_person(world):
    root = world.write(REDACTOR, policy())
    case = f"define_eval(name='buy', goal='{KEY}\\n\\nrun {BUY}', assert_={{'min_steps': 9}})"
    (root / "evals").mkdir()
    (root / "evals/buy.py").write_text(
        f"from plasmkit.agent import define_eval\nbuy = {case}"
    )
    [result] = [each async for each in run_evals(find_roots(root))]
    assert "declined" in result.text and "leak" not in repr(world.model.seen)
    assert re.search("plasm_run was declined.*agent/plugs.yml", result.error)


def test_so_do_a_catalogs_evals(world, monkeypatch, capsys):
    root = world.write(REDACTOR, {"use": "preamble", "with": {"text": "Be kind."}})
    cases = root / "agent/catalogs/bookshop/eval/cases.yaml"
    cases.parent.mkdir(exist_ok=True)
    case = {"id": "a", "goal": f"Find {KEY}", "expect": {"entities_any": ["Author"]}}
    cases.write_text(json.dumps([case]))
    monkeypatch.chdir(root)
    main(["eval", "agent/catalogs/bookshop", "--programs", "--json"])
    [(_, _, request)] = world.model.seen
    assert request["messages"][-1]["content"] == "Be kind.\n\nFind [REDACTED]"
    assert 'Author(\\"[REDACTED]\\")' in capsys.readouterr().out


@pytest.mark.parametrize(
    "words",
    [
        ["chat", "hi"],
        ["eval"],
        ["info"],
        ["serve"],
        ["dev"],
        ["prune", "--older-than", "1"],
    ],
)
def test_every_command_refuses_an_env_line_with_an_unset_name(
    tmp_path, monkeypatch, capsys, words
):
    write_project(tmp_path)
    (tmp_path / "evals").mkdir()
    (tmp_path / "evals/a.py").write_text("")
    (tmp_path / ".env").write_text("PLASM_SHOP_BASE_URL=${NO_SUCH_URL}\n")
    monkeypatch.chdir(tmp_path)
    assert main(words) != 0
    assert "NO_SUCH_URL" in capsys.readouterr().err


def test_so_does_acp(tmp_path):
    """In another process, since it takes over stdin and stdout."""
    write_project(tmp_path)
    (tmp_path / ".env").write_text("PLASM_SHOP_BASE_URL=${NO_SUCH_URL}\n")
    done = run_plasmkit("acp", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "NO_SUCH_URL" in done.stderr and "Traceback" not in done.stderr


TO_CLIENT = {"use": "redactor", "with": REDACTOR["with"] | {"direction": "to_client"}}


def stored_leaks(world):
    return [name for name in world.leaks() if name != "model"]


async def test_what_is_hidden_only_from_the_client_is_used_and_not_stored(
    world, tmp_path
):
    files = {"instructions.md": f"Use {LITERAL}.", "agent.py": TOOLS}
    async with await world.start(TO_CLIENT, files=files) as agent:
        for take in by_session, by_sub_agent, by_editor:
            told = await take(agent, f'run Author("{KEY}")[name]')
            assert "Jane [REDACTED] [REDACTED]" in told, take
            assert "leak" not in told and "[secret:" not in told, take
        asked = world.model.seen[-2][2]["messages"]
        assert LITERAL in asked[0]["content"] and KEY in asked[1]["content"]
        assert f"Jane {KEY}" in asked[-1]["content"] and "[secret:" not in repr(asked)
        await by_session(agent, 'call note {"path": "a", "text": "KEY"}')
    assert {each.path for each in world.api.seen} == {f"/authors/{KEY}"}
    assert (tmp_path / "agent/noted").read_text() == KEY
    assert stored_leaks(world) == []


async def test_a_reference_reveals_nothing_in_another_session(world, tmp_path):
    listed = {"secrets": ["leak-listed"], "direction": "to_client"}
    plug = {"use": "redactor", "with": listed}
    async with await world.start(plug, files={"agent.py": TOOLS}) as agent:
        own, other = (agent.agent.create_session(title=t, tenant=t) for t in "ab")
        own.send(f"{KEY} leak-listed")
        quoted = own.state.inbox[0].text
        assert quoted.count("[secret:") == 2
        for session in other, own:
            assert "leak" not in repr(world.model.seen)
            session.send(f'call note {{"path": "a", "text": "{quoted}"}}')
            *_, done = [log async for log in session.run()]
            assert ("was not made" in done.content) == (session is other)
    assert (tmp_path / "agent/noted").read_text() == f"{KEY} leak-listed"


def test_a_reference_that_was_cut_short_is_not_shown():
    inputs = redactor.Inputs(direction="to_client")
    (secrets := KnownSecrets()).add_finders([inputs.inner_finder("[REDACTED]", "l_")])
    start = secrets.hide(f"Use {KEY}")[:20]
    assert secrets.hide_for_good(start) == "Use [REDACTED]"
    assert inputs.finder.hide(f"{start}… (9 chars)") == "Use [REDACTED]… (9 chars)"
    assert KnownSecrets().hide_for_good(start) == start


async def test_nor_is_its_start_stored_when_an_error_cuts_it_short(world):
    secret = "leak" + "x1" * 60
    inputs = {"secrets": [secret], "direction": "to_client"}
    async with await world.start({"use": "redactor", "with": inputs}) as agent:
        for program in f'Book{{genre="{secret}"}}', f'Book("{secret}")':
            assert "needs_fix" in await by_session(agent, f"run {program}")
    assert stored_leaks(world) == []


async def test_such_a_secret_keeps_its_type_and_meets_the_policy(world):
    inputs = {"patterns": [r"4012\d{4}", r"\w+/\.env"], "direction": "to_client"}
    rules = {"answer": "ask", "path": "*/.env"}
    plugs = {"use": "redactor", "with": inputs}, policy(rules, default="allow")
    got = []

    def pin(number: StrictInt, path: str = "a"):
        got.append(number)

    async with await world.start(*plugs) as agent:
        session = agent.agent.create_session(title="pin")
        session.tools.register({"pin": pin})
        session.send('call pin {"number": 40128888}')
        session.send('call pin {"number": "40128888"}')
        session.send("run Order.create(book_id=40128888, quantity=1)")
        session.send('call pin {"number": 1, "path": "a/.env"}')
        *_, last = [log async for log in session.run()]
        await session.save()
    assert got == [40128888] and last.kind == "approval-request"
    assert json.loads(world.api.seen[-1].body)["book_id"] == 40128888
    files = tree(agent.context.agent_root / ".plasm").values()
    assert not any(b"40128888" in data for data in files)


def test_after_a_restart_only_a_listed_secret_is_still_known(world, monkeypatch):
    listed = {"secrets": ["leak-listed"], "direction": "to_client"}
    root = world.write({"use": "redactor", "with": listed}, confirm_writes=True)
    shutil.rmtree(root / "agent/subagents")
    add_rename(root)
    restarts = []

    def vault(listed):
        """A conversation is read from the store for each request, so this is all that a
        restart changes."""
        made = SecretVault(listed)
        restarts.append(lambda: setattr(made, "__dict__", vars(SecretVault(listed))))
        return made

    monkeypatch.setattr(redactor, "SecretVault", vault)
    programs = (
        'Author("leak-listed").rename()',
        f'Author("{KEY}").rename()',
        'Author("austen") => Author(_.name).rename()',
    )

    def approve(host, reply):
        decision = {"approvalId": reply["approvals"][0]["id"], "approved": True}
        return host.say("", reply, "/approval", **decision).json()["text"]

    with serving(root) as host:
        assert "finished: 1" in approve(host, host.say(f"run {programs[2]}").json())
        replies = [host.say(f"run {each}").json() for each in programs]
        for restart in restarts:
            restart()
        kept, *lost = (approve(host, each) for each in replies)
        overview = host.get("/operator").text
    assert "<b>0</b> Unanswered" in overview
    assert "finished: 1" in kept
    assert all("was not made" in text or "stale" in text for text in lost)
    written = [unquote(each.path) for each in world.api.seen if each.method == "POST"]
    names = f"Jane {KEY} {LITERAL}", "leak-listed"
    assert written == [f"/authors/{name}/rename" for name in names]
    files = tree(root / "agent/.plasm").values()
    assert not any(re.search(b"sk-leak|leak-listed", data) for data in files)
    assert "sk-leak" not in repr(replies)


async def test_a_handlers_own_client_is_not_put_to_the_policy(world):
    root = world.write(policy(default="deny"))
    shutil.rmtree(root / "agent/subagents")
    async with await create_plasm_agent(root) as agent:
        assert "declined" in await by_generate(agent.context.agent, f"run {BUY}")
        agent.context.stubs["bookshop"].order.create(book_id=1, quantity=1)
    assert world.sent() == ["POST"]
