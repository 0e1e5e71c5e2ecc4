import os
import shutil
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from examples.bookshop.server import serve
from tests.support.chat_server import chat_server
from tests.support.hosting import Process, shopper, until, write_project
from tests.support.project import edit
from tests.support.tools import BOOKSHOP

CHANNEL = """
from plasmkit.agent import Route, define_channel

def doc(request, ctx):
    return ["first", ctx.stubs["bookshop"].book.get.__doc__]

channel = define_channel(name="doc", routes=[Route("GET", "/doc", doc)])
"""
SLOW = """
import asyncio
from plasmkit.agent import define_schedule

async def work(ctx):
    def mark(name):
        with open(ctx.agent_root / name, "a") as file:
            file.write(".")

    mark(".began")
    while not (ctx.agent_root / ".go").exists():
        await asyncio.sleep(0.02)
    await asyncio.sleep(0.5)
    mark(".ended")

schedule = define_schedule(name="slow", cron="* * * * * *", handler=work)
"""
TOKEN = "a-token-that-is-long-enough-for-any-address"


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
def test_work_outlives_a_restart(tmp_path):
    definition = 'model="openai/scripted", confirm_writes=True'
    agent = write_project(tmp_path, {"schedules/slow.py": SLOW}, definition) / "agent"
    shutil.copytree(BOOKSHOP, agent / "catalogs/bookshop")
    again = threading.Event()

    def model_says(request):
        if request["messages"][-1]["content"] == "Hi":
            return again.wait(60) and "Done."
        return shopper(request)

    with chat_server(model_says) as model, serve() as shop:
        variables = {"OPENAI_BASE_URL": model.url, "PLASM_BOOKSHOP_BASE_URL": shop}
        with (
            Process(tmp_path, "serve", **variables) as first,
            first.caller() as host,
            ThreadPoolExecutor() as pool,
        ):
            order, asked = host.say("buy").json(), len(model.seen)
            waiting = pool.submit(host.say, "Hi")
            until(lambda: len(model.seen) > asked and (agent / ".began").exists())
            first.process.terminate()
            assert waiting.result().status_code == 202
            (agent / ".go").touch()
            assert first.process.wait(30) == 0
            [warning, _] = first.log.splitlines()
            assert warning.endswith("run `plasmkit build`")
        assert (agent / ".began").read_text() == (agent / ".ended").read_text()
        again.set()
        with (
            Process(tmp_path, "serve", **variables) as second,
            second.caller() as host,
        ):
            events = host.events(waiting.result().json())
            decision = {"approvalId": order["approvals"][0]["id"], "approved": True}
            assert "placed" in host.say("", order, "/approval", **decision).text
    assert [e["type"] for e in events] == ["turn:start", "turn:step", "turn:finish"]
    assert events[-1]["text"] == "Done."


@pytest.mark.live
def test_with_no_key_it_starts_and_a_stuck_handler_cannot_keep_it(tmp_path):
    write_project(tmp_path, {"schedules/slow.py": SLOW})
    with (
        Process(tmp_path, "serve", OPENAI_API_KEY="") as server,
        server.caller() as host,
    ):
        assert "OPENAI_API_KEY" in host.say("Hi").json()["message"]
        until((tmp_path / "agent/.began").exists)

        def interrupted():
            server.process.send_signal(signal.SIGINT)
            return server.process.poll() is not None

        until(interrupted)
        assert server.process.returncode == 1 and "without waiting" in server.log


@pytest.mark.live
def test_uvicorn_serves_the_app(tmp_path):
    write_project(tmp_path)
    (tmp_path / "tokens").write_text(f"{TOKEN}: ours\n")
    with (
        Process(
            tmp_path,
            "plasmkit.host:app",
            program=[sys.executable, "-m", "uvicorn"],
            PLASM_TOKENS_FILE="tokens",
        ) as server,
        server.caller() as host,
    ):
        assert host.get("/plasm/v1/info").status_code == 401
        host.headers["Authorization"] = f"Bearer {TOKEN}"
        assert host.get("/plasm/v1/info").json()["status"] == "ok"
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0 and "Traceback" not in server.log


def test_a_port_in_use(project):
    write_project(project.root)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = project.run("dev", "--port", str(taken.getsockname()[1]))
    assert run.status == 1 and "already in use" in run.err


@pytest.mark.parametrize(
    "words, variables, status, message",
    [
        (["--host", "0.0.0.0"], {}, 2, "needs bearer tokens"),
        (["--max-turns", "0"], {}, 2, "start at 1"),
        (["nowhere"], {}, 1, "nowhere"),
        (["--port", "0"], {"PLASM_STATE_BACKEND": "kv"}, 1, "KV_URL"),
    ],
)
def test_serve_refuses_to_start(
    project, monkeypatch, words, variables, status, message
):
    write_project(project.root)
    monkeypatch.setattr(os, "environ", os.environ | variables)
    run = project.run("serve", *words)
    assert run.status == status and message in run.err
