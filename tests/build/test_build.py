"""What `plasmkit build` writes and reports."""

import json
import os
import shutil

import pytest

from tests.support.project import edit, stamps, tree


def test_the_client_imports_and_has_one_name_under_mypy(project):
    project.catalog("bee-hives")
    assert "generated/bee_hives: built" in project.build().out
    (project.root / "use.py").write_text(
        "from generated.bee_hives import ENTRY_ID, Client\nprint(ENTRY_ID, Client)\n"
    )
    assert project.python("use.py").out.startswith("bee-hives <class")

    from mypy.find_sources import create_source_list
    from mypy.options import Options

    found = create_source_list([str(project.out)], Options())
    assert "generated.bee_hives" in {source.module for source in found}


def test_a_folder_of_the_users_code_is_not_made_a_package(project):
    project.catalog()
    (project.root / "src/app").mkdir(parents=True)
    project.build("--out", "src")
    assert sorted(os.listdir(project.root / "src")) == ["app", "hives"]
    project.build("--out", "src", "--check")


def test_the_bytes_do_not_depend_on_the_place_or_the_process(project):
    domain = project.catalog(description="Größe 名前")
    project.build()
    elsewhere = project.root / "some where"
    shutil.copytree(domain.parent, elsewhere / "hives")
    (elsewhere / "pyproject.toml").write_text("[tool.black]\nline-length = 30\n")
    hostile = {"PYTHONHASHSEED": "7", "LC_ALL": "C", "PYTHONUTF8": "0"}
    other = type(project)(elsewhere)
    process = other.spawn("build", "hives", env=os.environ | hostile)
    _, err = process.communicate()
    assert process.returncode == 0, err
    assert tree(other.out) == tree(project.out)
    assert not any(b"\r" in data for data in tree(project.out).values())


def test_a_broken_catalog_keeps_its_package_and_stops_no_other(project):
    domain = project.catalog("ants")
    project.build()
    before = tree(project.out / "ants")
    edit(domain, "entity: Hive", "entity: Hiev")
    project.catalog("bees")
    project.catalog("wasps")
    run = project.run("build")
    assert run.status == 1
    assert "catalogs/ants/domain.yaml:12:" in run.err
    assert "[3/3] building wasps" in run.err
    assert tree(project.out / "ants") == before
    project.build("--check", "catalogs/bees", "catalogs/wasps")


def test_a_failed_first_build_writes_nothing(project):
    project.catalog().write_text("entities: [")
    assert project.run("build").status == 1
    assert not project.out.exists()


def test_two_catalogs_with_one_package_name_are_an_error(project):
    for name in ("bee-hives", "bee_hives", "wasps"):
        project.catalog(name)
    run = project.run("build")
    assert run.status == 1
    assert "bee-hives has the same package name as catalogs/bee_hives" in run.err
    assert sorted(os.listdir(project.out)) == ["__init__.py", "wasps"]


def test_a_catalog_named_twice_is_built_once(project):
    project.catalog()
    run = project.build("catalogs", "--json", "./catalogs/hives/")
    assert [entry["status"] for entry in json.loads(run.out)] == ["built"]


def test_json_reports_each_package(project):
    project.catalog("ants")
    edit(project.catalog("bees"), "entity: Hive", "entity: Hiev")
    ants, bees = json.loads(project.run("build", "--json").out)
    assert ants == {
        "catalog": "catalogs/ants",
        "package": "generated/ants",
        "status": "built",
        "changed": sorted(tree(project.out / "ants")),
        "diagnostics": [],
        "error": None,
    }
    assert bees["status"] == "failed"
    assert "error" in [diagnostic["severity"] for diagnostic in bees["diagnostics"]]


def test_json_is_still_json_when_there_is_no_catalog(project):
    run = project.run("build", "--json")
    [entry] = json.loads(run.out)
    assert (run.status, entry["status"]) == (1, "failed")
    assert "catalogs" in entry["error"]


@pytest.mark.parametrize("out", ["file", "file/below"])
def test_an_out_that_cannot_be_a_directory_is_refused(project, out):
    project.catalog()
    (project.root / "file").write_text("mine")
    run = project.run("build", "--out", out)
    assert run.status == 1
    assert "cannot write" in run.err and "not a directory" in run.err.lower()
    assert (project.root / "file").read_text() == "mine"


SPOILERS = {
    "never built": lambda p: shutil.rmtree(p.out),
    "catalog edited": lambda p: p.catalog(description="A skep."),
    "output edited": lambda p: (p.out / "hives/__init__.py").write_text("x = 1\n"),
    "output deleted": lambda p: (p.out / "hives/py.typed").unlink(),
    "folder deleted": lambda p: shutil.rmtree(p.out / "hives/_ir"),
    "init deleted": lambda p: (p.out / "__init__.py").unlink(),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_check_finds_what_a_build_repairs_and_writes_nothing(project, spoil):
    project.catalog()
    project.build()
    spoil(project)
    before = stamps(project.root)
    run = project.run("build", "--check")
    assert (run.status, "stale" in run.out) == (1, True)
    assert stamps(project.root) == before

    project.build()
    project.build("--out", "fresh")
    assert tree(project.out) == tree(project.root / "fresh")


def test_check_passes_in_a_fresh_clone_and_leaves_no_cache(project):
    project.catalog()
    project.build()
    shutil.rmtree(project.out / "hives/__pycache__")
    before = stamps(project.root)
    assert project.build("--check").out == "generated/hives: up to date\n"
    assert stamps(project.root) == before


def test_a_package_whose_catalog_is_gone_is_reported_and_kept(project):
    project.catalog("ants")
    gone = project.catalog("bees").parent
    project.build()
    shutil.rmtree(gone)
    before = tree(project.out)
    assert "generated/bees: has no catalog" in project.build().out
    assert tree(project.out) == before
    assert project.run("build", "--check").status == 1
    project.build("--check", "catalogs/ants")
