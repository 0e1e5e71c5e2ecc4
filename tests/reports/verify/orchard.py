"""A small catalog, the server that matches it, and ways to make the two differ."""

import copy
import json

from tests.support.generate import as_yaml

TOKEN = "s3cret-orchard-token"


def path(*steps):
    return [
        (
            {"type": "var", "name": s[1:]}
            if s[0] == "$"
            else {"type": "literal", "value": s}
        )
        for s in steps
    ]


def ref(value, **more):
    return {"value_ref": value, **more}


SOIL = {
    "type": "object",
    "required": ["ph"],
    "properties": {
        "ph": {"type": "number"},
        "kind": {"enum": ["clay", "loam"]},
        "tests": {"type": "array", "items": {"$ref": "Test"}},
    },
}
DOMAIN = {
    "http_backend": "http://127.0.0.1:9",
    "auth": {"scheme": "bearer_token", "env": "ORCHARD_TOKEN"},
    "x-schemas": {"Test": {"type": "object", "properties": {"n": {"type": "integer"}}}},
    "values": {
        "text": {"type": "string"},
        "count": {"type": "integer"},
        "time": {"type": "date", "value_format": "rfc3339"},
        "state": {"type": "select", "allowed_values": ["young", "old"]},
        "tags": {"type": "multi_select", "allowed_values": ["red"]},
        "soil": {"type": "json", "x-schema": SOIL},
        "tree": {"type": "entity_ref", "target": "Tree"},
    },
    "entities": {
        "Tree": {
            "fields": {
                "id": ref("count", required=True),
                "name": ref("text", required=True),
                "height": ref("count"),
                "planted_at": ref("time"),
                "state": ref("state"),
                "tags": ref("tags"),
                "soil": ref("soil"),
            }
        },
        "Fruit": {"fields": {"id": ref("count"), "state": ref("state")}},
    },
    "capabilities": {
        "tree_query": {"kind": "query", "entity": "Tree"},
        "tree_get": {"kind": "get", "entity": "Tree"},
        "tree_search": {
            "kind": "search",
            "entity": "Tree",
            "parameters": [{"name": "q", **ref("text", required=True)}],
        },
        "fruit_query": {
            "kind": "query",
            "entity": "Fruit",
            "parameters": [{"name": "of", **ref("tree", required=True, role="scope")}],
        },
        "tree_delete": {"kind": "delete", "entity": "Tree"},
    },
}
PAGES = {"params": {"page": {"counter": 1}, "limit": {"fixed": 10}}}
MAPPINGS = {
    "tree_query": {"method": "GET", "path": path("trees"), "pagination": PAGES},
    "tree_get": {"method": "GET", "path": path("trees", "$id")},
    "tree_search": {"method": "GET", "path": path("search", "$q")},
    "fruit_query": {"method": "GET", "path": path("trees", "$of", "fruit")},
    "tree_delete": {"method": "GET", "path": path("fell", "$id")},
}


def write(folder, **tree_query):
    """The catalog, with these changes to the mapping of `tree_query`."""
    mappings = copy.deepcopy(MAPPINGS)
    mappings["tree_query"].update(tree_query)
    folder.mkdir(parents=True)
    for name, document in ("domain", DOMAIN), ("mappings", mappings):
        (folder / f"{name}.yaml").write_text(as_yaml(document))
    return folder


def tree(n):
    return {
        "id": n,
        "name": f"private-{n}",
        "height": n,
        "planted_at": "2020-03-01T09:30:00Z",
        "state": "old",
        "tags": ["red"],
        "soil": {"ph": 6.5, "kind": "clay", "tests": [{"n": 1}]},
    }


def by_page(rows, query, most=100, first=1):
    size = min(int(query.get("limit", 3)), most)
    start = max(int(query.get("page", first)) - first, 0) * size
    return 200, rows[start : start + size]


def orchard(row=dict, listing=by_page, getting=dict):
    """A `respond` for `loopback`, with a hook for a row, the list and the get."""
    rows = [row(tree(n)) for n in range(1, 8)]

    def respond(request):
        match request.path.split("/")[1:]:
            case ["trees"]:
                return listing(rows, request.query)
            case ["trees", id]:
                return 200, getting(rows[int(id) - 1])
            case ["trees", _, "fruit"]:
                return 200, [{"id": 1, "state": "young"}]
            case ["search", _]:
                return 200, rows[:1]
        return 404, {}

    return respond


def verify(project, folder, server, *words):
    """The exit status, and the report."""
    run = project.run("verify", folder, "--base-url", server.url, "--json", *words)
    [report] = json.loads(run.out)
    return run.status, report


def found(report, severity="drift"):
    return {
        (f["kind"], f["subject"])
        for f in report["findings"]
        if f["severity"] == severity
    }
