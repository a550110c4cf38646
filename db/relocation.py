"""Follows a community to a new chat id, as when a Telegram group becomes a supergroup."""

from sqlalchemy import delete, select, update

from db import personal
from db.communities import id_of
from db.database import Transaction
from db.keys import Chat
from db.members import note_opt_out
from db.tables import (
    audit,
    blocked_phrases,
    channels,
    communities,
    members,
    opt_outs,
    reports,
    turns,
    version_members,
)


async def move(tx: Transaction, old: Chat, new: Chat) -> None:
    """Messages from the new chat may have come first. A choice made there is the later one."""
    if old == new:
        return
    old_id, new_id = [(await tx.execute(select(id_of(chat)))).scalar() for chat in (old, new)]
    opted_in_since = select(members.c.member).where(
        members.c.community_id == id_of(new), members.c.opted_in_at.is_not(None)
    )
    was_out = opt_outs.c.community == old.key
    still_out = select(opt_outs).where(was_out, opt_outs.c.member.not_in(opted_in_since))
    for row in (await tx.execute(still_out)).all():
        await note_opt_out(tx, row.member, new.key, row.at)
    await tx.execute(delete(opt_outs).where(was_out))

    if old_id is not None:
        if new_id is not None:
            await _absorb(tx, old_id, new_id)
        await tx.execute(
            update(communities)
            .where(communities.c.id == old_id)
            .values(key=new.key, chat_id=tx.vault.seal(str(new.id)))
        )
    out = await tx.execute(select(opt_outs.c.member).where(opt_outs.c.community == new.key))
    for member in out.scalars().all():
        await personal.erase(tx, member, new)


async def _absorb(tx: Transaction, old_id: int, new_id: int) -> None:
    """Move the new community's rows to the old one, which has the history, and delete it."""
    await tx.execute(
        delete(members).where(
            members.c.community_id == new_id,
            members.c.opted_in_at.is_(None),
            members.c.member.in_(select(members.c.member).where(members.c.community_id == old_id)),
        )
    )
    # Older backups know a member's row by its mark.
    marks = select(members.c.member, members.c.mark).where(
        members.c.community_id == old_id,
        members.c.member.in_(select(members.c.member).where(members.c.community_id == new_id)),
    )
    for row in (await tx.execute(marks)).all():
        successor = members.c.community_id == new_id, members.c.member == row.member
        await tx.execute(update(members).where(*successor).values(mark=row.mark))
    for key in (members.c.member, channels.c.key, blocked_phrases.c.key):
        community_id = key.table.c.community_id
        replaced = key.in_(select(key).where(community_id == new_id))
        await tx.execute(delete(key.table).where(community_id == old_id, replaced))
    for table in (members, channels, blocked_phrases, turns, reports, audit):
        await tx.execute(
            update(table).where(table.c.community_id == new_id).values(community_id=old_id)
        )
    held = select(version_members).where(version_members.c.community_id == new_id)
    for row in (await tx.execute(held)).all():
        await tx.insert_new(version_members, **{**row._asdict(), "community_id": old_id})
    settings = select(communities.c.lam, communities.c.persona).where(communities.c.id == new_id)
    row = (await tx.execute(settings)).one()
    if chosen := {name: value for name, value in row._asdict().items() if value is not None}:
        await tx.execute(update(communities).where(communities.c.id == old_id).values(chosen))
    await tx.execute(delete(communities).where(communities.c.id == new_id))
