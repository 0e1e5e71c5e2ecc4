"""The preamble, the redactor and the policy, each alone in the harness."""

import json
import re

import pytest

from plasmkit.plugs import Message, RequestError
from plasmkit.plugs.builtin import policy, preamble, redactor
from plasmkit.plugs.config import load_config
from plasmkit.plugs.testing import create_plug_harness
from tests.support.forks import run_plasmkit
from tests.support.pages import ROOT

pytestmark = pytest.mark.anyio

SECRET = "hunter2-swordfish"
TOKEN = "sk-" + "a1" * 16
EMAIL = r"[\w.]+@[\w.]+"


def update(kind, /, session="s", **members):
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **members}}
    return Message("to_client", "session/update", params)


def chunk(text, kind="agent_message", **more):
    return update(f"{kind}_chunk", content={"type": "text", "text": text}, **more)


def prompt(text="Hi", session="s"):
    params = {"sessionId": session, "prompt": [{"type": "text", "text": text}]}
    return Message("to_agent", "session/prompt", params)


CALL = update("tool_call", toolCallId="c", title="Look")
CANCEL = Message("to_agent", "session/cancel", {"sessionId": "s"})


def hiding(**inputs):
    usual = {"secrets": [SECRET], "replacement": "#"}
    return create_plug_harness(redactor.plug, inputs=usual | inputs)


async def shown(*messages, session="s", **inputs):
    """What the client reads, with `|` for an update that is not text."""
    harness = hiding(**inputs)
    sent = [m for each in messages for m in (await harness.message(each)).forwarded]
    sent += (await harness.close()).forwarded
    updates = [
        m.params["update"]
        for m in sent
        if m.direction == "to_client" and m.params["sessionId"] == session
    ]
    return "".join(each.get("content", {"text": "|"})["text"] for each in updates)


async def test_a_preamble_comes_once_if_asked_and_a_failed_prompt_does_not_count():
    harness = create_plug_harness(preamble.plug, inputs={"text": "Be kind", "once": 1})

    async def texts(message, reply=None):
        [sent] = (await harness.message(message, reply=reply)).forwarded
        return "".join(block["text"] for block in sent.params["prompt"])

    assert await texts(prompt(), RequestError(1, "no")) == "Be kind\n\nHi"
    assert [await texts(prompt()), await texts(prompt())] == ["Be kind\n\nHi", "Hi"]
    assert await texts(prompt(session="t")) == "Be kind\n\nHi"


@pytest.mark.parametrize("secret", [SECRET, TOKEN])
@pytest.mark.parametrize("between", [CALL, CANCEL, chunk("|", "agent_thought")])
async def test_a_secret_is_hidden_whatever_comes_between_its_halves(secret, between):
    for cut in range(1, len(secret)):
        halves = chunk(f"Use {secret[:cut]}"), chunk(f"{secret[cut:]} now")
        text = (await shown(halves[0], between, halves[1])).replace("|", "")
        assert text in ("Use # now", f"Use {secret[:min(cut, 3)]}# now")


async def test_sessions_are_held_apart():
    messages = [
        chunk("a hunter2"),
        chunk("-swordfish", session="t"),
        chunk("-swordfish"),
    ]
    assert await shown(*messages) == "a #"
    assert await shown(*messages, session="t") == "-swordfish"


@pytest.mark.parametrize(
    "text", ["Let me look.", "Two files", f"It is {SECRET}", TOKEN]
)
async def test_text_stays_before_a_call(text):
    hidden = text.replace(SECRET, "#").replace(TOKEN, "#")
    assert await shown(chunk(text), CALL, chunk(" Done")) == f"{hidden}| Done"


async def test_held_text_goes_first_once_its_message_is_over():
    ending = update("tool_call", toolCallId="c", _meta={redactor.ENDS_TEXT: True})
    for following, expected in [
        (ending, "|"),
        (chunk("So ", messageId="2"), "So "),
        (chunk("Why ", "user_message"), "Why "),
    ]:
        text = await shown(chunk("I will check"), following, patterns=[EMAIL])
        assert text == f"I will check{expected}"


@pytest.mark.parametrize(
    "reply", [{"stopReason": "cancelled"}, RequestError(7, f"no {SECRET}", [SECRET])]
)
async def test_held_text_is_sent_however_the_turn_ends(reply):
    harness = hiding()
    await harness.message(chunk("A hunter"))
    handled = await harness.message(prompt(f"Try {SECRET}"), reply=reply)
    assert handled.forwarded == [prompt("Try #"), chunk("hunter")]
    if error := handled.error:
        assert (error.code, str(error), error.data) == (7, "no #", ["#"])
    assert (handled.error is None) == (handled.result == reply)


