"""Checking that the rows for a write pass the tests that were sent to the server.

Servers ignore filter values that they do not know, and then list every row. They also
differ on what a filter means, so a row is refused only if no usual meaning selects it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from ...errors import ProgramError
from ...ir.graph import ANY
from ...ir.json_types import inlined, innermost, is_document
from ...ir.operations import LISTS, text_argument
from ...ir.plan_walk import needs_of, source_of
from ...values import scalars
from ...values.dates import instant
from ...values.text import text
from .errors import fault
from .rows import Column, Item, as_number

if TYPE_CHECKING:
    from ...ir.capabilities import Argument, Capability
    from ...ir.catalog import Catalog, Entity, Field
    from ...ir.plan import Call, Condition, Hop, Plan, Value
    from ...ir.types import ValueType

_CONTROLS = {
    *("q", "query", "search", "sort", "sort_by", "order_by"),
    *("since", "until", "before", "after", "fields", "include", "expand"),
}
"""Parameters that are no test of equality, even if a field has the same name."""
_DIRECTIONS = ("asc", "desc", "ascending", "descending")
_WILDCARDS = ("all", "any", "*")
_NOTHING = ("none", "null", "")
_NAMING = re.compile(
    r"(?i)(id|key|name|slug|login|title|code|label|email|handle|path|number|value)$"
)
"""The members by which a filter may mean an object."""
NAMES = ("name", "title", "login", "username", "slug", "label")
"""The members that hold an object's name."""


def rechecks(
    node: Call | Hop, arguments: Mapping[str, Any], catalog: Catalog, entity: Entity
) -> list[Recheck]:
    """A check for each argument of a list that tests a field of `entity`, its rows."""
    if (capability := read_by(node, catalog)) is None:
        return []
    return [
        Recheck(node, argument, field, value, catalog)
        for argument in capability["arguments"]
        if (field := entity["fields"].get(argument["name"]))
        and (value := arguments.get(argument["name"])) is not None
        and _is_test(capability, argument, entity)
    ]


def retested(plan: Plan, index: int, name: str, value: Value) -> bool:
    """Whether a list's rows go only to filters that repeat the test of its argument."""

    def repeats(test: Condition) -> bool:
        if "tests" in test:
            return False
        given = test["value"]
        if given["kind"] == "hole" and value["kind"] == "hole":
            is_same = given["name"] == value["name"]
        else:
            is_same = given["kind"] == "constant" and given == value
        is_alike = test["operand"]["path"] == [name] and test["operator"] in ("=", "~")
        return is_same and is_alike and "if_null" not in test

    nodes = plan["nodes"]
    if any(root["node"] == index for root in plan["roots"]):
        return False
    return not any(index in needs_of(node) for node in nodes) and all(
        node["op"] == "filter"
        and (any(map(repeats, node["tests"])) or retested(plan, after, name, value))
        for after, node in enumerate(nodes)
        if source_of(node) == index
    )


def refusal(checks: Sequence[Recheck], items: Sequence[Item]) -> ProgramError | None:
    """The error for the first of these rows that must not reach a write, if any."""
    try:
        for check in checks:
            for item in items:
                check.check(item)
    except ProgramError as error:
        return error
    return None


def read_by(node: Call | Hop, catalog: Catalog) -> Capability | None:
    """The list that a node's arguments go to, if there is one."""
    if node["op"] == "call":
        name = node["capability"]
    else:
        relations = catalog["entities"][node["entity"]]["relations"]
        link = relations[node["relation"]]["link"]
        if link is None or link["kind"] != "call":
            return None
        name = link["capability"]
    capability = catalog["capabilities"][name]
    return capability if capability["kind"] in LISTS else None


def _is_test(capability: Capability, argument: Argument, entity: Entity) -> bool:
    """Whether an argument asks for rows whose field of that name has its value."""
    name, role, mapping = argument["name"], argument["role"], capability["mapping"]
    if mapping["transport"] != "http" or role not in ("filter", "scope"):
        return False
    if name in _CONTROLS or (role == "scope" and name == entity["id_field"]):
        return False
    if capability["kind"] == "search" and text_argument(capability) is argument:
        return False
    # A server cannot ignore a part of the path, where it often takes aliases like `me`.
    return all(isinstance(p, str) or p["name"] != name for p in mapping["path"])


