"""The plans of saved programs."""

from __future__ import annotations

from ..._errors import ProgramError
from ...ir.catalog import Catalog
from ...ir.plan import Plan
from ...lang.compiler import compile_program
from ...lang.scope import Scope
from .nulls import restrict_nulls


class Planner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._scope = Scope.of_client(catalog)

    def plan(self, text: str) -> Plan:
        """Raises `ProgramError` if a client could not run the program."""
        plan = compile_program(text, self._scope)
        for node in plan["nodes"]:
            if node["op"] == "page":
                line, column = node["at"]
                message = "A saved program has no earlier result to continue."
                raise ProgramError("unknown_page", message, line, column)
            restrict_nulls(self._catalog, node)
        return plan
