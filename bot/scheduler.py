"""Work that runs by the clock."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.conversation.core import BotCore
from bot.inference.worker import Worker
from bot.learning.job import Retrainer
from bot.learning.nightly import retrain_if_due
from bot.learning.serving import Follower

log = logging.getLogger(__name__)

Work = Callable[[], Awaitable[None]]


@asynccontextmanager
async def scheduled(
    core: BotCore, worker: Worker, follower: Follower, retrainer: Retrainer | None
) -> AsyncIterator[None]:
    """Leaving stops the jobs, and waits until they have let go of the database."""
    jobs: dict[Work, timedelta] = {
        core.tidy: timedelta(minutes=10),
        worker.revive: timedelta(seconds=5),
        follower.catch_up: timedelta(seconds=5),
    }
    if retrainer:
        jobs[partial(retrain_if_due, retrainer)] = timedelta(minutes=1)
    tasks: dict[Work, asyncio.Task[None]] = {}

    # APScheduler would warn at each tick of a long job, and could not wait for one to end.
    async def start(work: Work) -> None:
        if work not in tasks or tasks[work].done():
            tasks[work] = asyncio.create_task(_guarded(work))

    # By default a job is skipped when the loop is a second late.
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    for work, every in jobs.items():
        # Also at once, to catch up after downtime.
        timing = {"seconds": every.total_seconds(), "next_run_time": datetime.now(UTC)}
        scheduler.add_job(start, "interval", args=[work], **timing)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.pause()
        scheduler.shutdown(wait=False)
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)


async def _guarded(work: Work) -> None:
    try:
        await work()
    except Exception:
        log.exception("A scheduled job failed.")