class Recheck:
    """One argument of a list, as a test of the `field` of its rows."""

    def __init__(
        self,
        node: Call | Hop,
        argument: Argument,
        field: Field,
        value: Any,
        catalog: Catalog,
    ) -> None:
        held, taken = _simple(field["type"], catalog), _simple(
            argument["type"], catalog
        )
        self._field, self._at, self._type = field, node["at"], innermost(held)
        # JSON need not fit its schema in full for a name to be found in it.
        type = None if self._type["type"] == "json" else held
        self._column = Column(
            {"path": [field["name"]], "type": type}, catalog, self._at
        )
        given = innermost(taken)
        self._format = given["format"] if given["type"] == "date" else "rfc3339"
        # Among the elements of a list, `all` is a word like any other.
        is_list = "array" in (taken["type"], held["type"])
        self._wildcards = () if is_list and given["type"] != "select" else _WILDCARDS
        self._held = held
        self._every = field["name"] in node.get("all_of", ())
        self._groups = [self._readings(each) for each in _listed(value)]

    def check(self, item: Item) -> None:
        """Raises `ProgramError` for a row that the server should not have listed."""
        name = self._field["name"]
        if not any(self._groups) or not self._has_field(item):
            return
        converted, sent = self._column.value(item), self._column.sent(item)
        held = list(_scalars(converted))
        if self._type["type"] == "ref":
            # An embedded row may have a name besides its id.
            held += _scalars(sent, named_only=_has_numeric_ids(self._type))
        passed = (
            not readings or any(self._may_match(each, held) for each in readings)
            for readings in self._groups
        )
        if not (all if self._every and isinstance(sent, list) else any)(passed):
            raise fault(
                "filter_ignored",
                self._at,
                f"The server listed {item.name()}, whose `{name}` does not pass the test"
                " that was sent, so these rows are not used for a write.",
                "Check the value: servers ignore one that they do not know. To write to"
                " these rows all the same, list their keys as data.",
            )

    def _has_field(self, item: Item) -> bool:
        """`assignee: null` is a null `assignee.login`, and not an absent one."""
        if self._field["name"] in item.sent:
            return True
        value = item.record.raw if item.record else {}
        for key in self._field["path"]:
            if not isinstance(value, dict) or key not in value:
                return False
            if (value := value[key]) is None:
                return True
        return False

    def _readings(self, value: Any) -> list[Any]:
        """The values of the field that one value of the argument may ask for.

        None at all if it may ask for what the field cannot show.
        """
        if not isinstance(value, str):
            return [value] if self._can_hold(value) else []
        whole = value.strip().casefold()
        pieces = [piece.strip() for piece in whole.split(",")]
        if self._is_keyword(whole) or not all(map(self._can_hold, pieces)):
            return [whole] if "," in whole and self._is_choice(whole) else []
        if whole == "any" and not self._is_choice(whole):
            return [whole, "*"]
        return [whole, *filter(None, pieces)]

    def _is_keyword(self, word: str) -> bool:
        if self._is_choice(word):
            return False
        is_order = self._field["name"] in ("order", "direction")
        return word in self._wildcards or (is_order and word in _DIRECTIONS)

    def _is_choice(self, word: str) -> bool:
        choices = self._type["choices"] if self._type["type"] == "select" else []
        return word in map(str.casefold, choices)

    def _can_hold(self, value: Any) -> bool:
        type = self._type
        if value is None or isinstance(value, list | dict):
            return False
        if type["type"] == "date":
            return instant(value, self._format) is not None
        match type["type"]:
            case "select":
                return self._is_choice(text(value).casefold())
            case "integer" | "number" | "decimal":
                return as_number(value) is not None
            case "boolean":
                return text(value) in ("true", "false")
        return True

    def _may_match(self, wanted: Any, held: Sequence[Any]) -> bool:
        if not held:
            if _has_numeric_ids(self._type) and _is_name(wanted):
                return (
                    True  # It may be the server's word for no row, as `unassigned` is.
                )
            return wanted in _NOTHING or (wanted is False and self._is_flag())
        if self._type["type"] == "date":
            moment = instant(wanted, self._format)
            return moment is not None and any(_same_date(v, moment) for v in held)
        if any(self._same(value, wanted) for value in held):
            return True
        # An id says nothing about names, nor a name about ids.
        if scalars.is_number(wanted):
            return all(as_number(value) is None for value in held)
        return _is_name(wanted) and all(map(scalars.is_number, held))

    def _is_flag(self) -> bool:
        """Many APIs store a flag that was never set as null."""
        return self._held["type"] == "boolean"

    def _same(self, value: Any, wanted: Any) -> bool:
        if scalars.is_number(value) or scalars.is_number(wanted):
            return as_number(value) == as_number(wanted)
        ours, theirs = text(value).strip().casefold(), text(wanted)
        if ours == theirs or (not ours and theirs in _NOTHING):
            return True
        if self._type["type"] == "ref":  # It may be a URL, or `owner/name`.
            return _last_segment(ours) == theirs or ours == _last_segment(theirs)
        if self._type["type"] == "uuid":
            return ours.replace("-", "") == theirs.replace("-", "")
        return "*" in theirs and fnmatchcase(ours, re.sub(r"[\[?]", r"[\g<0>]", theirs))


def _simple(type: ValueType, catalog: Catalog) -> ValueType:
    """The type as programs see it, with any JSON in place of a document."""
    type = inlined(type, catalog["types"])
    if is_document(type):
        return ANY
    if type["type"] == "array":
        return {**type, "items": _simple(type["items"], catalog)}
    return type


def _has_numeric_ids(type: ValueType) -> bool:
    return type["type"] == "ref" and type["scalar"] == "integer" and not type["parts"]


def _is_name(wanted: Any) -> bool:
    """Whether a value is neither a number nor several, as `1,2` is."""
    pieces = filter(None, map(str.strip, text(wanted).split(",")))
    return any(as_number(piece) is None for piece in pieces)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _last_segment(reference: str) -> str:
    return reference.rstrip("/").rpartition("/")[2]


def _scalars(value: Any, named_only: bool = False) -> Iterator[Any]:
    """The scalars within a value. Of an object that has a name, only those that name it.

    With `named_only`, an object that has no name gives none.
    """
    if isinstance(value, dict):
        named = any(isinstance(value.get(key), str) for key in NAMES)
        if named_only and not named:
            return
        value = [v for key, v in value.items() if not named or _NAMING.search(key)]
    if isinstance(value, list):
        for element in value:
            yield from _scalars(element, named_only)
    elif value is not None:
        yield value


def _same_date(value: date, wanted: datetime) -> bool:
    """The server's zone is not known, so a time counts for its own day and for UTC's."""
    if not isinstance(value, datetime):
        return value in _days(wanted)
    # Midnight may be a bare date, which means that whole day.
    if wanted.timetz() == time(tzinfo=UTC):
        return wanted.date() in _days(value)
    return abs(value - wanted).total_seconds() < 1


def _days(moment: datetime) -> set[date]:
    days = {moment.date()}
    with suppress(OverflowError):
        days.add(moment.astimezone(UTC).date())
    return days
