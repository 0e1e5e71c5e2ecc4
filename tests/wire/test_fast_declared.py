"""Declared lists give the same rows by the fast paths as one record at a time."""

import codecs
import json
import math
import random

import pytest

import plasmkit
from plasmkit.runtime.decode import decoder
from plasmkit.runtime.decode.decoder import WARM_UP_BYTES
from tests.support.decoding import took_fast_path
from tests.support.scripted import Script
from tests.wire.spell import build, cap, http, relation
from tests.wire.test_fast_values import BEE, SCHEMAS, TEXT, changed, state, thing

WORKER = SCHEMAS["Bee"]["properties"] | {"id": {"type": "integer"}}
WORKERS = {"type": "array", "items": {"$ref": "Worker"}}
WRAPPED = {"schema": thing("data", data=WORKERS), "path": "data"}
CELLS = {"x-returns": {"type": "array", "items": {"$ref": "Cell"}}}
LINK = {"capability": "worker_query", "bindings": {"hive": "label"}}
NOTHING = {"type": "object", "additionalProperties": False}
BEE_REF = {"$ref": "Bee"}
# Whole replies that are no entity's rows, each with a value that fits.
BODIES = {
    "blank": (NOTHING, {}),
    "none": ({"type": "array", "items": False}, []),
    "blanks": ({"type": "array", "items": NOTHING}, [{}]),
    "numbers": ({"type": "array", "items": {"type": "number"}}, [1, 2.5]),
    "counts": (NOTHING | {"additionalProperties": {"type": "integer"}}, {"a": 1}),
    "bees": (NOTHING | {"additionalProperties": BEE_REF}, {"a": BEE}),
    "closed": (thing("a", a={}, b=False, c=NOTHING) | NOTHING, {"a": 1, "c": {}}),
    "either": ({"anyOf": [BEE_REF, {"type": "array", "items": BEE_REF}, TEXT]}, [BEE]),
}
CATALOG = {
    "x-dialect": "openapi",
    "x-schemas": {
        "Worker": thing("id name", **WORKER),
        "Bee": SCHEMAS["Bee"],
        "Scout": thing("id", id={"type": "integer"}),
        "Hive": thing("id", id=TEXT, label=TEXT),
        "Cell": thing("id", id=TEXT, comb=thing("", hive=thing("", label=TEXT))),
    },
    "entities": {
        "Worker": {"x-shapes": ["Scout", "Worker"]},
        "Cell": {
            "x-shapes": ["Cell"],
            "id_field": "id",
            "key_vars": ["hive", "id"],
            "fields": {"hive": {"x-schema": "string", "path": "comb.hive.label"}},
        },
        "Hive": {
            "x-shapes": ["Hive"],
            "relations": {
                "workers": relation("Worker", "many", "query_scoped_bindings", **LINK)
            },
        },
    },
    "capabilities": {
        **{
            f"hive_{name}": cap(
                "action", "Hive", http(f"POST {name}"), **{"x-returns": schema}
            )
            for name, (schema, _) in BODIES.items()
        },
        "hive_get": cap("get", "Hive", http("GET {id}"), **{"x-returns": "Hive"}),
        "cell_all": cap("query", "Cell", http("GET cells"), **CELLS),
        "cell_in": cap("query", "Cell", http("GET {hive}/cells"), "hive^", **CELLS),
        "worker_query": cap(
            "query", "Worker", http("GET {hive}"), "hive^", **{"x-returns": WORKERS}
        ),
        "worker_hatch": cap(
            "create", "Worker", http("POST all"), **{"x-returns": WORKERS}
        ),
        "worker_hire": cap(
            "create", "Worker", http("POST more"), **{"x-replies": [WRAPPED]}
        ),
    },
}


