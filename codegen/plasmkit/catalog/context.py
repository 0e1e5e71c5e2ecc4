"""The state that all stages of lowering share, and look-ups of names in the catalog."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, TypeVar

from .documents import Map, Place, Seq, wrapped
from .json_schemas import Schemas
from .report import Report, listed

if TYPE_CHECKING:
    from ..ir.capabilities import Capability, DeclaredReply, Result
    from ..ir.catalog import Entity, Field
    from ..ir.types import Types, ValueType

_T = TypeVar("_T")
_SCALARS = ("string", "integer", "number", "boolean")


class Context:
    """The validated documents, and as much of the IR as has been built.

    Lowering goes on after an error, to find the others, and puts stand-ins where it
    must. An entity or capability that rests on one is `doubtful`: nothing is concluded
    from its key or its arguments.
    """

    def __init__(self, domain: Map, mappings: Map, report: Report) -> None:
        self.domain = domain
        self.mappings = mappings
        self.report = report
        self.schemas = Schemas(
            domain.map("x-schemas"), openapi=domain.get("x-dialect") == "openapi"
        )
        self.types: dict[str, ValueType] = {}
        self.entities: dict[str, Entity] = {}
        self.capabilities: dict[str, Capability] = {}
        self.shapes: dict[str, list[str]] = {}
        """The object types of each entity that has `x-shapes`."""
        self.schema_fields: dict[str, dict[str, Field]] = {}
        """By entity, the fields that its shapes or an `x-schema` give their types."""
        self.replies: dict[str, list[DeclaredReply]] = {}
        self.results: dict[str, Result | None] = {}
        """Both are by capability, for those that declare their replies."""
        self.provided: dict[str, list[str]] = {}
        """What `provided_fields` has found, since many capabilities reply alike."""
        self.doubtful_entities: set[str] = set()
        self.doubtful_capabilities: set[str] = set()
        self.variable_places: dict[int, Place] = {}
        """Where each part of a mapping that reads a variable was written, by `id()`."""

    @property
    def named_types(self) -> Types:
        return self.schemas.types

    def method_words(self, capability: str) -> str:
        """What the types that are written within a capability are named for."""
        node = self.domain["capabilities"][capability]
        if "x-resource" not in node or "x-name" not in node:
            return capability
        return f"{node['x-resource']}_{node['x-name']}".replace(".", "_")

    def schema_type(self, node: Map, key: str, words: list[str]) -> ValueType:
        """The type of the schema under `key`, whose inline objects `words` name."""
        written, schemas = node[key], self.schemas
        is_list = isinstance(written, list) and len(written) == 1
        if not isinstance(written[0] if is_list else written, str):
            return schemas.lower(self.json_schema(written, node.value_at(key)), words)
        text = repr(written)
        return schemas.repeat(text, words) or schemas.lower_short(
            text, self.json_schema(written, node.value_at(key)), words
        )

    def json_schema(self, written: object, at: Place) -> Map:
        """A schema in its short form (a name, or a list of one), as a JSON Schema."""
        if isinstance(written := wrapped(written), Map):
            return written
        schema = Map(at)
        if isinstance(written, str):
            is_scalar = written in _SCALARS and not self.domain.map("x-schemas").wrote(
                written
            )
            schema["type" if is_scalar else "$ref"] = written
        elif isinstance(written, Seq) and len(written) == 1:
            schema["type"] = "array"
            schema["items"] = self.json_schema(written[0], written.places[0])
        else:
            message = "a schema is a name, a JSON Schema, or a list of exactly one"
            self.report.add("bad-schema", at, message)
        schema.places = dict.fromkeys(schema, (at, at))
        return schema

    def has_field(self, entity: str, name: str) -> bool:
        """Whether a field is declared, or is a member of one of the entity's shapes."""
        declared = self.domain["entities"][entity].map("fields")
        return declared.wrote(name) or name in self.schema_fields.get(entity, ())

    def note_place(self, reader: _T, at: Place) -> _T:
        """Record where a part of a mapping that reads a variable was written."""
        self.variable_places[id(reader)] = at
        return reader

    def callee(
        self,
        node: Map,
        key: str,
        kinds: Collection[str],
        entity: str | None = None,
        *,
        anyones: bool = False,
    ) -> Capability | None:
        """The capability that `node[key]` names, if it is sound and fits."""
        if not self.fits(node, key, kinds, entity, anyones=anyones):
            return None
        name = node[key]
        return (
            None if name in self.doubtful_capabilities else self.capabilities.get(name)
        )

    def fits(
        self,
        node: Map,
        key: str,
        kinds: Collection[str],
        entity: str | None = None,
        *,
        anyones: bool = False,
    ) -> bool:
        """Whether `node[key]` names a capability of these kinds that gives `entity`.

        It must also belong to that entity, unless `anyones` will do.
        """
        declared = self.domain.map("capabilities").get(node[key])
        if declared is None:
            return False
        if "x-result" in declared.dropped:
            return False
        owner, result = declared["entity"], declared.get("x-result")
        if node[key] in self.results:
            result = (self.results[node[key]] or declared)["entity"]
            result = None if result == owner else result
        if declared["kind"] not in kinds:
            problem = f"is of kind `{declared['kind']}`, not {listed(sorted(kinds))}"
        elif entity is not None and result not in (None, entity):
            problem = f"gives `{result}`, not `{entity}`"
        elif entity not in (None, owner) and not (anyones and result):
            problem = f"belongs to `{owner}`, not `{entity}`"
        else:
            return True
        self.report.add(
            "wrong-capability", node.value_at(key), f"`{node[key]}` {problem}"
        )
        return False

    def has_key(self, entity: str, at: Place) -> bool:
        """Whether the entity has the key that is needed at a place. If not, reports it."""
        if not self.domain.map("entities").map(entity).get("x-keyless"):
            return True
        message = f"this needs the key of `{entity}`, which is `x-keyless`"
        self.report.add("unfit-type", at, message)
        return False

    def field(self, entity: str | None, node: Map, key: str) -> str:
        """The field that `node[key]` names. `id` stands for the id field, if it is free."""
        name: str = node[key]
        found = self.entities.get(entity or "")
        if found is None:
            return name
        if name == "id" and name not in found["fields"] and found["key"]:
            return found["id_field"]
        self.check_field(found["name"], name, node.value_at(key))
        return name

    def check_field(self, entity: str, name: str, at: Place) -> None:
        """Report it if the entity has no such field."""
        found = self.entities.get(entity)
        if found is not None and name not in found["fields"]:
            what = f"field of `{entity}`"
            self.report.unknown("unknown-field", at, what, name, found["fields"])

    def check_distinct(self, nodes: Seq, key: str, what: str) -> None:
        """Report each node whose `key` repeats that of an earlier one."""
        seen = set()
        for node in nodes:
            if node[key] in seen:
                message = f"there is already a {what} called `{node[key]}`"
                self.report.add("duplicate-name", node.value_at(key), message)
            seen.add(node[key])

    def ignore(self, node: Map, key: str, reason: str) -> None:
        """Warn that a key, if present, has no effect."""
        if key in node:
            message = f"`{key}` has no effect {reason}"
            self.report.add("ignored-key", node.key_at(key), message)

    def forbid(self, node: Map, key: str, reason: str) -> None:
        """Report a key, if present, as one that cannot be here."""
        if key in node:
            message = f"`{key}` cannot be used {reason}"
            self.report.add("conflicting-keys", node.key_at(key), message)

    def require(self, node: Map, keys: Collection[str], who: str) -> None:
        """Report it unless one of these keys was written."""
        if not any(node.wrote(key) for key in keys):
            self.report.add("missing-key", node.at, f"{who} needs {listed(keys)}")


