"""Describes the classes and aliases of a package's `models`, from the IR's type graph."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..ir import graph
from . import hints
from . import names as naming
from .annotations import Annotations, Position
from .hints import NONE, Choices, Exported, Hint, Subscript, either
from .layout import literal
from .model_modules import INIT, postorder
from .names import Names, element_type, input_variants
from .specs import Alias, Attribute, Brand, Class, Definition, Dictionary, typed_dict

if TYPE_CHECKING:
    from ..ir.capabilities import Argument
    from ..ir.catalog import Catalog, Entity, Field
    from ..ir.types import Member, ObjectType, UnionType, ValueType, Variant

_BRANDS = {"integer": (hints.INT_ID, hints.INT), "string": (hints.STR_ID, hints.STR)}
_UNKNOWN_TAG = Choices(("<unknown>",))


class Models:
    """Each named object is a model, and also a `TypedDict` if an argument can hold it.

    Any other named type is an alias. A model that only arguments use has closed enums, and
    requires what a request does.
    """

    def __init__(self, catalog: Catalog, names: Names) -> None:
        self._catalog, self._names = catalog, names
        self._types = types = catalog["types"]
        self._objects = {
            name: type
            for name in names.types
            if (type := types[name])["type"] == "object"
        }
        self._entities = {
            shape: entity
            for entity in catalog["entities"].values()
            for shape in entity.get("shapes", ())
        }
        self._id_fields = {
            name: _id_fields(entity) for name, entity in catalog["entities"].items()
        }
        self.replied: set[str] = set()
        self.annotations = Annotations(catalog, names, self.replied)
        self._tags = _tags(catalog, names.uses.unions)
        self._known_special: dict[str, dict[str, Hint]] = {}
        self._bases = {n: base for n in self._objects if (base := self._base(n))}

        uses = dict(names.uses.within)
        uses |= {name: [*uses[name], base] for name, base in self._bases.items()}
        self.replied.update(postorder([*names.uses.read, *self._entities], uses))
        self._sent = set(postorder(names.uses.sent, uses))
        names.claim_input_types(self._sent)
        self._defined = {*names.types.values(), *names.input_types.values()}
        self._defined.update(names.inputs.values())

    def definitions(self) -> Iterator[tuple[str, Definition]]:
        """Each definition, with the module that it belongs in."""
        names = self._names
        for name in sorted(names.types):
            module = names.module(self._types[name]["origin"]["root"])
            made = self._classes(name) if name in self._objects else self._aliases(name)
            yield from ((module, each) for each in made)
        for entity in self._catalog["entities"].values():
            if not entity.get("derived"):
                yield from self._entity(entity)
        scalars = {"str": hints.STR, "int": hints.INT}
        for name, target in names.aliases.items():
            hint: Hint = [scalars.get(target) or Exported(target)]
            yield names.module("aliases"), Alias(name, hint)

    def unknown_types(self) -> Iterator[tuple[str, Definition]]:
        """A checker's view of `Unknown` for each tag's name that annotations have met.

        It has the tag as a `Literal` of its own, so that testing the tag narrows a union.
        """
        for attribute, name in self._names.unknown_types.items():
            doc = f"A union's value whose `{attribute}` is new to this client."
            tag = Attribute(attribute, [_UNKNOWN_TAG])
            yield INIT, Class(name, hints.UNKNOWN, doc, [tag])

    # Entities

    def _entity(self, entity: Entity) -> Iterator[tuple[str, Definition]]:
        name, names = entity["name"], self._names
        module = names.module(names.titles[name])
        if entity["key"]:
            branded = self.annotations.id_scalar(name)
            yield INIT if branded else module, self._id_type(entity)
        if name in names.models:
            yield module, self._row(entity)
        elif len(shapes := entity.get("shapes", ())) > 1:
            models: Hint = [Exported(names.types[shape]) for shape in shapes]
            doc = f"A row of `{names.titles[name]}`, in any of its shapes."
            # In a module of its own, so that using one shape does not load the others.
            apart = names.module(names.titles[name], "shapes")
            yield apart, Alias(names.row_types[name], models, doc)
        for each in entity["capabilities"]:
            arguments = self._catalog["capabilities"][each]["arguments"]
            for definition in self._inputs(arguments, Position((each,))):
                yield names.module(names.titles[name], "inputs"), definition

    def _row(self, entity: Entity) -> Class:
        python = naming.fields(entity)
        taken = set(python.values())
        attributes = [
            column(python[name], name, taken, hint, always=field["always"])._replace(
                doc=field["description"]
            )
            for name, field in entity["fields"].items()
            for hint in [self.annotations.field(entity, field)]
        ]
        name = self._names.models[entity["name"]]
        return Class(name, hints.ROW, entity["description"], attributes)

    def _id_type(self, entity: Entity) -> Brand | Alias:
        """An integer or string id is branded. Any other is an alias of its field's type."""
        name, field = self._names.id_types[entity["name"]], entity["id_field"]
        if not (scalar := self.annotations.id_scalar(entity["name"])):
            type = graph.with_null(entity["fields"][field]["type"], False)
            return Alias(name, self.annotations.read(type))
        if (owner := self._brand_owner(entity["name"])) != entity["name"]:
            return Alias(name, [self.annotations.id_type(owner)])
        doc = f"The `{field}` of one `{self._names.titles[entity['name']]}`."
        return Brand(name, *_BRANDS[scalar], doc)

    def _brand_owner(self, entity: str) -> str:
        """An id that refers to another entity shares its brand, except in a cycle."""
        seen = set()
        while entity not in seen:
            seen.add(entity)
            found = self._catalog["entities"][entity]
            type = found["fields"][found["id_field"]]["type"]
            if type["type"] == "ref" and self.annotations.brand(type):
                entity = type["target"]
        return entity

    # Named types

    def _aliases(self, name: str) -> Iterator[Alias]:
        type = self._types[name]
        doc = _doc(type)
        hint = self.annotations.read(type, closed=self._is_only_sent(name))
        yield Alias(self._names.types[name], hint, doc)
        if name in self._sent:
            yield Alias(self._names.input_types[name], self.annotations.sent(type), doc)

    def _classes(self, name: str) -> Iterator[Class | Dictionary]:
        type, base = self._objects[name], self._bases.get(name)
        members = own = type["members"]
        narrowed = set[str]()
        if base:
            inherited = self._names.attributes_of(base).keys()
            narrowed = (
                inherited & self._special(name).keys() - self._special(base).keys()
            )
            unchanged = inherited - narrowed
            own = [member for member in members if member["name"] not in unchanged]
        yield Class(
            self._names.types[name],
            Exported(self._names.types[base]) if base else hints.MODEL,
            _doc(type),
            self._attributes(name, own) + self._key_fields(name),
            self.annotations.further_members(type, closed=self._is_only_sent(name)),
            narrows=bool(narrowed),
        )
        if name in self._sent:
            plain, doc = self._names.input_types[name], _doc(type)
            if base and not narrowed:
                parent = Exported(self._names.input_types[base])
                found = typed_dict(
                    plain, doc, self._keys(name, own), self._defined, parent
                )
                if isinstance(found, Class):
                    yield found
                    return
            yield typed_dict(plain, doc, self._keys(name, members), self._defined)

    def _attributes(self, owner: str, members: Iterable[Member]) -> list[Attribute]:
        names, special = self._names.attributes_of(owner), self._special(owner)
        read, closed = self.annotations.read_value, self._is_only_sent(owner)
        attributes = []
        for member in members:
            python = names[name := member["name"]]
            hint = special.get(name) or read(member["type"], closed)
            default = None if graph.is_required(member, sent=closed) else "None"
            if default or member["nullable"]:
                hint = either(hint, NONE)
            alias = None if name == python else name
            attributes.append(Attribute(python, hint, default, alias, _doc(member)))
        return attributes

    def _keys(self, owner: str, members: Iterable[Member]) -> list[Attribute]:
        keys, tags = [], self._tags.get(owner, {})
        for member in members:
            hint = tags.get(member["name"]) or self.annotations.sent_value(
                member["type"]
            )
            if member["nullable"] and hints.JSON_INPUT not in hint:
                hint = either(hint, NONE)
            if not graph.is_required(member, sent=True):
                hint = [Subscript(hints.NOT_REQUIRED, [hint])]
            keys.append(Attribute(member["name"], hint, None, None, _doc(member)))
        return keys

    def _is_only_sent(self, name: str) -> bool:
        return name in self._sent and name not in self.replied

    def _special(self, name: str) -> dict[str, Hint]:
        """The members whose annotation is narrower than their type: tags and ids."""
        if name in self._known_special:
            return self._known_special[name]
        special = dict(self._tags.get(name, {}))
        if entity := self._entities.get(name):
            members = {each["name"]: each for each in self._objects[name]["members"]}
            for field in self._id_fields[entity["name"]]:
                member = members.get(naming.member_of(field) or "")
                if member and self._is_branded(entity, field, member["type"]):
                    hint = self.annotations.field(entity, field)
                    special[member["name"]] = [term for term in hint if term != NONE]
        return self._known_special.setdefault(name, special)

    def _is_branded(self, entity: Entity, field: Field, member: ValueType) -> bool:
        """Whether a field holds ids, of the same JSON type as a shape's member has."""
        declared, member = field["type"], graph.resolve(member, self._types)
        while declared["type"] == "array" and member["type"] == "array":
            declared = declared["items"]
            member = graph.resolve(member["items"], self._types)
        scalar = "string" if member["type"] == "uuid" else member["type"]
        if field["name"] == entity["id_field"]:
            return self.annotations.id_scalar(entity["name"]) == scalar
        return declared["type"] == "ref" and declared["scalar"] == scalar

    def _key_fields(self, shape: str) -> list[Attribute]:
        """Optional attributes for the parts of a row's key that are not among its members."""
        if (entity := self._entities.get(shape)) is None:
            return []
        members = self._names.attributes_of(shape)
        if not (python := naming.extra_key_fields(entity, members)):
            return []
        taken = {*members, *members.values(), *python.values()}
        return [
            column(python[name], name, taken, hint, always=False)._replace(
                doc=entity["fields"][name]["description"]
            )
            for name in python
            for hint in [self.annotations.field(entity, entity["fields"][name])]
        ]

    def _base(self, name: str) -> str | None:
        """The largest model that this one only adds to, if there is one."""
        if not (bases := self._objects[name].get("bases")):
            return None
        fitting = [b for b in bases if b in self._objects and self._extends(name, b)]
        return max(
            fitting, key=lambda b: len(self._objects[b]["members"]), default=None
        )

    def _extends(self, name: str, base: str) -> bool:
        own, theirs, attributes = (
            self._objects[name],
            self._objects[base],
            self._names.attributes_of,
        )
        members = {member["name"]: _untagged(member) for member in own["members"]}
        entity = self._entities.get(base)
        return (
            all(members.get(m["name"]) == _untagged(m) for m in theirs["members"])
            and attributes(base).items() <= attributes(name).items()
            and all(
                self._special(name).get(m) == h for m, h in self._special(base).items()
            )
            and _further(theirs) in (_further(own), (None, None))
            and (
                entity is None or not naming.extra_key_fields(entity, attributes(base))
            )
        )

    # The objects and unions of an `input_type`

    def _inputs(
        self, inputs: Sequence[Argument | Member], owner: Position
    ) -> Iterator[Definition]:
        names = self._names.inputs
        for input in inputs:
            if (type := element_type(input["type"]))["type"] not in ("object", "union"):
                continue
            at = owner.down(input["name"])
            if type["type"] == "object" and at.site in names:
                yield from self._inputs(type["members"], at)
                yield self._input_object(type["members"], input["description"], at)
            elif variants := input_variants(type):
                models: Hint = []
                for variant, members in variants:
                    inner = at.down(variant["name"])._replace(validated=True)
                    yield from self._inputs(members, inner)
                    yield self._variant(variant, members, inner)
                    models.append(Exported(names[inner.site]))
                yield Alias(names[at.site], models)

    def _input_object(
        self, members: Sequence[Member], doc: str, at: Position
    ) -> Class | Dictionary:
        keys = []
        for member in members:
            hint = self.annotations.input(member, at.down(member["name"]))
            if not member["required"]:
                hint = [Subscript(hints.NOT_REQUIRED, [hint])]
            keys.append(Attribute(member["name"], hint, doc=member["description"]))
        return typed_dict(self._names.inputs[at.site], doc, keys, self._defined)

    def _variant(self, variant: Variant, members: list[Member], at: Position) -> Class:
        tag, python = naming.variant_fields(variant["tag_field"], members)
        taken = {tag, *python.values()}
        tag_alias = _alias(variant["tag_field"], taken | python.keys())
        [value] = variant["tags"]
        default = literal(value) if isinstance(value, str) else repr(value)
        attributes = [Attribute(tag, [Choices.of((value,))], default, tag_alias)]
        attributes += [
            Attribute(
                python[member["name"]],
                self.annotations.input(member, at.down(member["name"])),
                None if member["required"] else "None",
                _alias(member["name"], taken),
                member["description"],
            )
            for member in members
        ]
        name, doc = self._names.inputs[at.site], variant.get("description", "")
        return Class(name, hints.VARIANT, doc, attributes)


