"""Runs a writing plan at most once, despite concurrent callers and crashes.

One caller claims the plan in the database, and logs each write before and after sending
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
from .store.database import StateError
from .store.plans import Plans, Status, StoredPlan

BEAT_SECONDS = 0.5
SILENT_SECONDS = 8.0
"""A claimant is dead after this long without a pulse, by the clock of one who waits."""
WAIT_SECONDS = 45.0
_POLL_SECONDS = 0.1
_MAX_LISTED = 40

Recorder = Callable[[Outcome], dict[str, Any]]
"""Archives an outcome, and gives what a repeated call should return."""


class _Stopped(Exception):
    """No more may be sent. It is not a `PlasmError`, so it ends the run at once."""


class _Log:
    def __init__(self, plans: Plans, plan: StoredPlan) -> None:
        self._plans, self._plan, self._position = plans, plan, 0

    def starting(self, description: str) -> None:
        self._position += 1
        try:
            alive = self._plans.start_write(self._plan, self._position, description)
        except StateError as error:
            raise _Stopped from error
        if not alive:
            raise _Stopped

    def ended(self, fate: str, description: str) -> None:
        try:
            self._plans.end_write(self._plan, self._position, fate, description)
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
    if not plans.move(plan, claimable, status="running", targets=None):
        return None

    def end(outcome: Outcome) -> dict[str, Any]:
        recorded = record(outcome)
        # If it was given up for dead, this account is the better informed.
        plans.move(plan, ("running", "ended"), status="ended", outcome=recorded)
        return recorded

    with _pulse(plans, plan):
        try:
            outcome = run(_Log(plans, plan))
        except _Stopped:
            outcome = _interrupted(plans, plan)
        except BaseException:
            end(_interrupted(plans, plan))
            raise
        return end(outcome)


def await_outcome(plans: Plans, plan: StoredPlan, record: Recorder) -> dict[str, Any]:
    """Waits for a plan that another caller is running. After a time, reports its
    progress.
    """
    started = heard = time.monotonic()
    while plan.outcome is None:
        time.sleep(_POLL_SECONDS)
        pulse, now = plan.pulse, time.monotonic()
        plan = plans.find(plan.session, plan.number) or plan
        if plan.pulse != pulse or plan.outcome is not None:
            heard = now
        elif now - heard > SILENT_SECONDS:
            outcome = _interrupted(plans, plan)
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
        while not done.wait(BEAT_SECONDS):
            with contextlib.suppress(StateError):  # The next write meets it too.
                plans.beat(plan)

    thread = threading.Thread(target=beat, name="plasmkit-pulse", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _interrupted(plans: Plans, plan: StoredPlan) -> Outcome:
    fates = plans.fates(plan)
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
