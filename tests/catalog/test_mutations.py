"""No input gives a traceback, and whatever compiles is a well-formed IR."""

import copy
import json
import random
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from pydantic import TypeAdapter
from referencing import Registry, Resource

import plasmkit.catalog
from plasmkit.catalog.reader import read
from plasmkit.catalog.report import Report
from plasmkit.ir.catalog import Catalog

IR = TypeAdapter(Catalog)
FOLDER = Path(plasmkit.catalog.__file__).with_name("schemas")
SCHEMAS = {path.name: json.loads(path.read_bytes()) for path in FOLDER.iterdir()}
REGISTRY = Registry().with_resources(
    (name, Resource.from_contents(schema)) for name, schema in SCHEMAS.items()
)

VALUES = [
    *(None, True, 0, -1, 2.0, 1.5, 10**40, 10**400, float("nan"), float("inf")),
    *([], {}, [[]], [None], [{}], {"": {}}, {1: 2, None: True}, {"$ref": "#"}),
    *(
        "",
        " ",
        ".",
        "id",
        "input",
        "x-a",
        "{",
        "{{",
        "(",
        "(?i",
        "*",
        "\x00",
        "名前",
        "²",
    ),
    *("http://[", "https://a.example:99999", "9" * 5000, "\ud800"),
]
TEXTS = [
    *(b"\t", b"\n", b"\r", b": ", b"- ", b"? ", b"[", b"}", b'"', b"#", b"|", b"\xff"),
    *(b"&a ", b"*a", b"&a [*a]", b"<<: ", b"!!binary ", b"!%ed%a0%80 ", b"\n---\n"),
    *(
        b'"\\udc00"',
        b"\xef\xbb\xbf",
        b"\xe2\x80\xa8",
        b"\xc2\x85",
        b".nan",
        b"0x",
        b"%",
    ),
]


@pytest.fixture(scope="module", params=["apiary", "ferries"])
def documents(request):
    """A catalog in the long form or in the short, as plain JSON values."""
    folder = Path(__file__).with_name(request.param)
    return {
        path.name: json.loads(json.dumps(read(path, Report())))
        for path in sorted(folder.iterdir())
    }


def slots(value):
    """Every container below `value`, once with each of its keys."""
    found = []
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        found.append((value, key))
        if isinstance(each, (dict, list)):
            found += slots(each)
    return found


def mutate(documents, rng):
    documents = json.loads(json.dumps(documents))
    for _ in range(rng.choice([1, 1, 2, 5])):
        everywhere = [slot for each in documents.values() for slot in slots(each)]
        (parent, key), (other, other_key) = rng.sample(everywhere, 2)
        alike = [p[k] for p, k in everywhere if k == key]
        match rng.randrange(6):
            case 0:
                del parent[key]
            case 1:
                parent[key] = copy.deepcopy(rng.choice(VALUES))
            case 2:
                parent[key] = copy.deepcopy(other[other_key])
            case 3 if isinstance(parent, dict):
                parent[rng.choice([other_key, "", None, 1.5])] = parent.pop(key)
            case 4 if isinstance(parent, dict):
                parent[other_key] = copy.deepcopy(other[other_key])
            case _:
                parent[key] = copy.deepcopy(rng.choice(alike))
    return documents


def check(compiled):
    catalog, diagnostics = compiled
    assert (catalog is None) == any(d.severity == "error" for d in diagnostics)
    for found in diagnostics:
        assert found.line >= 1 and found.length >= 1
        assert 1 <= found.column <= len(found.source) + 1
        json.dumps(found.to_json(), ensure_ascii=False).encode()
    if catalog is not None:
        assert IR.validate_python(catalog, strict=True) == catalog
        json.dumps(catalog, ensure_ascii=False, allow_nan=False).encode()


def dumped(documents):
    return {
        name: json.dumps(document).replace("NaN", ".nan").replace("Infinity", ".inf")
        for name, document in documents.items()
    }


@pytest.mark.parametrize("seed", range(4))
def test_mutated_values(seed, documents, compile_files):
    rng = random.Random(seed)
    for _ in range(30):
        check(compile_files(dumped(mutate(documents, rng))))


@pytest.mark.parametrize("seed", range(2))
def test_mutated_bytes(seed, apiary_files, compile_files):
    rng = random.Random(seed)
    for _ in range(50):
        name = rng.choice(list(apiary_files))
        data = apiary_files[name].encode()
        at = rng.randrange(len(data))
        at = rng.choice([at, data.find(b": ", at) + 2])
        data = (
            data[:at] + rng.choice(TEXTS) + data[at + rng.choice([0, 0, 1, 9, 9999]) :]
        )
        check(compile_files({**apiary_files, name: data}))


def editor_errors(documents):
    """What an editor that has only the published schemas would find."""
    return [
        error
        for name, document in documents.items()
        for error in Draft202012Validator(
            SCHEMAS[name.replace("yaml", "schema.json")], registry=REGISTRY
        ).iter_errors(document)
    ]


def test_the_published_schemas_are_valid():
    for schema in SCHEMAS.values():
        Draft202012Validator.check_schema(schema)


def test_the_published_schemas_accept_both_forms(documents):
    assert editor_errors(documents) == []
    joined = {**documents["domain.yaml"], "mappings": documents["mappings.yaml"]}
    assert editor_errors({"domain.yaml": joined}) == []


def test_the_compiler_finds_what_plain_validation_finds(documents, compile_files):
    rng, refused = random.Random(0), 0
    for _ in range(25):
        mutated = json.loads(json.dumps(mutate(documents, rng)))
        # The compiler alone lets an optional key be empty.
        empty = [
            sum(parent[key] is None for parent, key in slots(each))
            for each in (documents, mutated)
        ]
        if empty[0] == empty[1] and not compile_files(dumped(mutated)).diagnostics:
            assert editor_errors(mutated) == []
        else:
            refused += 1
    assert 0 < refused < 25
