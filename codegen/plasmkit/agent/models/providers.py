"""Makes hosted providers from environment variables, and keeps their keys out of errors.

A provider's SDK is imported only when the provider is made.
"""

from __future__ import annotations

import os
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError, UserError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, StreamedResponse, infer_model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers import Provider

from ...loopback import client_for, is_loopback
from ...vercel_oidc import VARIABLE as OIDC_VARIABLE
from ...vercel_oidc import oidc_token
from ..errors import AgentError, error_text

if TYPE_CHECKING:
    from openai import AsyncOpenAI

GATEWAY = "vercel"
OPENAI_HOST = "api.openai.com"
KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    GATEWAY: (
        "AI_GATEWAY_API_KEY",
        "AI_API_GATEWAY_KEY",
        "AI_GATEWAY_KEY",
        "VERCEL_AI_GATEWAY_API_KEY",
        OIDC_VARIABLE,
    ),
}
_ADDRESSES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "openai": ("OPENAI_BASE_URL", f"https://{OPENAI_HOST}/v1"),
    GATEWAY: ("AI_GATEWAY_BASE_URL", "https://ai-gateway.vercel.sh/v1"),
}
# The SDKs insist on a key, and would otherwise look for one by themselves.
NO_KEY = "api-key-not-set"


def gateway_configured() -> bool:
    """Whether the environment has a key for the Vercel AI Gateway."""
    return any(map(_read, KEYS[GATEWAY]))


def configured(name: str) -> bool:
    """Whether the environment has a key or an address for this provider."""
    return name in KEYS and any(map(_read, (*KEYS[name], _ADDRESSES[name][0])))


def make_provider(name: str) -> Provider[Any]:
    """One of `KEYS`, whose client the caller must close. This blocks while importing."""
    url = _address(name)
    key = _key(name, url)
    if name == "anthropic":
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicProvider(api_key=key, base_url=url, http_client=_http(url))
    if name == GATEWAY:
        from pydantic_ai.providers.vercel import VercelProvider

        renew = oidc_token if key == _read(OIDC_VARIABLE) else None
        return VercelProvider(openai_client=foreign_client(url, key, renew))
    if httpx2.URL(url).host == OPENAI_HOST:
        from pydantic_ai.providers.openai import OpenAIProvider

        return OpenAIProvider(base_url=url, api_key=key, http_client=_http(url))
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    return OpenAICompatibleProvider(
        name, base_url=url, api_key=key, http_client=_http(url)
    )


def foreign_client(
    url: str, key: str, renew: Callable[[], str] | None = None
) -> AsyncOpenAI:
    """An OpenAI client that sends nothing from the user's `OPENAI_*` variables.

    `renew` gives the key for each request, if that is one that expires.
    """
    from openai import AsyncOpenAI

    lines = _read("OPENAI_CUSTOM_HEADERS").splitlines()
    names = [line.partition(":")[0].strip() for line in lines if ":" in line]

    # This is done to each request, since a copy of a client reads the variables anew.
    async def authorize(request: httpx2.Request) -> None:
        for name in "OpenAI-Organization", "OpenAI-Project", *names:
            request.headers.pop(name, None)
        if renew is not None:
            client.api_key = renew() or key  # Which is what errors are cleared of.
        request.headers["Authorization"] = f"Bearer {client.api_key}"

    http = _http(url)
    http.event_hooks["request"].append(authorize)
    client = AsyncOpenAI(base_url=url, api_key=key, http_client=http)
    return client


