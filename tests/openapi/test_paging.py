"""Each list is walked to its end, against a server that pages in that way."""

import httpx2
import pytest

from tests.openapi.documents import (
    BASE,
    FLAG,
    INT,
    TEXT,
    array,
    document,
    obj,
    op,
    query,
)

ROWS = array(obj(id=INT, name=TEXT))
A, B = [{"id": 1}, {"id": 2}], [{"id": 3}]
LINKED = op(ROWS, query("page", INT))
LINKED["responses"]["200"]["headers"] = {"Link": {"schema": TEXT}}
NEXT = httpx2.Response(200, json=A, headers={"link": f'<{BASE}/bees?p=x>; rel="next"'})
CASES = {
    "page": (
        op(ROWS, query("page", INT), query("limit", INT)),
        [A, B, []],
        ["page=1", "page=2", "page=3"],
    ),
    "page that the server ignores": (
        op(ROWS, query("page", INT)),
        [A + B, A + B],
        ["page=1", "page=2"],
    ),
    "page from zero, with a last flag": (
        op(
            obj(content=ROWS, last=FLAG),
            query("page", INT, description="Zero-based.", required=True),
        ),
        [{"content": A, "last": False}, {"content": B, "last": True}],
        ["page=0", "page=1"],
    ),
    "offset with a known size": (
        op(ROWS, query("$skip", INT), query("$top", INT | {"maximum": 2})),
        [A, B],
        ["%24skip=0&%24top=2", "%24skip=2&%24top=2"],
    ),
    "offset beside a next link": (
        op(obj(results=ROWS, next=TEXT, previous=TEXT), query("offset", INT)),
        [{"results": A, "next": "more"}, {"results": B, "next": None}],
        ["offset=0", "offset=2"],
    ),
    "cursor": (
        op(obj(items=ROWS, nextPageToken=TEXT), query("pageToken")),
        [{"items": A, "nextPageToken": "t"}, {"items": B}],
        ["", "pageToken=t"],
    ),
    "nested cursor": (
        op(obj(bees=ROWS, meta=obj(next_cursor=TEXT)), query("cursor")),
        [{"bees": A, "meta": {"next_cursor": "t"}}, {"bees": B, "meta": {}}],
        ["", "cursor=t"],
    ),
    "cursor that is called offset": (
        op(obj(data=ROWS, next_offset=TEXT), query("offset")),
        [{"data": A, "next_offset": "t"}, {"data": B}],
        ["", "offset=t"],
    ),
    "next URL": (
        op(obj(data=ROWS, links=obj(next=TEXT))),
        [{"data": A, "links": {"next": f"{BASE}/bees?p=x"}}, {"data": B}],
        ["", "p=x"],
    ),
    "OData": (
        op(obj(value=ROWS, **{"@odata.nextLink": TEXT})),
        [{"value": A, "@odata.nextLink": f"{BASE}/bees?p=x"}, {"value": B}],
        ["", "p=x"],
    ),
    "Link": (LINKED, [NEXT, B], ["", "p=x"]),
    "the last row's id": (
        op(obj(data=ROWS, has_more=FLAG), query("starting_after")),
        [{"data": A, "has_more": True}, {"data": B, "has_more": False}],
        ["", "starting_after=2"],
    ),
    "only a limit": (op(ROWS, query("limit", INT)), [A + B], [""]),
    "a range of times": (
        op(ROWS, query("limit", INT), query("after", TEXT | {"format": "date-time"})),
        [A + B],
        [""],
    ),
    "a cursor that no parameter takes": (
        op(obj(results=ROWS, next_cursor=TEXT)),
        [{"results": A + B, "next_cursor": "t"}],
        [""],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_list_gives_every_row(imported, case):
    node, replies, queries = CASES[case]
    api = imported(document({"GET /bees": node}))
    assert [bee.id for bee in api.client(*replies).bee.query()] == [1, 2, 3]
    assert [request.url.query.decode() for request in api.requests] == queries


def test_a_server_that_gives_fewer_than_asked_loses_no_rows(imported):
    node = op(ROWS, query("offset", INT), query("limit", INT | {"default": 1}))
    api = imported(document({"GET /bees": node}))
    assert len(api.client(A, B, []).bee.query(limit=500).all()) == 3


def test_a_search_by_post_pages_in_its_body(imported):
    node = op(obj(results=ROWS, next_cursor=TEXT), body=obj(q=TEXT, start_cursor=TEXT))
    api = imported(document({"POST /bees/search": node}))
    client = api.client({"results": A, "next_cursor": "t"}, {"results": B})
    assert len(client.bee.search(q="x").all()) == 3
    assert api.body == {"q": "x", "start_cursor": "t"}


def test_any_other_post_stays_a_write(imported):
    api = imported(document({"POST /sql/query": op(ROWS, body=obj(sql=TEXT))}))
    assert [each["kind"] for each in api.domain["capabilities"].values()] == ["action"]


def test_the_summary_names_a_list_that_does_not_page(imported):
    api = imported(document({"GET /bees": op(ROWS, query("cursor"))}))
    assert api.report["paged_lists"] == {"done": 0, "total": 1, "missed": ["GET /bees"]}
