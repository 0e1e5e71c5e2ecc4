"""Formats a dry run's steps and a run's results for the terminal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from ..lang.describe import describe, outline_step
from ..lang.scope import Scope
from ..runtime.connection import Connection
from ..runtime.http.messages import RequestSpec
from ..runtime.http.redaction import MASK, Secrets
from ..runtime.program.prepared import PlannedCall
from ..terminal import cut, plural, visible, width
from ..values.documents import dumps
from ..values.scalars import is_number

if TYPE_CHECKING:
    from ..ir.plan import Plan, Root


class ShownRequest(TypedDict):
    """`headers` are the call's own, without those that a client adds to every request."""

    method: str
    url: str
    headers: dict[str, str]
    body: str | None


class PlanStep(TypedDict):
    """One node of the plan. `request` is its first, if that is known before the run."""

    line: int
    description: str
    writes: bool
    request: ShownRequest | None


def outline(
    plan: Plan,
    scope: Scope,
    steps: Mapping[int, PlannedCall],
    connections: Mapping[str, Connection],
) -> list[PlanStep]:
    entries = []
    lines = describe(plan, scope)
    for index, (node, line) in enumerate(zip(plan["nodes"], lines, strict=True)):
        writes, outgoing, _ = steps.get(index, PlannedCall(False))
        request = None
        if outgoing is not None and node["op"] == "call":
            secrets = connections[node["catalog"]].session.options.secrets
            request = _request(outgoing, secrets)
        entries.append(
            PlanStep(
                line=node["at"][0], description=line, writes=writes, request=request
            )
        )
    return entries


def _request(outgoing: RequestSpec, secrets: Secrets) -> ShownRequest:
    # A mapping can build a credential from an argument.
    headers = {
        name.decode(): MASK if key == "authorization" else secrets.scrub(value.decode())
        for key, (name, value) in outgoing.headers.items()
    }
    body = outgoing.content and outgoing.content.decode(errors="backslashreplace")
    return {
        "method": outgoing.method,
        "url": secrets.scrub(outgoing.url),
        "headers": headers,
        "body": secrets.scrub(body) if body else None,
    }


def outline_text(entries: list[PlanStep]) -> str:
    return "\n".join(visible(line) for entry in entries for line in _lines(entry))


def _lines(step: PlanStep) -> list[str]:
    details = []
    if request := step["request"]:
        details = [f"{request['method']} {request['url']}"]
        details += (f"{name}: {value}" for name, value in request["headers"].items())
        if request["body"]:
            details += request["body"].removesuffix("\r\n").split("\r\n")
    return outline_step(step["description"], step["writes"], details)


Row = dict[str, Any]

_GAP = "  "
_MIN_WIDTH = 12
"""A column is not cut to less than this."""

_MAX_PADDING = 120
"""Away from a terminal a longer cell runs over, so that one does not pad every row."""


def results_text(plan: Plan, found: list[list[Row]], room: int | None) -> str:
    """A section for each root, no wider than `room` columns if that is given."""
    sections = []
    for number, (root, rows) in enumerate(zip(plan["roots"], found, strict=True), 1):
        lines = list(_section(plan, root, rows, room))
        if len(found) > 1:
            lines.insert(0, f"{root['label'] or f'result {number}'}:")
        sections.append("\n".join(lines))
    return "\n\n".join(sections)


def _section(
    plan: Plan, root: Root, rows: list[Row], room: int | None
) -> Iterator[str]:
    if plan["nodes"][root["node"]]["op"] == "template" and rows[0].keys() == {
        "content"
    }:
        text = rows[0]["content"].replace("\r\n", "\n").removesuffix("\n")
        yield visible(text, keep="\n\t")
    elif root["cardinality"] == "none":
        yield "(done)"
    else:
        present = dict.fromkeys(name for row in rows for name in row)
        if names := list(
            {n: None for n in root["columns"] or () if n in present} | present
        ):
            yield from table(names, rows, room)
        yield f"({plural(len(rows), 'row')})"


def table(names: list[str], rows: list[Row], room: int | None) -> Iterator[str]:
    """Columns under their names, or if they cannot fit, a block for each row."""
    heads = [visible(name) for name in names]
    cells = [[_cell(row.get(name)) for name in names] for row in rows]
    numeric = [
        all(row.get(name) is None or is_number(row[name]) for row in rows)
        for name in names
    ]
    widths = [max(map(width, column)) for column in zip(heads, *cells, strict=True)]
    if room is None:
        widths = [min(w, _MAX_PADDING) for w in widths]
    else:
        least = [
            w if whole else min(w, max(width(head), _MIN_WIDTH))
            for w, head, whole in zip(widths, heads, numeric, strict=True)
        ]
        spare = room - len(_GAP) * (len(names) - 1) - sum(least)
        if spare < 0 or (len(rows) == 1 and sum(widths) - sum(least) > spare):
            yield from _blocks(heads, cells, room)
            return
        widths = _shared_out(least, widths, spare)
        cells = [list(map(cut, row, widths)) for row in cells]
    for line in heads, ["-" * w for w in widths], *cells:
        yield _GAP.join(map(_padded, line, widths, numeric)).rstrip(" ")


def _cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else dumps(value, separators=(", ", ": "))
    return visible(text)


def _padded(text: str, room: int, right: bool) -> str:
    padding = " " * (room - width(text))
    return padding + text if right else text + padding


def _shared_out(least: list[int], wanted: list[int], spare: int) -> list[int]:
    """Widths from `least` up, each spare column going to the narrowest that is cut."""
    widths = list(least)
    for _ in range(spare):
        if not (short := [i for i, w in enumerate(widths) if w < wanted[i]]):
            break
        widths[min(short, key=widths.__getitem__)] += 1
    return widths


def _blocks(heads: list[str], cells: list[list[str]], room: int) -> Iterator[str]:
    side = min(max(map(width, heads)), room // 2)
    heads = [_padded(cut(head, side), side, right=False) + _GAP for head in heads]
    for number, row in enumerate(cells):
        if number:
            yield ""
        for head, cell in zip(heads, row, strict=True):
            yield (head + cut(cell, room - width(head))).rstrip(" ")
