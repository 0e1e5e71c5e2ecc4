"""Copies a document's schemas into the one dialect that a catalog takes, mending faults.

That is JSON Schema 2020-12 with `nullable` and `discriminator`, in which a `$ref` is a bare
name. What a schema means is left to `plasmkit.json_schema`.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from itertools import chain, filterfalse
from pathlib import PurePosixPath
from types import NoneType
from typing import Any
from urllib.parse import unquote

from ..json_schema.ecma import translate
from ..values.patterns import searcher
from .document import Document, Node, Target, as_list, as_map, as_text, compact, is_true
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

_TYPES = {
    **{name: (name, "") for name in ("string", "integer", "number", "boolean")},
    **{name: (name, "") for name in ("array", "object", "null")},
    **dict.fromkeys(("int", "long", "int32", "int64"), ("integer", "")),
    **dict.fromkeys(("float", "double"), ("number", "")),
    **dict.fromkeys(("datetime", "date-time"), ("string", "date-time")),
    "decimal": ("number", "decimal"),
    "bool": ("boolean", ""),
    "date": ("string", "date"),
    "file": ("string", "binary"),
}
_TEXT_FORMATS = ("date", "date-time", "uuid", "binary", "byte", "uri")
_FORMATS = {"url": "uri", "base64": "byte", "decimal128": "decimal"}
_COUNTS = [m + n for m in ("min", "max") for n in ("Length", "Items", "Properties")]
_FLAGS = ("nullable", "readOnly", "writeOnly", "uniqueItems", "deprecated")
_CONTENT = {"contentMediaType", "contentEncoding"}
_BOUNDS = {
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    *_COUNTS,
}
_RESTRICTIONS = {
    "enum",
    "const",
    "x-nullable",
    "pattern",
    "default",
    *_FLAGS[1:],
    *_BOUNDS,
}
NESTING = {
    *("properties", "patternProperties", "required", "items", "prefixItems", "allOf"),
    *("then", "else", "dependentSchemas", "discriminator", *_FURTHER, *UNIONS),
}
_SIGNED = re.compile("[-+][0-9]+")
COMBINING = {"$ref", "allOf", *UNIONS}
_RECURSIVE = {"$recursiveRef", "$dynamicRef"}
_LEADING_ON = {"$ref", *_RECURSIVE, *NESTING}
_SCALARS = ("string", "integer", "number", "boolean")
_BEYOND_A_SCALAR = {*_LEADING_ON, *_CONTENT, *_RESTRICTIONS, "x-ms-enum"} - {"enum"}
_TEXT_OR_NULL = {str, NoneType}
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
        if raw.get("type") in _SCALARS and _BEYOND_A_SCALAR.isdisjoint(raw):
            return self._scalar(raw)
        schema, depth = _keywords(raw), depth + 1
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
        if "properties" in schema and (title := _title(raw)):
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
        found = [schema]
        for each in found:
            if COMBINING.isdisjoint(each):
                continue
            options = [option for key in UNIONS for option in each.get(key, ())]
            solid = [option for option in options if option.get("type") != "null"]
            inner = each.get("allOf", []) + solid * (len(solid) == 1)
            inner += [self.named[each["$ref"]]] if "$ref" in each else []
            found += (part for part in inner if all(part is not p for p in found))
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

    def _scalar(self, raw: Node) -> Node:
        """Most schemas are one of a few, so later steps can do their work once for each."""
        get, choices = raw.get, raw.get("enum")
        if choices is not None:
            if not (
                isinstance(choices, list) and {*map(type, choices)} <= _TEXT_OR_NULL
            ):
                return _keywords(raw)
            choices = tuple(choices)
        format, about = get("format", ""), get("description", "")
        if not (isinstance(format, str) and isinstance(about, str)):
            return _keywords(raw)
        key = (
            raw["type"],
            format,
            about,
            choices,
            "nullable" in raw and is_true(raw["nullable"]),
        )
        if key not in self._scalars:
            self._scalars[key] = _keywords(raw)
        return self._scalars[key]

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
        for key in _FURTHER:
            if isinstance(extra := raw.get(key), bool) or extra == {"not": {}}:
                schema[key] = extra is True
            elif isinstance(extra, dict):
                schema[key] = self.read(extra, place, depth) or True
        patterns = as_map(raw.get("patternProperties"))
        if patterns and all(map(_is_pattern, patterns)):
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
            tagged = {*rule.get("mapping", {}).values(), *self.declared, None}
            if all("const" in choice for choice in choices):
                schema.setdefault("enum", [choice["const"] for choice in choices])
            elif rule and all(choice.get("$ref") in tagged for choice in choices):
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
        if sum("properties" in part for part in parts) > 1:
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
    return _choices(next(filter(None, found), {}), [])


def _keywords(raw: Node) -> Node:
    """Those that hold no other schema. To leave out a faulty one only loosens the type."""
    type, format = raw.get("type", ""), raw.get("format", "")
    if isinstance(type, str) and isinstance(format, str) and _CONTENT.isdisjoint(raw):
        types, usual = _simply_typed(type, format)
        schema = usual.copy()
    else:
        types, schema = _typed(raw)
    if "description" in raw and (description := prose(raw["description"])):
        schema["description"] = description
    if _RESTRICTIONS.isdisjoint(raw):  # As most schemas are.
        if "nullable" in raw and is_true(raw["nullable"]):
            schema["nullable"] = True
        return schema
    choices = _choices(raw, types)
    if choices[1:] and is_true(as_map(raw.get("x-ms-enum")).get("modelAsString")):
        schema["anyOf"] = [{"enum": choices}, compact({"type": schema.pop("type", "")})]
    elif choices:
        schema |= {"const": choices[0]} if "const" in raw else {"enum": choices}
    schema |= {key: True for key in _FLAGS if key in raw and is_true(raw[key])}
    if is_true(raw.get("x-nullable")):
        schema["nullable"] = True
    if "pattern" in raw and _is_pattern(raw["pattern"]):
        schema["pattern"] = raw["pattern"]
    if isinstance(default := raw.get("default"), str | int | float):
        schema["default"] = _as_type(default, types)
    if "pattern" in schema and as_text(raw.get("example")).isprintable():
        schema |= compact({"example": as_text(raw.get("example"))})  # For `FakeApi`.
    return schema if _BOUNDS.isdisjoint(raw) else schema | _bounds(raw)


def _typed(raw: Node) -> tuple[list[str], Node]:
    """The JSON types that a schema names, and its `type` and `format` in our dialect."""
    named = [
        "null" if t is None else as_text(t).lower() for t in as_list(raw.get("type"))
    ]
    known = [_TYPES[name] for name in named if name in _TYPES]
    types = list(dict.fromkeys(type for type, _ in known))
    schema: Node = {"type": types[0] if len(types) == 1 else types} if types else {}
    format = _format(raw) or (known[0][1] if known else "")
    if format in _TEXT_FORMATS and not types:
        schema = {"type": "string", "format": format}
    elif format and ("string" in types or (format == "decimal" and "number" in types)):
        schema["format"] = format
    return types, schema


@cache
def _simply_typed(type: str, format: str) -> tuple[list[str], Node]:
    return _typed({"type": type, "format": format})


def _format(raw: Node) -> str:
    media, encoding = as_text(raw.get("contentMediaType")), raw.get("contentEncoding")
    is_opaque = media and "json" not in media and not media.startswith("text/")
    format = as_text(raw.get("format"))
    if encoding in ("base64", "base64url", "binary"):
        format = encoding
    elif is_opaque and not encoding:
        format = "binary"
    return _FORMATS.get(format, format) if format.isprintable() else ""


def _is_pattern(pattern: object) -> bool:
    """Whether it is a regular expression that we can run, written without delimiters."""
    if not isinstance(pattern, str) or re.fullmatch(r"/\^.*|/.+/[gimsu]*", pattern):
        return False
    try:
        searcher(translate(pattern))
    except ValueError:
        return False
    return True


def _choices(raw: Node, types: list[str]) -> list[Any]:
    written = [raw["const"]] if "const" in raw else as_list(raw.get("enum"))
    if types == ["string"] and {*map(type, written)} <= _TEXT_OR_NULL:
        return list(dict.fromkeys(written))
    if any(isinstance(each, dict | list) for each in written):
        return []
    mended = (_as_type(each, types) for each in written)
    return list({repr(each): each for each in mended}.values())


def _as_type(value: Any, types: list[str]) -> Any:
    """A value that was written with quotes that it should not have, or the reverse."""
    kinds = set(types) - {"null"}
    if value is None:
        return None
    if kinds == {"string"}:
        return as_text(value)
    if isinstance(value, str) and kinds and kinds <= {"integer", "number", "boolean"}:
        with contextlib.suppress(ValueError):
            parsed = json.loads(value, parse_constant=str)
            return parsed if isinstance(parsed, int | float) else value
    return value


def _number(value: object) -> int | float | None:
    value = _as_type(value, ["number"]) if isinstance(value, str) else value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    if abs(value) > 2**64:  # What generators write to say that there is no bound.
        return None
    return int(value) if value == int(value) else value


def _bounds(raw: Node) -> Node:
    bounds: Node = {}
    for key, strict in ("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum"):
        if (bound := _number(raw.get(key))) is not None:
            bounds[strict if raw.get(strict) is True else key] = bound
        if (bound := _number(raw.get(strict))) is not None:
            bounds[strict] = bound
    for key in filter(raw.__contains__, _COUNTS):
        if isinstance(bound := _number(raw[key]), int) and bound > 0:
            bounds[key] = bound
    if (step := _number(raw.get("multipleOf"))) and step > 0:
        bounds["multipleOf"] = step
    return bounds
