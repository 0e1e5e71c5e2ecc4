"""What a saved program gives."""

import copy
import pickle
from datetime import UTC, date, datetime

import httpx2
import pytest

import plasmkit
from plasmkit import FieldError, ProgramError

MARCH, APRIL = (datetime(2030, month, 1, tzinfo=UTC) for month in (3, 4))
PLANTS = [
    {"id": 1, "name": "Dill", "height": 9, "sownAt": MARCH, "grower_id": "ash"},
    {"id": 2, "name": "Sage", "height": 30, "sownAt": APRIL, "grower_id": "ash"},
    {"id": 3, "name": "Mint", "height": 3, "sownAt": None, "grower_id": None},
]


@pytest.fixture(autouse=True)
def stock(fake):
    extra = {"size": {"across": 4}, "latin": "Herba"}
    fake.set_rows("plant_query", [plant | extra for plant in PLANTS])
    fake.set_rows("grower_get", [{"id": "ash", "name": "Ash Farm"}])


def answering(programs, *bodies):
    replies = iter(bodies)
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json=next(replies)))
    kind = httpx2.Client if programs._mode == "sync" else httpx2.AsyncClient
    return programs.with_options(http_client=kind(transport=transport))


def test_columns_become_converted_attributes(programs, nursery):
    sage, dill, mint = programs.tallest(how_many=3)
    assert type(sage) is nursery.models.TallestRow
    assert sage.model_dump() == {
        "id": 2,
        "name": "Sage",
        "sown_at": APRIL,
        "grower_id": "ash",
        "size": {"across": 4},
        "species": "Herba",
        "grower_name": "Ash Farm",
    }
    assert (sage.size.across, dill.name) == (4, "Dill")
    assert (mint.sown_at, mint.grower_name) == (None, None)
    assert plasmkit.raw(sage)["grower.name"] == "Ash Farm"


def test_formulas_and_rows_for_each_row_are_typed(programs, nursery):
    day = date(2030, 3, 11)
    dill, sage, mint = programs.rivals(factor=1.5, day=day, weeks=2, margin=1)
    assert (dill.grown, dill.days, dill.ready) == (13.5, 10, MARCH.replace(day=15))
    [taller] = dill.taller
    assert type(taller) is nursery.models.RivalsTallerRow
    assert (taller.name, taller.sown_at, sage.taller) == ("Sage", APRIL, [])
    assert (sage.first.name, sage.peers, sage.farm) == ("Dill", 2, "Ash Farm")
    assert (mint.days, mint.ready, mint.farm) == (None, None, None)


def test_whole_rows_are_the_entitys_own(programs, nursery, fake):
    client = nursery.Client(http_client=fake.http_client())
    (sage,) = programs.whole(over=10)
    assert sage == client.plant.query().all()[1]
    assert client.plant.grower(sage).name == "Ash Farm"


def test_cardinality_decides_the_result(programs, nursery, fake):
    assert type(programs.one(plant=7)) is nursery.models.Plant
    assert programs.first_name().name == "Dill"
    assert programs.uproot(plant=7) is None
    assert fake.calls[-1].capability == "plant_delete"
    fake.set_rows("plant_query", [])
    assert (programs.first_name(), programs.whole()) == (None, [])


def test_several_roots_are_attributes(programs, nursery):
    census = programs.census()
    assert type(census) is nursery.models.CensusResult
    assert [*type(census).model_fields] == ["herbs", "by_grower", "json_", "result_4"]
    assert [type(plant) for plant in census.herbs] == [nursery.models.Plant] * 3
    assert [(g.grower_id, g.n, g.last, g.top) for g in census.by_grower] == [
        ("ash", 2, APRIL, 2),
        (None, 1, None, 3),
    ]
    assert (census.json_.n, census.json_.mean) == (3, 14)
    assert census.result_4.name == "Ash Farm"


def test_derived_rows(programs):
    card = programs.cards()[0]
    assert (card.key, card.line, card.extra) == (1, "Dill!", {"a": 1})


def test_rows_of_unknown_columns_are_dicts(programs):
    assert programs.given(dict=[{"a": 1}, 2]) == [{"a": 1}, {"value": 2}]


def test_results_copy_pickle_and_survive_a_dump(programs):
    for result in programs.census(), programs.tallest(how_many=1)[0]:
        assert result == copy.deepcopy(result) == pickle.loads(pickle.dumps(result))
        assert result == type(result).model_validate(result.model_dump())


def test_a_bad_value_spoils_only_its_attribute(programs):
    reply = [{"id": "7", "sownAt": "spring"}]
    (row,) = answering(programs, reply).tallest(how_many=1)
    assert (row.id, plasmkit.problems(row)) == (7, ["name", "sown_at"])
    with pytest.raises(FieldError, match="TallestRow.sown_at.*spring"):
        _ = row.sown_at
    with pytest.raises(FieldError, match="TallestRow.name"):
        answering(programs, reply).with_options(strict=True).tallest(how_many=1)


def test_a_strict_failure_after_a_write_says_that_it_happened(programs):
    strict = answering(programs, {"id": 9}, {"id": 1}).with_options(strict=True)
    with pytest.raises(FieldError, match="writes succeeded.*plant_create"):
        strict.sow(name="Rue", other=1)


def test_a_failure_is_a_program_error(programs, fake):
    fake.set_error("plant_get", 404)
    with pytest.raises(ProgramError) as caught:
        programs.sow(name="Rue", other=1)
    error = caught.value
    assert (error.code, error.line, len(error.completed)) == ("request_failed", 2, 1)
    assert isinstance(error.__cause__, plasmkit.NotFound)


def test_a_relative_date_counts_from_the_call(programs, fake, set_clock):
    for day in MARCH, APRIL:
        set_clock(day.replace(hour=15))
        programs.sown_today()
        assert datetime.fromisoformat(fake.calls[-1].arguments["since"]) == day
