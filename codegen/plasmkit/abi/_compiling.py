"""Compiling the text given to `client.run`. Importing this loads the language."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from ..lang.compiler import compile_program
from ..lang.scope import Scope
from ..runtime.api import Api

if TYPE_CHECKING:
    from ..ir.plan import Plan


@lru_cache(maxsize=64)
def compiled(api: Api, program: str) -> Plan:
    """A plan holds no date or hole value, so one run's serves the next."""
    return compile_program(program, Scope.of_client(api.catalog))
