"""What a place that keeps sessions must do."""

from __future__ import annotations

import re
from typing import Protocol

from .._errors import AgentError
from .._state import SessionInfo, SessionState

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


class SessionStore(Protocol):
    async def save(self, state: SessionState) -> None:
        """Stores the state as it is before the first await, and adds one to its revision.

        Raises SessionConflict unless the stored revision is the state's (0: absent).
        """

    async def load(self, id: str) -> SessionState:
        """Raises SessionNotFound, or AgentError if what is stored is damaged or newer."""

    async def list(self) -> list[SessionInfo]:
        """The last to be updated comes first."""

    async def delete(self, id: str) -> bool:
        """Whether there was such a session."""


def check_id(id: str) -> None:
    """Raises AgentError unless `id` can name a file on every system."""
    if not isinstance(id, str) or not _ID.fullmatch(id):
        raise AgentError(
            f"{id!r} cannot be a session id: use up to 128 letters, digits, `.`, `_`"
            " and `-`, starting with a letter or digit"
        )
    if _DEVICE.fullmatch(id):
        raise AgentError(f"{id!r} cannot be a session id: Windows reserves that name")
