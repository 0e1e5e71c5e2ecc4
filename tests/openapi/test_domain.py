"""Entities, keys, names and relations, as a generated client shows them."""

import datetime

import httpx2
import pytest

import plasmkit
from tests.openapi.documents import (
    FILE,
    INT,
    TEXT,
    Imported,
    array,
    content,
    document,
    obj,
    op,
    ref,
)

FARM = {"name": "farm_id", "in": "path", "schema": INT}
NUMBER = {"name": "index", "in": "path", "schema": INT}
SCHEMAS = {
    "FarmDetail": obj("id", "name", id=INT, name=TEXT, acres=INT),
    "FarmSummary": obj("id", "name", id=INT, name=TEXT),
    "Tree": obj(
        number=INT,
        id=INT,
        kind=TEXT | {"enum": ["fig", "plum"]},
        planted=TEXT | {"format": "date"},
        nurseryFarmId=INT,
        place=obj("row", row=INT),
        **{"+1": INT, "a.b": TEXT},
    ),
}
TREE = "/farms/{farm_id}/trees/{index}"
ORCHARD = document(
    {
        "GET /farms": op(obj(farms=array(ref("FarmSummary")), total=INT)),
        "POST /farms": op(obj(data=ref("FarmDetail")), body=obj("name", name=TEXT)),
        "GET /farms/{farm_id}": op(obj(data=ref("FarmDetail")), FARM),
        "DELETE /farms/{farm_id}": op(None, FARM),
        "GET /farms/{farm_id}/trees": op(array(ref("Tree")), FARM),
        "POST /farms/{farm_id}/trees": op(ref("Tree"), FARM, body=ref("Tree")),
        f"GET {TREE}": op(ref("Tree"), FARM, NUMBER),
        f"PATCH {TREE}": op(ref("Tree"), FARM, NUMBER, body=obj(number=INT)),
        f"POST {TREE}/restore": op(None, FARM, NUMBER),
        "GET /trees/search": op(array(ref("Tree"))),
        "GET /farms/{farm_id}/crops": op(array(TEXT), FARM),
        "GET /farms/{farm_id}/weather": op(obj(rain=INT, sun=INT), FARM),
        "GET /farms/{farm_id}/count": op(INT, FARM),
        "GET /farms/{farm_id}/deed.{type}": op(content(FILE, "application/pdf"), FARM),
        "PUT /farms/{farm_id}/logo": op(None, FARM, body=content(FILE, "image/png")),
        "GET /health": op(content(TEXT, "text/plain")),
    },
    SCHEMAS,
)


@pytest.fixture(scope="module")
def orchard(tmp_path_factory):
    api = Imported(tmp_path_factory.mktemp("orchard"), ORCHARD)
    return api, api.client()


@pytest.fixture
def api(orchard):
    orchard[0].requests.clear()
    return orchard[0]


@pytest.fixture
def client(orchard):
    return orchard[1]


def test_a_list_and_its_get_give_one_entity_out_of_their_envelopes(api, client):
    row = {"id": 3, "name": "Hill"}
    api.replies = [{"farms": [row]}, {"data": row | {"acres": 9}}, {"data": row}]
    [summary] = client.farms.list()
    farm = client.farms.get(summary)
    assert type(summary) is api.models.FarmSummary
    assert (type(farm), farm.acres) == (api.models.FarmDetail, 9)
    assert client.farms.create(name="Hill").id == 3
    assert client.farms.delete(farm).status == 200
    assert api.sent == ["GET /farms", "GET /farms/3", "POST /farms", "DELETE /farms/3"]


def test_a_nested_path_is_a_compound_key_and_a_relation(api, client):
    row = {"number": 2, "id": 77, "planted": "2031-03-01", "nurseryFarmId": 8}
    api.replies = [[row | {"place": {"row": 4}, "+1": 6, "a.b": "c"}], row, {}, row]
    [tree] = client.farms.trees_of(api.models.FarmSummary(id=3, name="Hill"))
    assert (tree.farm_id, tree.planted) == (3, datetime.date(2031, 3, 1))
    assert (tree.place.row, tree.plus_1, tree.a_b) == (4, 6, "c")
    client.farms.trees.update(tree, number=5)
    assert api.body == {"number": 5}
    client.farms.trees.restore(tree)
    client.farms.trees.get(farm_id=3, index=2)
    api.replies = [{"data": {"id": 8, "name": "Dale"}}]
    assert client.farms.trees.nursery_farm(tree).name == "Dale"
    assert api.sent == [
        "GET /farms/3/trees",
        "PATCH /farms/3/trees/2",
        "POST /farms/3/trees/2/restore",
        "GET /farms/3/trees/2",
        "GET /farms/8",
    ]


