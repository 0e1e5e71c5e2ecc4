import json
import shutil

from tests.support.project import Project, edit, stamps, tree

MANIFEST = "agent/.plasm/discovery/manifest.json"
WRITER = "agent/subagents/copywriter"


def test_each_agent_gets_its_clients_and_is_described(started):
    started.catalog(folder=f"{WRITER}/catalogs")
    Project(started.root / "evals").build()
    assert (started.root / WRITER / "generated/hives/__init__.py").is_file()
    manifest = json.loads((started.root / MANIFEST).read_text())
    assert manifest["version"] == 1
    assert manifest["channels"] == ["channels/shop.py"]
    assert manifest["catalogs"][0]["entities"] == ["Product"]
    summary = json.loads((started.root / "agent/.plasm/agent-summary.json").read_text())
    assert summary["version"] == 1
    assert summary["subagents"][0]["catalogs"][0]["entryId"] == "hives"


def test_the_bytes_are_the_same_anywhere_and_are_written_once(scaffold, started):
    shutil.rmtree(started.root / "agent/.plasm")
    Project(started.root / "agent").build()
    state = started.root / "agent/.plasm"
    assert tree(state) == tree(scaffold.root / "agent/.plasm")
    before = stamps(state)
    started.build()
    assert stamps(state) == before


def test_check_writes_nothing(started):
    shutil.rmtree(started.root / "agent/.plasm")
    before = stamps(started.root)
    assert started.run("build", "--check").status == 0
    assert stamps(started.root) == before
    edit(started.root / "agent/catalogs/shop/domain.yaml", "In cents", "In pence")
    assert started.run("build", "--check").status == 1
    assert not (started.root / MANIFEST).exists()


def test_a_broken_catalog_keeps_the_last_description(started):
    before = tree(started.root / "agent/.plasm")
    edit(started.root / "agent/catalogs/shop/domain.yaml", "kind: get", "kind: got")
    assert started.run("build").status == 1
    assert tree(started.root / "agent/.plasm") == before


def test_a_named_catalog_goes_to_its_agent(started):
    assert started.build("agent/catalogs/shop").out == (
        "agent/generated/shop: up to date\n"
    )


def test_an_agent_needs_no_catalog(started):
    shutil.rmtree(started.root / "agent/catalogs/shop")
    assert "has no catalog in agent/catalogs" in started.build().out
    assert json.loads((started.root / MANIFEST).read_text())["catalogs"] == []


def test_catalogs_beside_the_agent_are_still_built(started):
    started.catalog()
    packages = [o["package"] for o in json.loads(started.build("--json").out)]
    assert packages == ["agent/generated/shop", "generated/hives"]


def test_a_module_called_agent_does_not_make_a_project(project):
    project.catalog()
    (project.root / "agent").mkdir()
    (project.root / "agent/agent.py").write_text("")
    project.build()
    assert list(tree(project.root / "agent")) == ["agent.py"]


def test_a_project_builds_without_the_extra(started):
    shutil.rmtree(started.root / "agent/.plasm")
    code = (
        "import sys; sys.modules['plasmkit.agent'] = None\n"
        "from plasmkit.cli import main; sys.exit(main(['build']))"
    )
    run = started.python("-c", code)
    assert run.status == 0 and (started.root / MANIFEST).is_file(), run
