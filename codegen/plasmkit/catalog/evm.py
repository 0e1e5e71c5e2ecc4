"""Lowers contract calls and log scans."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from .context import Context
from .documents import Map
from .expressions import lower_expression
from .inputs import new_argument
from .solidity import Signature, parse_signature

if TYPE_CHECKING:
    from ..ir.capabilities import Argument
    from ..ir.evm import EvmCallMapping, EvmLogsMapping, FromLog, FromPosition
    from ..ir.expressions import Expression

_DEFAULT_SPAN = 1000


def lower_call(context: Context, node: Map, entity: str) -> EvmCallMapping | None:
    signature = _signature(context, node, "function")
    if signature is None:
        return None
    arguments = [lower_expression(context, each) for each in node.seq("args")]
    if len(arguments) != len(signature.inputs) and not node.damaged:
        message = (
            f"`{signature.name}` has {len(signature.inputs)} inputs,"
            f" but `args` has {len(arguments)}"
        )
        at = node.key_at("args" if "args" in node else "function")
        context.report.add("bad-signature", at, message)
    counts = {"input": len(signature.inputs), "output": len(signature.outputs)}
    return {
        "transport": "evm_call",
        "chain": node["chain"],
        "contract": _contract(context, node["contract"]),
        "name": signature.name,
        "inputs": signature.inputs,
        "outputs": signature.outputs,
        "arguments": arguments,
        "block": node.get("block", "latest"),
        "decode": _decode(context, node, entity, counts),
    }


def lower_logs(context: Context, node: Map, entity: str) -> EvmLogsMapping | None:
    signature = _signature(context, node, "event")
    if signature is None:
        return None
    indexed = sum(each["indexed"] for each in signature.inputs)
    topics: list[Expression] = [
        lower_expression(context, each) if each else {"type": "const", "value": None}
        for each in node.seq("topics")
    ]
    if len(topics) > indexed:
        message = (
            f"`{signature.name}` has {indexed} indexed inputs,"
            f" but `topics` has {len(topics)}"
        )
        context.report.add("bad-signature", node.key_at("topics"), message)
    counts = {"topic": indexed, "data": len(signature.inputs) - indexed}
    return {
        "transport": "evm_logs",
        "chain": node["chain"],
        "contract": _contract(context, node["contract"]),
        "name": signature.name,
        "inputs": signature.inputs,
        "topics": topics,
        "span": _span(context, node["pagination"]) if "pagination" in node else None,
        "decode": _decode(context, node, entity, counts),
    }


def block_arguments(mapping: EvmLogsMapping) -> list[Argument]:
    """The arguments that bound a scan."""
    return [
        new_argument(
            name,
            {"type": "integer"},
            required=mapping["span"] is not None,
            description=f"The {end} block to scan.",
        )
        for name, end in (("from_block", "first"), ("to_block", "last"))
    ]


def _signature(context: Context, node: Map, key: str) -> Signature | None:
    try:
        return parse_signature(node[key], key)
    except ValueError as error:
        message = f"this is not a Solidity {key} signature: {error}"
        context.report.add("bad-signature", node.value_at(key), message)
        return None


def _contract(context: Context, node: Map) -> Expression:
    if node["type"] != "const":
        return lower_expression(context, node)
    # By its text, since YAML reads an address that has no quotes as a number.
    address = node.text("value")
    if not re.fullmatch("0x[0-9a-fA-F]{40}", address):
        message = "an address is `0x` and 40 hexadecimal digits"
        context.report.add("bad-value", node.value_at("value"), message)
    return {"type": "const", "value": address}


def _span(context: Context, paging: Map) -> int:
    if paging.get("location", "block_range") != "block_range":
        message = "logs are paged only by `block_range`"
        context.report.add("conflicting-keys", paging.value_at("location"), message)
    for param in paging.map("params").values():
        if "fixed" not in param:
            continue
        if type(param["fixed"]) is int and param["fixed"] > 0:
            return param["fixed"]
        message = "the number of blocks must be a positive integer"
        context.report.add("bad-value", param.value_at("fixed"), message)
    return _DEFAULT_SPAN


def _decode(
    context: Context, node: Map, entity: str, counts: dict[str, int]
) -> dict[str, FromPosition | FromLog]:
    decode: dict[str, FromPosition | FromLog] = {}
    for field, source in node.map("decode").items():
        context.check_field(entity, field, source.at)
        if source["type"] == "log_meta":
            decode[field] = {"source": "log", "key": source["key"]}
            continue
        kind, index = source["type"], source["index"]
        if index >= counts[kind]:
            message = f"there is no {kind} {index}: the signature has {counts[kind]}"
            context.report.add("bad-signature", source.value_at("index"), message)
        decode[field] = {"source": kind, "index": index}
    return decode
