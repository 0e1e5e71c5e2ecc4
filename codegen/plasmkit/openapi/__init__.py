"""Writes a catalog from an OpenAPI or Swagger document. `importer.convert` does it all.

- `source` reads the document, as `operations` with `schemas` in one dialect.
- `domain` recovers what they are about: entities, keys, paging and names.
- `output` spells that as the two files of a catalog.
"""
