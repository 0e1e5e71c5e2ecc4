"""The guide's files and commands work, in the order that it gives them."""

import re
import shlex
import shutil

import pytest

from tests.cli.project.models import model, run_program
from tests.support.pages import ROOT
from tests.support.project import Project

GUIDE = (ROOT / "docs/first-agent.md").read_text(encoding="utf-8")
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)


@pytest.mark.live
def test_the_guide(project):
    printed = {}
    with model(lambda request: run_program(request, "shop", "Product", "Product")):
        for path, language, text in BLOCK.findall(GUIDE):
            if language == "py":
                (project.root / path).write_text(text)
                continue
            for line in text.splitlines():
                match shlex.split(line):
                    case ["cd", folder]:
                        project = Project(project.root / folder)
                    case ["cp", old, new]:
                        shutil.copy(project.root / old, project.root / new)
                    case ["plasmkit", *words]:
                        run = project.run(*words)
                        assert run.status == 0, run
                        printed[words[0]] = run.out
                    case ["mypy", flag, folder]:
                        # From this repository's root, whose cache saves most of a minute.
                        folder = project.root / folder
                        run = Project(ROOT).python("-m", "mypy", flag, folder)
                        assert run.status == 0, run
                    case _:
                        pytest.fail(f"untested: {line}")
    assert "stock" in printed["chat"]
    assert re.search(r"^channels +shop, stock$", printed["info"], re.M)
    assert "2 of 2 evals passed" in printed["eval"]
