"""One-call reads, and writes that reach exactly the rows that their plan showed."""

import base64
import json
import re
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import httpx2
import pytest
from mcp import Client

from plasmkit.plugs.builtin import redactor
from plasmkit.runtime.secret_references import references_of
from plasmkit.tools import Toolbox, mcp_server, targets
from plasmkit.tools.connections import AuthorizationRequired
from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store.backends import open_store
from plasmkit.tools.store.browsing import Browser
from tests.support.state import migrated
from tests.support.tools import Talk

MILL = Path(__file__).parent / "running" / "mill"
TOKEN = "sesame-4f9a1c77e2"
HEAVY = "Sack.filter{weight=2}"


class Mill:
    def __init__(self, state):
        self.sacks = [{"id": n, "name": f"s{n}", "weight": n % 3} for n in range(1, 25)]
        self.reads, self.writes, self.boxes, self.state = [], [], [], state
        self.before_reply = lambda: None

    def start(self, token=TOKEN, **settings):
        http = httpx2.Client(transport=httpx2.MockTransport(self.answer))
        options = {"mill": {"token": token, "http_client": http, "max_retries": 0}}
        self.boxes.append(Toolbox(MILL, state=self.state, options=options, **settings))
        return self.boxes[-1]

    def talk(self, **settings):
        return Talk(self.start(**settings), "Sack", api="mill")

    def answer(self, request):
        self.before_reply()
        id = request.url.path.removeprefix("/v1/sacks").strip("/").split("/")[0]
        sack = next((s for s in self.sacks if str(s["id"]) == id), None)
        if request.method == "GET":
            self.reads.append(id)
            if page := request.url.params.get("page"):
                return httpx2.Response(200, json=self.sacks[int(page) * 10 - 10 :][:10])
            return httpx2.Response(200 if sack else 404, json=sack)
        body = json.loads(request.content or "{}")
        self.writes.append((request.method, id, *body.values()))
        if request.method == "DELETE" and sack:
            self.sacks.remove(sack)
        return httpx2.Response(200, json={"id": 99, "name": "new"} | body)

    @property
    def written(self):
        return [int(id) for _, id, *_ in self.writes if id]

    def pinned(self):
        db = sqlite3.connect(self.state / "state.db")
        found = db.execute(
            "select value -> 'targets' from plasm_records where key like 'tools/plans/%'"
        ).fetchall()
        db.close()
        return "".join(json.dumps(json.loads(t)) for t, in found if t != "null")


@pytest.fixture
def mill(tmp_path, monkeypatch):
    for name in "MILL_TOKEN", "PLASM_MILL_BEARER", "PLASM_AGENT_MOCK_HTTP":
        monkeypatch.delenv(name, raising=False)
    yield (mill := Mill(migrated(tmp_path)))
    for box in mill.boxes:
        box.close()


def ref(result):
    assert not result.is_error, result.text
    return result.facts["plan_commit_ref"]


def test_a_read_takes_one_call_and_is_archived(mill):
    talk = mill.talk(confirm_writes=True)
    result = talk.plasm("Sack(2)[name]")
    id = result.facts["run_id"]
    assert result.text.startswith(f"run `{id}` of `pc0`\n") and "\ns2\n" in result.text
    assert talk.tools.archived(id)["results"][0]["rows"] == [{"name": "s2"}]
    assert mill.reads == ["2"]
    failed = talk.plasm("Sack(77)")
    assert failed.is_error and not talk.tools.archived(failed.facts["run_id"])["ok"]


@pytest.mark.parametrize("program", ["Sack", "Sack => _.delete()"])
def test_a_read_that_needs_consent_gives_the_link(mill, program):
    def token():
        raise AuthorizationRequired("mill", "http://127.0.0.1:9/consent")

    result = mill.talk(token=token).plasm(program)
    assert result.is_error and "/consent" not in result.text
    assert result.facts["authorization_url"] == "http://127.0.0.1:9/consent"


