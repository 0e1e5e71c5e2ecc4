"""Runs a writing plan at most once, despite concurrent callers and crashes.

One caller claims the plan in the store, and logs each write before and after sending
it. The others wait for its outcome. If its heartbeat stops, one of them ends the plan
with what the log says. A claimant that then wakes up can start no further write.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from .ledger import Journal
from .results import Outcome
from .store.plans import Plans, Status, StoredPlan
from .store.records import StateError

BEAT_SECONDS = 0.5
SILENT_SECONDS = 8.0
"""A claimant is dead after this long without a pulse, by the clock of one who waits."""
WAIT_SECONDS = 45.0
_POLL_SECONDS = 0.1
_METERED_BEAT_SECONDS, _METERED_POLL_SECONDS = 2.5, 1.0
_MAX_LISTED = 40
_REVIEW_LINES = 150
"""Of a plan that has started, so many lines are kept at each end of the review."""

Recorder = Callable[[Outcome], dict[str, Any]]
"""Archives an outcome, and gives what a repeated call should return."""


class _Stopped(Exception):
    """No more may be sent. It is not a `PlasmError`, so it ends the run at once."""


class _Log:
    """Keeps its own copy of the `fates`, which can be told even if the store is away."""

    def __init__(self, plans: Plans, plan: StoredPlan) -> None:
        self._plans, self._plan = plans, plan
        self.fates: list[tuple[str, str]] = []

    def starting(self, description: str) -> None:
        try:
            alive = self._plans.start_write(self._plan, description)
        except StateError as error:
            raise _Stopped from error
        if not alive:
            raise _Stopped
        self.fates.append(("unknown", description))

    def ended(self, fate: str, description: str) -> None:
        self.fates[-1] = fate, description
        try:
            self._plans.end_write(self._plan, fate, description)
        except StateError as error:
            raise _Stopped from error


def run_once(
    plans: Plans,
    plan: StoredPlan,
    claimable: tuple[Status, ...],
    run: Callable[[Journal], Outcome],
    record: Recorder,
) -> dict[str, Any] | None:
    """Runs the plan if its status is `claimable`, and gives its outcome; otherwise None."""
    # The record is written again for each request, so it must be small from here on.
    review = _abridged(plan.review)
    if not plans.move(plan, claimable, status="running", targets=None, review=review):
        return None

    def end(outcome: Outcome) -> dict[str, Any]:
        try:
            recorded = record(outcome)
            # If it was given up for dead, this account is the better informed.
            plans.move(plan, ("running", "ended"), status="ended", outcome=recorded)
        except StateError as error:
            # A caller who saw only an error would plan the same writes again.
            note = f"This outcome was not stored ({error}). Do not repeat its writes."
            return {"ok": outcome.ok, "text": f"{outcome.text}\n\n{note}"}
        return recorded

    log = _Log(plans, plan)
    with _pulse(plans, plan):
        try:
            outcome = run(log)
        except (_Stopped, StateError):
            outcome = _interrupted(plan, log.fates)
        except BaseException:
            end(_interrupted(plan, log.fates))
            raise
        return end(outcome)


def _abridged(review: str) -> str:
    lines = review.split("\n")
    if (more := len(lines) - 2 * _REVIEW_LINES) > 1:
        note = (
            f"({more} more lines, not kept once the plan began; each write is listed)"
        )
        lines[_REVIEW_LINES:-_REVIEW_LINES] = [note]
    return "\n".join(lines)


def await_outcome(plans: Plans, plan: StoredPlan, record: Recorder) -> dict[str, Any]:
    """Waits for a plan that another caller is running. After a time, reports its
    progress.
    """
    started = heard = time.monotonic()
    while plan.outcome is None:
        time.sleep(_METERED_POLL_SECONDS if plans.metered else _POLL_SECONDS)
        pulse, now = plan.pulse, time.monotonic()
        plan = plans.find(plan.session, plan.number) or plan
        if plan.pulse != pulse or plan.outcome is not None:
            heard = now
        elif now - heard > SILENT_SECONDS:
            outcome = _interrupted(plan, plans.fates(plan))
            if plans.give_up(plan, {"ok": False, "text": outcome.text}):
                recorded = record(outcome)
                plans.amend(plan, {"ok": False, "text": outcome.text}, recorded)
                return recorded
        if now - started > WAIT_SECONDS and plan.outcome is None:
            done = sum(fate == "finished" for fate, _ in plans.fates(plan))
            text = (
                f"`{plan.ref}` is still running; writes finished so far: {done}. Do not"
                " plan it again. Call `plasm_run` with the same ref for its outcome."
            )
            return {"ok": False, "text": text}
    return plan.outcome


@contextlib.contextmanager
def _pulse(plans: Plans, plan: StoredPlan) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_METERED_BEAT_SECONDS if plans.metered else BEAT_SECONDS):
            with contextlib.suppress(StateError):  # The next write meets it too.
                plans.beat(plan)

    thread = threading.Thread(target=beat, name="plasmkit-pulse", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _interrupted(plan: StoredPlan, fates: list[tuple[str, str]]) -> Outcome:
    finished = sum(fate == "finished" for fate, _ in fates)
    unknown = sum(fate == "unknown" for fate, _ in fates)
    message = (
        f"`{plan.ref}` was interrupted, and will not run again."
        f" Writes finished: {finished}. Unknown: {unknown}. No other was made."
    )
    lines = [f"{fate}: {description[:250]}" for fate, description in fates]
    if (hidden := len(lines) - _MAX_LISTED) > 0:
        lines[:hidden] = [f"({hidden} earlier writes are listed in the archive)"]
    parts = [message]
    if lines:
        parts.append("\n".join(["```text", *lines, "```"]))
    if unknown:
        parts.append("Read the API to learn whether the unknown write took effect.")
    rows = [{"fate": fate, "write": description} for fate, description in fates]
    text = "\n\n".join(parts)
    return Outcome(False, text, message, [{"label": "writes", "rows": rows}])
