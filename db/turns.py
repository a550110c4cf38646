"""A turn's life: admitted and scored, then answered and delivered; perhaps edited or deleted.

Writes name a turn by its message's key, so they do nothing if it was erased in the meantime.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import ColumnElement, Row, Select, case, delete, func, literal, select, update

from db import communities, retention, sharing
from db.database import Transaction
from db.keys import Sender
from db.tables import reply_ratings, reports, triplets, turns

# How far back a conversation is searched, for context or for the reply that a message reacts to.
LOOKBACK = 20


@dataclass(frozen=True)
class Turn:
    id: int
    member: bytes
    thread: bytes
    message_key: bytes
    at: datetime
    keeps_text: bool
    text: str | None = field(repr=False)
    positivity: float | None
    classifier_version: str | None
    reply: str | None = field(repr=False)
    reply_kind: str | None
    lam: float | None
    model_version: str | None
    reply_key: bytes | None
    reply_id: int | None = field(repr=False)
    replied_at: datetime | None
    awaits_reaction: bool
    in_context: bool


def _turn(tx: Transaction, row: Row) -> Turn:
    values = {name: getattr(row, name) for name in Turn.__dataclass_fields__}
    values["text"] = tx.vault.unseal(row.text)
    values["reply"] = tx.vault.unseal(row.reply)
    values["reply_id"] = row.reply_id and int(tx.vault.unseal(row.reply_id))
    return Turn(**values)


def _latest_ids(member: bytes | None, thread: bytes, before: int | None = None) -> Select:
    latest = turns.alias()
    query = select(latest.c.id).where(latest.c.member == member, latest.c.thread == thread)
    if before is not None:
        query = query.where(latest.c.id < before)
    return query.order_by(latest.c.id.desc()).limit(LOOKBACK)


async def _find(tx: Transaction, condition: ColumnElement[bool]) -> list[Turn]:
    result = await tx.execute(select(turns).where(condition).order_by(turns.c.id.desc()))
    return [_turn(tx, row) for row in result]


async def by_message(tx: Transaction, message_key: bytes) -> Turn | None:
    return next(iter(await _find(tx, turns.c.message_key == message_key)), None)


async def by_reply(tx: Transaction, reply_key: bytes) -> Turn | None:
    return next(iter(await _find(tx, turns.c.reply_key == reply_key)), None)


async def latest(
    tx: Transaction, member: bytes | None, thread: bytes, before: int | None = None
) -> list[Turn]:
    """The last turns of a conversation, newest first."""
    return await _find(tx, turns.c.id.in_(_latest_ids(member, thread, before)))


async def last_reply_time(tx: Transaction, member: bytes | None) -> datetime | None:
    latest = select(func.max(turns.c.replied_at)).where(turns.c.member == member)
    return (await tx.execute(latest)).scalar()


async def admit(
    tx: Transaction, sender: Sender, message_key: bytes, at: datetime, keeps_text: bool
) -> bool:
    """False if the turn is there already."""
    return await tx.insert_new(
        turns,
        community_id=await communities.ensure(tx, sender),
        member=sender.member,
        thread=sender.thread,
        message_key=message_key,
        at=at,
        expires_at=at + (retention.TEXT if keeps_text else retention.SCORES),
        keeps_text=keeps_text,
    )


async def _set(tx: Transaction, message_key: bytes, **values: object) -> None:
    await tx.execute(update(turns).where(turns.c.message_key == message_key).values(values))


def _if_kept(tx: Transaction, text: str) -> ColumnElement[bytes]:
    return case((turns.c.keeps_text, literal(tx.vault.seal(text), turns.c.text.type)))


async def set_reading(
    tx: Transaction, message_key: bytes, text: str, positivity: float, classifier_version: str
) -> None:
    """Score the message, also in the triplet where it is U2."""
    score = {"positivity": positivity, "classifier_version": classifier_version}
    await _set(tx, message_key, text=_if_kept(tx, text), **score)
    turn_id = select(turns.c.id).where(turns.c.message_key == message_key).scalar_subquery()
    await tx.execute(update(triplets).where(triplets.c.next_turn_id == turn_id).values(score))


async def set_reply(
    tx: Transaction, message_key: bytes, reply: str, kind: str, lam: float, model_version: str
) -> None:
    kept = _if_kept(tx, reply)
    await _set(tx, message_key, reply=kept, reply_kind=kind, lam=lam, model_version=model_version)


async def set_draws(
    tx: Transaction,
    message_key: bytes,
    propensity: float | None,
    rival: str | None,
    control: bool | None,
    control_share: float,
) -> None:
    share = None if control is None else control_share
    kept = None if rival is None else _if_kept(tx, rival)
    await _set(
        tx, message_key, propensity=propensity, rival=kept, control=control, control_share=share
    )


async def set_delivered(
    tx: Transaction, message_key: bytes, reply_key: bytes, reply_id: int, at: datetime
) -> None:
    sealed_id = tx.vault.seal(str(reply_id))
    await _set(tx, message_key, reply_key=reply_key, reply_id=sealed_id, replied_at=at)


async def clear_text(tx: Transaction, message_key: bytes) -> None:
    await _set(tx, message_key, text=None)
    await sharing.withdraw(tx, turns.c.message_key == message_key)
    tx.erased = True


async def stop_awaiting_reaction(tx: Transaction, turn: Turn) -> None:
    """Earlier turns too, or a reply whose id is stored late would lay them open again."""
    up_to_it = turns.c.id.in_(_latest_ids(turn.member, turn.thread, before=turn.id + 1))
    await tx.execute(
        update(turns).where(up_to_it, turns.c.awaits_reaction).values(awaits_reaction=False)
    )


async def stop_awaiting_reactions(tx: Transaction, sender: Sender) -> None:
    """After a message that has no turn: what the member writes next follows that one."""
    earlier = turns.c.id.in_(_latest_ids(sender.member, sender.thread))
    await tx.execute(update(turns).where(earlier).values(awaits_reaction=False))


async def reset_context(tx: Transaction, sender: Sender) -> None:
    await tx.execute(
        update(turns)
        .where(turns.c.id.in_(_latest_ids(sender.member, sender.thread)))
        .values(in_context=False, awaits_reaction=False)
    )


async def discard(tx: Transaction, message_keys: Sequence[bytes]) -> None:
    """Delete these messages' turns, and with them their triplets."""
    result = await tx.execute(
        delete(turns)
        .where(turns.c.message_key.in_(message_keys))
        .returning(turns.c.id, turns.c.member, turns.c.thread, turns.c.text)
    )
    for row in result.all():
        # What the member writes next follows the missing turn, not the ones before it.
        earlier = turns.c.id.in_(_latest_ids(row.member, row.thread, before=row.id))
        await tx.execute(update(turns).where(earlier).values(awaits_reaction=False))
        tx.erased |= row.text is not None


async def discard_replies(tx: Transaction, reply_keys: Sequence[bytes]) -> None:
    """Delete these replies' text and triplets. The members' own messages stay."""
    chosen = turns.c.reply_key.in_(reply_keys)
    await sharing.withdraw(tx, chosen)
    for table in (triplets, reply_ratings):
        await tx.execute(delete(table).where(table.c.turn_id.in_(select(turns.c.id).where(chosen))))
    in_turns = await tx.execute(
        update(turns)
        .where(chosen)
        .values(reply=None, rival=None, reply_key=None, awaits_reaction=False)
    )
    in_reports = await tx.execute(
        update(reports).where(reports.c.reply_key.in_(reply_keys)).values(reply=None)
    )
    tx.erased |= in_turns.rowcount + in_reports.rowcount > 0
