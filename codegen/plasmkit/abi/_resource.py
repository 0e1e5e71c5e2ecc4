"""The base classes of generated resources.

A method passes its program and holes to the helper for its kind of result. The model
argument gives that result its type.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ..runtime.net.exchange import Channel
from ..runtime.net.reply import Reply
from ..runtime.net.sync_driver import SyncDriver
from ..runtime.typed.calling import Caller
from ..runtime.typed.package import Package
from ..runtime.typed.rows import AsyncRows, Rows

if TYPE_CHECKING:
    from ..runtime.net.async_driver import AsyncDriver

T = TypeVar("T")

Arguments = Mapping[str, Any] | None


class LazyResource:
    """A client's attribute, whose module is imported when it is first read."""

    def __init__(self, name: str, module: str, class_name: str) -> None:
        self._name = name
        self._module = module
        self._class_name = class_name

    def __get__(self, client: Any, owner: Any) -> Any:
        module = import_module(self._module, owner._package.name)
        resource = getattr(module, self._class_name)
        if client is None:  # `mock.create_autospec` looks here for the methods.
            return object.__new__(resource)
        made = resource(client._driver, client._channel, client._package)
        return vars(client).setdefault(self._name, made)


class _Base:
    _entity: ClassVar[str]

    def __init__(self, driver: Any, channel: Channel, package: Package) -> None:
        self._driver = driver
        self._caller = Caller(channel, package, self._entity)


class Resource(_Base):
    _driver: SyncDriver

    def _get(self, _: type[T], program: str, row: object = None, /, **holes: Any) -> T:
        result: T = self._driver.run(self._caller.get(program, row, holes))
        return result

    def _list(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> Rows[T]:
        return Rows(self._driver, self._caller.listing(program, row, holes))

    def _write(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> T:
        result: T = self._driver.run(self._caller.write(program, row, holes))
        return result

    def _write_many(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> list[T]:
        return self._write(list, program, row, **holes)

    def _send(self, program: str, row: object = None, /, **holes: Any) -> Reply:
        return self._write(Reply, program, row, **holes)

    def _one(
        self,
        model: type[T],
        name: str,
        row: object,
        fetch: bool,
        given: Arguments = None,
    ) -> T | None:
        return self._many(model, name, row, fetch, given).first()

    def _many(
        self, _: type[T], name: str, row: object, fetch: bool, given: Arguments = None
    ) -> Rows[T]:
        return Rows(self._driver, self._caller.related(name, row, fetch, given))


class AsyncResource(_Base):
    _driver: AsyncDriver

    async def _get(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> T:
        result: T = await self._driver.run(self._caller.get(program, row, holes))
        return result

    def _list(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> AsyncRows[T]:
        return AsyncRows(self._driver, self._caller.listing(program, row, holes))

    async def _write(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> T:
        result: T = await self._driver.run(self._caller.write(program, row, holes))
        return result

    async def _write_many(
        self, _: type[T], program: str, row: object = None, /, **holes: Any
    ) -> list[T]:
        return await self._write(list, program, row, **holes)

    async def _send(self, program: str, row: object = None, /, **holes: Any) -> Reply:
        return await self._write(Reply, program, row, **holes)

    async def _one(
        self,
        model: type[T],
        name: str,
        row: object,
        fetch: bool,
        given: Arguments = None,
    ) -> T | None:
        return await self._many(model, name, row, fetch, given).first()

    def _many(
        self, _: type[T], name: str, row: object, fetch: bool, given: Arguments = None
    ) -> AsyncRows[T]:
        return AsyncRows(self._driver, self._caller.related(name, row, fetch, given))
