"""The public wire acceptance cases, against clients built from the whole corpus."""

import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.corpus


@pytest.fixture(scope="module")
def clients(shared, tmp_path_factory):
    out = tmp_path_factory.mktemp("corpus")
    build = ["-m", "plasmkit", "build", shared / "corpus/catalogs", "--out", out]
    subprocess.run([sys.executable, *build], check=True, capture_output=True)
    return out


@pytest.mark.parametrize("flags", [[], ["--async"]], ids=["sync", "async"])
def test_every_case_passes(shared, clients, flags):
    command = [sys.executable, shared / "conformance/wire/run.py", clients, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert re.fullmatch(r"[1-9]\d* passed, 0 failed\n", done.stdout), done.stdout
