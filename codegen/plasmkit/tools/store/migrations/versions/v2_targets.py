"""A plan keeps the rows that its writes are for."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    targets = sa.Column("targets", sa.Text, nullable=False, server_default="null")
    op.add_column("plasm_plans", targets)
