"""Which entity a capability's reply is decoded as."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .capabilities import Capability


def gives(capability: Capability) -> str:
    """The entity of its rows, or its own if it gives none."""
    return (capability["result"] or capability)["entity"]


def gives_own(capability: Capability) -> bool:
    """Whether its rows are of the entity that it belongs to."""
    return gives(capability) == capability["entity"]
