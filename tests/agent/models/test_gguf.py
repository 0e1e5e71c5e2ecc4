import asyncio
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from plasmkit.agent import AgentError, AgentRuntime, ModelManager
from tests.support.agents import talk
from tests.support.pages import ROOT

pytestmark = pytest.mark.anyio

WEIGHTS = b"GGUF weights"
LLAMA_SERVER = f"""#!{sys.executable}
import os, sys, time
sys.path.insert(0, {str(ROOT)!r})
from tests.support.chat_server import chat_server

with open(os.path.join(os.path.dirname(__file__), "pids"), "a") as pids:
    print(os.getpid(), file=pids)
if "--broken" in sys.argv:
    sys.exit("cannot load the weights")
with chat_server(lambda request: "Hello.", int(sys.argv[sys.argv.index("--port") + 1])):
    time.sleep(60)
"""


@pytest.fixture
def pids(tmp_path, monkeypatch):
    """Puts a stand-in for llama-server on PATH, and a model in the folder."""
    (tmp_path / "tiny.gguf").write_bytes(WEIGHTS)
    (tmp_path / "llama-server").write_text(LLAMA_SERVER)
    (tmp_path / "llama-server").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda: list(map(int, (tmp_path / "pids").read_text().split()))


async def test_one_server_serves_all_and_ends_with_the_runtime(tmp_path, pids):
    async with AgentRuntime(
        tmp_path, providers=[ModelManager(tmp_path).provider]
    ) as runtime:
        agent = runtime.create_agent("a", default_model="local/tiny")
        talks = (talk(agent.create_session(title="t"), "Hi") for _ in range(3))
        assert [log[-1].content for log in await asyncio.gather(*talks)] == [
            "Hello."
        ] * 3
    [pid] = pids()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_server_that_cannot_start_says_why(tmp_path, pids):
    async with ModelManager(tmp_path, server_arguments=["--broken"]) as manager:
        assert (
            "cannot load the weights"
            in (await manager.check_access("local/tiny")).reason
        )
        assert "has tiny" in (await manager.check_access("local/other")).reason
        (tmp_path / "llama-server").unlink()
        assert "on PATH" in (await manager.check_access("local/tiny")).reason


async def test_files_are_added_listed_and_removed(tmp_path):
    manager, file = ModelManager(tmp_path / "kept"), tmp_path / "tiny.gguf"
    file.write_text("<html>")
    with pytest.raises(AgentError, match="not a GGUF file"):
        await manager.add(file)
    file.write_bytes(WEIGHTS)
    assert [await manager.add(file)] == await manager.list_models() == ["local/tiny"]
    with pytest.raises(AgentError, match="already"):
        await manager.add(file)
    assert not await manager.remove("../tiny") and await manager.remove("local/tiny")
    assert await manager.list_models() == [] and file.exists()


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        files = [
            {"type": "file", "path": name, "size": len(WEIGHTS), "oid": "0" * 40}
            for name in ("q4.gguf", "q8.gguf", "README.md")
        ]
        body = json.dumps(files).encode() if "/api/" in self.path else WEIGHTS
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", '"tag"')
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


async def test_a_hubs_file_is_fetched_once(tmp_path):
    manager = ModelManager(tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{hub.server_port}"
        with pytest.raises(AgentError, match="choose one of q4.gguf, q8.gguf"):
            await manager.download("acme/tiny", hub_url=url)
        name = await manager.download("acme/tiny", "*Q4*", hub_url=url)
        hub.shutdown()
    assert await manager.download("acme/tiny", "q4.gguf", hub_url=url) == name
    assert (tmp_path / "acme/tiny/q4.gguf").read_bytes() == WEIGHTS
    assert await manager.list_models() == [name] == ["local/acme/tiny/q4"]
