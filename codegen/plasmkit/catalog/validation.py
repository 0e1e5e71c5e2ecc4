"""Checks documents against their schemas, and keeps the parts that pass.

Later stages may rely on the shape of whatever is left: a map has its required keys, and
a reference names something that was declared, though that may itself have been dropped.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from .compiled_schema import CompiledSchema, example, explain, extension_keys, published
from .documents import NOWHERE, Map, Place, Seq, wrapped
from .report import Report, listed

if TYPE_CHECKING:
    from jsonschema import ValidationError

_DROPPED: Any = object()
_PLAIN = frozenset({dict, list})
_NESTED = _PLAIN | {Map, Seq}
_SECTIONS = {
    "value": ("values",),
    "entity": ("entities",),
    "capability": ("capabilities",),
    "view": ("views",),
    "data class": ("data_classes",),
    "scope": ("oauth", "scopes"),
}
_UNKNOWN = {
    "value": "unknown-value",
    "entity": "unknown-entity",
    "capability": "unknown-capability",
}


def validate(
    domain: Map | None, mappings: Map | None, report: Report
) -> tuple[Map | None, Map | None]:
    """Copies of both documents without what was reported, unknown or left empty."""
    names = {} if domain is None else _names(domain)
    validator = _Validator(report, names)
    if domain is not None:
        domain = validator.document(domain, published("domain"))
    if mappings is not None:
        mappings = _entries_in_use(mappings, names.get("capability"), report)
        mappings = validator.document(mappings, published("mappings"))
    return domain, mappings


def _names(domain: Map) -> dict[str, Collection[str]]:
    """The names of each kind. A kind is left out if its section is itself at fault."""
    names: dict[str, Collection[str]] = {}
    for kind, path in _SECTIONS.items():
        section: Any = domain
        for key in path:
            section = section.get(key) if isinstance(section, dict) else section
        if isinstance(section, dict):
            extensible = kind not in ("data class", "scope")
            names[kind] = {n: n for n in section if not (extensible and n[:2] == "x-")}
        elif section is None and path[0] not in published("domain").required:
            names[kind] = ()
    return names


def _entries_in_use(
    mappings: Map, capabilities: Collection[str] | None, report: Report
) -> Map:
    kept = Map(mappings.at)
    unmapped = [name for name in capabilities or () if name not in mappings]
    for name, entry in mappings.items():
        if name.startswith("x-"):
            kept.adopt(mappings, name)
        elif capabilities is None:
            if isinstance(entry, dict) and entry.keys() & {
                "path",
                "x-route",
                "transport",
            }:
                kept.adopt(mappings, name)
        elif name in capabilities:
            kept.adopt(mappings, name)
        else:
            message = f"no capability is called `{name}`, so this entry is ignored"
            suggestion = report.suggest(name, unmapped)
            if name == "mappings":
                suggestion = (
                    "remove this line: in mappings.yaml, entries are at the top"
                )
            elif name in _mapping_keys():
                suggestion = "it is a key of a mapping: indent it"
            report.add("unused-mapping", mappings.key_at(name), message, suggestion)
    return kept


def _mapping_keys() -> Collection[str]:
    mapping = published("mappings").entries
    return mapping.cases[None].properties if mapping else ()


class _Validator:
    def __init__(self, report: Report, names: Mapping[str, Collection[str]]) -> None:
        self.report = report
        self.names = names
        self.absent: set[str] = set()
        self.around: list[tuple[CompiledSchema, str]] = []
        self.sound: set[tuple[CompiledSchema, type, object]] = set()
        """The scalars that have passed, since most are written many times."""
        self.verdicts: dict[
            tuple[CompiledSchema, type, object], list[ValidationError]
        ] = {}

    def document(self, node: Map, shape: CompiledSchema) -> Map:
        label = "the catalog" if shape.required else "the mappings"
        return self._members(node, shape, node.at[0].start, label)[0]

    def _errors(self, value: Any, shape: CompiledSchema) -> list[ValidationError]:
        kind = type(value)
        outline = tuple(value) if kind is Map else len(value) if kind is Seq else value
        key = shape, kind, outline
        if (errors := self.verdicts.get(key)) is None:
            errors = self.verdicts[key] = shape.errors(value)
        return errors

    def _value(
        self, value: Any, shape: CompiledSchema, owner: Place, at: Place, label: str
    ) -> Any:
        """`owner` is the place of the value's key, and `label` names it in messages."""
        if type(value) in _PLAIN:
            value = wrapped(value)
        if shape.anything:
            return value
        if shape.unsupported:
            self.report.add("unsupported", owner, f"plasmkit does not support {label}")
            return _DROPPED
        if shape.either:
            shape = shape.either[type(value) is Map]
        if type(value) is Map and (shape.closed or shape.entries or shape.cases):
            case = self._case(value, shape, owner, label) if shape.cases else shape
            if case is None:
                return _DROPPED
            kept, whole = self._members(value, case.given(value), owner, label)
            return kept if whole else _DROPPED
        if errors := self._errors(value, shape):
            explain(errors[0], shape, value, at, label, self.report)
            return _DROPPED
        if type(value) is Seq:
            return self._seq(value, shape, label)
        if type(value) is float and shape.schema.get("type") == "integer":
            return int(value)
        if shape.names and not self._declared(shape.names, value, at):
            return _DROPPED
        return value

    def _declared(self, kind: str, name: str, at: Place) -> bool:
        known = self.names.get(kind)
        if known is None or name in known:
            return True
        code = _UNKNOWN.get(kind, "unknown-name")
        if known:
            self.report.unknown(code, at, kind, name, known)
        elif kind not in self.absent:
            # One missing section would otherwise be blamed at every use.
            self.absent.add(kind)
            section = ".".join(_SECTIONS[kind])
            self.report.add(
                code,
                at,
                f"no {kind} is called `{name}`: `{section}` is missing or empty",
            )
        return False

    def _seq(self, seq: Seq, shape: CompiledSchema, label: str) -> Any:
        kept = Seq()
        if shape.items.any_text and not shape.positions and {*map(type, seq)} <= {str}:
            kept += seq
            kept.places += seq.places
            return kept
        label = "this half of the pair" if shape.positions else f"an element of {label}"
        for index, (value, at) in enumerate(seq.placed()):
            inner = shape.positions[index] if shape.positions else shape.items
            value = self._value(value, inner, at, at, label)
            if value is _DROPPED:
                kept.damaged = True
                continue
            kept.damaged |= type(value) in (Map, Seq) and value.damaged
            kept.append(value)
            kept.places.append(at)
        return _DROPPED if kept.damaged and self._errors(kept, shape) else kept

    def _case(
        self, node: Map, union: CompiledSchema, owner: Place, label: str
    ) -> CompiledSchema | None:
        ((key, tags),) = union.properties.items()
        tag = node.get(key)
        case = union.cases.get(tag) if tag is None or type(tag) is str else None
        if case is None and tag is None:
            self._missing(node, union, [key], list(node), owner, label)
        elif case is None:
            self._value(tag, tags, *node.places[key], f"`{key}`")
        elif case.unsupported:
            message = f"plasmkit does not support `{key}: {tag}` here"
            self.report.add("unsupported", node.value_at(key), message)
            return None
        return case

    def _members(
        self, node: Map, shape: CompiledSchema, owner: Place, label: str
    ) -> tuple[Map, bool]:
        """The valid members, and whether they include all that the shape requires."""
        kept = Map(owner)
        kept.places = places = node.places
        written: dict[str, None] = {}
        dropped, strangers = [], []
        self.around.append((shape, label))
        properties = shape.properties
        for key, value in node.items():
            inner = properties.get(key)
            if inner is None:
                if shape.extensible and key.startswith("x-"):
                    self._extension(node, key, shape)
                    continue
                if (inner := shape.entries) is None:
                    strangers.append(key)
                    continue
                if value is None and inner.closed and not inner.required:
                    value = Map(node.key_at(key))
            elif value is None and not inner.anything:
                continue
            written[key] = None
            kind = type(value)
            if (kind is str and inner.any_text) or (
                kind not in _NESTED and (inner, kind, value) in self.sound
            ):
                kept[key] = value
                continue
            key_at, at = places[key]
            checked = self._value(value, inner, key_at, at, f"`{key}`")
            if checked is _DROPPED:
                dropped.append(key)
                continue
            kept[key] = checked
            if kind in _NESTED:
                kept.damaged |= checked.damaged
            elif checked is value:
                self.sound.add((inner, kind, value))
        outline = shape, dict, tuple(written)
        if (errors := self.verdicts.get(outline)) is None:
            errors = self.verdicts[outline] = shape.errors(written)
        whole = not errors
        if errors:
            self._incomplete(node, written, strangers, shape, owner, label)
            for error in errors:
                if error.validator not in ("required", "oneOf"):
                    explain(error, shape, node, owner, label, self.report)
        for key in strangers:
            suggestion = advise(node, key, self.around, self.report)
            message = f"`{key}` is not a key here, and is ignored"
            self.report.add("unknown-key", node.key_at(key), message, suggestion)
        self.around.pop()
        if dropped or not whole:
            missing = (key for key in shape.required if key not in written)
            kept.dropped, kept.damaged = frozenset((*dropped, *missing)), True
            needed = shape.required + shape.exclusive
            whole = whole and not any(key in needed for key in dropped)
        return kept, whole

    def _incomplete(
        self,
        node: Map,
        written: dict[str, None],
        strangers: list[str],
        shape: CompiledSchema,
        owner: Place,
        label: str,
    ) -> None:
        """Report required keys that are missing, and keys that exclude each other."""
        missing = [key for key in shape.required if key not in written]
        given = [key for key in written if key in shape.exclusive]
        if missing:
            self._missing(node, shape, missing, strangers, owner, label)
        if len(given) > 1:
            message = f"{listed(given, 'and')} cannot be used together"
            self.report.add("conflicting-keys", node.key_at(given[1]), message)
        elif shape.exclusive and not given:
            self._missing(node, shape, shape.exclusive, strangers, owner, label, "or")

    def _missing(
        self,
        node: Map,
        shape: CompiledSchema,
        keys: list[str],
        strangers: list[str],
        owner: Place,
        label: str,
        last: str = "and",
    ) -> None:
        """Report missing keys. One that is misspelt is taken out of `strangers`."""
        absent = []
        for key in keys:
            if key in node:
                self.report.add(
                    "missing-key", node.key_at(key), f"`{key}` has no value"
                )
            elif (typo := self.report.nearest(key, strangers)) is not None:
                strangers.remove(typo)
                message, suggestion = f"{label} needs `{key}`", f"did you mean `{key}`?"
                self.report.add("missing-key", node.key_at(typo), message, suggestion)
            else:
                absent.append(key)
        if absent and (last == "and" or absent == keys):
            message = f"{label} needs {listed(absent, last)}"
            self.report.add("missing-key", owner, message, example(shape))

    def _extension(self, node: Map, key: str, shape: CompiledSchema) -> None:
        """Any `x-` key is allowed, but one of ours that is misplaced or misspelt is noted."""
        if key in extension_keys():
            message = f"`{key}` has no effect here"
            self.report.add("ignored-key", node.key_at(key), message)
        elif meant := _misspelt(key, shape):
            message = f"`{key}` is not a key here, and is ignored"
            suggestion = f"did you mean `{meant}`?"
            self.report.add("unknown-key", node.key_at(key), message, suggestion)


