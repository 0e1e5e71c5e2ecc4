"""Reads a 2xx reply: which declared reply it is, and what value or rows it holds.

Each kind of reply is a subclass of `ReplyKind`, with a line in `KINDS`.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ...errors import DecodeError
from ...ir import graph
from ...values import attachment
from ...values.attachment import Attachment, is_attachment
from ...values.documents import MISSING, dig, same
from ...values.text import describe
from ..decode.records import Record
from ..http.effects import Flow, Producer, pull
from ..http.errors import api_error
from ..http.messages import (
    Reply,
    RequestSpec,
    document,
    header,
    media_type_of,
    reply_attachment,
)
from ..http.retry import HttpSession
from ..pagination.pages import Batch, Position
from ..request.expressions import Variables
from .envelopes import find_rows, missing_member
from .operation import Operation

if TYPE_CHECKING:
    from ...ir.capabilities import DeclaredReply
    from ...ir.mappings import Response
    from .streaming import StreamReader

    class Models(Protocol):
        """Makes a generated package's values."""

        def value(self, answer: Answer) -> Any:
            """What a JSON reply holds, as its declared type."""

        def item(self, answer: Answer, data: bytes | str) -> Any:
            """A stream's item, from JSON or plain text: as its declared type, or else as it is."""


MAX_STREAM_ITEMS = 10_000
"""The most items that a program takes from one stream."""

STREAM_TIMEOUTS = 10
"""A program reads a stream for at most this many times the client's `timeout`."""

_TEXT_TYPES = r"text/.*|application/(.*\+|x-)?(xml|yaml)"
_CHARSET = r"""(?i);\s*charset\s*=\s*["']?([^\s"';]+)"""


class Answer:
    """The reply to one call, with the declared reply that it is read as."""

    def __init__(
        self,
        session: HttpSession,
        operation: Operation,
        variables: Variables,
        request: RequestSpec,
        reply: Reply,
        declared: DeclaredReply,
    ) -> None:
        self.session = session
        self.operation = operation
        self.variables = variables
        self.request = request
        self.reply = reply
        self.declared = declared

    @property
    def call(self) -> Call:
        return self.session, self.operation, self.variables

    @property
    def kind(self) -> ReplyKind:
        return KINDS[self.declared["kind"]]

    def body(self) -> Any:
        """The whole body as JSON. Raises if it is none, or reports a failure."""
        if isinstance(body := self.reply.body, Attachment):
            document(self.reply, self.operation.name)
            sent = body.media_type or "no Content-Type"
            raise DecodeError(f"{self.operation.name}: the reply ({sent}) is not JSON")
        _raise_reported(self.session, self.operation, self.reply)
        return body

    def records(self, raws: list[Any], vouched: bool = False) -> list[Record]:
        """Rows of the entity as which programs see this reply."""
        operation, redirected = self.operation, self.request.redirected
        kept = operation.remembered(self.variables, redirected, vouched)
        if "result" not in self.declared:
            return [operation.record(raw, kept) for raw in raws]
        decode = operation.decoder_of(self.variables).decode
        return [decode(raw, operation.name, kept) for raw in raws]


class ReplyKind:
    """How one kind of reply is read."""

    is_stream = False

    stays_open = False
    """Whether a method leaves the body for its caller to read."""

    def result(self, answer: Answer, models: Models) -> Any:
        """What a method returns."""
        raise NotImplementedError

    def raws(self, answer: Answer) -> list[Any]:
        """The JSON of each row that a program sees, unless it `is_stream`."""
        raise NotImplementedError


class _Json(ReplyKind):
    def result(self, answer: Answer, models: Models) -> Any:
        return models.value(answer)

    def raws(self, answer: Answer) -> list[Any]:
        result = answer.operation.capability["result"]
        if not answer.reply.content.strip():
            return []
        value = value_at(answer)
        many = result is not None and result["many"] and isinstance(value, list)
        return _as_rows(answer, value if many else [value])


class _Rows(_Json):
    def raws(self, answer: Answer) -> list[Any]:
        operation = answer.operation
        place = operation.name, response_of(operation, answer.declared), answer.body()
        return find_rows(*place, answer.variables)[0]


class _Text(ReplyKind):
    def result(self, answer: Answer, models: Models) -> Any:
        return text_of(answer.reply, answer.operation.name)

    def raws(self, answer: Answer) -> list[Any]:
        return _as_rows(answer, [text_of(answer.reply, answer.operation.name)])


class _Empty(ReplyKind):
    def result(self, answer: Answer, models: Models) -> Any:
        self.raws(answer)
        alone = all(each["kind"] == "empty" for each in answer.operation.replies)
        return answer.reply if alone else None

    def raws(self, answer: Answer) -> list[Any]:
        if answer.reply.content:  # It may be a sign-in page, or report a failure.
            checked_body(answer.session, answer.operation, answer.reply)
        return []


