"""Sorts the definitions of `models` into modules, and decides what each one imports.

A module imports another only if that is small and does not lead back to it. Its other
references are quoted, and load when they are first needed. So using one model of an API
whose thousands of types all refer to each other loads only a few of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .hints import Exported, exported_in
from .specs import Alias, Brand, Class, Definition, Types

INIT = "__init__"
"""The package's own module. It is always loaded, and holds the id types."""

_MAX_IMPORTED = 32
"""How many definitions one import may load, at any depth."""


def arrange(placed: Iterable[tuple[str, Definition]]) -> list[Types]:
    """The modules, given each definition with the one that it belongs in."""
    definitions, homes = {}, {}
    for module, definition in placed:
        definitions[definition.name], homes[definition.name] = definition, module
    uses = {name: _uses(definition) for name, definition in definitions.items()}
    bases = {
        name: each.base.name
        for name, each in definitions.items()
        if isinstance(each, Class) and isinstance(each.base, Exported)
    }
    # An annotation can be quoted. A base class cannot, and an alias is better if it is not.
    needs = {
        name: (
            uses[name]
            if isinstance(each, Alias)
            else [bases[name]] if name in bases else []
        )
        for name, each in definitions.items()
    }
    while True:
        contents = _contents(homes, uses, needs)
        imports = _imports(contents, homes, uses)
        merged = _merge_subclasses(contents, homes, imports, uses, bases)
        if merged == homes:
            break
        homes = merged
    imports[INIT] = {name: home for name, home in homes.items() if home != INIT}
    return [
        Types(module, [definitions[name] for name in names], imports[module])
        for module, names in contents.items()
    ]


def _uses(definition: Definition) -> list[str]:
    if isinstance(definition, Brand):
        return []
    if isinstance(definition, Alias):
        return exported_in(definition.hint)
    terms = [term for each in definition.attributes for term in each.hint]
    if isinstance(definition, Class):
        terms += [definition.base, *definition.extra]
    return [*dict.fromkeys(exported_in(terms))]


def _contents(
    homes: Mapping[str, str],
    uses: Mapping[str, list[str]],
    needs: Mapping[str, list[str]],
) -> dict[str, list[str]]:
    """The names in each module, each after those that it uses, as far as cycles allow."""

    def within(edges: Mapping[str, list[str]]) -> dict[str, list[str]]:
        return {
            name: edges[name] and [e for e in edges[name] if homes[e] == home]
            for name, home in homes.items()
        }

    contents: dict[str, list[str]] = {INIT: []}
    for name in postorder(postorder(homes, within(uses)), within(needs)):
        contents.setdefault(homes[name], []).append(name)
    return contents


def _imports(
    contents: Mapping[str, list[str]],
    homes: Mapping[str, str],
    uses: Mapping[str, list[str]],
) -> dict[str, dict[str, str]]:
    """The names that each module imports, with their modules."""
    used = {
        module: {
            u: homes[u] for name in names for u in uses[name] if homes[u] != module
        }
        for module, names in contents.items()
    }
    imports, sizes = {}, {INIT: 0}
    for group in _components({m: [*used[m].values()] for m in contents}):
        cycle = set(group)
        for module in cycle - {INIT}:
            imports[module] = {
                name: home
                for name, home in used[module].items()
                if home not in cycle and sizes[home] <= _MAX_IMPORTED
            }
            below = sum(sizes[home] for home in set(imports[module].values()))
            sizes[module] = len(contents[module]) + below
    return imports


def _merge_subclasses(
    contents: Mapping[str, list[str]],
    homes: Mapping[str, str],
    imports: Mapping[str, Mapping[str, str]],
    uses: Mapping[str, list[str]],
    bases: Mapping[str, str],
) -> dict[str, str]:
    """New homes, in which a subclass's module is joined to its base's where it must be.

    That is if it does not import the base, or if the base has a quoted reference: pydantic
    would evaluate that as it made the subclass, in the middle of an import.
    """
    quoting = set()
    for module, names in contents.items():
        available = set(imports.get(module, ()))
        for name in names:
            if bases.get(name) in quoting or not available.issuperset(uses[name]):
                quoting.add(name)
            available.add(name)
    joined: dict[str, list[str]] = {}
    for name, base in bases.items():
        if base in quoting or base not in imports[homes[name]]:
            joined.setdefault(homes[name], []).append(homes[base])
            joined.setdefault(homes[base], []).append(homes[name])
    moves: dict[str, str] = {}
    for group in _components(joined):
        largest = min(group, key=lambda module: (-len(contents[module]), module))
        moves |= dict.fromkeys(group, largest)
    return {name: moves.get(home, home) for name, home in homes.items()}


def postorder(
    starts: Iterable[str],
    edges: Mapping[str, Sequence[str]],
    seen: set[str] | None = None,
) -> list[str]:
    """Each node after those that it leads to, cycles allowing. Adds them to `seen`.

    It does not recurse, since a chain can be of any length.
    """
    seen = set() if seen is None else seen
    order = []
    for start in starts:
        if start not in seen:
            seen.add(start)
            if seen.issuperset(edges[start]):
                order.append(start)
                continue
            path = [(start, iter(edges[start]))]
            while path:
                for following in path[-1][1]:
                    if following not in seen:
                        seen.add(following)
                        path.append((following, iter(edges[following])))
                        break
                else:
                    order.append(path.pop()[0])
    return order


def _components(edges: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """The groups of nodes that lead to each other, each after those that it leads to."""
    backwards: dict[str, list[str]] = {node: [] for node in edges}
    for node, targets in edges.items():
        for each in targets:
            backwards[each].append(node)
    seen: set[str] = set()
    starts = reversed(postorder(edges, edges))
    return [postorder([s], backwards, seen) for s in starts if s not in seen][::-1]
