"""Turns that release 8f2e7c0 left queued or running are finished after the upgrade."""

import json
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from plasmkit.host.operator.plans import state_of
from plasmkit.host.store import ConversationStore
from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store.backends import open_store
from plasmkit.tools.store.browsing import Browser
from plasmkit.tools.store.database import Database
from plasmkit.tools.store.migrations import HOST, TOOLS
from plasmkit.tools.store.records import StateError
from tests.support.chat_server import chat_server
from tests.support.hosting import serving, shopper
from tests.support.pages import ROOT
from tests.support.state import SQL

FROZEN = ROOT / "tests/compatibility/frozen"
REPLIES = json.loads((FROZEN / "host-replies.json").read_text())
FINISHED, WAITING = REPLIES["finished"], REPLIES["waiting"]
FRESH = FINISHED | {"sessionId": "00000000-0000-4000-8000-000000000000"}


def old_database(paths, change=None):
    """The sample, with a first message and an approval queued, and a turn whose node
    died once it had saved the message."""
    with closing(sqlite3.connect(":memory:")) as sample:
        sample.executescript((FROZEN / "host.sql").read_text())
        sample.row_factory = sqlite3.Row
        schemas = (each._replace(version="1") for each in (TOOLS, HOST))
        with closing(Database(paths, *schemas)) as database, database.writing() as db:
            (tables := sa.MetaData()).reflect(db)
            for table in tables.sorted_tables:
                rows = list(map(dict, sample.execute(f"SELECT * FROM {table.name}")))
                if change:
                    rows = change(table.name, rows)
                elif table.name == "plasm_conversations":
                    rows = unfinished(*rows)
                if rows and "version" not in table.name:
                    db.execute(table.insert(), rows)
                if db.dialect.name == "postgresql" and "key" in table.c:
                    serial = sa.func.pg_get_serial_sequence(table.name, "key")
                    db.execute(sa.select(sa.func.setval(serial, 1000)))


def unfinished(finished, waiting):
    queued = {"status": "running", "job": 3, "holder": "", "claims": 0}
    decision = {"approval": WAITING["approvals"][0]["id"], "approved": True}
    header = json.loads(finished["header"])
    header["inbox"] = [{"text": "again", "pinned": False}]
    new = {"id": FRESH["sessionId"], "header": "", "result": "{}"}
    new |= {"input": '{"message": "Hi \\u0000"}', "last_event": 0, "result_event": 0}
    return [
        finished | queued | {"holder": "dead", "header": json.dumps(header)},
        waiting | queued | {"input": json.dumps(decision)},
        finished | queued | new,
    ]


def respond(request):
    said = [m["content"] for m in request["messages"] if m["role"] == "user"]
    return shopper(request) if said[-1].startswith("buy") else ", ".join(said)


@pytest.mark.parametrize("database", SQL, indirect=True)
def test_unfinished_turns_are_finished(tmp_path, database, monkeypatch):
    agent = shutil.copytree(FROZEN / "project", tmp_path / "project") / "agent"
    shutil.copytree(FROZEN / "catalogs", agent / "catalogs")
    old_database(paths := state_paths(agent / ".plasm", database))
    with closing(ConversationStore(paths)) as store:
        assert store.running("local") == 3
        titles = [each.title for each in store.recent("local", 9)]
        assert titles == ["buy another", "buy one", ""]
        with closing(sqlite3.connect(":memory:")) as sample:
            sample.executescript((FROZEN / "host.sql").read_text())
            query = "SELECT body FROM plasm_events WHERE conversation=? ORDER BY number"
            for id in FINISHED["sessionId"], WAITING["sessionId"]:
                old = [json.loads(body) for (body,) in sample.execute(query, [id])]
                assert store.frames(id, 0) == old != []
    with chat_server(respond) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("PLASM_AGENT_MOCK_HTTP", "1")
        monkeypatch.setenv("PLASM_DATABASE_URL", database or "")
        with serving(agent) as host:
            assert host.events(FINISHED)[-1]["text"] == "buy one, again"
            assert "Writes finished: 1" in host.events(WAITING)[-1]["text"]
            assert host.events(FRESH)[-1]["text"] == "Hi \0"


@pytest.mark.parametrize("database", SQL, indirect=True)
def test_the_tools_alone_shut_an_old_server_out_and_keep_its_turns(tmp_path, database):
    old_database(paths := state_paths(tmp_path, database))
    open_store(paths).close()
    with pytest.raises(StateError, match="a newer plasmkit"):
        Database(paths, HOST._replace(version="1"))
    with closing(ConversationStore(paths)) as store:
        assert store.running("local") == 3


@pytest.mark.parametrize("database", SQL, indirect=True)
@pytest.mark.parametrize("turn", ["waiting", "delegated", "cancelled"])
def test_a_plan_waits_only_if_a_turn_waits_for_it(tmp_path, database, turn):
    def change(table, rows):
        if table == "plasm_turns":
            last = json.loads(rows[-1]["body"])
            if turn == "cancelled":
                last |= {"outcome": "aborted", "waiting": {}}
            elif turn == "delegated":
                last = last | {"messages": [], "delegations": {"a": {"turns": [last]}}}
            rows[-1]["body"] = json.dumps(last)
        return rows

    old_database(paths := state_paths(tmp_path, database), change)
    with closing(open_store(paths)) as store:
        browser = Browser(store, "local")
        plans, waiting = browser.plans(9), browser.plans(9, open=True)
    apis = SimpleNamespace(moved=lambda places: [], catalogs={})
    apis.catalogs = {id: {"hash": hash} for id, hash in plans[0].stored.hashes.items()}
    states = [state_of(each, list, lambda: apis)[0] for each in plans]
    if turn == "cancelled":
        assert (states, waiting) == (["abandoned", "done"], [])
    else:
        assert (states, waiting) == (["waiting", "done"], plans[:1])
