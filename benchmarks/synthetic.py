"""A catalog of any size: five capabilities for each entity, each entity linked to one."""

from __future__ import annotations

import json
from pathlib import Path

_HEAD = """\
version: 1
http_backend: http://127.0.0.1:9
values:
  text: {type: string}
  integer: {type: integer}
  time: {type: date, value_format: rfc3339}
"""
_VALUES = """\
  state#: {type: select, allowed_values: [new#, done#]}
  ref#: {type: entity_ref, target: Thing@}
"""
_ENTITY = """\
  Thing#:
    description: Thing number #.
    fields:
      id: {value_ref: integer, required: true}
      name: {value_ref: text, required: true, description: The name of thing #.}
      note#: {value_ref: text}
      state: {value_ref: state#}
      size: {value_ref: integer, path: stats.size}
      created_at: {value_ref: time}
      parent_id: {value_ref: ref#}
"""
_CAPABILITIES = """\
  thing#_get: {kind: get, entity: Thing#, description: Read thing #.}
  thing#_query:
    kind: query
    entity: Thing#
    parameters: [{name: state, value_ref: state#}, {name: since, value_ref: time}]
  thing#_create:
    kind: create
    entity: Thing#
    parameters: [{name: name, value_ref: text, required: true}, {name: parent, value_ref: ref#}]
  thing#_update:
    kind: update
    entity: Thing#
    parameters: [{name: name, value_ref: text}, {name: state, value_ref: state#}]
  thing#_delete: {kind: delete, entity: Thing#}
"""
_ALL, _ID = "{type: literal, value: things#}", "{type: var, name: id}"
_MAPPINGS = f"""\
thing#_get: {{method: GET, path: [{_ALL}, {_ID}]}}
thing#_query:
  method: GET
  path: [{_ALL}]
  query:
    type: object
    fields: [[state#, {{type: var, name: state}}], [since, {{type: var, name: since}}]]
  pagination: {{params: {{page: {{counter: 1}}, limit: {{fixed: 50}}}}}}
thing#_create: {{method: POST, path: [{_ALL}], body: {{type: var, name: input}}}}
thing#_update: {{method: PATCH, path: [{_ALL}, {_ID}], body: {{type: var, name: input}}}}
thing#_delete: {{method: DELETE, path: [{_ALL}, {_ID}]}}
"""


def write_catalog(folder: Path, capabilities: int) -> Path:
    def repeated(text: str) -> str:
        return "".join(
            text.replace("#", str(n)).replace("@", str(n // 2))
            for n in range(capabilities // 5)
        )

    folder.mkdir(parents=True)
    (folder / "domain.yaml").write_text(
        f"{_HEAD}{repeated(_VALUES)}entities:\n{repeated(_ENTITY)}"
        f"capabilities:\n{repeated(_CAPABILITIES)}"
    )
    (folder / "mappings.yaml").write_text(repeated(_MAPPINGS))
    return folder


def write_document(path: Path, operations: int) -> Path:
    """An OpenAPI document with five operations on each of its entities."""

    def content(schema: object) -> dict[str, object]:
        return {"description": "", "content": {"application/json": {"schema": schema}}}

    paths, schemas = {}, {}
    for number in range(operations // 5):
        row = {"$ref": f"#/components/schemas/Thing{number}"}
        fields: dict[str, object] = {f"field{n}": {"type": "string"} for n in range(12)}
        fields["id"] = fields[f"thing{number // 2}_id"] = {"type": "integer"}
        fields["parent"] = {"$ref": f"#/components/schemas/Thing{number // 2}"}
        schemas[f"Thing{number}"] = {"type": "object", "properties": fields}
        one = {"responses": {"200": content(row)}}
        write = one | {"requestBody": content(row)}
        page = {"name": "page", "in": "query", "schema": {"type": "integer"}}
        rows = {"200": content({"type": "array", "items": row})}
        paths[f"/thing{number}s"] = {
            "get": {"parameters": [page], "responses": rows},
            "post": write,
        }
        paths[f"/thing{number}s/{{id}}"] = {"get": one, "patch": write, "delete": {}}
    document = {"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}
    path.write_text(json.dumps(document), "utf-8")
    return path
