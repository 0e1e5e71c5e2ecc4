import os
import shutil
import threading

import pytest

from tests.support.chat_server import chat_server
from tests.support.hosting import Process, until, write_project
from tests.support.project import edit
from tests.support.tools import BOOKSHOP

CHANNEL = """
from plasmkit.agent import Route, define_channel

def doc(request, ctx):
    return ["first", ctx.stubs["bookshop"].book.get.__doc__]

channel = define_channel(name="doc", routes=[Route("GET", "/doc", doc)])
"""


@pytest.mark.live
def test_dev_reloads_and_keeps_the_last_good_version(tmp_path):
    agent = write_project(tmp_path, {"channels/doc.py": CHANNEL}) / "agent"
    shutil.copytree(BOOKSHOP, agent / "catalogs/bookshop")
    domain, channel = agent / "catalogs/bookshop/domain.yaml", agent / "channels/doc.py"

    def status():
        return host.get("/plasm/v1/info").json()["status"]

    with (
        chat_server(lambda request: request["messages"][0]["content"]) as model,
        Process(tmp_path, "dev", OPENAI_BASE_URL=model.url) as dev,
        dev.caller() as host,
    ):
        session = host.say("Hi").json()
        assert session["text"] == "Be brief." and status() == "ok"
        edit(agent / "instructions.md", "brief", "kind")
        edit(channel, "first", "second")
        edit(domain, "Read a book.", "Fetch a book.")
        until(lambda: "Fetch a book." in host.get("/doc").json()[1])
        assert host.say("Hi", session).json()["text"] == "Be kind."

        edit(channel, "def doc(", "def doc((")
        edit(domain, "entity: Author", "entity: Autor")
        until(lambda: "doc.py" in dev.log and "Autor" in dev.log)
        assert status() == "degraded" and host.get("/doc").json()[0] == "second"
        assert host.say("Hi", session).json()["status"] == "idle"

        edit(domain, "entity: Autor", "entity: Author")
        channel.unlink()
        until(lambda: status() == "ok")
        assert host.get("/doc").status_code == 404


@pytest.mark.live
def test_a_stopped_servers_turn_resumes_when_it_starts_again(tmp_path):
    write_project(tmp_path)
    with Process(tmp_path, "serve") as first, first.caller() as host:
        assert "OPENAI_API_KEY" in host.say("Hi").json()["message"]

    again = threading.Event()
    with chat_server(lambda request: again.wait(60) and "Done.") as model:
        with (
            Process(tmp_path, "serve", OPENAI_BASE_URL=model.url) as first,
            first.caller() as host,
        ):
            session = host.say("Hi", wait=False).json()
            until(lambda: model.seen)
            first.process.terminate()
            assert first.process.wait(30) == 0 and "Traceback" not in first.log
        again.set()
        with (
            Process(tmp_path, "serve", OPENAI_BASE_URL=model.url) as second,
            second.caller() as host,
        ):
            events = host.events(session)
    assert [e["type"] for e in events] == ["turn:start", "turn:step", "turn:finish"]
    assert events[-1]["text"] == "Done."


@pytest.mark.parametrize(
    "words, variables, status, message",
    [
        (["--host", "0.0.0.0"], {}, 2, "needs bearer tokens"),
        (["--max-turns", "0"], {}, 2, "start at 1"),
        (["nowhere"], {}, 1, "nowhere"),
        (["--port", "0"], {"PLASM_STATE_BACKEND": "blob"}, 1, "PostgreSQL"),
    ],
)
def test_serve_refuses_to_start(
    project, monkeypatch, words, variables, status, message
):
    write_project(project.root)
    monkeypatch.setattr(os, "environ", os.environ | variables)
    run = project.run("serve", *words)
    assert run.status == status and message in run.err
