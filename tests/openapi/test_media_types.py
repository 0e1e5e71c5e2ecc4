"""Bodies and headers whose media type a document gives in an odd way."""

from plasmkit import Attachment
from tests.openapi.documents import FILE, INT, TEXT, content, document, obj, op

BYTES = "application/octet-stream"


def header(name, *choices):
    return {"name": name, "in": "header", "schema": {"enum": list(choices)}}


def test_accept_is_one_of_its_declared_values(imported):
    node = op(obj(id=INT), header("accept", "text/plain", "application/json"))
    api = imported(document({"GET /bees/{id}": node}))
    api.client().bee.get(1)
    assert api.requests[0].headers.get_list("accept") == ["application/json"]


def test_a_file_is_sent_as_its_declared_type(imported):
    type = header("Content-type", "application/x-tar")
    api = imported(
        document({"POST /hive/upload": op(None, type, body=content(FILE, BYTES))})
    )
    api.client().hive.upload(body=Attachment(b"x", BYTES, "x.tar"))
    assert api.requests[0].headers.get_list("content-type") == ["application/x-tar"]


def test_a_body_with_members_is_no_file(imported):
    node = op(body=content(obj(to=TEXT), BYTES))
    api = imported(document({"POST /hive/move": node}))
    api.client().hive.move(to="shed")
    assert api.body == {"to": "shed"}


def test_a_tag_is_never_a_name_that_we_made_up(imported):
    choices = [{"$ref": f"#/x-parts/{index}"} for index in (0, 1)]
    body = {"oneOf": choices, "discriminator": {"propertyName": "type"}}
    parts = {"x-parts": [obj(type=TEXT, to=TEXT), obj(type=TEXT, by=INT)]}
    api = imported(document({"POST /hive/move": op(body=body)}, **parts))
    api.client().hive.move(input={"type": "far", "to": "shed"})
    assert api.body == {"type": "far", "to": "shed"}
