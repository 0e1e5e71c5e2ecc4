"""Applies the lines of `names.yaml` that were edited since the import to a compiled catalog.

The result, with its hash, is what another import would compile to. An edit whose effect
only the document can tell is an error that asks for that import.
"""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ..catalog.hashing import Hashed
from ..catalog.renaming import Prefix, Renaming
from ..catalog.report import Report
from ..catalog.sources import Source
from ..emit import names as emitted
from .class_lines import ROWS, by_slot, id_line, pin_names, sent_types, type_lines
from .names_file import (
    ENTITY,
    INPUT,
    RELATION,
    REPLY,
    SCHEMA,
    TYPE,
    NamesFile,
    model_name,
    type_key,
)
from .names_record import Record, line_hash
from .words import Name, snake_steps

if TYPE_CHECKING:
    from ..ir.catalog import Catalog
    from ..ir.diagnostics import Diagnostic

_UNKNOWN = "this line names nothing that the catalog has"
_PATCHED = "overlay.yaml also gives a name here"
_TANGLED = "the types within it would be named like those of something else"


class Renamed(NamedTuple):
    """`names` has pairs of an old and a new name: of a class, a derived entity, or the
    first word in the key of a type."""

    diagnostics: list[Diagnostic]
    names: list[tuple[str, str]]


def rename(catalog: Catalog, hashed: Hashed, source: Source, record: Record) -> Renamed:
    """Changes `catalog` and `hashed` in place. If a diagnostic is an error, both are spoilt."""
    file = NamesFile(source.path, record.hashes)
    renames = _Renames(catalog, hashed, source, file, record)
    if file.edited and not file.report.failed:
        renames.apply()
    return Renamed(file.report.sorted(), renames.changed)


