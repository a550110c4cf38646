"""A chat's persona, the date of an opt-out, and sealed requests for erasure."""

import os
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("communities", sa.Column("persona", sa.Text()))
    _date_opt_outs()
    op.create_table(
        "erasure_requests",
        sa.Column("sealed", sa.LargeBinary(), primary_key=True),
        sa.Column("step", sa.Integer(), nullable=False),
    )
    key = op.create_table(
        "erasure_key",
        sa.Column("step", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
    )
    op.bulk_insert(key, [{"step": 0, "key": os.urandom(32)}])


def _date_opt_outs() -> None:
    """With the last event handled: none was made later, however old this copy is."""
    op.add_column("opt_outs", sa.Column("at", _MOMENT))
    receipts, opt_outs = (sa.table(n, sa.column("at", _MOMENT)) for n in ("receipts", "opt_outs"))
    last = sa.func.coalesce(sa.func.max(receipts.c.at), sa.literal(datetime.now(UTC), _MOMENT))
    op.execute(opt_outs.update().values(at=sa.select(last).scalar_subquery()))
    with op.batch_alter_table("opt_outs") as table:
        table.alter_column("at", nullable=False)
