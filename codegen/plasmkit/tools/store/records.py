"""The compare-and-set interface that all stored state is written against.

A record is a JSON value under a key. Each write gives it a version that it never had
before, even if it was deleted in between. No operation spans two records.
"""

from __future__ import annotations

import hashlib
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...errors import PlasmError
from ...values.documents import dumps

_CONTENTION_SECONDS = 60


class StateError(PlasmError):
    """The store cannot be reached or used. A write that raises it may have been made."""


class Versioned(NamedTuple):
    value: Any
    version: str


class RecordStore(ABC):
    """Methods block, and any thread may call them.

    A key is ASCII letters, digits, `_` and `-`, in parts that `/` separates. A read by
    key sees every finished write. A listing may lag, so no claim may depend on one.
    """

    metered = False
    """Whether each operation is billed, so that callers should poll and beat slowly."""

    @abstractmethod
    def get(self, key: str) -> Versioned | None: ...

    @abstractmethod
    def put(self, key: str, value: Any, version: str | None = None) -> str | None:
        """Replaces the record if it is at `version`, or with none, creates it.

        Returns the new version, or None if someone else wrote first.
        """

    @abstractmethod
    def delete(self, key: str, version: str) -> bool:
        """Deletes the record if it is at `version`. False if it is at another."""

    @abstractmethod
    def discard(self, keys: Sequence[str]) -> None:
        """Deletes records whatever their versions."""

    @abstractmethod
    def keys(self, prefix: str, limit: int | None = None) -> list[str]:
        """The first keys that start with `prefix`, in ASCII order."""

    @abstractmethod
    def compact(self) -> None:
        """Gives the space of deleted records back, and with it their text."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def get_many(self, keys: Sequence[str]) -> dict[str, Versioned]:
        """Those of the records that exist, in the order of `keys`."""

    def read(self, key: str) -> Any:
        """The record's value, or None."""
        found = self.get(key)
        return None if found is None else found.value

    def update(
        self, key: str, change: Callable[[Any], Any], known: Versioned | None = None
    ) -> Versioned | None:
        """Writes `change(value)`, and starts again if someone else wrote first.

        `change` gets None for a missing record, must not alter its argument, and returns
        None to write nothing, which is then the result. `known`, a recent copy of the
        record, saves the first read.
        """
        deadline, pause = time.monotonic() + _CONTENTION_SECONDS, 0.002
        while time.monotonic() < deadline:
            old = known or self.get(key)
            value = change(old.value if old else None)
            if value is not None:
                if version := self.put(key, value, old.version if old else None):
                    return Versioned(value, version)
            elif known is None:
                return None
            if known is None:
                time.sleep(random.uniform(0, pause))
                pause = min(2 * pause, 0.5)
            known = None
        raise StateError(f"cannot write {key}: others keep changing it")


def encode(value: Any) -> str:
    """ASCII, since text from a model or an API may hold a NUL or half a surrogate pair.

    A model's arguments may also hold `NaN` or an infinity, which is read back as text.
    """
    return dumps(value, ensure_ascii=True, allow_nan=True, separators=(",", ":"))


def key_part(text: str) -> str:
    """A part of a key that stands for any text, such as a tenant's name."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
