"""Time and size: a server cannot make a call last for ever or fill memory."""

import gzip
import json
import select
import tracemalloc
import zlib

import httpx2
import pytest

from plasmkit import DecodeError, TransportError
from tests.faults.server import PATIENCE, chunk, drip, head, message, raw, reply, stall

ROW = b'{"id": 1}'
CHUNKED = head(200, {"Transfer-Encoding": "chunked"})
REST = message(ROW).partition(b"\r\n")[2]
SLOW = {
    "stall": stall,
    "stall in the body": raw(message(ROW)[:-1], then=stall),
    "status line": drip(b"HTTP/1.1 200 ", b"O", b"\r\n" + REST),
    "headers": drip(b"HTTP/1.1 200 OK\r\n", b"X: y\r\n", REST),
    "interim replies": drip(b"", b"HTTP/1.1 102 Processing\r\n\r\n", message(ROW)),
    "body": drip(CHUNKED, chunk(b" "), chunk(ROW) + chunk(b"")),
    "trailers": drip(CHUNKED + chunk(ROW) + b"0\r\n", b"X: y\r\n", b"\r\n"),
    "padding": drip(
        head(200, {"Content-Encoding": "gzip"}) + gzip.compress(ROW), b"\0", b""
    ),
}
BRIEF = 0.1


@pytest.mark.parametrize("fault", SLOW)
def test_the_timeout_bounds_a_whole_attempt(server, connect, no_gc, fault):
    server.play(reply(ROW), SLOW[fault])
    client = connect(max_retries=0)
    client.parcel.get(1)  # The connection outlives this call's much later deadline.
    with pytest.raises(TransportError, match="Timeout") as caught:
        client.with_options(timeout=BRIEF).parcel.create(label="a")
    assert server.open_connections() == 0
    assert caught.value.maybe_sent or len(server.requests) == 1


def test_the_timeout_holds_on_the_callers_http_client(server, connect, mode):
    server.play(SLOW["headers"])
    http = httpx2.Client() if mode == "sync" else httpx2.AsyncClient()
    with pytest.raises(TransportError, match="Timeout"):
        connect(http_client=http, timeout=BRIEF, max_retries=0).parcel.get(1)


def test_a_past_deadline_does_not_follow_the_callers_connection(server, make):
    server.answer = lambda _: reply(ROW)
    with httpx2.Client() as http:
        client = make("sync", http_client=http)
        client.parcel.get(1)
        assert http.get(server.url).content == ROW
        assert server.accepted == 1
        with pytest.raises(TransportError, match="Timeout"):
            client.with_options(timeout=1e-9, max_retries=0).parcel.get(1)
        assert http.get(server.url).content == ROW


def test_the_timeout_bounds_an_upload_that_is_read_slowly(server, connect):
    size, read = 24_000_000, []

    def sip(sock):
        while data := sock.recv(500_000):
            read.append(len(data))
            select.select([], [], [], 0.01)

    server.on_connect = sip
    with pytest.raises(TransportError, match="Timeout"):
        connect(timeout=BRIEF, max_retries=0).parcel.create(label="a" * size)
    assert server.open_connections() == 0
    assert sum(read) < size


def test_a_timeout_in_the_handshake_is_known_not_to_have_sent(server, connect, waits):
    server.on_connect = stall
    client = connect(
        base_url=f"https://127.0.0.1:{server.port}", timeout=BRIEF, max_retries=1
    )
    with pytest.raises(TransportError, match="ConnectTimeout") as caught:
        client.parcel.create(label="a")
    assert (caught.value.maybe_sent, len(waits)) == (False, 1)


def test_a_read_that_times_out_is_retried(server, connect, waits):
    server.answer = lambda _: stall
    with pytest.raises(TransportError, match="Timeout"):
        connect(timeout=BRIEF / 2).parcel.get(1)
    assert len(waits) == 2


@pytest.mark.parametrize("timeout", [None, PATIENCE, 10**400])
def test_a_slow_reply_that_is_in_time_arrives_whole(server, connect, timeout):
    def bytewise(sock):
        for byte in message(ROW):
            sock.sendall(bytes([byte]))

    server.play(bytewise)
    assert connect(timeout=timeout).parcel.get(1).id == 1


def framings(body):
    return [
        reply(body),
        raw(CHUNKED + chunk(body[:5]) + chunk(body[5:]) + chunk(b"")),
        raw(head() + body),
        reply(gzip.compress(body), 200, {"Content-Encoding": "gzip"}),
        reply(zlib.compress(body), 200, {"Content-Encoding": "deflate"}),
    ]


def test_the_size_limit_is_exact_however_the_body_comes(server, connect):
    body = json.dumps({"id": 1, "label": "a" * 100}).encode()
    fits, tight = (connect(max_response_bytes=len(body) - n) for n in (0, 1))
    for answer in framings(body):
        server.clear()
        server.play(answer, answer)
        assert len(fits.parcel.get(1).label) == 100
        with pytest.raises(DecodeError, match=r"status 200\) is larger than max_resp"):
            tight.parcel.get(1)
        assert len(server.requests) == 2


def test_a_declared_length_is_refused_without_waiting_for_it(server, connect, no_gc):
    server.play(raw(head(200, {"Content-Length": 2**28 + 1}), then=stall))
    with pytest.raises(DecodeError, match="max_response_bytes"):
        connect().parcel.get(1)
    assert server.open_connections() == 0


@pytest.mark.parametrize("layers", [1, 2])
def test_a_compression_bomb_is_not_unpacked(server, connect, no_gc, layers):
    bomb = gzip.compress(b" " * 2**20) * 1024  # A gibibyte.
    bomb = gzip.compress(bomb) if layers == 2 else bomb
    encoding = {"Content-Encoding": ", ".join(["gzip"] * layers)}
    server.play(reply(ROW), reply(bomb, 200, encoding))
    client = connect(max_response_bytes=2_000_000)
    client.parcel.get(1)
    tracemalloc.start()
    try:
        with pytest.raises(DecodeError, match="max_response_bytes"):
            client.parcel.get(1)
        assert tracemalloc.get_traced_memory()[1] < 16_000_000
    finally:
        tracemalloc.stop()
    assert server.open_connections() == 0


def test_a_reply_compressed_three_times_is_refused(server, connect):
    body = gzip.compress(gzip.compress(gzip.compress(ROW)))
    server.play(reply(body, 200, {"Content-Encoding": "gzip, gzip, gzip"}))
    with pytest.raises(DecodeError, match="over and over"):
        connect().parcel.get(1)


def test_an_endless_body_is_cut_off(server, connect, no_gc):
    def flood(sock):
        sock.sendall(CHUNKED)
        while True:
            sock.sendall(chunk(b" " * 65536))

    server.play(flood)
    with pytest.raises(DecodeError, match="max_response_bytes"):
        connect(max_response_bytes=500_000).parcel.get(1)
    assert server.open_connections() == 0
