"""A list gives each row once, whatever the caller writes meanwhile."""

import asyncio
import gc
import multiprocessing
import random
import re
import tempfile
import tracemalloc
from collections import Counter
from itertools import islice
from weakref import WeakValueDictionary

import httpx2
import pytest

from plasmkit import DecodeError
from plasmkit.runtime.pagination import history
from plasmkit.tools import Toolbox
from tests.paging.board import SIZE, STYLES, Board
from tests.support.state import migrated
from tests.support.tools import Talk


def by_rows(cards):
    return ([card.id] for card in cards())


def by_pages(cards):
    return ([card.id for card in page.rows] for page in cards().pages())


def change(rng, board, client, removed):
    """One write by the caller, to any card."""
    id = rng.choice([*board.ranks, 1])
    match rng.choice(["create", "touch", "delete", "delete"]):
        case "create":
            client.card.create()
        case "touch":
            client.card.touch(id)
        case "delete":
            client.card.delete(id)
            removed.add(id)


def meddle(rng, board, harmless):
    """One change by a third party. A `harmless` one moves no card towards the front."""
    id = rng.choice([*board.ranks, 1])
    match "add" if harmless else rng.choice(["add", "touch", "delete"]):
        case "add":
            board.add()
        case "touch":
            board.touch(id)
        case "delete":
            board.ranks.pop(id, None)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("third_party", ["absent", "adds", "does anything"])
def test_no_row_comes_twice_and_none_is_lost_to_the_caller(package, style, third_party):
    for seed in range(25):
        rng = random.Random(f"{style} {third_party} {seed}")
        board = Board(rng.randrange(40), to_front=rng.random() < 0.5)
        at_start, given, removed = set(board.ranks), Counter(), set()
        client, busy = board.client(package), rng.choice([0.05, 0.3, 1])
        if third_party != "absent":
            harmless = third_party == "adds"
            board.before_read = lambda r=rng, b=board, h=harmless: [
                meddle(r, b, h) for _ in range(r.choice([0, 0, 1, 2]))
            ]
        for ids in rng.choice([by_rows, by_pages])(getattr(client.card, style)):
            given.update(ids)
            if rng.random() < busy and at_start.intersection(ids):
                for _ in range(rng.choice([1, 1, 8])):
                    change(rng, board, client, removed)
        assert set(given.values()) <= {1}, seed
        if third_party != "does anything":
            assert at_start - removed <= set(given), seed


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("write", ["delete", "touch"])
@pytest.mark.parametrize("to_front", [False, True])
def test_a_write_to_each_row_costs_few_more_reads(package, style, write, to_front):
    board = Board(200, to_front)
    client, given = board.client(package), []
    for card in getattr(client.card, style)():
        given.append(card.id)
        getattr(client.card, write)(card)
    assert given == list(range(1, 201))
    assert board.reads <= 2.5 * 200 / SIZE


def test_leaving_early_reads_little(package):
    board = Board(1000)
    client = board.client(package)
    for card in client.card.page():
        client.card.delete(card)
        if card.id == SIZE + 1:
            break
    assert board.reads == 3


def test_a_write_by_another_client_or_a_program_counts(package):
    board = Board(30)
    for card in board.client(package).card.page():
        board.client(package).run("Card($id).delete()", id=card.id)
    assert board.ranks == {}


@pytest.mark.parametrize("to_front", [False, True])
def test_a_loop_does_not_get_the_rows_that_it_creates(package, to_front):
    client, given = Board(23, to_front).client(package), []
    for card in client.card.keyset():
        given.append(card.id)
        client.card.create()
    assert given == list(range(1, 24))


@pytest.mark.parametrize("walk", [by_rows, by_pages])
def test_a_finished_walk_stops_watching_at_once(package, monkeypatch, walk):
    monkeypatch.setattr(history, "_WATCHING", WeakValueDictionary())
    gc.disable()
    try:
        assert all(
            history.is_watched() for _ in walk(Board(23).client(package).card.page)
        )
        assert not history.is_watched()
    finally:
        gc.enable()


@pytest.mark.parametrize("to_front", [False, True])
def test_a_loop_ends_though_it_adds_rows_that_it_is_not_told_of(package, to_front):
    client, given = Board(23, to_front).client(package), []
    for card in client.card.page():
        given.append(card.id)
        client.card.copy(card)
        assert len(given) < 200
    assert [id for id in given if id <= 23] == list(range(1, 24))


@pytest.mark.parametrize("write", ["delete", "touch"])
def test_rows_with_no_key_are_known_by_a_field_that_tells_them_apart(package, write):
    client, given = Board(23).client(package), []
    for slip in client.slip.page():
        given.append(slip.id)
        getattr(client.card, write)(slip.id)
    assert given == list(range(1, 24))


