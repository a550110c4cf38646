"""What the operator's dashboard reads. None of it names a member."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import case, func, select

from db.communities import HAS_SETTINGS
from db.connection import create_engine
from db.database import Database, Transaction
from db.tables import audit, channels, communities, reports, triplets, turns


@dataclass(frozen=True)
class ChatSettings:
    id: int
    platform: str
    # None for a direct chat.
    chat_id: str | None = field(repr=False)
    lam: float | None
    persona: str | None
    paused: bool
    # λ by channel id, where a channel has its own.
    channels: dict[str, float] = field(repr=False)


@dataclass(frozen=True)
class Change:
    at: datetime
    channel_id: str | None = field(repr=False)
    action: str
    value: str = field(repr=False)


@dataclass(frozen=True)
class ReportedReply:
    at: datetime
    chat: int
    reply: str | None = field(repr=False)
    lam: float | None
    model_version: str | None


@asynccontextmanager
async def second_connection(database: Database) -> AsyncIterator[Database]:
    """For long reads. On SQLite's one connection they would hold up every message."""
    if database.engine.dialect.name != "sqlite":
        yield database
        return
    reader = Database(create_engine(database.engine.url), database.vault)
    try:
        yield reader
    finally:
        await reader.close()


async def score_counts(tx: Transaction, since: datetime, bins: int) -> tuple[list[int], int]:
    """How many messages scored in each equal part of 0 to 1, and how many members wrote them."""
    scores = turns.c.positivity
    # Naming every community lets the index on (community, time) skip older turns.
    recent = turns.c.community_id.in_(select(communities.c.id)) & (turns.c.at >= since)
    below = [func.count(case((scores < (n + 1) / bins, 1))) for n in range(bins - 1)]
    query = select(*below, func.count(), func.count(turns.c.member.distinct()))
    row: list[int] = list((await tx.execute(query.where(recent, scores.is_not(None)))).one())
    *running, members = row
    return [b - a for a, b in zip([0, *running], running, strict=False)], members


async def triplets_by_day(tx: Transaction, days: Sequence[datetime]) -> list[int]:
    at = triplets.c.at
    counts = [select(func.count()).where(at >= day, at < day + timedelta(days=1)) for day in days]
    return list((await tx.execute(select(*(count.scalar_subquery() for count in counts)))).one())


async def reply_seconds(tx: Transaction, latest: int) -> list[float]:
    """From message to reply, for those of the latest turns that were answered."""
    query = select(turns.c.at, turns.c.replied_at).order_by(turns.c.id.desc()).limit(latest)
    waits = [row.replied_at - row.at for row in await tx.execute(query) if row.replied_at]
    # The two times are from different clocks.
    return [max(wait.total_seconds(), 0) for wait in waits]


async def chats(
    tx: Transaction, offset: int, limit: int, only: int | None = None
) -> list[ChatSettings]:
    """Servers and groups, then the direct chats that have set their λ or persona."""
    listed = communities.c.owner.is_(None) | HAS_SETTINGS
    query = select(communities).where(listed if only is None else communities.c.id == only)
    query = query.order_by(communities.c.owner.is_not(None), communities.c.id)
    unseal = tx.vault.unseal
    found = {
        row.id: ChatSettings(
            row.id, row.platform, unseal(row.chat_id), row.lam, row.persona, row.paused, {}
        )
        for row in await tx.execute(query.offset(offset).limit(limit))
    }
    own = select(channels).where(channels.c.community_id.in_(found), channels.c.lam.is_not(None))
    for row in await tx.execute(own):
        found[row.community_id].channels[unseal(row.channel_id)] = row.lam
    return list(found.values())


async def changes(tx: Transaction, chat: ChatSettings, offset: int, limit: int) -> list[Change]:
    """Newest first. A phrase that someone blocks in their direct chat is their own affair."""
    where = (channels.c.community_id == audit.c.community_id) & (channels.c.key == audit.c.channel)
    query = select(audit, channels.c.channel_id).outerjoin(channels, where)
    query = query.where(audit.c.community_id == chat.id).order_by(audit.c.id.desc())
    if chat.chat_id is None:
        query = query.where(audit.c.action.in_(("setlambda", "persona")))
    return [
        Change(row.at, tx.vault.unseal(row.channel_id), row.action, tx.vault.unseal(row.value))
        for row in await tx.execute(query.offset(offset).limit(limit))
    ]


async def reported(tx: Transaction, offset: int, limit: int) -> list[ReportedReply]:
    query = select(reports).order_by(reports.c.id.desc()).offset(offset).limit(limit)
    return [
        ReportedReply(
            row.at, row.community_id, tx.vault.unseal(row.reply), row.lam, row.model_version
        )
        for row in await tx.execute(query)
    ]
