"""Tokenizing, stemming and BM25F scoring (BM25 with a weight for each part of a text)."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from math import log

import snowballstemmer  # type: ignore[import-untyped]

# Kana, Han and Hangul are written without spaces, so each character counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+|\d+")
_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|t|d|m|re|ve|ll)\b")

# English articles, pronouns, auxiliaries, prepositions and conjunctions.
_FUNCTION_WORDS = """
    a about all also am an and any are as at be been being but by can could did do does
    each every for from had has have he her here him his how i if in into is it its just
    me my no not of on onto or our please she should so some than that the their them
    then there these they this those to too us very was we were what when where which
    while who whom whose why will with would you your
"""
_STOP = frozenset(_FUNCTION_WORDS.split())

# What can be asked of any API: these help to rank, but say nothing of the subject.
_REQUEST_WORDS = """
    add change create delete edit fetch find get give list look make need new read remove
    search see set show tell up update want
"""


def words(text: str) -> list[str]:
    """The words of prose or of a name in any casing, in lower case without accents."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        bare = "".join(c for c in letters if unicodedata.category(c)[0] != "M")
        text = unicodedata.normalize("NFC", bare)
    spaced = _CASE_BOUNDARY.sub(" ", _CONTRACTION.sub("", text))
    return _WORD.findall(spaced.casefold())


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    # A stemmer holds the word that it is working on, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def terms(said: list[str]) -> list[str]:
    """The stems of the words that carry meaning. A number alone is only a value."""
    return [stem(word) for word in said if word not in _STOP and not word.isdigit()]


def topics(said: list[str]) -> frozenset[str]:
    """The terms that say what an intent is about."""
    return frozenset(terms(said)).difference(map(stem, _REQUEST_WORDS.split()))


def compounds(said: list[str]) -> list[str]:
    """Neighbours as one term: a phrase, and what `note book` shares with `notebook`."""
    return [stem(a + b) for a, b in pairwise(said) if not {a, b} & _STOP]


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

    def knows(self, term: str) -> bool:
        return term in self._counts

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
