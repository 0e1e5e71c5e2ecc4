"""An example of each method: statements that use `client` and `models`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ...emit import names as naming
from ...emit.hints import Exported, Hint
from ...emit.imports import statements
from ...emit.layout import Brackets, Piece, fits, lay_out
from ...emit.package import Description
from ...emit.specs import Parameter, ProgramMethod
from ...emit.spelling import Namespace
from ...ir.catalog import Catalog
from ...ir.plan_walk import holes_of
from .literals import Literals, Misfit, after
from .methods import Methods, Offered
from .samples import Samples
from .types import Definitions

_TAKEN = ("client", "models", "print", "date", "datetime")
_LAZY = ("_list", "_many")


class Examples:
    def __init__(
        self,
        catalog: Catalog,
        package: Description,
        definitions: Definitions,
        methods: Methods,
    ) -> None:
        self._catalog, self._package, self._methods = catalog, package, methods
        self._samples = Samples(catalog)
        self._literals = Literals(definitions)

    def of_method(self, offered: Offered) -> str:
        variables = Namespace(_TAKEN)
        lines, call = self._call(offered, variables)
        verb = offered.method.verb
        if verb in _LAZY:
            row = variables.take("row")
            lines += [_statement(f"for {row} in ", call, ":"), f"    print({row})"]
        else:
            name = {"_send": "reply", "_write_many": "rows"}.get(verb, "row")
            lines.append(_statement(f"{variables.take(name)} = ", call))
        return self._finish(lines)

    def of_program(self, method: ProgramMethod) -> str:
        compiled = self._package.compiled[method.program]
        holes, items = holes_of(compiled["plan"]), []
        for each in method.keywords:
            if each.default is None:
                hole = compiled["holes"][each.name]
                values = [
                    self._samples.value(use["type"], hole, spread=use["spread"])
                    for use in holes[hole]
                ]
                items.append(after(f"{each.name}=", self._spell(values, each.hint)))
        call = Brackets(f"client.programs.{method.name}(", items, ")")
        head = "result = " if method.model else ""
        return self._finish([_statement(head, call)])

    def _finish(self, lines: list[str]) -> str:
        if imports := {each: each.name for each in self._literals.imports}:
            lines = [*statements(imports, 0), "", *lines]
        self._literals.imports.clear()
        return "\n".join(lines)

    def _call(
        self, offered: Offered, variables: Namespace
    ) -> tuple[list[str], Brackets]:
        """The statements that must come first, and the call."""
        method, lines = offered.method, []
        signature = (method.overloads or [method.signature])[-1]
        items: list[Piece] = []
        if capability := offered.capability:
            key = self._samples.key(capability)
            values = {offered.parts[name]: value for name, value in key.items()}
            arguments = self._samples.arguments(capability)
            values |= {offered.keywords[name]: v for name, v in arguments.items()}
            if first := signature.positional:
                items.append(self._spell([values[first.name]], first.hint))
        else:
            assert signature.positional
            row = variables.take(signature.positional.name)
            lines = self._row(offered.entity, row, variables)
            items.append(row)
            fields = self._catalog["entities"][offered.entity]["fields"]
            values = {
                offered.keywords[name]: value
                for read in offered.reads
                for name, value in self._samples.arguments(read).items()
                if name in offered.keywords and name not in fields
            }
        items += self._keywords(signature.keywords, values)
        return lines, Brackets(f"client.{offered.path}(", items, ")")

    def _keywords(
        self, parameters: Iterable[Parameter], values: Mapping[str, Any]
    ) -> Iterator[Piece]:
        for name, hint, _ in parameters:
            if name in values:
                yield after(f"{name}=", self._spell([values[name]], hint))

    def _row(self, entity: str, variable: str, variables: Namespace) -> list[str]:
        """Statements that bind `variable` to a row, to follow a relation from."""
        if (source := self._methods.source_of(entity)) is None:
            return [_statement(f"{variable} = ", self._by_hand(entity))]
        lines, call = self._call(source, variables)
        first = {"_list": ".first()", "_many": ".first()", "_write_many": "[0]"}
        verb = source.method.verb
        lines.append(_statement(f"{variable} = ", call, first.get(verb, "")))
        if verb in (*_LAZY, "_one"):
            lines.append(f"assert {variable} is not None")
        return lines

    def _by_hand(self, name: str) -> Piece:
        entity, names = self._catalog["entities"][name], self._package.names
        attributes = naming.fields(entity)
        taken = set(attributes.values())
        row = {
            attributes[key] if key in taken else key: self._samples.value(
                field["type"], key
            )
            for key, field in entity["fields"].items()
            if field["always"]
            or key in entity["key"]
            or entity["relations"].get(key, {"link": None})["link"]
        }
        model = Exported(names.model_modules[name], names.models[name])
        return self._spell([row], [model])

    def _spell(self, values: list[Any], hint: Hint) -> Piece:
        """The first of the values that fits. A schema may allow none that we can find."""
        for value in values:
            with suppress(Misfit):
                return self._literals.of(value, hint)
        return "..."


def _statement(head: str, piece: Piece, tail: str = "") -> str:
    if not isinstance(piece, Brackets):
        return f"{head}{piece}{tail}"
    whole = piece._replace(head=head + piece.head, tail=piece.tail + tail)
    text = lay_out(whole, 0)
    if "\n" not in text and not fits(text, 0):
        return lay_out(whole._replace(style="column"), 0)
    return text
