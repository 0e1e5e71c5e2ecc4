"""Fields computed from what lies at their path."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...values.documents import MISSING, dig

if TYPE_CHECKING:
    from ...ir.entities import ColonPairDerive, Derive, SegmentDerive


def derive(rule: Derive, value: Any) -> Any:
    """The derived value, or `MISSING` if the input does not fit the rule."""
    if rule["kind"] == "segment" and isinstance(value, str):
        return _segment(rule, value)
    if rule["kind"] == "pair" and isinstance(value, list):
        for pair in value:
            name = dig(pair, [rule["match_key"]])
            if _equal(name, rule["equals"], rule["ignore_case"]):
                return pair.get(rule["value_key"])
        return None
    if rule["kind"] == "member" and isinstance(value, dict):
        key, fold = rule["key"], rule["ignore_case"]
        found = (member for name, member in value.items() if _equal(name, key, fold))
        return value[key] if key in value else next(found, None)
    if rule["kind"] == "colon_pair" and isinstance(value, dict):
        return next(_colon_pairs(rule, value), None)
    return MISSING


def _equal(name: Any, wanted: str, ignore_case: bool) -> bool:
    if ignore_case and isinstance(name, str):
        # Bytes fold only ASCII letters.
        return _bytes(name).lower() == _bytes(wanted).lower()
    return bool(name == wanted)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _segment(rule: SegmentDerive, value: str) -> Any:
    prefix = next((p for p in rule["prefixes"] if value.startswith(p)), None)
    if prefix is None:
        return MISSING
    pieces = [piece for piece in value[len(prefix) :].split("/") if piece]
    if rule["index"] >= len(pieces):
        return MISSING
    return pieces[rule["index"]].removesuffix(".git")


def _colon_pairs(rule: ColonPairDerive, value: dict[str, Any]) -> Iterator[str]:
    candidates = [value.get(key) for key in rule["prefer_keys"]]
    if isinstance(blocks := value.get(rule["blocks_key"]), list):
        candidates += [dig(block, [rule["ref_key"]]) for block in blocks]
    segment = rule["segment"]
    for candidate in candidates:
        pieces = candidate.split(":") if isinstance(candidate, str) else []
        if segment in pieces[:-1]:
            following = pieces[pieces.index(segment) + 1]
            if following.strip():
                yield f"{segment}:{following}"
