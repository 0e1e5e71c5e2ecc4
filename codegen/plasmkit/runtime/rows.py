"""`Rows` and `Page`: what a list or a to-many relation returns."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, TypeAlias

from typing_extensions import TypeVar

from ..errors import ArgumentError, CatalogError
from .calls.operation import Api
from .decode.records import Record
from .http.effects import WIDTH, Flow, Producer, gather, pull
from .http.messages import Reply
from .http.retry import HttpSession
from .pagination.pages import Batch, Builder, Position
from .row_builder import RowBuilder

if TYPE_CHECKING:
    from .http.async_driver import AsyncDriver
    from .http.sync_driver import SyncDriver

T = TypeVar("T")
B = TypeVar("B", default=Any)  # The type of a page's whole body.


class _Lazy(Generic[T, B]):
    _listing: Listing[T]

    # With NoReturn, mypy would skip the code after an `if`.
    def __bool__(self) -> bool:
        raise TypeError(
            "rows are fetched lazily, so they are neither true nor false;"
            " test `.first() is not None`, or call `.all()`"
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._listing.label}>"


class Rows(_Lazy[T, B]):
    """Rows that are fetched when they are used, and afresh on each use.

    Iterating streams every page in constant memory. The loop may write to the API, and
    still gets each row once.
    """

    def __init__(self, driver: SyncDriver, listing: Listing[T]) -> None:
        self._driver = driver
        self._listing = listing

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self._driver.iterate(self._listing.chunks()))

    def first(self) -> T | None:
        """The first row, or None if there are no rows."""
        return next(iter(self.take(1)), None)

    def take(self, n: int) -> list[T]:
        """The first `n` rows, from as few pages as it takes."""
        return self._driver.run(self._listing.take(n))

    def all(self) -> list[T]:
        """Every row."""
        return self._driver.run(self._listing.take(None))

    def hydrated(self) -> Rows[T, B]:
        """The same rows, each completed through its entity's get: one request a row."""
        return Rows(self._driver, self._listing.hydrated())

    def pages(
        self, *, after: str | None = None, size: int | None = None
    ) -> Iterator[Page[T, B]]:
        """Page by page. `after` is the `next` of an earlier page of the same call."""
        return self._driver.iterate(self._listing.pages(after, size))


class AsyncRows(_Lazy[T, B]):
    """`Rows` for the async client: use `async for`, or await one of its methods."""

    def __init__(self, driver: AsyncDriver, listing: Listing[T]) -> None:
        self._driver = driver
        self._listing = listing

    async def __aiter__(self) -> AsyncIterator[T]:
        async for chunk in self._driver.iterate(self._listing.chunks()):
            for row in chunk:
                yield row

    async def first(self) -> T | None:
        """The first row, or None if there are no rows."""
        return next(iter(await self.take(1)), None)

    async def take(self, n: int) -> list[T]:
        """The first `n` rows, from as few pages as it takes."""
        return await self._driver.run(self._listing.take(n))

    async def all(self) -> list[T]:
        """Every row."""
        return await self._driver.run(self._listing.take(None))

    def hydrated(self) -> AsyncRows[T, B]:
        """The same rows, each completed through its entity's get: one request a row."""
        return AsyncRows(self._driver, self._listing.hydrated())

    def pages(
        self, *, after: str | None = None, size: int | None = None
    ) -> AsyncIterator[Page[T, B]]:
        """Page by page. `after` is the `next` of an earlier page of the same call."""
        return self._driver.iterate(self._listing.pages(after, size))


Source: TypeAlias = Callable[[Position | None, int | None], Producer[Batch[Any]]]
"""Opens a list at a position and with a page size. Its rows are records or models."""


class Page(Generic[T, B]):
    """One page of a list."""

    __slots__ = ("rows", "reply", "_next", "_body")

    def __init__(
        self,
        rows: list[T],
        reply: Reply,
        next: Callable[[], str] | str | None,
        body: Callable[[Reply], B] | list[B] | None = None,
    ) -> None:
        self.rows = rows
        self.reply = reply
        self._next = next
        self._body = body

    @property
    def body(self) -> B:
        """The whole reply that the rows came in: its declared model, or else its JSON."""
        if callable(self._body):
            self._body = [self._body(self.reply)]
        body: B = self._body[0] if self._body else self.reply.body
        return body

    @property
    def next(self) -> str | None:
        """None on the last page. Otherwise pass it as `after` to go on from here."""
        if callable(self._next):
            self._next = self._next()
        return self._next

    def __reduce__(self) -> tuple[Any, ...]:
        return Page, (self.rows, self.reply, self.next, self._body and [self.body])

    def __repr__(self) -> str:
        return f"<Page of {len(self.rows)} rows{'' if self._next else ', last'}>"


