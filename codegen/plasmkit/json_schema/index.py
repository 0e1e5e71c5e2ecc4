"""Finds each subschema by its pointer, checks that it is valid, and follows `$ref`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import repeat
from typing import Any, Literal, NamedTuple, TypeAlias
from urllib.parse import quote, unquote

from jsonpointer import JsonPointer, JsonPointerException, escape

from ..values.documents import dumps
from ..values.patterns import searcher
from .ecma import translate

Pointer: TypeAlias = tuple[str, ...]
"""`SHARED` or `INLINE`, the name of a whole schema, then the keys that lead into it."""
Schema: TypeAlias = Mapping[str, Any]

SHARED, INLINE = "schemas", "values"
UNIONS = ("oneOf", "anyOf")
FALSE: Schema = {"not": {}}
"""Stands for the schema `false`. Compare by identity."""

# The keywords that hold one subschema, a list of them or a map of them.
_ONE = {
    "not",
    "if",
    "then",
    "else",
    "items",
    "contains",
    "propertyNames",
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "contentSchema",
}
_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAP = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
NESTING = _ONE | _LIST | _MAP
_ANY_VALUE = {"const", "default", "example", "nullable", "discriminator"}
_TYPES = {"null", "boolean", "integer", "number", "string", "array", "object"}
_TEXTS = {
    "description",
    "title",
    "format",
    "$ref",
    "contentEncoding",
    "contentMediaType",
}
_FLAGS = {"readOnly", "writeOnly", "deprecated", "uniqueItems"}
_NUMBERS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
_COUNTS = {
    end + of for end in ("min", "max") for of in ("Length", "Items", "Properties")
}


class Problem(NamedTuple):
    """Something wrong at `pointer`, whose last step may be a keyword.

    An `unknown-schema` has the name that no schema has as its `message`.
    """

    kind: Literal[
        "invalid",
        "unsupported",
        "bad-pattern",
        "bad-reference",
        "unknown-schema",
        "contradiction",
    ]
    pointer: Pointer
    message: str


class Index:
    """All the subschemas of some whole schemas. An invalid keyword is left out.

    A `$ref` is the name of a shared schema, a pointer that starts with `prefix`, or a pointer
    into the schema that holds it. With `openapi`, patterns are those of ECMA-262.
    """

    def __init__(
        self, prefix: str, on_problem: Callable[[Problem], None], openapi: bool
    ) -> None:
        self.openapi = openapi
        self._on_problem = on_problem
        self.nodes: dict[Pointer, Schema] = {}
        self.targets: dict[Pointer, Pointer] = {}
        """What each subschema that has a sound `$ref` refers to."""
        self.faulty: set[Pointer] = set()
        """The whole schemas in which a problem has been found."""
        self._prefix = prefix
        self._verdicts: dict[str, tuple[str, str] | None] = {}
        self._patterns: dict[str, str | None] = {}
        self._to_normalize: dict[Pointer, list[Pointer]] = {}
        """By whole schema, the subschemas that `normalized` must change."""

    def add(self, schemas: Mapping[Pointer, Any]) -> None:
        """Add whole schemas, which may refer to each other and to earlier ones."""
        nodes, references = self.nodes, []
        for root, whole in schemas.items():
            found = [(root, whole)]
            for pointer, schema in found:
                if not isinstance(schema, dict):
                    nodes[pointer] = FALSE if schema is False else {}
                    continue
                if not NESTING.isdisjoint(schema):
                    found += _subschemas(pointer, schema)
                is_sound = _is_surely_sound(schema)
                nodes[pointer] = node = (
                    schema if is_sound else self._checked(pointer, schema)
                )
                if "$ref" in node:
                    references.append(pointer)
                elif is_sound or not ("$id" in schema or "$schema" in schema):
                    continue
                self._to_normalize.setdefault(root, []).append(pointer)
        for pointer in references:
            self._link(pointer)

    def report(self, problem: Problem) -> None:
        self.faulty.add(problem.pointer[:2])
        self._on_problem(problem)

    def refers_to_itself(self, schema: Any) -> bool:
        found = [schema]
        for each in found:
            if not isinstance(each, dict):
                continue
            if "$ref" in each and self._is_local(each["$ref"]):
                return True
            if not NESTING.isdisjoint(each):
                found += [inner for _, inner in _subschemas((), each)]
        return False

    def branches(self, pointer: Pointer, keyword: str) -> list[Pointer]:
        if not (listed := self.nodes[pointer].get(keyword)):
            return []
        return [pointer + (keyword, str(number)) for number in range(len(listed))]

    def pattern(self, written: str) -> str | None:
        """A schema's pattern in the IR's dialect. None if it cannot be used."""
        return self._patterns[written]

    def normalized(self, root: Pointer, whole: Any) -> Any:
        """A whole schema with each `$ref` as `#/schemas/...`, and no `$id` or `$schema`."""
        if root not in self._to_normalize:
            return whole
        copies = {root: whole.copy()}
        for pointer in self._to_normalize[root]:
            copy = _copy_at(pointer, copies)
            copy.pop("$id", None)
            copy.pop("$schema", None)
            if target := self.targets.get(pointer):
                copy["$ref"] = _reference(target)
        return copies[root]

    def _is_local(self, reference: object) -> bool:
        return (
            isinstance(reference, str)
            and (reference == "#" or reference.startswith("#/"))
            and not reference.startswith(self._prefix)
        )

    def _link(self, pointer: Pointer) -> None:
        text, at = self.nodes[pointer]["$ref"], pointer + ("$ref",)
        if self._is_local(text):
            target = (*pointer[:2], *steps(text[1:]))
        elif text.startswith(self._prefix):
            target = (SHARED, *steps(text[len(self._prefix) - 1 :]))
        else:
            target = (SHARED, text)
        if target in self.nodes:
            self.targets[pointer] = target
        elif target[:2] in self.nodes:
            self.report(Problem("bad-reference", at, f"`{text}` leads to no schema"))
        else:
            self.report(Problem("unknown-schema", at, target[1]))

    def _checked(self, pointer: Pointer, schema: Schema) -> Schema:
        if "$dynamicRef" in schema:
            message = "plasmkit does not support `$dynamicRef`"
            self.report(Problem("unsupported", (*pointer, "$dynamicRef"), message))
        while verdict := self._verdict(schema):
            keyword, reason = verdict
            message = f"`{keyword}` is not valid in a JSON Schema: {reason}"
            self.report(Problem("invalid", (*pointer, keyword), message))
            schema = {key: value for key, value in schema.items() if key != keyword}
        if "pattern" in schema:
            self._compile(schema["pattern"], (*pointer, "pattern"))
        for pattern in schema.get("patternProperties", ()):
            self._compile(pattern, (*pointer, "patternProperties", pattern))
        return schema

    def _verdict(self, schema: Schema) -> tuple[str, str] | None:
        # The metaschema is slow, and judges each keyword alone. Most are alike once their
        # subschemas and prose are taken away.
        for key, value in schema.items():
            if _is_surely_valid(key, value):
                continue
            outline = _outline(key, value)
            text = f"{key}:{outline!r}"
            if text not in self._verdicts:
                self._verdicts[text] = _judge(key, outline)
            if verdict := self._verdicts[text]:
                return verdict
        return None

    def _compile(self, written: str, at: Pointer) -> None:
        pattern = translate(written) if self.openapi else written
        try:
            searcher(pattern)
        except ValueError as error:
            message = f"this is not a regular expression: {error}"
            self.report(Problem("bad-pattern", at, message))
            self._patterns[written] = None
        else:
            self._patterns[written] = pattern


def steps(fragment: str) -> list[str]:
    """The keys in a JSON pointer, as it is written after a URL's `#`."""
    try:
        return list(JsonPointer(unquote(fragment)).parts)
    except JsonPointerException:  # A stray `~` is taken as it is.
        return unquote(fragment).split("/")[1:]


