"""Running programs: what they send, in what order, and how they fail."""

import asyncio
import json
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import pytest

from plasmkit import NotFound, ProgramError
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope
from plasmkit.runtime.calls.operation import Api
from plasmkit.runtime.connection import connect
from plasmkit.runtime.http.sync_driver import SyncDriver
from plasmkit.runtime.program import stage, traffic
from plasmkit.runtime.program.execute import execute
from plasmkit.runtime.program.prepared import PreparedPlan
from plasmkit.testing import FakeApi
from tests.support.generate import compile_catalog
from tests.support.scripted import BASE


def hives(*ids, **fields):
    return [{"id": id, "name": f"h{id}", **fields} for id in ids]


def failure(client, program, **holes):
    with pytest.raises(ProgramError) as caught:
        client.run(program, **holes)
    return caught.value


def test_a_limit_stops_paging_through_labels_and_past_a_write(api, client):
    api.reply(hives(1, 2), hives(3, 4), b"")
    program = "all = Hive\ngone = Hive(9).delete()\nall.limit(3)[id], all.limit(1)[id]"
    assert client.run(program) == [[{"id": 1}, {"id": 2}, {"id": 3}], [{"id": 1}]]
    assert api.targets[1:] == ["GET /hives?page=2&limit=2", "DELETE /hives/9"]


def test_a_limit_stops_paging_behind_a_filter_that_waits_for_a_value(api, client):
    api.route("/keepers/ada", {"login": "ada", "town": "Ås"})
    api.reply(hives(1, 2), hives(3, 4, site={"town": "Ås"}))
    program = "all = Hive\nk = Keeper(ada)\nall.filter{town=k.town}.limit(1)[id]"
    assert client.run(program) == [[{"id": 3}]]
    assert len(api.requests) == 3


@pytest.mark.parametrize(
    "roots",
    [
        "all.limit(1)[id], all.limit(2) => {id: _.id, town: k.town}",
        "top = all.limit(1)\nall.filter{id>top.id}.limit(1)",
    ],
)
def test_a_limit_stops_paging_when_its_list_has_other_users(api, client, roots):
    api.route("/keepers/ada", {"login": "ada", "town": "Ås"}).reply(hives(1, 2))
    assert client.run(f"all = Hive\nk = Keeper(ada)\n{roots}")[-1][-1]["id"] == 2
    assert len(api.requests) == 2


def test_many_rows_wait_for_a_later_step_in_order(api, client, monkeypatch):
    monkeypatch.setattr(stage, "MAX_ROWS_IN_MEMORY", 3)
    api.reply(*(hives(n, n + 1) for n in range(0, 10, 2)), [])
    program = "all = Hive\nmid = all.aggregate(m=min(id))\nall.filter{id>mid.m}[id]"
    assert client.run(program) == [[{"id": id} for id in range(1, 10)]]


def test_a_fan_out_that_goes_round_in_circles_is_stopped(api, client, monkeypatch):
    monkeypatch.setattr(traffic, "MAX_REPEATED_READS", 200)
    api.route("/hives/1", {"id": 1, "near": [1, 1, 1, 1]})
    error = failure(client, "Hive(1)" + ".neighbours" * 30 + ".aggregate(count)")
    assert (error.code, len(api.requests)) == ("budget_exceeded", 1)


def test_a_get_runs_although_its_row_is_not_wanted(api, client):
    api.reply({}, status=404)
    program = "x = Hive(4)\ny = x.limit(0)\nHive(1).delete()"
    assert failure(client, program).code == "request_failed"


def test_an_interruption_says_which_writes_completed(apiary):
    def answer(request):
        if request.url.path.endswith("2"):
            raise KeyboardInterrupt
        return httpx2.Response(204)

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    with pytest.raises(KeyboardInterrupt, match=r"hive_delete\('1'\) on line 1"):
        apiary.Client(http_client=http, token="t").run(
            "a = Hive(1).delete\nHive(2).delete"
        )


def test_equal_reads_are_sent_once_until_a_write(api, client):
    api.route("/keepers/ada", {"login": "ada"}).reply(b"")
    api.route("/search", {"hits": hives(*range(12), keeper_id="ada"), "last": True})
    client.run('a = Hive~"x".keeper_id\nw = Hive(1).delete()\nKeeper(ada), Keeper(ada)')
    assert api.targets[1:] == [
        "GET /keepers/ada",
        "DELETE /hives/1",
        "GET /keepers/ada",
    ]


