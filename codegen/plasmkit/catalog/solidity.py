"""Parses the Solidity signatures of functions and events."""

from __future__ import annotations

import re
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from .limits import MAX_DEPTH

if TYPE_CHECKING:
    from ..ir.evm import AbiParam

_TOKEN = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*|\[[0-9]*\]|\S")
_NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_DIMENSION = re.compile(r"\[(?:[1-9][0-9]{0,8})?\]")
_ALIASES = {"uint": "uint256", "int": "int256", "byte": "bytes1"}
_TYPES = {
    *("address", "bool", "string", "bytes", "function"),
    *(f"bytes{size}" for size in range(1, 33)),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in range(8, 257, 8)),
}
_MODIFIERS = {
    "view",
    "pure",
    "payable",
    "nonpayable",
    "constant",
    "external",
    "public",
    "virtual",
    "override",
}
_QUALIFIERS = {"indexed", "memory", "calldata", "storage", "payable"}


class Signature(NamedTuple):
    name: str
    inputs: list[AbiParam]
    outputs: list[AbiParam]


def parse_signature(text: str, keyword: str) -> Signature:
    """Parse a `function` or an `event`. Raises `ValueError` saying what is wrong."""
    tokens = _Tokens(text.strip().removesuffix(";"))
    tokens.accept(keyword)
    if not _NAME.fullmatch(tokens.next):
        raise tokens.expected("a name")
    name = tokens.take()
    inputs, outputs = _params(tokens, 0), []
    if keyword == "function":
        while tokens.next in _MODIFIERS:
            tokens.take()
        if tokens.accept("returns") or tokens.next == "(":
            outputs = _params(tokens, 0)
    if tokens.next:
        raise tokens.expected("the end")
    return Signature(name, inputs, outputs)


class _Tokens:
    def __init__(self, text: str) -> None:
        self._rest = deque(_TOKEN.findall(text))

    @property
    def next(self) -> str:
        return self._rest[0] if self._rest else ""

    def take(self) -> str:
        return str(self._rest.popleft())

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.expected(f"`{token}`")

    def expected(self, what: str) -> ValueError:
        found = f"`{self.next}`" if self.next else "the end"
        return ValueError(f"expected {what}, found {found}")


def _params(tokens: _Tokens, depth: int) -> list[AbiParam]:
    if depth > MAX_DEPTH:
        raise ValueError(f"tuples are nested more than {MAX_DEPTH} deep")
    tokens.expect("(")
    if tokens.accept(")"):
        return []
    params = [_param(tokens, depth)]
    while tokens.accept(","):
        params.append(_param(tokens, depth))
    tokens.expect(")")
    return params


def _param(tokens: _Tokens, depth: int) -> AbiParam:
    if tokens.accept("tuple") or tokens.next == "(":
        type = f"({','.join(each['type'] for each in _params(tokens, depth + 1))})"
    elif (type := _ALIASES.get(tokens.next, tokens.next)) in _TYPES:
        tokens.take()
    else:
        raise tokens.expected("a type")
    while _DIMENSION.fullmatch(tokens.next):
        type += tokens.take()
    indexed = False
    while tokens.next in _QUALIFIERS:
        indexed |= tokens.take() == "indexed"
    if _NAME.fullmatch(tokens.next):
        tokens.take()
    return {"type": type, "indexed": indexed}