def canonical(value: Any) -> str:
    """The same text for all JSON values that are equal."""

    def plain(each: Any) -> Any:
        if isinstance(each, dict):
            return {key: plain(each[key]) for key in sorted(each)}
        if isinstance(each, list):
            return [plain(element) for element in each]
        return int(each) if type(each) is float and each.is_integer() else each

    return dumps(plain(value))


@lru_cache(maxsize=4096)
def _reference(target: Pointer) -> str:
    return "#" + quote("/".join(["", *map(escape, target)]), safe="/$")


def _copy_at(pointer: Pointer, copies: dict[Pointer, Any]) -> Any:
    """Copies the maps and lists on the way to a pointer, from the nearest in `copies`."""
    if pointer not in copies:
        holder = _copy_at(pointer[:-1], copies)
        step = int(pointer[-1]) if isinstance(holder, list) else pointer[-1]
        copies[pointer] = holder[step] = holder[step].copy()
    return copies[pointer]


def _subschemas(pointer: Pointer, schema: Schema) -> list[tuple[Pointer, Any]]:
    """Those that are written directly within a schema."""
    found = []
    for key, value in schema.items():
        if key in _ONE:
            found.append((pointer + (key,), value))
        elif key in _MAP and isinstance(value, dict):
            found += [(pointer + (key, name), v) for name, v in value.items()]
        elif key in _LIST and isinstance(value, list):
            found += [(pointer + (key, str(i)), v) for i, v in enumerate(value)]
    return found


