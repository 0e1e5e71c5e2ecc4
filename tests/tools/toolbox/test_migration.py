"""The tables of release 8f2e7c0 become records, whole or not at all."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from examples.bookshop.server import Shop
from plasmkit.tools import Toolbox
from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store.backends import open_store
from plasmkit.tools.store.browsing import Browser
from plasmkit.tools.store.database import Database
from plasmkit.tools.store.migrations import TOOLS
from plasmkit.tools.store.plans import Plans
from plasmkit.tools.store.records import StateError
from tests.compatibility.shop import options_for
from tests.support.state import SQL

FROZEN = Path(__file__).parents[2] / "compatibility" / "frozen"
TABLES = ["owners", "symbols", "sessions", "plans", "writes", "pages", "runs"]
FIRST = TOOLS._replace(version="1")
pytestmark = pytest.mark.parametrize("database", SQL, indirect=True)


@pytest.fixture
def paths(tmp_path, database):
    """The frozen SQLite dump's rows, in either database."""
    paths = state_paths(tmp_path / "state", database)
    with (
        closing(sqlite3.connect(":memory:")) as dump,
        closing(Database(paths, FIRST)) as old,
        old.writing() as db,
    ):
        dump.executescript((FROZEN / "tools.sql").read_text())
        dump.row_factory = sqlite3.Row
        for name in TABLES:
            table = sa.Table(f"plasm_{name}", sa.MetaData(), autoload_with=db)
            rows = dump.execute(f"SELECT * FROM {table.name}")
            db.execute(table.insert(), list(map(dict, rows)))
    return paths


def test_everything_is_there_afterwards(paths):
    with closing(open_store(paths)) as store:
        browser = Browser(store, "local")
        [session], plans = browser.sessions(9), browser.plans(9)
        assert (session.intent, session.plan_count) == ("sell", 3)
        assert [(p.stored.ref, p.stored.status, len(p.runs)) for p in plans] == [
            ("pc2", "abandoned", 0),
            ("pc1", "ended", 1),
            ("pc0", "ready", 1),
        ]
        assert browser.plans(9, open=True) == []
        assert browser.run(plans[2].runs[0].id)[1]["program"] == "Book.page_size(3)"
        assert [fate for fate, _ in Plans(store).fates(plans[1].stored)] == ["finished"]
        assert Plans(store).write_mark(session.key) == "1.0.2"
    where = {"state": paths.folder, "database": paths.database}
    options = options_for(shop := Shop())
    with Toolbox(FROZEN / "catalogs", options=options, **where) as tools:
        ref = {"logical_session_ref": session.ref}
        assert not tools.call("plasm_run", ref | {"run_ref": "pg1"}).is_error
        assert not tools.call("plasm_run", ref | {"run_ref": "pc1"}).is_error
        assert not shop.orders
        tools.approval("plasm_run", ref | {"run_ref": "pc2"}).approve()
        assert len(shop.orders) == 1


def test_a_migration_that_fails_changes_nothing(paths):
    with closing(Database(paths)) as old:
        with old.writing() as db:
            db.execute(sa.text("UPDATE plasm_plans SET review = '{' WHERE number = 2"))
        with pytest.raises(StateError, match="left as it was"):
            open_store(paths)
        with old.reading() as db:
            assert not sa.inspect(db).has_table("plasm_records")
            assert db.scalar(sa.text("SELECT version_num FROM plasm_version")) == "1"
            assert db.scalar(sa.text("SELECT count(*) FROM plasm_plans")) == 3