def test_a_write_reaches_the_rows_shown_once_and_after_a_restart(mill):
    talk = mill.talk(confirm_writes=True)
    plan = talk.plasm(f"{HEAVY} => _.delete()")
    assert plan.text.startswith("```text\nplan review") and not mill.writes
    assert '8 rows\n  Sack(2) "s2"\n' in plan.text and "and 3 more" in plan.text
    mill.sacks.append({"id": 50, "name": "late", "weight": 2})
    mill.sacks[1]["weight"], mill.reads = 0, []
    talk.tools = mill.start(confirm_writes=True)
    approval = talk.approval(ref(plan))
    assert "8 rows" in approval.text and "/sacks/23" in approval.text
    assert approval.approve() == talk.run(ref(plan))
    assert mill.written == list(range(2, 25, 3)) and not mill.reads
    assert not mill.pinned()


@pytest.mark.parametrize(
    ("program", "count", "writes"),
    [
        ("Sack.filter{weight=9} => _.delete()", 0, []),
        ("Sack.limit(2) => Sack.create(name=_.name)", 2, ["s1", "s2"]),
        (
            "x = Sack.limit(2) => {n: _.name}\nx => Sack.create(name=_.n)",
            2,
            ["s1", "s2"],
        ),
        ("x = Sack.limit(1).singleton()\nx.delete()", 1, ["1"]),
        ("x = Sack.limit(2)\na = x => _.tie()\nx => _.delete()", 2, [*"1212"]),
        ("x = Sack.limit(2)\na = Sack(9).tie()\nx => _.tie()", 2, [*"912"]),
        ("x = Sack(1)\ny = {n: x.name}\nSack.create(name=y.n)", None, ["s1"]),
        (
            "t = Sack.limit(1)[name] <<T\n{{ rows[0].name }}\nT\nSack.create(name=t.content)",
            None,
            ["s1"],
        ),
    ],
)
def test_every_row_that_a_write_uses_is_pinned(mill, program, count, writes):
    talk = mill.talk()
    plan = talk.plasm(program)
    assert count is None or re.search(rf"on line \d: {count} row", plan.text)
    mill.sacks, mill.reads = [{"id": 70, "name": "other", "weight": 9}], []
    assert not talk.run(ref(plan)).is_error
    assert [each[-1].strip() for each in mill.writes] == writes and not mill.reads


def test_pinned_rows_can_be_results_and_a_later_read_sees_the_write(mill):
    talk = mill.talk()
    program = f"old = {HEAVY}\ngone = old => _.delete()\nleft = {HEAVY}\nold, left"
    text = talk.run(ref(talk.plasm(program))).text
    assert "## old (8 rows)" in text and "23\ts23\t2" in text
    assert "## left (0 rows)" in text


def test_the_calls_of_several_writes_are_counted_by_line(mill):
    talk = mill.talk()
    plan = talk.plasm("x = Sack.limit(2)\na = x => _.tie()\nSack(9).delete()")
    said = "Writes finished: 3. Calls: 2 on line 2, 1 on line 3."
    assert said in talk.run(ref(plan)).text


def test_a_page_can_be_the_targets(mill):
    talk = mill.talk()
    talk.plasm("Sack.page_size(3)[id, weight]")
    plan = talk.plasm("p = page(pg1)\np.filter{weight>0} => Sack(_.id).delete()")
    assert "2 rows" in plan.text and "only one page of pg1" in plan.text
    assert not talk.run(ref(plan)).is_error and mill.written == [4, 5]


def test_targets_that_follow_a_write_are_said_to_be_unknown(mill):
    talk = mill.talk()
    plan = talk.plasm(f"one = Sack(2).delete()\n{HEAVY} => _.tie()")
    said = "not known, as they depend on the write on line 1"
    assert said in plan.text and "plan review" in plan.text and not mill.reads
    approval = talk.approval(ref(plan))
    assert said in approval.text and not approval.approve().is_error
    assert mill.written == list(range(2, 25, 3))


