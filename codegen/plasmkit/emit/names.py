"""Decides every Python name of a generated package, so that all emitters and reports agree."""

from __future__ import annotations

import marshal
import re
from functools import cache, cached_property
from typing import TYPE_CHECKING

from ..casing import snake
from ..ir.graph import children
from .identifiers import Namespace, class_name, file_stem, identifier
from .model_modules import postorder

if TYPE_CHECKING:
    from collections.abc import (
        Callable,
        Collection,
        Iterable,
        Iterator,
        Mapping,
        Sequence,
    )

    from ..ir.capabilities import Argument, Capability, Key
    from ..ir.catalog import Catalog, Entity, Field, Relation
    from ..ir.types import Member, Origin, UnionType, ValueType, Variant
    from .identifiers import Key as K

    Named = Entity | Field | Relation | Capability | Argument | Member

Site = tuple[str, ...]
FETCH = "fetch"
CLIENT_RESERVED = frozenset(
    {"run", "programs", "close", "aclose", "with_options", "request"}
)
_CONTAINERS = frozenset({"array", "tuple", "map", "object", "union"})
_CAPITAL = re.compile("[A-Z]").search
_MODELS_RESERVED = frozenset({"int", "lazy", "lazy_table", "list", "str"})
# Fixed, not read from pydantic, so that an upgrade never renames a field.
MODEL_RESERVED = frozenset(
    {
        *("construct", "copy", "dict", "from_orm", "json", "mro", "parse_file"),
        *("parse_obj", "parse_raw", "register", "schema", "schema_json", "validate"),
        *("model_computed_fields", "model_config", "model_construct", "model_copy"),
        *("model_dump", "model_dump_json", "model_extra", "model_fields"),
        *("model_fields_set", "model_json_schema", "model_parametrized_name"),
        *("model_post_init", "model_rebuild", "model_validate", "model_validate_json"),
        *("model_validate_strings", "update_forward_refs"),
    }
)


def given_name(thing: Named) -> str:
    return thing["code_name"] or thing["name"]


@cache
def _wish(name: str, reserved: frozenset[str] = frozenset()) -> tuple[str, str]:
    return name, identifier(name, reserved)


