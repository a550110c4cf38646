"""Sums by member for chat-wide figures. They name nobody, and must not be shown one by one."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select

from db.communities import id_of
from db.database import Transaction
from db.keys import Chat
from db.tables import triplets, turns


@dataclass(frozen=True)
class Tally:
    """One member's delivered turns in one arm, while the control had one share."""

    # Tells members apart within one result.
    member: int
    control: bool
    control_share: float
    turns: int
    reactions: int
    # The sum of s2 over the turns that had a reaction.
    positivity: float


@dataclass(frozen=True)
class Activity:
    members: int
    messages: int
    mean_positivity: float | None


async def tallies(
    tx: Transaction, since: datetime, until: datetime, chat: Chat | None = None
) -> list[Tally]:
    """Over only the turns that could have been drawn as a control."""
    # A turn counts once, however many emoji it got.
    reaction = select(func.avg(triplets.c.positivity)).where(triplets.c.turn_id == turns.c.id)
    drawn = select(
        turns.c.member,
        turns.c.control,
        turns.c.control_share,
        reaction.scalar_subquery().label("s2"),
    ).where(
        turns.c.control.is_not(None),
        turns.c.replied_at.is_not(None),
        turns.c.at >= since,
        turns.c.at < until,
        *([turns.c.community_id == id_of(chat)] if chat else []),
    )
    # Materialised, or s2 is looked up once for each use of it.
    rows = drawn.cte("drawn").prefix_with("MATERIALIZED")
    group = (rows.c.member, rows.c.control, rows.c.control_share)
    sums = (
        func.count().label("turns"),
        func.count(rows.c.s2).label("reactions"),
        func.coalesce(func.sum(rows.c.s2), 0.0).label("positivity"),
    )
    numbers: dict[bytes, int] = {}
    return [
        Tally(**{**row._asdict(), "member": numbers.setdefault(row.member, len(numbers))})
        for row in await tx.execute(select(*group, *sums).group_by(*group))
    ]


async def activity(tx: Transaction, chat: Chat, since: datetime) -> Activity:
    query = select(
        func.count(turns.c.member.distinct()).label("members"),
        func.count().label("messages"),
        func.avg(turns.c.positivity).label("mean_positivity"),
    ).where(
        turns.c.community_id == id_of(chat), turns.c.at >= since, turns.c.positivity.is_not(None)
    )
    return Activity(**(await tx.execute(query)).mappings().one())
