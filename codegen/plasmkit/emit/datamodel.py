"""From JSON Schema to the fields of models, by datamodel-code-generator.

Importing this module takes about half a second. Only the generator's parser runs: its
later passes rename fields and write one large module, and we want neither.
"""

from __future__ import annotations

import ast
import json
from collections.abc import Mapping, Sequence

from datamodel_code_generator import (
    DateClassType,
    DatetimeClassType,
    LiteralType,
    PythonVersion,
)
from datamodel_code_generator.parser.jsonschema import JsonSchemaParser

from . import hints
from .hints import Choices, Hint, Subscript, Term, either
from .rows import Shape

_STANDARD = (
    *(hints.ANY, hints.BOOL, hints.DATE, hints.DATETIME),
    *(hints.FLOAT, hints.INT, hints.STR),
)


def field_hints(shapes: Sequence[Shape]) -> dict[str, dict[str, Hint]]:
    """The annotation of each property of each shape, by their names."""
    properties = {name for shape in shapes for name in shape.schema["properties"]}
    # The title takes up a class name, so it is one that no model can have.
    document = {"title": "Root_", "$defs": {s.name: s.schema for s in shapes}}
    parser = JsonSchemaParser(
        json.dumps(document),
        aliases={name: name for name in properties},
        custom_class_name_generator=str,
        enum_field_as_literal=LiteralType.All,
        formatters=[],
        skip_root_model=True,
        target_date_class=DateClassType.Date,
        target_datetime_class=DatetimeClassType.Datetime,
        target_python_version=PythonVersion.PY_311,
        use_standard_collections=True,
        use_union_operator=True,
    )
    parser.parse_raw()
    models = {model.class_name: model for model in parser.results}
    _expect([shape.name for shape in shapes], list(models))
    result = {}
    for shape in shapes:
        fields = models[shape.name].fields
        _expect(list(shape.schema["properties"]), [field.name for field in fields])
        _expect(shape.schema["required"], [f.name for f in fields if f.required])
        known = {symbol.name: symbol for symbol in _STANDARD} | shape.types
        result[shape.name] = {
            str(field.name): _read(ast.parse(field.type_hint, mode="eval").body, known)
            for field in fields
        }
    return result


def _expect(given: Sequence[str], returned: Sequence[str | None]) -> None:
    if given != returned:
        raise AssertionError(f"datamodel-code-generator made {returned} of {given}")


def _read(node: ast.expr, known: Mapping[str, Term]) -> Hint:
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            return either(_read(left, known), *_read(right, known))
        case ast.Constant(None):
            return [hints.NONE]
        case ast.Name(name) if name in known:
            return [known[name]]
        case ast.Subscript(ast.Name("list"), items):
            return [Subscript(hints.LIST, [_read(items, known)])]
        case ast.Subscript(ast.Name("Literal"), choices):
            values = ast.literal_eval(choices)
            return [Choices(values if isinstance(values, tuple) else (values,))]
    raise AssertionError(f"datamodel-code-generator made the type {ast.unparse(node)}")