class Names:
    """The names that are shared across a package. Most tables are keyed by entity.

    `titles` has what each entity is called. `models` has only those with a model of their
    own, and `row_types` the model or alias that stands for any of an entity's rows.

    `types` has the model or alias of each named type, and `input_types` its plain form.
    `inputs` names the objects, unions and variants of an `input_type` by their site: the
    capability and argument, then each member or variant on the way down.

    A catalog's `class_names` come before all these rules. Their keys are `id ENTITY`,
    `rows ENTITY`, `type TYPE` and `input TYPE`. A key `alias NAME` is an entry of
    `aliases`: a further name for `str`, `int` or a type of rows.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, entities = catalog, catalog["entities"]
        given = {n: given_name(e) for n, e in entities.items() if not e.get("derived")}
        shaped = {n: e["shapes"] for n, e in entities.items() if "shapes" in e}
        self._exported = exported = Namespace(separator="")
        chosen = catalog.get("class_names", {})
        aliases = {
            k: k.removeprefix("alias ") for k in chosen if k.startswith("alias ")
        }
        self._fixed = self._claim(
            {k: class_name(n) for k, n in (chosen | aliases).items()}
        )
        self._attributes: dict[str, dict[str, str]] = {}
        self._shapes = {shape: e for e in shaped for shape in shaped[e]}
        self._modules: dict[str, str] = {}

        def claim(
            space: Namespace, sources: Mapping[str, str], spell: Callable[[str], str]
        ) -> dict[str, str]:
            return space.claim({e: (s, spell(s)) for e, s in sources.items()})

        # Earlier claims have the first choice, so a schema's model keeps the schema's name
        # unless an entity needs it for a model of its own.
        own = {name: given[name] for name in given if name not in shaped}
        self.models = claim(exported, own, class_name)
        others = {name: given[name] for name in given if name in shaped}
        titles = Namespace(self.models.values(), separator="")
        self.titles = self.models | claim(titles, others, class_name)
        keyed = {e: model for e, model in self.models.items() if entities[e]["key"]}
        self.id_types = self._fixed_of("id", keyed)
        keyed = {e: model for e, model in keyed.items() if e not in self.id_types}
        self.id_types |= claim(exported, keyed, lambda title: class_name(title, "Id"))
        origins = _origins(catalog, self.uses)
        fixed = self._fixed_of("type", origins)
        origins = {key: origins[key] for key in origins if key not in fixed}
        schemas = {
            o["schema"]: o["words"][0] for o in origins.values() if "schema" in o
        }
        clashing = {name for name in schemas.values() if class_name(name) in exported}
        schemas = claim(
            exported, schemas, lambda s: class_name(s, *["Data"] * (s in clashing))
        )
        inputs: dict[Site, str] = {}
        for capability in catalog["capabilities"].values():
            owner = class_name(*capability.get("resource", ()), given_name(capability))
            _wish_inputs((capability["name"],), owner, capability["arguments"], inputs)
        self.inputs = self._claim(inputs)
        self.types = self._claim_types(origins, schemas) | fixed
        self.input_types: dict[str, str] = {}
        self.unknown_types: dict[str, str] = {}
        self.tags_met: list[tuple[str, str]] = []
        """Each question to `unknown_type`, with its answer."""

        self.row_types = dict(self.models)
        for name in sorted(others):
            title, shapes = self.titles[name], shaped[name]
            if entities[name]["key"]:
                wishes = class_name(title, "Id"), class_name(title, "Key")
                self.id_types[name] = self._take(f"id {name}", *wishes)
            if len(shapes) > 1:
                self.row_types[name] = self._take(
                    f"rows {name}", class_name("Any", title)
                )
            elif shapes:
                self.row_types[name] = self.types[shapes[0]]

        targets = {"str", "int", *self.row_types.values()}
        self.aliases = {
            self._fixed[k]: chosen[k] for k in aliases if chosen[k] in targets
        }

        stems = Namespace(caseless=True)
        self.stems = claim(stems, given, file_stem)
        self.stems |= claim(
            stems, {n: n for n in entities if n not in given}, file_stem
        )

    @cached_property
    def uses(self) -> Uses:
        return Uses(self._catalog)

    def saved(self) -> bytes:
        """Its tables as they are now, from which `restored` is quicker than to start anew."""
        tables = {k: v for k, v in vars(self).items() if k not in ("_catalog", "uses")}
        return marshal.dumps(tables | {"_exported": self._exported.taken})

    @classmethod
    def restored(cls, catalog: Catalog, saved: bytes) -> Names:
        names, tables = cls.__new__(cls), marshal.loads(saved)
        exported = Namespace(tables["_exported"], separator="")
        vars(names).update(tables, _catalog=catalog, _exported=exported)
        return names

    def _claim(self, wishes: Mapping[K, str]) -> dict[K, str]:
        return self._exported.claim({key: (n, n) for key, n in wishes.items()})

    def _take(self, key: str, *wishes: str) -> str:
        return self._fixed.get(key) or self._exported.take(*wishes)

    def _fixed_of(self, kind: str, names: Iterable[str]) -> dict[str, str]:
        return {n: own for n in names if (own := self._fixed.get(f"{kind} {n}"))}

    def _claim_types(
        self, origins: Mapping[str, Origin], schemas: Mapping[str, str]
    ) -> dict[str, str]:
        """A type is named for its schema, or else for its place in one.

        A title that is written like a class name is used, if nothing else wants it.
        """
        titles = {
            key: origin["title"]
            for key, origin in origins.items()
            if origin.get("title") and "schema" not in origin
        }
        wishes = {key: class_name(*origin["words"]) for key, origin in origins.items()}
        wanted = {*wishes.values(), *(titles[key] for key in repeated(titles))}
        for key, title in titles.items():
            free = title not in wanted and title not in self._exported
            if free and title[0].isupper() and title.isascii() and title.isalpha():
                wishes[key] = class_name(title)
        attributes = set[str]()
        if not all(map(_CAPITAL, [*wishes.values(), *schemas.values()])):
            attributes.update(
                a for k in origins for a in self.attributes_of(k).values()
            )
        kept = {}
        for key, origin in origins.items():
            if "schema" in origin:
                wishes[key] = schemas[origin["schema"]]
            # An attribute could hide a class whose name has no capital.
            if "schema" in origin and wishes[key] not in attributes:
                kept[key] = wishes.pop(key)
            elif wishes[key] in attributes or wishes[key] in self._exported:
                wishes[key] += "Data"
        return kept | self._claim(wishes)

    def claim_input_types(self, sent: Collection[str]) -> None:
        """Name the plain forms of the named types that arguments can hold."""
        types = self._catalog["types"]
        sent = [name for name in sent if name not in self.input_types]
        fixed = self._fixed_of("input", sent)
        self.input_types |= fixed | self._claim(
            {
                name: class_name(self.types[name], input_suffix(types[name]))
                for name in sent
                if name not in fixed
            }
        )

    def program_models(self, words: Mapping[K, Sequence[str]]) -> dict[K, str]:
        """Claim these last, so that adding a program renames nothing else."""
        return self._claim({key: class_name(*each) for key, each in words.items()})

    def unknown_type(self, tag: str) -> str:
        """The name of `Unknown` in the unions whose tag is the member `tag`."""
        attribute = identifier(tag, MODEL_RESERVED)
        if attribute not in self.unknown_types:
            name = self._exported.take(class_name("Unknown", attribute))
            self.unknown_types[attribute] = name
        self.tags_met.append((tag, self.unknown_types[attribute]))
        return self.unknown_types[attribute]

    def attributes_of(self, name: str) -> dict[str, str]:
        """The attributes of a named type's model, by member.

        None is another member's wire name. A shape's are named as its entity's fields are.
        """
        if name not in self._attributes:
            type, entity = self._catalog["types"][name], self._shapes.get(name)
            members = type["members"] if type["type"] == "object" else []
            given = {m["name"]: m["code_name"] or m["name"] for m in members}
            fields = self._catalog["entities"][entity]["fields"] if entity else {}
            for field in fields.values():
                if (member := member_of(field)) in given:
                    given[member] = given_name(field)
            wishes = {m: _wish(each, MODEL_RESERVED) for m, each in given.items()}
            renamed = [member for member, wish in wishes.items() if member != wish[1]]
            self._attributes[name] = Namespace(renamed).claim(wishes)
        return self._attributes[name]

    def module(self, owner: str, suffix: str = "") -> str:
        """The module of `models` for the types of an entity, a schema or a program.

        Owners whose names come out alike share one.
        """
        stem = file_stem(owner)
        # A submodule would hide whatever else the package holds under its name.
        is_class = not "a" <= stem[0] <= "z" and class_name(stem) == stem
        if not suffix and (stem in _MODELS_RESERVED or is_class):
            suffix = "types"
        stem = f"{stem.rstrip('_')}_{suffix}" if suffix else stem
        return self._modules.setdefault(stem.upper().casefold(), stem)


def input_suffix(type: ValueType) -> str:
    return "Dict" if type["type"] == "object" else "Input"


def types_read(catalog: Catalog) -> Iterator[ValueType]:
    """The types of all that replies hold, apart from the shapes of entities."""
    for entity in catalog["entities"].values():
        yield from (field["type"] for field in entity["fields"].values())
    for capability in catalog["capabilities"].values():
        yield from capability.get("error_replies", {}).values()
        for reply in capability.get("replies", ()):
            yield from filter(None, (reply["type"], reply["envelope"]))
    if "webhooks" in catalog:
        yield from catalog["webhooks"]["events"].values()


def types_sent(catalog: Catalog) -> Iterator[ValueType]:
    """The types of all arguments and keys."""
    for capability in catalog["capabilities"].values():
        yield from (argument["type"] for argument in capability["arguments"])
        for part in capability["key"]["parts"] if capability["key"] else ():
            yield from filter(None, (part["type"], part.get("accepts")))


class Uses:
    """Which named types are written within each named type, in replies, and in arguments.

    `unions` has every union that is written in any of those.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.unions: list[UnionType] = []
        types = catalog["types"]
        self.within = {name: self._named([types[name]]) for name in sorted(types)}
        self.read = self._named(types_read(catalog))
        self.sent = self._named(types_sent(catalog))

    def _named(self, types: Iterable[ValueType]) -> list[str]:
        found = []
        for each in types:
            if each["type"] == "named":
                found.append(each["target"])
            elif each["type"] in _CONTAINERS:
                if each["type"] == "union":
                    self.unions.append(each)
                found += self._named(children(each))
        return found


