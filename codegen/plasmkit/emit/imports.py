"""A module's imports: the local name of each, and the sorted statements."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence

from .hints import Symbol
from .layout import fits
from .spelling import Namespace
from .text import INDENT

RUNTIME = "plasmkit"

_DIGITS = re.compile(r"([0-9]+)")


class Imports:
    """Collects what a module uses.

    `taken` holds every name that the module binds itself, in any scope that matters. A
    symbol with such a name, builtins included, is imported under a private alias.
    `runtime` is where this module finds what `plasmkit` offers.
    """

    def __init__(self, taken: Iterable[str], runtime: str = RUNTIME) -> None:
        self._runtime = runtime
        self.namespace = Namespace(taken, separator="")
        self._local: dict[Symbol, str] = {}

    def use(self, symbol: Symbol) -> str:
        """The name that `symbol` goes by in this module."""
        root, dot, rest = symbol.module.partition(".")
        if root == RUNTIME:
            symbol = Symbol(self._runtime + dot + rest, symbol.name)
        if symbol not in self._local:
            self._local[symbol] = self.namespace.take(symbol.name, f"_{symbol.name}")
        return self._local[symbol]

    def sections(self) -> list[str]:
        """The blocks of import statements, as isort groups and orders them."""
        sections: dict[int, dict[Symbol, str]] = {}
        for symbol, local in self._local.items():
            if symbol.module != "builtins" or local != symbol.name:
                sections.setdefault(_section(symbol.module), {})[symbol] = local
        return ["\n".join(statements(sections[key], 0)) for key in sorted(sections)]


def statements(local_names: dict[Symbol, str], depth: int) -> list[str]:
    """Sorted statements that import each symbol as its local name, without an indent."""
    groups: dict[tuple[str, str], list[str]] = {}
    for symbol in sorted(local_names, key=_symbol_order):
        local = local_names[symbol]
        if local == symbol.name:
            groups.setdefault((symbol.module, ""), []).append(local)
        else:
            groups[symbol.module, local] = [f"{symbol.name} as {local}"]
    return [_statement(module, names, depth) for (module, _), names in groups.items()]


def _statement(module: str, names: Sequence[str], depth: int) -> str:
    line = f"from {module} import {', '.join(names)}"
    if fits(line, depth):
        return line
    lines = [f"from {module} import (", *(f"{INDENT}{name}," for name in names), ")"]
    return f"\n{INDENT * depth}".join(lines)


def _section(module: str) -> int:
    root = module.partition(".")[0]
    if root in sys.stdlib_module_names:
        return 0 if root == "__future__" else 1
    return {RUNTIME: 3, "": 4}.get(root, 2)


def _symbol_order(symbol: Symbol) -> tuple[object, ...]:
    module, name = symbol.module.lstrip("."), symbol.name
    dots = len(symbol.module) - len(module)
    kind = 0 if len(name) > 1 and name.isupper() else 1 if name[0].isupper() else 2
    return -dots, _natural(module), kind, _natural(name.lower()), name


def _natural(text: str) -> list[tuple[str, int, str]]:
    """A sort key by character, except that numbers with no leading 0 go by value."""
    key: list[tuple[str, int, str]] = []
    for index, run in enumerate(_DIGITS.split(text)):
        if index % 2:
            key.append(("0", 0, run) if run[0] == "0" else ("1", len(run), run))
        else:
            key += [(character, 0, "") for character in run]
    return key
