"""Compares what a client has besides its operations: its webhooks and its custom code."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...emit import hints
from ...emit.custom import Addition
from ...ir.catalog import Catalog, Webhooks, declared_events
from ...ir.types import ValueType
from ...runtime.webhooks import find_event
from ..custom import CustomMember, custom_members
from .changes import Change, Kind, renamed_in_catalog
from .surface import Surface, Typed, misfits

UNWRAP = "client.webhooks.unwrap"

_Found = Iterator[tuple[Kind, str]]


def compare_webhooks(old: Surface, new: Surface) -> Iterator[Change]:
    """What changed inside an event's model is reported for the model."""
    was, now = old.catalog.get("webhooks"), new.catalog.get("webhooks")
    if was and now:
        for kind, message in *_compare_headers(was, now), *_compare_events(old, new):
            yield Change(kind, UNWRAP, message)
    elif was:
        yield Change("breaking", UNWRAP, "was removed")
    elif now:
        yield Change("safe", UNWRAP, "is new")


def paired_events(old: Catalog, new: Catalog) -> dict[str, str]:
    """The new name of each event that stays. One of the same model is the same event."""
    was, now = declared_events(old), declared_events(new)
    pairs = {name: name for name in was if name in now}
    for name in (name for name in was if name not in now):
        spare = [n for n in now if n not in was and n not in pairs.values()]
        # Where a header has the name, another name is another event.
        alike = (
            each
            for each in spare
            if now[each] == was[name] and not new["webhooks"]["event_header"]
        )
        if found := find_event(spare, name) or next(alike, None):
            pairs[name] = found
    return pairs


def any_event(surface: Surface) -> str | None:
    """The name in `models` of the union of all the declared events, if they have one."""
    webhooks = surface.catalog.get("webhooks")
    if webhooks and len(webhooks.get("variants", ())) > 1:
        return _model(surface, webhooks["events"][""])
    return None


def _compare_headers(was: Webhooks, now: Webhooks) -> _Found:
    """The caller gives the headers and the secret, so those that passed are now refused."""
    before, after = _signature(was), _signature(now)
    if was["signature"] and now["signature"]:
        for key in (key for key in before if before[key] != after[key]):
            values = f"`{before[key]}`, and is now `{after[key]}`"
            yield "breaking", f"its signature's `{key}` was {values}"
    elif before != after:
        schemes = [
            f"an HMAC in `{rule['header']}`" if rule else "Standard Webhooks"
            for rule in (was["signature"], now["signature"])
        ]
        yield "breaking", f"its signature was {schemes[0]}, and is now {schemes[1]}"
    first, later = _namer(was), _namer(now)
    if first != later:
        kind: Kind = "breaking" if now["event_header"] else "wire"
        yield kind, f"an event was named by {first}, and is now named by {later}"


def _signature(webhooks: Webhooks) -> dict[str, str]:
    return {
        key: str(value or "").lower() if key.endswith("header") else str(value)
        for key, value in (webhooks["signature"] or {}).items()
    }


def _namer(webhooks: Webhooks) -> str:
    if not (header := webhooks["event_header"]):
        return "its body"
    member = webhooks["event_member"]
    return f"the header `{header.lower()}`" + f" and the member `{member}`" * bool(
        member
    )


def _compare_events(old: Surface, new: Surface) -> _Found:
    was, now = declared_events(old.catalog), declared_events(new.catalog)
    pairs = paired_events(old.catalog, new.catalog)
    results = Typed(old.event, old), Typed(new.event, new)
    for name in was:
        if name not in pairs:
            yield "breaking", f"the event `{name}` was removed"
            continue
        if not find_event([pairs[name]], name):
            yield "breaking", f"an event {renamed_in_catalog(name, pairs[name])}"
        first, later = _model(old, was[name]), _model(new, now[pairs[name]])
        if first and later and old.later(first) != later:
            yield "breaking", f"the event `{name}` was `{first}`, and is now `{later}`"
    # A handler that had to allow for `Unknown` is ready for any new event.
    is_safe = _is_open(results[0]) or not misfits(results[1], results[0], read=True)
    for name in now.keys() - pairs.values():
        if is_safe:
            yield "safe", f"the event `{name}` is new"
        else:
            why = f"so the result is no longer always `{results[0]}`"
            yield "breaking", f"the event `{name}` is new, {why}"
    if not is_safe and len(now) == len(pairs) and _is_open(results[1]):
        yield "breaking", "its result may now be `Unknown`"


def _model(surface: Surface, type: ValueType) -> str | None:
    return surface.classes.get(type["target"]) if type["type"] == "named" else None


def _is_open(result: Typed) -> bool:
    unknown = [hints.UNKNOWN, hints.ANY]
    for term in result.terms():
        if isinstance(term, hints.Exported):
            term = getattr(result.surface.types[term.name], "base", term)
        if term in unknown:
            return True
    return False


