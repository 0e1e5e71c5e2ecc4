"""A catalog with every way of keeping rows in a reply, and of paging through them."""

import yaml

from tests.support.generate import as_yaml, generate


def var(name):
    return {"type": "var", "name": name}


def const(value):
    return {"type": "const", "value": value}


def obj(**fields):
    return {"type": "object", "fields": [list(pair) for pair in fields.items()]}


def route(method, path, **keys):
    steps = [
        var(s[1:]) if s.startswith(":") else {"type": "literal", "value": s}
        for s in path.split("/")
    ]
    return {"method": method, "path": steps, **keys}


def paged(location="query", size=2, **keys):
    params = keys.pop("params", {}) | ({"limit": {"fixed": size}} if size else {})
    return {"pagination": {"location": location, "params": params, **keys}}


def preprocess(kind, **keys):
    return {
        "response": {"items": "rows", "response_preprocess": {"kind": kind, **keys}}
    }


CURSOR = {"after": {"from_response": "next"}}
PAGE = {"page": {"counter": 1}}
PAGED = {
    "numbered": paged(params=PAGE),
    "offset": paged(params={"offset": {"counter": 0}}),
    "stepped": paged(size=None, params={"from": {"counter": 0, "step": 2}}),
    "flagged": paged(params=PAGE, stop_when={"field": "last", "eq": True}),
    "ended": paged(params=PAGE, stop_when={"field": "next", "absent": True}),
    "finished": paged(params=PAGE, stop_when={"field": "done", "absent": False}),
    "cursor": paged(params=CURSOR, response_prefix=["meta"]),
    "dotted": paged(params={"after": {"from_response": "meta.next"}}),
    "relay": paged(
        "body",
        params=CURSOR,
        body_merge_path=["variables"],
        response_prefix=["data", "info"],
        stop_when={"field": "more", "eq": False},
    )
    | {"method": "POST", "response": {"items_path": ["data", "nodes"]}},
    "linked": paged("link_header"),
    "maybe_linked": paged(**{"x-link-if-present": True}),
    "headed": paged(**{"x-cursor-header": {"param": "after", "header": "X-Next"}}),
    "told": paged("header", params=CURSOR),
    "next_url": paged("response_next_url"),
}
WHOLE = {
    "bare": {},
    "unsized": paged(size=None, params=PAGE),
    "posted_link": paged("link_header") | {"method": "POST"},
    "cursor_in_row": paged(params={"after": {"from_response": "results.0.name"}}),
    "wrapped": {"response": {"items_path": ["1", "all"], "item_inner_key": "data"}},
    "single": {"response": {"single": True, "items": "one"}},
    "concat": preprocess("concat_field_arrays", path=["pens"], from_each="rows"),
    "plucked": preprocess(
        "array_find_pluck", path=["pens"], id_field="n", id_var="pen", nested_array="in"
    )
    | {"query": obj(pen=var("pen"))},
}

