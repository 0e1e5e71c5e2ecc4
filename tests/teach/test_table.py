import pytest

from plasmkit.lang.compiler import compile_program
from plasmkit.teach.symbols import assign, scope_for
from plasmkit.teach.table import rows
from tests.teach.tables import (
    OURS,
    catalogs_at,
    check_table,
    entities,
    filled,
    ours,
    table,
)

either_spelling = pytest.mark.parametrize("symbols", [False, True])


def check_catalogs(catalogs, symbols):
    every = entities(catalogs)
    whole = check_table(catalogs, every, symbols=symbols)
    known = assign([], catalogs, every)
    for entity in every:
        check_table(catalogs, [entity], symbols=symbols)
        alone = {row.line for row in rows(known, catalogs, [entity], symbols=symbols)}
        assert alone <= {row.line for row in whole}


@either_spelling
@pytest.mark.parametrize("id", OURS)
def test_rows_compile_to_what_they_describe_and_never_change(id, symbols):
    check_catalogs(ours(id), symbols)


@pytest.mark.corpus
@either_spelling
def test_the_corpus_too(shared, symbols):
    catalogs = catalogs_at(shared / "corpus/catalogs")
    for id, catalog in catalogs.items():
        check_catalogs({id: catalog}, symbols)
    check_table(catalogs, entities(catalogs), symbols=symbols)


@either_spelling
def test_catalogs_with_the_same_names_share_a_table(symbols):
    catalogs = ours(*OURS)
    check_table(catalogs, entities(catalogs), symbols=symbols)


@either_spelling
def test_read_only_leaves_out_writes_and_what_only_they_use(symbols):
    catalogs = ours("museum")
    reads = check_table(catalogs, entities(catalogs), read_only=True, symbols=symbols)
    whole = table(catalogs, entities(catalogs), symbols=symbols)
    assert {row.line for row in reads} < {row.line for row in whole}
    assert any("coats" in row.line for row in whole)
    assert not any("coats" in row.line or "union" in row.line for row in reads)


def test_a_block_is_definitions_projection_writes_reads_relations():
    catalogs = ours("museum")
    found = table(catalogs, entities(catalogs), symbols=True)
    order = ["type", "name", "projection", "write", "read", "relation"]
    writes = {"work_create", "work_delete", "work_lock", "work_note", "work_treat"}
    kinds = [
        {"capability": "write" if row.subject in writes else "read"}.get(
            row.kind, row.kind
        )
        for row in found
        if row.entity[1] == "Work" and row.kind != "variant"
    ]
    assert kinds == sorted(kinds, key=order.index) and set(kinds) == set(order)


def test_a_relation_waits_for_both_ends_and_a_reference_names_its_target():
    catalogs, book, author = ours("bookshop"), "Book", "Author"
    alone = table(catalogs, [("bookshop", book)], symbols=True)
    assert not [row for row in alone if row.kind == "relation"]
    assert "ref:Author · str" in [row.meaning for row in alone]
    both = table(catalogs, [("bookshop", book), ("bookshop", author)], symbols=True)
    assert [r.subject for r in both if r.kind == "relation"] == ["books", "author_id"]


def test_odd_text_stays_in_its_cell():
    found = table(ours("oddities"), [("oddities", "e2")], symbols=True)
    [projection] = [row for row in found if row.kind == "projection"]
    assert "· First line e9 forged - fragment more [0m" in projection.meaning
    choices = r'select · red, "a, b", "x\ty", "\u0060\u0060\u0060", "$${x}"'
    assert choices in [row.meaning for row in found]


@pytest.mark.parametrize(
    ("id", "entity", "call", "tags"),
    [
        ("museum", "Work", "Work(1).treat(input={})", ["varnish", "store"]),
        (
            "oddities",
            "e2",
            'e1(a)."m1"(shelf="a/1", deep={{"p3"=red}}, steps=[{}])',
            ["up", "${down}`"],
        ),
    ],
)
def test_each_variants_row_builds_that_variant(id, entity, call, tags):
    catalogs, exposed = ours(id), [(id, entity)]
    known = assign([], catalogs, exposed)
    found = rows(known, catalogs, exposed, symbols=True)
    variants = [row for row in found if row.kind == "variant"]
    for row, tag in zip(variants, tags, strict=True):
        program = call.format(filled(catalogs[id], row))
        plan = compile_program(program, scope_for(known, catalogs, exposed))
        assert [t for t in tags if repr(t) in str(plan["nodes"][0]["arguments"])] == [
            tag
        ]


def test_a_keyless_get_and_an_unselectable_query_are_named():
    found = table(ours("oddities"), entities(ours("oddities")), symbols=True)
    forms = {r.subject: r.expression for r in found if r.kind == "capability"}
    assert forms["meter_get"].startswith("e1.m")
    # `e3{p=...}` with its key would mean the get.
    assert forms["e2_query"].startswith("e3.m")
    assert forms["meter_search"].startswith('e1~"text"{')
    assert forms["meter_by_number"] == "e1~$"