def test_reads_overlap_five_at_a_time_and_keep_their_order(apiary):
    together = threading.Barrier(5, timeout=20)

    def answer(request):
        if request.url.path.endswith("/search"):
            return httpx2.Response(200, json={"hits": hives(*range(10)), "last": True})
        together.wait()
        return httpx2.Response(200, json=[{"slot": 1}])

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    client = apiary.Client(http_client=http, token="t")
    [frames] = client.run('Hive~"x".frames[hive]')
    assert frames == [{"hive": id} for id in range(10)]
    roots = ", ".join(f"Frame{{hive={id}}}[hive]" for id in range(5))
    assert client.run(roots) == [[{"hive": id}] for id in range(5)]


def test_async_fan_out_is_bounded(apiary):
    running, most = set(), 0

    async def answer(request):
        nonlocal most
        if request.url.path.endswith("/search"):
            return httpx2.Response(200, json={"hits": hives(*range(40)), "last": True})
        running.add(request)
        most = max(most, len(running))
        await asyncio.sleep(0.001)
        running.remove(request)
        return httpx2.Response(200, json=[{"slot": 1}])

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
    client = apiary.AsyncClient(http_client=http, token="t")
    assert asyncio.run(client.run('Hive~"x".frames.aggregate(count)')) == [
        [{"count": 40}]
    ]
    assert most == 5


def test_a_failure_lists_the_writes_that_completed(api, client):
    api.reply(hives(1, 2), hives(3), b"").reply({"message": "sesame-123?"}, status=404)
    error = failure(client, "all = Hive\ngone = all => Hive(_.id).delete()\nHive(4)")
    assert (error.code, error.line) == ("request_failed", 2)
    assert error.completed == ["hive_delete('1') on line 2"]
    assert isinstance(error.__cause__, NotFound)
    assert "sesame" not in str(error)
    assert api.targets[2:] == ["DELETE /hives/1", "DELETE /hives/2"]


def test_one_bad_row_stops_a_for_each_before_its_first_write(api, client):
    error = failure(client, 'ids = [1, "two"]\nids => Hive(_.value).delete()')
    assert error.code == "type_mismatch"
    assert api.requests == []


@pytest.mark.parametrize(
    "program, holes, code",
    [
        ('w = Hive(1).delete()\nKeeper("..")', {}, "type_mismatch"),
        ("w = Hive(1).delete()\nHive.limit($n)", {"n": -1}, "type_mismatch"),
        ("Hive{state=$state} => Hive(_.id).delete()", {}, "missing_argument"),
        ("Hive{state=$state}", {"stat": "calm"}, "unknown_argument"),
        ("Hive{since=$t}", {"t": datetime(2026, 3, 1)}, "type_mismatch"),
    ],
)
def test_what_can_be_known_fails_before_any_request(api, client, program, holes, code):
    assert failure(client, program, **holes).code == code
    assert api.requests == []


def test_the_request_budget_is_an_error_and_not_a_partial_answer(api):
    api.reply(hives(1, 2), hives(3, 4))
    error = failure(api.client(max_requests=2), "\nHive.aggregate(count)")
    assert (error.code, error.line, len(api.requests)) == ("budget_exceeded", 2, 2)


def test_writes_that_would_pass_the_budget_do_not_start(api):
    api.reply(hives(1, 2), hives(3))
    error = failure(api.client(max_requests=4), "Hive => Hive(_.id).delete()")
    assert (error.code, len(api.requests)) == ("budget_exceeded", 2)


def test_a_relative_date_counts_from_each_run(api, client):
    api.reply([], [])
    for _ in range(2):
        before = datetime.now(UTC)
        client.run("Hive{since=now}")
        sent = datetime.fromisoformat(api.requests[-1].url.params["since"])
        assert timedelta() <= sent - before < timedelta(minutes=1)


def test_each_run_of_a_program_has_its_own_holes_and_options(api, client):
    api.reply([], [], [], [], {"id": 1}, {"id": 2})
    other = client.with_options(query={"v": "2"})
    for each in client, other, client, other:
        each.run("Hive")
    assert [r.url.params.get("v") for r in api.requests] == [None, "2", None, "2"]
    for id in 1, 2:
        client.run("Hive($id)", id=id)
    assert api.targets[4:] == ["GET /hives/1", "GET /hives/2"]


