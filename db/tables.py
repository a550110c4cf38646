"""The tables. A change here needs a revision in `migrations/versions`."""

import os
from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite would otherwise drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value if value is None or value.tzinfo else value.replace(tzinfo=UTC)


# SQLite counts up only a key that is declared INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")
# From `Vault.digest` and `Vault.seal`.
Digest = LargeBinary
Sealed = LargeBinary

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _community_id(primary_key: bool = False) -> Column[int]:
    reference = ForeignKey("communities.id", ondelete="CASCADE")
    return Column("community_id", Serial, reference, primary_key=primary_key, nullable=False)


def mark() -> Column[bytes]:
    """Random. See `db.erasures`."""
    return Column("mark", LargeBinary, default=lambda: os.urandom(16))


keyring = Table(
    "keyring",
    metadata,
    Column("salt", LargeBinary, primary_key=True),
    Column("encryption_key", LargeBinary, nullable=False),
    Column("hashing_key", LargeBinary, nullable=False),
)

communities = Table(
    "communities",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key", Digest, nullable=False, unique=True),
    Column("platform", Text, nullable=False),
    # A group has its chat id. A direct chat's id may be the member's own, so it has an owner.
    Column("chat_id", Sealed),
    Column("owner", Digest, index=True),
    Column("lam", Float),
    Column("paused", Boolean, nullable=False, default=False),
    # Whether the bot answers in channels that have no choice of their own.
    Column("enabled", Boolean, nullable=False, default=True),
    mark(),
    Column("persona", Text),
)

# A null setting follows the community's.
channels = Table(
    "channels",
    metadata,
    _community_id(primary_key=True),
    Column("key", Digest, primary_key=True),
    Column("channel_id", Sealed, nullable=False),
    Column("lam", Float),
    Column("enabled", Boolean),
)

