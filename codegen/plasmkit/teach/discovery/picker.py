"""Chooses the entities to teach for an intent, or says why it cannot."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...ir.types import ValueType
from .index import Hit, Index

if TYPE_CHECKING:
    from ...lang.scope import EntityId

_CLOSE = 0.9  # a score this near to the best is as good as it
_MAX_GUESSES = 3
_MAX_PICKS = 6
_MAX_ALTERNATIVES = 6


class Pick(NamedTuple):
    """`entities` has the picks, or for `clarify` the alternatives, best first."""

    outcome: Literal["ready", "noop", "clarify", "hard_miss"]
    entities: list[EntityId]


def pick(index: Index, intent: str, exposed: Collection[EntityId]) -> Pick:
    """The best entity, any that is about as good, and the others that the intent names.

    Where the intent fits several catalogs alike, one that is already `exposed` is meant.
    The picks of `ready` may include exposed ones, and leave out `with_requirements`.
    """
    return decide(index.search(intent), exposed)


def decide(hits: Sequence[Hit], exposed: Collection[EntityId]) -> Pick:
    if not hits:
        return Pick("hard_miss", [])
    rivals = _rivals(hits)
    in_use = {api for api, _ in exposed}
    rivals = (
        [hit for hit in rivals if hit.entity in exposed]
        or [hit for hit in rivals if hit.entity[0] in in_use]
        or rivals
    )
    if len(rivals) > 1:
        return Pick("clarify", [hit.entity for hit in rivals[:_MAX_ALTERNATIVES]])
    picks = [hit.entity for hit in _picks(rivals[0], hits)]
    return Pick("noop" if all(e in exposed for e in picks) else "ready", picks)


def with_requirements(index: Index, entities: Iterable[EntityId]) -> list[EntityId]:
    """These, then those that their required inputs refer to, each once.

    It goes one step only: the inputs of the added entities add nothing.
    """
    given = list(entities)
    needed = [
        (entity[0], target)
        for entity in given
        for capability in index.capabilities(entity)
        for argument in capability["arguments"]
        if argument["required"]
        for target in _targets(argument["type"])
    ]
    return list(dict.fromkeys(given + needed))


def _rivals(hits: Sequence[Hit]) -> list[Hit]:
    """The best hit, and from each other catalog one that the intent fits as well."""
    best = hits[0]
    found = {best.entity[0]: best}
    for hit in hits:
        if hit.catalog_mention != best.catalog_mention:
            continue
        # Two namesakes' scores differ with how much their authors wrote, which is no
        # reason to prefer either. Only a word that one of them lacks is.
        alike = bool(best.mention) and hit.mention == best.mention
        close = hit.score >= _CLOSE * best.score
        if close or (alike and hit.terms.keys() >= best.terms.keys()):
            found.setdefault(hit.entity[0], hit)
    return list(found.values())


def _picks(best: Hit, hits: Sequence[Hit]) -> list[Hit]:
    own = [best, *(h for h in hits if h.entity[0] == best.entity[0] and h is not best)]
    picks = [h for h in own if h.score >= _CLOSE * best.score][:_MAX_GUESSES]
    picks += [h for h in own if h.mention and h not in picks]
    return picks[:_MAX_PICKS]


def _targets(kind: ValueType) -> Iterator[str]:
    if kind["type"] == "ref":
        yield kind["target"]
    elif kind["type"] == "array":
        yield from _targets(kind["items"])
    elif kind["type"] == "object":
        for member in kind["members"]:
            if member["required"]:
                yield from _targets(member["type"])
    elif kind["type"] == "union":
        for variant in kind["variants"]:
            for member in variant["members"]:
                if member["required"]:
                    yield from _targets(member["type"])
