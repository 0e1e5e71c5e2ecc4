"""`names.yaml`, which keeps the names of methods, entities and classes between imports.

An import only ever adds lines to it, so that edits and comments stay.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from ..casing import runs
from ..catalog import reader
from ..catalog.report import Report
from .method_names import Name, snake_steps
from .operations import without_variables
from .words import pascal, plain

FILE = "names.yaml"
SCHEMA, REPLY = "schema ", "reply "
"""How the key of a model starts: a schema's, or that of a route's inline reply."""

RELATION = "relation "
"""How the key starts of the method that reads a route for a row."""

ENTITY, TYPE = "entity ", "type "
"""How the key of an entity starts, and that of a class that belongs to another line."""

STEP, INPUT = " > ", "(input)"
"""What parts the steps of a type's key, and the last step for its plain form."""

_MODELS = SCHEMA, REPLY, TYPE
_OWNER = "~"
"""It stands for the name of what a type belongs to, or of an entity's schema."""

_MAX_SIMPLE_KEY = 1000  # YAML wants a `?` before a key of over 1024 bytes.
_HEADING = (
    "# The names of methods, entities and classes. To rename one, edit its line and import again.\n"
    "# An import adds lines for what is new, and changes none.\n"
)
_CODES = ("bad-name", "name-clash")
_BARE = re.compile(
    r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)~?[A-Za-z][\w ./{}()>~-]*(?<! )"
)
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_DOTTED = re.compile(r"\w*[^\W_]\w*(\.\w*[^\W_]\w*)+")


def model_name(text: str) -> str:
    name = pascal(runs(text))
    return name if name.isidentifier() else f"N{name}"


def type_key(owner: str, *steps: str) -> str:
    """The key of a type, given that of the line that it belongs to, if there is one."""
    start = owner.removeprefix(TYPE) if owner.startswith(TYPE) else _as_owner(owner)
    return TYPE + STEP.join([start, *steps] if owner else steps)


def _as_owner(key: str) -> str:
    if key.startswith((SCHEMA, ENTITY)):
        return key.removeprefix(SCHEMA)
    return without_variables(key)


def entity_schema(key: str) -> str:
    """The schema in an entity's key, which has its route first. Empty if it has none."""
    return "".join(key.split(" ", 2)[2:])


def _fault(key: str, name: object) -> str | None:
    text = name if isinstance(name, str) else ""
    if key.startswith(ENTITY):
        is_plain = text == plain(text)
        return None if is_plain else "an entity's name is written as `PetOwner`"
    if key.startswith(TYPE):
        text = text.replace(_OWNER, "Pet")
    if key.startswith(_MODELS):
        is_class = text == model_name(text)
        return None if is_class else "a model's name is written as `PetOwner`"
    if _DOTTED.fullmatch(text):
        return None
    return "a method's name is written with its resource, as `pets.list`"


