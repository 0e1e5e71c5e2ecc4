"""Works out what binds each variable of a capability, and so what its caller gives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..ir.kinds import READS
from .context import Context
from .draft import Draft
from .inputs import new_argument, spread_parts
from .keys import choose_key, key_owner, key_parameters, key_variables
from .uses import Use, find_uses

if TYPE_CHECKING:
    from ..ir.capabilities import Argument, Key
    from ..ir.evm import EvmCallMapping, EvmLogsMapping
    from ..ir.http import HttpMapping
    from ..ir.views import ViewMapping

_STRUCTURED = ("json", "array", "object", "union")
# Values that only the host for which a catalog was first written could give.
_SESSION_PREFIX = "plasm_execute_"


class Variables:
    """The `key`, `arguments` and `input_object` of a capability, as the IR has them.

    `unbound` holds the reads that nothing can satisfy, and `unused` the declared
    arguments that never reach the request.
    """

    def __init__(
        self,
        context: Context,
        draft: Draft,
        mapping: HttpMapping | ViewMapping | EvmCallMapping | EvmLogsMapping,
    ) -> None:
        self._context = context
        self._draft = draft
        self._mapping = mapping
        self._owner = key_owner(context, draft)
        self._declared = draft.inputs.arguments
        self._spread = {p for a in self._declared.values() for p in spread_parts(a)}
        paging = mapping["paging"] if mapping["transport"] == "http" else None
        self._paging = paging["params"] if paging else {}
        self._uses: dict[str, list[Use]] = {}
        self.key: Key | None = None
        self.arguments: list[Argument] = []
        self.input_object = False
        self.unbound: list[Use] = []

        # Which branches can be taken depends on what is bound, and the reverse. So
        # first assume that any can, then go again with what that has settled.
        self._resolve({})
        if certain := self._certain():
            self._resolve(certain)
        self.unused = [
            argument
            for argument in self.arguments
            if argument["origin"] in ("declared", "whole")
            and not argument["in_input"]
            and not self._reads_of(argument)
        ]

    def bound_names(self) -> set[str]:
        """Every variable that something may bind."""
        names = {argument["name"] for argument in self.arguments if argument["bound"]}
        names.update(self._spread, self._draft.supplied, key_variables(self.key))
        return names | {"input"} if self.input_object else names

    def _resolve(self, certain: dict[str, bool]) -> None:
        uses = list(self._draft.uses)
        if self._mapping["transport"] != "view":
            places = self._context.variable_places
            uses[:0] = find_uses(self._mapping, certain, places)
        self._uses = {}
        for use in uses:
            self._uses.setdefault(use.name, []).append(use)
        self.key = self._owner and choose_key(self._draft, self._owner, uses)
        taken = key_parameters(self._draft, self.key)
        self.arguments = [a.copy() for n, a in self._declared.items() if n not in taken]
        self.input_object = "input" not in taken and self._input_is_object()
        self._imply()
        if self.input_object:
            self._fill_input()
        input_as_text = any(use.as_text for use in self._uses.get("input", ()))
        for argument in self.arguments:
            argument["as_text"] = any(
                use.as_text for use in self._reads_of(argument)
            ) or (argument["in_input"] and input_as_text)

    def _certain(self) -> dict[str, bool]:
        """The tested variables that are always bound, or never."""
        tested = [
            n for n, uses in self._uses.items() if any(u.mode == "tested" for u in uses)
        ]
        if not tested:
            return {}
        always = key_variables(self.key)
        for argument in self.arguments:
            if argument["required"]:
                always.update(spread_parts(argument))
                always.update([argument["name"]] * argument["bound"])
                always.update(["input"] * argument["in_input"])
        bound = self.bound_names().union(use.name for use in self.unbound)
        return {n: n in always for n in tested if n in always or n not in bound}

    def _reads_of(self, argument: Argument) -> list[Use]:
        names = [argument["name"]] * argument["bound"] + spread_parts(argument)
        return [use for name in names for use in self._uses.get(name, ())]

    def _input_is_object(self) -> bool:
        if self._draft.kind in READS or "input" not in self._uses:
            return False
        declared = self._declared.get("input")
        if declared is None:
            return "input" not in self._draft.supplied
        body = self._mapping["body"] if self._mapping["transport"] == "http" else None
        return (
            declared["origin"] == "declared"
            and declared["type"]["type"] not in _STRUCTURED
            and body is not None
            and body["format"] != "raw"
            and body.get("value") == {"type": "var", "name": "input"}
        )

    def _fill_input(self) -> None:
        for argument in self.arguments:
            name = argument["name"]
            if argument["origin"] != "declared" or not argument["bound"]:
                continue
            if name == "input":
                argument["in_input"], argument["bound"] = True, False
            else:
                uses = self._uses.get(name, ())
                argument["in_input"] = all(use.site == "elsewhere" for use in uses)
        sent = any(use.mode != "tested" for use in self._uses["input"])
        empty = not any(argument["in_input"] for argument in self.arguments)
        if (
            sent
            and "input" not in self._declared
            and (self._draft.inputs.open or empty)
        ):
            rest = new_argument(
                "input", {"type": "json", "schema": None}, required=False, origin="open"
            )
            rest["bound"] = False
            self.arguments.append(rest)

    def _imply(self) -> None:
        """Add an argument for each variable that nothing binds, where one can stand in."""
        self.unbound = []
        bound = self.bound_names()
        for name, uses in self._uses.items():
            wanted = self._draft.wanted.get(name)
            parts = spread_parts(wanted) if wanted else None
            if name in bound or (
                parts
                and bound.issuperset(parts)
                and all(use.mode == "offered" for use in uses)
            ):
                continue
            argument = None if name in self._declared else self._implied(name, uses)
            if argument is not None:
                self.arguments.append(argument)
                bound.update(spread_parts(argument))
            else:
                self.unbound += [use for use in uses if use.mode == "needed"][:1]

    def _implied(self, name: str, uses: list[Use]) -> Argument | None:
        modes = {use.mode for use in uses}
        in_path = any(use.site == "path" for use in uses)
        if name in self._draft.wanted:
            return self._draft.wanted[name].copy()
        key = (self._owner or self._draft.entity)["key"]
        if in_path or (len(key) > 1 and name in key):
            text = new_argument(
                name, {"type": "string", "semantics": "short"}, required=True
            )
            return {**text, "role": "scope"}
        if "needed" in modes or modes == {"offered"}:
            return None
        if name == "input" or name in self._paging or name.startswith(_SESSION_PREFIX):
            return None
        return new_argument(name, {"type": "scalar"}, required=False)
