"""Programs, `run`, the tools and the teaching table, on shapes and declared replies."""

import json
from decimal import Decimal
from pathlib import Path

import httpx2
import pytest

from plasmkit import ArgumentError, ProgramError
from plasmkit.cli.commands.run import parse_settings, values_for
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope
from plasmkit.runtime.program import stage
from plasmkit.tools import Toolbox
from tests.support.generate import (
    compile_catalog,
    generate,
    generate_from,
    write_catalog,
)
from tests.support.scripted import Script
from tests.support.tools import Talk, table_of

WEATHER = Path(__file__).with_name("weather")
SENT = {
    "id": "7",
    "state": "up",
    "fee": "10.50",
    "logo": "aGk=",
    "level": "2",
    "seen": "2031-03-01T09:00:00Z",
    "code": 5,
    "counts": {"a": "1"},
    "at": ["1.5", "2"],
    "tags": [1],
    "mast": {"grams": "3", "parts": [{"grams": "4"}]},
    "nest": [[[]]],
    "last": {"kind": "wind", "mm": 9},
}
CONVERTED = SENT | {
    "id": 7,
    "level": 2,
    "counts": {"a": 1},
    "at": [1.5, 2],
    "tags": ["1"],
    "mast": {"grams": 3, "parts": [{"grams": 4}]},
    "last": {"kind": "wind", "mm": "9"},
}
TICKS = [{"n": 1}, {"n": 2}]
REPLIES = {
    "count": (b'"3"', "application/json", [{"value": 3}]),
    "latest": (b'{"n": "1"}', "application/json", [{"n": 1}]),
    "totals": (b'{"a": "1"}', "application/json", [{"value": {"a": 1}}]),
    "readings": (b"[1.5, null]", "application/json", [{"value": 1.5}, {"value": None}]),
    "report": (b"a,b\r\n", "text/csv", [{"value": "a,b\r\n"}]),
    "events": (b'data: {"n": 1}\n\ndata: {"n": "2"}\n\n', "text/event-stream", TICKS),
    "lines": (b'{"n": 1}\n{"n": "2"}\n', "application/x-ndjson", TICKS),
    "sequence": (b'\x1e{"n": 1}\n\x1e{"n": "2"}\n', "application/json-seq", TICKS),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return generate_from(tmp_path_factory.mktemp("weather"), WEATHER, use_black=False)


@pytest.fixture
def api(package, mode):
    script = Script(package, mode)
    yield script
    script.close()


@pytest.fixture
def sync(package):
    return Script(package, "sync")


def answer(api, name):
    body, media_type, _ = REPLIES[name]
    return api.reply(body, headers={"content-type": media_type})


def test_values_are_converted_at_any_depth(sync):
    client = sync.route("/stations/7", SENT).client()
    assert client.run("Station(7)") == [[CONVERTED]]
    station = client.station.get(7)
    assert station.mast.parts[0].grams == 4 and station.last.mm == "9"
    derived = "Station(7) => {g: _.mast.grams, c: _.counts}"
    assert client.run(derived) == [[{"g": 3, "c": {"a": 1}}]]
    assert client.run("Station(7).group_by(level, g=max(mast.grams))") == [
        [{"level": 2, "g": 3}]
    ]


def test_a_value_that_does_not_fit_is_returned_as_sent_and_cannot_be_tested(sync):
    row = {"id": 7, "mast": {"grams": "heavy", "parts": [{"grams": "4"}]}}
    client = sync.route("/stations/7", row).client()
    [[found]] = client.run("Station(7)[mast]")
    assert found["mast"] == {"grams": "heavy", "parts": [{"grams": 4}]}
    with pytest.raises(ProgramError, match="`mast.grams` of Station"):
        client.run("Station(7).filter{mast.grams>1}")


def test_rows_that_wait_on_disk_are_converted_too(sync, monkeypatch):
    monkeypatch.setattr(stage, "MAX_ROWS_IN_MEMORY", 1)
    sync.route("/stations", [{"id": "1"}, {"id": "2"}])
    sync.reply(b"", status=204)
    program = "a = Station\nb = Desk.load(body=[])\na => {n: _.id}"
    assert sync.client().run(program) == [[{"n": 1}, {"n": 2}]]


@pytest.mark.parametrize(
    "passing, failing",
    [
        ("state=up", "state=down"),
        ("fee=10.5", "fee<9"),
        ('fee>"9.99"', "fee>10.500000000000000000001"),
        ('logo="aGk="', 'logo="aGo="'),
        ("level=2", "level=9"),
        ("seen=2031-03-01", "seen>2031-03-01"),
        ("code=5", 'code="five"'),
        ("counts.a=1", "counts.b=1"),
        ("counts~{a=1}", "counts~{a=2}"),
        ('tags~"1"', 'tags~"2"'),
        ("mast.parts~{grams=4}", "mast.parts~{grams=3}"),
        ('last.kind="wind"', 'last.kind="snow"'),
        ("nest~[[]]", "nest~[]"),
    ],
)
def test_each_type_can_be_tested(sync, passing, failing):
    client = sync.route("/stations/7", SENT).client()
    counts = (f"Station(7).filter{{{test}}}[id]" for test in (passing, failing))
    assert client.run(", ".join(counts)) == [[{"id": 7}], []]


def test_decimals_sort_and_add_as_exact_numbers(sync):
    fees = ["10.10", "9.2", "0.000000000000000000001"]
    sync.route("/stations", [{"id": i, "fee": fee} for i, fee in enumerate(fees)])
    program = "Station.sort(fee)[fee], Station.aggregate(t=sum(fee), m=max(fee))"
    ordered, [totals] = sync.client().run(program)
    assert [row["fee"] for row in ordered] == fees[::-1]
    assert (repr(totals["t"]), totals["m"]) == ("19.300000000000000000001", "10.10")


def test_a_summary_is_completed_for_a_field_of_the_other_shape(sync):
    sync.route("/stations", [{"id": 7, "state": "up"}]).route("/stations/7", SENT)
    assert sync.client().run("Station{state=up}[level]") == [[{"level": 2}]]
    assert sync.targets == ["GET /stations?state=up", "GET /stations/7"]


def test_a_named_enum_is_rechecked_before_a_write(sync):
    sync.reply([{"id": 7, "state": "down"}])
    with pytest.raises(ProgramError, match="filter_ignored"):
        sync.client().run('Station{state=up} => _.note(text="x")')


def test_literals_are_sent_in_their_wire_form(sync):
    sync.reply(SENT).client().run("""Station.create(
        state=down, fee=1.50, logo="aGk=", level=3, seen=2031-03-01, code="x", tags=["a"],
        counts={a=1}, at=[1, 2], mast={grams=1, parts=[{grams=2}]}, last={kind="rain", mm=1}
    )""")
    assert sync.body == {
        "state": "down",
        "fee": "1.50",
        "logo": "aGk=",
        "level": 3,
        "seen": "2031-03-01T00:00:00Z",
        "code": "x",
        "tags": ["a"],
        "counts": {"a": 1},
        "at": [1, 2],
        "mast": {"grams": 1, "parts": [{"grams": 2}]},
        "last": {"kind": "rain", "mm": 1},
    }


def test_a_rows_values_can_be_sent_on(sync):
    names = [name for name in SENT if name != "id"]
    arguments = ", ".join(f"{name}=s.{name}" for name in names)
    sync.reply(SENT, SENT).client().run(f"s = Station(7)\nStation.create({arguments})")
    assert sync.body == {name: CONVERTED[name] for name in names}


@pytest.mark.parametrize(
    "call",
    [
        "Station.create(state=sideways)",
        'Station.create(fee="much")',
        'Station.create(logo="!")',
        "Station.create(level=4)",
        'Station.create(counts={a="x"})',
        'Station.create(tags=["a", "a"])',
        "Station.create(mast={grams=1, parts=[{grams=0}]})",
        'Station.create(last={kind="snow", mm=1})',
        'Station(7).note(extra={wet="very"})',
        "Desk.load(body=[{}])",
    ],
)
def test_a_literal_that_does_not_fit_stops_earlier_writes_too(sync, call):
    with pytest.raises(ProgramError, match="type_mismatch"):
        sync.client().run(f"a = Station.create(level=1)\n{call}")
    assert not sync.requests


def test_further_members_are_one_argument(sync):
    sync.reply(b"", status=204).client().run("Station(7).note(text='x', extra={dry=1})")
    assert sync.body == {"text": "x", "dry": 1}


@pytest.mark.parametrize("name", REPLIES)
def test_each_kind_of_reply_gives_rows(api, name):
    assert answer(api, name).client().run(f"Desk.{name}()") == [REPLIES[name][2]]


def test_a_file_is_json(api):
    api.reply(b"\x89PNG", headers={"content-type": "image/png"})
    [[row]] = api.client().run("Desk.chart()")
    assert "iVBORw==" in json.dumps(row["value"])


def test_a_stream_can_be_limited_and_summed(api):
    client = answer(answer(api, "lines"), "events").client()
    assert client.run("Desk.lines().limit(1)") == [[{"n": 1}]]
    assert client.run("Desk.events().aggregate(t=sum(n))") == [[{"t": 3}]]


def test_a_switch_chooses_the_columns(sync):
    client = answer(sync.reply({"kind": "rain", "mm": 1}), "events").client()
    assert client.run("Desk.ask()[mm]") == [[{"mm": 1}]]
    assert client.run("Desk.ask(stream=true)[n]") == [TICKS]
    with pytest.raises(ProgramError, match="`stream`"):
        client.run("Desk.ask(stream=$on)", on=True)


def test_saved_programs_give_the_models_that_methods_do(api):
    api.route("/stations/7", SENT).route("/stations", [{"id": 7, "fee": "1.0"}])
    client = api.client()
    station = client.station.get(7)
    assert client.programs.whole(id=7) == station
    assert client.programs.listed(state="up") == list(client.station.list())
    some = client.programs.some(id=7)
    assert (some.fee, some.logo, some.state) == (Decimal("10.50"), b"hi", "up")
    assert (some.mast, some.last) == (station.mast, station.last)


def test_a_saved_program_reads_replies_that_are_no_entity(api):
    answer(api.route("/count", 3), "lines")
    figures = api.client().programs.figures()
    assert figures.result_1.value == 3 and [t.n for t in figures.result_2] == [1, 2]


def test_a_saved_program_takes_what_a_method_does(api, package):
    programs = api.reply(SENT).client().programs
    with pytest.raises(ArgumentError, match="`mast`"):
        programs.add(fee=Decimal(1), mast={"grams": 0})
    assert programs.add(fee=Decimal("1.50"), mast=package.models.Part(grams=2)).id == 7
    assert api.body == {"fee": "1.50", "mast": {"grams": 2}}


def test_a_secret_in_the_name_of_a_holes_member_is_masked(sync):
    client, counts = sync.client(), {"sesame-123": "x"}
    with pytest.raises(ProgramError, match="redacted") as ran:
        client.run("Station.create(counts=$counts)", counts=counts)
    with pytest.raises(ArgumentError, match="redacted") as saved:
        client.programs.tally(counts=counts)
    assert "sesame" not in f"{ran.value!r} {vars(ran.value)} {saved.value!r}"


def test_the_command_reads_holes_of_each_type(sync):
    given = {
        "fee": "1.50",
        "level": "2",
        "code": "5",
        "seen": "2031-03-01",
        "mast": '{"grams": 1}',
        "tags": "a",
        "state": "up",
    }
    text = f"Station.create({', '.join(f'{name}=${name}' for name in given)})"
    plan = compile_program(text, Scope([compile_catalog(WEATHER)]))
    values = values_for(plan, parse_settings([f"{k}={v}" for k, v in given.items()]))
    sync.reply(SENT).client().run(text, **values)
    assert sync.body == given | {
        "level": 2,
        "code": 5,
        "seen": "2031-03-01T00:00:00Z",
        "mast": {"grams": 1},
        "tags": ["a"],
    }


@pytest.fixture
def talk(sync, tmp_path, monkeypatch):
    monkeypatch.setenv("WEATHER_SPARE", "spare-key-98765")
    http_client = httpx2.Client(transport=httpx2.MockTransport(sync._answer))
    options = {"weather": {"http_client": http_client, "token": "sesame-123"}}
    with Toolbox(WEATHER, state=tmp_path, options=options) as tools:
        yield Talk(tools, "Station", "Desk", api="weather")


def test_the_table_describes_each_type_and_reply(talk):
    table = "\n".join(table_of(talk.opening.text))
    for meaning in (
        "state:up|down",
        "fee:decimal",
        "logo:str (plain text; encoded for you)",
        "level:1|2|3",
        "counts:{*:int}",
        "at:[float,int]",
        "mast:{grams:int,parts:[{grams:int,",
        'last:{kind:"rain",mm:int}|{kind:"wind",mm:str}',
        "body:[{grams:int (min 1),parts?:[",
        "returns {value:int}",
        "returns [{n:int}]",
    ):
        assert meaning in table
    found = talk.call("discover_capabilities", intent="desk count value").text
    assert [line.split("\t")[1] for line in found.split("\n")[3:-1]][:1] == ["Desk"]


@pytest.mark.parametrize("name", REPLIES)
def test_the_tools_run_each_kind_of_reply(talk, sync, name):
    answer(sync, name)
    result = talk.run(talk.plan(f"Desk.{name}()"))
    [archived] = talk.tools.archived(result.facts["run_id"])["results"]
    assert archived["rows"] == REPLIES[name][2]


def test_a_page_handle_goes_on_in_a_stream(talk, sync):
    answer(answer(sync, "lines"), "lines")
    assert "n\n1\n```" in talk.run(talk.plan("Desk.lines().page_size(1)")).text
    assert "n\n2\n```" in talk.run("pg1").text


def test_the_tools_withhold_bytes_and_hide_every_credential(talk, sync):
    sync.reply(SENT | {"tags": ["spare-key-98765"]})
    text = talk.run(talk.plan("Station(7)")).text
    assert "(in artifact)" in text and "aGk=" not in text
    assert '{"grams":3,' in text and "spare-key" not in text


EMBEDDED = """
http_backend: http://127.0.0.1:9/v1
values:
  text: {type: string}
  tags: {type: json, x-schema: {type: array, items: {type: string, enum: [a, b]}}}
  count: {type: json, x-schema: {type: integer}}
entities:
  Box: {fields: {id: {value_ref: text}, tags: {value_ref: tags}, n: {value_ref: count}}}
capabilities:
  box_query: {kind: query, entity: Box, parameters: [{name: tags, value_ref: tags}]}
  box_create: {kind: create, entity: Box, parameters: [{name: tags, value_ref: tags}]}
"""


def test_a_json_value_with_a_schema_is_still_written_and_tested_as_json(tmp_path):
    mappings = "box_query: {x-route: GET /boxes}\nbox_create: {x-route: POST /boxes}"
    api = Script(generate(tmp_path, EMBEDDED, mappings), "sync")
    client = api.reply(
        *[[{"id": "x", "tags": ["a"], "n": 15}]] * 2, {"id": "y"}
    ).client()
    assert client.run('Box{tags~"a", n~5}[id]') == [[{"id": "x"}]]
    assert client.run('Box{tags~"unlisted"}[id]') == [[]]
    client.run("""Box.create(tags='["a", "b"]')""")
    assert api.targets == ["GET /boxes", "GET /boxes", "POST /boxes"]
    assert api.body == {"tags": ["a", "b"]}


def test_a_plan_that_was_stored_with_a_schema_still_runs(tmp_path):
    mappings = "box_query: {x-route: GET /boxes}\nbox_create: {x-route: POST /boxes}"
    folder = write_catalog(tmp_path, EMBEDDED, mappings)
    rows = [{"id": "x", "n": "10"}, {"id": "y", "n": "ten"}]
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=rows))
    options = {"demo": {"http_client": httpx2.Client(transport=transport)}}
    with Toolbox(folder, state=tmp_path / "state", options=options) as tools:
        talk = Talk(tools, "Box", api="demo")
        ref = talk.plan("Box.sort(n)[id]")
        [key] = (store := tools._service.store).keys("tools/plans/")
        record, version = store.get(key)
        old = {"type": "json", "schema": {"type": "integer"}, "name": "count"}
        record["compiled"]["plan_version"] = 1
        record["compiled"]["nodes"][1]["key"]["type"] = old
        assert store.put(key, record, version)
        # Only a column that is known to hold integers refuses this row.
        assert "`n` of Box('y') cannot be used" in talk.run(ref).text