def test_a_date_from_a_row_is_sent_in_its_new_format(api, client):
    api.reply(*hives(1, 1, seen="2026-03-01T10:30:00+01:00"))
    client.run("h = Hive(1)\nh.update(fed=h.seen, built=h.seen)")
    assert api.body == {"built": "2026-03-01", "fed": 1772357400000}


def test_mistyped_values_compare_by_their_catalog_type(api, client):
    rows = [
        {"id": 1, "weight": "10"},
        {"id": 2, "weight": 9.5},
        {"id": 3, "weight": None},
    ]
    api.route("/search", {"hits": rows, "last": True})
    heavy, ordered = client.run(
        'h = Hive~"x"\nh.filter{weight>9.6}[id], h.sort(weight)[id]'
    )
    assert (heavy, [row["id"] for row in ordered]) == ([{"id": 1}], [2, 1, 3])
    assert client.run('Hive~"x".aggregate(w=sum(weight))') == [[{"w": 19.5}]]


def test_a_template_with_too_many_rows_stops_reading(api, client):
    api.reply(*({"hits": hives(*range(n, n + 4000))} for n in range(0, 16000, 4000)))
    error = failure(client, 'Hive~"x"[id] <<T\n{{ rows | length }}\nT')
    assert (error.code, len(api.requests)) == ("template", 3)


def test_programs_run_on_the_stand_in(apiary):
    fake = FakeApi(apiary)
    client = apiary.Client(http_client=fake.http_client())
    assert client.run("Hive(7)[id]") == [[{"id": 7}]]
    assert [call.capability for call in fake.calls] == ["hive_get"]


def test_a_stored_plan_runs_across_catalogs_each_with_its_own_secret():
    here = compile_catalog(Path(__file__).with_name("apiary"))
    shop = compile_catalog(Path(__file__).parents[2] / "catalogs" / "bookshop")
    program = "b = Book(4)\nHive.create(name=b.title)"
    plan = json.loads(json.dumps(compile_program(program, Scope([here, shop]))))
    secrets = []

    def answer(request):
        secrets.append(request.headers.get("authorization"))
        if request.method == "GET":
            return httpx2.Response(200, json={"id": 4, "title": "Dracula"})
        return httpx2.Response(
            200, json={"hive": {"id": 1, **json.loads(request.content)}}
        )

    http_client = httpx2.Client(transport=httpx2.MockTransport(answer))
    options = {"base_url": BASE, "http_client": http_client}
    connections = {
        here["id"]: connect(Api(here), token="t", **options),
        shop["id"]: connect(Api(shop), **options),
    }
    assert SyncDriver().run(
        execute(PreparedPlan(plan, connections), connections, {})
    ) == [[{"id": 1, "name": "Dracula"}]]
    assert secrets == [None, "Bearer t"]


COUNT_A_MILLION = """
import json, re, sys, httpx2
sys.path.insert(0, sys.argv[1])
import apiary

def answer(request):
    at = int(request.url.params["offset"])
    rows = [{"id": n, "name": f"hive number {n}", "weight": n % 10} for n in range(at, at + 100)]
    return httpx2.Response(200, json={"hits": rows, "last": at == 999_900})

http = httpx2.Client(transport=httpx2.MockTransport(answer))
program = 'all = Hive~"x"\\ntop = all.aggregate(count, w=max(weight))\\n'
program += 'top[count], all.filter{weight=top.w}.aggregate(count)'
rows = apiary.Client(http_client=http, token="t").run(program)
peak = re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1]
print(json.dumps([rows, int(peak) * 1024]))
"""


@pytest.mark.live
def test_counting_a_million_rows_stays_under_100_mb(apiary):
    folder = Path(apiary.__file__).parents[1]
    printed = subprocess.check_output([sys.executable, "-c", COUNT_A_MILLION, folder])
    rows, peak = json.loads(printed)
    print(f"peak: {peak / 1e6:.0f} MB")
    assert rows == [[{"count": 1_000_000}], [{"count": 100_000}]]
    assert peak < 100e6
