"""Creates, updates, deletes and actions."""

from __future__ import annotations

from ..._errors import CatalogError, DecodeError
from ..decode.locate import find_row, find_rows
from ..decode.records import Record
from ..net.effects import Flow
from ..net.exchange import Channel
from ..net.reply import Reply, no_reply
from ..net.telemetry import log
from ..operation import Operation
from ..request.expressions import Variables
from .replies import checked_body


def write(
    channel: Channel, operation: Operation, variables: Variables
) -> Flow[tuple[Reply, list[Record]]]:
    """The reply and its rows. A reply with no usable row is still a success."""
    capability, name = operation.capability, operation.name
    if (mapping := operation.http) is None:
        raise CatalogError(f"{name} writes, so it needs an HTTP or GraphQL mapping")
    if capability["preflight"]:
        from .preflight import Preflight

        if existing := (yield from Preflight(channel, operation, variables).run()):
            return no_reply(), [existing] if capability["result"] else []

    request = operation.template.request(channel.options, variables)
    reply = yield from channel.exchange(request)
    body = checked_body(channel, operation, reply)
    if (result := capability["result"]) is None:
        return reply, []
    try:
        if result["many"]:
            raws, _ = find_rows(name, mapping["response"], body, variables)
        else:
            raws = [find_row(name, mapping["response"], body)]
        kept = operation.remembered(variables)
        return reply, [operation.record(raw, kept) for raw in raws if raw is not None]
    except DecodeError as error:
        log.info("the write succeeded, but gave no row: %s", error)
        return reply, []
