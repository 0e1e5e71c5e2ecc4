"""Lists whose server gives the next page's link or cursor."""

import base64
from urllib.parse import quote

import pytest

from plasmkit import DecodeError, TransportError
from tests.faults.leaks import CORE, TOKEN, shown
from tests.faults.server import message, raw, redirect, reply, reset

ENCODED = quote(TOKEN, safe="")


def page(ids, following=None):
    """A page for any of the three lists."""
    link = {"Link": f'</v1/first>; rel="first", <{following}>; rel="next"'}
    body = {"results": [{"id": id} for id in ids], "next": following}
    return reply(body, 200, link if following else None)


def ids(rows):
    return [row.id for row in rows]


@pytest.fixture(params=["linked", "chained"])
def parcels(request, connect):
    """Gives the rows of a list that follows links."""

    def rows(scheme="query", **options):
        return getattr(connect(scheme, **options).parcel, request.param)(shelf="top")

    return rows


def test_each_page_carries_the_key_once(server, parcels):
    server.play(
        page([1], f"{server.url}/v1/p?n=2&key={ENCODED}"), page([2], "?n=3"), page([3])
    )
    assert ids(parcels()) == [1, 2, 3]
    assert [r.query for r in server.requests] == [
        [first, ("key", TOKEN)] for first in [("shelf", "top"), ("n", "2"), ("n", "3")]
    ]


@pytest.mark.parametrize(
    "scheme, name", [("query", "key"), ("query", "k"), ("bearer", "access_token")]
)
def test_a_bookmark_holds_no_credential(server, parcels, scheme, name):
    server.play(page([1], f"/v1/p?{name}={ENCODED}&n=2"), page([2]))
    bookmark = next(iter(parcels(scheme).pages())).next
    assert CORE not in bookmark + base64.urlsafe_b64decode(bookmark + "==").decode()
    [later] = parcels(scheme, token="another").pages(after=bookmark)
    assert (ids(later.rows), later.next) == ([2], None)
    assert server.requests[1].query[0] == ("n", "2")
    assert "another" in repr(server.requests[1])


def test_a_link_is_relative_to_where_the_page_came_from(server, parcels):
    server.play(redirect("/v2/list/"), page([1], "more"), page([2]))
    assert ids(parcels()) == [1, 2]
    assert server.requests[-1].path == "/v2/list/more"


def test_a_link_to_another_origin_is_refused(server, stranger, parcels):
    server.play(page([1], f"{stranger.url}/p?key={ENCODED}"))
    with pytest.raises(DecodeError, match="another origin") as caught:
        parcels().all()
    assert stranger.accepted == 0
    assert CORE not in shown(caught.value)


@pytest.mark.parametrize("method", ["linked", "chained", "cursored"])
def test_a_list_that_would_never_end_is_an_error(server, connect, method):
    rows = getattr(connect(max_pages=5).parcel, method)(shelf="top")
    server.play(page([1], "?a"), page([2], "?b"), page([3], "?a"))
    with pytest.raises(DecodeError, match="repeated a cursor"):
        rows.all()
    server.clear()
    server.answer = lambda _: page([], f"?n={len(server.requests)}")
    with pytest.raises(DecodeError, match="max_pages"):
        rows.all()
    assert len(server.requests) == 5


def test_a_broken_page_is_fetched_again_and_never_ends_the_list(server, connect):
    half = raw(message({"results": [{"id": 2}, {"id": 3}]})[:-12])
    rows = connect(max_retries=1).parcel.cursored(shelf="top")
    server.play(page([1], "a"), half, page([2, 3], "b"), reset, page([4]))
    assert ids(rows) == [1, 2, 3, 4]
    server.play(page([1], "a"), half, half)
    with pytest.raises(TransportError):
        ids(rows)
