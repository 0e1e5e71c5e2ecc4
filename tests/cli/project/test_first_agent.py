"""The guide's files and commands work, in the order that it gives them."""

import os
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
    os.environ["MYPYPATH"] = str(ROOT / "codegen")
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
                    case words:
                        run = project.python("-m", *words)
                        assert run.status == 0, run
    assert "stock" in printed["chat"]
    assert re.search(r"^channels +shop, stock$", printed["info"], re.M)
    assert "2 of 2 evals passed" in printed["eval"]
