"""The catalogs, entities and symbols that a program is allowed to name."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .surface import Surface

if TYPE_CHECKING:
    from ..ir.capabilities import Capability
    from ..ir.catalog import Catalog

EntityId: TypeAlias = tuple[str, str]
"""A catalog's id and the name of an entity in it."""


class Symbols(NamedTuple):
    """What each symbol stands for, keyed as it is written: `e1`, `m7`, `p12`, `r2`.

    An entity is (catalog id, entity), a method (catalog id, capability), a name the
    catalog's name of a field or argument, and a relation (catalog id, entity, relation).
    All are accepted. Plans and errors write `m#`, `p#` and `r#` only if they were `taught`.
    """

    entities: Mapping[str, EntityId] = MappingProxyType({})
    methods: Mapping[str, tuple[str, str]] = MappingProxyType({})
    names: Mapping[str, str] = MappingProxyType({})
    relations: Mapping[str, tuple[str, str, str]] = MappingProxyType({})
    taught: bool = False


class Scope:
    """Catalogs with distinct ids, of which programs may use the `exposed` entities.

    By default all are exposed. Corrections are written in the `symbols`. A scope keeps
    what it learns of its catalogs, so use one for many programs and change nothing that
    it was given. It reads an entity or capability only once a program needs it.
    """

    unlisted_members = False
    """Whether a path may name, without quotes, a member that its object does not list."""

    def __init__(
        self,
        catalogs: Iterable[Catalog],
        symbols: Symbols | None = None,
        exposed: Collection[EntityId] | None = None,
    ) -> None:
        given = list(catalogs)
        self.catalogs = {catalog["id"]: catalog for catalog in given}
        if len(self.catalogs) != len(given):
            raise ValueError("two catalogs of one scope have the same id")
        self.symbols = symbols or Symbols()
        self._exposed = None if exposed is None else frozenset(exposed)
        self._surfaces: dict[EntityId, Surface] = {}

    @staticmethod
    def of_client(*catalogs: Catalog) -> Scope:
        """A generated client's scope, whose `e#` are its own.

        They number the entities that have capabilities, by name, and after those any
        other whose key a capability takes. Each further catalog's go on from the
        one before. Corrections use the catalogs' names.
        """
        return _ClientScope(catalogs)

    @property
    def entity_symbols(self) -> Mapping[str, EntityId]:
        return self.symbols.entities

    def symbol_of(self, entity: EntityId) -> str | None:
        return self._symbols_by_entity.get(entity)

    def surface(self, entity: EntityId) -> Surface:
        if entity not in self._surfaces:
            self._surfaces[entity] = Surface(self.catalogs[entity[0]], entity[1])
        return self._surfaces[entity]

    def capability(self, catalog: str, name: str) -> Capability:
        return self.catalogs[catalog]["capabilities"][name]

    def exposes(self, entity: EntityId) -> bool:
        catalog = self.catalogs.get(entity[0])
        if catalog is None or entity[1] not in catalog["entities"]:
            return False
        if self._exposed is not None:
            return entity in self._exposed
        # The entity that stands for a reply's rows has no name of the author's.
        return "derived" not in catalog["entities"][entity[1]]

    def exposing(self, more: Iterable[EntityId]) -> Scope:
        """This scope as it would be with further entities."""
        return Scope(self.catalogs.values(), self.symbols, {*self.entities(), *more})

    def hidden_named(self, name: str) -> EntityId | None:
        """An entity of this name that a session could add, if there is just one."""
        found = Scope(self.catalogs.values()).entities_named(name)
        return found[0] if len(found) == 1 and not self.exposes(found[0]) else None

    def entities(self) -> Iterator[EntityId]:
        """Every exposed entity."""
        for id, catalog in self.catalogs.items():
            yield from filter(self.exposes, ((id, e) for e in catalog["entities"]))

    def entities_named(self, name: str) -> list[EntityId]:
        """The exposed entities with this name, or if there is none, this alias."""
        named = [(id, name) for id in self.catalogs if self.exposes((id, name))]
        return named or self._aliases.get(name, [])

    @cached_property
    def _aliases(self) -> dict[str, list[EntityId]]:
        aliases: dict[str, list[EntityId]] = {}
        for entity in self.entities():
            for alias in set(self.surface(entity).entity["aliases"]):
                aliases.setdefault(alias, []).append(entity)
        return aliases

    @cached_property
    def _symbols_by_entity(self) -> dict[EntityId, str]:
        return {entity: symbol for symbol, entity in self.entity_symbols.items()}


class _ClientScope(Scope):
    @property
    def entity_symbols(self) -> Mapping[str, EntityId]:
        return self._numbering

    @cached_property
    def _numbering(self) -> dict[str, EntityId]:
        entities: list[EntityId] = []
        for id, catalog in self.catalogs.items():
            capabilities = list(catalog["capabilities"].values())
            owners = {capability["entity"] for capability in capabilities}
            receivers = {key["entity"] for c in capabilities if (key := c["key"])}
            entities += ((id, e) for e in sorted(owners) + sorted(receivers - owners))
        return {f"e{number}": entity for number, entity in enumerate(entities, 1)}
