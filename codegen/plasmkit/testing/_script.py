"""What a test has set, and what it can look at afterwards."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import httpx2

if TYPE_CHECKING:
    from ._rows import Given


@dataclass(frozen=True)
class Call:
    """One request that the stand-in received."""

    capability: str
    """The capability's name in the catalog, such as `issue_create`."""

    arguments: Mapping[str, Any]
    """The key's parts and the arguments that were given, by their names in the catalog
    and as they are sent: a date is text or a number, and a row is its id."""

    request: httpx2.Request


@dataclass
class Failure:
    """`answer` gives the reply, or raises. `left` is None for a failure without end."""

    answer: Callable[[httpx2.Request], httpx2.Response]
    left: int | None


class Script:
    """Safe to share between threads. Both tables are keyed by capability."""

    def __init__(self) -> None:
        self.rows: dict[str, list[Given]] = {}
        self.failures: dict[str, Failure] = {}
        self._created: Counter[str] = Counter()
        self._lock = threading.Lock()

    def is_set(self, capability: str) -> bool:
        return capability in self.rows or capability in self.failures

    def take_failure(self, capability: str) -> Failure | None:
        with self._lock:
            failure = self.failures.get(capability)
            if failure is not None and failure.left is not None:
                failure.left -= 1
                if not failure.left:
                    del self.failures[capability]
            return failure

    def new_number(self, entity: str) -> int:
        """The number of a row that is created, well clear of those that lists give."""
        with self._lock:
            self._created[entity] += 1
            return 100 + self._created[entity]

    def clear(self) -> None:
        with self._lock:
            self.rows.clear()
            self.failures.clear()
            self._created.clear()
