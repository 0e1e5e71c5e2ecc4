"""From JSON Schema to the annotations of models, by datamodel-code-generator.

Importing this module takes about half a second. Only the generator's parser runs: its
later passes rename fields and write one large module, and we want neither. It is never
shown a catalog's own schema or names, since it takes some keywords for Python code and
fetches references. Its answer is parsed, and only known names are accepted.
"""

from __future__ import annotations

import ast
import json
from collections.abc import Callable, Iterable, Mapping

from datamodel_code_generator import (
    DateClassType,
    DatetimeClassType,
    LiteralType,
    PythonVersion,
)
from datamodel_code_generator.parser.jsonschema import JsonSchemaParser

from . import hints
from .hints import Choices, Described, Hint, Subscript, Term, either

_STANDARD: Mapping[str, Term] = {
    symbol.name: symbol
    for symbol in (
        *(hints.ANY, hints.BOOL, hints.DATE, hints.DATETIME),
        *(hints.FLOAT, hints.INT, hints.STR),
    )
}
_GENERIC = {symbol.name: symbol for symbol in (hints.LIST, hints.DICT)}


def writer(described: Iterable[Described]) -> Callable[[Described], Hint]:
    """A function that gives the annotation of each of these types."""
    # The generator takes a millisecond for each field, and most fields are alike.
    distinct = dict.fromkeys((each.schema, each.optional) for each in described)
    fields = {f"field{number}": each for number, each in enumerate(distinct)}
    model = {
        "type": "object",
        "properties": {
            name: json.loads(schema) for name, (schema, _) in fields.items()
        },
        "required": [name for name, (_, optional) in fields.items() if not optional],
    }
    parser = JsonSchemaParser(
        json.dumps(model),
        enum_field_as_literal=LiteralType.All,
        formatters=[],
        target_date_class=DateClassType.Date,
        target_datetime_class=DatetimeClassType.Datetime,
        target_python_version=PythonVersion.PY_311,
        use_standard_collections=True,
        use_union_operator=True,
    )
    parser.parse_raw()
    made = {str(f.name): f.type_hint for each in parser.results for f in each.fields}
    if list(made) != list(fields):
        raise AssertionError(f"datamodel-code-generator made the fields {list(made)}")
    trees = {fields[name]: ast.parse(made[name], mode="eval").body for name in fields}

    def write(each: Described) -> Hint:
        ours = {f"T{number}": type for number, type in enumerate(each.types)}
        return _read(trees[each.schema, each.optional], {**_STANDARD, **ours})

    return write


def _read(node: ast.expr, known: Mapping[str, Term]) -> Hint:
    members = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        members.append(node.right)
        node = node.left
    return either([_term(each, known) for each in (node, *reversed(members))])


def _term(node: ast.expr, known: Mapping[str, Term]) -> Term:
    match node:
        case ast.Constant(None):
            return hints.NONE
        case ast.Name(name) if name in known:
            return known[name]
        case ast.Subscript(ast.Name(name), inside) if name in _GENERIC:
            arguments = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            return Subscript(_GENERIC[name], [_read(each, known) for each in arguments])
        case ast.Subscript(ast.Name("Literal"), choices):
            values = ast.literal_eval(choices)
            return Choices.of(values if isinstance(values, tuple) else (values,))
    raise AssertionError(f"datamodel-code-generator made the type {ast.unparse(node)}")