def _origins(catalog: Catalog, uses: Uses) -> dict[str, Origin]:
    """The types that get a Python name: not a body that is spread over arguments, say."""
    types = catalog["types"]
    kept = {name for name in types if "schema" in types[name].get("origin", ())}
    kept.update(
        b for t in types.values() if t["type"] == "object" for b in t.get("bases", ())
    )
    kept.update(postorder([*kept, *uses.read, *uses.sent], uses.within))
    return {n: t["origin"] for n, t in types.items() if n in kept and "origin" in t}


def member_of(field: Field) -> str | None:
    """The member of a row's JSON that a field is, if it is one."""
    return field["path"][0] if len(field["path"]) == 1 and not field["derive"] else None


def input_variants(type: ValueType) -> list[tuple[Variant, list[Member]]]:
    """The variants of an `input_type`'s union, with their members. None for other types."""
    if type["type"] != "union":
        return []
    return [
        (variant, variant["type"]["members"])
        for variant in type["variants"]
        if "name" in variant and variant["type"]["type"] == "object"
    ]


def element_type(value: ValueType) -> ValueType:
    """The type itself, or for an array that of its innermost elements."""
    return element_type(value["items"]) if value["type"] == "array" else value


def _wish_inputs(
    site: Site, owner: str, inputs: Sequence[Argument | Member], wishes: dict[Site, str]
) -> None:
    types = [
        (each, value)
        for each in inputs
        if (value := element_type(each["type"]))["type"] in ("object", "union")
    ]
    unions = sum(bool(input_variants(value)) for _, value in types)
    for each, value in types:
        here = (*site, each["name"])
        if value["type"] == "object" and (value["members"] or not value["open"]):
            wishes[here] = _input_name(owner, given_name(each))
            _wish_inputs(here, wishes[here], value["members"], wishes)
        elif variants := input_variants(value):
            wishes[here] = _input_name(owner, given_name(each))
            family = owner if unions == 1 else wishes[here]
            for variant, members in variants:
                there = (*here, variant["name"])
                wishes[there] = _input_name(family, variant["name"])
                _wish_inputs(there, wishes[there], members, wishes)


