"""Fixtures that give an empty store of each kind. Import them into a `conftest.py`.

Redis is a real, throwaway server on loopback: an installed one, or else conda-forge's.
"""

import contextlib
import functools
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import redis

from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store.backends import open_store
from tests.support.postgres import START_SECONDS, start_postgres
from tests.support.stores import vercel

LIVE = pytest.mark.live
SQL = ["sqlite", pytest.param("postgres", marks=LIVE)]
BACKENDS = [*SQL, pytest.param("blob", marks=LIVE), pytest.param("redis", marks=LIVE)]


def migrated(state):
    """Gives the folder, with an empty SQLite database that needs no migration."""
    if not (file := state / "state.db").exists():
        state.mkdir(mode=0o700, exist_ok=True)
        file.write_bytes(_empty_database())
    return state


@functools.cache
def _empty_database():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "state.db")
        open_store(state_paths(folder, f"sqlite:///{file}")).close()
        return file.read_bytes()


@contextlib.contextmanager
def start_redis(*options):
    """Gives a client, which also has the server's `url` and `folder`."""
    with tempfile.TemporaryDirectory(prefix="redis-") as folder:
        if not (program := shutil.which("redis-server")):
            create = ["micromamba", "create", "-qy", "-p", f"{folder}/programs"]
            subprocess.run([*create, "-c", "conda-forge", "redis-server"], check=True)
            program = f"{folder}/programs/bin/redis-server"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (data := Path(folder, "data")).mkdir()
        listen = ["--bind", "127.0.0.1", "--port", str(port), "--dir", data]
        command = [program, *listen, "--save", "", *options]
        with (
            subprocess.Popen(command, stdout=subprocess.DEVNULL) as process,
            redis.Redis("127.0.0.1", port, retry=None) as client,
        ):
            client.url, client.folder = f"redis://127.0.0.1:{port}", data
            try:
                deadline = time.monotonic() + START_SECONDS
                while not _answers(client):
                    assert process.poll() is None and time.monotonic() < deadline
                    time.sleep(0.02)
                yield client
            finally:
                process.kill()


def _answers(client):
    with contextlib.suppress(redis.ConnectionError):
        return client.ping()


@pytest.fixture(scope="session")
def postgres():
    with start_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with start_redis() as server:
        yield server


@pytest.fixture
def blob(monkeypatch):
    """The stand-in. A child process reaches it by calling `stores.reroute()`."""
    with vercel(monkeypatch) as service:
        yield service


@pytest.fixture(params=BACKENDS)
def database(request):
    """The URL to pass as `database`."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    if request.param == "redis":
        (server := request.getfixturevalue("redis_server")).flushall()
        return server.url
    if request.param == "blob":
        request.getfixturevalue("blob")
        return "blob://"
    return None
