"""Results as text: bounded, and proof against what an API sends."""

import json
import re

import httpx2
import pytest

FORGED = "a\tb\n```\r\x0b\x0c\x1c\x85\u2028\u2029\x00\ud800\\n"
ESCAPED = r"a\tb\n\`\`\`\r\u000b\u000c\u001c\u0085\u2028\u2029\u0000\ud800\\n"


def test_bulky_fields_are_withheld_unless_projected(mill):
    mill.sacks = [
        {"id": 1, "name": None, "weight": "?", "notes": "long", "seal": "wax"}
    ]
    outcome = mill.run("Sack")
    assert mill.table(outcome) == [
        ["id", "name", "weight", "notes", "seal"],
        ["1", "", "?", "(in artifact)", "(in artifact)"],
    ]
    assert outcome.results == [{"label": "Sack", "rows": mill.sacks}]
    assert mill.table(mill.run("Sack[notes, seal]"))[1] == ["long", "wax"]


@pytest.mark.parametrize(
    "program", ["Sack[name]", "s = Sack\ns <<T\n{{ rows[0].name }}\nT"]
)
def test_a_cell_cannot_forge_a_row(mill, program):
    mill.sacks = [{"id": 1, "name": FORGED}]
    [_, [cell]] = mill.table(mill.run(program))
    assert cell.startswith(ESCAPED.partition(r"\ud800")[0]) and cell.isprintable()


def test_nor_can_a_column_name_or_an_error(mill):
    mill.sacks = [{"id": 1, "name": "x", "extra": {FORGED: [1]}}]
    [[name], [cell]] = mill.table(mill.run("Sack => _.extra"))
    assert (name, cell) == (ESCAPED, "[1]")
    body = json.dumps({"message": FORGED})
    mill.replies["GET /sacks/1"] = [httpx2.Response(400, content=body)]
    text = mill.run("Sack(1)").text
    assert text.isprintable() and "```" not in text and "400" in text


def test_an_echoed_secret_is_masked_everywhere(mill):
    for sack in mill.sacks:
        sack |= {"name": "it is sesame-123", "extra": {"sesame-123": ["sesame-123"]}}
    for program in "Sack", "Sack[extra, farm]", "Sack.sort(id)":
        outcome = mill.run(program)
        assert "[redacted]" in outcome.text
        assert "sesame" not in f"{outcome} {mill.states}"


@pytest.mark.parametrize(
    "step", ["s.distinct()", "s.group_by(extra)", "s <<END\n{{ s.extra }}\nEND"]
)
def test_a_value_too_deep_for_a_step_is_an_error(mill, step):
    body = '{"id": 1, "extra": %s}' % ('{"a":' * 600 + "1" + "}" * 600)
    mill.replies["GET /sacks/1"] = [httpx2.Response(200, text=body)]
    outcome = mill.run(f"s = Sack(1)\n{step}")
    assert not outcome.ok and "nests too deeply" in outcome.text


def test_long_rows_are_put_off_and_long_cells_marked(mill):
    for sack in mill.sacks:
        sack["name"] = "x" * 900
    mill.sacks[30]["name"] = "\x00" * 50_000
    tables = mill.follow(mill.run("Sack[id, name]"))
    rows = [row for table in tables for row in table[1:]]
    assert [int(id) for id, _ in rows] == list(range(1, 64))
    assert rows[0][1] == "x" * 900
    assert rows[30][1].endswith("… (50000 chars)")


def test_one_row_may_take_all_the_room(mill):
    mill.sacks = [{"id": 1, "name": "x" * 11_000}]
    assert mill.table(mill.run("Sack[name]"))[1] == ["x" * 11_000]


def test_a_very_wide_row_loses_columns_and_says_so(mill):
    extra = {f"{n}{'k' * 300}": "v" * 99 for n in range(3000)}
    mill.sacks = [{"id": 1, "name": "x", "extra": extra}]
    outcome = mill.run("Sack => _.extra")
    assert len(outcome.text) <= 11_700
    assert re.search(r"No room for \d+ more columns", outcome.text)
    assert outcome.results[0]["rows"] == [extra]


@pytest.mark.parametrize("roots", [3, 20, 100])
def test_many_roots_share_the_room_and_lose_no_row(mill, roots):
    mill.sacks = [{"id": n, "name": "x" * 700} for n in range(8)]
    label = "a" * 200
    text = mill.run(f"{label} = Sack\n" + ", ".join([label] * roots)).text
    assert len(text) <= 11_700
    sections = text.split("## ")[1:]
    assert len(sections) == roots
    for section in sections[0], sections[-1]:
        rest = mill.page(re.search(r"`(pg\d+)`", section)[1])
        assert (section + rest.text).count("x" * 700) == 8
