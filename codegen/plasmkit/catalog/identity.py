"""Which fields identify an entity's rows."""

from __future__ import annotations

from .context import Context
from .documents import Map, Seq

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
        if not _sound(context, name, entity):
            context.doubtful_entities.add(name)


def _sound(context: Context, name: str, entity: Map) -> bool:
    report, fields, parts = context.report, entity["fields"], entity.seq("key_vars")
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
        elif not parts and not fields.wrote("id"):
            message = f"`{name}` has no field `id`, so it needs `id_field`"
            report.add("missing-key", entity.at, message)
            return False
    unknown = [(field, at) for field, at in named if not fields.wrote(field)]
    for field, at in unknown:
        report.unknown("unknown-field", at, f"field of `{name}`", field, fields)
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
