"""Two nodes, one PostgreSQL and a real Gitea. One node is killed in mid-turn."""

import contextlib
import re
import shutil
import threading
import time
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
MARK = "-doomed"  # On one node's token. The nodes must agree on the base URL.
THANKS = "thanks\0"  # PostgreSQL's text cannot hold a NUL.
SCHEDULE = """
import time
from plasmkit.agent import define_schedule

def tick(ctx):
    with open(ctx.agent_root / ".ticks", "a") as file:
        print(time.time(), file=file)

schedule = define_schedule(name="tick", cron="* * * * * *", handler=tick)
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
    """A way to Gitea that calls `trip` between the doomed node's third write and its reply."""
    writes, lock = [], threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {
                name: self.headers[name] for name in ("Authorization", "Content-Type")
            }
            is_doomed = headers["Authorization"].endswith(MARK)
            headers["Authorization"] = headers["Authorization"].removesuffix(MARK)
            with lock:
                reply = upstream.post(self.path, content=body, headers=headers)
                writes.extend([body] * is_doomed)
                if is_doomed and len(writes) == 3:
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
        wired = enter(tripwire(gitea, lambda: doomed.process.kill()))
        shared = {
            "PLASM_DATABASE_URL": postgres.new_database(),
            "OPENAI_BASE_URL": model.url,
            "PLASM_GITEA_BASE_URL": wired,
        }
        doomed = enter(
            Process(tmp_path, "serve", **shared, GITEA_TOKEN=gitea.token + MARK)
        )
        survivor = enter(Process(tmp_path, "serve", **shared, GITEA_TOKEN=gitea.token))
        hosts = [enter(doomed.caller()), enter(survivor.caller())]

        until(ticks.exists)
        ticks.write_text("")
        started = time.time() - 1  # A firing may be late.
        titles = [f"Fault {number}" for number in range(CONVERSATIONS)]
        sessions = [
            hosts[n % 2].say(t, wait=False).json() for n, t in enumerate(titles)
        ]
        # That is more than one node runs at once.
        until(lambda: len(model.seen) == CONVERSATIONS)
        # While both nodes were alive, no time that the schedule was due fired twice.
        fired = until(lambda: (t := ticks.read_text().split())[3:] and t)
        assert len(fired) <= time.time() - started + 1
        accepted.set()
        assert doomed.process.wait(120) == -9

        host = hosts[1]
        with ThreadPoolExecutor(CONVERSATIONS) as pool:
            streams = list(pool.map(lambda s: host.events(s, detail=1), sessions))
            seconds = list(pool.map(lambda s: host.say(THANKS, s).json(), sessions))
        made = Counter(
            issue.title for issue in client.issue.query(owner=ADMIN, repo="engine")
        )

    assert [reply["text"] for reply in seconds] == [
        f"{t} then {THANKS}" for t in titles
    ]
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
    # The write that was in the tripwire reached Gitea, and its reply reached nobody.
    told = {t: events[-1]["text"] for t, events in zip(titles, streams, strict=True)}
    assert any(made[title] == 1 for title in titles if told[title] == "unknown")
