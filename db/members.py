"""What each member has been told, and has chosen, in each community."""

from datetime import datetime
from enum import Enum

from sqlalchemy import ColumnElement, delete, exists, select, update

from db import communities
from db.database import Transaction
from db.keys import Sender
from db.tables import members, opt_outs


class Consent(Enum):
    UNSET = "chosen nothing"
    IN = "opted in"
    OUT = "opted out"


def _member(sender: Sender) -> ColumnElement[bool]:
    in_chat = members.c.community_id == communities.id_of(sender.chat)
    return in_chat & (members.c.member == sender.member)


def _opt_out(sender: Sender) -> ColumnElement[bool]:
    return (opt_outs.c.member == sender.member) & (opt_outs.c.community == sender.chat.key)


async def consent(tx: Transaction, sender: Sender) -> Consent:
    if sender.member is None:
        return Consent.OUT
    await tx.lock(sender.member)  # Or an erasure could pass between this answer and its use.
    opted_in = exists().where(_member(sender), members.c.opted_in_at.is_not(None))
    opted_out = exists().where(_opt_out(sender))
    row = (await tx.execute(select(opted_in.label("is_in"), opted_out.label("is_out")))).one()
    return Consent.OUT if row.is_out else Consent.IN if row.is_in else Consent.UNSET


async def allows_training(tx: Transaction, sender: Sender) -> bool:
    return bool(
        (await tx.execute(select(members.c.allows_training).where(_member(sender)))).scalar()
    )


async def see(tx: Transaction, sender: Sender, at: datetime, **changes: object) -> None:
    changes["seen_at"] = at
    await tx.execute(
        tx.insert(members)
        .values(community_id=await communities.ensure(tx, sender), member=sender.member, **changes)
        .on_conflict_do_update(index_elements=["community_id", "member"], set_=changes)
    )


async def opt_in(tx: Transaction, sender: Sender, at: datetime, allows_training: bool) -> None:
    await tx.execute(delete(opt_outs).where(_opt_out(sender)))
    await see(tx, sender, at, noticed=True, opted_in_at=at, allows_training=allows_training)


async def note_opt_out(tx: Transaction, member: bytes, chat_key: bytes, at: datetime) -> None:
    """Of two, the later date stands. It erases nothing."""
    await tx.execute(
        tx.insert(opt_outs)
        .values(member=member, community=chat_key, at=at)
        .on_conflict_do_update(
            index_elements=["member", "community"], set_={"at": at}, where=opt_outs.c.at < at
        )
    )


async def set_noticed(tx: Transaction, sender: Sender, noticed: bool) -> bool:
    """Returns whether it changed, so that of two replies at once only one brings the notice."""
    result = await tx.execute(
        update(members).where(_member(sender), members.c.noticed != noticed).values(noticed=noticed)
    )
    return result.rowcount > 0
