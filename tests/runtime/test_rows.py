"""Rows whose types never lie."""

import copy
import pickle
from datetime import UTC, date, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

import plasmkit
from plasmkit import DecodeError, FieldError, NotFound, Reply
from tests.support.scripted import Script

HIVE = {"id": 7, "name": "Linden"}
FULL = HIVE | {
    "state": "dozing",
    "weight": 40,
    "seen": "2026-03-01T09:30:00.1234567Z",
    "built": "2020-05-17",
    "fed": 1772357400250,
    "tags": ["a"],
    "site": {"town": "Ås"},
    "extra": {"a": None},
    "undeclared": 1,
}


def test_values_take_their_catalog_types(api, client):
    api.reply(FULL)
    hive = client.hive.get(7)
    assert hive.model_dump() == HIVE | {
        "state": "dozing",
        "weight": 40.0,
        "active": None,
        "seen": datetime(2026, 3, 1, 9, 30, 0, 123456, UTC),
        "built": date(2020, 5, 17),
        "fed": datetime(2026, 3, 1, 9, 30, 0, 250000, UTC),
        "tags": ["a"],
        "town": "Ås",
        "keeper_id": None,
        "extra": {"a": None},
    }
    assert type(hive.weight) is float
    assert "active" not in hive.model_fields_set
    assert plasmkit.raw(hive) == FULL
    assert plasmkit.problems(hive) == []


@pytest.mark.parametrize(
    "field, sent, value",
    [
        ("id", "7", 7),
        ("id", 7.0, 7),
        ("name", 7, "7"),
        ("weight", "1.5", 1.5),
        ("active", "false", False),
        ("fed", "1000.0019", datetime(1970, 1, 1, 0, 0, 1, 1, UTC)),
        ("built", "2020-05-17T00:00:00Z", date(2020, 5, 17)),
        ("keeper_id", {"login": "ada"}, "ada"),
    ],
)
def test_conversions_that_lose_nothing(api, client, field, sent, value):
    api.reply(HIVE | {field: sent})
    got = getattr(client.hive.get(7), field)
    assert (got, type(got)) == (value, type(value))


@pytest.mark.parametrize(
    "field, sent",
    [
        ("id", "007"),
        ("id", 7.5),
        ("name", True),
        ("name", None),
        ("weight", True),
        ("weight", 2**53 + 1),
        ("active", 1),
        ("seen", 1772357400),
        ("seen", "1772357400"),
        ("built", "2020-05-17T12:00:00Z"),
        ("fed", 10**30),
        ("tags", "a"),
        ("tags", ["a", None]),
    ],
)
def test_a_misfit_spoils_only_its_own_attribute(api, client, field, sent):
    api.reply([HIVE | {"state": "calm", field: sent}])
    [hive] = client.hive.query().all()
    with pytest.raises(FieldError) as caught:
        getattr(hive, field, "swallowed")
    assert (caught.value.field, caught.value.value) == (field, sent)
    assert hive.state == "calm"
    assert plasmkit.problems(hive) == [field]
    assert f"{field}=<FieldError: " in repr(hive)
    for dump in hive.model_dump, hive.model_dump_json:
        with pytest.raises(FieldError):
            dump()
        assert "state" in dump(exclude={field})


def test_strict_raises_at_decoding(api):
    api.reply({"id": 7})
    with pytest.raises(FieldError, match="Hive.name"):
        api.client(strict=True).hive.get(7)


def test_setting_a_field_mends_it(api, client):
    api.reply({"id": 7})
    hive = client.hive.get(7)
    assert plasmkit.problems(hive.model_copy(update={"name": "Oak"})) == []
    assert plasmkit.problems(hive) == ["name"]


@pytest.mark.parametrize("body", [FULL, FULL | {"weight": "heavy"}])
def test_rows_copy_and_pickle_whole(api, client, body):
    api.reply([body])
    [hive] = client.hive.query().all()
    for twin in copy.copy(hive), copy.deepcopy(hive), pickle.loads(pickle.dumps(hive)):
        assert twin == hive
        assert plasmkit.raw(twin) == body
        assert plasmkit.problems(twin) == plasmkit.problems(hive)


def test_rows_compare_by_their_fields(api, client, apiary):
    api.reply(FULL, HIVE)
    full, plain = client.hive.get(7), client.hive.get(7)
    assert full.model_validate(full.model_dump()) == full != plain
    assert full.model_validate_json(full.model_dump_json()) == full
    by_hand = apiary.models.Hive(id=7, name="Linden", state=None)
    assert by_hand == plain
    assert plasmkit.raw(by_hand) is None