_KEYS = ("id_field", "id_from", "implicit_request_identity")


def is_keyless(entity: Map) -> bool:
    return bool(entity.get("x-keyless"))


def id_field(entity: Map) -> str:
    if is_keyless(entity):
        return ""
    return str(entity.get("id_field") or next(iter(entity.seq("key_vars")), "id"))


def key_fields(entity: Map) -> list[str]:
    if is_keyless(entity):
        return []
    parts = list(dict.fromkeys(entity.seq("key_vars")))
    return parts if len(parts) > 1 else [id_field(entity)]


def check_identities(context: Context) -> None:
    """Report keys that are not fields, and mark their entities as doubtful."""
    for name, entity in context.domain.map("entities").items():
        if name in context.doubtful_entities or not _sound(context, name, entity):
            context.doubtful_entities.add(name)


def _sound(context: Context, name: str, entity: Map) -> bool:
    report, fields, parts = context.report, entity.map("fields"), entity.seq("key_vars")
    if is_keyless(entity):
        for key in (*_KEYS, "key_vars", "primary_read"):
            context.forbid(entity, key, "with `x-keyless`")
        return True
    for key in (*_KEYS, "key_vars", "x-keyless"):
        value = entity.get(key)
        if key in entity.dropped or (isinstance(value, Seq) and value.damaged):
            return False
    identifier = id_field(entity)
    named = list(parts.placed()) if len(parts) > 1 else []
    if not (entity.keys_at("id_from") or entity.get("implicit_request_identity")):
        if "id_field" in entity:
            named.append((identifier, entity.value_at("id_field")))
        elif len(parts) == 1:
            named.append((identifier, parts.places[0]))
        elif not parts and not context.has_field(name, "id"):
            message = f"`{name}` has no field `id`, so it needs `id_field`"
            report.add("missing-key", entity.at, message)
            return False
    unknown = [(field, at) for field, at in named if not context.has_field(name, field)]
    known = [*fields, *context.schema_fields.get(name, ())]
    for field, at in unknown:
        report.unknown("unknown-field", at, f"field of `{name}`", field, known)
    if len(parts) > 1:
        context.require(entity, _KEYS, "an entity with a compound key")
        seen = set()
        for part, at in parts.placed():
            if part in seen:
                report.add("duplicate-name", at, f"`{part}` is in the key twice")
            seen.add(part)
    elif parts and parts[0] != identifier:
        message = f"one name makes no compound key, so the key is `{identifier}`"
        report.add("lone-key-var", parts.places[0], message)
    return not unknown