class _Renames:
    def __init__(
        self,
        catalog: Catalog,
        hashed: Hashed,
        source: Source,
        file: NamesFile,
        record: Record,
    ) -> None:
        self._catalog, self._hashed, self._source = catalog, hashed, source
        self._file, self._record = file, record
        self._targets = record.targets or {}
        self._overlay = _overlay_of(source)
        self._methods: dict[str, Name] = {}
        """The new name of each method or relation, by the key of its line."""
        self._prefixes: dict[str, Prefix] = {}
        self._root_lines: dict[str, str] = {}
        """Both are by the `root` of the types in a renamed method or schema."""
        self._before: dict[str, str] = {}
        """Each class's name before the edits, by its key in `x-class-names`."""
        self.changed: list[tuple[str, str]] = []

    def apply(self) -> None:
        file = self._file
        if self._record.targets is None:
            # Those hashes were of a line's text, escapes and all.
            for key in file.edited:
                if line_hash(file.line(key)[1]) not in self._record.hashes:
                    self._refuse(key, "an earlier plasmkit imported this catalog")
            return
        self._read_edits()
        self._check_methods()
        renaming = Renaming(self._catalog, self._hashed, self._prefixes)
        for root in renaming.tangled:
            self._refuse(self._root_lines[root], _TANGLED)
        if file.report.failed:
            return
        has_classes = renaming.roots or any(k.startswith(TYPE) for k in file.edited)
        wanted = self._wanted_classes(renaming) if has_classes else {}
        if file.report.failed:
            return
        for key, (*resource, name) in self._methods.items():
            renaming.update(self._place(key), {"code_name": name, "resource": resource})
            for entity in self._followers(key):
                renaming.update(("entities", entity), {"resource": [*resource]})
        renaming.finish()
        self.changed = renaming.changed_names()
        if has_classes:
            self._pin_classes(wanted, renaming.keys)

    def _refuse(self, key: str, reason: str) -> None:
        out = shlex.quote(str(self._source.path))
        self._file.error(
            "names-not-imported",
            self._file.cause(key) or key,
            f"this edit needs an import: {reason}",
            f"run `plasmkit import DOCUMENT --out {out}` again, with the same options",
        )

    def _is_patched(self, *path: str) -> bool:
        """Whether the overlay has something to say at this place of the domain."""
        node: Any = self._overlay
        for step in path:
            if not isinstance(node, dict) or step not in node:
                return node is None
            node = node[step]
        return True

    def _read_edits(self) -> None:
        """Note what is to be renamed, and refuse what cannot be."""
        file, types = self._file, self._catalog["types"]
        for key in file.changed:
            name, target = file.entries[key], self._targets.get(key, ())
            if key.startswith(ENTITY):
                if not target:
                    self._refuse(key, _UNKNOWN)
                elif name != target[0]:
                    how = ", whose `~` follows this line" * (file.cause(key) != key)
                    self._refuse(key, f"it renames the entity `{target[0]}`{how}")
            elif key.startswith(REPLY) or (key.startswith(TYPE) and target):
                self._refuse(key, "it renames a row that the document writes inline")
            elif key.startswith(SCHEMA):
                schema = key.removeprefix(SCHEMA)
                origin = types[schema].get("origin") if schema in types else None
                if not origin or "schema" not in origin or schema in self._hoisted:
                    self._refuse(key, _UNKNOWN)
                elif self._is_patched("x-schemas", schema, "x-name"):
                    self._refuse(key, _PATCHED)
                else:
                    word = schema if name == model_name(schema) else name
                    self._prefixes[schema] = Prefix(origin["words"][0], word)
                    self._root_lines[schema] = key
            elif not key.startswith(TYPE):
                self._read_method(key, snake_steps(name.split(".")))
            elif file.names.lacks_owner(key):
                self._refuse(key, "the line that its `~` follows is missing")

    @cached_property
    def _hoisted(self) -> dict[str, str]:
        """The key of the line of each schema that was made of an inline row."""
        lines = (key for key in self._targets if key.startswith((REPLY, TYPE)))
        return {self._targets[key][0]: key for key in lines}

    def _place(self, key: str) -> Sequence[str]:
        """The path to a method's capability or relation, in the IR and in the domain."""
        first, *rest = self._targets.get(key) or [""]
        if key.startswith(RELATION):
            return "entities", first, "relations", *(rest or [""])
        return "capabilities", first

    def _followers(self, key: str) -> list[str]:
        """The entities whose resource is that of this line's method."""
        entities = self._catalog["entities"]
        return [
            name
            for name in self._targets[key][1:]
            if not key.startswith(RELATION)
            and "resource" in entities.get(name, ())
            and not self._is_patched("entities", name, "x-resource")
        ]

    def _is_renamed_by_overlay(self, key: str) -> bool:
        place = self._place(key)
        return any(self._is_patched(*place, each) for each in ("x-name", "x-resource"))

    def _read_method(self, key: str, name: Name) -> None:
        if (method := _at(self._catalog, self._place(key))) is None:
            self._refuse(key, _UNKNOWN)
        elif self._is_renamed_by_overlay(key) or not _dotted(method):
            self._refuse(key, _PATCHED)
        else:
            self._methods[key] = name
            old, new = "_".join(_dotted(method)), "_".join(name)
            if old != new and not key.startswith(RELATION):
                if old in self._prefixes or old in self._catalog["types"]:
                    self._refuse(key, _TANGLED)
                self._prefixes[old] = Prefix(old, new, method["name"])
                self._root_lines[old] = key

    def _check_methods(self) -> None:
        """The file was checked by itself, but a method may have no line, or another name."""
        catalog = self._catalog
        edited = {id(_at(catalog, self._place(key))) for key in self._methods}
        methods: list[Mapping[str, Any]] = [*catalog["capabilities"].values()]
        words = Counter("_".join(_dotted(e)) for e in methods if id(e) not in edited)
        words.update(each.new for each in self._prefixes.values())
        for entity in catalog["entities"].values():
            methods += entity["relations"].values()
        others = {_dotted(each) for each in methods if id(each) not in edited}
        others |= {("webhooks", "unwrap")} if "webhooks" in catalog else set()
        within = {each[:end]: each for each in others for end in range(2, len(each))}
        for key, name in self._methods.items():
            above = (name[:end] for end in range(2, len(name) + 1))
            if other := next((n for n in above if n in others), within.get(name)):
                message = (
                    f"`{'.'.join(name)}` clashes with the method `{'.'.join(other)}`"
                )
                self._file.error("name-clash", key, message)
        reused = {each.new for each in self._prefixes.values()}
        for root, (old, new, _) in self._prefixes.items():
            # The old word may be left to one method that is given it now, and no other.
            if words[new] > 1 or words[old] > (1 if old in reused else 0):
                self._refuse(self._root_lines[root], _TANGLED)

    def _lines_of_classes(
        self, built: emitted.Names, sent: list[str]
    ) -> dict[str, str]:
        """The key of each class's line, by its key in `x-class-names`."""
        catalog, entries, roots = self._catalog, self._file.written, {}
        lines: dict[str, str] = {}
        for key, (name, *_) in self._targets.items():
            if key.startswith(ENTITY) and name in catalog["entities"]:
                if name in built.id_types:
                    lines[f"id {name}"] = id_line(catalog, name, key, entries)
                if catalog["entities"][name].get("shapes", [])[1:]:
                    lines[f"rows {name}"] = type_key(key, ROWS)
            elif not key.startswith((ENTITY, REPLY, TYPE, RELATION)):
                method = catalog["capabilities"].get(name)
                if method and not self._is_renamed_by_overlay(key):
                    roots["_".join(_dotted(method))] = key
        for name, type in catalog["types"].items():
            if "schema" in type.get("origin", ()):
                roots[name] = SCHEMA + name
        types = type_lines(catalog, built, roots | self._hoisted)
        lines |= {f"type {name}": key for name, (key, _) in types.items()}
        return lines | {f"input {n}": type_key(types[n][0], INPUT) for n in sent}

    def _wanted_classes(self, renaming: Renaming) -> dict[str, str]:
        """Each class's name after the edits, by its present key in `x-class-names`."""
        file, types = self._file, self._catalog["types"]
        built = emitted.Names(self._catalog)
        self._before = by_slot(built, sent := sent_types(self._catalog, built))
        lines = self._lines_of_classes(built, sent)
        wanted = {slot: n for slot, n in self._before.items() if slot in lines}
        causes: dict[str, str] = {}
        for slot, key in lines.items():
            kind, _, name = slot.partition(" ")
            model = f"type {name}"
            if cause := file.cause(key):
                wanted[slot], causes[slot] = file.names.spelt(key), cause
            elif kind == "input" and key not in file.written and model in causes:
                wanted[slot] = wanted[model] + emitted.input_suffix(types[name])
                causes[slot] = causes[model]
            if kind in ("type", "input") and name in renaming.keys:
                if not cause and lines[model] not in file.written:
                    del wanted[slot]  # With no line, it is named for its place.
                cause = cause or self._root_lines[renaming.roots[name]]
            if cause and self._is_patched("x-class-names", slot):
                self._refuse(cause, _PATCHED)
        used = set(lines.values())
        for key in file.edited:
            if key.startswith(TYPE) and key not in used:
                self._refuse(key, _UNKNOWN)
        counts = Counter([*wanted.values(), *built.models.values(), *built.aliases])
        for slot, cause in causes.items():
            holder = file.names.holder(TYPE, name := wanted[slot])
            if counts[name] > 1 or holder not in (None, lines[slot]):
                message = f"it makes a class `{name}`, and another class has that name"
                file.error("name-clash", cause, message)
        return wanted

    def _pin_classes(self, wanted: Mapping[str, str], keys: Mapping[str, str]) -> None:
        """Make `class_names` what gives the `wanted` names, as an import does."""

        def moved(slot: str) -> str:
            kind, _, name = slot.partition(" ")
            is_type = kind in ("type", "input")
            return f"{kind} {keys.get(name, name)}" if is_type else slot

        catalog = self._catalog
        earlier = catalog.pop("class_names", {})
        usual = emitted.Names(catalog)
        names = {moved(slot): name for slot, name in wanted.items()}
        sent = sent_types(catalog, usual)
        fixed, after = pin_names(catalog, usual, sent, names)
        classes = {old: after[moved(slot)] for slot, old in self._before.items()}
        self.changed += (pair for pair in classes.items() if pair[0] != pair[1])
        for slot, name in earlier.items():
            if slot.startswith("alias "):
                fixed[slot] = classes.get(name, name)
            elif slot not in wanted or self._is_patched("x-class-names", slot):
                fixed[moved(slot)] = name
        if fixed:
            catalog["class_names"] = dict(sorted(fixed.items()))


def _overlay_of(source: Source) -> Any:
    """The overlay's patch of the domain. The compile has found it sound."""
    for path in source.files:
        if path.stem == "overlay" and path not in source.programs:
            from ..catalog import reader

            overlay = reader.read(path, Report())
            return overlay.map("domain") if overlay else {}
    return {}


def _dotted(method: Mapping[str, Any]) -> Name:
    """The name that the catalog gives a capability or a relation. Empty if it gives none."""
    if "resource" in method and method["code_name"]:
        return *method["resource"], method["code_name"]
    return ()


def _at(node: Any, path: Sequence[str]) -> Any:
    for step in path:
        node = node and node.get(step)
    return node or None
