"""Figures that point to nobody."""

from collections.abc import Collection
from datetime import date

from sqlalchemy import FromClause, ScalarSelect, func, select

from db import tables, triplets
from db.database import Transaction
from db.tables import crisis_counts


async def count_crisis(tx: Transaction, platform: str, day: date) -> None:
    await tx.execute(
        tx.insert(crisis_counts)
        .values(day=day, platform=platform, messages=1)
        .on_conflict_do_update(
            index_elements=["day", "platform"], set_={"messages": crisis_counts.c.messages + 1}
        )
    )


def _rows(source: FromClause) -> ScalarSelect[int]:
    return select(func.count()).select_from(source).scalar_subquery()


async def turns_and_triplets(tx: Transaction) -> tuple[int, int]:
    both = _rows(tables.turns).label("turns"), _rows(tables.triplets).label("triplets")
    row = (await tx.execute(select(*both))).one()
    return row.turns, row.triplets


async def totals(tx: Transaction, training_platforms: Collection[str]) -> dict[str, int]:
    opted_in = select(tables.members).where(tables.members.c.opted_in_at.is_not(None))
    crises = select(func.coalesce(func.sum(crisis_counts.c.messages), 0))
    result = await tx.execute(
        select(
            _rows(tables.turns).label("turns"),
            _rows(tables.triplets).label("triplets"),
            _rows(triplets.trainable(training_platforms).subquery()).label("trainable_triplets"),
            _rows(tables.communities).label("communities"),
            _rows(opted_in.subquery()).label("opted_in"),
            _rows(tables.opt_outs).label("opted_out"),
            _rows(tables.reports).label("reports"),
            crises.scalar_subquery().label("crisis_messages"),
        )
    )
    return dict(result.mappings().one())
