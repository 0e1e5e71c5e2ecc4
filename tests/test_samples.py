"""Invented values keep to the schema that their type came from."""

import pytest
from jsonschema import Draft202012Validator

from plasmkit.json_schema import Resolver
from plasmkit.samples import MAX_FULL_SIZE, Samples

TREE = {"$ref": "#/x-schemas/Tree"}
NAMED = {
    "Tree": {
        "type": "object",
        "required": ["left", "all"],
        "properties": {
            "left": {"anyOf": [TREE, {"type": "null"}]},
            "all": {"type": "array", "items": TREE},
        },
    }
}


def closed(name):
    return {"properties": {name: {}}, "required": [name], "additionalProperties": False}


@pytest.mark.parametrize(
    "schema",
    [
        TREE,
        {"const": 0},
        {"enum": [None, "a", 2]},
        {"type": ["null", "integer"], "exclusiveMaximum": -3},
        {"type": "integer", "minimum": 5, "maximum": 6},
        {"type": "integer", "multipleOf": 7},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.1},
        {"type": "string", "minLength": 40},
        {"type": "string", "maxLength": 2},
        {"type": "string", "pattern": r"^#[0-9A-F]{6}$"},
        {"type": "string", "pattern": r"^(ab|c)+\d\s[^\d]?.\.x$", "minLength": 20},
        {"type": "string", "pattern": r"^(?=.*z)\w+$"},
        {"type": "string", "pattern": r"^[^/]+/[^/]+$", "maxLength": 5},
        {"type": "string", "allOf": [{"pattern": "^[a-c]+$"}, {"minLength": 9}]},
        {"type": "integer", "not": {"enum": [1, 2]}},
        {"type": "object", "propertyNames": {"pattern": "^x-"}, "minProperties": 1},
        {
            "properties": {"a": {"type": "integer"}, "b": {"type": "string"}},
            "if": {"required": ["a"]},
            "then": {"required": ["c"]},
        },
        {
            "type": "array",
            "items": {"type": "integer"},
            "minItems": 3,
            "uniqueItems": True,
        },
        {"prefixItems": [{"type": "boolean"}, {"const": 1}], "items": False},
        {"type": "array", "contains": {"const": "a"}},
        {
            "type": "object",
            "additionalProperties": {"type": "null"},
            "minProperties": 2,
        },
        {"oneOf": [closed("a"), closed("b")]},
        {"oneOf": [{"type": "integer", "exclusiveMaximum": 200}, {"type": "integer"}]},
        {"oneOf": [{"type": "string", "maxLength": 30}, {"type": "string"}]},
        {"allOf": [{"required": ["a"]}, {"properties": {"a": {"type": "integer"}}}]},
        {
            "properties": {"a": {}, "b": {}, "never": False},
            "oneOf": [{"required": ["a"]}, {"required": ["b"]}],
        },
    ],
    ids=str,
)
def test_samples_are_valid(schema):
    validator = Draft202012Validator(schema | {"x-schemas": NAMED})
    samples, type = lowered(schema, NAMED)
    for n in 1, 2, 101:
        for minimal in False, True:
            value = samples.sample(type, "thing", n, minimal=minimal)
            assert value is not None
            validator.validate(value)


def lowered(schema, named, **options):
    resolver = Resolver(named)
    type = resolver.lower(schema, ["thing"])
    catalog = {"id": "x", "types": resolver.types, "entities": {}, "capabilities": {}}
    return Samples(catalog, **options), type


def test_a_schema_that_allows_nothing_gives_null():
    endless = {"required": ["next"], "properties": {"next": {"$ref": "X"}}}
    samples, type = lowered({"$ref": "X"}, {"X": endless})
    assert samples.sample(type, "thing") is None


def test_each_direction_has_its_own_members():
    members = {"id": {"readOnly": True}, "password": {"writeOnly": True}}
    schema = {"type": "object", "required": [*members], "properties": members}
    for sent, names in (False, ["id"]), (True, ["password"]):
        samples, type = lowered(schema, {}, sent=sent)
        assert list(samples.sample(type, "user")) == names


def test_changing_a_sample_does_not_change_the_next():
    named = {"X": {"type": "object", "properties": {"tags": {"type": "array"}}}}
    samples, type = lowered({"$ref": "X"}, named)
    for _ in range(3):
        assert samples.sample(type, "thing")["tags"].pop() is not None


def test_a_unicode_class_in_a_pattern():
    samples, type = lowered({"type": "string", "pattern": r"^\p{Lu}[\p{N}]{2}$"}, {})
    assert samples.sample(type, "code") == "A11"


def parts(value):
    inner = value.values() if isinstance(value, dict) else value
    return 1 + sum(map(parts, inner)) if isinstance(value, dict | list) else 1


def test_a_huge_recursive_graph_gives_a_small_value():
    """Each type requires a union that can end only in its last variant."""

    def ref(n):
        return {"$ref": f"T{n % 200}"}

    named = {
        f"T{n}": {
            "type": "object",
            "required": ["next"],
            "properties": {
                "next": {"anyOf": [ref(n + 1), ref(n + 7), {"type": "integer"}]},
                **{f"m{step}": ref(n + step) for step in range(40)},
            },
        }
        for n in range(200)
    }
    samples, type = lowered(ref(0), named)
    value = samples.sample(type, "thing")
    assert len(value) == 41 and parts(value) <= MAX_FULL_SIZE


def test_text_for_a_pattern_tells_rows_apart():
    samples, type = lowered({"type": "string", "pattern": "^(0|[1-9][0-9]*)$"}, {})
    assert len({samples.sample(type, "id", n) for n in range(1, 200)}) == 199
