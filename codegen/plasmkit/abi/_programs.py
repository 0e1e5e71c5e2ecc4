"""The base classes of `client.programs`. Only a package that has programs loads them.

A method passes its program's name, text and keywords to the helper for its cardinality.
The model argument gives the result its type.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ..runtime.net.effects import Flow
from ..runtime.net.exchange import Channel
from ..runtime.net.sync_driver import SyncDriver
from ..runtime.typed.package import Package

if TYPE_CHECKING:
    from ..runtime.net.async_driver import AsyncDriver

T = TypeVar("T")


class _Base:
    def __init__(self, driver: Any, channel: Channel, package: Package) -> None:
        self._driver = driver
        self._channel = channel
        self._package = package

    def _call(self, name: str, text: str, given: Mapping[str, Any]) -> Flow[Any]:
        return self._package.program(name, text).call(self._channel, given)


class BasePrograms(_Base):
    _driver: SyncDriver

    def _one(self, _: type[T], name: str, text: str, /, **given: Any) -> T:
        result: T = self._driver.run(self._call(name, text, given))
        return result

    def _optional(self, _: type[T], name: str, text: str, /, **given: Any) -> T | None:
        result: T | None = self._driver.run(self._call(name, text, given))
        return result

    def _many(self, _: type[T], name: str, text: str, /, **given: Any) -> list[T]:
        return self._one(list, name, text, **given)

    def _none(self, name: str, text: str, /, **given: Any) -> None:
        self._driver.run(self._call(name, text, given))


class AsyncBasePrograms(_Base):
    _driver: AsyncDriver

    async def _one(self, _: type[T], name: str, text: str, /, **given: Any) -> T:
        result: T = await self._driver.run(self._call(name, text, given))
        return result

    async def _optional(
        self, _: type[T], name: str, text: str, /, **given: Any
    ) -> T | None:
        result: T | None = await self._driver.run(self._call(name, text, given))
        return result

    async def _many(self, _: type[T], name: str, text: str, /, **given: Any) -> list[T]:
        return await self._one(list, name, text, **given)

    async def _none(self, name: str, text: str, /, **given: Any) -> None:
        await self._driver.run(self._call(name, text, given))
