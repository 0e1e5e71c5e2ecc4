"""A program neither writes to the wrong rows nor answers from values that it misread."""

import json
import re
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import httpx2
import pytest

from plasmkit import ArgumentError, ProgramError
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope
from plasmkit.testing import FakeApi
from plasmkit.tools import Toolbox
from plasmkit.values.documents import dumps
from tests.support.generate import compile_catalog, generate_from, write_catalog
from tests.support.scripted import BASE, Script
from tests.support.tools import Talk

DOMAIN = """
version: 1
http_backend: http://127.0.0.1:9/v1
auth: {scheme: bearer_token, env: YARD_TOKEN}
values:
  text: {type: string}
  whole: {type: integer}
  number: {type: number}
  flag: {type: boolean}
  time: {type: date, value_format: rfc3339}
  clock: {type: date, value_format: iso8601_naive_datetime}
  stamp: {type: date, value_format: unix_sec}
  day: {type: date, value_format: iso8601_date}
  texts: {type: array, items: {value_ref: text}}
  wholes: {type: array, items: {value_ref: whole}}
  state: {type: select, allowed_values: [afloat, ashore]}
  which: {type: select, allowed_values: [afloat, ashore, every]}
  owner: {type: entity_ref, target: Owner}
  berth: {type: entity_ref, target: Berth}
  free: {type: json}
  flags:
    type: json
    x-schema:
      type: array
      items: {type: object, properties: {id: {type: integer}, name: {type: string}}}
  hull:
    type: json
    x-schema:
      type: object
      properties:
        sound: {type: boolean}
        beam: {type: integer}
        checked: {type: string, format: date-time}
        mark: {oneOf: [{type: string}, {type: boolean}]}
entities:
  Boat:
    fields:
      id: {value_ref: whole, required: true}
      name: {value_ref: text}
      state: {value_ref: state}
      skipper: {value_ref: text, path: skipper.login}
      owner: {value_ref: owner}
      berth: {value_ref: berth}
      crew: {value_ref: texts}
      flags: {value_ref: flags}
      hull: {value_ref: hull}
      misc: {value_ref: free}
      insured: {value_ref: flag}
      masts: {value_ref: whole}
      fee: {value_ref: number}
      sailed: {value_ref: time}
      logged: {value_ref: clock}
      pinged: {value_ref: stamp}
      built: {value_ref: day}
      since: {value_ref: time}
  Owner:
    fields: {id: {value_ref: whole, required: true}, age: {value_ref: whole}}
    relations:
      boats:
        target: Boat
        cardinality: many
        materialize: {kind: query_scoped, capability: boat_of_owner, param: of}
  Berth:
    id_field: spot
    key_vars: [pier, spot]
    fields: {pier: {value_ref: text}, spot: {value_ref: text}}
  Mast:
    fields: {id: {value_ref: whole, required: true}, wood: {value_ref: text}, age: {value_ref: whole}}
capabilities:
  boat_query:
    kind: query
    entity: Boat
    parameters:
      - &name {name: name, value_ref: text}
      - {name: state, value_ref: which}
      - {name: skipper, value_ref: text}
      - {name: owner, value_ref: text}
      - {name: crew, value_ref: texts}
      - {name: flags, value_ref: texts}
      - {name: insured, value_ref: flag}
      - {name: masts, value_ref: text}
      - {name: sailed, value_ref: time}
      - {name: since, value_ref: time}
  boat_of_owner:
    kind: query
    entity: Boat
    parameters: [{name: of, value_ref: whole, required: true, role: scope}, *name]
  boat_search:
    kind: search
    entity: Boat
    parameters: [{<<: *name, required: true}, {name: skipper, value_ref: text}]
  boat_create: {kind: create, entity: Boat, parameters: [*name]}
  boat_update: {kind: update, entity: Boat, parameters: [*name, {name: misc, value_ref: free}]}
  boat_delete: {kind: delete, entity: Boat}
  owner_query: {kind: query, entity: Owner}
  owner_get: {kind: get, entity: Owner}
  owner_delete: {kind: delete, entity: Owner}
  berth_query: {kind: query, entity: Berth}
  berth_get: {kind: get, entity: Berth}
  berth_delete: {kind: delete, entity: Berth}
  mast_query: {kind: query, entity: Mast, provides: [id], parameters: [{name: wood, value_ref: text}]}
  mast_get: {kind: get, entity: Mast}
  mast_delete: {kind: delete, entity: Mast}
"""


