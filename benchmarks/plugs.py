"""What `plasmkit plug` adds to a message, beside a direct connection to the same agent."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from . import measure
from .table import Line

_ROUNDS = 9
# A title, the prompts of a round, and the chunks that come before each answer.
_LOADS = ("A streamed chunk", 1, 5000), ("A round trip", 1000, 0)

_AGENT = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    for number in range(asked["params"]["chunks"]):
        content = {"type": "text", "text": f"word {number} "}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        params = {"sessionId": "s", "update": update}
        body = {"jsonrpc": "2.0", "method": "session/update", "params": params}
        print(json.dumps(body), flush=True)
    result = {"stopReason": "end_turn"}
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""
_PLUG = """
from plasmkit.plugs import define_plug

@define_plug(name="idle")
async def plug(ctx, message, next):
    return await next(message)
"""
_THREE = "setup: [{use: ./idle.py}, {use: ./idle.py}, {use: ./idle.py}]\n"
_CONFIGS = {
    "no plug": "transcript: false\n",
    "three plugs": _THREE + "transcript: false\n",
    "three plugs and a transcript": _THREE,
}


def _each(peer: subprocess.Popen[bytes], prompts: int, chunks: int) -> float:
    """Time by the clock, since three processes share the work and wait for each other."""
    assert peer.stdin and peer.stdout
    params = {"sessionId": "s", "prompt": [], "chunks": chunks}
    asked: dict[str, Any] = {"jsonrpc": "2.0", "method": "session/prompt"}
    started = time.perf_counter()
    for id in range(prompts):
        peer.stdin.write(json.dumps(asked | {"id": id, "params": params}).encode())
        peer.stdin.write(b"\n")
        peer.stdin.flush()
        got = [json.loads(peer.stdout.readline()) for _ in range(chunks + 1)]
        if "result" not in got[-1]:
            raise RuntimeError(f"not an answer: {got[-1]}")
    return (time.perf_counter() - started) / (prompts * (chunks or 1))


def lines(work: Path) -> Iterator[Line]:
    (work / "idle.py").write_text(_PLUG)
    agent = [sys.executable, "-c", _AGENT]
    commands = {"direct": agent}
    for number, (name, text) in enumerate(_CONFIGS.items()):
        (config := work / f"{number}.yml").write_text(f"version: 1\n{text}")
        proxy = [sys.executable, "-m", "plasmkit", "plug", "--config", str(config)]
        commands[name] = [*proxy, "--", *agent]
    with contextlib.ExitStack() as stack:
        peers = {
            name: stack.enter_context(
                subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            for name, words in commands.items()
        }
        for title, prompts, chunks in _LOADS:
            sides = {k: partial(_each, v, prompts, chunks) for k, v in peers.items()}
            best = {k: [min(v)] for k, v in measure.interleave(_ROUNDS, sides).items()}
            for name in _CONFIGS:
                samples = {"it": best[name], "against": best["direct"]}
                yield Line(f"{title} through {name}, against no proxy", samples)