@lru_cache(maxsize=256)
def _misspelt(key: str, shape: CompiledSchema) -> str | None:
    from difflib import get_close_matches

    ours = [name for name in shape.properties if name.startswith("x-")]
    return next(iter(get_close_matches(key, ours, n=1, cutoff=0.85)), None)


def advise(
    node: Map, key: str, around: Sequence[tuple[CompiledSchema, str]], report: Report
) -> str | None:
    """`around` has the shape and label of each map that holds the key, innermost last."""
    *outer, (shape, _) = around
    value = node[key]
    file, start, _, _ = node.key_at(key)
    if value is None and ":" in key:
        return "a key's colon needs a space after it"
    if suggestion := report.suggest(key, shape.properties):
        return suggestion
    if value is None and file.text[max(start - 9, 0) : start].rstrip().endswith(","):
        return "inside braces, text that holds a comma needs quotes"
    for other, label in reversed(outer[-2:]):
        if key in other.properties:
            return f"it is a key of {label}: indent it less"
    for name, inner in shape.properties.items():
        inner = inner.either[1] if inner.either else inner
        plain = key in inner.properties and not inner.cases
        if plain or _is_entry(value, inner.entries):
            return f"it may belong under `{name}`"
    if outer and outer[-1][0].entries and (value is None or _is_entry(value, shape)):
        return f"if it is an entry of {outer[-1][1]}, indent it less"
    return None


def _is_entry(value: object, shape: CompiledSchema | None) -> bool:
    if shape is None or not isinstance(value, dict):
        return False
    if required := shape.given(Map(NOWHERE)).required:
        return all(key in value for key in required)
    return any(key in value for key in shape.exclusive)
