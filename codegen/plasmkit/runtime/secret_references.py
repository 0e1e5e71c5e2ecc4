"""References that stand for secrets which an agent may use but must not store."""

from __future__ import annotations

import hashlib
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property

REFERENCE = re.compile(r"\[secret:([0-9a-f]{24})(:number)?\]")
CUT_REFERENCE = re.compile(r"\[secret:[0-9a-f]{1,24}(?::[a-z]{0,6})?(?=…|\.\.\.|\Z)")
"""What is left of one at the end of an excerpt."""
MAX_REMEMBERED = 100_000

_session = ContextVar("session", default="")


@contextmanager
def references_of(session: str) -> Iterator[None]:
    """References that are made in here work only in this session, so quoting one in
    another reveals nothing. Those made outside any, as for instructions, work in all.
    """
    token = _session.set(session)
    try:
        yield
    finally:
        _session.reset(token)


def mark_as_number(hidden: str) -> str:
    """Marks the references in a number's text, so that it gets its type back."""
    return REFERENCE.sub(r"[secret:\1:number]", hidden)


class SecretVault:
    """Gives each secret a reference, and the secret back for it. Threads may share it.

    A `listed` secret has the same reference in every process. Any other is known only
    to this vault, until `MAX_REMEMBERED` newer ones have come.
    """

    def __init__(self, listed: Iterable[str]) -> None:
        self._listed = frozenset(listed)
        self._key = os.urandom(32)
        self._found: dict[str, tuple[str, str]] = {}
        self._lock = threading.Lock()

    def reference(self, secret: str) -> str:
        session = _session.get()
        if secret in self._listed:
            return f"[secret:{_id(self._listed_keys[secret], session)}]"
        id = _id(self._key, session, secret)
        with self._lock:
            self._found.pop(id, None)
            self._found[id] = session, secret
            if len(self._found) > MAX_REMEMBERED:
                del self._found[next(iter(self._found))]
        return f"[secret:{id}]"

    def secret(self, id: str) -> str | None:
        sessions = _session.get(), ""
        with self._lock:
            if found := self._found.get(id):
                return found[1] if found[0] in sessions else None
        for secret, key in self._listed_keys.items():
            if any(_id(key, each) == id for each in sessions):
                return secret
        return None

    @cached_property
    def _listed_keys(self) -> dict[str, bytes]:
        # Their references are stored, so must be as slow to guess from as a password's hash.
        return {
            secret: hashlib.scrypt(
                secret.encode(errors="surrogatepass"),
                salt=b"plasmkit secret reference",
                n=2**14,
                r=8,
                p=1,
                dklen=32,
            )
            for secret in self._listed
        }


def _id(key: bytes, *texts: str) -> str:
    data = "\0".join(texts).encode(errors="surrogatepass")
    return hashlib.blake2b(data, key=key, digest_size=12).hexdigest()
