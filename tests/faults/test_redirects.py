"""Following redirects, and what another origin gets to see."""

from urllib.parse import quote

import httpx2
import pytest

from plasmkit import ApiError, DecodeError
from tests.faults.leaks import CORE, HEADER_SECRET, TOKEN, shown
from tests.faults.server import redirect, reply

OK = reply({"id": 1, "results": [{"id": 1}]})
ENCODED = quote(TOKEN, safe="")
PUBLIC = {"host", "user-agent", "accept", "accept-encoding"}


def test_ten_are_followed_and_no_more(server, connect):
    client = connect()
    server.play(*[redirect(f"/v1/hop/{n}") for n in range(10)], OK)
    assert client.parcel.get(1).id == 1
    server.clear()
    server.answer = lambda request: redirect(request.path)
    with pytest.raises(DecodeError, match="more than 10 redirects"):
        client.parcel.get(1)
    assert len(server.requests) == 11


def test_the_method_changes_only_when_the_work_is_done(server, connect):
    parcel = connect().parcel
    calls = {
        "create": lambda: parcel.create(label="a"),
        "keyed": lambda: parcel.book(label="a"),
        "idempotent": lambda: parcel.seal(1),
        "query": lambda: parcel.search(shelf="a").all(),
    }
    became_get = set()
    for name, call in calls.items():
        for status in 301, 302, 303, 307, 308:
            server.play(redirect("../moved", status), OK)
            call()
            first, second = server.requests[-2:]
            if second.method == "GET":
                became_get.add((name, status))
                assert (second.body, second.headers.get("content-type")) == (b"", None)
            else:
                assert (second.method, second.body) == ("POST", first.body)
    assert became_get == {(n, s) for n in calls for s in (302, 303)} - {("query", 302)}


@pytest.mark.parametrize("scheme", ["bearer", "header", "query", "oauth"])
def test_credentials_and_headers_stay_at_home(server, stranger, connect, scheme):
    server.play(redirect("/v1/next-door"), redirect(f"{stranger.url}/a"), OK)
    stranger.play(reply({}, 503), redirect("/b"), redirect(f"{server.url}/v1/back"))
    client = connect(scheme, headers={"X-Tenant": HEADER_SECRET, "Cookie": "a=b"})
    client.parcel.linked(shelf="top").all()
    assert [repr(r).count(CORE) for r in server.requests] == [2, 2, 2]
    assert [(r.target, set(r.headers)) for r in stranger.requests] == [
        (target, PUBLIC) for target in ("/a", "/a", "/b")
    ]


def test_nor_do_a_login_or_the_http_clients_own_travel(server, stranger, connect, mode):
    kind = httpx2.Client if mode == "sync" else httpx2.AsyncClient
    http = kind(
        auth=("me", "pw"),
        headers={"X-Own": "1"},
        cookies={"a": "b"},
        follow_redirects=True,
    )
    login = f"http://me:{CORE}@127.0.0.1:{server.port}/v1"
    away = f"http://me:pw@127.0.0.1:{stranger.port}/a"
    for options in {"http_client": http}, {"base_url": login}:
        server.play(reply(b"", 307, {"Location": away, "Connection": "close"}))
        stranger.play(reply({"id": 1}, 200, {"Connection": "close"}))
        connect("header", **options).parcel.get(1)
        assert server.requests[-1].headers["authorization"].startswith("Basic ")
        assert set(stranger.requests[-1].headers) == PUBLIC


@pytest.mark.parametrize(
    "elsewhere",
    [
        "https://api.invalid",
        "http://api.invalid:81",
        "http://api.invalid.example",
        "//a.api.invalid",
        "http://api.invalid@other.invalid",
    ],
)
def test_an_origin_is_scheme_host_and_port(make, elsewhere):
    locations, sent = iter(["http://API.invalid:80/x", elsewhere]), []

    def answer(request):
        sent.append("authorization" in request.headers)
        if location := next(locations, None):
            return httpx2.Response(302, headers={"Location": location})
        return httpx2.Response(200, json={"id": 1})

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    make("sync", base_url="http://api.invalid", http_client=http).parcel.get(1)
    assert sent == [True, True, False]


def test_an_echoed_key_is_sent_home_once(server, connect):
    server.play(redirect(f"/v1/moved?a=1&key={ENCODED}&b=%2f"), OK)
    connect("query").parcel.get(1)
    assert server.requests[1].query == [("a", "1"), ("b", "/"), ("key", TOKEN)]


@pytest.mark.parametrize("scheme", ["query", "bearer"])
def test_an_echoed_secret_does_not_leave(server, stranger, connect, scheme):
    nested = quote(f"/v1/parcels?key={ENCODED}", safe="")
    query = f"key={ENCODED}&auth={ENCODED}&back={nested}&key=theirs&sig=a%2Fb"
    server.play(
        redirect(f"{stranger.url}/a?{query}"), redirect(f"{stranger.url}/{ENCODED}")
    )
    stranger.play(OK)
    client = connect(scheme)
    client.parcel.get(1)
    with pytest.raises(DecodeError, match="would give the secret") as caught:
        client.parcel.get(1)
    assert [r.target for r in stranger.requests] == ["/a?key=theirs&sig=a%2Fb"]
    assert CORE not in shown(caught.value)


def test_a_write_that_has_lost_its_key_is_not_repeated(server, stranger, connect):
    server.play(redirect(stranger.url))
    stranger.play(reply({}, 500), OK)
    with pytest.raises(ApiError, match="500"):
        connect().parcel.book(label="a")
    assert ["idempotency-key" in r.headers for r in stranger.requests] == [False]


def test_a_strangers_401_costs_no_token(server, stranger, issuer, connect):
    server.play(redirect(stranger.url))
    stranger.play(reply({}, 401))
    with pytest.raises(ApiError, match="401"):
        connect("oauth").parcel.get(1)
    assert len(issuer.requests) == 1


def test_a_redirect_to_nowhere_is_an_error(server, connect):
    client = connect()
    server.play(reply(b"", 302), redirect("mailto:nobody"))
    with pytest.raises(ApiError, match="302"):
        client.parcel.get(1)
    with pytest.raises(DecodeError, match="not an HTTP URL"):
        client.parcel.get(1)
