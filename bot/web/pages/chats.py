"""Each chat's λ, persona and audit trail, and the replies that members reported."""

from aiohttp import web

from bot.web import forms
from bot.web.rendering import page
from bot.web.site import SITE
from db import overview, retention

routes = web.RouteTableDef()


@routes.get("/chats")
async def list_chats(request: web.Request) -> web.Response:
    site = request.app[SITE]
    async with site.database.transaction(read_only=True) as tx:
        chats = await overview.chats(tx, *forms.window(request))
    return page(request, "chats", chats=chats, default=site.settings.default_lambda)


@routes.get(f"/chats/{forms.ID}")
async def show_chat(request: web.Request) -> web.Response:
    site = request.app[SITE]
    async with site.database.transaction(read_only=True) as tx:
        if not (found := await overview.chats(tx, 0, 1, only=int(request.match_info["id"]))):
            raise web.HTTPNotFound
        changes = await overview.changes(tx, found[0], *forms.window(request))
    return page(
        request, "chat", chat=found[0], changes=changes, default=site.settings.default_lambda
    )


@routes.get("/reports")
async def list_reports(request: web.Request) -> web.Response:
    async with request.app[SITE].database.transaction(read_only=True) as tx:
        reports = await overview.reported(tx, *forms.window(request))
    return page(request, "reports", reports=reports, days=retention.REPORTS.days)
