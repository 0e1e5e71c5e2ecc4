"""A small catalog that needs a secret, and its API."""

DOMAIN = """\
version: 1
http_backend: {url}
auth: {{scheme: bearer_token, env: {variable}}}
values:
  text: {{type: string, string_semantics: short}}
entities:
  Hive:
    id_field: tag
    description: A box of bees.
    fields:
      tag: {{value_ref: text, required: true}}
      note: {{value_ref: text}}
capabilities:
  hive_get: {{kind: get, entity: Hive}}
  hive_delete: {{kind: delete, entity: Hive}}
"""
MAPPINGS = """\
hive_get:
  method: GET
  path: [{type: literal, value: hives}, {type: var, name: id}]
hive_delete:
  method: DELETE
  path: [{type: literal, value: hives}, {type: var, name: id}]
"""


def write_hives(folder, url, id="hives"):
    """Its own secret is in `<ID>_KEY`."""
    (folder := folder / id).mkdir(parents=True)
    domain = DOMAIN.format(url=url, variable=f"{id.upper()}_KEY")
    (folder / "domain.yaml").write_text(domain)
    (folder / "mappings.yaml").write_text(MAPPINGS)
    return folder


def hives_api(request):
    """Careless: it repeats the caller's secret."""
    return 200, {"tag": "h1", "note": request.headers["Authorization"]}
