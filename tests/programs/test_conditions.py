"""`or`, `not`, `in`, paths through lists and `~*`, and the requests that they need."""

import json
import operator
import random
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import get_type_hints

import httpx2
import pytest

from plasmkit import ProgramError
from plasmkit.runtime.program import predicates
from plasmkit.tools import Toolbox
from tests.support.generate import generate_from, write_catalog
from tests.support.tools import Talk

DOMAIN = """
version: 1
http_backend: http://127.0.0.1:9
auth: {scheme: none}
values:
  text: {type: string}
  whole: {type: integer}
  number: {type: number}
  time: {type: date, value_format: rfc3339}
  stamp: {type: date, value_format: unix_sec}
  texts: {type: array, items: {value_ref: text}}
  stage: {type: select, allowed_values: [raw, fired]}
  stages: {type: select, allowed_values: [raw, fired, all]}
  potter: {type: entity_ref, target: Potter}
  free: {type: json}
  coats:
    type: json
    x-schema:
      type: array
      items:
        type: object
        properties:
          name: {type: string}
          mm: {type: integer}
          mix: {type: array, items: {type: object, properties: {of: {type: string}}}}
entities:
  Pot:
    fields:
      id: {value_ref: whole, required: true}
      name: {value_ref: text}
      size: {value_ref: whole}
      price: {value_ref: number}
      made: {value_ref: time}
      sold: {value_ref: stamp}
      tags: {value_ref: texts}
      coats: {value_ref: coats}
      misc: {value_ref: free}
      maker: {value_ref: potter}
      stage: {value_ref: stage}
      phase: {value_ref: stage}
      shelf: {value_ref: text}
      state: {value_ref: text}
      or: {value_ref: whole}
      not: {value_ref: whole}
      in: {value_ref: whole}
    relations:
      painters:
        target: Potter
        cardinality: many
        materialize: {kind: from_parent_get, path: [{key: painters}, {wildcard: true}]}
  Potter:
    id_field: login
    fields: {login: {value_ref: text, required: true}, age: {value_ref: whole}}
    relations:
      pots:
        target: Pot
        cardinality: many
        materialize: {kind: query_scoped, capability: pot_of_potter, param: by}
  Tile:
    fields: {id: {value_ref: whole, required: true}}
capabilities:
  pot_query:
    kind: query
    entity: Pot
    parameters:
      - {name: name, value_ref: text}
      - {name: stage, value_ref: stages, default: raw}
      - &phase {name: phase, value_ref: stage, default: raw}
      - {name: shelf, value_ref: text, description: Defaults to top.}
      - {name: state, value_ref: text}
      - {name: sort, value_ref: text, role: sort}
      - {name: kiln, value_ref: text}
  pot_of_potter:
    kind: query
    entity: Pot
    parameters: [{name: by, value_ref: text, required: true, role: scope}, *phase]
  pot_get: {kind: get, entity: Pot}
  pot_delete: {kind: delete, entity: Pot}
  potter_query: {kind: query, entity: Potter}
  potter_get: {kind: get, entity: Potter}
  tile_query:
    kind: query
    entity: Tile
    parameters: [{name: wall, value_ref: text, required: true, role: scope}]
"""
ROUTES = {
    "pot_query": "GET /pots",
    "pot_of_potter": "GET /potters/{by}/pots",
    "pot_get": "GET /pots/{id}",
    "pot_delete": "DELETE /pots/{id}",
    "potter_query": "GET /potters",
    "potter_get": "GET /potters/{login}",
    "tile_query": "GET /walls/{wall}/tiles",
}
SAVED = {
    "tinned": 'Pot.filter{coats.title="tin"}[id]',
    "chosen": "Pot.filter{id in $ids or not name~*$word}[id, coats[name], painters[login]]",
    "painters": "Pot.group_by(painters.login, n=count, top=max(coats.mm))",
    "shelved": "Pot{shelf in $shelves}[id]",
    "made_on": "Pot.filter{made in $days}[id]",
}
DEFAULTS = {"stage": "raw", "phase": "raw", "shelf": "top", "state": "open"}
POTTERS = [{"login": "ada", "age": 30}, {"login": "bo", "age": 50}]


