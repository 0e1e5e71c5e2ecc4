"""What the table in names says of types, defaults and descriptions."""

import json

import pytest

from plasmkit.cli import main
from plasmkit.lang.compiler import compile_program
from plasmkit.lang.scope import Scope
from tests.teach.tables import catalogs_at, check_table, entities, ours, table

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
WHEN = "When it happened, by the clock of the office that took the call"


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def members(*required, **properties):
    return {"type": "object", "required": [*required], "properties": properties}


def query(name, schema, description=""):
    return {"name": name, "in": "query", "schema": schema, "description": description}


def operation(id, reply, *parameters, body=None):
    def content(schema):
        return {"content": {"application/json": {"schema": schema}}}

    return {
        "operationId": id,
        "parameters": [*parameters],
        "responses": {"200": {"description": "It.", **content(reply)}},
    } | ({"requestBody": {"required": True, **content(body)}} if body else {})


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """The meaning of each row of an imported `Ticket`, by what it is about."""
    key = {"name": "id", "in": "path", "required": True, "schema": WHOLE}
    scan = TEXT | {"format": "byte", "description": "Signed. It must be in base64."}
    listing = operation(
        "listTickets",
        {"type": "array", "items": ref("Ticket")},
        query("state", TEXT | {"enum": ["open", "shut", "all"]}),
        query("kind", TEXT | {"enum": ["bug", "all"], "default": "bug"}),
        query("since", TEXT, "A long story. " * 20 + "Defaults to last week."),
        query("page", WHOLE),
    )
    change = members(
        title=TEXT, scan=scan, opened=WHOLE, size=members("w", h=WHOLE, w=WHOLE)
    )
    ticket = members(
        id=WHOLE,
        title=TEXT | {"description": "The title of the ticket."},
        opened=TEXT | {"description": WHEN},
        closed=TEXT | {"description": WHEN},
        owner=ref("Person"),
        watchers={"type": "array", "items": ref("Person")},
        scan=scan,
    )
    person = members(login=TEXT, age=WHOLE, home=members(town=TEXT), boss=ref("Person"))
    document = {
        "openapi": "3.0.3",
        "info": {"title": "Desk", "version": "1"},
        "servers": [{"url": "http://127.0.0.1:9"}],
        "paths": {
            "/tickets": {"get": listing},
            "/tickets/{id}": {
                "get": operation("getTicket", ref("Ticket"), key),
                "patch": operation("updateTicket", ref("Ticket"), key, body=change),
            },
        },
        "components": {"schemas": {"Ticket": ticket, "Person": person}},
    }
    folder = tmp_path_factory.mktemp("signatures")
    (source := folder / "api.json").write_text(json.dumps(document))
    assert main(["import", str(source), "--out", str(folder / "desk")]) == 0
    catalogs = catalogs_at(folder / "desk")
    capabilities = catalogs["desk"]["capabilities"]
    return {
        capabilities[row.subject]["kind"] if row.subject else "entity": row.meaning
        for row in check_table(catalogs, [("desk", "Ticket")])
    }


def test_nested_objects_are_written_out_once(desk):
    owner = "owner:{login:str,age:int,home:{town:str},boss:like owner}"
    assert f"{owner}, watchers:[like owner]" in desk["entity"]


def test_a_description_is_said_once_and_not_if_it_is_only_the_name(desk):
    assert f"title:str, opened:str ({WHEN}), closed:str (as opened)" in desk["entity"]


def test_an_argument_has_a_type_unless_that_is_its_fields(desk):
    assert "optional: title, " in desk["update"]
    assert "opened:int, size:{w:int,h?:int}" in desk["update"]


def test_defaults_are_taught_and_paging_is_not(desk):
    assert "state:open|shut|all (left out, it may not be all)" in desk["query"]
    assert "kind:bug|all (default bug)" in desk["query"]
    assert desk["query"].endswith("A long story; Defaults to last week)")


def test_base64_is_taught_as_text_whatever_the_api_says(desk):
    assert "scan:str (plain text; encoded for you; Signed)" in desk["entity"]
    assert "scan (plain text; encoded for you)" in desk["update"]
    assert "base64" not in str(desk)


def test_a_default_in_prose_is_not_lost_when_it_is_repeated():
    rows = table(ours("gitea"), [("gitea", "Issue")])
    lists = [row.meaning for row in rows if "state:open|closed|all" in row.meaning]
    assert len(lists) > 1 and "Left out" in lists[0]
    assert all("all (as above)" in meaning for meaning in lists[1:])


def test_a_variant_is_taught_with_the_tag_that_selects_it():
    catalogs = ours("museum")
    [row] = [
        r for r in table(catalogs, entities(catalogs)) if r.subject == "work_treat"
    ]
    assert row.meaning.endswith(' | {do="store",until:date}')
    program = 'Work(1).treat(input={do="store",until="2030-01-31"})'
    plan = compile_program(program, Scope(catalogs.values()))
    assert "store" in str(plan["nodes"][0]["arguments"])
