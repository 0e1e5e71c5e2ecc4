"""Proposes edits to calls: their keys, their arguments and the choice of a read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..ir.operations import READS
from .errors import Edit, Fix, Range, Risk, insert, replace, suggestion
from .outline import CLOSING, NAME, Site
from .spelling import write_method
from .surface import Surface, required

if TYPE_CHECKING:
    from ..ir.capabilities import Capability

_MAX_ALTERNATIVES = 6


def name_key(site: Site) -> Iterator[Fix]:
    """Names each part of a key, with a hole for any that is missing."""
    outline = site.outline
    for call, bracket in site.calls():
        surface = None if call[2] else site.surface(call[3])
        if surface is None:
            near = suggestion(call[3], (name for _, name in site.scope.entities()))
            for name, risk in near.texts if near and not call[2] else ():
                yield replace(Range(*call.span(3)), name, risk)
            continue
        key, items = surface.entity["key"], outline.items(bracket)
        pairs = [pair for item in items if (pair := site.pair(item))]
        given = {name: outline[value] for name, _, value in pairs}
        values = [outline[item] for item in items if not site.pair(item)]
        if len(key) == len(values) == len(items) == 1:
            continue
        missing = [name for name in key if name not in given]
        strays = [name for name in given if name not in key]
        if len(values) < len(missing):
            values = [piece for value in values for piece in _pieces(value)]
        risk = Risk.SAME
        if strays and not values:
            yield replace(bracket, f"{{{outline[bracket][1:-1]}}}", Risk.GUESS)
            near = suggestion(strays[0], missing)
            slip = near and [r for _, r in near.texts] == [Risk.SAME] and not strays[1:]
            values, risk = [given[s] for s in strays], Risk.SAME if slip else Risk.GUESS
        elif strays:
            continue
        if not items:
            yield replace(bracket, "", Risk.GUESS)
        if len(values) == len(missing):
            given |= zip(missing, values, strict=True)
        elif values:
            risk = Risk.DROP if len(values) > len(missing) else Risk.HOLE
        parts = (f"{site.spell(k)}={given.get(k) or outline.hole(k)}" for k in key)
        whole = given.keys() >= set(key)
        yield replace(
            bracket, f"({', '.join(parts)})", risk if whole else max(risk, Risk.HOLE)
        )


def _pieces(value: str) -> list[str]:
    """The parts of a key that is written as `"acme/api#17"`."""
    if not re.fullmatch(r"""(["'])[^\\$"']+\1""", value):
        return [value]
    pieces = re.split("[/#]", value[1:-1])
    return [piece if piece.isdigit() else f'"{piece}"' for piece in pieces]


def give_receiver(site: Site) -> Iterator[Fix]:
    """Gives a method the key that it needs, or takes away one that it has no use for."""
    head = site.before(r"(\w+)\.")
    if head and (surface := site.surface(head[1])):
        holes = ", ".join(site.holes(surface.entity["key"]))
        yield insert(head.end(1), f"({holes})", Risk.HOLE)
    if site.surface(site.written) and (key := site.outline.bracket_at(site.at.end)):
        yield replace(key, "", Risk.GUESS)


def name_arguments(site: Site) -> Iterator[Fix]:
    """Names a method's arguments. On a bare entity, the first may be the key."""
    outline = site.outline
    for call, bracket in site.calls():
        items = outline.items(bracket)
        loose = [item for item in items if not site.pair(item)]
        if not (call[2] and loose):
            continue
        named = {pair[0] for item in items if (pair := site.pair(item))}
        own = site.surface(call[1] or "")
        surfaces = [own] if own else map(site.scope.surface, site.scope.entities())
        methods = [method for each in surfaces for method in each.methods(call[3])]
        unnamed = [
            [
                name
                for name in required(m) or (a["name"] for a in m["arguments"])
                if name not in named
            ]
            for m in methods
        ]
        for method, names in zip(methods[:_MAX_ALTERNATIVES], unnamed, strict=False):
            if own and method["key"]:
                size = len(method["key"]["parts"])
                key = ", ".join(outline[item] for item in loose[:size])
                rest = ", ".join(outline[i] for i in items if i not in loose[:size])
                head = Range(call.end(1), bracket.end)
                sure = size > 1 or not names or len(loose) > len(names)
                risk = Risk.SAME if sure else Risk.GUESS
                yield replace(head, f"({key}).{call[3]}({rest})", risk)
                yield replace(
                    head, f"({outline.hole('key')}).{call[3]}({rest})", Risk.HOLE
                )
                continue
            sure = len(names) == 1 and all(other == names for other in unnamed)
            edits = (
                Edit(item.start, item.start, f"{site.spell(name)}=")
                for item, name in zip(loose, names, strict=False)
            )
            yield Fix(tuple(edits), Risk.SAME if sure else Risk.GUESS)
            holes = zip(loose, site.holes(names), strict=False)
            yield Fix(tuple(Edit(*item, hole) for item, hole in holes), Risk.HOLE)


def add_arguments(site: Site) -> Iterator[Fix]:
    outline, holes = site.outline, site.holes(site.advice.missing)
    if not holes:
        return
    search = re.compile(rf"\s*~\s*(?:{NAME})").match(site.code, site.at.end)
    end = search.end() if search else site.at.end
    inner = (b for b in outline.brackets if b.end == site.at.end)
    if bracket := next(inner, None) or outline.bracket_at(end):
        items = outline.items(bracket)
        at = items[-1].end if items else bracket.start + 1
        yield insert(at, ", " * bool(items) + ", ".join(holes), Risk.HOLE)
    else:
        for opening in "{(":
            yield insert(end, opening + ", ".join(holes) + CLOSING[opening], Risk.HOLE)


def choose_read(site: Site) -> Iterator[Fix]:
    """Gives a list what one of the entity's reads needs, or calls that read by name."""
    outline, surface = site.outline, site.surface(site.written)
    if surface is None:
        return
    if text := re.compile(rf"\s*~\s*({NAME})").match(site.code, site.at.end):
        fields = surface.entity["fields"]
        texts = [f for f in fields if fields[f]["type"]["type"] == "string"]
        for field in [f for f in texts if f not in surface.identity][:1]:
            test = f"{{{site.spell(field)}~*{site.text[slice(*text.span(1))]}}}"
            yield replace(Range(*text.span()), test, Risk.GUESS)
        return
    bracket = outline.bracket_at(site.at.end)
    selector = bracket or Range(site.at.end, site.at.end)
    tests: dict[str, str] = {}
    for item in outline.items(bracket) if bracket else ():
        pair, test = site.pair(item), outline[item]
        if not pair and site.text[selector.start] == "(":
            name = surface.entity["id_field"]
            tests[name] = f"{site.spell(name)}={test}"
        else:
            tests[pair[0] if pair and pair[1] == "=" else test] = test
    reads = [c for c in surface.capabilities if c["kind"] in READS and not c["key"]]
    reads.sort(key=lambda read: len(set(required(read)) - tests.keys()))
    for read in reads[:_MAX_ALTERNATIVES]:
        holes = site.holes(name for name in required(read) if name not in tests)
        risk = Risk.HOLE if holes else Risk.GUESS
        yield replace(selector, f"{{{', '.join([*holes, *tests.values()])}}}", risk)
        yield replace(selector, _by_name(surface, read, tests, holes), risk)


def _by_name(
    surface: Surface, read: Capability, tests: dict[str, str], holes: list[str]
) -> str:
    declared = {argument["name"] for argument in read["arguments"]}
    sent = [test for name, test in tests.items() if name in declared]
    rest = ", ".join(test for name, test in tests.items() if name not in declared)
    call = f".{write_method(surface.method_name(read))}({', '.join(holes + sent)})"
    return call + (rest and f".filter{{{rest}}}")


def name_back_link(site: Site) -> Iterator[Fix]:
    """Spells out which field of `.^Entity` refers back."""
    source, surface = site.before(r"(\w+(?:\([^()]*\))?)\.\^"), site.surface(
        site.written
    )
    if source and surface:
        left = site.text[slice(*source.span(1))]
        for name, field in surface.entity["fields"].items():
            if field["type"]["type"] == "ref":
                text = f"{site.written}{{{site.spell(name)}={left}}}"
                yield replace(Range(source.start(), site.at.end), text, Risk.GUESS)


def read_for_all(site: Site) -> Iterator[Fix]:
    """A read on the right of `=>` becomes a hop, or one read with an `in` test."""
    outline, whole = site.outline, site.outline.expression(site.statement)
    head, arrow = re.match(r"\w+(?=[({])", site.written), site.before(r"\s*=>\s*")
    surface = head and site.surface(head[0])
    bracket = head and outline.bracket_at(site.at.start + head.end())
    if not (head and arrow and surface and bracket) or outline.split(whole, ",")[1:]:
        return
    rows, rest = Range(whole.start, arrow.start()), site.text[bracket.end : whole.end]
    inside = outline[bracket][1:-1].strip()
    surfaces = map(site.scope.surface, site.scope.entities())
    links = {
        name
        for other in surfaces
        for name, link in other.entity["relations"].items()
        if link["target"] == surface.name
    }
    if inside.removeprefix("_.") in links:
        yield replace(whole, f"{outline[rows]}{inside[1:]}{rest}", Risk.GUESS)
    elif len(re.findall(r"\b_\b", inside)) > 1:
        # With `in` for each, the values of different rows would be mixed.
        tests = (outline[i] for i in outline.items(bracket))
        kept = ", ".join(test for test in tests if not re.search(r"\b_\b", test))
        for link in sorted(links)[:_MAX_ALTERNATIVES]:
            hop = f"{outline[rows]}.{link}{kept and f'{{{kept}}}'}{rest}"
            yield replace(whole, hop, Risk.GUESS)
    elif outline[rows] not in outline.labels(rows.start):
        yield outline.hoist(rows, "keys", risk=Risk.GUESS)
    else:
        if inside.startswith("_"):
            inside = f"{site.spell(surface.entity['id_field'])}={inside}"
        among = re.sub(r"\s*=\s*_\b", f" in {outline[rows]}", inside)
        yield replace(whole, f"{head[0]}{{{among}}}{rest}", Risk.GUESS)
