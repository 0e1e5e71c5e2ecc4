"""The values that an example gives: as few as a call needs, each within its bounds."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, cast

from ...ir.capabilities import Argument, Capability, PresenceRule
from ...ir.catalog import Catalog
from ...ir.kinds import READS
from ...ir.types import Json, Member, ValueType
from ...runtime.request.binding import is_spread
from ...runtime.request.constraints import check_rules
from ...testing._schemas import Schemas
from ...testing._values import Values
from ...values.attachment import Attachment
from ...values.scalars import is_id
from ...values.text import text

Path = tuple[str, ...]

_MOMENT = datetime(2026, 1, 1, 9, 30, tzinfo=UTC)
_ADDRESS = "0x" + "11" * 20
_NOT_NULL = {"not": {"type": "null"}}


class _Wishes(NamedTuple):
    """The optional values to give, and the bounds that rules put on values."""

    given: frozenset[Path]
    bounds: dict[Path, dict[str, Any]]


class Samples:
    """Values are JSON, but for dates, times and files."""

    def __init__(self, catalog: Catalog) -> None:
        self._entities = catalog["entities"]
        self._values = Values(catalog)
        self._schemas = Schemas(catalog["schemas"])

    def value(self, type: ValueType, name: str, *, spread: bool = False) -> Any:
        return self._value(type, (name,), _Wishes(frozenset(), {}), spread)

    def key(self, capability: Capability) -> dict[str, Any]:
        if (key := capability["key"]) is None:
            return {}
        entity, wishes = self._entities[key["entity"]], _wishes(capability)
        words, found = _contract_words(capability), {}
        for part in key["parts"]:
            name, type = part["name"], part["type"]
            found[name] = self._value(type, (name,), wishes)
            if type["type"] == "string":
                own = (words[each] for each in part["variables"] if each in words)
                subject = entity["name"] if name == entity["id_field"] else name
                bounded = _bounded(type, wishes.bounds.get((name,)))
                found[name] = next(own, None) or self._values.slug(bounded, subject, 1)
        return found

    def arguments(self, capability: Capability) -> dict[str, Any]:
        """Those that are required or that a rule asks for, and for a write at least one."""
        arguments, wishes = capability["arguments"], _wishes(capability)
        key = self.key(capability)

        def with_also(paths: Sequence[Path]) -> tuple[int, _Wishes]:
            more = wishes._replace(given=wishes.given.union(paths))
            values = self._members(arguments, (), more)
            return len(_broken(capability, key | values)), more

        optional = [
            (a["name"],)
            for a in arguments
            if not a["required"] and a["origin"] != "open"
        ]
        if _may_need_any(capability):
            extra = optional
        else:
            bare = not any(a["required"] for a in arguments)
            extra = optional[: bare and capability["kind"] not in (*READS, "delete")]
        for _ in capability["rules"]:
            broken = _broken(capability, key | self._members(arguments, (), wishes))
            if mends := [each for rule in broken for each in _mends(capability, rule)]:
                wishes = min(map(with_also, mends), key=lambda tried: tried[0])[1]
        for path in extra:
            if (tried := with_also([path]))[0] == 0:
                wishes = tried[1]
        words = _contract_words(capability) | _time_words(capability)
        return {
            name: words.get(name, value) if isinstance(value, str) else value
            for name, value in self._members(arguments, (), wishes).items()
        }

    def _members(
        self, members: Sequence[Argument | Member], owner: Path, wishes: _Wishes
    ) -> dict[str, Any]:
        found = {}
        for member in members:
            path = (*owner, member["name"])
            if member["required"] or any(p[: len(path)] == path for p in wishes.given):
                spread = not owner and is_spread(cast(Argument, member))
                found[member["name"]] = self._value(
                    member["type"], path, wishes, spread
                )
        return found

    def _value(
        self,
        type: ValueType,
        path: Path,
        wishes: _Wishes,
        spread: bool = False,
        n: int = 1,
    ) -> Any:
        type = _bounded(type, wishes.bounds.get(path))
        match type["type"]:
            case "date":
                return _MOMENT.date() if type["format"] == "iso8601_date" else _MOMENT
            case "blob":
                return Attachment(b"Hello", "text/plain", "hello.txt")
            case "array":
                bounds = type.get("constraints", {})
                count = min(
                    bounds.get("min_length") or 1, bounds.get("max_length", 999)
                )
                inside = (*path, "[]", path[-1])
                return [
                    self._value(type["items"], inside, wishes, n=n + i)
                    for i in range(count)
                ]
            case "object":
                return self._members(type["members"], path, wishes)
            case "union":
                variant = type["variants"][0]
                members = self._members(variant["members"], path, wishes)
                return members | {variant["tag_field"]: variant["tag"]}
            case "ref" if spread and type["parts"]:
                key = self._values.identity(self._entities[type["target"]], n, {})
                return {
                    part: key[part] if is_id(key[part]) else text(key[part])
                    for part in type["parts"]
                }
            case "json" if type["schema"] is not None:
                return self._json(type["schema"], path[-1], n)
        return self._values.sample(type, path[-1], n)

    def _json(self, schema: Json, name: str, n: int) -> Any:
        """Null and an empty list show nothing, so they come last."""
        for demands in (_NOT_NULL | {"minItems": 1}, _NOT_NULL):
            found = self._schemas.smallest({"allOf": [schema, demands]}, name, n)
            if found is not None:
                return found
        return self._schemas.sample(schema, name, n)


def _may_need_any(capability: Capability) -> bool:
    """A view's templates may read any argument, and an upload cannot be empty."""
    mapping = capability["mapping"]
    if mapping["transport"] != "http":
        return mapping["transport"] == "view"
    bare = not any(a["required"] and not a["as_text"] for a in capability["arguments"])
    return (
        bare
        and mapping["body"] is not None
        and mapping["body"]["format"] == "multipart"
    )


