"""Writes a catalog from an OpenAPI or Swagger document. `importer.convert` runs the steps.

1. Read exactly what is declared: `document`, `swagger`, `schemas`, `operations`, `servers`,
   `security`.
2. Infer what loses nothing: `replies`, `pagination`, `entities`, `keys`, `naming`.
   They look at schemas through `shapes` and at paths through `routes`, and fill in `model`.
3. Write the catalog: `requests`, `writer`, `yaml_text`, `files`.
4. Compare the compiled catalog with the document: `audit`.

`names_file` keeps the names between imports, and `renames` applies its edits without one.
"""
