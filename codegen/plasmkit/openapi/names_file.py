"""`names.yaml`, which keeps the names of methods, entities and classes between imports.

An import only ever adds lines to it, so that edits and comments stay.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from ..casing import runs
from ..catalog.report import Report
from ..catalog.sources import NAMES
from .names_record import Record, line_hash, text_digest
from .words import Name, pascal, plain, snake_steps, without_variables, words

if TYPE_CHECKING:
    from ..catalog.documents import Map

SCHEMA, REPLY = "schema ", "reply "
"""How the key of a model starts: a schema's, or that of a route's inline reply."""

RELATION = "relation "
"""How the key starts of the method that reads a route for a row."""

ENTITY, TYPE = "entity ", "type "
"""How the key of an entity starts, and that of a class that belongs to another line."""

STEP, INPUT = " > ", "(input)"
"""What parts the steps of a type's key, and the last step for its plain form."""

_MODELS = SCHEMA, REPLY, TYPE
_CLASSES = *_MODELS, ENTITY
_OWNER = "~"
"""It stands for the name of what a type belongs to, or of an entity's schema."""

_MAX_SIMPLE_KEY = 1000  # YAML wants a `?` before a key of over 1024 bytes.
_HEADING = (
    "# The names of methods, entities and classes. To rename one, edit its line and build.\n"
    "# An import adds lines for what is new, and changes none.\n"
)
_CODES = ("bad-name", "name-clash", "names-not-imported")
_BARE = re.compile(
    r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)~?[A-Za-z][\w ./{}()>~-]*(?<! )"
)
_SIMPLE = (
    r"(?!(?i:true|false|null)\b)~?[A-Za-z][\w ./{}()>~-]{0,1000}(?<! )"
    r'|"[ !#-[\]-~]{0,1000}"'
)
_SIMPLE_LINE = re.compile(
    rf"(?am)^(?:({_SIMPLE}): +({_SIMPLE})(?: +#.*| *)|#.*| *)\r?$"
)
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_SPACE_OR_QUOTE = re.compile(r"[\s'\"]")
_DOTTED = re.compile(r"\w*[^\W_]\w*(\.\w*[^\W_]\w*)+")


@lru_cache(maxsize=1 << 14)
def model_name(text: str) -> str:
    name = pascal(runs(text))
    return name if name.isidentifier() else f"N{name}"


def type_key(owner: str, *steps: str) -> str:
    """The key of a type, given that of the line that it belongs to, if there is one."""
    start = owner.removeprefix(TYPE) if owner.startswith(TYPE) else as_owner(owner)
    return TYPE + STEP.join([start, *steps] if owner else steps)


def owner_of(key: str) -> str:
    """How a type's key spells the line that it belongs to."""
    return key.removeprefix(TYPE).partition(STEP)[0]


def as_owner(key: str) -> str:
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
    if "." in text:
        return "a method's name is identifiers with a dot between each, as `pets.list`"
    return "a method's name is written with its resource, as `pets.list`"


