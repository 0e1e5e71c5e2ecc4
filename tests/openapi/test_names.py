"""The names of an imported client: how they are chosen, and that they then stay."""

import json

import httpx2
import pytest

from plasmkit.emit.resource_names import list_methods
from tests.openapi.documents import (
    FLAG,
    INT,
    TEXT,
    array,
    content,
    document,
    obj,
    op,
    query,
    ref,
)
from tests.support.class_names import meanings, moved
from tests.support.generate import compile_catalog

BEE, SCHEMAS = ref("Bee"), {"Bee": obj(id=INT, name=TEXT, wing=obj(mm=INT))}


def names_of(api):
    capabilities = api.domain["capabilities"]
    return {
        route: "{x-resource}.{x-name}".format_map(capabilities[name])
        for route, name in api.names.items()
    }


def assert_named(imported, expected, *options):
    operations = {route: pair[0] for route, pair in expected.items()}
    api = imported(document(operations, SCHEMAS), *options)
    assert names_of(api) == {route: pair[1] for route, pair in expected.items()}
    return api


def edit(api, old, new):
    file = api.folder / "names.yaml"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_path_gives_the_resource_and_the_verb_the_method(imported):
    expected = {
        "GET /v1/farm/bees": (op(array(BEE)), "farm.bees.list"),
        "POST /v1/farm/bees": (op(BEE, operationId="PostBees"), "farm.bees.create"),
        "DELETE /v1/farm/bees": (op(), "farm.bees.delete_many"),
        "GET /v1/farm/bees/{id}": (op(BEE), "farm.bees.get"),
        "PATCH /v1/farm/bees/{id}": (op(BEE), "farm.bees.update"),
        "PUT /v1/farm/bees/{id}": (op(BEE), "farm.bees.replace"),
        "POST /v1/farm/bees/{id}/sting": (op(), "farm.bees.sting"),
        "POST /v1/farm/bees/{id}/actions/dance": (op(), "farm.bees.dance"),
        "POST /v1/farm/bees/{id}:sendFlowers": (op(), "farm.bees.send_flowers"),
        "GET /v1/farm/bees/search": (op(array(BEE)), "farm.bees.search"),
        "GET /v1/farm/bees/{id}/stream": (op(obj(hum=INT)), "farm.bees.stream"),
        "GET /v1/farm/bees:batchGet": (op(array(BEE)), "farm.bees.batch_get"),
        "GET /v1/farm/bees/name/{name}": (op(BEE), "farm.bees.get_by_name"),
        "POST /v1/farm/bees/{id}/warm_cells": (
            op(summary="Warm the cells"),
            "farm.bees.warm_cells",
        ),
        "POST /v1/swarm": (op(tags=["Hive"]), "hives.swarm"),
        "POST /v1/hives/{id}": (op(), "hives.update"),
        "GET /v1/settings": (op(obj(hum=INT)), "settings.get"),
        "PUT /v1/settings": (op(), "settings.update"),
        "GET /v2/settings": (op(obj(hum=INT)), "settings.get_v2"),
        "POST /v1/farm": (op(tags=["Land"]), "land.farm"),
    }
    assert_named(imported, expected)


def test_a_name_does_not_mislead_about_the_effect(imported):
    expected = {
        "GET /account/logout": (op(), "account.logout"),
        "GET /mail": (op(summary="Send the newsletter"), "mail.send"),
        "GET /pulls/{id}/merge": (op(summary="Check if merged"), "pulls.merge.get"),
        "POST /jobs/{id}": (op(summary="Cancels the job"), "jobs.cancel"),
        "DELETE /plans/{id}": (op(summary="Cancel a plan"), "plans.cancel"),
        "POST /alerts/{id}": (op(summary="This endpoint creates one"), "alerts.create"),
        "POST /cards/{id}/ship": (op(summary="Updates the status"), "cards.ship"),
        "POST /labels": (op(operationId="removeLabels"), "labels.remove"),
        "POST /servers": (op(summary="Terminate servers"), "servers.terminate"),
        "POST /tags": (op(summary="Replace all tags"), "tags.replace"),
        "POST /me/status": (op(summary="Update the status"), "me.status.update"),
        "PUT /follows/{id}": (op(summary="Follow a show"), "follows.follow"),
        "POST /me/list": (op(summary="Create a list"), "me.list.create"),
    }
    assert_named(imported, expected)


