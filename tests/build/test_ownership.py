"""A build touches only the files that it generated."""

import json
import os
import shutil
import stat

import pytest

from tests.support.project import tree

MANIFEST = ".plasmkit.json"


@pytest.fixture
def package(project):
    project.catalog()
    project.build()
    return project.out / "hives"


def test_the_manifest_lists_every_other_file(package):
    files = sorted(tree(package).keys() - {MANIFEST})
    manifest = json.loads((package / MANIFEST).read_text())
    assert manifest == {"manifest_version": 1, "files": files}


def test_a_users_files_survive_inside_and_beside_a_package(project, package):
    mine = ["../notes.txt", "mine.py", "_ir/mine.json", "private/deep/.env"]
    for path in mine:
        (package / path).parent.mkdir(parents=True, exist_ok=True)
        (package / path).write_text(path)
    (package / "private").chmod(0o700)
    (package / "empty").mkdir()
    (package / "dangling").symlink_to("nowhere")
    (package / "linked").symlink_to("private")
    project.build("--check")

    project.catalog(entities=["Bee"])
    assert "built" in project.build().out
    assert [(package / path).read_text() for path in mine] == mine
    assert stat.S_IMODE((package / "private").stat().st_mode) == 0o700
    assert (package / "empty").is_dir()
    assert os.readlink(package / "dangling") == "nowhere"
    assert os.readlink(package / "linked") == "private"


def test_files_no_longer_emitted_go_away_with_their_bytecode(project):
    project.catalog(entities=["Hive", "Bee"])
    project.build()
    assert project.python("-m", "compileall", "-q", "generated/hives").status == 0
    (project.out / "hives/__pycache__/plasmkit-build.cache").unlink()
    assert list(project.out.rglob("*bee*"))
    project.catalog(entities=["Hive"])
    project.build()
    assert not list(project.out.rglob("*bee*"))


@pytest.mark.parametrize("name", ["__init__.py", "notes.txt", "py.typed"])
@pytest.mark.parametrize("flags", [[], ["--check"]])
def test_a_directory_that_we_did_not_generate_is_refused(project, name, flags):
    project.catalog()
    (project.out / "hives").mkdir(parents=True)
    (project.out / "hives" / name).touch()
    run = project.run("build", *flags)
    assert run.status == 1
    assert "generated/hives is in the way" in run.err
    assert tree(project.out) == {f"hives/{name}": b""}


def test_a_file_in_the_packages_place_is_refused(project):
    project.catalog()
    project.out.mkdir()
    (project.out / "hives").write_text("mine")
    assert "generated/hives is in the way" in project.run("build").err
    assert tree(project.out) == {"hives": b"mine"}


@pytest.mark.parametrize("path", ["_ir/bee.json", "_ir/bee.json/inside"])
def test_a_users_file_where_a_new_one_would_go_is_refused(project, package, path):
    (package / path).parent.mkdir(exist_ok=True)
    (package / path).write_text("mine")
    before = tree(project.out)
    project.catalog(entities=["Hive", "Bee"])
    run = project.run("build")
    assert run.status == 1
    assert "generated/hives/_ir/bee.json is in the way" in run.err
    assert tree(project.out) == before


def test_bytecode_left_by_a_checkout_does_not_block_a_build(project):
    project.catalog()
    (project.out / "hives/models/__pycache__").mkdir(parents=True)
    (project.out / "hives/models/__pycache__/old.cpython-311.pyc").write_text("old")
    project.build()


def test_an_old_cache_does_not_claim_a_users_new_package(project, package):
    for path in tree(package):
        (package / path).unlink()
    (package / "__init__.py").write_text("mine")
    assert project.run("build").status == 1
    assert tree(package) == {"__init__.py": b"mine"}


@pytest.mark.parametrize("text", [None, "", "<<<<<<< HEAD\n", '{"files": [[]]}'])
def test_a_lost_or_damaged_manifest_is_repaired(project, package, text):
    (package / "mine.py").write_text("mine")
    before = tree(package)
    shutil.rmtree(package / "__pycache__")
    (package / MANIFEST).unlink()
    if text is not None:
        (package / MANIFEST).write_text(text)
    project.build()
    assert tree(package) == before


def test_a_manifest_cannot_reach_outside_its_package(project, package):
    outside = project.out / "notes.txt"
    outside.write_text("mine")
    manifest = json.loads((package / MANIFEST).read_text())
    manifest["files"] += ["../notes.txt", str(outside)]
    (package / MANIFEST).write_text(json.dumps(manifest))
    project.build()
    assert outside.read_text() == "mine"


def test_a_package_from_a_newer_release_is_left_alone(project, package):
    (package / MANIFEST).write_text('{"manifest_version": 2}')
    before = tree(package)
    assert "newer plasmkit" in project.run("build").err
    assert tree(package) == before


def test_a_linked_package_is_rebuilt_behind_its_link(project, package):
    real = package.rename(project.root / "real")
    package.symlink_to(real)
    project.catalog(entities=["Bee"])
    project.build()
    assert package.is_symlink()
    assert (real / "_ir/bee.json").exists()