def test_a_dry_runs_write_shows_its_targets_before_it_can_run(mill):
    talk = mill.talk()
    dry = ref(talk.dry_run("Sack.limit(2) => _.delete()"))
    assert talk.approval(dry) is None and not mill.reads
    for _ in range(2):
        shown = talk.run(dry)
        assert shown.is_error and "2 rows" in shown.text and not mill.writes
    assert not talk.run(shown.facts["plan_commit_ref"]).is_error
    assert mill.written == [1, 2]


def test_only_the_columns_that_are_used_are_stored_until_the_plan_is_pruned(mill):
    mill.sacks[0]["notes"] = f"Bearer {TOKEN}"
    talk = mill.talk()
    ref(talk.plasm("Sack.limit(2) => _.delete()"))
    assert '"id": 2' in mill.pinned() and "Bearer" not in mill.pinned()
    ref(talk.plasm("x = Sack.limit(2)\ny = x => _.delete()\nx"))
    assert "Bearer" in mill.pinned() and TOKEN not in mill.pinned()
    talk.tools.prune(timedelta(0))
    assert not mill.pinned()


def test_a_secret_in_a_base64_field_is_not_stored(mill):
    mill.sacks[0]["slip"] = encoded = base64.b64encode(TOKEN.encode()).decode()
    ref(mill.talk().plasm("x = Sack(1)\ny = x => _.delete()\nx"))
    assert "slip" in mill.pinned()
    assert TOKEN not in mill.pinned() and encoded not in mill.pinned()


def test_values_worked_out_for_each_row_are_pinned(mill):
    talk = mill.talk()
    program = """all = Sack
rows = Sack.limit(2) => {id: _.id, n: all.filter{weight=_.weight}.aggregate(n=count).n}
rows => Sack.create(name="${_.id + _.n}")"""
    plan = talk.plasm(program)
    assert re.search(r'the first call on line \d sends name="9"', plan.text)
    mill.sacks, mill.reads = [], []
    assert not talk.run(ref(plan)).is_error and not mill.reads
    assert [name for *_, name in mill.writes] == ["9", "10"]


def test_a_secret_is_neither_shown_nor_written_masked(mill):
    mill.sacks[0]["name"] = f"{'x' * 70}{TOKEN}"
    talk = mill.talk()
    plan = talk.plasm('Sack.limit(1) => _.update(name="clean")')
    assert TOKEN[:6] not in plan.text + talk.approval(ref(plan)).text
    refused = talk.plasm("Sack.limit(1) => Sack.create(name=_.name)")
    assert refused.is_error and "secrets" in refused.text
    assert "plan_commit_ref" not in refused.facts


@pytest.mark.parametrize("limit", ["MAX_PINNED_ROWS", "MAX_PINNED_BYTES"])
def test_too_many_targets_are_refused(mill, monkeypatch, limit):
    monkeypatch.setattr(targets, limit, 5)
    result = mill.talk().plasm("Sack => _.delete()")
    assert result.is_error and ".limit(n)" in result.text and not mill.pinned()
    assert len(mill.reads) == 1 or limit == "MAX_PINNED_BYTES"


def test_a_plan_says_when_a_secret_is_missing(mill, monkeypatch):
    talk = mill.talk(token=None)
    text = talk.dry_run("Sack(1).delete()").text
    assert "plan review" in text and "needs a secret: set MILL_TOKEN" in text
    monkeypatch.setenv("MILL_TOKEN", TOKEN)
    assert "plan ok" in talk.dry_run("Sack(1).delete()").text


@pytest.mark.parametrize("ending", ["", ".aggregate(count)", " => _.delete()"])
def test_rows_that_were_missed_by_case_are_counted(mill, ending):
    mill.sacks[0]["name"] = "S7"
    talk = mill.talk()
    assert "missed 1 row only by case" in talk.plasm('Sack{name~"s7"}' + ending).text
    assert "case" not in talk.plasm('Sack{name~"s8"}' + ending).text


