"""What the source imports is declared, and private names stay in their modules."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.standalone import module_owners

ROOT = Path(__file__).resolve().parent.parent
SOURCES = sorted((ROOT / "codegen/plasmkit").rglob("*.py"))


def canonical(requirement):
    return re.sub("[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def statements(node):
    """Every statement at any depth. `ast.walk` would visit each expression too."""
    for block in "body", "orelse", "finalbody", "handlers", "cases":
        for each in getattr(node, block, ()):
            yield each
            yield from statements(each)


@pytest.fixture(scope="module")
def imports():
    """The file and node of every import, also those inside functions."""
    found = []
    for path in SOURCES:
        for node in statements(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                found.append((path.relative_to(ROOT).as_posix(), node))
    return found


def test_every_imported_library_is_declared(imports):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    declared = {canonical(each) for group in groups for each in group}
    modules = set()
    for _, node in imports:
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif not node.level:
            modules.add(node.module.partition(".")[0])
    # alembic loads a migration by its path, so that one imports plasmkit by name.
    modules -= {*sys.stdlib_module_names, "_typeshed", "plasmkit"}
    providers = module_owners()
    assert "pydantic" in modules
    assert {
        m for m in modules if not declared & {*map(canonical, providers[m])}
    } == set()


def test_no_private_name_is_imported(imports):
    private = []
    for file, node in imports:
        names = [alias.name for alias in node.names] + [
            getattr(node, "module", "") or ""
        ]
        steps = [step for name in names for step in name.split(".")]
        if "_typeshed" not in steps:
            private += [(file, s) for s in steps if re.fullmatch(r"_[^_]\w*", s)]
    assert private == []
