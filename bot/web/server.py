"""Puts the site together and serves it."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

from aiohttp import web

from bot.errors import UserError
from bot.health import Parts
from bot.inference.models import Models
from bot.inference.service import Inference
from bot.listening import listening
from bot.settings import Settings, http_address
from bot.studies.bench import Bench
from bot.studies.report import ReportCache
from bot.web import guard, login, rendering
from bot.web.figures import FigureCache
from bot.web.jobs import Jobs
from bot.web.pages import (
    chats,
    entrance,
    models,
    new_study,
    overview,
    playground,
    public,
    rating,
    studies,
)
from bot.web.site import SITE, Site
from db.database import Database

log = logging.getLogger(__name__)

PARTS = (entrance, overview, chats, models, new_study, studies, playground, rating, public)
_MAX_UPLOAD = 20 * 2**20
_STOP_SECONDS = 0.5


def _application(site: Site) -> web.Application:
    middlewares = [guard.explain_errors, guard.admit]
    app = web.Application(middlewares=middlewares, client_max_size=_MAX_UPLOAD)
    app[SITE] = site
    app.on_response_prepare.append(guard.add_headers)
    for part in PARTS:
        app.add_routes(part.routes)
    app.router.add_static("/static", Path(__file__).parent / "static", name="static")
    rendering.compile_templates()
    return app


@asynccontextmanager
async def serving(
    settings: Settings,
    database: Database,
    bench: Bench,
    now: Callable[[], datetime] = lambda: datetime.now(UTC),
    parts: Parts = dict,
) -> AsyncIterator[str]:
    """Gives the address. Raises `UserError` if it cannot listen there."""
    logins = login.Logins(login.password(settings))
    figures = FigureCache(settings, database, now)
    site = Site(settings, database, bench, logins, figures, ReportCache(), Jobs(), now, parts)
    async with AsyncExitStack() as stack:
        for close in (site.figures.close, site.jobs.close):
            stack.push_async_callback(close)
        server = listening(
            _application(site),
            settings.web_host,
            settings.web_port,
            purpose="serve the dashboard",
            setting="EEM_WEB",
            failure=UserError,
            stop_seconds=_STOP_SECONDS,
        )
        address = http_address(settings.web_host, await stack.enter_async_context(server))
        log.info("The dashboard is at %s", address)
        yield address


@asynccontextmanager
async def beside_the_bot(
    settings: Settings, database: Database, models: Models, inference: Inference, parts: Parts
) -> AsyncIterator[None]:
    """For `eem run`, where members are answered with or without a dashboard."""
    async with AsyncExitStack() as stack:
        bench = await stack.enter_async_context(Bench(settings, database, models, inference))
        try:
            await stack.enter_async_context(serving(settings, database, bench, parts=parts))
        except UserError as error:
            log.warning("%s The bot goes on without it.", error)
        yield