class Pottery:
    """A server whose lists leave rows out by default."""

    def __init__(self, package):
        self.pots, self.sent = [], []
        http = httpx2.Client(transport=httpx2.MockTransport(self.answer))
        self.client = package.Client(http_client=http)

    def answer(self, request):
        self.sent.append(f"{request.method} {request.url.raw_path.decode()}")
        path = request.url.path
        if request.method == "DELETE":
            return httpx2.Response(204)
        if not path.endswith("/pots"):
            return httpx2.Response(
                200, json=[{"id": 1}] if "walls" in path else POTTERS
            )
        asked = (DEFAULTS | dict(request.url.params)).items()
        pots = [
            p for p in self.pots if all(v in ("all", p.get(k, v)) for k, v in asked)
        ]
        return httpx2.Response(200, content=json.dumps(pots))

    def hold(self, field, *values):
        self.pots = [{"id": id, field: value} for id, value in enumerate(values, 1)]
        return self

    def run(self, program, **holes):
        return self.client.run(program, **holes)[-1]

    def ids(self, program, **holes):
        return [row["id"] for row in self.run(program, **holes)]

    def refusal(self, program, **holes):
        with pytest.raises(ProgramError) as caught:
            self.run(program, **holes)
        assert not any(line.startswith("DELETE") for line in self.sent)
        return caught.value


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("pottery")
    mappings = {name: {"x-route": route} for name, route in ROUTES.items()}
    folder = write_catalog(root, DOMAIN, json.dumps(mappings), "pottery")
    (folder / "programs").mkdir()
    for name, text in SAVED.items():
        (folder / f"programs/{name}.plasm").write_text(text)
    return folder


@pytest.fixture(scope="module")
def package(folder):
    return generate_from(folder.parents[1], folder)


@pytest.fixture
def shop(package):
    return Pottery(package)


@pytest.fixture
def painted(shop):
    ada, bo = POTTERS
    tin = {"name": "tin", "mm": 2, "mix": [{"of": "lead"}, {"of": "sand"}]}
    shop.pots = [
        {"id": 1, "coats": [tin, {"name": "Ash", "mm": 5}], "painters": [ada, bo]},
        {"id": 2, "coats": [tin, tin], "painters": [bo], "maker": "ada"},
        {"id": 3, "coats": None, "painters": None, "maker": "bo", "tags": ["a", "b"]},
        {"id": 4, "coats": [], "painters": [bo], "maker": "bo", "tags": ["b"]},
    ]
    return shop


WORDS = ["a", "A", "ab", "Ba", "ß", "SS"]
ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
VALUES = {
    "size": lambda pot: [pot["size"]],
    "name": lambda pot: [pot["name"]],
    "coats.mm": lambda pot: [coat["mm"] for coat in pot["coats"] or ()],
    "coats.name": lambda pot: [coat["name"] for coat in pot["coats"] or ()],
}


def holds(value, sign, wanted):
    if sign in ("=", "!="):
        return (value == wanted) == (sign == "=")
    if sign == "in":
        return value in wanted
    if value is None:
        return False
    if sign == "~*":
        return wanted.casefold() in value.casefold()
    return wanted in value if sign == "~" else ORDER[sign](value, wanted)


def condition(rng, depth):
    """A test's text, how tightly it binds, and the same test in Python."""
    if depth and rng.random() < 0.8:
        word, rank = rng.choice([("or", 0), ("and", 1), ("not", 2)])
        parts = [condition(rng, depth - 1) for _ in range(1 if rank == 2 else 2)]
        texts = [text if own >= rank else f"({text})" for text, own, _ in parts]
        join = {"or": any, "and": all, "not": lambda each: not any(each)}[word]
        text = "not " * (rank == 2) + f" {word} ".join(texts)
        return text, rank, lambda pot: join(test(pot) for _, _, test in parts)
    path = rng.choice(list(VALUES))
    pool, signs = (WORDS, ["~", "~*"]) if "name" in path else ([0, 1, 2, 3], ORDER)
    sign = rng.choice(["=", "!=", "in", "not in", *signs])
    wanted = rng.choice([*pool, None] if sign == "!=" else pool)
    if "in" in sign:
        wanted = rng.sample([*pool, None], rng.randrange(4))

    def test(pot):
        plain = sign.removeprefix("not ")
        return any(holds(v, plain, wanted) for v in VALUES[path](pot)) == (
            plain == sign
        )

    return f"{path} {sign} {json.dumps(wanted)}", 2, test


