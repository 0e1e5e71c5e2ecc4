"""How the catalog's names are written in a program."""

from __future__ import annotations

import json

TRANSFORMS = frozenset(
    {
        "aggregate",
        "dedupe",
        "distinct",
        "filter",
        "group_by",
        "limit",
        "page_size",
        "singleton",
        "sort",
    }
)
KEYWORDS = frozenset({"true", "false", "null"})
RESERVED = KEYWORDS | {"_", "page", "return"}


def is_ident(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def is_symbol(text: str, letters: str = "emprv") -> bool:
    """Whether `text` is one of `letters` followed by digits, as in `e1`."""
    return text[1:].isdigit() and text[0] in letters and text.isascii()


def method_label(entity: str, capability: str) -> str:
    """On `Book`, the label of `book_add_note` is `add-note`."""
    return capability.removeprefix(f"{entity.lower()}_").replace("_", "-")


def write_name(name: str) -> str:
    """A field, argument, key part or relation, in quotes if it needs them."""
    return name if is_ident(name) and not is_symbol(name) else _quote(name)


def write_method(name: str) -> str:
    """A method's label or full name, in quotes if it needs them."""
    plain = is_ident(name[:1] + name[1:].replace("-", "_"))
    if plain and not is_symbol(name) and name not in TRANSFORMS:
        return name
    return _quote(name)


def _quote(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())
