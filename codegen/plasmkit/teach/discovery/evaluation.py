"""Scores discovery against goals whose right answers are known."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from .index import Index
from .picker import decide
from .report import shortlist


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
