"""`plasmkit import` and `build`, beside openapi-python-client on the same documents."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from urllib.request import urlopen

from . import measure, synthetic
from .table import Line
from .workspace import (
    CORPUS,
    PEER_PYTHON,
    PLASMKIT,
    PYTHON,
    build,
    mended_pokeapi,
    peer_build,
)

_COVERAGE = (
    "\n| Document | Operations | Ours | Theirs | mypy errors, ours | Theirs |\n"
    "|---|---|---|---|---|---|"
)


def lines(work: Path) -> Iterator[Line | str]:
    coverage, totals = [_COVERAGE], {"it": [0.0] * 3, "against": [0.0] * 3}
    documents = {path.stem: path for path in (CORPUS / "openapi").iterdir()}
    documents |= {"gitea": _gitea(work), "pokeapi": mended_pokeapi(work)}
    for _, document in sorted(documents.items()):
        sides = {"it": partial(_ours, document, work)}
        theirs = _their_coverage(document, work)
        if theirs[0]:
            sides["against"] = partial(_theirs, document, work)
        samples = measure.interleave(3, sides)
        for side in totals if theirs[0] else ():
            totals[side] = [
                a + b for a, b in zip(totals[side], samples[side], strict=True)
            ]
        yield Line(f"Import and build of {document.stem}", samples)
        command = f"{PLASMKIT}", "import", f"{document}", f"--out={work}/api", "--json"
        report = json.loads(subprocess.run(command, capture_output=True).stdout)
        errors = _mypy_errors(work / "ours", PYTHON)
        cells = report["operations"], report["imported"], theirs[0], errors, theirs[1]
        coverage.append(f"| {document.stem} | {' | '.join(map(str, cells))} |")
    yield Line("All the documents that both can read", totals, 0.6)
    sides = {
        side: partial(
            _ours, synthetic.write_document(work / f"{side}.json", size), work
        )
        for side, size in (("it", 1000), ("against", 100))
    }
    yield Line("1,000 operations, against 100", measure.interleave(3, sides), 10)
    yield "\n".join(coverage)


def _gitea(work: Path) -> Path:
    with (
        import_module("tests.support.gitea").start_gitea() as server,
        urlopen(f"{server.url}/swagger.v1.json") as reply,
    ):
        (work / "gitea.json").write_bytes(reply.read())
    return work / "gitea.json"


def _ours(document: Path, work: Path) -> float:
    for folder in "api", "ours":
        shutil.rmtree(work / folder, ignore_errors=True)
    imported = measure.run([PLASMKIT, "import", document, "--out", "api"], work)
    return imported.seconds + build(work / "api", work / "ours").seconds


def _theirs(document: Path, work: Path) -> float:
    shutil.rmtree(work / "theirs", ignore_errors=True)
    return peer_build(document, work / "theirs").seconds


def _their_coverage(document: Path, work: Path) -> tuple[int, int | str]:
    """It writes a module for each operation, and nothing for a document that it refuses."""
    try:
        _theirs(document, work)
    except RuntimeError:
        return 0, "refused"
    modules = (work / "theirs/api").glob("*/[!_]*.py")
    return len(list(modules)), _mypy_errors(work / "theirs", PEER_PYTHON)


def _mypy_errors(folder: Path, python: Path) -> int:
    command: list[str | Path] = [PYTHON, "-m", "mypy", "--strict", folder.name]
    command += ["--python-executable", python, "--cache-dir", f"{folder.name}-cache"]
    done = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True)
    if not (found := re.search(r"(?m)^(?:Found (\d+) error|Success)", done.stdout)):
        raise RuntimeError(done.stdout + done.stderr)
    return int(found[1] or 0)
