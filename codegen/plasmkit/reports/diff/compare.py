"""Finds all the changes between two catalogs, method by method and model by model.

Annotations show what a type checker would say. The type graph shows the rest.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...emit.custom import Addition
from ...emit.hints import NOT_REQUIRED, Exported, Subscript
from ...emit.specs import Alias, Brand, Class, Definition, Signature
from ...ir.capabilities import Capability
from ...ir.catalog import Catalog, Entity, Field, declared_events
from ...ir.operations import body_type
from ...ir.types import ValueType
from .changes import (
    KINDS,
    Change,
    Member,
    compare_members,
    compare_types,
    renamed_in_catalog,
    renamed_types,
    renames,
)
from .extensions import (
    UNWRAP,
    any_event,
    compare_custom,
    compare_webhooks,
    paired_events,
)
from .loading import Side
from .requests import (
    compare_access,
    compare_replies,
    compare_requests,
    compare_rules,
    endpoint,
    replies_of,
)
from .surface import Call, Surface, Typed
from .types import TypeDiff

_REDESCRIBED = "its description changed"


def compare(
    old: Catalog,
    new: Catalog,
    old_custom: Sequence[Addition] | None = None,
    new_custom: Sequence[Addition] | None = None,
) -> list[Change]:
    """The gravest first. The catalogs' own names are not compared.

    Custom code is compared if that of both is known.
    """
    if old_custom is None or new_custom is None:
        old_custom = new_custom = ()
    if old == new and not (old_custom or new_custom):
        return []
    surfaces = Surface(old), Surface(new)
    surfaces[0].renamed = renamed_types(*surfaces)
    changes = {
        *compare_webhooks(*surfaces),
        *compare_custom(*surfaces, old_custom, new_custom),
        *compare_access(old, new),
        *compare_methods(*surfaces),
        *compare_models(*surfaces),
        *_compare_shaped(*surfaces),
    }
    changes |= set(_GraphChanges(*surfaces, changes).all())
    return sorted(changes, key=lambda each: (KINDS.index(each.kind), *each[1:]))


def compare_all(was: Side, now: Side) -> dict[str, list[Change]]:
    """By package name. A catalog that is named by itself may be called anything."""
    old, new = was.catalogs, now.catalogs
    if len(old) == len(new) == 1 and not (was.is_folder and now.is_folder):
        [first], [name] = old, new
        custom = was.custom.get(first), now.custom.get(name)
        return {name: compare(old[first], new[name], *custom)}
    found = {}
    for name in sorted({*old, *new}):
        if name not in new:
            found[name] = [Change("breaking", name, "was removed")]
        elif name not in old:
            found[name] = [Change("safe", name, "is new")]
        else:
            custom = was.custom.get(name), now.custom.get(name)
            found[name] = compare(old[name], new[name], *custom)
    return found


def compare_methods(old: Surface, new: Surface) -> Iterator[Change]:
    moved = renames(_origins(old), _origins(new))
    for symbol, was in old.calls.items():
        now = new.calls.get(symbol)
        if symbol in moved and not (now and now.source == was.source):
            yield Change("breaking", symbol, f"was renamed to `{moved[symbol]}`")
            if (now := new.calls[moved[symbol]]).source == was.source:
                also = _compare(symbol, old, was, new, now)
                yield from (each for each in also if each.message != _REDESCRIBED)
        elif now is None:
            yield Change("breaking", symbol, "was removed")
        elif not (was.is_alias and now.is_alias and now.source == was.source):
            yield from _compare(symbol, old, was, new, now)
    for symbol in new.calls:
        if symbol not in old.calls and symbol not in moved.values():
            yield Change("safe", symbol, "is new")


def _origins(surface: Surface) -> dict[str, tuple[object, ...]]:
    return {
        symbol: (
            ()
            if call.is_alias
            else (call.source, json.dumps(endpoint(surface.catalog, call.source)))
        )
        for symbol, call in surface.calls.items()
    }


def _compare(
    symbol: str, old: Surface, was: Call, new: Surface, now: Call
) -> Iterator[Change]:
    changes = []
    for form in was.forms:
        alike = [f for f in now.forms if bool(f.positional) == bool(form.positional)]
        if not alike:
            takes = "no longer takes" if form.positional else "now takes"
            changes.append(Change("breaking", symbol, f"{takes} a row or its id first"))
        tried = [
            [*_compare_forms(symbol, old, was, form, new, now, other)]
            for other in alike or now.forms
        ]
        changes += min(
            tried, key=lambda each: sorted(-KINDS.index(c.kind) for c in each)[::-1]
        )
    if (
        any(f.positional for f in now.forms) > any(f.positional for f in was.forms)
        and alike
    ):
        changes.append(Change("safe", symbol, "now also takes a row"))
    if was.source[0] == now.source[0] == "capability":
        first = old.catalog["capabilities"][was.source[1]]
        later = new.catalog["capabilities"][now.source[1]]
        rules = compare_rules(old, first, new, later)
        for kind, message in (*rules, *compare_replies(first, later)):
            changes.append(Change(kind, symbol, message))
        before = {p: own for own, p in old.keywords(was.source[1]).items()}
        for own, python in new.keywords(now.source[1]).items():
            if python != "<key>" and before.get(python, own) != own:
                message = (
                    f"the argument `{python}` {renamed_in_catalog(before[python], own)}"
                )
                changes.append(Change("breaking", symbol, message))
    for message in compare_requests(old, was.source, new, now.source):
        changes.append(Change("wire", symbol, message))
    if was.source[0] == now.source[0] and was.source[-1] != now.source[-1]:
        message = renamed_in_catalog(was.source[-1], now.source[-1])
        changes.append(Change("breaking", symbol, message))
    if was.doc != now.doc and not changes:
        changes.append(Change("safe", symbol, _REDESCRIBED))
    yield from changes


def _compare_forms(
    symbol: str,
    old: Surface,
    was: Call,
    first: Signature,
    new: Surface,
    now: Call,
    later: Signature,
) -> Iterator[Change]:
    """What happens to the callers of one overload, if they now get another."""
    if first.positional and later.positional:
        types = Typed(first.positional.hint, old), Typed(later.positional.hint, new)
        if found := compare_types(*types, read=False):
            yield Change(found[0], symbol, f"its first argument {found[1]}")
    keywords = _keywords(old, was, first), _keywords(new, now, later)
    for kind, name, message in compare_members(*keywords, read=False):
        yield Change(kind, symbol, f"the argument `{name}` {message}")
    results = Typed(first.result, old), Typed(later.result, new)
    if found := compare_types(*results, read=True):
        yield Change(found[0], symbol, f"its result {found[1]}")


def _keywords(surface: Surface, call: Call, form: Signature) -> dict[str, Member]:
    is_capability = call.source[0] == "capability"
    names = surface.keywords(call.source[1]) if is_capability else {}
    origins = {python: (name,) for name, python in names.items()}
    return {
        each.name: Member(
            Typed(each.hint, surface), each.default is None, origins.get(each.name, ())
        )
        for each in form.keywords
    }


def compare_models(old: Surface, new: Surface) -> Iterator[Change]:
    moved = old.renamed
    for name, was in old.types.items():
        symbol, now = f"models.{name}", new.types.get(old.later(name))
        if name in moved:
            yield Change("breaking", symbol, f"was renamed to `models.{moved[name]}`")
        if now is None:
            yield Change("breaking", symbol, "was removed")
        elif isinstance(was, Brand) and isinstance(now, Brand):
            if was.plain != now.plain:
                kinds = f"`{was.plain.name}`, and is now `{now.plain.name}`"
                yield Change("breaking", symbol, f"was {kinds}")
        elif _form(old, was) != _form(new, now):
            yield Change("breaking", symbol, "is now another kind of type")
        elif name == any_event(old) and now.name == any_event(new):
            continue  # Its variants are compared as events.
        elif isinstance(was, Alias):
            types = Typed([Exported(name)], old), Typed([Exported(now.name)], new)
            if found := compare_types(*types, read=name in old.read):
                yield Change(found[0], symbol, found[1])
        else:
            yield from _compare_classes(name, old, new)
    for name in new.types:
        if name not in old.types and name not in moved.values():
            yield Change("safe", f"models.{name}", "is new")


def _form(surface: Surface, definition: Definition) -> str:
    root = surface.types[surface.ancestry(definition.name)[-1]]
    if isinstance(root, Alias | Brand):
        return type(root).__name__
    return root.base.name if isinstance(root, Class) else "TypedDict"


def _compare_classes(name: str, old: Surface, new: Surface) -> Iterator[Change]:
    later = old.later(name)
    members = _members(old, name), _members(new, later)
    mentioned = set()
    for kind, member, message in compare_members(*members, read=name in old.read):
        mentioned |= {member} if kind == "breaking" else set()
        yield Change(kind, f"models.{name}.{member}", message)
    if name in old.rows and later in new.rows:
        yield from _compare_rows(name, old, new, mentioned)
    before, after = old.attributes(name), new.attributes(later)
    for member in before.keys() & after.keys() - mentioned:
        symbol = f"models.{name}.{member}"
        was, now = (each[member].alias or member for each in (before, after))
        if name not in old.rows and was != now:
            yield Change("wire", symbol, f"is now `{now}` in JSON")
        elif before[member].doc != after[member].doc:
            yield Change("safe", symbol, "its description changed")


def _members(surface: Surface, name: str) -> dict[str, Member]:
    entity = surface.rows.get(name)
    fields = surface.fields(entity) if entity else {}
    members = {}
    for python, attribute in surface.attributes(name).items():
        first = attribute.hint[0]
        is_optional = isinstance(first, Subscript) and first.base == NOT_REQUIRED
        origins: tuple[object, ...] = (attribute.alias or python,)
        if entity:
            origins = fields[python], _place(entity["fields"][fields[python]])
        required = attribute.default is None and not is_optional
        members[python] = Member(Typed(attribute.hint, surface), required, origins)
    return members


def _compare_rows(
    name: str, old: Surface, new: Surface, broken: set[str]
) -> Iterator[Change]:
    was, now = old.rows[name], new.rows[old.later(name)]
    before, after = old.fields(was), new.fields(now)
    for python in before.keys() & after.keys() - broken:
        symbol = f"models.{name}.{python}"
        first, later = was["fields"][before[python]], now["fields"][after[python]]
        if before[python] != after[python]:
            yield Change(
                "breaking", symbol, renamed_in_catalog(before[python], after[python])
            )
        if _place(first) != _place(later):
            where = ".".join(later["path"]) or "the whole row"
            how = (
                f"from `{where}`"
                if first["path"] != later["path"]
                else "in another way"
            )
            yield Change("wire", symbol, f"is now read {how}")
    if was["name"] != now["name"]:
        yield Change(
            "breaking", f"models.{name}", renamed_in_catalog(was["name"], now["name"])
        )
    if _identity(old, was) != _identity(new, now):
        yield Change("wire", f"models.{name}", "its rows are identified in another way")
    if was["description"] != now["description"]:
        yield Change("safe", f"models.{name}", "its description changed")


def _compare_shaped(old: Surface, new: Surface) -> Iterator[Change]:
    """The entities that have shapes, which programs see as one kind of row."""
    for name, was in old.catalog["entities"].items():
        now = new.catalog["entities"].get(name)
        if now is None or not (was.get("shapes") and now.get("shapes")):
            continue
        symbol = f"models.{old.titles[name]}"
        for shape in set(was["shapes"]) - set(now["shapes"]):
            yield Change("breaking", symbol, f"no longer has the shape `{shape}`")
        for shape in set(now["shapes"]) - set(was["shapes"]):
            yield Change("safe", symbol, f"has the new shape `{shape}`")
        keys = ([_place(e["fields"][part]) for part in e["key"]] for e in (was, now))
        if next(keys) != next(keys):
            yield Change("wire", symbol, "its rows are identified in another way")
        places = {_place(field): own for own, field in now["fields"].items()}
        for own, field in was["fields"].items():
            if own not in now["fields"] and _place(field) in places:
                renamed = renamed_in_catalog(own, places[_place(field)])
                yield Change("breaking", symbol, f"its field `{own}` {renamed}")


def _place(field: Field) -> str:
    return json.dumps([field["path"], field["derive"]])


def _identity(surface: Surface, entity: Entity) -> object:
    pythons = {name: python for python, name in surface.fields(entity).items()}
    key = [pythons[part] for part in entity["key"]]
    return key, entity["id_path"], entity["id_from_request"]


class _GraphChanges:
    """The changes inside types, less those that the `known` changes of annotations tell."""

    def __init__(self, old: Surface, new: Surface, known: set[Change]) -> None:
        self._old, self._new = old, new
        types = old.catalog["types"], new.catalog["types"]
        self._sent = TypeDiff(*types, sent=True)
        self._read = TypeDiff(*types, sent=False)
        self._known: dict[str, list[Change]] = defaultdict(list)
        for change in known:
            for symbol in {change.symbol, change.symbol.rpartition(".")[0]}:
                self._known[symbol].append(change)

    def all(self) -> Iterator[Change]:
        old, new = self._old, self._new
        for name in sorted(n for n in old.rows if old.later(n) in new.rows):
            was, now = old.rows[name], new.rows[old.later(name)]
            before, after = old.fields(was), new.fields(now)
            for python in sorted(before.keys() & after.keys()):
                first, later = (
                    was["fields"][before[python]],
                    now["fields"][after[python]],
                )
                symbol = f"models.{name}.{python}"
                yield from self._of(
                    symbol, "", first["type"], later["type"], self._read
                )
        for symbol, call in old.calls.items():
            other = new.calls.get(symbol)
            if not call.is_alias and call.source in new.symbols:
                other = new.calls[new.symbols[call.source]]
            if other is None or (call.is_alias and other.source == call.source):
                continue
            if call.source[0] == other.source[0] == "capability":
                yield from self._of_call(
                    symbol,
                    old.catalog["capabilities"][call.source[1]],
                    new.catalog["capabilities"][other.source[1]],
                )
        events = declared_events(old.catalog), declared_events(new.catalog)
        for name, successor in paired_events(old.catalog, new.catalog).items():
            types = events[0][name], events[1][successor]
            yield from self._of(UNWRAP, f"the event `{name}`", *types, self._read)

    def _of_call(
        self, symbol: str, was: Capability, now: Capability
    ) -> Iterator[Change]:
        before, after = self._old.argument_types(was), self._new.argument_types(now)
        for name in before.keys() & after.keys():
            label = (
                "its first argument" if name == "<key>" else f"the argument `{name}`"
            )
            yield from self._of(symbol, label, before[name], after[name], self._sent)
        before, after = _reply_types(was), _reply_types(now)
        for label in sorted(before.keys() & after.keys()):
            yield from self._of(symbol, label, before[label], after[label], self._read)

    def _of(
        self, symbol: str, label: str, old: ValueType, new: ValueType, diff: TypeDiff
    ) -> Iterator[Change]:
        for found in diff.compare(old, new):
            change = Change(found.kind, symbol, f"{label} {found}".lstrip())
            told = label if diff is self._sent or symbol == UNWRAP else ""
            if found.owner is not None and (
                model := self._old.classes.get(found.owner)
            ):
                change = Change(found.kind, f"models.{model}", str(found))
                told = told if diff is self._sent else ""
            elif found.owner is not None:
                change = change._replace(
                    message=f"{change.message}, in `{found.owner}`"
                )
            if not (found.typed and self._is_told(change, told)):
                yield change

    def _is_told(self, change: Change, label: str) -> bool:
        return any(
            known.message.startswith(label)
            and KINDS.index(known.kind) <= KINDS.index(change.kind)
            for known in self._known.get(change.symbol, ())
        )


def _reply_types(capability: Capability) -> dict[str, ValueType]:
    """By the words that name each one."""
    errors = capability.get("error_replies", {})
    found = {f"its {status} error": type for status, type in errors.items()}
    for label, reply in replies_of(capability).items():
        if type := body_type(reply):
            found[f"its {label}"] = type
    return found
