"""What `plasmkit build --package` writes, and what it leaves alone."""

import json
import os
import shutil
import signal
import tomllib

import pytest

from plasmkit.emit import vendor
from plasmkit.emit.identifiers import project_name
from tests.support.project import edit, stamps, tree
from tests.support.standalone import ROOT, metadata, modules_of, pulled_in

REQUIREMENTS = [
    *vendor.BASE,
    *(each for feature in vendor.FEATURES.values() for each in feature.requirements),
]


def test_a_project_follows_its_catalog_and_keeps_the_users_files(project):
    domain = project.catalog("bee-hives", entities=["Hive", "Bee"])
    assert "packages/bee_hives: built" in project.build("--package").out
    folder = project.root / "packages/bee_hives"
    assert os.listdir(folder.parent) == ["bee_hives"]
    assert not project.out.exists()
    assert metadata(folder)["name"] == "bee-hives"
    assert metadata(folder)["version"] == "1.0.0"

    mine = dict.fromkeys(["LICENSE", ".git/HEAD", "dist/old.whl"], b"mine")
    for path, data in mine.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(data)
    before = stamps(folder)
    assert project.build("--package").out == "packages/bee_hives: up to date\n"

    project.catalog("bee-hives")
    edit(domain, "version: 1", "version: 7")
    stale = project.run("build", "--package", "--check")
    assert stale.status == 1 and "`plasmkit build --package` would" in stale.out
    edit(domain, "entities:", "entities: [")
    assert project.run("build", "--package").status == 1
    assert stamps(folder) == before

    edit(domain, "entities: [", "entities:")
    [outcome] = json.loads(project.build("--package", "--json").out)
    assert "src/bee_hives/resources/bee.py" in outcome["changed"]
    assert metadata(folder)["version"] == "7.0.0"
    project.build("--package", "--out", "else where")
    assert tree(folder) == tree(project.root / "else where/bee_hives") | mine


def test_the_copy_is_the_installed_source_but_for_what_is_unused(project):
    project.catalog()
    project.build("--package")
    copy = tree(project.root / "packages/hives/src/hives/_plasmkit")
    layers = {path.split("/")[0] for path in copy if "/" in path}
    assert layers == {"abi", "ir", "lang", "runtime", "values"}
    assert {
        path.rpartition("/")[2]
        for path, data in copy.items()
        if not data.endswith((ROOT / "codegen/plasmkit" / path).read_bytes())
    } == {
        *("counter.py", "cursor.py", "link.py", "row_cursor.py"),
        *("downloads.py", "media_types.py", "streaming.py", "styles.py"),
        "evm.py",
        "mail.py",
        "multipart.py",
        "oauth.py",
        "preflight.py",
        "programs.py",
        "views.py",
        "webhooks.py",
    }


@pytest.mark.parametrize(
    ("first", "second", "how"),
    [([], ["--package"], "without"), (["--package"], [], "with")],
)
def test_neither_kind_replaces_the_other(project, first, second, how):
    project.catalog()
    project.build("--out", "out", *first)
    before = tree(project.root / "out")
    run = project.run("build", "--out", "out", *second)
    assert run.status == 1 and f"out/hives was built {how} --package" in run.err
    assert tree(project.root / "out") == before

    shutil.rmtree(project.root / "catalogs")
    project.catalog("wasps")
    assert "hives" not in project.build("--out", "out", *second).out
    assert "hives: has no catalog" in project.run("build", "--out", "out", *first).out


def test_a_name_hides_no_other_module_and_can_be_installed(project):
    project.catalog("calendar")
    project.catalog("bücher")
    run = project.run("build", "--package")
    assert run.status == 1 and "must be ASCII" in run.err
    assert os.listdir(project.root / "packages") == ["calendar_client"]
    folder = project.root / "packages/calendar_client"
    assert metadata(folder)["name"] == "calendar-client"
    assert os.listdir(folder / "src") == ["calendar_client"]

    distributions = pulled_in(REQUIREMENTS)
    taken = distributions | modules_of(distributions)[0] | {"plasmkit"}
    taken = {name.replace("-", "_") for name in taken}
    taken.discard("docs")  # A folder that one of them ships, and nothing imports.
    assert {name for name in taken if project_name(name) in taken} == set()


def test_requirements_are_those_of_plasmkit():
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    stated = {*ours["dependencies"], *ours["optional-dependencies"]["evm"]}
    assert set(REQUIREMENTS) <= stated


def test_in_an_agent_project_it_goes_beside_the_agent(project):
    project.catalog(folder="agent/catalogs")
    (project.root / "agent/agent.py").touch()
    before = tree(project.root / "agent")
    type(project)(project.root / "agent/catalogs").build("--package")
    assert metadata(project.root / "packages/hives")["name"] == "hives"
    assert tree(project.root / "agent") == before


def test_watch_builds_projects(project):
    domain = project.catalog()
    project.build("--package")
    with project.spawn("build", "--package", "--watch", text=True) as watch:
        try:
            assert watch.stdout.readline() == "packages/hives: up to date\n"
            edit(domain, "version: 1", "version: 2")
            assert watch.stdout.readline().startswith("packages/hives: built")
        finally:
            watch.send_signal(signal.SIGINT)
    assert metadata(project.root / "packages/hives")["version"] == "2.0.0"
