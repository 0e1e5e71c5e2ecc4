"""What a call costs once everything is loaded."""

from __future__ import annotations

import asyncio
import importlib
import json
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

import httpx2
from pydantic import TypeAdapter

from . import by_hand, measure
from .by_hand import BASE, HEADERS, TICKETS, Ticket, page_query, ticket, transport
from .measure import per_call
from .table import Line
from .workspace import HERE, PEER_PYTHON, PYTHON, build, peer_build

ROUNDS = 31
PAGE = [ticket(number) for number in range(100)]
NESTED_PAGE = [by_hand.change(number) for number in range(100)]

_PROGRAM = """\
open = Issue{owner="acme", repo="engine", state=open}.filter{updated_at<last-month}
oldest = open.sort(updated_at).limit(10)
notes = oldest.comments[body]
count = open.aggregate(n=count)
oldest[number, title], notes, count
"""
_STREAM = """\
import sys, httpx2, tracker
from benchmarks.by_hand import BASE, ticket
rows, page = int(sys.argv[1]), [ticket(n) for n in range(100)]
def answer(request):
    first = (int(request.url.params["page"]) - 1) * 100
    return httpx2.Response(200, json=[t | {"id": first + n} for n, t in enumerate(page) if first < rows])
http = httpx2.Client(transport=httpx2.MockTransport(answer))
assert sum(1 for _ in tracker.Client(token="t", http_client=http).ticket.query()) == rows
"""


