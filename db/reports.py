"""Replies that members have reported."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select, update

from db import communities
from db.database import Transaction
from db.keys import Chat, Sender
from db.tables import reports, turns


@dataclass(frozen=True)
class Report:
    reply_key: bytes
    at: datetime
    # Each is None if it was not known when the report came.
    reply: str | None = field(repr=False)
    lam: float | None
    model_version: str | None


async def add(tx: Transaction, reporter: Sender, report: Report) -> None:
    """List the reply and withdraw it from training."""
    result = await tx.execute(
        update(turns)
        .where(turns.c.reply_key == report.reply_key)
        .values(reported=True)
        .returning(turns.c.member)
    )
    member = result.scalar()
    await tx.insert_new(
        reports,
        community_id=await communities.ensure(tx, reporter),
        reply_key=report.reply_key,
        member=member,
        reply=None if report.reply is None else tx.vault.seal(report.reply),
        lam=report.lam,
        model_version=report.model_version,
        at=report.at,
    )


async def latest(tx: Transaction, chat: Chat, limit: int) -> list[Report]:
    result = await tx.execute(
        select(reports)
        .where(reports.c.community_id == communities.id_of(chat))
        .order_by(reports.c.id.desc())
        .limit(limit)
    )
    return [
        Report(row.reply_key, row.at, tx.vault.unseal(row.reply), row.lam, row.model_version)
        for row in result
    ]
