import pytest

from plasmkit.ir.plan_walk import holes_of
from plasmkit.lang.methods import method_program
from plasmkit.lang.scope import Scope


def program(scope, catalog, name):
    target = catalog["capabilities"][name]
    parts = target["key"]["parts"] if target["key"] else []
    key = {part["name"]: f"k{i}" for i, part in enumerate(parts)}
    arguments = {a["name"]: f"a{i}" for i, a in enumerate(target["arguments"])}
    text, plan = method_program(scope, catalog, name, key, arguments)

    expected = {key[p["name"]]: (p["type"], True) for p in parts}
    for argument in target["arguments"]:
        expected[arguments[argument["name"]]] = argument["type"], argument["required"]
    assert {
        k: (h["type"], h["required"]) for k, [h] in holes_of(plan).items()
    } == expected
    assert [node["capability"] for node in plan["nodes"]] == [name]
    return text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gardener_query", "e2"),
        ("gardener_in_town", "e2{town=$a0}"),
        ("plant_query", 'e4{light=$a0, labels=$a1, "filter[age]"=$a2, "p95"=$a3}'),
        ("plant_search", "e4~$a0{light=$a1}"),
        ("plant_search_site", "e4~$a1{site=$a0}"),
        ("plant_get", "e4($k0)"),
        ("bed_get", "e1(site=$k0, row=$k1)"),
        ("plant_get_photo", "e4($k0).get-photo(width=$a0)"),
        ("gardener_me", "e2.me()"),
        ("harvest_record", "e3.record(plant_id=$a0, grams=$a1)"),
        ("plant_update", "e4($k0).update(name=$a0, height=$a1)"),
        ("plant_delete", "e4($k0).delete()"),
        ("bed_survey", "e1.survey(site=$a0)"),
        ("plant_sort", "e4($k0).plant_sort()"),
        ("plant_note", "e4($k0).note(text=$a0, input=$a1)"),
        ("plant_tend", "e4($k0).tend($a0)"),
    ],
)
def test_programs(scope, garden, name, text):
    assert program(scope, garden, name) == text


def test_a_query_that_an_optional_argument_would_divert_is_called_by_name(garden):
    capabilities = dict(garden["capabilities"])
    [town] = capabilities["gardener_in_town"]["arguments"]
    optional = {"arguments": [town | {"required": False}]}
    capabilities["gardener_query"] = capabilities["gardener_query"] | optional
    catalog = garden | {"capabilities": capabilities}

    text = program(Scope.of_client(catalog), catalog, "gardener_query")

    assert text == "e2.query(town=$a0)"


@pytest.mark.parametrize("hole", ["id", "a, b=$c"])
def test_holes_must_be_distinct_identifiers(scope, garden, hole):
    with pytest.raises(ValueError, match="distinct identifiers"):
        method_program(scope, garden, "plant_get_photo", {"id": "id"}, {"width": hole})


@pytest.mark.corpus
def test_every_capability_of_the_corpus_gets_its_program(shared, load):
    folders = [path.parent for path in shared.glob("corpus/catalogs/*/domain.yaml")]
    programs = set()
    for catalog in map(load, folders):
        scope = Scope.of_client(catalog)
        for name in catalog["capabilities"]:
            programs.add((catalog["id"], program(scope, catalog, name)))
    assert (len(folders), len(programs)) == (34, 987)