def test_a_written_row_does_not_keep_the_calls_secrets(api, client):
    api.reply({"hive": HIVE})
    hive = client.hive.create(name="Linden", password="hunter-two")
    assert b"hunter-two" not in pickle.dumps(hive)


@pytest.mark.parametrize("body", [{"ok": True}, {"hive": {}}, None])
def test_a_write_with_no_row_still_succeeds(api, body):
    api.reply(body)
    hive = api.client(strict=True).hive.create(name="Oak")
    assert plasmkit.raw(hive) == body
    with pytest.raises(FieldError, match="the write succeeded"):
        _ = hive.weight


def test_other_writes_give_the_reply(api, client):
    api.reply({"job": 1}, status=202, headers={"X-Job": "1"})
    reply = client.hive.delete(7)
    assert isinstance(reply, Reply)
    assert (reply.status, reply.headers["x-job"], reply.body) == (202, "1", {"job": 1})


def test_key_parts_come_from_the_call(api, client):
    api.reply([{"slot": 1}, {"slot": 2, "hive": 9}], [{"slot": "1"}])
    assert [frame.hive for frame in client.frame.query(hive=7)] == [7, 9]
    assert client.frame.query(hive=7).first().hive == 7


@pytest.mark.parametrize("body", [None, []])
def test_a_get_of_nothing_is_not_found(api, client, body):
    api.reply(body)
    with pytest.raises(NotFound):
        client.hive.get(7)


@pytest.mark.parametrize(
    "body, said",
    [
        (b"<!DOCTYPE html><p>Sign in", "HTML"),
        (b"plain words", "not JSON"),
        ({"data": []}, "no `results`"),
        ({"results": {}}, "expected a list"),
        ([{"name": "Oak"}], "has no id"),
    ],
)
def test_an_unusable_list_is_a_decode_error(api, client, body, said):
    api.reply(body)
    with pytest.raises(DecodeError, match=said):
        client.hive.query().all()


AWKWARD = st.sampled_from(
    [None, True, 7, 7.0, -0.5, 2**53 + 1, "7", "", "x", [], ["a"], [1], {}]
    + [{"town": "Ås"}, "2026-03-01", "2026-03-01t09:30:00z", "2026-03-01T09:30:00"]
    + ["2026-03-01T09:30:00+01:00", "1772357400", "2026-13-01T00:00:00Z"]
)


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(
    st.dictionaries(
        st.sampled_from([*FULL, "active", "keeper_id"]), AWKWARD, max_size=2
    )
)
def test_the_fast_and_the_slow_path_agree(apiary, changes):
    row = FULL | changes
    # A bare id is a row that only the slow path takes, and it takes the whole page.
    api = Script(apiary, "sync").reply([row], [row, 8])
    try:
        fast = api.client().hive.query().first()
    except DecodeError:
        assert not isinstance(row["id"], str | float) and type(row["id"]) is not int
        return
    slow = api.client().hive.query().first()
    assert repr(fast) == repr(slow)
    assert fast.model_fields_set == slow.model_fields_set
    assert plasmkit.raw(fast) == plasmkit.raw(slow) == row


def test_a_misfit_is_not_dumped_quietly_from_inside_something_else(api, client, apiary):
    api.reply(HIVE | {"weight": "heavy"})
    hives, adapter = [client.hive.get(7)], TypeAdapter(list[apiary.models.Hive])
    with pytest.raises(ValueError, match="Hive.weight"):
        adapter.dump_json(hives)
    assert adapter.dump_python(hives, exclude={0: {"weight"}})[0]["id"] == 7
    schema = apiary.models.Hive.model_json_schema(mode="serialization")
    assert "weight" in schema["properties"]


@pytest.mark.parametrize("wrong", [{"id": True}, {"active": "yes"}, {"fed": 1500}])
def test_a_row_built_by_hand_guesses_nothing(apiary, wrong):
    with pytest.raises(ValidationError):
        apiary.models.Hive(**HIVE | wrong)


@pytest.mark.parametrize("body", [FULL, FULL | {"id": "7"}])
def test_raw_stays_what_arrived(api, client, body):
    api.reply(body)
    hive = client.hive.get(7)
    hive.extra["a"] = 1
    plasmkit.raw(hive).clear()
    assert plasmkit.raw(hive) == body


def test_strict_says_that_the_write_succeeded(api):
    api.reply({"hive": {"id": 7}})
    with pytest.raises(
        FieldError, match=r"the write succeeded \(id 7\), but Hive.name"
    ):
        api.client(strict=True).hive.create(name="Oak")
