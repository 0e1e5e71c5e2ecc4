"""Ten thousand mixed calls from 32 threads, or tasks, with one reply in ten faulty.

Run with `-m live -s` to see the counts.
"""

import asyncio
import gzip
import json
import logging
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest

from plasmkit import PlasmError, TransportError
from tests.faults.leaks import CORE, HEADER_SECRET, shown
from tests.faults.server import (
    chunk,
    drip,
    hang_up,
    head,
    message,
    raw,
    reply,
    reset,
    stall,
)

pytestmark = pytest.mark.live

SEED, CALLS, CALLERS, FAULTY = 1, 10_000, 32, 0.1
ROWS, PAGE = 5, 3
MIX = {
    "get": 50,
    "search": 8,
    "linked": 3,
    "chained": 3,
    "cursored": 3,
    "hydrated": 1,
    "create": 14,
    "book": 10,
    "ring": 4,
    "seal": 4,
}
WRITES = ("create", "book", "ring", "seal")
CHUNKED = head(200, {"Transfer-Encoding": "chunked"})
BOMB = gzip.compress(b" " * 2**20) * 64
# By name: how common it is, and the answer, given the request as text.
FAULTS = {
    "reset": (16, lambda said: reset),
    "hang-up": (10, lambda said: hang_up),
    "short body": (12, lambda said: raw(message({"results": []})[:-1])),
    "no last chunk": (12, lambda said: raw(CHUNKED + chunk(b"[]"))),
    "garbage": (6, lambda said: raw(said.encode() + b"\r\n\r\n")),
    "500": (18, lambda said: reply({"message": said}, 500, {"X-Echo": said})),
    "429": (12, lambda said: reply({"message": said}, 429, {"Retry-After": 0})),
    "403": (4, lambda said: reply({"message": said}, 403, {"Retry-After": 0})),
    "401": (4, lambda said: reply({"message": said}, 401)),
    "bomb": (2, lambda said: reply(BOMB, 200, {"Content-Encoding": "gzip"})),
    "stall": (2, lambda said: stall),
    "drip": (2, lambda said: drip(b"HTTP/1.1 200 OK\r\n", b"X: y\r\n", b"", 0.1)),
}
REFUSALS = ("429", "403", "401")


def row(id):
    return {"id": id, "label": f"parcel {id}"}


def ids_of(call):
    return [call * 10 + n for n in range(ROWS)]


class Depot:
    """The API. Each request names its call, so that faults do not depend on timing."""

    def __init__(self):
        self.applied, self.faults, self._tries = Counter(), Counter(), Counter()
        self._keys, self._lock = set(), threading.Lock()

    def __call__(self, request):
        query = dict(request.query)
        given = {k: v for k, v in query.items() if k != "key"}
        given |= json.loads(request.body or "{}")
        with self._lock:
            self._tries[name := f"{request.path} {given}"] += 1
            rng = random.Random(f"{SEED} {name} {self._tries[name]}")
            if rng.random() >= FAULTY:
                return self._handle(request, query, given)
            [fault] = rng.choices(list(FAULTS), [n for n, _ in FAULTS.values()])
            self.faults[fault] += 1
            if fault not in REFUSALS and rng.random() < 0.5:
                self._handle(request, query, given)  # Done, but the reply is lost.
        return FAULTS[fault][1](" ".join([request.target, *request.headers.values()]))

    def _handle(self, request, query, given):
        match request.method, request.path.split("/")[2:]:
            case "GET", ["parcels", id]:
                return reply(row(int(id)))
            case "POST", ["search"]:
                return reply([row(id) for id in ids_of(int(given["shelf"]))])
            case "GET", [_]:
                return self._page(request, query)
            case "POST", ["parcels"]:
                self.applied[call := int(given["label"])] += 1
            case "POST", ["bookings"]:
                key = request.headers["idempotency-key"]
                self.applied[call := int(given["label"])] += key not in self._keys
                self._keys.add(key)
            case "GET", ["parcels", id, "ring"]:
                self.applied[call := int(id)] += 1
            case "POST", ["parcels", id, "seal"]:
                self.applied[call := int(id)] = 1
        return reply(row(call))

    def _page(self, request, query):
        end = int(query.get("after", 0)) + PAGE
        rows = [row(id) for id in ids_of(int(query["shelf"]))[end - PAGE : end]]
        if end >= ROWS:
            return reply({"results": rows})
        link = f"{request.path}?{urlencode(query | {'after': end})}"  # With the key.
        following = end if request.path.endswith("cursored") else link
        headers = {"Link": f"<{link}>; rel=next"}
        return reply({"results": rows, "next": following}, 200, headers)


