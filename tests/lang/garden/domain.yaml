# An invented community garden, with one case of each rule of the language.
version: 1
http_backend: http://127.0.0.1:9

values:
  text: {type: string, string_semantics: short}
  token: {type: uuid}
  whole: {type: integer}
  amount: {type: number}
  flag: {type: boolean}
  anything: {type: json}
  labels: {type: array, items: {value_ref: text}}
  light: {type: select, allowed_values: [sun, half-shade, "7", "true"]}
  days: {type: multi_select, allowed_values: [sat, sun]}
  instant: {type: date, value_format: rfc3339}
  day: {type: date, value_format: iso8601_date}
  seconds: {type: date, value_format: unix_sec}
  milliseconds: {type: date, value_format: unix_ms}
  plant_ref: {type: entity_ref, target: Plant}
  gardener_ref: {type: entity_ref, target: Gardener}
  bed_ref: {type: entity_ref, target: Bed}

entities:
  Plant:
    id_field: id
    expression_aliases: [Crop]
    fields:
      id: {value_ref: whole, required: true}
      name: {value_ref: text}
      light: {value_ref: light}
      height: {value_ref: amount}
      keeper: {value_ref: gardener_ref}
  Gardener:
    id_field: handle
    fields:
      handle: {value_ref: text, required: true}
      town: {value_ref: text}
  Bed:
    id_field: row
    key_vars: [site, row]
    fields:
      site: {value_ref: text, required: true}
      row: {value_ref: whole, required: true}
  Harvest:
    id_field: id
    fields:
      id: {value_ref: whole, required: true}
  Tip:
    id_field: id
    fields:
      id: {value_ref: text, required: true}
  Almanac:
    abstract: true
    id_field: id
    fields:
      id: {value_ref: text, required: true}

capabilities:
  plant_get: {kind: get, entity: Plant}
  plant_get_photo:
    kind: get
    entity: Plant
    parameters:
      - {name: width, value_ref: whole}
  plant_query:
    kind: query
    entity: Plant
    parameters:
      - {name: light, value_ref: light}
      - {name: labels, value_ref: labels}
      - {name: "filter[age]", value_ref: whole}
      - {name: p95, value_ref: whole}
  plant_by_keeper:
    kind: query
    entity: Plant
    parameters:
      - {name: keeper, value_ref: gardener_ref, required: true, role: scope}
  plant_by_keeper_and_light:
    kind: query
    entity: Plant
    parameters:
      - {name: keeper, value_ref: gardener_ref, required: true, role: scope}
      - {name: light, value_ref: light, required: true}
  plant_in_bed:
    kind: query
    entity: Plant
    parameters:
      - {name: bed, value_ref: bed_ref, required: true, role: scope}
  plant_search_site:
    kind: search
    entity: Plant
    parameters:
      - {name: site, value_ref: text, required: true}
      - {name: q, value_ref: text, required: true, role: search}
  plant_search:
    kind: search
    entity: Plant
    parameters:
      - {name: q, value_ref: text, required: true, role: search}
      - {name: light, value_ref: light}
  plant_create:
    kind: create
    entity: Plant
    parameters:
      - {name: name, value_ref: text}
      - {name: token, value_ref: token}
      - {name: seeds, value_ref: whole}
      - {name: height, value_ref: amount}
      - {name: hardy, value_ref: flag}
      - {name: light, value_ref: light}
      - {name: labels, value_ref: labels}
      - {name: days, value_ref: days}
      - {name: notes, value_ref: anything}
      - {name: sown, value_ref: instant}
      - {name: due, value_ref: day}
      - {name: fed, value_ref: seconds}
      - {name: seen, value_ref: milliseconds}
      - {name: parent, value_ref: plant_ref}
      - {name: keeper, value_ref: gardener_ref}
  plant_update:
    kind: update
    entity: Plant
    parameters:
      - {name: name, value_ref: text, required: true}
      - {name: height, value_ref: amount}
  plant_delete: {kind: delete, entity: Plant}
  plant_water_all: {kind: action, entity: Plant, output: &done {type: side_effect, description: Done.}}
  plant_sort: {kind: action, entity: Plant, output: *done}
  plant_note:
    kind: action
    entity: Plant
    output: *done
    input_schema:
      input_type:
        type: object
        additional_fields: true
        fields:
          - {name: text, value_ref: text}
  plant_tend:
    kind: action
    entity: Plant
    output: *done
    input_schema:
      input_type: &care
        type: union
        variants:
          - name: feed
            constructor_symbol: v1
            wire: {field: do, value: feed}
            fields:
              - {name: grams, value_ref: whole, required: true, wire_json_path: [dose, g]}
              - {name: brand, value_ref: text, wire_json_path: [dose, brand]}
              - {name: tools, value_ref: labels, wire_array_element_key: tool}
          - name: mulch
            constructor_symbol: v2
            wire: {field: do, value: mulch}
            fields:
              - {name: grams, value_ref: amount, required: true}
          - name: move
            wire: {field: do, value: move}
            fields:
              - {name: site, value_ref: text, required: true}

  gardener_get: {kind: get, entity: Gardener}
  gardener_me: {kind: singleton, entity: Gardener}
  gardener_in_town:
    kind: query
    entity: Gardener
    parameters:
      - {name: town, value_ref: text, required: true}
  gardener_query: {kind: query, entity: Gardener}
  gardener_by_club:
    kind: query
    entity: Gardener
    parameters:
      - {name: club, value_ref: text, required: true}
  gardener_by_town_and_year:
    kind: query
    entity: Gardener
    parameters:
      - {name: town, value_ref: text, required: true}
      - {name: year, value_ref: whole, required: true}

  bed_get: {kind: get, entity: Bed}
  bed_query:
    kind: query
    entity: Bed
    parameters:
      - {name: site, value_ref: text, required: true, role: scope}
  bed_survey:
    kind: action
    entity: Bed
    output: *done
    parameters:
      - {name: site, value_ref: text, required: true}
  bed_plan:
    kind: action
    entity: Bed
    output: *done
    input_schema:
      input_type:
        type: object
        fields:
          - {name: jobs, input_type: {type: array, element_type: *care}}
          - name: size
            input_type:
              type: object
              fields:
                - {name: width, value_ref: whole, required: true}
                - {name: depth, value_ref: whole}

  harvest_record:
    kind: create
    entity: Harvest
    parameters:
      - {name: plant_id, value_ref: plant_ref, required: true, role: scope}
      - {name: grams, value_ref: whole}
  harvest_clear:
    kind: create
    entity: Harvest
    parameters:
      - {name: bed, value_ref: bed_ref, required: true, role: scope}

  tip_search:
    kind: search
    entity: Tip
    parameters:
      - {name: topic, value_ref: text, required: true}
