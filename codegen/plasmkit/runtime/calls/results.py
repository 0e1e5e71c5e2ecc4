"""How a call's rows are built, and how a list's rows are handed over."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from ..decode.records import Record
from ..net.effects import Flow
from ..net.reply import Reply

if TYPE_CHECKING:
    from ..operation import Operation

T = TypeVar("T")


class Builder(Protocol[T]):
    """Makes the caller's kind of row."""

    def build(self, record: Record) -> T: ...

    def direct(
        self, operation: Operation, reply: Reply, variables: Mapping[str, Any]
    ) -> tuple[list[T], dict[str, Any]] | None:
        """A short cut from a reply to its rows and paging marks, or None to go by way
        of records. It gives the same result wherever it gives one."""


class _Records:
    def build(self, record: Record) -> Record:
        return record

    def direct(
        self, operation: Operation, reply: Reply, variables: Mapping[str, Any]
    ) -> None:
        return None


RECORDS: Builder[Record] = _Records()


class Position:
    """Where a list goes on: the paging parameters' values, or the next URL.

    `memory` is what the walk has learnt from earlier pages, and is never sent.
    """

    __slots__ = ("values", "url", "memory")

    def __init__(
        self,
        values: dict[str, Any],
        url: str | None = None,
        memory: dict[str, Any] | None = None,
    ) -> None:
        self.values = values
        self.url = url
        self.memory = memory or {}

    def as_json(self) -> list[Any]:
        """The arguments that make it again."""
        return [self.values, self.url, *([self.memory] if self.memory else [])]


class Batch(Generic[T]):
    """One page of a list. `complete`, if given, fetches the whole of one of its rows,
    which is left to the consumer so that it pays only for the rows that it keeps."""

    __slots__ = ("rows", "reply", "following", "complete")

    def __init__(
        self,
        rows: list[T],
        reply: Reply,
        following: Position | None = None,
        complete: Callable[[Record], Flow[Record]] | None = None,
    ) -> None:
        self.rows = rows
        self.reply = reply
        self.following = following
        self.complete = complete
