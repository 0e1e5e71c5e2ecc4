"""A search index that ranks catalogs' entities against an intent."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import log1p
from typing import TYPE_CHECKING, NamedTuple

from ...ir.capabilities import Argument, Capability
from ...ir.catalog import Catalog, Entity, Field
from ...ir.json_types import inlined, innermost, input_variants, is_document
from ...ir.operations import READS
from ...ir.types import Hints, Json, Types
from .bm25 import Bm25, compounds, stem, terms, topics, words

if TYPE_CHECKING:
    from ...lang.scope import EntityId


class Document(NamedTuple):
    """An entity's texts: what it is called, is, can do, and holds or takes."""

    names: list[str]
    about: list[str]
    operations: list[str]
    details: list[str]


def document(
    entity: Entity, capabilities: Sequence[Capability], types: Types
) -> Document:
    names = [entity["name"], *entity["aliases"], *_hinted(entity["hints"], "names")]
    about = [entity["description"], *_hinted(entity["hints"], "qualifier_names")]
    operations: list[str] = []
    details = [
        text for field in entity["fields"].values() for text in _slot(field, types)
    ]
    for relation in entity["relations"].values():
        details += [relation["name"], relation["description"]]
        details += _hinted(relation["hints"], "qualifier_terms")
    for capability in capabilities:
        operations += [capability["name"], capability["description"]]
        operations += _hinted(capability["hints"], "operation_terms")
        about += _hinted(capability["hints"], "target_terms")
        for argument in capability["arguments"]:
            details += _slot(argument, types)
    # A text that many capabilities repeat is no more evidence than one that is said once.
    parts = names, about, operations, details
    return Document(*(list(dict.fromkeys(filter(None, part))) for part in parts))


def catalog_names(catalog: Catalog) -> list[str]:
    hints = catalog["hints"]
    others = _texts(hints.get("entry_id")) + _texts(hints.get("registry_aliases"))
    return [catalog["id"], *others]


def _slot(slot: Field | Argument, types: Types) -> Iterator[str]:
    yield slot["name"]
    yield slot["description"]
    type = innermost(inlined(slot["type"], types))
    if is_document(type):
        return
    if type["type"] == "select":
        yield from type["choices"]
    elif type["type"] == "object":
        for member in type["members"]:
            yield from (member["name"], member["description"])
    for variant in input_variants(type):
        yield from (variant["name"], variant.get("description", ""))


def _hinted(hints: Hints, key: str) -> list[str]:
    return _texts((hints.get("discovery") or {}).get(key))


def _texts(hint: Json) -> list[str]:
    items = hint if isinstance(hint, list) else [hint]
    return [item for item in items if isinstance(item, str)]


MAX_INTENT = 2000
"""How many characters of an intent are read."""

_WEIGHTS = (4.0, 1.0, 1.0, 0.5)  # of a Document's parts
_LENGTH = 0.4  # below the usual 0.75: much is written about the important entities
_BREADTH = 0.1  # how much an entity gains from having many capabilities
_MAX_NAME_WORDS = 5  # in words


class Hit(NamedTuple):
    """An entity that may be what an intent is about.

    `own` is the part of `score` that is the entity's, and not its catalog's. `topics` are
    the intent's that it shares, and it is `grounded` if they are more than chance.
    `mention` has the places, among the intent's words, that spell one of the entity's
    names; `catalog_mention` likewise.
    """

    entity: EntityId
    score: float
    own: float
    topics: frozenset[str]
    grounded: bool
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
            if "derived" not in entity
            if self.capabilities((api, name)) or not entity["capabilities"]
        ]
        self._places: dict[str, list[int]] = {api: [] for api in self.apis}
        for place, (api, _) in enumerate(self._ids):
            self._places[api].append(place)
        documents = [
            document(
                self.entity(e), self.capabilities(e), self._catalogs[e[0]]["types"]
            )
            for e in self._ids
        ]
        self._breadths = [log1p(len(self.capabilities(e))) for e in self._ids]
        self._names = [_spellings(d.names) for d in documents]
        self._catalog_names = {
            api: _spellings(catalog_names(c)) for api, c in self._catalogs.items()
        }
        parts = [_parts(d) for d in documents]
        self._by_entity = Bm25(parts, _WEIGHTS, _LENGTH)
        wholes: dict[str, list[list[str]]] = {
            api: [_phrased(catalog_names(catalog)), [], [], []]
            for api, catalog in self._catalogs.items()
        }
        for (api, _), own in zip(self._ids, parts, strict=True):
            for whole, part in zip(wholes[api], own, strict=True):
                whole += part
        self._by_catalog = Bm25(list(wholes.values()), _WEIGHTS, _LENGTH)

    def entity(self, entity: EntityId) -> Entity:
        return self._catalogs[entity[0]]["entities"][entity[1]]

    def capabilities(self, entity: EntityId) -> list[Capability]:
        """Those of the entity's that may be used."""
        known = self._catalogs[entity[0]]["capabilities"]
        own = (known[name] for name in self.entity(entity)["capabilities"])
        return [c for c in own if c["kind"] in READS or not self._read_only]

    def unknown_words(self, intent: str) -> tuple[list[str], int]:
        """The words of its subject that no catalog has, and how many words that has."""
        said = words(intent.strip()[:MAX_INTENT])
        known = self._by_catalog.knows
        # `note book` is known if `notebook` is.
        joined = {
            w for pair in pairwise(said) if known(stem("".join(pair))) for w in pair
        }
        subject = [word for word in dict.fromkeys(said) if topics([word])]
        return [w for w in subject if w not in joined and not known(stem(w))], len(
            subject
        )

    def search(self, intent: str) -> list[Hit]:
        """Best first: each entity that shares a term, or whose catalog is named."""
        said = words(intent.strip()[:MAX_INTENT])
        query = dict.fromkeys(terms(said) + compounds(said))
        runs = _runs(said)
        matches = self._by_entity.matches(query)
        wholes = self._by_catalog.matches(query)
        hits = []
        for number, (api, names) in enumerate(self._catalog_names.items()):
            named = _mention(names, runs)
            evidence = sum(wholes.get(number, {}).values())
            if named:
                evidence += self._by_catalog.greatest_rarity
            subject = topics([word for n, word in enumerate(said) if n not in named])
            for place in self._places[api]:
                shared = matches.get(place, {})
                mention = _mention(self._names[place], runs)
                if not (shared or mention or named):
                    continue
                spelt = terms([said[n] for n in mention])
                own = sum(shared.values())
                own += max(map(self._by_entity.rarity, spelt), default=0)
                own *= 1 + _BREADTH * self._breadths[place]
                common = subject.intersection(shared)
                grounded = bool(mention) or _beyond_chance(len(common), len(subject))
                entity, score = self._ids[place], own + evidence
                hits.append(Hit(entity, score, own, common, grounded, mention, named))
        return sorted(hits, key=lambda hit: -hit.score)


def _beyond_chance(shared: int, topics: int) -> bool:
    """One word in common is enough only when the intent has few others."""
    return shared > 1 or (shared == 1 and topics <= 3)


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
        for end in range(start + 1, min(start + _MAX_NAME_WORDS, len(said)) + 1):
            if terms(run := said[start:end]):
                runs.setdefault(stem("".join(run)), set()).update(range(start, end))
    return runs


def _mention(spellings: set[str], runs: dict[str, set[int]]) -> frozenset[int]:
    return frozenset(place for name in spellings for place in runs.get(name, ()))
