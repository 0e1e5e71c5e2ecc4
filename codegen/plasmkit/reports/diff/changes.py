"""What a change is, and the changes between two sets of arguments or attributes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

from ...emit.hints import exported_in
from .surface import Surface, Typed, choices_in, misfits

Kind = Literal["breaking", "wire", "safe"]
KINDS: tuple[Kind, ...] = ("breaking", "wire", "safe")


class Change(NamedTuple):
    """`symbol` is the old client's name for the thing, unless only the new one has it."""

    kind: Kind
    symbol: str
    message: str


def renamed_in_catalog(old: str, new: str) -> str:
    """The message for a name that changed only there. Programs and `FakeApi` use that one."""
    return f"is `{new}` in the catalog, and was `{old}`"


Finding: TypeAlias = tuple[Kind, str, str]
"""A change, and the name of the member that it is about."""


class Member(NamedTuple):
    """`origins` say what it stands for, so that it is known under another name too."""

    type: Typed
    required: bool
    origins: tuple[object, ...] = ()


def compare_members(
    old: Mapping[str, Member], new: Mapping[str, Member], *, read: bool
) -> Iterator[Finding]:
    """`read` says that the caller is given them, and does not give them."""
    moved = renames(
        {n: m.origins for n, m in old.items()}, {n: m.origins for n, m in new.items()}
    )
    for name, was in old.items():
        if name in moved:
            yield "breaking", name, f"was renamed to `{moved[name]}`"
        elif name not in new:
            yield "breaking", name, "was removed"
        else:
            now = new[name]
            if found := compare_types(was.type, now.type, read=read):
                yield found[0], name, found[1]
            if now.required != was.required and not read:
                kind: Kind = "breaking" if now.required else "safe"
                yield kind, name, f"is now {'required' if now.required else 'optional'}"
    for name, now in new.items():
        if name in old or name in moved.values():
            continue
        if now.required and not read:
            yield "breaking", name, "is new, and required"
        else:
            yield "safe", name, "is new"


def renames(
    old: Mapping[str, tuple[object, ...]], new: Mapping[str, tuple[object, ...]]
) -> dict[str, str]:
    """Where each name's thing went, even if another thing has taken that name.

    The first origin is an identity. The others are only a likeness, to something new.
    """
    same = {origins[0]: name for name, origins in new.items() if origins}
    alike = {o: n for n, origins in new.items() if n not in old for o in origins[1:]}
    found = {}
    for name, origins in old.items():
        target = same.get(origins[0]) if origins else None
        if target is None and name not in new:
            target = next((alike[each] for each in origins[1:] if each in alike), None)
        if target not in (None, name):
            found[name] = str(target)
    return found


def renamed_types(old: Surface, new: Surface) -> dict[str, str]:
    """The new name of each type in `models` that has another.

    An inline type is named for the model or method that holds it, and is renamed with that.
    So one whose name is gone is looked for at the same place in its holder.
    """
    moved = renames(old.type_origins(), new.type_origins())
    gone = old.types.keys() - new.types.keys() - moved.keys() - old.named_by_catalog()
    fresh = new.types.keys() - old.types.keys() - {*moved.values()}
    waiting = [
        (old.hints_of(name), new.hints_of(moved.get(name, name)))
        for name in (old.types if gone and fresh else ())
        if moved.get(name, name) in new.types
    ]
    waiting += [
        (old.calls[symbol].hints(), new.calls[new.symbols[source]].hints())
        for source, symbol in old.symbols.items()
        if source in new.symbols
    ]
    while waiting and gone and fresh:
        before, after = waiting.pop()
        for place in (place for place in before if place in after):
            were = [each for each in exported_in(before[place]) if each in gone]
            are = [each for each in exported_in(after[place]) if each in fresh]
            for was, now in (
                zip(were, are, strict=True) if len(were) == len(are) else ()
            ):
                inside = old.hints_of(was), new.hints_of(now)
                if (
                    was in gone
                    and now in fresh
                    and inside[0].keys() == inside[1].keys()
                ):
                    moved[was] = now
                    gone.remove(was)
                    fresh.remove(now)
                    waiting.append(inside)
    return moved


def compare_types(old: Typed, new: Typed, *, read: bool) -> tuple[Kind, str] | None:
    narrowed, widened = misfits(old, new, read=read), misfits(new, old, read=read)
    before, after = choices_in(old), choices_in(new)
    kind: Kind = "breaking" if (widened if read else narrowed) else "safe"
    lost, gained = _less(before, after), _less(after, before)
    if before and after and (lost or gained) and (kind == "safe" or lost and not read):
        verb, values = ("lost", lost) if lost else ("gained", gained)
        noun = "choice" if len(values) == 1 else "choices"
        return kind, f"{verb} the {noun} {', '.join(map(repr, values))}"
    if str(old) != str(new) and not old.is_spelt_as(new):
        return kind, f"was `{old}`, and is now `{new}`"
    if narrowed or widened:  # The name of an alias stayed, and its meaning did not.
        before_text, after_text = (t._replace(hint=[*t.terms()]) for t in (old, new))
        if str(before_text) != str(after_text):
            return kind, f"was `{before_text}`, and is now `{after_text}`"
    return None


def _less(values: list[str | int], others: list[str | int]) -> list[str | int]:
    known = set(others)
    return [each for each in values if each not in known]
