"""Copies a document's schemas into the one dialect that a catalog takes, mending faults.

That is JSON Schema 2020-12 with `nullable` and `discriminator`, in which a `$ref` is a bare
name. What a schema means is left to `plasmkit.json_schema`.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from itertools import chain, filterfalse
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from .document import Document, Node, Target, as_list, as_map, as_text, compact, is_true
from .keywords import choices_in, is_pattern, own_keywords, scalar_form
from .words import pascal, plain, prose, squash, unique, words

UNIONS = ("oneOf", "anyOf")
_HOMES = (("components", "schemas"), ("definitions",), ("$defs",))
_STRUCTURE = {
    *("paths", "schema", "content", "responses", "requestBody", "parameters"),
    *("properties", "items", "allOf", *UNIONS, "additionalProperties", "components"),
    *("schemas", "definitions", "application/json"),
}
_FURTHER = ("additionalProperties", "unevaluatedProperties")
_SINGLES, _LISTS = {"items", *_FURTHER}, {"prefixItems", "allOf", *UNIONS}
# A schema below this many others gets a name, to keep the YAML within its limit.
_MAX_DEPTH = 20
_TAG_KEYS = ("x-discriminator-value", "x-ms-discriminator-value")

NESTING = {
    *("properties", "patternProperties", "required", "items", "prefixItems", "allOf"),
    *("then", "else", "dependentSchemas", "discriminator", *_FURTHER, *UNIONS),
}
_SIGNED = re.compile("[-+][0-9]+")
COMBINING = {"$ref", "allOf", *UNIONS}
_RECURSIVE = {"$recursiveRef", "$dynamicRef"}
_LEADING_ON = {"$ref", *_RECURSIVE, *NESTING}
_CONDITIONS = {"then", "else", "dependentSchemas"}
_NARROWER = "integer", "number"
KINDS = {str: "string", bool: "boolean", int: "integer", float: "number"}


class Schemas:
    """`named` is whole once `finish` has run. `declared` are the names that the author gave.

    Equal scalars may be one object, so never change the schema of a scalar in place.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self.named: dict[str, Node] = {}
        self.declared: set[str] = set()
        self._names: dict[Target | int, str] = {}
        self._references: dict[str, str | None] = {}
        self._waiting: list[tuple[str, Any]] = []
        self._titled: dict[int, Node] = {}
        self._scalars: dict[Hashable, Node] = {}
        swagger, root = document.is_swagger, document.root
        self._home = "#/definitions/" if swagger else "#/components/schemas/"
        components = as_map(root.get("components")).get("schemas")
        self._written = as_map(root.get("definitions") if swagger else components)
        self._taken = {*map(squash, self._written)}
        self._heirs: dict[int, list[str]] = {}
        """By the id of a schema, the named ones that have it in their `allOf`."""
        for key, raw in self._written.items():
            for part in as_list(as_map(raw).get("allOf")):
                target = as_text(as_map(part).get("$ref")).removeprefix(self._home)
                if parent := self._written.get(unquote(target)):
                    self._heirs.setdefault(id(parent), []).append(key)

    def finish(self) -> None:
        while self._waiting:
            name, raw = self._waiting.pop()
            self.named[name] = self.read(raw, (name,))
            self.named[name].pop("title", None)
        for schema in self.named.values():
            self._open_parts(schema)
        # A title that several schemas share would give models such as `Address2`.
        titled = [each for each in self._titled.values() if "title" in each]
        uses = Counter(map(squash, [*self.named, *(each["title"] for each in titled)]))
        for each in titled:
            if uses[squash(each["title"])] > 1:
                del each["title"]

    def read(self, raw: object, place: tuple[str, ...], depth: int = 0) -> Node:
        """`place` is what the schema is part of, and then the member that holds it."""
        if not isinstance(raw, dict):
            return {}
        if depth > _MAX_DEPTH:
            return self.shared(raw, pascal(words(f"{place[0]} {place[-1]}")))
        if _LEADING_ON.isdisjoint(raw) and (form := scalar_form(raw)):
            # Most schemas are one of a few, so later steps can do their work once for each.
            if form not in self._scalars:
                self._scalars[form] = own_keywords(raw)
            return self._scalars[form]
        schema, depth = own_keywords(raw), depth + 1
        is_array = schema.get("type") == "array"
        if isinstance(raw.get("$ref"), str) and (name := self._name(raw["$ref"])):
            schema = {"$ref": name} | schema
            if (own := schema.get("type")) in ("object", *KINDS.values()):
                theirs = self._document.follow({"$ref": raw["$ref"]}).get("type", own)
                if own not in as_list(theirs) and (own, theirs) != _NARROWER:
                    del schema["type"]  # No value could be both, so it is a slip.
        elif not _RECURSIVE.isdisjoint(raw) and place[0] in self.named:
            schema = {"$ref": place[0]} | schema
        if not is_array and NESTING.isdisjoint(raw):
            return schema
        schema |= self._members(raw, place, depth)
        items = raw.get("items")
        prefix = raw.get("prefixItems", items)
        if isinstance(prefix, list) and (prefix[1:] or (prefix and as_map(items))):
            schema["prefixItems"] = [self.read(each, place, depth) for each in prefix]
        elif isinstance(prefix, list) and prefix:
            items = prefix[0]
        if isinstance(items, dict):
            schema["items"] = self.read(items, place, depth)
        if is_array and "enum" in schema:
            schema["items"] = schema.get("items", {}) | {"enum": schema.pop("enum")}
        if "allOf" in raw:
            parts = (self.read(each, place, depth) for each in as_list(raw["allOf"]))
            schema |= compact({"allOf": [part for part in parts if part]})
        if "oneOf" in raw or "anyOf" in raw or "discriminator" in raw:
            schema = self._with_unions(schema, raw, place, depth)
        if "title" in raw and "properties" in schema and (title := _title(raw)):
            schema["title"] = title
            self._titled[id(schema)] = schema
        return schema

    def shared(self, raw: Node, wish: str) -> Node:
        """A reference to a schema that the document writes in place, under a new name."""
        if id(raw) not in self._names:
            self._names[id(raw)] = self._add(self.free_name([plain(wish)]), raw)
        return {"$ref": self._names[id(raw)]}

    def free_name(self, wishes: Sequence[str]) -> str:
        """The first name that gives a model no other schema's name, whatever its case."""
        taken = self._taken
        numbered = (f"{wishes[-1]}{number}" for number in range(2, len(taken) + 3))
        return next(w for w in chain(wishes, numbered) if squash(w) not in taken)

    def hoist(self, schema: Node, wishes: Sequence[str]) -> str:
        """Give an inline schema a name, and leave a reference in its place."""
        if schema.keys() - {"nullable"} == {"$ref"}:
            return str(schema["$ref"])
        name = self.free_name(wishes)
        own = {key: schema.pop(key) for key in list(schema) if key != "nullable"}
        own.pop("title", None)
        self.named[name], schema["$ref"] = own, name
        self._taken.add(squash(name))
        return name

    def parts(self, schema: Node) -> list[Node]:
        """A schema, and all that it builds on."""
        found, seen = [schema], {id(schema)}
        for each in found:
            if COMBINING.isdisjoint(each):
                continue
            options = [option for key in UNIONS for option in each.get(key, ())]
            solid = [option for option in options if option.get("type") != "null"]
            inner = each.get("allOf", []) + solid * (len(solid) == 1)
            inner += [self.named[each["$ref"]]] if "$ref" in each else []
            for part in inner:
                if id(part) not in seen:
                    seen.add(id(part))
                    found.append(part)
        return found

    def member(self, schema: Node, name: str) -> Node:
        found = self.at(schema, [name])
        return found[0] if len(found) == 1 else compact({"allOf": found})

    def at(self, schema: Node, path: Iterable[str | None]) -> list[Node]:
        """The schemas that describe a place in a value. A step of None enters a list."""
        found = [schema]
        for step in path:
            parts = [part for each in found for part in self.parts(each)]
            inner = (
                p.get("items") if step is None else p.get("properties", {}).get(step)
                for p in parts
            )
            found = [each for each in inner if each is not None]
        return found

    def reached(self, schemas: Iterable[Node]) -> dict[str, Node]:
        """The named schemas that some schemas lead to, in order of name."""
        names = {each["$ref"] for each in self.within(schemas) if "$ref" in each}
        return {name: self.named[name] for name in sorted(names)}

    def within(self, schemas: Iterable[Node]) -> list[Node]:
        """Some schemas, and all that they hold or refer to, but for those that lead nowhere."""
        seen, found = set(), list(schemas)
        for schema in found:
            if not NESTING.isdisjoint(schema):
                found += filterfalse(_LEADING_ON.isdisjoint, _children(schema))
            if (name := schema.get("$ref")) and name not in seen:
                seen.add(name)
                found.append(self.named[name])
        return found

    def _members(self, raw: Node, place: tuple[str, ...], depth: int) -> Node:
        members, marked = Node(), []
        written = as_map(raw.get("properties"))
        for name, each in written.items():
            members[name] = self.read(each, (place[0], name), depth)
            if isinstance(each, dict) and "required" in each:
                marked += [name] * is_true(each["required"])
        if not _CONDITIONS.isdisjoint(raw):
            # Conditions are not checked, but the members that they bring get their types.
            branches = [raw.get("then"), raw.get("else")]
            for branch in branches + [*as_map(raw.get("dependentSchemas")).values()]:
                for name, each in as_map(as_map(branch).get("properties")).items():
                    if name not in written:
                        own = self.read(each, (place[0], name), depth + 1)
                        members[name] = any_of([members.get(name, own), own])
        for name in filter(_SIGNED.fullmatch, members):
            # Python would have `n_1` and `n_1_2`.
            members[name] = members[name] | {"x-name": plain(name)}
        schema: Node = {"properties": members} if members else {}
        required = raw["required"] if isinstance(raw.get("required"), list) else []
        if names := list(dict.fromkeys(filter(None, map(as_text, required + marked)))):
            schema["required"] = names
        for key in filter(raw.__contains__, _FURTHER):
            if isinstance(extra := raw[key], bool) or extra == {"not": {}}:
                schema[key] = extra is True
            elif isinstance(extra, dict):
                schema[key] = self.read(extra, place, depth) or True
        patterns = as_map(raw.get("patternProperties"))
        if patterns and all(map(is_pattern, patterns)):
            schema["patternProperties"] = {
                key: self.read(each, place, depth) for key, each in patterns.items()
            }
        elif patterns:
            schema["additionalProperties"] = True
        return schema

    def _with_unions(
        self, schema: Node, raw: Node, place: tuple[str, ...], depth: int
    ) -> Node:
        rule = self._discriminator(raw.get("discriminator"))
        unions = [as_list(raw.get(key)) for key in UNIONS if raw.get(key)]
        if rule and not unions:
            own = place[0] if depth == 1 and place[0] in self.declared else None
            return schema | self._of_heirs(raw, rule, own)
        for written in unions:
            choices = [self.read(each, place, depth) for each in written]
            for choice in choices if choices[1:] else ():
                self._titled.pop(id(choice), None)  # It only has to differ from these.
            named = {choice["$ref"] for choice in choices if "$ref" in choice}
            if all("const" in choice for choice in choices):
                schema.setdefault("enum", [choice["const"] for choice in choices])
            elif rule and named - self.declared <= {*rule.get("mapping", {}).values()}:
                # Otherwise a name that we made up would become a tag.
                schema |= {"oneOf": choices, "discriminator": rule}
            elif "anyOf" in schema:
                schema.setdefault("allOf", []).append({"anyOf": choices})
            else:
                schema["anyOf"] = choices
        return schema

    def _discriminator(self, written: object) -> Node:
        member = written if isinstance(written, str) else None
        if not (member := member or as_text(as_map(written).get("propertyName"))):
            return {}
        mapping = {}
        for tag, target in as_map(as_map(written).get("mapping")).items():
            if (target := as_text(target)) in self._written:
                target = self._home + target
            if name := self._name(target):
                mapping[tag] = name
        return {"propertyName": member} | ({"mapping": mapping} if mapping else {})

    def _of_heirs(self, parent: Node, rule: Node, own: str | None) -> Node:
        """The union that a parent with a discriminator stands for, whose name is `own`."""
        mapping, member = dict(rule.get("mapping", {})), rule["propertyName"]
        family = [parent]
        for key in (key for each in family for key in self._heirs.get(id(each), ())):
            heir, step = self._written[key], key.replace("~", "~0").replace("/", "~1")
            if (name := self._name(self._home + step)) and name not in mapping.values():
                tags = [heir[k] for k in _TAG_KEYS if k in heir] or _tags(heir, member)
                mapping = dict.fromkeys(map(as_text, tags or [key]), name) | mapping
            if "discriminator" not in heir and all(heir is not e for e in family):
                family.append(heir)
        if not {*mapping.values()} - {own}:
            return {"additionalProperties": True}  # Its heirs add members that we lack.
        if own and "mapping" not in rule and not _tags(parent, member):
            mapping.setdefault(own, own)
        others = {tag: name for tag, name in mapping.items() if name != own}
        choices: list[Node] = [{"$ref": n} for n in dict.fromkeys(others.values())]
        if tags := [tag for tag in mapping if tag not in others]:
            choices.append(
                {"title": f"{own}Base", "properties": {member: {"enum": tags}}}
            )
        return {"oneOf": choices, "discriminator": rule | {"mapping": others}}

    def _name(self, reference: str) -> str | None:
        if reference not in self._references:
            target, raw = self._document.resolve(reference)
            if raw is not None and target not in self._names:
                self._names[target] = self._add(self._new_name(target, raw), raw)
            self._references[reference] = self._names.get(target)
        return self._references[reference]

    def _add(self, name: str, raw: Any) -> str:
        self.named[name] = {}
        self._taken.add(squash(name))
        self._waiting.append((name, raw))
        return name

    def _new_name(self, target: Target, raw: Any) -> str:
        url, steps = target
        file = _file_at(url)
        if steps[:-1] not in _HOMES and len(steps) > 1:
            telling = [s for s in steps if s not in _STRUCTURE and not s.isdecimal()]
            tails = (" ".join(telling[-count:]) for count in (1, 2, 3, len(telling)))
            wishes = [
                plain(pascal(words(w))) for w in (_title(as_map(raw)), *tails) if w
            ]
            return self.free_name(wishes or ["Part"])
        wish = steps[-1] if steps else file.stem
        if not wish.isprintable() or set(wish) & set("#/~%") or not wish.strip():
            wish = plain(wish)
        if url == self._document.url:
            name = unique([wish], self.named, "")
        else:
            scope = file.stem if steps else file.parent.name
            name = self.free_name([wish, plain(pascal(words(f"{scope} {wish}")))])
        self.declared.add(name)
        return name

    def _open_parts(self, schema: Node) -> None:
        """A closed object that others add members to was not meant to refuse those."""
        parts = self.parts(schema)
        if parts[1:] and sum("properties" in part for part in parts) > 1:
            for part in parts:
                if part.get("additionalProperties") is False:
                    del part["additionalProperties"]


def any_of(schemas: list[Node]) -> Node:
    """A schema for whatever one of these allows."""
    distinct = [each for at, each in enumerate(schemas) if each not in schemas[:at]]
    return {"anyOf": distinct} if len(distinct) > 1 else distinct[0] if distinct else {}


@cache
def _file_at(url: str) -> PurePosixPath:
    return PurePosixPath(unquote(url))


def _children(schema: Node) -> list[Node]:
    found: list[Node] = []
    for key, value in schema.items():
        if key in ("properties", "patternProperties"):
            found += value.values()
        elif key in _LISTS:
            found += value
        elif key in _SINGLES and isinstance(value, dict):
            found.append(value)
    return found


def _title(raw: Node) -> str:
    """One such as `Folder3` was made up by a generator, and says less than a place."""
    title = prose(raw.get("title"))
    return "" if title[-1:].isdigit() else title


def _tags(raw: Node, member: str) -> list[Any]:
    """The values that a schema itself, apart from its parents, lists for a member."""
    parts = map(as_map, [raw, *as_list(raw.get("allOf"))])
    found = (as_map(as_map(part.get("properties")).get(member)) for part in parts)
    return choices_in(next(filter(None, found), {}), [])
