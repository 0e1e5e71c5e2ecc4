# An invented museum, with one case of each way in which rows link, lack and feed.
version: 1
http_backend: http://127.0.0.1:9

values:
  text: {type: string, string_semantics: short}
  code: {type: string, string_semantics: short, pattern: "^[A-Z]+$"}
  whole: {type: integer}
  positive: {type: integer, min: 1}
  amount: {type: number}
  flag: {type: boolean}
  anything: {type: json}
  size:
    type: json
    x-schema: {type: object, properties: {cm: {type: integer}}, required: [cm]}
  tags: {type: array, items: {value_ref: text}}
  few: {type: array, items: {value_ref: positive}, max_length: 2}
  medium: {type: select, allowed_values: [oil, ink, clay]}
  instant: {type: date, value_format: rfc3339}
  day: {type: date, value_format: iso8601_date}
  seconds: {type: date, value_format: unix_sec}
  artist_ref: {type: entity_ref, target: Artist}
  lender_ref: {type: entity_ref, target: Lender}
  room_ref: {type: entity_ref, target: Room}
  room_refs: {type: array, items: {value_ref: room_ref}}
  work_ref: {type: entity_ref, target: Work}

entities:
  Artist:
    id_field: id
    fields:
      id: {value_ref: text, required: true}
      name: {value_ref: text, required: true}
      born: {value_ref: whole}
      teacherId: {value_ref: artist_ref}
    relations:
      works:
        target: Work
        cardinality: many
        materialize: {kind: query_scoped, capability: work_by_artist, param: artist_id}
  Work:
    id_field: id
    primary_read: work_get
    fields:
      id: {value_ref: whole, required: true}
      title: {value_ref: text, required: true}
      year: {value_ref: positive}
      medium: {value_ref: medium}
      artist_id: {value_ref: artist_ref}
      lender: {value_ref: lender_ref}
      price: {value_ref: amount}
      tags: {value_ref: tags}
      meta: {value_ref: anything}
      lock: {value_ref: flag}
      bought: {value_ref: instant}
      cleaned: {value_ref: day}
      scanned: {value_ref: seconds}
      notes: {value_ref: text, required: true}
      restorer: {value_ref: artist_ref}
      image: {value_ref: text, required: true}
    relations:
      room:
        target: Room
        cardinality: one
        materialize: {kind: from_parent_get, path: [{key: room}]}
  Room:
    id_field: name
    key_vars: [wing, name]
    fields:
      wing: {value_ref: text, required: true}
      name: {value_ref: text, required: true}
      seats: {value_ref: whole}
    relations:
      works:
        target: Work
        cardinality: many
        materialize: {kind: from_parent_get, path: [{key: hung}, {wildcard: true}]}
  Review:
    id_field: id
    fields:
      id: {value_ref: whole, required: true}
      work: {value_ref: work_ref, required: true}
      by: {value_ref: artist_ref}
      about: {value_ref: artist_ref}
  Plaque:
    id_field: work
    fields:
      work: {value_ref: work_ref, required: true}
      text: {value_ref: text}
  Lender:
    abstract: true
    id_field: id
    fields:
      id: {value_ref: text, required: true}

capabilities:
  artist_query: {kind: query, entity: Artist}
  artist_get: {kind: get, entity: Artist}

  work_query:
    kind: query
    entity: Work
    parameters:
      - {name: medium, value_ref: medium}
      - {name: tags, value_ref: tags}
      - {name: since, value_ref: day}
    provides: &listed
      [id, title, year, medium, artist_id, lender, price, tags, meta, lock, bought, cleaned, scanned]
  work_by_artist:
    kind: query
    entity: Work
    parameters:
      - {name: artist_id, value_ref: artist_ref, required: true, role: scope}
      - {name: medium, value_ref: medium}
    provides: *listed
  work_get_image: {kind: get, entity: Work, provides: [id, notes, image]}
  work_get:
    kind: get
    entity: Work
    provides:
      [id, title, year, medium, artist_id, lender, price, tags, meta, lock, bought, cleaned, scanned, notes, restorer]
  work_create:
    kind: create
    entity: Work
    parameters:
      - {name: title, value_ref: text}
      - {name: year, value_ref: positive}
      - {name: code, value_ref: code}
      - {name: medium, value_ref: medium}
      - {name: artist_id, value_ref: artist_ref}
      - {name: tags, value_ref: tags}
      - {name: copies, value_ref: few}
      - {name: meta, value_ref: anything}
      - {name: size, value_ref: size}
      - {name: lock, value_ref: flag}
      - {name: bought, value_ref: instant}
      - {name: cleaned, value_ref: day}
      - {name: scanned, value_ref: seconds}
      - {name: room, value_ref: room_ref}
      - {name: tour, value_ref: room_refs}
    provides: [id, title]
  work_delete: {kind: delete, entity: Work}
  work_lock: {kind: action, entity: Work, output: &done {type: side_effect, description: Done.}}
  work_note:
    kind: action
    entity: Work
    output: *done
    input_schema:
      input_type:
        type: object
        additional_fields: true
        fields:
          - {name: text, value_ref: text}
  work_treat:
    kind: action
    entity: Work
    output: *done
    input_schema:
      input_type:
        type: union
        variants:
          - name: varnish
            constructor_symbol: v1
            wire: {field: do, value: varnish}
            fields:
              - {name: coats, value_ref: positive, required: true}
              - {name: brand, value_ref: text, wire_json_path: [with, brand]}
              - {name: tools, value_ref: tags, wire_array_element_key: tool}
          - name: store
            constructor_symbol: v2
            wire: {field: do, value: store}
            fields:
              - {name: until, value_ref: day, required: true}

  room_get: {kind: get, entity: Room}
  room_air:
    kind: action
    entity: Room
    output: *done
    parameters:
      - {name: wing, value_ref: text, required: true}

  review_query: {kind: query, entity: Review, provides: [id, by, about]}
  review_get: {kind: get, entity: Review}
  plaque_get: {kind: get, entity: Plaque}
