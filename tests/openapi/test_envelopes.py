"""Only what wraps a reply is taken off it."""

from tests.openapi.documents import INT, TEXT, array, document, obj, op, ref


def test_a_row_with_one_list_is_not_that_list(imported):
    rule = obj(kind=TEXT, metadata=obj(name=TEXT), steps=array(obj(run=TEXT)))
    operations = {
        "GET /rules/{name}": op(ref("Rule")),
        "POST /rules": op(ref("Rule"), body=obj(kind=TEXT)),
    }
    api = imported(document(operations, {"Rule": rule}))
    reply = {"metadata": {"name": "a"}, "steps": [{"run": "x"}]}
    assert api.client(reply).rule.create().metadata.name == "a"


def test_a_map_beside_a_list_is_kept(imported):
    reply = obj(byTeam={"type": "object"}, everywhere=array(obj(role=TEXT)))
    api = imported(document({"GET /grants": op(reply)}))
    assert list(api.domain["entities"]["Grants"]["fields"]) == ["byTeam", "everywhere"]


def test_the_rows_are_in_the_wrapper_and_not_in_a_list_beside_it(imported):
    reply = obj(data=obj(list=array(ref("Bee")), total=INT), period=array(INT))
    operations = {"GET /bees": op(reply), "GET /bees/{id}": op(ref("Bee"))}
    api = imported(document(operations, {"Bee": obj(id=INT)}))
    client = api.client({"data": {"list": [{"id": 4}]}, "period": [1, 2]})
    assert [bee.id for bee in client.bee.query()] == [4]


def test_a_list_that_has_its_rows_schema_is_a_list(imported):
    operations = {"GET /bees": op(ref("Bee")), "GET /bees/{id}": op(ref("Bee"))}
    api = imported(document(operations, {"Bee": obj(id=INT)}))
    assert [bee.id for bee in api.client([{"id": 4}, {"id": 5}]).bee.query()] == [4, 5]


def test_an_entity_is_not_named_after_a_call(imported):
    name = "GetParcelByIdResponseBody"
    api = imported(document({"GET /parcels/{id}": op(ref(name))}, {name: obj(id=INT)}))
    assert list(api.domain["entities"]) == ["Parcel"]
