"""Times the dashboard's pages over a database of made-up turns, with the scripted responder.

python -m benchmarks.dashboard FOLDER [--turns 1000000]

FOLDER keeps the database for the next run. EEM_DATABASE_URL can name an empty one instead, or
one that `benchmarks.storage` has filled.
"""

import asyncio
import re
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

import typer

from benchmarks.traffic import filled, settings_in
from bot.storage import open_database
from tests.web.conftest import Visitor, site

_PAGES = "/ /chats /chats/1 /reports /models /studies /studies/new /studies/1 /playground"
_LOADS = 10


async def _time(visitor: Visitor, name: str, path: str) -> None:
    times, cpu = [], []
    for _ in range(_LOADS):
        started, used = perf_counter(), process_time()
        (await visitor.get(path)).raise_for_status()
        times.append(1000 * (perf_counter() - started))
        cpu.append(1000 * (process_time() - used))
    print(
        f"{name:<20} median {median(times):4.0f} ms, slowest {max(times):4.0f} ms; "
        f"CPU without a database server's: median {median(cpu):4.0f} ms, most {max(cpu):4.0f} ms"
    )


async def _run(folder: Path, turns: int) -> None:
    async with open_database(settings_in(folder)) as database:
        world = await filled(database, turns)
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
