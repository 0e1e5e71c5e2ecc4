"""Spells program shapes in names or in symbols, and defines the `v#` and `p#` it uses."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..ir.json_types import innermost
from . import cells
from .cells import TableRow, joined
from .symbols import (
    SymbolKey,
    every_name,
    has_own_rows,
    members_of,
    method_key,
    name_key,
    relation_key,
    type_key,
)
from .type_text import MAX_NOTE_LENGTH, default_note, describe_type, note

if TYPE_CHECKING:
    from ..ir.capabilities import Argument, Capability
    from ..ir.catalog import Catalog
    from ..ir.types import Member, UnionType, ValueType
    from ..lang.scope import EntityId
    from ..lang.surface import Surface
    from .symbols import Named


class Snippet(NamedTuple):
    """Part of a program, with the type of each `$` in it."""

    text: str
    blanks: tuple[ValueType, ...] = ()

    def within(self, before: str, after: str = "") -> Snippet:
        return Snippet(before + self.text + after, self.blanks)


def chain(shapes: Iterable[Snippet], between: str = "") -> Snippet:
    given = [shape for shape in shapes if shape.text]
    blanks = tuple(blank for shape in given for blank in shape.blanks)
    return Snippet(between.join(shape.text for shape in given), blanks)


class Spelling:
    """Writes the parts of a program's shape with one catalog's names."""

    def __init__(self, catalog: Catalog, symbols: Mapping[SymbolKey, str]) -> None:
        self.catalog, self.id, self.symbols = catalog, catalog["id"], symbols

    def name(self, named: Named) -> str:
        return cells.in_shape(cells.name(named["name"]))

    def method(self, surface: Surface, capability: Capability) -> str:
        return cells.in_shape(cells.method(surface.method_name(capability)))

    def relation(self, entity: EntityId, name: str) -> str:
        return cells.in_shape(cells.name(name))

    def blank(self, type: ValueType) -> Snippet:
        """A value to fill in. A reference is its key, which needs no other entity."""
        if type["type"] != "ref" or not type["parts"]:
            return Snippet("$", (type,))
        fields = self.catalog["entities"][type["target"]]["fields"]
        parts = (
            Snippet(f"{cells.in_shape(cells.name(part))}=$", (fields[part]["type"],))
            for part in type["parts"]
        )
        return chain(parts, ",").within("{", "}")

    def pairs(self, names: Iterable[Named]) -> Snippet:
        each = (self.blank(n["type"]).within(f"{self.name(n)}=") for n in names)
        return chain(each, ",")

    def required(self, inputs: Sequence[Argument | Member]) -> Snippet:
        return self.pairs(given for given in inputs if given["required"])


class Glossary(Spelling):
    """Writes symbols in place of names, and remembers them so that each is defined once.

    A description stands on the `v#` or `p#` only if all its uses in the catalog agree,
    so that a definition is true, and the same, whichever entities are exposed.
    """

    def __init__(self, catalog: Catalog, symbols: Mapping[SymbolKey, str]) -> None:
        super().__init__(catalog, symbols)
        self._defined: set[str] = set()
        self._names: list[tuple[str, Named]] = []
        self._types: list[tuple[str, ValueType]] = []
        notes: dict[SymbolKey, set[str]] = defaultdict(set)
        for named in every_name(catalog):
            said = self._note(named)
            notes[name_key(self.id, named)].add(said)
            if "name" in named["type"]:
                notes[type_key(self.id, named["type"])].add(said)
        self._agreed = {
            need: next(iter(all)) for need, all in notes.items() if len(all) == 1
        }

    def name(self, named: Named) -> str:
        symbol = self.symbols[name_key(self.id, named)]
        if symbol not in self._defined:
            self._defined.add(symbol)
            self._names.append((symbol, named))
        return symbol

    def method(self, surface: Surface, capability: Capability) -> str:
        return self.symbols[method_key(self.id, capability)]

    def relation(self, entity: EntityId, name: str) -> str:
        return self.symbols[relation_key(entity, name)]

    def _note(self, named: Named) -> str:
        types = self.catalog["types"]
        notes = default_note(named, types), note(named, types)
        return "; ".join(filter(None, notes))

    def optional(self, inputs: Sequence[Argument | Member]) -> str:
        names = ",".join(self.name(given) for given in inputs if not given["required"])
        return names and f"optional params: {names}"

    def notes(self, names: Iterable[Named]) -> list[str]:
        """The descriptions of these uses that their definitions do not give."""
        return [
            f"{self.name(named)}: {said}"
            for named in names
            if name_key(self.id, named) not in self._agreed
            and (said := self._note(named))
        ]

    def definitions(self, entity: EntityId) -> list[TableRow]:
        """The rows for what was first written since the last call: `v#`, then `p#`."""
        types: dict[str, list[TableRow]] = {}
        names: dict[str, list[TableRow]] = {}
        # Defining an object or a union writes its members, which need defining in turn.
        while self._names or self._types:
            if self._types:
                symbol, type = self._types.pop()
                types[symbol] = list(self._define(entity, symbol, type))
                continue
            symbol, named = self._names.pop()
            on_type = type_key(self.id, named["type"]) in self._agreed
            said = "" if on_type else self._agreed.get(name_key(self.id, named), "")
            meaning = [self._type(named["type"]), cells.name(named["name"]), said]
            names[symbol] = [TableRow(symbol, joined(meaning), "name", entity)]
        return [
            row
            for group in (types, names)
            for symbol in sorted(group, key=lambda symbol: int(symbol[1:]))
            for row in group[symbol]
        ]

    def _type(self, type: ValueType) -> str:
        symbol = self.symbols[type_key(self.id, type)]
        if symbol not in self._defined:
            self._defined.add(symbol)
            self._types.append((symbol, type))
        return symbol

    def _define(
        self, entity: EntityId, symbol: str, type: ValueType
    ) -> Iterator[TableRow]:
        inner, variants = innermost(type), []
        apart = inner is not type and has_own_rows(inner)
        meaning = describe_type(self.catalog, type, self._type(inner) if apart else "")
        if type["type"] == "object" and has_own_rows(type):
            members = type["members"]
            meaning += [
                f"{{{self.required(members).text}}}",
                self.optional(members),
                "also takes any name=value" if type["open"] else "",
                *self.notes(members),
            ]
        elif type["type"] == "union" and has_own_rows(type):
            variants = list(self._variants(entity, symbol, type))
            meaning.append(" | ".join(head for head, _ in variants))
        meaning.append(self._agreed.get(type_key(self.id, type), ""))
        yield TableRow(symbol, joined(meaning), "type", entity)
        yield from (row for _, row in variants)

    def _variants(
        self, entity: EntityId, symbol: str, type: UnionType
    ) -> Iterator[tuple[str, TableRow]]:
        """How each variant is told apart, and its row."""
        uses = Counter(variant.get("constructor") for variant in type["variants"])
        for variant in type["variants"]:
            members, head = members_of(variant), variant.get("constructor")
            pairs = self.required(members)
            if head and uses[head] == 1:
                shape = pairs.within(f"{head}{{", "}")
            else:
                tag = variant["tags"][0]
                value = cells.quoted(tag) if isinstance(tag, str) else str(tag).lower()
                pair = cells.in_shape(f"{cells.name(variant['tag_field'])}={value}")
                head = f"{{{pair}}}"
                shape = chain([Snippet(pair), pairs], ",").within("{", "}")
            meaning = [
                f"variant of {symbol}",
                cells.word(variant["name"]),
                self.optional(members),
                cells.prose(variant["description"], MAX_NOTE_LENGTH),
                *self.notes(members),
            ]
            subject, blanks = variant["name"], shape.blanks
            yield head, TableRow(
                shape.text, joined(meaning), "variant", entity, subject, blanks
            )
