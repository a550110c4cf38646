"""The overview's figures, counted in the background: over a million turns that takes seconds."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.learning import lift
from bot.learning.lift import Lift
from bot.settings import Settings
from db import counts, overview, retention
from db.database import Database
from db.errors import UnavailableError

log = logging.getLogger(__name__)

_WEEKS, _DAYS, _BINS = 8, 28, 20
# A small database is counted within this, and so is never shown stale.
_WAIT_SECONDS = 0.15
# Counting takes at most about this share of the time, however often the page is loaded.
_DUTY = 0.02


@dataclass(frozen=True)
class Figures:
    at: datetime
    totals: dict[str, int]
    lift: Lift
    weeks: list[Lift]
    # None when too few members wrote for it to be nobody's mood.
    scores: list[int] | None
    triplets: dict[datetime, int]


class FigureCache:
    def __init__(self, settings: Settings, database: Database, now: Callable[[], datetime]) -> None:
        self._settings, self._database, self._now = settings, database, now
        self._figures: Figures | None = None
        self._counting: asyncio.Task[None] | None = None
        self._due = 0.0

    async def get(self) -> Figures | None:
        """The latest, if any have been counted yet."""
        idle = self._counting is None or self._counting.done()
        if idle and asyncio.get_running_loop().time() >= self._due:
            self._counting = asyncio.create_task(self._refresh())
            await asyncio.wait([self._counting], timeout=_WAIT_SECONDS)
        return self._figures

    async def close(self) -> None:
        if self._counting:
            self._counting.cancel()
            await asyncio.wait([self._counting])

    async def _refresh(self) -> None:
        clock = asyncio.get_running_loop().time
        started = clock()
        try:
            async with overview.second_connection(self._database) as reader:
                self._figures = await self._count(reader, self._now())
        except UnavailableError as error:
            log.error("The database failed: %s", error)
        else:
            self._due = started + (clock() - started) / _DUTY

    async def _count(self, reader: Database, now: datetime) -> Figures:
        # A transaction for each figure, as SQLite cannot empty its log for an erasure during one.
        async with reader.transaction(read_only=True) as tx:
            totals = await counts.totals(tx, self._settings.training_platforms)
        async with reader.transaction(read_only=True) as tx:
            month = await lift.measure(tx, now - lift.WINDOW, now)
        weeks = []
        for back in reversed(range(_WEEKS)):
            async with reader.transaction(read_only=True) as tx:
                weeks += await lift.over_time(tx, now - timedelta(weeks=back), periods=1)
        today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        days = [today - timedelta(days=back) for back in reversed(range(_DAYS))]
        async with reader.transaction(read_only=True) as tx:
            scores, members = await overview.score_counts(tx, now - retention.SCORES, _BINS)
            triplets = dict(zip(days, await overview.triplets_by_day(tx, days), strict=True))
        shown = scores if members >= lift.MIN_MEMBERS else None
        return Figures(now, totals, month, weeks, shown, triplets)
