"""A plan keeps the rows that its writes are for."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    targets = sa.Column("targets", sa.Text, nullable=False, server_default="null")
    op.add_column("plasm_plans", targets)
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "plasm_records",
        sa.Column("key", key, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
