"""Each verdict is checked against mypy, and against what a caller of the old client sees."""

import importlib
import json
import shutil
from pathlib import Path

import httpx2
import pytest
import yaml

import plasmkit
from plasmkit.reports.diff.compare import compare
from tests.support.checkers import run_tool
from tests.support.generate import compile_catalog, import_package, write_package

HERE = Path(__file__).parent
CASES = [
    (verdict, case)
    for verdict, cases in yaml.safe_load((HERE / "cases.yaml").read_bytes()).items()
    for case in cases
]
JAR = {"id": 7, "name": "a", "label": "b", "grams": 1, "shelf_id": 2, "size": {"ml": 3}}


def observed(folder):
    """What the caller gets and sends, or None if a call of it is refused."""
    package, sent = import_package(folder), []
    caller = importlib.import_module("..caller", package.__name__)

    def answer(request):
        sent.append((request.method, request.url, request.headers, request.content))
        is_list = request.method == "GET" and request.url.path.endswith("jars")
        return httpx2.Response(200, json=[JAR] if is_list else JAR)

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    try:
        return caller.use(package.Client(http_client=http, token="t")), sent
    except plasmkit.ArgumentError:
        return None


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The IR and package of each case, after those of the pantry itself; and mypy's errors."""
    root, versions = tmp_path_factory.mktemp("pantries"), []
    for number, (_, case) in enumerate([(None, {}), *CASES]):
        source = shutil.copytree(
            HERE / "pantry", root / "catalogs" / str(number) / "pantry"
        )
        overlay = {key: value for key, value in case.items() if key != "says"}
        (source / "overlay.yaml").write_text(json.dumps(overlay))
        catalog, parent = compile_catalog(source), root / "code" / f"v{number}"
        versions.append((catalog, write_package(parent, catalog)))
        shutil.copy(HERE / "caller.txt", parent / "caller.py")
        (parent / "__init__.py").touch()
    errors = run_tool("mypy", "--strict", ".", cwd=root / "code").stdout
    assert "Found" in errors and "v0/" not in errors, errors
    return versions, errors


def test_every_verdict(built, subtests):
    (old, folder), *versions = built[0]
    before = observed(folder)
    assert before and compare(old, old | {"hash": ""}) == []
    for number, (verdict, case) in enumerate(CASES, 1):
        with subtests.test(case["says"]):
            new, folder = versions[number - 1]
            changes = compare(old, new)
            kind = verdict.replace("at run time", "breaking")
            assert (kind, case["says"]) in [(k, f"{s}: {m}") for k, s, m in changes]
            assert changes[0].kind == kind, changes[0]
            assert (f"v{number}/caller.py" in built[1]) == (verdict == "breaking")
            if verdict == "at run time":
                assert observed(folder) is None
            elif verdict != "breaking":
                after = observed(folder)
                assert after and (after == before) == (verdict == "safe")