@pytest.mark.parametrize(
    "ids",
    [
        {"bees/list-for-org": "bees.list_for_org", "hive/wake": "hive.wake"},
        {"bees_list": "bees.list", "HiveBoxes_GetAll": "hive_boxes.get_all"},
        {"queen_cells_list": "queen_cells.list", "BeeController_find": "bee.find"},
        {"farm.bees.list": "bees.list", "farm.hives.lids.get": "hives.lids.get"},
        {"list_bees": "a.get", "bulk_read": "b.get"},
        {"queen-cells-read_one": "queen_cells.read_one", "bees_list": "bees.list"},
        {"hive_status_a_get": "a.get", "hive_api_routes_open": "b.get"},
        {"api_v2_a_retrieve": "a.get", "GetB": "b.get"},
    ],
    ids=lambda ids: min(ids),
)
def test_an_id_names_a_method_if_a_person_wrote_it_with_its_group(imported, ids):
    expected = {
        f"GET /{path}": (op(operationId=id, tags=["Queen Cells"]), name)
        for path, (id, name) in zip("ab", ids.items(), strict=True)
    }
    assert_named(imported, expected)


def test_ids_that_repeat_the_path_or_the_summary_are_passed_over(imported):
    expected = {
        "PATCH /bees/{id}/": (op(operationId="bees_partial_update"), "bees.update"),
        "POST /bees/{id}/feed/": (op(operationId="bees_feed_create"), "bees.feed"),
    }
    assert_named(imported, expected)
    slug = op(operationId="hives-add-a-hive", tags=["Hives"], summary="Add a hive")
    assert_named(imported, {"POST /hives": (slug, "hives.create")})


@pytest.mark.parametrize(
    ("prefix", "other", "name"),
    [
        ("/2010-04-01/Accounts/{id}", "POST /2010-04-01/Accounts", "accounts.create"),
        ("/orgs/{id}", "POST /orgs/{id}/suspend", "orgs.suspend"),
        ("/api/public", "GET /health", "health.get"),
    ],
)
def test_a_tenant_or_prefix_of_most_paths_is_left_out(imported, prefix, other, name):
    expected = {other: (op(obj(ok=FLAG)), name)}
    for each in "ants", "bees", "cells", "drones", "eggs":
        expected[f"POST {prefix}/{each}.json"] = (op(), f"{each}.create")
        expected[f"DELETE {prefix}/{each}/{{n}}.json"] = (op(), f"{each}.delete")
    assert_named(imported, expected)


def test_a_resource_that_is_also_outside_the_tenant_keeps_it(imported):
    things = "ants", "bees", "cells", "drones"
    expected = {f"POST /orgs/{{id}}/{e}": (op(), f"{e}.create") for e in things}
    expected["DELETE /orgs/{id}/users/{n}"] = (op(), "orgs.users.delete")
    expected["POST /users"] = (op(), "users.create")
    assert_named(imported, expected)


def test_what_stands_before_the_version_is_left_out(imported):
    assert_named(imported, {"POST /farm/v1/bees": (op(), "bees.create")})
    assert_named(imported, {"DELETE /ants/v1/{id}": (op(), "ants.delete")})


