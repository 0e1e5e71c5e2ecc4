"""What a client does differently when its HTTP client is a stand-in for the API.

It needs no secret, and it tells the stand-in which call each request belongs to.
"""

from __future__ import annotations

from typing import Protocol

import httpx2

TOKEN = "plasmkit-stand-in"
"""The secret of a client that was given none."""

EXTENSION = "plasmkit.calls"
"""The member of `request.extensions` that holds `Channel.calls`."""


class StandIn(Protocol):
    """Known by its method and not its class, as a package may carry its own runtime."""

    def _plasmkit_async(self) -> httpx2.AsyncClient:
        """The same stand-in, for an async client."""


def is_stand_in(http_client: object) -> bool:
    return hasattr(type(http_client), "_plasmkit_async")
