"""Compiling values that were never YAML, and the compiled catalog that an import leaves."""

import gc
import weakref
from pathlib import Path

import pytest
import yaml

from plasmkit.builder.checking import check
from plasmkit.catalog import cache
from plasmkit.catalog.compiler import load, load_values
from plasmkit.catalog.sources import find
from plasmkit.cli import main
from plasmkit.json_schema import Resolver
from plasmkit.values.documents import dumps

FILES = {
    "domain.yaml": """
version: 1
http_backend: https://pets.example
x-schemas:
  Weight: {type: number, maximum: 1.5}
entities:
  Pet:
    fields: {id: {x-schema: string}, weight: {x-schema: Weight}}
capabilities:
  pet_get: {kind: get, entity: Pet}
""",
    "mappings.yaml": """
pet_get:
  method: GET
  path: [{type: literal, value: 2}, {type: var, name: id}]
""",
}


def compiled(folder: Path, files=FILES):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    catalog, diagnostics = load(find([folder])[0])
    assert diagnostics == []
    return catalog


def store(folder: Path, catalog):
    cache.store(folder, cache.contents(find([folder])[0]), catalog, {})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    store(tmp_path, {**compiled(tmp_path), "version": 99})
    return tmp_path


def test_values_compile_to_what_their_files_do(tmp_path):
    result = load_values(tmp_path.name, *map(yaml.safe_load, FILES.values()))
    assert result.diagnostics == []
    assert dumps(result.catalog) == dumps(compiled(tmp_path))


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (yaml.safe_load("[" * 64 + "]" * 64), "limit-exceeded"),
        (10**300, "limit-exceeded"),
        (float("inf"), "not-json"),
        ({404: "gone"}, "not-json"),
        ([("a", "b")], "not-json"),
    ],
    ids=["deep", "long", "infinite", "key", "tuple"],
)
def test_values_have_the_limits_of_a_file(value, code):
    domain, mappings = map(yaml.safe_load, FILES.values())
    result = load_values("pets", domain | {"x-note": value}, mappings)
    assert result.catalog is None
    assert [each.code for each in result.diagnostics] == [code]


def test_a_build_takes_the_stored_catalog(folder):
    assert check(find([folder])[0]).catalog["version"] == 99


@pytest.mark.parametrize("name", [*FILES, "overlay.yaml", cache.PATH])
def test_any_change_to_the_files_voids_it(folder, name):
    with (folder / name).open("a") as file:
        file.write("# more\n")
    assert check(find([folder])[0]).catalog["version"] == 1


def test_another_name_or_installation_voids_it(folder, monkeypatch):
    [source] = find([folder])
    assert cache.stored(source._replace(id="other")) is None
    monkeypatch.setattr(cache, "tools_digest", lambda: "other")
    assert cache.stored(source) is None


def test_every_digit_is_stored(folder):
    digits = "1.00000000000000000001"
    files = {name: text.replace("1.5", digits) for name, text in FILES.items()}
    store(folder, compiled(folder, files))
    assert digits in dumps(cache.stored(find([folder])[0])[0])


def test_warnings_are_stored_for_the_path_that_they_quote(folder, monkeypatch):
    (folder / "overlay.yaml").write_text("domian: {}")
    [source] = find([folder])
    catalog, warnings = load(source)
    cache.store(folder, cache.contents(source), catalog, {}, warnings)
    assert warnings and cache.stored(source) == (catalog, warnings)
    monkeypatch.chdir(folder.parent)
    assert cache.stored(find([Path(folder.name)])[0]) is None


def test_a_small_catalog_leaves_no_file(tmp_path):
    store(tmp_path, compiled(tmp_path))
    assert sorted(path.name for path in tmp_path.iterdir()) == [*FILES]


def test_a_compile_frees_its_resolver_without_the_collector(tmp_path, monkeypatch):
    made, start = weakref.WeakSet(), Resolver.__init__

    def noted(self, *args, **options):
        made.add(self)
        start(self, *args, **options)

    monkeypatch.setattr(Resolver, "__init__", noted)
    gc.disable()
    try:
        assert compiled(tmp_path)["types"]
        assert not made
    finally:
        gc.enable()


def test_an_import_stores_the_catalog_with_its_overlay(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    ping = {"get": {"operationId": "ping", "responses": {"204": {}}}}
    document = {"openapi": "3.1.0", "paths": {"/ping": ping}}
    (tmp_path / "api.json").write_text(dumps(document))
    (out := tmp_path / "api").mkdir()
    (out / "overlay.yaml").write_text("domain: {version: 7}")
    options = ["--out", str(out), "--base-url", "http://127.0.0.1:9"]
    assert main(["import", str(tmp_path / "api.json"), *options]) == 0
    [source] = find([out])
    assert cache.stored(source) == load(source)
    assert cache.stored(source)[0]["version"] == 7
