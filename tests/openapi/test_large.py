"""The shortcuts that a large import takes give the same results as the long way."""

import json
import random
from itertools import product

import pytest
import yaml

from plasmkit.catalog import cache, compiler, reader, sources
from plasmkit.catalog.report import Report
from plasmkit.openapi import files
from plasmkit.openapi.importer import convert
from plasmkit.openapi.yaml_text import yaml_text
from tests.openapi.documents import INT, TEXT, Project, array, document, obj, op, ref

PIECES = [*"-?:,[]{}#&*!|>'\"%@`~=. \n\t\\aNé\x85\u2028\ufeff😀", "<<", "---", "..."]
PIECES += ["null", "Yes", "off", "1", "0x1F", "1e3", "2020-01-02", ".inf", "long " * 30]
PIECES += [*"\0\r\x1b\x7f\xa0\u2029\uffff", ": ", " #", "no"]
NUMBER_PARTS = [
    ["", "-", "+"],
    ["", "0", "12", "1_0", "0x", "0o", "0b", "1:"],
    ["", ".", ".5", "1", ".inf", ".NaN"],
    ["", "e3", "E-3", "e+3"],
]


def _value(rng, depth):
    def text():
        return "".join(rng.choices(PIECES, k=rng.randrange(4)))

    count, kind = rng.randrange(5), rng.randrange(4 if depth else 2)
    if kind < 2:
        return text() if kind else rng.choice([None, True, 1, 1.0, -7, 0.0, -0.0, 1e22])
    if kind == 2:
        return [_value(rng, depth - 1) for _ in range(count)]
    return {text(): _value(rng, depth - 1) for _ in range(count)}


@pytest.mark.parametrize("spaced", [1, 2])
def test_any_json_is_read_back_from_its_yaml(spaced):
    rng = random.Random(spaced)
    values = {f"key{number}": _value(rng, 4) for number in range(600)}
    values["small"] = 1e-9
    values["like numbers"] = list(map("".join, product(*NUMBER_PARTS)))
    values["k" * 2000] = {"é" * 2000: [{"a": "b" * 200}]}
    text, report = yaml_text(values, spaced), Report()
    assert json.dumps(reader.parse("", text.encode(), report)) == json.dumps(values)
    assert report.sorted() == []
    assert json.dumps(yaml.load(text, yaml.CSafeLoader)) == json.dumps(values)


def _orchard(padding):
    tree = obj("id", id=INT, height={"type": "number", "maximum": 1e-7}, note=TEXT)
    page = obj(data=array(ref("Tree")), total=INT)
    operations = {"GET /trees": op(page), "GET /trees/{id}": op(ref("Tree"))}
    operations["POST /trees"] = op(
        obj(n=obj(m=TEXT | {"description": "Tall. " * 30})), body=ref("Tree")
    )
    return document(operations, {"Tree": tree}) | {"x-padding": " " * padding}


def _import(folder, padding=0):
    (folder / "api.json").write_text(json.dumps(_orchard(padding)))
    run = Project(folder).run("import", "api.json", "--out", "orchard", "--json")
    assert run.status == 0 and json.loads(run.out)["imported"] == 3
    return run


def test_only_a_large_import_tells_its_progress(tmp_path):
    assert _import(tmp_path).err == ""
    assert _import(tmp_path, 10**6).err.splitlines() == [
        "plasmkit: reading api.json (1.0 MB)",
        "plasmkit: analysing 3 operations",
        "plasmkit: writing the catalog",
        "plasmkit: checking that it builds",
        "plasmkit: comparing it with the document",
    ]


def test_the_build_gets_what_the_files_compile_to(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    _import(tmp_path)
    [source] = sources.find([tmp_path / "orchard"])
    assert json.dumps(cache.stored(source)) == json.dumps(compiler.load(source))


def test_git_is_told_to_ignore_the_compiled_catalog(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    _import(tmp_path)
    ignore = (tmp_path / "orchard" / cache.PATH).with_name(".gitignore")
    assert ignore.read_text() == "*\n"


def test_the_import_before_is_read_alike_whether_or_not_it_was_edited(tmp_path):
    def needed():
        found = files.earlier_capabilities(tmp_path / "orchard").items()
        return {r: (c["name"], c.get("x-replies"), "x-returns" in c) for r, c in found}

    _import(tmp_path)
    untouched = needed()
    with (tmp_path / "orchard/mappings.yaml").open("a") as file:
        file.write("# A note.\n")
    assert len(untouched) == 3 and untouched == needed()


def test_a_value_that_is_met_twice_is_written_as_its_copies_are():
    short = {"type": "string"}
    values = {"a": {"b": {"c": short, "d": [short, short]}, "e": short}, "f": short}
    for spaced in 1, 2:
        copies = json.loads(json.dumps(values))
        assert yaml_text(values, spaced) == yaml_text(copies, spaced)


def test_a_parameter_that_is_made_text_leaves_an_equal_member_a_file(imported):
    file = {"type": "string", "format": "binary"}
    scan = {"name": "scan", "in": "query", "schema": file}
    api = imported(document({"GET /pots": op(ref("Pot"), scan)}, {"Pot": obj(a=file)}))
    [capability] = api.domain["capabilities"].values()
    assert capability["parameters"][0]["x-schema"] == "string"
    assert api.domain["x-schemas"]["Pot"]["properties"]["a"] == file


@pytest.mark.parametrize("place", ["json", "yaml", "overlay"])
def test_a_generators_keys_count_wherever_they_come_from(tmp_path, place):
    keys = {"x-fern-sdk-method-name": "count", "x-fern-audiences": ["public"]}
    pots = {"get": op(obj(id=INT)) | (keys if place != "overlay" else {})}
    dump = yaml.safe_dump if place == "yaml" else json.dumps
    (tmp_path / "pots").write_text(dump({"item": pots}))
    item = pots if place == "overlay" else {"$ref": "pots#/item"}
    (tmp_path / "api").write_text(json.dumps(document({}, paths={"/pots": item})))
    actions = [{"target": "$.paths.*.get", "update": keys}]
    (tmp_path / "fix").write_text(json.dumps({"overlay": "1.0.0", "actions": actions}))
    overlays = [str(tmp_path / "fix")] * (place == "overlay")
    result = convert(str(tmp_path / "api"), overlays=overlays)
    assert "GET /pots: pots.count" in result.files["names.yaml"]
    assert any(each.endswith("ignored: x-fern-audiences") for each in result.warnings)
