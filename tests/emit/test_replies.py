"""What is generated for shapes and declared replies, as mypy and pyright see it."""

import json
import sys
from pathlib import Path

import pytest

import plasmkit
from plasmkit.emit.resource_names import list_methods
from tests.emit.support import ROOT, Api
from tests.support.checkers import assert_tidy, run_tool
from tests.support.generate import (
    compile_catalog,
    import_package,
    write_catalog,
    write_package,
)

DOMAIN = """
http_backend: http://127.0.0.1:9
x-dialect: openapi
x-schemas:
  Base:
    type: object
    required: [type]
    properties: {type: {type: string, enum: [words, sketch]}, note: {$ref: Note}}
  Words: {allOf: [{$ref: Base}, {required: [text], properties: {text: {type: string}}}]}
  Sketch: {allOf: [{properties: {strokes: {type: integer}}}, {$ref: Base}]}
  Part:
    oneOf: [{$ref: Words}, {$ref: Sketch}]
    discriminator: {propertyName: type, mapping: {words: Words, sketch: Sketch}}
  Even: {type: array, items: {$ref: Odd}}
  Odd: {anyOf: [{type: integer}, {$ref: Even}, {$ref: Note}]}
  NoteId: {type: object, properties: {legacy: {type: boolean}}}
  Note:
    type: object
    required: [id, parts, price, blob]
    properties:
      id: {type: string}
      parts: {type: array, items: {$ref: Part}}
      price: {type: string, format: decimal}
      blob: {type: string, format: byte}
      sums: {$ref: Even}
      seen: {type: string, format: date-time}
    additionalProperties: {type: integer}
entities:
  Note: {x-shapes: [Note]}
capabilities:
  note_get: {kind: get, entity: Note, x-returns: Note}
  note_create: {kind: create, entity: Note, x-takes: Note, x-returns: Note}
"""
MAPPINGS = """
note_get: {x-route: "GET /notes/{id}"}
note_create: {x-route: "POST /notes"}
"""
USAGE = """\
from decimal import Decimal
from typing import assert_type

import demo
import ferries
from ferries import models
from plasmkit import AsyncDownload, AsyncStream, Attachment, Download, Reply, Stream
from plasmkit import Unknown


def replies(client: ferries.Client, flag: bool) -> None:
    assert_type(client.desk.count(), int)
    assert_type(client.desk.readings(), list[float | None])
    assert_type(client.desk.timetable(day="1", form="a"), str)
    pdf = client.desk.timetable(day="1", form="a", accept="application/pdf")
    assert_type(pdf, Download)
    client.desk.timetable(day="1", form="a", accept="image/png")  # wrong
    assert_type(client.trip.create(title="A"), models.Trip | models.Pending)
    assert_type(client.trip.update(1), models.Trip | None)
    client.trip.update(1, content_type="text/csv")  # wrong
    client.trip.update(1, extra={"a": 1})  # wrong
    assert_type(client.trip.cancel(1), Reply)
    assert_type(client.trip.list(watch=True), Stream[models.Pending])
    assert_type(client.trip.list(watch=False).all(), list[models.TripSummary])
    assert_type(next(client.trip.list().pages()).body, models.TripPage)
    client.trip.list(watch=flag).all()  # wrong
    client.desk.upload(path="a", body=Attachment(b"a"))
    client.desk.upload(path="a", body=1)  # wrong


async def awaited(client: ferries.AsyncClient) -> None:
    assert_type(await client.desk.count(), int)
    pdf = await client.desk.timetable(day="1", form="a", accept="application/pdf")
    assert_type(pdf, AsyncDownload)
    assert_type(client.trip.list(watch=True), AsyncStream[models.Pending])
    assert_type(await client.trip.list().all(), list[models.TripSummary])


def keys(client: ferries.Client, row: models.TripSummary, port: models.Port) -> None:
    assert_type(row.id, models.TripId)
    assert_type(client.trip.get(row).id, models.TripId)
    client.trip.get("a-name")
    client.trip.cancel(client.trip.get(row.id))
    client.trip.cancel("a-name")  # wrong
    client.trip.cancel(port)  # wrong
    client.trip.get(models.PortId("a"))  # wrong
    assert_type(port.code, models.PortId | None)
    assert_type(client.port.trips(port).all(), list[models.TripSummary])
    assert_type(client.trip.port(row), models.Port | None)


def narrowing(client: demo.Client, note: demo.models.Note) -> None:
    assert_type((note.price, note.blob), tuple[Decimal, bytes])
    assert_type(note.model_extra, dict[str, int])
    assert_type(note.id, demo.models.NoteKey)
    for part in note.parts:
        part.text  # wrong
        if part.type == "words":
            assert_type(part, demo.models.Words)
        elif isinstance(part, Unknown):
            print(part.tag, part.value)
        else:
            assert_type(part, demo.models.Sketch)
    client.note.create(id="a", parts=note.parts, price=note.price, blob=b"")
"""
WRONG = {
    ("usage.py", number)
    for number, line in enumerate(USAGE.splitlines(), 1)
    if line.endswith("# wrong")
}


