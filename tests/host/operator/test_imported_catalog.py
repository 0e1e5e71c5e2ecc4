"""An agent whose catalogs have shapes, declared replies and derived entities."""

import json
import re
import shutil

import pytest

from tests.support.chat_server import chat_server
from tests.support.hosting import serving, write_project
from tests.support.pages import ROOT
from tests.support.project import Project


def route(schema, **more):
    content = {"application/json": {"schema": schema}}
    return {
        "get": {"responses": {"200": {"description": "", "content": content}}} | more
    }


JAR = {"$ref": "#/components/schemas/Jar"}
KEY = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Pantry", "version": "1"},
    "servers": [{"url": "http://127.0.0.1:9"}],
    "paths": {
        "/jars": route({"type": "array", "items": JAR}),
        "/jars/{id}": route(JAR, parameters=[KEY]),
        "/jars/count": route({"type": "integer"}),
    },
    "components": {
        "schemas": {
            "Jar": {
                "type": "object",
                "required": ["id"],
                "properties": {"id": {"type": "string"}, "grams": {"type": "integer"}},
            }
        }
    },
}
CHANNEL = """
from plasmkit.agent import Route, define_channel

def read(request, ctx):
    jars, desk = ctx.stubs["pantry"].jars, ctx.stubs["weather"].desk
    return {"jar": jars.get("fig").id, "count": desk.count(), "tick": desk.latest().n}

channel = define_channel(name="all", routes=[Route("GET", "/read", read)])
"""
PROGRAM = "Station(7), Desk.count(), Desk.latest(), Desk.report()"


def respond(request):
    results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
    if not results:
        seeds = [{"api": "weather", "entity": name} for name in ("Station", "Desk")]
        return "plasm_context", {"intent": "read the desk", "seeds": seeds}
    session = {"logical_session_ref": re.search(r"l_[\w-]{22}", results[0])[0]}
    steps = [
        ("plasm", session | {"program": PROGRAM}),
        " ".join(results[1:]),
    ]
    return steps[len(results) - 1]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_project(tmp_path_factory.mktemp("new"), {"channels/all.py": CHANNEL})
    (root / "pantry.json").write_text(json.dumps(DOCUMENT))
    project = Project(root)
    done = project.run("import", "pantry.json", "--out", "agent/catalogs/pantry")
    assert done.status == 0, done
    shutil.copytree(ROOT / "tests/programs/weather", root / "agent/catalogs/weather")
    project.build()
    return root


@pytest.fixture(scope="module")
def host(root):
    with pytest.MonkeyPatch.context() as patch, chat_server(respond) as model:
        patch.setenv("OPENAI_BASE_URL", model.url)
        patch.setenv("PLASM_AGENT_MOCK_HTTP", "1")
        with serving(root) as host:
            yield host


def test_the_manifest_lists_no_derived_entity(root):
    manifest = json.loads((root / "agent/.plasm/discovery/manifest.json").read_text())
    entities = [catalog["entities"] for catalog in manifest["catalogs"]]
    assert entities == [["Jar"], ["Desk", "Station"]]


def test_the_operator_sees_fresh_clients_and_counts_no_derived_entity(host):
    catalogs = host.get("/operator/catalogs").json()["catalogs"]
    assert [(c["entityCount"], c["stub"]["fresh"]) for c in catalogs] == [
        (1, True),
        (2, True),
    ]
    assert [c["authScheme"] for c in catalogs] == ["none", "bearer_token"]
    assert host.get("/operator/ui/catalogs").status_code == 200


def test_handlers_get_each_kind_of_reply_from_the_stubs(host):
    read = host.get("/read").raise_for_status().json()
    assert read["jar"] == "fig" and type(read["count"]) is type(read["tick"]) is int


def test_the_pages_show_a_plan_and_its_run(host):
    answer = host.say("Read the desk.").raise_for_status().json()["text"]
    [plan] = host.get("/operator/plans").json()["plans"] or pytest.fail(answer)
    page = host.get(f"/operator/ui/sessions/{plan['logicalSessionRef']}/pc0").text
    for capability in "station_get", "desk_count", "desk_latest", "desk_report":
        assert capability in page
    [run] = host.get("/operator/runs").json()["runs"]
    assert [len(result["rows"]) for result in run["results"]] == [1, 1, 1, 1], answer
    id = re.search(r"pr[0-9a-f]{16}", answer)[0]
    assert "value" in host.get(f"/operator/ui/runs/{id}").raise_for_status().text
