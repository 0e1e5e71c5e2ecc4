"""Telling this machine's addresses from others, and a client that reaches both."""

from __future__ import annotations

import ipaddress
import ssl
from typing import Any

import httpx2


def is_loopback(host: str) -> bool:
    """Judged by the text alone, since a name may resolve differently next time."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def client_for(url: str, **options: Any) -> httpx2.AsyncClient:
    """A client for one server, by the environment's proxies and certificates.

    Loopback gets no proxy, which could not reach it. Plain HTTP loads no certificates.
    """
    parts = httpx2.URL(url)
    if parts.scheme == "https":
        tls = httpx2.create_ssl_context()
    else:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    use_proxy = not is_loopback(parts.host)
    return httpx2.AsyncClient(trust_env=use_proxy, verify=tls, **options)