def lines(work: Path) -> Iterator[Line]:
    out = work / "clients"
    build(HERE / "tracker", out)
    peer_build(HERE / "tracker.openapi.yaml", work / "peer")
    sys.path.insert(0, str(out))
    tracker = importlib.import_module("tracker")
    command = [str(PEER_PYTHON), "-m", "benchmarks.peer_calls", str(work)]
    peers = json.loads(subprocess.check_output(command, cwd=HERE.parent))

    title = "Small get, against httpx2 `get` and `model_validate_json`"
    yield Line(title, _get(tracker, transport(ticket(1)), BASE, 300), 1.0)
    yield from (Line(f"– {name}", sides["get"]) for name, sides in peers.items())
    yield Line("Small get, async", _async_get(tracker), 1.0)
    page = _page(tracker, "ticket", PAGE, TICKETS)
    yield Line("A page of 100 rows, against the same", page, 1.1)
    yield from (Line(f"– {name}", sides["page"]) for name, sides in peers.items())
    yield from other_rows(tracker)

    def peak(rows: int) -> list[float]:
        command = [str(PYTHON), "-c", _STREAM, str(rows)]
        return [measure.run(command, out, PYTHONPATH=str(HERE.parent)).peak_bytes]

    title = "Peak memory streaming 1,000,000 rows, against 100,000"
    yield Line(title, {"it": peak(1_000_000), "against": peak(100_000)}, 1.1, "bytes")

    serve = [str(PYTHON), "-m", "benchmarks.server"]
    with subprocess.Popen(
        serve, cwd=HERE.parent, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(server.stdout or iter(())).strip()
            yield Line(
                "Small get over a loopback socket", _get(tracker, None, url, 100)
            )
        finally:
            server.terminate()
    yield Line("Compiling a five-line program", _compile())


def _get(tracker: Any, through: Any, url: str, calls: int) -> measure.Samples:
    plain = httpx2.Client(base_url=url, headers=HEADERS, transport=through)
    http = through and httpx2.Client(transport=through)
    with plain, tracker.Client(base_url=url, token="t" * 9, http_client=http) as ours:

        def get(number: int) -> Ticket:
            return Ticket.model_validate_json(plain.get(f"/tickets/{number}").content)

        assert ours.ticket.get(1).model_dump() == get(1).model_dump()
        it = per_call(calls, lambda number: ours.ticket.get(number))
        return measure.interleave(ROUNDS, {"it": it, "against": per_call(calls, get)})


def _async_get(tracker: Any) -> measure.Samples:
    through, calls = transport(ticket(1)), 300
    plain = httpx2.AsyncClient(base_url=BASE, headers=HEADERS, transport=through)
    ours = tracker.AsyncClient(
        token="t" * 9, http_client=httpx2.AsyncClient(transport=through)
    )

    async def get(number: int) -> Ticket:
        return Ticket.model_validate_json(
            (await plain.get(f"/tickets/{number}")).content
        )

    def timed(call: Callable[[int], Awaitable[object]]) -> Callable[[], float]:
        async def batch(first: int) -> None:
            for number in range(first * calls, (first + 1) * calls):
                await call(number)

        whole = per_call(1, lambda first: runner.run(batch(first)))
        return lambda: whole() / calls

    with asyncio.Runner() as runner:
        sides = {
            "it": timed(lambda number: ours.ticket.get(number)),
            "against": timed(get),
        }
        return measure.interleave(ROUNDS, sides)


def other_rows(tracker: Any) -> Iterator[Line]:
    """Pages that are nested or need conversion, and rows that come by other ways."""
    page = _page(tracker, "change", NESTED_PAGE, by_hand.CHANGES)
    yield Line("A page of 100 rows with nested objects", page, 1.1)
    misfit = [*PAGE[:50], PAGE[50] | {"comments": "7"}, *PAGE[51:]]
    page = _page(tracker, "ticket", misfit, TICKETS)
    yield Line("A page of 100 rows of which one needs conversion", page, 2.0)

    ours, plain = _client(tracker, PAGE), by_hand.client(PAGE)
    write = _compared(
        lambda: ours.ticket.triage(state="open"),
        lambda: plain.post("/triage", json={"state": "open"}),
    )
    yield Line("100 rows from a write", write, 1.3)
    change = _client(tracker, NESTED_PAGE).change.query().first()
    paging = {"page": 1, "per_page": 100}
    relation = _compared(
        lambda: ours.change.tickets(change).take(100),
        lambda: plain.get(f"/changes/{change.id}/tickets", params=paging),
    )
    yield Line("100 rows from a relation", relation, 1.3)
    program = _compared(
        lambda: ours.run("Ticket{state=open}.limit(100)")[0],
        lambda: plain.get("/tickets", params=page_query(1)),
    )
    yield Line("100 rows from a program", program, 1.3)


def _client(tracker: Any, page: list[Any]) -> Any:
    http = httpx2.Client(transport=transport(page))
    return tracker.Client(token="t" * 9, http_client=http)


def _page(
    tracker: Any, entity: str, page: list[Any], rows: TypeAdapter[Any]
) -> measure.Samples:
    plain, path = by_hand.client(page), f"/{entity}s"
    resource = getattr(_client(tracker, page), entity)
    return _compared(
        lambda: resource.query(state="open").take(100),
        lambda: plain.get(path, params=page_query(1)),
        rows,
    )


def _compared(
    ours: Callable[[], list[Any]],
    send: Callable[[], httpx2.Response],
    rows: TypeAdapter[Any] = TICKETS,
) -> measure.Samples:
    """Our rows, against a request by hand whose reply pydantic validates."""

    def against(_: int) -> Any:
        return rows.validate_json(send().content)

    found = ours()
    if isinstance(found[0], dict):  # A program's rows are JSON.
        assert found == rows.dump_python(against(0), mode="json")
    else:
        assert [row.model_dump() for row in found] == rows.dump_python(against(0))
    sides = {"it": per_call(60, lambda _: ours()), "against": per_call(60, against)}
    return measure.interleave(ROUNDS, sides)


def _compile() -> measure.Samples:
    from plasmkit.catalog import compiler, sources
    from plasmkit.lang.compiler import compile_program
    from plasmkit.lang.scope import Scope

    catalog = compiler.load(sources.find([HERE.parent / "catalogs/gitea"])[0]).catalog
    assert catalog is not None
    it = per_call(20, lambda _: compile_program(_PROGRAM, Scope.of_client(catalog)))
    return measure.interleave(ROUNDS, {"it": it})
