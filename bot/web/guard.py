"""The checks that every request passes, and the headers that every answer gets."""

import logging
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.errors import UserError
from bot.web import forms
from bot.web.login import COOKIE, matches
from bot.web.rendering import SESSION, page
from bot.web.site import SITE
from db.errors import UnavailableError, VersionError

log = logging.getLogger(__name__)

# Every other route needs the operator's login, so a new page is closed until it is named here.
_OPEN = {"login", "static", "rate", "privacy", "crisis", "health", "metrics"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    # A rater's address is their secret.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cache-Control": "no-store",
}
_EXPLANATIONS = {
    403: "That form came from another site, or from before you logged in. Load it again.",
    404: "There is no such page. If you were sent a link, ask for a new one.",
    413: "That is too large to upload. Use the command line.",
}


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    if request.match_info.route.name == "static":
        response.headers["Cache-Control"] = "no-cache"


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        status, text = error.status, _EXPLANATIONS.get(error.status, error.reason)
    except web.HTTPException:
        raise
    except (UserError, VersionError) as error:
        status, text = 400, str(error)
    except UnavailableError as error:
        log.error("The database failed: %s", error)
        status, text = 503, "The database failed. Try again in a minute."
    except Exception:
        log.exception("A web page failed.")
        status, text = 500, "Something went wrong. The log says where."
    return page(request, "problem", status, text=text)


@web.middleware
async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
    site = request.app[SITE]
    changes = request.method not in ("GET", "HEAD")
    if changes and _is_cross_site(request):
        raise web.HTTPForbidden
    if request.match_info.route.name not in _OPEN and not request.match_info.http_exception:
        session = site.logins.find(request.cookies.get(COOKIE, ""), site.now())
        if session is None:
            raise web.HTTPSeeOther("/login")
        request[SESSION] = session
        if changes and not matches((await forms.read(request)).text("csrf"), session.csrf):
            raise web.HTTPForbidden
    return await handler(request)


def _is_cross_site(request: web.Request) -> bool:
    if fetched := request.headers.get("Sec-Fetch-Site"):
        return fetched not in ("same-origin", "none")
    # Browsers send that header only to HTTPS and loopback. A proxy may have changed the host.
    ours = request.host, urlsplit(request.app[SITE].settings.web_address).netloc
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] not in ours
