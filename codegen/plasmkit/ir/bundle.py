"""The IR and plans as a generated package carries them: one file for each entity.

A program that uses one entity of a large catalog reads only the index, that file and the
files of the named types that it meets. Of those it parses only the lines that it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar, cast
from zlib import crc32

from ..values.documents import dumps, loads

if TYPE_CHECKING:
    from typing import TypedDict

    from .catalog import Catalog, Webhooks
    from .plan import Plan
    from .types import ValueType

    class Call(TypedDict):
        """What a method's program was proved to do: call `capability`.

        `holes` names the hole of each key part, and then that of each argument.
        """

        capability: str
        holes: list[str]

    class Compiled(TypedDict):
        """A saved program's plan, and the names that the package gives to its parts.

        `holes` and `rows_for_ids` are by keyword; the second names an entity whose row
        may be given, and the attribute that holds its id. `models` has the model of each
        root's rows, if they have one. `result` holds the roots, if there are several.
        `nested` has for each root, by column, the model of the rows that the column holds.
        """

        method: str
        holes: dict[str, str]
        rows_for_ids: dict[str, list[str]]
        models: list[str | None]
        result: str | None
        nested: list[dict[str, str]]
        plan: Plan


T = TypeVar("T")

FOLDER = "_ir"
_INDEX, _PROGRAMS = "_index", "_programs"
_TYPES, _CLASSES, _WEBHOOKS = "_types", "_classes", "_webhooks"
_SPLIT = ("entities", "capabilities", "types", "programs", "webhooks")
_TYPES_PER_FILE = 32
_MAX_TYPES_IN_ONE_FILE = 256


def sections(
    catalog: Catalog,
    stems: Mapping[str, str],
    models: Mapping[str, str],
    classes: Mapping[str, str],
    calls: Mapping[str, Mapping[str, Call]],
    compiled: Mapping[str, Compiled],
) -> dict[str, Mapping[str, Any]]:
    """What each file holds, by its path in the package. `as_text` writes that.

    `compiled` is by saved program, and `classes` has the Python name of each named type. The
    other mappings are by entity: the stem of its file (with no leading `_`), the name of its
    model if it has one, and its methods' calls by program text.
    """
    capabilities, types = catalog["capabilities"], catalog["types"]
    # A power of two, so that a new type seldom moves the others.
    count = 1 << (len(types) // _TYPES_PER_FILE).bit_length()
    count = count if len(types) > _MAX_TYPES_IN_ONE_FILE else 1
    files: dict[str, Mapping[str, object]] = {
        _INDEX: {
            "catalog": {k: v for k, v in catalog.items() if k not in _SPLIT},
            "entities": {e: [stems[e], models.get(e)] for e in catalog["entities"]},
            "capabilities": {c: capabilities[c]["entity"] for c in capabilities},
            "has_types": bool(types),
            **({"type_files": count} if count > 1 else {}),
            "programs": list(catalog["programs"]),
        }
    }
    if types:
        groups: dict[str, dict[str, ValueType]] = {}
        for name, type in types.items():
            groups.setdefault(_types_stem(name, count), {})[name] = type
        files |= {stem: {"types": group} for stem, group in groups.items()}
        files[_CLASSES] = {"classes": {name: classes.get(name) for name in types}}
    if "webhooks" in catalog:
        files[_WEBHOOKS] = catalog["webhooks"]
    if compiled:
        files[_PROGRAMS] = {"programs": catalog["programs"], "compiled": compiled}
    for name, entity in catalog["entities"].items():
        files[stems[name]] = {
            "entity": entity,
            "capabilities": {c: capabilities[c] for c in entity["capabilities"]},
            "calls": calls.get(name, {}),
        }
    return {f"{FOLDER}/{stem}.json": data for stem, data in files.items()}


_compact = partial(dumps, ensure_ascii=True)


def _types_stem(name: str, count: int) -> str:
    """Which of `count` files holds a named type."""
    return f"{_TYPES}{crc32(_compact(name).encode()) % count}" if count > 1 else _TYPES


def as_text(
    content: Mapping[str, object], encode: Callable[[object], str] = _compact
) -> str:
    """JSON with a line for each member of each section, so that diffs stay small.

    `encode` may be a quicker function that gives the same text.
    """

    def section(value: object) -> str:
        if not isinstance(value, Mapping):
            return encode(value)
        members = [f"\n{encode(k)}:{encode(v)}" for k, v in value.items()]
        return "{" + ",".join(members) + "\n}"

    parts = (f"{encode(name)}:{section(value)}" for name, value in content.items())
    return "{" + ",\n".join(parts) + "}\n"


class Bundle:
    """Reads back what `as_text` wrote, each file when it is first needed."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        """`read` gives the content of the file at a path in the package."""
        self._read = read
        self._files: dict[str, Any] = {}
        self._entity_files: dict[str, Any] = {}
        *parted, rest = read(f"{FOLDER}/{_INDEX}.json").split(b"\n}", 3)
        own, entities, owners = map(_Section, parted)
        index = loads(b"{" + rest.removeprefix(b","))
        self._entities: Mapping[str, list[str]] = entities
        self._types = _Types(read, index.get("type_files", int(index["has_types"])))
        parts = {
            "types": self._types,
            "entities": _Lazy(self._entities, lambda e: self._of(e)["entity"]),
            "capabilities": _Lazy(
                owners, lambda c: self._of(owners[c])["capabilities"][c]
            ),
            "programs": _Lazy(
                index["programs"],
                lambda p: self._file(_PROGRAMS)["programs"][p],
            ),
        }
        self.catalog = cast("Catalog", own.whole() | parts)

    def model_name(self, entity: str) -> str:
        return self._entities[entity][1]

    def class_name(self, type: str) -> str | None:
        """What `models` calls a named type. One that only constraints use has no name."""
        return cast("str | None", self._types.classes[type])

    def type_name(self, class_name: str) -> str | None:
        return self._types.classes.key_of(class_name)

    def calls(self, entity: str) -> Mapping[str, Call]:
        """What each of an entity's methods calls, by the text of its program."""
        return cast("Mapping[str, Call]", self._of(entity)["calls"])

    def compiled(self, name: str, text: str) -> Compiled | None:
        """None unless the package was built with a saved program of this name and text."""
        programs = self.catalog["programs"]
        if name not in programs or programs[name]["text"] != text:
            return None
        return cast("Compiled", self._file(_PROGRAMS)["compiled"][name])

    def webhooks(self) -> Webhooks:
        return cast("Webhooks", self._file(_WEBHOOKS))

    def _of(self, entity: str) -> Any:
        if entity not in self._entity_files:
            content = self._read(f"{FOLDER}/{self._entities[entity][0]}.json")
            own, capabilities, calls = map(_Section, content.split(b"\n}")[:3])
            parts = {
                "entity": own.whole(),
                "capabilities": capabilities,
                "calls": calls,
            }
            self._entity_files.setdefault(entity, parts)
        return self._entity_files[entity]

    def _file(self, stem: str) -> Any:
        if stem not in self._files:
            self._files[stem] = loads(self._read(f"{FOLDER}/{stem}.json"))
        return self._files[stem]


