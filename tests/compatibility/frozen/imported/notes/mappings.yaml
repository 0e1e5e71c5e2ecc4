# Written by `plasmkit import`. Corrections in overlay.yaml survive the next import.
# import-format: 1, sha256: 493a6abadaee952dbd66eec993fb61233689c9843f85f7740cad13ae2b80109d
note_get:
  method: GET
  path: [{type: literal, value: notes}, {type: var, name: id}]