def test_random_conditions_agree_with_plain_python(shop):
    rng = random.Random(21)

    def part(*names):
        values = rng.choice([*WORDS, None]), rng.choice([0, 1, 2, 3, None])
        return dict(zip(names, values, strict=True))

    for id in range(30):
        coats = [part("name", "mm") for _ in range(rng.randrange(3))]
        coats = rng.choice([coats, coats, None])
        shop.pots.append({"id": id, "coats": coats, **part("name", "size")})
    for _ in range(300):
        text, _, test = condition(rng, 3)
        expected = [pot["id"] for pot in shop.pots if test(pot)]
        assert shop.ids(f"Pot.filter{{{text}}}[id]") == expected, text


@pytest.mark.parametrize(
    ("test", "ids"),
    [
        ("or=1 or in=2", [1, 2]),
        ("not=1", [1]),
        ("not not=1", [2, 3]),
        ("not in=1", [2, 3]),
        ("not in [1, 3]", [1, 3]),
        ("not not in [1]", [2, 3]),
        ("in not in (1, 3)", [2]),
        ("not in in [1]", [2, 3]),
        ("id==1 || !(id<>3) && id>0", [1, 3]),
        ("(id=1, id=2) OR id=3", [3]),
    ],
)
def test_keywords_can_be_fields_and_have_other_spellings(shop, test, ids):
    shop.pots = [dict.fromkeys(["id", "or", "not", "in"], n) for n in (1, 2, 3)]
    assert shop.ids(f"Pot{{{test}}}[id]") == ids


def test_deep_nesting_is_refused(shop):
    assert shop.refusal("Pot{" + "not (" * 5000).code == "syntax"
    shop.hold("size", 1, 2)
    assert shop.ids("Pot{" + "not " * 5001 + "size=1}") == [2]
    assert shop.ids("Pot{" + "id=9 or not (" * 62 + "size=1" + ")" * 62 + "}") == [1]


@pytest.mark.parametrize(
    ("test", "ids"),
    [
        ('coats.mix.of="sand"', [1, 2]),
        ('coats.name~*"ASH"', [1]),
        ('coats~*{name="ash"}', [1]),
        ('tags~*"A"', [3]),
        ('tags="b"', [3, 4]),
        ('tags in ["a", "c"]', [3]),
        ('tags not in ["b"]', [1, 2]),
        ('painters.login="ada"', [1]),
        ("not painters.age>40", [3]),
        ("maker in painters.login", [4]),
        ("maker not in painters", [1, 2, 3]),
        ('"tin" in coats.name', [1, 2]),
        ("painters=null", [3]),
        ("painters!=[]", [1, 2, 4]),
        ("coats=[]", [3, 4]),
    ],
)
def test_a_test_through_a_list(painted, test, ids):
    assert painted.ids(f"Pot{{{test}}}[id]") == ids
    assert painted.sent == ["GET /pots"]


def test_columns_and_values_through_lists(painted):
    assert painted.run("Pot.filter{id in [1, 3]}[coats[mm], painters[login]]") == [
        {"coats.mm": [2, 5], "painters.login": ["ada", "bo"]},
        {"coats.mm": [], "painters.login": []},
    ]
    assert painted.run(
        "Pot.limit(1) => {of: _.coats.mix.of, by: _.painters.login}"
    ) == [{"of": ["lead", "sand"], "by": ["ada", "bo"]}]
    assert painted.ids("Pot[id, coats[mm]].filter{coats.mm>4}") == [1]


