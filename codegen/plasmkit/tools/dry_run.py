"""Checks a plan without sending anything, and describes it to a model and a reviewer."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import PlasmError
from ..ir.operations import path_text
from ..ir.plan_walk import feeders, inputs_of, is_fixed, needs_of, source_of
from ..lang.describe import describe, describe_inputs, node_number, outline_step
from ..lang.scope import Scope
from ..runtime.http.messages import RequestSpec
from ..runtime.program.context import RunContext
from ..runtime.program.errors import message_without_options, placed
from ..runtime.program.execute import dry_run
from ..runtime.program.io_stages import first_request, operation_of, write_calls
from ..runtime.program.prepared import PreparedPlan
from ..runtime.program.rows import Item
from ..terminal import plural
from ..values.documents import dumps, flat_text
from .analysis import PlanAnalysis, catalogs_in, pages_in
from .connections import ApiConnections
from .redaction import MAX_CHARACTERS, Mask, bounded_line, cut, fence, one_line
from .results import Pages
from .store.records import encode
from .targets import Targets

if TYPE_CHECKING:
    from ..ir.plan import Call, Plan

_MAX_WARNINGS = 12
_MAX_LINE_LENGTH = 400
_MAX_TARGET_LINES = 40
_MAX_VALUE_LENGTH = 300
SAMPLE_SIZE = 5
_TITLES = ("title", "name", "summary", "subject", "label", "login", "path")


class PlanReport(NamedTuple):
    """`text` is the fenced plan for a model. `review` says the same to a person, with the
    requests that are known. Both have the lines of `targets`."""

    text: str
    review: str
    targets: list[str]


class PlanReview:
    """Making one raises what a run would before its first request, bar a missing secret."""

    def __init__(
        self,
        plan: Plan,
        scope: Scope,
        apis: ApiConnections,
        now: datetime,
        pages: Pages,
    ) -> None:
        self._plan, self._scope = plan, scope
        connections = apis.connections(catalogs_in(plan, pages_in(plan, pages)))
        self.mask = Mask(connections.values())
        self._run = RunContext(
            PreparedPlan(plan, connections), connections, {}, None, now
        )
        self._calls = dry_run(self._run)
        self._shapes = PlanAnalysis(plan, apis.catalogs)
        self.writes = bool(self._shapes.writes)
        for index in self._shapes.writes:
            _requests(self._run, index)

    def report(self, targets: Targets | None = None) -> PlanReport:
        """Raises `ProgramError` if a write cannot be made for one of the `targets`."""
        plan, run, shapes = self._plan, self._run, self._shapes
        if targets:
            run.rows |= targets.rows
            run.data |= targets.data
        requests = {index: _requests(run, index) for index in sorted(shapes.writes)}

        found = [*self._missing_secrets(), *shapes.warnings()]
        warnings = [f"warn: {text}" for text in dict.fromkeys(found)]
        if more := len(warnings[_MAX_WARNINGS:]):
            warnings[_MAX_WARNINGS:] = [f"warn: and {more} more"]
        warnings += targets.notes if targets else ()
        chosen, is_bulk = self._targets(requests)
        nodes, writes = plan["nodes"], len(shapes.writes)
        reads = sum(map(shapes.sends, range(len(nodes)))) - writes
        roots = (_name(plan, root["node"]) for root in plan["roots"])
        verdict = "review" if warnings or is_bulk else "ok"
        first = (
            f"plan {verdict} · {plural(len(nodes), 'step')}, with {plural(reads, 'read')}"
            f" and {plural(writes, 'write')} · returns {', '.join(roots)}"
        )

        def safe(lines: list[str]) -> list[str]:
            return [bounded_line(self.mask.text(x), _MAX_LINE_LENGTH) for x in lines]

        chosen = safe(chosen)
        head = safe([first, *warnings]) + _first_lines(chosen) + [""]
        room = MAX_CHARACTERS - len(fence("text", head))
        body = _within(
            safe(_steps(plan, self._scope, requests, "write on line", self.mask)),
            shapes.writes,
            room,
        )
        review = _review(run, requests, [*warnings, *chosen], self.mask)
        return PlanReport(fence("text", head + body), review, chosen)

    def _targets(
        self, requests: Mapping[int, list[RequestSpec]]
    ) -> tuple[list[str], bool]:
        """Lines that say which rows each write is for, and whether that may be several."""
        run, nodes, late = self._run, self._plan["nodes"], self._shapes.late
        lines, is_bulk = [], False
        for index in requests:
            node = nodes[index]
            assert node["op"] == "call"
            source = chooser = node["source"]
            if source is None:  # Then only its key can come from a row.
                keyed: Call = {**node, "arguments": {}, "agreements": []}
                chooser = max(needs_of(keyed) - run.data.keys(), default=None)
            title = f"targets of {node['capability']} on line {node['at'][0]}"
            if chooser is None:
                pass  # The program names its target, or it has none.
            elif chooser in late:
                line = nodes[late[chooser]]["at"][0]
                lines.append(
                    f"{title}: not known, as they depend on the write on line {line}."
                    " They are chosen as the plan runs."
                )
                if not (feeders(nodes, [chooser]) | {chooser}) & self._shapes.writes:
                    lines[-1] += " To see them first, bind their read above any write."
                    is_bulk = True  # Even one row that nobody has seen needs review.
                is_bulk |= source in self._shapes.many
            elif chooser not in run.rows:
                lines.append(f"{title}: not read, as this is a dry run")
                is_bulk |= source in self._shapes.many
            else:
                rows = run.rows[chooser]
                if source is not None and inputs_of(node) <= run.rows.keys():
                    calls = write_calls(run, index, node, rows)
                    rows = [row for row, _ in calls if row is not None]
                lines.append(f"{title}: {plural(len(rows), 'row')}")
                lines += (
                    f"  {self._target(index, node, r)}" for r in rows[:SAMPLE_SIZE]
                )
                if more := len(rows[SAMPLE_SIZE:]):
                    lines.append(f"  and {more} more")
                is_bulk |= len(rows) > 1
            lines += self._computed(index, node)
        return lines, is_bulk

    def _computed(self, index: int, node: Call) -> Iterator[str]:
        """The arguments that a write's first call takes from rows, if those are in hand."""
        run, source = self._run, node["source"]
        if not inputs_of(node) <= run.rows.keys():
            return
        rows = [None] if source is None else run.rows[source]
        taken = {k: v for k, v in node["arguments"].items() if not is_fixed(v)}
        call = f"{'the first call on ' * (len(rows) > 1)}line {node['at'][0]}"
        for name, value in run.values(index, taken, rows[0]).items() if rows else ():
            text = cut(dumps(self.mask.value(value)), _MAX_VALUE_LENGTH)
            yield f"  {call} sends {name}={text}"

    def _target(self, index: int, node: Call, row: Item) -> str:
        """What the write is sent to, which need not be the row that gives its key."""
        run, sample = self._run, self._sample(row)
        keyed: Call = {**node, "arguments": {}, "agreements": []}
        if not node["key"]:
            return sample
        if not needs_of(keyed) <= run.rows.keys():
            return f"a key that is not known yet, for {sample}"
        entity, origin = self._shapes.capability(node)["entity"], row.origin()
        key = {k: flat_text(v) for k, v in run.values(index, node["key"], row).items()}
        own = origin.key if origin and origin.entity == entity else {}
        if all(
            own.get(k) is not None and flat_text(own[k]) == v for k, v in key.items()
        ):
            return sample
        parts = (f"{k}=" * (len(key) > 1) + v for k, v in key.items())
        return f"{entity}({', '.join(parts)}), for {sample}"

    def _sample(self, row: Item) -> str:
        """A row's key and title, or the columns of a row that is not an API's."""
        shown: Any = row.sent
        if row.entity:
            key = row.entity["key"]
            texts = {k: v for k, v in shown.items() if isinstance(v, str) and v}
            names = (n for n in (*_TITLES, *texts) if n in texts and n not in key)
            shown = texts.get(next(names, ""))
        text = "" if shown is None else cut(dumps(self.mask.value(shown)), 80)
        return f"{row.name() if row.origin() else ''} {text}".strip()

    def _missing_secrets(self) -> Iterator[str]:
        for index, node in enumerate(self._plan["nodes"]):
            planned = self._calls[index].request if index in self._calls else None
            for id, name in self._shapes.capabilities_used(node):
                call, session = (
                    self._run.apis[id].operation(name),
                    self._run.readers[id],
                )
                written = [
                    session.options.headers,
                    *([planned.headers] if planned else ()),
                ]
                if call.http and (
                    error := session.credentials.lacking(call.endpoint, written)
                ):
                    yield f"{id}: {message_without_options(placed(error, node['at']))}"