class _File(ReplyKind):
    stays_open = True

    def result(self, answer: Answer, models: Models) -> Any:
        from .downloads import AsyncDownload, Download

        download = AsyncDownload if answer.session.driver.is_async else Download
        return download(answer.session, answer.request, answer.reply)

    def raws(self, answer: Answer) -> list[Any]:
        return _as_rows(answer, [attachment.to_json(reply_attachment(answer.reply))])


class _Stream(ReplyKind):
    """`framing` names its class in `streaming`, and `media_types` matches its own."""

    is_stream = stays_open = True

    def __init__(self, framing: str, media_types: str) -> None:
        self.framing = framing
        self.media_types = media_types

    def result(self, answer: Answer, models: Models) -> Any:
        return stream_of(answer.call, answer, models)


KINDS: dict[str, ReplyKind] = {
    "rows": _Rows(),
    "json": _Json(),
    "text": _Text(),
    "empty": _Empty(),
    "file": _File(),
    "events": _Stream("ServerSentEvents", "text/event-stream"),
    "lines": _Stream("JsonLines", r".*[/+-](ndjson|jsonl|json-?lines|stream\+json)"),
    "sequence": _Stream("JsonSequence", r".*[/+]json-seq"),
}


def exchange(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    request: RequestSpec,
    for_method: bool = False,
) -> Flow[Answer]:
    """Send the request of a capability that declares its replies.

    A stream's body is left unread, and `for_method` a file's is too.
    """
    asked = asked_reply(session, operation, variables, request)
    if "accept" not in request.headers and not session.options.sets_accept:
        media_type = asked and asked["media_type"]
        accept = header("Accept", media_type) if media_type else operation.accept
        request.headers = request.headers | accept

    def keep_open(status: int, headers: Mapping[str, str]) -> bool:
        kind = KINDS[choose(operation, asked, status, headers)["kind"]]
        return kind.is_stream or (for_method and kind.stays_open)

    if for_method or any(KINDS[each["kind"]].is_stream for each in operation.replies):
        request.keep_open = keep_open
    reply = yield from session.exchange(request)
    declared = choose(operation, asked, reply.status, reply.headers)
    if declared["kind"] == "json" and _may_be_text(operation, declared, reply):
        declared = {**declared, "kind": "text"}
    return Answer(session, operation, variables, request, reply, declared)


def asked_reply(
    session: HttpSession,
    operation: Operation,
    variables: Variables,
    request: RequestSpec | None = None,
) -> DeclaredReply | None:
    """The reply that a call asks for: by a stream's switch, or else by `Accept`."""
    if switched := operation.switched(variables):
        return switched
    if request is None or "accept" not in request.headers:
        wanted = variables.get("accept")
        if wanted is None and session.options.sets_accept:
            wanted = session.options.headers["accept"][1].decode()
    else:
        wanted = request.headers["accept"][1].decode()
    if wanted is None:
        return None
    plain = (each for each in operation.replies if "switch" not in each)
    return next((each for each in plain if each["media_type"] == wanted), None)


def choose(
    operation: Operation,
    asked: DeclaredReply | None,
    status: int,
    headers: Mapping[str, str],
) -> DeclaredReply:
    """The declared reply to read a 2xx as, by its status and `Content-Type`.

    If the catalog says nothing of bytes that come in place of JSON, they are a file.
    """
    if asked and KINDS[asked["kind"]].is_stream:
        return asked
    sent, replies = media_type_of(headers).lower(), _with_status(operation, status)
    if len(replies) == 1 and replies[0]["media_type"] == sent:
        return replies[0]
    best = max(replies, key=lambda each: (_closeness(each, sent), each is asked))
    is_bytes = sent and not _is_json(sent) and not re.fullmatch(_TEXT_TYPES, sent)
    is_untyped = (
        best["kind"] == "json"
        and (best["type"] or graph.ANY)["type"] == "json"
        and not best["path"]
    )
    if is_bytes and is_untyped and not _closeness(best, sent):
        return {**best, "kind": "file"}
    return best


def _with_status(operation: Operation, status: int) -> list[DeclaredReply]:
    """The replies that are declared for a status, or else for the first one."""
    by_status = operation.replies_by_status
    if found := by_status.get(str(status)) or by_status.get("2XX"):
        return found
    # Of no body and some body, the one that the status allows.
    groups, is_empty = list(by_status.values()), status in (204, 205)
    fitting = (each for each in groups if (each[0]["kind"] == "empty") == is_empty)
    return next(fitting, groups[0])


