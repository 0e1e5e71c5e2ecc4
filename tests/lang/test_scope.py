import json
import subprocess
import sys

import pytest

from plasmkit.ir import bundle
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope, Symbols

SYMBOLS = Symbols(
    entities={
        "e1": ("garden", "Plant"),
        "e2": ("annex", "Plant"),
        "e3": ("garden", "Gardener"),
        "e4": ("garden", "Bed"),
    },
    methods={"m1": ("garden", "plant_update"), "m2": ("garden", "gardener_me")},
    names={"p1": "name", "p2": "id", "p95": "light"},
    relations={"r1": ("garden", "Plant", "keeper")},
    taught=True,
)


@pytest.fixture(scope="module")
def session(garden):
    exposed = [("garden", "Plant"), ("annex", "Plant"), ("garden", "Gardener")]
    return Scope([garden, garden | {"id": "annex"}], SYMBOLS, exposed)


def test_a_client_numbers_the_entities_that_have_capabilities(scope):
    assert {symbol: name for symbol, (_, name) in scope.entity_symbols.items()} == {
        "e1": "Bed",
        "e2": "Gardener",
        "e3": "Harvest",
        "e4": "Plant",
        "e5": "Tip",
    }


def test_symbols_mean_their_names(call, session):
    expected = call("Plant(id=7).update(name='p1')")
    assert call("e1(p2=7).m1(p1='p1')", session) == expected
    assert call("e1(7).m1(name='p1')", session) == expected


def test_a_quoted_name_is_never_a_symbol(call, session):
    assert call("e1{p95=sun, 'p95'=3}", session)[2] == {"light": "sun", "p95": 3}


def test_each_root_stays_in_its_catalog(session):
    plan = compile_program("e2(7), e1(7)", session)
    assert [node["catalog"] for node in plan["nodes"]] == ["annex", "garden"]


@pytest.mark.parametrize(
    ("text", "code", "correction"),
    [
        ("Plant", "ambiguous_name", "`e1`, `e2`"),
        ("Crop", "ambiguous_name", "`e1`, `e2`"),
        ("Bed(site=a, row=1)", "unknown_entity", ""),
        ("e4(site=a, row=1)", "unknown_symbol", ""),
        ("e1(7).note(p9=1)", "unknown_symbol", ""),
        ("e1(7).m9()", "unknown_symbol", ""),
        ("e1(7).r9", "unknown_symbol", ""),
        ("e1.m2()", "unknown_method", ""),
        ("e2(7).m1(p1='a')", "unknown_method", ""),
        ("e1(7).record()", "unknown_method", ""),
        ("e3(a).r1", "unknown_field", ""),
        ("e1(7).m1(p1='a', name='b')", "duplicate_argument", ""),
        ("e1.create(parent=e2(7))", "type_mismatch", "`e1(...)`"),
        ("e1(7).update()", "missing_argument", "`e1(...).m1(p1=...)`"),
        ("Gardner", "unknown_entity", "`e3`"),
    ],
)
def test_faults_in_a_session(refusal, session, text, code, correction):
    error = refusal(text, session)
    assert error.code == code
    assert correction in (error.correction or "")


def test_catalogs_need_distinct_ids(garden):
    with pytest.raises(ValueError, match="same id"):
        Scope([garden, garden])


def test_a_program_reads_only_the_files_of_what_it_names(garden, call, tmp_path):
    stems = {name: name for name in garden["entities"]}
    (tmp_path / bundle.FOLDER).mkdir()
    for path, content in bundle.sections(garden, stems, stems, {}, {}, {}).items():
        text = bundle.as_text(content)
        if path.endswith(("_index.json", "Plant.json", "Harvest.json")):
            (tmp_path / path).write_text(text)
    lazy = bundle.Bundle(lambda path: (tmp_path / path).read_bytes())
    scope = Scope.of_client(lazy.catalog)

    assert call("Plant{keeper='ann'}", scope)[0] == "plant_by_keeper"
    assert call("Plant(7).record()", scope)[0] == "harvest_record"
    with pytest.raises(FileNotFoundError):
        call("e4", scope)


def test_importing_the_compiler_loads_no_library():
    code = (
        "import json, sys; before = set(sys.modules); import plasmkit.lang.methods;"
        "print(json.dumps([m.split('.')[0] for m in set(sys.modules) - before]))"
    )
    loaded = set(json.loads(subprocess.check_output([sys.executable, "-c", code])))
    assert loaded - sys.stdlib_module_names == {"plasmkit"}
