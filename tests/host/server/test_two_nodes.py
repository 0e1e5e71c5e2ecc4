"""Two nodes, one PostgreSQL and a real Gitea. One node is killed in mid-turn."""

import contextlib
import re
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from generated.gitea import Client
from tests.support.chat_server import chat_server
from tests.support.gitea import ADMIN, start_gitea
from tests.support.hosting import Process, until, write_project
from tests.support.pages import ROOT
from tests.support.postgres import start_postgres
from tests.support.tools import seeds

pytestmark = pytest.mark.live

CONVERSATIONS = 50
SCHEDULE = """
import os, time
from plasmkit.agent import define_schedule

def tick(ctx):
    with open(ctx.agent_root / ".ticks", "a") as file:
        print(time.time(), file=file)

schedule = define_schedule(name="tick", cron="*/2 * * * * *", handler=tick)
"""


def respond(request):
    said = [m["content"] for m in request["messages"] if m["role"] == "user"]
    results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
    if len(said) > 1:
        return " then ".join(said)
    if not results:
        return "plasm_context", {
            "intent": said[0],
            "seeds": seeds("Issue", api="gitea"),
        }
    session = {"logical_session_ref": re.search(r"l_[\w-]{22}", results[0])[0]}
    if len(results) == 1:
        create = f'Issue.create(owner="{ADMIN}", repo="engine", title="{said[0]}")'
        return "plasm", session | {"program": create}
    if len(results) == 2:
        return "plasm_run", session | {"run_ref": re.search(r"pc\d+", results[1])[0]}
    return "unknown" if "Unknown: 1" in results[2] else results[2]


@contextlib.contextmanager
def tripwire(gitea, trip):
    """A way to Gitea that calls `trip` after its third write is made, before the reply."""
    writes, lock = [], threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {
                name: self.headers[name] for name in ("Authorization", "Content-Type")
            }
            with lock:
                reply = upstream.post(self.path, content=body, headers=headers)
                writes.append(body)
                if len(writes) == 3:
                    trip()
            with contextlib.suppress(ConnectionError):
                self.send_response(reply.status_code)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(reply.content)

        def log_message(self, *_):
            pass

    upstream = httpx2.Client(base_url=gitea.url, trust_env=False, timeout=60)
    with upstream, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/api/v1"
        server.shutdown()


def test_fifty_conversations_outlive_a_node(tmp_path):
    write_project(tmp_path, {"schedules/tick.py": SCHEDULE})
    shutil.copytree(ROOT / "catalogs/gitea", tmp_path / "agent/catalogs/gitea")
    ticks, accepted = tmp_path / "agent/.ticks", threading.Event()
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        postgres, gitea = enter(start_postgres()), enter(start_gitea())
        model = enter(
            chat_server(lambda request: accepted.wait(60) and respond(request))
        )
        client = enter(Client(base_url=gitea.api_url, token=gitea.token))
        client.repository.create(name="engine")
        shared = {
            "PLASM_DATABASE_URL": postgres.new_database(),
            "OPENAI_BASE_URL": model.url,
            "GITEA_TOKEN": gitea.token,
        }
        wired = enter(tripwire(gitea, lambda: doomed.process.kill()))
        doomed = enter(Process(tmp_path, "serve", **shared, PLASM_GITEA_BASE_URL=wired))
        survivor = enter(
            Process(tmp_path, "serve", **shared, PLASM_GITEA_BASE_URL=wired)
        )
        hosts = [enter(doomed.caller()), enter(survivor.caller())]

        # With both nodes alive and idle, each time that the schedule is due fires once.
        until(ticks.exists)
        seen = len(ticks.read_text().split())
        times = until(lambda: (t := ticks.read_text().split()[seen:])[2:] and t)
        assert len({float(time) // 2 for time in times}) == len(times)

        titles = [f"Fault {number}" for number in range(CONVERSATIONS)]
        sessions = [
            hosts[n % 2].say(t, wait=False).json() for n, t in enumerate(titles)
        ]
        until(
            lambda: len(model.seen) == CONVERSATIONS
        )  # More than one node runs at once.
        accepted.set()
        assert doomed.process.wait(120) == -9

        host = hosts[1]
        with ThreadPoolExecutor(CONVERSATIONS) as pool:
            streams = list(pool.map(lambda s: host.events(s, detail=1), sessions))
            seconds = list(pool.map(lambda s: host.say("thanks", s).json(), sessions))
        made = Counter(
            issue.title for issue in client.issue.query(owner=ADMIN, repo="engine")
        )

    assert [reply["text"] for reply in seconds] == [f"{t} then thanks" for t in titles]
    assert max(made.values()) == 1
    resumed = 0
    for title, events in zip(titles, streams, strict=True):
        counts = Counter(event["type"] for event in events)
        assert [counts[f"turn:{kind}"] for kind in ("start", "step", "finish")] == [
            1,
            4,
            1,
        ]
        resumed += counts["turn:resume"]
        if "interrupted" not in (told := events[-1]["text"]) and told != "unknown":
            assert title in told and made[title] == 1
        elif "finished: 0. Unknown: 0" in told:
            assert made[title] == 0
    assert resumed > 0
    print(
        f"resumed {resumed}, made {len(made)}",
        Counter(e[-1]["text"] == "unknown" for e in streams),
    )
