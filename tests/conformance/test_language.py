"""The public language acceptance cases, against a client built from their catalog."""

import re
import subprocess
import sys

import pytest

pytestmark = pytest.mark.corpus


def test_every_case_passes(shared, tmp_path):
    folder = shared / "conformance/language"
    build = ["-m", "plasmkit", "build", folder / "library", "--out", tmp_path]
    subprocess.run([sys.executable, *build], check=True, capture_output=True)
    command = [sys.executable, folder / "run.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert re.fullmatch(r"[1-9]\d* passed, 0 failed\n", done.stdout), done.stdout
