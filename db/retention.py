"""How long each thing is kept, and its deletion after that."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Table, delete, exists, select, tuple_

from db.communities import HAS_SETTINGS
from db.database import Database
from db.tables import audit, blocked_phrases, communities, members, receipts, reports, turns

SCORES = timedelta(days=7)
TEXT = timedelta(days=180)
REPORTS = timedelta(days=30)
AUDIT = timedelta(days=365)
# Telegram can deliver an update again for one day.
RECEIPTS = timedelta(days=2)
# Rows a transaction, so that messages are still recorded during a large purge.
_BATCH = 500


def _expired(now: datetime) -> dict[Table, ColumnElement[bool]]:
    unused = communities.c.owner.is_not(None) & ~HAS_SETTINGS
    for table in (members, turns, reports, blocked_phrases):
        unused &= ~exists().where(table.c.community_id == communities.c.id)
    return {
        turns: turns.c.expires_at < now,
        members: members.c.opted_in_at.is_(None) & (members.c.seen_at < now - SCORES),
        reports: reports.c.at < now - REPORTS,
        audit: audit.c.at < now - AUDIT,
        receipts: receipts.c.at < now - RECEIPTS,
        communities: unused,
    }


async def purge(database: Database, now: datetime) -> None:
    for table, expired in _expired(now).items():
        batch = select(*table.primary_key).where(expired).limit(_BATCH).correlate(None)
        deleted = _BATCH
        while deleted == _BATCH:
            async with database.transaction() as tx:
                result = await tx.execute(
                    delete(table).where(tuple_(*table.primary_key).in_(batch))
                )
                deleted = result.rowcount
                tx.erased = deleted > 0
