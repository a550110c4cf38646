"""Creating a study."""

from functools import partial
from itertools import product, starmap
from pathlib import Path

from aiohttp import web

from bot.errors import UserError
from bot.lambdas import FORMS, parse_lambda
from bot.studies import creation, plan, questions
from bot.studies.files import File
from bot.studies.plan import ArmPlan, Plan
from bot.web import forms
from bot.web.forms import Form
from bot.web.rendering import page
from bot.web.site import SITE
from db.studies import Kind
from engine.decoding.methods import METHOD_NAMES, MethodName

routes = web.RouteTableDef()

# Long enough for most mistakes to come back with the form still filled in.
_WAIT_SECONDS = 0.2


@routes.get("/studies/new")
async def ask(request: web.Request) -> web.Response:
    return await _form(request, None, None)


@routes.post("/studies/new")
async def create(request: web.Request) -> web.Response:
    site, form = request.app[SITE], await forms.read(request)
    try:
        wanted = _plan(form, await site.bench.choices())
        work = partial(creation.create, site.database, site.bench, wanted, site.now())
        job = await site.jobs.start(wanted.name, work, _WAIT_SECONDS)
    except UserError as error:
        return await _form(request, form, str(error))
    if job.problem:
        site.jobs.latest = None
        return await _form(request, form, job.problem)
    raise web.HTTPSeeOther(f"/studies/{job.study.id}" if job.study else "/studies")


async def _form(request: web.Request, form: Form | None, problem: str | None) -> web.Response:
    models = await request.app[SITE].bench.choices()
    status = 400 if problem else 200
    return page(
        request,
        "new_study",
        status,
        form=form,
        problem=problem,
        models=models,
        limits=plan,
        scales=questions,
        searches=METHOD_NAMES,
    )


def _plan(form: Form, models: list[str]) -> Plan:
    kind: Kind = next((k for k in questions.OFFERED if k == form.text("kind")), "replies")
    typed = form.text("typed") and File("the typed messages", form.text("typed").encode())
    uploads = form.files("messages")
    if typed and uploads:
        raise UserError("Type messages or upload a file of them, not both.")
    return Plan(
        name=form.text("name"),
        kind=kind,
        messages=uploads[0] if uploads else typed or None,
        live=form.text("source") == "live",
        arms=[] if kind == "audit" else _arms(form, models),
        size=form.number("size"),
        raters=form.number("raters"),
        in_chat=bool(form.text("in_chat")),
        # The other kinds' boxes are hidden, but are sent too.
        scales=[scale for scale in questions.OFFERED[kind] if scale.key in form.texts("scale")],
        set_size=form.number("set_size") if kind == "sets" else plan.DEFAULT_SET,
    )


def _arms(form: Form, models: list[str]) -> list[ArmPlan]:
    try:
        typed = form.text("lambdas").replace(";", " ").split()
        lambdas: list[float | None] = list(
            dict.fromkeys(parse_lambda(word.rstrip(",")) for word in typed)
        )
    except ValueError:
        raise UserError(f"Each λ must be {FORMS}, with spaces between them.") from None
    # Only what the form offers: a browser may not name a folder on the server.
    ticked = form.texts("arm")
    searches: list[MethodName | None] = [s for s in METHOD_NAMES if s in form.texts("search")]
    each = product([m for m in models if m in ticked], lambdas or [None], searches or [None])
    return [
        *starmap(ArmPlan.of_model, each),
        *(ArmPlan(s, s) for s in (plan.LIVE, plan.CANNED, plan.PROMPTED) if s in ticked),
        *(ArmPlan(Path(file.name).stem, file) for file in form.files("replies")),
    ]