class NamesFile:
    """The file in a catalog's directory, if any. `report` has its faults."""

    def __init__(self, directory: Path | None = None) -> None:
        self.report = Report(_CODES)
        self.text = _HEADING
        self.entries: dict[str, str] = {}
        self._places: dict[str, str] = {}
        if directory is not None and (path := directory / FILE).exists():
            self._read(path)

    def _read(self, path: Path) -> None:
        data = path.read_bytes()
        self.text = data.decode("utf-8-sig", "replace")
        if not re.search(r"(?m)^\s*[^#\s]", self.text):
            return
        if (node := reader.parse(str(path), data, self.report)) is None:
            return
        taken = Names({})
        for key, name in sorted(node.items(), key=lambda e: e[0].startswith(TYPE)):
            at = node.value_at(key)
            if key.startswith(ENTITY) and name == _OWNER:
                schema = entity_schema(key)
                name = plain(str(node.get(SCHEMA + schema, schema)))
            file, start, *_ = node.key_at(key)
            self._places[key] = f"{file.name}:{file.locate(start)[0]}:1"
            if fault := _fault(key, name):
                self.report.add("bad-name", at, fault)
            elif other := taken.holder(key, name):
                message = f"`{name}` clashes with `{self.entries[other]}`, the name of `{other}`"
                self.report.add("name-clash", at, f"{message} at {self._places[other]}")
            else:
                self.entries[key] = taken.add(key, name)

    def follow(self, labels: Sequence[str]) -> tuple[dict[str, str], list[str]]:
        """The entries as a document spells their routes, and warnings of routes it lacks.

        A route is still the same when its variables are renamed.
        """
        known = set(labels)
        new = [label for label in labels if label not in self.entries]
        renamed = {without_variables(label): label for label in reversed(new)}
        moved, warnings = dict[str, str](), []
        for key in self.entries:
            if key in known or key.startswith((*_MODELS, ENTITY, RELATION)):
                continue
            if label := renamed.pop(without_variables(key), None):
                moved |= {kind + key: kind + label for kind in ("", REPLY, RELATION)}
            else:
                warnings.append(
                    f"{self._places[key]}: the document has no `{key}`; its name is kept for"
                    " it until you delete the line or correct the route"
                )
        return {moved.get(k, k): name for k, name in self.entries.items()}, warnings

    def place_of(self, name: str) -> str | None:
        """Where a line gives this name, if one does."""
        keys = (key for key in self.entries if self.entries[key] == name)
        return self._places.get(next(keys, ""))

    def extended(self, added: Mapping[str, str]) -> str:
        """Its text, with a line for each new entry."""
        text = self.text if self.text.endswith("\n") else f"{self.text}\n"
        if not added:
            return text
        end = "\r\n" if "\r\n" in text else "\n"
        if reader.parse(FILE, f"{text}new: line".encode(), Report()) is None:
            # It was rewritten in a style to which no line can be added.
            comments = "".join(f"{each}\n" for each in _COMMENT.findall(self.text))
            return f"{comments or _HEADING}\n{_lines({**self.entries, **added})}"
        return text + f"\n{_lines(added)}".replace("\n", end)


