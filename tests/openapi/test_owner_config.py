"""What an API's owner has configured for Stainless, Fern or Speakeasy."""

import httpx2
import pytest

from tests.openapi.documents import FLAG, INT, array, document, obj, op, query, ref
from tests.openapi.test_names import BEE, SCHEMAS, names_of

PAGE = obj(found=array(BEE), lost=array(BEE), way=obj(on=INT))
PAGES = (
    {"found": [{"id": 1}, {"id": 2}, {"id": 3}], "way": {"on": 7}},
    {"found": [{"id": 4}]},
    {"found": []},
)


def mark(purpose):
    return f"{{x-stainless-pagination-property: {{purpose: {purpose}}}}}"


@pytest.mark.parametrize(
    ("type", "purpose", "second"),
    [
        ("cursor", "next_cursor_param", 7),
        ("offset", "offset_count_param", 3),
        ("page_number", "page_number_param", 2),
    ],
)
def test_a_stainless_scheme_pages_the_lists_that_it_fits(
    imported, tmp_path, type, purpose, second
):
    (tmp_path / "stainless.yml").write_text(f"""
        resources:
          bees: {{methods: {{list: get /bees, census: post /census}}}}
        pagination:
          - {{name: by_id, type: cursor_id}}
          - {{name: other, type: offset, request: {{offset: {{}}, limit: {{}}}}}}
          - name: ours
            type: {type}
            request: {{at: {mark(purpose)}}}
            response:
              found: {{type: array}}
              way: {{properties: {{"on": {mark("next_cursor_field")}}}}}
    """)
    node = op(PAGE, query("at", INT))
    source = document({"GET /bees": node, "POST /census": node}, SCHEMAS)
    api = imported(source, "--config", "stainless.yml")
    assert [bee.id for bee in api.client(*PAGES).bees.list()] == [1, 2, 3, 4]
    assert api.sent[1] == f"GET /bees?at={second}"
    assert api.client(PAGES[0]).bees.census().way.on == 7
    assert "the pagination by_id" in api.warnings and "ours" not in api.warnings


def test_a_stainless_method_streams_its_event_model(imported, tmp_path):
    (tmp_path / "stainless.yml").write_text("""
        streaming: {on_event: [{data_starts_with: END, handle: done}]}
        resources:
          hums:
            methods:
              old: {endpoint: post /hums, deprecated: Use start.}
              start:
                endpoint: post /hums
                streaming: {param_discriminator: live, stream_event_model: $shared.beat}
          $shared: {models: {beat: Hum}}
    """)
    operations = {"POST /hums": op(BEE, body=obj(live=FLAG))}
    source = document(operations, SCHEMAS | {"Hum": obj(pitch=INT)})
    api = imported(source, "--config", "stainless.yml")
    text, headers = 'data: {"pitch": 4}\n\ndata: END\n\n', {
        "content-type": "text/event-stream"
    }
    client = api.client(httpx2.Response(200, text=text, headers=headers), {"id": 5})
    [beat] = client.hums.start(live=True)
    assert (type(beat), beat.pitch) == (api.models.Beat, 4)
    assert client.hums.start().id == 5


def test_a_fern_page_with_a_step_moves_by_one(imported):
    keys = {"offset": "$request.page", "step": "$request.n", "results": "$['found']"}
    node = op(PAGE, query("page", INT), query("n", INT), **{"x-fern-pagination": keys})
    api = imported(document({"GET /bees": node}, SCHEMAS))
    assert len(list(api.client(*PAGES).bees.list())) == 4
    assert api.sent[1] == "GET /bees?page=2"


def test_names_come_from_rules_tags_and_stainless_keys(imported):
    operations = {
        "GET /a": op(ref("Ant"), operationId="findAllAnts", tags=["farm.ants"]),
        "POST /b": op(operationId="bees_wake", **{"x-fern-sdk-group-name": "bees"}),
        "POST /c": op(**{"x-stainless-method": "shed.cans.fill"}),
    }
    ant = obj(id=INT) | {"x-stainless-model": "farm.worker_ant"}
    rules = [{"operationId": "^findAll.*", "methodNameOverride": "getAll"}]
    source = document(operations, {"Ant": ant}) | {"x-speakeasy-name-override": rules}
    api = imported(source)
    assert names_of(api) == {
        "GET /a": "farm.ants.get_all",
        "POST /b": "bees.wake",
        "POST /c": "shed.cans.fill",
    }
    assert type(api.client({"id": 1}).farm.ants.get_all()) is api.models.WorkerAnt
    assert "ignored" not in api.warnings


def test_each_ignored_key_is_named_wherever_it_stands(imported):
    paging = {
        "inputs": [{"name": "at", "type": "page"}],
        "outputs": {"results": "$.found[*]", "numPages": "$.way.on"},
    }
    at = query("at", INT) | {"x-fern-parameter-name": "place"}
    node = op(PAGE, at, **{"x-speakeasy-pagination": paging})
    bee = obj(id=INT | {"x-speakeasy-name-override": "number"})
    api = imported(document({"GET /bees": node}, {"Bee": bee}))
    assert (
        "ignored: x-fern-parameter-name, x-speakeasy-name-override,"
        " x-speakeasy-pagination.outputs.numPages" in api.warnings
    )
    assert len(list(api.client(*PAGES).bees.list())) == 4
