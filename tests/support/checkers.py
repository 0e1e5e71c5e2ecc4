"""Runs mypy, pyright, black and ruff on code that a test has made."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
MYPY_CACHE = ROOT / ".pytest_cache" / "mypy"


def run_tool(*words, cwd):
    command = [sys.executable, "-m", *map(str, words)]
    with mypy_cache() if words[0] == "mypy" else contextlib.nullcontext({}) as env:
        return subprocess.run(
            command, cwd=cwd, env=os.environ | env, capture_output=True, text=True
        )


def assert_passes(*words, cwd):
    done = run_tool(*words, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr


def assert_tidy(folder):
    """The packages in a folder satisfy black, and ruff as this project sets it up."""
    import black

    for path in [*Path(folder).rglob("*.py"), *Path(folder).rglob("*.pyi")]:
        text = path.read_bytes().decode()
        mode = black.Mode(is_pyi=path.suffix == ".pyi")
        assert (tidy := black.format_str(text, mode=mode)) == text, f"{path}:\n{tidy}"
    assert_passes("ruff", "check", "--no-cache", folder, cwd=ROOT)


@contextlib.contextmanager
def mypy_cache():
    """Gives the environment in which mypy uses the cache that all tests share.

    Each run works on a copy and puts it back, so that workers wait only for the first
    run, which fills the cache. Give mypy no option but `--strict` that changes its
    verdicts: it would discard the whole cache.
    """
    MYPY_CACHE.mkdir(parents=True, exist_ok=True)
    latest = MYPY_CACHE / "latest"
    with TemporaryDirectory(dir=MYPY_CACHE) as folder:
        own = Path(folder, "own")
        with _locked():
            if not latest.exists():
                yield {"MYPY_CACHE_DIR": str(latest)}
                return
            shutil.copytree(latest, own)
        yield {"MYPY_CACHE_DIR": str(own)}
        with _locked():
            latest.rename(Path(folder, "old"))
            own.rename(latest)


@contextlib.contextmanager
def _locked():
    with open(MYPY_CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
