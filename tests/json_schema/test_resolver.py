"""What JSON Schemas become in the type graph."""

import pytest

from plasmkit.ir import graph
from plasmkit.json_schema import Resolver
from plasmkit.json_schema.ecma import translate
from plasmkit.values.patterns import searcher

TEXT = {"type": "string", "semantics": "short"}


def lowered(schema, shared=None, **options):
    problems = []
    resolver = Resolver(shared or {}, problems.append, **options)
    type = resolver.lower(schema, ["it"])
    return type, resolver.types, [(p.kind, "/".join(p.pointer[1:])) for p in problems]


def thing(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def named(target):
    return {"type": "named", "target": target}


def members(type):
    return {member["name"]: member for member in type["members"]}


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({}, {"type": "json"}),
        (False, {"type": "never"}),
        ({"type": "null"}, {"type": "null"}),
        ({"type": ["string", "null"]}, TEXT | {"nullable": True}),
        ({"type": "string", "nullable": True}, TEXT | {"nullable": True}),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, TEXT | {"nullable": True}),
        ({"enum": ["a", None]}, {"type": "select", "choices": ["a"], "nullable": True}),
        ({"type": ["string", "null"], "not": {"type": "null"}}, TEXT),
        (
            {"oneOf": [{"const": "a"}, {"const": "b"}]},
            {"type": "select", "choices": ["a", "b"]},
        ),
        (
            {"allOf": [{"enum": [1, 2, "a"]}, {"enum": [2, 3]}]},
            {"type": "integer", "constraints": {"choices": [2]}},
        ),
        (
            {"const": {"b": 1, "a": 2}},
            {
                "type": "map",
                "values": {"type": "json"},
                "constraints": {"choices": [{"a": 2, "b": 1}]},
            },
        ),
        ({"type": "string", "format": "byte"}, TEXT | {"format": "byte"}),
        (
            {"type": "array", "prefixItems": [{"type": "string"}], "items": False},
            {"type": "tuple", "prefix": [TEXT], "rest": {"type": "never"}},
        ),
        ({"additionalProperties": {"type": "string"}}, {"type": "map", "values": TEXT}),
    ],
)
def test_a_schema_becomes_a_node(schema, expected):
    assert lowered(schema) == (expected, {}, [])


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"format": "byte"}, {"type": "bytes", "encoding": "base64"}),
        ({"contentEncoding": "base64url"}, {"type": "bytes", "encoding": "base64url"}),
        ({"format": "decimal"}, {"type": "decimal", "wire": "string"}),
        (
            {"type": "number", "format": "decimal"},
            {"type": "decimal", "wire": "number"},
        ),
        ({"format": "binary"}, {"type": "blob"}),
        (
            {"format": "date-time"},
            {"type": "date", "format": "rfc3339", "verbatim": True, "zulu": True},
        ),
    ],
)
def test_openapi_has_more_scalars(schema, expected):
    assert lowered({"type": "string"} | schema, openapi=True)[0] == expected


def test_all_of_keeps_the_tightest_bounds():
    wide = {"type": "number", "minimum": 0, "maximum": 50, "multipleOf": 4}
    narrow = {"type": "integer", "minimum": 5, "maximum": 90, "multipleOf": 6}
    bounds = {"min": 5, "max": 50, "multiple_of": 12}
    for parts in [wide, narrow], [narrow, wide]:
        assert lowered({"allOf": parts})[0] == {
            "type": "integer",
            "constraints": bounds,
        }


def test_all_of_keeps_every_pattern():
    type, _, _ = lowered(
        {"type": "string", "allOf": [{"pattern": "a"}, {"pattern": "b"}]}
    )
    second = TEXT | {"constraints": {"pattern": "b"}}
    assert type["constraints"] == {"pattern": "a", "also": [second]}


def test_all_of_merges_members_and_remembers_its_base():
    shared = {"Pet": thing("name", name={"type": "string", "minLength": 1})}
    own = thing("age", name={"maxLength": 9}, age={"type": "integer"})
    type, types, _ = lowered({"allOf": [{"$ref": "Pet"}, own]}, shared)
    found = members(types[type["target"]])
    assert found["name"]["type"]["constraints"] == {"min_length": 1, "max_length": 9}
    assert found["name"]["required"] and found["age"]["required"]
    assert types["it"]["bases"] == ["Pet"]


def test_all_of_distributes_over_a_union():
    shared = {"A": thing(a={}), "B": thing(b={})}
    either = {"oneOf": [{"$ref": "A"}, {"$ref": "B"}]}
    type, types, _ = lowered({"allOf": [either, thing(c={})]}, shared)
    variants = [graph.resolve(t, types) for t in graph.alternatives(type, types)]
    assert [[*members(each)] for each in variants] == [["a", "c"], ["b", "c"]]


