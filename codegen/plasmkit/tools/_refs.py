"""The names by which a model refers to sessions, plans and pages."""

from __future__ import annotations

import base64
import hashlib
import re
from uuid import UUID

_SESSION = re.compile(r"l_([\w-]{22})", re.ASCII)
_NUMBERED = re.compile(r"(?:(l_[\w-]{22})_)?(pc|pg)(0|[1-9]\d{0,8})", re.ASCII)


def session_id(tenant: str, intent: str) -> UUID:
    """The same for the same intent, so a model that repeats itself finds its session."""
    named = f"{tenant}\0{intent.strip()}".encode(errors="surrogatepass")
    return UUID(bytes=hashlib.sha256(named).digest()[:16], version=5)


def session_ref(id: UUID) -> str:
    return "l_" + base64.urlsafe_b64encode(id.bytes).decode().rstrip("=")


def read_session(ref: str) -> UUID | None:
    if (match := _SESSION.fullmatch(ref.strip("`"))) is None:
        return None
    return UUID(bytes=base64.urlsafe_b64decode(match[1] + "=="))


def read_numbered(ref: str, kind: str, session: UUID) -> int | None:
    """The number of a `pc` or `pg` ref, unless it names another session."""
    match = _NUMBERED.fullmatch(ref.strip("`"))
    if match and match[2] == kind and match[1] in (None, session_ref(session)):
        return int(match[3])
    return None
