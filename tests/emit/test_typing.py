"""mypy and pyright reject the lines in `usage/` that are marked wrong, and no other."""

import json
import sys
from pathlib import Path

import pytest

from tests.emit.shop import shop
from tests.emit.support import ROOT
from tests.emit.test_replies import DOMAIN, MAPPINGS
from tests.emit.zoo import zoo
from tests.programs.nursery import write_nursery
from tests.support.checkers import run_tool
from tests.support.generate import compile_catalog, write_catalog, write_package

USAGE = {
    f"{path.stem}.py": path.read_text(encoding="utf-8")
    for path in Path(__file__).with_name("usage").glob("*.txt")
}
WRONG = {
    (name, number)
    for name, text in USAGE.items()
    for number, line in enumerate(text.splitlines(), 1)
    if line.endswith("# wrong")
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """All of the packages and their uses, since a checker takes seconds to start."""
    assert {name for name, _ in WRONG} == {"methods.py", "programs.py", "replies.py"}
    root = tmp_path_factory.mktemp("typing")
    for catalog in (
        shop().compile(root),
        zoo().compile(root) | {"id": "zoo"},
        compile_catalog(ROOT / "tests/catalog/ferries"),
        compile_catalog(write_catalog(root, DOMAIN, MAPPINGS, name="notes")),
        compile_catalog(write_nursery(root)),
    ):
        write_package(root / "code", catalog)
    for name, text in USAGE.items():
        (root / "code" / name).write_text(text, encoding="utf-8")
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
