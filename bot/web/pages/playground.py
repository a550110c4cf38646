"""Replies to one message across λ. Nothing is stored."""

from aiohttp import web

from bot.errors import UserError
from bot.platforms.base import MAX_TEXT_LENGTH
from bot.web import forms
from bot.web.rendering import page
from bot.web.site import SITE
from engine.errors import EngineError
from engine.messages import Request

routes = web.RouteTableDef()

_LAMBDAS = (1.0, 0.75, 0.5, 0.25, 0.0)


@routes.get("/playground")
@routes.post("/playground")
async def try_message(request: web.Request) -> web.Response:
    bench, form = request.app[SITE].bench, await forms.read(request)
    text, replies, problem = form.text("message")[:MAX_TEXT_LENGTH], {}, None
    if text:
        try:
            answers = await bench.reply_as_served([Request(text, lam) for lam in _LAMBDAS])
            replies = dict(zip(_LAMBDAS, answers, strict=True))
        except (UserError, EngineError) as error:
            problem = str(error)
    values = {"message": text, "replies": replies, "problem": problem, "limit": MAX_TEXT_LENGTH}
    return page(request, "playground", 503 if problem else 200, **values)
