"""`FakeApi`: what a test uses to set replies and to look at calls."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import httpx2
from pydantic import BaseModel

from ..errors import ArgumentError, CatalogError
from ..ir import graph
from ..ir.operations import STREAMS, body_type, error_type
from ..values import attachment
from ..values.attachment import Attachment
from ..values.text import describe
from . import envelopes
from .calls import Call, ScriptedReply, ScriptedStream
from .overrides import OverrideParser, as_json, hint
from .responder import (
    NO_EVM,
    Responder,
    file_reply,
    json_reply,
    media_type_of,
    status_of,
    text_reply,
    usual_reply,
)
from .row_selection import result_entity
from .rows import Override
from .webhooks import Delivery, delivery

if TYPE_CHECKING:
    from ..ir.capabilities import Capability, DeclaredReply


class _AsyncHttpClient(httpx2.AsyncClient):
    def _plasmkit_async(self) -> httpx2.AsyncClient:
        return self


class HttpClient(httpx2.Client):
    """Hands each request to a fake. A generated `AsyncClient` takes it too."""

    def __init__(self, api: Responder) -> None:
        self._mock = httpx2.MockTransport(api.answer)
        super().__init__(transport=self._mock, trust_env=False)

    def _plasmkit_async(self) -> httpx2.AsyncClient:
        return _AsyncHttpClient(
            transport=self._mock, trust_env=False, headers=self.headers
        )


class Scripter:
    """Sets what a `Responder` answers. `package` may lack models, as that of `mock` does."""

    def __init__(self, api: Responder, package: Any) -> None:
        self._api = api
        self._overrides = OverrideParser(package, api.selector.writer)

    def set_reply(
        self,
        capability: str,
        body: object = None,
        *,
        status: int | None = None,
        headers: Mapping[str, str] | None = None,
        times: int | None = None,
    ) -> None:
        """Answer a capability's next `times` requests, or all of them, with this success.

        `body` is the whole of it: JSON or a model, text, or a file as `bytes` or an
        `Attachment`. Nothing is filled in. By default the status is the one that the
        catalog declares for such a body.
        """
        found = self._capability(capability)
        if status is not None and (type(status) is not int or not 200 <= status < 300):
            raise ArgumentError("status: expected an integer from 200 to 299")
        if attachment.is_of_any_copy(body):
            body = attachment.from_json(attachment.to_json(body))
        elif isinstance(body, bytes):
            body = Attachment(body)
        try:
            reply = _declared_for(found, body, status)
            code, media_type = status or status_of(reply), media_type_of(reply)
            if isinstance(body, Attachment):
                make = partial(file_reply, code, body, media_type)
            elif reply["kind"] == "text":
                make = partial(text_reply, code, str(body), media_type)
            elif reply["kind"] == "empty":
                make = partial(httpx2.Response, code)
            else:
                json = self._overrides.whole(body, body_type(reply) or graph.ANY)
                make = partial(json_reply, code, json, {"Content-Type": media_type})
        except ValueError as error:
            raise ArgumentError(f"{capability}: {error}") from None
        self._script_reply(capability, make, headers, times)

    def set_stream(
        self,
        capability: str,
        items: Iterable[object],
        *,
        error: object = None,
        cut: bool = False,
    ) -> None:
        """Make a capability's stream give these items from now on, each JSON or a model.

        After them comes an `error` event with that JSON, or with `cut` a broken connection.
        """
        replies = self._capability(capability).get("replies", [])
        if not (streams := [reply for reply in replies if reply["kind"] in STREAMS]):
            raise ArgumentError(f"{capability} gives no stream")
        if error is not None and all(reply["kind"] != "events" for reply in streams):
            raise ArgumentError(f"{capability}: only server-sent events have errors")
        sent = []
        for item in _listed(capability, items, "items"):
            try:
                sent.append(
                    self._overrides.whole(item, streams[0]["type"] or graph.ANY)
                )
            except ValueError as fault:
                raise ArgumentError(
                    f"{capability}: item {len(sent)}: {fault}"
                ) from None
        stream = ScriptedStream(sent, _json(capability, error), cut)
        self._api.script.streams[capability] = stream

    def set_error(
        self,
        capability: str,
        status: int,
        body: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        times: int | None = None,
    ) -> None:
        """Answer a capability's next `times` requests, or all of them, with a failure.

        `body` is JSON or a model, or `bytes` to be sent as they are. By default it reports
        a failure as the catalog says that the API does.
        """
        found = self._capability(capability)
        mapping = found["mapping"]
        if not isinstance(status, int) or not 200 <= status < 600:
            raise ArgumentError("status: expected an integer from 200 to 599")
        type = error_type(found, status)
        if body is None and type is not None:
            body = self._api.selector.writer.samples.sample(type, "error")
        elif body is None:
            http = mapping if mapping["transport"] == "http" else None
            reason = httpx2.codes.get_reason_phrase(status) if status >= 300 else ""
            if status < 300 and not (http and (http["error"] or http["graphql"])):
                raise ArgumentError(
                    f"{capability}: a {status} is no failure; give a body"
                )
            body = envelopes.failure(http, reason or "Failed")
        if isinstance(body, bytes):
            make = partial(httpx2.Response, status, content=body)
        else:
            make = partial(json_reply, status, _json(capability, body))
        self._script_reply(capability, make, headers, times)

    def _script_reply(
        self,
        capability: str,
        make: Callable[[], httpx2.Response],
        headers: Mapping[str, str] | None,
        times: int | None,
    ) -> None:
        def answer(request: httpx2.Request | None = None) -> httpx2.Response:
            reply = make()
            reply.headers.update(extra)
            return reply

        try:
            extra = httpx2.Headers(headers)
            answer()
        except (TypeError, ValueError) as error:
            raise ArgumentError(
                f"{capability}: no reply can be made: {error}"
            ) from None
        self._api.script.replies[capability] = ScriptedReply(answer, _times(times))

    def _capability(self, name: str) -> Capability:
        catalog = self._api.catalog
        if not isinstance(name, str):
            raise ArgumentError(f"expected a capability's name, not {describe(name)}")
        if name not in catalog["capabilities"]:
            raise ArgumentError(
                f"{catalog['id']} has no capability `{name}`;"
                f" {hint(name, list(catalog['capabilities']))}"
            )
        return catalog["capabilities"][name]


class FakeApi(Scripter):
    """Answers a generated package's clients in this process, with well-typed rows.

    Capabilities go by their names in the catalog. A wrong name, row or option raises
    `ArgumentError`. It is safe to share between threads or tasks.
    """

    def __init__(self, package: ModuleType, /) -> None:
        """`package` is a generated package, such as `generated.gitea`."""
        name = package.__name__ if isinstance(package, ModuleType) else ""
        loaded = getattr(sys.modules.get(f"{name}._catalog"), "PACKAGE", None)
        if loaded is None:
            raise ArgumentError(
                "FakeApi: expected a generated package, such as `generated.gitea`,"
                f" not {name or describe(package)}"
            )
        self._package = loaded
        self._calls: list[Call] = []
        super().__init__(Responder(loaded.catalog, self._calls.append), loaded)

    def http_client(self) -> HttpClient:
        """The `http_client` of a `Client` or an `AsyncClient`, which then needs no secret."""
        return HttpClient(self._api)

    def async_http_client(self) -> httpx2.AsyncClient:
        """The same, for code that asks for an `httpx2.AsyncClient`."""
        return self.http_client()._plasmkit_async()

    @property
    def calls(self) -> list[Call]:
        """The requests so far, in order. Each page and each retry is one."""
        return list(self._calls)

    def set_rows(self, capability: str, rows: Iterable[object]) -> None:
        """Make a capability give these rows from now on.

        A row is a model, JSON as the API sends it, or a dict of some fields and embedded
        relations. What it lacks is filled in. A list gives them all. A get gives the one with the key that
        is parsed for, or else one that has no key, or else a 404.
        """
        found = self._capability(capability)
        if (mapping := found["mapping"])["transport"] == "view":
            reads = dict.fromkeys(
                f"`{node['capability']}`" for node in mapping["nodes"]
            )
            raise ArgumentError(
                f"{capability} is a view, whose row the client works out;"
                f" set the rows of what it reads: {', '.join(reads) or 'nothing'}"
            )
        shape = None
        if "replies" in found:
            if (reply := usual_reply(found))["kind"] not in ("rows", "json"):
                method = "set_stream" if reply["kind"] in STREAMS else "set_reply"
                raise ArgumentError(f"{capability} gives no rows; use `{method}`")
            shape = self._api.row_type(found, reply).type
        if found["result"] is None:
            raise ArgumentError(f"{capability} gives no rows")
        entity, overrides = result_entity(self._api.catalog, found), []
        for index, row in enumerate(_listed(capability, rows, "rows")):
            try:
                overrides.append(self._overrides.of(entity, row, shape))
                if mapping["transport"] != "http":
                    _check_contract(mapping, overrides[-1])
            except ValueError as error:
                raise ArgumentError(f"{capability}: row {index}: {error}") from None
        self._api.script.rows[capability] = overrides

    def set_network_error(
        self, capability: str, *, maybe_sent: bool = True, times: int | None = None
    ) -> None:
        """Make a capability's next `times` requests, or all of them, get no reply.

        The connection breaks after the request, or without `maybe_sent` is never made.
        """
        self._capability(capability)

        def answer(request: httpx2.Request) -> httpx2.Response:
            if maybe_sent:
                raise httpx2.ReadError("the connection was reset", request=request)
            raise httpx2.ConnectError("the connection was refused", request=request)

        self._api.script.replies[capability] = ScriptedReply(answer, _times(times))

    def webhook(
        self, event: str, body: object = None, *, secret: str | bytes, age: float = 0
    ) -> Delivery:
        """A request for a declared event, signed as the API would have `age` seconds ago.

        `body` is a model, or a dict of some members. What a dict lacks is filled in.
        """
        try:
            declared = self._package.webhooks()
        except OSError:  # The package has no such file.
            catalog = self._api.catalog["id"]
            raise ArgumentError(f"{catalog} declares no webhooks") from None
        return delivery(declared, self._overrides, event, body, secret, age)

    def reset(self) -> None:
        """Forget the calls, and all that was set."""
        self._api.script.clear()
        self._calls.clear()


def _listed(capability: str, values: object, noun: str) -> Iterable[object]:
    is_one = isinstance(values, Mapping | BaseModel | str | bytes)
    if is_one or not isinstance(values, Iterable):
        raise ArgumentError(
            f"{capability}: expected a list of {noun}, not {describe(values)}"
        )
    return values


def _json(capability: str, value: object) -> Any:
    try:
        return as_json(value)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{capability}: no reply can be made: {error}") from None


def _declared_for(
    capability: Capability, body: object, status: int | None
) -> DeclaredReply:
    """The reply that a body is meant as. A file's bytes may stand for any."""
    kinds: tuple[str, ...] = ("json", "rows")
    if isinstance(body, Attachment):
        kinds = ("file", *kinds, "text", *sorted(STREAMS))
    elif body is None or isinstance(body, str):
        kinds = ("empty" if body is None else "text", *kinds)
    if "replies" not in capability:
        blank: Any = dict.fromkeys(("media_type", "type", "envelope"))
        return cast("DeclaredReply", {**blank, "status": "200", "kind": kinds[0]})
    replies = capability["replies"]
    replies = [reply for reply in replies if reply["status"] == str(status)] or replies
    for kind in kinds:
        for reply in (reply for reply in replies if reply["kind"] == kind):
            return reply
    declared = " or ".join(dict.fromkeys(reply["kind"] for reply in replies))
    raise ValueError(f"its reply is {declared}, which cannot be {describe(body)}")


def _check_contract(mapping: Any, given: Override) -> None:
    try:
        from .evm import check
    except ImportError as error:
        raise CatalogError(NO_EVM) from error
    check(mapping, given)


def _times(times: int | None) -> int | None:
    if times is not None and (type(times) is not int or times < 1):
        raise ArgumentError("times: expected a positive integer or None")
    return times