class NamesFile:
    """The file in a catalog's directory, if any. `report` has its faults.

    `written` has each line's name as it stands, and `entries` the sound ones, with an
    entity's `~` spelt out. `edited` has the keys of the lines that are not among the
    `applied` hashes of a `Record`, and `changed` also those that follow them. If all of
    those are methods', `entries` has only the methods that could clash with them.
    """

    def __init__(
        self, directory: Path | None = None, applied: Collection[str] | None = None
    ) -> None:
        self.report = Report(_CODES)
        self.text = _HEADING
        self.written: Mapping[str, object] = {}
        self.entries: dict[str, str] = {}
        self.edited: list[str] = []
        self.changed: list[str] = []
        self.names = Names({})
        self._spellings: dict[str, str] = {}
        """The file's key for each line whose route the document now spells otherwise."""
        if directory is not None and (path := directory / NAMES).exists():
            self._path, self._data = path, path.read_bytes()
            self.text = self._data.decode("utf-8-sig", "replace")
            self._read(applied)

    @cached_property
    def node(self) -> Map | None:
        """The file with its places. A large one is slow to parse, and seldom has a fault."""
        from ..catalog import reader

        return reader.parse(str(self._path), self._data, self.report)

    def _read(self, applied: Collection[str] | None) -> None:
        simple = _simple_entries(self.text)
        self.written = written = (self.node or {}) if simple is None else simple
        keys = sorted(written, key=lambda key: key.startswith(TYPE))
        if applied is not None:
            self.edited = [k for k in written if _hash(k, written[k]) not in applied]
            self.changed = [key for key in keys if self.cause(key)]
            if not any(key.startswith(_CLASSES) for key in self.changed):
                # The import found the others sound, and they cannot clash with these.
                tops = {_top(written[key]) for key in self.changed}
                keys = [k for k in keys if not k.startswith(_CLASSES)]
                keys = [k for k in keys if _top(written[k]) in tops]
        for key in keys:
            name = written[key]
            if key.startswith(ENTITY) and name == _OWNER:
                schema = entity_schema(key)
                name = plain(str(written.get(SCHEMA + schema, schema)))
            if fault := _fault(key, name):
                self.error("bad-name", key, fault)
            elif other := self.names.holder(key, str(name)):
                self._clash({key: str(name), other: self.entries[other]})
            else:
                self.entries[key] = self.names.add(key, str(name))

    def _clash(self, names: dict[str, str]) -> None:
        key, other = sorted(names, key=lambda key: not self.cause(key))
        message = f"`{names[key]}` clashes with `{names[other]}`, the name of `{other}`"
        self.error("name-clash", key, f"{message} at {self._place(other)}")

    def cause(self, key: str) -> str | None:
        """The edited line that changes a line's name: itself, or the one that its `~` follows."""
        if key in self._edited:
            return key
        if not key.startswith((TYPE, ENTITY)) or _OWNER not in str(
            self.written.get(key)
        ):
            return None
        owner = owner_of(key) if key.startswith(TYPE) else entity_schema(key)
        return self._edited_owners.get(owner)

    @cached_property
    def _edited(self) -> set[str]:
        return set(self.edited)

    @cached_property
    def _edited_owners(self) -> dict[str, str]:
        return {as_owner(key): key for key in self.edited if not key.startswith(TYPE)}

    def error(
        self, code: str, key: str, message: str, advice: str | None = None
    ) -> None:
        """Report a fault of a line's name."""
        if self.node is not None:
            self.report.add(code, self.node.value_at(key), message, advice)

    def line(self, key: str) -> tuple[int, str]:
        """The number and the text of a key's line."""
        if self.node is None:
            return 1, ""
        file, start, *_ = self.node.key_at(key)
        return file.locate(start)[::2]

    def _place(self, key: str) -> str:
        return f"{self._path}:{self.line(key)[0]}:1"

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
                    f"{self._place(key)}: the document has no `{key}`; its name is kept for"
                    " it until you delete the line or correct the route"
                )
        self._spellings = {
            new: old for old, new in moved.items() if old in self.entries
        }
        return {moved.get(k, k): name for k, name in self.entries.items()}, warnings

    def place_of(self, name: str) -> str | None:
        """Where a line gives this name, if one does."""
        keys = (key for key in self.entries if self.entries[key] == name)
        return next(map(self._place, keys), None)

    def extended(self, added: Mapping[str, str]) -> str:
        """Its text, with a line for each new entry."""
        text = self.text if self.text.endswith("\n") else f"{self.text}\n"
        if not added:
            return text
        end = "\r\n" if "\r\n" in text else "\n"
        if _entries(f"{text}new: line") is None:
            # It was rewritten in a style to which no line can be added.
            comments = "".join(f"{each}\n" for each in _COMMENT.findall(self.text))
            return f"{comments or _HEADING}\n{_lines({**self.entries, **added})}"
        return text + f"\n{_lines(added)}".replace("\n", end)

    def record(
        self, text: str, names: Names, targets: Mapping[str, Sequence[str]]
    ) -> Record:
        """What an import did with the file, which it leaves with this text."""
        hashes = [_hash(key, name) for key, name in (_entries(text) or {}).items()]
        named = {self._spellings.get(key, key): targets[key] for key in targets}
        named |= {k: [n] for k, n in names.given.items() if k.startswith(ENTITY)}
        return Record(hashes, text_digest(text), named)


def _top(method: object) -> Name:
    """The resource of the client itself under which a method is."""
    return words(str(method).partition(".")[0])


def _hash(key: str, name: object) -> str:
    # `line_hash` would overlook a space or a quote that has slipped into the name.
    return line_hash(f"{key}:{_SPACE_OR_QUOTE.sub('?', str(name))}")


def _simple_entries(text: str) -> dict[str, str] | None:
    """A file's entries, if each line is as simple as those that an import writes.

    The YAML parser takes ten times as long, and a build reads the file after each edit.
    """
    lines = _SIMPLE_LINE.findall(text)
    pairs = [(key.strip('"'), name.strip('"')) for key, name in lines if key]
    entries = dict(pairs)
    is_whole = len(lines) == text.count("\n") + 1 and len(entries) == len(pairs)
    is_clean = "\ufffd" not in text and text.count("\r") == text.count("\r\n")
    return entries if is_whole and is_clean else None


def _entries(text: str) -> Mapping[str, object] | None:
    """None if the text is not YAML."""
    if (simple := _simple_entries(text)) is not None:
        return simple
    from ..catalog import reader

    return reader.parse(NAMES, text.encode(), Report())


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

    def lacks_owner(self, key: str) -> bool:
        """Whether a type's line has a `~`, and there is no line that it could stand for."""
        return _OWNER in self.given[key] and not self._owner(key)

    def _owner(self, key: str) -> str:
        """The name of what a type belongs to. Empty if that has no line."""
        return self._owners.get(owner_of(key), "") if key.startswith(TYPE) else ""

    def _expanded(self, key: str, name: str) -> str:
        if _OWNER not in name:
            return name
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
            self._owners.setdefault(as_owner(key), model_name(name))
        self._resources |= {path[:end]: key for end in range(1, len(path))}
        return name

    def methods(self, wishes: Mapping[str, Iterable[Name]]) -> dict[str, Name]:
        """By route. Every first wish is heard before any second, and resources before methods."""
        new = {key: iter(wishes[key]) for key in wishes if key not in self.kept}
        firsts = {key: next(names) for key, names in new.items()}
        resources = {n[:end] for n in firsts.values() for end in range(1, len(n))}
        for key, name in firsts.items():
            if name not in resources and not self.holder(key, ".".join(name)):
                self._take(key, [".".join(name)])
        for key, first in firsts.items():
            if key not in self.added:
                names = [name for name in (first, *new[key]) if name not in resources]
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
