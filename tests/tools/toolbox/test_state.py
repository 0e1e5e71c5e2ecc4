import json
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from plasmkit import CatalogError, PlasmError
from plasmkit.tools import Toolbox
from plasmkit.tools.state_paths import state_paths
from plasmkit.tools.store.database import Database, metadata
from plasmkit.tools.store.migrations import TOOLS
from tests.support.project import edit
from tests.support.state import SQL
from tests.support.tools import Talk

sql_only = pytest.mark.parametrize("database", SQL, indirect=True)


@sql_only
def test_the_migrations_give_the_schema(tmp_path, database):
    with (
        closing(Database(state_paths(tmp_path, database), TOOLS)) as db,
        db.reading() as reader,
    ):
        options = {"version_table": TOOLS.table}
        context = MigrationContext.configure(reader, opts=options)
        assert compare_metadata(context, metadata) == []


@sql_only
def test_state_from_a_newer_release_is_refused(start, tmp_path, database):
    state = state_paths(tmp_path / "state", database)
    with closing(Database(state, TOOLS)) as db, db.writing() as writer:
        writer.execute(sa.text(f"UPDATE {TOOLS.table} SET version_num = '999'"))
    with pytest.raises(PlasmError, match="newer plasmkit"):
        Talk(start(), "Book")


def test_pruning_deletes_only_what_is_old_and_reuses_no_ref(start, tmp_path):
    talk = Talk(start(), "Book")
    run_id = talk.run(plan := talk.plan("e1(1)")).facts["run_id"]
    assert talk.tools.prune(timedelta(hours=1)) == {"sessions": 0, "runs": 0}
    assert start(name="other").prune(timedelta(0)) == {"sessions": 0, "runs": 0}
    assert talk.tools.prune(timedelta(0)) == {"sessions": 1, "runs": 1}
    assert talk.run(plan).text.startswith("Unknown session")
    assert talk.tools.archived(run_id) is None
    assert list((tmp_path / "state" / "sessions").iterdir()) == []
    again = Talk(talk.tools, "Author", "Book")
    assert again.ref == talk.ref and again.plan("e1(2)") == "pc1"


def test_the_prune_command(start, project, database):
    where = ["--state", "state", *(["--database", database] if database else [])]
    Talk(start(), "Book")
    done = project.run("prune", *where, "--older-than", "0", "--json")
    assert json.loads(done.out) == {"sessions": 1, "runs": 0}
    assert project.run("prune", *where, "--older-than", "soon").status == 2
    assert project.run("prune", "--state", "typo", "--older-than", "1").status == 1


def test_a_damaged_cache_is_rebuilt_and_a_broken_catalog_is_named(catalogs, tmp_path):
    Toolbox(catalogs, state=tmp_path)
    [cached] = (tmp_path / "cache").iterdir()
    whole = cached.read_bytes()
    cached.write_bytes(whole[:-9])
    Toolbox(catalogs, state=tmp_path)
    assert cached.read_bytes() == whole
    edit(catalogs / "bookshop" / "domain.yaml", "entity: Author", "entity: Autor")
    with pytest.raises(CatalogError, match=r"domain.yaml:\d+:\d+: unknown-entity"):
        Toolbox(catalogs, state=tmp_path)


def test_a_database_that_cannot_be_used_is_named(catalogs, tmp_path):
    (tmp_path / "state.db").write_text("not a database, " * 20)
    with pytest.raises(PlasmError, match="state.db: file is not a database"):
        Talk(Toolbox(catalogs, state=tmp_path), "Book")
    with pytest.raises(PlasmError, match="postgresql://"):
        Toolbox(catalogs, state=tmp_path, database="mysql://127.0.0.1/x")
