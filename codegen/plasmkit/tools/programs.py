"""`plasm` and `plasm_run`: store a checked plan, run it, and archive the result."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..catalog.migration import migrate_plan, migrate_types
from ..errors import PlasmError, ProgramError
from ..lang.compiler import compile_or_correct
from ..runtime.program.base64_text import mark_as_text
from ..runtime.secret_references import REFERENCE
from ..values.text import excerpt
from .arguments import ProgramArguments, RunArguments
from .at_most_once import await_outcome, run_once
from .catalog_cache import CatalogCache
from .connections import ApiConnections
from .context import Teacher
from .definitions import ORIGIN, ToolError, ToolResult
from .dry_run import PlanReview
from .execution import failure, run_page, run_plan
from .ledger import Journal
from .redaction import Mask
from .results import STATE_VERSION, Outcome
from .store.plans import UNCLAIMED, Plans, Runs, Status, StoredPlan
from .store.records import StateError, encode
from .store.sessions import ToolSession, read_numbered, session_ref
from .targets import TargetReader

if TYPE_CHECKING:
    from ..ir.plan import Plan


class Archive(Protocol):
    def put(
        self, kind: str, tenant: str, id: str, record: Mapping[str, Any]
    ) -> None: ...


class ArchiveRecord(NamedTuple):
    kind: str
    id: str
    record: dict[str, Any]


def archive_records(
    archive: Archive | None, tenant: str, copies: Iterable[ArchiveRecord]
) -> None:
    """Stores records in the archive. A failure is only logged, as the run has happened."""
    if archive is None:
        return
    for kind, id, record in copies:
        try:
            archive.put(kind, tenant, id, record)
        except Exception as error:
            log = logging.getLogger("plasmkit.archives")
            log.warning("%s was not archived: %s", id, error)


class SessionPages:
    """Stores and loads one session's page handles, and rejects stale ones."""

    def __init__(
        self,
        plans: Plans,
        session: ToolSession,
        library: CatalogCache,
        apis: ApiConnections,
    ) -> None:
        self._plans, self._session, self._library = plans, session, library
        self._apis = apis

    def put(self, state: dict[str, Any]) -> str:
        state = state | {"places": self._apis.places(state["catalogs"])}
        return f"pg{self._plans.add_page(self._session.key, state)}"

    def get(self, handle: str) -> dict[str, Any]:
        number = read_numbered(handle, "pg", self._session.id)
        state = None if number is None else self._plans.page(self._session.key, number)
        if state is None:
            raise LookupError("This session has no such page handle.")
        if changed := self._library.changed(state["catalogs"]):
            raise LookupError(f"This handle is stale: `{changed[0]}` has changed.")
        if moved := self._apis.moved(state["places"]):
            raise LookupError(f"This handle is stale: `{moved[0]}` has a new base URL.")
        if self._apis.secrets.has_lost(encode(state)):
            raise LookupError(f"This handle is stale: {_LOST}.")
        if state.get("version") == STATE_VERSION:
            # An earlier release may have stored these types. The rows have none.
            state["views"] = migrate_types(state["views"], self._library)
            if walk := state["walk"]:
                walk["nodes"] = migrate_types(walk["nodes"], self._library)
        return state

    def writes(self) -> str:
        return self._plans.write_mark(self._session.key)


PLAN_SECONDS = 600
ARCHIVE_VERSION = 1
_AGAIN = "Call `plasm` for a new plan."
_LOST = "it uses a secret that was not stored, and is no longer known"
_READ_ONLY = "These tools are read-only, and this program writes."


class _NoWrites:
    def starting(self, description: str) -> None:
        raise AssertionError("a plan that was stored as a read tried to write")

    def ended(self, fate: str, description: str) -> None:
        raise AssertionError("no write began")


