"""What the tools archive, and what `plasmkit prune` deletes."""

import json
import os
import re
from contextlib import closing

import pytest

from plasmkit.agent.project.archives import open_archives
from plasmkit.agent.project.roots import find_roots
from plasmkit.cli import main
from plasmkit.host.store import ConversationStore, Job
from plasmkit.tools import Toolbox
from plasmkit.tools.state_paths import state_paths
from tests.support.hives import hives_api, write_hives
from tests.support.hosting import write_project
from tests.support.loopback import loopback
from tests.support.project import tree
from tests.support.tools import Talk

SECRET = "a-long-and-private-key"


@pytest.fixture
def roots(tmp_path):
    return find_roots(write_project(tmp_path))


@pytest.fixture
def api():
    with loopback(hives_api) as server:
        yield server


@pytest.fixture
def talk(roots, api, monkeypatch):
    monkeypatch.setenv("HIVES_KEY", SECRET)
    with Toolbox(write_hives(roots.catalogs, api.url), state=roots.state) as tools:
        tools._archives = open_archives(roots)
        yield Talk(tools, "Hive", api="hives", intent="inspect", tenant="ann")


def test_a_plan_and_its_run_are_archived_for_their_tenant(talk, roots):
    run_id = talk.run(talk.plan('Hive("h1")[tag]')).facts["run_id"]
    archives = open_archives(roots)
    [plan], [run] = archives.list("plans", "ann"), archives.list("runs", "ann")
    for record in plan, run:
        assert (record["version"], record["plan_commit_ref"]) == (1, "pc0")
        assert (record["entry_id"], record["intent"]) == ("hives", "inspect")
        assert record["logical_session_ref"] == talk.ref
        assert re.fullmatch("[0-9a-f]{64}", record["catalog_cgs_hash"])
    assert plan["program"] == 'Hive("h1")[tag]' and plan["comp_json"]["nodes"]
    assert not plan.keys() & {"run_id", "ok", "results"}
    assert run["ok"] and run["results"][0]["rows"] == [{"tag": "h1"}]
    assert run == archives.get("runs", "ann", run_id)
    assert archives.get("runs", "bob", run_id) is None


def test_no_record_holds_the_secret(talk, roots, api):
    assert not talk.run(talk.plan(f'Hive("{SECRET}")')).is_error
    assert api.seen[0].headers["Authorization"] == f"Bearer {SECRET}"
    files = tree(roots.state / "archives")
    assert len(files) == 2
    assert not any(SECRET.encode() in body for body in files.values())


def test_a_repeated_write_is_archived_once(talk, roots):
    plan = talk.plan('Hive("h1").m1()')
    assert talk.run(plan).facts == talk.run(plan).facts
    assert len(open_archives(roots).list("runs", "ann")) == 1


def test_plans_can_be_left_out(talk, roots, monkeypatch):
    monkeypatch.setenv("PLASM_WRITE_PLAN_ARCHIVE", "0")
    talk.tools._archives = open_archives(roots)
    talk.run(talk.plan('Hive("h1")'))
    assert os.listdir(roots.state / "archives") == ["runs"]


def test_a_failing_archive_is_logged_and_the_write_succeeds(talk, roots, api, caplog):
    (roots.state / "archives").write_text("in the way")
    result = talk.run(talk.plan('Hive("h1").m1()'))
    assert not result.is_error
    assert [request.method for request in api.seen] == ["DELETE"]
    assert f"{result.facts['run_id']} was not archived" in caplog.text


def test_prune_in_a_project(talk, roots, monkeypatch, capsys):
    talk.run(talk.plan('Hive("h1")'))
    monkeypatch.setenv("PLASM_TRACE_ARCHIVE_DIR", "elsewhere")
    open_archives(roots).put("traces", "bob", "t", {})
    monkeypatch.delenv("PLASM_TRACE_ARCHIVE_DIR")
    (roots.project / ".env").write_text("PLASM_TRACE_ARCHIVE_DIR=elsewhere\n")
    with closing(ConversationStore(state_paths(roots.state, None))) as store:
        store.create(idle := Job.new(), "ann", "digest", {"message": "one"})
        store.create(Job.new(), "ann", "digest", {"message": "still running"})
        store.commit(store.claim(idle), [], {}, status="idle", result={})
    monkeypatch.chdir(roots.project)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    assert main(["prune", "--older-than", "1", "--json"]) == 0
    assert set(json.loads(capsys.readouterr().out).values()) == {0}
    assert main(["prune", "--older-than", "0"]) == 0
    assert capsys.readouterr().out == (
        "Deleted 1 session, 1 run, 1 conversation, 1 archived run,"
        " 1 archived plan and 1 archived trace.\n"
    )
    assert tree(roots.state / "archives") == tree(roots.project / "elsewhere") == {}
