"""What a saved program takes."""

import inspect
from datetime import UTC, datetime

import pytest

from plasmkit import OMIT, ArgumentError


def test_holes_are_keywords_that_default_to_omit(nursery):
    parameters = inspect.signature(nursery.Client().programs.tallest).parameters
    assert [(p.name, p.kind, p.default) for p in parameters.values()] == [
        ("kind", inspect.Parameter.KEYWORD_ONLY, OMIT),
        ("how_many", inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty),
    ]


def test_an_omitted_hole_is_not_sent_and_none_is_null(programs, fake):
    programs.sow(name="Rue", other=1)
    programs.sow(name="${x} $y", tags=("a",), when=None, size={"across": 2}, other=1)
    assert [call.arguments for call in fake.calls[::2]] == [
        {"name": "Rue"},
        {"name": "${x} $y", "tags": ["a"], "sownAt": None, "size": {"across": 2}},
    ]


def test_a_required_hole_takes_none_if_its_place_is_nullable(programs, fake):
    programs.mark(plant=1, note=None, side="a", depth=None)
    at = {"side": "a", "depth": None}
    assert fake.calls[-1].arguments == {"id": 1, "note": None, "at": at}


def test_a_row_stands_for_its_id_in_every_use(programs, nursery, fake):
    fake.set_rows("plant_query", [{"id": n, "height": n} for n in (4, 5, 6)])
    found = programs.twice(id=nursery.models.Plant(id=5, name="Rue"))
    assert [row.id for row in found.result_2] == [4]
    assert {"id": 5} in [call.arguments for call in fake.calls]
    for program in programs.grown_by, programs.reverse:
        program(grower=nursery.models.Grower(id="ash", name="Ash Farm"))
        assert fake.calls[-1].arguments == {"grower": "ash"}


def test_objects_and_variants(programs, nursery, fake):
    water = nursery.models.PlantFeedWater(litres=2)
    programs.feed(plant=1, where={"side": "north"}, first=water)
    assert fake.calls[-1].arguments == {
        "id": 1,
        "where": {"side": "north"},
        "with": [{"by": "water", "litres": 2}],
    }


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("tallest", {"how_many": "3"}, "programs.tallest: `how_many`: expected an int"),
        ("tallest", {"how_many": -1}, "`how_many`"),
        ("tallest", {"how_many": None}, "`how_many`: it cannot be None"),
        ("tallest", {"how_many": OMIT}, "`how_many`: it is required"),
        ("whole", {"over": None}, "`over`: it cannot be None"),
        ("sow", {"name": None, "other": 1}, "`name`: it cannot be None"),
        ("mark", {"plant": 1, "note": "a", "side": None, "depth": 1}, "`side`"),
        ("twice", {"id": 1, "kind": "weed"}, "`kind`: expected one of"),
        ("sow", {"name": "a", "other": 1, "tags": "a"}, "`tags`: expected a list"),
        ("sow", {"name": "a", "other": 1, "when": datetime(2030, 1, 1)}, "time zone"),
        ("sow", {"name": "a", "other": 1, "size": {"across": "x"}}, "`size`"),
        ("sow", {"name": "a", "other": datetime.now(UTC)}, "`other`"),
        ("bed", {"row": "..", "id": 1}, "programs.bed: .*row"),
    ],
)
def test_a_wrong_argument_sends_nothing(name, keywords, message, programs, fake):
    with pytest.raises(ArgumentError, match=message):
        getattr(programs, name)(**keywords)
    assert fake.calls == []


def test_another_entitys_row_is_refused(programs, nursery):
    with pytest.raises(ArgumentError, match="`plant`"):
        programs.uproot(plant=nursery.models.Bed(row="a", id=1))


def test_awkward_names(programs):
    assert len(programs.list(self_=0, models=1)) == 1
    assert programs.n_2nd_größe(class_="ash").name


def test_options_reach_programs(nursery, fake):
    client = nursery.Client(http_client=fake.http_client())
    client.programs.one(plant=1)
    client.with_options(headers={"X-Tag": "a"}).programs.one(plant=1)
    assert [call.request.headers.get("X-Tag") for call in fake.calls] == [None, "a"]
