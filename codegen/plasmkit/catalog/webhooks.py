"""Lowers `x-webhooks`: the events that an API sends, and how it signs them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..ir import graph
from .context import Context
from .documents import Map, Seq

if TYPE_CHECKING:
    from ..ir.catalog import HmacSignature, Webhooks
    from ..ir.types import ValueType, Variant

_TAG = re.compile(r"(?i)(event[_-]?)?(type|name|kind)|event|action|topic")


def lower_webhooks(context: Context) -> Webhooks | None:
    node = context.domain.map("x-webhooks")
    if not (events := node.map("events")):
        return None
    webhooks: Webhooks = {
        "signature": _signature(context, node["hmac"]) if "hmac" in node else None,
        "event_header": node.get("event_header"),
        "event_member": node.get("event_member"),
        "events": {},
    }
    if "event_header" in node:
        webhooks["events"] = {n: _event(context, events, n) for n in events}
        return webhooks
    context.forbid(node, "event_member", "without `event_header`")
    whole, webhooks["variants"] = (_union if len(events) > 1 else _sole)(
        context, events
    )
    webhooks["events"] = {"": whole}
    return webhooks


def _event(context: Context, events: Map, name: str) -> ValueType:
    return context.schema_type(events, name, [name, "event"])


def _union(context: Context, events: Map) -> tuple[ValueType, dict[str, ValueType]]:
    """The type that fits every event, and that of each."""
    schema, options = Map(events.at), Seq()
    for name, written in events.items():
        options.append(context.json_schema(written, events.value_at(name)))
        options.places.append(events.value_at(name))
    schema["anyOf"], schema.places["anyOf"] = options, (events.at, events.at)
    whole = context.schemas.lower(schema, ["webhook", "event"])
    union = graph.resolve(whole, context.schemas.types)
    variants = union["variants"] if union["type"] == "union" else []
    found = {}
    for index, (name, option) in enumerate(zip(events, options, strict=True)):
        if [*option] == ["$ref"]:
            found[name] = _event(context, events, name)
        else:  # To lower an inline schema again would give it a second model.
            is_kept = len(variants) == len(events)
            found[name] = variants[index]["type"] if is_kept else whole
    return whole, found


def _sole(context: Context, events: Map) -> tuple[ValueType, dict[str, ValueType]]:
    """One event with a tag is still a union, so that another tag is not taken for it."""
    [name] = events
    type = _event(context, events, name)
    own = graph.resolve(type, context.schemas.types)
    for member in own["members"] if own["type"] == "object" else ():
        tags = graph.choices_of(member["type"], context.schemas.types) or []
        if len(tags) == 1 and _TAG.fullmatch(member["name"]):
            variant: Variant = {"type": type, "tag_field": member["name"], "tags": tags}
            return {"type": "union", "variants": [variant]}, {name: type}
    return type, {name: type}


def _signature(context: Context, node: Map) -> HmacSignature:
    is_timed = "timestamp_header" in node or "timestamp_prefix" in node
    signed = node.get("signed", "{timestamp}.{body}" if is_timed else "{body}")
    if "{body}" not in signed or ("{timestamp}" in signed) != is_timed:
        message = (
            "`signed` must hold `{body}`, and `{timestamp}` exactly if there is a"
            " `timestamp_header` or `timestamp_prefix`"
        )
        context.report.add("bad-value", node.value_at("signed"), message)
    return {
        "header": node["header"],
        "prefix": node.get("prefix", ""),
        "algorithm": node.get("algorithm", "sha256"),
        "encoding": node.get("encoding", "hex"),
        "signed": signed,
        "timestamp_header": node.get("timestamp_header", node["header"] * is_timed)
        or None,
        "timestamp_prefix": node.get("timestamp_prefix", ""),
    }
