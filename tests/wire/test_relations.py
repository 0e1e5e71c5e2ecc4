"""Each way in which a catalog can link one row to others."""

import pytest

from plasmkit import ArgumentError
from tests.wire.spell import cap, entity, http, ids, relation, rows

NESTED = [{"key": "bees"}, {"wildcard": True}, {"key": "bee"}]
SCOPED = {"capability": "bee_query", "param": "hive"}
PAGED = {"params": {"after": {"from_response": "next"}}}

CATALOG = {
    "entities": {
        "Hive": entity(
            "id:int name yard_name note:Note room",
            primary_read="hive_full",
            relations={
                "bees": relation("Bee", "many", "query_scoped", **SCOPED),
                "mates": relation(
                    "Bee",
                    "many",
                    "query_scoped_bindings",
                    capability="bee_near",
                    bindings={"yard": "yard_name"},
                ),
                "site": relation(
                    "Site",
                    "one",
                    "get_scoped_bindings",
                    capability="site_get",
                    bindings={"id": "yard_name"},
                ),
                "known": relation(
                    "Bee",
                    "many",
                    "prefer_from_parent_get",
                    path=NESTED,
                    fallback={"kind": "query_scoped", **SCOPED},
                ),
                "sites": relation(
                    "Site",
                    "many",
                    "prefer_from_parent_get",
                    path=[{"key": "sites"}],
                    fallback={
                        "kind": "hydrate_from_embed_path",
                        "get_capability": "site_get",
                        "path": [{"key": "site_ids"}],
                    },
                ),
                "usage": relation("Usage", "one"),
            },
        ),
        "Bee": entity("id:int"),
        "Site": entity("id town"),
        "Note": entity("id text"),
        "Usage": entity("id:int grams:int", implicit_request_identity=True),
        "Yard": entity(
            "id:int town plot",
            key_vars=["town", "plot"],
            relations={
                "bees": relation(
                    "Bee", "many", "query_scoped", capability="bee_in", param="yard"
                )
            },
        ),
    },
    "capabilities": {
        "hive_brief": cap("get", "Hive", http("GET brief/{id}")),
        "hive_full": cap("get", "Hive", http("GET hives/{id}")),
        "hive_query": cap("query", "Hive", http("GET hives")),
        "bee_query": cap(
            "query", "Bee", http("GET bees?hive", pagination=PAGED), "hive:Hive!"
        ),
        "bee_near": cap("query", "Bee", http("GET near?yard"), "yard"),
        "bee_in": cap(
            "query",
            "Bee",
            http("GET bees?town&plot"),
            [{"name": "yard", "value_ref": "Yard", "role": "scope"}],
        ),
        "site_get": cap("get", "Site", http("GET sites/{id}")),
        "note_get": cap("get", "Note", http("GET {room}/notes/{id}"), "room!"),
        "usage_get": cap("get", "Usage", http("GET usage/{id}")),
    },
}


@pytest.fixture
def hive(api, client):
    """A hive that was read with these members; `api` has forgotten that request."""

    def read(**members):
        api.reply({"id": 7} | members)
        row = client.hive.get(7)
        api.requests.clear()
        return row

    return read


def test_a_list_fetches_nothing_more_and_caches_nothing(api, client):
    api.reply(rows(1), {"id": 1, "name": "old"}, {"id": 1, "name": "new"})
    assert ids(client.hive.query()) == [1]
    assert [client.hive.get(1).name for _ in range(2)] == ["old", "new"]
    assert api.targets == ["GET /hives", "GET /hives/1", "GET /hives/1"]


def test_hydration_goes_through_the_primary_read(api, client):
    api.reply([{"id": 1, "room": "r"}], {"id": 1, "name": "Oak"})
    [row] = client.hive.query().hydrated()
    assert (row.name, row.room, api.targets[1]) == ("Oak", "r", "GET /hives/1")


def test_a_relation_reads_every_page(api, client, hive):
    parent = hive()
    api.reply({"results": rows(1), "next": "n"}, {"results": rows(2)})
    assert ids(client.hive.bees(parent)) == [1, 2]
    assert api.targets == ["GET /bees?hive=7", "GET /bees?hive=7&after=n"]


def test_bindings_take_the_parents_fields(api, client, hive):
    parent = hive(yard_name="north")
    api.reply(rows(1), {"id": "north"})
    assert ids(client.hive.mates(parent)) == [1]
    assert client.hive.site(parent).id == "north"
    assert api.targets == ["GET /near?yard=north", "GET /sites/north"]


@pytest.mark.parametrize("members", [{}, {"yard_name": None}])
def test_a_missing_binding_is_an_error_and_not_the_parents_id(
    api, client, hive, members
):
    with pytest.raises(ArgumentError, match="has no `yard_name`"):
        client.hive.mates(hive(**members)).all()
    assert api.requests == []


@pytest.mark.parametrize(
    "link, members",
    [
        ("site", {"yard_name": None}),
        ("usage", {"usage": None}),
        ("note", {"note": None}),
        ("note", {"note": ""}),
    ],
)
def test_an_empty_link_to_one_is_none(api, client, hive, link, members):
    assert getattr(client.hive, link)(hive(**members)) is None
    assert api.requests == []


def test_a_row_with_no_id_of_its_own_is_got_by_the_parents(api, client, hive):
    parent = hive()
    api.reply({"grams": 5})
    assert client.hive.usage(parent).model_dump() == {"id": 7, "grams": 5}
    assert api.targets == ["GET /usage/7"]


def test_a_get_that_needs_more_than_the_key_takes_it_from_the_parent(api, client, hive):
    parent = hive(note="n", room="attic")
    api.reply({"id": "n", "text": "Hi"})
    assert client.hive.note(parent).text == "Hi"
    assert api.targets == ["GET /attic/notes/n"]


def test_a_parent_with_a_compound_key_gives_its_parts(api, client, package):
    api.reply(rows(1))
    assert ids(client.yard.bees(package.models.Yard(id=3, town="t", plot="p"))) == [1]
    assert api.targets == ["GET /bees?town=t&plot=p"]


@pytest.mark.parametrize(
    "members, found, targets",
    [
        ({"bees": [{"bee": {"id": 1}}, {"bee": None}, {"bee": 2}]}, [1, 2], []),
        ({"bees": []}, [], []),
        ({"bees": None}, [], []),
        ({}, [9], ["GET /bees?hive=7"]),
    ],
)
def test_embedded_rows_are_preferred_to_the_fallback(
    api, client, hive, members, found, targets
):
    parent = hive(**members)
    api.reply(rows(9))
    assert (ids(client.hive.known(parent)), api.targets) == (found, targets)


def test_a_fallback_may_fetch_ids_from_another_path(api, client, hive):
    parent = hive(site_ids=["a"])
    api.reply({"id": "a", "town": "t"})
    assert [site.town for site in client.hive.sites(parent)] == ["t"]
    assert api.targets == ["GET /sites/a"]
