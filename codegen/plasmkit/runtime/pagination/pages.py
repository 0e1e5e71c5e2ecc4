"""A list's pages: their positions, their rows, and how those rows are built."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Generic, Protocol, TypeVar

from ...errors import DecodeError
from ..decode.records import Record
from ..http.effects import Flow
from ..http.messages import Reply, RequestSpec

T = TypeVar("T")

ROW_ID = ""
"""In place of a field's name: a row's id, for an entity that has it elsewhere."""


class Builder(Protocol[T]):
    """Makes the caller's kind of row."""

    def build(self, record: Record, reply: Reply | None = None) -> T: ...

    def build_all(self, records: list[Record], reply: Reply | None = None) -> list[T]:
        return [self.build(record, reply) for record in records]

    def direct(
        self, operation: Any, reply: Reply, variables: Mapping[str, Any]
    ) -> tuple[list[T], Any] | None:
        """A short cut from a reply to its rows and the JSON around them, or None to go by
        way of records. It gives the same result wherever it gives one."""

    def column(self, rows: list[T], field: str) -> list[Any]:
        """Each row's value of a field or its `ROW_ID`, or None where it has none."""


class RecordBuilder:
    """Leaves rows as records."""

    def build(self, record: Record, reply: Reply | None = None) -> Record:
        return record

    def build_all(
        self, records: list[Record], reply: Reply | None = None
    ) -> list[Record]:
        return records

    def direct(
        self, operation: Any, reply: Reply, variables: Mapping[str, Any]
    ) -> tuple[list[Record], Any] | None:
        return None

    def column(self, rows: list[Record], field: str) -> list[Any]:
        return [r.id if field == ROW_ID else r.fields.get(field) for r in rows]


RECORDS: Builder[Record] = RecordBuilder()


class Position:
    """Where a list goes on: the paging parameters' values, or the next URL.

    With neither, it is the first page. `memory` is what the walk has learnt from earlier
    pages, and is never sent. A walk that starts here uses `history`, a
    `history.History`, if there is one.
    """

    __slots__ = ("values", "url", "memory", "history")

    def __init__(
        self,
        values: dict[str, Any],
        url: str | None = None,
        memory: dict[str, Any] | None = None,
        history: Any = None,
    ) -> None:
        self.values = values
        self.url = url
        self.memory = memory or {}
        self.history = history

    def as_json(self) -> list[Any]:
        return [self.values, self.url, *([self.memory] if self.memory else [])]

    @staticmethod
    def from_json(saved: Any) -> Position:
        """Raises `ValueError` unless `saved` came from `as_json`."""
        match saved:
            case [dict(values), str() | None as url]:
                return Position(values, url)
            case [dict(values), str() | None as url, dict(memory)]:
                return Position(values, url, memory)
        raise ValueError("not a position in a list")


class Batch(Generic[T]):
    """One page of a list. `complete`, if given, fetches the whole of one of its rows,
    which is left to the consumer so that it pays only for the rows that it keeps.
    `checkpoint` gives what a `History` needs to go on from this page."""

    __slots__ = ("rows", "reply", "following", "complete", "checkpoint")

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
        self.checkpoint: Callable[[], dict[str, Any]] | None = None


class PageFacts:
    """What paging needs of a page.

    `body` is its JSON, which may lack the rows. `elements` counts the rows and whatever
    stood among them. `raws` is the rows' JSON, and may be left out unless the pager
    `reads_rows`. `first_id` tells the page from another.
    """

    def __init__(
        self,
        request: RequestSpec,
        reply: Reply,
        body: Any,
        elements: int,
        raws: list[Any],
        first_id: Callable[[], Any],
    ) -> None:
        self.request = request
        self.reply = reply
        self.body = body
        self.elements = elements
        self.raws = raws
        self.first_id = first_id


def too_many_pages(label: str, limit: int) -> DecodeError:
    return DecodeError(f"{label}: the list is longer than max_pages ({limit})")