class _Section(Mapping[str, Any]):
    """A section that `_lines` wrote. Each member's line is found and parsed when needed."""

    def __init__(self, text: bytes) -> None:
        """`text` goes from the section's heading to the end of its last member."""
        self._text = text
        self._parsed: dict[str, Any] = {}
        self._keys: dict[str, str | None] = {}

    def whole(self) -> Any:
        return loads(b"{%b}" % self._text.partition(b":{")[2])

    def key_of(self, value: str) -> str | None:
        """The key of this identifier, in a section whose values are all identifiers."""
        if value not in self._keys:
            at = self._text.rfind(f":{_compact(value)}".encode())
            self._keys[value] = None if at < 0 else self._member(at)[0]
        return self._keys[value]

    def _member(self, at: int) -> tuple[str, Any]:
        start, end = self._text.rfind(b"\n", 0, at), self._text.find(b"\n", at)
        line = self._text[start + 1 : None if end < 0 else end].rstrip(b",\r")
        [(key, value)] = loads(b"{%b}" % line).items()
        return key, value

    def __getitem__(self, key: str) -> Any:
        if key not in self._parsed:
            if (at := self._text.find(f"\n{_compact(key)}:".encode())) < 0:
                raise KeyError(key)
            self._parsed.setdefault(key, self._member(at + 1)[1])
        return self._parsed[key]

    @cached_property
    def _order(self) -> list[str]:
        members = self.whole()  # Whoever iterates will ask for many.
        for key, value in members.items():
            self._parsed.setdefault(key, value)
        return list(members)

    def __iter__(self) -> Iterator[str]:
        return iter(self._order)

    def __len__(self) -> int:
        return self._text.count(b"\n")


class _Types(Mapping[str, "ValueType"]):
    """A catalog's named types. A large API has thousands, so each is parsed when needed."""

    def __init__(self, read: Callable[[str], bytes], files: int) -> None:
        self._read = read
        self._count = files
        self._files: dict[str, _Section] = {}
        self._parsed: dict[str, ValueType] = {}

    @cached_property
    def classes(self) -> _Section:
        return self._section(_CLASSES) if self._count else _Section(b"")

    def _section(self, stem: str) -> _Section:
        if stem not in self._files:
            content = self._read(f"{FOLDER}/{stem}.json")
            self._files.setdefault(stem, _Section(content[: content.rindex(b"\n}")]))
        return self._files[stem]

    def __getitem__(self, name: str) -> ValueType:
        if name not in self._parsed:
            if name not in self.classes:
                raise KeyError(name)
            self._parsed[name] = self._section(_types_stem(name, self._count))[name]
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.classes)

    def __len__(self) -> int:
        return len(self.classes)


class _Lazy(Mapping[str, T]):
    def __init__(self, names: Collection[str], load: Callable[[str], T]) -> None:
        self._names = names
        self._load = load
        self._loaded: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            if name not in self._names:
                raise KeyError(name)
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._loaded or name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
