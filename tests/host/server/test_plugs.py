"""Turns that come through the HTTP host, in a project with agent/plugs.yml."""

import asyncio
import json
import shutil
from unittest import mock

import httpx2
import pytest

from examples.bookshop.server import serve
from plasmkit.agent.project.loading import load_project
from plasmkit.agent.project.roots import find_roots
from plasmkit.agent.project.startup import open_agent
from tests.cli.project.models import model, run_program
from tests.support.hosting import serving, write_project
from tests.support.tools import BOOKSHOP

SECRET = "hunter2\nswordfish"  # The scripted model sends each line as a chunk.
ORDER = "Order.create(book_id=1, quantity=1)"
PLUGS = """\
version: 1
transcript: ../transcript.jsonl
setup:
  - {use: preamble, with: {text: Be kind.}}
  - use: ./desk.py
  - {use: policy, with: {default: ask}}
  - use: redactor
    with: {secrets: ["hunter2\\nswordfish", "/orders"], patterns: ['[\\w.]+@[\\w.]+']}
"""
DESK = """
from plasmkit.plugs import Message, RequestError, define_plug

@define_plug(name="desk")
async def plug(ctx, message, next):
    text = str(message.params)
    if message.method == "session/prompt":
        ctx.state["turns"] = ctx.state.get("turns", 0) + 1
        if "count" in text:
            content = {"type": "text", "text": f"Turn {ctx.state['turns']}"}
            update = {"sessionUpdate": "agent_message_chunk", "content": content}
            params = {"sessionId": ctx.session_id, "update": update}
            await ctx.notify(Message("to_client", "session/update", params))
            return {"stopReason": "end_turn"}
        if "rude" in text:
            return {"stopReason": "refusal"}
        if "refuse" in text:
            raise RequestError(-32602, "not today")
    if f"break {message.direction}" in text:
        raise ValueError(text)
    return await next(message)
"""
CHANNEL = """
from plasmkit.agent import AgentError, Route, define_channel

async def ask(request, ctx):
    asked = []
    approve = lambda approval: asked.append(approval.text) or True
    try:
        result = await ctx.agent.generate(await request.json(), approve=approve)
    except AgentError as error:
        return {"error": str(error)}
    return {"text": result.text, "tools": result.tools_used, "asked": asked}

channel = define_channel(name="ask", routes=[Route("POST", "/ask", ask)])
"""


def respond(request):
    said = [m["content"] for m in request["messages"] if m["role"] == "user"]
    match said[-1].split()[-1]:
        case "fail":
            return 400
        case "tell":
            return f"It is {SECRET}, hunter"
        case "spill":
            return "break to_client classified"
        case "buy":
            step = run_program(request, "bookshop", "Order", ORDER)
            return step if isinstance(step, str) else ["I will check", step]
    return "You said: " + said[-1]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    files = {"plugs.yml": PLUGS, "desk.py": DESK, "channels/ask.py": CHANNEL}
    definition = 'model="openai/scripted", confirm_writes=True'
    root = write_project(tmp_path_factory.mktemp("project"), files, definition)
    shutil.copytree(BOOKSHOP, root / "agent/catalogs/bookshop")
    return root


@pytest.fixture(scope="module")
def host(root):
    """It starts with a broken file, and `use` reloads it as `plasmkit dev` would."""
    from plasmkit.host.node import ServerNode

    nodes, running = [], ServerNode.running

    def noting(node):
        nodes.append((node, asyncio.get_running_loop()))
        return running(node)

    def use(text):
        (root / "agent/plugs.yml").write_text(text)
        [(node, loop)] = nodes
        asyncio.run_coroutine_threadsafe(node.reload(), loop).result()

    (root / "agent/plugs.yml").write_text(PLUGS.replace("{text:", "{txt:"))
    with (
        model(respond) as scripted,
        serve() as shop,
        mock.patch.dict("os.environ", PLASM_BOOKSHOP_BASE_URL=shop),
        mock.patch.object(ServerNode, "running", noting),
        serving(root, dev=True) as host,
    ):
        host.model, host.use = scripted, use
        host.stock = lambda: httpx2.get(
            f"{shop}/books/1", trust_env=False, verify=False
        ).json()["stock"]
        host.unplugged = host.say(SECRET).json(), host.get("/plasm/v1/info").json()
        use(PLUGS)
        yield host


def everything(host, root, reply):
    """All that a caller can read of a session, and what is kept of it for an operator."""
    id = reply["sessionId"]
    kept = [p for p in root.rglob("*.json*") if id in str(p) or p.suffix == ".jsonl"]
    told = [reply, host.events(reply, detail=1)]
    return json.dumps(told) + "".join(path.read_text() for path in kept)


def test_a_broken_file_refuses_turns_until_one_has_loaded(host, root):
    reply, info = host.unplugged
    assert reply["error"] == "turn_failed" and "plugs did not load" in reply["message"]
    assert "swordfish" not in everything(host, root, reply)
    assert "line 4" in json.dumps(info["diagnostics"])
    host.use("version: 1\nsetup:\n  - use: redacter\n")
    [problem] = host.get("/plasm/v1/info").json()["diagnostics"]
    assert "line 3" in problem["message"] and "`redactor`" in problem["message"]
    assert host.say("a").json()["text"] == "You said: Be kind.\n\na"
    host.use(PLUGS)


