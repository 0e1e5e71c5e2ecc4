"""Proxies and certificates, as the environment sets them."""

import sys

import pytest

from plasmkit import ArgumentError, TransportError
from tests.faults.leaks import CORE, shown
from tests.faults.server import Server, drip, reply
from tests.support.loopback import self_signed

OK = reply({"id": 1})
ENDLESS_HEADERS = drip(b"HTTP/1.1 200 OK\r\n", b"X: y\r\n", b'\r\n{"id": 1}')


@pytest.mark.parametrize(
    "name, value",
    [
        ("HTTP_PROXY", f"ftp://me:{CORE}@{{host}}"),
        ("https_proxy", f"http://me:{CORE}/x@{{host}}"),
        ("ALL_PROXY", f"socks5://me:{CORE}@{{host}}"),
        ("SSL_CERT_FILE", "{folder}/missing.pem"),
        ("SSL_CERT_FILE", "{folder}/junk.pem"),
        ("SSL_CERT_FILE", "{folder}"),
    ],
)
def test_a_broken_setting_is_named(
    server, connect, monkeypatch, tmp_path, waits, name, value
):
    (tmp_path / "junk.pem").write_text("junk")
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv(
        name, value.format(host=f"127.0.0.1:{server.port}", folder=tmp_path)
    )
    client = connect()
    with pytest.raises(TransportError, match=f"check .*{name}") as caught:
        client.parcel.create(label="a")
    assert (caught.value.maybe_sent, waits) == (False, [])
    assert CORE not in shown(caught.value)
    monkeypatch.delenv(name)
    server.play(OK)
    assert client.parcel.get(1).id == 1


def test_a_proxy_is_used_and_the_timeout_holds(server, stranger, connect, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", stranger.url)
    stranger.play(OK, ENDLESS_HEADERS)
    client = connect(max_retries=0)
    client.parcel.get(1)
    assert stranger.requests[0].target == f"{server.url}/v1/parcels/1"
    with pytest.raises(TransportError, match="Timeout"):
        client.with_options(timeout=0.1).parcel.get(1)


def test_a_proxy_that_fails_has_sent_nothing(
    server, stranger, nobody, connect, monkeypatch
):
    stranger.answer = lambda _: reply({}, 407)
    for proxy, words in (stranger.url, "ProxyError: 407"), (nobody, "ConnectError"):
        monkeypatch.setenv("HTTPS_PROXY", proxy.replace("//", f"//me:{CORE}@"))
        with pytest.raises(TransportError, match=words) as caught:
            connect(base_url=f"https://127.0.0.1:{server.port}").parcel.create(
                label="a"
            )
        assert not caught.value.maybe_sent
        assert CORE not in shown(caught.value)
    assert {request.method for request in stranger.requests} == {"CONNECT"}


def test_a_login_in_the_environments_url_survives_with_options(
    server, connect, monkeypatch
):
    monkeypatch.setenv("PLASM_DEPOT_BASE_URL", server.url.replace("//", "//me:pw@"))
    server.play(OK)
    connect("header", base_url=None).with_options(timeout=50).parcel.get(1)
    assert server.requests[0].headers["authorization"] == "Basic bWU6cHc="


def test_the_latest_header_wins_in_any_case(server, connect):
    server.play(OK)
    client = connect(headers={"x-a": "1"}).with_options(headers={"X-A": "2"})
    client.with_options(headers={"x-a": "3"}).parcel.get(1)
    assert server.requests[0].headers["x-a"] == "3"
    with pytest.raises(ArgumentError, match="Content-Length"):
        client.with_options(headers={"Content-Length": "1"})


@pytest.mark.live
def test_tls_is_verified_and_keeps_the_timeout(connect, monkeypatch, tmp_path):
    tls, cert = self_signed(tmp_path)
    with Server(tls) as server:
        server.play(OK, ENDLESS_HEADERS)
        with pytest.raises(TransportError, match="CERTIFICATE_VERIFY") as caught:
            connect(base_url=server.url).parcel.create(label="a")
        assert not caught.value.maybe_sent
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        client = connect(base_url=server.url, max_retries=0)
        assert client.parcel.get(1).id == 1
        with pytest.raises(TransportError, match="Timeout"):
            client.with_options(timeout=0.1).parcel.get(1)
        assert server.open_connections() == 0
