"""One session's page handles."""

from __future__ import annotations

from typing import Any

from . import _refs
from ._library import Library
from ._store.plans import Plans
from ._store.sessions import Session


class SessionPages:
    def __init__(self, plans: Plans, session: Session, library: Library) -> None:
        self._plans, self._session, self._library = plans, session, library

    def put(self, state: dict[str, Any]) -> str:
        return f"pg{self._plans.add_page(self._session.key, state)}"

    def get(self, handle: str) -> dict[str, Any]:
        number = _refs.read_numbered(handle, "pg", self._session.id)
        state = None if number is None else self._plans.page(self._session.key, number)
        if state is None:
            raise LookupError("This session has no such page handle.")
        if changed := self._library.changed(state["catalogs"]):
            raise LookupError(f"This handle is stale: `{changed[0]}` has changed.")
        return state
