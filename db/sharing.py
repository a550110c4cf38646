"""Members' part in studies: the messages that they share, the votes that they give."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import ColumnElement, Select, delete, exists, func, literal, select, update

from db import ballots
from db.communities import id_of
from db.database import Transaction
from db.keys import Chat, Sender
from db.study_tables import ANSWERS, items, messages, raters, studies, votes
from db.tables import Moment, members, triplets, turns


@dataclass(frozen=True)
class SharedTurn:
    id: int
    # Sealed anew at each edit, and never the same for two turns.
    revision: bytes = field(repr=False)
    text: str = field(repr=False)
    reply: str = field(repr=False)


def _shared() -> Select:
    author = (members.c.community_id == turns.c.community_id) & (members.c.member == turns.c.member)
    return (
        select(turns.c.id, turns.c.member, turns.c.text, turns.c.reply)
        .join(members, author)
        .where(
            turns.c.at >= members.c.shares_since,
            turns.c.text.is_not(None),
            turns.c.reply.is_not(None),
            ~turns.c.reported,
            exists().where(triplets.c.turn_id == turns.c.id),
        )
    )


async def sample(tx: Transaction, count: int) -> list[SharedTurn]:
    sharers = select(members.c.member).where(members.c.shares_since.is_not(None)).correlate(None)
    query = _shared().where(turns.c.member.in_(sharers)).order_by(func.random()).limit(count)
    unseal = tx.vault.unseal
    return [
        SharedTurn(r.id, r.text, unseal(r.text), unseal(r.reply)) for r in await tx.execute(query)
    ]


async def still_shared(tx: Transaction, sampled: Collection[SharedTurn]) -> set[int]:
    """Collecting replies takes minutes, in which a member may edit, delete or withdraw."""
    query = _shared().where(turns.c.id.in_([turn.id for turn in sampled]))
    for member in sorted({row.member for row in await tx.execute(query)}):
        await tx.lock(member)
    revisions = {turn.revision for turn in sampled}
    return {row.id for row in await tx.execute(query) if row.text in revisions}


async def set_sharing(tx: Transaction, sender: Sender, since: datetime | None) -> None:
    """Let raters see what the member writes in this chat from `since`, or nothing of theirs."""
    here = members.c.member == sender.member, members.c.community_id == id_of(sender.chat)
    earliest = since and func.coalesce(members.c.shares_since, literal(since, Moment))
    await tx.execute(update(members).where(*here).values(shares_since=earliest))
    if since is None:
        await withdraw(tx, turns.c.member == sender.member, _in_chat(sender.chat))


async def shares(tx: Transaction, sender: Sender) -> bool:
    here = members.c.member == sender.member, members.c.community_id == id_of(sender.chat)
    return (await tx.execute(select(members.c.shares_since).where(*here))).scalar() is not None


def _in_chat(chat: Chat) -> ColumnElement[bool]:
    # "+ 0" keeps SQLite off the community's index, which may cover a million rows.
    return turns.c.community_id + 0 == id_of(chat)


async def withdraw(tx: Transaction, *which_turns: ColumnElement[bool]) -> None:
    """Take these turns out of every study."""
    chosen = messages.c.turn_id.in_(select(turns.c.id).where(*which_turns))
    await ballots.retract(tx, chosen)
    tx.erased |= (await tx.execute(delete(messages).where(chosen))).rowcount > 0


async def erase_votes(tx: Transaction, member: bytes, chat: Chat | None) -> None:
    """Those that the member gave in one chat or on its messages, or all."""
    theirs = raters.c.member == member
    if chat:
        from_chat = exists().where(turns.c.id == messages.c.turn_id, _in_chat(chat))
        await ballots.retract(tx, theirs, (votes.c.chat == chat.key) | from_chat)
        theirs &= ~exists().where(votes.c.rater_id == raters.c.id)
    await tx.execute(delete(raters).where(theirs))


def personal_queries(member: bytes) -> dict[str, Select]:
    """For `/mydata`. A vote comes without its message, which may be another member's."""
    study = studies.c.name.label("study")
    return {
        "messages_in_studies": select(study, messages.c.turn_id, messages.c.text, items.c.reply)
        .select_from(turns.join(messages).join(items).join(studies))
        .where(turns.c.member == member),
        "ratings": select(study, votes.c.item_id, *(votes.c[key] for key in ANSWERS), votes.c.at)
        .select_from(raters.join(votes).join(studies))
        .where(raters.c.member == member)
        .order_by(votes.c.id),
    }