@pytest.mark.parametrize(
    ("steps", "rows"),
    [
        ("group_by(painters.login, n=count).sort(n, desc)", [["bo", 3], ["ada", 1]]),
        ("group_by(coats.name)", [["Ash", 1], ["tin", 2]]),
        ('group_by(coats.name).filter{coats.name="tin"}', [["tin", 2]]),
        ("group_by(each(tags))", [["a", 1], ["b", 2]]),
        ("aggregate(t=sum(coats.mm), m=max(painters.age))", [[11, 50]]),
    ],
)
def test_elements_are_grouped_and_summed(painted, steps, rows):
    assert [list(row.values()) for row in painted.run(f"Pot.{steps}")] == rows


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("Pot.sort(coats.mm)", "bad_transform"),
        ("Pot.group_by(coats.name, t=sum(coats.mm))", "bad_transform"),
        ("Pot.group_by(each(name))", "bad_transform"),
        ('Pot{size in ["big"]}', "type_mismatch"),
        ('Pot{coats in ["tin"]}', "type_mismatch"),
        ('Pot{coats.mm="thick"}', "type_mismatch"),
        ("Pot{name in coats}", "type_mismatch"),
        ("Pot{name in size}", "type_mismatch"),
        ("Pot{size in 3}", "type_mismatch"),
        ("Pot{size~*3}", "bad_operator"),
        ("Pot{id in nobody.id}", "bad_label"),
        ("p = Potter\nPot{id in p}", "type_mismatch"),
        ("p = Pot\nPot{made in p.size}", "type_mismatch"),
        ('Pot{kiln="a" or size=1}', "bad_operator"),
        ('Pot{not shelf="top"}', "bad_operator"),
        ('Pot{shelf!="top"}', "bad_operator"),
    ],
)
def test_a_wrong_test_sends_nothing(shop, program, code):
    assert (shop.refusal(program).code, shop.sent) == (code, [])


@pytest.mark.parametrize(
    ("field", "values", "test", "ids"),
    [
        ("size", [10**20, 10**20 + 1, "7"], f"in [{10**20 + 1}, 7]", [2, 3]),
        ("price", [0.1, 1, 1e23], "in [0.10000000000000000001, 1.0, 1e23]", [2, 3]),
        ("size", [1, None], "in [null]", [2]),
        ("size", [1, None], "not in [1]", [2]),
        ("misc.a", [{"a": "7"}, {"a": 8}, {"a": [9, 7]}], "in [7]", [1, 3]),
        ("misc.a", [[{"a": 1}, {"a": 2}], [], None], "=2", [1]),
        (
            "made",
            [
                "2030-01-01T23:00:00Z",
                "2030-01-01T23:00:00-02:00",
                "2030-01-05T01:00:00Z",
            ],
            "in [2030-01-01, 2030-01-05T02:00:00+01:00]",
            [1, 3],
        ),
    ],
)
def test_in_compares_as_equality_does(shop, field, values, test, ids):
    shop.hold(field.split(".")[0], *values)
    assert shop.ids(f"Pot{{{field} {test}}}[id]") == ids


@pytest.mark.parametrize(
    ("field", "bad", "test"),
    [
        ("size", "big", "size not in [1]"),
        ("size", "big", "not (size=1 or id=7)"),
        ("coats", [{"mm": "thick"}], "not coats.mm=1"),
        ("coats", "tin", "not coats.mm=1"),
        ("misc", {"a": {}}, "misc.a not in [1]"),
        ("size", "big", "id not in all.size"),
    ],
)
def test_a_value_that_does_not_convert_stops_a_write(shop, field, bad, test):
    shop.hold(field, None, bad)
    error = shop.refusal(f"all = Pot\nPot{{{test}}} => _.delete()")
    assert error.code == "type_mismatch" and "Pot(2)" in error.message


def test_in_takes_labels(painted):
    assert painted.ids("old = Potter.filter{age>40}\nPot{maker in old}") == [3, 4]
    assert painted.ids("few = [2, 4]\nPot{id not in few}") == [1, 3]
    assert painted.ids("all = Pot\nPot{id in all.coats.mm}") == [2]
    assert painted.ids("all = Pot\nPot{maker not in all.maker}") == [1]
    painted.pots = [{"id": 1, "made": "1970-01-01T01:01:00+01:00", "sold": 60}]
    assert painted.ids("all = Pot\nPot{made in all.sold}") == [1]


def test_in_does_not_compare_each_pair(shop, monkeypatch):
    compared, equal = [], predicates._equal
    monkeypatch.setattr(
        predicates, "_equal", lambda *a: compared.append(a) or equal(*a)
    )
    shop.hold("misc", *({"a": n} for n in range(500)))
    assert len(shop.ids("all = Pot\nPot{misc.a in all.id}")) == 499
    assert len(compared) <= 500 and shop.sent == ["GET /pots"]


def test_an_unset_hole_drops_its_test_unless_the_rows_are_written_to(shop):
    shop.hold("size", 1, 2, 3)
    assert shop.ids("Pot{size=1 or size in $more}") == [1]
    assert shop.ids("Pot{size not in $less, kiln in $kilns}") == [1, 2, 3]
    assert shop.ids("Pot{size in $sizes}", sizes=[]) == []
    for test in "size not in $x", "kiln in $x", "size=1 or size=$x":
        assert shop.refusal(f"Pot{{{test}}} => _.delete()").code == "missing_argument"
    assert shop.refusal("Pot{size not in $x}", x=None).code == "type_mismatch"