def test_a_row_that_lacks_its_parents_id_is_kept(api, client):
    api.replies = [[{"number": 2}]]
    [tree] = client.trees.search()
    with pytest.raises(plasmkit.ArgumentError, match="farm_id"):
        client.farms.trees.restore(tree)


def test_an_enum_is_checked_before_anything_is_sent(api, client):
    with pytest.raises(plasmkit.ArgumentError, match="kind"):
        client.farms.trees.create(farm_id=3, kind="oak")
    assert api.sent == []


def test_replies_that_fit_no_entity_are_typed(api, client):
    pdf = httpx2.Response(
        200, content=b"%PDF", headers={"content-type": "application/pdf"}
    )
    api.replies = [["fig"], {"rain": 1}, 12, pdf, httpx2.Response(200, text="fine")]
    assert client.farms.crops.list(3) == ["fig"]
    assert client.farms.weather.get(3).rain == 1
    assert client.farms.count(3) == 12
    assert client.farms.deed.get_as(3, type="pdf").read() == b"%PDF"
    assert client.health.get() == "fine"
    assert api.sent[3] == "GET /farms/3/deed.pdf"


def test_a_file_is_the_whole_body(api, client):
    client.farms.logo.update(3, body=plasmkit.Attachment(b"PNG", "image/png"))
    [request] = api.requests
    assert (request.content, request.headers["content-type"]) == (b"PNG", "image/png")


def test_the_summary_counts_what_was_recovered(api):
    counts = {
        k: (v["done"], v["total"]) for k, v in api.report.items() if "missed" in str(v)
    }
    assert counts == {
        "typed_replies": (11, 11),
        "gets": (2, 2),
        "queries": (2, 2),
        "paged_lists": (0, 0),
    }
    assert (api.report["imported"], api.report["left_out"]) == (16, [])


def test_one_schema_under_two_parents_keeps_their_routes_apart(imported):
    hook, operations = ref("Hook"), {}
    for parent in "farms", "shops":
        operations[f"GET /{parent}/{{id}}/hooks/{{hook}}"] = op(hook)
        operations[f"PATCH /{parent}/{{id}}/hooks/{{hook}}"] = op(hook, body=hook)
    api = imported(document(operations, {"Hook": obj(id=TEXT, url=TEXT)}))
    client = api.client({"id": "h"}, {"id": "h"})
    hook = client.shops.hooks.get(shop_id="s", hook="h")
    client.shops.hooks.update(shop_id="s", hook=hook, url="u")
    with pytest.raises(plasmkit.ArgumentError, match="farm_id"):
        client.farms.hooks.update(hook, url="u")
    assert type(hook) is api.models.Hook
    assert api.sent == ["GET /shops/s/hooks/h", "PATCH /shops/s/hooks/h"]


def test_a_document_with_no_schemas_gives_plain_json(imported):
    loose = {"content": {"application/json": {}}}
    api = imported(document({"GET /bees": op(loose), "GET /bees/{id}": op(loose)}))
    client = api.client([{"id": "b", "age": 1}], {"age": 1})
    [bee] = client.bees.list()
    assert client.bees.get(id=bee["id"]) == {"age": 1}
    assert api.sent == ["GET /bees", "GET /bees/b"]


def test_an_example_stands_in_for_a_schema(imported):
    reply = {
        "content": {"application/json": {"example": {"id": 1, "tags": [{"n": 2}]}}}
    }
    api = imported(document({"GET /bees/{id}": op(reply)}))
    assert api.client({"id": 1, "tags": [{"n": 5}]}).bees.get(1).tags[0].n == 5


