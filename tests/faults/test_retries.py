"""What is sent again, after how long, and what `maybe_sent` says."""

import time
from email.utils import formatdate

import pytest

from plasmkit import ApiError, ArgumentError, PlasmError, RateLimited, TransportError
from tests.faults.server import (
    chunk,
    hang_up,
    head,
    message,
    raw,
    redirect,
    reply,
    reset,
)

ROW = {"id": 1, "results": [{"id": 1}]}  # Good as a row and as a list.
OK = reply(ROW)

SAFE = {
    "get": lambda c: c.parcel.get(1),
    "POST query": lambda c: c.parcel.search(shelf="a").all(),
    "idempotent write": lambda c: c.parcel.seal(1),
    "keyed write": lambda c: c.parcel.book(label="a"),
}
UNSAFE = {
    "create": lambda c: c.parcel.create(label="a"),
    "GET action": lambda c: c.parcel.ring(1),
}
BROKEN = {
    "reset": reset,
    "hang-up": hang_up,
    "reset in the body": raw(message(ROW)[:-5], then=reset),
    "short headers": raw(head()[:-6]),
    "short body": raw(message(ROW)[:-1]),
    "no last chunk": raw(head(200, {"Transfer-Encoding": "chunked"}) + chunk(b"{}")),
    "half a chunk": raw(head(200, {"Transfer-Encoding": "chunked"}) + b"9\r\n{}"),
    "not HTTP": raw(b"SSH-2.0-server\r\n\r\n"),
}
PASSING = {status: reply({}, status) for status in (408, 500, 502, 503, 504)}
THROTTLED = {429: reply({}, 429), 403: reply({}, 403, {"Retry-After": 1})}
FINAL = {status: reply({}, status) for status in (400, 401, 403, 404, 409, 422)}


def outcomes(server, client, call, faults):
    """By fault: how many requests one call made, and what it raised."""
    found = {}
    for name, fault in faults.items():
        server.clear()
        server.play(fault, OK)
        try:
            call(client)
            found[name] = len(server.requests), None
        except PlasmError as error:
            fact = getattr(error, "status", None) or error.maybe_sent
            found[name] = len(server.requests), fact
        assert len({(r.method, r.target, r.body) for r in server.requests}) == 1
    return found


@pytest.mark.parametrize("call", SAFE)
def test_what_is_safe_to_repeat_is_repeated(server, connect, call):
    passing = BROKEN | PASSING | THROTTLED
    client = connect()
    assert outcomes(server, client, SAFE[call], passing) == dict.fromkeys(
        passing, (2, None)
    )
    assert outcomes(server, client, SAFE[call], FINAL) == {s: (1, s) for s in FINAL}


@pytest.mark.parametrize("call", UNSAFE)
def test_other_writes_are_repeated_only_when_throttled(server, connect, call):
    assert outcomes(server, connect(), UNSAFE[call], BROKEN | PASSING | THROTTLED) == {
        **dict.fromkeys(BROKEN, (1, True)),
        **{status: (1, status) for status in PASSING},
        **dict.fromkeys(THROTTLED, (2, None)),
    }


def test_a_write_that_finds_no_connection_is_tried_again(connect, nobody, waits):
    with pytest.raises(TransportError, match="ConnectError") as caught:
        connect(base_url=nobody).parcel.create(label="a")
    assert (caught.value.maybe_sent, len(waits)) == (False, 2)


def test_maybe_sent_covers_every_attempt(server, connect, nobody):
    server.play(redirect(nobody, 303))
    with pytest.raises(TransportError, match="ConnectError") as caught:
        connect().parcel.create(label="a")
    assert caught.value.maybe_sent


def test_maybe_sent_survives_a_client_that_closes_between_attempts(server, make, waits):
    server.play(reply({}, 500))
    client = make("sync", on_response=lambda _: client.close())
    with pytest.raises(TransportError, match="closed") as caught:
        client.parcel.seal(1)
    assert caught.value.maybe_sent