def _closeness(declared: DeclaredReply, sent: str) -> int:
    """How well a declared reply suits the media type that came."""
    own = (declared["media_type"] or "").partition(";")[0].strip().lower()
    kind = KINDS[declared["kind"]]
    if own == sent:
        return 4
    if not sent:
        return 0
    if own.endswith("/*") and sent.startswith(own[:-1]):
        return 3
    if isinstance(kind, _Stream):
        return 2 if re.fullmatch(kind.media_types, sent) else 0
    if isinstance(kind, _Json):
        return 2 if _is_json(sent) else 0
    if isinstance(kind, _Text):
        return 2 if re.fullmatch(_TEXT_TYPES, sent) else 0
    return int(isinstance(kind, _File))


def _is_json(media_type: str) -> bool:
    return media_type.endswith(("/json", "+json"))


def _may_be_text(operation: Operation, declared: DeclaredReply, reply: Reply) -> bool:
    """Whether a reply that is declared as JSON, and not labelled so, is a string as it is."""
    sent, type = media_type_of(reply.headers).lower(), declared["type"]
    if _is_json(sent) or "html" in sent or not reply.content:
        return False
    if type is None or declared["path"]:
        return False
    is_json = not isinstance(reply.body, Attachment)
    if type["type"] == "json":
        return not is_json
    is_string = graph.resolve(type, operation.api.catalog["types"])["type"] == "string"
    return is_string and (bool(sent) or not isinstance(reply.body, str))


def response_of(operation: Operation, declared: DeclaredReply) -> Response:
    """Where a declared reply has its rows."""
    assert operation.http is not None
    response = operation.http["response"]
    if (response["path"] or []) == declared["path"] and not response["single"]:
        return response
    return {**response, "path": declared["path"] or None, "single": False}


def value_at(answer: Answer) -> Any:
    """The JSON that a reply's `path` leads to. None if there is a null on the way, or if
    it is optional and the body holds nothing in its place."""
    value = body = answer.body()
    for step in (path := answer.declared["path"]):
        if value is not None and (value := dig(value, [step])) is MISSING:
            from ..pagination.hints import holds_only_paging

            is_optional = (answer.declared["type"] or graph.ANY).get("nullable")
            if is_optional and holds_only_paging(body):
                return None
            raise missing_member(answer.operation.name, path, body)
    return value


def _as_rows(answer: Answer, values: list[Any]) -> list[Any]:
    """What is no object is a row only of an entity with a field for the whole value."""
    entity = answer.operation.decoder_of(answer.variables).entity
    if all(isinstance(value, dict) and not is_attachment(value) for value in values):
        return values
    if any(not field["path"] for field in entity["fields"].values()):
        return values
    for value in values:
        if value is not None and (not isinstance(value, dict) or is_attachment(value)):
            what = "a file" if is_attachment(value) else describe(value)
            raise DecodeError(
                f"{answer.operation.name}: expected an object, not {what}"
            )
    return [value for value in values if value is not None]


Call: TypeAlias = tuple[HttpSession, Operation, Variables]
Fetch: TypeAlias = Callable[[], Flow[Answer]]


def stream_of(call: Call, answer: Answer | Fetch, models: Models) -> Any:
    """A method's stream. In place of an answer, a function gets it at the first read."""
    from .streaming import AsyncStream, Stream

    stream = AsyncStream if call[0].driver.is_async else Stream
    return stream(stream_reader(call, answer, models))


def stream_reader(
    call: Call, answer: Answer | Fetch, models: Models | None = None
) -> StreamReader:
    from . import streaming

    session, operation, variables = call

    def opened(answer: Answer) -> streaming.Opened:
        sent, type = (
            media_type_of(answer.reply.headers).lower(),
            answer.declared["type"],
        )
        is_over = answer.reply.status == 204
        if "html" in sent or not (answer.kind.is_stream or is_over):
            raise DecodeError(
                f"{operation.name}: expected a stream, but the reply is {sent or 'not one'}"
            )
        streams = (kind for kind in KINDS.values() if isinstance(kind, _Stream))
        kind = next((k for k in streams if re.fullmatch(k.media_types, sent)), None)
        framing = getattr(streaming, kind.framing) if kind else None
        types = operation.api.catalog["types"]
        is_text = type is not None and graph.json_kinds(type, types) == {"string"}
        parse = partial(models.item, answer) if models else streaming.as_json
        return streaming.Opened(answer, framing, is_text, parse)

    def reopen(event_id: str | None) -> Flow[streaming.Opened]:
        if event_id is None and callable(answer):
            return opened((yield from answer()))
        request = operation.template.request(session.options, variables)
        if event_id is not None:
            try:
                request.headers = request.headers | header("Last-Event-ID", event_id)
            except ValueError as error:
                raise DecodeError(f"{operation.name}: {error}") from None
        return opened((yield from exchange(session, operation, variables, request)))

    first = None if callable(answer) else opened(answer)
    return streaming.StreamReader(session, reopen, first)


