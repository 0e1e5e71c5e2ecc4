"""The quick checks pass nothing that jsonschema would refuse."""

from itertools import product

from jsonschema import Draft202012Validator

from plasmkit.catalog.compiled_schema import published
from plasmkit.json_schema import Resolver

VALUES = [
    *(None, True, False, 0, 1, -1, 1.5, 2.0, "", " ", "string", "a/b", "text"),
    *([], [1], [{}], [True], ["a", "a"], ["a", "b"], ["string"], [1, 2, 3]),
    *({}, {"": 1}, {"a": {}}, {"name": 1}, {"key": 1}, {"key": 1, "wildcard": 1}),
]
KEYWORDS = """
type enum const required properties patternProperties $defs items not allOf
prefixItems additionalProperties dependentSchemas dependentRequired description title format
contentEncoding examples readOnly uniqueItems minimum exclusiveMaximum multipleOf minLength
maxItems minProperties nullable discriminator pattern $ref
"""


def test_keywords_are_judged_as_by_the_metaschema():
    metaschema = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    for keyword, value in product(KEYWORDS.split(), VALUES):
        problems = []
        Resolver({"A": {keyword: value}}, problems.append)
        is_valid = all(each.kind != "invalid" for each in problems)
        assert is_valid == metaschema.is_valid({keyword: value}), (keyword, value)


def test_the_nodes_of_a_catalog_are_judged_as_by_jsonschema():
    shapes, seen = [published("domain"), published("mappings")], set()
    judged = set()
    for shape in shapes:
        if shape in seen:
            continue
        seen.add(shape)
        shapes += [*shape.properties.values(), *shape.cases.values(), shape.items]
        shapes += [*shape.positions, *shape.either, *filter(None, [shape.entries])]
        if (assertions := repr(shape._assertions)) not in judged:
            judged.add(assertions)
            for value in VALUES:
                is_valid = shape._validator.is_valid(value)
                assert (not shape.errors(value)) == is_valid, (assertions, value)
    assert len(judged) > 100
