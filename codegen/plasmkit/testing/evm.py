"""Contract calls and logs, as a node answers them. Importing this needs the `evm` extra."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import httpx2
from eth_abi import grammar

from ..runtime.calls import evm
from ..values.documents import MISSING, dig, plain_loads
from .calls import ParsedRequest
from .rows import ROW_COUNT, Override

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.mappings import EvmCallMapping, EvmLogsMapping

_METHODS = {"evm_call": "eth_call", "evm_logs": "eth_getLogs"}
_LOG_TYPES = {
    "address": "address",
    "block_number": "uint64",
    "log_index": "uint64",
    "transaction_hash": "bytes32",
    "removed": "bool",
}


def find(catalog: Catalog, request: httpx2.Request) -> ParsedRequest | None:
    """The capability whose function or event a request names."""
    try:
        message = plain_loads(request.content)
        for capability in catalog["capabilities"].values():
            mapping = capability["mapping"]
            if mapping["transport"] == "http" or mapping["transport"] == "view":
                continue
            if (variables := _variables(mapping, message)) is not None:
                return ParsedRequest(capability, variables)
    except (ValueError, RecursionError):
        pass
    return None


def _variables(
    mapping: EvmCallMapping | EvmLogsMapping, message: Any
) -> dict[str, Any] | None:
    if dig(message, ["method"]) != _METHODS[mapping["transport"]]:
        return None
    types = [each["type"] for each in mapping["inputs"]]
    signature = evm.signature_hash(mapping["name"], types)
    wanted = dig(message, ["params", 0])
    contract = mapping["contract"]
    address = dig(wanted, ["to" if mapping["transport"] == "evm_call" else "address"])
    if not isinstance(address, str):
        return None
    if contract["type"] == "const" and contract["value"].lower() != address.lower():
        return None
    found = {contract["name"]: address} if contract["type"] == "var" else {}
    if mapping["transport"] == "evm_logs":
        named = dig(wanted, ["topics", 0]) == f"0x{signature.hex()}"
        return found if named else None
    if (data := evm.to_bytes(dig(wanted, ["data"])))[:4] != signature[:4]:
        return None
    inputs = zip(mapping["arguments"], evm.decode(types, data[4:]), strict=True)
    return found | {e["name"]: value for e, value in inputs if e["type"] == "var"}


def check(mapping: EvmCallMapping | EvmLogsMapping, given: Override) -> None:
    """Raises `ValueError` for a field that its Solidity type cannot hold."""
    slots = _slots(mapping, given)
    for (source, index), (name, value) in slots.items():
        try:
            if source == "log":
                evm.to_native(_LOG_TYPES[str(index)], value)
            else:
                evm.to_native(_types(mapping, source)[int(index)], value)
        except ValueError as error:
            raise ValueError(f"`{name}`: {error}") from None


def answer(
    parsed: ParsedRequest, request: httpx2.Request, chosen: list[Override] | None
) -> dict[str, Any] | None:
    """The JSON-RPC reply, or None if the test has set no row with the call's key."""
    mapping, message = parsed.capability["mapping"], plain_loads(request.content)
    result: Any
    if mapping["transport"] == "evm_logs":
        result = _logs(parsed, mapping, message["params"][0], chosen)
    else:
        assert mapping["transport"] == "evm_call"
        rows = [row for row in chosen or [] if _has_key(row, parsed.key())]
        if chosen is not None and not rows:
            return None
        result = _encoded(
            mapping, "output", _slots(mapping, (rows or [Override()])[0]), 1
        )
    return {"jsonrpc": "2.0", "id": message.get("id"), "result": result}


def _has_key(row: Override, key: Mapping[str, Any]) -> bool:
    # An address is the same in any case.
    return all(
        str(row.fields.get(k, v)).lower() == str(v).lower() for k, v in key.items()
    )


_Slots = dict[tuple[str, int | str], tuple[str, Any]]
"""The name and value of each given field, by the place that it is decoded from."""