@pytest.mark.parametrize(
    ("field", "values", "test", "ids", "queries"),
    [
        ("stage", "raw fired", "not stage=raw", [2], "?stage=all"),
        ("stage", "raw fired", "stage!=raw", [2], "?stage=all"),
        (
            "phase",
            "raw fired",
            "phase=fired or id=1",
            [1, 2],
            " ?phase=raw ?phase=fired",
        ),
        (
            "shelf",
            "top low x",
            'shelf in ["top", "low"]',
            [1, 2],
            "?shelf=top ?shelf=low",
        ),
        ("shelf", "top low", 'shelf="low" or shelf="low"', [2], "?shelf=low"),
        ("state", "open shut", 'state="shut" or id=1', [1, 2], " ?state=shut"),
        ("kiln", "a b c", 'kiln in ["c", "a"]', [3, 1], "?kiln=c ?kiln=a"),
        ("name", "a b", 'name="b" or id=1', [1, 2], ""),
        ("name", "a b", 'name="b" and id>0', [2], "?name=b"),
    ],
)
def test_a_parameter_loses_no_rows(shop, field, values, test, ids, queries):
    assert shop.hold(field, *values.split()).ids(f"Pot{{{test}}}") == ids
    assert shop.sent == [f"GET /pots{query}" for query in queries.split(" ")]


def test_a_hop_and_a_scope_are_read_for_each_value(shop):
    shop.hold("phase", "raw", "fired")
    assert shop.ids("Potter.limit(1).pots{not phase=raw}") == [2]
    assert shop.ids("walls = Potter\nTile{wall in walls.login}") == [1, 1]
    assert shop.sent[-2:] == ["GET /walls/ada/tiles", "GET /walls/bo/tiles"]


def test_a_server_that_ignores_the_values_causes_no_wrong_write(shop):
    shop.hold("shelf", "top", "low").run('Pot{shelf in ["all", "low"]} => _.delete()')
    assert [line for line in shop.sent if "DELETE" in line] == ["DELETE /pots/2"]


def test_saved_programs_are_typed(painted):
    programs = painted.client.programs
    [pot] = programs.chosen(ids=[1])
    assert list(pot.model_dump().values()) == [1, ["tin", "Ash"], ["ada", "bo"]]
    assert "[int]" in str(get_type_hints(programs.chosen)["ids"])
    ranks = [list(row.model_dump().values()) for row in programs.painters()]
    assert ranks == [["ada", 1, 5], ["bo", 3, 5]]
    painted.hold("shelf", "top", "low")
    assert [pot.id for pot in programs.shelved(shelves=["low"])] == [2]
    assert [pot.id for pot in programs.shelved()] == [1]
    painted.hold("made", *(f"2030-01-0{day}T09:00:00Z" for day in (1, 2, 3)))
    days = [date(2030, 1, 1), datetime(2030, 1, 2, 8, tzinfo=UTC)]
    assert [pot.id for pot in programs.made_on(days=days)] == [1]
    assert painted.hold("price", 0.5).ids("Pot{price in $p}", p=[Decimal("0.5")]) == [1]


def test_each_row_can_look_in_its_own_lists(painted):
    painted.pots[0]["phase"] = "fired"
    found = "all.filter{login in _.painters.login or age<0}.aggregate(n=count).n"
    rows = painted.run("all = Potter\nPot{id>1} => {n: " + found + "}")
    assert rows == [{"n": 1}, {"n": 0}, {"n": 1}]
    found = "_.pots{not phase=raw, id in few}[id]"
    rows = painted.run("few = [1, 2]\nPotter.limit(1) => {pots: " + found + "}")
    assert rows == [{"pots": [{"id": 2}, {"id": 1}]}]
    rows = painted.run(
        "all = Pot\nPotter => {pots: all.filter{_.login in painters}[id]}"
    )
    assert rows == [{"pots": []}, {"pots": [{"id": 2}, {"id": 4}]}]


