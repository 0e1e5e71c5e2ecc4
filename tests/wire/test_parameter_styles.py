"""Path variables that share a segment, and parameters that are exploded."""

from urllib.parse import unquote

import pytest

from plasmkit import ArgumentError
from plasmkit.testing import FakeApi
from tests.support.scripted import BASE
from tests.wire.spell import build, cap, entity, http, literal, obj, rows, var


def joined(name, **keys):
    return var(name) | {"x-joined": True, **keys}


def at(*path):
    return cap("query", "Job", {"method": "GET", "path": list(path)})


STYLES = obj(
    "q",
    where=var("where") | {"x-explode": "members"},
    deep=var("deep") | {"x-explode": "brackets"},
)
GIVEN = "q where:json deep:json"
FORM = http("POST jobs", body=STYLES, body_format="form_urlencoded")
PAGED = http(
    "GET paged", query=STYLES, pagination={"params": {"deep[n]": {"counter": 1}}}
)

CATALOG = {
    "entities": {"Job": entity("id:int")},
    "capabilities": {
        "job_versioned": at(literal("v"), joined("n"), literal("jobs")),
        "job_diff": at(literal("c"), var("sha") | {"suffix": "."}, joined("ext")),
        "job_item": at(literal("Items("), joined("n", suffix=")")),
        "job_hidden": at(literal("h/."), joined("n", **{"x-slashes": True})),
        "job_dotted": at(literal("."), joined("n")),
        "job_query": cap("query", "Job", http("GET jobs", query=STYLES), GIVEN),
        "job_paged": cap("query", "Job", PAGED, GIVEN),
        "job_post": cap("action", "Job", FORM, GIVEN),
    },
}


def test_joined_variables_share_a_segment(api, client):
    api.reply([], [], [], [])
    client.job.versioned(n="1/2").all()
    client.job.diff(sha="abc", ext="patch").all()
    client.job.item(n="a b").all()
    client.job.item(n="..").all()
    assert api.targets == [
        "GET /v1%2F2/jobs",
        "GET /c/abc.patch",
        "GET /Items(a%20b)",
        "GET /Items(..)",
    ]


@pytest.mark.parametrize("method, n", [("dotted", "."), ("hidden", "/x"), ("item", "")])
def test_a_finished_segment_cannot_be_dots(client, method, n):
    with pytest.raises(ArgumentError, match="cannot be a segment"):
        getattr(client.job, method)(n=n).all()


@pytest.mark.parametrize(
    "given, sent",
    [
        ({"where": {"a": 1, "b": [True, "x"], "c": None}}, "a=1&b=true&b=x"),
        ({"where": {"a": {"b": 1}}}, 'a={"b":1}'),
        ({"where": [1, 2], "deep": 3}, "where=1&where=2&deep=3"),
        ({"where": "x", "deep": {"a": {"b": 1}, "c": []}}, "where=x&deep[a][b]=1"),
        ({"deep": ["x", {"k": "v"}], "where": None}, "deep[0]=x&deep[1][k]=v"),
        ({"q": "x", "where": {}, "deep": {}}, "q=x"),
    ],
)
def test_exploding_a_query_or_form(api, client, given, sent):
    api.reply([], {})
    client.job.query(**given).all()
    client.job.post(**given)
    query, form = api.requests
    assert unquote(query.url.query) == unquote(form.content) == sent


def test_members_cannot_make_or_replace_other_parameters(api, client):
    api.reply([])
    client.job.query(where={"a&b=": "c&d"}).all()
    assert api.targets == ["GET /jobs?a%26b%3D=c%26d"]
    with pytest.raises(ArgumentError, match="`q` is given twice"):
        client.job.query(q="x", where={"q": "y"}).all()


def test_an_exploded_member_starts_a_counter(api, client):
    api.reply(rows(1), [])
    client.job.paged(deep={"n": 4}).all()
    assert [r.url.params.get_list("deep[n]") for r in api.requests] == [["4"], ["5"]]


def test_the_fake_reads_them_off_the_wire(package):
    fake = FakeApi(package)
    wire = fake.http_client()
    wire.get(f"{BASE}/c/abc.patch")
    wire.get(f"{BASE}/Items(7)")
    wire.get(f"{BASE}/jobs?q=x&a=1&deep[k][0]=u&deep[k][1]=v")
    assert [(call.capability, call.arguments) for call in fake.calls] == [
        ("job_diff", {"sha": "abc", "ext": "patch"}),
        ("job_item", {"n": "7"}),
        ("job_query", {"q": "x", "where": {"a": "1"}, "deep": {"k": ["u", "v"]}}),
    ]


@pytest.mark.parametrize(
    "mapping, problem",
    [
        ({"path": [joined("n")]}, "first segment"),
        ({"path": [literal("http://127.0.0.1"), joined("n")]}, "after a host"),
        ({"x-raw": True}, "needs `body`"),
        ({"x-raw": True} | FORM, "with `body_format"),
        ({"response": {"x-body": "text", "items": "a"}}, "with `x-body`"),
        (
            {
                "pagination": {
                    "params": {"n": {"counter": 0, "step": 2, "x-step": "rows"}}
                }
            },
            "with `x-step`",
        ),
    ],
)
def test_keys_that_cannot_go_together(tmp_path, mapping, problem):
    capability = cap("query", "Job", http("GET jobs") | mapping, GIVEN)
    with pytest.raises(AssertionError, match=problem):
        build(tmp_path, CATALOG["entities"], {"job_query": capability})
