"""Studies made by the real code, with the scripted responder."""

import csv
import io
from collections.abc import Iterable, Sequence

from bot.inference.models import Models
from bot.settings import Settings
from bot.studies import creation, importing, report, sheets
from bot.studies.bench import Bench
from bot.studies.files import File
from bot.studies.plan import LIVE, ArmPlan, Plan
from db.studies import Study
from tests.harness import World
from tests.scripted import ScriptedResponder

MODELS = Models(responder=ScriptedResponder, classifier=ScriptedResponder)


def table(rows: Iterable[Sequence], name="sheet.csv") -> File:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return File(name, text.getvalue().encode())


def arm(name: str, replies: dict[str, str]) -> ArmPlan:
    return ArmPlan(name, table([("message", "reply"), *replies.items()], f"{name}.csv"))


def set_arm(name: str, replies: dict[str, Sequence[str]]) -> ArmPlan:
    rows = [(message, reply) for message, own in replies.items() for reply in own]
    return ArmPlan(name, table([("message", "reply"), *rows], f"{name}.csv"))


def warm_and_flat(count: int) -> list[ArmPlan]:
    return [arm(a, {f"message {n}": f"{a[0]}{n}" for n in range(count)}) for a in ("warm", "flat")]


async def make(
    world: World, name="demo", progress=lambda done, total: None, models=MODELS, **plan
) -> Study:
    async with Bench(Settings(_env_file=None), world.database, models) as bench:
        return await creation.create(world.database, bench, Plan(name, **plan), world.now, progress)


async def make_live(world: World, **plan) -> Study:
    return await make(world, live=True, arms=[ArmPlan(LIVE, LIVE)], **plan)


async def export(world: World, study: Study, *options) -> sheets.Sheet:
    async with world.database.transaction() as tx:
        return await sheets.for_rating(tx, study, world.now, *options)


async def take(world: World, study: Study, file: File, *options) -> importing.Imported:
    async with world.database.transaction() as tx:
        return await importing.apply(tx, study, importing.read(study, [file]), world.now, *options)


async def fill(world: World, study: Study, rater: str, answer, count=None, by_model=False) -> None:
    """`answer` gives the cells for a message, or for a message and a reply."""
    sheet = await export(world, study, rater, count, by_model)
    shown = len(sheet.columns)
    rows = [[*row[:shown], *answer(*row[2:shown])] for row in sheet.rows]
    await take(world, study, table([sheet.headings, *rows]))


async def read(world: World, study: Study) -> report.Report:
    async with world.database.transaction(read_only=True) as tx:
        return await report.build(tx, study)