def test_a_documents_text_stays_text(imported):
    nasty = '"""\\\n\x1b{{ x }} \u2028 #: \'a\''
    node = op(obj(id=INT, **{nasty: TEXT}), summary=nasty, operationId=nasty)
    node["parameters"] = [
        {"name": nasty, "in": "query", "schema": TEXT | {"enum": [nasty]}}
    ]
    api = imported(document({"GET /we ird/{id}": node}))
    row = api.client({"id": 1, nasty: "v"}).we_ird.get(1, x_a=nasty)
    assert (row.x_a, dict(api.requests[0].url.params)) == ("v", {nasty: nasty})
    assert api.requests[0].url.raw_path.startswith(b"/we%20ird/1?")


def test_the_short_form_is_written(api):
    assert api.mappings["farm_delete"] == {
        "x-route": "DELETE /farms/{farm_id}",
        "x-params": {"id": {"in": "path", "name": "farm_id"}},
    }
    assert api.domain["entities"]["Farm"]["x-shapes"] == ["FarmDetail", "FarmSummary"]


def test_a_program_reads_every_shape_and_follows_a_relation(api, client):
    api.replies = [{"farms": [{"id": 3, "name": "Hill"}]}, [{"number": 2}]]
    [[tree]] = client.run("Farm.query().trees")
    assert (tree["farm_id"], tree["number"]) == (3, 2)


def test_inline_schemas_are_named_for_their_place(imported):
    address = obj(town=TEXT) | {"title": "Address"}
    operations = {
        "GET /bees/{id}": op(obj(id=INT, name=TEXT, home=address)),
        "GET /bees": op(array(obj(id=INT, work=address | obj(street=TEXT)))),
    }
    api = imported(document(operations))
    client = api.client({"id": 1, "home": {}}, [{"id": 1, "work": {}}])
    bee, [item] = client.bees.get(1), client.bees.list()
    names = [type(each).__name__ for each in (bee, bee.home, item, item.work)]
    assert names == ["Bee", "BeeHome", "BeesListReplyItem", "BeesListReplyItemWork"]


def test_a_name_tells_the_effect(imported):
    bee = ref("Bee")
    expected = {
        "GET /bees": (op(array(bee)), "bee_query"),
        "POST /bees": (op(bee, operationId="PostBees"), "bee_create"),
        "POST /user/bees": (op(bee), "bee_create_for_user"),
        "DELETE /bees": (op(), "bee_delete_many"),
        "GET /bees/{id}": (op(bee), "bee_get"),
        "HEAD /bees/{id}": (op(), "bee_head"),
        "POST /bees/{id}": (op(bee, operationId="PostBeesBee"), "bee_update"),
        "POST /bees/{id}/sting": (op(bee), "bee_sting"),
        "POST /bees/{id}/notes": (op(obj(text=TEXT)), "bee_create_note"),
        "DELETE /bees/{id}/lock": (op(), "bee_delete_lock"),
        "POST /bees/count": (op(INT), "bee_count"),
        "POST /bees/list": (op(obj(job=TEXT)), "bee_list"),
        "GET /bees/{id}/reset": (op(), "bee_reset"),
    }
    operations = {route: pair[0] for route, pair in expected.items()}
    api = imported(document(operations, {"Bee": obj(id=INT, name=TEXT)}))
    assert api.names == {route: pair[1] for route, pair in expected.items()}


def test_a_get_that_changes_something_is_a_write(imported):
    writes = {
        "GET /cache/purge": op(),
        "GET /logOut": op(operationId="getLogOut"),
        "GET /mail": op(summary="Send the newsletter"),
        "GET /keys": op(operationId="rotateKeys"),
    }
    reads = {
        "GET /sync": op(),
        "GET /pulls/{id}/merge": op(summary="Check if it is merged"),
        "GET /trigger/{id}": op(summary="Get a trigger"),
        "GET /updates": op(),
    }
    api = imported(document(writes | reads | {"POST /sync": op()}))
    kinds = {r: api.domain["capabilities"][n]["kind"] for r, n in api.names.items()}
    assert {route for route in kinds if kinds[route] == "action"} == {
        *writes,
        "POST /sync",
    }
