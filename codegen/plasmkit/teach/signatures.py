"""Writes `name:type (note)` for the table that uses names, saying each thing once."""

from __future__ import annotations

import re
from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING

from ..ir.graph import alternatives, choices_of, is_required, resolve
from ..ir.json_types import inlined, innermost, input_variants
from . import cells
from .symbols import members_of
from .type_text import (
    PLAIN_TEXT,
    TELLS_DEFAULT,
    bounds,
    choice_text,
    default_note,
    is_base64,
    key_type,
    note,
    type_word,
)

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.types import Member, UnionType, ValueType
    from .symbols import Named

_MAX_MEMBERS = (60, 24, 8)  # of an object, by how deep it lies in a field or argument
_MAX_VARIANTS = 12
_LONG = 40  # characters that are worth replacing by a pointer to their first use
_FILLER = frozenset({"a", "an", "the", "of", "for", "this", "its", "is", "s"})


class Signatures:
    """Describes the fields and arguments of one entity, in the order of its rows.

    A name is written bare if it has had one type so far, and its description is left
    out if it is the field's or the last one given.
    """

    def __init__(self, catalog: Catalog, entity: str) -> None:
        self._catalog, self._types, self._entity = catalog, catalog["types"], entity
        self._typed: dict[str, frozenset[str]] = {}
        self._field_notes: dict[str, str] = {}
        self._last_notes: dict[str, str] = {}
        # The path at which each long type or description was written out.
        self._first: dict[object, tuple[str, ...]] = {}

    def branch(self) -> Signatures:
        """A copy for a row that may be left out, which others must not rely on."""
        other = copy(self)
        other._typed, other._first = dict(self._typed), dict(self._first)
        other._last_notes = dict(self._last_notes)
        return other

    def fields(self, fields: Iterable[Named]) -> str:
        written = ", ".join(self._signature(field, sent=False) for field in fields)
        self._field_notes = dict(self._last_notes)
        return written

    def columns(self, fields: Iterable[Named]) -> str:
        """The row of a reply that is no entity's, with types but no descriptions."""
        each = ((cells.name(field["name"]), field["type"]) for field in fields)
        return f"{{{','.join(f'{n}:{self._type(t, (n,), False)}' for n, t in each)}}}"

    def arguments(self, arguments: Iterable[Named], *, bare: bool = True) -> str:
        """Without `bare`, leaves out those about which there is nothing new to say."""
        each = ((a, self._signature(a, sent=True)) for a in arguments)
        return ", ".join(s for a, s in each if bare or s != cells.name(a["name"]))

    def _signature(self, named: Named, *, sent: bool) -> str:
        name, type = cells.name(named["name"]), named["type"]
        whole = Signatures(self._catalog, self._entity)._type(type, (name,), sent)
        earlier = self._typed.get(name, frozenset())
        self._typed[name] = earlier | {whole}
        if len(self._typed[name]) > 1:  # A pointer to this name would now be ambiguous.
            self._first = {k: p for k, p in self._first.items() if p[0] != name}
        text = (
            name if earlier == {whole} else f"{name}:{self._type(type, (name,), sent)}"
        )
        said = self._note(named)
        if said in (self._field_notes.get(name), self._last_notes.get(name)):
            # Silence would read as "no default".
            is_last = said == self._last_notes.get(name)
            said = "as above" if sent and is_last and TELLS_DEFAULT.search(said) else ""
        elif said:
            self._last_notes[name] = said
            first = self._first.setdefault(said, (name,))[0]
            if first != name and self._last_notes[first] == said and len(said) > _LONG:
                said = f"as {first}"
        return text + _aside(*self._limits(named, sent), said)

    def _note(self, named: Named) -> str:
        """Its description, unless that only repeats its name."""
        said = note(named, self._types)
        known = _words(f"{named['name']} {self._entity}") | _FILLER
        return "" if _words(said) <= known else said

    def _limits(self, named: Named, sent: bool) -> list[str]:
        """What holds for this use of a name, and is therefore said each time."""
        type = inlined(named["type"], self._types)
        inner = innermost(type)
        found = [PLAIN_TEXT] if is_base64(inner) else []
        if sent:
            each = bounds(inner) if inner is not type else ""
            found += [bounds(type), each and f"each {each}"]
            found.append(default_note(named, self._types))
        return found

    def _type(
        self, type: ValueType, path: tuple[str, ...], sent: bool, lists: int = 0
    ) -> str:
        if type["type"] == "union" and input_variants(type):
            return self._variants(type, path)
        forms = [
            self._form(resolve(each, self._types), path, sent, lists)
            for each in alternatives(type, self._types)
        ]
        forms = list(dict.fromkeys(forms))
        more = [".."] * (len(forms) > _MAX_VARIANTS)
        return "|".join(forms[:_MAX_VARIANTS] + more) or "null"

    def _form(
        self, type: ValueType, path: tuple[str, ...], sent: bool, lists: int
    ) -> str:
        def inside(part: ValueType) -> str:
            # A list may hold itself.
            return self._type(part, path, sent, lists + 1) if lists < 3 else "json"

        if choices := choices_of(type, self._types):
            text = "|".join(map(choice_text if choices[1:] else _only, choices))
            return (len(text) > _LONG and self._pointer(text, path)) or text
        match type["type"]:
            case "array":
                return f"[{inside(type['items'])}]"
            case "tuple":
                return f"[{','.join(map(inside, type['prefix']))}]"
            case "map":
                return f"{{*:{inside(type['values'])}}}"
            case "object":
                members = type["members"]
                if members[3:] and (like := self._pointer((id(type), sent), path)):
                    return like
                invites = "extra" in type or "origin" not in type
                takes_more = sent and type["open"] and invites
                return self._object(members, path, sent, last="*:json" * takes_more)
            case "ref":
                key = key_type(self._catalog, type)
                return type_word(type) + (key if type["parts"] else f"({key})")
            case "string" if type["semantics"] not in ("short", "document"):
                return type["semantics"]
        return type_word(type)

    def _pointer(self, key: object, path: tuple[str, ...]) -> str:
        """`like user`, if the same was written out there in as much detail."""
        first = self._first.get(key)
        if first and first != path and (len(first) <= len(path) or type(key) is str):
            return f"like {'.'.join(first)}"
        if len(self._typed.get(path[0], ())) < 2:
            self._first[key] = path
        return ""

    def _object(
        self,
        members: list[Member],
        path: tuple[str, ...],
        sent: bool,
        first: str = "",
        last: str = "",
    ) -> str:
        members = [
            m for m in members if not m.get("read_only" if sent else "write_only")
        ]
        needed = [m for m in members if sent and is_required(m, sent=True)]
        if len(path) > len(_MAX_MEMBERS) + bool(needed):
            return "object"
        most = max(len(needed), _MAX_MEMBERS[min(len(path), len(_MAX_MEMBERS)) - 1])
        names = {m["name"] for m in needed}
        written = [first]
        for member in (needed + [m for m in members if m["name"] not in names])[:most]:
            name = cells.name(member["name"])
            mark = "?" * (sent and member["name"] not in names)
            said = self._note(member) if sent and not path[1:] else ""
            written.append(
                f"{name}{mark}:{self._type(member['type'], (*path, name), sent)}"
                + _aside(*self._limits(member, sent), said)
            )
        written += [".." * (len(members) > most), last]
        return f"{{{','.join(filter(None, written))}}}"

    def _variants(self, type: UnionType, path: tuple[str, ...]) -> str:
        """Each with its tag, which selects it whether or not it has a constructor."""
        forms = []
        for variant in type["variants"]:
            tag = f"{cells.name(variant['tag_field'])}={_only(variant['tags'][0])}"
            form = self._object(members_of(variant), path, True, first=tag)
            forms.append(form + _aside(cells.prose(variant["description"], 120)))
        return " | ".join(forms)


def _only(value: object) -> str:
    """A lone choice is quoted, so that it is not taken for the name of a type."""
    text = choice_text(value)
    return f'"{text}"' if isinstance(value, str) and text[0] != '"' else text


def _aside(*notes: str) -> str:
    text = "; ".join(filter(None, notes))
    return text and f" ({text})"


def _words(text: str) -> set[str]:
    return set(
        re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    )
