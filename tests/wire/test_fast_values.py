"""Nested JSON, plain JSON and dates are the same by the fast path as by records."""

import codecs
import copy
import json
import random

import pytest
from pydantic import BaseModel

import plasmkit
from plasmkit.runtime.decode import decoder
from plasmkit.runtime.decode.readers import ObjectReader
from plasmkit.values.documents import loads
from tests.support.decoding import took_fast_path
from tests.support.scripted import Script
from tests.wire.spell import cap, entity, http

TEXT, INT = {"type": "string"}, {"type": "integer"}
TIME = "2026-03-01T09:30:00Z"


def thing(required="", **members):
    return {"type": "object", "required": required.split(), "properties": members}


def array(items):
    return {"type": "array", "items": items}


def ref(name):
    return {"$ref": f"#/x-schemas/{name}"}


SCHEMAS = {
    "Bee": thing(
        "name",
        name=TEXT,
        legs=INT,
        wingSpan={"type": ["number", "null"]},
        busy={"type": "boolean"},
        bornAt=TEXT | {"format": "date-time"},
        fedOn=TEXT | {"format": "date"},
        caste={"enum": ["queen", "drone"]},
        rank={"enum": [1, 2]},
        kind={"const": "bee"},
        notes={},
        code={"type": ["integer", "string"]},
        cell=thing("at", at=array(INT), json=TEXT),
    ),
    "Line": thing(name=TEXT, heir=ref("Line"), kin=array(ref("Line"))),
    "Wasp": thing("kind", kind={"const": "wasp"}, stings=INT),
}
BEE = {
    "name": "n", "legs": 6, "wingSpan": 2, "busy": True, "bornAt": TIME, "fedOn": "2026-03-01",
    "caste": "scout", "rank": 3, "kind": "bee", "notes": {"a": [1.5]}, "code": "7",
    "cell": {"at": [1, 2], "json": "j"}, "other": [{"a": None}],
}  # fmt: skip
NESTED = {
    "bee": (ref("Bee"), BEE),
    "bees": (array(ref("Bee")), [BEE, {"name": "m"}]),
    "maybe": ({"anyOf": [ref("Bee"), {"type": "null"}]}, BEE),
    "named": ({"type": "object", "additionalProperties": ref("Bee")}, {"a": BEE}),
    "grid": (array(array({"type": ["number", "null"]})), [[1, 2.5], [None]]),
    "line": (ref("Line"), {"kin": [{"heir": {"heir": {"heir": {"name": "n"}}}}]}),
    "nest": (
        thing(guests=array({"oneOf": [ref("Bee"), ref("Wasp")]})),
        {"guests": [BEE, {"kind": "wasp", "stings": 1}]},
    ),
}
DATES = {
    "iso8601_date": "2026-03-01",
    "rfc3339": TIME,
    "unix_sec": 1772357400,
    "unix_ms": 1772357400123,
}
KINDS = {
    **{k: ({"type": "json", "x-schema": s}, v) for k, (s, v) in NESTED.items()},
    **{k: ({"type": "date", "value_format": k}, v) for k, v in DATES.items()},
    "plain": ({"type": "json"}, {"a": [1, {"b": None}]}),
    "plains": (array({"value_ref": "plain"}), [1, None, {"a": 2}]),
    "days": (array({"value_ref": "iso8601_date"}), ["2026-03-01"]),
    "swarm": (array({"value_ref": "bee"}), [BEE, BEE]),
}
NAMES = {kind: f"kind{'abcdefghijklmnopqrstuvwxyz'[n]}" for n, kind in enumerate(KINDS)}
CATALOG = {
    "values": {kind: type for kind, (type, _) in KINDS.items()},
    "entities": {
        name.title(): entity(f"id:int must:{kind}! may:{kind}")
        for kind, name in NAMES.items()
    },
    "capabilities": {
        f"{name}_get": cap("get", name.title(), http("GET {id}"))
        for name in NAMES.values()
    }
    | {
        f"{name}_query": cap("query", name.title(), http("GET all"))
        for name in NAMES.values()
    },
    "x-schemas": SCHEMAS,
}
ODD = [
    None, True, False, 0, 1, -1, 1.0, -0.0, 2.5, 1e300, 2**35, 2**35 * 1000, 2**53 + 1, 2**70,
    "", "7", "true", "bee", "86400", "20260301", "2026-03-01", "2026-03-01\n", "2026-02-30",
    "0000-01-01", "2026-W09-7", "2026-03-01T00:00:00Z", "2026-03-01t09:30:00z",
    "2026-03-01 09:30:00.1234567+01:00", "2026-03-01T09:30", [], [None], [1], {}, {"name": "x"},
]  # fmt: skip
KEYS = ["wing_span", "born_at", "json_", "born_at\n", "model_dump", "_x", "", "name"]


