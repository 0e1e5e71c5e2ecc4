"""A document's schemas as JSON Schema 2020-12, in which a `$ref` is a bare name."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from ..words import pascal, plain, prose, unique, words
from .document import Document, Target
from .keywords import is_pattern, plain_keywords
from .loose import Node, as_list, as_map, as_text, is_true

UNIONS = ("oneOf", "anyOf")
_HOMES = (("components", "schemas"), ("definitions",), ("$defs",))
_STRUCTURE = {
    *("paths", "schema", "content", "responses", "requestBody", "parameters"),
    *("properties", "items", "allOf", *UNIONS, "additionalProperties", "components"),
    *("get", "put", "post", "patch", "delete"),
}
_DEEPEST = 12
"""A schema below this many others gets a name, to keep the YAML within its limit."""


class Schemas:
    """`named` is whole once `finish` has run. `declared` are the names that the author gave."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.named: dict[str, Node] = {}
        self.declared: set[str] = set()
        self._names: dict[Target, str] = {}
        self._references: dict[str, str | None] = {}
        self._waiting: list[tuple[str, Any]] = []
        homes = as_map(document.root.get("components")).get("schemas")
        self._reserved = {*as_map(homes), *as_map(document.root.get("definitions"))}

    def finish(self) -> None:
        while self._waiting:
            name, raw = self._waiting.pop()
            self.named[name] = self.read(raw)

    def read(self, raw: object, depth: int = 0) -> Node:
        if not isinstance(raw, dict):
            return {}
        if depth > _DEEPEST:
            return {"$ref": self._add(unique(["Nested"], self.named, ""), raw)}
        schema = plain_keywords(raw)
        if isinstance(raw.get("$ref"), str) and (name := self._name(raw["$ref"])):
            schema = {"$ref": name} | schema
        schema |= self._members(raw, depth + 1)
        if "items" in raw or "prefixItems" in raw:
            elements = as_list(raw.get("prefixItems")) + as_list(raw.get("items"))
            items = [self.read(each, depth + 1) for each in elements if each]
            schema["items"] = items[0] if len(items) == 1 else any_of(items)
        if schema.get("type") == "array" and "enum" in schema:
            schema["items"] = schema.get("items", {}) | {"enum": schema.pop("enum")}
        parts = [self.read(each, depth + 1) for each in as_list(raw.get("allOf"))]
        if parts := [part for part in parts if part]:
            schema["allOf"] = parts
        return self._with_unions(schema, raw, depth + 1)

    def _members(self, raw: Node, depth: int) -> Node:
        schema: Node = {}
        written = as_map(raw.get("properties"))
        if written:
            if title := prose(raw.get("title")):
                schema["title"] = title
            schema["properties"] = {n: self.read(s, depth) for n, s in written.items()}
        required = raw["required"] if isinstance(raw.get("required"), list) else []
        marked = [n for n, s in written.items() if is_true(as_map(s).get("required"))]
        if names := list(dict.fromkeys(filter(None, map(as_text, required + marked)))):
            schema["required"] = names
        extra = raw.get("additionalProperties")
        if isinstance(extra, dict | bool):
            is_map = isinstance(extra, dict)
            schema["additionalProperties"] = (
                (self.read(extra, depth) or True) if is_map else extra
            )
        patterns = as_map(raw.get("patternProperties"))
        if patterns and all(map(is_pattern, patterns)):
            schema["patternProperties"] = {
                pattern: self.read(each, depth) for pattern, each in patterns.items()
            }
        elif patterns:
            schema["additionalProperties"] = True
        return schema

    def _with_unions(self, schema: Node, raw: Node, depth: int) -> Node:
        rule = self._discriminator(raw.get("discriminator"))
        unions = [as_list(raw.get(key)) for key in UNIONS if raw.get(key)]
        if rule and not unions and "mapping" in rule:
            heirs = dict.fromkeys(rule["mapping"].values())
            return schema | {
                "oneOf": [{"$ref": n} for n in heirs],
                "discriminator": rule,
            }
        if rule and not unions:  # Its heirs add members that it does not list.
            schema.setdefault("additionalProperties", True)
        for written in unions:
            choices = [self.read(each, depth) for each in written]
            if all("const" in choice for choice in choices):
                schema.setdefault("enum", [choice["const"] for choice in choices])
            elif rule:
                schema |= {"oneOf": choices, "discriminator": rule}
            elif "anyOf" in schema:
                schema.setdefault("allOf", []).append({"anyOf": choices})
            else:
                # Alternatives often overlap, and a client should not refuse them for that.
                schema["anyOf"] = choices
        return schema

    def _discriminator(self, written: object) -> Node:
        member = written if isinstance(written, str) else None
        if not (member := member or as_text(as_map(written).get("propertyName"))):
            return {}
        mapping = {}
        for tag, target in as_map(as_map(written).get("mapping")).items():
            target = as_text(target)
            if target in self._reserved:
                target = f"#/components/schemas/{target}"
            if name := self._name(target):
                mapping[tag] = name
        return {"propertyName": member} | ({"mapping": mapping} if mapping else {})

    def _name(self, reference: str) -> str | None:
        if reference not in self._references:
            target, raw = self._document.resolve(reference)
            if raw is not None and target not in self._names:
                self._names[target] = self._add(self._new_name(target, raw), raw)
            self._references[reference] = self._names.get(target)
        return self._references[reference]

    def _add(self, name: str, raw: Any) -> str:
        self.named[name] = {}
        self._waiting.append((name, raw))
        return name

    def _new_name(self, target: Target, raw: Any) -> str:
        url, steps = target
        is_declared = steps[:-1] in _HOMES or len(steps) < 2
        if steps and is_declared:
            wish = steps[-1]
        elif is_declared:
            wish = PurePosixPath(unquote(url)).stem
        else:
            telling = (s for s in reversed(steps) if s not in _STRUCTURE)
            step = next((s for s in telling if plain(s) == s), "Part")
            wish = pascal(words(as_text(as_map(raw).get("title")) or step))
        own = is_declared and url == self._document.url
        if not wish.isprintable() or set(wish) & set("#/~%") or not wish.strip():
            wish = plain(wish)
        while not own and wish in self._reserved:
            wish += "Part"
        name = unique([wish], self.named, "")
        self.declared |= {name} if is_declared else set()
        return name


def any_of(schemas: list[Node]) -> Node:
    """A schema for whatever one of these allows."""
    distinct = [each for at, each in enumerate(schemas) if each not in schemas[:at]]
    return {"anyOf": distinct} if len(distinct) > 1 else distinct[0] if distinct else {}


def children(schema: Node) -> Iterator[Node]:
    """The schemas that are written directly within one."""
    for key in "properties", "patternProperties":
        yield from schema.get(key, {}).values()
    for key in "items", "additionalProperties":
        if isinstance(schema.get(key), dict):
            yield schema[key]
    for key in "allOf", *UNIONS:
        yield from schema.get(key, ())
