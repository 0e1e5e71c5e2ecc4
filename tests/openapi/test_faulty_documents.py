"""Whatever is wrong with a document, the import gives a sound catalog or a message."""

import copy
import json
import random

import pytest
import yaml

from plasmkit import CatalogError
from plasmkit.emit.package import emit_package
from plasmkit.openapi.importer import convert
from tests.openapi.documents import document, obj, op
from tests.openapi.test_domain import ORCHARD
from tests.openapi.test_paging import CASES
from tests.openapi.test_pitfalls import SWAGGER

JUNK = [
    None,
    True,
    0,
    -1.5,
    "",
    "x y",
    "id",
    "array",
    "object",
    [],
    ["a", None],
    {},
    [{}],
]
JUNK += [
    {"$ref": "#/nowhere"},
    {"$ref": "#"},
    {"type": "string"},
    {"oneOf": [{}, True]},
]
PAGED = document({f"GET /l{n}": case[0] for n, case in enumerate(CASES.values())})


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.parametrize("source", [ORCHARD, PAGED, yaml.safe_load(SWAGGER)], ids="abc")
def test_damage_never_crashes_the_import(source, tmp_path):
    chance, path, imported = random.Random(1), tmp_path / "api.json", 0
    for round in range(40):
        damaged = json.loads(json.dumps(source))
        for node, key in chance.sample(list(places(damaged)), 8):
            node[key] = copy.deepcopy(chance.choice(JUNK))
        path.write_text(json.dumps(damaged))
        try:
            result = convert(str(path))
        except CatalogError as error:
            assert "cannot write a catalog" not in str(error)
            continue
        assert result.left_out == {}
        imported += 1
        if round % 20 == 0:
            emit_package(result.catalog)
    assert imported > 25


def test_a_number_in_yaml_keeps_digits_that_a_float_would_lose(imported):
    digits = "0.12345678901234567890123"
    source = document({"GET /pots": op(obj(size={"type": "number", "maximum": 0.5}))})
    api = imported("---\n" + json.dumps(source).replace("0.5", digits))
    assert f"maximum: {digits}" in api.text
