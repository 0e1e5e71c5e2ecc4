"""Describes types, defaults and descriptions in a few words, for the teaching table."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..ir.graph import alternatives, choices_of, is_required, resolve
from ..ir.json_types import inlined, innermost, is_document
from ..values.documents import dumps
from . import cells

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.types import Json, ObjectType, RefType, Types, ValueType
    from .symbols import Named

_WORDS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_MAX_MEMBERS = 24
_MAX_VARIANTS = 6
_MAX_CHOICE_LENGTH = 40
MAX_NOTE_LENGTH = 120
PLAIN_TEXT = "plain text; encoded for you"
TELLS_DEFAULT = re.compile(r"default|left out|omitted|not (given|set|specified)", re.I)


def describe_type(catalog: Catalog, type: ValueType, called: str = "") -> list[str]:
    """What the type is, then what it allows. `called` is the symbol of its element."""
    type = inlined(type, catalog["types"])
    inner = innermost(type)
    found = [_head(type, called)]
    if is_document(inner):
        found.append(_outline(inner, catalog["types"]))
    elif inner["type"] == "select":
        found.append(", ".join(map(cells.choice, inner["choices"])))
    elif inner["type"] == "ref":
        found.append(key_type(catalog, inner))
    elif is_base64(inner):
        found.append(PLAIN_TEXT)
    elif inner["type"] == "string" and inner["semantics"] != "short":
        found.append(inner["semantics"])
    elif choices := inner.get("constraints", {}).get("choices"):
        found.append(", ".join(map(choice_text, choices)))
    found.append(bounds(type))
    if inner is not type and (each := bounds(inner)):
        found.append(f"each {each}")
    return found


def _head(type: ValueType, called: str = "") -> str:
    if is_document(type):
        return "json"
    if type["type"] == "array":
        return f"array[{_head(type['items'], called)}]"
    return called or type_word(type)


def type_word(type: ValueType) -> str:
    if type["type"] == "ref":
        return f"ref:{cells.word(type['target'])}"
    if type["type"] == "date":
        return "date" if type["format"] == "iso8601_date" else "datetime"
    if type["type"] == "bytes":
        return "str"
    return _WORDS.get(type["type"], type["type"])


def key_type(catalog: Catalog, type: RefType) -> str:
    if not type["parts"]:
        return _WORDS[type["scalar"]]
    fields = catalog["entities"][type["target"]]["fields"]
    parts = (
        f"{cells.name(p)}={inline_type(fields[p]['type'], catalog['types'])}"
        for p in type["parts"]
    )
    return f"{{{','.join(parts)}}}"


def inline_type(type: ValueType, types: Types) -> str:
    """A type in one word, or its choices, where it has no symbol."""
    words: list[str] = []
    for alternative in alternatives(type, types):
        each = resolve(alternative, types)
        if choices := choices_of(each, types):
            words += map(choice_text, choices)
        elif each["type"] in ("object", "map"):
            words.append("object")
        elif each["type"] in ("array", "tuple"):
            words.append("array")
        else:
            words.append(type_word(each))
    return "|".join(dict.fromkeys(words))


def choice_text(value: Json) -> str:
    if isinstance(value, str):
        return cells.choice(value)
    return cells.prose(dumps(value), _MAX_CHOICE_LENGTH)


def bounds(type: ValueType) -> str:
    return ", ".join(
        f"{bound} {cells.quoted(value) if isinstance(value, str) else value}"
        for bound, value in sorted(type.get("constraints", {}).items())
        if not isinstance(value, list | dict)
    )


def _outline(type: ValueType, types: Types, depth: int = 0) -> str:
    """The forms that a document may take, with the types of its outer parts."""
    forms = []
    for alternative in alternatives(type, types):
        each = resolve(alternative, types)
        if each["type"] == "object":
            forms.append(describe_members(_members(each), types))
        elif each["type"] == "map":
            forms.append(f"{{*={inline_type(each['values'], types)}}}")
        elif each["type"] == "tuple":
            forms.append(f"[{','.join(inline_type(t, types) for t in each['prefix'])}]")
        elif each["type"] == "array" and not depth:
            forms.append(f"[{_outline(each['items'], types, 1) or 'json'}]")
        elif each["type"] != "json":
            forms.append(inline_type(each, types))
    forms = list(dict.fromkeys(forms))
    return " | ".join(forms[:_MAX_VARIANTS] + [".."] * (len(forms) > _MAX_VARIANTS))


def _members(type: ObjectType) -> list[tuple[str, ValueType, bool]]:
    return [(m["name"], m["type"], is_required(m, sent=True)) for m in type["members"]]


def describe_members(members: list[tuple[str, ValueType, bool]], types: Types) -> str:
    """Each is a name, a type and whether it is required. Optional ones follow, with `?`."""
    most = max(_MAX_MEMBERS, sum(required for _, _, required in members))
    written = [
        f"{cells.name(name)}{'' if required else '?'}={inline_type(type, types)}"
        for name, type, required in sorted(members, key=lambda m: not m[2])[:most]
    ]
    return f"{{{','.join(written + ['..'] * (len(members) > most))}}}"


def is_base64(type: ValueType) -> bool:
    """Whether the tools decode and encode it, so that a model sees plain text."""
    return "encoding" in type


def note(named: Named, types: Types) -> str:
    """Its description, then what each of its choices means.

    A long description is cut, but keeps the sentence that gives a default.
    """
    hints = named.get("hints")
    glosses = hints.get("enum", {}) if isinstance(hints, dict) else {}
    sentences = re.split(r"(?<=\.)\s+", named["description"])
    if is_base64(innermost(inlined(named["type"], types))):
        # The API's own advice would have a model encode the text a second time.
        sentences = [s for s in sentences if not re.search(r"(?i)base.?64", s)]
    notes = [cells.prose(" ".join(sentences), MAX_NOTE_LENGTH)]
    if not TELLS_DEFAULT.search(notes[0]):
        telling = next(filter(TELLS_DEFAULT.search, sentences), "")
        notes.append(cells.prose(telling, MAX_NOTE_LENGTH))
    notes += (
        f"{cells.choice(choice)}: {cells.prose(gloss, MAX_NOTE_LENGTH)}"
        for choice, gloss in glosses.items()
        if gloss and isinstance(gloss, str)
    )
    return "; ".join(filter(None, notes))


def default_note(named: Named, types: Types) -> str:
    """What the server does if an optional input is left out, as far as is known."""
    given: Mapping[str, Json] = named
    if named["required"]:
        return ""
    if (default := given.get("hints", given).get("default")) is not None:
        return f"default {choice_text(default)}"
    # A filter that offers `all` seldom has it as its default.
    offers_all = "all" in (choices_of(named["type"], types) or ())
    if offers_all and given.get("role") == "filter":
        told = TELLS_DEFAULT.search(named["description"])
        return "" if told else "left out, it may not be all"
    return ""
