"""A stored plan's state, and the layout of its steps as a graph from left to right."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from ...errors import PlasmError
from ...ir.operations import READS
from ...ir.plan_walk import needs_of, source_of
from ...lang.describe import summarize
from ...tools.at_most_once import SILENT_SECONDS
from ...tools.connections import ApiConnections
from ...tools.programs import PLAN_SECONDS
from ...tools.store.browsing import PlanEntry
from ...tools.store.plans import StoredPlan

if TYPE_CHECKING:
    from ...ir.catalog import Catalog
    from ...ir.plan import Node


class GraphStep(NamedTuple):
    """`effect` is `read`, `write`, `may write`, or empty if it sends nothing. Rows flow in
    from `source`, and values from `needs`."""

    title: str
    detail: str
    effect: str
    label: str | None
    line: int
    result: bool
    source: int | None
    needs: set[int]


STATES = (
    "waiting",
    "running",
    "done",
    "failed",
    "unknown",
    "declined",
    "cancelled",
    "abandoned",
    "ready",
    "ran",
    "expired",
    "stale",
)
_SILENT_SECONDS = 2 * SILENT_SECONDS
"""Longer than a waiting caller allows, since this compares two machines' clocks."""


class PlanView(NamedTuple):
    """A plan with its state, and the `cause` of that if it needs one."""

    entry: PlanEntry
    state: str
    cause: str = ""

    @property
    def path(self) -> tuple[str, ...]:
        return "sessions", self.entry.session_ref, self.entry.stored.ref

    @property
    def origin(self) -> Mapping[str, str]:
        return self.entry.stored.origin or {}


def state_of(
    entry: PlanEntry,
    fates: Callable[[StoredPlan], list[tuple[str, str]]],
    apis: Callable[[], ApiConnections],
) -> tuple[str, str]:
    """A plan's state and its cause. `fates` and `apis` are called only if needed."""
    plan = entry.stored
    if plan.status == "ended":
        return _ending(plan, fates)
    if plan.status == "running":
        if time.time() - plan.heard_at <= _SILENT_SECONDS:
            return "running", ""
        return "unknown", f"Its server stopped while it ran. {_tally(fates(plan))}"
    if entry.runs:  # A plan that only reads is never claimed.
        return "ran", ""
    if plan.status == "abandoned":
        cause = (
            "Its approval was never answered, and no conversation here waits for it."
        )
        return "abandoned", f"{cause} Nothing was sent."
    if cause := _why_stale(plan, apis()):
        return "stale", cause
    if plan.status == "waiting":
        return "waiting", "It writes, and a person has yet to approve it."
    if time.time() - plan.created_at > PLAN_SECONDS:
        return "expired", f"It was not run within {PLAN_SECONDS // 60} minutes."
    return "ready", ""


def _ending(
    plan: StoredPlan, fates: Callable[[StoredPlan], list[tuple[str, str]]]
) -> tuple[str, str]:
    outcome = plan.outcome or {}
    if outcome.get("ok"):
        return "done", ""
    if outcome.get("ended") == "cancelled":
        return "cancelled", "Its turn ended while it waited. Nothing was sent."
    if outcome.get("ended") == "stale":
        return "stale", "It uses a secret that was not stored, and is no longer known."
    # Earlier releases did not record a refusal, but it alone ends a plan that never ran.
    if outcome.get("ended") == "declined" or not (plan.pulse or "run_id" in outcome):
        return "declined", "Its approval was refused. Nothing was sent."
    cause = outcome.get("message") or outcome.get("text", "")
    return "unknown" if "unknown" in dict(fates(plan)) else "failed", cause


def _tally(fates: list[tuple[str, str]]) -> str:
    count = Counter(fate for fate, _ in fates)
    text = f"Writes finished: {count['finished']}. Unknown: {count['unknown']}."
    return text + " Read the API to learn what took effect." * bool(count["unknown"])


def _why_stale(plan: StoredPlan, apis: ApiConnections) -> str:
    for id in plan.hashes:
        if not _is_current(plan, apis.catalogs, id):
            return f"The catalog {id} has changed."
    if plan.status == "stale":
        return "Its catalog has changed."
    try:
        moved = apis.moved(plan.places)
    except PlasmError:
        return "Its catalog has no usable base URL now."
    return f"The catalog {moved[0]} has a new base URL." if moved else ""