def _input_name(owner: str, name: str) -> str:
    result = class_name(owner, name)
    # Without a capital, a member of the same module could hide the class.
    return result if result != result.lower() else f"{result}Input"


def fields(entity: Entity) -> dict[str, str]:
    """A model's attributes, by field."""
    wishes = {
        n: _wish(given_name(f), MODEL_RESERVED) for n, f in entity["fields"].items()
    }
    return Namespace().claim(wishes)


def extra_key_fields(entity: Entity, members: Mapping[str, str]) -> dict[str, str]:
    """The attributes for the key fields that are not among a shape's `members`."""
    key = [entity["fields"][name] for name in entity["key"]]
    wishes = {
        field["name"]: _wish(given_name(field), MODEL_RESERVED)
        for field in key
        if member_of(field) not in members
    }
    return Namespace([*members, *members.values()]).claim(wishes)


def variant_fields(
    tag_field: str, members: Iterable[Member]
) -> tuple[str, dict[str, str]]:
    """The attribute of a variant's tag, and those of its members."""
    space = Namespace()
    attributes = space.claim(
        {m["name"]: _wish(given_name(m), MODEL_RESERVED) for m in members}
    )
    return space.take(identifier(tag_field, MODEL_RESERVED)), attributes


def program_methods(programs: Iterable[str]) -> dict[str, str]:
    return Namespace().claim({name: _wish(name) for name in programs})


def program_constants(methods: Mapping[str, str]) -> dict[str, str]:
    """The names that hold the texts of programs, given their methods."""
    wishes = {name: (m, f"_{snake(m).upper()}_TEXT") for name, m in methods.items()}
    return Namespace().claim(wishes)


def program_keywords(holes: Iterable[str]) -> dict[str, str]:
    return Namespace().claim({hole: _wish(hole) for hole in holes})


def column_fields(columns: Iterable[str], held: Mapping[str, Field]) -> dict[str, str]:
    """A result model's attributes, by column. `held` has the field that each one holds."""
    wishes = {}
    for column in columns:
        way, dot, last = column.rpartition(".")
        if column in held and held[column]["name"] == last:
            last = given_name(held[column])
        wishes[column] = _wish(way + dot + last, MODEL_RESERVED)
    return Namespace().claim(wishes)


def root_fields(labels: Sequence[str | None]) -> list[str]:
    """The attributes that hold a program's roots. One with no label has its number."""
    wishes = {
        (label is None, number): _wish(label or f"result_{number}", MODEL_RESERVED)
        for number, label in enumerate(labels, 1)
    }
    return list(Namespace().claim(wishes).values())


def choices_aliases(owner: str, name: str) -> tuple[str, str]:
    """Private names for the choices of an argument or field, the better one first."""
    return f"_{class_name(name)}", f"_{class_name(owner, name)}"


class Parameters:
    """The parameters of one method: for a row, and by key part and by argument."""

    def __init__(
        self,
        entity: Entity,
        key: Key | None,
        arguments: Iterable[Argument],
        reserved: frozenset[str] = frozenset(),
    ) -> None:
        parts = {}
        for part in key["parts"] if key else ():
            field = entity["fields"].get(part["name"])
            parts["part", part["name"]] = _wish(
                field.get("argument", given_name(field)) if field else part["name"]
            )
        keywords = {("", a["name"]): _wish(given_name(a), reserved) for a in arguments}
        space = Namespace()
        if len(parts) == 1:  # Positional, so that its name matters to no caller.
            names = space.claim(keywords) | space.claim(parts)
        else:
            names = space.claim(keywords | parts)
        self.parts = {key[1]: names[key] for key in parts}
        self.arguments = {key[1]: names[key] for key in keywords}
        self.row = space.take(identifier(given_name(entity), reserved), "row")


def repeated(names: Mapping[K, str]) -> list[K]:
    """The keys whose name some other key has too."""
    holders: dict[str, list[K]] = {}
    for key, name in names.items():
        holders.setdefault(name, []).append(key)
    return [key for keys in holders.values() if len(keys) > 1 for key in keys]
