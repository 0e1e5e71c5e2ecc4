"""A `query_scoped` relation whose parameter refers to a parent with a compound key."""

import pytest

from tests.support.generate import generate
from tests.support.scripted import Script

DOMAIN = """
http_backend: http://127.0.0.1:9
values:
  text: {type: string}
  row: {type: entity_ref, target: Row}
entities:
  Row:
    id_field: name
    key_vars: [yard, name]
    fields: {yard: {value_ref: text}, name: {value_ref: text}}
    relations:
      trees:
        target: Tree
        cardinality: many
        materialize: {kind: query_scoped, capability: tree_query, param: row}
  Tree:
    fields: {id: {value_ref: text}}
capabilities:
  row_get: {kind: get, entity: Row}
  tree_query:
    kind: query
    entity: Tree
    scope_aggregate_key_policy: %s
    parameters: [{name: row, value_ref: row, role: scope, required: %s}]
"""
MAPPINGS = """
row_get: {method: GET, path: [{type: var, name: yard}, {type: var, name: name}]}
tree_query:
  method: GET
  path: [{type: literal, value: trees}]
  query:
    type: object
    fields: [[yard, {type: var, name: yard}], [row, {type: var, name: name}]]
"""


@pytest.mark.parametrize("policy", ["retain", "omit_when_redundant"])
@pytest.mark.parametrize("required", ["true", "false"])
@pytest.mark.parametrize("name, sent", [("east", "east"), ("a/b", "a%2Fb")])
def test_the_query_gets_the_whole_key(policy, required, name, sent, tmp_path):
    script = Script(generate(tmp_path, DOMAIN % (policy, required), MAPPINGS), "sync")
    client = script.reply({"name": name}, [{"id": "t1"}]).client()
    row = client.row.get(yard="north", name=name)
    assert [tree.id for tree in client.row.trees(row)] == ["t1"]
    assert script.targets[-1] == f"GET /trees?yard=north&row={sent}"
