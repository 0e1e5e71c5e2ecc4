# An invented API for a flour mill.
version: 1
http_backend: http://127.0.0.1:9/v1
auth: {scheme: bearer_token, env: MILL_TOKEN}
values:
  text: {type: string, string_semantics: short}
  prose: {type: string, string_semantics: markdown}
  whole: {type: integer}
  anything: {type: json}
  packed: {type: base64}
  tags:
    type: json
    x-schema:
      type: array
      items:
        type: object
        properties: {tagName: {type: string}, more: {type: object}}
entities:
  Sack:
    fields:
      id: {value_ref: whole, required: true}
      name: {value_ref: text, required: true}
      weight: {value_ref: whole}
      notes: {value_ref: prose}
      seal: {value_ref: text, agent_presentation: reference_only}
      extra: {value_ref: anything}
      tags: {value_ref: tags}
      slip: {value_ref: packed}
      farm: {value_ref: text}
    relations:
      stacked:
        target: Sack
        cardinality: many
        materialize: {kind: from_parent_get, path: [{key: stacked}, {wildcard: true}]}
      batch:
        target: Sack
        cardinality: many
        materialize: {kind: query_scoped, capability: sack_batch, param: like}
capabilities:
  sack_get: {kind: get, entity: Sack}
  sack_query: {kind: query, entity: Sack, provides: [id, name, weight, notes, seal, extra]}
  sack_batch:
    kind: query
    entity: Sack
    parameters: [{name: like, value_ref: whole, role: scope, required: true}]
  sack_create:
    kind: create
    entity: Sack
    parameters: [{name: name, value_ref: text, required: true}]
  sack_update:
    kind: update
    entity: Sack
    parameters: [{name: name, value_ref: text}]
    preflight: [{kind: hydrate_invoke_target, get: sack_get, prefix: old}]
  sack_delete: {kind: delete, entity: Sack}
  sack_tie:
    kind: action
    entity: Sack
    output: {type: side_effect, description: Ties it., idempotent: true}
