"""Teaching catalogs, and filling in the rows as a reader would."""

import json
import re
from functools import cache

from hypothesis import find
from hypothesis.strategies import from_regex

from plasmkit.catalog import sources
from plasmkit.catalog.compiler import load
from plasmkit.ir.graph import resolve
from plasmkit.ir.operations import READS
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.spelling import write_name
from plasmkit.teach.symbols import assign, scope_for
from plasmkit.teach.table import rows
from tests.support.pages import ROOT

OURS = {
    "bookshop": "catalogs/bookshop",
    "gitea": "catalogs/gitea",
    "apiary": "tests/catalog/apiary",
    "depot": "tests/faults/depot",
    "garden": "tests/lang/garden",
    "museum": "tests/lang/museum",
    "oddities": "tests/teach/oddities",
}
_SAMPLES = {
    "boolean": "true",
    "date": '"2026-03-01"',
    "uuid": '"00000000-0000-4000-8000-000000000001"',
    "json": "{}",
    "map": "{}",
}


@cache
def catalogs_at(path):
    compiled = {source.id: load(source) for source in sources.find([path])}
    assert all(c.catalog for c in compiled.values()), compiled
    return {id: c.catalog for id, c in compiled.items()}


def ours(*ids):
    return {id: catalogs_at(ROOT / OURS[id])[id] for id in ids}


def entities(catalogs):
    return [(id, name) for id, c in catalogs.items() for name in c["entities"]]


def table(catalogs, exposed, **options):
    return rows(assign([], catalogs, exposed), catalogs, exposed, **options)


@cache
def _matching(pattern):
    return find(from_regex(pattern, fullmatch=True), lambda text: True)


def sample(catalog, type):
    def pairs(named):
        return [f"{write_name(n['name'])}={sample(catalog, n['type'])}" for n in named]

    def needed(members):
        return pairs(m for m in members if m["required"])

    bounds = type.get("constraints", {})
    match type["type"]:
        case "integer" | "number":
            return str(bounds.get("min", bounds.get("exclusive_min", 0) + 1))
        case "named":
            return sample(catalog, resolve(type, catalog["types"]))
        case "select":
            return json.dumps(type["choices"][0])
        case "array":
            items = [sample(catalog, type["items"])] * (bounds.get("min_length") or 1)
            return f"[{','.join(items)}]"
        case "ref" if type["parts"]:
            fields = catalog["entities"][type["target"]]["fields"]
            return f"{{{','.join(pairs(fields[part] for part in type['parts']))}}}"
        case "ref":
            return "1"
        case "object":
            return f"{{{','.join(needed(type['members']))}}}"
        case "union":
            first = type["variants"][0]
            tag = f"{write_name(first['tag_field'])}={json.dumps(first['tags'][0])}"
            return f"{{{','.join([tag, *needed(first['type']['members'])])}}}"
    if "pattern" in bounds:
        return json.dumps(_matching(bounds["pattern"]))
    return _SAMPLES.get(type["type"], json.dumps("x" * bounds.get("min_length", 1)))


def filled(catalog, row):
    first, *pieces = row.expression.split("$")
    values = (sample(catalog, type) for type in row.blanks)
    return first + "".join(v + p for v, p in zip(values, pieces, strict=True))


def check_table(catalogs, exposed, read_only=False, symbols=False):
    """Every row is well formed, and each program does what its row says."""
    known = assign([], catalogs, exposed)
    scope = scope_for(known, catalogs, exposed)
    found = rows(known, catalogs, exposed, read_only=read_only, symbols=symbols)
    defined = set()
    for row in found:
        assert row.line.count("\t") == 1 and "`" not in row.line, row
        assert row.expression.isprintable() and row.meaning.isprintable(), row
        if row.kind in ("type", "name"):
            assert row.expression not in defined, row
            defined.add(row.expression)
        elif row.kind != "variant" and re.match(r"e\d+\b", row.expression):
            unquoted = re.sub(r'"[^"]*"', "", row.expression)
            assert set(re.findall(r"\bp\d+\b", unquoted)) <= defined, row
            if row.kind != "entity":
                _check_program(scope, catalogs[row.entity[0]], row)
    assert sorted((r.entity, r.subject) for r in found if r.kind == "capability") == (
        sorted(
            ((id, entity), name)
            for id, entity in exposed
            for name in catalogs[id]["entities"][entity]["capabilities"]
            if not read_only or catalogs[id]["capabilities"][name]["kind"] in READS
        )
    )
    return found


def _check_program(scope, catalog, row):
    program = filled(catalog, row)
    try:
        nodes = compile_program(program, scope, holes=False)["nodes"]
    except Exception as error:
        error.add_note(f"{row.entity} {row.subject}: {program}")
        raise
    if row.kind == "relation":
        hops = [(n["entity"], n["relation"]) for n in nodes if n["op"] == "hop"]
        assert hops == [(row.entity[1], row.subject)], row
        return
    calls = [(n["catalog"], n["capability"]) for n in nodes if n["op"] == "call"]
    assert calls == [(row.entity[0], row.subject)], row
    if row.kind == "capability":
        # So no argument was taken for a test on the rows instead.
        assert len(nodes) == 1, row
