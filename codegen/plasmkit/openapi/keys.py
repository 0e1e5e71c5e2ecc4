"""Finds each entity's key: the members of its rows that stand for its path's variables."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping

from .document import Node
from .entities import Entities
from .model import Endpoint, Entity, KeyPart
from .operations import Parameter
from .routes import ANY
from .shapes import Shape, Shapes
from .words import plain, squash, unique, words

ID_KINDS = ("string", "integer", "number")
_GENERIC = {"id", "name", "key", "slug", "uuid", "index", "number", "code", "pk"}
_SYNONYMS = {
    "id": ("uuid", "gid", "sid", "uid"),
    "pk": ("id",),
    "index": ("number",),
    "username": ("login", "name"),
    **dict.fromkeys(("idorkey", "idorname", "idorslug"), ("id",)),
}
_TEXT_IDS = ("slug", "login", "username", "key", "code", "name", "id")
_ID_WORDS = ("id", "uuid", "guid", "gid", "sid", "uid")
_ANYTHING = ("item", "object", "resource", "entity", "record", "entry", "id")
_SAID = {"identifier": "id", "handle": "login"}


def scope_name(entities: Entities, endpoint: Endpoint, index: int) -> str:
    """A path's variable, with the noun before it if its own name says too little."""
    name = endpoint.operation.parameters[index].name
    if (own := "_".join(words(plain(name)))) not in _GENERIC:
        return plain(own)
    places = [at for at, step in enumerate(endpoint.route) if step == ANY]
    if index >= len(places):
        return plain(own)
    return plain("_".join((*entities.noun(endpoint.route[: places[index]]), own)))


def choose_keys(shapes: Shapes, entities: Entities, endpoints: list[Endpoint]) -> None:
    shown: dict[Entity, Endpoint] = {}
    for each in sorted(endpoints, key=lambda e: (len(e.route), e.method != "GET")):
        for end in range(len(each.route) + 1):
            entity = entities.items.get(each.route[:end])
            if entity and entity.item == each.route[:end]:
                shown.setdefault(entity, each)
    for entity in entities.all:
        if entity.sources:
            KeyFinder(shapes, entities, entity).choose(shown.get(entity))


class KeyFinder:
    def __init__(self, shapes: Shapes, entities: Entities, entity: Entity) -> None:
        self._shapes = shapes
        self._entities = entities
        self._entity = entity
        self._members = entity.members()
        self._scalars = {
            squash(name): KeyPart(name, (name,), member)
            for name, member in reversed(self._members.items())
            if member.kind in ID_KINDS
            and member.format not in ("date", "date-time", "byte", "binary")
        }

    def _is_another(self, noun: tuple[str, ...]) -> bool:
        """Whether another entity with a route of its own has this noun."""
        alike = self._entities.by_noun.get(noun, ())
        return noun != self._entity.noun and any(each.item for each in alike)

    def choose(self, shown: Endpoint | None) -> None:
        """`shown` is an endpoint whose route starts with the entity's, if it has one."""
        entity = self._entity
        if entity.item is None or shown is None:
            names = ("id", f"{''.join(entity.noun)}id")
            entity.key = [self._scalars[n] for n in names if n in self._scalars][:1]
            return
        count = entity.item.count(ANY)
        for index, variable in enumerate(shown.operation.parameters[:count]):
            wanted = self._shapes.of(variable.schema)
            if index == count - 1:
                keyword = plain("_".join(words(variable.name)))
                part = self.own(variable, wanted, {p.name for p in entity.key})
            else:
                keyword = scope_name(self._entities, shown, index)
                part = self._scalars.get(squash(keyword))
                if part is None or not fits(part.shape, wanted):
                    part = self._nested(keyword, wanted)
            if part is None or any(part.path == each.path for each in entity.key):
                part = KeyPart(keyword, None, wanted, description=variable.description)
            if part.path != (part.name,):
                taken = {*map(squash, [*self._members, *(p.name for p in entity.key)])}
                wishes = [part.name, f"{part.name}_key", f"path_{part.name}_key"]
                part.name = next(
                    (w for w in wishes if squash(w) not in taken), wishes[-1]
                )
            part.keyword = unique(
                [keyword], [each.keyword or "" for each in entity.key]
            )
            entity.key.append(part)

    def own(
        self, variable: Parameter, wanted: Shape, taken: Container[str | None]
    ) -> KeyPart | None:
        """The member that the last variable of the path stands for."""
        entity, name = self._entity, squash(variable.name)
        scalars = {n: p for n, p in self._scalars.items() if p.name not in taken}
        is_text = wanted.kind not in ("integer", "number")
        nouns = {"".join(entity.noun), squash(entity.name), *entity.noun[-1:]}
        nouns = (nouns | {words(entity.name)[-1]}) - {""}
        rest = min(
            sorted(name.removeprefix(noun) for noun in nouns), key=len, default=name
        )
        # The `user_id` of a group's user is the user's id, and not the membership's.
        prefixes = sorted(
            n for n in nouns if len(entity.noun) < 2 or not self._is_another((n,))
        )
        wishes = [name, *_SYNONYMS.get(name, ()) * (name != rest), rest]
        wishes += [noun + name for noun in prefixes]
        wishes += [
            each
            for each in _SYNONYMS.get(rest, ())
            if each in scalars
            and (is_text or each == "id" or scalars[each].shape.kind != "string")
        ]
        if not rest or (len(name) > 2 and any(noun.startswith(name) for noun in nouns)):
            wishes += _for_bare_noun(scalars, variable, wanted)
        part = next((scalars[wish] for wish in wishes if wish in scalars), None)
        part = part or self._nested(variable.name, wanted)
        *owner, last = words(variable.name.rstrip("0123456789")) or ("",)
        if part is None and not self._is_another(tuple(owner)):
            if last in _ID_WORDS:
                part = scalars.get(last) or scalars.get("id")
                is_doubtful = part is scalars.get("id") and not self._may_name(owner)
                part = None if is_doubtful else part
            elif last in _GENERIC and set(owner) <= {*entity.noun, *words(entity.name)}:
                part = scalars.get(last)
        if part and wanted.format == "uuid" and part.shape.kind != "string":
            return scalars.get("uuid") or scalars.get("guid")
        if part and is_text and part.shape.kind != "string":
            # The path takes text, and a list gives only the name by which it knows a row.
            lists = [each.row.members for each in entity.sources if each.many]
            if lists and all(
                "name" in each and part.name not in each for each in lists
            ):
                return scalars.get("name", part)
        return part

    def _may_name(self, owner: list[str]) -> bool:
        """Whether some words may mean the entity: `org` an organization, but not `user` a member."""
        entity = self._entity
        names = " ".join((*entity.noun, *words(entity.name), *words(entity.schema)))
        return not owner or any(
            word in _ANYTHING
            or re.search(r"\b" + ".*".join(map(re.escape, word)), names)
            or word.endswith(entity.noun)
            for word in owner
        )

    def _nested(self, variable: str, wanted: Shape) -> KeyPart | None:
        """`user_id` may be at `user.id`, and `owner` at `owner.login`."""
        name, own = squash(variable), "_".join(words(variable))
        for field, holder in self._members.items():
            if not holder.members:
                continue
            members = {squash(member): member for member in holder.members}
            for member in _candidates(name, squash(field), members, wanted):
                if fits(holder.members[member], wanted):
                    called = f"{own}_{member}" if squash(field) == name else own
                    return KeyPart(
                        plain(called), (field, member), holder.members[member]
                    )
        return None


