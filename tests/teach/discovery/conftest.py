import pytest
import yaml

from plasmkit.catalog.compiler import load
from plasmkit.catalog.sources import find


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Compiles a catalog from {entity: its keys, or its description}.

    An entity's `can` maps capability names to their keys; the default is one get.
    """

    def build(name, entities, **top):
        text = {"type": "string", "string_semantics": "short"}
        values, records, capabilities, mappings = {"text": text}, {}, {}, {}
        for entity, keys in entities.items():
            keys = {"description": keys} if isinstance(keys, str) else dict(keys)
            values[f"{entity}_ref"] = {"type": "entity_ref", "target": entity}
            can = keys.pop("can", {f"{entity.lower()}_get": {"kind": "get"}})
            fields = {"id": {"value_ref": "text"}} | keys.pop("fields", {})
            records[entity] = {"id_field": "id", "fields": fields, **keys}
            for capability, own in can.items():
                capabilities[capability] = {"entity": entity, **own}
                path = [{"type": "literal", "value": "x"}]
                if own["kind"] == "get":
                    path.append({"type": "var", "name": "id"})
                mappings[capability] = {"method": "GET", "path": path}
        domain = {"version": 1, "http_backend": "http://127.0.0.1:9", **top}
        domain |= {"values": values, "entities": records, "capabilities": capabilities}
        folder = tmp_path_factory.mktemp("catalogs") / name
        folder.mkdir()
        (folder / "domain.yaml").write_text(yaml.safe_dump(domain))
        (folder / "mappings.yaml").write_text(yaml.safe_dump(mappings))
        result = load(find([folder])[0])
        assert result.catalog, result.diagnostics
        return result.catalog

    return build


@pytest.fixture(scope="module")
def library(compiled):
    lend = {
        "kind": "create",
        "description": "Lend a book to a member.",
        "parameters": [
            {"name": "book", "value_ref": "Book_ref", "required": True},
            {"name": "shelf", "value_ref": "Shelf_ref", "required": False},
        ],
    }
    late = {"kind": "query", "description": "List the book loans that are overdue."}
    entities = {
        "Book": {
            "description": "A title that can be borrowed.",
            "expression_aliases": ["Volume"],
            "fields": {"isbnCode": {"value_ref": "text"}},
        },
        "Loan": {
            "description": "A book that is out.",
            "fields": {"book": {"value_ref": "Book_ref"}},
            "can": {"loan_query": late, "loan_create": lend},
        },
        "BookReview": "What a reader thought of a book.",
        "Member": {"discovery": {"names": ["patron"]}},
        "Shelf": "Étagère où sont rangés les livres. 图书馆的书架",
        "Donation": {"can": {"donation_create": {"kind": "create"}}},
    }
    return compiled("library", entities, registry_aliases=["athenaeum"])


@pytest.fixture(scope="module")
def gym(compiled):
    member = "Someone who pays to train here, with a locker, a coach and a plan. " * 3
    return compiled("iron-works", {"Member": member, "Treadmill": "A machine."})
