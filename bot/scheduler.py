"""Work that runs by the clock."""

from datetime import UTC, datetime

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.conversation.core import BotCore


def start_scheduler(core: BotCore) -> AsyncIOScheduler:
    # By default a job is skipped when the loop is a second late.
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    # Also at once, to catch up after downtime.
    scheduler.add_job(core.tidy, "interval", minutes=10, next_run_time=datetime.now(UTC))
    scheduler.start()
    return scheduler
