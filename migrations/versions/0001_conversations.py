"""Keys, communities, consent, turns, triplets and reports."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "communities",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("chat_id", sa.LargeBinary(), nullable=True),
        sa.Column("owner", sa.LargeBinary(), nullable=True),
        sa.Column("lam", sa.Float(), nullable=True),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_communities")),
        sa.UniqueConstraint("key", name=op.f("uq_communities_key")),
    )
    op.create_index(op.f("ix_communities_owner"), "communities", ["owner"])
    op.create_table(
        "crisis_counts",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("messages", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("day", "platform", name=op.f("pk_crisis_counts")),
    )
    op.create_table(
        "keyring",
        sa.Column("salt", sa.LargeBinary(), nullable=False),
        sa.Column("encryption_key", sa.LargeBinary(), nullable=False),
        sa.Column("hashing_key", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("salt", name=op.f("pk_keyring")),
    )
    op.create_table(
        "opt_outs",
        sa.Column("member", sa.LargeBinary(), nullable=False),
        sa.Column("community", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("member", "community", name=op.f("pk_opt_outs")),
    )
    op.create_table(
        "receipts",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_receipts")),
    )
    op.create_index(op.f("ix_receipts_at"), "receipts", ["at"])
    op.create_table(
        "audit",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("community_id", SERIAL, nullable=False),
        sa.Column("channel", sa.LargeBinary(), nullable=True),
        sa.Column("member", sa.LargeBinary(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["community_id"],
            ["communities.id"],
            name=op.f("fk_audit_community_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
    )
    op.create_index(op.f("ix_audit_community_id_id"), "audit", ["community_id", "id"])
    op.create_index(op.f("ix_audit_member"), "audit", ["member"])
    op.create_table(
        "blocked_phrases",
        sa.Column("community_id", SERIAL, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("phrase", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["community_id"],
            ["communities.id"],
            name=op.f("fk_blocked_phrases_community_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("community_id", "key", name=op.f("pk_blocked_phrases")),
    )
    op.create_table(
        "channels",
        sa.Column("community_id", SERIAL, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("channel_id", sa.LargeBinary(), nullable=False),
        sa.Column("lam", sa.Float(), nullable=True),
        sa.Column("enabled", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(
            ["community_id"],
            ["communities.id"],
            name=op.f("fk_channels_community_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("community_id", "key", name=op.f("pk_channels")),
    )
    op.create_table(
        "members",
        sa.Column("community_id", SERIAL, nullable=False),
        sa.Column("member", sa.LargeBinary(), nullable=False),
        sa.Column("noticed", sa.Boolean(), nullable=False),
        sa.Column("opted_in_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("allows_training", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["community_id"],
            ["communities.id"],
            name=op.f("fk_members_community_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("community_id", "member", name=op.f("pk_members")),
    )
    op.create_index(op.f("ix_members_member"), "members", ["member"])
    op.create_table(
        "reports",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("community_id", SERIAL, nullable=False),
        sa.Column("reply_key", sa.LargeBinary(), nullable=False),
        sa.Column("member", sa.LargeBinary(), nullable=True),
        sa.Column("reply", sa.LargeBinary(), nullable=True),
        sa.Column("lam", sa.Float(), nullable=True),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["community_id"],
            ["communities.id"],
            name=op.f("fk_reports_community_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reports")),
        sa.UniqueConstraint("reply_key", name=op.f("uq_reports_reply_key")),
    )
    op.create_index(op.f("ix_reports_community_id_id"), "reports", ["community_id", "id"])
    op.create_index(op.f("ix_reports_member"), "reports", ["member"])
    op.create_table(
        "turns",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("community_id", SERIAL, nullable=False),
        sa.Column("member", sa.LargeBinary(), nullable=False),
        sa.Column("thread", sa.LargeBinary(), nullable=False),
        sa.Column("message_key", sa.LargeBinary(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("keeps_text", sa.Boolean(), nullable=False),
        sa.Column("text", sa.LargeBinary(), nullable=True),
        sa.Column("positivity", sa.Float(), nullable=True),
        sa.Column("classifier_version", sa.Text(), nullable=True),
        sa.Column("reply", sa.LargeBinary(), nullable=True),
        sa.Column("reply_kind", sa.Text(), nullable=True),
        sa.Column("lam", sa.Float(), nullable=True),
        sa.Column("model_version", sa.Text(), nullable=True),
        sa.Column("reply_key", sa.LargeBinary(), nullable=True),
        sa.Column("reply_id", sa.LargeBinary(), nullable=True),
        sa.Column("replied_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("awaits_reaction", sa.Boolean(), nullable=False),
        sa.Column("in_context", sa.Boolean(), nullable=False),
        sa.Column("reported", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["community_id"],
            ["communities.id"],
            name=op.f("fk_turns_community_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_turns")),
        sa.UniqueConstraint("message_key", name=op.f("uq_turns_message_key")),
    )
    op.create_index(op.f("ix_turns_community_id_at"), "turns", ["community_id", "at"])
    op.create_index(op.f("ix_turns_expires_at"), "turns", ["expires_at"])
    op.create_index(op.f("ix_turns_member_thread_id"), "turns", ["member", "thread", "id"])
    op.create_index(op.f("ix_turns_reply_key"), "turns", ["reply_key"])
    op.create_table(
        "triplets",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("turn_id", SERIAL, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("next_turn_id", SERIAL, nullable=True),
        sa.Column("emoji", sa.LargeBinary(), nullable=True),
        sa.Column("emoji_key", sa.LargeBinary(), nullable=True),
        sa.Column("positivity", sa.Float(), nullable=True),
        sa.Column("classifier_version", sa.Text(), nullable=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["next_turn_id"],
            ["turns.id"],
            name=op.f("fk_triplets_next_turn_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["turn_id"], ["turns.id"], name=op.f("fk_triplets_turn_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_triplets")),
        sa.UniqueConstraint("next_turn_id", name=op.f("uq_triplets_next_turn_id")),
        sa.UniqueConstraint("turn_id", "emoji_key", name=op.f("uq_triplets_turn_id_emoji_key")),
    )
    op.create_index(op.f("ix_triplets_at"), "triplets", ["at"])
    op.create_index(
        "ix_triplets_unscored",
        "triplets",
        ["id"],
        sqlite_where=sa.text("positivity IS NULL"),
        postgresql_where=sa.text("positivity IS NULL"),
    )
