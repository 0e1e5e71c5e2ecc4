"""What a nested model's annotations say, read without building its pydantic schema."""

from __future__ import annotations

import inspect
import sys
from functools import cache
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, get_origin, get_type_hints

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from .nested import NULLABLE, Nested

UNKNOWN = " (unknown)"
"""Ends the key of an unknown member that is spelt like one of the model's attributes."""


class Member(NamedTuple):
    """`nullable` says that a `None` is a value, and does not stand for its absence."""

    attribute: str
    wire: str
    annotation: Any
    required: bool
    nullable: bool


def resolve(annotation: Any, module: str) -> Any:
    """An annotation of generated code, with its forward references followed."""
    holder = SimpleNamespace(__annotations__={"": annotation})
    # With locals of its own, `typing` takes nothing from another package's references.
    names = vars(sys.modules[module])
    return get_type_hints(holder, names, {}, include_extras=True)[""]


@cache
def members(model: type[BaseModel]) -> list[Member]:
    declared = {
        name: (annotation, owner.__module__)
        for owner in reversed(model.__mro__)
        for name, annotation in inspect.get_annotations(owner).items()
    }
    return [
        _member(name, resolve(*declared[name]), field.is_required())
        for name, field in model.model_fields.items()
    ]


def _member(name: str, annotation: Any, required: bool) -> Member:
    marks = annotation.__metadata__ if get_origin(annotation) is Annotated else ()
    aliases = (mark.alias for mark in marks if isinstance(mark, FieldInfo))
    wire = next((alias for alias in aliases if alias is not None), name)
    return Member(name, wire, annotation, required, required or NULLABLE in marks)


def given(model: Nested) -> dict[str, Any]:
    """The members that were set, unknown ones included, by their names on the wire."""
    values = {
        member.wire: value
        for member in members(type(model))
        if member.attribute in model.model_fields_set
        and ((value := getattr(model, member.attribute)) is not None or member.nullable)
    }
    others = model.model_extra or {}
    return values | {key.removesuffix(UNKNOWN): v for key, v in others.items()}
