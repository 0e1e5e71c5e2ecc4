"""The guide's files and commands work, in the order that it gives them."""

import re
import shlex
import shutil

import pytest

from tests.cli.project.models import model, run_program
from tests.support.pages import ROOT
from tests.support.project import Project, edit

GUIDE = (ROOT / "docs/tutorial/first-agent.md").read_text(encoding="utf-8")
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)

LEAN = """
[mypy]
mypy_path = codegen
[mypy-pydantic_ai.*,mcp.*,sqlalchemy.*,openai.*,anthropic.*]
follow_imports = skip
"""


def check_types(flag, agent, scratch):
    """The project passes, and the guide's misspelling does not."""
    words = ["-m", "mypy", flag, agent]
    # Without the cache of `make check`, these libraries would take most of a minute.
    if not (ROOT / ".mypy_cache").is_dir():
        (scratch / "mypy.ini").write_text(LEAN)
        words += [
            "--config-file",
            scratch / "mypy.ini",
            "--cache-dir",
            scratch / "mypy",
        ]
    run = Project(ROOT).python(*words)
    assert run.status == 0, run
    edit(agent / "channels/stock.py", "product.stock", "product.stok")
    run = Project(ROOT).python(*words)
    assert run.status == 1 and 'has no attribute "stok"' in run.out, run
    edit(agent / "channels/stock.py", "product.stok", "product.stock")


@pytest.mark.live
def test_the_guide(project, tmp_path):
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
                        check_types(flag, project.root / folder, tmp_path)
                    case _:
                        pytest.fail(f"untested: {line}")
    assert "stock" in printed["chat"]
    assert re.search(r"^channels +shop, stock$", printed["info"], re.M)
    assert "2 of 2 evals passed" in printed["eval"]
