"""What members have taken back, carried from a database into an older copy that will replace it."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Row, select, update

from db import erasure_requests, erasures, personal, runs, sharing, versions
from db.database import Transaction
from db.keys import Chat
from db.members import note_opt_out
from db.tables import communities, members, opt_outs, turns
from db.tables import versions as version_rows

# A member, and the key of a chat.
Who = tuple[bytes, bytes]


@dataclass(frozen=True)
class Withdrawals:
    marks: dict[bytes, bool]
    requests: erasure_requests.Requests
    opt_outs: dict[Who, datetime]
    opt_ins: dict[Who, Row]
    # When each withdrawn version was begun, as its number may have been given out again.
    versions: set[datetime]


@dataclass(frozen=True)
class Repeated:
    members: int = 0
    versions: tuple[str, ...] = ()


async def _opt_ins(tx: Transaction) -> dict[Who, Row]:
    query = select(members, communities.c.key).join(communities)
    rows = await tx.execute(query.where(members.c.opted_in_at.is_not(None)))
    return {(row.member, row.key): row for row in rows}


async def _opt_outs(tx: Transaction) -> dict[Who, datetime]:
    return {(row.member, row.community): row.at for row in await tx.execute(select(opt_outs))}


async def read(tx: Transaction) -> Withdrawals:
    return Withdrawals(
        await erasures.every(tx),
        await erasure_requests.every(tx),
        await _opt_outs(tx),
        await _opt_ins(tx),
        {version.created_at for version in await versions.latest(tx) if version.withdrawn},
    )


async def repeat(tx: Transaction, since: Withdrawals, now: datetime) -> Repeated:
    erased = await _erase(tx, since)
    await _narrow_consent(tx, since)
    await tx.execute(
        update(version_rows)
        .where(version_rows.c.created_at.in_(since.versions))
        .values(withdrawn=True)
    )
    return Repeated(erased, await _delete_versions(tx, now))


def _chat(key: bytes) -> Chat:
    """An erasure needs only the key."""
    return Chat("", key, 0)


async def _erase(tx: Transaction, since: Withdrawals) -> int:
    keys = {row.id: row.key for row in await tx.execute(select(communities))}
    found = {(member, keys.get(chat)) for member, chat in await erasures.owners(tx, since.marks)}
    await erasures.add(tx, since.marks)
    found |= await erasure_requests.take_over(tx, since.requests)
    found |= await _carry_opt_outs(tx, since)
    return len(
        {
            member
            for member, only_in in found
            if await personal.erase(tx, member, _chat(only_in) if only_in else None)
        }
    )


async def _carry_opt_outs(tx: Transaction, since: Withdrawals) -> set[Who]:
    """Returns those that are new here. In an undo, the copy's opt-in may be the later choice."""
    opted_in, opted_out = await _opt_ins(tx), await _opt_outs(tx)
    carried = set()
    for who, at in since.opt_outs.items():
        if who not in opted_in or opted_in[who].opted_in_at <= at:
            await note_opt_out(tx, *who, at)
            carried.add(who)
    return carried - opted_out.keys()


async def _narrow_consent(tx: Transaction, since: Withdrawals) -> None:
    """As after a later, narrower /optin. In an undo, the copy's is the later one, and stands."""
    for who, row in (await _opt_ins(tx)).items():
        later = since.opt_ins.get(who)
        if later is None or later == row or later.opted_in_at < row.opted_in_at:
            continue
        trains = row.allows_training and later.allows_training
        # It differs also if they ended sharing and began it again.
        shares_since = row.shares_since and later.shares_since
        # Only the same choice takes the later date, or undoing this would narrow a wider one.
        is_same = (trains, shares_since) == (later.allows_training, later.shares_since)
        chosen_at = later.opted_in_at if is_same else row.opted_in_at
        await tx.execute(
            update(members)
            .where(members.c.member == row.member, members.c.community_id == row.community_id)
            .values(allows_training=trains, shares_since=shares_since, opted_in_at=chosen_at)
        )
        if shares_since != row.shares_since:
            await sharing.withdraw(
                tx, turns.c.member == row.member, turns.c.community_id == row.community_id
            )


async def _delete_versions(tx: Transaction, now: datetime) -> tuple[str, ...]:
    """At once: a retrain may have deleted them long ago, and they must not serve until the next."""
    withdrawn = [version for version in await versions.stored(tx) if version.withdrawn]
    if not withdrawn:
        return ()
    if await versions.active(tx) in withdrawn:
        await versions.rollback(tx)
    await versions.discard(tx, [version.id for version in withdrawn])
    names = tuple(version.name for version in reversed(withdrawn))
    # After an interrupted run, the next rebuilds the model however little is new.
    reason = f"A restore deleted {', '.join(names)}, which held withdrawn data."
    await runs.report(tx, await runs.start(tx, None, "", 0, now), now, "interrupted", reason)
    return names