def _bounded(type: ValueType, bounds: dict[str, Any] | None) -> ValueType:
    if not bounds:
        return type
    both = {**type.get("constraints", {}), **bounds}
    return cast(ValueType, {**type, "constraints": both})


def _path(capability: Capability, path: Sequence[str]) -> Path:
    """A rule may reach an argument through the `input` object."""
    own = any(each["name"] == "input" for each in capability["arguments"])
    return tuple(path[1:] if path[0] == "input" and not own else path)


def _wishes(capability: Capability) -> _Wishes:
    bounds: dict[Path, dict[str, Any]] = {}
    for rule in capability["rules"]:
        match rule["kind"]:
            case "min_length" | "max_length" | "min_value" | "max_value" | "pattern":
                own = bounds.setdefault(_path(capability, rule["path"]), {})
                own[rule["kind"].removesuffix("_value")] = rule["value"]
    return _Wishes(frozenset(), bounds)


def _broken(capability: Capability, values: dict[str, Any]) -> list[PresenceRule]:
    broken = []
    for rule in capability["rules"]:
        try:
            check_rules({"input": values} | values, [rule] if "paths" in rule else [])
        except ValueError:
            broken.append(cast(PresenceRule, rule))
    return broken


def _mends(capability: Capability, rule: PresenceRule) -> Iterator[list[Path]]:
    paths = [_path(capability, path) for path in rule["paths"]]
    yield from ([path] for path in paths)
    yield paths


def _time_words(capability: Capability) -> dict[str, str]:
    """Text for the plain strings that a template reads as times."""
    mapping = json.dumps(capability["mapping"])
    return {
        each["name"]: _MOMENT.isoformat()
        for each in capability["arguments"]
        if each["type"]["type"] == "string"
        and re.search(rf"\b{re.escape(each['name'])}\s*\|\s*wire_time\b", mapping)
    }


def _contract_words(capability: Capability) -> dict[str, str]:
    """Text for the variables that a contract reads, which a catalog calls strings."""
    mapping = capability["mapping"]
    if mapping["transport"] == "evm_call":
        given, inputs = mapping["arguments"], mapping["inputs"]
    elif mapping["transport"] == "evm_logs":
        given = mapping["topics"]
        inputs = [each for each in mapping["inputs"] if each["indexed"]]
    else:
        return {}
    types = ["address", *(each["type"] for each in inputs)]
    return {
        expression["name"]: _word(type)
        for expression, type in zip([mapping["contract"], *given], types, strict=False)
        if expression["type"] == "var"
    }


def _word(type: str) -> str:
    if (size := type.removeprefix("bytes")) != type:
        return "0x" + "11" * (int(size) if size.isdigit() else 1)
    return _ADDRESS if type == "address" else "1"
