"""Runs gets and lists, whether over HTTP, a view or a contract."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ...errors import (
    ApiError,
    ArgumentError,
    CatalogError,
    DecodeError,
    NotFound,
    PlasmError,
)
from ...ir.operations import GETS
from ...values.documents import MISSING, dig
from ..decode.records import Record
from ..http.effects import Flow, Producer, pull
from ..http.errors import api_error
from ..http.messages import Reply, RequestSpec, no_reply
from ..http.retry import HttpSession, log
from ..pagination.pages import (
    RECORDS,
    Batch,
    Builder,
    PageFacts,
    Position,
    RecordBuilder,
    too_many_pages,
)
from ..request.expressions import Variables
from .envelopes import find_row, find_rows
from .operation import Operation
from .replies import (
    Answer,
    checked_body,
    exchange,
    response_of,
    stream_rows,
)

if TYPE_CHECKING:
    from ...ir.capabilities import DeclaredReply

T = TypeVar("T")

_PAST_THE_END = (400, 404, 416, 422)
"""How servers refuse a page after the last."""

_BEFORE_THE_START = (*_PAST_THE_END, 500)
"""How they refuse page 0, which many turn into a negative offset unchecked."""


def get(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    builder: Builder[T],
    vouched: bool = False,
) -> Flow[T]:
    """The row of a get or singleton. `vouched` is as for `pages`."""
    if (mapping := operation.http) is None:
        rows = yield from collect(pages(session, operation, variables, builder))
        if not rows:
            raise NotFound(f"{operation.name}: there is no such row", status=200)
        return rows[0]
    if operation.replies:
        answer = yield from fetch(session, operation, variables)
        if answer.kind.is_stream:
            raise DecodeError(f"{operation.name}: expected a row, but got a stream")
        if records := answer.records(answer.kind.raws(answer), vouched):
            return builder.build(records[0])
        raise no_such_row(session, operation, answer.reply)
    session = session.within(operation, variables)
    if operation.capability["preflight"]:
        yield from _preflight(session, operation, variables)
    request = operation.template.request(session.options, variables)
    reply = yield from session.exchange(request)
    kept = operation.remembered(variables, request.redirected, vouched)
    if direct := builder.direct(operation, reply, kept):
        return direct[0][0]
    body = checked_body(session, operation, reply)
    if operation.auxiliary is not None and isinstance(body, dict):
        body = body | (yield from _auxiliary(session, operation, variables))
    if (raw := find_row(operation.name, mapping["response"], body)) is None:
        raise no_such_row(session, operation, reply)
    return builder.build(operation.record(raw, kept), reply)


def no_such_row(session: HttpSession, operation: Operation, reply: Reply) -> ApiError:
    message = f"{operation.name}: there is no such row"
    return api_error(message, reply, session.options.secrets, NotFound)


def fetch(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    for_method: bool = False,
) -> Flow[Answer]:
    """The one reply to a read that declares its replies."""
    session = session.within(operation, variables)
    if operation.capability["preflight"]:
        yield from _preflight(session, operation, variables)
    request = operation.template.request(session.options, variables)
    return (yield from exchange(session, operation, variables, request, for_method))


def _auxiliary(
    session: HttpSession, operation: Operation, variables: Variables
) -> Flow[dict[str, Any]]:
    target = operation.http and operation.http["response"]["auxiliary"]
    assert target and operation.auxiliary
    session = session.within(operation, variables)
    try:
        request = operation.auxiliary.request(session.options, variables)
        reply = yield from session.exchange(request)
        value = dig(checked_body(session, operation, reply), target["source"])
    except PlasmError as error:
        reason = session.options.secrets.scrub_message(str(error))
        log.warning("going on without `%s`: %s", target["into"], reason)
        return {}
    return {target["into"]: None if value is MISSING else value}


def pages(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    builder: Builder[T],
    start: Position | None = None,
    size: int | None = None,
    vouched: bool = False,
) -> Producer[Batch[T]]:
    """The pages of a query or search, each fetched when it is asked for, with no row twice.

    If `vouched`, rows take the key parts that they lack from `variables`.
    """
    paging = operation.http and operation.http["paging"]
    if size is not None and not (paging and paging["size"]):
        raise ArgumentError(f"{operation.name}: this list has no page size to set")
    if operation.capability["preflight"]:
        yield from _preflight(
            session.within(operation, variables), operation, variables
        )

    producer = raw_pages(session, operation, variables, builder, start, size, vouched)
    if not paging or (operation.replies and operation.switched(variables)):
        yield from producer
        return
    if start is None:
        # This walk does not watch for writes, so its first page has no repeats to drop.
        if (first := (yield from pull(producer))) is None:
            return
        yield first
        if first.following is None:
            return
        producer = _prepended(first, producer)

    def read(position: Position | None) -> Producer[Batch[T]]:
        return raw_pages(
            session, operation, variables, builder, position, size, vouched
        )

    from ..pagination.history import History  # A get need not load these.
    from ..pagination.traversal import Traversal

    history = start and start.history or History(None)
    if start:
        start.history = None  # In a cycle, it would go on watching after its walk.
    entity = operation.decoder.entity
    traversal = Traversal(operation.name, entity, read, builder, history)
    walk = traversal.pages(start, producer)
    if start is None:
        next(walk)  # The first page again, which it must know of.
    yield from walk


def _prepended(first: Batch[T], rest: Producer[Batch[T]]) -> Producer[Batch[T]]:
    yield first
    yield from rest


def _preflight(
    session: HttpSession, operation: Operation, variables: Variables
) -> Flow[object]:
    from .preflight import Preflight

    return Preflight(operation, variables, partial(read_all, session)).run()


def raw_pages(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    builder: Builder[T],
    start: Position | None = None,
    size: int | None = None,
    vouched: bool = False,
) -> Producer[Batch[T]]:
    """The pages as the server gives them, repeats included."""
    mapping, options = operation.capability["mapping"], session.options
    session = session.within(operation, variables)
    if start and not (start.values or start.url or "incomplete" in start.memory):
        start = None
    if mapping["transport"] == "view":
        from .views import run_view

        record = yield from run_view(
            session, operation, mapping, variables, partial(read_all, session)
        )
        yield Batch([builder.build(record)], no_reply())
        return
    if mapping["transport"] != "http":
        try:
            from .evm import evm_pages
        except ImportError as error:
            from ...distribution import distribution

            extra = f"{distribution()}[evm]"
            message = f"{operation.name} reads a contract: pip install '{extra}'"
            raise CatalogError(message) from error

        yield from evm_pages(session, operation, mapping, variables, builder, start)
        return

    if not mapping["paging"] or (operation.replies and operation.switched(variables)):
        request = operation.template.request(options, variables)
        if not operation.replies:
            reply = yield from session.exchange(request)
            only = session, operation, variables, request, reply, None
            yield Batch(_read_page(*only, builder, vouched, False)[0], reply)
            return
        answer = yield from exchange(session, operation, variables, request)
        if answer.kind.is_stream and isinstance(builder, RecordBuilder):
            yield from cast("Producer[Batch[T]]", stream_rows(answer, start))
        else:
            page = session, operation, variables, request, answer.reply, answer.declared
            yield Batch(_read_page(*page, builder, vouched, False)[0], answer.reply)
        return
    pager = operation.pager
    seen: set[int] = set()
    draft = operation.template.draft(options, variables)
    position, declared = start or pager.first(draft, size), None
    refusal: ApiError | None = None  # It stands unless a skipped page explains it.
    for _ in range(options.max_pages):
        request = pager.request(draft, position, seen)
        if position.url and options.query:
            from ..pagination.pager import with_query_secrets

            request.url = with_query_secrets(request.url, options)
        expect, is_zero = position.memory.get("expect"), "page_zero" in position.memory
        try:
            if operation.replies:
                answer = yield from exchange(session, operation, variables, request)
                reply, declared = answer.reply, answer.declared
            else:
                reply = yield from session.exchange(request)
        except ApiError as error:
            if error.status not in (_BEFORE_THE_START if is_zero else _PAST_THE_END):
                raise
            if not is_zero and expect != "end":
                refusal = error
            if (skipped := pager.skipped(position)) is None:
                break
            position = skipped
            continue
        if is_zero:
            from ..pagination.hints import reports_error

            if reports_error(reply.body):
                break
        request.redirected |= "redirected" in position.memory
        call = session, operation, variables, request, reply, declared
        rows, facts = _read_page(*call, builder, vouched, pager.reads_rows)
        if expect == "rows" and not rows and facts.body is None:
            raise DecodeError(
                f"{operation.name}: a page has no body, though the page before it"
                " promised more rows"
            )
        is_repeat = pager.repeats(position, facts)
        if is_repeat and not pager.may_be_first(position):
            if (skipped := pager.skipped(position)) is None:
                break
            position = skipped
            continue
        following = pager.following(session, position, facts)
        if request.redirected and following and following.url:
            following.memory["redirected"] = True  # Its link leads straight there.
        if not is_repeat:
            yield Batch(rows, reply, following)
        if following is None:
            return
        position = following
    else:
        raise too_many_pages(operation.name, options.max_pages)
    if refusal:
        raise refusal


def _read_page(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    request: RequestSpec,
    reply: Reply,
    declared: DeclaredReply | None,
    builder: Builder[T],
    vouched: bool,
    with_raws: bool,
) -> tuple[list[T], PageFacts]:
    """The rows of one reply to a list, and what paging needs to know of it."""
    name, mapping = operation.name, operation.http
    assert mapping is not None
    kept = operation.remembered(variables, request.redirected, vouched)
    response = mapping["response"]
    raws: list[Any] = []
    if declared:
        answer = Answer(session, operation, variables, request, reply, declared)
        response = response_of(operation, declared)
    if declared and declared["kind"] != "rows":
        # Programs see any reply as rows. A method's `Rows` has only those of its list.
        is_listed = isinstance(builder, RecordBuilder) and not (
            answer.kind.is_stream or mapping["paging"]
        )
        # No body, or `{}`, is no rows, unless a 202 says that they are yet to come.
        is_blank = declared["kind"] == "json" and (
            not reply.content.strip() or answer.body() in ({}, [], None)
        )
        is_empty = reply.status != 202 and (is_blank or declared["kind"] == "empty")
        if not (is_listed or is_empty):
            sent = f"{reply.status} ({declared['media_type'] or 'no body'})"
            raise DecodeError(f"{name}: the server answered {sent}, and not with rows")
        body, raws = None, [] if is_blank and is_empty else answer.kind.raws(answer)
        rows, count = list(map(builder.build, answer.records(raws, vouched))), len(raws)
    elif (
        response is mapping["response"]
        and not with_raws
        and (direct := builder.direct(operation, reply, kept))
    ):
        rows, body = direct
        count = len(rows)
    else:
        from ..pagination.pager import paging_names

        body = checked_body(session, operation, reply)
        names = paging_names(mapping["paging"])
        raws, count = find_rows(name, response, body, variables, names)
        rows = builder.build_all(operation.decoder.decode_all(raws, name, kept), reply)

    def first_id() -> list[Any]:
        entity = operation.decoder.entity
        return [builder.column(rows[:1], n) for n in entity["key"] or entity["fields"]]

    return rows, PageFacts(request, reply, body, count, raws, first_id)


def batches(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    builder: Builder[T],
    start: Position | None = None,
    size: int | None = None,
    vouched: bool = False,
) -> Producer[Batch[T]]:
    """The rows of a read of any kind."""
    if operation.capability["kind"] in GETS and operation.replies:
        answer = yield from fetch(session, operation, variables)
        if answer.kind.is_stream:
            assert isinstance(builder, RecordBuilder)
            yield from cast("Producer[Batch[T]]", stream_rows(answer, start))
            return
        records = answer.records(answer.kind.raws(answer), vouched)
        if not records and answer.declared["kind"] != "empty":
            raise no_such_row(session, operation, answer.reply)
        yield Batch(list(map(builder.build, records)), answer.reply)
    elif operation.capability["kind"] in GETS:
        row = yield from get(session, operation, variables, builder, vouched)
        yield Batch([row], no_reply())
    else:
        yield from pages(session, operation, variables, builder, start, size, vouched)


def read_all(
    session: HttpSession, operation: Operation, variables: Variables
) -> Flow[list[Record]]:
    return collect(batches(session, operation, variables, RECORDS))


def collect(stream: Producer[Batch[T]]) -> Flow[list[T]]:
    rows: list[T] = []
    while batch := (yield from pull(stream)):
        rows += batch.rows
    return rows
