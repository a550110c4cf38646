"""Logging in and out."""

from aiohttp import web

from bot.web import forms
from bot.web.login import COOKIE
from bot.web.rendering import page
from bot.web.site import SITE

routes = web.RouteTableDef()


@routes.get("/login", name="login")
async def ask(request: web.Request) -> web.Response:
    return page(request, "login", problem=None)


@routes.post("/login", name="login")
async def log_in(request: web.Request) -> web.Response:
    site = request.app[SITE]
    if not site.logins.tries.allow(request.remote, site.now()):
        return page(request, "login", 429, problem="Too many tries. Wait a minute.")
    cookie = site.logins.open((await forms.read(request)).text("password"), site.now())
    if cookie is None:
        return page(request, "login", 401, problem="That is not the password.")
    onward = web.HTTPSeeOther("/")
    secure = site.settings.web_address.startswith("https:")
    onward.set_cookie(COOKIE, cookie, httponly=True, samesite="Lax", secure=secure)
    raise onward


@routes.post("/logout")
async def log_out(request: web.Request) -> web.Response:
    request.app[SITE].logins.close(request.cookies[COOKIE])
    onward = web.HTTPSeeOther("/login")
    onward.del_cookie(COOKIE)
    raise onward