@pytest.mark.parametrize("style", ["page", "cursor", "link"])
@pytest.mark.parametrize("seed", range(10))
def test_writes_that_overlap_the_reads_lose_no_row(package, style, seed):
    board, rng = Board(60), random.Random(seed)

    async def answer(request):
        for _ in range(rng.randrange(12)):
            await asyncio.sleep(0)
        reply = board.answer(request)
        for _ in range(rng.randrange(12)):
            await asyncio.sleep(0)
        return reply

    async def delete_all():
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(answer))
        client, given = package.AsyncClient(http_client=http, token="sesame-123"), []
        async with asyncio.TaskGroup() as tasks:
            async for card in getattr(client.card, style)():
                given.append(card.id)
                tasks.create_task(client.card.delete(card))
        return given

    assert sorted(asyncio.run(delete_all())) == list(range(1, 61))


def test_a_walk_ends_beside_a_steady_writer_of_other_rows(package):
    board = Board(23)
    client = board.client(package)
    board.before_read = lambda: client.card.delete(999)
    assert [card.id for card in client.card.page()] == list(range(1, 24))
    assert board.reads < 20


def test_a_list_that_the_callers_writes_never_let_rest_is_an_error(package):
    board = Board(23)
    client = board.client(package)
    board.before_read = lambda: client.card.touch(min(board.ranks, key=board.ranks.get))
    with pytest.raises(DecodeError, match="keep moving"):
        list(client.card.page())


@pytest.fixture
def forgetful(monkeypatch):
    """Keys leave memory after a few rows."""
    monkeypatch.setattr(history, "RECENT_ROWS", 10)
    monkeypatch.setattr(history, "_MAX_LOG_BYTES", 50)


def test_a_first_write_late_in_a_long_list_loses_and_repeats_nothing(
    package, forgetful
):
    client, given = Board(200).client(package), []
    for card in client.card.page():
        given.append(card.id)
        if card.id == 150:
            for id in range(100, 151):
                client.card.delete(id)
    assert given == list(range(1, 201))


