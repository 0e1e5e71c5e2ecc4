"""Type annotations as data, so that each module can import their names as it needs to."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias


class Symbol(NamedTuple):
    """Something that generated code imports, or finds among the builtins."""

    module: str
    name: str


class Exported(NamedTuple):
    """A type of the generated `models` package."""

    name: str


class Subscript(NamedTuple):
    base: Symbol
    arguments: list[Hint]

    def __hash__(self) -> int:
        return hash((self.base, *map(tuple, self.arguments)))


class Choices(NamedTuple):
    """A `Literal` of values of one type. Without `kind`, `(1,)` would equal `(True,)`."""

    values: tuple[str | int, ...]
    kind: str = "str"

    @classmethod
    def of(cls, values: tuple[str | int, ...]) -> Choices:
        return cls(values, type(values[0]).__name__)


Term: TypeAlias = Symbol | Exported | Subscript | Choices
Hint: TypeAlias = list[Term]
"""The members of a union. Any other type is a union of one."""

ABI = "plasmkit.abi.v1"

NONE = Symbol("builtins", "None")
BOOL = Symbol("builtins", "bool")
BYTES = Symbol("builtins", "bytes")
DICT = Symbol("builtins", "dict")
FLOAT = Symbol("builtins", "float")
INT = Symbol("builtins", "int")
LIST = Symbol("builtins", "list")
OBJECT = Symbol("builtins", "object")
STR = Symbol("builtins", "str")
DATE = Symbol("datetime", "date")
DATETIME = Symbol("datetime", "datetime")
DECIMAL = Symbol("decimal", "Decimal")
MAPPING = Symbol("collections.abc", "Mapping")
ANY = Symbol("typing", "Any")
NOT_REQUIRED = Symbol("typing", "NotRequired")
# Before Python 3.12, pydantic refuses the standard library's.
TYPED_DICT = Symbol("typing_extensions", "TypedDict")
MODEL = Symbol(ABI, "Model")
ROW = Symbol(ABI, "Row")
VARIANT = Symbol(ABI, "Variant")
INT_ID = Symbol(ABI, "IntId")
STR_ID = Symbol(ABI, "StrId")
PLAIN_INT = Symbol(ABI, "PlainInt")
PLAIN_STR = Symbol(ABI, "PlainStr")
ONE_OF = Symbol(ABI, "OneOf")
UNCHECKED = Symbol(ABI, "Unchecked")
JSON_INPUT = Symbol(ABI, "JsonInput")
ITEMS = Symbol(ABI, "Items")
UPLOAD = Symbol(ABI, "Upload")
ATTACHMENT = Symbol("plasmkit", "Attachment")
DOWNLOAD = Symbol("plasmkit", "Download")
REPLY = Symbol("plasmkit", "Reply")
ROWS = Symbol("plasmkit", "Rows")
STREAM = Symbol("plasmkit", "Stream")
UNKNOWN = Symbol("plasmkit", "Unknown")
OMIT = Symbol("plasmkit", "OMIT")
OMIT_TYPE = Symbol("plasmkit", "Omit")


def either(hint: Hint, *others: Term) -> Hint:
    """The union of `hint` and `others`, with no member twice. `Any` stands alone."""
    terms = [*hint, *others]
    if ANY in terms:
        return [ANY]
    return terms if len(set(terms)) == len(terms) else [*dict.fromkeys(terms)]


def exported_in(hint: Iterable[Term]) -> list[str]:
    """The names of the generated types in a hint, at any depth."""
    names = []
    for term in hint:
        if type(term) is Exported:
            names.append(term.name)
        elif type(term) is Subscript:
            for argument in term.arguments:
                names += exported_in(argument)
    return names