class Names:
    """Hands out names. `given` has all as they are written, and `added` the new ones."""

    def __init__(self, kept: Mapping[str, str]) -> None:
        self.kept = kept
        self.added: dict[str, str] = {}
        self.given: dict[str, str] = {}
        self._owners: dict[str, str] = {}
        self._holders: dict[Name, str] = {}
        self._resources: dict[Name, str] = {}
        for key in sorted(kept, key=lambda key: key.startswith(TYPE)):
            self.add(key, kept[key])

    def new_lines(self) -> dict[str, str]:
        """An entity that has its schema's name follows that line, so a rename is one edit."""
        return {
            key: (
                _OWNER
                if key.startswith(ENTITY)
                and name == self.given.get(SCHEMA + entity_schema(key))
                else name
            )
            for key, name in self.added.items()
        }

    def spelt(self, key: str) -> str:
        """The name on a line, as a class would have it. Empty if there is no such line."""
        name = self._expanded(key, self.given.get(key, ""))
        return name and model_name(name)

    def _owner(self, key: str) -> str:
        """The name of what a type belongs to. Empty if that has no line."""
        start = key.removeprefix(TYPE).partition(STEP)[0]
        return self._owners.get(start, "") if key.startswith(TYPE) else ""

    def _expanded(self, key: str, name: str) -> str:
        return name.replace(_OWNER, self._owner(key) or f"{_OWNER}{key}")

    def holder(self, key: str, name: str) -> str | None:
        """The entry that stands in the way of a name. No method is also a resource."""
        path = _path(key, self._expanded(key, name))
        above = (self._holders.get(path[:end]) for end in range(1, len(path) + 1))
        return next(filter(None, above), self._resources.get(path))

    def add(self, key: str, name: str) -> str:
        path = _path(key, self._expanded(key, name))
        self._holders[path], self.given[key] = key, name
        if not key.startswith(TYPE):
            self._owners.setdefault(_as_owner(key), model_name(name))
        self._resources |= {path[:end]: key for end in range(1, len(path))}
        return name

    def methods(self, wishes: Mapping[str, Sequence[Name]]) -> dict[str, Name]:
        """By route. Every first wish is heard before any second, and resources before methods."""
        new = [key for key in wishes if key not in self.kept]
        firsts = [wishes[key][0] for key in new]
        resources = {name[:end] for name in firsts for end in range(1, len(name))}
        for key, name in zip(new, firsts, strict=True):
            if name not in resources and not self.holder(key, ".".join(name)):
                self._take(key, [".".join(name)])
        for key in new:
            if key not in self.added:
                names = [name for name in wishes[key] if name not in resources]
                first = wishes[key][0]
                # A kept method may stand where the resource would be.
                flat = [
                    (*first[:n], "_".join(first[n:]))
                    for n in range(len(first) - 2, 0, -1)
                ]
                last = flat[-1] if self._is_blocked(first) else first
                numbered = ((*last[:-1], f"{last[-1]}_{n}") for n in count(2))
                flat *= self._is_blocked(first)
                self._take(key, map(".".join, chain(names, flat, numbered)))
        return {key: snake_steps(self.given[key].split(".")) for key in wishes}

    def entities(self, wishes: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """By key. Every first wish is heard before any second."""
        new = [key for key in wishes if key not in self.kept]
        for key in sorted(new, key=lambda k: bool(self.holder(k, wishes[k][0]))):
            numbered = (f"{wishes[key][0]}{number}" for number in count(2))
            self._take(key, chain(wishes[key], numbered))
        return {key: self.given[key] for key in wishes}

    def models(self, wishes: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """By key. Of those that want one name, the schema that is spelt so gets it."""
        for key in (key for key in wishes if key in self.kept):
            self.add(key, self.kept[key])  # What it belongs to may have a new line.
        new = {key: wishes[key] for key in wishes if key not in self.kept}
        wanted = Counter(names[0] for names in new.values())
        for key in sorted(
            new, key=lambda k: (wanted[new[k][0]] > 1, k != SCHEMA + new[k][0])
        ):
            last = new[key][-1]
            numbered = (f"{last}{number}" for number in count(2))
            names = chain(new[key], [f"{last}Data", f"{last}Model"], numbered)
            is_input = key.endswith(STEP + INPUT)
            self._take(key, (n for n in names if is_input or not self._is_dict(n)))
            name, owner = self.added[key], self._owner(key)
            if is_input and name == last and name.endswith("Dict"):
                del self.added[key]  # The line of its model keeps the name too.
            elif owner and name != owner and name.startswith(owner):
                self.added[key] = _OWNER + name.removeprefix(owner)
            elif owner and name == f"Any{owner}":
                self.added[key] = f"Any{_OWNER}"
        return {key: self.spelt(key) for key in wishes}

    def _is_dict(self, name: str) -> bool:
        """Whether it is the name of a kept model's TypedDict."""
        model = name.removesuffix("Dict")
        return model != name and self.holder(SCHEMA, model) in self.kept

    def _is_blocked(self, name: Name) -> bool:
        return any(name[:end] in self._holders for end in range(2, len(name)))

    def _take(self, key: str, names: Iterable[str]) -> None:
        free = next(name for name in names if not self.holder(key, name))
        self.added[key] = self.add(key, free)


def _path(key: str, name: str) -> Name:
    if key.startswith(ENTITY):
        return (ENTITY + name.lower(),)
    return (f" {name}",) if key.startswith(_MODELS) else snake_steps(name.split("."))


def _lines(entries: Mapping[str, str]) -> str:
    def spelt(text: str) -> str:
        return text if _BARE.fullmatch(text) else json.dumps(text)

    def rank(key: str) -> tuple[bool, bool, bool, str]:
        is_type = key.startswith(TYPE)
        kinds = is_type, key.startswith(_MODELS), key.startswith(ENTITY)
        return *kinds, key if is_type else entries[key]

    def line(key: str) -> str:
        start = spelt(key)
        if len(start.encode()) > _MAX_SIMPLE_KEY:
            start = f"? {start}\n"
        return f"{start}: {spelt(entries[key])}\n"

    return "".join(map(line, sorted(entries, key=rank)))
