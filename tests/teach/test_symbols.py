import pytest

from plasmkit import ProgramError
from plasmkit.lang.compiler import compile_program
from plasmkit.teach.symbols import Symbol, assign, scope_for
from plasmkit.teach.table import rows
from tests.teach.tables import entities, ours

BOOK, AUTHOR, ORDER = (("bookshop", name) for name in ("Book", "Author", "Order"))


def test_the_order_of_seeds_is_irrelevant():
    catalogs = ours("museum", "bookshop")
    seeds = entities(catalogs)
    known = assign([], catalogs, seeds)
    assert known == assign([], ours("bookshop", "museum"), seeds[::-1])
    assert rows(known, catalogs, seeds) == rows(known, catalogs, seeds[::-1])
    assert list(scope_for(known, catalogs, seeds).entity_symbols.items()) == [
        (f"e{number}", entity) for number, entity in enumerate(sorted(seeds), 1)
    ]


def test_methods_are_numbered_by_entity_and_label_with_reads_among_them():
    catalogs, seeds = ours("bookshop"), [ORDER, AUTHOR]
    methods = scope_for(assign([], catalogs, seeds), catalogs, seeds).symbols.methods
    assert {symbol: name for symbol, (_, name) in methods.items()} == {
        "m1": "author_get",
        "m2": "order_cancel",
        "m3": "order_create",
    }


def test_later_seeds_only_append_and_share_names():
    catalogs = ours("bookshop")
    first = assign([], catalogs, [ORDER])
    assert assign(first, catalogs, [ORDER]) == []
    known = first + assign(first, catalogs, [ORDER, BOOK])
    assert len({s.name for s in known}) == len({s.key for s in known}) == len(known)
    symbols = scope_for(known, catalogs, [ORDER, BOOK]).symbols
    assert symbols.entities == {"e1": ORDER, "e2": BOOK}
    assert list(symbols.names.values()).count("id") == 1


def test_a_session_can_use_only_its_own_entities():
    catalogs = ours("bookshop")
    known = assign([], catalogs, [AUTHOR, BOOK])
    with pytest.raises(ProgramError, match="not exposed"):
        compile_program("e1(x)", scope_for(known, catalogs, [BOOK]))


def test_a_correction_uses_a_symbol_that_the_session_was_taught():
    catalogs = ours("bookshop")
    known = assign([], catalogs, [AUTHOR])
    known += assign(known, catalogs, [BOOK])
    [id] = [
        r
        for r in rows(known, catalogs, [BOOK], symbols=True)
        if r.meaning.endswith("· id")
    ]
    with pytest.raises(ProgramError) as caught:
        compile_program("e2(1)[idd]", scope_for(known, catalogs, [BOOK], symbols=True))
    assert f"`{id.expression}`" in caught.value.correction


def test_a_changed_catalog_gets_fresh_numbers():
    old = assign([], ours("bookshop"), [BOOK])
    catalogs = {"bookshop": ours("bookshop")["bookshop"] | {"hash": "other"}}
    new = assign(old, catalogs, [BOOK])
    assert [s.key for s in new] == [s.key for s in old]
    assert {s.name for s in new}.isdisjoint(s.name for s in old)
    scope = scope_for(old + new, catalogs, [BOOK])
    compile_program("e2(1)", scope)
    for retired in "e1(1)", "e2(1)[p1]", "e2(1).m1()":
        with pytest.raises(ProgramError, match="No symbol"):
            compile_program(retired, scope)


def test_only_the_exposed_catalogs_are_looked_up():
    class Lazy(dict):
        def __missing__(self, id):
            return ours("bookshop")[id]

    known = [Symbol("e7", "gone", "hash", '["e","Thing"]')]
    known += assign(known, Lazy(), [BOOK])
    assert scope_for(known, Lazy(), [BOOK]).entity_symbols == {"e8": BOOK}
    assert rows(known, Lazy(), [BOOK])


def test_symbols_avoid_constructors_and_the_catalogs_own_names():
    catalogs = ours("oddities")
    names = {symbol.name for symbol in assign([], catalogs, entities(catalogs))}
    assert {"v1", "v3", "p4", "m2", "r2"} <= names
    assert names.isdisjoint({"v2", "p1", "p2", "p3", "m1", "r1"})
