import json
import re
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import pytest

from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope
from plasmkit.tools.connections import ApiConnections
from plasmkit.tools.dry_run import PlanReview
from plasmkit.tools.execution import run_page, run_plan
from tests.support.generate import compile_catalog

NOW = datetime(2020, 1, 1, tzinfo=UTC)


class Mill:
    """The API, the journal and the page store. Each call has new `ApiConnections`, and stored
    things pass through JSON, as they would across a restart."""

    def __init__(self, catalog):
        self.catalog = catalog
        self.sacks = [{"id": n, "name": f"s{n}", "weight": n % 3} for n in range(1, 64)]
        self.requests, self.events, self.states = [], [], []
        self.replies = {}
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        self.options = {"token": "sesame-123", "http_client": http, "max_retries": 0}

    def dry(self, program):
        plan, scope = self._plan(program), Scope([self.catalog])
        return PlanReview(plan, scope, self._apis(), NOW, self).report()

    def run(self, program):
        return run_plan(self._plan(program), self._apis(), NOW, self, self)

    def page(self, handle):
        return run_page(handle, self._apis(), self)

    def follow(self, outcome):
        """The table of this outcome and of each page after it."""
        tables = []
        while True:
            assert outcome.ok and len(outcome.text) <= 11_700, outcome.text
            tables.append(self.table(outcome))
            if not (handle := re.search(r"`(pg\d+)`\.$", outcome.text)):
                return tables
            outcome = self.page(handle[1])

    @staticmethod
    def table(outcome):
        _, inside, _ = outcome.text.split("```")
        return [line.split("\t") for line in inside.splitlines()[1:]]

    def starting(self, description):
        self.events.append(("starting", description))

    def ended(self, fate, description):
        self.events.append((fate, description))

    def writes(self):
        return ""

    def put(self, state):
        self.states.append(json.dumps(state))
        return f"pg{len(self.states)}"

    def get(self, handle):
        return json.loads(self.states[int(handle.rpartition("pg")[2]) - 1])

    def _plan(self, program):
        plan = compile_program(program, Scope([self.catalog]), holes=False)
        return json.loads(json.dumps(plan))

    def _apis(self):
        return ApiConnections({"mill": self.catalog}, {"mill": self.options})

    def _answer(self, request):
        path, params = request.url.path.removeprefix("/v1"), request.url.params
        target = f"{request.method} {path}"
        self.requests.append(target + (f"?{params['page']}" if params else ""))
        if target in self.replies:
            if isinstance(reply := self.replies[target].pop(0), Exception):
                raise reply
            return reply
        if request.method != "GET":
            self.events.append(("sent", target))
            body = request.content and {
                "id": 100 + len(self.requests),
                **json.loads(request.content),
            }
        elif params:
            body = self.sacks[int(params["page"]) * 10 - 10 :][:10]
        else:
            id = int(path.rpartition("/")[2])
            body = {"id": id, "name": f"s{id}", "farm": f"f{id % 2}"}
            body["stacked"] = [{"id": n} for n in range(1, 64)]
        return httpx2.Response(200, content=json.dumps(body or None))


@pytest.fixture(scope="session")
def mill_catalog():
    return compile_catalog(Path(__file__).with_name("mill"))


@pytest.fixture
def mill(mill_catalog, monkeypatch):
    for name in "MILL_TOKEN", "PLASM_MILL_BEARER", "PLASM_AGENT_MOCK_HTTP":
        monkeypatch.delenv(name, raising=False)
    return Mill(mill_catalog)
