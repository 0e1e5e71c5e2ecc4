"""Descriptions of generated code: plain data, from which `render` writes a module."""

from __future__ import annotations

from collections.abc import Container, Sequence
from keyword import iskeyword
from typing import Literal, NamedTuple
from unicodedata import is_normalized

from .hints import (
    NONE,
    OMIT_TYPE,
    TYPED_DICT,
    Choices,
    Exported,
    Hint,
    Subscript,
    Symbol,
    Term,
)


class Attribute(NamedTuple):
    """A field of a model, or a key of a `TypedDict`. `default` is source text."""

    name: str
    hint: Hint
    default: str | None = None
    alias: str | None = None
    doc: str = ""


class Class(NamedTuple):
    """`extra` types a model's undeclared members. `narrows` says that it declares an
    attribute of its base again, with a narrower type."""

    name: str
    base: Symbol | Exported
    doc: str
    attributes: list[Attribute]
    extra: Sequence[Term] = ()
    narrows: bool = False


class Dictionary(NamedTuple):
    """A `TypedDict` that has a key which cannot be written in a class."""

    name: str
    attributes: list[Attribute]


def looks_like_an_attribute(key: str) -> bool:
    """To ruff and to Python 3.13, which allow the invisible joiners within a name."""
    key = key[:1] + key[1:].replace("\u200c", "0").replace("\u200d", "0")
    return key.isidentifier() and not iskeyword(key) and not key.startswith("__")


def typed_dict(
    name: str,
    doc: str,
    keys: list[Attribute],
    types: Container[str],
    base: Exported | None = None,
) -> Class | Dictionary:
    """A class, if each key keeps its spelling there and hides none of the module's `types`.

    Only a class has a `base`.
    """

    def suits(key: str) -> bool:
        spelt = looks_like_an_attribute(key) and is_normalized("NFKC", key)
        return spelt and key.isprintable() and key not in types

    if all(suits(key.name) for key in keys):
        return Class(name, base or TYPED_DICT, doc, keys)
    return Dictionary(name, keys)


class Alias(NamedTuple):
    name: str
    hint: Hint
    doc: str = ""


class Brand(NamedTuple):
    """An id type: a subclass of `base` to a type checker, and `plain` at run time."""

    name: str
    base: Symbol
    plain: Symbol
    doc: str


Definition = Class | Dictionary | Alias | Brand


class Types(NamedTuple):
    """A module of `models`. `imports` gives the module of each type that it imports.

    The package's `__init__` has all the others there, and imports each when it is used.
    `part` is `code` or `stub` where a `.pyi` file has what only type checkers need.
    """

    module: str
    definitions: list[Definition]
    imports: dict[str, str]
    part: str = "whole"


class Parameter(NamedTuple):
    name: str
    hint: Hint
    default: Symbol | None = None


class Signature(NamedTuple):
    """What a method takes besides `self`, and what it returns on the sync client."""

    positional: Parameter | None
    keywords: list[Parameter]
    result: Hint


def narrow(
    form: Signature, name: str, choices: Choices, result: Hint, *, required: bool
) -> Signature:
    """The signature for calls that give one of `choices` for the keyword `name`."""
    keywords = []
    for each in form.keywords:
        if each.name == name:
            unset: Hint = [t for t in each.hint if t in (NONE, OMIT_TYPE)]
            hint: Hint = [choices] if choices.values else []
            hint = [*hint, *([] if required else unset)] or each.hint
            each = Parameter(name, hint, None if required else each.default)
        keywords.append(each)
    return Signature(form.positional, keywords, result)


Verb = Literal[
    "_call", "_rows", "_get", "_list", "_write", "_write_many", "_send", "_one", "_many"
]


class Method(NamedTuple):
    """A method, whose body is one call of the base class's `verb`.

    That call is given `model` if there is one, then `text` (a program, or a relation's
    name), the parameters in `passed`, a dict of the `entries` if there are any, and the
    parameters in `holes` by keyword. A relation's method has no `capability`.
    """

    name: str
    doc: str
    overloads: list[Signature]
    signature: Signature
    verb: Verb
    model: Exported | None
    text: str
    passed: list[str]
    entries: dict[str, str]
    holes: list[str]
    route: str | None = None
    capability: str | None = None
    entity: str = ""
    deprecated: bool = False


class Resource(NamedTuple):
    """The sync and async classes at `path`. The method `get` is also `.get`.

    `entity` is that of most of its methods, and empty if it only has `mounts`.
    """

    entity: str
    name: str
    async_name: str
    module_doc: str
    doc: str
    methods: list[Method]
    get: str | None
    path: tuple[str, ...] = ()
    mounts: tuple[Mount, ...] = ()


class ProgramMethod(NamedTuple):
    """A saved program, whose `text` the module holds as `constant`.

    `model` is the type of what it gives, `cardinality` times.
    """

    name: str
    doc: str
    keywords: list[Parameter]
    result: Hint
    cardinality: Literal["none", "one", "optional", "many"]
    model: Exported | Subscript | None
    program: str
    constant: str
    text: str


class Programs(NamedTuple):
    """The sync and async classes of `client.programs`."""

    methods: list[ProgramMethod]


class Mount(NamedTuple):
    """A resource as a client, or another resource, offers it."""

    attribute: str
    module: str
    name: str
    async_name: str


class Client(NamedTuple):
    catalog_id: str
    mounts: list[Mount]
    schemes: list[str]


class Webhooks(NamedTuple):
    """The classes of `client.webhooks`. `base` is the API's own resource of that name."""

    event: Hint
    base: Mount | None