def test_the_owners_names_win_and_what_is_ignored_is_named(imported, tmp_path):
    (tmp_path / "stainless.yml").write_text("""
        targets: {}
        resources:
          $client: {methods: {ping: get /ping}}
          apiary:
            models: {worker_bee: "#/components/schemas/Bee"}
            subresources:
              bees:
                methods:
                  retrieve: {endpoint: "get /bees/{bee_id}", skip: [go]}
                  fly: post /gone
    """)
    fern = {
        "x-fern-sdk-group-name": ["shed", "hoses"],
        "x-fern-sdk-method-name": "coil",
    }
    speakeasy = {
        "x-speakeasy-group": "shed.rakes",
        "x-speakeasy-name-override": "hangUp",
    }
    expected = {
        "GET /bees/{id}": (op(BEE, **fern), "apiary.bees.retrieve"),
        "GET /ping": (op(**{"x-fern-audiences": ["all"]}), "ping.get"),
        "POST /hoses": (op(operationId="hoses/create", **fern), "shed.hoses.coil"),
        "POST /rakes": (op(**speakeasy), "shed.rakes.hang_up"),
    }
    api = assert_named(imported, expected, "--config", "stainless.yml")
    assert type(api.client().apiary.bees.retrieve(1)) is api.models.WorkerBee
    for part in "targets", "skip", "ping (", "apiary.bees.fly (", "x-fern-audiences":
        assert part in api.warnings


def _speakeasy(kind, **outputs):
    inputs = [{"name": "at", "in": "parameters", "type": kind}]
    return {"x-speakeasy-pagination": {"inputs": inputs, "outputs": outputs}}


def _fern(**keys):
    return {"x-fern-pagination": keys | {"results": "$response.found"}}


@pytest.mark.parametrize(
    ("keys", "second"),
    [
        (_fern(cursor="$request.at", next_cursor="$response.way.on"), "7"),
        (_fern(offset="$request.at"), "2"),
        (_fern(offset="$request.at", step="$request.many"), "3"),
        (_speakeasy("cursor", nextCursor="$.way.on", results="$.found"), "7"),
        (_speakeasy("offset", results="$.found"), "3"),
        (_speakeasy("page", results="$.found"), "2"),
    ],
)
def test_the_owners_keys_give_paging(imported, keys, second):
    page = obj(found=array(BEE), lost=array(BEE), way=obj(on=INT))
    node = op(page, query("at", INT), **keys)
    api = imported(document({"GET /bees": node}, SCHEMAS))
    first = {"found": [{"id": 1}, {"id": 2}, {"id": 3}], "way": {"on": 7}}
    client = api.client(first, {"found": [{"id": 4}]}, {"found": []})
    assert [bee.id for bee in client.bees.list()] == [1, 2, 3, 4]
    assert api.sent[1] == f"GET /bees?at={second}"


def test_declared_paging_that_does_not_fit_is_named(imported):
    keys = _speakeasy("cursor", nextCursor="$.found[-1].id")
    node = op(obj(found=array(BEE)), query("at"), **keys)
    api = imported(document({"GET /bees": node}, SCHEMAS))
    assert "the paging that GET /bees declares" in api.warnings


def test_the_owners_keys_give_streams(imported):
    def reply(text, type="text/event-stream"):
        return httpx2.Response(200, text=text, headers={"content-type": type})

    events = content(BEE, "text/event-stream")
    events["content"]["text/event-stream"]["x-speakeasy-sse-sentinel"] = "END"
    either = {
        "format": "sse",
        "terminator": "END",
        "stream-condition": "$request.live",
        "response-stream": obj(hum=INT),
    }
    operations = {
        "POST /lines": op(BEE, **{"x-fern-streaming": True}),
        "POST /events": op(events),
        "POST /hums": op(BEE, body=obj(live=FLAG), **{"x-fern-streaming": either}),
    }
    client = imported(document(operations, SCHEMAS)).client(
        reply('{"id": 1}\n{"id": 2}\n', "application/json"),
        reply('data: {"id": 3}\n\ndata: END\n\n'),
        reply('data: {"hum": 4}\n\ndata: END\n\n'),
        {"id": 5},
    )
    assert [bee.id for bee in client.lines.create()] == [1, 2]
    assert [bee.id for bee in client.events.create()] == [3]
    assert [each.hum for each in client.hums.create(live=True)] == [4]
    assert client.hums.create().id == 5


