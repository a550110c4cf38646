"""Pages that need no login: the notices for members, and the figures for monitoring."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bot import health, metrics, texts
from bot.conversation import memory
from bot.web.rendering import page
from bot.web.site import SITE
from db import retention
from engine.safety.fixed_replies import referral

routes = web.RouteTableDef()


@routes.get("/privacy", name="privacy")
async def privacy_notice(request: web.Request) -> web.Response:
    settings = request.app[SITE].settings
    return page(
        request,
        "privacy",
        operator=settings.operator,
        contact=settings.contact,
        trains_on_discord="discord" in settings.training_platforms,
        kept=retention,
        context_hours=memory.LIFETIME.total_seconds() / 3600,
    )


@routes.get("/crisis", name="crisis")
async def crisis_protocol(request: web.Request) -> web.Response:
    settings = request.app[SITE].settings
    return page(
        request,
        "crisis",
        operator=settings.operator,
        contact=settings.contact,
        referral=referral(settings.helplines),
        introduction=texts.I_AM_AN_AI,
        careful_turns=memory.CAREFUL_TURNS,
        remind_hours=memory.REMIND_AFTER.total_seconds() / 3600,
    )


@routes.get("/health", name="health")
async def show_health(request: web.Request) -> web.Response:
    site = request.app[SITE]
    parts = await health.check(site.database, site.parts)
    return web.json_response(parts, status=200 if all(parts.values()) else 503)


@routes.get("/metrics", name="metrics")
async def show_metrics(request: web.Request) -> web.Response:
    site = request.app[SITE]
    for part, works in (await health.check(site.database, site.parts)).items():
        metrics.UP.labels(part).set(works)
    metrics.QUEUE.set(site.bench.waiting or 0)
    body = generate_latest(metrics.REGISTRY)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})