def test_a_model_to_which_only_a_rule_is_added_stays_that_model():
    schema = {"$ref": "Pet", "minProperties": 1}
    type, types, _ = lowered(schema, {"Pet": thing(name={})})
    assert type["target"] == "Pet" and "constraints" not in types["Pet"]
    assert graph.resolve(type, types)["constraints"] == {"min_members": 1}


def test_a_contradiction_is_reported_where_it_arises():
    schema = {"allOf": [{"type": "string"}, {"type": "integer"}]}
    problems = [("contradiction", "it/allOf/1")]
    assert lowered(schema) == ({"type": "never"}, {}, problems)
    assert lowered(schema, openapi=True) == ({"type": "integer"}, {}, problems)


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        ({"items": {"$ref": "Nothing"}}, ("unknown-schema", "it/items/$ref")),
        ({"$ref": "#/x-schemas/Loop/nowhere"}, ("bad-reference", "it/$ref")),
        ({"$ref": "Loop"}, ("bad-reference", "Loop/not/$ref")),
        ({"properties": 3}, ("invalid", "it/properties")),
        ({"type": "string", "pattern": "("}, ("bad-pattern", "it/pattern")),
    ],
)
def test_a_fault_is_reported_and_not_raised(schema, problem):
    assert lowered(schema, {"Loop": {"not": {"$ref": "Loop"}}})[2] == [problem]


def test_pointers_are_decoded():
    shared = {"a/b": {"$defs": {"c d~": {"type": "boolean"}}}}
    schema = {"$ref": "#/x-schemas/a~1b/$defs/c%20d~0"}
    assert lowered(schema, shared) == ({"type": "boolean"}, {}, [])


def test_unevaluated_properties_sees_all_the_parts():
    schema = {"allOf": [thing(a={}), thing(b={})], "unevaluatedProperties": False}
    _, types, _ = lowered(schema)
    assert not types["it"]["open"] and "constraints" not in types["it"]


def test_read_only_is_found_through_a_reference():
    shared = {"Id": {"type": "integer", "readOnly": True}}
    _, types, _ = lowered(thing("id", id={"$ref": "Id"}), shared)
    [id] = types["it"]["members"]
    assert graph.is_required(id, sent=False) and not graph.is_required(id, sent=True)


def test_an_heir_may_build_on_the_union_that_lists_it():
    shared = {
        "Pet": thing("kind", kind={"type": "string"})
        | {
            "oneOf": [{"$ref": "Cat"}, {"$ref": "Dog"}],
            "discriminator": {"propertyName": "kind", "mapping": {"cat": "Cat"}},
        },
        "Cat": {"allOf": [{"$ref": "Pet"}, thing(lives={})]},
        "Dog": {"allOf": [{"$ref": "Pet"}, thing(tricks={})]},
    }
    type, types, problems = lowered({"$ref": "Pet"}, shared)
    assert (type, problems) == (named("Pet"), [])
    assert types["Pet"]["variants"] == [
        {"type": named("Cat"), "tag_field": "kind", "tags": ["cat"]},
        {"type": named("Dog"), "tag_field": "kind", "tags": ["Dog"]},
    ]
    assert [*members(types["Cat"])] == ["kind", "lives"]
    assert members(types["Cat"])["kind"]["tags"] == ["cat"]


def test_a_tag_is_found_without_a_discriminator():
    kinds = [thing(v={"const": 1}, type={"const": each}) for each in ("on", "off")]
    _, types, _ = lowered({"anyOf": kinds})
    union = types["it"]
    [picked] = graph.candidates(union, {"type": "off"}, types)
    assert picked["type"] == named("it.off")
    assert graph.unknown_tag(union, {"type": "dim"}, types) == "type"
    assert graph.unknown_tag(union, {"type": "on"}, types) is None
    assert graph.unknown_tag(union, {}, types) is None


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"a": 1}, named("it.option 1")),
        ({"a": 1, "b": 2}, named("it.option 2")),
        (7, {"type": "integer"}),
        (7.5, {"type": "number"}),
        ("7", TEXT),
    ],
)
def test_without_a_tag_the_nearest_variant_comes_first(value, expected):
    scalars = [{"type": each} for each in ("string", "number", "integer")]
    _, types, _ = lowered({"anyOf": [thing(a={}), thing(a={}, b={}), *scalars]})
    assert graph.candidates(types["it"], value, types)[0]["type"] == expected


