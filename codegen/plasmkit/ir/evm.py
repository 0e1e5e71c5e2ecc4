"""Contract calls and logs over an Ethereum JSON-RPC endpoint."""

from __future__ import annotations

from typing import Literal

from typing_extensions import TypedDict

from .expressions import Expression


class AbiParam(TypedDict):
    """`type` is canonical, as in `uint256` or `(address,bytes32)[]`."""

    type: str
    indexed: bool


class FromPosition(TypedDict):
    source: Literal["input", "output", "topic", "data"]
    index: int


class FromLog(TypedDict):
    source: Literal["log"]
    key: Literal[
        "address",
        "block_number",
        "event_id",
        "transaction_hash",
        "log_index",
        "removed",
    ]


class _Contract(TypedDict):
    chain: int | str
    contract: Expression
    name: str
    inputs: list[AbiParam]
    decode: dict[str, FromPosition | FromLog]


class EvmCallMapping(_Contract):
    transport: Literal["evm_call"]
    outputs: list[AbiParam]
    arguments: list[Expression]
    block: int | str


class EvmLogsMapping(_Contract):
    """Scans from the argument `from_block` to `to_block`, `span` blocks at a time.

    With a null `span` both arguments are optional and one request is sent.
    """

    transport: Literal["evm_logs"]
    topics: list[Expression]
    span: int | None
