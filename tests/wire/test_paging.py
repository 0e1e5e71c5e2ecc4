"""What each page asks for, and when a list ends."""

import json

import pytest

from plasmkit import DecodeError
from tests.support.scripted import BASE
from tests.wire.spell import (
    cap,
    const,
    entity,
    http,
    ids,
    literal,
    obj,
    rows,
    var,
    when,
)

ELSEWHERE = "http://127.0.0.2:9"
PAGE = {"page": {"counter": 1}}


def listing(params, arguments="", stop=None, **keys):
    paging = (
        {"params": params}
        | keys.pop("paging", {})
        | ({"stop_when": stop} if stop else {})
    )
    query = (
        "?" + "&".join(a.split(":")[0] for a in arguments.split()) if arguments else ""
    )
    mapping = http(f"GET bees{query}", pagination=paging) | keys
    return cap("query", "Bee", mapping, arguments)


LINKED = {"location": "link_header"}
LISTS = {
    "sized": listing(PAGE | {"pageSize": {"fixed": 3}}, "pageSize:int page:int"),
    "unsized": listing(PAGE | {"n": {"fixed": 3}}),
    "marked": listing(PAGE | {"n": {"fixed": 3, "role": "page_size"}}),
    "capped": listing({"page": {"counter": 0, "max": 1}}),
    "stepped": listing(
        {"from": {"counter": 0, "step": 2}, "limit": {"fixed": 2}}, "limit:int"
    ),
    "flagged": listing(
        PAGE | {"limit": {"fixed": 3}}, stop={"field": "more", "eq": False}
    ),
    "ended": listing(
        PAGE,
        stop={"field": "end", "absent": False},
        paging={"response_prefix": ["meta"]},
    ),
    "dotted": listing({"at": {"from_response": "meta.next"}, "limit": {"fixed": 3}}),
    "started": listing(
        {"at": {"from_response": "next"}, "limit": {"fixed": 3}},
        "limit:int",
        query=obj(at=const("*"), limit=when("limit", var("limit"), const(9))),
    ),
    "wrapped": listing(
        {"skip": {"counter": 0}, "limit": {"fixed": 2}},
        response={
            "items": "ids",
            "response_preprocess": {
                "kind": "string_ids_to_field_objects",
                "path": ["ids"],
                "field": "id",
            },
        },
    ),
    "posted": listing(
        PAGE | {"size": {"fixed": 2}},
        method="POST",
        paging={"location": "body", "body_merge_path": ["a", "b"]},
    ),
    "linked": listing(
        {"limit": {"fixed": 2}}, "q", paging=LINKED, headers=obj(Prefer=const("x"))
    ),
    "odata": listing({}, paging={"location": "response_next_url"}),
    "far": listing({}, paging=LINKED, path=[literal(f"{ELSEWHERE}/bees")]),
}
CATALOG = {
    "entities": {"Bee": entity("id:int")},
    "capabilities": {f"bee_{name}": each for name, each in LISTS.items()},
}


def results(*numbers, **members):
    return {"results": rows(*numbers), **members}


# The method, its arguments, how many rows it gives, and the reply to each query.
WALKS = {
    "a short page ends a list whose size is known": (
        "sized",
        {},
        4,
        {"page=1&pageSize=3": rows(1, 2, 3), "page=2&pageSize=3": rows(4)},
    ),
    "the caller's size and start replace the catalog's": (
        "sized",
        {"page_size": 2, "page": 5},
        3,
        {"page=5&pageSize=2": rows(1, 2), "page=6&pageSize=2": rows(3)},
    ),
    "an unknown size is not guessed": (
        "unsized",
        {},
        2,
        {"page=1&n=3": rows(1), "page=2&n=3": rows(2), "page=3&n=3": []},
    ),
    "a role marks the size": ("marked", {}, 1, {"page=1&n=3": rows(1)}),
    "a counter stops at its max": (
        "capped",
        {},
        2,
        {"page=0": rows(1), "page=1": rows(2)},
    ),
    "a counter takes its step": (
        "stepped",
        {},
        3,
        {"from=0&limit=2": rows(1, 2), "from=2&limit=2": rows(3)},
    ),
    "a step of one page follows the caller's size": (
        "stepped",
        {"limit": 3},
        4,
        {"from=0&limit=3": rows(1, 2, 3), "from=3&limit=3": rows(4)},
    ),
    "stop_when outranks a short page, and needs the same type": (
        "flagged",
        {},
        3,
        {
            "page=1&limit=3": results(1),
            "page=2&limit=3": results(2, more=0),
            "page=3&limit=3": results(3, more=False),
        },
    ),
    "stop_when may wait for a member to appear": (
        "ended",
        {},
        3,
        {
            "page=1": results(1),
            "page=2": results(2, meta={"end": None}),
            "page=3": results(3, meta={"end": 0}),
        },
    ),
    "a dotted cursor is a member before it is a path, and outlives a short page": (
        "dotted",
        {},
        3,
        {
            "limit=3": results(1, meta={"next": "a"}),
            "limit=3&at=a": results(2, meta={"next": "x"}) | {"meta.next": "b"},
            "limit=3&at=b": results(3, meta={}),
        },
    ),
    "a constant starts a cursor but does not replace a fixed value": (
        "started",
        {},
        2,
        {"at=*&limit=3": results(1, next=0), "at=0&limit=3": results(2)},
    ),
    "an argument behind a guard does replace it": (
        "started",
        {"limit": 5},
        1,
        {"at=*&limit=5": results(1)},
    ),
    "every page is preprocessed, and what that drops still counts": (
        "wrapped",
        {},
        2,
        {"skip=0&limit=2": {"ids": ["1", None]}, "skip=2&limit=2": {"ids": ["2"]}},
    ),
}


