http_backend: http://127.0.0.1:9
auth: {scheme: bearer_token, env: PANTRY_TOKEN}
values:
  text: {type: string}
  label: {type: string, max_length: 40}
  count: {type: integer}
  weight: {type: number}
  day: {type: date, value_format: iso8601_date}
  time: {type: date, value_format: rfc3339}
  food: {type: select, allowed_values: [jam, rice]}
  foods: {type: array, items: {value_ref: food}}
  state: {type: select, allowed_values: [open, sealed]}
  shelf: {type: entity_ref, target: Shelf}
  size: {type: json, x-schema: {$ref: Size}}
  lid: {type: json, x-schema: {$ref: Lid}}
x-schemas:
  Size: {type: object, required: [ml], properties: {ml: {type: integer}}}
  Lid:
    type: object
    required: [colour]
    properties: {colour: {type: string, enum: [red, gold]}, mm: {type: integer}}
entities:
  Shelf:
    fields: {id: {value_ref: count}}
    relations:
      jars:
        target: Jar
        cardinality: many
        materialize: {kind: query_scoped, capability: jar_query, param: shelf}
  Jar:
    fields:
      id: {value_ref: count}
      name: {value_ref: text, required: true}
      grams: {value_ref: count}
      bestBefore: {value_ref: day}
      state: {value_ref: state}
      size: {value_ref: size}
      shelf_id: {value_ref: shelf}
capabilities:
  shelf_get: {kind: get, entity: Shelf}
  jar_get: {kind: get, entity: Jar}
  jar_query:
    kind: query
    entity: Jar
    parameters: [{name: shelf, value_ref: shelf}, {name: foods, value_ref: foods}]
  jar_create:
    kind: create
    entity: Jar
    parameters: [{name: name, value_ref: label, required: true}]
    input_schema:
      input_type:
        type: object
        fields: [{name: grams, value_ref: count}, {name: lid, value_ref: lid}]
  jar_open:
    kind: action
    entity: Jar
    parameters: [{name: at, value_ref: time, required: true}]
    output: {type: side_effect, description: Opens it.}
