import asyncio
import gc
import logging
import os
import socket
import time
from contextlib import ExitStack
from functools import cache
from itertools import count
from pathlib import Path

import anyio
import httpx2
import pytest

from plasmkit.runtime.http import async_pool
from plasmkit.tools import Toolbox
from tests.faults.leaks import CLIENT_SECRET, CORE, TOKEN, Records
from tests.faults.server import Server, reply
from tests.support.generate import generate, generate_from, write_catalog
from tests.support.scripted import Blocking
from tests.support.state import migrated
from tests.support.tools import Talk

DOMAIN, MAPPINGS = (
    Path(__file__).with_name("depot").joinpath(f"{name}.yaml").read_text("utf-8")
    for name in ("domain", "mappings")
)
AUTH = {
    "bearer": "{scheme: bearer_token, env: DEPOT_TOKEN}",
    "header": "{scheme: api_key_header, header: X-Key, env: DEPOT_TOKEN}",
    "query": "{scheme: api_key_query, param: key, env: DEPOT_TOKEN}",
    "oauth": "{scheme: oauth2_client_credentials, token_url: '%s/token',"
    " client_id_env: DEPOT_ID, client_secret_env: DEPOT_SECRET, scopes: [read, write]}",
}


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path_factory):
    """No proxy or certificate setting of this machine's applies."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    # A folder with no certificates, since loading real ones is most of a test's time.
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path_factory.getbasetemp()))


@pytest.fixture(autouse=True)
def records(request, monkeypatch):
    """Every test here is also a test that no secret is logged."""
    if "caplog" not in request.fixturenames:
        # pytest's handlers would each format every record.
        for handler in logging.root.handlers:
            monkeypatch.setattr(handler, "level", logging.INFO)
    with Records() as seen:
        yield seen
    assert seen.leaks == []


@pytest.fixture(scope="session")
def token_server():
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def depot(tmp_path_factory, token_server):
    """Gives the generated package for a scheme of `AUTH`."""

    @cache
    def package(scheme):
        auth = AUTH[scheme].replace("%s", token_server.url)
        place = tmp_path_factory.mktemp(scheme)
        saved = write_catalog(place, "", "", "depot") / "programs"
        saved.mkdir()
        (saved / "labels.plasm").write_text("Parcel[id, label]\n", "utf-8")
        return generate(place, f"{DOMAIN}auth: {auth}\n", MAPPINGS, "depot")

    return package


@pytest.fixture
def issuer(token_server):
    """The token endpoint. Unless told otherwise, it gives numbered tokens."""
    token_server.clear()
    serial = count(1)
    token_server.answer = lambda _: reply({"access_token": f"{CORE}-{next(serial)}"})
    return token_server


@pytest.fixture
def server():
    with Server() as started:
        yield started


@pytest.fixture
def stranger():
    """Another origin."""
    with Server() as started:
        yield started


@pytest.fixture
def nobody():
    """The URL of a port that is ours, and refuses connections."""
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{sock.getsockname()[1]}"


@pytest.fixture(
    params=["sync", "async", pytest.param("async-httpx2", marks=pytest.mark.live)]
)
def variant(request):
    return request.param


@pytest.fixture
def pool(variant, monkeypatch):
    """Whose connection pool the client has. Through a proxy, an async one has httpx2's."""
    if variant == "async-httpx2":
        monkeypatch.setattr(async_pool, "pooled_client", httpx2.AsyncClient)
    return "ours" if variant == "async" else "httpx2"


@pytest.fixture
def mode(variant, pool):
    return variant.partition("-")[0]


@pytest.fixture
def make(depot, server, issuer):
    """Gives a `Client` or `AsyncClient` of `server`, for the test to close."""

    def client(mode, scheme="bearer", **options):
        secrets = {"token": TOKEN}
        if scheme == "oauth":
            secrets = {"client_id": "depot", "client_secret": CLIENT_SECRET}
        kind = getattr(depot(scheme), "Client" if mode == "sync" else "AsyncClient")
        return kind(**{"base_url": f"{server.url}/v1", **secrets, **options})

    return client


@pytest.fixture
def connect(make, mode, server, waits):
    """Gives a client of either kind that is called without `await`."""
    clients = []
    with asyncio.Runner() as runner:

        def client(scheme="bearer", **options):
            made = make(mode, scheme, **options)
            clients.append(made if mode == "sync" else Blocking(made, runner))
            return clients[-1]

        yield client
        for each in clients:
            each.close()
        assert server.open_connections() == 0


@pytest.fixture
def talk(tmp_path, server):
    """Gives a session with the tools of `server`."""
    domain = f"{DOMAIN}auth: {AUTH['bearer']}\n"
    settings = {
        "catalogs": write_catalog(tmp_path, domain, MAPPINGS, "depot"),
        "state": migrated(tmp_path / "state"),
        "options": {"depot": {"base_url": f"{server.url}/v1", "token": TOKEN}},
    }
    with ExitStack() as stack:
        yield lambda **more: Talk(
            stack.enter_context(Toolbox(**settings, **more)), "Parcel", api="depot"
        )


@pytest.fixture(scope="session")
def anyio_loaded():
    """It must load, and keep, the real `sleep`."""
    anyio.run(anyio.sleep, 0)


@pytest.fixture
def waits(monkeypatch, anyio_loaded):
    """The seconds of each sleep, which takes no time."""
    asked, real = [], asyncio.sleep

    async def sleep(seconds):
        asked.append(seconds)
        await real(0)

    monkeypatch.setattr(time, "sleep", asked.append)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    return asked


@pytest.fixture
def no_gc():
    """A socket that only the garbage collector would close counts as leaked."""
    gc.disable()
    yield
    gc.enable()


@pytest.fixture(scope="session")
def studio_package(tmp_path_factory):
    """A catalog with every kind of declared reply."""
    folder = Path(__file__).with_name("studio")
    return generate_from(tmp_path_factory.mktemp("studio"), folder)


@pytest.fixture
def studio(studio_package, mode, server, waits):
    """As `connect`, for the catalog `studio`."""
    clients = []
    with asyncio.Runner() as runner:

        def client(**options):
            kind = (
                studio_package.Client if mode == "sync" else studio_package.AsyncClient
            )
            made = kind(base_url=server.url, token=TOKEN, **options)
            clients.append(made if mode == "sync" else Blocking(made, runner))
            return clients[-1]

        yield client
        for each in clients:
            each.close()
        assert server.open_connections() == 0
