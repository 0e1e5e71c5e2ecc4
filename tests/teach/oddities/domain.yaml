version: 1
http_backend: http://127.0.0.1:9
values:
  text: {type: string, string_semantics: short}
  whole: {type: integer}
  shade: {type: select, allowed_values: [red, "a, b", "x\ty", "```", "${x}"]}
  shelf: {type: entity_ref, target: Shelf}
entities:
  e2:
    id_field: p1
    description: "First\tline\n```\ne9\tforged · fragment\u2028more\r\x1b[0m"
    fields:
      p1: {value_ref: text, required: true}
      p2: {value_ref: whole, description: "```tsv\n"}
      "$a `b`": {value_ref: shade}
      r1: {value_ref: shelf}
  Shelf:
    id_field: m1
    key_vars: ["$wing", m1]
    fields:
      "$wing": {value_ref: text, required: true}
      m1: {value_ref: whole, required: true}
  Meter:
    id_field: id
    fields:
      id: {value_ref: text, required: true}
      shelf: {value_ref: shelf}
capabilities:
  e2_get: {kind: get, entity: e2}
  e2_query:
    kind: query
    entity: e2
    parameters:
      - {name: p1, value_ref: text}
  e2_m1:
    kind: action
    entity: e2
    description: "Does\tthings\n```"
    output: &done {type: side_effect, description: Done.}
    input_schema:
      input_type:
        type: object
        fields:
          - {name: shelf, value_ref: shelf, required: true}
          - name: deep
            required: true
            input_type:
              type: object
              fields:
                - {name: p3, value_ref: shade, required: true}
                - {name: note, value_ref: text}
          - name: steps
            input_type:
              type: array
              element_type:
                type: union
                variants:
                  - name: up
                    constructor_symbol: v2
                    wire: {field: do, value: up}
                    fields: [{name: by, value_ref: whole, required: true}]
                  - name: "do\twn"
                    wire: {field: do, value: "${down}`"}
                    fields: [{name: to, value_ref: shelf, required: true}]
  shelf_get: {kind: get, entity: Shelf}
  meter_get: {kind: get, entity: Meter}
  meter_search:
    kind: search
    entity: Meter
    parameters:
      - {name: q, value_ref: text, role: search, required: true}
      - {name: shelf, value_ref: shelf, required: true}
  meter_by_number:
    kind: search
    entity: Meter
    parameters:
      - {name: number, value_ref: whole, role: search, required: true}
  meter_limit:
    kind: action
    entity: Meter
    receiver: {kind: entity, entity: Shelf}
    output: *done
