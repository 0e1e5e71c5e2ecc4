# The API that calls are measured on. tracker.openapi.yaml describes it to a peer.
version: 1
http_backend: http://127.0.0.1:9/v1
auth: {scheme: bearer_token, env: TRACKER_TOKEN}
values:
  text: {type: string}
  integer: {type: integer}
  number: {type: number}
  flag: {type: boolean}
  time: {type: date, value_format: rfc3339}
  state: {type: select, allowed_values: [open, closed]}
  change: {type: entity_ref, target: Change}
  texts: {type: array, items: {value_ref: text}}
  labels:
    type: json
    x-schema:
      type: array
      items:
        title: Label
        type: object
        required: [id, name, color]
        properties: {id: {type: integer}, name: {type: string}, color: {type: string}}
  reviewer:
    type: json
    x-schema:
      type: object
      required: [login, role]
      properties:
        login: {type: string}
        role: {enum: [owner, member]}
        fullName: {type: [string, "null"]}
entities:
  Ticket:
    fields:
      id: {value_ref: integer, required: true}
      title: {value_ref: text, required: true}
      body: {value_ref: text}
      state: {value_ref: state, required: true}
      locked: {value_ref: flag}
      comments: {value_ref: integer}
      score: {value_ref: number}
      labels: {value_ref: texts}
      author: {value_ref: text, path: user.login}
      created_at: {value_ref: time, required: true}
  Change:
    fields:
      id: {value_ref: integer, required: true}
      title: {value_ref: text, required: true}
      labels: {value_ref: labels, required: true}
      reviewer: {value_ref: reviewer}
      created_at: {value_ref: time, required: true}
    relations:
      tickets:
        target: Ticket
        cardinality: many
        materialize: {kind: query_scoped, capability: ticket_for_change, param: change}
capabilities:
  change_query:
    kind: query
    entity: Change
    parameters: [{name: state, value_ref: state}]
  ticket_get: {kind: get, entity: Ticket}
  ticket_query:
    kind: query
    entity: Ticket
    parameters: [{name: state, value_ref: state}]
  ticket_for_change:
    kind: query
    entity: Ticket
    parameters: [{name: change, value_ref: change, required: true, role: scope}]
  ticket_triage:
    kind: create
    entity: Ticket
    parameters: [{name: state, value_ref: state, required: true}]
    output: {type: collection, entity_type: Ticket}
