import json
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import pytest

from plasmkit.abi.client import compiled
from plasmkit.catalog import compiler, sources
from plasmkit.errors import ProgramError
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.describe import describe
from plasmkit.lang.scope import Scope
from plasmkit.runtime.calls.operation import Api
from plasmkit.runtime.connection import connect
from plasmkit.runtime.http.sync_driver import SyncDriver
from plasmkit.runtime.program.execute import execute
from plasmkit.runtime.program.prepared import PreparedPlan

NOW = datetime(2024, 3, 31, 15, 30, tzinfo=UTC)


@pytest.fixture(scope="session")
def load():
    return lambda path: compiler.load(sources.find([path])[0]).catalog


@pytest.fixture(scope="session")
def garden(load):
    return load(Path(__file__).parent / "garden")


@pytest.fixture(scope="session")
def scope(garden):
    return Scope.of_client(garden)


@pytest.fixture(scope="session")
def call(scope):
    """A program's one call as (capability, key, arguments), a hole as its `$name`."""

    def plain(values):
        return {
            name: value["value"] if value["kind"] == "constant" else f"${value['name']}"
            for name, value in values.items()
        }

    def call(text, scope=scope):
        [node] = compile_program(text, scope)["nodes"]
        return node["capability"], plain(node["key"]), plain(node["arguments"])

    return call


@pytest.fixture(scope="session")
def refusal(scope):
    def refusal(text, scope=scope):
        with pytest.raises(ProgramError) as caught:
            compile_program(text, scope)
        return caught.value

    return refusal


@pytest.fixture(scope="session")
def museum(load):
    return Scope.of_client(load(Path(__file__).parent / "museum"))


@pytest.fixture(scope="session")
def steps(museum):
    """A program's plan as it is described, less the numbers and the padding."""

    def steps(text, scope=museum):
        lines = describe(compile_program(text, scope), scope)
        return [" ".join(line.split()[1:]) for line in lines]

    return steps


class Server:
    """Runs programs against `routes`. Any write succeeds, and gives the row 1."""

    def __init__(self, scope):
        self.scope = scope
        self.routes = {}
        self.sent = []
        self.bodies = []
        self.max_requests = None

    def run(self, text, /, **holes):
        return self.execute(compile_program(text, self.scope), holes)

    def run_as_client(self, text, /, **holes):
        [catalog] = self.scope.catalogs.values()
        return self.execute(compiled(Api(catalog), text, holes).plan, holes)

    def execute(self, plan, holes):
        plan = json.loads(json.dumps(plan))
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        connections = {
            id: connect(Api(c), base_url=f"http://127.0.0.1:9/{id}", http_client=http)
            for id, c in self.scope.catalogs.items()
        }
        return SyncDriver().run(
            execute(
                PreparedPlan(plan, connections),
                connections,
                holes,
                max_requests=self.max_requests,
                now=NOW,
            )
        )

    def _answer(self, request):
        self.sent.append(
            f"{request.method} {request.url.raw_path.decode().removeprefix('/museum')}"
        )
        if request.content:
            self.bodies.append(json.loads(request.content))
        path = request.url.path.removeprefix("/museum")
        reply = (
            self.routes.get(path)
            if request.method == "GET"
            else {"id": 1, "title": "t"}
        )
        return httpx2.Response(404 if reply is None else 200, json=reply)


@pytest.fixture
def server(museum):
    return Server(museum)
