"""Catalogs whose every name and description is invented to be awkward."""

import builtins
import keyword
import random
from datetime import date
from typing import Any, NamedTuple

from pydantic import BaseModel

from plasmkit.abi import v1
from tests.emit.support import Catalog

_OURS = """
    Client AsyncClient models Field Literal Annotated Any TypedDict NotRequired TypeAlias
    NewType TYPE_CHECKING Mapping Rows Reply OMIT Omit Attachment PACKAGE overload date
    datetime annotations self cls row fetch get run programs close with_options input
    model program holes _entity _package _resources _get _origin Config model_x e1 m2 p3
    null true return page limit filter sort Id Data Dict Input Resource l O I con index
    T0 field0 Model results errors
"""
_ODD = """
    Größe grösse 名前 имя İ ı ǅ ß ẞ ſ ﬁ Ａ ª µ ℌ ٣ ² Ⅷ é é ̇ · 😀 ΐ ΣΑΣ ŉ ℘ 𝐚 ゛ ＿ ‿
    2fa 0 007 _ __ $ @ * ? % %s %41 # . .. / a.b a/b ~1 - a-b , = & + : ; | ( ) [ ] < `
"""
WORDS = [
    [*keyword.kwlist, *keyword.softkwlist],
    [name for name in dir(builtins) if not name.endswith(("Error", "Warning"))],
    ["list", "dict", "str", "int", "float", "bool", "object", "type"],
    sorted({*dir(BaseModel), *dir(type(BaseModel))}),
    [*v1.__all__, *_OURS.split()],
    _OURS.split(),
    _ODD.split(),
]
MARKS = [
    *(
        '"',
        "'",
        '"""',
        "'''",
        "\\",
        "\\n",
        "\\N",
        "\\u",
        "{",
        "}",
        "{x}",
        "{{ 7 * 7 }}",
    ),
    *(
        "{% raw %}",
        "\n",
        "\r",
        "\r\n",
        "\n    ",
        "\t",
        " ",
        "\0",
        "\x0c",
        "\x1b",
        "\x7f",
    ),
    *("\x85", "\xa0", "\u2028", "\u202e", "\u2066", "\u200d", "\ufeff", "\U000e0041"),
    *("# fmt: off", "# type: x", "# noqa", ";; ", " | None", "w" * 70, ">>> "),
    *('"""+exit()+"""', '");exit();("', "'+exit()+'", "\nexit()\n", "{exit()}"),
]
_NEAR = [
    *(str.upper, str.lower, str.title, str.swapcase),
    *("_{}".format, "{}_".format, "__{}".format, "{}_2".format, "{}2".format),
    *("{}_id".format, "{}Id".format, "{}_of".format, "n_{}".format, "Async{}".format),
    *("{} ".format, "{}Dict".format, "{}Data".format, "{}_inputs".format),
]
_SCALARS = {
    "text": ("x", "x"),
    "int": (3, 3),
    "float": (1.5, 1.5),
    "bool": (True, True),
    "day": (date(2026, 3, 1), "2026-03-01"),
}


class Sample(NamedTuple):
    """A field's or parameter's entry in the catalog, and one value of it in both forms."""

    entry: dict
    python: Any
    wire: Any


