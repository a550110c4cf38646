"""Dealing a study's items to raters, and taking their votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Row, Select, delete, exists, func, select, true

from db import ratings
from db.database import Transaction
from db.raters import Rater
from db.studies import Study, people_at_item
from db.study_tables import ANSWERS, items, messages, raters, studies, votes
from db.tables import members, turns

# The retrain learns from a vote on a live reply only if it holds both of these, and from no other.
LEARNED = ("s_c", "s_e")
# Platforms do not say who has left a chat, so belonging to one means having just been seen there.
MEMBERSHIP = timedelta(days=1)


@dataclass(frozen=True)
class Ballot:
    """An item as a rater sees it: with their own answers, and no hint of its arm."""

    id: str
    message: str = field(repr=False)
    reply: str | None = field(repr=False)
    answers: Mapping[str, int] = field(default_factory=dict)

    @property
    def replies(self) -> list[str]:
        return [] if self.reply is None else self.reply.split("\n")


def answers_in(row: Row) -> dict[str, int]:
    values = row._mapping
    return {key: value for key in ANSWERS if (value := values.get(key)) is not None}


async def _ballots(tx: Transaction, query: Select) -> list[Ballot]:
    unseal = tx.vault.unseal
    result = await tx.execute(query)
    return [Ballot(row.id, unseal(row.text), unseal(row.reply), answers_in(row)) for row in result]


def _items(study_id: int) -> Select:
    query = select(items.c.id, messages.c.text, items.c.reply).select_from(items.join(messages))
    return query.where(messages.c.study_id == study_id)


def _visible(member: bytes | None, now: datetime) -> ColumnElement[bool]:
    """A member sees their own chats' messages, except their own: they would know the reply."""
    if member is None:
        return true()
    return messages.c.turn_id.is_(None) | exists().where(
        turns.c.id == messages.c.turn_id,
        turns.c.member != member,
        members.c.community_id == turns.c.community_id,
        members.c.member == member,
        members.c.seen_at > now - MEMBERSHIP,
    )


def _dealt(rater: Rater, now: datetime) -> Select:
    return (
        _items(rater.study_id)
        .join(votes, votes.c.item_id == items.c.id)
        .where(votes.c.rater_id == rater.id, _visible(rater.member, now))
        .order_by(votes.c.id)
    )


def _wanting(study: Study, rater: Rater, now: datetime) -> Select:
    """The items that the rater could be dealt. A model's votes fill no place."""
    theirs = exists().where(votes.c.item_id == items.c.id, votes.c.rater_id == rater.id)
    query = _items(study.id).where(~theirs, _visible(rater.member, now))
    if rater.is_model:
        return query
    return query.where(people_at_item(votes.c.at.is_not(None)) < study.raters_wanted)


async def every(tx: Transaction, study: Study) -> list[Ballot]:
    return await _ballots(tx, _items(study.id).order_by(func.random()))


async def item_ids(tx: Transaction, study: Study) -> set[str]:
    return set((await tx.execute(_items(study.id).with_only_columns(items.c.id))).scalars())


async def dealt(
    tx: Transaction, rater: Rater, now: datetime, item_id: str | None = None
) -> list[Ballot]:
    """All that the rater was dealt, in that order; or just that one of them."""
    query = _dealt(rater, now).add_columns(*(votes.c[key] for key in ANSWERS))
    return await _ballots(tx, query if item_id is None else query.where(items.c.id == item_id))


async def hand(tx: Transaction, rater: Rater, now: datetime) -> dict[str, bool]:
    """The ids of what the rater was dealt, in that order, and whether each is answered."""
    result = await tx.execute(_dealt(rater, now).with_only_columns(items.c.id, votes.c.at))
    return {row.id: row.at is not None for row in result}


async def undealt(tx: Transaction, study: Study, rater: Rater, now: datetime) -> int:
    query = _wanting(study, rater, now).with_only_columns(func.count())
    return (await tx.execute(query)).scalar_one()


async def release_lapsed(tx: Transaction, rater: Rater, now: datetime) -> None:
    """Others may have finished what this rater left open."""
    lapsed = votes.c.at.is_(None) & (votes.c.held_until < now)
    await tx.execute(delete(votes).where(votes.c.rater_id == rater.id, lapsed))


async def deal(
    tx: Transaction,
    study: Study,
    rater: Rater,
    count: int | None,
    now: datetime,
    hold: timedelta,
    chat: bytes | None = None,
) -> list[str]:
    """Give the rater the items with the fewest raters, counting those still at work on them."""
    await tx.lock(tx.vault.digest("deal", study.id))
    load = people_at_item(votes.c.at.is_not(None) | (votes.c.held_until >= now))
    query = _wanting(study, rater, now).with_only_columns(items.c.id)
    chosen = list((await tx.execute(query.order_by(load, func.random()).limit(count))).scalars())
    if chosen:
        row = {"rater_id": rater.id, "held_until": now + hold, "chat": chat}
        statement = tx.insert(votes).values(row).on_conflict_do_nothing()
        await tx.connection.execute(statement, [{"item_id": item_id} for item_id in chosen])
    return chosen


async def vote(
    tx: Transaction, rater: Rater, answers: Sequence[tuple[str, Mapping[str, int]]], at: datetime
) -> None:
    """Set or replace the rater's answers, each for an item's id."""
    statement = tx.insert(votes)
    changed = {key: statement.excluded[key] for key in (*ANSWERS, "at")}
    await tx.connection.execute(
        statement.on_conflict_do_update(index_elements=["rater_id", "item_id"], set_=changed),
        [
            {"rater_id": rater.id, "item_id": item_id, "at": at, **dict.fromkeys(ANSWERS), **own}
            for item_id, own in answers
        ],
    )
    if rater.is_model:
        return
    live = (
        _items(rater.study_id).with_only_columns(items.c.id, messages.c.turn_id).where(items.c.live)
    )
    turn_ids = {row.id: row.turn_id for row in await tx.execute(live)}
    for item_id, own in answers:
        if item_id in turn_ids and all(key in own for key in LEARNED):
            await ratings.rate(tx, turn_ids[item_id], rater.key, own["s_c"], own["s_e"], at)


async def retract(tx: Transaction, *which: ColumnElement[bool]) -> None:
    """Delete votes, chosen by their own, their rater's or their message's columns."""
    joined = votes.join(raters).join(items).join(messages, messages.c.id == items.c.message_id)
    chosen = select(votes.c.id).select_from(joined).where(*which).correlate(None)
    live = chosen.add_columns(messages.c.turn_id, raters.c.member, raters.c.name_key)
    # A vote on other scales must not take with it what its rater said in another study.
    learned = (votes.c[key].is_not(None) for key in LEARNED)
    for row in await tx.execute(live.where(items.c.live, *learned)):
        await ratings.retract(tx, row.turn_id, row.member or row.name_key)
    await tx.execute(delete(votes).where(votes.c.id.in_(chosen)))


async def remove_study(tx: Transaction, study: Study) -> None:
    await retract(tx, raters.c.study_id == study.id)
    await tx.execute(delete(studies).where(studies.c.id == study.id))
    tx.erased = True
