"""Which key and arguments a capability takes, given what its mapping reads."""

import json

import pytest

VALUES = {
    "text": {"type": "string"},
    "json": {"type": "json"},
    "Hive": {"type": "entity_ref", "target": "Hive"},
    "Frame": {"type": "entity_ref", "target": "Frame"},
}
TEXT = {"value_ref": "text"}
ENTITIES = {
    "Hive": {"id_field": "tag", "fields": {"tag": TEXT}},
    "Frame": {
        "id_field": "slot",
        "key_vars": ["box", "slot"],
        "fields": {"box": TEXT, "slot": TEXT},
    },
    "Cell": {
        "id_field": "n",
        "key_vars": ["box", "slot", "n"],
        "fields": {"box": TEXT, "slot": TEXT, "n": TEXT},
    },
}
NULL = {"type": "const", "value": None}


def var(name):
    return {"type": "var", "name": name}


def guard(name, then=None, otherwise=NULL):
    condition = {"type": "exists", "var": name}
    return {
        "type": "if",
        "condition": condition,
        "then_expr": then or var(name),
        "else_expr": otherwise,
    }


def obj(*values):
    values = [var(value) if isinstance(value, str) else value for value in values]
    return {"type": "object", "fields": [[str(n), v] for n, v in enumerate(values)]}


def parameter(written):
    """`name:type`, with `!` for required and `@` for the role `scope`."""
    name, _, type = written.strip("!@").partition(":")
    role = "scope" if "@" in written else "filter"
    return {
        "name": name,
        "value_ref": type or "text",
        "required": "!" in written,
        "role": role,
    }


def case(head, params="", path="", declared=None, **mapping):
    kind, entity = head.split()
    parameters = [parameter(each) for each in params.split()]
    capability = {
        "kind": kind,
        "entity": entity,
        "parameters": parameters,
        **(declared or {}),
    }
    return capability, {
        "method": "POST",
        "path": [var(n) for n in path.split()],
        **mapping,
    }


def summary(capability):
    """`[key variables] arguments`, each with its origin and flags after a colon."""
    words = []
    if key := capability["key"]:
        parts = ["=".join(part["variables"]) for part in key["parts"]]
        words.append(f"[{' '.join(parts + ['+' + name for name in key['joined']])}]")
    for argument in capability["arguments"]:
        flags = [argument["origin"]] * (argument["origin"] != "declared")
        flags += ["unbound"] * (not argument["bound"])
        flags += ["input"] * argument["in_input"] + ["text"] * argument["as_text"]
        words.append(":".join([argument["name"] + "!" * argument["required"], *flags]))
    words += ["{input}"] * capability["input_object"]
    return " ".join(words + ["unusable"] * bool(capability["unusable"]))


OMIT = {"scope_aggregate_key_policy": "omit_when_redundant"}
OPEN = {
    "input_schema": {
        "input_type": {"type": "object", "fields": [], "additional_fields": True}
    }
}
WHOLE = {"input_schema": {"input_type": {"type": "value", "field_type": "integer"}}}
TARGET = {"invoke_preflight": {"hydrate_capability": "hive_get", "env_prefix": "old"}}
PICK = {
    "preflight": [
        {
            "kind": "query_pick",
            "query": "cell_query",
            "pick": {"field": "n", "equals_param": "a"},
            "merge": {"found": "n"},
        }
    ]
}
INPUT = var("input")
NEVER = {"type": "equals", "left": NULL, "right": {"type": "const", "value": 1}}

