"""Turns search hits into the entities to teach, a report, or an evaluation score."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...ir.types import ValueType
from .bm25 import words
from .index import MAX_INTENT, Hit, Index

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
            yield from _targets(variant["type"])


_HEADER = "api\tentity\tdescription\toutgoing_relations"
_MAX_ROWS = 12
_MAX_PER_CATALOG = 8
_MAX_DESCRIPTION = 200
_MAX_RELATIONS = 120
_MAX_APIS = 600
_MAX_UNKNOWN = 6
_MAX_WORD = 20
_DECISIONS = {"clarify": "clarify", "hard_miss": "no_match"}


def discover(index: Index, intent: str) -> str:
    """A `tsv` fence of the best entities, then notes.

    Of the intent, only a few plain words are ever echoed.
    """
    hits = index.search(intent)
    outcome = decide(hits, ()).outcome
    rows = shortlist(hits)[: _MAX_GUESSES if outcome == "hard_miss" else None]
    lines = ["```tsv", f"# decision: {_DECISIONS.get(outcome, 'match')}", _HEADER]
    lines += [*(_row(index, entity) for entity in rows), "```"]
    if len(hits) > len(rows) and outcome != "hard_miss":
        lines.append(f"Weaker matches left out: {len(hits) - len(rows)}.")
    if len(intent.strip()) > MAX_INTENT:
        lines.append(f"Only the intent's first {MAX_INTENT} characters were read.")
    if outcome == "clarify":
        lines.append("Several APIs fit. Choose one, or ask the user which is meant.")
    elif outcome == "hard_miss":
        apis = _cell(", ".join(index.apis), _MAX_APIS)
        chance = "; these rows only share a word with it" if rows else ""
        lines.append(
            f"Nothing fits this goal{chance}. Before you give up, try once more,"
            f" naming the kind of record or one of the APIs: {apis}"
        )
    if outcome != "hard_miss" and (unknown := _doubts(index, intent)):
        lines.append(
            f"No API here mentions: {', '.join(unknown)}."
            " That is fine for a value; if one is the action or record you need, nothing fits."
        )
    return "\n".join(lines)


def _doubts(index: Index, intent: str) -> list[str]:
    """The unknown words, if they are half of the intent or include its opening verb.

    Fewer are usually just values, such as the name of a project.
    """
    unknown, count = index.unknown_words(intent)
    opening = words(intent.strip()[:MAX_INTENT])[:1]
    if 2 * len(unknown) < count and unknown[:1] != opening:
        return []
    return [word for word in unknown if 2 < len(word) <= _MAX_WORD][:_MAX_UNKNOWN]


def shortlist(hits: Sequence[Hit]) -> list[EntityId]:
    """The entities that get a row, best first."""
    taken: Counter[str] = Counter()
    rows = []
    for hit in hits:
        taken[hit.entity[0]] += 1
        if taken[hit.entity[0]] <= _MAX_PER_CATALOG:
            rows.append(hit.entity)
    return rows[:_MAX_ROWS]


def summary(index: Index, entity: EntityId) -> str:
    """One short line that is safe in a table: its description, or else a capability's."""
    texts = [index.entity(entity)["description"]]
    texts += [capability["description"] for capability in index.capabilities(entity)]
    return _cell(next((text for text in texts if text.strip()), ""), _MAX_DESCRIPTION)


def _row(index: Index, entity: EntityId) -> str:
    relations = index.entity(entity)["relations"].values()
    ways = ", ".join(f"{r['name']}→{r['target']}" for r in relations if r["link"])
    cells = *map(_plain, entity), summary(index, entity), _cell(ways, _MAX_RELATIONS)
    return "\t".join(cells)


def _cell(text: str, limit: int) -> str:
    text = _plain(text)
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _plain(text: str) -> str:
    """Text that can neither end a cell or a row, nor close a fence."""
    visible = "".join(c if c.isprintable() else " " for c in text)
    return re.sub("`{3,}", "`", " ".join(visible.split()))


class Case(NamedTuple):
    """Any of `entities`, in the catalog with this id, is a right answer to `goal`."""

    catalog: str
    goal: str
    entities: Collection[str]


class Verdict(NamedTuple):
    """`rank` is the row, from 1, of the first right entity, or None if no row has one.

    `outcome` is the picker's in a new session, and `picked` says that its picks or
    alternatives include a right entity.
    """

    case: Case
    rank: int | None
    outcome: str
    picked: bool


class Score(NamedTuple):
    verdicts: list[Verdict]

    def top(self, rows: int) -> int:
        """How many cases have a right entity in the first `rows` rows."""
        return sum(v.rank is not None and v.rank <= rows for v in self.verdicts)

    def outcome(self, name: str) -> tuple[int, int]:
        """Of the cases with this outcome: how many had a right entity, and how many."""
        picked = [v.picked for v in self.verdicts if v.outcome == name]
        return sum(picked), len(picked)


def score(index: Index, cases: Iterable[Case]) -> Score:
    """One verdict for each case, in order. Only its goal is shown to the index."""
    return Score([_judge(index, case) for case in cases])


def _judge(index: Index, case: Case) -> Verdict:
    right = {(case.catalog, name) for name in case.entities}
    hits = index.search(case.goal)
    ranks = (n for n, entity in enumerate(shortlist(hits), 1) if entity in right)
    outcome, entities = decide(hits, ())
    return Verdict(case, next(ranks, None), outcome, not right.isdisjoint(entities))
