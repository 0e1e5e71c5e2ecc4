"""From the names that a model gives to the entities that they mean."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

from ..values.text import excerpt
from ._arguments import Seed
from ._library import Library
from ._result import Mistake

if TYPE_CHECKING:
    from ..lang.scope import EntityId


def resolve(
    library: Library,
    seeds: list[Seed],
    capabilities: list[str],
    exposed: Collection[EntityId],
) -> list[EntityId]:
    """The seeds and the owners of the capabilities, or a `Mistake` for every bad name.

    A capability is looked for first in the catalogs that are in use.
    """
    found: list[EntityId] = []
    problems = []
    asked: list[Seed | str] = [*seeds, *capabilities]
    for wanted in asked:
        try:
            if isinstance(wanted, Seed):
                found.append(_entity(library, wanted))
            else:
                in_use = {catalog for catalog, _ in (*found, *exposed)}
                found += _owners(library, wanted, in_use)
        except Mistake as mistake:
            problems.append(str(mistake))
    if problems:
        raise Mistake("\n".join([*dict.fromkeys(problems), "Nothing was taught."]))
    return found


def _entity(library: Library, seed: Seed) -> EntityId:
    if seed.api not in library:
        raise _unknown("No api is called", seed.api, library)
    entities = library[seed.api]["entities"]
    if seed.entity in entities:
        return seed.api, seed.entity
    aliased = [n for n, entity in entities.items() if seed.entity in entity["aliases"]]
    if len(aliased) != 1:
        raise _unknown(f"`{seed.api}` has no entity", seed.entity, aliased or entities)
    return seed.api, aliased[0]


def _owners(library: Library, name: str, in_use: set[str]) -> list[EntityId]:
    api, _, short = name.rpartition(":")
    likely = [id for id in library if id in in_use]
    if api in library:
        name, likely = short, [api]
    for ids in likely, likely if api in library else list(library):
        owners = [
            (id, capability["entity"])
            for id in ids
            if (capability := library[id]["capabilities"].get(name))
        ]
        if len(owners) > 1 and ids is not likely:
            choices = ", ".join(f"`{id}:{name}`" for id, _ in owners)
            raise Mistake(f"Several apis have that capability; write one of {choices}.")
        if owners:
            return owners
    known = (n for id in likely or library for n in library[id]["capabilities"])
    raise _unknown("No capability is called", name, known)


def _unknown(lead: str, name: str, known: Iterable[str]) -> Mistake:
    folded = {each.casefold(): each for each in known}
    near = get_close_matches(name.casefold()[:100], folded, n=3, cutoff=0)
    names = ", ".join(f"`{folded[each]}`" for each in near) or "none"
    return Mistake(f"{lead} {excerpt(name)}. Nearest: {names}.")
