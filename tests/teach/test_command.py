import json
import re

import pytest

from plasmkit.teach.table import HEADER
from tests.support.pages import ROOT
from tests.teach.tables import OURS

SHOP, MUSEUM, ODD = (ROOT / OURS[id] for id in ("bookshop", "museum", "oddities"))


def taught(project, *words):
    return json.loads(project.run("teach", "--json", *words).out)


def dry_run(project, program, *catalogs):
    return project.run("run", *catalogs, "--dry-run", "--json", "--program", program)


def test_the_guide_shows_what_is_printed(project):
    guide = (ROOT / "docs/reference/teaching.md").read_text(encoding="utf-8")
    names, symbols = re.findall(r"^```tsv\n(.*?)^```", guide, re.M | re.S)
    assert project.run("teach", SHOP) == (0, names, "")
    assert project.run("teach", SHOP, "--symbols") == (0, symbols, "")


def test_json_has_the_same_rows_and_read_only_drops_the_writes(project):
    rows = taught(project, SHOP)
    lines = [f"{row['expression']}\t{row['meaning']}" for row in rows]
    assert project.run("teach", SHOP).out.splitlines() == [HEADER, *lines]
    reads = taught(project, SHOP, "--read-only")
    gone = {row["subject"] for row in rows if row not in reads}
    assert gone == {"order_cancel", "order_create"}


def test_a_broken_catalog_is_reported(project):
    project.catalog().write_text("entities: [")
    run = project.run("teach", "catalogs")
    assert (run.status, run.out) == (1, "") and "domain.yaml" in run.err


@pytest.mark.parametrize(("flags", "count"), [((), 6), (("--symbols",), 9)])
def test_printed_rows_run_whatever_the_order_of_catalogs(project, flags, count):
    for catalogs in (MUSEUM, SHOP), (SHOP, MUSEUM):
        rows = [
            r for r in taught(project, *catalogs, *flags) if r["catalog"] == "bookshop"
        ]
        programs = [r for r in rows if re.match(r"e\d+\W", r["expression"])]
        assert len(programs) == count
        for row in programs:
            run = dry_run(project, row["expression"].replace("$", "1"), *catalogs)
            nodes = json.loads(run.out)["plan"]["nodes"]
            assert nodes[0]["catalog"] == "bookshop"
            assert row["subject"] in (nodes[0]["capability"], nodes[-1].get("relation"))


def test_run_still_reads_names_that_look_like_symbols(project):
    plan = json.loads(dry_run(project, "e3(a)[p1, p2]", ODD).out)["plan"]
    assert plan["nodes"][0]["capability"] == "e2_get"
    assert dry_run(project, "Book.aggregate(p5=count)", SHOP).status == 0


def test_runs_corrections_are_in_symbols_only_if_the_program_needs_them(project):
    named = dry_run(project, "Book.aggregate(p5=sum(stok))", SHOP)
    assert "Did you mean `stock`?" in named.err
    assert "Did you mean `p8`?" in dry_run(project, "e2(1)[p6, stok]", SHOP).err
    assert "No symbol is `p99`" in dry_run(project, "e2(1)[p6, p99]", SHOP).err
