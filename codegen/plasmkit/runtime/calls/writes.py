"""Runs creates, updates, deletes and actions, and notes in errors whether they happened."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ...errors import CatalogError, DecodeError, PlasmError
from ...ir.operations import gives
from ..decode.records import Record
from ..http.effects import Flow
from ..http.errors import after_write
from ..http.messages import SEE_OTHER, Reply, RequestSpec, media_type_of, no_reply
from ..http.retry import HttpSession, log
from ..pagination.hints import holds_only_paging
from ..pagination.history import exclude_created, is_watched
from ..request.expressions import Variables
from .envelopes import find_row, find_rows
from .operation import Operation
from .reads import collect, read_all
from .replies import (
    Answer,
    check_result_page,
    checked_body,
    exchange,
    stream_rows,
)


def write(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    prepared: Callable[[], None] | None = None,
    direct: Callable[[Reply, Mapping[str, Any]], list[Any] | None] | None = None,
) -> Flow[tuple[Reply, list[Any]]]:
    """The reply and its rows. A reply with no row is still a success.

    `prepared` is called after any preflight, if the write is still to be sent. The rows are
    records, unless `direct` makes them straight from the reply and the variables they keep.
    """
    capability, name = operation.capability, operation.name
    if (mapping := operation.http) is None:
        raise CatalogError(f"{name} writes, so it needs an HTTP or GraphQL mapping")
    session = session.within(operation, variables)
    if (existing := (yield from preflight(session, operation, variables))) is not None:
        return no_reply(), existing

    request = operation.template.request(session.options, variables)
    if prepared:
        prepared()
    if operation.replies:
        answer = yield from send(session, operation, variables, request, False)
        with blaming(operation, request, answer.reply):
            if answer.kind.is_stream:
                return answer.reply, (yield from collect(stream_rows(answer, None)))
            return answer.reply, answer.records(answer.kind.raws(answer))
    reply = yield from _send(session, operation, request)
    if (result := capability["result"]) is None:
        _body(session, operation, request, reply)
        return reply, []
    kept = operation.remembered(variables, request.redirected)
    if direct and not is_watched() and (rows := direct(reply, kept)):
        return reply, rows
    body = _body(session, operation, request, reply)
    records: list[Record] = []
    try:
        if result["many"]:
            raws, _ = find_rows(name, mapping["response"], body, variables)
            records += (_element(operation, raw, kept) for raw in raws)
        elif (raw := find_row(name, mapping["response"], body)) is not None:
            records.append(operation.record(raw, kept))
    except DecodeError as error:
        if result["many"] and not holds_only_paging(body):
            # An empty list would be a wrong answer.
            if request.accepted in SEE_OTHER:
                _after_redirect(error, request)
            else:
                after_write(error, "the server accepted the write")
            raise
        reason = session.options.secrets.scrub_message(str(error))
        log.info("the write succeeded, but gave no row: %s", reason)
    if is_watched() and _has_created(operation, variables, request, records):
        exclude_created(session.writes, operation.decoder.entity, records)
    return reply, records


def preflight(
    session: HttpSession, operation: Operation, variables: Variables
) -> Flow[list[Record] | None]:
    """The rows of the result if an earlier read makes the write needless, or else None."""
    if not operation.capability["preflight"]:
        return None
    from .preflight import Preflight

    found = yield from Preflight(operation, variables, partial(read_all, session)).run()
    if found is None:
        return None
    return [found] if _is_result(operation, found) else []


def send(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    request: RequestSpec,
    for_method: bool,
) -> Flow[Answer]:
    """Send a write that declares its replies. Read the answer inside `blaming`."""
    with writing(session, request), blaming(operation, request, None):
        answer = yield from exchange(session, operation, variables, request, for_method)
        if request.accepted in SEE_OTHER:
            check_result_page(operation, request, answer.reply)
    if is_watched() and answer.declared["kind"] == "json":
        with suppress(PlasmError):  # The caller meets the same error.
            records = answer.records(answer.kind.raws(answer))
            if _has_created(operation, variables, request, records):
                exclude_created(session.writes, operation.decoder.entity, records)
    return answer


def _send(
    session: HttpSession, operation: Operation, request: RequestSpec
) -> Flow[Reply]:
    """Send a write that declares no replies."""
    with writing(session, request):
        try:
            return (yield from session.exchange(request))
        except PlasmError as error:
            _blame(error, operation, request, is_sure=True)
            raise


def _body(
    session: HttpSession, operation: Operation, request: RequestSpec, reply: Reply
) -> Any:
    """The JSON of the reply to a write that declares no replies."""
    assert operation.http is not None
    try:
        if request.accepted in SEE_OTHER:
            check_result_page(operation, request, reply)
        return checked_body(session, operation, reply)
    except PlasmError as error:
        is_text = operation.http["response"].get("body") == "text"
        _blame(error, operation, request, is_sure=is_text)
        raise


@contextmanager
def writing(session: HttpSession, request: RequestSpec) -> Iterator[None]:
    request.is_write = True
    session.writes.start(request)
    try:
        yield
    finally:
        session.writes.end(request)


@contextmanager
def blaming(
    operation: Operation, request: RequestSpec, reply: Reply | None
) -> Iterator[None]:
    """Makes an error say that the write happened, if that is sure."""
    try:
        yield
    except PlasmError as error:
        is_page = reply and "html" in media_type_of(reply.headers).lower()
        if request.is_write and not error.write_happened:
            _blame(error, operation, request, is_sure=not is_page)
        raise


def _blame(
    error: PlasmError, operation: Operation, request: RequestSpec, *, is_sure: bool
) -> None:
    # A 2xx proves nothing if its body may report a failure, or is a proxy's page.
    assert operation.http is not None
    may_refuse = operation.http["graphql"] or operation.http["error"]
    if request.accepted in SEE_OTHER:
        _after_redirect(error, request)
    elif request.accepted and is_sure and not may_refuse:
        after_write(error)


def _has_created(
    operation: Operation,
    variables: Variables,
    request: RequestSpec,
    records: list[Record],
) -> bool:
    """Whether a write's one row is sure to be new."""
    capability, entity = operation.capability, operation.decoder.entity
    result, key, status = capability["result"], capability["key"], request.accepted
    if len(records) != 1 or not result or result["many"]:
        return False
    if key and key["entity"] == entity["name"]:  # An update may be answered 201 too.
        return False
    is_named = all(variables.get(name) is not None for name in entity["key"])
    may_have_found = capability["idempotent"] or is_named or status in SEE_OTHER
    return capability["kind"] == "create" and (status == 201 or not may_have_found)


def _after_redirect(error: PlasmError, request: RequestSpec) -> None:
    error.args = (f"its result could not be fetched: {error}",)
    after_write(error, f"the write happened (the server answered {request.accepted})")


def _element(operation: Operation, raw: Any, variables: Mapping[str, Any]) -> Record:
    """An element that is no row keeps its place, with its JSON and no `capability`."""
    try:
        return operation.decoder.decode(raw, operation.name, variables)
    except DecodeError:
        return Record(None, {}, raw)


def _is_result(operation: Operation, found: Record) -> bool:
    """Whether a row that preflight found is of the entity that the write returns."""
    assert found.capability is not None
    result = operation.capability["result"]
    entity = gives(operation.api.catalog["capabilities"][found.capability])
    return result is not None and result["entity"] == entity
