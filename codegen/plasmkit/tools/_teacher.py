"""Growing a session's teaching table, and telling the model the rows that it lacks."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from ..teach import table
from ..teach.symbols import assign, scope_for
from ._library import Library
from ._store.plans import Plans
from ._store.sessions import Session, Sessions
from ._store.tsv import tsv_path, write_tsv

if TYPE_CHECKING:
    from ..lang.scope import EntityId, Scope


class Lesson(NamedTuple):
    """`new` is the lines that it added to the session's table. `changed` is the catalogs
    whose symbols it retired."""

    session: Session
    new: list[str]
    changed: list[str]

    @property
    def notice(self) -> str:
        if not self.changed:
            return ""
        names = ", ".join(f"`{id}`" for id in self.changed)
        return (
            f"Changed since it was taught: {names}. Its earlier symbols, plans and page"
            " handles are retired; use only the new rows."
        )


def fenced(lines: Iterable[str]) -> str:
    return "\n".join(["```tsv", table.HEADER, *lines, "```"])


class Teacher:
    def __init__(
        self,
        library: Library,
        sessions: Sessions,
        plans: Plans,
        folder: Path,
        name: str,
        read_only: bool,
    ) -> None:
        self._library, self._sessions, self._plans = library, sessions, plans
        self._folder, self._name, self._read_only = folder, name, read_only

    def teach(
        self, tenant: str, id: UUID, intent: str, seeds: Collection[EntityId]
    ) -> Lesson:
        """Adds seeds to a session, and brings its table up to date with the catalogs."""
        library = self._library
        with self._sessions.editing(tenant, id, intent) as session:
            changed = self._changed(session)
            before = {e for e in session.seeds if e[0] in session.hashes}
            session.seeds = sorted({*session.seeds, *seeds})
            exposed = self.exposed(session)
            session.symbols += assign(session.symbols, library, exposed)
            lines, old = self.lines(session, exposed), set(session.lines)
            new = [line for line in lines if line not in old]
            session.lines = lines
            session.hashes = {
                api: h for api, h in session.hashes.items() if api not in changed
            } | {api: library[api]["hash"] for api, _ in exposed}
            if new:
                added = [e for e in exposed if e not in before or e[0] in changed]
                session.waves.append(_wave(added, new))
            write_tsv(tsv_path(self._folder, self._name, str(id)), lines)
        if changed:
            self._plans.retire(session.key, changed)
        return Lesson(session, new, changed)

    def lines(self, session: Session, entities: Collection[EntityId]) -> list[str]:
        """The whole table for some of a session's entities."""
        rows = table.rows(
            session.symbols, self._library, entities, read_only=self._read_only
        )
        return [row.line for row in rows]

    def _changed(self, session: Session) -> list[str]:
        """A catalog that is not loaded may be another host's, on the same state."""
        return [
            api for api in self._library.changed(session.hashes) if api in self._library
        ]

    def refresh(self, tenant: str, session: Session) -> Lesson:
        """Teaches a session again if its catalogs are not those that it was taught."""
        in_use = {api for api, _ in self.exposed(session)}
        if in_use <= session.hashes.keys() and not self._changed(session):
            return Lesson(session, [], [])
        return self.teach(tenant, session.id, session.intent, ())

    def exposed(self, session: Session) -> list[EntityId]:
        """Its seeds, less any that the catalogs have lost."""
        library = self._library
        return [
            (api, entity)
            for api, entity in session.seeds
            if api in library and entity in library[api]["entities"]
        ]

    def scope(self, session: Session) -> Scope:
        return scope_for(session.symbols, self._library, self.exposed(session))

    def recap(self, session: Session) -> str:
        """Such as `e1=Book, e2=Loan`."""
        scope = self.scope(session)
        several = len(scope.catalogs) > 1
        return ", ".join(
            f"{symbol}={f'{api}:' * several}{entity}"
            for symbol, (api, entity) in scope.entity_symbols.items()
            if scope.exposes((api, entity))
        )


def _wave(entities: list[EntityId], lines: list[str]) -> dict[str, object]:
    return {
        "entities": entities,
        "tsv": "\n".join(lines),
        "at": datetime.now(UTC).isoformat(),
    }
