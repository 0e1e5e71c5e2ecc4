"""BM25F: BM25 over documents whose parts have different weights."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log

_K1 = 1.2  # how soon repeats stop counting


class Bm25:
    """Each document is one list of terms for each of `weights`.

    `b`, from 0 to 1, is how much a match counts for less in a longer text.
    """

    def __init__(
        self,
        documents: Sequence[Sequence[Sequence[str]]],
        weights: Sequence[float],
        b: float,
    ) -> None:
        self._size = len(documents)
        counts: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for part, weight in enumerate(weights):
            total = sum(len(document[part]) for document in documents)
            for number, document in enumerate(documents):
                length = len(document[part]) * self._size / (total or 1)
                for term, count in Counter(document[part]).items():
                    counts[term][number] += weight * count / (1 - b + b * length)
        self._counts = dict(counts)
        self.greatest_rarity = self.rarity("")

    def rarity(self, term: str) -> float:
        """Positive even for a term that every document has, as in a small catalog."""
        having = len(self._counts.get(term, ()))
        return log(1 + (self._size - having + 0.5) / (having + 0.5))

    def matches(self, query: Iterable[str]) -> dict[int, dict[str, float]]:
        """By document number, what each term of the query adds to its score."""
        found: dict[int, dict[str, float]] = {}
        for term in query:
            rarity = self.rarity(term)
            for number, count in self._counts.get(term, {}).items():
                found.setdefault(number, {})[term] = rarity * count / (_K1 + count)
        return found
