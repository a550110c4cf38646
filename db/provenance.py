"""Whose data each model version holds, so that a member can be taken out of the model."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Select, delete, func, insert, literal, select, tuple_, update

from db.database import Transaction
from db.tables import (
    Digest,
    Serial,
    communities,
    members,
    reply_ratings,
    turns,
    version_members,
    versions,
)

# Held by whatever changes runs or versions, erasures included.
LOCK = b"learning"
_RATER = b"rater:"
_IS_RATER = func.substr(version_members.c.member, 1, len(_RATER)) == literal(_RATER, Digest)


def as_rater(member: bytes) -> bytes:
    """How a version lists someone for their votes, which need no opt-in, unlike their messages."""
    return _RATER + member


def _permitted(platforms: Collection[str]) -> Select:
    return (
        select(members.c.community_id, members.c.member)
        .join(communities)
        .where(members.c.allows_training, communities.c.platform.in_(platforms))
    )


async def enrol(tx: Transaction, version_id: int, platforms: Collection[str]) -> None:
    """List all authors and raters before their data is read, so that no erasure is missed."""
    await tx.lock(LOCK)
    rows = _permitted(platforms).add_columns(literal(version_id, Serial))
    await tx.execute(
        insert(version_members).from_select(["community_id", "member", "version_id"], rows)
    )
    votes = select(turns.c.community_id, reply_ratings.c.rater).join_from(reply_ratings, turns)
    if listed := [
        {"version_id": version_id, "community_id": row.community_id, "member": as_rater(row.rater)}
        for row in await tx.execute(votes.distinct())
    ]:
        await tx.connection.execute(insert(version_members), listed)


async def raters(tx: Transaction, version_id: int) -> set[bytes]:
    own = version_members.c.version_id == version_id
    listed = await tx.execute(select(version_members.c.member).where(own, _IS_RATER))
    return {member.removeprefix(_RATER) for member in listed.scalars()}


async def narrow(tx: Transaction, version_id: int, used: Collection[bytes]) -> None:
    """Keep only the members whose data was trained on."""
    own = version_members.c.version_id == version_id
    listed = await tx.execute(select(version_members.c.member).where(own))
    unused = list(set(listed.scalars()) - set(used))
    for start in range(0, len(unused), 500):
        some = version_members.c.member.in_(unused[start : start + 500])
        await tx.execute(delete(version_members).where(own, some))


async def withdraw(tx: Transaction, *whose: ColumnElement[bool]) -> None:
    """Mark the versions that hold these members' data, and forget that it was theirs."""
    await tx.lock(LOCK)
    holding = select(version_members.c.version_id).where(*whose)
    await tx.execute(update(versions).where(versions.c.id.in_(holding)).values(withdrawn=True))
    await tx.execute(delete(version_members).where(*whose))


async def withdraw_unpermitted(tx: Transaction, platforms: Collection[str]) -> None:
    """As when the operator no longer declares Discord's permission.

    Votes count only on a permitted member's replies, so that member's entry stands for them.
    """
    who = tuple_(version_members.c.community_id, version_members.c.member)
    await withdraw(tx, ~_IS_RATER, who.not_in(_permitted(platforms)))
