"""JSON-RPC messages as lines. One that no plug changed is sent on byte for byte."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any

import acp

from ..values.documents import plain_loads
from .chain import RunFailed
from .plug import Direction, Message, Outcome, RequestError

_POSITIONAL = "$params"
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def encode(body: dict[str, Any]) -> bytes:
    try:
        # A lone surrogate can only be in a string, where this writes JSON's own escape.
        return _compact(body).encode(errors="backslashreplace") + b"\n"
    except (TypeError, ValueError, RecursionError) as error:
        raise RunFailed(f"a plug gave something that is not JSON: {error}") from None


def body_of(message: Message) -> dict[str, Any]:
    """The JSON of a notification, or of a request without its id."""
    return {"jsonrpc": "2.0", "method": message.method, "params": message.params}


def error_response(id: Any, error: acp.RequestError) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "error": error_body(error)})


def error_body(error: acp.RequestError) -> dict[str, Any]:
    body = {"code": error.code, "message": str(error)}
    return body if error.data is None else body | {"data": error.data}


class RpcFrame:
    """One parsed line. Raises `RequestError` if it is no JSON-RPC message."""

    def __init__(self, line: bytes) -> None:
        self.line = line.removeprefix(b"\xef\xbb\xbf")
        try:
            self._body: dict[str, Any] = plain_loads(self.line.decode())
            self._as_it_came = encode(self._body)
        except (ValueError, RecursionError, RunFailed):
            raise RequestError.parse_error() from None
        body = self._body if isinstance(self._body, dict) else {}
        self.is_response = "method" not in body
        self.is_request = "id" in body and not self.is_response
        self.id = body.get("id")
        if self.is_response and "id" not in body:
            raise RequestError.invalid_request()
        if not isinstance(body.get("method", ""), str):
            raise RequestError.invalid_request()

    @cached_property
    def key(self) -> str:
        """The id, in a form that keeps `1` apart from `"1"`."""
        id = self.id
        return _compact(int(id) if isinstance(id, float) and id.is_integer() else id)

    def message(self, direction: Direction) -> Message:
        params = self._body.get("params")
        if not isinstance(params, dict):
            params = {} if params is None else {_POSITIONAL: params}
        return Message(direction, self._body["method"], params)

    def carrying(self, message: Message) -> bytes:
        """This request or notification, with that message's params."""
        came = self._body.get("params")
        if came is None and not message.params:
            return self.line
        params = message.params
        if not isinstance(came, dict):
            params = params.get(_POSITIONAL, params)
        return self._changed(self._body | {"params": params})

    def outcome(self) -> Outcome:
        """This response's result. Its error is raised."""
        if (error := self._body.get("error")) is None:
            result: Outcome = self._body.get("result")
            return result
        raise self._error(error)

    def answering(self, result: Outcome, error: acp.RequestError | None) -> bytes:
        """The response to this request, or this response with another outcome."""
        rest = self._body if self.is_response else {"jsonrpc": "2.0", "id": self.id}
        came = rest.get("error")
        if error is None and came is None:
            same = self.is_response and result is None and rest.get("result") is None
            return self.line if same else self._changed(rest | {"result": result})
        if error and came and error_body(error) == error_body(self._error(came)):
            return self._changed(rest)
        rest = {k: v for k, v in rest.items() if k not in ("result", "error")}
        outcome = {"result": result} if error is None else {"error": error_body(error)}
        return encode(rest | outcome)

    @staticmethod
    def _error(body: Any) -> RequestError:
        if not isinstance(body, dict):
            body = {"data": body}
        code, text = body.get("code", -32603), body.get("message", "")
        return RequestError(code, text, body.get("data"))

    def _changed(self, body: dict[str, Any]) -> bytes:
        # Compared as text, since a plug may have changed the values in place.
        line = encode(body)
        return self.line if line == self._as_it_came else line
