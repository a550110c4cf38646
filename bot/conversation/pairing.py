"""Decides which reply, if any, a message is the member's reaction to."""

from datetime import timedelta

from db import triplets, turns
from db.database import Transaction
from db.turns import Turn

WINDOW = timedelta(minutes=30)


def last_seen(earlier: list[Turn], message_id: int) -> Turn | None:
    """The newest turn, skipping those whose reply came only after the message was written."""
    return next((t for t in earlier if t.reply_id is None or t.reply_id < message_id), None)


async def pair(tx: Transaction, message_key: bytes, message_id: int, quoted: bytes | None) -> None:
    """Form the triplet in which this message is U2. `quoted` is the bot message it replies to.

    Call it for a conversation's messages in order, each after the earlier replies are recorded.
    """
    turn = await turns.by_message(tx, message_key)
    if turn is None or not turn.keeps_text:
        return
    seen = last_seen(await turns.latest(tx, turn.member, turn.thread, turn.id), message_id)
    if seen:
        await turns.stop_awaiting_reaction(tx, seen)
    if quoted:
        first = await turns.by_reply(tx, quoted)
    elif seen and seen.awaits_reaction and seen.replied_at and turn.at - seen.replied_at <= WINDOW:
        first = seen
    else:
        first = None
    same_talk = first and (first.member, first.thread) == (turn.member, turn.thread)
    if first and same_talk and first.text and first.reply and turn.text:
        await triplets.add_text(tx, first, turn)
