"""References that stand for secrets which an agent may use but must not store."""

from __future__ import annotations

import hashlib
import os
import re
import threading
from collections.abc import Iterable
from functools import cached_property

REFERENCE = re.compile(r"\[secret:([0-9a-f]{24})(:number)?\]")
MAX_REMEMBERED = 100_000


def as_number(hidden: str) -> str:
    """Marks the reference that replaced a whole number, so that it keeps its type."""
    return f"{hidden[:-1]}:number]" if REFERENCE.fullmatch(hidden) else hidden


class SecretVault:
    """Gives each secret a reference, and the secret back for it. Threads may share it.

    A `listed` secret has the same reference in every process. Any other is known only
    to this vault, until `MAX_REMEMBERED` newer ones have come.
    """

    def __init__(self, listed: Iterable[str]) -> None:
        self._listed = frozenset(listed)
        self._key = os.urandom(32)
        self._found: dict[str, str] = {}
        self._lock = threading.Lock()

    def reference(self, secret: str) -> str:
        if secret in self._listed:
            return f"[secret:{self._listed_ids[secret]}]"
        data = secret.encode(errors="surrogatepass")
        id = hashlib.blake2b(data, key=self._key, digest_size=12).hexdigest()
        with self._lock:
            self._found.pop(id, None)
            self._found[id] = secret
            if len(self._found) > MAX_REMEMBERED:
                del self._found[next(iter(self._found))]
        return f"[secret:{id}]"

    def secret(self, id: str) -> str | None:
        with self._lock:
            if id in self._found:
                return self._found[id]
        return next((k for k, its in self._listed_ids.items() if its == id), None)

    @cached_property
    def _listed_ids(self) -> dict[str, str]:
        # These are stored, so they are as slow to guess from as a password's hash.
        return {
            secret: hashlib.scrypt(
                secret.encode(errors="surrogatepass"),
                salt=b"plasmkit secret reference",
                n=2**14,
                r=8,
                p=1,
                dklen=12,
            ).hex()
            for secret in self._listed
        }