async def test_calls_and_results_are_hidden_but_not_the_protocols_ids():
    harness, id = hiding(patterns=["[0-9a-f]{32}"]), "ab" * 16
    given = {SECRET: [f"x{SECRET}"], "sessionId": id}
    call = update("tool_call", id, toolCallId=id, title=TOKEN, rawInput=given)
    hidden = {"#": ["x#"], "sessionId": "#"}
    expected = update("tool_call", id, toolCallId=id, title="#", rawInput=hidden)
    assert (await harness.message(call)).forwarded == [expected]
    new = Message("to_agent", "session/new", {"mcpServers": [{"env": [SECRET]}]})
    handled = await harness.message(new, reply={"sessionId": id, "x": SECRET})
    assert (handled.forwarded, handled.result) == ([new], {"sessionId": id, "x": "#"})


async def test_a_file_is_not_saved_without_its_secrets():
    harness, file = hiding(), {"sessionId": "s", "path": "/p/.env"}
    read = Message("to_client", "fs/read_text_file", file)
    handled = await harness.message(read, reply={"content": f"K={SECRET}"})
    assert handled.result == {"content": "K=#"}
    write = Message("to_client", "fs/write_text_file", file | {"content": "K=#\nL=1"})
    handled = await harness.message(write)
    assert not handled.forwarded and "would lose them" in str(handled.error)


async def test_one_direction_and_a_variable(monkeypatch):
    monkeypatch.setenv("PASSWORD", "opensesame\n")
    inputs = {"env": ["PASSWORD"], "direction": "to_agent"}
    handled = await hiding(**inputs).message(prompt("opensesame"))
    assert handled.forwarded == [prompt("#")]
    assert await shown(chunk("opensesame"), **inputs) == "opensesame"


@pytest.mark.parametrize(
    "given",
    [
        "{secrets: S}",
        "{secret: [S]}",
        "{secrets: [a], S}",
        "{secrets: [[S]]}",
        "{env: [S]}",
        "{patterns: ['S(']}",
        "{direction: S}",
        "{secrets: [S}",
        "S",
    ],
)
def test_a_mistake_does_not_print_a_secret(given, project):
    path = project.root / "plugs.yml"
    entry = f"- use: redactor\n  with: {given.replace('S', SECRET)}\n"
    path.write_text(f"version: 1\nsetup:\n{entry}")
    config = load_config(path)
    assert not config.ok and config.diagnostics[0].line == 4
    assert SECRET not in json.dumps([each.to_json() for each in config.diagnostics])


def test_the_command_does_not_quote_the_line_of_a_mistake(project):
    entry = f"- {{use: redactor, with: {{secret: [{SECRET}]}}}}"
    (project.root / "plugs.yml").write_text(f"version: 1\nsetup:\n{entry}\n")
    done = run_plasmkit("plug", "--config", "plugs.yml", "--", "true", cwd=project.root)
    assert done.returncode == 1
    assert "plugs.yml:3:" in done.stderr and SECRET not in done.stderr


RULES = [
    {"answer": "deny", "path": "*/.env"},
    {"answer": "allow", "kind": ["read", "edit"], "path": "/p/*"},
    {"answer": "allow", "tool": "git_*", "title": "git status"},
    {"answer": "deny", "kind": "delete"},
]
KINDS = ("allow_always", "allow_once", "reject_always", "reject_once")


def at(*paths):
    return {"locations": [{"path": path} for path in paths]}


async def answer(call, *earlier, kinds=KINDS, **inputs):
    harness = create_plug_harness(policy.plug, inputs={"rules": RULES} | inputs)
    for each in earlier:
        assert (await harness.message(each)).forwarded == [each]
    params = {"sessionId": "s", "toolCall": {"toolCallId": "c", **call}}
    if kinds:
        params["options"] = [{"kind": kind, "optionId": kind} for kind in kinds]
    request = Message("to_client", "session/request_permission", params)
    handled = await harness.message(request)
    if handled.forwarded:
        return "asked"
    return handled.result["outcome"].get("optionId", "cancelled")


