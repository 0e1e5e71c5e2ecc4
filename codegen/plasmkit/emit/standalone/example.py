"""A first call of an API, for its README: the read that asks the least of a caller."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.catalog import Catalog
from ...ir.kinds import READS
from .. import hints
from ..hints import Choices, Hint, Symbol
from ..names import Methods
from ..package import Description
from ..specs import Method, Resource
from ..text import literal

_SAMPLES = {
    hints.STR: '"..."',
    Symbol(hints.ABI, "PlainStr"): '"..."',
    hints.INT: "1",
    Symbol(hints.ABI, "PlainInt"): "1",
    hints.FLOAT: "1.0",
    hints.BOOL: "True",
}


def first_call(catalog: Catalog, description: Description) -> list[str]:
    """Lines that use `client`. They only show it, if no read takes plain values."""
    calls = [
        (len(arguments), method.verb != "_list", f"{path}({', '.join(arguments)})")
        for path, method in _reads(catalog, description)
        if (arguments := _arguments(method)) is not None
    ]
    if not calls:
        return ["print(client)"]
    _, single, call = min(calls, key=lambda each: each[:2])
    if single:
        return [f"print({call})"]
    return [f"for row in {call}.take(5):", "    print(row)"]


def _reads(catalog: Catalog, description: Description) -> Iterator[tuple[str, Method]]:
    for spec in description.specs.values():
        if not isinstance(spec, Resource):
            continue
        resource = description.names.attributes[spec.entity]
        methods = {method.name: method for method in spec.methods}
        names = Methods(catalog, catalog["entities"][spec.entity]).capabilities
        for name, method in names.items():
            capability = catalog["capabilities"][name]
            if capability["kind"] in READS and not capability["unusable"]:
                yield f"client.{resource}.{method}", methods[method]


def _arguments(method: Method) -> list[str] | None:
    positional, keywords = (method.overloads or [method.signature])[-1]
    required = [("", positional.hint)] if positional else []
    required += [(f"{k.name}=", k.hint) for k in keywords if k.default is None]
    given = [head + value for head, hint in required if (value := _sample(hint))]
    return given if len(given) == len(required) else None


def _sample(hint: Hint) -> str | None:
    for term in hint:
        if isinstance(term, Choices):
            value = term.values[0]
            return literal(value) if isinstance(value, str) else repr(value)
        if isinstance(term, Symbol) and term in _SAMPLES:
            return _SAMPLES[term]
    return None
