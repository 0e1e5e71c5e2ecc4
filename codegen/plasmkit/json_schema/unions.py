"""Groups the cases of a site into the variants of a union, and finds the union's tag."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from .cases import CONTAINERS, Case, Cases, Site
from .index import Index, Pointer, steps


class Group(NamedTuple):
    """The cases of one variant. `alias` is the schema that they are, if it has a name."""

    alias: Pointer | None
    cases: list[Case]


class Tag(NamedTuple):
    """`declared` says that a `discriminator` gave the values, and not the member's type."""

    field: str
    values: list[str | int]
    declared: bool = False


class Unions:
    def __init__(self, index: Index, cases: Cases) -> None:
        self._index = index
        self._cases = cases
        self._mappings: dict[Pointer, dict[str, list[str | int]]] = {}

    def groups(self, site: Site, cases: list[Case]) -> list[Group]:
        """A list of choices, a container or a union that the site refers to stays one."""
        if len(cases) == 1 and cases[0].home:
            return [Group(None, [*cases])]
        if not (references := self._cases.references(site)) and len(cases) == 1:
            return [Group(None, [*cases])]
        aliases: dict[Case, Pointer] = {}
        allowed: set[Case] = set()
        for pointer in references:
            theirs = self._cases.solid((pointer,))
            is_model = len(theirs) == 1 and theirs[0].home
            if is_model or not any(c.choices or c.kind in CONTAINERS for c in theirs):
                continue
            if len(references) == 1 and theirs == cases:
                return [Group(pointer, [*cases])]
            if (allowed := allowed or set(cases)).issuperset(theirs):
                aliases = dict.fromkeys(theirs, pointer) | aliases
        found: dict[object, Group] = {}
        for case in cases:
            alias = aliases.get(case) if aliases else None
            only_choices = case.choices and not (case.schemas or case.tests)
            key = alias or (case.kind if only_choices else case)
            found.setdefault(key, Group(alias, [])).cases.append(case)
        return list(found.values())

    def needs_name(self, groups: list[Group]) -> bool:
        """Whether a union is too much to write out wherever it is used."""
        if len(groups) < 2:
            return False
        return sum(bool(g.alias) or g.cases[0].kind in CONTAINERS for g in groups) > 1

    def nested(self, groups: list[Group]) -> list[list[Group]]:
        """The groups, with those of an inner union together if it has rules of its own.

        Flattened, its `oneOf` would be lost, and its tags would speak for its neighbours.
        """
        by_branch: dict[object, list[Group]] = {}
        for number, group in enumerate(groups):
            outermost = {case.branches[:1] for case in group.cases}
            key = outermost.pop() if len(outermost) == 1 else ()
            by_branch.setdefault(key or number, []).append(group)
        apart = [[group] for group in groups]
        if len(by_branch) in (1, len(groups)) or self.is_exclusive(groups):
            return apart
        tags = self.tags(groups)
        is_partly_tagged = any(tags) and any(
            tag is None and any(case.kind == "object" for case in group.cases)
            for group, tag in zip(groups, tags, strict=True)
        )
        if is_partly_tagged or any(map(self.is_exclusive, by_branch.values())):
            return list(by_branch.values())
        return apart

    def is_exclusive(self, groups: list[Group]) -> bool:
        """Whether the variants part ways at `oneOf`s alone."""
        if self._index.openapi:  # There, alternatives overlap more often than not.
            return False
        taken: dict[Pointer, set[Pointer]] = {}
        for group in groups:
            for branch in group.cases[0].branches:
                taken.setdefault(branch[:-1], set()).add(branch)
        forks = {union[-1] for union, branches in taken.items() if len(branches) > 1}
        return forks == {"oneOf"}

    def tags(self, groups: list[Group]) -> list[Tag | None]:
        """The tag of each variant, by a `discriminator` or by members that list values."""
        found = [self._discriminated(group) for group in groups]
        if any(found):
            return found
        objects = [
            [c for c in group.cases if c.kind in ("object", "")] for group in groups
        ]
        if sum(map(bool, objects)) < 2:
            return found
        first = next(filter(None, objects))[0]
        shared: list[Tag | None] | None = None
        for name in self._cases.members(first):
            lists = [self._listed(cases, name) for cases in objects]
            if not all(
                values for values, cases in zip(lists, objects, strict=True) if cases
            ):
                continue
            tags = [Tag(name, values) if values else None for values in lists]
            values = [value for each in lists for value in each]
            if len(set(values)) == len(values):
                return tags
            if not shared and max(map(len, lists)) == 1 and len(set(values)) > 1:
                shared = tags
        return shared or found

    def _listed(self, cases: list[Case], name: str) -> list[str | int]:
        lists = [self._cases.listed(case, name) for case in cases]
        return [*dict.fromkeys(v for each in lists for v in each)] if all(lists) else []

    def _discriminated(self, group: Group) -> Tag | None:
        objects = [case for case in group.cases if case.kind == "object"]
        for branch, field in self._discriminators(objects):
            target = self._index.targets.get(branch)
            listed = self._listed(objects, field)
            site = self._cases.members(objects[0]).get(field)
            kinds = {case.kind for case in self._cases.solid(site)} if site else {""}
            is_text = not kinds <= {"integer", "number", "boolean"}
            if target and (mapped := self._mapping(branch[:-2]).get(target[-1])):
                return Tag(field, mapped if is_text else [*map(_parsed, mapped)], True)
            if target and is_text and (not listed or target[-1] in listed):
                return Tag(field, [target[-1]], True)
            if listed:
                return Tag(field, listed)
        return None

    def _discriminators(self, cases: list[Case]) -> Iterator[tuple[Pointer, str]]:
        """The alternatives that all the cases came by, of unions that name their tag."""
        for branch in cases[0].branches if cases else ():
            rule = self._index.nodes[branch[:-2]].get("discriminator")
            field = rule.get("propertyName") if isinstance(rule, dict) else None
            if isinstance(field, str) and all(branch in c.branches for c in cases):
                yield branch, field

    def _mapping(self, union: Pointer) -> dict[str, list[str | int]]:
        """A discriminator's tags, by the last step of the reference that they map to."""
        if union not in self._mappings:
            found = self._mappings[union] = {}
            mapping = self._index.nodes[union]["discriminator"].get("mapping")
            for tag, target in mapping.items() if isinstance(mapping, dict) else ():
                if isinstance(target, str):
                    found.setdefault(steps("/" + target)[-1], []).append(tag)
        return self._mappings[union]


def _parsed(tag: str | int) -> str | int:
    """A key of a `mapping` is text, also where the tag is a number or a boolean."""
    is_json = re.fullmatch("true|false|0|-?[1-9][0-9]{0,18}", str(tag))
    return json.loads(str(tag)) if is_json else tag
