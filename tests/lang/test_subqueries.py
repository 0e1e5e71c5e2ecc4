"""Steps that run for each row, on the right of `=>`."""

import threading

import pytest

from plasmkit.errors import ProgramError
from plasmkit.lang.scope import Scope
from plasmkit.runtime.program import rows

WORKS = [
    {"id": 1, "title": "Dawn", "year": 1900, "artist_id": "ann", "tags": ["a", "b"]},
    {"id": 2, "title": "Dusk", "year": 1950, "artist_id": "ann", "tags": None},
    {"id": 3, "title": "Dawn", "year": 2000, "artist_id": "bo", "tags": ["b"]},
]
ARTISTS = [
    {"id": "ann", "name": "Ann", "born": 1910},
    {"id": "bo", "name": "Bo", "born": 1970},
    {"id": "cy", "name": "Cy", "born": 1990},
]


@pytest.fixture(autouse=True)
def museum_rows(server):
    server.routes = {"/works": WORKS, "/artists": ARTISTS}
    for artist in ARTISTS:
        own = [work for work in WORKS if work["artist_id"] == artist["id"]]
        server.routes[f"/artists/{artist['id']}"] = artist
        server.routes[f"/artists/{artist['id']}/works"] = own
    for work in WORKS:
        server.routes[f"/works/{work['id']}"] = work | {"notes": f"n{work['id'] % 2}"}


def column(server, program, **holes):
    return [row["v"] for row in server.run(program, **holes)[0]]


@pytest.mark.parametrize(
    "value, values",
    [
        ("_.works.aggregate(n=count).n", [2, 1, 0]),
        ("_.works.aggregate(n=count)", [{"n": 2}, {"n": 1}, {"n": 0}]),
        ("_.works.aggregate(n=count).n-1", [1, 0, -1]),
        ("_.works[id]", [[{"id": 1}, {"id": 2}], [{"id": 3}], []]),
        ("_.works.sort(year, desc).id", [[2, 1], [3], []]),
        ("_.works.filter{year>_.born + 35}.id", [[2], [], []]),
        ("_.works{year>_.born}.limit(1).title", ["Dusk", "Dawn", None]),
        ("_.works.limit(1)[notes]", [{"notes": "n1"}, {"notes": "n1"}, None]),
        ("_.works.tags.dedupe().value", [["a", "b"], ["b"], []]),
        ("_.works.group_by(title).title", [["Dawn", "Dusk"], ["Dawn"], []]),
        ("_.^Work.aggregate(y=max(year)).y - _.born", [40, 30, None]),
        ("_.works.filter{year=_.works.aggregate(y=max(year)).y}.id", [[2], [3], []]),
        ('"${_.works.aggregate(n=count).n} works"', ["2 works", "1 works", "0 works"]),
        ("all.filter{artist_id=_}.id", [[1, 2], [3], []]),
        ("all.filter{artist_id=_.id or year<_.born}.id", [[1, 2], [1, 2, 3], [1, 2]]),
        ("all.filter{id in _.works.id}.id", [[1, 2], [3], []]),
        ("all.filter{id in _.works.limit(1)[id].id}.id", [[1], [3], []]),
        ("all.filter{id not in _.works[id]}.id", [[3], [1, 2], [1, 2, 3]]),
        ("_.works.filter{title in all.title}.id", [[1, 2], [3], []]),
        ("all.aggregate(n=count).n", [3, 3, 3]),
    ],
)
def test_values(server, value, values):
    assert column(server, f"all = Work\nArtist => {{v: {value}}}") == values
    assert server.sent.count("GET /works") == 1


def test_steps_go_through_a_reference_and_into_a_list(server):
    assert column(server, "Work => {v: _.artist.works.aggregate(n=count).n}") == [
        2,
        2,
        1,
    ]
    assert column(server, 'Work => {v: _.tags.filter{value!="a"}.value}') == [
        ["b"],
        [],
        ["b"],
    ]


