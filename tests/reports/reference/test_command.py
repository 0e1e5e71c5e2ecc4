import json
import os

from tests.emit.support import ROOT
from tests.support.project import edit, tree


def test_a_folder_is_one_document_or_a_file_for_each(project):
    project.catalog("hives"), project.catalog("bee-yards", ["Yard"])
    printed = project.run("docs", "catalogs")
    assert printed.status == 0
    assert "# The hives client" in printed.out
    assert "from generated.bee_yards import" in printed.out
    assert project.run("docs", "catalogs", "--out", "a/all.md").status == 0
    assert (project.root / "a/all.md").read_text() == printed.out

    listed = json.loads(project.run("docs", "catalogs", "--out", "b", "--json").out)
    assert [(each["catalogs"], each["file"]) for each in listed] == [
        (["bee-yards"], "b/bee_yards.md"),
        (["hives"], "b/hives.md"),
    ]
    assert [
        *map(bytes.decode, dict(sorted(tree(project.root / "b").items())).values())
    ] == [each["markdown"] for each in listed]
    [alone] = json.loads(project.run("docs", "catalogs/hives", "--json").out)
    assert alone == listed[1] | {"file": None}


def test_it_replaces_only_its_own_files(project):
    project.catalog("yards")
    domain = project.catalog("hives")
    assert project.run("docs", "catalogs", "--out", "ref").status == 0
    edit(domain, "A box.", "A skep.")
    (project.root / "ref/yards.md").write_text("Mine.")
    before = tree(project.root / "ref")
    refused = project.run("docs", "catalogs", "--out", "ref")
    assert refused.status == 1 and "yards.md was not written by" in refused.err
    assert tree(project.root / "ref") == before

    assert project.run("docs", "catalogs/hives", "--out", "ref").status == 0
    assert "A skep." in (project.root / "ref/hives.md").read_text()


def test_bad_input_writes_nothing(project):
    project.catalog("hives")
    edit(project.catalog("yards"), "entity: Hive", "entity: Hiv")
    broken = project.run("docs", "catalogs", "--out", "ref")
    assert (broken.status, broken.out) == (1, "") and "unknown-entity" in broken.err
    project.catalog("Hives", folder="more")
    assert "both the package" in project.run("docs", "catalogs/hives", "more").err
    assert project.run("docs", "nowhere").status == 1
    assert project.run("docs", "more", "--out", "").status == 2
    assert project.run("docs", "more", "--out", "more/Hives/domain.yaml").status == 1
    assert not (project.root / "ref").exists()


def test_the_same_bytes_in_any_process(project):
    words = "docs", ROOT / "catalogs/gitea"
    with project.spawn(*words, env=os.environ | {"PYTHONHASHSEED": "1"}) as other:
        assert project.run(*words).out.encode() == other.communicate()[0]
