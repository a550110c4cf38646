"""The tables of rating studies. A change here needs a revision in `migrations/versions`."""

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    ForeignKey,
    Integer,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
)

from db.tables import Digest, Moment, Sealed, Serial, mark, metadata

# Each question has a column of its own, so that no query can take one's answers for another's.
ANSWERS = (
    "s_c",
    "s_e",
    "label",
    "coherence",
    "naturalness",
    "appropriateness",
    "syntactic_diversity",
    "affective_diversity",
    "appropriate_count",
)


def _part_of(table: str) -> ForeignKey:
    return ForeignKey(f"{table}.id", ondelete="CASCADE")


studies = Table(
    "studies",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("raters_wanted", Integer, nullable=False),
    Column("in_chat", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    # Those of `ANSWERS` that it asks for, with spaces between them.
    Column("scales", Text, nullable=False, server_default="s_c s_e"),
    # Replies to an item.
    Column("set_size", Integer, nullable=False, server_default="1"),
    # Or SQLite would give a deleted study's number, which scripts may hold, to the next.
    sqlite_autoincrement=True,
)

arms = Table(
    "study_arms",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("study_id", Serial, _part_of("studies"), nullable=False, index=True),
    Column("name", Text, nullable=False),
    # The model that wrote the replies, as `eem models list` names it.
    Column("version", Text),
)

messages = Table(
    "study_messages",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("study_id", Serial, _part_of("studies"), nullable=False, index=True),
    # Set for a member's message, which goes when its turn does, with its replies and votes.
    Column("turn_id", Serial, _part_of("turns"), index=True),
    Column("text", Sealed, nullable=False),
    # The classifier's score, in an audit.
    Column("positivity", Float),
)

# What a rater is shown: a message with one reply or a set of them, or in an audit with none.
items = Table(
    "study_items",
    metadata,
    # Random letters, so that an id in a button or a sheet says nothing of the arm.
    Column("id", Text, primary_key=True),
    Column("message_id", Serial, _part_of("study_messages"), nullable=False, index=True),
    # A set has one on each line.
    Column("reply", Sealed),
    # Whether this is the reply that the member got.
    Column("live", Boolean, nullable=False),
)

# Arms that gave the same reply share its item.
entries = Table(
    "study_entries",
    metadata,
    Column("item_id", Text, _part_of("study_items"), primary_key=True),
    Column("arm_id", Serial, _part_of("study_arms"), primary_key=True, index=True),
)

# A member who rates in chat, or someone whom the operator names.
raters = Table(
    "study_raters",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("study_id", Serial, _part_of("studies"), nullable=False),
    Column("member", Digest, index=True),
    Column("name", Sealed),
    Column("name_key", Digest),
    Column("link_key", Digest, unique=True),
    Column("is_model", Boolean, nullable=False),
    mark(),
    UniqueConstraint("study_id", "member"),
    UniqueConstraint("study_id", "name_key"),
)

# A row appears when the item is dealt, and is answered once `at` is set.
votes = Table(
    "study_votes",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("rater_id", Serial, _part_of("study_raters"), nullable=False),
    Column("item_id", Text, _part_of("study_items"), nullable=False, index=True),
    Column("held_until", Moment),
    # The key of the chat where a member rated, for their /optout there.
    Column("chat", Digest),
    *(Column(key, SmallInteger) for key in ANSWERS),
    Column("at", Moment),
    UniqueConstraint("rater_id", "item_id"),
)
