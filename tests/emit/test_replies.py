"""What is generated for shapes and declared replies."""

import pytest

import plasmkit
from plasmkit.emit.resource_names import list_methods
from tests.emit.support import ROOT, Api
from tests.support.checkers import assert_tidy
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


@pytest.fixture(scope="module")
def ferries():
    return compile_catalog(ROOT / "tests/catalog/ferries")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, ferries):
    root = tmp_path_factory.mktemp("replies")
    write_package(root / "code", ferries)
    write_package(root / "code", compile_catalog(write_catalog(root, DOMAIN, MAPPINGS)))
    assert_tidy(root / "code")
    return root / "code"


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