def changed(value, chance):
    """The value with one part replaced, dropped or added, and its members shuffled."""
    if not value or not isinstance(value, list | dict) or chance.random() < 0.1:
        return chance.choice(ODD)
    if isinstance(value, list):
        value, key = list(value), chance.randrange(len(value))
    else:
        value = dict(chance.sample(list(value.items()), len(value)))
        key = chance.choice(list(value))
        if chance.random() < 0.2:
            return value | {chance.choice(KEYS): chance.choice(ODD)}
    if chance.random() < 0.2:
        del value[key]
    else:
        value[key] = changed(value[key], chance)
    return value


def state(value):
    """All that can be seen of a value, its types and the order of its keys included."""
    if isinstance(value, dict):
        return dict, [(key, state(each)) for key, each in value.items()]
    if isinstance(value, list):
        return list(map(state, value))
    if BaseModel not in type(value).__mro__:  # Its `isinstance` is slow.
        return repr(value)
    parts = value.__dict__, value.__pydantic_extra__, plasmkit.problems(value)
    return type(value), value.model_fields_set, *map(state, parts)


@pytest.fixture(scope="module")
def agreed(package):
    """Reads a row both ways, and says whether the fast path took it."""
    api = Script(package, "sync")
    client = api.client()

    def check(kind, members):
        content = f'{{"id": 1, {members}}}'.encode()
        rows = []
        for mark in b"", codecs.BOM_UTF8:  # The fast path declines the second.
            api.reply(mark + content)
            rows.append(getattr(client, NAMES[kind]).get(1))
        first, second = rows
        assert not took_fast_path(second)
        assert plasmkit.problems(first) == plasmkit.problems(second), members
        expected = state(second)
        assert state(first) == expected, members
        assert state(copy.deepcopy(first)) == expected
        return took_fast_path(first)

    yield check
    api.close()


@pytest.mark.parametrize("kind", KINDS)
def test_changed_values_agree(agreed, kind):
    chance, good, fast = random.Random(kind), KINDS[kind][1], 0
    assert agreed(kind, f'"must": {json.dumps(good)}')
    for _ in range(200):
        row = {"must": good, "may": good}
        name = chance.choice(list(row))
        for _ in range(chance.choice([1, 1, 2])):
            row[name] = changed(row[name], chance)
        fast += agreed(kind, json.dumps(row)[1:-1])
    assert fast > 5


