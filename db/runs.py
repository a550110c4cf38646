"""The record of retrain runs, which is also the lease that allows one at a time."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from sqlalchemy import ColumnElement, insert, select, update

from db.database import Transaction
from db.provenance import LOCK
from db.tables import retrain_runs as runs

Outcome = Literal["running", "skipped", "rejected", "waiting", "promoted", "failed", "interrupted"]
# So that a run which brings the bot down does not do so all day.
_TRIES_A_NIGHT = 3


@dataclass(frozen=True)
class Run:
    # A version that it built has the same id.
    id: int
    # None for `eem retrain`.
    night: date | None
    outcome: Outcome
    reason: str
    host: str
    pid: int
    started_at: datetime
    # Its last sign of life, and then its end.
    alive_at: datetime


async def _find(tx: Transaction, limit: int, *conditions: ColumnElement[bool]) -> list[Run]:
    query = select(runs).where(*conditions).order_by(runs.c.id.desc()).limit(limit)
    return [Run(**row) for row in (await tx.execute(query)).mappings()]


async def latest(tx: Transaction, limit: int) -> list[Run]:
    """Newest first."""
    return await _find(tx, limit)


async def in_progress(tx: Transaction) -> Run | None:
    """The answer holds until the transaction ends."""
    await tx.lock(LOCK)
    return next(iter(await _find(tx, 1, runs.c.outcome == "running")), None)


async def last_judged(tx: Transaction) -> Run | None:
    """The last run whose candidate came before the gate."""
    judged = runs.c.outcome.in_(("rejected", "waiting", "promoted"))
    return next(iter(await _find(tx, 1, judged)), None)


async def is_due(tx: Transaction, night: date) -> bool:
    since = await _find(tx, _TRIES_A_NIGHT, runs.c.night >= night)
    unfinished = all(run.outcome in ("running", "interrupted") for run in since)
    return unfinished and sum(run.outcome == "interrupted" for run in since) < _TRIES_A_NIGHT


async def start(tx: Transaction, night: date | None, host: str, pid: int, at: datetime) -> int:
    values = {"night": night, "host": host, "pid": pid, "started_at": at, "alive_at": at}
    statement = insert(runs).values(outcome="running", reason="", **values)
    return (await tx.execute(statement.returning(runs.c.id))).scalar_one()


async def report(
    tx: Transaction, run_id: int, at: datetime, outcome: Outcome = "running", reason: str = ""
) -> Run | None:
    """Renew the lease, or end the run. None if it had been given up for dead."""
    await tx.lock(LOCK)
    result = await tx.execute(
        update(runs)
        .where(runs.c.id == run_id, runs.c.outcome == "running")
        .values(alive_at=at, outcome=outcome, reason=reason)
        .returning(runs)
    )
    return next((Run(**row) for row in result.mappings()), None)
