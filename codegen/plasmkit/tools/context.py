"""`discover_capabilities` and `plasm_context`: choose entities, and teach them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID, uuid4

from ..teach import table
from ..teach.discovery.index import Index
from ..teach.discovery.picker import discover, pick, summary, with_requirements
from ..teach.symbols import assign, scope_for
from ..values.text import excerpt
from .arguments import ContextArguments, DiscoverArguments, Seed
from .catalog_cache import CatalogCache
from .definitions import ToolError, ToolResult
from .store.plans import Plans
from .store.sessions import (
    Sessions,
    ToolSession,
    read_session,
    session_id_for,
    session_ref,
    tsv_path,
    write_tsv,
)

if TYPE_CHECKING:
    from ..lang.scope import EntityId, Scope


class TableUpdate(NamedTuple):
    """The result of teaching: the `new` lines, and the `changed` catalogs that were
    retired.
    """

    session: ToolSession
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
    """Keeps each session's teaching table and symbols up to date with the catalogs."""

    def __init__(
        self,
        library: CatalogCache,
        sessions: Sessions,
        plans: Plans,
        folder: Path,
        name: str,
        read_only: bool,
        symbols: bool,
    ) -> None:
        self._symbols = symbols
        self._library, self._sessions, self._plans = library, sessions, plans
        self._folder, self._name, self._read_only = folder, name, read_only

    def teach(
        self, tenant: str, id: UUID, intent: str, seeds: Collection[EntityId]
    ) -> TableUpdate:
        """Adds seeds to a session, and brings its table up to date with the catalogs."""
        library = self._library

        def update(session: ToolSession) -> TableUpdate:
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
            return TableUpdate(session, new, changed)

        done = self._sessions.edit(tenant, id, intent, update)
        write_tsv(tsv_path(self._folder, self._name, str(id)), done.session.lines)
        if done.changed:
            self._plans.retire(done.session.key, done.changed)
        return done

    def lines(self, session: ToolSession, entities: Collection[EntityId]) -> list[str]:
        """The whole table for some of a session's entities."""
        rows = table.rows(
            session.symbols,
            self._library,
            entities,
            read_only=self._read_only,
            symbols=self._symbols,
        )
        return [row.line for row in rows]

    def _changed(self, session: ToolSession) -> list[str]:
        """A catalog that is not loaded may be another host's, on the same state."""
        return [
            api for api in self._library.changed(session.hashes) if api in self._library
        ]

    def refresh(self, tenant: str, session: ToolSession) -> TableUpdate:
        """Teaches a session again if its catalogs are not those that it was taught."""
        in_use = {api for api, _ in self.exposed(session)}
        if in_use <= session.hashes.keys() and not self._changed(session):
            return TableUpdate(session, [], [])
        return self.teach(tenant, session.id, session.intent, ())

    def exposed(self, session: ToolSession) -> list[EntityId]:
        """Its seeds, less any that the catalogs have lost."""
        library = self._library
        return [
            (api, entity)
            for api, entity in session.seeds
            if api in library and entity in library[api]["entities"]
        ]

    def scope(self, session: ToolSession) -> Scope:
        exposed = self.exposed(session)
        return scope_for(session.symbols, self._library, exposed, symbols=self._symbols)

    def recap(self, session: ToolSession) -> str:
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


def find_session(sessions: Sessions, tenant: str, ref: str) -> ToolSession:
    """The tenant's session with this ref. Another tenant's is reported as unknown."""
    id = read_session(ref)
    if id is None or (session := sessions.find(tenant, id)) is None:
        advice = "Call `plasm_context`, and use the ref on its first line."
        raise ToolError(f"Unknown session {excerpt(ref)}. {advice}")
    return session