def test_a_secret_is_nowhere(host, root):
    reply = host.say(f"{SECRET} tell").json()
    assert reply["text"] == "It is [REDACTED], hunter"
    sent = host.model.seen[-1][2]["messages"][-1]["content"]
    assert sent == "Be kind.\n\n[REDACTED] tell"
    seen = everything(host, root, reply)
    assert "hunter2" not in seen and "swordfish" not in seen
    assert '"title":"[REDACTED]tell"' in seen.replace(" ", "")
    assert '"method":"session/prompt"' in seen.replace(" ", "")
    assert "400" in host.say("fail", reply).json()["message"]


@pytest.mark.parametrize("answer", [True, False, "cancel"])
def test_ask_waits_for_the_person(host, root, answer):
    before, reply = host.stock(), host.say("buy").json()
    [approval] = reply["approvals"]
    assert "[REDACTED]" in approval["text"] and host.stock() == before
    if answer == "cancel":
        host.say("", reply, "/cancel")
        assert host.events(reply)[-1]["outcome"] == "aborted"
    else:
        decision = {"approvalId": approval["id"], "approved": answer}
        done = host.say("", reply, "/approval", **decision).json()
        assert ("placed" if answer else "declined") in done["text"]
        steps = [e["text"] for e in host.events(reply) if e["type"] == "turn:step"]
        assert steps == [*["I will check"] * 3, done["text"]]
    assert host.stock() == before - (answer is True)
    assert "/orders" not in everything(host, root, reply)


@pytest.mark.parametrize("answer", ["allow", "deny"])
def test_a_policy_answers_for_the_person(host, root, answer):
    host.use(PLUGS.replace("ask", answer))
    before, reply = host.stock(), host.say("buy").json()
    host.use(PLUGS)
    assert (reply["approvals"], reply["outcome"]) == ([], "ok")
    assert host.stock() == before - (answer == "allow")
    trace = host.get(f"/operator/ui/traces/{reply['sessionId']}-t1").text
    verb = "Approved" if answer == "allow" else "Declined"
    assert trace.index(f"{verb} by the plug policy") < trace.index("<h3>plasm_run")
    assert "/orders" not in everything(host, root, reply)


def test_a_plug_answers_or_refuses_and_keeps_its_state(host):
    calls, reply = len(host.model.seen), host.say("count").json()
    assert (reply["text"], reply["steps"], reply["outcome"]) == ("Turn 1", 0, "ok")
    refused = host.say("refuse", reply)
    assert (refused.status_code, refused.json()["message"]) == (500, "not today")
    assert host.say("rude", reply).json()["outcome"] == "filtered"
    assert host.say("count", reply).json()["text"] == "Turn 4"
    assert host.say("count").json()["text"] == "Turn 1"
    assert len(host.model.seen) == calls
    assert host.say("a", reply).json()["text"].endswith("a")


@pytest.mark.parametrize("message", ["break to_agent classified", "spill"])
def test_a_broken_plug_fails_one_turn_and_leaks_nothing(host, root, caplog, message):
    other, reply = host.say("count").json(), host.say(message).json()
    assert "the plug desk failed" in reply["message"]
    assert "ValueError" in caplog.text
    assert host.say("a", reply).json()["outcome"] == "ok"
    assert "classified" not in everything(host, root, reply) + caplog.text
    assert host.say("count", other).json()["text"] == "Turn 2"


def test_a_channels_turn_passes_through_the_plugs(host):
    def ask(text):
        return host.post("/ask", json=text).json()

    assert ask(f"{SECRET} tell")["text"] == "It is [REDACTED], hunter"
    sent = host.model.seen[-1][2]["messages"][-1]["content"]
    assert sent == "Be kind.\n\n[REDACTED] tell"
    assert ask("count")["text"] == "Turn 1"
    assert ask("refuse") == {"error": "the turn failed: not today"}
    assert "the plug desk failed" in ask("spill")["error"]
    before, bought = host.stock(), ask("buy")
    assert bought["tools"] == ["plasm_context", "plasm", "plasm_run"]
    assert "[REDACTED]" in bought["asked"][0] and "placed" in bought["text"]
    host.use(PLUGS.replace("ask", "deny"))
    denied = ask("buy")
    host.use(PLUGS)
    assert denied["asked"] == [] and "declined" in denied["text"]
    assert host.stock() == before - 1


def test_a_transcript_that_cannot_be_opened_refuses_turns(host, caplog):
    host.use(PLUGS.replace("../transcript.jsonl", "desk.py/transcript.jsonl"))
    reply = host.say("a").json()
    host.use(PLUGS)
    assert reply["message"] == "cannot open the transcript"
    assert "desk.py" in caplog.text


@pytest.mark.anyio
async def test_a_project_without_the_file_has_no_chain(tmp_path):
    project = load_project(find_roots(write_project(tmp_path)))
    async with await open_agent(project) as agent:
        assert agent.plug_runner is None and not project.problems
