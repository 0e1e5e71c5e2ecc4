"""A catalog's saved programs, as the methods of `client.programs`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...ir.catalog import Catalog
from ...ir.plan import Plan
from .. import names as naming
from ..hints import OMIT, OMIT_TYPE, Exported, either
from ..ids import Ids
from ..inputs import Inputs
from ..names import Names
from ..nested.types import NestedTypes
from ..specs import Parameter, ProgramMethod, Programs, Types
from .holes import typed_holes
from .plans import Planner
from .results import Results

if TYPE_CHECKING:
    from ...ir.bundle import Compiled


class SavedPrograms:
    """`spec` describes the methods, `modules` their models, and `compiled` what ships.

    A program that has no entry in `plans` is compiled, which may raise `ProgramError`.
    """

    def __init__(
        self,
        catalog: Catalog,
        names: Names,
        ids: Ids,
        nested: NestedTypes,
        inputs: Inputs,
        plans: Mapping[str, Plan],
    ) -> None:
        self._catalog, self._inputs = catalog, inputs
        planner, programs = Planner(catalog), catalog["programs"]
        plans = {
            n: plans.get(n) or planner.plan(p["text"]) for n, p in programs.items()
        }
        methods = naming.program_methods(plans)
        self._results = Results(catalog, names, ids, nested, plans, methods)
        self._constants = naming.program_constants(methods)
        self.modules: list[Types] = []
        self.compiled: dict[str, Compiled] = {}
        self.spec = Programs([self._add(n, methods[n], plans[n]) for n in plans])

    def _add(self, name: str, method: str, plan: Plan) -> ProgramMethod:
        catalog, result = self._catalog, self._results.of(name)
        holes = typed_holes(catalog, self._inputs, plan)
        keywords = naming.program_keywords(holes)
        if result.module:
            self.modules.append(result.module)
        self.compiled[name] = {
            "method": method,
            "holes": {keywords[hole]: hole for hole in holes},
            "rows_for_ids": {
                keywords[hole]: [entity["name"], attributes[entity["id_field"]]]
                for hole, typed in holes.items()
                if typed.entity
                for entity in [catalog["entities"][typed.entity]]
                for attributes in [naming.fields(entity)]
            },
            "models": [
                r.name if isinstance(r, Exported) else None for r in result.rows
            ],
            "result": result.whole.name if result.whole else None,
            "plan": plan,
        }
        program = catalog["programs"][name]
        return ProgramMethod(
            name=method,
            doc=program["description"] or f"Run the saved program `{name}`.",
            keywords=[
                (
                    Parameter(keywords[hole], typed.hint)
                    if typed.required
                    else Parameter(keywords[hole], either(typed.hint, OMIT_TYPE), OMIT)
                )
                for hole, typed in holes.items()
            ],
            result=result.hint,
            cardinality="one" if result.whole else plan["roots"][0]["cardinality"],
            model=result.whole or result.rows[0],
            program=name,
            constant=self._constants[name],
            text=program["text"],
        )
