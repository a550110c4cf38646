"""What the pages share."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from aiohttp import web

from bot.health import Parts
from bot.settings import Settings
from bot.studies.bench import Bench
from bot.studies.report import ReportCache
from bot.web.figures import FigureCache
from bot.web.jobs import Jobs
from bot.web.login import Logins
from db.database import Database


@dataclass(frozen=True)
class Site:
    settings: Settings
    database: Database
    bench: Bench
    logins: Logins
    figures: FigureCache
    reports: ReportCache
    jobs: Jobs
    now: Callable[[], datetime]
    parts: Parts


SITE = web.AppKey("site", Site)
