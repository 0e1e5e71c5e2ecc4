"""Keeps a program quick to start and to exit: lazy imports, and hooks that hold no module."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from types import FunctionType
from typing import Any
from weakref import ref


def lazy(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `homes` gives each name's module."""

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(homes[name], package), name)
        setattr(sys.modules[package], name, value)
        return value

    return load, lambda: sorted({*vars(sys.modules[package]), *homes})


def lazy_table(
    package: str, defined: list[str], table: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """As `lazy`, for thousands of names, which are too slow to load as a dict.

    `table` has a line `name module` for each name that is imported, and starts and ends
    with a line break. `module:other` means that the module has another name for it.
    Those and the names `defined` in the package are its `__all__`.
    """

    def names() -> list[str]:
        return sorted([*defined, *table.split()[::2]])

    def load(name: str) -> Any:
        if name == "__all__":
            value: Any = names()
        elif name.isidentifier() and (at := table.find(f"\n{name} ")) >= 0:
            home = table[at : table.index("\n", at + 1)].split()[1]
            module, _, other = home.partition(":")
            value = getattr(import_module(module, package), other or name)
        else:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        setattr(sys.modules[package], name, value)
        return value

    return load, lambda: sorted({*vars(sys.modules[package]), *names()})


def without_globals(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy of a function that uses only its arguments and builtins.

    Whatever outlives the modules at exit must not lead to our globals. That would keep
    pydantic and httpx2 alive through two more collections, which take about 20 ms.
    """
    return FunctionType(function.__code__, {})


def weak_hook(function: Callable[..., Any]) -> Callable[..., Any]:
    """Stands for a module's function in a registry that lasts as long as the process.

    It gives True once the module is gone. See `without_globals` for why.
    """
    return partial(_call_if_alive, ref(function))


@without_globals
def _call_if_alive(function: ref[Callable[..., Any]], *arguments: Any) -> Any:
    alive = function()
    return alive(*arguments) if alive else True