class ContextTools:
    def __init__(
        self,
        library: CatalogCache,
        sessions: Sessions,
        teacher: Teacher,
        *,
        read_only: bool,
        auto_seed: bool,
    ) -> None:
        self._library, self._sessions, self._teacher = library, sessions, teacher
        self._read_only, self._auto_seed = read_only, auto_seed

    @cached_property
    def _index(self) -> Index:
        return Index(self._library.values(), read_only=self._read_only)

    def discover(self, call: DiscoverArguments) -> ToolResult:
        return ToolResult(discover(self._index, call.intent))

    def context(
        self, call: ContextArguments, tenant: str, seen: Iterable[str] | None
    ) -> ToolResult:
        id, session = self._session(call, tenant)
        exposed = self._teacher.exposed(session) if session else []
        seeds = _resolve_seeds(
            self._library, call.seeds, call.ranked_capabilities, exposed
        )
        by_ref = session is not None and call.logical_session_ref is not None
        if call.routing_ref is not None or call.clarify_choice is not None:
            seeds += with_requirements(self._index, [self._choice(call, tenant)])
        elif not seeds and self._auto_seed:
            outcome, entities = pick(self._index, call.intent, exposed)
            if outcome == "clarify":
                return self._question(tenant, entities)
            if outcome == "hard_miss":
                lead = "Nothing fits that intent. Reword it, or pass `seeds`."
                preview = discover(self._index, call.intent)
                return ToolResult(f"hard_miss: {lead}\n\n{preview}")
            if outcome == "ready":
                seeds = with_requirements(self._index, entities)
        elif not seeds and not by_ref:
            raise ToolError(
                "`seeds` is required: a list of `{api, entity}`."
                " `discover_capabilities` finds them."
            )
        lesson = self._teacher.teach(tenant, id, call.intent, seeds)
        return self._result(lesson, self._lacking(lesson, seeds, seen, by_ref))

    def _session(
        self, call: ContextArguments, tenant: str
    ) -> tuple[UUID, ToolSession | None]:
        if call.session_mode == "new":
            return uuid4(), None
        if call.logical_session_ref is not None:
            session = find_session(self._sessions, tenant, call.logical_session_ref)
            return session.id, session
        id = session_id_for(tenant, call.intent)
        return id, self._sessions.find(tenant, id)

    def _lacking(
        self,
        lesson: TableUpdate,
        seeds: list[EntityId],
        seen: Iterable[str] | None,
        by_ref: bool,
    ) -> list[str]:
        """The table lines to send.

        A repeated intent does not prove that the model saw the table: another
        conversation may have had the same intent.
        """
        session = lesson.session
        if seen is not None:
            ref = session_ref(session.id)
            had = {line for text in seen if ref in text for line in text.split("\n")}
            return [line for line in session.lines if line not in had]
        if by_ref:
            return lesson.new
        if not lesson.new:
            return session.lines
        needed = {*lesson.new, *self._teacher.lines(session, seeds)}
        return [line for line in session.lines if line in needed]

    def _result(self, lesson: TableUpdate, lines: list[str]) -> ToolResult:
        session = lesson.session
        ref = session_ref(session.id)
        parts = [f"`{ref}`", lesson.notice, fenced(lines) if lines else ""]
        if len(lines) < len(session.lines):
            lead = "The rest was taught earlier" if lines else "Nothing new"
            parts.append(f"{lead}: {self._teacher.recap(session)}.")
        text = "\n\n".join(filter(None, parts))
        return ToolResult(text, False, {"logical_session_ref": ref}, bool(lines))

    def _question(self, tenant: str, choices: list[EntityId]) -> ToolResult:
        ref = self._sessions.offer(tenant, choices)
        lines = [
            f"{number}. {api}:{entity} · {summary(self._index, (api, entity))}"
            for number, (api, entity) in enumerate(choices, 1)
        ]
        advice = (
            f"Call `plasm_context` again with routing_ref `{ref}` and a"
            " `clarify_choice`: a number, or `api:Entity`."
        )
        return ToolResult("\n".join(["clarify: which is meant?", *lines, advice]))

    def _choice(self, call: ContextArguments, tenant: str) -> EntityId:
        if call.routing_ref is None or call.clarify_choice is None:
            raise ToolError("`routing_ref` and `clarify_choice` go together.")
        choices = self._sessions.offered(tenant, call.routing_ref.strip("`"))
        if choices is None:
            advice = "Call again with the intent alone."
            raise ToolError(
                f"Unknown routing_ref {excerpt(call.routing_ref)}. {advice}"
            )
        for number, (api, entity) in enumerate(choices, 1):
            if str(call.clarify_choice) in (str(number), f"{api}:{entity}"):
                seed = Seed(api=api, entity=entity)
                return _resolve_seeds(self._library, [seed], [], ())[0]
        names = ", ".join(f"`{api}:{entity}`" for api, entity in choices)
        raise ToolError(f"`clarify_choice` is 1 to {len(choices)}, or one of {names}.")


def _resolve_seeds(
    library: CatalogCache,
    seeds: list[Seed],
    capabilities: list[str],
    exposed: Collection[EntityId],
) -> list[EntityId]:
    """The seeds and the owners of the capabilities, or a `ToolError` for every bad name.

    A capability is looked for first in the catalogs that are in use.
    """
    found: list[EntityId] = []
    problems = []
    asked: list[Seed | str] = [*seeds, *capabilities]
    for wanted in asked:
        try:
            if isinstance(wanted, Seed):
                found.append(_entity(library, wanted))
            else:
                in_use = {catalog for catalog, _ in (*found, *exposed)}
                found += _owners(library, wanted, in_use)
        except ToolError as mistake:
            problems.append(str(mistake))
    if problems:
        raise ToolError("\n".join([*dict.fromkeys(problems), "Nothing was taught."]))
    return found


def _entity(library: CatalogCache, seed: Seed) -> EntityId:
    if seed.api not in library:
        raise _unknown("No api is called", seed.api, library)
    entities = library[seed.api]["entities"]
    if seed.entity in entities:
        return seed.api, seed.entity
    aliased = [n for n, entity in entities.items() if seed.entity in entity["aliases"]]
    if len(aliased) != 1:
        raise _unknown(f"`{seed.api}` has no entity", seed.entity, aliased or entities)
    return seed.api, aliased[0]


def _owners(library: CatalogCache, name: str, in_use: set[str]) -> list[EntityId]:
    api, _, short = name.rpartition(":")
    likely = [id for id in library if id in in_use]
    if api in library:
        name, likely = short, [api]
    for ids in likely, likely if api in library else list(library):
        owners = [
            (id, capability["entity"])
            for id in ids
            if (capability := library[id]["capabilities"].get(name))
        ]
        if len(owners) > 1 and ids is not likely:
            choices = ", ".join(f"`{id}:{name}`" for id, _ in owners)
            raise ToolError(
                f"Several apis have that capability; write one of {choices}."
            )
        if owners:
            return owners
    known = (n for id in likely or library for n in library[id]["capabilities"])
    raise _unknown("No capability is called", name, known)


def _unknown(lead: str, name: str, known: Iterable[str]) -> ToolError:
    folded = {each.casefold(): each for each in known}
    near = get_close_matches(name.casefold()[:100], folded, n=3, cutoff=0)
    names = ", ".join(f"`{folded[each]}`" for each in near) or "none"
    return ToolError(f"{lead} {excerpt(name)}. Nearest: {names}.")