@pytest.mark.parametrize("case", WALKS)
def test_a_walk_asks_for_each_page_once(api, client, case):
    method, arguments, count, pages = WALKS[case]
    api.reply(*pages.values())
    found = ids(getattr(client.bee, method)(**arguments))
    assert api.targets == [f"GET /bees?{query}" for query in pages]
    assert found == list(range(1, count + 1))


def test_taking_a_few_rows_keeps_the_page_size(api, client):
    api.reply(rows(1, 2, 3), rows(4, 5, 6))
    assert ids(client.bee.sized().take(4)) == [1, 2, 3, 4]
    assert api.targets[1] == "GET /bees?page=2&pageSize=3"


def test_paging_in_the_body_creates_it(api, client):
    api.reply(rows(1, 2), rows(3))
    assert ids(client.bee.posted()) == [1, 2, 3]
    assert [json.loads(request.content) for request in api.requests] == [
        {"a": {"b": {"page": page, "size": 2}}} for page in (1, 2)
    ]


@pytest.mark.parametrize(
    "link, target",
    [
        (f'<{BASE}/bees?p=2>; rel="next"', "/bees?p=2"),
        (
            '<bees?p=1>; rel="prev", <bees?p=%2B>; rel=next, <bees?p=9>; rel=last',
            "/bees?p=%2B",
        ),
        ('</v1/more?a=1;b=2,3>; rel="next"', "/more?a=1;b=2,3"),
        ('<?p=2>; title="a=b, <c>; rel=last"; REL="last Next"', "/bees?p=2"),
        ('<?p=1>; title="; rel=next"; rel=prev,<?p=2>;rel=next', "/bees?p=2"),
    ],
)
def test_a_link_is_followed_as_it_is_with_the_mappings_headers(
    api, client, link, target
):
    api.reply([], headers={"Link": link})
    api.reply(rows(1, 2), headers={"Link": '<?p=1>; rel="first"'})
    assert ids(client.bee.linked(q="x")) == [1, 2]
    assert api.targets == ["GET /bees?q=x&limit=2", f"GET {target}"]
    headers = api.requests[1].headers
    assert (headers["prefer"], headers["authorization"]) == ("x", "Bearer sesame-123")


def test_a_walk_by_links_resumes_in_another_client(api, client):
    api.reply(
        rows(1), headers=[("Link", "<?p=0>; rel=prev"), ("Link", "<?p=2>; rel=next")]
    )
    bookmark = next(iter(client.bee.linked().pages())).next
    api.reply(rows(2))
    [page] = api.client().bee.linked().pages(after=bookmark)
    assert (ids(page.rows), page.next, api.targets[1]) == ([2], None, "GET /bees?p=2")


@pytest.mark.parametrize("last", [None, "", 7])
def test_a_next_url_is_one_member_with_a_dot(api, client, last):
    api.reply(results(1) | {"@odata.nextLink": f"{BASE}/bees?$skip=1"})
    api.reply(results(2) | {"@odata.nextLink": last})
    assert ids(client.bee.odata()) == [1, 2]
    assert api.targets[1] == "GET /bees?$skip=1"


@pytest.mark.parametrize(
    "method, link, said",
    [
        ("linked", f"{ELSEWHERE}/v1/bees", "another origin"),
        ("linked", "http://127.0.0.1:10/v1/bees", "another origin"),
        ("linked", "https://127.0.0.1:9/v1/bees", "another origin"),
        ("far", f"{BASE}/bees", "another origin"),
        ("linked", "?limit=2", "repeated"),
    ],
)
def test_a_link_that_leads_away_or_back_is_refused(api, client, method, link, said):
    api.reply(rows(1), headers={"Link": f"<{link}>; rel=next"})
    with pytest.raises(DecodeError, match=said):
        getattr(client.bee, method)().all()
    assert len(api.requests) == 1


def test_a_list_on_another_host_pages_there_without_credentials(api, client):
    api.reply(rows(1), headers={"Link": "<?p=2>; rel=next"}).reply(rows(2))
    assert ids(client.bee.far()) == [1, 2]
    assert api.targets[1] == f"GET {ELSEWHERE}/bees?p=2"
    assert "authorization" not in api.requests[1].headers