def _slots(mapping: EvmCallMapping | EvmLogsMapping, given: Override) -> _Slots:
    slots: _Slots = {}
    for name, source in mapping["decode"].items():
        if (value := given.fields.get(name)) is None or value is MISSING:
            continue
        if source["source"] != "log":
            slots[source["source"], source["index"]] = name, value
        elif source["key"] != "event_id":
            slots["log", source["key"]] = name, value
        else:
            transaction, _, index = str(value).partition(":")
            slots.setdefault(("log", "transaction_hash"), (name, transaction))
            slots.setdefault(("log", "log_index"), (name, index))
    return slots


def _types(mapping: EvmCallMapping | EvmLogsMapping, source: str) -> list[str]:
    if mapping["transport"] == "evm_call":
        params = mapping["outputs" if source == "output" else "inputs"]
        return [each["type"] for each in params]
    if source == "data":
        return [each["type"] for each in mapping["inputs"] if not each["indexed"]]
    # Of an indexed value with no fixed size, a log keeps only the hash.
    types = [each["type"] for each in mapping["inputs"] if each["indexed"]]
    hashed = ("]", ")", "string", "bytes")
    return ["bytes32" if type.endswith(hashed) else type for type in types]


def _values(
    mapping: EvmCallMapping | EvmLogsMapping, source: str, slots: _Slots, n: int
) -> list[Any]:
    return [
        evm.to_native(
            type, slots[source, i][1] if (source, i) in slots else _sample(type, n + i)
        )
        for i, type in enumerate(_types(mapping, source))
    ]


def _encoded(
    mapping: EvmCallMapping | EvmLogsMapping, source: str, slots: _Slots, n: int
) -> str:
    data = evm.encode(_types(mapping, source), _values(mapping, source, slots, n))
    return f"0x{data.hex()}"


def _sample(type: str, n: int) -> Any:
    parsed: Any = grammar.parse(type)
    if parsed.is_array:
        [length] = parsed.arrlist[-1] or [1]
        return [_sample(parsed.item_type.to_type_str(), n)] * length
    if type.endswith(")"):
        return [_sample(member.to_type_str(), n) for member in parsed.components]
    if type == "bool":
        return n % 2 == 0
    if type == "string":
        return f"Text {n}"
    size = evm.fixed_size(type) or 1
    return n % 128 if "int" in type else f"0x{n % 256:0{2 * size}x}"


def _logs(
    parsed: ParsedRequest,
    mapping: EvmLogsMapping,
    wanted: Any,
    chosen: list[Override] | None,
) -> list[dict[str, Any]]:
    """A row that names no block is in the first one of the scan."""
    first, last = (_block(wanted.get(end)) for end in ("fromBlock", "toBlock"))
    usual = parsed.variables.get("from_block") or (
        first if parsed.callers is None else 0
    )
    logs = []
    for n, given in enumerate(
        [Override()] * ROW_COUNT if chosen is None else chosen, 1
    ):
        slots = _slots(mapping, given)
        about = {key: value for (at, key), (_, value) in slots.items() if at == "log"}
        block = evm.to_integer(about.get("block_number", usual or 0))
        if block < (first or 0) or (last is not None and block > last):
            continue
        topics = [wanted["topics"][0]]
        pairs = zip(
            _types(mapping, "topic"), _values(mapping, "topic", slots, n), strict=True
        )
        for index, (type, value) in enumerate(pairs):
            filtered = dig(wanted, ["topics", index + 1])
            filtered = (
                filtered[0] if filtered and isinstance(filtered, list) else filtered
            )
            if ("topic", index) in slots or not isinstance(filtered, str):
                filtered = f"0x{evm.encode([type], [value]).hex()}"
            topics.append(filtered)
        transaction = hashlib.sha256(f"{block} {n}".encode()).hexdigest()
        logs.append(
            {
                "address": about.get("address", wanted["address"]),
                "topics": topics,
                "data": _encoded(mapping, "data", slots, n),
                "blockNumber": hex(block),
                "transactionHash": about.get("transaction_hash", f"0x{transaction}"),
                "logIndex": hex(evm.to_integer(about.get("log_index", n - 1))),
                "removed": about.get("removed", False),
            }
        )
    return logs


def _block(value: Any) -> int | None:
    """None for a tag such as `latest`."""
    try:
        return evm.to_integer(value)
    except ValueError:
        return None
