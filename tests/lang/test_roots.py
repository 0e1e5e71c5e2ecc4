"""What a plan promises of its results, from which their models are generated."""

import pytest

from plasmkit.lang.compiler import compile_program


def last_root(text, scope):
    return compile_program(text, scope)["roots"][-1]


def columns(root):
    """Each column as `name: type`, with `?` unless every row has it."""
    if root["columns"] is None:
        return None
    return ", ".join(
        f"{name}: {c['type'] and c['type']['type']}{'' if c['always'] else '?'}"
        for name, c in root["columns"].items()
    )


@pytest.mark.parametrize(
    ("text", "cardinality"),
    [
        ("Work", "many"),
        ("Work(1)", "one"),
        ("Work(1).sort(year).dedupe().limit(5)", "one"),
        ("Work(1).filter{year>1}", "optional"),
        ("Work(1).limit(0)", "optional"),
        ("Work(1).limit($n)", "optional"),
        ("Work.limit(1)", "optional"),
        ("Work.limit($n)", "many"),
        ("Work.singleton()", "one"),
        ("Work.aggregate(count)", "one"),
        ("Work.group_by(year)", "many"),
        ("Work(1).group_by(year)", "one"),
        ("Work(1).artist_id", "optional"),
        ("Work.artist_id", "many"),
        ("Artist(a).works", "many"),
        ("Work(1).^Plaque", "one"),
        ("Work.create()", "optional"),
        ("Work(1).delete()", "none"),
        ("Work => _.delete()", "none"),
        ("Work => Work.create()", "many"),
        ("Work(1) => Work.create()", "optional"),
        ("Work(1) => 1", "one"),
        ("Work.limit(1) => 1", "optional"),
        ("Work <<T\nT", "one"),
        ("a = {}", "one"),
        ("a = null", "one"),
        ("a = [1]", "many"),
        ("a = $x", "many"),
    ],
)
def test_cardinality(museum, text, cardinality):
    assert last_root(text, museum)["cardinality"] == cardinality


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Review", "id: integer, work: ref?, by: ref?, about: ref?"),
        ("Review(1)", "id: integer, work: ref, by: ref?, about: ref?"),
        ("Review.sort(work)", "id: integer, work: ref, by: ref?, about: ref?"),
        ("Work[image, year, id]", "image: string, year: integer?, id: integer"),
        (
            "Work[artist[name], meta.a, room]",
            "artist.name: string?, meta.a: None?, room: ref?",
        ),
        (
            "Work.aggregate(count, y=sum(year), p=sum(price), a=avg(id), m=min(title))",
            "count: integer, y: integer, p: number, a: number?, m: string?",
        ),
        (
            "Work.group_by(title, year, a=avg(id), b=max(bought), i=max(id))",
            "title: string, year: integer?, a: number, b: date?, i: integer",
        ),
        (
            "Work => {t: _.notes, s: '${_.year}', d: _.bought, n: 1.5, h: $h, l: [1]}",
            "t: string, s: string, d: date?, n: number, h: None?, l: array",
        ),
        ("Work[id, year] => _", "id: integer, year: integer?"),
        ("Work => _.tags", "value: array?"),
        ("Work => _.meta", None),
        (
            "a = [{n: 1, k: 'a', z: null}, {n: 2.5, z: true}]",
            "n: number, k: string?, z: boolean?",
        ),
        ("a = [1, 'b']", "value: None"),
        ("w = Work(1)\na = w.tags", "value: string?"),
        ("a = $x", None),
        ("Work <<T\nT", "content: string"),
        ("Work(1).delete()", ""),
        ("page(pg1)", None),
    ],
)
def test_columns(museum, text, expected):
    assert columns(last_root(text, museum)) == expected


def test_a_root_tells_its_label_entity_and_page_size(museum):
    text = "a = Work.page_size(5).limit(9)\na[title], a.group_by(id), Artist"
    roots = compile_program(text, museum)["roots"]
    assert [
        (r["label"], r["entity"], r["projected"], r["page_size"]) for r in roots
    ] == [
        ("a", ["museum", "Work"], True, 5),
        (None, None, True, 5),
        (None, ["museum", "Artist"], False, None),
    ]
