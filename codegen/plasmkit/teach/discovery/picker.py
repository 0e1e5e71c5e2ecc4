"""Chooses the entities to teach for an intent, or says why it cannot."""

from __future__ import annotations

from collections import Counter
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
    """What `pick` gives for an intent with these hits."""
    hits = [hit for hit in hits if hit.grounded or hit.catalog_mention]
    if not hits:
        return Pick("hard_miss", [])
    if hits[0].grounded:
        rivals = _rivals(hits)
    else:  # The intent names an API, and perhaps nothing in it.
        own = [hit for hit in hits if hit.entity[0] == hits[0].entity[0]]
        rivals = [hit for hit in own if hit.grounded][:1] or own
    in_use = {api for api, _ in exposed}
    rivals = (
        [hit for hit in rivals if hit.entity in exposed]
        or [hit for hit in rivals if hit.entity[0] in in_use]
        or rivals
    )
    if len(rivals) > 1:
        return Pick("clarify", [hit.entity for hit in rivals[:_MAX_ALTERNATIVES]])
    picks = _picks(rivals[0], hits)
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
    companions = _companions(best, hits)
    for hit in hits:
        if hit.catalog_mention != best.catalog_mention or hit in companions:
            continue
        # Two namesakes' scores differ with how much their authors wrote, which is no
        # reason to prefer either. Only a word that one of them lacks is.
        alike = bool(best.mention) and hit.mention == best.mention
        if hit.score >= _CLOSE * best.score or (alike and hit.topics >= best.topics):
            found.setdefault(hit.entity[0], hit)
    return list(found.values())


def _picks(best: Hit, hits: Sequence[Hit]) -> list[EntityId]:
    own = [hit for hit in hits if hit.entity[0] == best.entity[0] and hit.grounded]
    guesses = [hit for hit in own if hit.own >= _CLOSE * best.own][:_MAX_GUESSES]
    picks = [best, *_named(own), *_companions(best, hits), *guesses]
    return list(dict.fromkeys(hit.entity for hit in picks))[:_MAX_PICKS]


def _named(hits: Sequence[Hit]) -> list[Hit]:
    """Those mentioned, other than as part of a longer name."""
    named = [hit for hit in hits if hit.mention]
    return [h for h in named if not any(h.mention < other.mention for other in named)]


def _companions(best: Hit, hits: Sequence[Hit]) -> list[Hit]:
    """What the intent asks of other catalogs besides `best`, and not in its place."""
    own = [hit for hit in hits if hit.entity[0] == best.entity[0]]
    others = [hit for hit in hits if hit.entity[0] != best.entity[0]]
    # The best of each other API that it names.
    found: dict[str, Hit] = {}
    for hit in others:
        if hit.catalog_mention - best.catalog_mention and hit.grounded:
            found.setdefault(hit.entity[0], hit)
    # An entity that it names, if no other has that name and it is no passing word.
    taken = best.catalog_mention.union(*(h.mention for h in [*own, *found.values()]))
    named = [hit for hit in _named(others) if not hit.mention & taken]
    bearers = Counter(hit.mention for hit in named)
    known = frozenset[str]().union(*(hit.topics for hit in own))
    return list(found.values()) + [
        hit
        for hit in named
        if bearers[hit.mention] == 1
        and (hit.topics - known or hit.score >= _CLOSE * best.score)
    ]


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