@pytest.mark.parametrize(
    ("test", "ids"),
    [
        ("by=[]", [3]),
        ("twins!=[]", [3, 4]),
        ("coats=[]", [3, 4]),
        ('by="ada"', [1]),
        ("twins.id=4", [3]),
    ],
)
def test_derived_lists_are_tested_like_any(painted, test, ids):
    twins = "all.filter{maker=_.maker, maker!=null, id!=_.id}[id]"
    row = f"{{id: _.id, by: _.painters.login, coats: _.coats, twins: {twins}}}"
    assert painted.ids(f"all = Pot\nx = all => {row}\nx.filter{{{test}}}") == ids


@pytest.fixture
def talk(folder, shop, tmp_path):
    http = httpx2.Client(transport=httpx2.MockTransport(shop.answer))
    options = {"pottery": {"http_client": http}}
    with Toolbox([folder], state=tmp_path, options=options) as tools:
        yield Talk(tools, "Pot", "Potter", api="pottery")


@pytest.mark.parametrize(
    "program",
    [
        'Pot{shelf in ["top", "low"]}[id]',
        "all = Potter\nPot.filter{id<0 or not maker in all.login}[id]",
    ],
)
def test_the_tools_page_through_every_row(shop, talk, program):
    shop.hold("shelf", *["top"] * 30, *["low"] * 10 * ("low" in program))
    first = talk.plasm(program).text
    rest = talk.run(re.search(r"\bpg\d+", first)[0]).text
    ids = re.findall(r"(?m)^\d+$", f"{first}\n{rest}")
    assert list(map(int, ids)) == [pot["id"] for pot in shop.pots]


def test_a_plan_shows_its_conditions_and_each_request(talk):
    text = talk.dry_run('Pot{shelf in ["top", "low"], id=1 or not size in [2]}').text
    assert 'shelf=each of ["top", "low"]' in text
    assert "(id=1 or not size in [2])" in text


@pytest.mark.parametrize(
    ("test", "noted"),
    [('name~"a"', True), ('not name~"a"', True), ('name~"a" or id=2', False)],
)
def test_a_miss_by_case_is_noted_if_it_changes_the_rows(shop, talk, test, noted):
    shop.hold("name", "a", "A", "b")
    assert ("~*" in talk.plasm(f"Pot{{{test}}}[id]").text) == noted


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ('Pot{kiln in ["a", "b"], sort="size"}.limit(1)', "`.sort(field)`"),
        ('Pot.filter{not coats.title="tin"} => _.delete()', "declares no member"),
        ("a = Pot\nPot.filter{name not in a.coats.title}", "declares no member"),
        ("a = Pot.limit(1)\nPot.filter{size=a.size * 2} => _.delete()", "gave null"),
        (
            "a = Pot.limit(1) => {n: _.size + 1}\nPot.filter{id!=a.n} => _.delete()",
            "gave null",
        ),
    ],
)
def test_what_would_give_the_wrong_rows_is_refused(shop, program, said):
    assert said in str(shop.hold("size", None, 2).refusal(program))


def test_an_undeclared_member_can_be_quoted(shop):
    shop.hold("coats", [{"title": "tin"}], [])
    assert shop.ids('Pot.filter{coats."title"="tin"}') == [1]


def test_a_saved_program_needs_no_quotes_for_an_undeclared_member(shop):
    shop.hold("coats", [{"title": "tin"}], [])
    assert [row.id for row in shop.client.programs.tinned()] == [1]


@pytest.mark.parametrize(
    ("program", "noted"),
    [
        ('Pot{state!="open"}', True),
        ('Pot{not state="open"}', True),
        ('Pot{state="shut" or state not in ["open"]}', True),
        ("Pot{not phase=raw}", False),
        ('Pot.sort(id).filter{stage="fired"} => _.delete()', True),
        ("Pot.group_by(state)", True),
        ("Potter => {n: _.pots.filter{phase=fired}.id}", True),
        ("Pot{stage=all}.group_by(stage)", False),
        ('Pot{state in ["open", "shut"]}', False),
        ('Pot.filter{name="a"}', False),
    ],
)
def test_the_tools_say_when_a_default_may_hide_rows(talk, program, noted):
    result = talk.plasm(program)
    assert not result.is_error and ("was not sent" in result.text) == noted


def test_corrections_fit_the_place_of_the_error(talk):
    assert 'Pot.filter{coats.name="x"}' in talk.plasm('Pot.filter{coats.nam="x"}').text
    assert "step" not in talk.plasm("Pot => {x: _.delete()}").text
