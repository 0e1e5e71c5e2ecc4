# An invented API that uses every part of the format, and compiles without a warning.
version: 3
entry_id: apiary
http_backend: https://hives.example/v1
auth: {scheme: bearer_token, env: HIVES_TOKEN, hosted_kv: "plasm:outbound:hives"}
oauth:
  provider: hives
  scopes: {read: {label: Read}, write: {label: Write}}
  default_scope_sets: {all: {scopes: [read, write]}}
  requirements:
    capabilities: {hive_update: {all_of: [{any_of: [read]}, {any_of: [write]}]}}
    relations: {Hive.frames: {any_of: [read]}}
data_classes: {location: {severity: sensitive}}
x-error: {field: ok, eq: false, message: error.text}
x-idempotency-header: Idempotency-Key
x-schemas:
  Point:
    type: object
    properties: {x: {type: number}, next: {$ref: Point}}

values:
  tags: {type: array, items: {value_ref: text}, max_length: 9}
  text: {type: string, description: Some text.}
  notes: {type: string, string_semantics: markdown}
  count: {type: int, min: 0}
  flag: {type: bool}
  mood: {type: select, allowed_values: [calm, no, 1.10, calm]}
  pests: {type: multi_enum, enum: {mite: Varroa, moth: Wax moth}}
  seen: {type: date, value_format: {temporal: unix_ms}}
  photo: {type: blob}
  any: {type: json}
  place: {type: json, x-schema: {$ref: "#/x-schemas/Point"}}
  hive: {type: entity_ref, target: Hive}
  frame: {type: entity_ref, target: Frame}
  keeper: {type: entity_ref, target: Keeper}

entities:
  Hive:
    description: A colony's home.
    id_field: tag
    primary_read: hive_get
    expression_aliases: [Colony]
    fields:
      tag: {value_ref: text, required: true}
      name: {value_ref: text, required: true, description: What it is called.}
      mood: {value_ref: mood, required: true}
      yard: {value_ref: text, path: " site . name. ", data_class: location}
      a.b: {value_ref: count, x-name: dotted}
      pests: {value_ref: pests}
      seen: {value_ref: seen}
      place: {value_ref: place, path: []}
      keeper: {value_ref: keeper}
      maker:
        value_ref: text
        derive: {type: segments_after_prefix, prefix: "a:", alternate_prefixes: ["b:"]}
      queen:
        value_ref: text
        derive: {type: name_value_array_lookup, equals: Queen, case_insensitive: true}
      roof: {value_ref: text, derive: {type: object_key_lookup, key: roof}}
      revision:
        value_ref: text
        derive: {type: colon_pair_prefer_keys_else_block_refs, segment: rev, blocks_key: log}
    relations:
      frames:
        target: Frame
        cardinality: many
        materialize: &frames {kind: query_scoped, capability: frame_query, param: hive}
      old_frames: {target: Frame, cardinality: many, via_param: hive}
      near_frames:
        target: Frame
        cardinality: many
        materialize:
          kind: prefer_from_parent_get
          path: [{key: frames}, {wildcard: true}]
          fallback: *frames
      swarms:
        target: Hive
        cardinality: many
        materialize:
          kind: prefer_from_parent_get
          path: [{key: swarms}, {wildcard: true}]
          fallback: {kind: hydrate_from_embed_path, get_capability: hive_get, path: [{key: ids}]}
      mother: {target: Hive, cardinality: one}
      weight: {target: Weight, cardinality: one}
  Frame:
    id_field: slot
    key_vars: [hive_tag, slot]
    fields:
      hive_tag: {value_ref: text}
      slot: {value_ref: count}
      full: {value_ref: flag}
    relations:
      hive:
        target: Hive
        cardinality: one
        materialize: {kind: get_scoped_bindings, capability: hive_get, bindings: {id: hive_tag}}
      cells:
        target: Frame
        cardinality: many
        materialize: {kind: from_parent_get, path: [{key: cells}, {wildcard: true}]}
  Keeper:
    fields:
      id: {value_ref: count}
      name: {value_ref: text}
  Weight:
    id_field: hive
    implicit_request_identity: true
    fields: {grams: {value_ref: count}}
  Report:
    id_field: tag
    fields:
      tag: {value_ref: text}
      frames: {value_ref: count, required: true}
      has_frames: {value_ref: flag}
      has_full: {value_ref: flag}
      fullness: {value_ref: any}
      link: {value_ref: text}
      unfilled: {value_ref: text, required: true}
    relations:
      full: {target: Frame, cardinality: many}
      hive: {target: Hive, cardinality: one, materialize: {kind: view_embed, view: report}}
  Sale:
    id_from: receipt.id
    fields: {jars: {value_ref: text}}

