"""Programs over several catalogs, in a session's symbols."""

import pytest

from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope, Symbols

SYMBOLS = Symbols(
    entities={
        "e1": ("museum", "Work"),
        "e2": ("museum", "Artist"),
        "e3": ("annex", "Work"),
        "e4": ("annex", "Artist"),
        "e5": ("garden", "Plant"),
    },
    methods={"m1": ("museum", "work_note"), "m2": ("museum", "work_query")},
    names={"p1": "title", "p2": "name", "p3": "artist_id", "p4": "text", "p5": "year"},
    relations={
        "r1": ("museum", "Artist", "works"),
        "r2": ("museum", "Work", "artist_id"),
    },
    taught=True,
)


@pytest.fixture(scope="module")
def session(museum, garden):
    catalog = museum.catalogs["museum"]
    catalogs = [garden, catalog, catalog | {"id": "annex"}]
    return Scope(catalogs, SYMBOLS, SYMBOLS.entities.values())


@pytest.mark.parametrize(
    ("symbols", "names"),
    [
        ("e2.r1{p5>1}.p3", "e2.works{year>1}.artist_id"),
        (
            "e1.sort(p3.p2).dedupe(r2.p2)",
            "e1.sort(artist_id.name).dedupe(artist_id.name)",
        ),
        ("e1.group_by(p1, t=sum(p5))", "e1.group_by(title, t=sum(year))"),
        ("e1 => _.m1(p4='${_.p1} p1')", "e1 => _.note(text='${_.title} p1')"),
        ("e2.^e1", "e2.^Work"),
    ],
)
def test_symbols_and_names_give_the_same_steps(steps, session, symbols, names):
    assert steps(symbols, session) == steps(names, session)


def test_a_plan_is_described_in_symbols(steps, session):
    assert steps(
        "a = e1{year>1}.artist_id.works\na => _.note(text=_.title)", session
    ) == [
        "query e1.m2()",
        "filter p5>1 ← 01",
        "hop .r2 ← 02",
        "a hop .r1 ← 03",
        "for_each e1(_.id).m1(p4=_.p1) ← a",
    ]


def test_results_use_names_and_templates_also_the_symbols_projected(server, session):
    server.scope = session
    server.routes["/works/1"] = {"id": 1, "title": "Dusk"}
    found = server.run("a = e1(1)[p1]\nt = a <<T\n{{ a.p1 }} {{ a.title }}\nT\na, t")
    assert found == [[{"title": "Dusk"}], [{"content": "Dusk Dusk"}]]


def test_a_column_of_the_programs_own_may_look_like_a_symbol(server, session):
    server.scope = session
    assert server.run("a = [{p1: 2}, {p1: 1}]\na.sort(p1)[p1]") == [
        [{"p1": 1}, {"p1": 2}]
    ]


def test_values_cross_catalogs_and_steps_stay_in_their_own(server, session):
    server.scope = session
    server.routes["/annex/works/1"] = {"id": 1, "title": "Dusk", "artist_id": "ann"}
    server.routes["/annex/artists/ann"] = {"id": "ann", "name": "Ann"}
    [[row]] = server.run(
        "w = e3(1)\nd = {who: w.artist_id}\n"
        "made = w => e5.create(name=_.artist.name, keeper=_.artist_id)\n"
        "d.filter{who=$who}",
        who="ann",
    )
    assert row == {"who": "ann"}
    assert server.sent == [
        "GET /annex/works/1",
        "GET /annex/artists/ann",
        "POST /garden/plants",
    ]
    assert server.bodies == [{"name": "Ann", "keeper": "ann"}]


@pytest.mark.parametrize(
    ("text", "code", "correction"),
    [
        ("a = e4(x)\ne1.create(p3=a)", "type_mismatch", "`e2(...)`"),
        ("e4(x).^e1", "not_navigable", ""),
        ("e1.r1", "unknown_field", "`r2`"),
        ("e3[r2.p2]", "unknown_field", "`p3`"),
        ("e1[p9]", "unknown_symbol", "catalog's own name"),
        ("e1[titel]", "unknown_field", "`p1`"),
        ("e1[p1].sort(p5)", "unknown_field", "Add `p5`"),
        ("e1.room", "unknown_entity", "Add `Room`"),
        ("e1[room.seats]", "unknown_entity", "Add `Room`"),
    ],
)
def test_faults(refusal, session, text, code, correction):
    error = refusal(text, session)
    assert error.code == code
    assert correction in error.correction


def test_a_hop_belongs_to_its_receivers_catalog(session):
    nodes = compile_program("e3.artist_id.works[notes]", session)["nodes"]
    assert [node["catalog"] for node in nodes] == ["annex"] * 4