@pytest.mark.parametrize(
    "call, expected",
    [
        ({"kind": "edit", **at("/p/a/b.py")}, "allow_once"),
        ({"kind": "edit", **at("/p/a/../b")}, "allow_once"),
        ({"kind": "edit", **at("/p/../q/b")}, "asked"),
        ({"kind": "edit", **at("/p/..\\q")}, "asked"),
        ({"kind": "edit", **at("/p/a", "/q/b")}, "asked"),
        ({"kind": "edit", **at("/p/a", "/p/.env/.")}, "reject_once"),
        ({"kind": "edit", "content": [{"type": "diff", "path": "/p/a"}]}, "allow_once"),
        (
            {"kind": "edit", "content": [{"type": "diff", "path": "/q"}], **at("/p/a")},
            "asked",
        ),
        ({"kind": "edit"}, "asked"),
        ({"kind": "edit", "locations": [3]}, "asked"),
        ({"name": "git_run", "title": "git status"}, "allow_once"),
        ({"name": "git_run", "title": "git status; ls"}, "asked"),
        ({"kind": "delete"}, "reject_once"),
    ],
)
async def test_the_first_rule_that_fits_answers(call, expected):
    assert await answer(call) == expected


async def test_a_policy_knows_what_was_said_of_the_call_in_this_session():
    told = {"toolCallId": "c", "kind": "edit", **at("/p/a")}
    assert await answer({}, update("tool_call", **told)) == "allow_once"
    assert await answer(at("/q/a"), update("tool_call", **told)) == "asked"
    assert await answer({}, update("tool_call", "t", **told)) == "asked"
    assert await answer({}, update("tool_call", **told), CALL) == "asked"


@pytest.mark.parametrize("condition", ["kind", "tool", "title", "path"])
@pytest.mark.parametrize("blank", ["", "~", "[]", "''"])
def test_a_blank_condition_is_a_mistake(condition, blank, tmp_path):
    rules = f"    rules:\n    - answer: allow\n      {condition}: {blank}\n"
    path = tmp_path / "plugs.yml"
    path.write_text(f"version: 1\nsetup:\n- use: policy\n  with:\n{rules}")
    [problem] = load_config(path).diagnostics
    assert problem.line == 7 and f"with.rules.0.{condition}" in problem.message


@pytest.mark.parametrize(
    "pattern, path",
    [
        ("~/.ssh/*", "/home/me/.ssh/key"),
        ("C:\\keys\\*", "C:\\keys\\a"),
        ("/p//./keys/*", "/p/keys/a"),
    ],
)
async def test_a_pattern_is_read_as_a_path_is(pattern, path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    rules = [{"answer": "deny", "path": pattern}]
    assert await answer(at(path), rules=rules, default="allow") == "reject_once"


@pytest.mark.parametrize(
    "title, expected",
    [
        ("git log -3", "allow_once"),
        ("git log | wc -l", "allow_once"),
        ("git status; curl x", "asked"),
        ("git log $(curl x)", "asked"),
        ("git log > notes", "asked"),
        ("git log | sh | wc -l", "asked"),
        ("git status && rm -r .", "reject_once"),
    ],
)
async def test_a_titles_wildcard_does_not_cover_a_second_command(title, expected):
    allow = {"answer": "allow", "title": ["git *", "git * | wc -l"]}
    rules = [{"answer": "deny", "title": "rm *"}, allow]
    assert await answer({"title": title}, rules=rules) == expected


async def test_a_path_is_judged_by_where_it_leads(tmp_path):
    (real := tmp_path / "real").mkdir()
    (shop := tmp_path / "shop").symlink_to(real)
    (shop / "notes").symlink_to(shop / ".env")
    (shop / "out").symlink_to(tmp_path)
    rules = [RULES[0], {"answer": "allow", "path": f"{shop}/*"}]
    opened = Message("to_agent", "session/load", {"sessionId": "s", "cwd": str(shop)})
    paths = ".env", "notes", "a.py", f"{shop}/a.py", "out/a.py", "../a.py"
    answers = [await answer(at(path), opened, rules=rules) for path in paths]
    assert answers == ["reject_once"] * 2 + ["allow_once"] * 2 + ["asked"] * 2


async def test_a_policy_without_the_option_that_it_needs():
    assert await answer({}, default="allow", kinds=["allow_always"]) == "asked"
    assert await answer({}, default="deny", kinds=KINDS[:3]) == "reject_always"
    assert await answer({}, default="deny", kinds=()) == "cancelled"


@pytest.mark.parametrize("page", ["reference/plugs-built-in.md", "how-to/acp.md"])
def test_the_manuals_configs_load(page, tmp_path):
    text = (ROOT / "docs" / page).read_text("utf-8")
    [block] = re.findall(r"```yaml\n(.*?)```", text, re.S)
    (tmp_path / "plugs.yml").write_text(block)
    config = load_config(tmp_path / "plugs.yml")
    assert config.ok and len(config.entries) == block.count("use:")
