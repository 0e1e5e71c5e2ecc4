"""Each method reaches its own capability, with everything that it was given."""

import pytest

from plasmkit import ArgumentError
from tests.wire.spell import cap, entity, http, ids, rows, var

INPUT = var("input")
PAGING = {"params": {"page": {"counter": 1, "step": 1}}}

CATALOG = {
    "entities": {
        "Hive": entity("id:int name", primary_read="hive_get"),
        "Yard": entity("plot town", key_vars=["town", "plot"]),
    },
    "capabilities": {
        "hive_get": cap("get", "Hive", http("GET hives/{id}")),
        "hive_history": cap("get", "Hive", http("GET history/{id}")),
        "hive_query": cap("query", "Hive", http("GET hives", pagination=PAGING)),
        "hive_ranked": cap(
            "query",
            "Hive",
            http("GET ranked?sort"),
            [{"name": "sort", "value_ref": "str", "role": "sort"}],
        ),
        "hive_search": cap("search", "Hive", http("GET search?q"), "q!"),
        "hive_guess": cap("search", "Hive", http("GET guess?q"), "q!"),
        "hive_create": cap(
            "create",
            "Hive",
            http("POST hives", body=INPUT),
            "name! frames:int! tags:strs extra:json",
        ),
        "hive_catch": cap("create", "Hive", http("POST swarms", body=INPUT), "name!"),
        "hive_update": cap(
            "update", "Hive", http("PUT hives/{id}", body=INPUT), "name"
        ),
        "hive_rename": cap(
            "update", "Hive", http("PUT names/{id}", body=INPUT), "name"
        ),
        "hive_delete": cap("delete", "Hive", http("DELETE hives/{id}?why"), "why"),
        "hive_burn": cap("delete", "Hive", http("DELETE fires/{id}?why"), "why"),
        "hive_feed": cap("action", "Hive", http("POST feed/{id}?grams"), "grams:int"),
        "hive_count": cap("action", "Hive", http("POST counts")),
        "yard_get": cap("get", "Yard", http("GET yards/{town}/{plot}")),
    },
}


def test_capabilities_of_one_kind_stay_apart_and_drop_no_argument(api, client):
    one, hive = {"id": 1}, client.hive
    api.reply(one, one, [], [], [], one, one, one, b"", b"", b"")
    hive.get(1), hive.history(1)
    hive.ranked(sort="age").all(), hive.search(q="a").all(), hive.guess(q="a").all()
    hive.catch(name="a"), hive.update(1, name="a"), hive.rename(1, name="a")
    hive.delete(1, why="old"), hive.burn(1, why="ill"), hive.feed(1, grams=5)
    assert api.targets == [
        "GET /hives/1",
        "GET /history/1",
        "GET /ranked?sort=age",
        "GET /search?q=a",
        "GET /guess?q=a",
        "POST /swarms",
        "PUT /hives/1",
        "PUT /names/1",
        "DELETE /hives/1?why=old",
        "DELETE /fires/1?why=ill",
        "POST /feed/1?grams=5",
    ]


def test_a_call_takes_the_key_that_it_has(api, client):
    api.reply({"plot": "9"}, b"")
    client.yard.get(town="Ely", plot="9")
    client.hive.count()
    assert api.targets == ["GET /yards/Ely/9", "POST /counts"]


def test_values_keep_their_types_and_none_is_made_up(api, client):
    given = {"name": '${a} {{ b }} ")', "tags": ["a,b", "c"], "extra": {"n": [1]}}
    with pytest.raises((TypeError, ArgumentError), match="frames"):
        client.hive.create(**given)
    api.reply({"id": 7})
    assert client.hive.create(**given, frames=0).id == 7
    assert api.body == given | {"frames": 0} and len(api.requests) == 1


def test_a_list_has_every_page(api, client):
    api.reply(rows(1, 2), rows(3, 4), [])
    assert ids(client.hive.query()) == [1, 2, 3, 4]