def changed_page(kind, size=120):
    """The bytes of a list, with a mark that makes the client read it by way of records."""
    chance, good = random.Random(kind), KINDS[kind][1]
    rows = [{"id": n, "must": good, "may": changed(good, chance)} for n in range(size)]
    for row in chance.sample(rows, size // 4):
        row["must"] = changed(good, chance)
    for row in chance.sample(rows, size // 8):
        del row[chance.choice(["must", "may"])]
    return codecs.BOM_UTF8 + json.dumps(rows).encode()


@pytest.mark.parametrize("exact", [b"2.5", b"2.50000000000000000001"])
@pytest.mark.parametrize("kind", KINDS)
def test_records_give_the_same_models_together_as_alone(
    package, kind, exact, monkeypatch
):
    content = changed_page(kind).replace(b"2.5", exact).replace(b"1e+300", b"1e+30")
    api = Script(package, "sync").reply(content, content)
    rows = getattr(api.client(), NAMES[kind]).query()
    together = rows.all()
    monkeypatch.setattr(decoder, "MIN_BATCH", 1000)
    alone = rows.all()
    assert state(together) == state(alone)
    assert list(map(repr, together)) == list(map(repr, alone))
    assert list(map(plasmkit.raw, together)) == loads(content)
    api.close()


@pytest.mark.parametrize("from_bytes", [False, True])
@pytest.mark.parametrize("projection", ["", "[may, id, must]"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_program_gives_what_the_readers_would(package, kind, projection, from_bytes):
    if from_bytes:
        content = changed_page(kind, 40).removeprefix(codecs.BOM_UTF8)
        content = content.replace(b"1e+300", b"0.5")
    else:
        content = changed_page(kind).replace(b"2.5", b"2.50000000000000000001")
    api, name = Script(package, "sync").reply(content), NAMES[kind].title()
    client = api.client()
    readers = client._package.json_decoder
    fields = readers.catalog["entities"][name]["fields"]
    expected = [
        {
            column: readers.convert(fields[column]["type"], row.get(column), keep=True)
            for column in (["may", "id", "must"] if projection else fields)
            if projection or column in row
        }
        for row in loads(content)
    ]
    assert state(client.run(name + projection)[0]) == state(expected)
    api.close()


def test_the_roots_of_a_program_share_no_values(package):
    rows = [{"id": n, "must": [BEE]} for n in range(20)]
    api = Script(package, "sync").reply(rows)
    first, second = api.client().run(f"a = {NAMES['bees'].title()}\na, a[must]")
    first[-1]["must"][0]["cell"]["at"].clear()
    assert second[-1]["must"][0]["cell"]["at"] == [1, 2]
    api.close()


def test_two_whole_roots_share_no_rows(package):
    api = Script(package, "sync").reply([{"id": n, "must": [BEE]} for n in range(20)])
    first, second = api.client().run(f"a = {NAMES['bees'].title()}\na, a.limit(20)")
    first[-1].pop("must")[0].clear()
    assert second[-1]["must"] == [BEE]
    api.close()


def test_records_that_fit_do_without_the_readers(package, monkeypatch):
    rows = [{"id": n, "must": BEE} for n in range(decoder.MIN_BATCH)]
    api = Script(package, "sync").reply(codecs.BOM_UTF8 + json.dumps(rows).encode())
    monkeypatch.delattr(ObjectReader, "read")
    found = getattr(api.client(), NAMES["bee"]).query().all()
    assert [row.must.legs for row in found] == [6] * len(rows)
    api.close()


@pytest.mark.parametrize("kind", NESTED)
def test_common_shapes_do_without_the_readers(package, kind, monkeypatch):
    def refuse(self, value, context):
        raise RuntimeError("a reader was asked")

    monkeypatch.setattr(ObjectReader, "read", refuse)
    api = Script(package, "sync").reply({"id": 1, "must": NESTED[kind][1]}, {"id": "1"})
    get = getattr(api.client(), NAMES[kind]).get
    assert get(1).must
    with pytest.raises(RuntimeError, match="a reader was asked"):
        get(1)
    api.close()


@pytest.mark.parametrize(
    "members",
    [
        '"name": "b"',
        '"legs": "x", "legs": 2',
        '"legs": 2, "legs": "3"',
        '"a": 1, "b": 2, "a": 3',
        '"cell": {"at": [1], "x": 1}, "cell": {"at": []}',
        '"wingSpan": -0, "notes": -0, "a": [1e400, 123456789012345678901234567890]',
        '"wingSpan": 1e400',
        '"wingSpan": 0.10000000000000000001, "code": 0.10000000000000000001',
        '"wing\\u0053pan": 1, "wing\\u005fspan": 2',
        '"wing_span": 2',
        '"\\ud800": 1',
    ],
)
def test_unusual_json_agrees(agreed, members):
    for kind in "bee", "plain":
        agreed(kind, f'"must": {{"name": "a", {members}}}')


@pytest.mark.parametrize("depth", [3, 4, 100, 101])
def test_the_limit_on_depth_is_the_same(agreed, depth):
    line = '{"heir": ' * (depth - 1) + "{}" + "}" * (depth - 1)
    assert agreed("line", f'"must": {line}')
