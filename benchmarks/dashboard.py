"""Times the dashboard's pages over a database of made-up turns, with the scripted responder.

python -m benchmarks.dashboard FOLDER [--turns 1000000]

FOLDER keeps the database for the next run. EEM_DATABASE_URL can name an empty one instead.
"""

import asyncio
import random
import re
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from time import perf_counter

import typer

from bot.settings import Settings
from bot.storage import open_database
from bot.studies.files import File
from bot.studies.plan import ArmPlan
from db import studies
from tests.harness import World
from tests.learning.records import add_version
from tests.studies.making import fill, make
from tests.web.conftest import Visitor, site
from tests.web.demo import add_traffic

_PAGES = "/ /chats /chats/1 /reports /models /studies /studies/new /studies/1 /playground"
_LOADS = 10


async def _prepare(world: World, turns: int) -> None:
    await add_traffic(world.database, world.now, turns, members=2000, days=180)
    for _ in range(10):
        await add_version(world.database, world.now, promote=True)
    await _add_studies(world)


async def _add_studies(world: World) -> None:
    """Each has 800 items. The first lacks a rater, and the second is finished."""
    messages = File("messages.txt", "\n".join(f"message {n}" for n in range(200)).encode())
    arms = [ArmPlan.parse(text) for text in ("v10@1", "v10@0.8", "base@0.5", "base@0")]
    dice = random.Random(0)
    for raters in ("ABCD", "ABCDE"):
        study = await make(world, raters, messages=messages, arms=arms)
        for rater in raters:
            await fill(world, study, rater, lambda *_: (dice.randrange(3), dice.randrange(3)))


async def _time(visitor: Visitor, name: str, path: str) -> None:
    times = []
    for _ in range(_LOADS):
        started = perf_counter()
        (await visitor.get(path)).raise_for_status()
        times.append(1000 * (perf_counter() - started))
    print(f"{name:<20} median {median(times):4.0f} ms, slowest {max(times):4.0f} ms")


async def _run(folder: Path, turns: int) -> None:
    settings = Settings(_env_file=None, data_dir=folder, secret_key="a key for the benchmark")
    async with open_database(settings) as database:
        world = World(database)
        world.now = datetime.now(UTC)
        async with database.transaction(read_only=True) as tx:
            prepared = await studies.every(tx)
        if not prepared:
            await _prepare(world, turns)
        async with site(world) as address, Visitor(address) as operator:
            started = perf_counter()
            await operator.log_in()
            await _time(operator, "/ while counting", "/")
            await operator.wait_for("/", "Counted at")
            print(f"The overview was counted in {perf_counter() - started:.1f} s.")
            for path in _PAGES.split():
                await _time(operator, path, path)
            invitation = await operator.submit("/studies/1/invite", rater="E")
            await _time(operator, "a rater's form", re.findall(r"/rate/[\w-]+", invitation.text)[0])


def main(folder: Path, turns: int = 1_000_000) -> None:
    asyncio.run(_run(folder, turns))


if __name__ == "__main__":
    typer.run(main)
