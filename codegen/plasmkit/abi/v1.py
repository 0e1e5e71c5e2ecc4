"""The names that generated packages import. They are not for use by hand."""

from .._lazy import lazy
from ..runtime.typed.package import Package
from ..runtime.typed.row import Nested, Row, Variant
from ._client import AsyncBaseClient, BaseClient
from ._resource import AsyncResource, Resource
from ._typing import IntId, Items, PlainInt, PlainStr, StrId

__all__ = [
    "AsyncBaseClient",
    "AsyncResource",
    "BaseClient",
    "IntId",
    "Items",
    "Nested",
    "Package",
    "PlainInt",
    "PlainStr",
    "Resource",
    "Row",
    "StrId",
    "Variant",
    "lazy",
]
