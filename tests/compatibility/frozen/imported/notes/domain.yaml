# Written by `plasmkit import`. Corrections in overlay.yaml survive the next import.
# import-format: 1, sha256: 5a138990e3db9d90288b81b7a28a52720c0ba73ff3f9b27f10618b93d3d08cc0
version: 1
http_backend: http://127.0.0.1:9
auth: {scheme: none}

entities:
  Note: {id_field: id, fields: {id: {value_ref: integer, required: true}, text: {value_ref: string}}}
capabilities: {note_get: {kind: get, entity: Note}}
values: {integer: {type: integer}, string: {type: string}}
