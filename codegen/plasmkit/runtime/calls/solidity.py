"""JSON values to and from the Solidity ABI. Importing this needs the `evm` extra.

A value that does not fit raises `ValueError`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from eth_abi import abi, grammar
from eth_abi.exceptions import DecodingError
from eth_utils.address import to_checksum_address
from eth_utils.crypto import keccak

from ...values import scalars
from ...values.attachment import Attachment
from ...values.text import describe, excerpt

_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]{40}").fullmatch
_BYTES = re.compile(r"0[xX](?:[0-9a-fA-F]{2})*").fullmatch
_QUANTITY = re.compile(r"0[xX][0-9a-fA-F]+").fullmatch
_FUNCTION_BYTES = 24

keccak(b"")  # Its backend loads on first use, and a missing one must fail the import.


def signature_hash(name: str, types: Iterable[str]) -> bytes:
    """An event's first topic. Its first four bytes select a function."""
    return keccak(text=f"{name}({','.join(types)})")


def to_bytes(value: Any) -> bytes:
    if isinstance(value, str) and _BYTES(value):
        return bytes.fromhex(value[2:])
    raise ValueError("expected `0x` and pairs of hexadecimal digits")


def to_integer(value: Any) -> int:
    """An integer, or its decimal or `0x` text."""
    if isinstance(value, str) and _QUANTITY(value):
        return int(value, 16)
    return scalars.to_integer(value)


def to_address(value: Any) -> str:
    """The checksummed address. One in mixed case must already be that."""
    if not (isinstance(value, str) and _ADDRESS(value)):
        raise ValueError("expected an address: `0x` and 40 hexadecimal digits")
    digits = value[2:]
    address: str = to_checksum_address(f"0x{digits.lower()}")
    if digits not in (digits.lower(), digits.upper(), address[2:]):
        raise ValueError(f"the address {value} fails its checksum; look for a typo")
    return address


def encode(types: Sequence[str], natives: Sequence[Any]) -> bytes:
    """The bytes of values that came from `to_native`."""
    return abi.encode(types, natives)


def decode(types: Sequence[str], data: bytes) -> list[Any]:
    # Anyone can put any bytes in a string, and one such log must not stop a scan.
    raw_types = [type.replace("string", "bytes") for type in types]
    try:
        natives = abi.decode(raw_types, data)
    except (DecodingError, OverflowError):
        raise ValueError(f"{len(data)} bytes are not ({','.join(types)})") from None
    return list(map(to_json, types, natives))


def encode_topic(type: str, value: Any) -> list[str] | str | None:
    """The filter on an indexed input. A list of values matches any of them."""
    if value is None:
        return None
    if isinstance(value, list) and not _is_compound(type):
        return [_topic(type, each) for each in value] or None
    return _topic(type, value)


def decode_topic(type: str, topic: bytes) -> Any:
    """An indexed input. Of a string, bytes, array or tuple a log keeps only the hash."""
    return decode(["bytes32" if _is_hashed(type) else type], topic)[0]


def to_native(type: str, value: Any) -> Any:
    """A JSON value as the encoder takes it. An array or a tuple is a list."""
    if _is_compound(type):
        if not isinstance(value, list):
            raise ValueError(f"expected a list for {type}, not {describe(value)}")
        return list(map(to_native, _members(type, len(value)), value))
    if type == "address":
        return to_address(value)
    if type == "bool":
        return scalars.to_boolean(value)
    if type == "string":
        return scalars.to_string(value).encode().decode()  # Refuses a lone surrogate.
    if "int" in type:
        if not abi.is_encodable(type, number := to_integer(value)):
            raise ValueError(f"{excerpt(value)} is out of range for {type}")
        return number
    data = value.data if isinstance(value, Attachment) else to_bytes(value)
    if (size := fixed_size(type)) is not None and len(data) != size:
        raise ValueError(f"expected {size} bytes, not {len(data)}")
    return data


def to_json(type: str, native: Any) -> Any:
    """Integers as decimal text, addresses checksummed and bytes as `0x` text."""
    if _is_compound(type):
        return list(map(to_json, _members(type, len(native)), native))
    if type == "address":
        return to_checksum_address(native)
    if isinstance(native, bytes):
        as_text = type == "string"
        return native.decode(errors="replace") if as_text else f"0x{native.hex()}"
    return native if type == "bool" else str(native)


def fixed_size(type: str) -> int | None:
    """How many bytes a value has, for the types that are written in hexadecimal."""
    if size := re.fullmatch(r"bytes([0-9]+)", type):
        return int(size[1])
    return {"address": 20, "function": _FUNCTION_BYTES}.get(type)


def _is_compound(type: str) -> bool:
    return type.endswith(("]", ")"))


def _is_hashed(type: str) -> bool:
    return _is_compound(type) or type in ("string", "bytes")


def _members(type: str, count: int) -> list[str]:
    """The type of each of the `count` values in an array or a tuple."""
    parsed: Any = grammar.parse(type)
    if parsed.is_array:
        [length] = parsed.arrlist[-1] or [count]
        members = [parsed.item_type] * count
    else:
        length, members = len(parsed.components), parsed.components
    if length != count:
        raise ValueError(f"expected {length} values for {type}, not {count}")
    return [member.to_type_str() for member in members]


def _topic(type: str, value: Any) -> str:
    native = to_native(type, value)
    if type in ("string", "bytes"):
        word = keccak(native.encode() if type == "string" else native)
    else:
        word = _in_place(type, native)
    return f"0x{(keccak(word) if _is_compound(type) else word).hex()}"


def _in_place(type: str, native: Any) -> bytes:
    """The encoding that a topic hashes: padded words, with no offset or length."""
    if _is_compound(type):
        return b"".join(map(_in_place, _members(type, len(native)), native))
    if type in ("string", "bytes"):
        data: bytes = native.encode() if type == "string" else native
        return data + bytes(-len(data) % 32)
    return encode([type], [native])
