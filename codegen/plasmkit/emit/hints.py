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
    """A `Literal` of values of one type. Without `kind`, `(1,)` would equal `(True,)`."""

    values: tuple[str | int, ...]
    kind: str = "str"

    @classmethod
    def of(cls, values: tuple[str | int, ...]) -> Choices:
        return cls(values, type(values[0]).__name__)


class Described(NamedTuple):
    """A type yet to be written, as the text of a JSON Schema that refers to `types`."""

    schema: str
    optional: bool
    types: tuple[Symbol | Exported, ...]


Term: TypeAlias = Symbol | Exported | Subscript | Choices | Described
Hint: TypeAlias = list[Term]
"""The members of a union. Any other type is a union of one."""

ABI = "plasmkit.abi.v1"

NONE = Symbol("builtins", "None")
BOOL = Symbol("builtins", "bool")
DICT = Symbol("builtins", "dict")
FLOAT = Symbol("builtins", "float")
INT = Symbol("builtins", "int")
LIST = Symbol("builtins", "list")
STR = Symbol("builtins", "str")
DATE = Symbol("datetime", "date")
DATETIME = Symbol("datetime", "datetime")
MAPPING = Symbol("collections.abc", "Mapping")
ANY = Symbol("typing", "Any")
NOT_REQUIRED = Symbol("typing", "NotRequired")
# Before Python 3.12, pydantic refuses the standard library's.
TYPED_DICT = Symbol("typing_extensions", "TypedDict")
ITEMS = Symbol(ABI, "Items")
ATTACHMENT = Symbol("plasmkit", "Attachment")
OMIT = Symbol("plasmkit", "OMIT")
OMIT_TYPE = Symbol("plasmkit", "Omit")


def either(hint: Hint, *others: Term) -> Hint:
    """The union of `hint` and `others`, with no member twice. `Any` stands alone."""
    terms = [*hint, *others]
    if ANY in terms:
        return [ANY]
    return [*{repr(term): term for term in terms}.values()]
