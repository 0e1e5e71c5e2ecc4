"""Arranges a client's methods in a tree of resources, and names both."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..casing import snake
from ..ir.operations import route
from .identifiers import Namespace, class_name, file_stem, identifier
from .names import CLIENT_RESERVED, Names, Parameters, given_name, repeated

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from ..ir.capabilities import Argument, Capability, KeyPart
    from ..ir.catalog import Catalog, Entity, Relation

Path = tuple[str, ...]
"""The attributes that lead from a client to a resource or a method."""


@dataclass
class ResourceNames:
    """`owner` is the entity that it is named for, if there is one.

    `capabilities` and `relations` give the names of its methods, the latter by entity and
    relation. `get` is the method that is also offered as `.get`.
    """

    path: Path
    owner: str | None = None
    stem: str = ""
    name: str = ""
    async_name: str = ""
    children: list[ResourceNames] = field(default_factory=list)
    capabilities: dict[str, str] = field(default_factory=dict)
    relations: dict[tuple[str, str], str] = field(default_factory=dict)
    get: str | None = None


class ResourceTree:
    """An entity's methods are on a resource of its name, unless `x-resource` moves them.

    `resources` has each resource that leads to a method, and `top` those of the client
    itself. `capabilities` and `relations` give the path of each method.
    """

    def __init__(self, catalog: Catalog, names: Names) -> None:
        self._catalog, entities = catalog, catalog["entities"]
        self.resources: dict[Path, ResourceNames] = {}
        self.top: list[ResourceNames] = []
        self.capabilities: dict[str, Path] = {}
        self.relations: dict[tuple[str, str], Path] = {}

        owners = [n for n in names.titles if "resource" not in entities[n]]
        attributes = Namespace().claim(
            {n: _wish_attribute(entities[n]) for n in owners}
        )
        placed: dict[Path, dict[str, list[Capability]]] = {}
        links: dict[Path, dict[str, list[Relation]]] = {}
        for name, entity in entities.items():
            if name not in names.titles:
                continue
            home = (
                _path(entity["resource"])
                if "resource" in entity
                else (attributes[name],)
            )
            for relation in (r for r in entity["relations"].values() if r["link"]):
                path = _path(relation["resource"]) if "resource" in relation else home
                links.setdefault(path, {}).setdefault(name, []).append(relation)
            for each in map(
                catalog["capabilities"].__getitem__, entity["capabilities"]
            ):
                path = _path(each["resource"]) if "resource" in each else home
                placed.setdefault(path, {}).setdefault(name, []).append(each)
        for path in (*placed, *links):
            self._add(path)
        for name, attribute in attributes.items():
            if resource := self.resources.get((attribute,)):
                resource.owner = name
        self._name_classes(names, owners)
        for path, resource in self.resources.items():
            self._name_methods(resource, placed.get(path, {}), links.get(path, {}))

    def _add(self, path: Path) -> ResourceNames:
        if path not in self.resources:
            siblings = self._add(path[:-1]).children if path[1:] else self.top
            siblings.append(self.resources.setdefault(path, ResourceNames(path)))
        return self.resources[path]

    def _name_classes(self, names: Names, owners: list[str]) -> None:
        """Entities have the first choice, so that moving a method renames none of theirs."""
        classes = Namespace(separator="")
        titles = {name: names.titles[name] for name in owners}
        own = classes.claim(
            {n: (t, class_name(t, "Resource")) for n, t in titles.items()}
        )
        awaited = classes.claim({n: (c, f"Async{c}") for n, c in own.items()})
        stems = Namespace((names.stems[name] for name in owners), caseless=True)
        for path, each in sorted(self.resources.items()):
            if each.owner is None:
                each.stem = stems.take(file_stem("_".join(path)))
                each.name = classes.take(class_name(*path, "Resource"))
                each.async_name = classes.take(f"Async{each.name}")
            else:
                each.stem, each.name = names.stems[each.owner], own[each.owner]
                each.async_name = awaited[each.owner]

    def _name_methods(
        self,
        resource: ResourceNames,
        capabilities: dict[str, list[Capability]],
        relations: dict[str, list[Relation]],
    ) -> None:
        """Nested resources have the first choice, and relations the last."""
        space = Namespace(child.path[-1] for child in resource.children)
        wishes: dict[str, tuple[str, str]] = {}
        for name, own in capabilities.items():
            wishes |= _wish_methods(self._catalog["entities"][name], own)
        resource.capabilities = space.claim(wishes)
        wanted = {}
        for entity, links in relations.items():
            for name, wish in _wish_relations(links, space).items():
                wanted[entity, name] = wish
        if len(relations) > 1:
            for entity, name in repeated(
                {key: wish[1] for key, wish in wanted.items()}
            ):
                if (
                    "resource"
                    not in self._catalog["entities"][entity]["relations"][name]
                ):
                    wanted[entity, name] = name, identifier(f"{entity}_{name}")
        resource.relations = space.claim(wanted)
        if resource.owner is not None and "get" not in space:
            default = self._catalog["entities"][resource.owner]["default_get"]
            resource.get = resource.capabilities.get(default or "")
        path = resource.path
        self.capabilities |= {n: (*path, m) for n, m in resource.capabilities.items()}
        self.relations |= {n: (*path, m) for n, m in resource.relations.items()}


def list_methods(catalog: Catalog) -> list[dict[str, Any]]:
    """Each method that is one capability, as `plasmkit methods --json` prints it."""
    paths = ResourceTree(catalog, Names(catalog)).capabilities
    methods: list[dict[str, Any]] = [
        {
            "name": ".".join(paths[name]),
            "route": route(capability),
            "arguments": _list_arguments(catalog, capability),
        }
        for name, capability in catalog["capabilities"].items()
    ]
    return sorted(methods, key=lambda method: method["name"].split("."))


def _list_arguments(catalog: Catalog, capability: Capability) -> list[dict[str, Any]]:
    key, arguments = capability["key"], capability["arguments"]
    names = Parameters(
        catalog["entities"][(key or capability)["entity"]], key, arguments
    )
    parts = key["parts"] if key else []
    given: list[tuple[KeyPart | Argument, str, bool]] = [
        *((part, names.parts[part["name"]], len(parts) == 1) for part in parts),
        *((each, names.arguments[each["name"]], False) for each in arguments),
    ]
    variables = re.findall(r"\{\+?(.*?)\}", route(capability) or "")
    order = {("path", name): variables.index(name) for name in variables}
    listed: list[dict[str, Any]] = [
        {
            "name": name,
            "in": each.get("location"),
            "wire": each.get("wire"),
            "positional": positional,
        }
        for each, name, positional in given
    ]
    return sorted(listed, key=lambda a: order.get((a["in"], a["wire"]), len(variables)))


def _path(steps: Sequence[str]) -> Path:
    return identifier(steps[0], CLIENT_RESERVED), *map(identifier, steps[1:])


def _wish_attribute(entity: Entity) -> tuple[str, str]:
    # Clients had resources called `request` before they had that method. Those stay.
    reserved = CLIENT_RESERVED if "shapes" in entity else CLIENT_RESERVED - {"request"}
    return given_name(entity), identifier(given_name(entity), reserved)


def _wish_methods(
    entity: Entity, capabilities: Sequence[Capability]
) -> dict[str, tuple[str, str]]:
    subjects = {snake(entity["name"]), snake(given_name(entity))}
    whole = {c["name"]: identifier(given_name(c)) for c in capabilities}
    wanted = whole | {
        c["name"]: identifier(_less_subject(snake(c["name"]), subjects))
        for c in capabilities
        if not c["code_name"]
    }
    # Going back to a whole name can clash with another's short one in turn.
    while clashing := [c for c in repeated(wanted) if wanted[c] != whole[c]]:
        wanted |= {c: whole[c] for c in clashing}
    return {c["name"]: (given_name(c), wanted[c["name"]]) for c in capabilities}


def _less_subject(name: str, subjects: Iterable[str]) -> str:
    """`name` without the longest leading words that name one of the subjects."""
    words = name.split("_")
    for count in range(len(words) - 1, 0, -1):
        if any(_names(words[:count], subject) for subject in subjects):
            return "_".join(words[count:])
    return name


def _names(words: Sequence[str], subject: str) -> bool:
    lead, parts = "_".join(words), subject.split("_")
    forms = (subject, "".join(parts), parts[-1])
    if any(lead in (form, f"{form}s") for form in forms):
        return True
    if len(parts) > 1:
        return lead == "".join(part[0] for part in parts)
    return len(lead) >= 4 and subject.startswith(lead)


def _wish_relations(
    relations: Sequence[Relation], capabilities: Namespace
) -> dict[str, tuple[str, str]]:
    wanted = {r["name"]: identifier(given_name(r)) for r in relations}
    whole = set(wanted.values())
    wishes = {}
    for relation in relations:
        name = wanted[relation["name"]]
        if relation["source"] == "field" and name.endswith("_id"):
            short = identifier(name.removesuffix("_id"))
            if short not in whole and short not in capabilities:
                name = short
        if name in capabilities:
            name = f"{name.rstrip('_')}_of"
        wishes[relation["name"]] = given_name(relation), name
    return wishes
