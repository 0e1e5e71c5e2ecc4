"""The types of a package's `models`, and how the reference describes each."""

from __future__ import annotations

from collections.abc import Iterable

from ...emit import hints
from ...emit.hints import Exported, Hint, Subscript, either
from ...emit.source import Source
from ...emit.specs import Alias, Attribute, Brand, Class, Definition, Dictionary, Types
from .markdown import code, inline, prose, table

_MARKS = ("NotRequired", "Nullable", "OneOf", "Unchecked")


class Definitions(dict[str, Definition]):
    """By name."""

    def __init__(self, modules: Iterable[Types]) -> None:
        super().__init__((d.name, d) for each in modules for d in each.definitions)

    def attributes(self, type: Class | Dictionary) -> list[Attribute]:
        """With those that it inherits."""
        base = self._base(type)
        return [*(self.attributes(base) if base else ()), *type.attributes]

    def is_dict(self, type: Definition) -> bool:
        if base := self._base(type):
            return self.is_dict(base)
        if isinstance(type, Class):
            return type.base == hints.TYPED_DICT
        return isinstance(type, Dictionary)

    def describe(self, type: Definition) -> list[str]:
        """Blocks of Markdown."""
        doc = "" if isinstance(type, Dictionary) else prose(type.doc)
        if isinstance(type, Brand):
            return [doc, f"At run time it is a plain {code(type.plain.name)}."]
        if isinstance(type, Alias):
            return [doc, f"Another name for {_written(type.hint)}."]
        is_dict, attributes = self.is_dict(type), self.attributes(type)
        rows = [
            (
                code(each.name),
                _written(each.hint),
                "yes" if is_required(each) else "no",
                code(each.alias) if each.alias else "",
                inline(each.doc),
            )
            for each in attributes
        ]
        first = "Key" if is_dict else "Field"
        header = first, "Type", "Required", "In the catalog", "Description"
        kind = "A `TypedDict`: give a plain dict." if is_dict else ""
        return [doc, kind, table(header, rows) or "It declares no members."]

    def _base(self, type: Definition) -> Class | None:
        if isinstance(type, Class) and isinstance(type.base, Exported):
            base = self[type.base.name]
            return base if isinstance(base, Class) else None
        return None


def is_required(attribute: Attribute) -> bool:
    first = attribute.hint[0]
    spare = isinstance(first, Subscript) and first.base == hints.NOT_REQUIRED
    return attribute.default is None and not spare


def plain(hint: Hint) -> Hint:
    """The hint without the marks that say nothing about its values."""
    terms: Hint = []
    for term in hint:
        if not isinstance(term, Subscript):
            terms.append(term)
        elif term.base.name in _MARKS:
            terms += plain(term.arguments[0])
            terms += [hints.NONE] if term.base.name == "Nullable" else []
        else:
            terms.append(Subscript(term.base, [*map(plain, term.arguments)]))
    return either(terms)


def _written(hint: Hint) -> str:
    return code(Source([]).hint(plain(hint)))