def test_a_rename_is_one_line_and_the_file_is_otherwise_left_alone(imported):
    pet = {"oneOf": [BEE, ref("Ant")], "discriminator": {"propertyName": "name"}}
    operations = {
        "GET /bees/{id}": op(BEE),
        "GET /pet": op(pet),
        "GET /cell": op(obj(bee=BEE, size=INT)),
    }
    source = document(operations, SCHEMAS | {"Ant": obj(name=TEXT)})
    api = imported(source)
    edit(api, "bees.get\n", "farm.workers.fetch  # As in our old SDK.\n")
    edit(api, ": Bee\n", ": Worker\n")
    text = (api.folder / "names.yaml").read_text()
    client = (api := imported(source)).client({"id": 1, "wing": {}}, {"name": "Bee"})
    bee = client.farm.workers.fetch(1)
    assert (type(bee), type(bee.wing)) == (api.models.Worker, api.models.WorkerWing)
    assert type(client.pet.get()) is api.models.Worker
    assert list(api.models.CellGetReply.model_fields) == ["bee", "size"]
    assert (api.folder / "names.yaml").read_text() == text


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("bees.create", "name-clash"),
        ("bees.create.now", "name-clash"),
        ("list", "bad-name"),
        ("[bees]", "bad-name"),
    ],
)
def test_a_faulty_line_is_shown_and_nothing_is_written(imported, name, code):
    api = imported(document({"POST /bees": op(), "GET /bees": op(array(TEXT))}))
    edit(api, "bees.list", name)
    run = api.project.run("import", "api.yaml", "--out", "orchard")
    assert run.status == 1 and f"names.yaml:5:12: {code}" in run.err
    assert (api.folder / "domain.yaml").read_text() == api.text


def test_a_route_that_is_gone_keeps_its_name_and_gets_a_warning(imported):
    imported(document({"POST /v1/bees": op(), "DELETE /hives/{id}": op()}))
    api = imported(document({"POST /v2/bees": op(), "DELETE /hives/{hive}": op()}))
    assert names_of(api) == {
        "POST /v2/bees": "bees.create_v2",
        "DELETE /hives/{hive}": "hives.delete",
    }
    [warning] = api.report["warnings"]
    assert "names.yaml:4:1: the document has no `POST /v1/bees`" in warning


@pytest.mark.parametrize("text", ["{}  # Ours.", "  POST /bees: bees.add  # Ours."])
def test_a_file_in_another_style_keeps_its_comments(imported, text):
    source = document({"POST /bees": op(), "POST /hives": op()})
    (file := imported(source).folder / "names.yaml").write_text(text)
    first = names_of(imported(source))
    assert "# Ours." in file.read_text()
    assert names_of(imported(source)) == first


def test_the_overlay_never_comes_to_patch_another_route(imported):
    old, new = {"POST /v2/bees/{id}/feed": op()}, {"POST /v1/bees/{id}/feed": op()}
    api = imported(document(old))
    [name] = api.names.values()
    overlay = api.folder / "overlay.yaml"
    overlay.write_text(f"domain: {{capabilities: {{{name}: {{description: Ours.}}}}}}")
    api = imported(document(new | {"POST /v2/bees/{bee}/feed": op()}))
    assert api.names["POST /v2/bees/{bee}/feed"] == name

    other = document({"POST /v3/bees/{id}/feed": op()})
    (api.project.root / "api.yaml").write_text(json.dumps(other))
    run = api.project.run("import", "api.yaml", "--out", "orchard")
    assert run.status == 1 and "overlay.yaml" in run.err


def test_a_relation_stays_where_it_is(imported):
    old = {
        "GET /hives/{id}": op(obj(id=INT, name=TEXT)),
        "GET /hives/{id}/bees": op(array(BEE)),
    }
    edit(imported(document(old, SCHEMAS)), "hives.get", "boxes.get")
    client = imported(document(old, SCHEMAS)).client({"id": 1}, [{"id": 2}])
    assert client.hives.bees_of(client.boxes.get(1)).first().id == 2


def test_a_new_resource_gives_way_to_a_kept_method(imported):
    old = {"POST /bees/search": op()}
    imported(document(old))
    api = imported(document(old | {"GET /bees/search/saved": op(array(TEXT))}))
    assert sorted(names_of(api).values()) == ["bees.search", "bees.search_saved_list"]


