"""Real processes. Each holds the proxy's stderr, so its end shows that none is left."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys

import acp
import pytest
from acp import schema

from plasmkit.plugs.pipes import AgentProcess
from tests.support.forks import run_plasmkit
from tests.support.plugs import chunk, line, prompt, proxied
from tests.support.project import PLASMKIT

PYTHON = [sys.executable, "-I", "-S", "-c"]
# It ignores the end of its input and SIGTERM. So do its children, and one leaves its group.
STUBBORN = """
import json, os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
apart = False, sys.platform == "linux"
others = [subprocess.Popen(["sleep", "60"], start_new_session=each) for each in apart]
pids = [os.getpid(), *(each.pid for each in others)]
print(json.dumps({"method": "_pids", "params": {"pids": pids}}), flush=True)
if sys.stdin.readline():
    sys.exit(7)
time.sleep(60)
"""
OFFICIAL = """
import asyncio, acp
from acp import schema

class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, **_):
        self.cancelled = asyncio.Event()
        return schema.NewSessionResponse(session_id="s")

    async def prompt(self, session_id, prompt, **_):
        read = await self.client.read_text_file(session_id=session_id, path="/notes")
        for text in [*(block.text for block in prompt), read.content]:
            content = schema.TextContentBlock(text=text)
            update = schema.AgentMessageChunk(content=content)
            await self.client.session_update(session_id=session_id, update=update)
        await self.cancelled.wait()
        return schema.PromptResponse(stop_reason="cancelled")

    async def cancel(self, **_):
        self.cancelled.set()

asyncio.run(acp.run_agent(Agent()))
"""
PLUG = """
import asyncio, os
from pydantic import BaseModel
from plasmkit.plugs import define_plug

print("printed on import")

class Inputs(BaseModel):
    word: str = ""

@define_plug(name="acme/word", inputs=Inputs)
async def plug(ctx, message, next):
    os.write(1, b"printed by hand\\n")
    await asyncio.sleep(0)
    if message.method == "_break":
        int(message.params["text"])
    if message.method == "session/prompt":
        block = {"type": "text", "text": ctx.inputs.word}
        message = message.with_params(prompt=[*message.params["prompt"], block])
    return await next(message)
"""


@pytest.fixture
def command(tmp_path):
    def command(*agent, setup=()):
        (tmp_path / "word.py").write_text(PLUG)
        config = tmp_path / "plugs.yml"
        entries = [f"  - {{use: ./word.py, with: {each}}}\n" for each in setup]
        config.write_text("version: 1\nsetup:\n" + "".join(entries))
        return ["plug", "--config", str(config), "--", *agent]

    return command


def recorded(tmp_path):
    [path] = (tmp_path / ".plasm" / "transcripts").glob("*.jsonl")
    return [json.loads(each) for each in path.read_text().splitlines()]


@pytest.mark.anyio
async def test_an_official_client_and_agent_talk_through_three_plugs(command):
    heard, all_heard = [], asyncio.Event()

    class Client:
        async def read_text_file(self, path, **_):
            return schema.ReadTextFileResponse(content=f"text of {path}")

        async def session_update(self, update, **_):
            heard.append(update.content.text)
            if len(heard) == 5:
                all_heard.set()

    setup = [f"{{word: {word}}}" for word in "abc"]
    words = command(sys.executable, "-c", OFFICIAL, setup=setup)
    spawned = acp.spawn_agent_process(Client(), *PLASMKIT, *words, env=os.environ)
    async with asyncio.timeout(60), spawned as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        id = (await agent.new_session(cwd="/", mcp_servers=[])).session_id
        blocks = [schema.TextContentBlock(text="hi")]
        turn = asyncio.create_task(agent.prompt(session_id=id, prompt=blocks))
        await all_heard.wait()
        await agent.cancel(session_id=id)
        assert (await turn).stop_reason == "cancelled"
    assert heard == ["hi", "a", "b", "c", "text of /notes"]


def test_a_broken_plug_exits_1_with_files_for_streams(command, tmp_path):
    sent = line({"id": 1, "method": "_break", "params": {"text": "hunter2"}})
    words = command("sh", "-c", "cat >&2", setup=["{}"])
    done = run_plasmkit(*words, cwd=tmp_path, input=sent)
    answer = json.loads(done.stdout)
    assert answer["error"]["message"] == "the plug acme/word failed on _break"
    assert done.returncode == 1 and "hunter2" not in done.stderr
    for told in "printed on import", "printed by hand", 'word.py", line 16':
        assert told in done.stderr
    assert [each["message"] for each in recorded(tmp_path)] == [answer]


def test_a_mistake_is_reported_before_the_agent_starts(command, tmp_path):
    words = command("touch", str(tmp_path / "started"), setup=["{word: [1]}"])
    done = run_plasmkit(*words, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "plugs.yml:3:" in done.stderr and "`with.word`" in done.stderr
    assert not (tmp_path / "started").exists()


def test_a_socket_serves_and_the_agents_words_and_status_are_its_own(command):
    script = 'read -r line; echo "$line"; echo "$@" >&2; exit 7'
    words = command("sh", "-c", script, "sh", "--config", "--", "-h")
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile("rb") as answers:
        theirs.setblocking(False)
        ours.settimeout(60)
        proxy = subprocess.Popen(
            [*PLASMKIT, *words], stdin=theirs, stdout=theirs, stderr=subprocess.PIPE
        )
        proxy.stderr.readline()
        ours.sendall(b"{\n")
        assert b"Parse error" in answers.readline()
        ours.sendall(line(chunk("a")))
        assert answers.readline() == line(chunk("a"))
        assert b"--config -- -h\n" in proxy.communicate(timeout=30)[1]
    assert proxy.returncode == 7


@pytest.mark.parametrize(("name", "status"), [("SIGTERM", 0), ("SIGKILL", -9)])
def test_a_signal_leaves_no_process_and_a_whole_transcript(
    command, tmp_path, name, status
):
    # Only its children are stubborn, which spares the wait.
    agent = STUBBORN.replace("pids = ", "signal.signal(15, signal.SIG_DFL); pids = ")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*PLASMKIT, *command(*PYTHON, agent)], **pipes) as proxy:
        first = json.loads(proxy.stdout.readline())
        proxy.send_signal(getattr(signal, name))
        assert proxy.wait(30) == status
        proxy.communicate(timeout=30)
    assert [each["message"] for each in recorded(tmp_path)] == [first]


@pytest.mark.anyio
@pytest.mark.parametrize(("ends", "status"), [("client", None), ("agent", 7)])
async def test_no_process_is_left_when_a_side_ends(ends, status):
    agent = AgentProcess([*PYTHON, STUBBORN], grace=0.05)
    async with proxied(agent=agent.running(), idle=0.05) as proxy:
        pids = (await proxy.client.get())["params"]["pids"]
        if ends == "client":
            proxy.client.link.hang_up()
        else:
            proxy.client.send(prompt())
        assert await proxy.ended is None
    assert agent.status == status
    for pid in pids if sys.platform == "linux" else pids[:1]:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


@pytest.mark.anyio
async def test_an_agent_that_cannot_start_is_named(tmp_path):
    async with proxied(
        agent=AgentProcess([str(tmp_path / "absent")]).running()
    ) as proxy:
        problem = f"cannot start {tmp_path / 'absent'}: No such file or directory"
        assert str(await proxy.ended) == problem
