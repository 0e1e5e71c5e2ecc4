"""Reads a catalog's `eval/cases.yaml`, and scores a program against a case's `expect`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from ..errors import CatalogError
from ..ir.catalog import declared_entities
from ..ir.plan_walk import result_of
from ..lang.compiler import compile_program
from ..lang.scope import Scope
from ..lang.syntax import nodes as n
from ..lang.syntax.parser import parse
from ..values.text import text

if TYPE_CHECKING:
    from ..ir.catalog import Catalog

_MAX_BYTES = 1 << 20
_LISTS = (
    "entities_any",
    "pred_fields_any",
    "pred_values_any",
    "projection_contains",
    "chain_selectors_any",
    "step_text_contains_any",
)
EXPECT_KEYS = (*_LISTS, "max_steps")


@dataclass(frozen=True)
class EvalCase:
    """`expect` has the expectations that are lists, and always `entities_any`.

    `unknown` names the keys of `expect` that mean nothing here, and `reference` is the
    author's own program for the goal.
    """

    id: str
    goal: str
    expect: Mapping[str, list[str]]
    max_steps: int | None
    unknown: list[str]
    reference: str | None


def cases_file(catalog: Path) -> Path | None:
    paths = (catalog / "eval" / name for name in ("cases.yaml", "cases.yml"))
    return next((path for path in paths if os.path.lexists(path)), None)


def load_cases(path: Path, catalog: Catalog) -> list[EvalCase]:
    """Raises `CatalogError` for a bad file, and names the case that is at fault."""
    known, cases = set(declared_entities(catalog)), []
    for number, entry in enumerate(_entries(path), 1):
        entry = entry if isinstance(entry, dict) else {}
        id = str(entry.get("id") or number)
        try:
            cases.append(_case(id, entry, known))
        except ValueError as error:
            raise CatalogError(f"{path}: case {id}: {error}") from None
    return cases


def _entries(path: Path) -> list[object]:
    if path.stat().st_size > _MAX_BYTES:
        raise CatalogError(f"{path} is larger than 1 MiB")
    try:
        # With no types guessed, a goal of `404` and an entity called `No` stay text.
        entries = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else path
        raise CatalogError(f"{place}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise CatalogError(f"{path} is not text: save it as UTF-8") from None
    except RecursionError:
        raise CatalogError(f"{path} is nested too deeply") from None
    if not isinstance(entries, list) or not entries:
        raise CatalogError(
            f"{path} must be a list of cases, each with `goal` and `expect.entities_any`"
        )
    return entries


def _case(id: str, entry: dict[str, Any], entities: set[str]) -> EvalCase:
    goal, expect = entry.get("goal"), entry.get("expect")
    if not isinstance(goal, str) or not goal.strip():
        raise ValueError("`goal` must be some text")
    expect = expect if isinstance(expect, dict) else {}
    lists = {key: _texts(key, expect[key]) for key in _LISTS if expect.get(key)}
    if not (wanted := lists.get("entities_any")):
        raise ValueError("`expect.entities_any` must list entities' names")
    if entities.isdisjoint(wanted):
        raise ValueError(
            f"no entity is called {' or '.join(wanted)};"
            f" the catalog has {', '.join(sorted(entities))}"
        )
    steps = expect.get("max_steps")
    is_count = isinstance(steps, str) and steps.isdecimal() and len(steps) < 10
    if steps and not (is_count and int(steps)):
        raise ValueError("`expect.max_steps` must be a whole number above 0")
    if not isinstance(reference := entry.get("reference_expr", ""), str):
        raise ValueError("`reference_expr` must be a program's text, in quotes")
    unknown = [key for key in expect if key not in EXPECT_KEYS]
    most = int(steps) if steps else None
    return EvalCase(id, goal, lists, most, unknown, reference or None)


def _texts(key: str, value: Any) -> list[str]:
    items: list[str] = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item for item in items):
        raise ValueError(f"`expect.{key}` must be a list of names or values")
    return items


def unmet(case: EvalCase, program: str, scope: Scope) -> list[str]:
    """What the case expects and the program lacks. Raises `ProgramError` if it does not
    compile. It is judged by its plan, so symbols and names score alike."""
    plan = compile_program(program, scope, holes=False)
    steps = [part for part in _objects(plan["nodes"]) if "op" in part]
    inputs = [
        {**step.get("key", {}), **step["arguments"]}
        for step in steps
        if step["op"] in ("call", "hop")
    ]
    tests = [
        part for part in _objects(plan["nodes"]) if {"operand", "value"} <= {*part}
    ]
    paths = [test["operand"]["path"] for test in tests]
    columns = [
        c for root in plan["roots"] if root["projected"] for c in root["columns"] or ()
    ]
    found = {
        "entities_any": {name for step in steps for name in _entities(step, scope)},
        "pred_fields_any": {
            *(name for given in inputs for name in given),
            *(name for path in paths for name in (path[0], ".".join(path))),
        },
        "pred_values_any": {
            value
            for part in _objects([inputs, tests])
            if part.get("kind") == "constant"
            for value in _scalars(part["value"])
        },
        "projection_contains": {*columns, *(c.partition(".")[0] for c in columns)},
        "chain_selectors_any": {name for step in steps for name in _relations(step)},
    }
    problems = []
    for key, wanted in case.expect.items():
        if key == "step_text_contains_any":
            if not any(each in program for each in wanted):
                problems.append(f"{key}: expected {' or '.join(wanted)} in the text")
            continue
        missing = [each for each in wanted if each not in found[key]]
        joiner = " or " if key.endswith("_any") else " and "
        if missing == wanted or (missing and not key.endswith("_any")):
            has = ", ".join(sorted(found[key])) or "none"
            problems.append(f"{key}: expected {joiner.join(missing)}, but it has {has}")
    if case.max_steps and (count := _count_steps(program)) > case.max_steps:
        problems.append(f"max_steps: expected {case.max_steps}, but it has {count}")
    return problems


def _objects(part: Any) -> list[dict[str, Any]]:
    """Each node, test and value in a part of a plan, however deeply it is nested."""
    found = []
    if isinstance(part, dict):
        # A plan's own objects say what they are in text, unlike its maps of names.
        if isinstance(part.get("op", part.get("kind", part.get("operator"))), str):
            found.append(part)
        if part.get("kind") == "constant":
            return found
        # A type belongs to the catalog, and may hold any JSON.
        is_own = bool(found)
        part = [each for key, each in part.items() if not (is_own and key == "type")]
    for each in part if isinstance(part, list) else ():
        found += _objects(each)
    return found


def _scalars(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _scalars(each)
    else:
        yield "null" if value is None else text(value)


def _relations(step: Mapping[str, Any]) -> list[str]:
    return [step["relation"]] if "relation" in step else step.get("relations", [])


def _entities(step: Any, scope: Scope) -> Iterator[str]:
    if step["op"] == "call":
        capability = scope.capability(step["catalog"], step["capability"])
        yield capability["entity"]
        yield (result_of(step, capability) or capability)["entity"]
    entity = step.get("entity")
    for name in _relations(step):
        entities = scope.catalogs[step["catalog"]]["entities"]
        yield (entity := entities[entity]["relations"][name]["target"])


def _count_steps(program: str) -> int:
    """Its bindings, and its results that are more than a binding's label."""
    tree = parse(program)
    labels = {binding.label.text for binding in tree.bindings}
    return len(tree.bindings) + sum(
        not isinstance(root, n.Chain)
        or bool(root.selector or root.steps)
        or root.head.text not in labels
        for root in tree.roots
    )