@pytest.mark.parametrize("skipped", range(0, 10, 3))
def test_importing_the_rest_of_a_document_renames_nothing(imported, skipped):
    def surface(operations):
        catalog = compile_catalog(imported(document(operations, SCHEMAS)).folder)
        methods = {each["route"]: each["name"] for each in list_methods(catalog)}
        return methods.items(), meanings(catalog)

    whole = {}
    for version in "v1", "v2":
        for thing in "bees", "hives":
            row = BEE if thing == "bees" else obj(id=INT, lid=obj(open=FLAG))
            whole[f"GET /{version}/{thing}"] = op(array(row))
            whole[f"GET /{version}/{thing}/{{id}}"] = op(row)
            whole[f"POST /{version}/{thing}"] = op(row, body=obj(at=obj(x=INT)))
            whole[f"POST /{version}/{thing}/{{id}}/move"] = op(obj(far=FLAG))
            whole[f"GET /{version}/{thing}/{{id}}/move/log"] = op(array(TEXT))
    part = {r: whole[r] for at, r in enumerate(whole) if at % 10 != skipped}
    (methods, models), (all_methods, all_models) = surface(part), surface(whole)
    assert methods < all_methods
    assert moved(models, all_models) == []


def surface(api):
    return meanings(compile_catalog(api.folder))


def test_newcomers_give_way_to_the_names_that_are_there(imported):
    tip = obj(sharp=FLAG) | {"title": "Tip"}
    schemas = {"Bee": obj(id=INT, wing=obj(mm=INT), sting=tip)}
    old = {
        "GET /shops/{shop}/jars/{id}": op(obj(id=INT, price=INT)),
        "GET /bees/{id}": op(BEE),
        "POST /bees": op(BEE, body=obj(like=BEE)),
    }
    before = surface(imported(document(old, schemas)))
    rivals = "BeeWing", "BeeId", "BeeDict", "Tip", "JarId"
    assert {*rivals, "entity Jar"} <= before.keys()
    schemas |= {name: obj(**{f"of_{name}": TEXT}) for name in rivals}
    new = {
        "GET /jars/{id}": op(obj(id=TEXT, lid=FLAG, glass=TEXT)),
        "GET /rivals": op(obj(**{name: ref(name) for name in rivals})),
    }
    api = imported(document(new | old, schemas))
    assert moved(before, after := surface(api)) == []
    assert {f"{name}Data" for name in rivals} <= after.keys()

    text = (api.folder / "names.yaml").read_text()
    shrunk = surface(imported(document(new, schemas)))
    assert shrunk.keys() <= after.keys() and moved(shrunk, after) == []
    assert surface(imported(document(new | old, schemas))) == after
    assert (api.folder / "names.yaml").read_text() == text


def test_the_overlay_goes_on_patching_the_same_entity(imported):
    old = {"GET /shops/{shop}/jars/{id}": op(obj(id=INT, price=INT))}
    overlay = imported(document(old)).folder / "overlay.yaml"
    overlay.write_text("domain: {entities: {Jar: {description: Ours.}}}")
    api = imported(document({"GET /jars/{id}": op(obj(id=TEXT, lid=FLAG))} | old))
    entities = compile_catalog(api.folder)["entities"].values()
    [ours] = [each for each in entities if each["description"] == "Ours."]
    assert "price" in ours["fields"]


def test_an_entity_keeps_its_name_when_it_gains_a_route(imported):
    old = {"GET /hives/{id}/workers": op(array(BEE))}
    edit(
        imported(document(old, SCHEMAS)), 'workers Bee: "~"\n', "workers Bee: Worker\n"
    )
    api = imported(document(old | {"GET /bees/{id}": op(BEE)}, SCHEMAS))
    bee = api.client({"id": 1}).bees.get(1)
    assert type(bee).model_fields["id"].annotation == api.models.WorkerId | None


