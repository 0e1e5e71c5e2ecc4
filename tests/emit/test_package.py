"""The package as a whole: what it exports and loads, and what a rebuild may keep."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from plasmkit.emit.package import emit_package
from tests.emit.shop import shop
from tests.emit.support import Api, Catalog
from tests.support.checkers import assert_tidy
from tests.support.generate import import_package, write_package


@pytest.fixture
def catalog(tmp_path):
    return shop().compile(tmp_path)


def test_exports(catalog, tmp_path):
    package = import_package(write_package(tmp_path, catalog))
    assert set(package.__all__) <= set(vars(package))
    assert ("demo", catalog["hash"]) == (package.ENTRY_ID, package.CATALOG_HASH)
    assert {"Issue", "IssueId", "UserPayCard"} <= set(package.models.__all__)
    assert all(getattr(package.models, name) for name in package.models.__all__)
    assert_tidy(Path(package.__file__).parent)


def test_a_call_loads_only_its_own_entity(catalog, tmp_path):
    package = import_package(write_package(tmp_path, catalog))
    Api().client(package).issue.get(1)
    prefix = f"{package.__name__}."
    assert {n.removeprefix(prefix) for n in sys.modules if n.startswith(prefix)} == {
        *("_catalog", "_client", "resources", "resources.issue"),
        *("models", "models.issue"),
    }


ONE_CALL = """
import json, sys, httpx2

opened = []
sys.addaudithook(lambda event, details: event == "open" and opened.append(details[0]))
import demo

transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json={"id": 1}))
demo.Client(http_client=httpx2.Client(transport=transport)).thing7.get(1)
built = demo.models.Thing7.__pydantic_complete__
json.dump([list(map(str, opened)), list(sys.modules), built], sys.stdout)
"""


def test_one_of_hundreds_of_entities_costs_only_its_own_files(tmp_path):
    catalog = Catalog()
    for number in range(200):
        catalog.entity(f"Thing{number}").capability(
            f"g{number}", "get", f"Thing{number}"
        )
    folder = write_package(tmp_path, catalog.compile(tmp_path))
    output = subprocess.check_output(
        [sys.executable, "-c", ONE_CALL], cwd=folder.parent
    )
    opened, modules, built = json.loads(output)
    ours = [path for path in opened if path.startswith(str(folder))]
    assert set(re.findall(r"thing\d+", " ".join(ours))) == {"thing7"}
    heavy = {"black", "jinja2", "jsonschema", "yaml", "plasmkit.lang", "plasmkit.emit"}
    assert (heavy & set(modules), built) == (set(), False)


def test_an_entity_without_methods_has_a_model_but_no_resource(tmp_path):
    package = Catalog().entity("Tag", abstract=True).generate(tmp_path)
    assert package.models.Tag(id=1).id == 1
    assert not hasattr(Api().client(package), "tag")
    assert_tidy(Path(package.__file__).parent)


def edit_mapping(catalog):
    catalog.mappings["issue_get"]["response"] = {"single": True, "items": "data"}


def describe_field(catalog):
    catalog.domain["entities"]["Note"]["fields"]["body"]["description"] = "Words."


def add_choice(catalog):
    catalog.domain["values"]["state"]["allowed_values"].append("stale")


def rename_target(catalog):
    catalog.domain["entities"]["User"]["x-name"] = "Person"


def add_entity(catalog):
    catalog.entity("Ant").capability("ant_get", "get", "Ant")


@pytest.mark.parametrize(
    "edit", [edit_mapping, describe_field, add_choice, rename_target, add_entity]
)
def test_a_recipe_changes_exactly_when_its_text_does(edit, catalog, tmp_path):
    edited = shop()
    edit(edited)
    before, after = emit_package(catalog), emit_package(edited.compile(tmp_path))
    assert before != after
    for path in before.keys() & after.keys():
        old, new = before[path], after[path]
        assert (old.recipe == new.recipe) == (old.text == new.text), path


REBUILD = """
import json, sys
from plasmkit.emit.package import emit_package

catalog, old = json.load(sys.stdin)
new = emit_package(catalog, lambda p, recipe: old[p][0] if old[p][1] == recipe else None)
json.dump([new, list(sys.modules)], sys.stdout)
"""


def test_a_mapping_edit_imports_no_tool(catalog, tmp_path):
    edited = shop()
    edit_mapping(edited)
    changed = edited.compile(tmp_path)
    given = json.dumps([changed, emit_package(catalog)])
    output = subprocess.check_output(
        [sys.executable, "-c", REBUILD], input=given, text=True
    )
    files, modules = json.loads(output)
    assert files == {path: list(file) for path, file in emit_package(changed).items()}
    assert not {"black", "datamodel_code_generator", "jinja2"} & set(modules)


def test_settings_in_the_current_directory_are_ignored(tmp_path, monkeypatch):
    catalog = (
        Catalog().entity("Größe", {"x" * 90: "text"}, abstract=True).compile(tmp_path)
    )
    plain = emit_package(catalog)
    (tmp_path / "pyproject.toml").write_text(
        "[tool.black]\nline-length = 20\n"
        "[tool.datamodel-codegen]\nforce-optional = true\n"
    )
    monkeypatch.chdir(tmp_path)
    assert emit_package(catalog) == plain


def test_a_new_entity_changes_only_the_modules_that_list_them_all(catalog, tmp_path):
    edited = shop()
    add_entity(edited)
    before, after = emit_package(catalog), emit_package(edited.compile(tmp_path))
    assert {path for path in before if before[path] != after[path]} == {
        *("_catalog.py", "_client.py", "_ir/_index.json", "models/__init__.py")
    }


def test_a_docstring_ends_with_its_route_however_long(tmp_path):
    catalog = Catalog().entity("Jar").capability("jar_get", "get", "Jar")
    catalog.mappings["jar_get"]["path"][0]["value"] = "jars" * 30
    get = Api().client(catalog.generate(tmp_path)).jar.get
    assert inspect.getdoc(get) == f"Get one jar.\n\nGET /{'jars' * 30}/{{id}}"


@pytest.mark.parametrize("entity", ["Lazy", "Int", "书"])
def test_no_module_hides_a_name_of_the_models_package(entity, tmp_path):
    models = Catalog().entity(entity, abstract=True).generate(tmp_path).models
    for _ in range(2):
        assert getattr(models, entity)(id=1).id == 1
    assert [p.stem for p in Path(models.__path__[0]).glob("[!_]*.py")] == [
        f"{entity.lower()}_types"
    ]


def test_a_method_whose_program_calls_something_else_stops_the_build(
    catalog, monkeypatch
):
    def crossed(holes):
        return ", ".join(f"{name}=$other_{hole}" for name, hole in holes.items())

    monkeypatch.setattr("plasmkit.lang.methods._pairs", crossed)
    with pytest.raises(RuntimeError, match="does not call"):
        emit_package(catalog)
