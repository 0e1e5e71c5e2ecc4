"""What an earlier release left in its databases and archives can be taken up again.

The times in the dumps are over a year before they were made.
"""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import httpx2
import pytest
from alembic import op
from starlette.testclient import TestClient

from examples.bookshop.server import Shop
from plasmkit import PlasmError
from plasmkit.host import create_app
from plasmkit.host.store import ConversationStore
from plasmkit.tools import Toolbox
from plasmkit.tools.state_paths import state_paths
from tests.compatibility.shop import options_for
from tests.support.chat_server import chat_server
from tests.support.hosting import serving, shopper
from tests.support.project import edit
from tests.support.tools import seeds

SESSION = {"logical_session_ref": "l_OpyFAmXVXaSH7UysHDvUlQ"}
RUN = "pr5c5d71896bcccbfcc7cae273d7178ebc37ffc1049cf31ae6c43726ee3e1d3f84"


def restore(dump, folder, *changes):
    folder.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(folder / "state.db")) as database:
        database.executescript(";".join([dump.read_text(), *changes]))
    return folder


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def tools(frozen, shop):
    state = restore(frozen / "tools.sql", frozen / "state")
    with Toolbox(frozen / "catalogs", state=state, options=options_for(shop)) as tools:
        yield tools


def run(tools, ref):
    result = tools.call("plasm_run", SESSION | {"run_ref": ref})
    assert not result.is_error, result.text
    return result.text


def test_a_session_keeps_its_ref_symbols_and_numbering(tools):
    again = tools.call("plasm_context", {"intent": "sell", "seeds": seeds("Book")})
    assert again.facts["logical_session_ref"] == SESSION["logical_session_ref"]
    plan = tools.call("plasm", SESSION | {"program": "e1(2)[p10]"})
    assert plan.facts["plan_commit_ref"] == "pc3"
    assert "Pride and Prejudice" in run(tools, "pc3")


def test_a_waiting_plan_runs_when_approved_and_an_ended_one_never_again(tools, shop):
    assert "Writes finished: 1" in run(tools, "pc1") and not shop.orders
    approval = tools.approval("plasm_run", SESSION | {"run_ref": "pc2"})
    assert not approval.approve().is_error
    assert [(o.book_id, o.quantity) for o in shop.orders.values()] == [(1, 2)]


def test_a_page_handle_goes_on_past_the_rows_that_it_holds(tools, shop):
    for handle, ids in ("pg1", "456"), ("pg2", "789"):
        text = run(tools, handle)
        assert all(f"\n{id}\t{shop.books[id].title}\t" in text for id in ids)


def test_a_run_is_still_in_the_database(tools):
    record = tools.archived(RUN)
    assert record["program"] == "Book.page_size(3)"
    assert "Mansfield Park" in json.dumps(record["results"])


@pytest.mark.parametrize("heeded", [True, False])
def test_a_stored_plan_writes_only_if_its_filter_is_heeded(frozen, shop, heeded):
    # `Book{genre=gothic} => Order.create(book_id=_.id, quantity=1)`, as it was stored.
    plan = Path(__file__).with_name("filtered-plan.json").read_text()
    change = f"UPDATE plasm_plans SET compiled = '{plan}' WHERE number = 2"
    state = restore(frozen / "tools.sql", frozen / "state", change)
    if not heeded:
        answer = shop.answer
        shop.answer = lambda method, target, body: answer(
            method, target.replace("genre=gothic", "ignored=1"), body
        )
    with Toolbox(frozen / "catalogs", state=state, options=options_for(shop)) as tools:
        result = tools.approval("plasm_run", SESSION | {"run_ref": "pc2"}).approve()
    assert ("filter_ignored" in result.text) != heeded
    assert bool(shop.orders) == heeded


@pytest.mark.parametrize(("lives", "is_sent"), [(9, True), (10, False)])
def test_a_waiting_plan_keeps_to_the_schema_of_its_argument(frozen, lives, is_sent):
    # Release 8f2e7c0 stored a plan that makes a kennel for the animal of `Kennel(1)`.
    state = restore(Path(__file__).with_name("typed-plan.sql"), frozen / "state")
    cat, written = {"kind": "cat", "name": "Tom", "lives": lives}, []

    def answer(request):
        written.extend([json.loads(request.content)] if request.content else [])
        return httpx2.Response(200, json={"id": 1, "animal": cat, "spot": [1, 2]})

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    options = {"shelter": {"base_url": "http://127.0.0.1:9", "http_client": http}}
    call = {"logical_session_ref": "l_UrokIYDCVXeq900c525gqg", "run_ref": "pc0"}
    with Toolbox(frozen / "graph/shelter", state=state, options=options) as tools:
        result = tools.approval("plasm_run", call).approve()
    body = {"animal": cat, "notes": ["shy"], "payment": {"by": "cash", "till": "2"}}
    assert (written, result.is_error) == ([body] * is_sent, not is_sent), result.text
    assert ("Tom" if is_sent else "lives") in result.text


