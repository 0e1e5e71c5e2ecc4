"""Contract calls and logs."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from ..._errors import CatalogError
from ..net.effects import Stream
from ..net.exchange import Channel
from ..operation import Operation
from ..request.expressions import Variables
from .results import Batch, Builder, Position

if TYPE_CHECKING:
    from ...ir.evm import EvmCallMapping, EvmLogsMapping

T = TypeVar("T")


def evm_pages(
    channel: Channel,
    operation: Operation,
    mapping: EvmCallMapping | EvmLogsMapping,
    variables: Variables,
    builder: Builder[T],
    start: Position | None,
) -> Stream[Batch[T]]:
    raise CatalogError(f"{operation.name}: EVM transports are not supported yet")