def test_a_nested_value_shows_the_members_that_were_taught(mill):
    tags = [{"tagName": "rye", "url": "long", "more": {"any": 1}}]
    mill.sacks[0] |= {"tags": tags, "extra": {"url": "kept"}}
    talk = mill.talk()
    result = talk.plasm("Sack(1)[tags, extra]")
    assert '[{"tagName":"rye","more":{"any":1}}]\t{"url":"kept"}' in result.text
    [archived] = talk.tools.archived(result.facts["run_id"])["results"]
    assert archived["rows"][0]["tags"] == tags


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_long_run_reports_progress(mill, monkeypatch, anyio_backend):
    monkeypatch.setattr(mcp_server, "PROGRESS_SECONDS", 0.01)
    talk, heard, seen = mill.talk(), [], threading.Event()
    mill.before_reply = lambda: seen.wait(20)

    async def note(progress, total, message):
        heard.append((progress, message))
        if sum(text == "1 request sent" for _, text in heard) > 1:
            seen.set()

    async with Client(mcp_server.make_server(talk.tools)) as client:
        arguments = {"logical_session_ref": talk.ref, "program": "Sack(1)[name]"}
        result = await client.call_tool("plasm", arguments, progress_callback=note)
    assert seen.is_set() and re.search("^s1$", result.content[0].text, re.M)
    assert [number for number, _ in heard] == list(range(1, len(heard) + 1))


@pytest.mark.parametrize(
    "program",
    [
        "Sack.filter{id=5} => Sack(_.weight).delete()",
        "Sack.filter{id=5} => Sack(_.id - 3).delete()",
        "x = Sack(5)\nSack(x.weight).delete()",
    ],
)
def test_a_target_is_the_row_written_and_not_the_one_that_names_it(mill, program):
    talk = mill.talk()
    plan = talk.plasm(program)
    assert '1 row\n  Sack(2), for Sack(5) "s5"\n' in plan.text
    talk.run(ref(plan))
    assert mill.written == [2]


def test_one_target_that_a_later_read_chooses_needs_review(mill):
    plan = mill.talk().plasm("a = Sack(1).tie()\nx = Sack.limit(1)\nx.delete()")
    assert "plan review" in plan.text


@pytest.mark.parametrize(
    "program",
    [
        "Sack.page_size(3)[id, farm]",
        "x = Sack(7)\nSack.filter{name!=x.slip}.page_size(3)[id]",
    ],
)
def test_a_page_handle_stores_no_secret(mill, program):
    encoded = base64.encodebytes(f"{'x' * 50}{TOKEN}".encode()).decode()
    mill.sacks[6]["slip"] = encoded
    talk = mill.talk()
    text = talk.plasm(program).text
    assert "\n4" in talk.run(re.search(r"pg\d+", text)[0]).text
    db = sqlite3.connect(mill.state / "state.db")
    stored = str(
        db.execute(
            "select value from plasm_records where key like 'tools/pages/%'"
        ).fetchall()
    )
    db.close()
    assert stored != "[]"
    assert TOKEN not in stored and encoded.split()[1] not in stored


def test_an_approval_of_very_many_rows_shows_each_request(mill, monkeypatch):
    mill.sacks = [{"id": n, "name": f"s{n}", "weight": 2} for n in range(1, 131)]
    talk = mill.talk()
    ref = talk.plan(f"{HEAVY} => _.delete()")
    text = talk.approval(ref).text

    def listed(text):
        return [int(id) for id in re.findall(r"DELETE \S+/(\d+)", text)]

    assert listed(text) == [*range(1, 131)] and "not shown" not in text

    monkeypatch.setattr("plasmkit.tools.dry_run.MAX_REVIEW_BYTES", 2000)
    text = talk.approval(talk.plan(f"{HEAVY} => _.delete()")).text
    shown = len(listed(text))
    assert listed(text) == [*range(1, shown + 1)] and 0 < shown < 130
    note = f"warn: {130 - shown} of the 130 requests on line 1 are not shown"
    assert text.startswith(note) and "smaller batches" in text


