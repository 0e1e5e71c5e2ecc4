"""Agent projects for tests, and their servers: in this process, or in another."""

import contextlib
import json
import os
import re
import ssl
import subprocess
import threading
import time

import httpx2
import uvicorn

from tests.support.project import PLASMKIT
from tests.support.tools import seeds

SESSION = "/plasm/v1/session"


def write_project(root, files=(), definition='model="openai/scripted"'):
    """`files` has texts by their paths in the agent folder."""
    agent = (
        f"from plasmkit.agent import define_agent\nagent = define_agent({definition})\n"
    )
    for path, text in {
        "agent.py": agent,
        "instructions.md": "Be brief.",
        **dict(files),
    }.items():
        (root / "agent" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "agent" / path).write_text(text, encoding="utf-8")
    return root


def shopper(request):
    """For `chat_server`: it orders a book, and repeats the result."""
    results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
    if not results:
        return "plasm_context", {
            "intent": request["messages"][-1]["content"],
            "seeds": seeds("Order"),
        }
    session = {"logical_session_ref": re.search(r"l_[\w-]{22}", results[0])[0]}
    steps = [
        ("plasm", session | {"program": "Order.create(book_id=1, quantity=1)"}),
        ("plasm_run", session | {"run_ref": "pc0"}),
        results[-1],
    ]
    return steps[len(results) - 1]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


class Caller(httpx2.Client):
    def __init__(self, url, **options):
        # Its server speaks plain HTTP, and reading the system's certificates is slow.
        options |= {
            "trust_env": False,
            "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        }
        super().__init__(base_url=url, timeout=120, **options)

    def say(self, message, session=None, path="", **more):
        """Opens a session, or continues the one whose last reply is `session`."""
        body = {"message": message, **more}
        if session is None:
            return self.post(SESSION, json=body)
        body.setdefault("continuationToken", session["continuationToken"])
        return self.post(f"{SESSION}/{session['sessionId']}{path}", json=body)

    def events(self, session, headers=None, **query):
        url = f"{SESSION}/{session['sessionId']}/stream"
        reply = self.get(url, params=query, headers=headers).raise_for_status()
        frames = re.findall(
            r"^id: (\d+)\nevent: (.*)\ndata: (.*)\n\n", reply.text, re.M
        )
        events = [json.loads(data) for _, _, data in frames]
        assert [(str(e["id"]), e["type"]) for e in events] == [f[:2] for f in frames]
        return events


@contextlib.contextmanager
def serving(root, **options):
    from plasmkit.host import create_app

    app = create_app(root, **options)
    server = uvicorn.Server(uvicorn.Config(app, port=0, log_config=None, lifespan="on"))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        until(lambda: server.started or not thread.is_alive())
        port = server.servers[0].sockets[0].getsockname()[1]
        with Caller(f"http://127.0.0.1:{port}") as caller:
            yield caller
    finally:
        server.should_exit = True
        thread.join()


class Process:
    """`plasmkit serve` or `dev`, on a free port. It is killed when its context ends."""

    def __init__(self, root, *words, program=PLASMKIT, **environment):
        self._log = root / f"log-{time.monotonic_ns()}"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, *words, "--port", "0"],
                cwd=root,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return self._log.read_text()

    def caller(self):
        address = re.compile(r"(?:Serving at|running on) (\S+)")
        until(lambda: address.search(self.log) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return Caller(address.search(self.log)[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
