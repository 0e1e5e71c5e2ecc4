"""Writes the domain and the mappings of a catalog, as JSON values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from .document import Document, Node, compact
from .keys import ID_KINDS, References
from .model import Endpoint, Entity, KeyPart, Reply
from .names_file import RELATION, REPLY, SCHEMA, Names, model_name, type_key
from .operations import STREAMS
from .requests import Request
from .security import Security
from .servers import Servers
from .shapes import SCALARS, Shapes
from .webhooks import share_repeats
from .words import plain, words

_MAY_TAKE_A_KEY = ("get", "update", "delete", "action")


class Writer:
    """`base_url` replaces the document's server, and `name` is the catalog's.

    `chosen` has the names that the API's owner gave to models, by schema.
    """

    def __init__(
        self,
        document: Document,
        shapes: Shapes,
        endpoints: list[Endpoint],
        base_url: str | None,
        name: str,
        names: Names,
        chosen: Mapping[str, str],
    ) -> None:
        self._names, self._chosen = names, chosen
        self._inline: dict[str, tuple[str, list[str]]] = {}
        """By the schema that an inline row has become, its key in `names.yaml` and wishes."""
        self.lines: dict[str, str] = {}
        """The key in `names.yaml` of each schema that was written."""
        self.targets = {each.operation.label: [each.name] for each in endpoints}
        """What the lines of `names.yaml` name, as in a `Record`."""
        used = {each for e in endpoints for each in (e.home, e.result) if each}
        self._entities = sorted(used, key=lambda each: each.name)
        self._endpoints = sorted(endpoints, key=lambda e: e.home.name if e.home else "")
        self._methods: dict[Entity | None, list[Endpoint]] = {}
        for each in self._endpoints:
            self._methods.setdefault(each.home, []).append(each)
        self._shapes, self._references = shapes, References(self._entities)
        operations = [each.operation for each in endpoints]
        self._servers = Servers(
            document, [each.server for each in operations], base_url
        )
        self.security = Security(document, operations, self._servers.base.url, name)

    def write(self, webhooks: Node) -> tuple[Node, Node]:
        capabilities, mappings = Node(), Node()
        for each in self._endpoints:
            capabilities[each.name], mappings[each.name] = self._operation(each)
        entities = {entity.name: self._entity(entity) for entity in self._entities}
        # Shapes get their names last, since that changes the schemas.
        for each in self._endpoints:  # A row keeps its model when it loses its entity.
            is_kept = REPLY + each.operation.label in self._names.kept
            if is_kept and each.row_schema and not self._shapes.is_named(each.row):
                self._hoist(each)
        for entity in self._entities:
            entities[entity.name]["x-shapes"] = self._shape_names(entity)
        base, credentials = self._servers.base, self.security.credentials
        domain: Node = {
            "version": 1,
            "x-dialect": "openapi",
            "http_backend": base.template,
        }
        domain |= compact(
            {"x-server-variables": base.variables, "x-credentials": credentials}
        )
        for nodes, key in (mappings, "x-security"), (capabilities, "x-error-replies"):
            if all(key in each for each in nodes.values()):
                domain[key] = _take_commonest(nodes, key)
        domain |= {"entities": entities, "capabilities": capabilities}
        domain |= compact({"values": dict(sorted(self._references.values.items()))})
        slots = list(_schema_slots(domain))
        roots = [{"$ref": n} for each in entities.values() for n in each["x-shapes"]]
        named = self._shapes.schemas.reached(roots + [node[key] for node, key in slots])
        if events := webhooks.get("events"):
            domain["x-webhooks"] = webhooks
            slots += ((events, name) for name in events)
            of_events = self._shapes.schemas.reached(events.values())
            own = {name: of_events[name] for name in of_events if name not in named}
            share_repeats(own, self._names.kept)
            named = dict(sorted((named | own).items()))
        for node, key in slots:
            node[key] = _short(node[key])
        return domain | compact({"x-schemas": self._with_names(named)}), mappings

    def _with_names(self, schemas: dict[str, Node]) -> dict[str, Node]:
        """Each schema, with an `x-name` if its model is not called as it is."""
        wishes = {}
        for name in schemas:
            own = [self._chosen[name]] if name in self._chosen else []
            wishes[name] = self._inline.get(
                name, (SCHEMA + name, [*own, model_name(name)])
            )
        given = self._names.models(dict(wishes.values()))
        self.lines = {name: wishes[name][0] for name in schemas}
        self.targets |= {self.lines[n]: [n] for n in schemas if n in self._inline}
        models = {name: given[self.lines[name]] for name in schemas}
        return {
            name: (
                schema
                if models[name] == model_name(name)
                else {"x-name": models[name]} | schema
            )
            for name, schema in schemas.items()
        }

    def _operation(self, endpoint: Endpoint) -> tuple[Node, Node]:
        operation, home = endpoint.operation, endpoint.home
        assert home is not None
        request = Request(endpoint, self._shapes, self._references, self.security)
        capability: Node = {"kind": endpoint.kind, "entity": home.name}
        capability["x-resource"] = ".".join(endpoint.dotted[:-1])
        capability["x-name"] = endpoint.dotted[-1]
        capability["description"] = operation.description
        capability["x-deprecated"] = operation.deprecated
        if endpoint.key and endpoint.kind not in _MAY_TAKE_A_KEY:
            capability["receiver"] = {"kind": "entity", "entity": home.name}
        elif home.key and not endpoint.key and endpoint.kind in _MAY_TAKE_A_KEY:
            capability["receiver"] = {"kind": "none"}
        capability = compact(capability | {"parameters": request.parameters})
        capability |= compact({"x-path-rows": _path_rows(endpoint)}) | request.body
        replies = [_reply(endpoint, each, request.names) for each in endpoint.replies]
        if [list(each) for each in replies] == [["schema"]]:
            capability["x-returns"] = replies[0]["schema"]
        else:
            capability["x-replies"] = replies
        errors = {status: each.schema for status, each in operation.errors.items()}
        mapping: Node = {"x-route": operation.route} | request.mapping
        mapping["x-server"] = self._servers.own(operation.server)
        mapping["response"] = compact({"x-one-or-many": endpoint.one_or_many})
        mapping = compact(mapping | {"pagination": endpoint.pagination})
        if self.security.credentials:
            mapping["x-security"] = self.security.accepted_by(operation)
        return capability | compact({"x-error-replies": errors}), mapping

    def _entity(self, entity: Entity) -> Node:
        key, rows = entity.key, [each.row for each in entity.sources]
        fields = {part.name: self._key_field(entity, part) for part in key}
        for name, member in (members := entity.members()).items():
            # Programs cannot spell a name such as `+1` bare.
            own = plain(name)
            if name not in fields and (own != name or self._references.named(name)):
                own = name if own in members or own in fields else own
                kinds = {row.members[name].kind for row in rows if name in row.members}
                value = len(kinds) == 1 and self._references.find(name, member)
                fields[own] = compact(
                    {"value_ref": value, "path": own != name and [name]}
                )
        # Its relations go beside its get, or else its plainest method.
        methods = self._methods.get(entity) or entity.sources
        main = min(methods, key=lambda e: (e.kind != "get", not e.on_row, len(e.route)))
        resource, relations = main.dotted[:-1], {}
        self.targets[main.operation.label].append(entity.name)
        for name, (endpoint, bindings) in entity.relations.items():
            assert endpoint.result is not None
            how = {"kind": "query_scoped_bindings", "capability": endpoint.name}
            node: Node = {"target": endpoint.result.name, "cardinality": "many"}
            node |= compact({"description": endpoint.operation.summary})
            name += "_list" * ("value_ref" in fields.get(name, ()))
            own, line = "_".join(words(name)), RELATION + endpoint.operation.label
            wishes = own, f"{own}_of", f"{own}_of_{'_'.join(words(entity.name))}"
            given = self._names.methods({line: [(*resource, w) for w in wishes]})[line]
            node |= {"x-resource": ".".join(given[:-1]), "x-name": given[-1]}
            self.targets[line] = [entity.name, name]
            relations[name] = node | {"materialize": how | {"bindings": bindings}}
        is_asked = all(each.key is key and not each.many for each in entity.sources)
        return {"x-resource": ".".join(resource), "x-shapes": []} | compact(
            {
                "description": next((r.description for r in rows if r.description), ""),
                "x-keyless": not key,
                "id_field": key and key[-1].name,
                "key_vars": key[1:] and [part.name for part in key],
                "implicit_request_identity": len(key) == 1
                and not key[0].path
                and is_asked,
                "fields": compact(fields),
                "relations": relations,
            }
        )

    def _key_field(self, entity: Entity, part: KeyPart) -> Node:
        """Only what the compiler cannot derive from the shapes."""
        node: Node = {"description": part.description}
        if part is not entity.key[-1]:
            node["value_ref"] = self._references.find(part.name, part.shape)
        if part.path != (part.name,) and not node.get("value_ref"):
            kind = part.shape.kind
            node["x-schema"] = {"type": kind if kind in ID_KINDS else "string"}
        if part.path and part.path != (part.name,):
            node["path"] = list(part.path)
        if entity.key[1:] and part.keyword and words(part.keyword) != words(part.name):
            node["x-argument"] = part.keyword
        return compact(node)

    def _shape_names(self, entity: Entity) -> list[str]:
        schemas, names = self._shapes.schemas, list[str]()
        for each in entity.sources:
            if self._shapes.is_named(each.row):
                names += each.row.models
            elif each.row.target in schemas.named:
                names.append(each.row.target)
            elif each.row_schema:
                names.append(
                    self._hoist(each, *[entity.name] * (each is entity.sources[0]))
                )
        return list(dict.fromkeys(names))

    def _hoist(self, endpoint: Endpoint, *better: str) -> str:
        """Make a schema of an inline row. It is named for its entity, or for its place."""
        schemas, label = self._shapes.schemas, endpoint.operation.label
        assert endpoint.row_schema is not None
        usual = next(
            e for e in endpoint.replies if e.content is endpoint.operation.reply
        )
        place = " ".join(
            [*endpoint.dotted, "reply", *usual.path, "item" * endpoint.many]
        )
        # A row that had no entity in the import before keeps the name that it had then.
        wishes = [*better * (label not in self._names.kept), model_name(place)]
        keys = REPLY + label, self._inline_key(endpoint)
        key = next((each for each in keys if each in self._names.kept), keys[0])
        if key in self._names.kept:
            wishes.insert(0, self._names.spelt(key))
        is_new = "$ref" not in endpoint.row_schema
        name = schemas.hoist(endpoint.row_schema, wishes)
        if is_new:
            self._inline[name] = key, [model_name(name), wishes[-1]]
        return name

    def _inline_key(self, endpoint: Endpoint) -> str:
        """The key that a row has in `names.yaml` if it is not made a schema."""
        row = self._shapes.types.get(endpoint.row.target)
        if row is None:
            return ""
        root, *steps = row["origin"]["words"]
        if root in self._shapes.schemas.named:
            return type_key(SCHEMA + root, *steps)
        reply = next(
            e for e in endpoint.replies if e.content is endpoint.operation.reply
        )
        place = *reply.path, *["item"] * endpoint.many
        return type_key(endpoint.operation.label, "reply", *place)


def _path_rows(endpoint: Endpoint) -> list[Node]:
    """Empty if it would say no more than that a row stands for its simple key."""
    rows: list[Node] = [
        {"entity": entity.name, "fields": [field or "_" for field in fields]}
        | compact({"except": excluded})
        for entity, fields, excluded in endpoint.path_rows
    ]
    home, key = endpoint.home, [part.name for part in endpoint.key]
    is_plain = home and len(key) == 1 and rows == [{"entity": home.name, "fields": key}]
    return [] if is_plain else rows


def _reply(endpoint: Endpoint, reply: Reply, names: dict[str, str]) -> Node:
    """An entry of `x-replies`, without what is the default."""
    status, content = reply.status, reply.content
    node: Node = {"status": int(status) if status.isdigit() else status}
    if content is None:
        return node
    node, (type, kind, schema, *_) = {} if status == "200" else node, content
    if kind not in ("json", *STREAMS):
        return node | {"media": type, "kind": "text" if kind == "text" else "file"}
    if type != "application/json" or kind != "json":
        node |= {"media": type, "kind": kind} | compact({"sentinel": content.sentinel})
    if endpoint.is_list:
        node["kind"] = "rows" if reply.is_rows else kind
    if reply.is_rows and endpoint.one_or_many:
        schema = {"type": "array", "items": schema}
    switch = reply.switch and names[reply.switch]
    more = {"path": [*reply.path], "optional": reply.is_optional, "switch": switch}
    return node | {"schema": schema} | compact(more)


def _take_commonest(nodes: Node, key: str) -> Any:
    """The value that most nodes have under a key, which is removed from those."""
    values = [each[key] for each in nodes.values()]
    texts = list(map(repr, values))
    value = values[texts.index(Counter(texts).most_common(1)[0][0])]
    for each in nodes.values():
        if each[key] == value:
            del each[key]
    return value


def _schema_slots(domain: Node) -> Iterator[tuple[Node, str]]:
    """Each map and key at which the domain has a schema, but for `x-schemas` and webhooks."""
    nodes = [domain, *domain["capabilities"].values()]
    for each in domain["capabilities"].values():
        nodes += each.get("parameters", []) + each.get("x-replies", [])
    for each in domain["entities"].values():
        nodes += each.get("fields", {}).values()
    for node in nodes:
        for key, value in node.items():
            if key in ("x-takes", "x-returns", "x-schema", "schema"):
                yield node, key
            elif key in ("x-error-replies", "x-bodies"):
                yield from ((value, each) for each in value)


def _short(schema: Node) -> Any:
    """A schema as a bare name or `[name]`, if it is no more than that."""
    if len(schema) == 1 and "$ref" in schema and schema["$ref"] not in SCALARS:
        return schema["$ref"]
    if len(schema) == 1 and schema.get("type") in SCALARS:
        return schema["type"]
    is_list = len(schema) == 2 and "items" in schema and schema.get("type") == "array"
    return [_short(schema["items"])] if is_list else schema
