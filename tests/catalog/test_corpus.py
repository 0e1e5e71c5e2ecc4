"""Other projects' catalogs compile, with the warnings that they deserve."""

import json
import re
from collections import Counter

import pytest
from pydantic import TypeAdapter

from plasmkit.catalog.compiler import load
from plasmkit.catalog.sources import find
from plasmkit.ir.catalog import Catalog

pytestmark = pytest.mark.corpus

WARNINGS = {
    "clickup": {
        "schema-overlay": 1,
        "unreachable-relation": 1,
        "unused-parameter": 24,
        "unknown-key": 4,
    },
    "cloudflare": {"lone-key-var": 1},
    "fibery": {"schema-overlay": 1, "unused-parameter": 19},
    "flightaware-aeroapi": {"unknown-key": 1},
    "gmail": {"unreachable-relation": 1},
    "grafana": {"unknown-key": 1, "unused-parameter": 6},
    "graphqlzero": {"unreachable-relation": 5},
    "jira": {"schema-overlay": 1},
    "linear": {"unused-parameter": 2},
    "musixmatch": {"duplicate-key": 1},
    "notion": {"schema-overlay": 1, "unused-parameter": 1},
    "pokeapi": {"unreachable-relation": 29},
    "proof": {"unused-parameter": 1, "provides-non-field": 3, "unused-mapping": 1},
    "rickandmorty": {"unreachable-relation": 2},
    "slack": {"unknown-key": 2},
}


@pytest.fixture(scope="module")
def compiled(shared):
    return {source.id: load(source) for source in find([shared / "corpus/catalogs"])}


def test_nothing_is_dropped(compiled):
    catalogs = [each.catalog for each in compiled.values()]
    capabilities = [c for catalog in catalogs for c in catalog["capabilities"].values()]
    entities = sum(len(catalog["entities"]) for catalog in catalogs)
    assert (len(catalogs), entities, len(capabilities)) == (34, 317, 987)
    assert [c["name"] for c in capabilities if c["unusable"]] == []


def test_the_warnings_are_the_known_ones(compiled):
    counts = {id: Counter(d.code for d in c.diagnostics) for id, c in compiled.items()}
    assert {id: count for id, count in counts.items() if count} == WARNINGS


def test_the_ir_is_exactly_of_its_declared_type(compiled, shared):
    adapter = TypeAdapter(Catalog)
    library = load(*find([shared / "conformance/language/library"]))
    assert library.diagnostics == []
    for catalog, _ in (library, *compiled.values()):
        assert adapter.validate_python(catalog, strict=True) == catalog


def test_capabilities_take_what_the_recorded_calls_give(compiled, shared):
    def plain(names):
        return {re.sub("[^a-z0-9]", "", name.lower()) for name in names}

    files = (shared / "conformance/wire/requests").glob("*.jsonl")
    cases = [json.loads(x) for f in files for x in f.read_text("utf-8").splitlines()]
    assert cases
    for case in cases:
        id, name, which = case["id"].split("/")
        catalog, diagnostics = compiled[id]
        capability = catalog["capabilities"][name]
        parts = capability["key"]["parts"] if capability["key"] else []
        expected = [part["name"] for part in parts if len(parts) > 1]
        for argument in capability["arguments"]:
            unsent = f"`{name}` never sends the parameter `{argument['name']}`"
            sent = all(d.message != unsent for d in diagnostics)
            if argument["required"] or (which == "all" and sent):
                expected.append(argument["name"])
        assert bool(case["call"].get("args")) == (len(parts) == 1), case["id"]
        assert plain(case["call"].get("kwargs", ())) == plain(expected), case["id"]
