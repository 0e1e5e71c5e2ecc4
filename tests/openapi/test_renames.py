"""An edit to `names.yaml` takes effect with no import, and gives what an import would."""

import json
import random
import re
import shutil

import pytest

from plasmkit.builder.checking import load
from plasmkit.catalog import cache, compiler
from plasmkit.catalog.sources import find
from plasmkit.tools.catalog_cache import CatalogCache
from tests.openapi.documents import (
    FLAG,
    INT,
    TEXT,
    array,
    document,
    obj,
    op,
    query,
    ref,
)
from tests.support.project import Project, edit, stamps, tree
from tests.support.renames import (
    assert_as_built,
    assert_as_imported,
    edit_at_random,
    import_into,
)

SCHEMAS = {
    "Bee": obj(id=INT, name=TEXT, wing=obj(mm=INT), hive_id=INT),
    "Hive": obj(id=INT, name=TEXT, lid=ref("lid-kind")),
    "lid-kind": obj(hinge=obj(turns=INT) | {"title": "Hinge"}, pins=array(obj(mm=INT))),
    "TallLid": {"allOf": [ref("lid-kind"), obj(height=INT)]},
    "Pest": {"oneOf": [obj(legs=INT, bite=obj(deep=FLAG)), obj(spores=INT)]},
    "Ödland": obj(size=INT),
}
OPERATIONS = {
    "GET /bees/{id}": op(ref("Bee")),
    "POST /bees/{id}/paint": op(obj(coat=obj(hue=INT)), body=obj(with_=obj(hue=INT))),
    "GET /hives/{id}": op(ref("Hive")),
    "PATCH /hives/{id}": op(ref("Hive"), body=obj(lid=ref("TallLid"))),
    "GET /hives/{id}/bees": op(array(ref("Bee"))),
    "GET /jars/{id}": op(obj(id=INT, label=obj(text=TEXT))),
    "GET /pest": op(ref("Pest"), query("near", obj(x=INT))),
    "GET /land": op(ref("Ödland")),
    "POST /sweep": op(
        {"oneOf": [obj(dust=INT), obj(wax=obj(grams=INT))]}, operationId="sweep/call"
    ),
}


WEBHOOKS = {"swarmed": {"post": op(body=obj(lid=ref("lid-kind"), sky=obj(sun=FLAG)))}}


class Farm(Project):
    def __init__(self, root):
        super().__init__(root)
        self.document, self.folder = root / "api.json", root / "catalogs/farm"
        self.names = self.folder / "names.yaml"

    def load(self):
        return load(find([self.folder])[0])

    def assert_as_imported(self):
        assert_as_imported(self.folder, self.document, self.root / "again")

    def error(self):
        """The code, the line's text and the message of the one error."""
        catalog, [error] = self.load()
        assert catalog is None and error.file == str(self.names)
        assert self.names.read_text("utf-8").split("\n")[error.line - 1] == error.source
        return error.code, error.source, error.message


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    farm = Farm(tmp_path_factory.mktemp("farm"))
    farm.document.write_text(
        json.dumps(document(OPERATIONS, SCHEMAS, webhooks=WEBHOOKS))
    )
    farm.folder.parent.mkdir()
    import_into(farm.folder, farm.document)
    return farm


@pytest.fixture
def farm(original, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    shutil.copytree(original.root, tmp_path, dirs_exist_ok=True)
    return Farm(tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_any_edits_compile_as_after_an_import(farm, seed):
    refusals = edit_at_random(random.Random(seed), farm.folder, 12)
    assert len(refusals) < 6 and all("renames the entity" in r for r in refusals)
    farm.assert_as_imported()


def test_the_next_build_has_the_name_and_compiles_nothing(farm, monkeypatch):
    farm.build()
    edit(farm.names, "bees.paint", "studio.walls.coat")
    edit(farm.names, "hives.get", "boxes.get")
    with monkeypatch.context() as patched:
        patched.delattr(compiler, "load")
        assert farm.run("build", "--check").status == 1
        assert "built" in farm.build().out
    package = tree(farm.out)
    assert b"def coat(" in package["farm/resources/studio_walls.py"]
    assert b"class StudioWallsCoatReply(" in package["farm/models/studio_walls_coat.py"]
    import_into(farm.folder, farm.document)
    shutil.rmtree(farm.out)
    farm.build()
    assert tree(farm.out) == package


def test_each_rebuild_gives_the_files_of_a_cold_build(farm):
    rng, original = random.Random(7), farm.names.read_bytes()
    farm.build()
    for step in range(9):
        if step % 3 == 2:
            farm.names.write_bytes(original)
        else:
            edit_at_random(rng, farm.folder, 2)
        farm.build()
        assert_as_built(farm.folder, farm.out / "farm")


def test_every_reader_of_the_catalog_sees_the_name(farm):
    [source] = find([farm.folder])
    shipped = cache.shipped_name(source)
    edit(farm.names, "bees.paint", "bees.coat")
    before = stamps(farm.folder)
    for command in "methods", "docs":
        assert "bees.coat" in farm.run(command, "catalogs/farm").out
    assert stamps(farm.folder) == before
    tools = CatalogCache([farm.folder], farm.root / "cache")
    assert tools["farm"]["hash"] == farm.load().catalog["hash"]
    assert cache.shipped_name(source) != shipped


@pytest.mark.parametrize(
    "edits",
    [
        {"bees.paint": "x.x", "sweep.call": "bees.paint", "x.x": "sweep.call"},
        {'Bee: "~"': "Bee: Bee", "schema Bee: Bee": "schema Bee: Worker"},
        {"\nschema Bee:": "\ntype TallLid > (input): NewLid\nschema Bee:"},
        {"hinge: Hinge": "hinge: Joint", "wing: ~Wing": "wing: Hinge"},
    ],
    ids=["swap", "model only", "new line", "freed name"],
)
def test_edits_that_go_together(farm, edits):
    for old, new in edits.items():
        edit(farm.names, old, new)
    farm.assert_as_imported()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("bees.coat", " 'bees.coat'  # Ours.\n\n# More."),
        lambda text: "---\n" + text.replace(": bees.coat", ':\n  "bees.coat"'),
        lambda text: re.sub(r"(?m)^(?!POST /bees).*\n", "", text),
    ],
    ids=["windows", "comments", "layout", "lines deleted"],
)
def test_how_the_file_is_saved_does_not_matter(farm, save):
    edit(farm.names, "bees.paint", "bees.coat")
    expected = farm.load()
    farm.names.write_bytes(save(farm.names.read_text("utf-8")).encode())
    assert farm.load() == expected and expected.catalog


