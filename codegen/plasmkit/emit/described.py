"""Types that are described in JSON Schema, for datamodel-code-generator to write."""

from __future__ import annotations

import json
from collections.abc import Callable

from ..ir.types import Json
from .hints import Described, Exported, Hint, Subscript, Symbol, either
from .specs import Alias, Brand, Definition, Types


class Describer:
    """Makes one `Described`. Our own types are numbered, so that many come out alike."""

    def __init__(self) -> None:
        self._types: dict[Symbol | Exported, int] = {}

    def custom(self, type: Symbol | Exported) -> Json:
        number = self._types.setdefault(type, len(self._types))
        return {"type": "string", "customTypePath": f"custom.T{number}"}

    def finish(self, schema: Json, *, optional: bool = False) -> Described:
        return Described(json.dumps(schema), optional, tuple(self._types))


def described_in(types: Types) -> list[Described]:
    found: list[Described] = []

    def note(described: Described) -> Hint:
        found.append(described)
        return []

    complete(types, note)
    return found


def complete(types: Types, write: Callable[[Described], Hint]) -> Types:
    """The module with each described type replaced by what `write` makes of it."""

    def hint(given: Hint) -> Hint:
        terms: Hint = []
        for term in given:
            if isinstance(term, Subscript):
                terms.append(Subscript(term.base, [*map(hint, term.arguments)]))
            else:
                terms += write(term) if isinstance(term, Described) else [term]
        return either(terms)

    def definition(given: Definition) -> Definition:
        if isinstance(given, Brand):
            return given
        if isinstance(given, Alias):
            return given._replace(hint=hint(given.hint))
        attributes = [each._replace(hint=hint(each.hint)) for each in given.attributes]
        return given._replace(attributes=attributes)

    return types._replace(definitions=[*map(definition, types.definitions)])
