"""What the async client's own pool must get right, beyond the faults that all pools meet."""

import asyncio
import functools
import select
import socket
import ssl
import threading

import httpcore2
import httpx2
import pytest

from plasmkit import ApiError, TransportError
from plasmkit.runtime.http import async_pool, transport
from tests.faults.server import (
    PATIENCE,
    Server,
    hang_up,
    head,
    message,
    raw,
    redirect,
    reply,
    reset,
    stall,
)
from tests.support.loopback import self_signed

OK = reply({"id": 1})
STRAY = message({"id": 666})


@pytest.fixture
def variant():
    return "async"


def keep(sock):
    return True


@pytest.mark.parametrize("end", [hang_up, reset])
def test_a_write_avoids_a_connection_that_ended_unseen(server, connect, end):
    go = threading.Event()
    server.play(raw(message({"id": 1}), lambda s: go.wait(PATIENCE) and end(s)), OK)
    parcel = connect(max_retries=0).parcel
    parcel.get(1)
    go.set()  # The event loop is not running now.
    assert server.open_connections() == 0
    assert parcel.create(label="a").id == 1
    assert [request.method for request in server.requests] == ["GET", "POST"]


def test_a_request_is_never_repeated_on_a_reused_connection(server, connect):
    server.play(OK, hang_up, OK)
    parcel = connect(max_retries=0).parcel
    parcel.get(1)
    with pytest.raises(TransportError) as caught:
        parcel.get(1)
    assert caught.value.maybe_sent
    assert (len(server.requests), server.accepted) == (2, 1)


def test_bytes_after_a_reply_answer_no_later_request(server, make):
    go = threading.Event()

    def late(sock):
        go.wait(PATIENCE)
        return raw(STRAY, keep)(sock)

    server.play(
        raw(message({"id": 1}) + STRAY, keep), raw(message({"id": 1}), late), OK
    )

    async def main():
        async with make("async", max_retries=0) as client:
            rows = [await client.parcel.get(1), await client.parcel.get(1)]
            go.set()
            assert await asyncio.to_thread(server.open_connections) == 0
            return [row.id for row in [*rows, await client.parcel.get(1)]]

    assert (asyncio.run(main()), server.accepted) == ([1, 1, 1], 3)


def test_informational_replies_are_passed_over(server, connect):
    server.play(raw(head(100) + head(103) + message({"id": 1}), keep), OK)
    parcel = connect().parcel
    assert (parcel.get(1).id, parcel.get(1).id, server.accepted) == (1, 1, 1)


def test_an_upgrade_ends_its_connection(server, connect):
    server.play(raw(head(101, {"Upgrade": "x"}) + STRAY, keep), OK)
    parcel = connect(headers={"Upgrade": "x"}).parcel
    with pytest.raises(ApiError, match="101"):
        parcel.get(1)
    assert (parcel.get(1).id, server.accepted) == (1, 2)


def test_an_idle_connection_expires(server, connect, monkeypatch):
    limits = httpx2.Limits(max_connections=5, keepalive_expiry=0.01)
    monkeypatch.setattr(transport, "_LIMITS", limits)
    server.answer = lambda _: OK
    parcel = connect().parcel
    parcel.get(1)
    select.select([], [], [], 0.02)
    parcel.get(1)
    assert (server.accepted, server.open_connections(1)) == (2, 1)


def test_the_limit_is_for_all_origins_together(server, stranger, connect, monkeypatch):
    monkeypatch.setattr(transport, "_LIMITS", httpx2.Limits(max_connections=1))
    server.play(redirect(stranger.url))
    stranger.play(OK)
    assert connect().parcel.get(1).id == 1
    assert (server.open_connections(), stranger.open_connections(1)) == (0, 1)


@pytest.mark.parametrize("first", ["refuses", "is silent"])
def test_a_hosts_next_address_is_tried(server, connect, monkeypatch, no_gc, first):
    resolve, sockets = socket.getaddrinfo, []
    real = asyncio.SelectorEventLoop.sock_connect

    def addresses(host, port, family=0, type=0, proto=0, flags=0):
        if flags & socket.AI_NUMERICHOST:
            raise socket.gaierror
        return resolve("127.0.0.1", port, type=type) * 2

    async def sock_connect(loop, sock, address):
        sockets.append(sock)
        if len(sockets) > 1:
            return await real(loop, sock, address)
        if first == "refuses":
            raise ConnectionRefusedError
        await asyncio.Event().wait()

    server.play(OK)
    with monkeypatch.context() as patch:
        patch.setattr(async_pool, "_NEXT_ADDRESS_DELAY", 0.01)
        patch.setattr(socket, "getaddrinfo", addresses)
        patch.setattr(asyncio.SelectorEventLoop, "sock_connect", sock_connect)
        client = connect(base_url=f"http://localhost:{server.port}", max_retries=0)
        assert client.parcel.get(1).id == 1
    assert [sock.fileno() < 0 for sock in sockets] == [True, False]