@pytest.mark.parametrize(
    ("old", "new", "code", "says"),
    [
        (": bees.get", ": hives.get", "name-clash", "GET /hives/{id}"),
        (": hives.get", ": bees.get.one", "name-clash", "GET /bees/{id}"),
        (": bees.get", ": webhooks.unwrap", "name-clash", "`webhooks.unwrap`"),
        (": bees.get", ": get", "bad-name", "with its resource"),
        (": bees.get", ": bees.g et", "bad-name", "identifiers"),
        ("Pest: Pest", "Pest: Pe'st", "bad-name", "`PetOwner`"),
        ("kind: LidKind", "kind: Pest", "name-clash", "schema Pest"),
        ("Pest: Pest", "Pest: TallLidDict", "name-clash", "`TallLidDict`"),
        (": sweep.call", ": hives_bees.list", "names-not-imported", "named like"),
        ("schema Bee: Bee", "schema Bee: Worker", "names-not-imported", "entity `Bee`"),
        ('Bee: "~"', "Bee: Worker", "names-not-imported", "entity `Bee`"),
        ("{id}: Jar", "{id}: Pot", "names-not-imported", "inline"),
        ("GET /land:", "GET /sea:", "names-not-imported", "names nothing"),
        ("Bee > wing:", "Bee > leg:", "names-not-imported", "names nothing"),
    ],
)
def test_a_faulty_edit_is_an_error_at_its_line(farm, old, new, code, says):
    edit(farm.names, old, new)
    found, line, message = farm.error()
    assert found == code and new in line and says in message


def test_a_second_line_for_a_route_gets_a_warning(farm):
    edit(farm.names, "GET /land:", "GET /pest: pest.find\nGET /land:")
    assert [each.code for each in farm.load().diagnostics] == ["duplicate-key"]


def test_a_method_with_no_line_keeps_its_name_from_others(farm):
    edit(farm.names, "GET /land: land.get\n", "")
    edit(farm.names, "pest.get", "land.get")
    assert farm.error()[:2] == ("name-clash", "GET /pest: land.get")


@pytest.mark.parametrize(
    ("owner", "old", "new"),
    [
        ("schema lid-kind: LidKind", "~PinsItem", "~Pin"),
        ("POST /bees/{id}/paint: bees.paint", "~ReplyCoat", "~Coat"),
        ('entity /bees/{} Bee: "~"', "Bee > (int id): ~Id", "Bee > (int id): ~Key"),
    ],
)
def test_a_tilde_cannot_follow_a_line_that_was_deleted(farm, owner, old, new):
    edit(farm.names, f"{owner}\n", "")
    edit(farm.names, old, new)
    code, line, message = farm.error()
    assert code == "names-not-imported" and new in line and "`~`" in message


def test_the_overlay_still_has_the_last_word(farm):
    mappings = (farm.folder / "mappings.yaml").read_text("utf-8")
    name = re.search(r"(\w+):\n  x-route: POST /sweep", mappings)[1]
    patch = {
        "capabilities": {name: {"x-name": "tidy"}},
        "entities": {"Bee": {"x-resource": "insects"}},
        "x-class-names": {"type Bee.wing": "Flap"},
    }
    (farm.folder / "overlay.yaml").write_text(json.dumps({"domain": patch}))
    edit(farm.names, "bees.get", "workers.get")
    edit(farm.names, "bees.paint", "bees.coat")
    farm.assert_as_imported()
    for old, new in ("sweep.call", "sweep.all"), ("wing: ~Wing", "wing: Sail"):
        edit(farm.names, old, new)
        _, line, message = farm.error()
        assert new in line and "overlay.yaml" in message
        edit(farm.names, new, old)


def test_a_line_follows_its_route_when_the_variables_are_renamed(farm):
    farm.document.write_text(
        farm.document.read_text().replace("{id}/paint", "{n}/paint")
    )
    import_into(farm.folder, farm.document)
    edit(farm.names, "{id}/paint: bees.paint", "{id}/paint: bees.coat")
    farm.assert_as_imported()


def test_a_catalog_that_records_only_hashes_asks_for_an_import(farm):
    expected, mappings = farm.load(), farm.folder / "mappings.yaml"
    mappings.write_text(mappings.read_text().partition("# What those lines")[0])
    assert farm.load() == expected
    edit(farm.names, "bees.paint", "bees.coat")
    run = farm.run("build")
    assert run.status == 1 and "names-not-imported" in run.err
    assert "plasmkit import DOCUMENT --out catalogs/farm" in run.err


def test_a_catalog_that_was_written_by_hand_is_left_alone(tmp_path):
    folder = Project(tmp_path).catalog().parent
    (folder / "names.yaml").write_text("GET /hives/{id}: [boxes")
    [source] = find([folder])
    assert load(source, keep=True) == compiler.load(source)