class ProgramTools:
    """Its calls add to `copies` the records that belong in a project's archives."""

    def __init__(
        self,
        library: CatalogCache,
        teacher: Teacher,
        apis: ApiConnections,
        plans: Plans,
        runs: Runs,
        read_only: bool,
    ) -> None:
        self._library, self._teacher, self._apis = library, teacher, apis
        self._plans, self._runs, self._read_only = plans, runs, read_only

    def submit(
        self, session: ToolSession, call: ProgramArguments, copies: list[ArchiveRecord]
    ) -> ToolResult:
        """Runs a program that only reads. For one that writes, shows its targets."""
        scope = self._teacher.scope(session)
        program = self._apis.secrets.reveal_in(call.program)
        try:
            compiled = compile_or_correct(
                program, scope, holes=False, writes=not self._read_only
            )
        except ProgramError as error:
            raise ToolError(f"needs_fix\n{error}") from None
        return self._store(session, call, mark_as_text(compiled), copies)

    def _store(
        self,
        session: ToolSession,
        call: ProgramArguments,
        compiled: Plan,
        copies: list[ArchiveRecord],
    ) -> ToolResult:
        now, pages = time.time(), self._pages(session)
        scope, apis = self._teacher.scope(session), self._apis
        try:
            review = PlanReview(compiled, scope, apis, _moment(now), pages)
        except StateError:
            raise
        except PlasmError as error:
            place = "" if isinstance(error, ProgramError) else "error: "
            raise ToolError(f"needs_fix\n{place}{str(error)[:4000]}") from None
        if review.writes and self._read_only:
            raise ToolError(f"needs_fix\n{_READ_ONLY}")
        targets, unread = None, False
        try:
            if review.writes:
                reader = TargetReader(compiled, apis, _moment(now), pages)
                unread = call.dry_run and reader.sends
                targets = None if unread else reader.read()
            found = review.report(targets)
        except StateError:
            raise
        except PlasmError as error:
            failed = failure(error, review.mask)
            text = f"{failed.text}\n\nNo plan was made, and no write was sent."
            return ToolResult(text, True, failed.facts or {})
        used = {node.get("catalog") for node in compiled["nodes"]}
        hashes = {id: hash for id, hash in session.hashes.items() if id in used}
        if REFERENCE.search(call.program):
            compiled = apis.secrets.seal(compiled)
        plan = self._plans.add(
            session.key,
            program=Mask(apis.opened(hashes)).text(call.program),
            reasoning=call.reasoning,
            compiled=compiled,
            hashes=hashes,
            places=apis.places(hashes),
            writes=review.writes,
            review=found.review,
            created_at=now,
            origin=ORIGIN.get()(),
            targets="unread" if unread else targets and targets.pins,
        )
        plan_id = f"pl{secrets.token_hex(32)}"
        about = self._about(session, plan.ref, hashes, plan, call.reasoning)
        record = {"plan_id": plan_id, **about}
        if found.targets:
            record["targets"] = found.targets
        copies.append(ArchiveRecord("plans", plan_id, record))
        if not (plan.writes or call.dry_run):
            outcome = self._execute(session, plan, _NoWrites())
            told = self._record(
                copies, session, call.reasoning, plan.ref, hashes, plan, outcome
            )
            return _result(told, plan)
        step = "read its targets" if unread else "run it"
        text = f"{found.text}\n\nTo {step}, call `plasm_run` with run_ref `{plan.ref}`."
        return ToolResult(text, facts={"plan_commit_ref": plan.ref})

    def run(
        self,
        session: ToolSession,
        call: RunArguments,
        claimable: tuple[Status, ...],
        copies: list[ArchiveRecord],
    ) -> ToolResult:
        """A plan that writes is started only if its status is one of `claimable`."""
        pages = self._pages(session)
        if (number := read_numbered(call.run_ref, "pg", session.id)) is not None:
            handle = f"pg{number}"
            try:
                hashes = pages.get(handle)["catalogs"]
            except LookupError as error:
                raise ToolError(f"`{handle}`: {error} {_AGAIN}") from None
            outcome = run_page(handle, self._apis, pages)
            told = self._record(
                copies, session, call.reasoning, handle, hashes, None, outcome
            )
            return _result(told)

        plan = self._plan(session, call.run_ref)
        if plan.targets == "unread":
            # Nobody has seen its rows. The new ref keeps a repeated call from writing.
            again = ProgramArguments(
                logical_session_ref=call.logical_session_ref,
                program=plan.program,
                reasoning=call.reasoning or plan.reasoning,
            )
            compiled = self._apis.secrets.reveal_in(plan.compiled)
            shown = self._store(session, again, compiled, copies)
            text = f"Nothing was written: the dry run `{plan.ref}` showed no targets."
            return ToolResult(f"{text}\n\n{shown.text}", True, shown.facts)
        record = partial(
            self._record, copies, session, call.reasoning, plan.ref, plan.hashes, plan
        )
        run = partial(self._execute, session, plan)
        if not plan.writes:
            return _result(record(run(_NoWrites())), plan)
        own = run_once(self._plans, plan, claimable, run, record)
        if own is not None:
            return _result(own, plan)
        if (plan := self._plan(session, call.run_ref)).status in UNCLAIMED:
            raise ToolError(f"`{plan.ref}` writes, and nobody has approved it yet.")
        return _result(await_outcome(self._plans, plan, record), plan)

    def hold(self, session: ToolSession, call: RunArguments) -> StoredPlan | None:
        """The plan that this call would start, if it writes. It then does not expire."""
        plan = self._plan(session, call.run_ref)
        starts = plan.writes and plan.targets != "unread"
        held = starts and self._plans.move(plan, UNCLAIMED, status="waiting")
        return plan if held else None

    def decline(self, plan: StoredPlan) -> None:
        text = f"The person declined `{plan.ref}`. Nothing was sent."
        outcome = {"ok": False, "text": text, "ended": "declined"}
        self._plans.move(plan, UNCLAIMED, status="ended", outcome=outcome, targets=None)

    def withdraw(self, session: ToolSession, call: RunArguments) -> None:
        """Ends a waiting plan whose question can no longer be answered."""
        number = read_numbered(call.run_ref, "pc", session.id)
        if number is None or (plan := self._plans.find(session.key, number)) is None:
            return
        text = f"`{plan.ref}` was cancelled while it waited. Nothing was sent. {_AGAIN}"
        outcome = {"ok": False, "text": text, "ended": "cancelled"}
        ended = {"status": "ended", "outcome": outcome, "targets": None}
        self._plans.move(plan, ("waiting", "abandoned"), **ended)

    def _execute(
        self, session: ToolSession, plan: StoredPlan, journal: Journal
    ) -> Outcome:
        now = _moment(plan.created_at)  # Relative dates are those that the plan showed.
        reveal = self._apis.secrets.reveal_in
        compiled = migrate_plan(reveal(plan.compiled), self._library)
        assert plan.targets != "unread"
        pages = self._pages(session)
        return run_plan(compiled, self._apis, now, journal, pages, reveal(plan.targets))

    def _plan(self, session: ToolSession, ref: str) -> StoredPlan:
        """A plan that may be run, or whose outcome may be told."""
        number = read_numbered(ref, "pc", session.id)
        plan = None if number is None else self._plans.find(session.key, number)
        if plan is None:
            raise ToolError(f"Unknown run_ref {excerpt(ref)} in this session. {_AGAIN}")
        if plan.status in ("running", "ended"):
            return plan
        if plan.writes and self._read_only:
            raise ToolError(_READ_ONLY)
        if plan.status == "stale" or self._library.changed(plan.hashes):
            raise ToolError(f"`{plan.ref}` is stale: its catalog has changed. {_AGAIN}")
        if moved := self._apis.moved(plan.places):
            cause = f"`{moved[0]}` has a new base URL"
            raise ToolError(f"`{plan.ref}` is stale: {cause}. {_AGAIN}")
        if self._apis.secrets.has_lost(encode([plan.compiled, plan.targets])):
            text = f"`{plan.ref}` is stale: {_LOST}. {_AGAIN}"
            outcome = {"ok": False, "text": text, "ended": "stale"}
            self._plans.move(
                plan, ("waiting",), status="ended", outcome=outcome, targets=None
            )
            raise ToolError(text)
        if plan.status == "ready" and time.time() - plan.created_at > PLAN_SECONDS:
            minutes = PLAN_SECONDS // 60
            raise ToolError(f"`{plan.ref}` expired after {minutes} minutes. {_AGAIN}")
        return plan

    def _pages(self, session: ToolSession) -> SessionPages:
        return SessionPages(self._plans, session, self._library, self._apis)

    def _record(
        self,
        copies: list[ArchiveRecord],
        session: ToolSession,
        reasoning: str | None,
        ref: str,
        hashes: dict[str, str],
        plan: StoredPlan | None,
        outcome: Outcome,
    ) -> dict[str, Any]:
        run_id = f"pr{secrets.token_hex(8)}"
        record = {
            **self._about(session, ref, hashes, plan, reasoning),
            "run_id": run_id,
            "ok": outcome.ok,
            "message": outcome.message,
            "results": outcome.results,
        }
        self._runs.add(session, record)
        copies.append(ArchiveRecord("runs", run_id, record))
        # The id comes first, since the last line is where a page handle goes.
        of_plan = f" of `{ref}`" if plan else ""
        text = f"run `{run_id}`{of_plan}\n\n{outcome.text}"
        told = {"ok": outcome.ok, "text": text, "run_id": run_id}
        if not outcome.ok:
            told["message"] = outcome.message
        return {**told, "facts": outcome.facts} if outcome.facts else told

    def _about(
        self,
        session: ToolSession,
        ref: str,
        hashes: dict[str, str],
        plan: StoredPlan | None,
        reasoning: str | None,
    ) -> dict[str, Any]:
        """What the records of a plan and of its runs have in common."""
        first = next(iter(hashes), None)
        # A model may repeat a secret that it was told.
        mask, origin = Mask(self._apis.opened(hashes)), ORIGIN.get()()
        return {
            "version": ARCHIVE_VERSION,
            "plan_commit_ref": ref,
            "entry_id": first,
            "catalog_cgs_hash": first and hashes[first],
            "catalogs": hashes,
            "logical_session_ref": session_ref(session.id),
            "intent": mask.value(session.intent),
            "program": plan and mask.value(plan.program),
            "comp_json": plan and mask.value(plan.compiled),
            "reasoning": mask.value(reasoning),
            "archived_at": datetime.now(UTC).isoformat(),
            **({"origin": origin} if origin else {}),
        }


def _result(outcome: dict[str, Any], plan: StoredPlan | None = None) -> ToolResult:
    facts = {"run_id": outcome.get("run_id"), "plan_commit_ref": plan and plan.ref}
    known = {name: fact for name, fact in facts.items() if isinstance(fact, str)}
    known |= outcome.get("facts", {})
    return ToolResult(outcome["text"], not outcome["ok"], known)


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
