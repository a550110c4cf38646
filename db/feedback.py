"""Replies that may be trained on, each with its reactions and ratings."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import Row, Select, exists, func, select

from db import provenance
from db import triplets as triplet_queries
from db.database import Database, Transaction
from db.tables import communities, members, reply_ratings, triplets, turns, version_members

# Rows a transaction, so that messages are still recorded during a long read.
_PAGE = 500
# As long as a conversation's context lasts in memory.
_CONTEXT = timedelta(hours=6)


@dataclass(frozen=True)
class Reaction:
    source: str
    text: str = field(repr=False)
    positivity: float
    at: datetime


@dataclass(frozen=True)
class Rating:
    rater: bytes
    content: int
    elicitation: int
    at: datetime


@dataclass(frozen=True)
class Answer:
    member: bytes
    # The exchange before, if there was one.
    context: tuple[str, ...] = field(repr=False)
    # Whether the reply had no earlier turn to go on, not even one whose text is not kept.
    opens_conversation: bool
    text: str = field(repr=False)
    positivity: float
    reply: str = field(repr=False)
    reply_kind: str
    rival: str | None = field(repr=False)
    propensity: float | None
    lam: float
    model_version: str
    at: datetime
    reactions: list[Reaction]
    ratings: list[Rating]


async def permitted(
    database: Database, platforms: Collection[str], version_id: int | None = None
) -> AsyncGenerator[Answer, None]:
    """Newest first. With `version_id`, only from the members and raters enrolled in it."""
    query = _answers(platforms)
    if version_id is not None:
        query = query.where(
            exists().where(
                version_members.c.version_id == version_id,
                version_members.c.community_id == turns.c.community_id,
                version_members.c.member == turns.c.member,
            )
        )
    async with database.transaction(read_only=True) as tx:
        top = (await tx.execute(select(func.max(turns.c.id)))).scalar()
        raters = None if version_id is None else await provenance.raters(tx, version_id)
    while top is not None:
        # By a window of ids, as a page of matches could mean a search of the whole table.
        async with database.transaction(read_only=True) as tx:
            rows = (await tx.execute(query.where(turns.c.id.between(top - _PAGE + 1, top)))).all()
            page = await _complete(tx, rows, platforms, raters) if rows else []
            below = select(func.max(turns.c.id)).where(turns.c.id <= top - _PAGE)
            top = (await tx.execute(below)).scalar()
        for answer in page:
            yield answer


async def has_opted_in(tx: Transaction, platform: str) -> bool:
    """Whether anyone on a platform has, whether or not their opt-in named training."""
    here = (communities.c.id == members.c.community_id) & (communities.c.platform == platform)
    query = select(exists().where(here, members.c.opted_in_at.is_not(None)))
    return (await tx.execute(query)).scalar_one()


def _answers(platforms: Collection[str]) -> Select:
    other, before = turns.alias("other"), turns.alias("before")
    last = (
        select(func.max(other.c.id))
        .where(
            other.c.member == turns.c.member,
            other.c.thread == turns.c.thread,
            other.c.id < turns.c.id,
        )
        .correlate(turns)
    )
    of_last = ("text", "reply", "at", "in_context", "reported")
    of_message = ("id", "member", "at", "text", "positivity", "in_context")
    of_reply = ("reply", "reply_kind", "rival", "propensity", "lam", "model_version")
    author = (members.c.community_id == turns.c.community_id) & (members.c.member == turns.c.member)
    return (
        select(*turns.c[*of_message, *of_reply])
        .add_columns(*(before.c[name].label(f"last_{name}") for name in of_last))
        .select_from(turns)
        .join(members, author)
        .join(communities, communities.c.id == turns.c.community_id)
        .outerjoin(before, before.c.id == last.scalar_subquery())
        .where(
            communities.c.platform.in_(platforms),
            members.c.allows_training,
            ~turns.c.reported,
            turns.c.text.is_not(None),
            turns.c.reply.is_not(None),
            exists().where(triplets.c.turn_id == turns.c.id)
            | exists().where(reply_ratings.c.turn_id == turns.c.id),
        )
        .order_by(turns.c.id.desc())
    )


async def _complete(
    tx: Transaction, rows: Collection[Row], platforms: Collection[str], raters: set[bytes] | None
) -> list[Answer]:
    unseal, ids = tx.vault.unseal, [row.id for row in rows]
    reactions, ratings = defaultdict(list), defaultdict(list)
    following = turns.alias("following")
    found = (
        triplet_queries.trainable(platforms)
        .with_only_columns(*triplets.c["turn_id", "source", "emoji", "positivity", "at"])
        .add_columns(following.c.text)
        .outerjoin(following, following.c.id == triplets.c.next_turn_id)
        .where(triplets.c.turn_id.in_(ids))
    )
    for row in await tx.execute(found.order_by(triplets.c.id)):
        text = unseal(row.emoji or row.text)
        reactions[row.turn_id].append(Reaction(row.source, text, row.positivity, row.at))
    for row in await tx.execute(select(reply_ratings).where(reply_ratings.c.turn_id.in_(ids))):
        if raters is None or row.rater in raters:
            ratings[row.turn_id].append(Rating(row.rater, row.content, row.elicitation, row.at))

    def context(row: Row) -> tuple[str, ...]:
        usable = row.last_in_context and not row.last_reported
        known = usable and row.last_text and row.last_reply and row.at - row.last_at < _CONTEXT
        return (unseal(row.last_text), unseal(row.last_reply)) if known else ()

    def opens_conversation(row: Row) -> bool:
        # A later /reset takes both turns out of context, and so says nothing of this one.
        follows_reset = row.in_context and not row.last_in_context
        return row.last_at is None or row.at - row.last_at >= _CONTEXT or follows_reset

    return [
        Answer(
            member=row.member,
            context=context(row),
            opens_conversation=opens_conversation(row),
            text=unseal(row.text),
            positivity=row.positivity,
            reply=unseal(row.reply),
            reply_kind=row.reply_kind,
            rival=unseal(row.rival),
            propensity=row.propensity,
            lam=row.lam,
            model_version=row.model_version,
            at=row.at,
            reactions=reactions[row.id],
            ratings=ratings[row.id],
        )
        for row in rows
        if reactions[row.id] or ratings[row.id]
    ]