def _is_surely_sound(schema: Schema) -> bool:
    """Whether a glance shows that `Index._checked` has nothing to do."""
    for key, value in schema.items():
        if type(value) is str and (value in _TYPES if key == "type" else key in _TEXTS):
            continue
        if key in ("pattern", "patternProperties") or not _is_surely_valid(key, value):
            return False
    return True


def _is_surely_valid(key: str, value: Any) -> bool:
    """Passes the usual uses of the usual keywords, so that jsonschema is rarely imported."""
    if key in _ANY_VALUE or key[:2] == "x-":
        return True
    if isinstance(value, str):
        return value in _TYPES if key == "type" else key in _TEXTS or key == "pattern"
    if isinstance(value, dict):
        return key in _ONE or key in _MAP and _are_schemas(value.values())
    if isinstance(value, list):
        if key in ("required", "type") and {*map(type, value)} <= {str}:
            is_known = key == "required" or (value != [] and _TYPES.issuperset(value))
            return is_known and len({*value}) == len(value)
        if key in _LIST:
            return value != [] and _are_schemas(value)
        return key in ("enum", "examples")
    if isinstance(value, bool):
        return key in _FLAGS or key in _ONE
    if key in _COUNTS:
        return isinstance(value, int) and value >= 0
    return key in _NUMBERS and isinstance(value, (int, float))


def _are_schemas(values: Iterable[object]) -> bool:
    return all(map(isinstance, values, repeat((dict, bool))))


def _judge(key: str, value: Any) -> tuple[str, str] | None:
    """The keyword and what the metaschema finds wrong with it, if anything."""
    from jsonschema import Draft202012Validator  # slow to import
    from jsonschema.exceptions import best_match

    metaschema = Draft202012Validator(Draft202012Validator.META_SCHEMA)
    error = best_match(metaschema.iter_errors({key: value}))
    return None if error is None else (key, error.message)


def _outline(key: str, value: Any) -> Any:
    """A keyword's value, without what cannot make it invalid."""
    if isinstance(value, str):
        return "" if key in ("description", "title", "$ref", "pattern") else value
    if isinstance(value, dict):
        if key in _MAP:
            return {name: v for name, v in value.items() if not isinstance(v, dict)}
        return True if key in _ONE else value
    if not isinstance(value, list):
        return value
    if key in _LIST:
        return [v for v in value if not isinstance(v, dict)] or [True] * bool(value)
    if key == "required" and all(isinstance(name, str) for name in value):
        return [] if len(set(value)) == len(value) else value
    return [] if key in ("enum", "examples") else value
