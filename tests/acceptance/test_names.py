"""With no configuration, methods are named as in the APIs' own SDKs, and stay so."""

import json
import re
import subprocess
import sys

import pytest

from plasmkit.emit.resource_names import list_methods
from tests.support.class_names import meanings, moved
from tests.support.generate import compile_catalog

pytestmark = pytest.mark.acceptance


@pytest.mark.parametrize(
    ("name", "least"), [("github", 0.95), ("stripe", 0.85), ("openai", 0.78)]
)
def test_most_methods_have_their_official_name(shared, tmp_path, name, least):
    (document,) = shared.glob(f"corpus/openapi-large/{name}.*")
    folder = shared / "conformance/names"
    command = [sys.executable, folder / "run.py", document, folder / f"{name}.tsv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    same, total = re.search(r"(\d+) of (\d+) methods", done.stdout).groups()
    assert int(same) >= least * int(total), done.stdout + done.stderr


def test_importing_a_last_tenth_of_github_renames_nothing(shared, project):
    def names(document):
        assert project.run("import", document, "--out", "github").status == 0
        catalog = compile_catalog(project.root / "github")
        methods = {(each["route"], each["name"]) for each in list_methods(catalog)}
        return methods, meanings(catalog)

    whole = shared / "corpus/openapi-large/github.json"
    part = json.loads(whole.read_text("utf-8"))
    items = part["paths"].values()
    operations = [(i, key) for i in items for key in i if "responses" in i[key]]
    for item, key in operations[::10]:
        del item[key]
    (project.root / "part.json").write_text(json.dumps(part))
    (methods, classes), (all_methods, all_classes) = names("part.json"), names(whole)
    assert methods < all_methods
    # An entity is no Python name. It may merge with another, but none takes its name.
    merged = {n for n in classes.keys() - all_classes.keys() if n.startswith("entity ")}
    assert set(moved(classes, all_classes)) == merged and len(merged) <= 3
