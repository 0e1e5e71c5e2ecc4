"""Paging, and the `Rows` that hides it."""

import pytest

from plasmkit import ApiError, ArgumentError, DecodeError


def hives(*ids):
    return [{"id": id, "name": f"h{id}"} for id in ids]


def ids(rows):
    return [row.id for row in rows]


def test_rows_are_lazy_and_restart(api, client):
    rows = client.hive.query()
    assert api.requests == []
    api.reply(hives(1, 2), hives(3), hives(1, 2))
    assert ids(rows) == [1, 2, 3]
    assert rows.take(0) == []
    assert rows.first().id == 1
    assert [t.partition("?")[2] for t in api.targets] == [
        "page=1&limit=2",
        "page=2&limit=2",
        "page=1&limit=2",
    ]
    with pytest.raises(TypeError, match="first"):
        bool(rows)


def test_pages_end_with_no_next_and_resume_elsewhere(api, client):
    api.reply(hives(1, 2, 3), hives(4, 5, 6), [], hives(4, 5, 6), [])
    pages = list(client.hive.query().pages(size=3))
    assert [ids(page.rows) for page in pages] == [[1, 2, 3], [4, 5, 6], []]
    assert [page.next is None for page in pages] == [False, False, True]
    assert pages[0].reply.status == 200
    resumed = api.client().hive.query().pages(after=pages[0].next)
    assert [ids(page.rows) for page in resumed] == [[4, 5, 6], []]
    assert api.targets[3] == "GET /hives?page=2&limit=3"


def test_a_size_that_the_server_caps_loses_no_rows(api, client):
    api.reply(hives(1, 2), hives(3))
    pages = client.hive.query().pages(size=100)
    assert [ids(page.rows) for page in pages] == [[1, 2], [3]]


def test_a_wrong_bookmark_or_size_is_refused(api, client):
    api.reply(hives(1, 2))
    bookmark = next(iter(client.hive.query().pages())).next
    search = client.hive.by_offset(q="x")
    for options, said in [
        ({"after": bookmark}, "a page of hive_query"),
        ({"after": "nonsense"}, "the `next` of an earlier page"),
        ({"size": 5}, "no page size"),
        ({"size": 0}, "at least 1"),
    ]:
        with pytest.raises(ArgumentError, match=said):
            list(search.pages(**options))
    assert len(api.requests) == 1


def test_an_offset_advances_by_the_rows_received(api, client):
    api.reply({"hits": hives(1, 2, 3)}, {"hits": hives(4), "last": True})
    assert ids(client.hive.by_offset(q="x")) == [1, 2, 3, 4]
    assert api.targets == ["GET /search?q=x&offset=0", "GET /search?q=x&offset=3"]


def test_a_cursor_outlives_an_empty_page(api, client):
    api.reply(
        {"results": hives(1), "meta": {"next": "a+b"}},
        {"results": None, "meta": {"next": 5}},
        {"results": hives(2), "meta": {"next": ""}},
    )
    assert ids(client.hive.by_cursor(yard="a/b")) == [1, 2]
    assert [t.partition("?")[2] for t in api.targets] == ["", "after=a%2Bb", "after=5"]


def test_a_cycle_of_cursors_is_an_error(api, client):
    api.reply(*({"results": hives(1), "meta": {"next": c}} for c in "aba"))
    with pytest.raises(DecodeError, match="repeated"):
        client.hive.by_cursor(yard="a/b").all()


def test_max_pages_is_an_error_and_not_an_end(api):
    api.reply(hives(1, 2), hives(3, 4))
    with pytest.raises(DecodeError, match="max_pages"):
        api.client(max_pages=2).hive.query().all()


def test_graphql_pages_in_the_body(api, client):
    api.reply(
        {"data": {"hives": hives(1), "end": "c"}, "errors": []},
        {"data": {"hives": hives(2), "end": None}},
    )
    assert ids(client.hive.graph(keeper="ada")) == [1, 2]
    assert api.body["variables"] == {"keeper": "ada", "after": "c"}


def test_graphql_errors_beat_partial_data(api, client):
    body = {"data": {"hives": hives(1)}, "errors": [{"message": "Too deep"}]}
    api.reply(body)
    with pytest.raises(ApiError, match="Too deep") as caught:
        client.hive.graph(keeper="ada").all()
    assert (caught.value.status, caught.value.body) == (200, body)


def test_hydration_is_asked_for_and_pays_only_for_kept_rows(api, client):
    api.route("/hives", [{"id": 1, "name": "old", "weight": 3}, 2])
    api.route("/hives/1", {"id": 1, "name": "new"}).route("/hives/2", *hives(2))
    [hive] = client.hive.query().hydrated().take(1)
    assert (hive.name, hive.weight, len(api.requests)) == ("new", 3, 2)
    assert [h.name for h in client.hive.query().hydrated().take(2)] == ["new", "h2"]
