"""Rows read straight from a reply's bytes are those that records would give."""

import codecs
import json
import random

import pytest

import plasmkit
from plasmkit.runtime.calls import reads
from plasmkit.runtime.http.effects import pull
from plasmkit.runtime.pagination.pages import RECORDS
from plasmkit.runtime.program.converters import Converters
from plasmkit.runtime.program.field_reader import FieldsBuilder
from tests.support.decoding import took_fast_path
from tests.support.scripted import Script
from tests.wire.spell import cap, entity, http, obj

SEGMENT = {"type": "segments_after_prefix", "prefix": "/"}
PAIR = {"type": "name_value_array_lookup", "equals": "k"}
ENTITIES = {
    "Plain": entity(
        "id:int name! weight:num tags:strs at:time site:json town again other:Plain",
        {"town": {"path": "site.town"}, "again": {"path": "name"}},
    ),
    "Fallback": entity("tag key", {"tag": {"path": "meta.tag"}}),
    "Pointed": entity("code:int", {"code": {"path": "meta.code"}}, id_from="meta.code"),
    "Derived": entity(
        "slug part:int pair",
        {
            "slug": {"path": "url", "derive": SEGMENT},
            "part": {"path": "url", "derive": SEGMENT | {"part_index": 1}},
            "pair": {"path": "pairs", "derive": PAIR},
        },
    ),
    "Compound": entity(
        "slot:int hive:int yard",
        {"yard": {"path": "site.town"}},
        key_vars=["yard", "hive", "slot"],
    ),
}
ROW = {
    "id": 1, "name": "n", "weight": 2, "tags": ["a"], "at": "2026-03-01T09:30:00Z", "site": {"town": "t"},
    "other": 2, "meta": {"tag": "m", "code": 3}, "tag": "t", "key": "k", "url": "/a/5",
    "pairs": [{"name": "k", "value": "v"}], "slot": 4, "hive": 5,
}  # fmt: skip
ODD = [
    None,
    True,
    0,
    7.0,
    2**70,
    "",
    "7",
    "/x",
    [],
    [None],
    [{"name": "k"}],
    {},
    {"id": 1},
    {"town": 1},
]

# Each envelope's `response`, and how it wraps the rows.
ENVELOPES = {
    "bare": ({}, lambda rows: rows),
    "results": ({}, lambda rows: {"results": rows}),
    "deep": (
        {"items_path": ["data", "0", "all"]},
        lambda rows: {"data": [{"all": rows}]},
    ),
    "inner": (
        {"items": "edges", "item_inner_key": "node"},
        lambda rows: {"edges": [{"node": row, "id": 99} for row in rows]},
    ),
}
STEERING = {
    "transport": "graphql",
    "body": obj(),
    "x-error": {"field": "state.ok", "eq": False},
    "pagination": {
        "params": {"after": {"from_response": "page.next"}},
        "stop_when": {"field": "done", "eq": True},
    },
}
MARKS = {
    "page": [{"next": "a"}, {"next": None}, {"next": 5}, [], None],
    "page.next": ["b", None],
    "done": [True, False, 1],
    "errors": [[], None, [{}]],
    "state": [{"ok": True}, {"ok": 0}, {"ok": False}, 3],
}
INDEXED = {
    "params": {"after": {"from_response": "next"}},
    "response_prefix": ["pages", "0"],
}


def capabilities():
    for name in ENTITIES:
        for envelope, (response, _) in ENVELOPES.items():
            mapping = http("POST {hive}/{yard}", response=response) | STEERING
            yield f"{name.lower()}_{envelope}", cap(
                "query", name, mapping, "hive! yard!"
            )
    yield "plain_indexed", cap("query", "Plain", http("GET all", pagination=INDEXED))
    yield "plain_get", cap("get", "Plain", http("GET {id}"))
    wrapped = {"items_path": ["data", "0"], "item_inner_key": "node"}
    yield "compound_get", cap(
        "get", "Compound", http("GET {yard}/{hive}/{slot}", response=wrapped)
    )


CATALOG = {"entities": ENTITIES, "capabilities": dict(capabilities())}


def odd_row(chance):
    """A good row with a few members changed or missing, in any order."""
    row = dict(chance.sample(list(ROW.items()), len(ROW)))
    for name in chance.sample(list(ROW), chance.choice([0, 1, 1, 2])):
        row[name] = chance.choice(ODD)
    for name in chance.sample(list(ROW), chance.choice([0, 1, 3, 6])):
        del row[name]
    return row