CASES = {
    "key as id": (case("get Hive", path="id"), "[id=tag]"),
    "key as its field": (case("get Hive", body=obj("tag")), "[id=tag]"),
    "key as a parameter": (
        case("update Hive", "tag! a", "id", body=INPUT),
        "[id=tag] a:input {input}",
    ),
    "key as a reference": (case("get Hive", "hive:Hive!", "hive"), "[id=tag=hive]"),
    "key as the free variable": (case("get Hive", "a!", "a b"), "[id=tag=b] a!:text"),
    "two free variables": (
        case("get Hive", path="a b"),
        "a!:implied:text b!:implied:text",
    ),
    "reference beside the key": (
        case("update Hive", "to:Hive!", "id to"),
        "[id=tag] to!:text",
    ),
    "no key read": (case("delete Hive", "id!", body=INPUT), "id!:input {input}"),
    "create has no key": (case("create Hive", path="id"), "id!:implied:text"),
    "compound key": (case("get Frame", "box!@", "box slot"), "[box slot]"),
    "part of a compound key": (case("update Frame", body=obj("box")), "box!:implied"),
    "id beside a compound key": (
        case("get Frame", path="box slot id"),
        "[box slot] id!:implied:text",
    ),
    "own scope is the key": (case("update Frame", "f:Frame!@", "f"), "[box slot +f]"),
    "own scope, omitted": (
        case("update Frame", "f:Frame!@", "box slot", OMIT),
        "[box slot]",
    ),
    "own scope, part read": (case("update Frame", "f:Frame!@", "box"), "f!:text"),
    "scope is spread": (
        case("create Cell", "f:Frame!@", "box slot", body=INPUT),
        "f!:input:text {input}",
    ),
    "scope is omitted": (
        case("create Cell", "f:Frame!@ a", "box slot", OMIT, body=INPUT),
        "f!:unbound:text a:input {input}",
    ),
    "receiver none": (
        case("update Hive", "", "id", {"receiver": {"kind": "none"}}),
        "id!:implied:text",
    ),
    "receiver of another entity": (
        case(
            "create Cell",
            "",
            "box slot",
            {"receiver": {"kind": "entity", "entity": "Frame"}},
        ),
        "[box slot]",
    ),
    "input leaves out the envelope": (
        case(
            "create Hive", "a b c", query=obj(guard("a")), headers=obj("b"), body=INPUT
        ),
        "a:text b:text c:input {input}",
    ),
    "input as a form": (
        case("create Hive", "a", body=INPUT, body_format="form_urlencoded"),
        "a:input:text {input}",
    ),
    "open when empty": (
        case("create Hive", "a!", "a", body=INPUT),
        "a!:text input:open:unbound {input}",
    ),
    "open when declared": (
        case("create Hive", "a", "", OPEN, body=INPUT),
        "a:input input:open:unbound {input}",
    ),
    "open but unread": (case("create Hive", "a", "", OPEN, body=obj("a")), "a"),
    "json named input": (case("create Hive", "input:json", body=INPUT), "input"),
    "scalar named input": (case("create Hive", "input!", body=obj("input")), "input!"),
    "scalar input as the body": (
        case("create Hive", "input! a", body=INPUT),
        "input!:unbound:input a:input {input}",
    ),
    "whole input": (case("create Hive", "", "", WHOLE, body=INPUT), "input!:whole"),
    "guarded": (case("query Hive", query=obj(guard("a"))), "a:implied:text"),
    "guarded but never bound": (
        case(
            "query Hive",
            query=obj(
                guard("input"), guard("after"), guard("plasm_execute_id", var("x"))
            ),
            pagination={"params": {"after": {"from_response": "next"}}},
        ),
        "",
    ),
    "default for an empty input": (
        case("delete Hive", body=guard("input", None, obj("id"))),
        "[id=tag] input:open:unbound {input}",
    ),
    "input is never empty": (
        case("delete Hive", "a!", body=guard("input", None, obj("id"))),
        "a!:input {input}",
    ),
    "constant condition": (
        case("delete Hive", body={**guard("id"), "condition": NEVER}),
        "",
    ),
    "preflight takes the key": (
        case("update Hive", "", "", TARGET, body=obj("old_tag")),
        "[id=tag] yard!:implied:text",
    ),
    "preflight's argument is not the key": (
        case("update Hive", "", "yard", TARGET),
        "[id=tag] yard!:implied:text",
    ),
    "preflight's scope is in the key": (
        case("update Cell", "a!", "box slot n found", PICK),
        "[box slot n] a!",
    ),
    "preflight's scope is implied": (
        case("create Hive", "a!", "found", PICK),
        "a! frame!:implied:text",
    ),
    "unguarded": (case("query Hive", query=obj("a")), "unusable", "unbound-variable"),
    "under another's guard": (
        case("query Hive", "a", query=obj(guard("a", var("b")))),
        "a unusable",
        "unbound-variable",
    ),
    "misspelt": (
        case("query Hive", "colour", query=obj("color")),
        "colour unusable",
        "unbound-variable",
    ),
    "omitted scope is read": (
        case("query Cell", "f:Frame!@", "f box", OMIT),
        "f!:unbound:text unusable",
        "unbound-variable",
    ),
    "read only where it cannot be": (
        case("update Hive", "tag! input:json!", body=guard("input", None, obj("tag"))),
        "tag! input!",
        "unused-parameter",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_signature(name, compile_files):
    subject, expected, *warnings = CASES[name]
    cases = {
        "subject": subject,
        "hive_get": case("get Hive", path="yard id"),
        "frame_get": case("get Frame", path="box slot"),
        "cell_query": case("query Cell", "frame:Frame!@", "box slot"),
    }
    domain = {
        "http_backend": "https://hives.example",
        "values": VALUES,
        "entities": ENTITIES,
        "capabilities": {name: pair[0] for name, pair in cases.items()},
        "mappings": {name: pair[1] for name, pair in cases.items()},
    }
    catalog, diagnostics = compile_files({"domain.yaml": json.dumps(domain)})
    assert [diagnostic.code for diagnostic in diagnostics] == warnings
    assert summary(catalog["capabilities"]["subject"]) == expected
