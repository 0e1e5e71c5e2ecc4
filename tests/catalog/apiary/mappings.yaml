x-parts:
  - &hives {type: literal, value: hives}
  - &id {type: var, name: id}
  - &nothing {type: const, value: null}
  - &contract {type: const, value: "0x00000000000000000000000000000000000000aa"}

hive_peek: &hive
  method: GET
  path: [*hives, *id]
  response: single
hive_get:
  <<: *hive
  response:
    items_path: [data, "0", 1]
    item_inner_key: node
    auxiliary_merge:
      method: GET
      path: [*hives, *id, {type: literal, value: roof}]
      from_path: [data]
      into_key: roof
hive_query:
  method: GET
  path: [{type: literal, value: 2.10}, *hives, {type: literal, value: ""}]
  query:
    type: object
    fields:
      - [tags, {type: join, sep: ",", expr: {type: var, name: tags}}]
      - - limit
        - type: if
          condition: {type: exists, var: limit}
          then_expr: {type: var, name: limit}
          else_expr: *nothing
  response: items_list
  pagination:
    params: {offset: {counter: 0}, page: {counter: 1, max: 50}, $top: {fixed: 25}}
    stop_when: {field: more, eq: false}
hive_create:
  method: POST
  path: [*hives]
  body:
    type: object
    fields:
      - [hive, {type: var, name: input}]
      - [owners, {type: array, elements: [{type: var, name: owner}]}]
hive_update:
  method: PATCH
  path: [*hives, *id]
  x-error: {field: [status], eq: bad}
  body_format: form_urlencoded
  body:
    type: object
    fields:
      - [keeper, {type: var, name: keeperId}]
      - [helpers, {type: join, sep: " ", expr: {type: var, name: labelIds}}]
      - [was, {type: format, template: "{a}}:{a}", vars: {a: {type: var, name: old_name}}}]
hive_delete: {method: DELETE, path: [*hives, *id]}
hive_tend:
  method: POST
  path: [*hives, {type: var, name: tag, suffix: ":tend"}]
  body: {type: var, name: input}
hive_attach:
  method: POST
  path: [*hives, *id, {type: var, name: folder, x-slashes: true}]
  headers: {type: const, value: {Accept: text/plain}}
  auth: {scheme: bearer, token: {type: var, name: token}}
  body_format: multipart
  multipart:
    parts: [{name: file, content: {type: var, name: photo}, file_name: hive.png}]
keeper_get:
  method: GET
  path: [{type: literal, value: keepers}, *id]
keeper_search:
  transport: graphql
  method: POST
  path: [{type: literal, value: graphql}]
  body:
    type: object
    fields:
      - [query, {type: const, value: "query Keepers { keepers { id } }"}]
      - - variables
        - type: object
          fields:
            - [q, {type: var, name: q}]
            - - yard
              - type: if
                condition: {type: bool, expr: {type: var, name: active}}
                then_expr: {type: var, name: yard}
                else_expr:
                  type: if
                  condition: {type: equals, left: {type: var, name: q}, right: {type: const, value: all}}
                  then_expr: {type: const, value: "*"}
                  else_expr: *nothing
  response:
    response_preprocess: {kind: concat_field_arrays, path: [data, yards], from_each: keepers}
  pagination:
    location: body
    body_merge_path: [variables]
    response_prefix: [data, pageInfo]
    params: {after: {from_response: endCursor}, n: {fixed: 10, role: page_size}}
    stop_when: {field: endCursor, absent: true}
keeper_mail:
  method: POST
  path: [{type: literal, value: mail}]
  body: {type: gmail_rfc5322_send_body}
frame_get:
  method: GET
  path: [*hives, {type: var, name: hive_tag}, {type: var, name: slot}]
frame_query:
  method: GET
  path: [{type: literal, value: frames}]
  response:
    response_preprocess:
      {kind: array_find_pluck, path: [hives], id_field: tag, id_var: hive, nested_array: frames}
  pagination: {location: response_next_url}
weight_get:
  method: GET
  path: [*hives, *id, {type: literal, value: weight}]
report_get: {transport: view, view: report}
sale_get:
  transport: evm_call
  chain: 1
  contract: *contract
  function: function jars(uint id) external view returns (uint256 count)
  args: [*id]
  decode: {id: {type: input, index: 0}, jars: {type: output, index: 0}}
sale_query:
  transport: evm_logs
  chain: mainnet
  contract: *contract
  event: event Sold(address indexed buyer, uint256 jars)
  topics: [null]
  pagination: {location: block_range, params: {range_size: {fixed: 500}}}
  decode: {id: {type: log_meta, key: event_id}, jars: {type: data, index: 0}}
