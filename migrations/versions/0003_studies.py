"""Rating studies, and members' consent to have their messages rated."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def _id() -> sa.Column:
    return sa.Column("id", SERIAL, primary_key=True)


def _part_of(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")


def upgrade() -> None:
    op.add_column("members", sa.Column("shares_since", MOMENT))
    op.create_table(
        "studies",
        _id(),
        sa.Column("name", sa.Text(), nullable=False, unique=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("raters_wanted", sa.Integer(), nullable=False),
        sa.Column("in_chat", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "study_arms",
        _id(),
        sa.Column("study_id", SERIAL, _part_of("studies"), nullable=False, index=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Text()),
    )
    op.create_table(
        "study_messages",
        _id(),
        sa.Column("study_id", SERIAL, _part_of("studies"), nullable=False, index=True),
        sa.Column("turn_id", SERIAL, _part_of("turns"), index=True),
        sa.Column("text", sa.LargeBinary(), nullable=False),
        sa.Column("positivity", sa.Float()),
    )
    op.create_table(
        "study_items",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("message_id", SERIAL, _part_of("study_messages"), nullable=False, index=True),
        sa.Column("reply", sa.LargeBinary()),
        sa.Column("live", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "study_entries",
        sa.Column("item_id", sa.Text(), _part_of("study_items"), primary_key=True),
        sa.Column("arm_id", SERIAL, _part_of("study_arms"), primary_key=True, index=True),
    )
    op.create_table(
        "study_raters",
        _id(),
        sa.Column("study_id", SERIAL, _part_of("studies"), nullable=False),
        sa.Column("member", sa.LargeBinary(), index=True),
        sa.Column("name", sa.LargeBinary()),
        sa.Column("name_key", sa.LargeBinary()),
        sa.Column("link_key", sa.LargeBinary(), unique=True),
        sa.Column("is_model", sa.Boolean(), nullable=False),
        sa.UniqueConstraint("study_id", "member"),
        sa.UniqueConstraint("study_id", "name_key"),
    )
    op.create_table(
        "study_votes",
        _id(),
        sa.Column("rater_id", SERIAL, _part_of("study_raters"), nullable=False),
        sa.Column("item_id", sa.Text(), _part_of("study_items"), nullable=False, index=True),
        sa.Column("held_until", MOMENT),
        sa.Column("chat", sa.LargeBinary()),
        sa.Column("s_c", sa.SmallInteger()),
        sa.Column("s_e", sa.SmallInteger()),
        sa.Column("label", sa.SmallInteger()),
        sa.Column("at", MOMENT),
        sa.UniqueConstraint("rater_id", "item_id"),
    )
