"""Calling a toolbox as a model would."""

import re
from pathlib import Path

BOOKSHOP = Path(__file__).resolve().parents[2] / "catalogs" / "bookshop"


def seeds(*entities, api="bookshop"):
    return [{"api": api, "entity": entity} for entity in entities]


def table_of(text):
    """The teaching rows in a result, without their header."""
    match = re.search(r"```tsv\nplasm_expr\tMeaning\n(.*?)\n```", text, re.S)
    return match[1].split("\n") if match else []


class Talk:
    """One session. `tools` may be replaced, as a restart would."""

    def __init__(self, tools, *entities, intent="sell", api="bookshop", tenant="local"):
        self.tools, self.tenant = tools, tenant
        self.opening = self.call(
            "plasm_context", intent=intent, seeds=seeds(*entities, api=api)
        )
        assert not self.opening.is_error, self.opening.text
        self.ref = self.opening.facts["logical_session_ref"]

    def call(self, name, **arguments):
        return self.tools.call(name, arguments, tenant=self.tenant)

    def plasm(self, program, **more):
        return self.call("plasm", logical_session_ref=self.ref, program=program, **more)

    def dry_run(self, program):
        return self.plasm(program, dry_run=True)

    def plan(self, program):
        """The ref of a plan that has not run, with its targets read."""
        if "read its targets" in (result := self.dry_run(program)).text:
            result = self.plasm(program)
        assert not result.is_error, result.text
        return result.facts["plan_commit_ref"]

    def arguments(self, run_ref):
        return {"logical_session_ref": self.ref, "run_ref": run_ref}

    def run(self, run_ref):
        return self.call("plasm_run", **self.arguments(run_ref))

    def approval(self, run_ref):
        arguments = self.arguments(run_ref)
        return self.tools.approval("plasm_run", arguments, tenant=self.tenant)
