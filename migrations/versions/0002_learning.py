"""Draws, ratings of live replies, retrain runs and model versions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("turns", sa.Column("propensity", sa.Float()))
    op.add_column("turns", sa.Column("rival", sa.LargeBinary()))
    op.add_column("turns", sa.Column("control", sa.Boolean()))
    op.add_column("turns", sa.Column("control_share", sa.Float()))
    drawn = sa.text("control IS NOT NULL")
    op.create_index(
        "ix_turns_in_trial", "turns", ["at"], sqlite_where=drawn, postgresql_where=drawn
    )
    op.create_table(
        "reply_ratings",
        sa.Column(
            "turn_id", SERIAL, sa.ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("rater", sa.LargeBinary(), primary_key=True, index=True),
        sa.Column("content", sa.Integer(), nullable=False),
        sa.Column("elicitation", sa.Integer(), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
    )
    op.create_table(
        "retrain_runs",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("night", sa.Date(), index=True),
        sa.Column("outcome", sa.Text(), nullable=False, index=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("alive_at", MOMENT, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column(
            "id", SERIAL, sa.ForeignKey("retrain_runs.id"), primary_key=True, autoincrement=False
        ),
        sa.Column("status", sa.Text(), nullable=False, index=True),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("base", sa.Text()),
        sa.Column("passed", sa.Boolean(), nullable=False),
        sa.Column("data", sa.JSON()),
        sa.Column("checks", sa.JSON()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("promoted_at", MOMENT),
    )
    op.create_table(
        "version_weights",
        sa.Column(
            "version_id",
            SERIAL,
            sa.ForeignKey("versions.id"),
            primary_key=True,
            autoincrement=False,
        ),
        sa.Column("weights", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "version_members",
        sa.Column("version_id", SERIAL, sa.ForeignKey("versions.id"), primary_key=True),
        sa.Column(
            "community_id",
            SERIAL,
            sa.ForeignKey("communities.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("member", sa.LargeBinary(), primary_key=True, index=True),
    )
