"""Fills the variables of a method's path from the rows that a caller gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ...ir.operations import path_text
from ...values.text import describe
from . import OMIT

if TYPE_CHECKING:
    from ...ir.capabilities import Capability, PathRow
    from ...ir.catalog import Catalog
    from .checks import Check


class RowKeys(Protocol):
    """What is needed of the rows of one entity."""

    def owns(self, value: object) -> bool: ...

    def held(self, row: Any, fields: list[str]) -> dict[str, Any]: ...

    def origin(self, row: Any) -> tuple[str | None, Mapping[str, Any]]: ...


class PathInput(NamedTuple):
    """A key part or an argument that goes in the path. `hole` is its Python name."""

    hole: str
    check: Check
    required: bool


class PathRows:
    """`inputs` are by catalog name, and `rows` gives access to an entity's rows."""

    def __init__(
        self,
        catalog: Catalog,
        capability: Capability,
        inputs: Mapping[str, PathInput],
        rows: Callable[[str], RowKeys],
    ) -> None:
        self._catalog, self._capability = catalog, capability
        self._inputs, self._rows = inputs, rows

    def values(self, row: object, holes: Mapping[str, Any]) -> dict[str, Any]:
        """The checked value of each input, by hole. `row` is the positional argument.

        Raises `ValueError` if one is lacking, or if two sources of one disagree.
        """
        accepted = self._capability["path_rows"]
        rows: list[tuple[PathRow, object]] = []
        values: dict[str, Any] = {}
        if row is not None:
            if (rule := self._rule(row, accepted)) is None:
                kinds = " or ".join(dict.fromkeys(each["entity"] for each in accepted))
                holes_text = ", ".join(f"{i.hole}=" for i in self._inputs.values())
                raise ValueError(
                    f"expected a row of {kinds} or the keywords {holes_text},"
                    f" not {describe(row)}"
                )
            rows.append((rule, row))
        for name, (hole, check, _) in self._inputs.items():
            if (value := holes.get(hole, OMIT)) is OMIT:
                continue
            own = [each for each in accepted if each["inputs"][-1] == name]
            if not isinstance(value, str | int) and (rule := self._rule(value, own)):
                rows.append((rule, value))
                continue
            try:
                values[name] = check(value)
            except ValueError as error:
                raise ValueError(f"`{hole}`: {error}") from None
        for rule, each in rows:
            self._take(rule, each, values)
        for name, (hole, _, required) in self._inputs.items():
            if required and name not in values:
                why = f"the row has no `{name}`; give `{hole}=`"
                raise ValueError(why if rows else f"`{hole}`: it is missing")
        for rule, each in rows:
            self._check_origin(rule, each, values)
        return {self._inputs[name].hole: value for name, value in values.items()}

    def _rule(self, row: object, rules: list[PathRow]) -> PathRow | None:
        return next((r for r in rules if self._rows(r["entity"]).owns(row)), None)

    def _take(self, rule: PathRow, row: object, values: dict[str, Any]) -> None:
        fields = rule["fields"]
        held = self._rows(rule["entity"]).held(row, [*filter(None, fields)])
        for name, field in zip(rule["inputs"], fields, strict=True):
            if field in held:
                self._agree(name, values.setdefault(name, held[field]), held[field])
        if fields[-1] not in held:
            raise ValueError(f"the {type(row).__name__} has no `{fields[-1]}`")

    def _agree(self, name: str, given: Any, held: Any) -> None:
        if str(given) != str(held):
            hole = self._inputs[name].hole
            raise ValueError(f"the row belongs to another `{hole}` than the one given")

    def _check_origin(self, rule: PathRow, row: object, values: dict[str, Any]) -> None:
        """An id may mean another row under another parent, so see where it was read."""
        name, variables = self._rows(rule["entity"]).origin(row)
        source = self._catalog["capabilities"].get(name) if name else None
        if source is None:
            return
        path, names = _path(source)
        if path in rule["excluded"]:
            raise ValueError(
                f"this {type(row).__name__} came from {path}, whose rows are not"
                f" those of this path; to use its `{rule['fields'][-1]}` anyway, give that"
            )
        pieces = _path(self._capability)[0].split("{}")[: len(rule["inputs"])]
        item = "{}".join(pieces) + "{}"
        if re.fullmatch(re.escape(path.rstrip("/")) + r"(/\{\})?", item):
            for ours, theirs in zip(rule["inputs"][:-1], names, strict=False):
                if theirs in variables and ours in values:
                    self._agree(ours, values[ours], variables[theirs])


def _path(capability: Capability) -> tuple[str, list[str]]:
    """Its path with `{}` for each variable, and their names."""
    mapping = capability["mapping"]
    steps = mapping["path"] if mapping["transport"] == "http" else []
    names = [step["name"] for step in steps if not isinstance(step, str)]
    return "/" + path_text(steps, lambda _: "{}").lstrip("/"), names