def test_steps_alone_give_their_rows_which_keep_their_identity(server):
    server.run("last = Artist => _.works.sort(year, desc).limit(1)\nlast => _.delete()")
    assert server.sent[-2:] == ["DELETE /works/2", "DELETE /works/3"]


TWINS = (
    "all = Work\nw = all => {v: _.id, twins: all.filter{title=_.title, id!=_.id}[id]}\n"
)


@pytest.mark.parametrize(
    "steps, ids",
    [
        (".filter{twins!=[]}", [1, 3]),
        (".filter{twins=[]}", [2]),
        (".filter{twins.id=3}", [1]),
        (".filter{not twins.id>0}", [2]),
        (".filter{twins~{id=1}}", [3]),
        (".sort(twins, desc)", [1, 3, 2]),
        (" => {v: _.twins.aggregate(n=count).n}", [1, 0, 1]),
        (" => {v: _.twins.id}", [[3], [], [1]]),
    ],
)
def test_derived_rows_can_be_used_by_their_lists(server, steps, ids):
    assert column(server, f"{TWINS}w{steps}") == ids


def test_a_null_list_counts_as_empty(server):
    assert server.run(
        "Work{tags!=[], id>0}.filter{tags!=[]}[id], Work.filter{tags=[]}[id]"
    ) == [
        [{"id": 1}, {"id": 3}],
        [{"id": 2}],
    ]


def test_a_template_sees_the_lists(server):
    text = (
        "{% for r in rows %}{% for t in r.twins %}{{ t.id }}{% endfor %};{% endfor %}"
    )
    assert server.run(f"{TWINS}w <<T\n{text}\nT")[0][0]["content"].strip() == "3;;1;"


def test_the_other_binding_is_completed_once(server):
    program = "all = Work\nall => {v: all.filter{notes=_.notes}.id}"
    assert column(server, program) == [[1, 3], [2], [1, 3]]
    assert len(server.sent) == 4


def test_an_equality_join_reads_each_row_a_few_times(server, monkeypatch):
    server.routes["/works"] = [
        {"id": i, "title": "t", "year": i} for i in range(1, 301)
    ]
    reads, each = [], rows.Column.each
    monkeypatch.setattr(rows.Column, "each", lambda *a: reads.append(1) or each(*a))
    program = "all = Work\nall => {v: all.filter{title=_.title, year=_.id + 1}.id}"
    assert column(server, program) == [[i] for i in range(2, 301)] + [[]]
    assert len(reads) < 300 * 6


@pytest.mark.parametrize(
    "test, ids",
    [
        ("bought=_.cleaned", [[2], [], []]),
        ("cleaned=_.bought", [[1], [], [3]]),
        ("meta.n=_.id", [[2], [1], []]),
    ],
)
def test_a_join_compares_as_a_filter_does(server, test, ids):
    server.routes["/works"] = [
        {
            "id": 1,
            "bought": "2024-01-02T12:00:00Z",
            "cleaned": "2024-01-02",
            "meta": {"n": "2"},
        },
        {
            "id": 2,
            "bought": "2024-01-01T23:00:00-05:00",
            "cleaned": "2024-01-05",
            "meta": {"n": 1.0},
        },
        {"id": 3},
    ]
    plain = "all = Work\nall => {v: all.filter{%s}.id}"
    scanned = column(server, plain % f"{test} or id<0")
    assert column(server, plain % test) == scanned and any(scanned)


def test_a_write_takes_a_count_that_was_read_before_its_first_call(server):
    server.run("Artist.limit(2) => Work.create(year=_.works.aggregate(n=count).n)")
    assert [sent.split()[0] for sent in server.sent] == ["GET"] * 3 + ["POST"] * 2
    assert server.bodies == [{"year": 2}, {"year": 1}]


def test_an_element_of_a_list_can_be_swapped(server):
    server.run('Work => Work.create(tags=_.tags.filter{value!="b"}.value + ["c"])')
    assert [body["tags"] for body in server.bodies] == [["a", "c"], ["c"], ["c"]]