DOMAIN = """
version: 1
http_backend: http://127.0.0.1:9/v1
auth: {scheme: bearer_token, env: ZOO_TOKEN}
x-schemas:
  Family:
    type: object
    required: [name]
    properties:
      name: {type: string, pattern: '^[A-Z][a-z]+idae$'}
      since: {type: string, format: date-time}
      size: {type: integer, minimum: 10, multipleOf: 5}
      kin: {type: array, items: {$ref: '#/x-schemas/Family'}}
values:
  text: {type: string, string_semantics: short}
  texts: {type: array, items: {value_ref: text}}
  int: {type: integer}
  ints: {type: array, items: {value_ref: int}}
  float: {type: number}
  flag: {type: boolean}
  uuid: {type: uuid}
  blob: {type: blob}
  json: {type: json}
  time: {type: date, value_format: rfc3339}
  unix: {type: date, value_format: unix_ms}
  diet: {type: select, allowed_values: [plants, meat]}
  diets: {type: select, allowed_values: [plants, meat, all]}
  state: {type: select, allowed_values: [failed, done]}
  family: {type: json, x-schema: {$ref: '#/x-schemas/Family'}}
  pen: {type: entity_ref, target: Pen}
entities:
  Animal:
    fields:
      id: {value_ref: int, required: true}
      name: {value_ref: text, required: true}
      diet: {value_ref: diet, required: true}
      weightKg: {value_ref: float, path: body.weight}
      tame: {value_ref: flag}
      chip: {value_ref: uuid}
      photo: {value_ref: blob}
      notes: {value_ref: json}
      fed: {value_ref: unix}
      family: {value_ref: family}
      home: {value_ref: pen}
      source: {value_ref: text}
      country:
        value_ref: text
        path: source
        derive: {type: segments_after_prefix, prefix: 'https://wild.example/', part_index: 1}
      call: {value_ref: text, path: traits, derive: {type: name_value_array_lookup, equals: Call}}
      coat: {value_ref: text, path: traits, derive: {type: name_value_array_lookup, equals: Coat}}
      mood: {value_ref: text, path: extra, derive: {type: object_key_lookup, key: Mood}}
      revision:
        value_ref: text
        path: []
        derive: {type: colon_pair_prefer_keys_else_block_refs, segment: rev, blocks_key: blocks}
      kids: {value_ref: ints}
    relations:
      keepers:
        target: Keeper
        cardinality: many
        materialize: {kind: from_parent_get, path: [{key: staff}, {wildcard: true}, {key: who}]}
      young:
        target: Animal
        cardinality: many
        materialize: {kind: from_parent_get, path: [{key: kids}, {wildcard: true}]}
      vet: {target: Keeper, cardinality: one}
  Keeper:
    id_from: badge.code
    fields:
      name: {value_ref: text, required: true}
  Pen:
    id_field: label
    key_vars: [park, code]
    fields:
      label: {value_ref: text, required: true}
      park: {value_ref: text, required: true, path: park.slug}
      code: {value_ref: text, required: true}
      same_code: {value_ref: text, path: code}
  Tag:
    fields: {id: {value_ref: text, required: true}}
  Tally:
    fields: {id: {value_ref: int, required: true}}
  Job:
    fields:
      id: {value_ref: int, required: true}
      state: {value_ref: state, required: true}
  Census:
    fields: {id: {value_ref: text}, count: {value_ref: int}}
    relations:
      star: {target: Animal, cardinality: one}
      boss: {target: Keeper, cardinality: one}
capabilities:
  animal_get: {kind: get, entity: Animal}
  animal_query:
    kind: query
    entity: Animal
    parameters: [{name: diet, value_ref: diets}, {name: id, value_ref: int}]
  animal_create:
    kind: create
    entity: Animal
    parameters:
      - {name: name, value_ref: text, required: true}
      - {name: fed, value_ref: time}
      - {name: weightKg, value_ref: float}
      - {name: keeper, value_ref: text}
    preflight:
      - kind: query_pick
        when: keeper
        query: keeper_query
        pick: {field: name, equals_param: keeper}
        merge: {keeper_id: id}
    output: {type: entity, entity_type: Animal}
  animal_update:
    kind: update
    entity: Animal
    parameters:
      - {name: tame, value_ref: flag}
      - {name: add, value_ref: texts}
      - {name: drop, value_ref: texts}
    preflight:
      - {kind: hydrate_invoke_target, get: animal_get, prefix: now}
      - kind: label_ids_delta
        add_when: add
        remove_when: drop
        lookup: keeper_query
        from_preflight: {prefix: now, path: [labels]}
    output: {type: entity, entity_type: Animal}
  animal_portray:
    kind: action
    entity: Animal
    parameters: [{name: photo, value_ref: blob, required: true}, {name: name, value_ref: text}]
    output: {type: entity, entity_type: Animal}
  animal_delete: {kind: delete, entity: Animal}
  keeper_query: {kind: query, entity: Keeper}
  keeper_hire:
    kind: create
    entity: Keeper
    parameters: [{name: name, value_ref: text, required: true}]
    identity_key: [name]
    preflight: [{kind: existence_check, query: keeper_search, on_exists: fail}]
    output: {type: entity, entity_type: Keeper}
  keeper_search:
    kind: search
    entity: Keeper
    parameters: [{name: name, value_ref: text, required: true}]
  pen_get: {kind: get, entity: Pen}
  tag_query: {kind: query, entity: Tag}
  tag_search: {kind: search, entity: Tag}
  tally_query: {kind: query, entity: Tally}
  job_get: {kind: get, entity: Job}
  job_query: {kind: query, entity: Job}
  job_start: {kind: action, entity: Job, output: {type: entity, entity_type: Job}}
  census_get: {kind: singleton, entity: Census}
views:
  census:
    description: Counts.
    entity: Census
    capability: census_get
    nodes:
      - {id: animals, capability: animal_query}
      - {id: keepers, capability: keeper_search, bind: {name: {kind: literal, value: Boss}}}
    output:
      id: {kind: computed, template: all}
      count: {kind: node_row_count, node: animals}
    relation_outputs:
      - relation: star
        target: Animal
        cardinality: one
        binding: {kind: first_node_row_where, node: animals, where_field: diet, equals: meat}
      - {relation: boss, target: Keeper, cardinality: one, binding: {kind: node_single_row, node: keepers}}
"""


