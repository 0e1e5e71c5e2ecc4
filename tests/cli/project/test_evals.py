import json
import shutil

import pytest

from tests.cli.project.models import model, results, run_program
from tests.support.chat_server import chat_server
from tests.support.project import edit, tree

WRITE = 'Product.create(name="Tea", price=3)'


@pytest.fixture
def evaluate(started):
    """Runs these evals, given as each file's goal and assertions, or as its text."""

    def evaluate(**files):
        shutil.rmtree(started.root / "evals")
        (started.root / "evals").mkdir()
        for name, text in files.items():
            if isinstance(text, tuple):
                text = (
                    "import re\nfrom plasmkit.agent import define_eval\n"
                    f"e = define_eval(name={name!r}, goal={text[0]!r}, assert_={text[1]})"
                )
            (started.root / f"evals/{name}.py").write_text(text)
        run = started.run("eval", "--json")
        report = json.loads(run.out)
        assert run.status == (0 if report["ok"] else 1)
        return {result["name"]: result for result in report["results"]}

    return evaluate


def test_each_assertion_can_pass_and_fail(evaluate):
    def respond(request):
        return "It is 42." if results(request) else ("list_tools", {})

    with model(respond) as server:
        found = evaluate(
            d=("4", "{'response_includes': re.compile('^42')}"),
            c=("3", {"tools_used_any": ["plasm"], "response_includes": "4.", "min_steps": 3}),
            b="print('noise'); 1 / 0",
            a=("1", "{'tools_used_any': ['plasm', 'list_tools'], 'min_steps': 2, 'response_includes': re.compile('4.')}"),
            e="",
            _helper="",
        )  # fmt: skip
    assert list(found) == ["a", "b.py", "c", "d", "e.py"]
    assert found["a"] == {
        "name": "a",
        "ok": True,
        "recordedTools": ["list_tools"],
        "responseText": "It is 42.",
        "stepCount": 2,
        "error": None,
    }
    assert "ZeroDivisionError" in found["b.py"]["error"]
    for words in "call of plasm", "include '4.'", "at least 3":
        assert words in found["c"]["error"]
    assert "does not match" in found["d"]["error"]
    assert "define_eval" in found["e.py"]["error"]
    asked = [
        [m["content"] for m in request["messages"] if m["role"] == "user"]
        for *_, request in server.seen
    ]
    assert asked == [["1"], ["1"], ["3"], ["3"], ["4"], ["4"]]


def test_nothing_reaches_the_api_or_the_projects_state(started, evaluate):
    agent = started.root / "agent"
    shutil.copytree(agent / "catalogs", agent / "subagents/copywriter/catalogs")
    (agent / "hooks/stub.py").write_text(
        "from plasmkit.agent import define_hook\n"
        "def read(event, ctx):\n"
        "    product = ctx.stubs['shop'].product.get(1)\n"
        "    (ctx.agent_root.parent / 'hooked').write_text(product.name)\n"
        "hook = define_hook(name='stub', on='agent:start', handler=read)"
    )

    def respond(request):
        if {"role": "user", "content": "delegate"} not in request["messages"]:
            return run_program(request, "shop", "Product", WRITE)
        if seen := results(request):
            return seen[0]
        return "delegate_subagent", {"name": "copywriter", "message": "write"}

    before = tree(agent / ".plasm")
    with model(respond), chat_server(lambda request: 500) as api:
        (started.root / ".env").write_text(
            f"PLASM_SHOP_BASE_URL={api.url}\nPLASM_AGENT_MOCK_HTTP=0\n"
            "PLASM_STATE_BACKEND=postgres\nPLASM_DATABASE_URL=sqlite:///real.db\n"
            "PLASM_RUN_ARTIFACTS_DIR=agent/.plasm/runs\n"
        )
        expected = {"response_includes": "Tea"}
        found = evaluate(a=("write", expected), b=("delegate", expected))
    assert [result["error"] for result in found.values()] == [None, None], found
    assert api.seen == [] and (started.root / "hooked").read_text()
    assert tree(agent / ".plasm") == before
    assert not (started.root / "real.db").exists()


def test_a_real_tool_that_asks_is_declined(started, evaluate):
    (started.root / "agent/agent.py").write_text(
        "from pathlib import Path\nfrom pydantic_ai import Tool\n"
        "from plasmkit.agent import define_agent\n"
        "def pay() -> None:\n    Path(__file__).with_name('paid').touch()\n"
        "agent = define_agent(tools=[Tool(pay, requires_approval=True)])"
    )
    with model(lambda request: "No." if results(request) else ("pay", {})):
        assert evaluate(a=("pay", {"tools_used_any": ["pay"]}))["a"]["ok"]
    assert not (started.root / "agent/paid").exists()


def test_with_no_key_the_eval_fails_and_says_why(started):
    run = started.run("eval")
    assert run.status == 1 and "shop: of 1 case, discovery has 1 first" in run.out
    assert "FAIL list-products" in run.out and "ANTHROPIC_API_KEY" in run.out


def test_a_broken_agent_is_not_evaluated(started, evaluate):
    edit(started.root / "agent/hooks/audit.py", "import logging", "import loging")
    with model(lambda request: "Hi.") as server:
        [result] = evaluate(a=("hi", {"min_steps": 1})).values()
    assert "loging" in result["error"] and server.seen == []
