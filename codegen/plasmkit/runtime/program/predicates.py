"""Evaluates filter tests: what each operator means for each type."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from ...errors import ProgramError
from ...ir.json_types import is_document, kinds_of, part_type
from ...ir.plan_walk import tests_in
from ...values import dates, scalars
from ...values.documents import dig, fingerprint, same
from ...values.text import text
from ..arguments import OMIT
from ..arguments.references import reference_parts
from .errors import fault
from .rows import Column, Item, as_number, comparable, noun, reader

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.plan import Condition, Test, Value
    from ...ir.types import DateType, RefType, ValueType

Holds: TypeAlias = Callable[[Any], bool]
"""Tests a converted value that is not null. Raises `ValueError` if it cannot."""

RowTest: TypeAlias = Callable[[Item], bool]

_FIRST_DAY = datetime(1, 1, 1, tzinfo=UTC)
_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def all_pass(
    conditions: Sequence[Condition],
    value_of: Callable[[Value], Any],
    catalog: Catalog,
    at: Sequence[int],
    case_misses: dict[str, int] | None = None,
) -> RowTest | None:
    """Whether a row passes every condition, or None if unset holes leave none to test.

    `case_misses` counts, by column, the rows that `~*` in place of `~` would turn round.
    """

    def combined(word: str, parts: Sequence[Condition], fold: bool) -> RowTest | None:
        tests = [test for part in parts if (test := compiled(part, fold))]
        if not tests:
            return None
        first = tests[0]
        if word == "not":
            return lambda item: not first(item)
        join = any if word == "or" else all
        return (lambda item: join(test(item) for test in tests)) if tests[1:] else first

    def compiled(test: Condition, fold: bool) -> RowTest | None:
        if "tests" in test:
            return combined(test["operator"], test["tests"], fold)
        if (wanted := value_of(test["value"])) is OMIT:
            return None
        if fold and test["operator"] == "~":
            test = {**test, "operator": "~*"}
        return row_test(test, wanted, catalog, at)

    passes = combined("and", conditions, fold=False)
    cased = [test for test in tests_in(conditions) if test["operator"] == "~"]
    if passes is None or case_misses is None or not cased:
        return passes
    in_any_case = combined("and", conditions, fold=True) or passes
    twins = [
        (".".join(test["operand"]["path"]), exact, loose)
        for test in cased
        if (exact := compiled(test, False)) and (loose := compiled(test, True))
    ]

    def counting(item: Item) -> bool:
        passed = passes(item)
        with suppress(ProgramError):  # The test as written did not need this value.
            missed = {name for name, a, b in twins if b(item) and not a(item)}
            for name in missed if missed and in_any_case(item) != passed else ():
                case_misses[name] = case_misses.get(name, 0) + 1
        return passed

    return counting


def row_test(test: Test, wanted: Any, catalog: Catalog, at: Sequence[int]) -> RowTest:
    """Whether a row passes `test`, whose value is `wanted`. Through a list, one element
    that passes is enough.

    Raises `ProgramError` if the column's type rules the test out. So does the result, for
    a row whose value does not convert or cannot be compared.
    """
    if "among" in test:
        own, plain = Column(test["among"], catalog, at), test.copy()
        del plain["among"]
        return lambda item: row_test(plain, own.members(item), catalog, at)(item)
    column, type = Column(test["operand"], catalog, at), test["operand"]["type"]
    negated = test["operator"] == "!="
    sign = "=" if negated else test["operator"]
    null_passes = sign == "=" and wanted is None
    if sign == "in":
        wanted = wanted if isinstance(wanted, list) else []
        null_passes = None in wanted
    try:
        holds = _predicate(type and comparable(type, catalog), sign, wanted, catalog)
    except ValueError as error:
        message = f"`{column.name}` cannot be tested with this value: {error}."
        raise fault("type_mismatch", at, message) from None
    # Converting a compound reference drops either its id or its parts.
    as_sent = type is not None and type["type"] == "ref" and bool(type["parts"])

    def passes(item: Item) -> bool:
        problem = None
        for sent in column.each(item):
            try:
                if (value := column.read(item, sent)) is None:
                    held = null_passes
                else:
                    held = holds(sent if as_sent else value)
                if held != negated:
                    return True
            except ProgramError as error:
                problem = error
            except ValueError as error:
                problem = column.misfit(item, str(error))
        if problem:
            raise problem
        return False

    return passes


def _predicate(
    type: ValueType | None, sign: str, wanted: Any, catalog: Catalog
) -> Holds:
    if wanted is None:
        return lambda value: "~" in sign and isinstance(value, list) and None in value
    if sign == "in":
        return _among(type, [each for each in wanted if each is not None], catalog)
    if "~" in sign:
        return _contains(type, wanted, catalog, _folded if "*" in sign else lambda v: v)
    compare = _COMPARE[sign]
    if type is not None and type["type"] == "date":
        if scalars.is_number(wanted):  # Only a test of a page's rows has a Unix time.
            wanted = dates.from_wire(wanted, type["format"]).isoformat()
        return _compare_dates(compare, wanted)
    if type is not None and type["type"] == "ref" and sign == "=":
        return _refers_to(type, [wanted], catalog)
    if type is not None and type["type"] == "integer":
        type = {"type": "number"}  # It may be compared with an average.
    wanted = reader(type, catalog)(wanted)
    if type is not None and type["type"] != "scalar" and not is_document(type):
        return lambda value: compare(value, wanted)
    if sign != "=":
        return _compare_json(compare, wanted)
    declared = kinds_of(type, catalog["types"]) is not None
    return lambda value: _equal(value, wanted, declared)


def _compare_dates(compare: Callable[[Any, Any], bool], wanted: Any) -> Holds:
    """A bare date is its whole day in UTC. Against a date, a time is its own day."""
    moment = dates.parse_literal(text(wanted))
    day = moment.date()
    midnight, whole_day = datetime.combine(day, time(), UTC), is_day(wanted)

    def holds(value: date) -> bool:
        if not isinstance(value, datetime):
            return compare(value, day)
        if whole_day:
            return compare((value - midnight) // timedelta(days=1), 0)
        return compare(value, moment)

    return holds


def is_day(value: Any) -> bool:
    """Whether a value is a bare date, such as `2026-03-01`."""
    return isinstance(value, str) and bool(re.fullmatch(r"\d{4}-\d\d-\d\d", value))


def _among(type: ValueType | None, wanted: list[Any], catalog: Catalog) -> Holds:
    """Whether `=` holds for any of the values, in a time that does not grow with them."""
    if type is not None and type["type"] == "array" and not is_document(type):
        return partial(
            _any, _among(comparable(type["items"], catalog), wanted, catalog)
        )
    if type is not None and type["type"] == "date":
        return _among_dates(type, wanted)
    if type is not None and type["type"] == "ref":
        return _refers_to(type, wanted, catalog)
    if type is not None and type["type"] == "integer":
        type = {"type": "number"}
    wanted = list(map(reader(type, catalog), wanted))
    if type is not None and type["type"] != "scalar" and not is_document(type):
        marks = set(map(fingerprint, wanted))
        return lambda value: fingerprint(value) in marks
    declared = kinds_of(type, catalog["types"]) is not None
    alike: dict[Hashable, dict[Hashable, Any]] = {}
    for each in wanted:
        alike.setdefault(_loose_mark(each), {})[fingerprint(each)] = each
    samples = {noun(each): each for each in wanted}

    def holds(value: Any) -> bool:
        near = alike.get(_loose_mark(value), {}).values()
        if any(_equal(value, each, declared) for each in near):
            return True
        if isinstance(value, list) and "a list" not in samples:
            return _any(holds, value)
        # With none of its own kind, this raises if the value cannot be compared.
        others = () if noun(value) in samples else samples.values()
        return any(_equal(value, each, declared) for each in others)

    return holds


def _loose_mark(value: Any) -> Hashable:
    """The same for all values that `_equal` may take for equal."""
    if isinstance(value, bool):
        return text(value)
    return fingerprint(value) if (number := as_number(value)) is None else number


def _among_dates(type: DateType, wanted: list[Any]) -> Holds:
    whole_days, days, moments = set(), set(), set()
    for each in wanted:
        if scalars.is_number(each):
            each = dates.from_wire(each, type["format"]).isoformat()
        moment = dates.parse_literal(text(each))
        days.add(moment.date())
        if is_day(each):
            whole_days.add(moment.date().toordinal())
        else:
            moments.add(moment)

    def holds(value: date) -> bool:
        if not isinstance(value, datetime):
            return value in days
        return value in moments or (value - _FIRST_DAY).days + 1 in whole_days

    return holds


def _refers_to(type: RefType, wanted: list[Any], catalog: Catalog) -> Holds:
    """Whether a reference is to any of the rows: by their parts, or else by their ids."""
    if not type["parts"]:
        keys = set(map(text, wanted))
        return lambda value: text(value) in keys
    target = catalog["entities"][type["target"]]
    parts, id_field = type["parts"], target["id_field"]

    def key_in(value: Any, embedded: bool) -> tuple[tuple[str, ...] | None, str | None]:
        """The parts and the id, so far as the value holds them."""
        if isinstance(value, dict):
            found = {
                name: dig(value, target["fields"][name]["path"] if embedded else [name])
                for name in (*parts, id_field)
            }
            key = {name: text(v) for name, v in found.items() if scalars.is_id(v)}
        else:
            try:
                key = reference_parts(value, type["target"], parts)
            except ValueError:
                key = {id_field: text(value)}
        is_whole = all(name in key for name in parts)
        return tuple(key[k] for k in parts) if is_whole else None, key.get(id_field)

    theirs = [key_in(each, embedded=False) for each in wanted]
    wholes, ids = {whole for whole, _ in theirs}, {id for _, id in theirs}
    bare_ids = {id for whole, id in theirs if whole is None}

    def holds(value: Any) -> bool:
        whole, id = key_in(value, embedded=True)
        by_id = bare_ids if whole else ids
        if (whole and whole in wholes) or (id is not None and id in by_id):
            return True
        if None in by_id or (by_id and id is None):
            raise ValueError(f"`{id_field}` cannot be compared with the parts of a key")
        return False

    return holds


def _compare_json(compare: Callable[[Any, Any], bool], wanted: Any) -> Holds:
    """With no one type for the column, its values must convert to that of `wanted`."""
    if not scalars.is_id(wanted):
        raise ValueError(f"{noun(wanted)} is neither less nor greater than anything")

    def holds(value: Any) -> bool:
        if isinstance(value, str) and isinstance(wanted, str):
            return compare(value, wanted)
        if None in (pair := (as_number(value), as_number(wanted))):
            raise ValueError(f"{noun(value)} cannot be compared with {noun(wanted)}")
        return compare(*pair)

    return holds


def _equal(value: Any, wanted: Any, declared: bool) -> bool:
    """Equality of JSON. If a schema has `declared` their kinds, it takes them as they are."""
    if value is None or wanted is None:
        return value is wanted
    kinds = {noun(value), noun(wanted)}
    if len(kinds) == 1 or (declared and kinds.isdisjoint(("a list", "an object"))):
        return same(value, wanted)
    if kinds == {"text", "a number"}:
        return as_number(value) == as_number(wanted)
    if kinds == {"text", "a boolean"} and (
        isinstance(wanted, str) or value in ("true", "false")
    ):
        return text(value) == text(wanted)
    raise ValueError(f"{noun(value)} cannot be compared with {noun(wanted)}")


def _includes(value: Any, wanted: Any, declared: bool) -> bool:
    """As `_equal`, but an object may have more members than are wanted."""
    if isinstance(value, dict) and isinstance(wanted, dict):
        return all(_includes(value.get(k), v, declared) for k, v in wanted.items())
    return _equal(value, wanted, declared)


def _folded(value: Any) -> Any:
    """The value with its text in one case. The names of members stay as they are."""
    if isinstance(value, dict):
        return {name: _folded(member) for name, member in value.items()}
    if isinstance(value, list):
        return list(map(_folded, value))
    return value.casefold() if isinstance(value, str) else value


def _contains(
    type: ValueType | None, wanted: Any, catalog: Catalog, fold: Callable[[Any], Any]
) -> Holds:
    """Text contains its substrings, a list its elements and an object its members.

    Both sides go through `fold` first.
    """
    types = catalog["types"]
    element = part_type(type, None, types)
    if element is not None and not is_document(element):
        equals = _predicate(element, "=", wanted, catalog)
        word = fold(wanted)

        def is_wanted(value: Any) -> bool:
            return equals(value) or (isinstance(value, str) and fold(value) == word)

    else:
        member = fold(reader(element, catalog)(wanted))
        declared = kinds_of(element, types) is not None

        def is_wanted(value: Any) -> bool:
            return _includes(fold(value), member, declared)

    def holds(value: Any) -> bool:
        if isinstance(value, list):
            return _any(is_wanted, value)
        if isinstance(value, dict) and isinstance(wanted, dict):
            members = fold(reader(type, catalog)(wanted))
            return _includes(fold(value), members, declared=False)
        if scalars.is_id(value) and not isinstance(wanted, list | dict):
            return fold(text(wanted)) in fold(text(value))
        raise ValueError(f"`~` cannot look for {noun(wanted)} in {noun(value)}")

    return holds


def _any(holds: Holds, elements: list[Any]) -> bool:
    """One element that passes is enough, even if another cannot be compared."""
    problem = None
    for element in elements:
        try:
            if element is not None and holds(element):
                return True
        except ValueError as error:
            problem = f"among its elements, {error}"
    if problem:
        raise ValueError(problem)
    return False
