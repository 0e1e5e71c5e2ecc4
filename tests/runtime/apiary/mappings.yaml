x-parts:
  - &hives {type: literal, value: hives}
  - &id {type: var, name: id}
  - &input {type: var, name: input}
hive_get: {method: GET, path: [*hives, *id]}
hive_query:
  method: GET
  path: [*hives]
  query:
    type: object
    fields:
      - [state, {type: var, name: state}]
      - [tag, {type: var, name: tags}]
      - [since, {type: var, name: since}]
      - [weight, {type: var, name: weight}]
  headers: {type: object, fields: [[X-Note, {type: var, name: note}]]}
  pagination: {params: {page: {counter: 1}, limit: {fixed: 2}}}
hive_by_offset:
  method: GET
  path: [{type: literal, value: search}]
  query: {type: object, fields: [[q, {type: var, name: q}]]}
  response: {items: hits}
  pagination:
    params: {offset: {counter: 0}}
    stop_when: {field: last, eq: true}
hive_by_cursor:
  method: GET
  path: [{type: var, name: town}, {type: var, name: plot}, *hives]
  pagination: {params: {after: {from_response: meta.next}}}
hive_graph:
  transport: graphql
  method: POST
  path: [{type: literal, value: graphql}]
  body:
    type: object
    fields:
      - [query, {type: const, value: "query { hives }"}]
      - [variables, {type: object, fields: [[keeper, {type: var, name: keeper}]]}]
  response: {items_path: [data, hives]}
  pagination:
    location: body
    body_merge_path: [variables]
    response_prefix: [data]
    params: {after: {from_response: end}}
hive_create: {method: POST, path: [*hives], body: *input, response: {items: hive}}
hive_update: {method: PATCH, path: [*hives, *id], body: *input}
hive_delete: {method: DELETE, path: [*hives, *id]}
hive_smoke: {method: POST, path: [*hives, {type: var, name: id, suffix: ":smoke"}]}
hive_feed:
  method: POST
  path: [*hives, *id, {type: literal, value: feed}, {type: literal, value: ""}]
  body: *input
  body_format: form_urlencoded
frame_query:
  method: GET
  path: [*hives, {type: var, name: hive}, {type: literal, value: frames}]
  query: {type: object, fields: [[full, {type: var, name: full}]]}
frame_get:
  method: GET
  path: [*hives, {type: var, name: hive}, {type: literal, value: frames}, {type: var, name: slot}]
keeper_get: {method: GET, path: [{type: literal, value: keepers}, *id]}
yard_get: {method: GET, path: [{type: var, name: town}, {type: var, name: plot}]}