@pytest.mark.parametrize(
    "kind", [httpx2.AsyncHTTPTransport, httpcore2.AsyncConnectionPool]
)
def test_a_library_that_patches_httpx2_sees_requests(
    server, connect, monkeypatch, kind
):
    server.answer = lambda _: OK
    parcel, real, seen = connect().parcel, kind.handle_async_request, []

    @functools.wraps(real)
    async def patched(self, request):
        seen.append(request)
        return await real(self, request)

    parcel.get(1)
    monkeypatch.setattr(kind, "handle_async_request", patched)
    assert (parcel.get(1).id, len(seen)) == (1, 1)


def test_a_body_that_nobody_reads_holds_the_server_back(studio_package, server):
    sent = []

    def flood(sock):
        sock.sendall(head(200, {"Content-Type": "application/octet-stream"}))
        while len(sent) < 2000 and select.select([], [sock], [], 0.2)[1]:
            sent.append(sock.send(bytes(2**16), socket.MSG_DONTWAIT))
        full.set()

    async def main():
        async with studio_package.AsyncClient(base_url=server.url, token="t") as client:
            file = await client.desk.backup()
            await asyncio.to_thread(full.wait, PATIENCE)
            return len(await file.read())

    full = threading.Event()
    server.play(flood)
    assert asyncio.run(main()) == sum(sent) < 2**25


def test_the_environments_proxy_rules_hold(server, stranger, connect, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", stranger.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server.play(OK)
    stranger.play(reply({"id": 2}))
    assert connect().parcel.get(1).id == 1
    assert connect(base_url=f"http://localhost:{server.port}").parcel.get(1).id == 2


@pytest.fixture
def tls(monkeypatch, tmp_path):
    """A server's context, whose certificate for `localhost` the client trusts."""
    tls, cert = self_signed(tmp_path, "DNS:localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(cert))
    return tls


@pytest.mark.live
def test_a_hang_up_during_a_tls_upload_logs_nothing(connect, tls, caplog):
    with Server(tls) as server:
        server.on_connect = lambda sock: not sock.recv(1)
        client = connect(base_url=f"https://localhost:{server.port}")
        with pytest.raises(TransportError) as caught:
            client.parcel.create(label="x" * 20_000_000)
        assert caught.value.maybe_sent and server.accepted == 1
    assert [each for each in caplog.records if each.name == "asyncio"] == []


@pytest.mark.live
@pytest.mark.parametrize("end", [hang_up, ssl.SSLSocket.unwrap])
def test_a_paused_tls_download_keeps_its_end(studio_package, tls, monkeypatch, end):
    monkeypatch.setattr(async_pool, "_BUFFER_BYTES", 1000)
    data = bytes(range(256)) * 2000

    async def main(url):
        async with studio_package.AsyncClient(base_url=url, token="t") as client:
            return await (await client.desk.backup()).read()

    with Server(tls) as server:
        start = head(200, {"Content-Type": "application/octet-stream"})
        server.play(raw(start + data, lambda sock: end(sock) and False))
        assert asyncio.run(main(f"https://localhost:{server.port}")) == data


@pytest.mark.parametrize("answer", [hang_up, raw(STRAY, stall), stall])
def test_a_failed_handshake_sends_nothing(server, connect, answer):
    server.on_connect = answer
    url = f"https://127.0.0.1:{server.port}"
    with pytest.raises(TransportError) as caught:
        connect(base_url=url, max_retries=0, timeout=0.1).parcel.create(label="a")
    assert not caught.value.maybe_sent


@pytest.mark.live
def test_tls_carries_large_bodies_and_checks_the_name(connect, tls):
    label = "x" * 5_000_000
    row = b'{"id": 1, "label": "%b"}' % label.encode()
    with Server(tls) as server:
        with pytest.raises(TransportError, match="mismatch") as caught:
            connect(base_url=server.url, max_retries=0).parcel.get(1)
        assert not caught.value.maybe_sent
        server.play(reply(row), raw(head() + row), raw(message(row)), OK)
        url = f"https://localhost:{server.port}"
        parcel = connect(base_url=url, max_retries=0).parcel
        for _ in range(3):
            assert parcel.create(label=label).label == label
        assert server.open_connections() == 0
        assert parcel.create(label="a").id == 1
        first, second, third, fourth = (request.port for request in server.requests)
        assert first == second != third != fourth
