"""The names that generated packages import. They are not for use by hand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Protocol, Self, TypeAlias, TypeVar

from ..lazy import lazy, lazy_table
from ..runtime.decode.model import Model, Row
from ..runtime.package import Package
from ..values.attachment import Attachment, BinaryFile
from .client import AsyncBaseClient, AsyncResource, BaseClient, Resource

if TYPE_CHECKING:
    from ..runtime.decode.unions import JsonInput, OneOf, Unchecked, Variant
    from ..runtime.webhooks import Headers, WebhookReader
    from .programs import AsyncBasePrograms, BasePrograms
else:
    __getattr__, __dir__ = lazy(
        __name__,
        dict.fromkeys(("AsyncBasePrograms", "BasePrograms"), "..programs")
        | dict.fromkeys(("Headers", "WebhookReader"), "...runtime.webhooks")
        | dict.fromkeys(
            ("JsonInput", "OneOf", "Unchecked", "Variant"), "...runtime.decode.unions"
        ),
    )

__all__ = [
    "AsyncBaseClient",
    "AsyncBasePrograms",
    "AsyncResource",
    "BaseClient",
    "BasePrograms",
    "Headers",
    "IntId",
    "Items",
    "JsonInput",
    "Model",
    "OneOf",
    "Package",
    "PlainInt",
    "PlainStr",
    "Resource",
    "Row",
    "StrId",
    "Unchecked",
    "Upload",
    "Variant",
    "WebhookReader",
    "lazy",
    "lazy_table",
]

if TYPE_CHECKING:
    T_co = TypeVar("T_co", covariant=True)

    # A branded id withdraws a method that every plain int or str has. So the plain
    # protocol takes `7` and refuses another entity's id.

    class PlainInt(Protocol):
        """An `int` that is no entity's id."""

        def __getnewargs__(self) -> tuple[int]: ...

    class PlainStr(Protocol):
        """A `str` that is no entity's id."""

        def __getnewargs__(self) -> tuple[str]: ...

    class IntId(int):
        __getnewargs__: None  # type: ignore[assignment]

        def __new__(cls, value: PlainInt | Self, /) -> Self: ...

    class StrId(str):
        __getnewargs__: None  # type: ignore[assignment]

        def __new__(cls, value: PlainStr | Self, /) -> Self: ...

    class _Sequence(Protocol[T_co]):
        """A list, tuple or other sequence. A `str` is none: its `in` takes only text."""

        def __iter__(self) -> Iterator[T_co]: ...
        def __len__(self) -> int: ...
        def __contains__(self, value: object, /) -> bool: ...
        def __getitem__(self, index: int, /) -> T_co: ...

    # Without the tuple, mypy does not infer `("a",)` for a `Literal` element.
    Items: TypeAlias = _Sequence[T_co] | tuple[T_co, ...]

    Upload: TypeAlias = PathLike[str] | BinaryFile | bytes | Attachment

else:
    # So that nothing that validates by annotations can turn text into a path.
    Upload = Attachment
    PlainInt = IntId = int
    PlainStr = StrId = str
    Items = Sequence
