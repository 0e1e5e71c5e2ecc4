"""A real, throwaway PostgreSQL on loopback.

    with start_postgres() as server:
        url = server.new_database()

It uses an installed server, or else installs one with `micromamba`. If it cannot start,
it raises.
"""

import contextlib
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

START_SECONDS = 60


class Postgres:
    def __init__(self, port):
        self._origin = f"postgresql://tester@127.0.0.1:{port}"
        self._numbers = itertools.count()

    def connect(self):
        return psycopg.connect(f"{self._origin}/postgres", autocommit=True)

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._origin}/{name}"


def find_programs(home):
    """The folder of `initdb` and `postgres`. An installed copy goes in `home`, since
    the user that runs them may be unable to enter a cache of root's."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    if found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return found[-1].parent
    if not shutil.which("micromamba"):
        raise RuntimeError("live tests need PostgreSQL, or `micromamba` on PATH")
    create = ["micromamba", "create", "-qy", "-p", home / "programs"]
    subprocess.run([*create, "-c", "conda-forge", "postgresql"], check=True)
    return home / "programs" / "bin"


@contextlib.contextmanager
def start_postgres():
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        home = Path(folder)
        programs, data = find_programs(home), home / "data"
        options = {"cwd": home, "stdin": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        setup = [
            "-U",
            "tester",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        listen = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "-F", "-N", "200"]
        log = home / "log"
        with log.open("w") as output:
            options.update(stdout=output, stderr=output)
            subprocess.run([programs / "initdb", "-D", data, *setup], **options)
            process = subprocess.Popen(
                [programs / "postgres", "-D", data, *listen], **options
            )
        try:
            yield _wait_until_up(Postgres(port), process, log)
        finally:
            process.send_signal(signal.SIGQUIT)  # On SIGTERM it waits for its clients.
            process.wait()


def _wait_until_up(server, process, log):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(psycopg.OperationalError), server.connect():
            return server
        time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not come up:\n{log.read_text()[-4000:]}")
