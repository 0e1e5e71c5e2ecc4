"""Works out a capability's key and arguments from the variables that its mapping reads.

It also reports variables that nothing binds, and parameters that are never sent.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..ir.operations import LISTS, READS
from .context import Context
from .inputs import CapabilityDraft, Use, find_uses, new_argument, spread_parts
from .report import listed
from .views import bindings_of

if TYPE_CHECKING:
    from ..ir.capabilities import Argument, Key, PresenceRule
    from ..ir.catalog import Entity
    from ..ir.mappings import EvmCallMapping, EvmLogsMapping, HttpMapping, ViewMapping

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
        draft: CapabilityDraft,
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
            and self._uses.keys().isdisjoint(_variables_of(argument))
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
        if self._draft.has_route:
            self.key = self._draft.key
        else:
            self.key = self._owner and choose_key(self._draft, self._owner, uses)
        taken = key_parameters(self._draft, self.key)
        self.arguments = [a.copy() for n, a in self._declared.items() if n not in taken]
        self.input_object = "input" not in taken and self._input_is_object()
        self._imply()
        if self.input_object:
            self._fill_input()
        as_text = {use.name for use in uses if use.as_text}
        for argument in self.arguments:
            argument["as_text"] = not as_text.isdisjoint(_variables_of(argument)) or (
                argument["in_input"] and "input" in as_text
            )

    def _certain(self) -> dict[str, bool]:
        """The tested variables that are always bound, or never."""
        tested = {
            u.name for us in self._uses.values() for u in us if u.mode == "tested"
        }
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

    def _input_is_object(self) -> bool:
        if self._draft.kind in READS or "input" not in self._uses:
            return False
        declared = self._declared.get("input")
        if declared is None:
            return "input" not in self._draft.supplied
        body = self._mapping["body"] if self._mapping["transport"] == "http" else None
        return (
            declared["origin"] == "declared"
            and not self._draft.has_route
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
                "input", {"type": "json"}, required=False, origin="open"
            )
            rest["bound"] = False
            self.arguments.append(rest)

    def _imply(self) -> None:
        """Add an argument for each variable that nothing binds, where one can stand in."""
        self.unbound = []
        bound = self.bound_names()
        for name, uses in self._uses.items():
            if name in bound:
                continue
            wanted = self._draft.wanted.get(name)
            parts = spread_parts(wanted) if wanted else None
            if (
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


def _variables_of(argument: Argument) -> list[str]:
    return [argument["name"]] * argument["bound"] + spread_parts(argument)


_KEYED = ("get", "update", "action", "delete")


def key_owner(context: Context, draft: CapabilityDraft) -> Entity | None:
    """The entity whose key the capability may take."""
    if "receiver" in draft.node:
        receiver = draft.node["receiver"]
        owner = context.entities.get(receiver.get("entity"))
        if owner is None or context.has_key(owner["name"], receiver.value_at("entity")):
            return owner
        draft.doubtful = True
        return None
    return draft.entity if draft.kind in _KEYED and draft.entity["key"] else None


def _usual_names(draft: CapabilityDraft, owner: Entity) -> dict[str, list[str]]:
    """For each part of the key, the variables that it binds if it is taken."""
    first = ["id"] if len(owner["key"]) == 1 else []
    return {
        part: list(dict.fromkeys([*first, part, *draft.key_names.get(part, ())]))
        for part in owner["key"]
    }


def choose_key(draft: CapabilityDraft, owner: Entity, uses: list[Use]) -> Key | None:
    """The key, if all of it is read."""
    names = _usual_names(draft, owner)
    read = {use.name for use in uses}
    taken = all(not read.isdisjoint(variables) for variables in names.values())
    references = [
        argument
        for argument in draft.inputs.arguments.values()
        if argument["required"] and _refers_to(argument, owner)
    ]
    joined = []
    if len(names) > 1:
        scope = next(filter(spread_parts, references), None)
        if scope is not None and scope["bound"] and scope["name"] not in names:
            joined = [scope["name"]]
            taken |= scope["name"] in read
    elif not taken and (other := _other_name(draft, references, uses)) is not None:
        names[owner["key"][0]].append(other)
        taken = True
    if not (taken or draft.reads_key or "receiver" in draft.node):
        return None
    return {
        "entity": owner["name"],
        "parts": [
            {
                "name": part,
                "type": owner["fields"][part]["type"],
                "variables": variables,
            }
            for part, variables in names.items()
        ],
        "joined": joined,
    }


def key_variables(key: Key | None) -> set[str]:
    if key is None:
        return set()
    return {name for part in key["parts"] for name in part["variables"]}.union(
        key["joined"]
    )


def key_parameters(draft: CapabilityDraft, key: Key | None) -> set[str]:
    """The declared arguments that are the key, and so are not asked for again."""
    if key is None:
        return set()
    names = key_variables(key)
    for name, argument in draft.inputs.arguments.items():
        type = argument["type"]
        own = type["type"] == "ref" and type["target"] == key["entity"]
        if own and argument["required"] and spread_parts(argument):
            return names | {name}
    return names


def _refers_to(argument: Argument, entity: Entity) -> bool:
    type = argument["type"]
    return type["type"] == "ref" and type["target"] == entity["name"]


def _other_name(
    draft: CapabilityDraft, references: list[Argument], uses: list[Use]
) -> str | None:
    """What a simple key goes by when neither `id` nor the id field is read."""
    in_path = {use.name for use in uses if use.site == "path"}
    for read in (in_path, {use.name for use in uses}):
        for argument in references:
            if argument["name"] in read:
                return argument["name"]
    declared = draft.inputs.arguments
    free = in_path.difference(
        declared, draft.supplied, draft.wanted, *map(spread_parts, declared.values())
    )
    return free.pop() if len(free) == 1 else None


def check_parameters(context: Context, draft: CapabilityDraft) -> None:
    """Check the types of a list's parameters."""
    if draft.kind not in LISTS:
        return
    for name, argument in draft.inputs.arguments.items():
        type, at = argument["type"], draft.inputs.places[name]
        scope = argument["required"] and argument["role"] == "scope"
        scope = scope and name not in draft.inputs.with_schema
        if scope and type["type"] in ("json", "array", "blob"):
            message = (
                f"a required scope names one parent, so it cannot be `{type['type']}`"
            )
            context.report.add("unfit-type", at, message)
        field = draft.gives["fields"].get(name)
        if (
            draft.kind == "query"
            and field is not None
            and type["type"] == "ref"
            and field["type"]["type"] == "ref"
            and type["target"] != field["type"]["target"]
        ):
            message = (
                f"`{name}` refers to `{type['target']}`,"
                f" but the field of that name refers to `{field['type']['target']}`"
            )
            context.report.add("unfit-type", at, message)


