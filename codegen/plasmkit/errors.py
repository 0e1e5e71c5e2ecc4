"""The one family of exceptions. Facts are attributes; no message holds a secret."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any


class PlasmError(Exception):
    """The root of every error that plasmkit raises."""

    write_happened: bool = False
    """True if the server accepted the call's write, and only what came after it failed.
    For a program, true if any of its writes completed."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The default calls __init__ with the message alone, which loses the facts.
        return _restore, (type(self), self.args), self.__dict__


def _restore(cls: type[PlasmError], args: tuple[object, ...]) -> PlasmError:
    return cls.__new__(cls, *args)


class CatalogError(PlasmError):
    """A catalog, or the package generated from it, cannot do what was asked."""


class ProgramError(PlasmError):
    """A program does not compile, or failed while it ran.

    `line` and `column` count from 1. `correction` says what to write instead, where
    that is known. `completed` describes the writes that finished before the failure.
    """

    corrected: str | None = None
    """The whole program with its mistakes mended. It compiles, and has not been run."""

    corrected_note: str = ""
    """The line that introduces `corrected`: what else changed, and what is left to do."""

    def __init__(
        self,
        code: str,
        message: str,
        line: int,
        column: int,
        correction: str | None = None,
        completed: Sequence[str] = (),
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.line = line
        self.column = column
        self.correction = correction
        self.completed = list(completed)

    def __str__(self) -> str:
        text = f"{self.line}:{self.column}: {self.code}: {self.message}"
        if self.correction:
            text += f" {self.correction}"
        if self.completed:
            text += f" Writes that completed: {'; '.join(self.completed)}."
        if self.corrected:
            text += f"\n{self.corrected_note}\n{self.corrected}"
        return text


class ArgumentError(PlasmError):
    """An argument or option is wrong. The call's own request was not sent."""


class CredentialsError(PlasmError):
    """A secret is missing or unusable, or a token could not be fetched."""

    variables: tuple[str, ...] = ()
    """If a secret is missing, the environment variables that could supply it."""


class TransportError(PlasmError):
    """No whole reply arrived. Unless `maybe_sent`, the server never saw the request."""

    def __init__(self, message: str, *, maybe_sent: bool = True) -> None:
        super().__init__(message)
        self.maybe_sent = maybe_sent


class DecodeError(PlasmError):
    """A reply arrived but cannot be used."""


class SignatureError(PlasmError):
    """A webhook's signature is missing, wrong or stale."""


class FieldError(PlasmError):
    """One field of a row is missing, or does not have its declared type.

    `field` is the attribute's name and `value` is what arrived (None if nothing did).
    This is not an `AttributeError`, so `getattr` and `hasattr` do not swallow it.
    """

    def __init__(self, message: str, *, field: str = "", value: Any = None) -> None:
        super().__init__(message)
        self.field = field
        self.value = value


class ApiError(PlasmError):
    """The API reported a failure. `body` is its JSON, or else its text."""

    model: Any = None
    """The body as the type that the catalog declares for this status, if it fits one."""

    def __init__(
        self,
        message: str,
        *,
        status: int,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.body = body
        self.headers: Mapping[str, str] = {} if headers is None else headers


class NotModified(ApiError):
    """A 304: what the request's `If-None-Match` or `If-Modified-Since` names is current."""


class BadRequest(ApiError):
    """A 400."""


class Unauthorized(ApiError):
    """A 401: the API did not accept the credentials."""


class Forbidden(ApiError):
    """A 403 that does not ask the client to wait."""


class NotFound(ApiError):
    """A 404, or a get whose reply holds no row."""


class Conflict(ApiError):
    """A 409."""


class Unprocessable(ApiError):
    """A 422."""


class ServerError(ApiError):
    """A 5xx. A write that got one may have happened."""


class RateLimited(ApiError):
    """A 429, or a 403 with `Retry-After`. `retry_after` is in seconds, if known."""

    def __init__(
        self,
        message: str,
        *,
        status: int = 429,
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message, status=status, body=body, headers=headers)
        self.retry_after = retry_after
