"""A real, throwaway Gitea on loopback, for any suite that wants one.

    with start_gitea() as server:
        Client(base_url=server.api_url, token=server.token)

It needs `git`, and `gitea` or `micromamba`, on PATH. If it cannot start, it raises.
"""

import contextlib
import fcntl
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

ADMIN = "tester"
GUEST = "guest"
START_SECONDS = 90

# Everything that would reach beyond loopback is off. The database indexer makes a new
# issue searchable at once, where the default one catches up in the background.
SETTINGS = """\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[indexer]
ISSUE_INDEXER_TYPE = db
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
[service]
DISABLE_REGISTRATION = true
[repository]
DISABLE_MIGRATIONS = true
[mirror]
ENABLED = false
[actions]
ENABLED = false
[openid]
ENABLE_OPENID_SIGNIN = false
[oauth2]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


@dataclass(frozen=True)
class Gitea:
    """A running server. `token` is the administrator's, `guest_token` a plain user's."""

    url: str
    token: str = field(repr=False)
    guest_token: str = field(repr=False)

    @property
    def api_url(self):
        return f"{self.url}/api/v1"


def find_gitea():
    """The `gitea` on PATH, or else Gitea 1.25, installed once into the user's cache."""
    if found := shutil.which("gitea"):
        return Path(found)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / "plasmkit-test-servers" / "gitea"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    binary = prefix / "bin" / "gitea"
    with open(prefix.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Test workers all arrive here together.
        if not binary.exists():
            if not shutil.which("micromamba"):
                raise RuntimeError("live tests need `gitea` or `micromamba` on PATH")
            create = ["micromamba", "create", "-qy", "-p", prefix]
            _run([*create, "-c", "conda-forge", "gitea=1.25"])
    return binary


@contextlib.contextmanager
def start_gitea():
    """Run a server with the users `ADMIN` and `GUEST`; delete all of it afterwards."""
    binary = find_gitea()
    with tempfile.TemporaryDirectory(prefix="gitea-") as folder:
        home = Path(folder)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (home / "app.ini").write_text(SETTINGS.format(port=port))
        options = {
            "cwd": home,
            "env": {"PATH": os.environ["PATH"], "HOME": folder, "TZ": "UTC"},
        }
        if os.geteuid() == 0:
            # Gitea refuses to run as root, and `nobody` may not enter root's cache.
            nobody = pwd.getpwnam("nobody")
            binary = shutil.copy(binary, home / "gitea")
            for path in (home, *home.iterdir()):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
            options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])

        gitea = [binary, "--work-path", home, "--config", home / "app.ini"]
        _run([*gitea, "migrate"], **options)
        server = Gitea(
            url=f"http://127.0.0.1:{port}",
            token=_add_user(gitea, options, ADMIN, "--admin"),
            guest_token=_add_user(gitea, options, GUEST),
        )
        log = home / "web.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*gitea, "web"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                **options,
            )
        try:
            _wait_until_up(server, process, log)
            yield server
        finally:
            _stop(process)


def _run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise RuntimeError(f"`{words}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _add_user(gitea, options, name, *flags):
    """Create a user, and return a token of theirs that has every scope."""
    user = [*gitea, "admin", "user"]
    details = ["--username", name, "--email", f"{name}@example.com", *flags]
    password = ["--random-password", "--must-change-password=false"]
    _run([*user, "create", *details, *password], **options)
    token = ["generate-access-token", "--username", name, "--scopes", "all", "--raw"]
    return _run([*user, *token], **options).split()[-1]


def _wait_until_up(server, process, log):
    deadline = time.monotonic() + START_SECONDS
    headers = {"Authorization": f"Bearer {server.token}"}
    with httpx2.Client(headers=headers, trust_env=False) as http:
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(httpx2.TransportError):
                if http.get(f"{server.api_url}/user").is_success:
                    return
            time.sleep(0.1)
    raise RuntimeError(f"Gitea did not come up:\n{log.read_text()[-4000:]}")


def _stop(process):
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
