"""JSON numbers are read, compared and written without rounding."""

import copy
import json
import pickle
import random
from decimal import Decimal
from fractions import Fraction

import pytest

from plasmkit.values import templates
from plasmkit.values.documents import dumps, load_body, loads, may_hold_long_float
from plasmkit.values.numbers import ExactNumber, is_multiple, parse_number
from plasmkit.values.text import text

HUGE = ["1e999999999", "-1e-999999999", "1e" + "9" * 40, "9" * 5000]


def numerals(count):
    chance = random.Random(15)
    for _ in range(count):
        whole = chance.randrange(10 ** chance.randrange(1, 20))
        fraction = "".join(chance.choices("0009123", k=chance.randrange(1, 20)))
        exponent = chance.choice(["", "", f"e{chance.randrange(-340, 340)}", "E+5"])
        yield f"{chance.choice(['', '-'])}{whole}.{fraction}{exponent}"


def test_any_number_survives_reading_and_writing():
    for numeral in numerals(2000):
        [number], wanted = loads(f"[{numeral}]"), Decimal(numeral)
        assert json.loads(dumps([number]), parse_float=Decimal) == [wanted]
        assert Decimal(text(number)) == wanted
        assert (type(number) is float) == (Decimal(repr(float(numeral))) == wanted)


def test_numbers_order_as_their_digits_do():
    spelled = [*numerals(500), "1.0", "1.000000000000000001", "0.99999999999999999"]
    assert sorted(spelled, key=parse_number) == sorted(spelled, key=Decimal)
    assert len({parse_number(f"12345678901234567.8{n}") for n in (1, 2, 2, "20")}) == 2
    assert {parse_number("1e400")} == {10**400}
    assert parse_number("1.000000000000000001") not in (1, 1.0, float("nan"), "1")


@pytest.mark.parametrize("numeral", HUGE, ids=range(len(HUGE)))
def test_a_huge_number_is_never_spelt_out(numeral):
    number = loads(numeral)
    assert dumps({"n": number}, indent=1) == f'{{\n "n": {numeral}\n}}'
    assert text(number) == numeral
    assert number in {pickle.loads(pickle.dumps(number))} & {copy.deepcopy(number)}
    assert is_multiple(number, 0.5) == (number > 0)


def test_multiples_are_by_decimal_digits():
    for numeral in [*numerals(300), "0.3", "0", "0.0"]:
        for step in 0.1, 3, 2.5e-20:
            wanted = Fraction(numeral) % Fraction(str(step)) == 0
            assert is_multiple(parse_number(numeral), step) == wanted


def test_what_is_not_a_json_number_becomes_text_or_is_refused():
    assert loads(b"[NaN, -Infinity]") == ["NaN", "-Infinity"]
    with pytest.raises(ValueError, match="NaN"):
        loads("[NaN]", strict=True)
    with pytest.raises(ValueError):
        dumps([ExactNumber("1e400"), float("inf")])


@pytest.mark.parametrize(
    "numeral",
    ["1.000000000000000001", "-12345678901234567.89", "1e400", "1e-400", "7" * 50],
)
def test_a_template_prints_every_digit(numeral):
    source = "{{ n }} {{ '#' ~ n }} {{ [n] | tojson }} {{ [n, 1] | join('/') }}"
    shown = templates.render_rows(source, {"n": parse_number(numeral)})
    assert shown == f"{numeral} #{numeral} [{numeral}] {numeral}/1"


def test_a_template_still_compares_and_computes():
    names = loads('{"a": 1.000000000000000001, "b": 1.000000000000000002, "c": 1.0}')
    source = "{{ a > c }} {{ (a * 3) | round(2) }} {{ 0.5 * 2 }} {{ a }} {{ b }}"
    assert templates.render_computed(source, names) == (
        "true 3 1 1.000000000000000001 1.000000000000000002"
    )


def test_a_large_body_is_parsed_as_exactly_as_a_small_one():
    odd = ["NaN", "-Infinity", "-0", "-0.0", '"\\ud800"', "99999999.99999999", *HUGE]
    quick = 0
    for numeral in [*numerals(300), *odd]:
        for form in "[%s%s]", '{"a":%s%s}', "[%s%s\n,1]":
            body = (form % (" " * 5000, numeral)).encode()
            assert repr(load_body(body)) == repr(loads(body)), numeral
            quick += not may_hold_long_float(body)
    assert quick > 30
