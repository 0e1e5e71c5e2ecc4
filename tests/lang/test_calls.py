"""Which capability each form reaches, and with which key and arguments."""

import json

import pytest

from plasmkit.lang.compiler import compile_program

BED = {"site": "east", "row": 2}
BED_REF = {"site": "east", "row": "2"}


@pytest.mark.parametrize(
    ("text", "capability", "key", "arguments"),
    [
        ("Plant(7)", "plant_get", {"id": 7}, {}),
        ("Crop(id='7')", "plant_get", {"id": 7}, {}),
        ("Plant{id=7}", "plant_get", {"id": 7}, {}),
        ("Gardener(ann-lee)", "gardener_get", {"handle": "ann-lee"}, {}),
        ("Gardener(007)", "gardener_get", {"handle": "007"}, {}),
        ("Bed(row=2, site=east)", "bed_get", BED, {}),
        ("Plant", "plant_query", {}, {}),
        ("Plant{'filter[age]'=2}", "plant_query", {}, {"filter[age]": 2}),
        ("Plant{p95=2}", "plant_query", {}, {"p95": 2}),
        ("Plant{p95=null}", "plant_query", {}, {"p95": None}),
        ("Plant{labels~'a', labels~['b']}", "plant_query", {}, {"labels": ["a", "b"]}),
        ("Plant{keeper='ann'}", "plant_by_keeper", {}, {"keeper": "ann"}),
        (
            "Plant{light=sun, keeper='ann'}",
            "plant_by_keeper_and_light",
            {},
            {"keeper": "ann", "light": "sun"},
        ),
        ("Plant{bed=Bed(site=east, row=2)}", "plant_in_bed", {}, {"bed": BED_REF}),
        ("Plant{bed={site='east', row=2}}", "plant_in_bed", {}, {"bed": BED_REF}),
        ("Plant{bed='east/2'}", "plant_in_bed", {}, {"bed": BED_REF}),
        ("Gardener{}", "gardener_query", {}, {}),
        ("Gardener{town='Ely'}", "gardener_in_town", {}, {"town": "Ely"}),
        (
            "Gardener{town='Ely', year=1}",
            "gardener_by_town_and_year",
            {},
            {"town": "Ely", "year": 1},
        ),
        ("Plant~kale{light=sun}", "plant_search", {}, {"q": "kale", "light": "sun"}),
        ("Plant~kale{site='a'}", "plant_search_site", {}, {"site": "a", "q": "kale"}),
        ("Tip~slugs", "tip_search", {}, {"topic": "slugs"}),
        ("Tip{topic='slugs'}", "tip_search", {}, {"topic": "slugs"}),
        ("Gardener.me", "gardener_me", {}, {}),
        ("Plant.search(q='a')", "plant_search", {}, {"q": "a"}),
        ("Plant(7).get-photo(width=9)", "plant_get_photo", {"id": 7}, {"width": 9}),
        ("Plant(7).get_photo()", "plant_get_photo", {"id": 7}, {}),
        ("Plant(7).plant_get_photo(..)", "plant_get_photo", {"id": 7}, {}),
        ("Plant(7).sort", "plant_sort", {"id": 7}, {}),
        ("Plant(7).'sort'()", "plant_sort", {"id": 7}, {}),
        ("Plant.delete(id=7)", "plant_delete", {"id": 7}, {}),
        ("Plant.delete(id=Plant(7))", "plant_delete", {"id": 7}, {}),
        ("Plant(7).delete(id='7')", "plant_delete", {"id": 7}, {}),
        ("Plant{id=7}.delete()", "plant_delete", {"id": 7}, {}),
        ("Plant(7).update(name=null)", "plant_update", {"id": 7}, {"name": None}),
        ("Bed.plan(row=2, site='east')", "bed_plan", BED, {}),
        ("Bed(site=east, row=2).survey()", "bed_survey", {}, {"site": "east"}),
        ("Bed(site=a, row=2).survey(site='a')", "bed_survey", {}, {"site": "a"}),
        ("Plant(7).record(grams=5)", "harvest_record", {}, {"plant_id": 7, "grams": 5}),
        ("Bed(site=east, row=2).clear()", "harvest_clear", {}, {"bed": BED_REF}),
        ("Bed(site=east, row=2).in-bed()", "plant_in_bed", {}, {"bed": BED_REF}),
        ("Gardener($g).by-keeper()", "plant_by_keeper", {}, {"keeper": "$g"}),
        ("Plant(7).note(input=$i)", "plant_note", {"id": 7}, {"input": "$i"}),
        (
            "Plant(7).note(text='a', b=[1], input={c=true})",
            "plant_note",
            {"id": 7},
            {"text": "a", "input": {"c": True, "b": [1]}},
        ),
        ("Plant(7).tend($how)", "plant_tend", {"id": 7}, {"input": "$how"}),
    ],
)
def test_calls(call, text, capability, key, arguments):
    assert call(text) == (capability, key, arguments)


