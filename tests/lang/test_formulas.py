"""Arithmetic and functions. The clock stands at 2024-03-31 15:30 UTC."""

import json
from datetime import date, datetime

import pytest

from plasmkit.errors import ProgramError
from plasmkit.lang.check.rows import constant
from plasmkit.runtime.program.arithmetic import evaluate

WORK = {
    "id": 1,
    "title": "Dawn at dawn",
    "year": 1900,
    "price": 0.1,
    "bought": "2024-03-01T23:30:00-05:00",
    "cleaned": "2024-02-25",
    "scanned": 1_711_800_000,
    "meta": {"n": "7", "on": "2024-03-30"},
}


@pytest.fixture(autouse=True)
def works(server):
    bare = {"id": 2, "title": "Dusk", "bought": "2024-03-01T08:00:00Z"}
    server.routes = {"/works/1": WORK, "/works/2": bare, "/works": [WORK, bare]}


@pytest.mark.parametrize(
    "formula, value",
    [
        ("1 + 2 * 3 - 4", 3),
        ("(1 + 2) * 3", 9),
        ("10 - 3 - 2", 5),
        ("12/2/_.id", 6),
        ("_.year-1", 1899),
        ("_.year -1", 1899),
        ("_.year - -1", 1901),
        ("-_.year+_.id*2", -1898),
        ("-(_.year)", -1900),
        ("_.price + 0.2", 0.3),
        ("1 / 3 * 3", 1),
        ("1 / 3", 1 / 3),
        ("9007199254740993 * 3", 27021597764222979),
        ("1e308 * 10", 10**309),
        ("_.year / 0", None),
        ("_.meta.n * 2", 14),
        ("_.meta.absent + 1", None),
        ("round(2.5)", 3),
        ("round(-200 / 3, 1)", -66.7),
        ("today", "2024-03-31"),
        ("today-30d", "2024-03-01"),
        ("last-month+1w", "2024-03-07"),
        ("2024-02-28+2d", "2024-03-01"),
        ("now-2h", "2024-03-31T13:30:00+00:00"),
        ("today + 90min", "2024-03-31T01:30:00+00:00"),
        ("_.cleaned + _.id * 7d", "2024-03-03"),
        ("_.meta.on + 1d", "2024-03-31"),
        ("today - _.cleaned", 35),
        ("today - _.bought", 29),
        ("today - _.scanned", 1),
        ("now - 2024-03-30T03:30:00Z", 1.5),
        ("(today - _.cleaned) / 1d", 35),
        ("(now - 2024-03-31T14:00:00Z) / 1h", 1.5),
        ('_.tags + ["new"]', ["new"]),
        ("[1] + [_.id + 1] + _.meta.n", [1, 2, "7"]),
        ("date(_.bought)", "2024-03-01"),
        ('replace(_.title, "awn", "usk")', "Dusk at dusk"),
        ('"${_.year + 1}, on ${date(_.scanned)}."', "1901, on 2024-03-30."),
        ("\"${replace(_.title, 'at', '}')}!\"", "Dawn } dawn!"),
    ],
)
def test_values(server, formula, value):
    [[row]] = server.run(f"Work(1) => {{v: {formula}}}")
    assert json.dumps(row["v"]) == json.dumps(value)


def test_a_formula_can_be_bound_derived_or_returned(server):
    program = (
        "w = Work(1)\ncut = today-30d\nn = w.year * 2\nw => _.year-1, n + 1, cut+1d"
    )
    assert server.run(program) == [[{"value": v}] for v in (1899, 3801, "2024-03-02")]


@pytest.mark.parametrize(
    "test, ids",
    [
        ("year>3799/2", [1]),
        ("bought=today-30d", [2]),
        ("bought>today-30d", [1]),
        ("bought<now-30d", [2]),
        ("cleaned<today-5w", []),
        ("scanned>now-2d", [1]),
        ("id in [1 + 1, 3]", [2]),
    ],
)
def test_the_right_of_a_test(server, test, ids):
    assert server.run(f"Work{{{test}}}[id]") == [[{"id": id} for id in ids]]


def test_arguments_are_sent_in_their_own_formats(server):
    server.run("Work{since=today-1w}")
    server.run(
        "Work(1) => Work.create(year=_.year + $n, cleaned=_.bought + 1d,"
        " scanned=_.cleaned + $days * 1d, bought=$start - 1h, meta={n=_.id / 4})",
        n=2,
        days=1,
        start=datetime.fromisoformat("2024-01-01T00:00:00Z"),
    )
    assert server.sent[0] == "GET /works?since=2024-03-24"
    assert server.bodies == [
        {
            "year": 1902,
            "meta": {"n": 0.25},
            "bought": "2023-12-31T23:00:00+00:00",
            "cleaned": "2024-03-02",
            "scanned": 1_708_905_600,
        }
    ]