def _read(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _address(name: str) -> str:
    variable, default = _ADDRESSES[name]
    text = _read(variable) or default
    try:
        url = httpx2.URL(text)
        if url.scheme in ("http", "https") and url.host:
            return text
    except httpx2.InvalidURL:
        pass
    # The value is left out: it may hold a password, or be a misplaced key.
    raise AgentError(f"{variable} must be a URL that starts with http:// or https://")


def _key(name: str, url: str) -> str:
    for variable in KEYS[name]:
        if key := _read(variable):
            if not all("!" <= character <= "~" for character in key):
                raise AgentError(
                    f"{variable} holds a space, a line break or a character that is"
                    " not ASCII: set it to the key alone"
                )
            return key
    if name == GATEWAY:
        first, *others = KEYS[name]
        raise AgentError(
            f"no key for the Vercel AI Gateway: set {first} (or {', '.join(others)})"
        )
    if is_loopback(httpx2.URL(url).host):
        return NO_KEY
    hint = f", or {KEYS[GATEWAY][0]} to go through the Vercel AI Gateway"
    if configured(name):
        hint = f" for the server at {_ADDRESSES[name][0]}"
    raise AgentError(f"no key for {name}: set {KEYS[name][0]}{hint}")


def _http(url: str) -> httpx2.AsyncClient:
    # Redirects are not followed, as a key in a header other than Authorization would go
    # along to the other host.
    return client_for(url, timeout=httpx2.Timeout(600, connect=5))


# Anything shorter is a placeholder such as "none", and hiding it would garble messages.
_MIN_KEY_LENGTH = 8


def make_model(provider: Provider[Any], name: str) -> Model:
    """The provider's model of that name. This blocks while importing."""
    return _RedactingModel(_plain_model(provider, _spelling(provider, name)), provider)


def _spelling(provider: Provider[Any], name: str) -> str:
    """Anthropic writes `claude-haiku-4-5`, perhaps with a date, for the gateway's
    `claude-haiku-4.5`. Other makers' names are the same in both places."""
    if provider.name == "anthropic" and name.startswith("claude-"):
        return re.sub(r"(?<=\d)\.(?=\d)", "-", name)
    if provider.name == GATEWAY and name.startswith("anthropic/claude-"):
        name = re.sub(r"-(\d{8}|latest)$", "", name)
        return re.sub(r"(-\d+)-(\d\d?)\b", r"\1.\2", name).removesuffix(".0")
    return name


def keys_of(source: object) -> list[str]:
    """The API keys of a provider's or a model's SDK client."""
    client = getattr(source, "client", None)
    keys = (getattr(client, member, None) for member in ("api_key", "auth_token"))
    given = (key.strip() for key in keys if isinstance(key, str))
    return [key for key in given if len(key) >= _MIN_KEY_LENGTH]


def without_key(text: str, provider: Provider[Any]) -> str:
    """Removes the provider's key from text. Some servers quote a key that they refuse."""
    for key in keys_of(provider):
        text = text.replace(key, "[key]")
    return text


def made_by(provider: Provider[Any], sdk: str) -> bool:
    """Whether the provider's client is of this SDK, found without importing it."""
    kinds = type(provider.client).__mro__
    return any(kind.__module__.partition(".")[0] == sdk for kind in kinds)


def _plain_model(provider: Provider[Any], name: str) -> Model:
    kind = provider.name
    if made_by(provider, "anthropic"):
        kind = "anthropic"
    elif made_by(provider, "openai"):
        from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

        # Few servers but OpenAI's own have the Responses API, which "openai" stands for.
        elsewhere = httpx2.URL(provider.base_url).host != OPENAI_HOST
        compatible = isinstance(provider, OpenAICompatibleProvider)
        if compatible or (kind == "openai" and elsewhere):
            kind = "openai-chat"
    try:
        return infer_model(f"{kind}:{name}", lambda _: provider)
    except UserError as error:
        if made_by(provider, "openai"):
            return infer_model(f"openai-chat:{name}", lambda _: provider)
        raise AgentError(
            f"cannot make the model {name!r} of {provider.name} ({error}):"
            " give a pydantic-ai model in place of its name"
        ) from error


# What decides whether a request is sent again.
_CATEGORIES = (
    exceptions.ModelAuthenticationError,
    exceptions.ModelNotFoundError,
    exceptions.ModelQuotaExceededError,
    exceptions.ModelRateLimitError,
    exceptions.ModelServerError,
    exceptions.ModelUnavailableError,
)


class _RedactingModel(WrapperModel):
    """A model whose errors never hold its provider's key."""

    def __init__(self, wrapped: Model, provider: Provider[Any]) -> None:
        super().__init__(wrapped)
        self._source = provider

    async def request(self, *args: Any, **kwargs: Any) -> ModelResponse:
        with self._hiding():
            return await super().request(*args, **kwargs)

    @asynccontextmanager
    async def request_stream(
        self, *args: Any, **kwargs: Any
    ) -> AsyncIterator[StreamedResponse]:
        with self._hiding():
            async with super().request_stream(*args, **kwargs) as stream:
                yield stream

    @contextmanager
    def _hiding(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            told = "\n".join(map(error_text, _causes(error)))
            if without_key(told, self._source) == told:
                raise
            if isinstance(error, ModelHTTPError):
                body = without_key(str(error.body), self._source)
                raise ModelHTTPError.for_category(
                    next((it for it in _CATEGORIES if isinstance(error, it)), None),
                    status_code=error.status_code,
                    model_name=self.model_name,
                    body=body,
                    retry_after=error.retry_after,
                ) from None
            text = without_key(error_text(error), self._source)
            raise ModelAPIError(self.model_name, text) from None


def _causes(error: BaseException | None) -> list[BaseException]:
    found: list[BaseException] = []
    while error is not None and error not in found:
        found.append(error)
        error = error.__cause__ or error.__context__
    return found
