"""Changes the name of a method or a model in a compiled catalog, without compiling it again.

The compiler names an inline type for the method or schema that it is written in, and a derived
entity for its type. All those change too, in the IR and in the form that is hashed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ..ir.graph import reachable
from ..values.documents import loads
from .hashing import Hashed, hash_of, piece

if TYPE_CHECKING:
    from ..ir.catalog import Catalog

DERIVED_SUFFIX = "Result"
"""What is added to the name of a derived entity until it is free."""


def derived_name(wanted: str) -> str:
    """The first choice for the name of the entity that is derived from a type."""
    name = "".join(w[0].upper() + w[1:] for w in re.findall(r"[^\W_]+", wanted))
    return name if name[:1].isalpha() else DERIVED_SUFFIX + name


class Prefix(NamedTuple):
    """The first word of the keys of a method's or a schema's types, before and after.

    `capability` is None for a schema.
    """

    old: str
    new: str
    capability: str | None = None


class Renaming:
    """`prefixes` is by the `root` in the origin of the types. Nothing changes until asked.

    `roots` has the root of each such type, and `keys` the new key of each that gets one.
    `tangled` has the roots that cannot be renamed like this, since the compiler would
    settle, or has settled, a clash between their names and others.
    """

    def __init__(
        self, catalog: Catalog, hashed: Hashed, prefixes: Mapping[str, Prefix]
    ) -> None:
        self._catalog: Any = catalog
        self._hashed, self._prefixes = hashed, prefixes
        self.roots: dict[str, str] = {}
        self.keys: dict[str, str] = {}
        self.tangled: set[str] = set()
        self._entities: dict[str, str] = {}
        if prefixes:
            self._find_types()
        if self.keys:
            self._find_entities()

    def _find_types(self) -> None:
        prefixes = self._prefixes
        olds = {each.old: root for root, each in prefixes.items()}
        users = {each.new: root for root, each in prefixes.items()} | olds
        starts = tuple(f"{word}." for word in users)
        for name, type in self._catalog["types"].items():
            origin, word = type.get("origin"), ""
            if name.startswith(starts):
                word = max((w for w in users if name.startswith(f"{w}.")), key=len)
            # A type that only constraints use has no origin, so its key must tell.
            root = origin["root"] if origin else olds.get(word, "")
            if root not in prefixes:
                self.tangled.update(users[w] for w in (word, root) if w in users)
                continue
            self.roots[name] = root
            old, new, _ = prefixes[root]
            if old == new:
                continue
            if name != root and name.startswith(f"{old}."):
                self.keys[name] = new + name.removeprefix(old)
            # A variant's label is left out of the words below it if it repeats the first.
            if origin and origin["words"][1:2] in ([old], [new]):
                self.tangled.add(root)
        taken = self._catalog["types"].keys() - self.keys.keys()
        for name, key in self.keys.items():
            if key in taken:
                self.tangled.add(self.roots[name])
            taken.add(key)

    def _find_entities(self) -> None:
        entities, sources = self._catalog["entities"], self._derived_entities()
        taken = {a for e in entities.values() for a in (e["name"], *e["aliases"])}
        others = {_stem(name): "" for name in taken - sources.keys()}
        for name, key in sources.items():
            old, new = derived_name(key), derived_name(self.keys[key])
            self._entities[name] = new + name.removeprefix(old)
            is_shared = name != old and others.get(_stem(old)) == ""
            if is_shared or others.setdefault(_stem(new), old) != old:
                self.tangled.add(self.roots[key])
            # Another entity may have given way to this one's name.
            if f"{name}{DERIVED_SUFFIX}" in taken - sources.keys():
                self.tangled.add(self.roots[key])

    def _derived_entities(self) -> dict[str, str]:
        """The entities that are named for a type that gets a new key, with its old one."""
        entities, types = self._catalog["entities"], self._catalog["types"]
        stems = {_stem(derived_name(key)) for key in self.keys}
        found: dict[str, str] = {}
        for capability in self._catalog["capabilities"].values():
            for name in _results(capability):
                if "derived" not in entities[name] or _stem(name) not in stems:
                    continue
                rows = [each["type"] for each in capability["replies"] if each["type"]]
                for key in filter(self.keys.__contains__, reachable(rows, types)):
                    if re.fullmatch(f"{derived_name(key)}({DERIVED_SUFFIX})*", name):
                        found.setdefault(name, key)
        return found

    def changed_names(self) -> list[tuple[str, str]]:
        """The old and new spelling of each derived entity, and of each first word of a type."""
        words = (self._prefixes[root][:2] for root in set(self.roots.values()))
        return [*words, *self._entities.items()]

    def update(self, path: Sequence[str], members: Mapping[str, Any]) -> None:
        """Set some members of a capability, an entity or a relation."""
        self._change(path[0], path[1], partial(_updated, path[2:], members))

    def finish(self) -> None:
        """Rename the types and derived entities, and take the hash again."""
        self._rename_schemas()
        if self.keys:
            self._rename_references()
        if self.roots:
            self._rename_types()
        if entities := self._entities:
            for holder in self._catalog, self._hashed:
                old = holder["entities"]
                holder["entities"] = {entities.get(n, n): old[n] for n in old}
            for name in entities.values():
                self.update(("entities", name), {"name": name})
        self._catalog["hash"] = hash_of(self._hashed)

    def _change(self, section: str, name: str, change: Callable[[Any], Any]) -> None:
        entries, pieces = self._catalog[section], self._hashed[section]
        entries[name] = change(entries[name])
        pieces[name] = piece(change(loads(pieces[name])))

    def _rename_schemas(self) -> None:
        """Only the form that is hashed has the schemas as they were written."""
        hashed, methods = self._hashed, {}
        for root, (_, new, capability) in self._prefixes.items():
            if capability:
                methods[root] = new
            else:
                node = loads(hashed["schemas"][root])
                node.pop("x-name", None)
                named = {"x-name": new} if new != root else {}
                hashed["schemas"][root] = piece(named | node)
        if methods and "inline_schemas" in hashed:
            inline = {}
            for name, text in hashed["inline_schemas"].items():
                word, dot, rest = name.partition(".")
                inline[methods.get(word, word) + dot + rest] = text
            hashed["inline_schemas"] = inline

    def _rename_references(self) -> None:
        """Only its method uses a method's type. Anything may use one that is in a schema."""
        catalog, types = self._catalog, self._catalog["types"]
        users = {self._prefixes[self.roots[name]].capability for name in self.keys}
        if None in users:
            sections = "entities", "capabilities", "webhooks"
            holders = {(s, name) for s in sections for name in catalog.get(s, ())}
        else:
            holders = {("capabilities", name) for name in users}
            methods = (catalog["capabilities"][name] for name in users)
            holders |= {("entities", e) for each in methods for e in _results(each)}
        for section, name in holders:
            if self._followed(entry := catalog[section][name]) != entry:
                self._change(section, name, self._followed)
        for name in types if None in users else self.roots:
            types[name] = self._followed(types[name])

    def _followed(self, value: Any) -> Any:
        """A copy that refers to each type and derived entity by its new name."""
        if isinstance(value, list):
            return [self._followed(each) for each in value]
        if not isinstance(value, dict):
            return value
        copy = {key: self._followed(each) for key, each in value.items()}
        if copy.get("type") == "named" and isinstance(copy.get("target"), str):
            copy["target"] = self.keys.get(copy["target"], copy["target"])
        elif copy.get("type") == "object" and "members" in copy and "bases" in copy:
            copy["bases"] = [self.keys.get(each, each) for each in copy["bases"]]
        elif isinstance(copy.get("entity"), str) and "many" in copy:
            copy["entity"] = self._entities.get(copy["entity"], copy["entity"])
        return copy

    def _rename_types(self) -> None:
        types = self._catalog["types"]
        for name, root in self.roots.items():
            if origin := types[name].get("origin"):
                old, new, capability = self._prefixes[root]
                first, *rest = origin["words"]
                words = [new if first == old else first, *rest]
                origin = origin | {"root": new if capability else root, "words": words}
                types[name] = types[name] | {"origin": origin}
        renamed = {self.keys.get(name, name): type for name, type in types.items()}
        self._catalog["types"] = {name: renamed[name] for name in sorted(renamed)}


def _stem(name: str) -> str:
    """What all the choices for a derived entity's name have in common."""
    while name.endswith(DERIVED_SUFFIX):
        name = name.removesuffix(DERIVED_SUFFIX)
    return name


def _results(capability: Mapping[str, Any]) -> Iterator[str]:
    for each in capability, *capability.get("replies", ()):
        if each.get("result"):
            yield each["result"]["entity"]


def _updated(path: Sequence[str], members: Mapping[str, Any], node: Any) -> Any:
    if path:
        members = {path[0]: _updated(path[1:], members, node[path[0]])}
    return {**node, **members}
