"""(U1, R1, U2) triplets: a turn and the member's reaction to its reply."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from sqlalchemy import Select, delete, select, update

from db.database import Transaction
from db.tables import communities, members, triplets, turns
from db.turns import Turn

EmojiSource = Literal["emoji", "button"]


async def add_text(tx: Transaction, turn: Turn, reaction: Turn) -> None:
    await tx.insert_new(
        triplets,
        turn_id=turn.id,
        source="text",
        next_turn_id=reaction.id,
        positivity=reaction.positivity,
        classifier_version=reaction.classifier_version,
        at=reaction.at,
    )


def _emoji_key(tx: Transaction, turn: Turn, emoji: str) -> bytes:
    # The turn is hashed in, or the commonest key would give away the commonest emoji.
    return tx.vault.digest("emoji", turn.id, emoji)


async def add_emoji(
    tx: Transaction, turn: Turn, emoji: str, source: EmojiSource, at: datetime
) -> None:
    if source == "button":  # A reply has one vote, which the member can change.
        await tx.execute(
            delete(triplets).where(triplets.c.turn_id == turn.id, triplets.c.source == source)
        )
    await tx.insert_new(
        triplets,
        turn_id=turn.id,
        source=source,
        emoji=tx.vault.seal(emoji),
        emoji_key=_emoji_key(tx, turn, emoji),
        at=at,
    )


async def remove_emoji(tx: Transaction, turn: Turn, emoji: str) -> None:
    key = _emoji_key(tx, turn, emoji)
    await tx.execute(
        delete(triplets).where(triplets.c.turn_id == turn.id, triplets.c.emoji_key == key)
    )


async def unscored(tx: Transaction, limit: int) -> list[tuple[int, bytes, str]]:
    """The id, key and emoji of reactions that wait for a score."""
    result = await tx.execute(select(triplets).where(triplets.c.positivity.is_(None)).limit(limit))
    return [(row.id, row.emoji_key, tx.vault.unseal(row.emoji)) for row in result]


async def set_score(
    tx: Transaction, triplet_id: int, emoji_key: bytes, positivity: float, classifier_version: str
) -> None:
    # SQLite hands a deleted row's id to the next, so a changed vote is told apart by its key.
    await tx.execute(
        update(triplets)
        .where(triplets.c.id == triplet_id, triplets.c.emoji_key == emoji_key)
        .values(positivity=positivity, classifier_version=classifier_version)
    )


def trainable(platforms: Collection[str]) -> Select:
    """The ids of the whole, unreported triplets whose members allow training."""
    reaction = turns.alias("reaction")
    author = (members.c.community_id == turns.c.community_id) & (members.c.member == turns.c.member)
    return (
        select(triplets.c.id)
        .join(turns, turns.c.id == triplets.c.turn_id)
        .join(members, author)
        .join(communities, communities.c.id == turns.c.community_id)
        .outerjoin(reaction, reaction.c.id == triplets.c.next_turn_id)
        .where(
            communities.c.platform.in_(platforms),
            members.c.allows_training,
            ~turns.c.reported,
            turns.c.text.is_not(None),
            triplets.c.positivity.is_not(None),
            triplets.c.emoji.is_not(None) | reaction.c.text.is_not(None),
        )
    )
