from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from plasmkit.host._store.store import Store, Superseded
from plasmkit.host._store.tables import SCHEMA, metadata
from plasmkit.tools._places import places
from plasmkit.tools._store.database import Database


def test_the_migrations_give_the_schema(tmp_path):
    with (
        closing(Database(places(tmp_path, None), SCHEMA)) as db,
        db.reading() as reader,
    ):
        context = MigrationContext.configure(
            reader, opts={"version_table": SCHEMA.table}
        )
        assert compare_metadata(context, metadata) == []


def test_a_node_that_was_taken_for_dead_can_save_nothing_more(tmp_path):
    with closing(Store(places(tmp_path, None))) as store:
        job = store.create("local", "digest", {"message": "Hi"})
        frozen = store.claim(job)
        store.commit(frozen, [{"type": "turn:start"}], {0: "first"}, input=None)
        adopter = store.claim(job)
        assert (adopter.turns, adopter.input) == (["first"], None)
        with pytest.raises(Superseded):
            store.commit(frozen, [{"type": "turn:step"}], {0: "stale"})
        store.commit(adopter, [{"type": "turn:finish"}], {}, status="idle", result={})
        assert [frame["id"] for frame in store.frames(job.conversation, 0)] == [1, 2]
        assert store.claim(job) is None and store.renew(job) is None