def steps_of(plan: StoredPlan, catalogs: Mapping[str, Catalog]) -> list[GraphStep]:
    results = {root["node"] for root in plan.compiled["roots"]}
    return [
        GraphStep(
            *summarize(node),
            _effect(node, plan, catalogs),
            node["label"],
            node["at"][0],
            index in results,
            source_of(node),
            needs_of(node),
        )
        for index, node in enumerate(plan.compiled["nodes"])
    ]


def _is_current(plan: StoredPlan, catalogs: Mapping[str, Catalog], id: str) -> bool:
    return id in catalogs and catalogs[id]["hash"] == plan.hashes.get(id)


def _effect(node: Node, plan: StoredPlan, catalogs: Mapping[str, Catalog]) -> str:
    if node["op"] != "call" or not plan.writes:
        return "read" if "catalog" in node else ""
    # A plan does not keep a call's kind, and its catalog may have changed since.
    catalog = catalogs.get(node["catalog"])
    if catalog is None or node["capability"] not in catalog["capabilities"]:
        return "may write"
    kind = catalog["capabilities"][node["capability"]]["kind"]
    return "read" if kind in READS else "write"


MAX_STEPS = 200
WIDTH, HEIGHT = 176, 74
_ACROSS, _DOWN, _MARGIN = 36, 16, 4


class Box(NamedTuple):
    x: int
    y: int
    step: GraphStep


class Edge(NamedTuple):
    """`path` is SVG path data. It carries `rows`, or else only a value."""

    path: str
    rows: bool


class Graph(NamedTuple):
    """`hidden` counts the steps past `MAX_STEPS`, which are not drawn."""

    width: int
    height: int
    boxes: list[Box]
    edges: list[Edge]
    hidden: int


class _Slot(NamedTuple):
    """A step's box in its own layer, or in a later one the lane that its edges keep to,
    so that none passes behind a box."""

    step: int
    layer: int


def layout(every: list[GraphStep]) -> Graph:
    steps = every[:MAX_STEPS]
    inputs = [
        sorted(step.needs | (set() if step.source is None else {step.source}))
        for step in steps
    ]
    layers: list[int] = []
    for earlier in inputs:
        layers.append(max((layers[each] + 1 for each in earlier), default=0))
    middles, height = _place(inputs, layers)

    def path(start: int, end: int) -> str:
        x, y = _left(layers[start]) + WIDTH, middles[_Slot(start, layers[start])]
        parts = [f"M{x} {y}"]
        for layer in range(layers[start] + 1, layers[end] + 1):
            last = layer == layers[end]
            x, to = _left(layer), middles[_Slot(end if last else start, layer)]
            bend = x - _ACROSS * 2 // 3
            parts.append(
                f"C{bend} {y} {bend} {to} {x - 8} {to}H{x if last else x + WIDTH}"
            )
            y = to
        return "".join(parts)

    boxes = [
        Box(_left(layer), middles[_Slot(index, layer)] - HEIGHT // 2, steps[index])
        for index, layer in enumerate(layers)
    ]
    edges = [
        Edge(path(start, end), start == steps[end].source)
        for end, earlier in enumerate(inputs)
        for start in earlier
    ]
    width = _left(max(layers, default=0)) + WIDTH + _MARGIN
    return Graph(width, height, boxes, edges, len(every) - len(steps))


def _left(layer: int) -> int:
    return _MARGIN + layer * (WIDTH + _ACROSS)


def _place(inputs: list[list[int]], layers: list[int]) -> tuple[dict[_Slot, int], int]:
    """Each slot's middle, as near to level with what feeds it as fits, and the height."""
    feeds: dict[int, dict[_Slot, list[_Slot]]] = defaultdict(dict)
    for end, earlier in enumerate(inputs):
        layer = layers[end]
        feeds[layer][_Slot(end, layer)] = [_Slot(each, layer - 1) for each in earlier]
        for start in earlier:
            for crossed in range(layers[start] + 1, layer):
                feeds[crossed][_Slot(start, crossed)] = [_Slot(start, crossed - 1)]
    middles: dict[_Slot, int] = {}
    height = 0
    for layer in sorted(feeds):
        preferences = [
            (round(fmean(middles[each] for each in fed)) if fed else 0, slot)
            for slot, fed in feeds[layer].items()
        ]
        top = _MARGIN
        # Of those that prefer one place, boxes go in the program's order, then lanes.
        preferences.sort(key=lambda w: (w[0], layers[w[1].step] != layer, w[1].step))
        for preferred, slot in preferences:
            half = HEIGHT // 2 if layers[slot.step] == layer else 0
            middles[slot] = max(preferred, top + half)
            top = middles[slot] + half + _DOWN
        height = max(height, top - _DOWN + _MARGIN)
    return middles, height