def _first_lines(targets: list[str]) -> list[str]:
    """Where there are many lines of targets, the samples go first."""
    if sum(map(len, targets)) > MAX_CHARACTERS // 3 or targets[_MAX_TARGET_LINES:]:
        targets = [line for line in targets if not line.startswith(" ")]
    if more := len(targets[_MAX_TARGET_LINES:]):
        return [*targets[:_MAX_TARGET_LINES], f"({more} more lines of targets)"]
    return targets


def _requests(run: RunContext, index: int) -> list[RequestSpec]:
    """The requests of a write, if all the rows that it uses are in hand."""
    node = run.plan["nodes"][index]
    assert node["op"] == "call"
    if not inputs_of(node) <= run.rows.keys():
        return []
    rows = [None] if node["source"] is None else run.rows[node["source"]]
    channel, operation = run.writers[node["catalog"]], operation_of(run, node)
    try:
        calls = write_calls(run, index, node, rows)
        built = [first_request(channel, operation, variables) for _, variables in calls]
    except PlasmError as error:
        raise placed(error, node["at"]) from None
    return [request for request in built if request is not None]


def _name(plan: Plan, index: int) -> str:
    number = node_number(plan["nodes"], index)
    return (plan["nodes"][index]["label"] or f"step {number}")[:24]