class Listing(Generic[T]):
    """The logic of `Rows`, without I/O: a list that can be walked again and again.

    `envelope` decodes a page's whole body, and `get` is the capability that completes rows.
    """

    def __init__(
        self,
        label: str,
        source: Source,
        session: HttpSession,
        api: Api,
        shape: RowBuilder,
        builder: Builder[T],
        envelope: Callable[[Reply], Any] | None = None,
        get: str | None = None,
    ) -> None:
        self.label = label
        self._source = source
        self._session = session
        self._api = api
        self._shape = shape
        self._builder = builder
        self._envelope = envelope
        self._get = get

    def hydrated(self) -> Listing[T]:
        entity = self._shape.entity
        if entity["default_get"] is None:
            raise CatalogError(f"{entity['name']} has no get to complete its rows with")
        parts = self._source, self._session, self._api, self._shape, self._builder
        return Listing(self.label, *parts, self._envelope, entity["default_get"])

    def chunks(self) -> Producer[list[T]]:
        """Every row. Those that need a request of their own come a few at a time."""
        from .pagination.history import History  # A get need not load it.

        start = Position({}, history=History(self._session.writes))
        stream = self._source(start, None)
        while batch := (yield from pull(stream)):
            step = WIDTH if self._fetches(batch) else len(batch.rows) or 1
            for at in range(0, len(batch.rows), step):
                yield (yield from self._finish(batch, batch.rows[at : at + step]))

    def take(self, limit: int | None) -> Flow[list[T]]:
        if limit is not None and (type(limit) is not int or limit < 0):
            raise ArgumentError("take: expected an integer of at least 0")
        stream = self._source(None, None)
        rows: list[T] = []
        while len(rows) != limit and (batch := (yield from pull(stream))):
            wanted = batch.rows if limit is None else batch.rows[: limit - len(rows)]
            if self._fetches(batch) or (wanted and type(wanted[0]) is Record):
                wanted = yield from self._finish(batch, wanted)
            rows += wanted
        return rows

    def pages(self, after: str | None, size: int | None) -> Producer[Page[T]]:
        from .pagination.history import History
        from .pagination.traversal import decode_bookmark

        if size is not None and (type(size) is not int or size < 1):
            raise ArgumentError("size: expected an integer of at least 1")
        history = History(self._session.writes)
        if after is None:
            start = Position({}, history=history)
        else:
            start = decode_bookmark(self.label, after, history)
        return self._pages(self._source(start, size))

    def _pages(self, stream: Producer[Batch[Any]]) -> Producer[Page[T]]:
        from .pagination.traversal import encode_bookmark

        while batch := (yield from pull(stream)):
            rows = yield from self._finish(batch, batch.rows)
            following, bookmark = batch.following, None
            if following:
                bookmark = partial(
                    encode_bookmark, self.label, following, batch.checkpoint
                )
            yield Page(rows, batch.reply, bookmark, self._envelope)

    def _fetches(self, batch: Batch[Any]) -> bool:
        return batch.complete is not None or self._get is not None

    def _finish(self, batch: Batch[Any], rows: list[Any]) -> Flow[list[T]]:
        if self._fetches(batch):
            rows = yield from gather([self._complete(batch, row) for row in rows])
        if rows and isinstance(rows[0], Record):
            return self._builder.build_all(rows)
        return rows

    def _complete(self, batch: Batch[Any], row: Any) -> Flow[Record]:
        record = row if isinstance(row, Record) else self._shape.record(row)
        if batch.complete is not None:
            record = yield from batch.complete(record)
        if self._get is not None:
            from .calls.relations import hydrate

            record = yield from hydrate(self._session, self._api, self._get, record)
        return record
