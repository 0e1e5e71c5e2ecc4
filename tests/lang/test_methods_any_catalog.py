"""`method_program` on catalogs whose names are chosen to collide."""

from functools import cache
from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from plasmkit.lang.compiler import compile_program
from plasmkit.lang.methods import method_program
from plasmkit.lang.scope import Scope

TEXT = {"type": "string", "semantics": "short"}
UNION = {
    "type": "union",
    "variants": [
        {
            "name": "only",
            "constructor": None,
            "tag_field": "id",
            "tags": ["only"],
            "type": {
                "type": "object",
                "members": [{"name": "input", "type": TEXT, "required": True}],
            },
        }
    ],
}
ODD = [
    *("id", "a", "b", "input", "true", "null", "_", "page", "return", "count"),
    *("p1", "e1", "m1", "r1", "v1", "sort", "filter", "group_by", "get"),
    *("", "a b", "a.b", "a-b", "a_b", "2fa", "Größe", "名前", "a[b]", ".."),
    *("$a", "$$", "${a}", '"', "'", "\\", "a\nb", "\u2028", ";;", "<<A"),
]
ENTITIES = ["A", "e2", "page", "Größe", "A_b"]
HOLES = ["größe", "名前", "from_", "true", "_", "e1", "p1", "x", "y"]
KINDS = ["get", "singleton", "query", "search", "create", "update", "action", "delete"]


def argument(name, required=False, role="filter", origin="declared", type=TEXT):
    return {
        "name": name,
        "type": type,
        "required": required,
        "role": role,
        "origin": origin,
        "as_text": False,
        "in_input": False,
    }


@cache
def arguments(names):
    roles = st.sampled_from(["filter", "scope", "search", "sort"])
    each = st.builds(argument, st.sampled_from(names), st.booleans(), roles)
    return st.lists(each, max_size=4, unique_by=lambda a: a["name"])


@cache
def entity_keys(names):
    key = st.lists(st.sampled_from(names), min_size=1, max_size=2, unique=True)
    return st.dictionaries(st.sampled_from(ENTITIES), key, min_size=1, max_size=2)


def catalog_of(keys, capabilities):
    entities = {}
    for name, key in keys.items():
        own = [c for c in capabilities if c["entity"] == name]
        keyed = [c for c in own if c["key"] and c["key"]["entity"] == name]
        entities[name] = {
            "name": name,
            "aliases": [],
            "fields": {part: {"type": TEXT} for part in key},
            "id_field": key[0],
            "key": key,
            "default_get": next((c["name"] for c in keyed if c["kind"] == "get"), None),
            "capabilities": [c["name"] for c in own],
            "relations": {label: {} for label in ODD},
        }
    by_name = {c["name"]: c for c in capabilities}
    return {"id": "odd", "entities": entities, "capabilities": by_name, "types": {}}


def capability(name, entity, kind, arguments, key=None):
    return {
        "name": name,
        "entity": entity,
        "kind": kind,
        "key": key,
        "arguments": arguments,
        "mapping": {"transport": "view"},
        "result": None,
    }


def key_of(entity, names):
    parts = [{"name": n, "type": TEXT, "variables": [n, "id"]} for n in names]
    return {"entity": entity, "parts": parts, "joined": []}


POOLS = st.lists(st.sampled_from(ODD), min_size=2, max_size=4, unique=True)
INPUTS = [
    [],
    [],
    [argument("input", origin="open", type={"type": "json"})],
    [argument("input", True, origin="whole")],
    [argument("input", True, origin="whole", type=UNION)],
]
one_of = cache(st.sampled_from)


@st.composite
def odd_catalogs(draw):
    """Names are drawn by their places in a pool, so that strategies are built once."""

    def pick(choices):
        return choices[draw(one_of(range(len(choices))))]

    pool = draw(POOLS)
    places = draw(entity_keys(range(len(pool))))
    keys = {entity: [pool[at] for at in key] for entity, key in places.items()}
    entities, declared = list(keys), [name for name in pool if name != "input"]
    capabilities = {}
    for _ in range(pick(range(1, 9))):
        entity, kind = pick(entities), pick(KINDS)
        prefix = f"{pick(entities).lower()}_" * pick(range(3))
        given = draw(arguments(range(len(declared))))
        given = [a | {"name": declared[a["name"]]} for a in given] + pick(INPUTS)
        owner = pick(entities) if pick([False, True]) else None
        key = None if owner is None else key_of(owner, keys[owner])
        full = prefix + pick(pool)
        capabilities[full] = capability(full, entity, kind, given, key)
    return catalog_of(keys, list(capabilities.values()))


@settings(max_examples=300)
@given(odd_catalogs())
def test_every_capability_gets_a_program_that_reaches_it(catalog):
    scope = Scope.of_client(catalog)
    for name, target in catalog["capabilities"].items():
        holes = iter(HOLES)
        parts = target["key"]["parts"] if target["key"] else []
        key = {part["name"]: next(holes) for part in parts}
        given = {a["name"]: next(holes) for a in target["arguments"]}

        text, plan = method_program(scope, catalog, name, key, given)

        assert text.isprintable()
        assert compile_program(text, Scope.of_client(catalog)) == plan
        [call] = plan["nodes"]
        assert call["capability"] == name
        assert {k: v["name"] for k, v in call["key"].items()} == key
        assert {k: v["name"] for k, v in call["arguments"].items()} == given


@settings(max_examples=200)
@given(
    st.sampled_from(["query", "search"]),
    st.lists(arguments(("id", "a", "b", "c")), min_size=1, max_size=4),
)
def test_a_short_form_selects_its_capability_whatever_is_left_out(kind, signatures):
    lists = [capability(f"c{i}", "A", kind, a) for i, a in enumerate(signatures)]
    get = capability("get", "A", "get", [], key_of("A", ["id"]))
    catalog = catalog_of({"A": ["id"]}, [*lists, get])
    scope = Scope.of_client(catalog)
    for target in lists:
        holes = {a["name"]: a["name"] for a in target["arguments"]}
        text, _ = method_program(scope, catalog, target["name"], {}, holes)
        if text.startswith("e1."):
            continue
        start = text.partition("{")[0]
        rest = [a for a in target["arguments"] if f"~${a['name']}" not in start]
        needed = [a for a in rest if a["required"]]
        optional = [a for a in rest if not a["required"]]
        for size in range(len(optional) + 1):
            for some in combinations(optional, size):
                pairs = ", ".join(f"{a['name']}=1" for a in (*needed, *some))
                [call] = compile_program(f"{start}{{{pairs}}}", scope)["nodes"]
                assert call["capability"] == target["name"]
