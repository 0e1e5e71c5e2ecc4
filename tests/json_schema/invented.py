"""Invents JSON Schemas, and values that fit them or narrowly miss."""

import copy
import random

from jsonschema import Draft202012Validator, FormatChecker

NAMES = ["a", "b", "cD", "x-e"]
TEXTS = ["", "a", "ab", "abc", "b7", "77", "abcdef", "x-1"]
NUMBERS = [-3, 0, 1, 2, 3, 4, 6, 12, 100, 2.5, -0.5]
DAYS = ["2026-03-01", "1999-12-31"]
SCALARS = [*TEXTS, *NUMBERS, *DAYS, True, False, None]
SHARED = "#/x-schemas/"


def judge(schema, shared):
    """A function that gives the `jsonschema` library's verdict on a value."""
    root = {"allOf": [schema], "x-schemas": shared}
    checker = FormatChecker(["date"])
    return Draft202012Validator(root, format_checker=checker).is_valid


class Inventor(random.Random):
    """`shared` gains the schemas that the invented ones refer to."""

    def __init__(self, seed):
        super().__init__(seed)
        self.shared = {}

    def some(self, **keywords):
        return {key: value for key, value in keywords.items() if self.random() < 0.3}

    def schema(self, depth=0):
        leaves = [self.text, self.number, self.choices, self.day, self.flag]
        nested = [self.array, self.tuple, self.map, self.object, self.object]
        nested += [self.heir, self.tagged, self.any_of, self.one_of, self.tree]
        schema = self.choice(leaves + nested * (2 - min(depth, 2)))(depth + 1)
        kind, chance = schema.get("type"), self.random()
        if kind and chance < 0.25:
            return {"allOf": [self.maybe_shared(schema), self.bounds(kind)]}
        if kind and chance < 0.35 and depth:
            return schema | {"type": [kind, "null"]}
        return self.maybe_shared(schema)

    def maybe_shared(self, schema, chance=0.2):
        if self.random() >= chance:
            return schema
        name = f"S{len(self.shared)}"
        self.shared[name] = schema
        return {"$ref": SHARED + name}

    def bounds(self, kind):
        low, high = self.randint(0, 2), self.randint(2, 4)
        if kind == "string":
            pattern = self.choice(["^a", "b", "[0-9]$"])
            bounds = self.some(minLength=low, maxLength=high * 3, pattern=pattern)
            return bounds | self.some(**{"not": {"enum": ["a", "ab"]}})
        if kind in ("integer", "number"):
            return self.some(
                minimum=low,
                maximum=high * 4,
                exclusiveMinimum=low - 1,
                exclusiveMaximum=high * 5,
                multipleOf=self.choice([2, 3, 0.5]),
            )
        if kind == "array":
            return self.some(minItems=low, maxItems=high, uniqueItems=True)
        if kind != "object":
            return {}
        one, other = self.sample(NAMES, 2)
        return self.choice(
            [
                {"minProperties": low, "maxProperties": high},
                {"required": [one]},
                {"dependentRequired": {one: [other]}},
                {"anyOf": [{"required": [one]}, {"required": [other]}]},
                {"not": {"required": [one, other]}},
                {"if": {"required": [one]}, "else": {"required": [other]}},
                {"propertyNames": {"maxLength": high}},
            ]
        )

    def text(self, depth):
        return {"type": "string", **self.bounds("string")}

    def number(self, depth):
        return {"type": self.choice(["integer", "number"]), **self.bounds("number")}

    def choices(self, depth):
        return {"enum": self.sample(self.choice([TEXTS, [1, 2, 3, "a", "ab"]]), 3)}

    def day(self, depth):
        return {"type": "string", "format": "date"}

    def flag(self, depth):
        return {"type": "boolean"}

    def array(self, depth):
        return {"type": "array", "items": self.schema(depth), **self.bounds("array")}

    def tuple(self, depth):
        prefix = [self.schema(depth), self.schema(depth)]
        rest = self.choice([False, True, self.schema(depth)])
        return {"type": "array", "prefixItems": prefix, "items": rest}

    def map(self, depth):
        patterned = self.some(patternProperties={"^x-": self.schema(depth)})
        return {
            "type": "object",
            "additionalProperties": self.schema(depth),
            **patterned,
        }

    def object(self, depth, names=None):
        names = names or self.sample(NAMES, self.randint(1, 3))
        return {
            "type": "object",
            "properties": {name: self.schema(depth) for name in names},
            "required": self.sample(names, self.randint(0, len(names))),
            **self.some(additionalProperties=self.choice([False, self.number(depth)])),
        }

    def heir(self, depth):
        parent = {"type": "object", "properties": {"a": self.number(depth)}}
        own = self.object(depth, ["b"])
        own["properties"]["a"] = self.bounds("number")
        parts = [self.maybe_shared(parent, 0.7), own]
        return {"allOf": parts, **self.some(unevaluatedProperties=False)}

    def tagged(self, depth):
        variants = []
        for tag in "on", "off":
            variant = self.object(depth)
            variant["properties"]["kind"] = {"const": tag}
            variant["required"].append("kind")
            variants.append(self.maybe_shared(variant, 0.5))
        union = {"oneOf": variants, **self.some(discriminator={"propertyName": "kind"})}
        common = {"properties": {"n": self.number(depth)}}
        return self.choice([union, {"allOf": [union, common]}])

    def any_of(self, depth):
        return {"anyOf": [self.schema(depth) for _ in range(self.randint(2, 3))]}

    def one_of(self, depth):
        # Objects that overlap are let through on purpose, so there is at most one.
        makers = [
            self.text,
            self.text,
            self.number,
            self.number,
            self.array,
            self.object,
        ]
        return {"oneOf": [make(depth) for make in self.sample(makers, 2)]}

    def tree(self, depth):
        name = f"S{len(self.shared)}"
        self.shared[name] = schema = {}
        itself = {"$ref": SHARED + name}
        branches = {"type": "array", "items": itself}
        node = {"a": self.schema(depth), "b": self.choice([itself, branches])}
        schema |= self.choice(
            [
                {"type": "object", "properties": node},
                {"anyOf": [self.number(depth), branches]},
            ]
        )
        return itself

    def value(self, schema, depth=0):
        """A value that has a fair chance to fit."""
        if not isinstance(schema, dict) or depth > 4 or self.random() < 0.04:
            return self.choice([*SCALARS, [], {}])
        if "$ref" in schema:
            return self.value(self.shared[schema["$ref"].removeprefix(SHARED)], depth)
        if "allOf" in schema:
            first, second = (self.value(part, depth) for part in schema["allOf"])
            both = isinstance(first, dict) and isinstance(second, dict)
            return second | first if both else first
        if union := schema.get("anyOf") or schema.get("oneOf"):
            return self.value(self.choice(union), depth)
        if "const" in schema or "enum" in schema:
            return self.choice(schema.get("enum") or [schema["const"]])
        kind = schema.get("type", "object" if "properties" in schema else "")
        kind = self.choice(kind) if isinstance(kind, list) else kind
        if kind == "array":
            schemas = [*schema.get("prefixItems", ()), *[schema["items"]] * 3]
            return [self.value(s, depth + 1) for s in schemas[: self.randint(0, 3)]]
        if kind == "object":
            further = schema.get("additionalProperties", True)
            members = self.some(**{self.choice(NAMES): further})
            for name, member in schema.get("properties", {}).items():
                if self.random() < (
                    0.95 if name in schema.get("required", ()) else 0.6
                ):
                    members[name] = member
            return {name: self.value(s, depth + 1) for name, s in members.items()}
        pools = {"integer": NUMBERS, "number": NUMBERS, "boolean": [True, False]}
        pools |= {"null": [None], "string": DAYS if "format" in schema else TEXTS}
        return self.choice(pools.get(kind, SCALARS))

    def changed(self, schema):
        """Copies of a schema and of `shared`, with new rules somewhere within."""
        schema, shared = copy.deepcopy((schema, self.shared))
        waiting, typed = [schema], []
        for node in waiting:
            if isinstance(node, dict):
                typed += [node] * isinstance(node.get("type"), str)
                inner = list(node.values())
                if "$ref" in node:
                    inner = [shared[node["$ref"].removeprefix(SHARED)]]
            else:
                inner = node if isinstance(node, list) else []
            waiting += [i for i in inner if all(i is not seen for seen in waiting)]
        if typed:
            node = self.choice(typed)
            if self.random() < 0.5:
                node |= self.bounds(node["type"])
            else:
                node["allOf"] = [self.bounds(node["type"])]
        return schema, shared