@pytest.mark.parametrize(
    ("text", "code", "column", "correction"),
    [
        ("Plants(7)", "unknown_entity", 1, "Did you mean `Plant`?"),
        ("plants", "bad_label", 1, "`Plant`"),
        ("Plant = Plant", "bad_label", 1, "another label"),
        ("v1{grams=1}", "program_shape", 1, ""),
        ("e9(7)", "unknown_symbol", 1, ""),
        ("Plant{p3=1}", "unknown_symbol", 7, ""),
        ("Plant(7).m3()", "unknown_symbol", 10, ""),
        ("page(next)", "unknown_page", 1, "`pg1`"),
        ("Plant{hieght>1}", "unknown_field", 7, "`height`"),
        ("Plant{age=1}", "unknown_field", 7, '`"filter[age]"`'),
        ("Plant(7).keepr", "unknown_field", 10, "`keeper`"),
        ("Plant(7).photo", "unknown_field", 10, "`get-photo`"),
        ("Plant.search{q=1}", "syntax", 13, "`Plant.search(q=...)`"),
        ("Plant(7).name", "not_navigable", 10, "`[name]`"),
        ("Plant(7).delet()", "unknown_method", 10, "`delete`"),
        ("Plant.record(grams=5)", "unknown_method", 7, ""),
        ("Gardener(a).record()", "unknown_method", 13, ""),
        ("Plant(7).update(nme='a')", "unknown_argument", 17, "`name`"),
        (
            "Plant(7).update($x)",
            "unknown_argument",
            17,
            "`Plant(...).update(name=...)`",
        ),
        ("Plant(7).update()", "missing_argument", 10, "`Plant(...).update(name=...)`"),
        ("Plant(7).tend()", "missing_argument", 10, ""),
        ("Plant.create(name='a', name='b')", "duplicate_argument", 24, ""),
        ("Plant{light=sun, light=sun}", "duplicate_argument", 18, ""),
        ("Plant~a{q='b'}", "duplicate_argument", 9, ""),
        ("Plant(7).note(input={text='a'})", "duplicate_argument", 21, ""),
        ("Plant(7).note(a=1, input={a=2})", "duplicate_argument", 26, ""),
        ("Plant(7).note(input=[1])", "type_mismatch", 21, ""),
        ("Gardener{club=null}", "type_mismatch", 15, ""),
        ("Plant{p95!=1}", "bad_operator", 7, ""),
        (
            "Gardener{town='a', club='b'}",
            "ambiguous_capability",
            1,
            "`Gardener.by-club(club=...)`",
        ),
        ("Bed", "no_capability", 1, "`Bed.query(site=...)`"),
        ("Bed~a", "no_capability", 1, ""),
        ("Tip(a)", "no_capability", 1, "`Tip.search(topic=...)`"),
        ("Almanac", "no_capability", 1, ""),
        ("Plant()", "bad_identity", 6, "`Plant(...)`"),
        ("Plant(null)", "bad_identity", 7, ""),
        ("Plant(name='a')", "bad_identity", 7, ""),
        ("Bed(2)", "bad_identity", 4, "`Bed(site=..., row=...)`"),
        ("Bed(site=a)", "bad_identity", 4, ""),
        ("Bed(site=a, row=1, row=1)", "bad_identity", 20, ""),
        ("Plant.delete()", "bad_identity", 7, "`Plant(...).delete()`"),
        ("Plant(7).delete(id=8)", "bad_identity", 20, ""),
        ("Plant(7).delete(id=9)", "bad_identity", 20, ""),
        ("Bed(site=a, row=1).survey(site='b')", "bad_identity", 27, ""),
        ("Plant(7).water-all()", "bad_identity", 1, "`Plant.water-all()`"),
        ("Bed(site=a, row='x').survey()", "type_mismatch", 17, ""),
        ("Plant{light=sun}.delete()", "cardinality", 18, "`=>`"),
    ],
)
def test_faults(refusal, text, code, column, correction):
    error = refusal(text)
    assert (error.code, error.line, error.column) == (code, 1, column)
    assert correction in (error.correction or "")


def test_a_plan_is_json_with_a_node_for_each_root(scope):
    plan = compile_program("\n Plant($id), Gardener", scope)
    call = {
        "op": "call",
        "label": None,
        "source": None,
        "catalog": "garden",
        "arguments": {},
    }
    [part] = scope.capability("garden", "plant_get")["key"]["parts"]
    hole = {"kind": "hole", "name": "id", "type": part["type"], "at": [2, 8]}
    key = {"id": hole | {"required": True, "nullable": False, "spread": False}}
    assert json.loads(json.dumps(plan))["nodes"] == [
        call | {"at": [2, 2], "capability": "plant_get", "key": key},
        call | {"at": [2, 14], "capability": "gardener_query", "key": {}},
    ]
    assert [root["node"] for root in plan["roots"]] == [0, 1]
