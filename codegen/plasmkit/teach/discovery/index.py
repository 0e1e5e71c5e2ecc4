"""Ranks the entities of some catalogs against an intent."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from ...ir.capabilities import Capability
from ...ir.catalog import Catalog
from ...ir.entities import Entity
from ...ir.kinds import READS
from .bm25 import Bm25
from .documents import Document, catalog_names, document
from .words import compounds, stem, terms, words

if TYPE_CHECKING:
    from ...lang.scope import EntityId

MAX_INTENT = 2000
"""How many characters of an intent are read."""

_WEIGHTS = (4.0, 1.0, 0.5, 0.25)  # of a Document's parts
_CATALOG = 0.5  # of the catalog's text as a whole, beside the entity's own
_MENTION = 0.5  # of a name that the intent says in full


class Hit(NamedTuple):
    """An entity that shares words with an intent.

    `terms` is what each shared term adds to `score`. `mention` has the places, among the
    intent's words, that spell one of the entity's names; `catalog_mention` likewise.
    """

    entity: EntityId
    score: float
    terms: dict[str, float]
    mention: frozenset[int]
    catalog_mention: frozenset[int]


class Index:
    """Never changes once built, so threads may share it.

    With `read_only`, writes are not searched, and an entity that has only writes is not
    found.
    """

    def __init__(self, catalogs: Iterable[Catalog], *, read_only: bool = False) -> None:
        self._catalogs = {c["id"]: c for c in sorted(catalogs, key=lambda c: c["id"])}
        self.apis = tuple(self._catalogs)
        self._read_only = read_only
        self._ids = [
            (api, name)
            for api, catalog in self._catalogs.items()
            for name, entity in sorted(catalog["entities"].items())
            if self.capabilities((api, name)) or not entity["capabilities"]
        ]
        documents = [document(self.entity(e), self.capabilities(e)) for e in self._ids]
        self._names = [_spellings(d.names) for d in documents]
        self._catalog_names = {
            api: _spellings(catalog_names(c)) for api, c in self._catalogs.items()
        }
        parts = [_parts(d) for d in documents]
        self._by_entity = Bm25(parts, _WEIGHTS)
        wholes: dict[str, list[list[str]]] = {
            api: [_phrased(catalog_names(catalog)), [], [], []]
            for api, catalog in self._catalogs.items()
        }
        for (api, _), own in zip(self._ids, parts, strict=True):
            for whole, part in zip(wholes[api], own, strict=True):
                whole += part
        self._by_catalog = Bm25(list(wholes.values()), _WEIGHTS)

    def entity(self, entity: EntityId) -> Entity:
        return self._catalogs[entity[0]]["entities"][entity[1]]

    def capabilities(self, entity: EntityId) -> list[Capability]:
        """Those of the entity's that may be used."""
        known = self._catalogs[entity[0]]["capabilities"]
        own = (known[name] for name in self.entity(entity)["capabilities"])
        return [c for c in own if c["kind"] in READS or not self._read_only]

    def search(self, intent: str) -> list[Hit]:
        """Best first: each entity that shares a term, or whose catalog is named."""
        said = words(intent.strip()[:MAX_INTENT])
        query = dict.fromkeys(terms(said) + compounds(said))
        runs = _runs(said)
        matches = self._by_entity.matches(query)
        wholes = self._by_catalog.matches(query)
        evidence, named = {}, {}
        for number, (api, names) in enumerate(self._catalog_names.items()):
            named[api] = _mention(names, runs)
            evidence[api] = _CATALOG * sum(wholes.get(number, {}).values())
            if named[api]:
                evidence[api] += self._by_catalog.rarity("")
        hits = []
        for number, entity in enumerate(self._ids):
            shared = matches.get(number, {})
            mention = _mention(self._names[number], runs)
            if shared or mention or named[entity[0]]:
                score = sum(shared.values()) + evidence[entity[0]]
                spelt = set(terms([said[place] for place in mention]))
                score += _MENTION * max(map(self._by_entity.rarity, spelt), default=0)
                hits.append(Hit(entity, score, shared, mention, named[entity[0]]))
        return sorted(hits, key=lambda hit: -hit.score)


def _parts(texts: Document) -> list[list[str]]:
    plain = [[t for text in part for t in terms(words(text))] for part in texts[2:]]
    return [_phrased(texts.names), _phrased(texts.about), *plain]


def _phrased(texts: list[str]) -> list[str]:
    return [t for said in map(words, texts) for t in terms(said) + compounds(said)]


def _spellings(names: list[str]) -> set[str]:
    return {stem("".join(said)) for said in map(words, names) if said}


def _runs(said: list[str]) -> dict[str, set[int]]:
    """The places of each run of words that could be a name, by its spelling."""
    runs: dict[str, set[int]] = {}
    for start in range(len(said)):
        for end in range(start + 1, min(start + 4, len(said)) + 1):
            if terms(run := said[start:end]):
                runs.setdefault(stem("".join(run)), set()).update(range(start, end))
    return runs


def _mention(spellings: set[str], runs: dict[str, set[int]]) -> frozenset[int]:
    return frozenset(place for name in spellings for place in runs.get(name, ()))
