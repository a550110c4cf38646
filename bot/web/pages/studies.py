"""Studies: their results, invitations and sheets."""

import asyncio

from aiohttp import web

from bot.studies import importing, naming, sheets
from bot.studies.questions import asked_in
from bot.web import forms
from bot.web.rendering import done, page
from bot.web.site import SITE
from db import ballots, raters, studies
from db.database import Transaction
from db.studies import Study

routes = web.RouteTableDef()

_STUDY = f"/studies/{forms.ID}"
# Few to a page, as each one's votes are counted.
_LISTED = 8
_FORMATS = {
    "csv": (sheets.as_csv, "text/csv"),
    "xlsx": (sheets.as_xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
}


async def _study(tx: Transaction, request: web.Request) -> Study:
    if not (study := await studies.by_id(tx, int(request.match_info["id"]))):
        raise web.HTTPNotFound
    return study


@routes.get("/studies")
async def list_studies(request: web.Request) -> web.Response:
    site, (offset, limit) = request.app[SITE], forms.window(request, _LISTED)
    async with site.database.transaction(read_only=True) as tx:
        newest = (await studies.every(tx))[::-1][offset : offset + limit]
        listed = [(study, await studies.coverage(tx, study)) for study in newest]
    return page(request, "studies", studies=listed, job=site.jobs.latest, page_size=_LISTED)


@routes.get(_STUDY)
async def show(request: web.Request) -> web.Response:
    site = request.app[SITE]
    async with site.database.transaction(read_only=True) as tx:
        study = await _study(tx, request)
        found, who = await site.reports.get(tx, study), await raters.with_votes(tx, study)
    return page(request, "study", report=found, raters=who, questions=asked_in(study))


@routes.post(f"{_STUDY}/invite")
async def invite(request: web.Request) -> web.Response:
    site, name = request.app[SITE], (await forms.read(request)).text("rater")
    address = site.settings.web_url or f"{request.scheme}://{request.host}"
    async with site.database.transaction() as tx:
        study = await _study(tx, request)
        link = await naming.invitation(tx, study, name, address)
    raise done(
        request, f"The link for {name}, shown only this once:\n{link}", f"/studies/{study.id}"
    )


@routes.post(f"{_STUDY}/export")
async def export(request: web.Request) -> web.Response:
    site, form = request.app[SITE], await forms.read(request)
    if (suffix := form.text("format")) not in _FORMATS:
        raise web.HTTPBadRequest
    content = "results" if form.text("results") else "sheet"
    async with site.database.transaction() as tx:
        study = await _study(tx, request)
        if content == "results":
            sheet = await sheets.results(tx, study)
        else:
            sheet = await sheets.for_rating(tx, study, site.now(), form.text("rater") or None)
    write, content_type = _FORMATS[suffix]
    return web.Response(
        body=await asyncio.to_thread(write, sheet),
        content_type=content_type,
        headers={
            "Content-Disposition": f"attachment; filename=study-{study.id}-{content}.{suffix}"
        },
    )


@routes.post(f"{_STUDY}/import")
async def import_sheets(request: web.Request) -> web.Response:
    site, form = request.app[SITE], await forms.read(request)
    async with site.database.transaction(read_only=True) as tx:
        study = await _study(tx, request)
    rows = await asyncio.to_thread(importing.read, study, form.files("sheets"))
    name, by_model = form.text("rater") or None, bool(form.text("by_model"))
    async with site.database.transaction() as tx:
        imported = await importing.apply(tx, study, rows, site.now(), name, by_model)
    raise done(request, str(imported), f"/studies/{study.id}")


@routes.post(f"{_STUDY}/delete")
async def delete(request: web.Request) -> web.Response:
    async with request.app[SITE].database.transaction() as tx:
        study = await _study(tx, request)
        await ballots.remove_study(tx, study)
    raise done(request, f"{study.name} is deleted.", "/studies")