def mapping(method, path, *query):
    parts = [
        (
            {"type": "var", "name": p[1:]}
            if p[0] == ":"
            else {"type": "literal", "value": p}
        )
        for p in path.split("/")
    ]
    fields = [[name, {"type": "var", "name": name}] for name in query]
    found = {"method": method, "path": parts}
    if method in ("POST", "PATCH"):
        found["body"] = {"type": "var", "name": "input"}
    return found | ({"query": {"type": "object", "fields": fields}} if query else {})


FILTERS = "name state skipper owner crew flags insured masts sailed since"
MAPPINGS = {
    "boat_query": mapping("GET", "boats", *FILTERS.split()),
    "boat_of_owner": mapping("GET", "owners/:of/boats", "name"),
    "boat_search": mapping("GET", "boats", "name", "skipper"),
    "boat_create": mapping("POST", "new"),
    "boat_update": mapping("PATCH", "boats/:id"),
    "boat_delete": mapping("DELETE", "boats/:id"),
    "owner_query": mapping("GET", "owners"),
    "owner_get": mapping("GET", "owners/:id"),
    "owner_delete": mapping("DELETE", "owners/:id"),
    "berth_query": mapping("GET", "berths"),
    "berth_get": mapping("GET", "piers/:pier/:spot"),
    "berth_delete": mapping("DELETE", "piers/:pier/:spot"),
    "mast_query": mapping("GET", "masts", "wood"),
    "mast_get": mapping("GET", "masts/:id"),
    "mast_delete": mapping("DELETE", "masts/:id"),
}
SAVED = {
    "members": "Boat[misc.a]",
    "lying": "Boat{state=$state}",
    "sailed_on": "Boat.filter{sailed=$when}[id]",
    "scrap": "Boat{skipper=$who} => _.delete()",
}


