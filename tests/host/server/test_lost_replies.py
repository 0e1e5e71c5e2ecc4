"""What a caller is told if the store makes a write and its reply is lost."""

from contextlib import closing, contextmanager

import pytest

from plasmkit.host import jobs, store
from plasmkit.host.chat.remote import ChatError, connect
from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store.database import Database, SqlStore
from plasmkit.tools.store.records import StateError
from tests.support.chat_server import chat_server
from tests.support.hosting import serving, until, write_project

SCHEDULE = """
from plasmkit.agent import define_schedule
def fire(ctx):
    with (ctx.agent_root / "fired").open("a") as file:
        file.write("x")
schedule = define_schedule(name="tick", cron="0 0 1 1 *", handler=fire)
"""


class Outage:
    """The next write under `prefix` fails, and `after` it so many calls about that key."""

    def __init__(self):
        self.prefix, self.key, self.after, self.lands = None, None, 0, True

    def start(self, prefix, after=0, lands=True):
        self.prefix, self.key, self.after, self.lands = prefix, None, after, lands

    def wrap(self, method, writes):
        def call(records, key, *arguments):
            if writes and self.prefix and key.startswith(self.prefix):
                self.prefix, self.key = None, key
                if self.lands:
                    method(records, key, *arguments)
                raise StateError("lost")
            if key == self.key and self.after:
                self.after -= 1
                raise StateError("away")
            return method(records, key, *arguments)

        return call


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    def respond(request):
        said = (m["content"] for m in request["messages"] if m["role"] == "user")
        return ", ".join(said)

    root, outage = tmp_path_factory.mktemp("lost"), Outage()
    with pytest.MonkeyPatch.context() as patch, chat_server(respond) as model:
        patch.setenv("OPENAI_BASE_URL", model.url)
        patch.setenv("OPENAI_API_KEY", "none")
        patch.setenv("CRON_SECRET", "cron-secret")
        patch.setattr(jobs, "TIMING", jobs.Timing(renew=0.05, lapse=0.3, sweep=0.05))
        patch.setattr(store, "RETRY_PAUSES", (0, 0))
        patch.setattr(SqlStore, "put", outage.wrap(SqlStore.put, writes=True))
        patch.setattr(SqlStore, "get", outage.wrap(SqlStore.get, writes=False))
        with serving(write_project(root, {"schedules/tick.py": SCHEDULE})) as host:
            yield host, outage, root / "agent/fired"


@pytest.mark.parametrize("lands", [True, False])
def test_a_message_is_answered_once(server, lands):
    host, outage, _ = server
    outage.start("host/conversations/", 1, lands)
    first = host.say("one").json()
    assert first["text"] == "one"
    outage.start("host/conversations/", 1, lands)
    assert host.say("two", first).json()["text"] == "one, two"


def test_if_the_store_stays_away_the_caller_is_told_how_to_find_out(server):
    host, outage, _ = server
    session = None
    for message, answer in ("one", "one"), ("two", "one, two"):
        outage.start("host/conversations/", 10**6)
        reply = host.say(message, session)
        outage.after, session = 0, reply.json()
        assert (reply.status_code, session["error"]) == (504, "outcome_unknown")
        assert host.events(session, after=session["lastEventId"])[-1]["text"] == answer


def test_a_503_means_that_nothing_will_run(server):
    host, outage, _ = server
    session = host.say("one").json()
    outage.start("host/jobs/")
    assert host.say("two", session).status_code == 503
    assert host.say("three", session).json()["text"] == "one, three"


def test_a_schedule_fires_once(server):
    host, outage, fired = server
    headers = {"Authorization": "Bearer cron-secret"}
    outage.start("host/jobs/schedule/", 1)
    assert host.get("/internal/cron/tick", headers=headers).status_code == 200
    assert fired.read_text() == "x"
    outage.start("host/jobs/schedule/", 10**6)
    assert host.get("/internal/cron/tick", headers=headers).status_code == 504
    outage.after = 0
    until(lambda: fired.read_text() == "xx")


def test_a_database_reads_back_a_write_whose_commit_went_unanswered(
    tmp_path, monkeypatch
):
    @contextmanager
    def unanswered(database):
        with writing(database) as db:
            yield db
        raise StateError("lost")

    writing = Database.writing
    with closing(SqlStore(state_paths(tmp_path, None))) as records:
        monkeypatch.setattr(Database, "writing", unanswered)
        assert records.update("n", lambda old: (old or 0) + 1).value == 1
        with pytest.raises(StateError):
            records.put("n", 5)
        assert records.read("n") == 1


@pytest.mark.anyio
async def test_the_chat_says_so_and_stays_in_that_session(server):
    host, outage, _ = server
    async with connect(str(host.base_url), None) as chat:
        outage.start("host/conversations/", 10**6)
        with pytest.raises(ChatError, match="may still run"):
            await chat.send("one")
        outage.after = 0
        assert [frame async for frame in chat.follow()][-1]["text"] == "one"
