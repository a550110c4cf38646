"""Retrain runs and versions, with promotion and rollback."""

from aiohttp import web

from bot.studies import comparisons
from bot.web import forms
from bot.web.rendering import done, page
from bot.web.site import SITE
from db import runs, versions

routes = web.RouteTableDef()

_RUNS, _VERSIONS = 20, 10


@routes.get("/models")
async def show(request: web.Request) -> web.Response:
    site = request.app[SITE]
    async with site.database.transaction(read_only=True) as tx:
        # The newest, and any older one that could still serve.
        every = enumerate(await versions.latest(tx))
        listed = [version for n, version in every if n < _VERSIONS or version.status != "deleted"]
        return page(
            request,
            "models",
            versions=listed,
            active=await versions.active(tx),
            runs=await runs.latest(tx, _RUNS),
            compared=await comparisons.by_version(tx, [v.name for v in listed], site.reports),
        )


@routes.post("/models/promote")
async def promote(request: web.Request) -> web.Response:
    site, form = request.app[SITE], await forms.read(request)
    async with site.database.transaction() as tx:
        name = await versions.promote(
            tx, form.text("version"), site.now(), force=bool(form.text("force"))
        )
    raise done(request, f"{name} is now the active model.", "/models")


@routes.post("/models/rollback")
async def rollback(request: web.Request) -> web.Response:
    form = await forms.read(request)
    async with request.app[SITE].database.transaction() as tx:
        active = await versions.active(tx)
        # A second click, or a page from before tonight's promotion, must not undo another version.
        if active is None or active.name != form.text("version"):
            raise done(
                request, "The active model had already changed, so nothing was done.", "/models"
            )
        name = await versions.rollback(tx)
    raise done(request, f"Rolled back. {name} is now the active model.", "/models")