capabilities:
  hive_peek: {kind: get, entity: Hive, provides: [tag, name, frames]}
  hive_get: {kind: get, entity: Hive}
  hive_query:
    kind: query
    entity: Hive
    selection: [{name: tags, value_ref: tags}]
    controls: [{name: limit, value_ref: count, default: 20}]
  hive_create:
    kind: create
    entity: Hive
    identity_key: [name]
    parameters:
      - {name: name, value_ref: text, required: true, x-nullable: true}
      - {name: keeper, value_ref: keeper}
    preflight:
      - {kind: existence_check, query: hive_query, on_exists: skip_write}
      - {kind: hydrate_entity_ref_param, param: keeper, get: keeper_get, merge: {owner: name}}
  hive_update:
    kind: update
    entity: Hive
    parameters:
      - {name: keeper_name, value_ref: text}
      - {name: add, value_ref: tags}
      - {name: remove, value_ref: tags}
    preflight:
      - {kind: hydrate_invoke_target, get: hive_get, prefix: old}
      - kind: query_pick
        when: keeper_name
        query: keeper_search
        scope:
          q: {from_param: keeper_name}
          yard: {from_preflight: {prefix: old, path: [yard]}}
          active: {literal: true}
        pick: {field: name, equals_param: keeper_name}
        merge: {keeperId: id}
      - kind: label_ids_delta
        add_when: add
        remove_when: remove
        lookup: keeper_search
        from_preflight: {prefix: old, path: [helpers]}
  hive_delete: {kind: delete, entity: Hive, output: {type: collection, entity_type: Sale}}
  hive_tend:
    kind: action
    entity: Hive
    output: {type: side_effect, description: Queues the jobs., idempotent: true}
    input_schema:
      input_type:
        type: object
        additional_fields: true
        fields:
          - {name: notes, value_ref: notes}
          - name: jobs
            required: true
            input_type:
              type: array
              min_length: 1
              element_type:
                type: union
                variants:
                  - name: feed
                    constructor_symbol: v101
                    wire: {field: do, value: feed}
                    fields:
                      - {name: grams, value_ref: count, required: true, wire_json_path: [dose, g]}
                      - {name: hives, value_ref: tags, wire_array_element_key: tag, wire_json_path: [x]}
                      - {name: by, input_type: {type: value, field_type: {entity_ref: {target: Keeper}}}}
      validation:
        predicates:
          - {field_path: notes, operator: pattern, value: "^[A-Z]", error_message: Start with a capital.}
          - {field_path: notes, operator: custom_function, value: f, error_message: Never checked.}
        cross_field_rules:
          - {rule_type: implies, fields: [notes, jobs], error_message: Notes need jobs.}
  hive_attach:
    kind: action
    entity: Hive
    provides: [tag]
    parameters:
      - {name: photo, value_ref: photo, required: true}
      - {name: folder, value_ref: text, required: true}
      - {name: token, value_ref: text, required: true}
  keeper_get: {kind: get, entity: Keeper}
  keeper_search:
    kind: search
    entity: Keeper
    parameters:
      - {name: q, value_ref: text, role: search}
      - {name: yard, value_ref: text}
      - {name: active, value_ref: flag}
  keeper_mail:
    kind: create
    entity: Keeper
    output: {type: status, success_indicators: [sent]}
    parameters:
      - {name: from, value_ref: text, required: true}
      - {name: to, value_ref: text, required: true}
      - {name: subject, value_ref: text, required: true}
      - {name: plainBody, value_ref: notes, required: true}
  frame_get: {kind: get, entity: Frame}
  frame_query:
    kind: query
    entity: Frame
    scope: [{name: hive, value_ref: hive, required: true}]
  weight_get: {kind: get, entity: Weight}
  report_get: {kind: get, entity: Report}
  sale_get: {kind: get, entity: Sale}
  sale_query: {kind: query, entity: Sale}

views:
  report:
    description: A hive and its frames.
    entity: Report
    capability: report_get
    scope:
      - {name: hive_tag, value_ref: text}
      - {name: site, inject: session_ui_origin}
      - {name: page, value_ref: count, required: true}
    nodes:
      - {id: hive, capability: hive_get, bind: {which: {kind: scope, param: hive_tag}}}
      - {id: frames, capability: frame_query, bind: {hive: {kind: node_field, node: hive, field: id}}}
      - {id: keeper, capability: keeper_get, bind: {id: {kind: literal, value: 1}}}
    output:
      tag: {kind: scope, param: hive_tag}
      link: {kind: computed, template: " {{ site }}/{{ tag | urlencode }}?p={{ page }}\n"}
      frames: {kind: node_row_count, node: frames}
      has_frames: {kind: node_row_count_positive, node: frames}
      has_full: {kind: node_any_row_field_equals, node: frames, field: full, equals: true}
      fullness: {kind: node_field_histogram_json, node: frames, field: full}
    relation_outputs:
      - relation: full
        target: Frame
        cardinality: many
        binding: {kind: node_rows_where, node: frames, where_field: full, equals: true}
      - {relation: hive, target: Hive, cardinality: one, binding: {kind: node_single_row, node: hive}}