@pytest.mark.parametrize(
    ("ref", "names"), [("pc0", ["Tom"]), ("pc1", ["c1", "c2"]), ("pc2", ["Kit"])]
)
def test_a_waiting_plan_keeps_its_base64_and_its_rows(frozen, ref, names):
    # Release 8f2e7c0 stored these: one write, one for each datum, and one for a read row.
    state = restore(Path(__file__).with_name("base64-plans.sql"), frozen / "state")
    cat, written = {"kind": "cat", "name": "Kit", "chip": "VE9ETw=="}, []

    def answer(request):
        written.extend([json.loads(request.content)] if request.content else [])
        return httpx2.Response(200, json={"id": 1, "animal": cat})

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    options = {"shelter": {"base_url": "http://127.0.0.1:9", "http_client": http}}
    call = {"logical_session_ref": "l_UrokIYDCVXeq900c525gqg", "run_ref": ref}
    with Toolbox(frozen / "graph/shelter", state=state, options=options) as tools:
        result = tools.approval("plasm_run", call).approve()
    assert written == [{"animal": cat | {"name": n}} for n in names], result.text


def test_a_newer_tools_database_is_refused(frozen):
    newer = "UPDATE plasm_version SET version_num = '999'"
    state = restore(frozen / "tools.sql", frozen / "state", newer)
    with (
        pytest.raises(PlasmError, match="a newer plasmkit"),
        Toolbox(frozen / "catalogs", state=state) as tools,
    ):
        tools.archived(RUN)


@pytest.fixture
def agent(frozen):
    agent = frozen / "project/agent"
    shutil.copytree(frozen / "catalogs", agent / "catalogs")
    shutil.copytree(frozen / "archives", agent / ".plasm/archives")
    return agent


def test_a_host_takes_up_its_conversations_and_archives(
    frozen, agent, monkeypatch, caplog
):
    restore(frozen / "host.sql", agent / ".plasm")
    replies = json.loads((frozen / "host-replies.json").read_text())
    finished, waiting = replies["finished"], replies["waiting"]
    with chat_server(shopper) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("PLASM_AGENT_MOCK_HTTP", "1")
        with serving(agent) as host:
            check_archives(host, agent, caplog)
            assert host.events(finished)[-1]["text"] == finished["text"]
            # The model repeats its last result, which it has only from the database.
            assert host.say("again", finished).json()["text"] == finished["text"]

            decision = {"approvalId": waiting["approvals"][0]["id"], "approved": True}
            done = host.say("", waiting, "/approval", **decision).json()
            assert "Writes finished: 1" in done["text"]


def check_archives(host, agent, caplog):
    for kind in "runs", "plans", "traces":
        files = sorted(agent.glob(f".plasm/archives/{kind}/local/*"))
        listed = host.get(f"/operator/{kind}").raise_for_status().json()[kind]
        assert len(listed) == len(files) > 0
    for kind in "runs", "traces":
        [file] = agent.glob(f".plasm/archives/{kind}/local/*")
        page = f"/operator/ui/{kind}/{file.name.split('.')[0]}"
        assert "Order.create" in host.get(page).raise_for_status().text
    owner = file.name.rpartition("-")[0]
    conversation = host.get(f"/operator/ui/conversations/{owner}").text
    assert "buy one" in conversation and page in conversation
    assert "/pc0" in conversation and "/runs/pr" in conversation
    assert "buy one" in host.get("/operator/ui/conversations").raise_for_status().text
    edit(file, '"version":1', '"version":2')
    assert host.get(page + "?format=json").status_code == 404
    assert "a newer plasmkit" in caplog.text


def test_a_models_call_with_a_number_that_json_lacks_is_migrated(frozen):
    odd = """UPDATE plasm_events SET body = replace(
        body, '"arguments": {', '"arguments": {"n": NaN, "m": Infinity, ')"""
    state = restore(frozen / "host.sql", frozen / "state", odd)
    with contextlib.closing(ConversationStore(state_paths(state, None))) as store:
        frames = store.frames(store.recent("local", 1)[0].id, 0)
    calls = [each["arguments"] for each in frames if each["type"] == "tool:call"]
    assert {(each["n"], each["m"]) for each in calls} == {("NaN", "Infinity")}


@pytest.mark.parametrize("table", ["plasm_owners", "plasm_nodes"])
def test_a_migration_that_fails_at_its_end_can_be_run_again(frozen, monkeypatch, table):
    def fail(name, drop=op.drop_table):
        if name == table:
            raise KeyboardInterrupt
        drop(name)

    def records(state):
        with contextlib.closing(ConversationStore(state_paths(state, None))) as store:
            found = store.records.get_many(store.records.keys(""))
        return {key: each.value for key, each in found.items()}

    cut, whole = (restore(frozen / "host.sql", frozen / name) for name in "ab")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(op, "drop_table", fail)
        records(cut)
    assert records(cut) == records(whole) != {}


def test_a_newer_host_database_is_refused(frozen, agent):
    newer = "UPDATE plasm_host_version SET version_num = '999'"
    restore(frozen / "host.sql", agent / ".plasm", newer)
    with (
        pytest.raises(PlasmError, match="a newer plasmkit"),
        TestClient(create_app(agent)),
    ):
        pass
