"""A value as the Python expression that an annotation takes for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from ...emit import hints
from ...emit.hints import Choices, Exported, Hint, Subscript, Symbol, Term
from ...emit.layout import Brackets, Piece
from ...emit.specs import Alias, Attribute, Brand, Class, Definition, Dictionary
from ...emit.text import literal
from ...values.attachment import Attachment
from .types import Definitions, is_required, plain

_PLAIN: dict[str, tuple[type, ...]] = {
    "Attachment": (Attachment,),
    "None": (type(None),),
    "bool": (bool,),
    "float": (int, float),
    "int": (int,),
    "PlainInt": (int,),
    "str": (str,),
    "PlainStr": (str,),
}


class Misfit(Exception):
    """The annotation does not take the value."""


class Literals:
    """`imports` gathers the names that the expressions use."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self.imports: set[Symbol] = set()

    def of(self, value: Any, hint: Hint) -> Piece:
        """The plainest spelling comes first: `7` before an id, a dict before a model."""
        terms = sorted(self._terms(hint, set()), key=self._ceremony)
        for term in terms:
            with suppress(Misfit):
                return self._spell(value, term)
        raise Misfit

    def anyhow(self, value: Any) -> Piece:
        match value:
            case str():
                return literal(value)
            case datetime():
                self.imports |= {Symbol("datetime", "UTC"), hints.DATETIME}
                numbers = ", ".join(map(str, value.utctimetuple()[:5]))
                return f"datetime({numbers}, tzinfo=UTC)"
            case date():
                self.imports.add(hints.DATE)
                return f"date({value.year}, {value.month}, {value.day})"
            case Attachment():
                self.imports.add(hints.ATTACHMENT)
                parts = map(literal, (value.media_type or "", value.file_name or ""))
                data = f"b{literal(value.data.decode('ascii'))}"
                return _brackets("Attachment(", [data, *parts], ")")
            case list():
                return _brackets("[", map(self.anyhow, value), "]")
            case dict():
                return _dict((key, self.anyhow(each)) for key, each in value.items())
        return repr(value)

    def _terms(self, hint: Hint, seen: set[Term]) -> Iterator[Term]:
        for term in plain(hint):
            found = self._definition(term)
            if not isinstance(found, Alias):
                yield term
            elif term not in seen:
                yield from self._terms(found.hint, seen | {term})

    def _definition(self, term: Term) -> Definition | None:
        return self._definitions[term.name] if isinstance(term, Exported) else None

    def _ceremony(self, term: Term) -> int:
        found = self._definition(term)
        return 0 if found is None else 1 if self._definitions.is_dict(found) else 2

    def _spell(self, value: Any, term: Term) -> Piece:
        match term, value:
            case Symbol(name="Any" | "JsonInput"), _:
                return self.anyhow(value)
            case Symbol(name="date" | "datetime" as name), str():
                with suppress(ValueError):
                    kind = date if name == "date" else datetime
                    return self.anyhow(kind.fromisoformat(value))
            case Symbol(name="date" | "datetime" as name), date():
                if name == "date" or isinstance(value, datetime):
                    return self.anyhow(value)
            case Symbol(name=name), _ if type(value) in _PLAIN.get(name, ()):
                return self.anyhow(value)
            case Choices(values, kind_name), _:
                if type(value).__name__ == kind_name and value in values:
                    return self.anyhow(value)
            case Subscript(hints.ITEMS | hints.LIST, [inner]), list():
                return _brackets("[", (self.of(each, inner) for each in value), "]")
            case Subscript(hints.MAPPING | hints.DICT, [_, inner]), dict():
                return _dict((key, self.of(each, inner)) for key, each in value.items())
            case Exported(name=name), _:
                return self._instance(value, self._definitions[name])
        raise Misfit

    def _instance(self, value: Any, type: Definition) -> Piece:
        head = f"models.{type.name}("
        if isinstance(type, Brand):
            return _brackets(head, [self.of(value, [type.plain])], ")")
        if not isinstance(type, Class | Dictionary) or not isinstance(value, dict):
            raise Misfit
        is_dict = self._definitions.is_dict(type)
        by_key: dict[str, Attribute] = {
            each.alias or each.name: each for each in self._definitions.attributes(type)
        }
        required = {key for key, each in by_key.items() if is_required(each)}
        if not required <= value.keys() <= by_key.keys():
            raise Misfit
        given = [(by_key[key], self.of(value[key], by_key[key].hint)) for key in value]
        if is_dict:
            return _dict((each.name, piece) for each, piece in given)
        return _brackets(head, (after(f"{a.name}=", piece) for a, piece in given), ")")


def after(head: str, piece: Piece) -> Piece:
    if isinstance(piece, Brackets):
        return piece._replace(head=head + piece.head)
    return f"{head}{piece}"


def _brackets(head: str, items: Iterable[Piece], tail: str) -> Piece:
    return Brackets(head, list(items), tail, "spread")


def _dict(entries: Iterable[tuple[str, Piece]]) -> Piece:
    return _brackets("{", (after(f"{literal(k)}: ", v) for k, v in entries), "}")
