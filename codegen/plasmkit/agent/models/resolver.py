"""Resolves `provider/name` to a pydantic-ai model."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from pydantic_ai.models import Model
from pydantic_ai.providers import Provider

from ...vercel_oidc import oidc_token
from ..errors import AgentError
from .local import LOCAL, LocalProvider
from .providers import (
    GATEWAY,
    KEYS,
    configured,
    gateway_configured,
    keys_of,
    make_model,
    make_provider,
)

AnyProvider: TypeAlias = Provider[Any] | LocalProvider


class ModelResolver:
    """Looks a name up in the given providers, then in those of the environment."""

    def __init__(self, providers: Sequence[AnyProvider] = ()) -> None:
        self._given: dict[str, AnyProvider] = {}
        self._made: dict[str, Provider[Any]] = {}
        self._models: dict[tuple[str, str], Model] = {}
        self._lock = asyncio.Lock()
        self.add(providers)

    @property
    def given(self) -> tuple[str, ...]:
        """The names of the providers that were added."""
        return tuple(self._given)

    def add(self, providers: Sequence[AnyProvider]) -> None:
        for provider in providers:
            if not isinstance(provider, Provider | LocalProvider):
                raise AgentError(
                    "`providers` takes pydantic-ai providers and a ModelManager's"
                    f" `.provider`, not a {type(provider).__name__}"
                )
            if self._given.setdefault(provider.name, provider) is not provider:
                raise AgentError(
                    f"two providers are named {provider.name!r}: give one another name,"
                    " as OpenAICompatibleProvider(name, base_url=...) does"
                )

    async def resolve(self, model: str | Model) -> Model:
        """A name gives the same model each time, unless its local server had to restart.

        It may start a local server, and raises AgentError if a key is missing.
        """
        if isinstance(model, Model):
            return model
        route = self._route(model)
        provider = await self.provider(route[0])
        if isinstance(provider, LocalProvider):
            return await provider.model(route[1], self)
        if route not in self._models:
            made = await asyncio.to_thread(make_model, provider, route[1])
            self._models.setdefault(route, made)
        return self._models[route]

    async def provider(self, name: str) -> AnyProvider:
        if name in self._given:
            return self._given[name]
        if name not in KEYS:
            raise AgentError(self._unknown(name))
        async with self._lock:
            if name not in self._made:
                self._made[name] = await asyncio.to_thread(make_provider, name)
            return self._made[name]

    def credentials(self) -> Iterator[str]:
        """The keys of the given providers, and all that are in the environment."""
        for provider in self._given.values():
            yield from keys_of(provider)
        yield oidc_token()
        for variables in KEYS.values():
            yield from (os.environ.get(name, "") for name in variables)

    async def close(self) -> None:
        """Closes the clients made here, and the local servers that no one else uses."""
        made, self._made, self._models = self._made, {}, {}
        for given in self._given.values():
            if isinstance(given, LocalProvider):
                await given.release(self)
        for provider in made.values():
            await provider.client.close()

    def _route(self, model: object) -> tuple[str, str]:
        """The provider's name, and its name for the model."""
        if not isinstance(model, str):
            kind = type(model).__name__
            raise AgentError(f"a model is a name or a pydantic-ai model, not a {kind}")
        model = model.strip()
        # A given provider's own name may have a slash.
        for given in sorted(self._given, key=len, reverse=True):
            if model.startswith(f"{given}/") and model != f"{given}/":
                return given, model.removeprefix(f"{given}/")
        prefix, slash, name = model.partition("/")
        meant, colon, rest = prefix.partition(":")
        if colon and (meant in KEYS or meant in self._given):
            raise AgentError(
                f"write the model {model!r} as {meant}/{rest}{slash}{name}"
            )
        if model and not slash and len(self._given) == 1:
            return next(iter(self._given)), model
        if not (prefix and name):
            raise AgentError(
                f"write the model {model!r} as provider/name; the providers are"
                f" {self._names()}"
            )
        # What was meant to stay on this machine never falls through to the gateway.
        if prefix in (GATEWAY, LOCAL) or configured(prefix):
            return prefix, name
        if GATEWAY in self._given or gateway_configured():
            return GATEWAY, model
        return prefix, name

    def _names(self) -> str:
        return ", ".join(dict.fromkeys([*self._given, *KEYS]))

    def _unknown(self, name: str) -> str:
        if name == LOCAL:
            return "a local model needs a ModelManager's `.provider` in `providers`"
        return (
            f"no provider is named {name!r}: start the model's name with one of"
            f" {self._names()}, add it to `providers`, or set {KEYS[GATEWAY][0]} to go"
            " through the Vercel AI Gateway"
        )
