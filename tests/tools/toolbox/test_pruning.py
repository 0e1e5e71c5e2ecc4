"""Pruning frees the space of what it deletes, and leaves none of its text."""

import sqlite3
import time
from contextlib import closing, suppress
from datetime import timedelta

import pytest
import sqlalchemy as sa

from plasmkit import PlasmError
from plasmkit.tools import Toolbox
from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store.backends import open_store
from plasmkit.tools.store.database import Database
from tests.support.state import SQL, start_redis
from tests.support.tools import Talk

WORD = "confidential"


def holding(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if WORD.encode() in path.read_bytes()]


def everything(folder, database):
    with closing(open_store(state_paths(folder, database))) as store:
        return store.get_many(store.keys(""))


def size(folder, database):
    if database is None:
        return sum(path.stat().st_size for path in folder.glob("state.db*"))
    with closing(Database(state_paths(folder, database))) as db, db.reading() as reader:
        return reader.scalar(sa.text("SELECT pg_total_relation_size('plasm_records')"))


@pytest.mark.parametrize("database", SQL, indirect=True)
def test_the_files_shrink_while_another_toolbox_has_them_open(
    start, shop, tmp_path, database
):
    state, talk = tmp_path / "state", Talk(start(), "Book", intent=f"{WORD} sales")
    shop.books["1"].title = " ".join(f"{WORD}{n * n}" for n in range(20_000))
    for _ in range(5):
        assert not talk.run(talk.plan("Book(1)")).is_error
    before = size(state, database)
    assert database or holding(state)
    assert start().prune(timedelta(0)) == {"sessions": 1, "runs": 5}
    assert size(state, database) < before / 4 and holding(state) == []
    again = Talk(talk.tools, "Book")
    assert "Pride and Prejudice" in again.run(again.plan("Book(2)")).text


def test_a_session_in_use_loses_the_copies_of_its_old_runs(
    start, shop, tmp_path, database, monkeypatch
):
    state, talk = tmp_path / "state", Talk(start(), "Book", "Order")
    order = "Order.create(book_id=1, quantity=1)"
    shop.books["1"].title = shop.books["4"].title = WORD
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda now=time.time: now() - 7200)
        wrote = talk.plan(f"a = Book(1)\nb = {order}\na, b")
        assert WORD in talk.run(wrote).text
        assert "pg1" in talk.run(talk.plan("Book.page_size(2)")).text
        asked, approved = (talk.approval(talk.plan(order)) for _ in range(2))
    outcome = approved.approve()

    assert talk.tools.prune(timedelta(hours=1)) == {"sessions": 0, "runs": 2}
    assert holding(state) == []
    assert WORD not in repr(everything(state, database))
    assert talk.run(wrote).is_error and len(shop.orders) == 2
    assert approved.approve().text == outcome.text and len(shop.orders) == 2
    assert not asked.approve().is_error and len(shop.orders) == 3


def test_a_reader_that_keeps_the_text_alive_is_reported(catalogs, tmp_path):
    state = tmp_path / "state"
    impatient = f"sqlite:///{state}/state.db?timeout=0.1"
    with (
        Toolbox(catalogs, state=state, database=impatient) as tools,
        closing(sqlite3.connect(state / "state.db", isolation_level=None)) as reader,
    ):
        Talk(tools, "Book", intent=WORD)
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM plasm_records").fetchall()
        with pytest.raises(PlasmError, match="prune again"):
            tools.prune(timedelta(0))
        reader.execute("COMMIT")
        tools.prune(timedelta(0))
        assert holding(state) == []


def test_only_the_symbols_outlast_a_full_pruning(start, tmp_path, database):
    talk = Talk(start(), "Book", "Order")
    order = "Order.create(book_id=1, quantity=1)"
    talk.run(talk.plan("Book.page_size(2)"))
    talk.run(talk.plan(order))
    talk.approval(talk.plan(order))
    assert talk.tools.prune(timedelta(0)) == {"sessions": 1, "runs": 2}
    left = [key for key in everything(tmp_path / "state", database) if "/" in key]
    assert [key.split("/")[1] for key in left] == ["marks", "owners"]


def test_a_pruning_that_was_cut_short_is_finished_by_the_next(start):
    talk = Talk(start(), "Book", "Order")
    talk.approval(talk.plan("Order.create(book_id=1, quantity=1)"))
    store = talk.tools._service.store
    store.discard(store.keys("tools/sessions/"))
    talk.tools.prune(timedelta(hours=1))
    assert store.keys("tools/plans/") == store.keys("tools/open/") == []


@pytest.mark.live
def test_redis_rewrites_its_log(catalogs, tmp_path):
    plain = "--appendonly", "yes", "--appendfsync", "always", "--rdbcompression", "no"
    with (
        start_redis(*plain) as server,
        Toolbox(catalogs, state=tmp_path, database=server.url) as tools,
    ):
        Talk(tools, "Book", intent=WORD)
        assert holding(server.folder)
        tools.prune(timedelta(0))
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            with suppress(FileNotFoundError):
                if not holding(server.folder):
                    return
            time.sleep(0.05)
        pytest.fail("the text is still on disk")