def test_an_approvals_limit_counts_the_bytes_that_are_stored(mill, monkeypatch):
    monkeypatch.setattr("plasmkit.tools.dry_run.MAX_REVIEW_BYTES", 10_000)
    mill.sacks = [{"id": n, "name": "粉" * 200 + str(n)} for n in range(1, 31)]
    talk = mill.talk()
    text = talk.approval(talk.plan("Sack => Sack.create(name=_.name)")).text
    assert len(json.dumps(text[text.index("POST") :])) < 12_000 and "not shown" in text


def test_a_plan_that_has_begun_keeps_only_the_ends_of_its_review(mill, monkeypatch):
    monkeypatch.setattr("plasmkit.tools.at_most_once._REVIEW_LINES", 2)
    talk = mill.talk()
    approval = talk.approval(talk.plan(f"{HEAVY} => _.delete()"))
    assert not approval.approve().is_error
    with closing(open_store(state_paths(mill.state, None))) as store:
        [plan] = Browser(store, "local").plans(1)
    shown, kept = approval.text.split("\n"), plan.stored.review.split("\n")
    assert kept[:2] + kept[3:] == shown[:2] + shown[-2:]
    assert kept[2].startswith(f"({len(shown) - 4} more lines")


def with_references(mill, **inputs):
    """A session under a `to_client` redactor, and what gives a text as its model gets it."""
    talk = mill.talk()
    finder = redactor.Inputs(direction="to_client", **inputs).inner_finder("[X]", "l_")
    talk.tools._secrets.add_finders([finder])
    return talk, talk.tools._secrets.reveal


def handle(result):
    return re.search(r"pg\d+", result.text)[0]


def stored(mill):
    with closing(sqlite3.connect(mill.state / "state.db")) as db:
        return str(db.execute("select value from plasm_records").fetchall())


def test_the_steps_after_a_page_get_its_secrets(mill):
    for sack in mill.sacks:
        sack["name"] = f"hush-{sack['id']}"
    talk, reveal = with_references(mill, patterns=[r"hush-\d+"])
    page = f"rows = page({handle(talk.plasm('Sack.page_size(3)[id, name]'))})\n"
    wanted = talk.tools._secrets.hide('rows.filter{name="hush-5"}')
    assert "\n5\thush-5\n" in reveal(talk.plasm(page + wanted).text)
    talk.run(talk.plan(page + "rows => Sack(_.id).update(name=_.name)"))
    assert mill.writes == [("PATCH", str(n), f"hush-{n}") for n in (4, 5, 6)]
    assert "hush" not in stored(mill)


def test_a_handle_resumes_a_list_with_its_secrets(mill):
    talk, reveal = with_references(mill, patterns=["4012"])
    mill.sacks = [{"id": n, "name": "a", "weight": 140120} for n in range(1, 100)]
    program = talk.tools._secrets.hide("Sack.filter{weight=140120}.page_size(3)[id]")
    result = talk.plasm(program)
    assert len(mill.reads) == 1
    for _ in range(3):
        result = talk.run(handle(result))
    assert "\n10\n11\n12\n" in result.text and "140120" not in stored(mill)
    with references_of("one"):
        ours = handle(talk.plasm("Sack.page_size(3)"))
        assert "\t140120" in reveal(talk.run(ours).text)
    with references_of("another"):
        assert "is stale" in talk.run(ours).text


def test_a_secret_is_escaped_in_its_cell(mill):
    mill.sacks[0]["name"] = "hush\t1\n```\\"
    plain = mill.talk().plasm("Sack(1)[name, id]").text.partition("##")[2]
    talk, reveal = with_references(mill, patterns=["(?s)hush.+"])
    hidden = talk.plasm("Sack(1)[name, id]").text.partition("##")[2]
    assert "hush" not in hidden and reveal(hidden) == plain


def test_a_plan_keeps_no_start_of_a_long_secret(mill):
    talk, _ = with_references(mill, patterns=[r"hush\w{60}"])
    secret = "hush" + "a" * 60
    ref = talk.plan(talk.tools._secrets.hide(f'Sack.create(name="{secret}")'))
    assert "hush" not in talk.approval(ref).text + stored(mill)
    talk.approval(ref).approve()
    assert mill.writes == [("POST", "", secret)] and "hush" not in stored(mill)
