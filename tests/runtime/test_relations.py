"""Following a row's relations."""

import pickle

import pytest

from plasmkit import NotFound

HIVE = {"id": 7, "name": "Linden"}


def test_a_scoped_query_takes_the_parent_and_further_arguments(api, client, apiary):
    api.reply([{"slot": 1}])
    [frame] = client.hive.frames(apiary.models.Hive(**HIVE), full=True)
    assert (frame.hive, frame.slot) == (7, 1)
    assert api.targets == ["GET /hives/7/frames?full=true"]


def test_a_reference_field_is_followed_unless_it_is_null(api, client):
    api.reply(HIVE | {"keeper_id": "ada"}, {"login": "ada", "town": "Ås"}, HIVE)
    hive = client.hive.get(7)
    assert client.hive.keeper(hive, fetch=False).login == "ada"
    assert client.hive.keeper(hive).town == "Ås"
    assert client.hive.keeper(client.hive.get(7)) is None
    assert api.targets == ["GET /hives/7", "GET /keepers/ada", "GET /hives/7"]


def test_embedded_rows_are_fetched_in_order(api, client):
    near = list(range(20, 8, -1))
    api.route("/hives/7", HIVE | {"near": near})
    for id in near:
        api.route(f"/hives/{id}", {"id": id, "name": f"h{id}"})
    hive = pickle.loads(pickle.dumps(client.hive.get(7)))
    assert [h.id for h in client.hive.neighbours(hive, fetch=False)] == near
    assert len(api.requests) == 1
    assert [h.name for h in client.hive.neighbours(hive)] == [f"h{id}" for id in near]


def test_a_failed_fetch_fails_the_relation(api, client):
    api.route("/hives/7", HIVE | {"near": [7, 8, 7]}).route("/hives/8", {}, status=404)
    with pytest.raises(NotFound):
        client.hive.neighbours(client.hive.get(7)).all()


def test_a_listed_parent_is_read_again_if_it_does_not_say(api, client):
    api.reply([HIVE], HIVE | {"inspector": {"login": "ada"}}, {"login": "ada"})
    assert client.hive.inspector(client.hive.query().first()).login == "ada"
    assert api.targets[1:] == ["GET /hives/7", "GET /keepers/ada"]


@pytest.mark.parametrize(
    "members", [{}, *({"inspector": v} for v in (None, "", {}, False))]
)
def test_a_fetched_parent_has_the_last_word(api, client, members):
    api.reply(HIVE | members)
    assert client.hive.inspector(client.hive.get(7)) is None
    assert len(api.requests) == 1


@pytest.mark.parametrize("member, slots", [(3, []), ("http://x", []), ([2], [2])])
def test_a_count_is_not_an_embedded_row(api, client, member, slots):
    api.reply(HIVE | {"frames": member, "hive": 7})
    frames = client.hive.frames(client.hive.get(7), fetch=False)
    assert [frame.slot for frame in frames] == slots
