"""Keeps the Vercel OIDC token current, for the AI Gateway, Connect and Blob.

The token is kept in `VERCEL_OIDC_TOKEN`, where Vercel's own packages look for it at each
call and from any thread. On Vercel a new one comes with each request. Elsewhere it lasts
twelve hours, and `vercel env pull` writes the next to `.env.local`.
"""

from __future__ import annotations

import base64
import contextlib
import json
import math
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

VARIABLE = "VERCEL_OIDC_TOKEN"
HEADER = "x-vercel-oidc-token"
_MARGIN_SECONDS = 60
_env_files = [Path(".env.local")]


def watch_env_files(paths: Iterable[Path]) -> None:
    """Names the files to look in when the token expires."""
    _env_files[:] = [path.absolute() for path in paths]


def accept_oidc_header(value: str | None) -> None:
    """Takes the token in a request's `HEADER`. Off Vercel anyone could have sent it."""
    on_vercel = os.environ.get("VERCEL")
    if on_vercel and value and value.isascii() and _expiry(value) > time.time():
        # Another project's token would send this one's prompts to its owner's account.
        ours = os.environ.get("VERCEL_PROJECT_ID")
        # Requests overlap, so one with the token before may come after one with the next.
        held = os.environ.get(VARIABLE, "")
        same = _claims(held).get("sub") == _claims(value).get("sub")
        is_older = same and _expiry(value) < _expiry(held) < math.inf
        if not is_older and (not ours or _claims(value).get("project_id") == ours):
            os.environ[VARIABLE] = value


def oidc_token() -> str:
    """The current token, or "". Call it before each use of a service that needs one."""
    token = os.environ.get(VARIABLE, "").strip()
    if _expiry(token) < time.time() + _MARGIN_SECONDS:
        # A token of another project or environment would change whose data is used.
        subject = _claims(token).get("sub")
        found = (it for it in map(_read, _env_files) if _claims(it))
        same = [it for it in found if _claims(it).get("sub") == subject]
        if (newest := max([token, *same], key=_expiry)) != token:
            token = os.environ[VARIABLE] = newest
    return token


def is_expired(token: str) -> bool:
    return _expiry(token) <= time.time()


def _read(path: Path) -> str:
    with contextlib.suppress(ImportError, OSError, ValueError):
        from dotenv import dotenv_values

        values = dotenv_values(path, interpolate=False, encoding="utf-8-sig")
        return (values.get(VARIABLE) or "").strip()
    return ""


def _claims(token: str) -> dict[str, Any]:
    """Not verified: the service that receives the token does that."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return {}
    return claims if isinstance(claims, dict) else {}


def _expiry(token: str) -> float:
    expiry = _claims(token).get("exp")
    return expiry if isinstance(expiry, int | float) else math.inf