def test_only_a_walk_that_writes_needs_its_temporary_file(
    package, forgetful, monkeypatch, tmp_path
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    client = Board(200).client(package)
    assert len(list(client.card.page())) == 200
    with pytest.raises(DecodeError, match="temporary file"):
        for card in client.card.page():
            if card.id == 150:
                client.card.delete(card)


def test_a_walk_with_no_writes_takes_constant_memory(package):
    def answer(request):
        start = int(request.url.params["offset"])
        cards = [{"id": 10**12 + n} for n in range(start, min(start + 2000, 120_000))]
        return httpx2.Response(200, json={"cards": cards})

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    cards, held = package.Client(http_client=http, token="t").card.offset(), []
    for count, _ in enumerate(cards):
        if count == 90_000:
            tracemalloc.start()
        if count in (98_000, 118_000):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 50_000


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_bookmark_keeps_its_place_when_rows_of_its_page_go(package, style, share):
    board, rng, given, after = Board(33), random.Random(0), [], None
    client = board.client(package)
    while page := next(getattr(client.card, style)().pages(after=after), None):
        given += [card.id for card in page.rows]
        for card in page.rows:
            if rng.random() < share:
                client.card.delete(card)
        if (after := page.next) is None:
            break
    assert given == list(range(1, 34))
    assert share or board.reads <= 8


def test_a_bookmark_from_another_process_is_not_trusted(package):
    board, context = Board(12), multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    first_page = board.client(package).card.page().pages()
    child = context.Process(target=lambda: queue.put(next(first_page).next))
    child.start()
    child.join()
    del board.ranks[2]
    later = board.client(package).card.page().pages(after=queue.get())
    assert [card.id for page in later for card in page.rows] == list(range(6, 13))


def toolbox(folder, tmp_path, board):
    http = httpx2.Client(transport=httpx2.MockTransport(board.answer))
    options = {"http_client": http, "token": "sesame-123"}
    return Toolbox(
        folder / "catalogs", state=migrated(tmp_path), options={"demo": options}
    )


def shown(talk, program):
    """The ids on each page of a program's result."""
    ref = talk.plan(program)
    while ref:
        result = talk.run(ref)
        assert not result.is_error, result.text
        yield [int(id) for id in re.findall(r"(?m)^\d+$", result.text)]
        ref = (handle := re.search(r"`(pg\d+)`", result.text)) and handle[1]


@pytest.mark.parametrize("style", STYLES)
def test_page_handles_give_each_row_once_while_a_model_writes(
    package, folder, tmp_path, style
):
    rng = random.Random(style)
    board, given = Board(40, to_front=rng.random() < 0.5), []
    with toolbox(folder, tmp_path, board) as tools:
        talk = Talk(tools, "Card", api="demo")
        for ids in shown(talk, f"Card.{style}().page_size(7)[id]"):
            given += ids
            if ids:
                write = rng.choice(["delete", "touch"])
                program = f"ids = {ids[:5]}\nids => Card(_.value).{write}()"
                assert not talk.run(talk.plan(program)).is_error
    assert given == list(range(1, 41))


def test_a_page_handle_notices_a_write_by_another_process(package, folder, tmp_path):
    board, given = Board(30), []

    def delete_elsewhere():
        with toolbox(folder, tmp_path, Board(30)) as other:
            talk = Talk(other, "Card", api="demo", intent="tidy")
            assert not talk.run(talk.plan("Card(1).delete()")).is_error

    with toolbox(folder, tmp_path, board) as tools:
        for ids in shown(
            Talk(tools, "Card", api="demo"), "Card.page().page_size(7)[id]"
        ):
            if not given:
                child = multiprocessing.get_context("fork").Process(
                    target=delete_elsewhere
                )
                child.start()
                child.join()
                del board.ranks[1]
            given += ids
    assert given == list(range(1, 31))


def by_bookmarks(cards):
    """Each page by a call of its own, as a job that saves its place makes them."""
    after = None
    while page := next(cards().pages(after=after), None):
        yield page
        if (after := page.next) is None:
            return


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("to_front", [False, True])
@pytest.mark.parametrize("trusted", [True, False], ids=["here", "elsewhere"])
def test_bookmarks_give_each_row_once_when_writes_move_rows(
    package, monkeypatch, style, to_front, trusted
):
    if not trusted:
        monkeypatch.setattr(history, "_counter_id", lambda *_: str(next(processes)))
    processes = iter(range(10**6))
    for seed in range(12):
        rng, board, given = random.Random(seed), Board(33, to_front), []
        client = board.client(package)
        first, share = rng.choice([1, 8, 16]), rng.choice([0.3, 1])
        for page in by_bookmarks(getattr(client.card, style)):
            given += [card.id for card in page.rows]
            assert len(given) <= 33, seed
            for card in page.rows:
                if card.id >= first and rng.random() < share:
                    rng.choice([client.card.touch] * 4 + [client.card.delete])(card)
        assert sorted(given) == list(range(1, 34)), seed


@pytest.mark.parametrize("to_front", [False, True])
@pytest.mark.parametrize("stop", range(1, 7))
def test_a_loop_that_moves_rows_can_be_resumed_at_any_page(package, to_front, stop):
    client, given, after = Board(43, to_front).client(package), [], None
    for limit in stop, None:
        for page in islice(client.card.page().pages(after=after), limit):
            given += [card.id for card in page.rows]
            for card in page.rows:
                client.card.touch(card)
            after = page.next
    assert given == list(range(1, 44))


def test_a_bookmark_does_not_grow_while_no_row_moves(package):
    client, sizes = Board(200).client(package), []
    for page in by_bookmarks(client.card.page):
        client.card.delete(999)
        sizes.append(len(page.next or ""))
    assert max(sizes) < sizes[2] + 30


def test_a_row_with_no_key_is_known_by_its_id_before_any_other_field(package):
    board = Board(23)

    def answer(request):
        reply = board.answer(request)
        if request.method != "GET":
            return reply
        cards = [c | {"colour": f"c{c['id'] % SIZE}"} for c in reply.json()["cards"]]
        return httpx2.Response(200, json={"cards": cards})

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    client = package.Client(http_client=http, token="sesame-123")
    for slip in client.slip.page():
        client.card.delete(slip.id)
    assert board.ranks == {}


def test_rows_that_all_have_one_key_are_known_by_another_field(package):
    board = Board(23)

    def answer(request):
        reply = board.answer(request)
        if request.method != "GET":
            return reply
        cards = [card | {"id": 7} for card in reply.json()["cards"]]
        return httpx2.Response(200, json={"cards": cards})

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    client = package.Client(http_client=http, token="sesame-123")
    for card in client.card.page():
        client.card.delete(card.rank)
    assert board.ranks == {}


@pytest.mark.parametrize("create", ["named", "redirected"])
def test_a_row_that_a_create_only_found_is_still_given(package, create):
    board = Board(23)

    def answer(request):
        if request.url.path.endswith("/cards") and create == "redirected":
            return httpx2.Response(303, headers={"Location": "/v1/cards/20"})
        if "/cards" in request.url.path:
            return httpx2.Response(200, json={"id": 20})
        return board.answer(request)

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    client, given = package.Client(http_client=http, token="sesame-123"), []
    for card in client.card.page():
        given.append(card.id)
        client.card.create(**({"id": 20} if create == "named" else {}))
    assert given == list(range(1, 24))
