"""All that a caller can name in a generated client, taken from the emitter's own account."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...emit import names as naming
from ...emit.hints import Exported, Hint, Subscript
from ...emit.package import describe_package, with_hints
from ...emit.render import result_hint
from ...emit.specs import (
    Alias,
    Attribute,
    Brand,
    Class,
    Definition,
    Programs,
    Resource,
    Signature,
    Types,
)
from ...ir.catalog import Catalog
from ...ir.entities import Entity


class Call(NamedTuple):
    """A method. `source` is `capability`, `relation` or `program`, then its names there."""

    source: tuple[str, ...]
    forms: list[Signature]
    result: Hint
    doc: str
    is_alias: bool = False


class Surface:
    """`calls` are by symbol, and `types` and `rows` by their name in `models`."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        description = describe_package(catalog)
        self._names = description.names
        self.rows = {m: catalog["entities"][e] for e, m in self._names.models.items()}
        self.calls: dict[str, Call] = {}
        self.types: dict[str, Definition] = {}
        for spec in with_hints(description.specs).values():
            if isinstance(spec, Types):
                self.types |= {each.name: each for each in spec.definitions}
            elif isinstance(spec, Resource):
                self._add_resource(spec)
            elif isinstance(spec, Programs):
                for each in spec.methods:
                    forms, source = [Signature(None, each.keywords)], each.program
                    call = Call(("program", source), forms, each.result, each.doc)
                    self.calls[f"client.programs.{each.name}"] = call
        self.symbols = {c.source: s for s, c in self.calls.items() if not c.is_alias}
        results = [name for c in self.calls.values() for name in _named(c.result)]
        self.read = self._reachable([*self.rows, *results])
        """The types that a caller is given. It only builds the others."""

    def _add_resource(self, spec: Resource) -> None:
        entity = self.catalog["entities"][spec.entity]
        own = naming.Methods(self.catalog, entity)
        sources: dict[str, tuple[str, ...]] = {
            **{method: ("capability", n) for n, method in own.capabilities.items()},
            **{m: ("relation", spec.entity, n) for n, m in own.relations.items()},
        }
        prefix = f"client.{self._names.attributes[spec.entity]}"
        for method in spec.methods:
            forms = method.overloads or [method.signature]
            result = result_hint(method, is_async=False)
            call = Call(sources[method.name], forms, result, method.doc)
            self.calls[f"{prefix}.{method.name}"] = call
            if method.name == spec.get:
                self.calls[f"{prefix}.get"] = call._replace(is_alias=True)

    def attributes(self, name: str) -> dict[str, Attribute]:
        """Those of a class, inherited ones included."""
        found: dict[str, Attribute] = {}
        for each in reversed(self.ancestry(name)):
            definition = self.types[each]
            if not isinstance(definition, Alias | Brand):
                found |= {
                    attribute.name: attribute for attribute in definition.attributes
                }
        return found

    def ancestry(self, name: str) -> list[str]:
        names = [name]
        while isinstance(each := self.types[names[-1]], Class):
            if not isinstance(each.base, Exported):
                break
            names.append(each.base.name)
        return names

    def fields(self, entity: Entity) -> dict[str, str]:
        """A row's fields, by attribute."""
        return {python: name for name, python in naming.fields(entity).items()}

    def keywords(self, name: str) -> dict[str, str]:
        """The Python name of each key part and argument of a capability."""
        capability = self.catalog["capabilities"][name]
        key = capability["key"]
        entity = self.catalog["entities"][(key or capability)["entity"]]
        names = naming.Parameters(entity, key, capability["arguments"])
        is_positional = len(names.parts) == 1
        parts = {p: "<key>" if is_positional else k for p, k in names.parts.items()}
        return parts | names.arguments

    def _reachable(self, waiting: list[str]) -> set[str]:
        seen = set()
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            definition = self.types[name]
            hints = [each.hint for each in self.attributes(name).values()]
            hints += [definition.hint] if isinstance(definition, Alias) else []
            waiting += self.ancestry(name) + [n for hint in hints for n in _named(hint)]
        return seen


def _named(hint: Hint) -> Iterator[str]:
    for term in hint:
        if isinstance(term, Exported):
            yield term.name
        elif isinstance(term, Subscript):
            for argument in term.arguments:
                yield from _named(argument)