def column(
    attribute: str, name: str, taken: Collection[str], hint: Hint, *, always: bool
) -> Attribute:
    """The attribute of a row for the field `name`. `taken` holds all its attributes."""
    if always:
        return Attribute(attribute, hint, None, _alias(name, taken))
    return Attribute(attribute, either(hint, NONE), "None", _alias(name, taken))


def _alias(name: str, attributes: Collection[str]) -> str | None:
    """What a field answers to besides its attribute, unless an attribute has that name."""
    return None if name in attributes else name


def _id_fields(entity: Entity) -> list[Field]:
    """The fields that may hold ids: the entity's own, and references to others."""
    return [
        field
        for name, field in entity["fields"].items()
        if name == entity["id_field"] or element_type(field["type"])["type"] == "ref"
    ]


def _doc(described: Mapping[str, Any]) -> str:
    text: str = described.get("description", "")
    return f"{text.rstrip()}\n\nDeprecated." if described.get("deprecated") else text


def _untagged(member: Member) -> dict[str, object]:
    return {key: value for key, value in member.items() if key != "tags"}


def _further(type: ObjectType) -> tuple[object, object]:
    extra = type.get("extra")
    return None if extra == graph.ANY else extra, type.get("patterned")


def _tags(catalog: Catalog, unions: list[UnionType]) -> dict[str, dict[str, Hint]]:
    """By object and member, the `Literal` of the tags by which unions pick the object."""
    types = catalog["types"]
    found: dict[tuple[str, str], list[str | int]] = {}
    for union in unions:
        for variant in union["variants"]:
            tagged = "tag_field" in variant
            for each in graph.alternatives(variant["type"], types) if tagged else ():
                while each["type"] == "named":
                    name, each = each["target"], types[each["target"]]
                    tags = found.setdefault((name, variant["tag_field"]), [])
                    tags += _own_tags(each, variant, catalog)
    literals: dict[str, dict[str, Hint]] = {}
    for (name, member), tags in found.items():
        if tags:
            literals.setdefault(name, {})[member] = [
                Choices.of(tuple(dict.fromkeys(t for t in tags if type(t) is kind)))
                for kind in dict.fromkeys(map(type, tags))
            ]
    return literals


def _own_tags(type: ValueType, variant: Variant, catalog: Catalog) -> list[str | int]:
    """Those of a variant's tags that one of its objects can hold."""
    for member in type["members"] if type["type"] == "object" else ():
        if member["name"] == variant["tag_field"]:
            allowed = graph.choices_of(member["type"], catalog["types"])
            return [t for t in variant["tags"] if not allowed or t in allowed]
    return []