class Both:
    """Reads a body twice. A byte order mark, which the fast path declines, forces the other."""

    def __init__(self, package):
        self.api = Script(package, "sync")
        self.client = self.api.client()
        self.fast = 0

    def check(self, read, body):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        first, was_fast = self._outcome(read, content)
        second, forced_fast = self._outcome(read, codecs.BOM_UTF8 + content)
        assert not forced_fast
        assert first == second, body
        self.fast += was_fast

    def _outcome(self, read, content):
        self.api.reply(content)
        try:
            rows, following = read(self.client)
        except plasmkit.PlasmError as error:
            return repr(error), False
        seen = [(repr(r), r.model_fields_set, plasmkit.raw(r)) for r in rows]
        return (seen, following), any(took_fast_path(r) for r in rows)


def first_page(rows):
    page = next(rows.pages())
    return page.rows, page.next


@pytest.mark.parametrize("envelope", ENVELOPES)
@pytest.mark.parametrize("name", ENTITIES)
def test_lists_agree(package, name, envelope):
    both, chance = Both(package), random.Random(name + envelope)

    def read(client):
        method = getattr(getattr(client, name.lower()), envelope)
        return first_page(method(hive=hive, yard="y"))

    for _ in range(150):
        hive = chance.choice(["8", "8", "08", "x"])
        body = ENVELOPES[envelope][1]([odd_row(chance) for _ in range(2)])
        if isinstance(body, dict):
            body |= {
                k: chance.choice(v) for k, v in MARKS.items() if chance.random() < 0.4
            }
        both.check(read, body)
    assert 10 < both.fast < 150


@pytest.mark.parametrize("envelope", ENVELOPES)
@pytest.mark.parametrize("name", ENTITIES)
def test_a_programs_fields_from_bytes_are_those_of_records(package, name, envelope):
    api, chance, fast = Script(package, "sync"), random.Random(name + envelope), 0
    client = api.client()
    operation = client._package.operation(f"{name.lower()}_{envelope}")
    converters = Converters(client._package.json_decoder, operation.decoder.entity)

    def page(builder, body):
        api.reply(body)
        call = client._session, operation, {"hive": "8", "yard": "y"}
        try:
            batch = client._driver.run(pull(reads.pages(*call, builder)))
        except plasmkit.PlasmError as error:
            return repr(error), []
        records = [getattr(row, "record", row) for row in batch.rows]
        seen = [(r.id, r.fields, r.capability, r.variables) for r in records]
        return repr([seen, batch.following and batch.following.values]), records

    for _ in range(25):
        client._package.field_readers.clear()  # A reader gives up after an odd id.
        body = ENVELOPES[envelope][1]([odd_row(chance) for _ in range(2)])
        if isinstance(body, dict):
            body |= {k: chance.choice(v) for k, v in chance.sample([*MARKS.items()], 1)}
        found, records = page(FieldsBuilder(converters), body)
        assert found == page(RECORDS, body)[0], body
        fast += any(record.raw is None for record in records)
    assert fast or name == "Pointed"


@pytest.mark.parametrize("name", ENTITIES)
def test_records_are_the_same_together_as_alone(package, name):
    decoder = Script(package, "sync").client()._package.record_decoder(name)
    chance, call = random.Random(name), ("list", {"hive": "8", "yard": "y"})

    def outcome(decode):
        try:
            return repr([record.__reduce__() for record in decode()])
        except plasmkit.DecodeError as error:
            return repr(error)

    for _ in range(300):
        raws = [odd_row(chance), odd_row(chance), *chance.choice([[], [], [], [5]])]
        alone = outcome(lambda raws=raws: [decoder.decode(raw, *call) for raw in raws])
        assert outcome(lambda raws=raws: decoder.decode_all(raws, *call)) == alone


def test_gets_agree(package):
    both, chance = Both(package), random.Random(1)
    for _ in range(150):
        row = odd_row(chance)
        both.check(lambda c: ([c.plain.get(1)], None), chance.choice([row, row, [row]]))
        body = {
            "data": chance.choice(
                [[{"node": row}], [{"node": row}], [row], [], {"0": row}]
            )
        }
        both.check(lambda c: ([c.compound.get(yard="y", hive=8, slot=9)], None), body)
    assert 50 < both.fast < 300


@pytest.mark.parametrize(
    "members",
    [
        '"name": "a", "name": "b"',
        '"name": "a", "site": {"town": "a"}, "site": {}',
        '"name": "a", "site": {"town": "a", "town": "b"}',
        '"name": "a", "_id": 2, "id": 3',
        '"n\\u0061me": "\\ud83d\\udc1d"',
        '"name": "\\ud800"',
        '"name": "a", "weight": -0, "site": [1e400, 0.1, 123456789012345678901234567890]',
    ],
)
def test_unusual_json_agrees(package, members):
    Both(package).check(
        lambda c: ([c.plain.get(1)], None), f'{{"id": 1, {members}}}'.encode()
    )


@pytest.mark.parametrize("pages", [[{"next": "a"}], {"0": {"next": "a"}}])
def test_a_cursor_behind_an_index_is_found(package, pages):
    api = Script(package, "sync").reply({"results": [ROW], "pages": pages})
    assert first_page(api.client().plain.indexed())[1] is not None