def bound_names(context: Context, callee: Capability, bindings: Map) -> dict[str, str]:
    """For each key of `bindings` that fits, the callee's key part or argument."""
    key = callee["key"]
    parts = key["parts"] if key else []
    takes = {argument["name"]: argument["name"] for argument in callee["arguments"]}
    takes |= {name: part["name"] for part in parts for name in part["variables"]}
    names = {name: takes[name] for name in bindings if name in takes}
    strangers = [name for name in bindings if name not in takes]
    if len(parts) == 1 and len(bindings) == len(strangers) == 1:
        return {strangers[0]: parts[0]["name"]}
    for name in strangers:
        if key is None and name == "id" and callee["kind"] in ("get", "singleton"):
            continue  # a get that takes no key is often given one all the same
        if key and len(parts) > 1 and name in ("id", *key["joined"]):
            message = f"`{callee['name']}` takes a compound key"
            suggestion = f"bind {listed(context.entities[key['entity']]['key'], 'and')}"
            context.report.add(
                "unknown-parameter", bindings.key_at(name), message, suggestion
            )
        else:
            _unknown(context, callee, name, bindings.key_at(name), list(takes))
    return names


def check_argument(context: Context, callee: Capability, name: str, at: Place) -> None:
    """Report it if the callee has no such argument."""
    names = [argument["name"] for argument in callee["arguments"]]
    if name not in names:
        _unknown(context, callee, name, at, names)


def _unknown(
    context: Context, callee: Capability, name: str, at: Place, known: list[str]
) -> None:
    what = f"parameter of `{callee['name']}`"
    context.report.unknown("unknown-parameter", at, what, name, known)