def graphql(text, *path, **variables):
    body = obj(query=const(text), variables=obj(**variables))
    response = {"items_path": ["data", *path]}
    return route("POST", "graphql", transport="graphql", body=body, response=response)


MAPPINGS = {
    "animal_get": route(
        "GET",
        "animals/:id",
        response={
            "auxiliary_merge": route(
                "GET", "animals/:id/traits", from_path=["all"], into_key="traits"
            )
        },
    ),
    "animal_query": route("GET", "animals", query=obj(eats=var("diet"), id=var("id"))),
    "animal_create": route(
        "POST",
        "animals",
        body=obj(
            title=var("name"), fed=var("fed"), kg=var("weightKg"), by=var("keeper_id")
        ),
    ),
    "animal_update": route(
        "PATCH", "animals/:id", body=obj(tame=var("tame"), labels=var("labelIds"))
    ),
    "animal_portray": route(
        "POST",
        "animals/:id/photo",
        body_format="multipart",
        multipart={
            "parts": [{"name": n, "content": var(n)} for n in ("photo", "name")]
        },
    ),
    "animal_delete": route("DELETE", "animals/:id"),
    "keeper_query": route("GET", "rpc", query=obj(do=const("keepers"))),
    "keeper_search": route("GET", "rpc", query=obj(do=const("find"), q=var("name"))),
    "keeper_hire": route(
        "POST", "rpc", body=var("input"), body_format="form_urlencoded"
    )
    | {"x-error": {"field": "ok", "eq": False, "message": "why"}},
    "pen_get": route("GET", "parks/:park/pens/:code"),
    "tag_query": route("GET", "summary")
    | preprocess("string_ids_to_field_objects", path=["rows"], field="id"),
    "tag_search": route("GET", "summary", response={"items": "popular"}),
    "tally_query": route("GET", "tally", response={"wrap_root_scalar": True}),
    "job_get": graphql("query($id) { job }", "job", id=var("id")),
    "job_query": graphql("{ jobs }", "jobs"),
    "job_start": route("POST", "jobs")
    | {"x-error": {"field": "state", "eq": "failed", "message": "why"}},
    "census_get": {"transport": "view", "view": "census"},
}


def generate_zoo(folder):
    domain, mappings = yaml.safe_load(DOMAIN), dict(MAPPINGS)
    for name, keys in (PAGED | WHOLE).items():
        pen = [{"name": "pen", "value_ref": "text", "required": True}]
        domain["capabilities"][f"animal_{name}"] = {
            "kind": "query",
            "entity": "Animal",
            "parameters": pen,
        }
        mappings[f"animal_{name}"] = route("GET", f"{name}/:pen") | keys
    texts = map(as_yaml, (domain, mappings))
    return generate(folder, *texts, name="zoo")
