"""IR files, packages and plans of version 1 become what a fresh compile gives."""

import importlib
import json

import jsonschema
import pytest
from pydantic import TypeAdapter

from plasmkit import CatalogError
from plasmkit.catalog.compiler import load
from plasmkit.catalog.migration import (
    migrate_catalog,
    migrate_plan,
    migrate_types,
    read_old_package,
)
from plasmkit.catalog.sources import find
from plasmkit.ir.codec import json_schema
from plasmkit.ir.plan import Plan
from plasmkit.ir.plan_walk import holes_of
from tests.support.project import Project, edit


def compiled(folder):
    catalog, diagnostics = load(*find([folder]))
    assert catalog is not None, diagnostics
    return catalog


def stored(path):
    return json.loads(path.read_text())


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(json_schema())


@pytest.mark.parametrize(
    ("file", "folder"),
    [
        ("bookshop.ir.json", "catalogs/bookshop"),
        ("graph/shelter.ir-1.json", "graph/shelter"),
    ],
)
def test_a_migrated_ir_is_a_fresh_one(frozen, validator, file, folder):
    old, fresh = stored(frozen / file), compiled(frozen / folder)
    assert migrate_catalog(old) == fresh
    assert old == stored(frozen / file)
    validator.validate(fresh)
    # With another hash, an upgrade would retire every stored plan and symbol.
    assert fresh["hash"] == old["hash"]


def test_an_old_package_holds_the_old_ir(frozen):
    package = frozen / "graph/package"
    found = read_old_package(lambda name: (package / name).read_bytes())
    assert found == stored(frozen / "graph/shelter.ir-1.json")


@pytest.mark.parametrize("old", ["shelter.ir-1.json", "package", "shelter.ir-2.json"])
def test_diff_takes_each_version_as_its_old_side(frozen, old):
    project = Project(frozen / "graph")
    same = project.run("diff", old, "shelter")
    assert same.status == 0 and "No change" in same.out
    edit(frozen / "graph/shelter/domain.yaml", "maxLength: 12", "maxLength: 8")
    tightened = project.run("diff", old, "shelter")
    assert "No change" not in tightened.out and "8" in tightened.out


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("maxLength: 12", "maxLength: 8"),
        ("items: false", "items: true"),
        ('items: {$ref: "#"}', "items: {}"),
        ("value: cash", "value: coins"),
        ("{name: till, value_ref: text}", "{name: till, value_ref: number}"),
        ("max_length: 2", "max_length: 3"),
        ("version: 1", "version: 1\nx-dialect: openapi"),
    ],
)
def test_a_real_change_still_changes_the_hash(frozen, old, new):
    edit(frozen / "graph/shelter/domain.yaml", old, new)
    before = stored(frozen / "graph/shelter.ir-1.json")["hash"]
    assert compiled(frozen / "graph/shelter")["hash"] != before


def test_a_plan_of_version_2_needs_no_migration(frozen):
    plan = stored(frozen / "graph/admit.plan-2.json")
    assert TypeAdapter(Plan).validate_python(plan, strict=True) == plan
    assert migrate_plan(plan, {}) == plan


def test_a_plan_gets_the_types_of_today(frozen):
    catalogs = {"shelter": compiled(frozen / "graph/shelter")}
    programs = stored(frozen / "graph/package/_ir/_programs.json")
    plan = migrate_plan(programs["compiled"]["admit"]["plan"], catalogs)

    create = catalogs["shelter"]["capabilities"]["kennel_create"]
    holes = {name: use["type"] for name, [use] in holes_of(plan).items()}
    assert holes == {each["name"]: each["type"] for each in create["arguments"]}
    [root] = plan["roots"]
    for name, field in catalogs["shelter"]["entities"]["Kennel"]["fields"].items():
        assert root["columns"][name]["type"] == field["type"]
    assert TypeAdapter(Plan).validate_python(plan, strict=True) == plan
    assert migrate_types(plan, catalogs) == plan


def test_a_constant_that_looks_like_a_type_is_left_alone():
    constant = {"kind": "constant", "value": {"type": "json", "schema": {}}}
    node = {"op": "call", "arguments": {"type": constant, "kind": constant}}
    assert migrate_types(node, {}) == node


def test_models_keep_their_names(frozen, monkeypatch):
    project = Project(frozen / "graph")
    project.build("shelter", "--out", "shelter_of_today")
    monkeypatch.syspath_prepend(frozen / "graph")
    models = importlib.import_module("shelter_of_today.shelter.models")
    names = (frozen / "graph/model-names.txt").read_text().split()
    assert set(names) <= set(models.__all__)


def test_a_newer_plan_is_refused():
    with pytest.raises(CatalogError, match="newer plasmkit"):
        migrate_plan({"plan_version": 3, "nodes": [], "roots": []}, {})
