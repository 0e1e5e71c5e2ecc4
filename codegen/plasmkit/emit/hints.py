"""Type annotations as data, so that each module can spell their names in its own way."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias


class Symbol(NamedTuple):
    """Something that generated code imports, or finds among the builtins."""

    module: str
    name: str


class Exported(NamedTuple):
    """A type of the generated `models` package, defined in its submodule `module`."""

    module: str
    name: str


class Subscript(NamedTuple):
    base: Symbol
    arguments: list[Hint]


class Choices(NamedTuple):
    """A `Literal` of strings."""

    values: tuple[str, ...]


Term: TypeAlias = Symbol | Exported | Subscript | Choices
Hint: TypeAlias = list[Term]
"""The members of a union. Any other type is a union of one."""

ABI = "plasmkit.abi.v1"

NONE = Symbol("builtins", "None")
BOOL = Symbol("builtins", "bool")
FLOAT = Symbol("builtins", "float")
INT = Symbol("builtins", "int")
LIST = Symbol("builtins", "list")
STR = Symbol("builtins", "str")
DATE = Symbol("datetime", "date")
DATETIME = Symbol("datetime", "datetime")
MAPPING = Symbol("collections.abc", "Mapping")
ANY = Symbol("typing", "Any")
ATTACHMENT = Symbol("plasmkit", "Attachment")
OMIT = Symbol("plasmkit", "OMIT")
OMIT_TYPE = Symbol("plasmkit", "Omit")


def either(hint: Hint, *others: Term) -> Hint:
    """The union of `hint` and `others`, with no member twice. `Any` stands alone."""
    terms = [*hint, *others]
    if ANY in terms:
        return [ANY]
    return [term for index, term in enumerate(terms) if term not in terms[:index]]