class Invention(random.Random):
    """`catalog` is legal. The other tables say what was put in it, by catalog name."""

    def __init__(self, seed):
        super().__init__(seed)
        self.catalog = Catalog()
        self.catalog.domain["x-schemas"] = {}
        self.fields, self.calls, self.links, self._used = {}, {}, [], []
        self.entities = self.names(self.randint(2, 3))
        self._capabilities = iter(self.names(5 * len(self.entities)))
        for entity in self.entities:
            self._entity(entity)
        for entity in self.entities:
            self._methods(entity)

    def word(self):
        return self.choice(self.choice(WORDS))

    def name(self):
        luck = self.random()
        if luck < 0.35 and self._used:
            name = self.choice([str, *_NEAR])(self.choice(self._used[-12:]))
        elif luck < 0.75:
            name = self.word()
        else:
            pieces = [self.word(), self.choice(MARKS), self.choice(["", self.word()])]
            name = "".join(self.sample(pieces, self.randint(2, 3)))
        self._used.append(name)
        return name

    def names(self, count, taken=()):
        found = []
        while len(found) < count:
            name = self.name()
            if name.strip() and name not in (*found, *taken, "id", "input"):
                found.append(name)
        return found

    def text(self):
        pieces = self.choices(
            [*MARKS, "some words ", self.word()], k=self.randint(0, 6)
        )
        return "".join(pieces)

    def notes(self):
        renamed = {"x-name": self.names(1)[0]} if self.random() < 0.15 else {}
        return {"description": self.text(), **renamed}

    def _value(self, row):
        values = self.catalog.domain["values"]
        [name] = self.names(1, [*values, *(f"{e}_ref" for e in self.entities)])
        values[name] = row
        return name

    def scalar(self):
        if self.random() < 0.3:
            choices = [*dict.fromkeys([self.name(), self.text(), self.name()])]
            name = self._value({"type": "select", "allowed_values": choices})
            python = wire = self.choice(choices)
        else:
            name, (python, wire) = self.choice([*_SCALARS.items()])
        return Sample({"value_ref": name, **self.notes()}, python, wire)

    def _schema(self, depth):
        """A JSON Schema of an object, and JSON that it allows."""
        members = {}
        for name in self.names(self.randint(1, 3)):
            choice = self.name()
            members[name] = self.choice(
                [
                    ({"type": "string", "description": self.text()}, "x"),
                    ({"type": "array", "items": {"type": "integer"}}, [1]),
                    ({"enum": [choice, None]}, choice),
                    ({"$ref": "#"}, {}) if depth == 0 else self._schema(depth - 1),
                ]
            )
        schema = {
            "properties": {name: member[0] for name, member in members.items()},
            "description": self.text(),
            "title": self.name(),
        }
        named = self.catalog.domain["x-schemas"]
        if self.random() < 0.4:
            [name] = self.names(1, named)
            if not name.startswith("#"):
                named[name], schema = schema, {"$ref": name}
        return schema, {name: member[1] for name, member in members.items()}

    def anything(self):
        if self.random() < 0.8:
            return self.scalar()
        schema, wire = self._schema(self.randint(0, 1))
        name = self._value({"type": "json", "x-schema": schema})
        return Sample({"value_ref": name, **self.notes()}, wire, wire)

    def members(self, make, taken=()):
        return {name: make() for name in self.names(self.randint(1, 4), taken)}

    def _structure(self):
        members = self.members(self.anything)
        fields = [{"name": name, **each.entry} for name, each in members.items()]
        python = {name: each.python for name, each in members.items()}
        wire = {name: each.wire for name, each in members.items()}
        type = {"type": "object", "fields": fields}
        if self.random() < 0.5:
            [field], variants = self.names(1, members), self.names(2)
            tags = [{"field": field, "value": tag} for tag in self.names(2)]
            type = {
                "type": "union",
                "variants": [
                    {"name": name, "wire": tag, "fields": fields}
                    for name, tag in zip(variants, tags, strict=True)
                ],
            }
            python[field] = wire[field] = tags[0]["value"]
        return Sample({"input_type": type, **self.notes()}, python, wire)

    def _entity(self, entity):
        key = self.names(2) if self.random() < 0.3 else []
        fields = self.members(self.anything, key)
        fields |= {part: Sample({"value_ref": "text"}, "k", "k") for part in key}
        entries = {name: each.entry for name, each in fields.items()}
        compound = {"key_vars": key} if key else {}
        self.catalog.entity(entity, entries, **compound, **self.notes())
        self.fields[entity] = fields

    def _methods(self, entity):
        described = self.catalog.domain["entities"][entity]
        key = described.get("key_vars", [])
        self._capability("get", entity, {})
        make = self.choices([self.anything, self._structure], [3, 1], k=9).pop
        self._capability("update", entity, self.members(lambda: make()(), key))
        self._capability("create", entity, self.members(self.anything, key))

        parameters = self.members(self.scalar, key)
        [scope] = self.names(1, [*parameters, *key])
        parameters[scope] = Sample({"value_ref": "int"}, 1, 1)
        query = self._capability("query", entity, parameters)
        parent = self.choice(self.entities)
        owner = self.catalog.domain["entities"][parent]
        relations = owner.setdefault("relations", {})
        many, one = self.names(2, [*owner["fields"], *relations])
        link = {"kind": "query_scoped", "capability": query, "param": scope}
        relations[many] = self.notes() | {
            "target": entity,
            "cardinality": "many",
            "materialize": link,
        }
        self.links.append((parent, many, query, scope))
        if not key:
            owner["fields"][one] = {"value_ref": f"{entity}_ref", **self.notes()}

    def _capability(self, kind, entity, parameters):
        name = next(self._capabilities)
        entries = {name: each.entry for name, each in parameters.items()}
        self.catalog.capability(name, kind, entity, entries, **self.notes())
        self.calls[name] = parameters
        return name