def check_variables(
    context: Context, draft: CapabilityDraft, variables: Variables
) -> str | None:
    """Report what is never bound or never sent, and say why no call can work, if so."""
    if not (draft.named or variables.unbound or variables.unused):
        return None
    report = context.report
    bound = variables.bound_names()
    known = sorted(bound.union(draft.inputs.arguments))
    strangers = [use for use in draft.named if use.name not in known]
    for use in strangers:
        what = f"parameter of `{draft.name}`"
        report.unknown("unknown-parameter", use.at, what, use.name, known)
    whole = [] if draft.kind in READS else ["input"]
    for use in variables.unbound:
        suggestion = report.suggest(use.name, [*known, *whole])
        if use.name in draft.inputs.arguments:
            suggestion = "`omit_when_redundant` leaves only its parts"
        elif use.name == "input" and draft.kind in READS:
            suggestion = "only a write has an `input` object"
        message = f"nothing binds `{use.name}`, so `{draft.name}` cannot be called"
        report.add("unbound-variable", use.at, message, suggestion)
    # A parameter that looks unused is most likely what a misspelt name meant.
    misspelt = [use.name for use in strangers + variables.unbound]
    implied = [a["name"] for a in variables.arguments if a["origin"] == "implied"]
    meant_input = any(
        report.nearest(name, [*known, *whole]) == "input" for name in misspelt
    )
    for argument in () if meant_input else variables.unused:
        name = argument["name"]
        if misspelt and report.nearest(name, misspelt):
            continue
        what = "required parameter" if argument["required"] else "parameter"
        message = f"`{draft.name}` never sends the {what} `{name}`"
        other = report.nearest(name, implied) if implied else None
        suggestion = other and f"its mapping reads `{other}`"
        report.add("unused-parameter", draft.inputs.places[name], message, suggestion)
    if not variables.unbound:
        return None
    names = listed((use.name for use in variables.unbound), "and")
    return f"its mapping reads {names}, which nothing binds"


def unsent_rules(draft: CapabilityDraft, variables: Variables) -> list[PresenceRule]:
    """Refuse a value for an optional argument that is never sent.

    The call would otherwise go ahead without it: a list would be left unfiltered.
    """
    return [
        unsent_rule(argument["name"])
        for argument in variables.unused
        # A part of the key is of use even so: the rows may take it from the call.
        if not argument["required"] and argument["name"] not in draft.gives["key"]
    ]


def unsent_rule(name: str) -> PresenceRule:
    message = f"`{name}` cannot be given, since the catalog never sends it"
    return {"kind": "none_of", "paths": [[name]], "message": message}


def check_view_inputs(context: Context) -> None:
    """Report `scope` bindings that are null for every capability that runs the view."""
    inputs: dict[str, set[str]] = {}
    doubtful = set()
    for name, mapping in context.mappings.items():
        if name.startswith("x-") or "view" not in mapping:
            continue
        capability = context.capabilities.get(name)
        if capability is None or name in context.doubtful_capabilities:
            doubtful.add(mapping["view"])
            continue
        names = inputs.setdefault(mapping["view"], set())
        names.update(key_variables(capability["key"]))
        for argument in capability["arguments"]:
            names.update([argument["name"]], spread_parts(argument))
    for name, names in inputs.items():
        if name in doubtful:
            continue
        view = context.domain["views"][name]
        names.update(entry["name"] for entry in view.seq("scope"))
        for binding in bindings_of(view):
            if binding["kind"] == "scope" and binding["param"] not in names:
                message = f"`{name}` has no input `{binding['param']}`, so this is null"
                suggestion = context.report.suggest(binding["param"], sorted(names))
                at = binding.value_at("param")
                context.report.add("unbound-variable", at, message, suggestion)
