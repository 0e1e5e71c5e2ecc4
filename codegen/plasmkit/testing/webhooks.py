"""Makes signed sample requests of a catalog's webhook events, with which to test a handler."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import ArgumentError
from ..ir import graph
from ..runtime.webhooks import (
    STANDARD_HEADERS,
    check_secret,
    find_event,
    hmac_signature,
    squashed,
    standard_signer,
)
from ..values.documents import dumps
from ..values.text import describe
from .overrides import OverrideParser, hint

if TYPE_CHECKING:
    from ..ir.catalog import HmacSignature, Webhooks
    from ..ir.types import Types, ValueType


class Delivery(NamedTuple):
    """A webhook request as it arrives: the first two arguments of `unwrap`."""

    body: bytes
    headers: dict[str, str]


def delivery(
    declared: Webhooks,
    parser: OverrideParser,
    event: str,
    given: object,
    secret: str | bytes,
    age: float,
) -> Delivery:
    check_secret(secret)
    if not isinstance(event, str):
        raise ArgumentError(f"expected an event's name, not {describe(event)}")
    if not (isinstance(age, int | float) and abs(age) < time.time()):
        raise ArgumentError("age: expected a number of seconds")
    events = declared.get("variants", declared["events"])
    tags = {n: _tag(declared, type, parser.types) for n, type in events.items()}
    by_tag = {str(value): n for n, tag in tags.items() for value in tag.values()}
    if (name := find_event(events, event) or by_tag.get(event)) is None:
        raise ArgumentError(f"there is no event `{event}`; {hint(event, events)}")
    type = events[name]
    try:
        if given is None:
            value = parser.samples.sample(type, name)
            value = value | tags[name] if isinstance(value, dict) else value
        else:
            own = tags[name] | dict(given) if isinstance(given, Mapping) else given
            value = parser.completed(own, type, name)
        parser.whole(value, type)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{event}: {error}") from None
    body, at = dumps(value, ensure_ascii=True).encode(), int(time.time() - age)
    headers = {"Content-Type": "application/json"}
    if header := declared["event_header"]:
        kind = value.get(declared["event_member"]) if isinstance(value, dict) else None
        headers[header] = _less_kind(event, kind) if isinstance(kind, str) else event
    return Delivery(body, headers | _signed(declared["signature"], secret, body, at))


def _tag(declared: Webhooks, type: ValueType, types: Types) -> dict[str, Any]:
    """The member that tells an event from the others. Its own schema may not fix it."""
    if "" in declared["events"]:
        union = graph.resolve(declared["events"][""], types)
        for variant in union["variants"] if union["type"] == "union" else ():
            if variant["type"] == type and "tag_field" in variant:
                return {variant["tag_field"]: variant["tags"][0]}
    return {}


def _less_kind(event: str, kind: str) -> str:
    """What the header says of an event: `issues`, for `issues.opened` and `opened`."""
    for cut in re.finditer(r"[\W_]+|(?<=[a-z])(?=[A-Z])", event):
        if cut.start() and squashed(event[cut.end() :]) == squashed(kind):
            return event[: cut.start()]
    return event


def _signed(
    rule: HmacSignature | None, secret: str | bytes, body: bytes, at: int
) -> dict[str, str]:
    if rule is None:
        id, instant = f"msg_{uuid.uuid4().hex}", datetime.fromtimestamp(at, UTC)
        signature = standard_signer(secret).sign(id, instant, body)
        return dict(zip(STANDARD_HEADERS, (id, str(at), signature), strict=True))
    signature = rule["prefix"] + hmac_signature(rule, secret, body, str(at))
    if not (header := rule["timestamp_header"]):
        return {rule["header"]: signature}
    stamp = f"{rule['timestamp_prefix']}{at}"
    if header.lower() == rule["header"].lower():
        return {rule["header"]: f"{stamp},{signature}"}
    return {header: stamp, rule["header"]: signature}