blocked_phrases = Table(
    "blocked_phrases",
    metadata,
    _community_id(primary_key=True),
    Column("key", Digest, primary_key=True),
    Column("phrase", Sealed, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    _community_id(),
    # The channel that the change applies to, or null for the whole community.
    Column("channel", Digest),
    Column("member", Digest, index=True),
    Column("action", Text, nullable=False),
    Column("value", Sealed, nullable=False),
    Column("at", Moment, nullable=False),
    mark(),
    Index(None, "community_id", "id"),
)

members = Table(
    "members",
    metadata,
    _community_id(primary_key=True),
    Column("member", Digest, primary_key=True, index=True),
    Column("noticed", Boolean, nullable=False, default=False),
    Column("opted_in_at", Moment),
    # Whether the opt-in that they accepted named training.
    Column("allows_training", Boolean, nullable=False, default=False),
    Column("seen_at", Moment, nullable=False),
    # Raters may be shown what they write from this time on.
    Column("shares_since", Moment),
    mark(),
)

# No foreign key: the choice outlives everything else about the member and their direct chat.
opt_outs = Table(
    "opt_outs",
    metadata,
    Column("member", Digest, primary_key=True),
    Column("community", Digest, primary_key=True),
    Column("at", Moment, nullable=False),
)

# The marks of rows that /forget or /optout erased, tied to nobody.
erasures = Table(
    "erasures",
    metadata,
    Column("mark", LargeBinary, primary_key=True),
    # True for /forget, which covers every chat.
    Column("everywhere", Boolean, nullable=False),
)

# See `db.erasure_requests` for both. The second always has one row.
erasure_requests = Table(
    "erasure_requests",
    metadata,
    Column("sealed", LargeBinary, primary_key=True),
    Column("step", Integer, nullable=False),
)

erasure_key = Table(
    "erasure_key",
    metadata,
    Column("step", Integer, primary_key=True, autoincrement=False),
    Column("key", LargeBinary, nullable=False),
)

# Events that were handled, tied to nobody, so that a repeat is known even if nothing was stored.
receipts = Table(
    "receipts",
    metadata,
    Column("key", Digest, primary_key=True),
    Column("at", Moment, nullable=False, index=True),
)

# A member's message and the bot's reply. A row starts bare, because text may be stored only once
# it has been read and found to be no crisis.
turns = Table(
    "turns",
    metadata,
    Column("id", Serial, primary_key=True),
    _community_id(),
    Column("member", Digest, nullable=False),
    Column("thread", Digest, nullable=False),
    Column("message_key", Digest, nullable=False, unique=True),
    Column("at", Moment, nullable=False),
    Column("expires_at", Moment, nullable=False, index=True),
    Column("keeps_text", Boolean, nullable=False),
    Column("text", Sealed),
    Column("positivity", Float),
    Column("classifier_version", Text),
    Column("reply", Sealed),
    Column("reply_kind", Text),
    Column("lam", Float),
    Column("model_version", Text),
    # These three are set once the platform has confirmed the reply.
    Column("reply_key", Digest, index=True),
    Column("reply_id", Sealed),
    Column("replied_at", Moment),
    # Whether the member's next message could still be their reaction to the reply.
    Column("awaits_reaction", Boolean, nullable=False, default=True),
    Column("in_context", Boolean, nullable=False, default=True),
    Column("reported", Boolean, nullable=False, default=False),
    # The chance that this reply was sent, and not the rival draft that it was drawn against.
    Column("propensity", Float),
    Column("rival", Sealed),
    # Both are null unless the turn could have been drawn as a control.
    Column("control", Boolean),
    Column("control_share", Float),
    Index(None, "member", "thread", "id"),
    Index(None, "community_id", "at"),
    Index(
        "ix_turns_in_trial",
        "at",
        sqlite_where=text("control IS NOT NULL"),
        postgresql_where=text("control IS NOT NULL"),
    ),
)

# (U1, R1) is the turn. U2 is the next turn's text, or an emoji.
triplets = Table(
    "triplets",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("turn_id", Serial, ForeignKey("turns.id", ondelete="CASCADE"), nullable=False),
    Column("source", Text, nullable=False),
    Column("next_turn_id", Serial, ForeignKey("turns.id", ondelete="CASCADE"), unique=True),
    Column("emoji", Sealed),
    Column("emoji_key", Digest),
    # s2. An emoji is recorded first and scored a moment later.
    Column("positivity", Float),
    Column("classifier_version", Text),
    Column("at", Moment, nullable=False, index=True),
    UniqueConstraint("turn_id", "emoji_key"),
    Index(
        "ix_triplets_unscored",
        "id",
        sqlite_where=text("positivity IS NULL"),
        postgresql_where=text("positivity IS NULL"),
    ),
)

reports = Table(
    "reports",
    metadata,
    Column("id", Serial, primary_key=True),
    _community_id(),
    Column("reply_key", Digest, nullable=False, unique=True),
    # Whom the reply was written to, so that it is erased with them. The reporter is not kept.
    Column("member", Digest, index=True),
    Column("reply", Sealed),
    Column("lam", Float),
    Column("model_version", Text),
    Column("at", Moment, nullable=False),
    mark(),
    Index(None, "community_id", "id"),
)

crisis_counts = Table(
    "crisis_counts",
    metadata,
    Column("day", Date, primary_key=True),
    Column("platform", Text, primary_key=True),
    Column("messages", Integer, nullable=False),
)

# People's ratings of live replies, on the paper's 0-2 scales.
reply_ratings = Table(
    "reply_ratings",
    metadata,
    Column("turn_id", Serial, ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True),
    Column("rater", Digest, primary_key=True, index=True),
    Column("content", Integer, nullable=False),
    Column("elicitation", Integer, nullable=False),
    Column("at", Moment, nullable=False),
)

retrain_runs = Table(
    "retrain_runs",
    metadata,
    Column("id", Serial, primary_key=True),
    # The local date that a scheduled run is for. Null for `eem retrain`.
    Column("night", Date, index=True),
    Column("outcome", Text, nullable=False, index=True),
    Column("reason", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("started_at", Moment, nullable=False),
    # Renewed while it runs, and then its end.
    Column("alive_at", Moment, nullable=False),
)

# A version has the id of the run that built it, so a name is never used twice.
versions = Table(
    "versions",
    metadata,
    Column("id", Serial, ForeignKey("retrain_runs.id"), primary_key=True, autoincrement=False),
    Column("status", Text, nullable=False, index=True),
    # Set once it holds data that may no longer be used.
    Column("withdrawn", Boolean, nullable=False, default=False),
    Column("base", Text),
    Column("passed", Boolean, nullable=False, default=False),
    Column("data", JSON),
    Column("checks", JSON),
    Column("created_at", Moment, nullable=False),
    Column("promoted_at", Moment),
)

# Apart, so that a change of status does not rewrite megabytes.
version_weights = Table(
    "version_weights",
    metadata,
    Column("version_id", Serial, ForeignKey("versions.id"), primary_key=True, autoincrement=False),
    Column("weights", Sealed, nullable=False),
)

# Whose data a version holds. For votes, `member` is from `provenance.as_rater`.
version_members = Table(
    "version_members",
    metadata,
    Column("version_id", Serial, ForeignKey("versions.id"), primary_key=True),
    _community_id(primary_key=True),
    Column("member", Digest, primary_key=True, index=True),
)