def _steps(
    plan: Plan, scope: Scope, writes: Container[int], mark: str, mask: Mask
) -> list[str]:
    """A line for each step. A write gives its line in the program, as a run's result does."""
    return [
        f"{text} ({mark} {node['at'][0]})" if index in writes else text
        for index, (node, text) in enumerate(
            zip(plan["nodes"], map(mask.excerpt, describe(plan, scope)), strict=True)
        )
    ]


def _within(lines: list[str], writes: set[int], room: int) -> list[str]:
    """As many node lines as fit, and those of writes before any other."""
    kept, room = [], room - 60
    for index in sorted(range(len(lines)), key=lambda index: index not in writes):
        if (room := room - len(lines[index]) - 1) < 0:
            break
        kept.append(index)
    shown = [lines[index] for index in sorted(kept)]
    if more := len(lines) - len(kept):
        shown.append(f"({more} more steps, of which {len(writes - {*kept})} write)")
    return shown


_MAX_TEXT_LENGTH = 8_000
MAX_REVIEW_BYTES = 2_000_000
"""A review lists every request, unless together they take more than this as JSON. It has
to fit in one record of a store, and in the 4.5 MB of a Vercel function's reply."""
_VALUE = re.compile(r'(?:[^"&\\\n]|\\.)++')
"""Ends with a JSON string, a form's field, or a line of a multipart body."""


def _review(
    run: RunContext,
    writes: Mapping[int, list[RequestSpec]],
    notes: list[str],
    mask: Mask,
) -> str:
    """`writes` has the requests that are known of each node that writes."""
    nodes = run.plan["nodes"]
    scope = Scope(api.catalog for api in run.apis.values())
    lines, omissions = [], []
    bulk_steps = sum(len(each) > 1 for each in writes.values())
    room = MAX_REVIEW_BYTES // max(bulk_steps, 1)
    for index, line in enumerate(_steps(run.plan, scope, writes, "line", mask)):
        node, details = nodes[index], list[str]()
        if index in writes and node["op"] == "call":
            known = writes[index]
            details, left_out = _request_lines(known, room)
            details = details or [*_route(run, node)]
            if left_out:
                omissions.append(
                    f"warn: {left_out} of the {len(known)} requests on line"
                    f" {node['at'][0]} are not shown, as they are too long. To see them"
                    " all, decline, and ask for smaller batches."
                )
        if writes and not writes.get(index):
            details += describe_inputs(run.plan, scope, index)
        lines += outline_step(line, index in writes, details)
    # A terminal shows the end of a long text, and a dialog its start.
    lines = [*omissions, *notes, *lines, *omissions]
    # Masked before it is cut, so that no part of a secret is left.
    return "\n".join(one_line(_shortened(mask.request(line))) for line in lines)


def _shortened(line: str) -> str:
    """Each value is cut by itself, so that a long one cannot hide those after it."""
    return _VALUE.sub(lambda match: cut(match[0], _MAX_TEXT_LENGTH), line)


def _request_lines(requests: list[RequestSpec], room: int) -> tuple[list[str], int]:
    """The lines of as many requests as fit in `room`, and how many are left out."""
    lines: list[str] = []
    for index, request in enumerate(requests):
        if room < 0:
            return lines, len(requests) - index
        own = [f"{request.method} {request.url}"]
        if request.content:
            body = request.content.decode(errors="backslashreplace")
            is_repeat = index and request.content == requests[index - 1].content
            is_long = len(body) > _MAX_VALUE_LENGTH
            own.append("(the same body)" if is_repeat and is_long else body)
        lines += own
        room -= len(encode([f"    {one_line(_shortened(line))}" for line in own]))
    return lines, 0


def _route(run: RunContext, call: Call) -> Iterator[str]:
    """Where a write goes, if its request depends on a reply."""
    if http := operation_of(run, call).http:
        path = path_text(http["path"], lambda variable: f"{{{variable['name']}}}")
        base = run.writers[call["catalog"]].options.servers.of(http.get("server")).url
        times = "once for each row" if source_of(call) is not None else "once"
        yield f"{http['method']} {base}/{path} ({times}; filled in as it runs)"
