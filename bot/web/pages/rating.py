"""A rater's form. Its link opens nothing else, and no other site can know it."""

from aiohttp import web

from bot.studies.desk import Desk
from bot.web import forms
from bot.web.rendering import page
from bot.web.site import SITE
from db import raters, studies
from db.database import Transaction

routes = web.RouteTableDef()


async def _desk(tx: Transaction, request: web.Request) -> Desk:
    rater = await raters.by_link(tx, request.match_info["token"])
    if not rater or not (study := await studies.by_id(tx, rater.study_id)):
        raise web.HTTPNotFound
    return Desk(tx, study, rater, request.app[SITE].now())


@routes.get("/rate/{token}", name="rate")
async def show(request: web.Request) -> web.Response:
    async with request.app[SITE].database.transaction() as tx:
        desk = await _desk(tx, request)
        shown = await desk.show(request.query["item"]) if "item" in request.query else None
        if shown is None or shown.ballot is None:
            shown = await desk.resume()
    return page(request, "rate", shown=shown, questions=desk.questions, problem=None)


@routes.post("/rate/{token}", name="rate")
async def answer(request: web.Request) -> web.Response:
    form = await forms.read(request)
    async with request.app[SITE].database.transaction() as tx:
        desk = await _desk(tx, request)
        answers = {
            question.key: place
            for question in desk.questions
            for place in range(len(question.choices))
            if form.text(question.key) == str(place)
        }
        if len(answers) < len(desk.questions):
            shown, problem = await desk.show(form.text("item")), "Please answer each question."
            return page(
                request, "rate", 400, shown=shown, questions=desk.questions, problem=problem
            )
        following = (await desk.answer(form.text("item"), answers)).ballot
    raise web.HTTPSeeOther(request.rel_url.with_query({"item": following.id} if following else {}))