def test_a_connection_that_was_closed_while_idle_does_not_fail_a_write(server, connect):
    server.play(raw(message(ROW)), OK)
    client = connect(max_retries=0)
    client.parcel.create(label="a")
    assert server.open_connections() == 0
    assert client.parcel.create(label="b").id == 1


def test_the_idempotency_key_is_one_per_call(server, connect):
    server.play(reset, reply({}, 503), redirect("/v1/moved"), OK, OK, OK)
    client = connect()
    client.parcel.book(label="a")
    client.parcel.book(label="a")
    client.with_options(headers={"idempotency-key": "mine"}).parcel.book(label="a")
    *first, second, chosen = [r.headers["idempotency-key"] for r in server.requests]
    assert first == [first[0]] * 4
    assert second != first[0]
    assert chosen == "mine"


def test_waits_double_with_jitter_until_retries_run_out(server, connect, waits):
    server.answer = lambda _: reply({}, 500)
    with pytest.raises(ApiError):
        connect(max_retries=7).parcel.get(1)
    assert len(server.requests) == 8
    shares = [w / top for w, top in zip(waits, [0.25, 0.5, 1, 2, 4, 8, 8], strict=True)]
    assert all(0.5 <= share <= 1 for share in shares)
    assert len(set(shares)) == 7


@pytest.mark.parametrize("status", [429, 403, 503])
def test_retry_after_is_honoured(server, connect, waits, status):
    slow_clock = "Sun, 06 Nov 1994 08:49:00 GMT"
    asked = [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "60"}, 60),
        ({"Retry-After": "1.5"}, 1.5),
        ({"Retry-After": "-3"}, 0),
        ({"Retry-After": "4", "retry-after": "4"}, 4),
        ({"Retry-After": slow_clock}, 0),
        ({"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT", "Date": slow_clock}, 37),
        ({"Retry-After": "Sun Nov  6 08:49:12 1994", "Date": slow_clock}, 12),
    ]
    client = connect()
    for headers, _ in asked:
        server.play(reply({}, status, headers), OK)
        client.parcel.get(1)
    assert waits == [seconds for _, seconds in asked]


def test_a_date_alone_is_measured_by_our_clock(server, connect, waits):
    moment = int(time.time()) + 50
    server.play(reply({}, 429, {"Retry-After": formatdate(moment, usegmt=True)}), OK)
    connect().parcel.get(1)
    assert moment - time.time() <= waits[0] <= 50


def test_a_senseless_retry_after_means_the_usual_wait(server, connect, waits):
    client = connect()
    values = ["soon", "nan", "inf", "", "Sun, 31 Feb 99999 08:49:37 GMT"]
    for value in values:
        server.play(reply({}, 429, {"Retry-After": value}), OK)
        client.parcel.get(1)
    assert [0.125 <= wait <= 0.25 for wait in waits] == [True] * 5


@pytest.mark.parametrize("status", [429, 403, 503])
def test_a_long_retry_after_is_the_callers(server, connect, waits, status):
    server.play(reply({}, status, {"Retry-After": 61}))
    with pytest.raises(RateLimited) as caught:
        connect().parcel.get(1)
    assert (caught.value.status, caught.value.retry_after, waits) == (status, 61, [])


def test_retry_after_does_not_make_a_failed_write_safe(server, connect):
    server.play(reply({}, 503, {"Retry-After": 0}))
    with pytest.raises(ApiError, match="503"):
        connect().parcel.create(label="a")


def test_on_response_sees_every_reply_and_may_be_async(server, connect, mode):
    seen = []

    async def note(reply):
        seen.append(reply.status)

    if mode == "sync":
        with pytest.raises(ArgumentError, match="on_response: only AsyncClient"):
            connect(on_response=note)
    hook = note if mode == "async" else lambda reply: seen.append(reply.status)
    server.play(reply({}, 500), redirect("/v1/moved"), OK)
    connect(on_response=hook).parcel.get(1)
    assert seen == [500, 307, 200]
