"""A catalog with one of each shape of method and argument."""

from tests.emit.support import Catalog


def required(value):
    return {"value_ref": value, "required": True}


def _input(name, **input_type):
    return {"name": name, "required": True, "input_type": input_type}


def _object(*fields, **keys):
    return {"type": "object", "fields": list(fields), **keys}


ADDRESS = _object(
    {"name": "city", **required("text")},
    {"name": "zip-code", "value_ref": "text"},
)
PAYMENTS = [
    {
        "name": "card",
        "wire": {"field": "paidBy", "value": "card"},
        "fields": [
            {"name": "amount", **required("float")},
            {"name": "heldBy", "value_ref": "User_ref"},
            {"name": "billing", "input_type": ADDRESS},
        ],
    },
    {"name": "cash", "wire": {"field": "paidBy", "value": "cash"}, "fields": []},
]
NOTES = {
    "target": "Note",
    "cardinality": "many",
    "materialize": {
        "kind": "query_scoped",
        "capability": "note_list",
        "param": "issue",
    },
}


def shop():
    catalog = Catalog(state={"type": "select", "allowed_values": ["open", "closed"]})
    catalog.entity("User", {"name": required("text")})
    catalog.entity("Profile", {"id": "User_ref"})
    catalog.entity("Day", {"id": "day"})
    catalog.entity("Note", {"id": "text", "body": "text"})
    catalog.entity(
        "Repo", {"owner": "text", "slug": "text"}, key_vars=["owner", "slug"]
    )
    catalog.entity(
        "Issue",
        {
            "title": required("text"),
            "state": "state",
            "dueAt": "time",
            "author_id": "User_ref",
        },
        relations={"notes": NOTES},
    )
    for entity in "User", "Profile", "Day", "Issue":
        catalog.capability(f"{entity.lower()}_get", "get", entity)
    catalog.capability("repo_lookup", "get", "Repo")
    catalog.capability(
        "note_list",
        "query",
        "Note",
        {"issue": required("Issue_ref") | {"role": "scope"}, "sortBy": "text"},
    )
    catalog.capability("issue_list", "query", "Issue", {"state": "state"})
    catalog.capability(
        "issue_create",
        "create",
        "Issue",
        {
            "title": required("text"),
            "labels": "texts",
            "assignee": "User_ref",
            "repo": "Repo_ref",
        },
    )
    catalog.capability("issue_delete", "delete", "Issue")
    catalog.capability(
        "issue_split",
        "update",
        "Issue",
        output={"type": "collection", "entity_type": "Issue"},
    )
    payments = {"type": "union", "variants": PAYMENTS}
    catalog.capability(
        "user_pay",
        "update",
        "User",
        input_schema={
            "input_type": _object(
                _input("to", **_object({"name": "city", **required("text")})),
                _input("with", type="array", element_type=payments),
            )
        },
    )
    return catalog
