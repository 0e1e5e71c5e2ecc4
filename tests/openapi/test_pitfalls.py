"""What importers are known to get wrong."""

import pytest

import plasmkit
from tests.openapi.documents import (
    INT,
    TEXT,
    array,
    document,
    obj,
    op,
    query,
    ref,
)

SWAGGER = """
swagger: 2.0
info: {title: Orchard, version: 1}
host: 127.0.0.1:9
schemes: [http]
basePath: /v1
securityDefinitions: {login: {type: basic}}
security: [{login: []}]
paths:
  /trees:
    get:
      parameters:
        - {name: kinds, in: query, type: array, items: {type: string}}
        - {name: row, in: query, type: array, items: {type: integer}, collectionFormat: multi}
      responses: {200: {description: '', schema: {type: array, items: {$ref: '#/definitions/Tree'}}}}
    post:
      parameters: [{name: tree, in: body, schema: {$ref: '#/definitions/Tree'}}]
      responses: {201: {$ref: '#/definitions/Tree'}}
  /trees/{id}/prune:
    post:
      parameters:
        - {name: id, in: path, type: integer}
        - {name: depth, in: formData, type: integer, required: true}
      responses: {204: {description: ''}}
  /trees/{id}/photo:
    put:
      parameters: [{name: id, in: path, type: integer}, {name: photo, in: formData, type: file}]
      responses: {204: {description: ''}}
definitions:
  Tree:
    required: [kind]
    properties: {id: {type: integer, readOnly: true}, kind: {type: string}}
"""


def test_swagger_2_is_converted(imported):
    api = imported(SWAGGER)
    client = api.client([], {"id": 4, "kind": "fig"}, token="a:b")
    client.tree.query(kinds=["fig", "plum"], row=[1, 2]).all()
    tree = client.tree.create(kind="fig")
    assert (api.body, tree.id) == ({"kind": "fig"}, 4)
    client.tree.create_prune(tree, depth=2)
    client.tree.set_photo(
        tree, photo=plasmkit.Attachment(b"JPG", "image/jpeg", "a.jpg")
    )
    assert api.sent == [
        "GET /v1/trees?kinds=fig%2Cplum&row=1&row=2",
        "POST /v1/trees",
        "POST /v1/trees/4/prune",
        "PUT /v1/trees/4/photo",
    ]
    assert api.requests[2].content == b"depth=2"
    assert b'name="photo"; filename="a.jpg"' in api.requests[3].content
    assert api.requests[0].headers["authorization"] == "Basic YTpi"


RELATIVE = document(
    {"GET /trees": op(array(obj(id=INT)))}, servers=[{"url": "/api/v2"}]
)


def test_a_relative_server_keeps_its_prefix_and_asks_for_an_origin(imported):
    api = imported(RELATIVE)
    assert api.domain["http_backend"] == "https://server.invalid/api/v2"
    assert "--base-url" in api.warnings
    api = imported(RELATIVE, "--base-url", "http://127.0.0.1:9/")
    assert (api.domain["http_backend"], api.warnings) == (
        "http://127.0.0.1:9/api/v2",
        "",
    )


def test_a_relative_server_takes_the_origin_of_the_document(imported, site):
    url = site.add("/docs/api.json", RELATIVE)
    given = url.replace("//", "//me:hunter2@") + "?key=hunter2"
    api = imported(given)
    assert api.domain["http_backend"] == f"{site.url}/api/v2"
    assert "hunter2" not in api.text


def test_schemas_that_reach_themselves(imported):
    schemas = {
        "Tree": obj(id=INT, parent=ref("Tree"), grafts=array(ref("Graft"))),
        "Graft": {
            "allOf": [obj(onto=ref("Tree")), obj(onto=ref("Tree") | {"nullable": True})]
        },
        "Knot": {"allOf": [ref("Loop"), obj(size=INT)]},
        "Loop": {"allOf": [ref("Knot")]},
    }
    api = imported(
        document(
            {"GET /trees/{id}": op(ref("Tree")), "GET /knot": op(ref("Knot"))}, schemas
        )
    )
    reply = {"id": 1, "parent": {"id": 2, "grafts": [{"onto": {"id": 3}}]}}
    client = api.client(reply, {"size": 5})
    assert client.tree.get(1).parent.grafts[0].onto.id == 3
    assert client.knot.get().size == 5
    assert "is defined by itself" in api.warnings


