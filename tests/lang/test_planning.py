"""Which nodes a program becomes, and in what order."""

import pytest

from plasmkit.lang.compiler import compile_program
from plasmkit.lang.describe import describe

LIST = "query Work.query()"
WHOLE = "complete Work(_).get()"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Work", [LIST]),
        ("Work[title, meta.a.b].page_size(5)", [LIST]),
        ("Work(1)[notes]", ["get Work(1)"]),
        ("Work[notes]", [LIST, f"{WHOLE} ← 01"]),
        ("Work[image, notes]", [LIST, "complete Work(_).get-image() ← 01"]),
        ("Work[notes, title][title]", [LIST]),
        (
            "Work[notes, year].sort(year).limit(2)",
            [LIST, "sort year ← 01", "limit 2 ← 02", f"{WHOLE} ← 03"],
        ),
        (
            "Work.sort(notes, desc)[notes]",
            [LIST, f"{WHOLE} ← 01", "sort notes desc ← 02"],
        ),
        (
            "Work{artist.born>1, notes~'a', medium=oil, restorer!=null, year>2}",
            [
                'query Work.query(medium="oil")',
                "filter year>2 ← 01",
                "lookup artist_id.born ← 02",
                "filter artist.born>1 ← 03",
                f"{WHOLE} ← 04",
                'filter notes~"a", restorer!=null ← 05',
            ],
        ),
        ("Work[restorer[name]]", [LIST, f"{WHOLE} ← 01", "lookup restorer.name ← 02"]),
        ("Work.restorer", [LIST, f"{WHOLE} ← 01", "hop .restorer ← 02"]),
        ("Work[artist.TEACHER.name]", [LIST, "lookup artist_id.teacherId.name ← 01"]),
        (
            "Work[artist.name].limit(9).sort(artist.name)",
            [
                LIST,
                "limit 9 ← 01",
                "lookup artist_id.name ← 02",
                "sort artist.name ← 03",
            ],
        ),
        ("Work[notes].dedupe()", [LIST, f"{WHOLE} ← 01", "dedupe notes ← 02"]),
        ("Work[notes].aggregate(count)", [LIST, "aggregate count=count ← 01"]),
        (
            "Work.group_by(medium).aggregate(t=sum(price))",
            [LIST, "group_by medium, t=sum(price) ← 01"],
        ),
        (
            "Artist(a).works{medium=ink, year<9}",
            ['get Artist("a")', 'hop .works{medium="ink"} ← 01', "filter year<9 ← 02"],
        ),
        (
            "Room(wing=a, name=b).works{medium=ink}[notes]",
            [
                'get Room(wing="a", name="b")',
                "hop .works ← 01",
                'filter medium="ink" ← 02',
            ],
        ),
        ("Artist(a).^Work", ['query Work.by-artist(artist_id="a")']),
        ("Work(1).^Plaque", ["get Plaque(1)"]),
        ("Work.^Plaque", [LIST, "reverse Plaque(_) ← 01"]),
        ("Work.^Review", [LIST, "reverse Review.query() where work=_ ← 01"]),
        ("Work(1).delete()", ["delete Work(1).delete()"]),
        (
            "w = Work(1)\nw.delete()",
            ["w get Work(1)", "delete Work(w.id).delete() ← w"],
        ),
        (
            "Work => Work(_).note(text=_.notes)",
            [LIST, f"{WHOLE} ← 01", "for_each Work(_.id).note(text=_.notes) ← 02"],
        ),
        ("Work => _.lock()", [LIST, "for_each Work(_.id).lock() ← 01"]),
        ("Work => _.artist_id", [LIST, "derive _.artist_id ← 01"]),
        ("w = Work(1)\nx = w.artist_id", ["w get Work(1)", "x hop .artist_id ← w"]),
        ("w = Work(1)\nx = w.title", ["w get Work(1)", "x data w.title ← w"]),
        (
            "Work <<T\n{{ rows[0].title }} notes\nT",
            [LIST, 'template "{{ rows[0].title }} notes\\n" ← 01'],
        ),
        (
            "Work <<T\n{{ rows[0].notes }}\nT",
            [LIST, f"{WHOLE} ← 01", 'template "{{ rows[0].notes }}\\n" ← 02'],
        ),
        ("page(s1_pg2, limit=3)", ["page s1_pg2 limit=3"]),
    ],
)
def test_steps(steps, text, expected):
    assert steps(text) == expected


def test_one_completion_serves_every_use_of_a_label(steps):
    assert steps("a = Work\na[notes], a.sort(notes)") == [
        f"a {LIST}",
        f"{WHOLE} ← a",
        "sort notes ← 02",
    ]


def test_what_a_label_names_is_read_before_a_write_if_it_is_used_after(steps):
    bindings = "a = Work[notes]\nw = Work(1).delete()\n"
    write = "w delete Work(1).delete()"
    assert steps(bindings + "a") == [f"a {LIST}", f"a {WHOLE} ← 01", write]
    assert steps(bindings + "w") == [f"a {LIST}", write]


def test_a_field_named_after_a_write_is_read_after_it(steps):
    found = steps("a = Work\nb = a.sort(notes)\nw = Work(1).delete()\na[notes]")
    assert found[-2:] == ["w delete Work(1).delete()", f"{WHOLE} ← a"]


def test_a_group_takes_its_outputs_through_a_label_too(steps):
    found = steps("g = Work.group_by(medium)\ng.aggregate(t=max(year))")
    assert found[-1] == "group_by medium, t=max(year) ← 01"


def test_a_description_is_numbered_aligned_and_short(museum):
    text = f"old = Work{{year<1900}}\ndone = old => _.note(text='${{_.title}}\\n{'x' * 999}')"
    first, second, third = describe(compile_program(text, museum), museum)
    assert first == "01      query Work.query()"
    assert second == "02 old  filter year<1900 ← 01"
    assert third.startswith('03 done for_each Work(_.id).note(text="${_.title}\\nxxx')
    assert third.endswith('...") ← old') and len(third) < 120
