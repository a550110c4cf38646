"""When the retrain is due.

It asks "has the latest night had its run?" in place of firing at a time. So a clock change can
neither skip nor repeat it, and downtime is caught up.
"""

import logging
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from bot.learning.job import Retrainer
from db.errors import UnavailableError

log = logging.getLogger(__name__)


def latest_night(now: datetime, at: time, zone: str) -> date:
    local = now.astimezone(ZoneInfo(zone))
    return local.date() - timedelta(days=local.time() < at)


async def retrain_if_due(retrainer: Retrainer) -> None:
    settings = retrainer.settings
    night = latest_night(retrainer.now(), settings.retrain_at, settings.retrain_zone)
    try:
        run = await retrainer.run(night)
    except UnavailableError as error:
        log.warning("The nightly retrain must wait, as the database failed: %s", error)
        return
    if run:
        level = logging.ERROR if run.outcome == "failed" else logging.INFO
        log.log(level, "Nightly retrain: %s. %s", run.outcome, run.reason)
