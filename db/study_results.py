"""What a study's raters said, with the arms revealed."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import func, select

from db.ballots import answers_in
from db.database import Transaction
from db.studies import Study
from db.study_tables import arms, entries, items, messages, raters, votes


@dataclass(frozen=True)
class Item:
    id: str
    message_id: int
    positivity: float | None
    arms: tuple[str, ...]


@dataclass(frozen=True)
class Vote:
    item_id: str
    rater_id: int
    by_model: bool
    answers: Mapping[str, int]


async def items_of(tx: Transaction, study: Study) -> list[Item]:
    given = select(entries.c.item_id, arms.c.name).join(arms).where(arms.c.study_id == study.id)
    names = defaultdict(list)
    for entry in await tx.execute(given.order_by(arms.c.id)):
        names[entry.item_id].append(entry.name)
    result = await tx.execute(
        select(items.c.id, items.c.message_id, messages.c.positivity)
        .join(messages)
        .where(messages.c.study_id == study.id)
        .order_by(items.c.message_id, items.c.id)
    )
    return [Item(row.id, row.message_id, row.positivity, tuple(names[row.id])) for row in result]


async def votes_of(tx: Transaction, study: Study) -> list[Vote]:
    result = await tx.execute(
        select(
            votes.c.item_id,
            votes.c.rater_id,
            raters.c.is_model,
            *(votes.c[a] for a in study.scales),
        )
        .join(raters)
        .where(raters.c.study_id == study.id, votes.c.at.is_not(None))
        .order_by(votes.c.id)
    )
    return [Vote(row.item_id, row.rater_id, row.is_model, answers_in(row)) for row in result]


async def revision(tx: Transaction, study: Study) -> tuple[object, ...]:
    """Changes whenever a vote is given, changed or erased, or a message is withdrawn."""
    sums = (func.sum(votes.c.id * (votes.c[key] + 1)) for key in study.scales)
    of_votes = select(func.count(votes.c.at), func.max(votes.c.at), *sums).join(raters)
    of_messages = select(func.count()).where(messages.c.study_id == study.id).scalar_subquery()
    query = of_votes.add_columns(of_messages).where(raters.c.study_id == study.id)
    return tuple((await tx.execute(query)).one())
