"""Gets and lists, over any transport."""

from __future__ import annotations

from typing import Any, TypeVar

from ..._errors import ArgumentError, CatalogError, DecodeError, NotFound, PlasmError
from ..._home import distribution
from ...ir.kinds import GETS
from ...values.documents import MISSING, dig
from ..decode.locate import find_row, find_rows
from ..decode.records import Record
from ..net.effects import Flow, Stream, pull
from ..net.exchange import Channel
from ..net.failures import api_error
from ..net.reply import Reply, no_reply
from ..net.telemetry import log
from ..operation import Operation
from ..request.expressions import Variables
from .paging import PageFacts, Pager, find_marks
from .replies import checked_body
from .results import RECORDS, Batch, Builder, Position

T = TypeVar("T")


def get(
    channel: Channel, operation: Operation, variables: Variables, builder: Builder[T]
) -> Flow[T]:
    """The row of a get or singleton."""
    if (mapping := operation.http) is None:
        rows = yield from collect(pages(channel, operation, variables, builder))
        if not rows:
            raise NotFound(f"{operation.name}: there is no such row", status=200)
        return rows[0]
    channel = channel.within(operation, variables)
    request = operation.template.request(channel.options, variables)
    reply = yield from channel.exchange(request)
    if direct := builder.direct(operation, reply, variables):
        return direct[0][0]
    body = checked_body(channel, operation, reply)
    if operation.auxiliary is not None and isinstance(body, dict):
        body = body | (yield from _auxiliary(channel, operation, variables))
    if (raw := find_row(operation.name, mapping["response"], body)) is None:
        message = f"{operation.name}: there is no such row"
        raise api_error(message, reply, channel.options.secrets, NotFound)
    return builder.build(operation.record(raw, variables))


def _auxiliary(
    channel: Channel, operation: Operation, variables: Variables
) -> Flow[dict[str, Any]]:
    target = operation.http and operation.http["response"]["auxiliary"]
    assert target and operation.auxiliary
    channel = channel.within(operation, variables)
    try:
        request = operation.auxiliary.request(channel.options, variables)
        reply = yield from channel.exchange(request)
        value = dig(checked_body(channel, operation, reply), target["source"])
    except PlasmError as error:
        reason = channel.options.secrets.scrub(str(error))
        log.warning("going on without `%s`: %s", target["into"], reason)
        return {}
    return {target["into"]: None if value is MISSING else value}


def pages(
    channel: Channel,
    operation: Operation,
    variables: Variables,
    builder: Builder[T],
    start: Position | None = None,
    size: int | None = None,
) -> Stream[Batch[T]]:
    """The pages of a query or search, each fetched when it is asked for."""
    mapping, options = operation.capability["mapping"], channel.options
    channel = channel.within(operation, variables)
    paging = operation.http and operation.http["paging"]
    if size is not None and not (paging and paging["size"]):
        raise ArgumentError(f"{operation.name}: this list has no page size to set")
    if mapping["transport"] == "view":
        from .views import run_view

        record = yield from run_view(channel, operation, mapping, variables)
        yield Batch([builder.build(record)], no_reply())
        return
    if mapping["transport"] != "http":
        try:
            from .evm import evm_pages
        except ImportError as error:
            extra = f"{distribution()}[evm]"
            message = f"{operation.name} reads a contract: pip install '{extra}'"
            raise CatalogError(message) from error

        yield from evm_pages(channel, operation, mapping, variables, builder, start)
        return

    template = operation.template
    if not paging:
        reply = yield from channel.exchange(template.request(options, variables))
        yield Batch(_page(channel, operation, reply, variables, builder)[0], reply)
        return
    pager = Pager(channel, template, template.draft(options, variables), paging)
    position = start or pager.first(size)
    for _ in range(options.max_pages):
        request = pager.request(position)
        reply = yield from channel.exchange(request)
        rows, facts = _page(
            channel, operation, reply, variables, builder, pager.reads_rows
        )
        is_repeat = pager.repeats(position, facts)
        if is_repeat and not pager.may_be_first(position):
            return
        following = pager.following(position, request, reply, facts)
        if not is_repeat:
            yield Batch(rows, reply, following)
        if following is None:
            return
        position = following
    raise too_many_pages(operation, options.max_pages)


def too_many_pages(operation: Operation, limit: int) -> DecodeError:
    return DecodeError(f"{operation.name}: the list is longer than max_pages ({limit})")


def _page(
    channel: Channel,
    operation: Operation,
    reply: Reply,
    variables: Variables,
    builder: Builder[T],
    with_raws: bool = False,
) -> tuple[list[T], PageFacts]:
    if not with_raws and (direct := builder.direct(operation, reply, variables)):
        return direct[0], PageFacts(direct[1], len(direct[0]), [])
    mapping = operation.http
    assert mapping is not None
    body = checked_body(channel, operation, reply)
    raws, count = find_rows(operation.name, mapping["response"], body, variables)
    decode, name = operation.decoder.decode, operation.name
    rows = [builder.build(decode(raw, name, variables)) for raw in raws]
    return rows, PageFacts(find_marks(mapping["paging"], body), count, raws)


def batches(
    channel: Channel,
    operation: Operation,
    variables: Variables,
    builder: Builder[T],
    start: Position | None = None,
    size: int | None = None,
) -> Stream[Batch[T]]:
    """The rows of a read of any kind."""
    if operation.capability["kind"] in GETS:
        row = yield from get(channel, operation, variables, builder)
        yield Batch([row], no_reply())
    else:
        yield from pages(channel, operation, variables, builder, start, size)


def read_all(
    channel: Channel, operation: Operation, variables: Variables
) -> Flow[list[Record]]:
    return collect(batches(channel, operation, variables, RECORDS))


def collect(stream: Stream[Batch[T]]) -> Flow[list[T]]:
    rows: list[T] = []
    while batch := (yield from pull(stream)):
        rows += batch.rows
    return rows