def compare_custom(
    old: Surface, new: Surface, before: Iterable[Addition], after: Iterable[Addition]
) -> Iterator[Change]:
    now = {
        f"{each.holder}.{each.addition.name}": each
        for each in custom_members(new.specs.values(), after)
    }
    for was in custom_members(old.specs.values(), before):
        name, holder = was.addition.name, was.holder
        if holder.startswith("models."):
            holder = f"models.{old.later(was.addition.owner)}"
        if later := now.pop(f"{holder}.{name}", None):
            found = [*_compare_functions(was, later, old)]
        else:
            found = [("breaking", f"the custom {was.kind} was removed")]
        yield from (Change(kind, f"{was.holder}.{name}", text) for kind, text in found)
    for symbol, each in now.items():
        yield Change("safe", symbol, f"is a new custom {each.kind}")


class _Parameter(NamedTuple):
    """It has a `position` if it can be given by that, and is a `keyword` if by name."""

    position: int | None
    keyword: bool
    annotation: ast.expr | None
    default: str | None


def _parameters(given: ast.arguments) -> dict[str, _Parameter]:
    """Without `self`. `*args` and `**kwargs` are under `*` and `**`."""
    leading = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(leading) - len(given.defaults)), *given.defaults]
    every = zip(
        [*leading, *given.kwonlyargs], defaults + given.kw_defaults, strict=True
    )
    found = {
        each.arg: _Parameter(
            index if each in leading else None,
            each not in given.posonlyargs,
            each.annotation,
            None if default is None else ast.unparse(default),
        )
        for index, (each, default) in enumerate(every)
        if index
    }
    for stars, rest in ("*", given.vararg), ("**", given.kwarg):
        if rest:
            found[stars] = _Parameter(None, False, rest.annotation, "")
    return {
        name if each.keyword or each.position is None else f"#{each.position}": each
        for name, each in found.items()
    }


def _compare_functions(was: CustomMember, now: CustomMember, old: Surface) -> _Found:
    first, later = was.addition.node, now.addition.node
    found: list[tuple[Kind, str]] = []
    if was.kind != now.kind:
        yield "breaking", f"was a {was.kind}, and is now a {now.kind}"
        return
    if type(first) is not type(later):
        is_async = isinstance(later, ast.AsyncFunctionDef)
        found.append(("breaking", f"is {'now' if is_async else 'no longer'} async"))
    before, after = _parameters(first.args), _parameters(later.args)
    places = {f"#{each.position}": name for name, each in after.items()}
    for name, a in before.items():
        label = f"the argument `{name}`"
        if (b := after.pop(places.get(name, name), None)) is None:
            found.append(("breaking", f"{label} was removed"))
            continue
        if a.position not in (None, b.position):
            how = "must now be named" if b.position is None else "has another position"
            found.append(("breaking", f"{label} {how}"))
        if a.default is None and b.default is not None:
            found.append(("safe", f"{label} is now optional"))
        elif a.default is not None and b.default is None:
            found.append(("breaking", f"{label} is now required"))
        elif a.default != b.default:
            found.append(("wire", f"{label} now defaults to `{b.default}`"))
        found += _compare_annotations(
            label, a.annotation, b.annotation, old, read=False
        )
    for name, b in after.items():
        if b.default is None:
            found.append(("breaking", f"the argument `{name}` is new, and required"))
        else:
            found.append(("safe", f"the argument `{name}` is new"))
    returns = first.returns, later.returns
    found += _compare_annotations("its result", *returns, old, read=True)
    if not found and [*map(ast.dump, first.body)] != [*map(ast.dump, later.body)]:
        found.append(("safe", "its code changed, and its signature did not"))
    yield from found


def _compare_annotations(
    label: str, was: ast.expr | None, now: ast.expr | None, old: Surface, *, read: bool
) -> _Found:
    """By their text, since the code is not run. Only a union is seen to take more."""
    before, after = _terms(was, old.renamed), _terms(now, {})
    if before != after and _terms(was, {}) != after:
        narrow, wide = (after, before) if read else (before, after)
        fits = narrow <= wide or "object" in wide or ("Any" in wide and not read)
        first, later = (ast.unparse(each) if each else "Any" for each in (was, now))
        kind: Kind = "safe" if fits else "breaking"
        yield kind, f"{label} was `{first}`, and is now `{later}`"


def _terms(node: ast.expr | None, renamed: dict[str, str]) -> set[str]:
    """The members of a union, each spelt in one way."""
    match node:
        case None:
            return {"Any"}
        case ast.Constant(value=str(text)):
            try:
                return _terms(ast.parse(text, mode="eval").body, renamed)
            except SyntaxError:
                return {text}
        case ast.BinOp(left=left, right=right):
            return _terms(left, renamed) | _terms(right, renamed)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return {renamed.get(name, name)}
        case ast.Subscript(value=base, slice=inside):
            name = "".join(_terms(base, {}))
            parts = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            if name == "Literal":
                return {f"Literal[{ast.unparse(each)}]" for each in parts}
            terms = [_terms(each, renamed) for each in parts]
            if name in ("Optional", "Union"):
                return {*["None"] * (name == "Optional")}.union(*terms)
            return {f"{name}{[sorted(each) for each in terms]}"}
    return {ast.unparse(node)}
