"""Decides whether a capability takes a key, and which variables that binds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .context import Context
from .draft import Draft
from .inputs import spread_parts
from .uses import Use

if TYPE_CHECKING:
    from ..ir.capabilities import Argument, Key
    from ..ir.entities import Entity

_KEYED = ("get", "update", "action", "delete")


def key_owner(context: Context, draft: Draft) -> Entity | None:
    """The entity whose key the capability may take."""
    if "receiver" in draft.node:
        receiver = draft.node["receiver"]
        owner = context.entities.get(receiver.get("entity"))
        if owner is None or context.has_key(owner["name"], receiver.value_at("entity")):
            return owner
        draft.doubtful = True
        return None
    return draft.entity if draft.kind in _KEYED and draft.entity["key"] else None


def _usual_names(draft: Draft, owner: Entity) -> dict[str, list[str]]:
    """For each part of the key, the variables that it binds if it is taken."""
    first = ["id"] if len(owner["key"]) == 1 else []
    return {
        part: list(dict.fromkeys([*first, part, *draft.key_names.get(part, ())]))
        for part in owner["key"]
    }


def choose_key(draft: Draft, owner: Entity, uses: list[Use]) -> Key | None:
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


def key_parameters(draft: Draft, key: Key | None) -> set[str]:
    """The declared arguments that are the key, and so are not asked for again."""
    names = key_variables(key)
    for name, argument in draft.inputs.arguments.items():
        type = argument["type"]
        own = (
            key is not None
            and type["type"] == "ref"
            and type["target"] == key["entity"]
        )
        if own and argument["required"] and spread_parts(argument):
            return names | {name}
    return names


def _refers_to(argument: Argument, entity: Entity) -> bool:
    type = argument["type"]
    return type["type"] == "ref" and type["target"] == entity["name"]


def _other_name(
    draft: Draft, references: list[Argument], uses: list[Use]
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
