"""The names and types of a client's options. Only `with_options` and the tools load this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Generic, TypedDict, TypeVar

from .http.messages import Reply

H = TypeVar("H")  # The HTTP client.
S = TypeVar("S")  # What a token function returns.
N = TypeVar("N", bound=str)  # The names of the credential schemes.


class ClientOptions(TypedDict, Generic[H, S, N], total=False):
    """The keywords of `connect` and of a generated client, which describes them."""

    base_url: str | None
    servers: Mapping[str, str] | None
    server_variables: Mapping[str, str] | None
    token: str | Callable[[], S] | None
    credentials: Mapping[N, str | Callable[[], S] | None] | None
    client_id: str | None
    client_secret: str | None
    refresh_token: str | None
    on_refresh_token: Callable[[str], object] | None
    timeout: float | None
    max_retries: int
    headers: Mapping[str, str] | None
    query: Mapping[str, object] | None
    body: Mapping[str, object] | None
    check_arguments: bool
    on_response: Callable[[Reply], object] | None
    strict: bool
    max_response_bytes: int
    max_pages: int
    max_requests: int
    http_client: H | None
