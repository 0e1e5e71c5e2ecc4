"""Runs a stored plan for the first page of each result, or continues a page handle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from ..errors import PlasmError, ProgramError
from ..ir.plan_walk import feeders, needs_of, source_of
from ..runtime.http.effects import Flow, gather
from ..runtime.program.context import RunContext
from ..runtime.program.cursor import ListCursor
from ..runtime.program.errors import fault, message_without_options, placed
from ..runtime.program.execute import Dataflow, dry_run
from ..runtime.program.prepared import PreparedPlan, Schedule
from ..runtime.program.rows import Item
from ..terminal import plural
from .analysis import (
    PlanAnalysis,
    catalogs_in,
    data_node,
    pages_in,
    with_page,
)
from .connections import MOCK_VARIABLE, ApiConnections, AuthorizationRequired
from .ledger import Journal, Ledger
from .redaction import MAX_CHARACTERS, Mask, bounded_line
from .results import (
    PAGE_SIZE,
    Outcome,
    Pages,
    RootResult,
    case_note,
    escape_cell,
    render,
    withheld,
)
from .targets import Pins, restore

if TYPE_CHECKING:
    from ..ir.plan import Plan, Root

_MAX_ERROR_LENGTH = 2_000


def run_plan(
    plan: Plan,
    apis: ApiConnections,
    now: datetime,
    journal: Journal,
    pages: Pages,
    pins: Pins | None = None,
) -> Outcome:
    """The nodes in `pins` give their pinned rows, and are not read again.

    A `PlasmError` gives an outcome that is not `ok`, with the fate of each write.
    """
    ledger, mask = Ledger(plan, journal), Mask([])
    shapes = PlanAnalysis(plan, apis.catalogs)
    writes = shapes.writes
    try:
        gathering = _FirstPageRun(plan, apis, now, ledger, pages, pins or {})
        mask = gathering.mask
        results = apis.run(gathering.results(), gathering.run.traffic)
        notes = [f"Writes finished: {len(ledger.fates)}."] if writes else []
        if len(writes) > 1:
            lines = Counter[int]()
            for index in sorted(writes):
                lines[plan["nodes"][index]["at"][0]] += ledger.calls[index]
            each = ", ".join(f"{n} on line {line}" for line, n in lines.items())
            notes[0] += f" Calls: {bounded_line(each, 400)}."
        if needless := ledger.calls.total() - len(ledger.fates):
            notes.append(f"Not sent, as the row was there already: {needless}.")
        if not writes:  # Otherwise its plan has said so.
            notes += (f"note: {text}" for text in shapes.warnings())
        notes += case_note(gathering.run)
        return _success(results, notes, apis, pages)
    except PlasmError as error:
        failed = failure(error, mask)
    if not writes:
        return failed
    text = "\n\n".join([failed.text, *ledger.account()])
    rows = [{"fate": fate, "write": what} for fate, what in ledger.fates]
    fates = [{"label": "writes", "rows": rows}]
    return Outcome(
        False, text, f"{failed.message} {ledger.summary()}", fates, failed.facts
    )


def run_page(handle: str, apis: ApiConnections, pages: Pages) -> Outcome:
    """The page that a handle names. It only reads, and the handle stays as it was."""
    mask, notes = Mask([]), []
    try:
        result = RootResult.load(pages, handle)
        if result.walk is not None:
            connections = apis.connections(result.catalogs)
            mask = Mask(connections.values())
            empty: Plan = {"plan_version": 2, "nodes": [], "roots": []}
            run = RunContext(
                PreparedPlan(empty, connections), connections, {}, None, None
            )
            apis.run(result.fill(run, mask, pages), run.traffic)
            notes = case_note(run)
        return _success([result], notes, apis, pages)
    except PlasmError as error:
        return failure(error, mask)


def _success(
    results: list[RootResult], notes: list[str], apis: ApiConnections, pages: Pages
) -> Outcome:
    if apis.mocked:
        notes = [f"These rows are made up: {MOCK_VARIABLE} is set.", *notes]
    head = "".join(f"{note}\n\n" for note in notes)
    text, shown = render(results, apis.catalogs, pages, MAX_CHARACTERS - len(head))
    text = apis.secrets.escape_secrets(text, escape_cell)
    # A result that is whole is archived whole, once. Any other is, page by page.
    kept = [
        (
            replace(result, rows=result.rows[:n])
            if result.walk or result.before
            else result
        )
        for result, n in zip(results, shown, strict=True)
    ]
    rows = plural(sum(len(result.rows) for result in kept), "row")
    message = " ".join([f"{rows} in {plural(len(kept), 'result')}.", *notes])
    archived = [{"label": result.label, "rows": result.rows} for result in kept]
    return Outcome(True, head + text, message, archived)


def _facts(error: BaseException | None) -> dict[str, str] | None:
    while error is not None:
        if isinstance(error, AuthorizationRequired):
            return {
                "authorization_catalog": error.catalog,
                "authorization_url": error.url,
            }
        error = error.__cause__
    return None


def failure(error: PlasmError, mask: Mask) -> Outcome:
    if isinstance(error, ProgramError):
        error.message = message_without_options(error)
    message = bounded_line(mask.excerpt(str(error)), _MAX_ERROR_LENGTH)
    return Outcome(False, f"error: {message}", message, [], _facts(error))


class _FirstPageRun:
    """Runs a plan for just the rows that each root's first page needs.

    A root that is a single list is read through a cursor, after the rest has run.
    """

    def __init__(
        self,
        plan: Plan,
        apis: ApiConnections,
        now: datetime,
        ledger: Ledger,
        pages: Pages,
        pins: Pins,
    ) -> None:
        self._plan, self._catalogs, self._ledger = plan, apis.catalogs, ledger
        self._shapes = PlanAnalysis(plan, apis.catalogs)
        self._handles, self._pins = pages, pins
        self._pages = pages_in(plan, pages)
        ids = catalogs_in(plan, self._pages)
        self._hashes = {id: apis.catalogs[id]["hash"] for id in ids}
        connections = apis.connections(ids)
        self.mask = Mask(connections.values())
        self.run = RunContext(
            PreparedPlan(plan, connections), connections, {}, None, now
        )
        self._ignored: dict[int, str] = {}
        self.run.ignored = self._ignored
        self.run.writer = partial(ledger.write, self.mask)

    def results(self) -> Flow[list[RootResult]]:
        nodes, roots = self._plan["nodes"], self._plan["roots"]
        dry_run(self.run)
        # Pages come first, so that they are read before any write changes their lists.
        for index, page in self._pages.items():
            sizes = [r["page_size"] or page.size for r in roots if r["node"] == index]
            size, page.size = page.size, max([page.size, *sizes])
            yield from page.fill(self.run, self.mask, self._handles)
            page.size = size
            if page.ignored and index in feeders(nodes, self._shapes.writes):
                raise fault("filter_ignored", nodes[index]["at"], page.ignored)
            if page.ignored:
                self._ignored[index] = page.ignored
        chains = [self._shapes.chain(root) for root in roots]
        found = yield from self._whole(chains)
        flows = [
            self._result(number, root, chain, found)
            for number, (root, chain) in enumerate(zip(roots, chains, strict=True), 1)
        ]
        return (yield from gather(flows))

    def _whole(self, chains: list[list[int] | None]) -> Flow[dict[int, list[Item]]]:
        """Runs all but the chains. Gives the rows of the nodes that they or a root use."""
        plan, run = self._plan, self.run
        nodes, walked = list(plan["nodes"]), [chain for chain in chains if chain]
        pairs = zip(plan["roots"], chains, strict=True)
        wanted = {root["node"] for root, chain in pairs if not chain}
        for chain in walked:
            wanted.update(*(needs_of(nodes[index]) for index in chain))
            if (source := source_of(nodes[chain[0]])) is not None:
                wanted.add(source)
        pinned = restore(run, self._pins)
        spare = feeders(nodes, pinned).union(*walked) - wanted - pinned.keys()
        for index, page in self._pages.items():
            nodes = with_page(nodes, index, page, self.mask)
        for index in self._shapes.unused(spare, pinned) | pinned.keys():
            nodes[index] = data_node(nodes[index], [])
        roots: list[Root] = [{**plan["roots"][0], "node": index} for index in wanted]

        run.plan = {**plan, "nodes": nodes, "roots": roots}
        network = Dataflow(run, Schedule(run.plan, self._shapes.writes), given=pinned)
        yield from network.run()
        found = {i: kept.items for i, kept in zip(wanted, network.results, strict=True)}
        run.plan, run.rows = plan, run.rows | found
        return found

    def _result(
        self,
        number: int,
        root: Root,
        chain: list[int] | None,
        found: Mapping[int, list[Item]],
    ) -> Flow[RootResult]:
        if root["node"] in self._pages:
            return self._pages[root["node"]].as_root(root)
        label = "result" + f" {number}" * (len(self._plan["roots"]) > 1)
        if root["entity"]:
            label = root["entity"][1]
        size, hidden = root["page_size"] or PAGE_SIZE, withheld(root, self._catalogs)
        result = RootResult(
            root["label"] or label, self._hashes, size, [], hidden, [root]
        )
        behind = feeders(self._plan["nodes"], [root["node"]]) | {root["node"]}
        if doubted := behind & self._ignored.keys():
            result.ignored = self.mask.text(self._ignored[min(doubted)])
        if chain is None:
            result.add(found[root["node"]], self.mask)
        elif walk := self._walk(chain, found):
            yield from result.read(walk, self.mask)
        if (write := self._shapes.write_behind(root)) is not None:
            result.calls = self._ledger.calls[write]
        result.columns = self._columns(root, result, chain)
        return result

    def _walk(
        self, chain: list[int], found: Mapping[int, list[Item]]
    ) -> ListCursor | None:
        first = self._plan["nodes"][chain[0]]
        if (source := source_of(first)) is not None and not found[source]:
            return None
        parent = None if source is None else found[source][0]
        try:
            return ListCursor.begin(self.run, chain, parent, self._handles.writes())
        except PlasmError as error:
            raise placed(error, first["at"]) from None

    def _columns(
        self, root: Root, result: RootResult, chain: list[int] | None
    ) -> list[str]:
        """The declared columns, less those that no row has or will have."""
        declared = root["columns"] or {}
        if root["projected"] or not result.rows:
            return list(declared)
        present = {name for row in result.rows for name in row}
        if chain and result.walk:
            first = self._plan["nodes"][chain[0]]
            present.update(
                self._shapes.capability(first)["provides"]
                if first["op"] == "call"
                else declared
            )
        return [n for n, column in declared.items() if n in present or column["always"]]
