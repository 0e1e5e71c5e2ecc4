"""mypy and pyright reject the lines of `usage.txt` that are marked wrong, and no other."""

import json
import sys
from pathlib import Path

import pytest

from tests.emit.shop import shop
from tests.emit.zoo import zoo
from tests.support.checkers import run_tool
from tests.support.generate import write_package

USAGE = Path(__file__).with_name("usage.txt").read_text(encoding="utf-8")
WRONG = {
    ("usage.py", number)
    for number, line in enumerate(USAGE.splitlines(), 1)
    if line.endswith("# wrong")
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("typing")
    write_package(root / "code", shop().compile(root))
    write_package(root / "code", zoo().compile(root) | {"id": "zoo"})
    (root / "code" / "usage.py").write_text(USAGE, encoding="utf-8")
    return root / "code"


def test_mypy(folder):
    done = run_tool("mypy", "--strict", "--output=json", ".", cwd=folder)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    errors = {
        (each["file"], each["line"]) for each in found if each["severity"] == "error"
    }
    assert errors == WRONG, done.stdout + done.stderr


def test_pyright(folder):
    options = "--outputjson", "--pythonpath", sys.executable
    done = run_tool("pyright", *options, ".", cwd=folder)
    errors = {
        (Path(each["file"]).name, each["range"]["start"]["line"] + 1)
        for each in json.loads(done.stdout)["generalDiagnostics"]
    }
    assert errors == WRONG, done.stdout + done.stderr
