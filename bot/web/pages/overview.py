"""The first page: lift, scores, triplets, latency and queue."""

from dataclasses import replace

import numpy as np
from aiohttp import web

from bot.learning.lift import MIN_MEMBERS
from bot.web.charts import Chart, Point, chart
from bot.web.figures import Figures
from bot.web.rendering import page
from bot.web.site import SITE
from db import overview, versions
from engine.messages import Reading
from engine.wording import counted

routes = web.RouteTableDef()

_LATEST_TURNS = 500


@routes.get("/")
async def show(request: web.Request) -> web.Response:
    site = request.app[SITE]
    async with site.database.transaction(read_only=True) as tx:
        seconds = await overview.reply_seconds(tx, _LATEST_TURNS)
        active = await versions.active(tx)
    figures = await site.figures.get()
    return page(
        request,
        "overview",
        figures=figures,
        lift_chart=figures and _lift(figures),
        score_chart=figures and _scores(figures),
        triplet_chart=figures and _triplets(figures),
        min_members=MIN_MEMBERS,
        timed=len(seconds),
        latency=np.quantile(seconds, [0.5, 0.95]).tolist() if seconds else None,
        waiting=site.bench.waiting,
        model=active.name if active else versions.BASE,
        settings=site.settings,
    )


def _lift(figures: Figures) -> Chart | None:
    points = []
    for week in figures.weeks:
        label, found = f"{week.until:%b} {week.until.day}", week.estimate
        interval = (found.low, found.high) if found else None
        points.append(Point(label, str(week), found.value if found else None, interval))
    if all(point.value is None for point in points):
        return None
    return chart("Mood lift in the week that ended on each day", points, 2, 0.01)


def _scores(figures: Figures) -> Chart | None:
    if figures.scores is None:
        return None
    width, points = 1 / len(figures.scores), []
    for place, count in enumerate(figures.scores):
        start = place * width
        mood = Reading(start + width / 2, False, "").label
        span = f"{start:.2f} to {start + width:.2f}"
        points.append(Point(span, counted(count, "message"), count, style=mood))
    return replace(
        chart("Messages by positivity", points, 1, 1), edges=("0", "0.25", "0.5", "0.75", "1")
    )


def _triplets(figures: Figures) -> Chart | None:
    points = [
        Point(f"{day:%b} {day.day}", counted(n, "triplet"), n)
        for day, n in figures.triplets.items()
    ]
    return chart("Triplets by day", points, 7, 1) if any(figures.triplets.values()) else None