class Yard(Script):
    """A server that ignores every filter, and accepts every write."""

    def boats(self, field, *values):
        """Lists a boat for each value, numbered from 1."""
        rows = [{"id": id, field: value} for id, value in enumerate(values, 1)]
        return self.route("/boats", dumps(rows).encode())

    def run(self, program, **holes):
        self.reply(*[{}] * 10)
        return self.client().run(program, **holes)[-1]

    def ids(self, program, **holes):
        return [row["id"] for row in self.run(program, **holes)]

    def refusal(self, program, **holes):
        with pytest.raises(ProgramError) as caught:
            self.run(program, **holes)
        assert self.writes == []
        return caught.value

    @property
    def writes(self):
        return [line for line in self.targets if not line.startswith("GET")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("yard")
    folder = write_catalog(root, DOMAIN, json.dumps(MAPPINGS), "yard")
    (folder / "programs").mkdir()
    for name, text in SAVED.items():
        (folder / f"programs/{name}.plasm").write_text(text)
    return folder


@pytest.fixture(scope="module")
def package(folder):
    return generate_from(folder.parents[1], folder)


@pytest.fixture(params=["sync", "async"])
def yard(request, package):
    yard = Yard(package, request.param)
    yield yard
    yard.close()


@pytest.mark.parametrize(
    ("steps", "field", "good", "bad"),
    [
        (".filter{insured!=true} => _.delete()", "insured", False, 1),
        ("[insured].filter{insured=false}", "insured", "false", "no"),
        (".filter{sailed!=null}", "sailed", None, ""),
        (".filter{masts>1}", "masts", "2", 2.5),
        ('.filter{name~"a"}', "name", 7, {"a": 1}),
        ('.filter{crew~"a"}', "crew", ["a"], "a"),
        (".filter{owner=1}", "owner", {"id": 1}, "kim"),
        (".sort(sailed).limit(1) => _.delete()", "sailed", None, "2020-01-01"),
        (".dedupe(masts)", "masts", 1, True),
        (".distinct()", "masts", 1, []),
        (".group_by(insured)", "insured", True, 0),
        (".aggregate(a=avg(fee))", "fee", "1.5", "1,5"),
        (".aggregate(a=min(built))", "built", "2020-01-01", 2020),
        (".filter{hull.sound!=true}", "hull", {"sound": True}, {"sound": 1}),
        (".sort(hull.beam)", "hull", {"beam": 1, "sound": 1}, {"beam": "wide"}),
        (".group_by(hull)", "hull", {"beam": 1}, {"beam": "wide"}),
        (".filter{misc.keep!=true}", "misc", {"keep": "true"}, {"keep": 1}),
        (".filter{misc.size>3}", "misc", {"size": "4"}, {"size": "big"}),
        ('.filter{misc.name!="a"}', "misc", {}, ["a"]),
        (".aggregate(a=sum(misc.size))", "misc", {"size": "4"}, {"size": "big"}),
        ('.filter{misc~"red"}', "misc", ["red"], [{"name": "red"}]),
        ('.filter{misc~"red"}', "misc", "bored", {"bored": True}),
    ],
)
def test_a_value_that_does_not_convert_is_named(yard, steps, field, good, bad):
    error = yard.boats(field, good, bad).refusal(f"Boat{steps}")
    assert error.code == "type_mismatch"
    assert error.message.startswith(f"`{field}") and "Boat(2)" in error.message


def test_a_misfit_is_named_through_a_reference_and_in_derived_rows(yard):
    yard.boats("owner", 5).route("/owners/5", {"id": 5, "age": "old"})
    assert "`owner.age` of Boat(1)" in yard.refusal("Boat.sort(owner.age)").message
    program = "ages = Boat => {years: _.owner.age}\nages.filter{years>1}"
    assert "`years` of Boat(1)" in yard.refusal(program).message


def test_a_misfit_that_is_only_returned_stays_as_it_came(yard):
    rows = yard.boats("masts", "many").run("Boat.filter{id=1}.sort(id)[masts]")
    assert rows == [{"masts": "many"}]


def test_an_error_shows_no_part_of_a_secret(yard):
    secret = "sesame-" + "x" * 200
    yard.route(
        "/berths", [{"pier": secret, "spot": "1"}, {"pier": [secret], "spot": "2"}]
    )
    yard.route("/boats", [{"id": secret, "masts": secret}])
    for program in "Berth.sort(pier)", "Boat.sort(masts)":
        with pytest.raises(ProgramError) as caught:
            yard.client(token=secret).run(program)
        assert "sesame" not in f"{caught.value} {caught.value!r}"


@pytest.mark.parametrize(
    "test",
    [
        'flags~"red"',
        'flags.id="red"',
        'hull~"beam"',
        'hull.beam="wide"',
        "hull.sound>1",
        "hull.beam.x=1",
    ],
)
def test_a_test_that_the_schema_rules_out_does_not_compile(folder, test):
    with pytest.raises(ProgramError, match="flags|hull|beam"):
        compile_program(f"Boat.filter{{{test}}}", Scope([compile_catalog(folder)]))


def test_a_hole_that_the_schema_rules_out_sends_nothing(yard):
    error = yard.refusal("x = Boat.create()\nBoat.filter{flags~$flag}", flag="red")
    assert (error.code, yard.requests) == ("type_mismatch", [])


@pytest.mark.parametrize(
    ("field", "test", "passes", "fails"),
    [
        ("flags", 'flags~{name="red"}', [{"id": 1, "name": "red"}], [{"name": "r"}]),
        ("flags", "flags~{id=1}", [{"id": "1"}], []),
        ("misc", "misc~{a=1}", {"a": 1, "b": 2}, {"b": 1}),
        ("misc", 'misc~"a"', [{"b": 1}, "a"], ["ab", 1]),
        ("misc", "misc.n=5", {"n": "5"}, {"n": "five"}),
        ("hull", "hull.mark=true", {"mark": True}, {"mark": "x"}),
        ("hull", "hull.beam>9", {"beam": "10"}, {"beam": 2}),
        ("hull", "hull.checked=2020-01-01", {"checked": "2020-01-01T05:00:00Z"}, {}),
        ("owner", "owner=4", {"id": 4}, 5),
        ("berth", 'berth=Berth(pier="a", spot="1")', "a/1", "b/1"),
        ("berth", 'berth=Berth(pier="a", spot="1")', {"pier": "a", "spot": 1}, "2"),
        ("fee", "fee=1e23", 10**23, 10**23 + 1),
    ],
)
def test_values_are_compared_by_what_they_mean(yard, field, test, passes, fails):
    assert yard.boats(field, passes, fails).ids(f"Boat.filter{{{test}}}") == [1]


def test_a_compound_reference_in_a_hole_keeps_its_parts(yard):
    yard.boats("berth", "a/1", "b/1")
    assert yard.ids("Boat.filter{berth=$berth}", berth="a/1") == [1]


# Rows that the server should not have listed.

RED = [{"id": 3, "name": "Red", "description": "blue"}]


@pytest.mark.parametrize(
    ("test", "field", "passes", "fails"),
    [
        ('name="Tern"', "name", "TERN", "Terns"),
        ('name="tern, gull"', "name", "Gull", "Auk"),
        ('name="t*"', "name", "Tern", "Auk"),
        ('name=""', "name", None, "Auk"),
        ('name="7"', "name", 7, "07"),
        ("state=afloat", "state", "Afloat", "ashore"),
        ('skipper="kim"', "skipper", {"login": "Kim"}, None),
        ('skipper="none"', "skipper", None, {"login": "kim"}),
        ('owner="4"', "owner", 4, 5),
        ('crew=["a", "b"]', "crew", ["B"], []),
        ('crew~"a"', "crew", ["b", "a"], ["ab"]),
        ('crew~"a", crew~"b"', "crew", ["b", "a"], ["a"]),
        ('flags=["red"]', "flags", RED, [{"id": 4, "name": "x", "description": "red"}]),
        ('flags~"3"', "flags", RED, [{"id": 4, "name": "x"}]),
        ("insured=true", "insured", "true", False),
        ('masts="02"', "masts", 2, 3),
        ('masts="1,2"', "masts", 2, 3),
        ('owner="1, 2"', "owner", 2, 3),
        ('owner="kim"', "owner", {"id": 4, "login": "Kim"}, {"id": 5, "login": "bo"}),
        ('flags=["red"]', "flags", RED, [{"title": "x", "description": "red"}]),
        ('crew=["all"]', "crew", ["all"], ["a"]),
        ('crew=["any"]', "crew", ["a"], []),
        ("sailed=2020-01-01", "sailed", "2020-01-01T18:00:00Z", "2020-01-02T00:00:00Z"),
    ],
)
def test_a_row_that_fails_a_servers_test_stops_a_write(
    yard, test, field, passes, fails
):
    program = f"Boat{{{test}}} => _.delete()"
    error = yard.boats(field, passes, fails).refusal(program)
    assert error.code == "filter_ignored"
    assert f"Boat(2), whose `{field}`" in error.message
    yard.boats(field, passes).run(program)
    assert yard.writes == ["DELETE /boats/1"]


@pytest.mark.parametrize(
    ("rows", "field", "value"),
    [
        ("Boat{state=every}", "state", "ashore"),
        ('Boat{name="all"}', "name", "Tern"),
        ('Boat{masts="2..4"}', "masts", 3),
        ('Boat{owner="kim"}', "owner", 4),
        ('Boat{owner="kim"}', "owner", {"id": 4, "type": "person"}),
        ('Boat{owner="nobody"}', "owner", None),
        ('Boat{flags=["red"]}', "flags", [{"id": 3}]),
        ("Boat{since=2020-01-01}", "since", "2024-01-01T00:00:00Z"),
        ('Boat~"ter"', "name", "Tern"),
        ('Boat{skipper="kim"}', "name", "a row without the field"),
    ],
)
def test_an_argument_that_the_rows_cannot_show_is_trusted(yard, rows, field, value):
    yard.boats(field, value).run(f"{rows} => _.delete()")
    assert yard.writes == ["DELETE /boats/1"]


@pytest.mark.parametrize(
    "program",
    [
        "Boat{name=$x} => _.delete()",
        "Boat.query(name=$x) => _.delete()",
        'Boat~"a"{skipper=$x} => _.delete()',
        "Owner(4).boats{name=$x} => _.delete()",
        "some = Boat{name=$x}.sort(id).limit(1)[id]\nsome => _.delete()",
        "Boat{name=$x}.owner => _.delete()",
        "one = Boat{name=$x}.limit(1)\none.delete()",
        "one = Boat{name=$x}.limit(1)\nBoat(9).update(name=one.name)",
        "ids = Boat{name=$x} => {n: _.id}\nids => Boat(_.n).delete()",
        "Mast{wood=$x}.filter{age>1} => _.delete()",
    ],
)
def test_rows_are_checked_however_they_reach_a_write(yard, program):
    rows = [{"id": 1, "name": "Auk", "owner": 4, "skipper": {"login": "kim"}}]
    yard.route("/boats", rows).route("/owners/4/boats", rows)
    yard.route("/owners/4", {"id": 4}).route("/masts", [{"id": 1}])
    yard.route("/masts/1", {"id": 1, "wood": "oak", "age": 3})
    assert yard.refusal(program, x="nope").code == "filter_ignored"


@pytest.mark.parametrize("name", ['"Tern"', "$name"])
def test_a_filter_that_repeats_a_loose_test_chooses_the_rows(yard, name):
    holes = {"name": "Tern"} if name == "$name" else {}
    program = f"Boat{{name={name}}}.filter{{name={name}}} => _.delete()"
    yard.boats("name", "Terns", "Tern").run(program, **holes)
    assert yard.writes == ["DELETE /boats/2"]


@pytest.mark.parametrize(
    "program",
    [
        'Boat{name="Tern"}.filter{name!="Tern"} => _.delete()',
        'Boat{name="Tern"}.filter{name~"T"} => _.delete()',
        'b = Boat{name="Tern"}\nsome = b.filter{name="Tern"}\nb => _.delete()',
    ],
)
def test_another_filter_does_not_stand_for_the_servers_test(yard, program):
    assert yard.boats("name", "Terns").refusal(program).code == "filter_ignored"


@pytest.mark.parametrize(
    "test",
    ['flags~"red", flags~"blue"', 'flags~"3"', 'masts="7,8"', 'crew~"a"', 'owner="9"'],
)
def test_the_fakes_rows_pass_the_test_that_was_sent(package, test):
    fake = FakeApi(package)
    package.Client(http_client=fake.http_client()).run(f"Boat{{{test}}} => _.delete()")
    assert [call.capability for call in fake.calls].count("boat_delete") == 3


def test_a_path_through_a_list_is_never_null(yard):
    yard.boats("misc", {"a": 1}, [{"a": 2}, {}])
    assert yard.run("Boat[misc.a]") == [{"misc.a": 1}, {"misc.a": [2, None]}]
    assert [row.misc_a for row in yard.client().programs.members()] == [1, [2, None]]
    error = yard.refusal("Boat => _.update(misc=_.misc.a)")
    assert error.code == "type_mismatch" and "`misc.a` of Boat(2)" in error.message


def test_a_wrong_hole_is_not_quoted(yard):
    client = yard.client(token="sesame-123")
    with pytest.raises(ProgramError, match="expected one of") as ran:
        client.run("Boat{state=$state}", state="sesame-123")
    with pytest.raises(ArgumentError, match="expected one of") as saved:
        client.programs.lying(state="sesame-123")
    assert "sesame" not in f"{ran.value!r} {saved.value!r}"


def test_rows_that_feed_no_write_are_not_checked(yard):
    yard.boats("name", "Auk")
    assert yard.ids('all = Boat{name="nope"}\nx = Boat(9).delete()\nall') == [1]


def test_a_saved_program_checks_its_rows(yard):
    yard.boats("skipper", {"login": "kim"})
    with pytest.raises(ProgramError, match="filter_ignored"):
        yard.client().programs.scrap(who="nobody")
    assert yard.writes == []


# Rows that come twice.


@pytest.mark.parametrize(
    "program",
    [
        "Boat => _.update(name=_.name)",
        "Boat => Boat.create(name=_.name)",
        "rows = Boat => {n: _.id}\nrows => Boat(_.n).delete()",
        "Boat.owner => _.delete()",
        "Owner.boats => _.delete()",
    ],
)
def test_a_row_that_is_listed_twice_is_written_to_once(yard, program):
    rows = [
        {"id": id, "name": f"at {n}", "owner": id} for n, id in enumerate([1, 2, "1"])
    ]
    yard.route("/boats", rows).route("/owners", [{"id": 7}, {"id": 8}])
    yard.route("/owners/7/boats", rows[:1]).route("/owners/8/boats", rows[1:])
    yard.route("/owners/1", {"id": 1}).route("/owners/2", {"id": 2})
    yard.run(program)
    assert len(yard.writes) == 2


@pytest.mark.parametrize(
    "program",
    [
        "twice = [{n: 1}, {n: 1}]\ntwice => Boat(_.n).delete()",
        'Boat => Boat.create(name="same")',
        "Owner.boats => Boat.create(name=_.name)",
    ],
)
def test_calls_that_are_meant_twice_are_made_twice(yard, program):
    yard.boats("name", "a", "a").route("/owners", [{"id": 7}, {"id": 8}])
    for owner in 7, 8:  # Each numbers its own boats.
        yard.route(f"/owners/{owner}/boats", [{"id": 1, "name": f"of {owner}"}])
    yard.run(program)
    assert len(yard.writes) == 2


def test_a_row_without_its_whole_key_stops_every_write(yard):
    yard.route("/berths", [{"pier": "a", "spot": "1"}, {"spot": "2"}])
    assert "pier" in yard.refusal("Berth => _.delete()").message


def test_a_whole_row_is_read_in_full_before_it_is_sent(yard):
    mast = {"id": 1, "wood": "oak", "age": 3}
    yard.route("/masts", [{"id": 1}]).route("/masts/1", mast)
    yard.run("Mast => Boat(1).update(misc=_)")
    assert yard.body == {"misc": mast}


def test_a_write_whose_redirect_fails_is_completed(yard):
    yard.reply(b"", status=303, headers={"Location": f"{BASE}/receipt"})
    with pytest.raises(ProgramError) as caught:
        yard.route("/receipt", {}, status=404).client().run("Boat(1).update()")
    assert caught.value.completed == ["boat_update('1') on line 1"]
    assert caught.value.write_happened


# Dates.

AROUND = [datetime(2020, 3, 1) + timedelta(seconds=s) for s in (-1, 0, 86_399, 86_400)]
TIMES = {
    "sailed": [f"{moment.isoformat()}Z" for moment in AROUND],
    "logged": [moment.isoformat() for moment in AROUND],
    "pinged": [int(moment.replace(tzinfo=UTC).timestamp()) for moment in AROUND],
}
WHOLE_DAY = {
    "=": [2, 3],
    "!=": [1, 4],
    "<": [1],
    "<=": [1, 2, 3],
    ">": [4],
    ">=": [2, 3, 4],
}


@pytest.mark.parametrize("field", TIMES)
@pytest.mark.parametrize("day", ["2020-03-01", "$day", "known.day"])
def test_a_bare_date_is_its_whole_day(yard, field, day):
    yard.boats(field, *TIMES[field])
    holes = {"day": date(2020, 3, 1)} if day == "$day" else {}
    for sign, ids in WHOLE_DAY.items():
        program = f'known = {{day: "2020-03-01"}}\nBoat.filter{{{field}{sign}{day}}}'
        assert yard.ids(program, **holes) == ids, sign


def test_yesterday_today_and_tomorrow_are_whole_days(yard):
    yard.boats("sailed", datetime.now(UTC).replace(microsecond=1).isoformat())
    days = "yesterday", "today", "tomorrow"
    program = ", ".join(f"Boat.filter{{sailed={day}}}" for day in days)
    assert sum(map(len, yard.client().run(program))) == 1


def test_a_saved_programs_hole_takes_a_day_or_a_time(yard):
    programs = yard.boats("sailed", *TIMES["sailed"]).client().programs
    midnight = datetime(2020, 3, 1, tzinfo=UTC)
    assert [boat.id for boat in programs.sailed_on(when=midnight.date())] == [2, 3]
    assert [boat.id for boat in programs.sailed_on(when=midnight)] == [2]


@pytest.mark.parametrize("field", ["sailed", "logged"])
def test_a_rows_time_with_no_zone_finds_that_row(yard, field):
    moment = getattr(
        yard.boats(field, *TIMES["logged"]).client().boat.query().all()[2], field
    )
    assert yard.ids(f"Boat.filter{{{field}=$moment}}", moment=moment) == [3]
    assert yard.ids(f"Boat.filter{{{field}=2020-03-01T23:59:59}}") == [3]


def test_a_time_against_a_date_is_its_own_day(yard):
    yard.boats("built", "2020-02-29", "2020-03-01")
    early = datetime(2020, 3, 1, 1, tzinfo=timezone(timedelta(hours=9)))
    assert yard.ids("Boat.filter{built=$early}", early=early) == [2]
    assert yard.ids(f'Boat.filter{{built>="{early.isoformat()}"}}') == [2]


# Numbers that a float would round.


def test_long_numbers_are_compared_sorted_and_summed_exactly(yard):
    fees = "1.000000000000000002", "1.000000000000000001", "1", "1.0", "1e400"
    rows = ",".join(f'{{"id": {id}, "fee": {fee}}}' for id, fee in enumerate(fees, 1))
    yard.route("/boats", f"[{rows}]".encode())
    assert yard.ids("Boat.filter{fee>1.000000000000000001}") == [1, 5]
    assert yard.ids("Boat.dedupe(fee).sort(fee)") == [3, 2, 1, 5]
    [row] = yard.run("Boat.limit(2).aggregate(s=sum(fee), a=avg(fee), m=min(fee))")
    assert json.loads(dumps(row), parse_float=Decimal) == {
        "s": Decimal("2.000000000000000003"),
        "a": Decimal("1.0000000000000000015"),
        "m": Decimal("1.000000000000000001"),
    }


def test_a_sum_too_long_to_hold_is_an_error(yard):
    yard.route("/boats", b'[{"id": 1, "fee": 1}, {"id": 2, "fee": 1e999999999}]')
    assert "Boat(2)" in yard.refusal("Boat.aggregate(s=sum(fee))").message


# The tools.


@pytest.fixture
def model(folder, tmp_path):
    """Runs a program through the tools, on 30 boats of which the last is odd."""
    rows = [{"id": id, "name": "Tern", "masts": 1, "owner": 4} for id in range(1, 31)]
    rows[-1] |= {"name": "Auk", "masts": True}

    def answer(request):
        assert request.method == "GET", "no write may be sent"
        return httpx2.Response(
            200, json=rows if "boats" in request.url.path else {"id": 4}
        )

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    options = {"yard": {"token": "sesame-123", "http_client": http}}
    with Toolbox([folder], state=tmp_path, options=options) as tools:
        talk = Talk(tools, "Boat", "Owner", api="yard")

        def do(program):
            result = talk.plasm(program)
            is_waiting = not result.is_error and "run_id" not in result.facts
            return (
                talk.run(result.facts["plan_commit_ref"]) if is_waiting else result
            ).text

        yield do


def handle(text):
    return re.findall(r"`(\w*pg\d+)`", text)[-1]


@pytest.mark.parametrize("steps", ["[id]", ".sort(id)[id]"])
def test_a_page_of_a_list_whose_test_was_ignored_feeds_no_write(model, steps):
    page = handle(model(f'Boat{{name="Tern"}}{steps}'))
    assert "error" not in model(f"p = page({page})\np.limit(1)")
    assert "filter_ignored" in model(f"p = page({page})\np => Boat(_.id).delete()")


@pytest.mark.parametrize(
    "steps",
    [".sort(masts)", ".group_by(masts)", ".filter{masts!=1} => Boat(_.id).delete()"],
)
def test_a_misfit_on_a_page_is_named(model, steps):
    page = handle(model("Boat"))
    assert "`masts` of Boat(30)" in model(f"p = page({page})\np{steps}")


def test_a_pages_column_from_a_reference_can_be_tested(model):
    page = handle(model("Boat[id, owner[id]]"))
    assert "\n5\n" in model(
        f"p = page({page})\np.filter{{owner.id=4}}.aggregate(count)"
    )
