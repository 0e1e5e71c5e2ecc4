"""Compiling the text given to `client.run`. Importing this loads the language."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..lang.compiler import compile_for_run
from ..lang.scope import Scope
from ..runtime.api import Api
from ..runtime.omit import OMIT

if TYPE_CHECKING:
    from ..ir.plan import Plan


def compiled(api: Api, program: str, holes: Mapping[str, Any]) -> Plan:
    names = frozenset(name for name, value in holes.items() if value is not OMIT)
    return _plan(api, program, names, frozenset(n for n in names if holes[n] is None))


@lru_cache(maxsize=64)
def _plan(api: Api, program: str, names: frozenset[str], nulls: frozenset[str]) -> Plan:
    """A plan holds no date or hole value, so one run's serves the next."""
    return compile_for_run(program, Scope.of_client(api.catalog), names, nulls)
