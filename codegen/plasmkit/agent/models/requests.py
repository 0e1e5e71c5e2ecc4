"""Retries and prompt caching for model requests, and what a provider's refusal means."""

from __future__ import annotations

import re
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai.capabilities import TRANSIENT_MODEL_ERRORS, RetryOnModelErrors
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

MAX_ATTEMPTS = 4
FIRST_DELAY = 0.5
_MAX_DELAY = 60
# OpenAI caches without being asked.
_CACHE_ON_REQUEST = ("anthropic", "bedrock", "openrouter")
# A gateway passes its upstream's words on, under an error type of its own.
_BUSY = re.compile(r"overloaded|rate.limit|internal_server_error", re.I)
_TOO_LONG = re.compile(
    r"(prompt|input) is too long|context.(length|window|limit|size)"
    r"|maximum number of tokens|request.too.large",
    re.I,
)
_COUNTS = (
    re.compile(r"(?P<sent>\d+) tokens > (?P<most>\d+)"),
    re.compile(r"length is (?P<most>\d+) tokens\D+(?P<sent>\d+) tokens"),
)
_NOT_ABOUT_CONTENT = (
    exceptions.ModelAuthenticationError,
    exceptions.ModelNotFoundError,
    exceptions.ModelQuotaExceededError,
)


def retries() -> RetryOnModelErrors[Any]:
    """Repeats a request that fails for a passing reason before it has any output.

    It replaces the SDKs' own retries, which miss an error inside a stream.
    """
    return RetryOnModelErrors(
        retry_on=_is_transient,
        max_attempts=MAX_ATTEMPTS,
        initial_delay=FIRST_DELAY,
        max_delay=_MAX_DELAY,
    )


def _is_transient(error: Exception) -> bool:
    if is_too_long(error) or isinstance(error, _NOT_ABOUT_CONTENT):
        return False
    in_stream = isinstance(error, ModelAPIError) and error.in_stream
    busy = in_stream and _BUSY.search(_words(error))
    return bool(busy) or isinstance(error, TRANSIENT_MODEL_ERRORS)


def is_too_long(error: Exception) -> bool:
    """Whether the provider refused a request for its size."""
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return True
    if not isinstance(error, ModelAPIError) or isinstance(error, _NOT_ABOUT_CONTENT):
        return False
    status = getattr(error, "status_code", None)
    return status == 413 or (status != 429 and bool(_TOO_LONG.search(_words(error))))


def share_that_fits(error: Exception) -> float | None:
    """How much of a request that was too long would fit, if the error says."""
    for pattern in _COUNTS:
        found = pattern.search(_words(error))
        if found and 0 < int(found["most"]) < int(found["sent"]):
            return int(found["most"]) / int(found["sent"])
    return None


def may_be_about_content(error: Exception) -> bool:
    """Whether the request might succeed if it held something else."""
    return not (_is_transient(error) or isinstance(error, _NOT_ABOUT_CONTENT))


def _words(error: Exception) -> str:
    return f"{error} {getattr(error, 'body', '')}"


def with_caching(model: Model, settings: ModelSettings) -> ModelSettings:
    """The settings with prompt caching on, unless they or the model's own decide it."""
    given: dict[str, Any] = {**(model.settings or {}), **settings}
    if model.system == "vercel" and given.get("cache", True):
        body = dict(given.get("extra_body") or {})
        options = dict(body.get("providerOptions") or {})
        options["gateway"] = {"caching": "auto", **options.get("gateway", {})}
        return {**settings, "extra_body": body | {"providerOptions": options}}
    # The system of a FallbackModel lists those of its models.
    if "cache" not in given and any(it in model.system for it in _CACHE_ON_REQUEST):
        return {**settings, "cache": True}
    return settings