def test_all_of_gives_one_field_with_both_sets_of_facts(imported):
    first = obj(
        "code", code=TEXT | {"pattern": "^A", "description": "A code."}, age=TEXT
    )
    later = obj(code=TEXT | {"pattern": "Z$", "description": "On the label."}, age=INT)
    both = {"allOf": [first, later]}
    api = imported(document({"POST /trees": op(both, body=both)}))
    client = api.client({"code": "AZ", "age": 3})
    assert client.trees.create(code="AZ", age=3).age == 3
    assert "A code. On the label." in api.text
    for code in "AB", "BZ":
        with pytest.raises(plasmkit.ArgumentError, match="code"):
            client.trees.create(code=code)
    assert api.warnings == "`allOf` makes `age` both string and integer; it is integer"


def test_the_tag_picks_among_variants_that_look_alike(imported):
    rule = {
        "propertyName": "kind",
        "mapping": {"fig": "Fig", "plum": ref("Plum")["$ref"]},
    }
    schemas = {
        "Fruit": obj("kind", kind=TEXT)
        | {"oneOf": [ref("Fig"), ref("Plum")], "discriminator": rule},
        "Fig": {"allOf": [ref("Fruit"), obj(grams=INT)]},
        "Plum": {"allOf": [ref("Fruit"), obj(grams=INT)]},
    }
    basket = obj(id=INT, best=ref("Fruit"))
    api = imported(document({"POST /pick": op(basket, body=ref("Fruit"))}, schemas))
    client = api.client({"id": 1, "best": {"kind": "plum", "grams": 3}})
    picked = client.pick.create(input=api.models.PickCreatePlum(grams=3))
    assert api.body == {"kind": "plum", "grams": 3}
    assert type(picked.best) is api.models.Plum
    [parameter] = api.domain["capabilities"]["pick_create"]["parameters"]
    wires = [variant["wire"] for variant in parameter["input_type"]["variants"]]
    assert wires == [{"field": "kind", "value": tag} for tag in ("fig", "plum")]


def test_arrays_in_the_query_follow_their_style(imported):
    parameters = [
        query("a", array(TEXT)),
        query("b", array(TEXT), explode=False),
        query("c", array(TEXT), style="pipeDelimited"),
        query("d", array(TEXT), style="spaceDelimited"),
    ]
    api = imported(document({"GET /trees": op(array(obj(id=INT)), *parameters)}))
    client = api.client([], [])
    client.tree.query(**dict.fromkeys("abcd", ["x", "y"])).all()
    client.tree.query().all()
    assert api.sent == ["GET /trees?a=x&a=y&b=x%2Cy&c=x%7Cy&d=x+y", "GET /trees"]


def test_one_name_in_the_path_the_query_and_the_body(imported):
    node = op(None, query("name"), body=obj(name=TEXT))
    api = imported(document({"POST /rows/{name}/rename": node}))
    api.client().rows.rename(row_name="a", name="b", new_name="c")
    assert (api.sent, api.body) == (["POST /rows/a/rename?name=b"], {"name": "c"})


def test_one_name_in_a_key_and_the_query(imported):
    api = imported(document({"GET /rows/{name}": op(obj(name=TEXT), query("name"))}))
    api.client({"name": "a"}).row.get("a", name="b")
    assert api.sent == ["GET /rows/a?name=b"]


def test_words_that_yaml_1_1_takes_for_booleans_stay_text(imported):
    api = imported("""
        openapi: 3.1.0
        servers: [{url: 'http://127.0.0.1:9'}]
        paths:
          /lamp:
            put:
              parameters:
                - name: on
                  in: query
                  schema: {type: string, enum: [YES, NO, off, n, '1e3', 2031-01-01, 7]}
        """)
    choices = ["YES", "NO", "off", "n", "1e3", "2031-01-01", "7"]
    assert api.domain["values"]["lamp_on"]["allowed_values"] == choices  # By YAML 1.1.
    client = api.client()
    for choice in choices:
        client.lamp.set(on=choice)
    assert api.sent == [f"PUT /lamp?on={choice}" for choice in choices]