def test_reads_for_each_row_keep_their_side_of_a_write(server):
    each = "a => {v: _.works[id]}"
    server.run(f"a = Artist(ann)\nb = {each}\nc = Work(1).delete()\nd = {each}")
    works = "GET /artists/ann/works"
    assert server.sent[1:] == [works, "DELETE /works/1", works]


def test_a_limit_spares_the_reads_of_later_rows(server):
    server.run("a = Artist => {v: _.works[id]}\na.limit(1)")
    assert server.sent == ["GET /artists", "GET /artists/ann/works"]


FEEDS = "a = Artist => _.works{medium=$m}\na => _.delete()"


def test_an_unset_hole_drops_its_test_unless_the_rows_feed_a_write(server):
    assert column(server, "Artist => {v: _.works{year>$y}.id}") == [[1, 2], [3], []]
    with pytest.raises(ProgramError, match=r"\$m"):
        server.run(FEEDS)


def test_a_filter_that_the_server_ignored_stops_a_write(server):
    server.routes["/artists/bo/works"] = [WORKS[2] | {"medium": "ink"}]
    with pytest.raises(ProgramError) as caught:
        server.run(FEEDS, m="oil")
    assert caught.value.code == "filter_ignored"
    assert not any(sent.startswith("DELETE") for sent in server.sent)


def test_a_whole_row_does_not_show_what_was_worked_out_for_it(server):
    program = "d = $d\nd => {n: _.a.aggregate(n=count).n, v: _}"
    assert server.run(program, d=[{"a": [1, 2]}]) == [[{"n": 2, "v": {"a": [1, 2]}}]]


@pytest.mark.parametrize(
    "right, code",
    [
        ("{v: _.delete()}", "program_shape"),
        ("{v: _.get-image().image}", "program_shape"),
        ("{v: Artist(_.artist_id)}", "program_shape"),
        ("{v: Work{year=_.year}}", "program_shape"),
        ("_.room.air()", "program_shape"),
        ("{v: _.artist.works[titel]}", "unknown_field"),
        ("{v: _.artist.works{id in _.artist.works[id, title]}}", "type_mismatch"),
        ("{v: _.title.limit(1)}", "not_navigable"),
        ("{v: _.artist.works[id] + 1}", "type_mismatch"),
        ("Work.create(year=_.artist.works[id])", "type_mismatch"),
        ("Work.create(year=_.artist.works.aggregate(n=count))", "type_mismatch"),
    ],
)
def test_faults(refusal, museum, right, code):
    assert refusal(f"Work => {right}", museum).code == code


def test_a_plan_shows_the_steps(steps):
    assert steps("Artist => {n: _.works.aggregate(n=count).n}")[1:] == [
        "for_each _ | hop .works | aggregate n=count | n ← 01",
        "derive {n=02} ← 02",
    ]


def test_reads_for_each_row_count_against_the_budget(server):
    program = "Artist => {v: _.works.aggregate(n=count).n}"
    server.max_requests = 4
    assert column(server, program) == [2, 1, 0]
    server.max_requests = 3
    with pytest.raises(ProgramError) as caught:
        server.run(program)
    assert caught.value.code == "budget_exceeded"


def test_reads_for_each_row_overlap(server):
    class Routes(dict):
        def get(self, path):
            if path.endswith("/works"):
                together.wait()
            return self[path]

    together = threading.Barrier(3, timeout=20)
    server.routes = Routes(server.routes)
    assert column(server, "Artist => {v: _.works.id}") == [[1, 2], [3], []]


def test_a_join_can_span_catalogs(server, museum, garden):
    server.scope = Scope([garden, museum.catalogs["museum"]])
    server.routes["/garden/gardeners/ann"] = {"handle": "ann", "town": "Dusk"}
    program = "all = Work\nGardener(ann) => {v: all.filter{artist_id=$a, title!=_.town}[artist_id]}"
    assert column(server, program, a="bo") == [[{"artist_id": "bo"}]]