def stream_rows(answer: Answer, start: Position | None) -> Producer[Batch[Record]]:
    """A stream's items for a program, a bounded number of them.

    A position holds how many have been given, and a digest of the first. To go on from it
    they are skipped, provided that the server sends the same stream again.
    """
    from ..pagination.hints import natural
    from ..pagination.pager import digest

    label, timeout = answer.operation.name, answer.session.options.timeout
    reader = stream_reader(answer.call, answer)
    reader.deadline = timeout and time.monotonic() + STREAM_TIMEOUTS * timeout
    events, place = reader.events(), start.values if start else {}
    skip, first = natural(place.get("given")) or 0, place.get("first")
    for count in range(1, skip + MAX_STREAM_ITEMS + 2):
        event = yield from pull(events)
        own = digest([event.data]) if event and count == 1 else first
        if (first := first or own) != own or (event is None and count <= skip):
            yield from reader.close()
            raise DecodeError(
                f"{label}: the stream now has other items, so it cannot go on from where"
                " it was left; run the program again"
            )
        if event is None:
            return
        if skip < count <= skip + MAX_STREAM_ITEMS:
            records = answer.records(_as_rows(answer, [event.data]))
            yield Batch(
                records, answer.reply, Position({"given": count, "first": first})
            )
    yield from reader.close()
    raise DecodeError(
        f"{label}: a program takes at most {MAX_STREAM_ITEMS} items of a stream; use `limit`"
    )


def checked_body(session: HttpSession, operation: Operation, reply: Reply) -> Any:
    """The JSON of a reply that the catalog does not declare, whatever its `Content-Type`:
    such catalogs rely on that. With `x-body` it is the row that holds the whole reply.
    """
    name, mapping = operation.name, operation.http
    assert mapping is not None
    label = name if operation.reads else f"{name} (may have happened)"
    whole = mapping["response"].get("body")
    if whole == "text":
        return {"value": text_of(reply, name)}
    if whole == "binary" or (whole and isinstance(reply.body, Attachment)):
        return {"value": attachment.to_json(reply_attachment(reply))}
    body = reply.body if whole else document(reply, label)
    if operation.reads and _is_broken_json(reply.body):
        raise DecodeError(f"{name}: the reply is not well-formed JSON")
    _raise_reported(session, operation, reply)
    return {"value": body} if whole else body


def _raise_reported(session: HttpSession, operation: Operation, reply: Reply) -> None:
    """Raises for GraphQL errors and for the catalog's `x-error`."""
    name, mapping, body = operation.name, operation.http, reply.body
    assert mapping is not None
    secrets = session.options.secrets
    if mapping["graphql"] and isinstance(body, dict) and body.get("errors"):
        raise api_error(f"{name}: GraphQL reported an error", reply, secrets)
    if (rule := mapping["error"]) and same(dig(body, rule["path"]), rule["equals"]):
        detail = dig(body, rule["message"]) if rule["message"] else None
        raise api_error(
            f"{name}: the API reported an error",
            reply,
            secrets,
            detail=None if detail is MISSING else detail,
        )


def check_result_page(operation: Operation, request: RequestSpec, reply: Reply) -> None:
    """Raises if the reply that a write's 302 or 303 led to cannot be that write's result."""
    name, mapping = operation.name, operation.http
    if request.open_body is None and not isinstance(reply.body, Attachment):
        return
    assert mapping is not None
    kinds = {each["kind"] for each in operation.replies}
    whole = mapping["response"].get("body") or kinds - {"json", "empty"}
    _, accept = request.headers.get("accept", (b"", b""))
    is_html = "html" in media_type_of(reply.headers).lower()
    if is_html and not (whole and b"html" in accept):
        raise DecodeError(
            f"{name}: the redirect led to an HTML page. If that is a sign-in page, the"
            " server may have refused the write after all: check the credentials"
        )
    if not whole and request.open_body is None:
        document(reply, name)
        if operation.capability["result"] is not None:
            raise DecodeError(f"{name}: the redirect led to a reply that is not JSON")


def text_of(reply: Reply, label: str) -> str:
    """A reply's text, less a byte order mark. With no known charset it is read as UTF-8,
    or failing that as Latin-1, which loses no byte."""
    if charset := re.search(_CHARSET, reply.headers.get("content-type", "")):
        try:
            return reply.content.decode(charset[1]).removeprefix("\ufeff")
        except LookupError:
            pass
        except ValueError:
            raise DecodeError(f"{label}: the reply is not in its charset") from None
    try:
        return reply.content.decode("utf-8-sig")
    except UnicodeError:
        return reply.content.decode("latin-1")


def _is_broken_json(body: Any) -> bool:
    return (
        isinstance(body, Attachment)
        and _is_json(body.media_type or "")
        and body.data.lstrip().startswith((b"{", b"["))
    )
