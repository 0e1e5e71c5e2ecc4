"""The issues that wait for triage, found with the typed client and no model."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from plasmkit.agent import HandlerContext

if TYPE_CHECKING:
    # This repository commits the client once, at its root. In a copy of the project,
    # import from `.generated.gitea`.
    from generated.gitea import Client, models

LABEL = "needs-triage"


def repository() -> tuple[str, str]:
    match os.environ.get("TRIAGE_REPOSITORY", "").strip().split("/"):
        case [owner, repo] if owner and repo:
            return owner, repo
    raise ValueError("set TRIAGE_REPOSITORY to owner/name")


def client(ctx: HandlerContext) -> Client:
    gitea: Client = ctx.stubs["gitea"]
    return gitea


def waiting(gitea: Client) -> list[models.Issue]:
    """The open issues with no label, or with `LABEL`, oldest first."""
    owner, repo = repository()
    found = []
    for issue in gitea.issue.query(owner=owner, repo=repo, state="open"):
        if not issue.labels or any(label.name == LABEL for label in issue.labels):
            found.append(issue)
    return found[::-1]
