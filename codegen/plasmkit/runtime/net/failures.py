"""Turning a failure into one of our errors, with no secret in it."""

from __future__ import annotations

import json
import math
import time
from datetime import UTC
from typing import Any

import httpx2

from ..._errors import (
    ApiError,
    DecodeError,
    NotFound,
    PlasmError,
    RateLimited,
    TransportError,
    Unauthorized,
)
from ...values.attachment import Attachment
from ...values.documents import dig
from .redaction import Secrets
from .reply import Reply

NETWORK_ERRORS = (httpx2.HTTPError, httpx2.StreamError, OSError)

_NEVER_SENT = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
    httpx2.UnsupportedProtocol,
)
_MESSAGE_PATHS: list[list[str | int]] = [
    ["message"],
    ["error", "message"],
    ["errors", 0, "message"],
    ["error_description"],
    ["detail"],
    ["error"],
    [],
]


class TooLarge(httpx2.DecodingError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the reply is larger than max_response_bytes ({limit})")


def network_error(what: str, error: Exception, secrets: Secrets) -> PlasmError:
    """Our error for one of `NETWORK_ERRORS`. It keeps that as its cause if that is safe."""
    detail = secrets.scrub(str(error))
    failure: PlasmError
    if isinstance(error, httpx2.DecodingError):
        failure = DecodeError(f"{what}: {detail}")
    else:
        message = f"{what} failed: {type(error).__name__}: {detail}".removesuffix(": ")
        failure = TransportError(message, maybe_sent=not isinstance(error, _NEVER_SENT))
    if detail == str(error):
        failure.__cause__ = error
    return failure


def retry_after(reply: Reply) -> float | None:
    """The seconds that `Retry-After` asks for, whether as a number or as a date."""
    if (value := reply.headers.get("retry-after")) is None:
        return None
    try:
        seconds = float(value)
    except ValueError:
        from email.utils import parsedate_to_datetime

        try:
            moment = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
    return None if math.isnan(seconds) else max(seconds, 0.0)


def is_throttled(reply: Reply) -> bool:
    status = reply.status
    return status == 429 or (status == 403 and "retry-after" in reply.headers)


def status_error(
    what: str, reply: Reply, secrets: Secrets, *, throttled: bool = False
) -> ApiError:
    """The error for a reply whose status is not 2xx."""
    message = f"{what} answered {reply.status}"
    if throttled or is_throttled(reply):
        limited = api_error(message, reply, secrets, RateLimited)
        assert isinstance(limited, RateLimited)
        limited.retry_after = retry_after(reply)
        return limited
    family = {401: Unauthorized, 404: NotFound}.get(reply.status, ApiError)
    return api_error(message, reply, secrets, family)


def api_error(
    message: str,
    reply: Reply,
    secrets: Secrets,
    family: type[ApiError] = ApiError,
    detail: object = None,
) -> ApiError:
    """An error that carries the reply. `detail` defaults to the body's own message."""
    body = reply.body
    if isinstance(body, Attachment):
        body = body.data.decode(errors="replace")
    body = _scrub(body, secrets)
    if detail is None:
        found = (dig(body, path) for path in _MESSAGE_PATHS)
        detail = next((text for text in found if isinstance(text, str)), "")
    if detail := " ".join(secrets.scrub(str(detail)).split())[:300]:
        message += f": {detail}"
    headers = httpx2.Headers(
        [(name, secrets.scrub(value)) for name, value in reply.headers.items()],
        encoding="utf-8",
    )
    return family(
        secrets.scrub(message), status=reply.status, body=body, headers=headers
    )


def _scrub(body: Any, secrets: Secrets) -> Any:
    text = json.dumps(body)
    if (clean := secrets.scrub(text)) == text:
        return body
    try:
        return json.loads(clean)
    except ValueError:  # The secret stood outside a string, as a number.
        return clean
