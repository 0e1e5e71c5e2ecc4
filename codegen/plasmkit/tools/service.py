"""Wires up a toolbox's store, connections and tools, and dispatches calls by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

from ..values.text import excerpt
from .arguments import (
    ContextArguments,
    DiscoverArguments,
    ProgramArguments,
    RunArguments,
    parse,
)
from .catalog_cache import CatalogCache
from .connections import ApiConnections
from .context import ContextTools, Teacher, fenced, find_session
from .definitions import Approval, ToolError, ToolResult
from .programs import Archive, ArchiveRecord, ProgramTools, archive_records
from .redaction import KnownSecrets
from .state_paths import StatePaths
from .store.backends import open_store
from .store.plans import UNCLAIMED, Plans, Runs, Status
from .store.pruning import prune
from .store.sessions import Sessions, ToolSession, session_ref

_PROSE = ("intent", "reasoning")


class CallContext(NamedTuple):
    """Who calls, the teaching texts they have `seen`, and which plans they may start."""

    tenant: str
    seen: Iterable[str] | None
    claimable: tuple[Status, ...]


class Service:
    """The implementation behind a `Toolbox`, created on its first call."""

    def __init__(
        self,
        library: CatalogCache,
        places: StatePaths,
        name: str,
        options: Mapping[str, Mapping[str, Any]],
        secrets: KnownSecrets,
        *,
        read_only: bool,
        auto_seed: bool,
        symbols: bool,
        archive: Callable[[], Archive | None] = lambda: None,
    ) -> None:
        self._archive = archive
        self._folder, self._name = places.folder, name
        self._apis = ApiConnections(library, options, secrets)
        self.store = store = open_store(places)
        self._sessions, self._runs = Sessions(store, name), Runs(store, name)
        plans = Plans(store)
        self._teacher = Teacher(
            library, self._sessions, plans, places.folder, name, read_only, symbols
        )
        self._context = ContextTools(
            library,
            self._sessions,
            self._teacher,
            read_only=read_only,
            auto_seed=auto_seed,
        )
        self._programs = ProgramTools(
            library, self._teacher, self._apis, plans, self._runs, read_only
        )

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        caller: CallContext,
    ) -> ToolResult:
        # A model may repeat a secret that it was told. These two are only for people to
        # read, but a program must run as it was written.
        hide = self._apis.secrets.hide
        if isinstance(arguments, Mapping):
            arguments = {
                key: hide(given) if key in _PROSE and isinstance(given, str) else given
                for key, given in arguments.items()
            }
        copies: list[ArchiveRecord] = []
        try:
            result = self._dispatch(name, arguments, caller, copies)
        except ToolError as error:
            result = ToolResult(str(error), is_error=True)
        finally:
            # Last, so that a write's outcome is stored before a slow archive is tried.
            archive_records(self._archive(), caller.tenant, copies)
        if result.is_error:
            hide = self._apis.secrets.hide_in_error
        return replace(result, text=hide(result.text))

    def _dispatch(
        self,
        name: str,
        arguments: Mapping[str, Any],
        caller: CallContext,
        copies: list[ArchiveRecord],
    ) -> ToolResult:
        tenant, programs = caller.tenant, self._programs
        match name:
            case "discover_capabilities":
                return self._context.discover(parse(DiscoverArguments, arguments))
            case "plasm_context":
                asked = parse(ContextArguments, arguments)
                return self._context.context(asked, tenant, caller.seen)
            case "plasm":
                given = parse(ProgramArguments, arguments)
                tool = partial(programs.submit, call=given, copies=copies)
                return self._in_session(tenant, given.logical_session_ref, tool)
            case "plasm_run":
                run = parse(RunArguments, arguments)
                tool = partial(
                    programs.run, call=run, claimable=caller.claimable, copies=copies
                )
                return self._in_session(tenant, run.logical_session_ref, tool)
        raise ToolError(f"No tool is called {excerpt(name)}.")

    def approval(
        self, name: str, arguments: Mapping[str, Any], tenant: str
    ) -> Approval | None:
        if name != "plasm_run":
            return None
        try:
            call = parse(RunArguments, arguments)
            session = find_session(self._sessions, tenant, call.logical_session_ref)
            plan = self._programs.hold(session, call)
        except ToolError:
            return None  # The call itself reports it.
        if plan is None:
            return None
        again = partial(self.call, name, dict(arguments))

        def decline() -> ToolResult:
            self._programs.decline(plan)
            return again(CallContext(tenant, None, ()))

        approve = partial(again, CallContext(tenant, None, UNCLAIMED))
        return Approval(plan.review, approve, decline)

    def withdraw(self, arguments: Mapping[str, Any], tenant: str) -> None:
        """Ends the plan of a `plasm_run` call whose approval nobody will answer."""
        with suppress(ToolError):
            call = parse(RunArguments, arguments)
            session = find_session(self._sessions, tenant, call.logical_session_ref)
            self._programs.withdraw(session, call)

    def archived(self, run_id: str, tenant: str) -> dict[str, Any] | None:
        return self._runs.find(tenant, run_id)

    def prune(self, older_than: timedelta) -> dict[str, int]:
        return prune(self.store, self._folder, older_than, self._name)

    def close(self) -> None:
        self._apis.close()
        self.store.close()

    def _in_session(
        self, tenant: str, ref: str, tool: Callable[[ToolSession], ToolResult]
    ) -> ToolResult:
        """If a catalog has changed, the result first says so and teaches its new rows."""
        session = find_session(self._sessions, tenant, ref)
        lesson, ref = self._teacher.refresh(tenant, session), session_ref(session.id)
        try:
            result = tool(lesson.session)
        except ToolError as error:
            result = ToolResult(str(error), is_error=True)
        parts = [lesson.notice, result.text]
        if lesson.new:
            parts.insert(1, f"`{ref}`\n\n{fenced(lesson.new)}")
        return ToolResult(
            "\n\n".join(filter(None, parts)),
            result.is_error,
            {"logical_session_ref": ref, **result.facts},
            teaches=bool(lesson.new),
        )
