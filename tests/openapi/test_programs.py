"""Programs and tools on an imported catalog in which two paths share one schema."""

import json

import pytest

from plasmkit import ProgramError
from plasmkit.lang.compiler import compile_or_correct
from plasmkit.lang.scope import Scope
from plasmkit.tools import Toolbox
from tests.openapi.documents import INT, TEXT, array, content, document, obj, op, ref
from tests.support.generate import compile_catalog

HOOK, HOOKS = ref("Hook"), array(ref("Hook"))
NEW = content(obj("url", "event", url=TEXT, event=TEXT, note=TEXT))


@pytest.fixture
def api(imported):
    operations = {"GET /barns/{barn}": op(obj(barn=TEXT, area=INT))}
    for parent in "/farms/{farm}", "/barns/{barn}":
        operations |= {
            f"GET {parent}/hooks": op(HOOKS),
            f"POST {parent}/hooks": op(HOOK, requestBody=NEW),
            f"GET {parent}/hooks/{{id}}": op(HOOK),
            f"DELETE {parent}/hooks/{{id}}": op(),
        }
    return imported(document(operations, {"Hook": obj("id", id=INT, url=TEXT)}))


def test_a_program_writes_to_the_rows_of_the_second_path(api):
    client = api.client([{"id": 1, "url": "old"}, {"id": 2, "url": "new"}])
    client.run(
        'old = FarmHook.farm-hook-query(farm="f").filter{url="old"}\n'
        'old => FarmHook.farm-hook-delete(farm="f", id=_.id)'
    )
    assert api.sent == ["GET /farms/f/hooks", "DELETE /farms/f/hooks/1"]


def test_the_table_has_the_columns_and_says_once_what_a_body_needs(api, tmp_path):
    seeds = [{"api": "orchard", "entity": "FarmHook"}]
    with Toolbox(api.folder, state=tmp_path / "state") as tools:
        table = tools.call("plasm_context", {"intent": "hooks", "seeds": seeds}).text
    assert "Hook is {id:int,url:str" in table
    assert table.count("needs") == 1 and "any of url,event,note needs" in table


def test_a_value_whose_schema_says_nothing_may_be_a_scalar(imported):
    node = op(obj(id=INT), body=obj(tags=array({}), note={}))
    api = imported(document({"POST /bees": node}))
    api.client({"id": 7}, {"id": 8}).run(
        'bee = Bees.create(tags=["new", 1], note="calm")\n'
        "Bees.create(tags=[bee.id], note=bee.id)"
    )
    assert [json.loads(each.content) for each in api.requests] == [
        {"tags": ["new", 1], "note": "calm"},
        {"tags": [7], "note": 7},
    ]


def test_a_correction_tests_only_a_member_that_is_declared(imported):
    bee = obj(id=INT, keeper=obj(login=TEXT), tags=array(obj(name=TEXT)), at=obj(x=INT))
    operations = {"GET /bees": op(array(ref("Bee"))), "GET /bees/{id}": op(ref("Bee"))}
    api = imported(document(operations, {"Bee": bee}))
    scope = Scope.of_client(compile_catalog(api.folder))

    def corrected(program):
        with pytest.raises(ProgramError) as caught:
            compile_or_correct(program, scope)
        return caught.value.corrected

    assert corrected('Bee{keeper="ann"}') == 'Bee{keeper.login="ann"}'
    assert corrected('Bee{tags ~ "new"}') == 'Bee{tags.name="new"}'
    assert "at." not in corrected('Bee{at="home"}')