@pytest.fixture(scope="module")
def ferries():
    return compile_catalog(ROOT / "tests/catalog/ferries")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, ferries):
    root = tmp_path_factory.mktemp("replies")
    write_package(root / "code", ferries)
    write_package(root / "code", compile_catalog(write_catalog(root, DOMAIN, MAPPINGS)))
    assert_tidy(root / "code")
    (root / "code" / "usage.py").write_text(USAGE, encoding="utf-8")
    return root / "code"


def test_mypy(folder):
    done = run_tool("mypy", "--strict", "--output=json", ".", cwd=folder)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    errors = {(e["file"], e["line"]) for e in found if e["severity"] == "error"}
    assert errors == WRONG, done.stdout + done.stderr


def test_pyright(folder):
    options = "--outputjson", "--pythonpath", sys.executable
    done = run_tool("pyright", *options, ".", cwd=folder)
    found = json.loads(done.stdout)["generalDiagnostics"]
    errors = {
        (Path(each["file"]).name, each["range"]["start"]["line"] + 1): each["message"]
        for each in found
        if each["severity"] == "error"
    }
    assert errors.keys() == WRONG, errors


def test_a_variant_narrows_its_bases_tag_and_is_still_an_instance_of_it(folder):
    package = import_package(folder / "demo")
    parts = [{"type": "sketch", "strokes": 3}, {"type": "song"}]
    api = Api({"id": "n", "parts": parts, "price": "1.10", "blob": "AP8=", "n": "7"})
    note = api.client(package).note.get("n")
    sketch, song = note.parts
    assert (isinstance(sketch, package.models.Base), sketch.strokes) == (True, 3)
    assert (isinstance(song, plasmkit.Unknown), song.type) == (True, "song")
    assert (str(note.price), note.blob, note.model_extra) == (
        "1.10",
        b"\0\xff",
        {"n": 7},
    )
    api.client(package).note.create(
        id="n", parts=note.parts, price=note.price, blob=b""
    )
    assert api.body["parts"] == parts


def test_only_what_a_caller_can_hold_has_a_model(folder):
    assert set(import_package(folder / "ferries").models.__all__) == {
        *("AnyTrip", "Trip", "TripId", "TripPage", "TripSummary", "Pending", "Problem"),
        *("Leg", "LegDict", "Port", "PortId", "PortMeta", "Size", "SizeDict"),
    }


def test_methods_are_listed_with_their_routes_and_arguments(ferries):
    methods = {method["name"]: method for method in list_methods(ferries)}
    assert len(methods) == len(ferries["capabilities"])

    def arguments(name):
        return [tuple(each.values()) for each in methods[name]["arguments"]]

    assert methods["trip.list"]["route"] == "GET /trips?beta=true"
    assert ("x_till", "header", "X-Till", False) in arguments("trip.list")
    assert ("extra", "extra", None, False) in arguments("trip.update")
    assert arguments("trip.tag") == [
        ("id", "path", "number", True),
        ("body", "body", None, False),
    ]
    assert arguments("desk.upload") == [
        ("path", "path", "path", False),
        ("body", "body", None, False),
    ]