def test_the_names_of_an_entity_that_joins_another_go_on_working(imported):
    schemas = SCHEMAS | {"Drone": obj(id=INT, name=TEXT, wing=obj(mm=INT), age=INT)}
    old = {"GET /bees/{id}": op(BEE), "GET /drones/{id}": op(ref("Drone"))}
    before = surface(imported(document(old, schemas)))
    api = imported(document(old | {"GET /drones/{id}": op(BEE)}, schemas))
    assert "DroneId" in before and "Drone" not in api.domain["entities"]
    assert api.client({"id": 7}).bees.get(api.models.DroneId(7)).id == 7
    assert api.models.DroneId is int


def test_each_kind_of_class_is_renamed_by_its_line(imported):
    operations = {
        "GET /bees/{id}": op(BEE),
        "POST /bees/{id}/paint": op(body=obj(with_=obj(hue=INT))),
    }
    api = imported(source := document(operations, SCHEMAS))
    edit(api, "type Bee > wing: ~Wing", "type Bee > wing: Flap")
    edit(api, "(int id): ~Id", "(int id): ~Number")
    edit(api, 'entity /bees/{} Bee: "~"', "entity /bees/{} Bee: Worker")
    edit(api, ": ~BodyWith\n", ": Paint\n")
    api = imported(source)
    bee = api.client({"id": 1, "wing": {}}).bees.get(1)
    assert type(bee.wing) is api.models.Flap
    assert (
        api.models.Bee.model_fields["id"].annotation == api.models.WorkerNumber | None
    )
    assert [*api.models.PaintDict.__annotations__] == ["hue"]
    assert [*api.domain["entities"]] == ["Worker"]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("wing: ~Wing", "wing: ~Id", "name-clash"),
        ("wing: ~Wing", "wing: Bee", "name-clash"),
        ("wing: ~Wing", "wing: a wing", "bad-name"),
        ("/hives/{}: Hive", "/hives/{}: BEE", "name-clash"),
        ("/hives/{}: Hive", "/hives/{}: a.hive", "bad-name"),
    ],
)
def test_a_faulty_name_of_a_class_is_shown_at_its_line(imported, old, new, code):
    operations = {"GET /bees/{id}": op(BEE), "GET /hives/{id}": op(obj(id=INT))}
    edit(api := imported(document(operations, SCHEMAS)), old, new)
    text = (api.folder / "names.yaml").read_text()
    line = text[: text.index(new)].count("\n") + 1
    run = api.project.run("import", "api.yaml", "--out", "orchard")
    assert run.status == 1 and code in run.err and f"names.yaml:{line}:" in run.err


def test_new_lines_end_as_the_others_do(imported):
    file = imported(document({"POST /bees": op()})).folder / "names.yaml"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    imported(document({"POST /bees": op(), "POST /hives": op()}))
    data = file.read_bytes()
    assert b"hives.create" in data and data.count(b"\n") == data.count(b"\r\n")


def test_a_variant_is_named_for_what_sets_it_apart(imported):
    def needs(name, schema):
        return schema | {"required": [name]}

    both = obj(email=TEXT, phone=TEXT)
    unions = {
        "Titled": [obj(a=INT) | {"title": "by air"}, obj(a=INT) | {"title": "by sea"}],
        "Tagged": [obj(on={"const": True}), obj(on={"const": False})],
        "Own": [obj(id=INT, url=TEXT), obj(id=INT, path=TEXT), obj(id=INT)],
        "Needs": [needs("email", both), needs("phone", both)],
        "Kind": [obj(value=INT), obj(value=array(INT))],
    }
    schemas = {name: {"oneOf": each} for name, each in unions.items()}
    reply = obj(**{name: ref(name) for name in unions})
    names = surface(imported(document({"GET /all": op(reply)}, schemas)))
    assert {name for name in names if name.startswith(tuple(unions))} - {*unions} == {
        *("TitledByAir", "TitledBySea", "TaggedOnTrue", "TaggedOnFalse"),
        *("OwnWithUrl", "OwnWithPath", "OwnBasic", "NeedsWithEmail", "NeedsWithPhone"),
        *("KindWithValueInteger", "KindWithValueIntegerArray"),
    }
