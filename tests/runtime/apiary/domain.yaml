# An invented beekeeping API, with one of everything that the runtime's core does.
version: 1
http_backend: http://127.0.0.1:9/v1
auth: {scheme: bearer_token, env: APIARY_TOKEN}
values:
  text: {type: string, string_semantics: short}
  whole: {type: integer}
  amount: {type: number}
  flag: {type: boolean}
  anything: {type: json}
  texts: {type: array, items: {value_ref: text}}
  state: {type: select, allowed_values: [calm, swarming]}
  instant: {type: date, value_format: rfc3339}
  day: {type: date, value_format: iso8601_date}
  millis: {type: date, value_format: unix_ms}
  keeper: {type: entity_ref, target: Keeper}
  yard: {type: entity_ref, target: Yard}
entities:
  Hive:
    fields:
      id: {value_ref: whole, required: true}
      name: {value_ref: text, required: true}
      state: {value_ref: state}
      weight: {value_ref: amount}
      active: {value_ref: flag}
      seen: {value_ref: instant}
      built: {value_ref: day}
      fed: {value_ref: millis}
      tags: {value_ref: texts}
      town: {value_ref: text, path: site.town}
      keeper_id: {value_ref: keeper}
      extra: {value_ref: anything}
    relations:
      frames:
        target: Frame
        cardinality: many
        materialize: {kind: query_scoped, capability: frame_query, param: hive}
      neighbours:
        target: Hive
        cardinality: many
        materialize: {kind: from_parent_get, path: [{key: near}, {wildcard: true}]}
      inspector: {target: Keeper, cardinality: one}
  Frame:
    id_field: slot
    key_vars: [hive, slot]
    fields:
      hive: {value_ref: whole}
      slot: {value_ref: whole}
      honey: {value_ref: amount}
  Keeper:
    id_field: login
    fields:
      login: {value_ref: text}
      town: {value_ref: text}
  Yard:
    id_field: plot
    key_vars: [town, plot]
    fields:
      town: {value_ref: text}
      plot: {value_ref: text}
capabilities:
  hive_get: {kind: get, entity: Hive}
  hive_query:
    kind: query
    entity: Hive
    parameters:
      - {name: state, value_ref: state}
      - {name: tags, value_ref: texts}
      - {name: since, value_ref: instant}
      - {name: weight, value_ref: amount}
      - {name: note, value_ref: text}
  hive_by_offset: {kind: search, entity: Hive, parameters: [{name: q, value_ref: text, required: true}]}
  hive_by_cursor:
    kind: query
    entity: Hive
    parameters: [{name: yard, value_ref: yard, role: scope, required: true}]
  hive_graph:
    kind: query
    entity: Hive
    parameters: [{name: keeper, value_ref: keeper, required: true}]
  hive_create:
    kind: create
    entity: Hive
    parameters:
      - {name: name, value_ref: text, required: true}
      - {name: password, value_ref: text}
  hive_update:
    kind: update
    entity: Hive
    parameters:
      - {name: name, value_ref: text}
      - {name: keeper, value_ref: keeper}
      - {name: active, value_ref: flag}
      - {name: built, value_ref: day}
      - {name: fed, value_ref: millis}
      - {name: extra, value_ref: anything}
  hive_delete: {kind: delete, entity: Hive}
  hive_smoke:
    kind: action
    entity: Hive
    output: {type: side_effect, description: Calms the bees., idempotent: true}
  hive_feed:
    kind: action
    entity: Hive
    parameters: [{name: food, value_ref: text}, {name: warm, value_ref: flag}]
    output: {type: side_effect, description: Feeds the bees.}
  frame_query:
    kind: query
    entity: Frame
    parameters:
      - {name: hive, value_ref: whole, role: scope, required: true}
      - {name: full, value_ref: flag}
  frame_get: {kind: get, entity: Frame}
  keeper_get: {kind: get, entity: Keeper}
  yard_get: {kind: get, entity: Yard}