def test_inline_objects_are_named_for_their_place():
    pets = {"type": "array", "items": thing(tag=thing(x={}))}
    _, types, _ = lowered(thing(pets=pets))
    assert sorted(types) == ["it", "it.pets.item", "it.pets.item.tag"]
    assert types["it.pets.item"]["origin"] == {
        "root": "it",
        "words": ["it", "pets", "item"],
    }


def test_only_what_is_used_is_kept_and_a_rule_needs_no_model():
    resolver = Resolver({})
    resolver.lower(thing(a={}), ["unused"])
    used = resolver.lower(thing(a={}) | {"not": thing("b", b={})}, ["used"])
    kept = resolver.used_by([used])
    assert {n: "origin" in t for n, t in kept.items()} == {
        "used": True,
        "used.not": False,
    }


def test_a_long_chain_of_references_needs_no_stack():
    shared = {f"S{n}": {"$ref": f"S{n + 1}"} for n in range(3000)}
    shared["S3000"] = {"type": "boolean"}
    assert lowered({"$ref": "S0"}, shared)[0] == {"type": "boolean"}


def test_unions_that_multiply_stay_small():
    unions = [
        {"anyOf": [thing(**{f"m{u}_{n}": {}}) for n in range(10)]} for u in range(8)
    ]
    assert len(lowered({"allOf": unions})[1]) < 400


def test_recursive_intersections_stay_small():
    def both(*numbers):
        return {"allOf": [{"$ref": f"S{n % 24}"} for n in numbers]}

    shared = {
        f"S{n}": thing(a=both(n + 1), b=both(n + 1, 0), c=both(2 * n))
        for n in range(24)
    }
    assert len(lowered({"$ref": "S0"}, shared)[1]) < 1500


@pytest.mark.parametrize(
    ("pattern", "found", "not_found"),
    [
        (r"^\d+$", "42", "٤٢"),
        (r"^[\w.]+$", "a.b", "é"),
        (r"^(?!x)a$", "a", "a\n"),
        (r"^(?<c>a|b)\k<c>$", "bb", "ab"),
        (r"^[^]$", "\n", ""),
        (r"^[[a&&]+$", "[&", "b"),
        (r"^\cJ\u{1F600}\/$", "\n😀/", "cJ"),
        (r"^\p{L}.$", "éa", "é\r"),
    ],
)
def test_ecma_patterns_keep_their_meaning(pattern, found, not_found):
    search = searcher(translate(pattern))
    assert search(found) and not search(not_found)


def test_alike_schemas_keep_the_names_and_problems_of_their_own_places():
    inline = {"type": "array", "items": {"allOf": [{"$ref": "A"}, {"$ref": "B"}]}}
    empty = {"type": "integer", "minimum": 2, "maximum": 1}
    members = {"p": inline, "q": inline, "r": empty, "s": empty}
    shared = {
        "A": {"properties": {"a": {"enum": [1]}}},
        "B": {"properties": {"b": {"enum": [True]}}},
        "C": {"properties": members},
    }
    problems = []
    resolver = Resolver(shared, problems.append)
    resolver.named("C")
    p, q, *_ = (member["type"] for member in resolver.types["C"]["members"])
    assert [p["items"]["target"], q["items"]["target"]] == ["C.p.item", "C.q.item"]
    assert [problem.pointer[-1] for problem in problems] == ["r", "s"]
    a, b = (member["type"] for member in resolver.types["C.p.item"]["members"])
    assert (a["type"], b["type"]) == ("integer", "boolean")


def test_a_repeated_schema_is_a_root_of_its_own():
    resolver = Resolver({"A": {"properties": {"a": {}}}})
    sound, broken = {"type": "array", "items": {"$ref": "A"}}, {"$ref": "B"}
    type = resolver.lower(sound, ["one"])
    resolver.lower(broken, ["two"])
    assert not resolver.can_repeat(resolver.add(broken, ["two"]))
    assert resolver.can_repeat(root := resolver.add(sound, ["one"]))
    assert resolver.repeat(root, ["one"]) == type
    *_, copy = resolver.roots
    assert copy[1] == "one_"
    assert resolver.normalized(copy)["items"] == {"$ref": "#/schemas/A"}


def test_a_base_that_is_not_among_the_types_is_left_out():
    """`Loose` allows any value, so nothing refers to the model of its first variant."""
    loose = {"anyOf": [thing(a={}), {}]}
    heir = {"allOf": [{"$ref": "Loose"}, {"$ref": "Firm"}, thing(c={})]}
    types = Resolver({"Loose": loose, "Firm": thing(b={}), "Heir": heir}).used_by([])
    assert types["Loose"]["type"] == "json"
    assert {base for each in types.values() for base in each.get("bases", ())} == {
        "Firm"
    }