@pytest.mark.parametrize("way", ["relation", "write", "wrapped"])
def test_rows_agree(package, way, monkeypatch):
    api, chance, fast = Script(package, "sync"), random.Random(way), 0
    client = api.reply({"id": "h", "label": "l"}).client()
    hive = client.hive.get("h")
    read = {
        "relation": lambda: client.hive.workers(hive).all(),
        "write": client.worker.hatch,
        "wrapped": client.worker.hire,
    }[way]

    def outcome(content, min_batch):
        monkeypatch.setattr(decoder, "MIN_BATCH", min_batch)
        api.reply(content)
        try:
            rows = read()
        except plasmkit.PlasmError as error:
            return repr(error), False
        seen = state(rows), repr(rows), [r and plasmkit.raw(r) for r in rows]
        return seen, bool(rows and rows[0]) and took_fast_path(rows[0])

    for _ in range(150):
        rows = [BEE | {"id": 1}, changed(BEE | {"id": 2}, chance)]
        usual = {"data": rows} if way == "wrapped" else rows
        body = chance.choice([usual] * 6 + [rows, {"data": rows}, {"results": rows}])
        content = json.dumps(body).encode()
        alone, _ = outcome(codecs.BOM_UTF8 + content, 1000)
        assert outcome(codecs.BOM_UTF8 + content, 1)[0] == alone, body
        direct, was_fast = outcome(content, 1000)
        assert direct == alone, body
        fast += was_fast
    assert fast > 50
    api.close()


@pytest.mark.parametrize("name", BODIES)
def test_a_reply_reads_the_same_during_and_after_the_warm_up(
    package, name, monkeypatch
):
    api, chance, good = Script(package, "sync"), random.Random(name), BODIES[name][1]
    call = getattr(api.client().hive, name)

    def outcome(body, warm_up):
        monkeypatch.setattr(decoder, "WARM_UP_BYTES", warm_up)
        api.reply(json.dumps(body).encode())
        try:
            return state(call())
        except plasmkit.PlasmError as error:
            return repr(error)

    for body in good, {"new": 1}, [1], *(changed(good, chance) for _ in range(20)):
        assert outcome(body, math.inf) == outcome(body, 0), body
    api.close()


def test_an_empty_reply_may_gain_members(api, client, monkeypatch):
    monkeypatch.setattr(decoder, "WARM_UP_BYTES", math.inf)
    api.reply({"new": 1, "none": None}, [1])
    assert client.hive.blank() == {"new": 1, "none": None}
    assert client.hive.none() == [1]


@pytest.mark.parametrize("given", [None, "lent"])
def test_a_key_part_within_a_member_agrees(package, given):
    api = Script(package, "sync")
    cell = api.client().cell
    rows = cell.in_(hive=given) if given else cell.all()
    combs = [{"hive": {"label": "own"}}, {"hive": {}}, {"hive": None}, {}, None]
    # The last page makes the schema tolerant.
    for page in combs, [*combs, {"hive": 5}, [], {"hive": {"label": 7}}]:
        sent = [{"id": "a"}, *({"id": "b", "comb": comb} for comb in page)]
        content = json.dumps(sent).encode()
        api.reply(content, codecs.BOM_UTF8 + content)
        fast, slow = rows.all(), rows.all()
        assert state(fast) == state(slow)
        assert [row.hive for row in fast[:6]] == [given, "own", *[given] * 4]
        assert all(map(took_fast_path, fast[:6]))
    api.close()


def test_a_schema_is_built_only_once_it_is_worth_its_time(tmp_path, monkeypatch):
    monkeypatch.setattr(decoder, "WARM_UP_BYTES", WARM_UP_BYTES)
    api = Script(build(tmp_path, **CATALOG), "sync")
    client = api.reply(*[{"id": "h"}] * 20).client()
    hives = [client.hive.get("h") for _ in range(20)]
    assert [took_fast_path(hive) for hive in hives] == [False] * 16 + [True] * 4
    assert (state(hives[0]), repr(hives[0])) == (state(hives[-1]), repr(hives[-1]))

    api.reply([BEE | {"id": 1, "name": "x" * WARM_UP_BYTES}])
    assert took_fast_path(client.worker.hatch()[0])
    api.close()


def test_a_relation_reads_a_field_that_was_changed(api, client):
    api.reply({"id": "h", "label": "old"}, [])
    hive = client.hive.get("h")
    hive.label = "new"
    assert client.hive.workers(hive).all() == []
    assert api.requests[-1].url.path == "/v1/new"
