"""Short ways to write the parts of a catalog, so that each can stand beside its tests."""

import re

from tests.support.generate import as_yaml, generate

VALUES = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "num": {"type": "number"},
    "bool": {"type": "boolean"},
    "json": {"type": "json"},
    "blob": {"type": "blob"},
    "time": {"type": "date", "value_format": "rfc3339"},
    "strs": {"type": "array", "items": {"value_ref": "str"}},
}
AUTH = {"scheme": "bearer_token", "env": "WIRE_TEST_TOKEN"}


def build(folder, entities, capabilities, values=None, **top):
    """The package of a catalog. Each entity's name is also a value that refers to it."""
    references = {
        name: {"type": "entity_ref", "target": name}
        for name, each in entities.items()
        if not each.get("x-keyless")
    }
    domain = {
        "version": 1,
        "http_backend": "http://127.0.0.1:9/v1",
        "auth": AUTH,
        "values": VALUES | references | (values or {}),
        "entities": entities,
        "capabilities": {name: pair[0] for name, pair in capabilities.items()},
        **top,
    }
    mappings = {name: pair[1] for name, pair in capabilities.items()}
    texts = map(as_yaml, (domain, mappings))
    return generate(folder, *texts)


def params(words):
    """`a b:int! c:Yard^`: a string, a required integer, and a required scope."""
    found = re.findall(r"([^\s:!^]+)(?::(\w+))?([!^]?)", words)
    return [
        {"name": name, "value_ref": type or "str", "required": bool(mark)}
        | ({"role": "scope"} if mark == "^" else {})
        for name, type, mark in found
    ]


def entity(words, fields=None, **keys):
    """Its first field is its id. `fields` has further keys for any of them."""
    declared = {each.pop("name"): each for each in params(words)}
    for name, more in (fields or {}).items():
        declared[name] |= more
    return {"id_field": next(iter(declared)), "fields": declared, **keys}


def cap(kind, entity, mapping, parameters="", **keys):
    """A capability with its mapping."""
    if isinstance(parameters, str):
        parameters = params(parameters)
    if kind == "action" and "provides" not in keys:
        keys.setdefault("output", {"type": "side_effect", "description": "Does it."})
    declared = {"parameters": parameters} if parameters else {}
    return {"kind": kind, "entity": entity, **declared, **keys}, mapping


def http(line, **keys):
    """`GET hives/{id}?a&b`, where the query sends each variable under its own name."""
    method, target = line.split()
    path, _, query = target.partition("?")
    segments = [
        var(piece[1:-1]) if piece.startswith("{") else literal(piece)
        for piece in path.split("/")
    ]
    if query:
        keys["query"] = obj(query.replace("&", " "))
    return {"method": method, "path": segments} | keys


def literal(value):
    return {"type": "literal", "value": value}


def var(name):
    return {"type": "var", "name": name}


def const(value):
    return {"type": "const", "value": value}


def obj(names="", /, **members):
    """An object of the variables in `names`, and then of `members`."""
    pairs = {name: var(name) for name in names.split()} | members
    return {"type": "object", "fields": [list(pair) for pair in pairs.items()]}


def when(condition, then, otherwise):
    """An `if`. A name as the condition asks whether that variable exists."""
    if isinstance(condition, str):
        condition = {"type": "exists", "var": condition}
    branches = {"then_expr": then, "else_expr": otherwise}
    return {"type": "if", "condition": condition, **branches}


def relation(target, cardinality, kind=None, **keys):
    how = {"materialize": {"kind": kind, **keys}} if kind else {}
    return {"target": target, "cardinality": cardinality, **how}


def rows(*ids):
    return [{"id": id} for id in ids]


def ids(found):
    return [row.id for row in found]