def _for_bare_noun(
    scalars: Mapping[str, KeyPart], variable: Parameter, wanted: Shape
) -> list[str]:
    """The members that `{customer}` may stand for, the likeliest first."""
    if wanted.kind in ("integer", "number"):
        return ["id", "number"]
    if wanted.format == "uuid":
        return ["uuid", "id"]
    said = [_SAID.get(word, word) for word in words(variable.description)]
    said = [word for word in said if word in _TEXT_IDS]
    if "id" in said:
        return ["id", "number"]
    # Text cannot be a numeric id, but it is the id where that is text too.
    is_text = "id" in scalars and scalars["id"].shape.kind == "string"
    said = ["login", "name"] if said[:1] == ["name"] else said[:1]
    return [*said, *["id"] * is_text, *_TEXT_IDS]


def _candidates(
    name: str, holder: str, members: Mapping[str, str], wanted: Shape
) -> Iterator[str]:
    """The members of the object `holder` that a variable of this name may stand for."""
    wishes = [name.removeprefix(holder)] if name.startswith(holder) else []
    if len(name) > 2 and holder.startswith(name):
        wishes += _TEXT_IDS if wanted.kind == "string" else ("id",)
    is_parent = holder.startswith(("repo", "project", "parent"))
    if (is_parent and name not in _GENERIC) or holder == "metadata":
        wishes.append(name)
    return (members[wish] for wish in wishes if wish in members)


def fits(member: Shape, variable: Shape) -> bool:
    numbers = {member.kind, variable.kind} <= {"integer", "number"}
    return member.kind in ID_KINDS and (
        numbers or variable.kind in (member.kind, "", "mixed")
    )


class References:
    """Finds the members and parameters that hold an entity's id, such as `team_id`.

    `values` gets a row of the catalog for each entity that is referred to.
    """

    def __init__(self, entities: list[Entity]) -> None:
        self.values: dict[str, Node] = {}
        self._targets: dict[str, Entity] = {}
        # A `thread_id` is that of `/threads/{id}` rather than of `/chat/threads/{id}`.
        for entity in sorted(entities, key=lambda each: len(each.item or ())):
            key = entity.key[0] if entity.item and len(entity.key) == 1 else None
            if key and key.path and words(key.name)[-1:] == ("id",):
                self._targets[squash(entity.name)] = entity
                self._targets.setdefault("".join(entity.noun), entity)

    def find(self, name: str, shape: Shape, parent: Entity | None = None) -> str | None:
        """The row of `values` for the id that this is, going by its name and type.

        `parent` is an entity whose key it is known to be.
        """
        target = self.named(name) or parent
        if target is None or len(target.key) != 1 or shape.choices or shape.is_union:
            return None
        if not target.key[0].shape.kind == shape.kind in ("string", "integer"):
            return None
        row = {"type": "entity_ref", "target": target.name}
        wish = plain("_".join((*words(target.name), "ref")))
        value = unique([wish], {n for n, each in self.values.items() if each != row})
        self.values[value] = row
        return value

    def named(self, name: str) -> Entity | None:
        """The entity whose id this is, going by the name alone."""
        parts = words(name)
        for start in range(len(parts) - 1) if parts[-1:] == ("id",) else ():
            if entity := self._targets.get("".join(parts[start:-1])):
                # `parent_task_id` is a task's id, but `custom_task_id` need not be.
                foreign = {"custom", "external", "original", "old"} & set(parts[:start])
                return None if foreign else entity
        return None
