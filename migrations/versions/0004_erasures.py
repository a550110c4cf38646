"""Marks that let a restore repeat an erasure."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("communities", "members", "audit", "reports", "study_raters"):
        op.add_column(table, sa.Column("mark", sa.LargeBinary()))
    op.create_table(
        "erasures",
        sa.Column("mark", sa.LargeBinary(), primary_key=True),
        sa.Column("everywhere", sa.Boolean(), nullable=False),
    )
