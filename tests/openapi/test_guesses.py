"""What the importer had to guess loses no rows, and refuses nothing that is declared."""

import httpx2
import pytest

import plasmkit
from plasmkit.testing import FakeApi
from tests.openapi.documents import (
    FLAG,
    INT,
    TEXT,
    answering,
    array,
    content,
    document,
    obj,
    op,
    query,
    ref,
)
from tests.support.generate import compile_catalog, method_finder

ROWS = array(obj(id=INT))
A, B, C = [{"id": 1}, {"id": 2}], [{"id": 3}, {"id": 4}], [{"id": 5}]


def method(api, route):
    return method_finder(compile_catalog(api.folder), api.client())(api.names[route])


def faked(api, route):
    client = api.package.Client(http_client=FakeApi(api.package).http_client())
    return method_finder(compile_catalog(api.folder), client)(api.names[route])


def test_page_zero_is_read_if_the_counts_are_not_reached(imported):
    node = op(obj(data=ROWS, total=INT, pages=INT), query("page", INT))
    api = imported(document({"GET /bees": node}))
    assert api.warnings == ""
    bees = method(api, "GET /bees")

    def walk(counts, *pages, **arguments):
        api.requests.clear()
        api.replies = [
            httpx2.Response(p) if isinstance(p, int) else {"data": p} | counts
            for p in pages
        ]
        ids = [bee.id for bee in bees(**arguments)]
        return ids, [int(each.url.params["page"]) for each in api.requests]

    for counts in {"total": 5}, {"pages": 3}:
        for end in [], 404, C:
            assert walk(counts, B, C, end, A) == ([3, 4, 5, 1, 2], [1, 2, 3, 0])
    assert walk({"total": 2}, [], A) == ([1, 2], [1, 0])
    assert walk({"total": 0, "pages": 1}, []) == ([], [1])
    assert walk({"pages": 2}, A, B) == ([1, 2, 3, 4], [1, 2])
    assert walk({"total": 5}, B, [], page=1) == ([3, 4], [1, 2])
    for zero in 400, 500, [], A, B:
        assert walk({"total": 9}, A, B, [], zero) == ([1, 2, 3, 4], [1, 2, 3, 0])
    with pytest.raises(plasmkit.NotFound):
        walk({"total": 9}, A, 404, A)
    with pytest.raises(plasmkit.ApiError, match="503"):
        walk({"total": 9}, A, [], 503)
    assert faked(api, "GET /bees")().all()


def test_a_first_page_that_no_reply_can_confirm_is_named(imported):
    operations = {
        "GET /bees": op(ROWS, query("page", INT)),
        "GET /ants": op(ROWS, query("page", INT | {"default": 1})),
        "GET /wasps": op(ROWS, query("page", INT, description="Starts at 1.")),
        "GET /moths": op(ROWS, query("offset", INT)),
    }
    assert imported(document(operations)).warnings.endswith("skip a page: GET /bees")


def test_a_first_page_with_no_trace_of_its_cursor_is_not_the_whole_list(imported):
    reply = obj(data=ROWS, total=INT, has_more=FLAG, next=obj(cursor=TEXT))
    api = imported(document({"GET /bees": op(reply, query("cursor"))}))
    bees = method(api, "GET /bees")

    def count(*pages):
        api.replies = [{"data": A, "total": 9} | page for page in pages]
        return len(bees().all())

    with pytest.raises(plasmkit.DecodeError, match="more rows remain"):
        count({})
    for end in {"total": 2}, {"next": None}, {"next": {"cursor": ""}}, {"limit": 5}:
        assert count(end) == 2
    assert count({"has_more": False}) == 2
    assert count({"next": {"cursor": "t"}}, {"data": B}) == 4


@pytest.mark.parametrize("other", [obj() | {"additionalProperties": False}, {}])
def test_another_status_that_holds_nothing_is_an_empty_list(imported, other):
    replies = {200: obj(bees=ROWS), 201: content(other), 204: None}
    api = imported(document({"GET /bees": answering(replies, query("page", INT))}))
    bees = method(api, "GET /bees")
    for body in b"{}", b"[]", b"null", b"":
        headers = {"content-type": "application/json"}
        api.replies = [httpx2.Response(201, content=body, headers=headers)]
        assert bees().all() == []


def test_an_untyped_part_is_a_file_or_json(imported):
    body = content(obj(photo={}, about={}, more=array({})), "multipart/form-data")
    api = imported(document({"POST /scans": op(body=body)}))
    method(api, "POST /scans")(photo=b"PNG", about={"a": 1}, more=[b"GIF", {"b": 2}])
    parts = api.requests[0].read().replace(b": ", b":").split(b"name=", 1)[1]
    assert b'"about"\r\nContent-Type:application/json\r\n\r\n{"a":1}\r\n' in parts
    assert b'"more"\r\nContent-Type:application/json\r\n\r\n{"b":2}\r\n' in parts
    assert parts.count(b"filename=") == 2 and b"\r\n\r\nPNG\r\n" in parts
    assert faked(api, "POST /scans")(photo=b"PNG", about={"a": 1}).status == 200


def test_a_wrapper_that_may_be_empty_gives_none(imported):
    id = {"name": "id", "in": "path", "required": True, "schema": INT}
    operations = {
        "GET /plans/{id}": op(obj(plan=ref("Plan")), id),
        "PUT /plans/{id}": op(obj(plan=ref("Plan")), id),
        "GET /offers/{id}": op(obj(offer=obj(id=INT) | {"nullable": True}), id),
        "GET /shops/{id}": op(obj("shop", shop=obj(id=INT)), id),
    }
    api = imported(document(operations, {"Plan": obj(id=INT)}))
    *optional, required = (method(api, route) for route in operations)
    for call, name in zip(optional, ("plan", "plan", "offer"), strict=True):
        api.replies = [{}, {name: None}, {name: {"id": 7}}, {"error": "down"}]
        assert (call(7), call(7), call(7).id) == (None, None, 7)
        assert str(call.__annotations__["return"]).endswith("| None")
        with pytest.raises(plasmkit.DecodeError):
            call(7)
    api.replies = [{}]
    with pytest.raises(plasmkit.DecodeError):
        required(7)
    assert faked(api, "GET /plans/{id}")(1).id == 1


def about(words):
    return TEXT | {"description": words}


@pytest.mark.parametrize(
    "members, in_reply, in_request",
    [
        ({"content": about("Must be Base64 encoded.")}, True, True),
        ({"content_base64": TEXT}, True, True),
        ({"content": TEXT, "encoding": TEXT}, True, False),
        (
            {"content": about("In base64."), "encoding": about("Or utf-8.")},
            False,
            False,
        ),
        ({"content": about("New or changed bytes, in base64.")}, True, True),
        ({"content": about("Plain text, or base64 data.")}, False, False),
        ({"content": about("In base64url.")}, False, False),
        ({"cursor": about("Base64 encoded.")}, False, False),
        ({"content": TEXT}, False, False),
    ],
)
def test_content_is_marked_as_base64_only_on_clear_evidence(
    imported, members, in_reply, in_request
):
    schemas = {"Page": obj(**members), "Draft": obj(**members)}
    node = op(ref("Page"), body=ref("Draft"))
    catalog = compile_catalog(imported(document({"POST /pages": node}, schemas)).folder)
    for name, is_marked in ("Page", in_reply), ("Draft", in_request):
        type = catalog["types"][name]["members"][0]["type"]
        assert type["type"] == "string"
        assert (type.get("encoding") == "base64") == is_marked
