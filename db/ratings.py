"""People's ratings of live replies, which the retrain learns from. A model's do not belong here."""

from datetime import datetime

from sqlalchemy import delete, select

from db.database import Transaction
from db.tables import reply_ratings, turns


async def rate(
    tx: Transaction, turn_id: int, rater: bytes, content: int, elicitation: int, at: datetime
) -> None:
    """Set or change a rater's one vote, on the 0-2 scales.

    `rater` is a member's hash, so that `/forget` finds it, or any keyed hash for someone else.
    """
    kept = select(turns.c.id).where(turns.c.id == turn_id, turns.c.reply.is_not(None))
    if (await tx.execute(kept)).first() is None:
        return
    vote = {"content": content, "elicitation": elicitation, "at": at}
    await tx.execute(
        tx.insert(reply_ratings)
        .values(turn_id=turn_id, rater=rater, **vote)
        .on_conflict_do_update(index_elements=["turn_id", "rater"], set_=vote)
    )


async def retract(tx: Transaction, turn_id: int, rater: bytes) -> None:
    await tx.execute(
        delete(reply_ratings).where(
            reply_ratings.c.turn_id == turn_id, reply_ratings.c.rater == rater
        )
    )
