"""Builds, imports, type checks and pages at the size of GitHub's and OpenAI's documents."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from . import measure
from .table import Line
from .workspace import CORPUS, HERE, PEER_PYTHON, PLASMKIT, PYTHON, build, peer_build

DOCUMENTS = {
    "GitHub": CORPUS / "openapi-large/github.json",
    "OpenAI": CORPUS / "openapi-large/openai.json",
}

_TRANSPORT = """\
import httpx2
row = {"id": 1, "node_id": "n", "url": "u", "name": "bug", "description": None, "color": "f00",
    "default": False, "archived_at": None, "archived_by": None}
transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=row))
"""
_CALL = """\
from generated.github import Client
with Client(token="t" * 9, base_url="http://127.0.0.1:9", http_client=httpx2.Client(transport=transport)) as c:
    assert c.issues.get_label(owner="o", repo="r", name="bug").color == "f00"
"""
_CALL_BY_HAND = """\
from pydantic import BaseModel
class Label(BaseModel):
    id: int
    node_id: str
    url: str
    name: str
    description: str | None
    color: str
    default: bool
    archived_at: str | None
    archived_by: str | None
with httpx2.Client(base_url="http://127.0.0.1:9", transport=transport) as c:
    assert Label.model_validate_json(c.get("/repos/o/r/labels/bug").content).color == "f00"
"""
_SCRIPT = """\
from generated.github import Client

with Client(token="t") as github:
    repository = github.repos.get(owner="acme", repo="engine")
    print(repository.full_name, repository.owner.login)
    for issue in github.issues.list_for_repo(owner="acme", repo="engine", state="open"):
        print(issue.number, issue.title)
    made = github.issues.create(owner="acme", repo="engine", title="Gear slips")
    pull = github.pulls.get(owner="acme", repo="engine", pull_number=7)
    print(made.number, pull.merged, pull.head.sha)
"""
_PEER_SCRIPT = """\
from githubkit import GitHub

with GitHub("t") as github:
    repository = github.rest.repos.get("acme", "engine").parsed_data
    print(repository.full_name, repository.owner.login)
    for issue in github.rest.issues.list_for_repo("acme", "engine", state="open").parsed_data:
        print(issue.number, issue.title)
    made = github.rest.issues.create("acme", "engine", title="Gear slips").parsed_data
    pull = github.rest.pulls.get("acme", "engine", 7).parsed_data
    print(made.number, pull.merged, pull.head.sha)
"""


def lines(work: Path) -> Iterator[Line]:
    for title, document in DOCUMENTS.items():
        yield from _import_and_build(title, document, work)
    yield _rebuild(work)
    yield first_call(work)
    yield type_check(work)
    yield page_of_issues(work)


def _import_and_build(title: str, document: Path, work: Path) -> Iterator[Line]:
    name, peer = document.stem, work / f"peer_{document.stem}"
    peaks: dict[str, list[float]] = {}

    def ours() -> float:
        for folder in work / name, work / "generated" / name:
            shutil.rmtree(folder, ignore_errors=True)
        imported = measure.run([PLASMKIT, "import", document, "--out", name], work)
        built = build(work / name, work / "generated")
        peaks["it"] = [max(imported.peak_bytes, built.peak_bytes)]
        return imported.seconds + built.seconds

    def theirs() -> float:
        shutil.rmtree(peer, ignore_errors=True)
        # On GitHub it writes its client, then exits 1 as ruff cannot parse one module.
        cost = peer_build(document, peer, check=False)
        assert any((peer / "models").iterdir())
        peaks["against"] = [cost.peak_bytes]
        return cost.seconds

    yield Line(
        f"Import plus cold build of {title}, against openapi-python-client",
        measure.interleave(3, {"it": ours, "against": theirs}),
        0.25,
    )
    yield Line("The same, peak memory", peaks, 1.0, "bytes")


def _rebuild(work: Path) -> Line:
    """A build is all that follows the edit. Both sides find the catalog compiled."""
    catalog, edits = work / "github", itertools.count()
    names = (catalog / "names.yaml").read_text("utf-8")
    assert ": repos.list_for_org\n" in names

    def renamed() -> float:
        name = f"list_for_org{next(edits)}"
        text = names.replace(": repos.list_for_org\n", f": repos.{name}\n")
        (catalog / "names.yaml").write_text(text, "utf-8")
        seconds = build(catalog, work / "generated").seconds
        modules = (work / "generated/github").rglob("repos*.py*")
        assert any(f"def {name}(".encode() in path.read_bytes() for path in modules)
        return seconds

    def cold() -> float:
        shutil.rmtree(work / "cold", ignore_errors=True)
        return build(catalog, work / "cold").seconds

    title = "Rebuild of GitHub after one line of names.yaml changes, against a cold one"
    return Line(title, measure.interleave(7, {"it": renamed, "against": cold}), 0.3)


def first_call(work: Path) -> Line:
    def cost(script: str) -> float:
        return measure.run([PYTHON, "-c", _TRANSPORT + script], work).seconds

    sides = {"it": lambda: cost(_CALL), "against": lambda: cost(_CALL_BY_HAND)}
    title = "Import GitHub's client and make one call, against httpx2 and one model"
    return Line(title, measure.interleave(41, sides), 1.15)


def type_check(work: Path) -> Line:
    """The same mypy checks both, each against the packages of its own environment."""

    def cost(script: str, python: Path, **environment: str) -> list[float]:
        (work / "script.py").write_text(script)
        mypy = "-m", "mypy", "--strict", "--cache-dir", os.devnull, "script.py"
        command = [str(PYTHON), *mypy, "--python-executable", str(python)]
        return [measure.run(command, work, **environment).seconds]

    samples = {
        "it": cost(_SCRIPT, PYTHON, MYPYPATH=str(HERE.parent / "codegen")),
        "against": cost(_PEER_SCRIPT, PEER_PYTHON),
    }
    title = "`mypy --strict`, cold, on a ten-line GitHub script, against githubkit"
    return Line(title, samples, 1.0)


def page_of_issues(work: Path) -> Line:
    """Each side runs in its own environment, in turn, on the document's example issue."""
    examples = json.loads(DOCUMENTS["GitHub"].read_bytes())["components"]["examples"]
    issue = examples["issue-items"]["value"][0]
    page = [issue | {"id": n, "number": n} for n in range(1, 101)]
    (work / "issues.json").write_text(json.dumps(page))

    def cost(python: Path, library: str) -> float:
        command = [str(python), "-m", "benchmarks.issue_page", library, str(work)]
        return float(subprocess.check_output(command, cwd=HERE.parent))

    sides = {
        "it": lambda: cost(PYTHON, "plasmkit"),
        "against": lambda: cost(PEER_PYTHON, "githubkit"),
    }
    title = "A page of 100 GitHub issues, against githubkit on the same bytes"
    return Line(title, measure.interleave(5, sides), 0.6)