def start(clients, call, kind):
    """The result of a call, or with async clients its coroutine."""
    parcel = clients[call % 2].parcel
    if kind == "get":
        return parcel.get(call * 10)
    if kind in ("ring", "seal"):
        return getattr(parcel, kind)(call)
    if kind in WRITES:
        return getattr(parcel, kind)(label=str(call))
    if kind == "hydrated":
        return parcel.cursored(shelf=str(call)).hydrated().all()
    return getattr(parcel, kind)(shelf=str(call)).all()


def from_threads(clients, kinds, pool_check):
    def one(call):
        try:
            return start(clients, call, kinds[call])
        except PlasmError as error:
            return error

    with clients[0], clients[1], ThreadPoolExecutor(CALLERS) as pool:
        outcomes = list(pool.map(one, range(CALLS)))
        with pool_check():
            for client in clients:
                client.parcel.get(1)
    return outcomes


async def from_tasks(clients, kinds, pool_check):
    outcomes, waiting = [None] * CALLS, enumerate(kinds)

    async def work():
        for call, kind in waiting:
            try:
                outcomes[call] = await start(clients, call, kind)
            except PlasmError as error:
                outcomes[call] = error

    async with clients[0], clients[1]:
        await asyncio.gather(*(work() for _ in range(CALLERS)))
        with pool_check():
            for client in clients:
                await client.parcel.get(1)
    return outcomes


def test_soak(server, issuer, make, mode, records, monkeypatch, no_gc):
    monkeypatch.setattr(logging.root, "handlers", [records])  # pytest's keep them all.
    monkeypatch.setattr(logging, "_srcfile", None)  # The documented way to log faster.
    server.answer = depot = Depot()
    kinds = random.Random(SEED).choices(list(MIX), list(MIX.values()), k=CALLS)
    options = {"timeout": 1.5, "max_response_bytes": 100_000}
    clients = [
        make(mode, scheme, headers={"X-Tenant": HEADER_SECRET}, **options)
        for scheme in ("query", "oauth")
    ]
    leaked, started = [], time.monotonic()

    @contextmanager
    def pool_check():
        """A minute on, a call drops every idle connection. Any other is a leak."""
        server.answer, clock = lambda _: reply(row(1)), time.monotonic
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: clock() + 60)
            yield
        leaked.append(server.open_connections(len(clients)) - len(clients))

    run = from_threads if mode == "sync" else lambda *a: asyncio.run(from_tasks(*a))
    outcomes = run(clients, kinds, pool_check)
    seconds = time.monotonic() - started

    errors, rows, unsure = Counter(), 0, 0
    for call, (kind, outcome) in enumerate(zip(kinds, outcomes, strict=True)):
        applied = depot.applied[call]
        if isinstance(outcome, PlasmError):
            errors[type(outcome).__name__] += 1
            assert CORE not in shown(outcome)
            unsent = isinstance(outcome, TransportError) and not outcome.maybe_sent
            assert applied <= (not unsent), (call, kind, outcome)
            unsure += applied
        elif kind in WRITES:
            assert applied == 1, (call, kind)
        else:
            got = [outcome] if kind == "get" else outcome
            expected = ids_of(call)[: 1 if kind == "get" else None]
            assert [r.model_dump() for r in got] == [row(id) for id in expected]
            rows += len(got)
    leaked.append(server.open_connections() + issuer.open_connections())
    print(
        f"\n{mode}: {CALLS} calls in {seconds:.1f} s; {len(server.requests)} requests,"
        f" {depot.faults.total()} faulty; {rows} rows checked;"
        f" {depot.applied.total()} writes applied, {unsure} of them reported as failed;"
        f" errors {dict(errors)}; {len(issuer.requests)} tokens;"
        f" {server.accepted} connections, leaked before and after closing {leaked};"
        f" {records.count} log records, {len(records.leaks)} with a secret"
    )
    assert (leaked, records.leaks) == ([0, 0], [])
    assert depot.faults.keys() == FAULTS.keys()
    assert 0.09 < depot.faults.total() / len(server.requests) < 0.11
    # Without retries, more than a tenth of the calls would fail.
    assert errors.total() < 0.05 * CALLS