def test_a_hole_takes_its_type_from_the_other_side(server):
    program = "Work(1) => $day - _.cleaned"
    assert server.run(program, day=date(2024, 2, 27)) == [[{"value": 2}]]
    for holes in {}, {"day": None}, {"day": 3}:
        with pytest.raises(ProgramError, match=r"\$day"):
            server.run(program, **holes)


@pytest.mark.parametrize(
    "program",
    [
        "Work => Work.create(year=_.year + 1)",
        "Work.create(year=1 / 0)",
        'Work => Work.create(title="in ${_.year + 1}")',
        "Work => Work.create(meta={a=[round(_.price)]})",
        "a = Work => {n: _.year + 1}\na.sort(n) => Work.create(year=_.n)",
        "a = Work => {n: _.year + 1}\nb = a => {m: _.n}\nb => Work.create(meta=_)",
        "a = Work => _.year + 1\na => Work.create(year=_)",
        "w = Work(2)\nn = w.year + 1\nWork.create(year=n)",
    ],
)
def test_a_null_result_stops_a_write_before_its_first_call(server, program):
    with pytest.raises(ProgramError, match="Arithmetic gave null"):
        server.run(program)
    assert server.bodies == []


def test_null_results_can_be_left_out_and_a_plain_null_is_still_sent(server):
    server.run(
        "a = Work => {n: _.year + 1, t: _.medium}\n"
        "a.filter{n!=null} => Work.create(year=_.n, medium=_.t)"
    )
    assert server.bodies == [{"year": 1901, "medium": None}]


@pytest.mark.parametrize("key", ["1/2", "a-1", "1+1", "today-1d", "2024-03", "a/a"])
def test_a_word_is_still_a_word_where_text_is_wanted(server, key):
    with pytest.raises(ProgramError, match="404"):
        server.run(f"a = 5\nArtist({key})")
    assert server.sent == [
        f"GET /artists/{key.replace('/', '%2F').replace('+', '%2B')}"
    ]


@pytest.mark.parametrize(
    "value, code, advice",
    [
        ("_.title + 1", "type_mismatch", "join text"),
        ('"a" + "b"', "type_mismatch", "join text"),
        ("_.cleaned + 7", "type_mismatch", "`7d`"),
        ("_.cleaned + 1m", "type_mismatch", "`10min`"),
        ("_.cleaned + _.cleaned", "type_mismatch", "two dates"),
        ("_.tags * 2", "type_mismatch", "numbers"),
        ("_.lock + 1", "type_mismatch", "column"),
        ("2 * 7d", "type_mismatch", "today + 7d"),
        ("round(_.title)", "type_mismatch", "round(_.price, 2)"),
        ("555-1234", "unquoted_text", "spaces"),
        ("1/3/2026", "unquoted_text", "quotes"),
        ("1" + " + 1" * 101, "program_shape", "label"),
        ("(1 + " * 60 + "1" + " + 1)" * 60, "program_shape", "label"),
    ],
    ids=lambda value: value[:20],
)
def test_faults(refusal, museum, value, code, advice):
    error = refusal(f"Work => {{v: {value}}}", museum)
    assert error.code == code and advice in error.correction


@pytest.mark.parametrize(
    "value",
    [
        "1e999999999 + 1",
        "1e3000 * 1e3000",
        "today + 99999999d",
        "_.meta + 1",
        'replace(_.title, "", "x")',
    ],
)
def test_what_cannot_be_worked_out_is_an_error(server, value):
    with pytest.raises(ProgramError) as caught:
        server.run(f"Work(1) => {{v: {value}}}")
    assert caught.value.code == "type_mismatch"


@pytest.mark.parametrize(
    "program", ["Work[id*year]", "Work{id*year>1}", "Work.aggregate(n=sum(id*year))"]
)
def test_where_only_a_column_may_stand_the_advice_is_to_derive_one(
    refusal, museum, program
):
    assert "rows => {" in refusal(program, museum).correction


def test_a_fraction_is_not_rounded_to_fit_an_integer(server):
    with pytest.raises(ProgramError, match="does not fit"):
        server.run("Work.create(year=3 / 2)")


def test_a_plan_shows_its_formulas(steps):
    assert steps("Work => [(_.year + 1) * 2, _.cleaned - 1w]")[-1] == (
        "derive [(_.year + 1) * 2, _.cleaned - 7d] ← 01"
    )


@pytest.mark.parametrize(
    "operator, right, result",
    [
        ("*", 2, "39.80"),
        ("+", "0.005", "19.905"),
        ("-", 19.9, "0.00"),
        ("/", 4, "4.975"),
        ("/", 3, "6.6333333333333333333333333333"),
    ],
)
def test_a_decimal_keeps_its_places(operator, right, result):
    sides = {"left": constant("19.90"), "right": constant(right), "as_text": True}
    formula = {"kind": "formula", "operator": operator, "at": [1, 1], **sides}
    assert evaluate(formula, lambda side: side["value"]) == result
