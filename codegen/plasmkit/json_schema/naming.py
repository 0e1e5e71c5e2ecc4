"""Names each type that has no name of its own for its place, such as `Pet.owner`.

Generated models are named from these words, so a change here renames users' classes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..casing import snake
from .cases import Case, Cases, Site
from .index import SHARED, UNIONS, Index, Pointer
from .unions import Unions

if TYPE_CHECKING:
    from ..ir.types import Origin

_WORDS = {"items": "item", "additionalProperties": "value"}
_WORDS_BEFORE_A_STEP = {"prefixItems": "item", "patternProperties": "value"}
_COMBINATORS = {"allOf", *UNIONS, "dependentSchemas"}
_DEFINITIONS = ("$defs", "definitions")
_MAX_TITLE_WORDS, _MAX_MEMBERS = 5, 3


class Definition(NamedTuple):
    """An entry of `types`: a model, known by its home and parts, or else a whole site."""

    site: Site
    parts: tuple[Pointer, ...] = ()


class Naming:
    """`roots` has the words for each whole schema that is not shared."""

    def __init__(self, index: Index, cases: Cases, unions: Unions) -> None:
        self.roots: dict[Pointer, Sequence[str]] = {}
        self._index = index
        self._cases = cases
        self._unions = unions
        self._labels: dict[Site, dict[Definition, str]] = {}
        self._branches: dict[tuple[Pointer, int], dict[Pointer, list[str]]] = {}
        self._taken: Counter[str] = Counter()

    def origin(self, definition: Definition) -> Origin:
        site, pointer = definition.site, definition.site[-1]
        label = self._labels_at(site).get(definition) if definition.parts else None
        origin: Origin = {
            "root": self.roots.get(pointer[:2], pointer[1:])[0],
            "words": [*self._words(pointer), *([label] if label else [])],
        }
        if site == ((SHARED, pointer[1]),) and label is None:
            origin["schema"] = pointer[1]
        for each in _alternatives_in(definition) if label else site:
            if title := self._index.nodes[each].get("title"):
                origin["title"] = title
                break
        return origin

    def claim(self, origin: Origin) -> str:
        """A key for `types` that nothing else has."""
        if "schema" in origin:
            return origin["schema"]
        name = wish = ".".join(origin["words"])
        while name in self._taken or (SHARED, name) in self._index.nodes:
            self._taken[wish] += 1
            name = f"{wish}#{self._taken[wish]}"
        self._taken[name] = 1
        return name

    def _words(self, pointer: Pointer) -> list[str]:
        site, at = pointer[:2], 2
        found = list(self.roots.get(site, site[1:]))
        if site[0] == SHARED and isinstance(
            own_name := self._index.nodes[site].get("x-name"), str
        ):
            found = [own_name]
        while at < len(pointer):
            keyword = pointer[at]
            if keyword in _DEFINITIONS:
                found, at = [pointer[at + 1]], at + 2
            elif keyword == "properties":
                found.append(pointer[at + 1])
                at += 2
            elif keyword in _WORDS_BEFORE_A_STEP:
                found, at = [*found, _WORDS_BEFORE_A_STEP[keyword]], at + 2
            elif keyword in _COMBINATORS:
                at += 2
                own = self._labels_by_branch(site, at).get(pointer[:at], [])
                if keyword in UNIONS and len(own) == 1 and own != found[-1:]:
                    found += own
                continue
            else:
                found, at = [*found, _WORDS.get(keyword, keyword)], at + 1
            site = pointer[:at]
        return found

    def _labels_by_branch(self, at: Pointer, steps: int) -> dict[Pointer, list[str]]:
        """The labels of a schema's models, by the first steps to each of their parts."""
        if (at, steps) not in self._branches:
            found: dict[Pointer, list[str]] = {}
            for model, label in self._labels_at((at,)).items():
                for branch in {part[:steps] for part in model.parts}:
                    found.setdefault(branch, []).append(label)
            self._branches[at, steps] = found
        return self._branches[at, steps]

    def _labels_at(self, site: Site) -> dict[Definition, str]:
        """The word that tells apart each model that shares its site with other types."""
        if (labels := self._labels.get(site)) is None:
            labels = self._labels[site] = self._label(site)
        return labels

    def _label(self, site: Site) -> dict[Definition, str]:
        cases = self._cases.solid(site)
        if len(cases) < 2:
            return {}
        models = {
            Definition(case.home, case.parts): case for case in cases if case.home
        }
        if len(models) < 2 and not (
            _has_name(site) or self._unions.needs_name(self._unions.groups(site, cases))
        ):
            return {}
        bases = {
            model: [part[1] for part in model.parts if part[:2] != model.site[-1][:2]]
            for model in models
        }
        tags = {
            model: [
                listed[0]
                for name in self._cases.members(case)
                if len(listed := self._cases.listed(case, name)) == 1
                and isinstance(listed[0], str)
            ]
            for model, case in models.items()
        }
        base_uses, tag_uses = (
            Counter(word for each in words.values() for word in set(each))
            for words in (bases, tags)
        )
        labels, unnamed = {}, []
        for number, model in enumerate(models, 1):
            if model.site == site:
                own = [name for name in reversed(bases[model]) if base_uses[name] == 1]
                own += [tag for tag in tags[model] if tag_uses[tag] == 1]
                fallback = f"option {number}" if len(models) > 1 else "object"
                labels[model] = own[0] if own else fallback
                unnamed += [model] * (not own and len(models) > 1)
        # Hand-written catalogs keep the numbers, which their users' programs spell.
        for model in unnamed if self._index.openapi else ():
            taken = {snake(label) for label in labels.values()}
            wishes = self._descriptions(model, models)
            labels[model] = next(
                (each for each in wishes if snake(each) not in taken), labels[model]
            )
        return labels

    def _descriptions(
        self, model: Definition, models: Mapping[Definition, Case]
    ) -> Iterator[str]:
        """Words that tell a variant from the others of its union, the best first."""
        case, others = models[model], [c for m, c in models.items() if m != model]
        titles = [self._title(each) for each in models]
        title = self._title(model)
        if titles.count(title) == 1 and 0 < len(title.split()) <= _MAX_TITLE_WORDS:
            yield title
        has, needs = [*self._cases.members(case)], self._required(case)
        has.sort(key=lambda name: name not in needs)
        theirs = [self._cases.members(other).keys() for other in others]
        their_needs = [self._required(other) for other in others]
        for name in (each for each in has if all(each in t for t in theirs)):
            listed = {v for other in others for v in self._cases.listed(other, name)}
            own = self._cases.listed(case, name)
            if len(own) == 1 and listed and own[0] not in listed:
                yield f"{name} {own[0]}"
        yield from (f"with {n}" for n in has if not any(n in t for t in theirs))
        yield from (f"with {n}" for n in needs if not any(n in t for t in their_needs))
        for name in has:
            kind = self._kind(case, name)
            if kind and all(kind != self._kind(other, name) for other in others):
                yield f"with {name} {kind}"
        if all({*has} < {*each} for each in theirs):
            yield "basic"
        telling = [n for n in needs if not all(n in each for each in their_needs)]
        telling += [
            n for n in has if not all(n in t for t in theirs) and n not in telling
        ]
        for count in range(1, min(len(telling), _MAX_MEMBERS) + 1):
            if count == len(telling) or not any(
                {*telling[:count]} <= t for t in theirs
            ):
                yield f"with {' and '.join(telling[:count])}"
        yield from (f"without {n}" for each in theirs for n in each if n not in has)
        yield from (f"with {name}" for name in telling)
        lax = (name for each in their_needs for name in each if name not in needs)
        yield from (f"with optional {name}" for name in lax)

    def _title(self, model: Definition) -> str:
        titles = (self._index.nodes[p].get("title") for p in _alternatives_in(model))
        return str(next(filter(None, titles), ""))

    def _required(self, case: Case) -> list[str]:
        nodes = (self._index.nodes[part] for part in case.parts)
        return [*dict.fromkeys(n for node in nodes for n in node.get("required", ()))]

    def _kind(self, case: Case, member: str) -> str:
        """What a member holds: the name of a shared schema, or else a JSON type."""
        site = self._cases.members(case).get(member, ())
        if len(targets := self._cases.references(site)) == 1 and _has_name((*targets,)):
            return targets[0][-1]
        kinds = {each.kind for each in self._cases.solid(site)} if site else set()
        items = tuple((*p, "items") for p in site if "items" in self._index.nodes[p])
        if items and len(inner := {c.kind for c in self._cases.solid(items)}) == 1:
            kinds = {f"{inner.pop()} array".strip()}
        return " or ".join(sorted(kinds))


def _has_name(site: Site) -> bool:
    pointer = site[0]
    is_shared = len(pointer) == 2 and pointer[0] == SHARED
    return len(site) == 1 and (is_shared or pointer[-2] in _DEFINITIONS)


def _alternatives_in(model: Definition) -> list[Pointer]:
    """The parts of a model that are written as alternatives at its site."""
    return [
        part
        for part in model.parts
        for pointer in model.site
        if part[: len(pointer)] == pointer and set(part[len(pointer) :]) & {*UNIONS}
    ]
