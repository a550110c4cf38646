"""One retrain at a time among all processes, with no wait after one is killed."""

import asyncio
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta

import psutil

from db import runs, versions
from db.database import Database, Transaction
from db.errors import UnavailableError
from db.runs import Run

_RENEW_SECONDS = 20
_LAPSES_AFTER = timedelta(minutes=5)


async def claim(tx: Transaction, night: date | None, now: datetime) -> int | None:
    """The new run's id. None if another is under way, or that night has had its run."""
    if other := await runs.in_progress(tx):
        if _is_alive(other, now):
            return None
        await abandon(tx, other.id, other.alive_at)
    if night and not await runs.is_due(tx, night):
        return None
    return await runs.start(tx, night, socket.gethostname(), os.getpid(), now)


async def abandon(tx: Transaction, run_id: int, at: datetime) -> None:
    if await runs.report(tx, run_id, at, "interrupted", "It was stopped before it finished."):
        await versions.discard(tx, [run_id])


async def keep(database: Database, run_id: int, now: Callable[[], datetime]) -> None:
    """Renews the lease until cancelled."""
    while True:
        await asyncio.sleep(_RENEW_SECONDS)
        with suppress(UnavailableError):
            async with database.transaction() as tx:
                await runs.report(tx, run_id, now())


def _is_alive(run: Run, now: datetime) -> bool:
    # A wrong "no" wastes that run and no more: without its lease it can store nothing.
    gone = run.host == socket.gethostname() and not psutil.pid_exists(run.pid)
    return not gone and now - run.alive_at < _LAPSES_AFTER
