"""Times each command and job that touches the database, over made-up turns in SQLite.

python -m benchmarks.storage FOLDER [--turns 1000000] [--only PART]... [--postgres URL]

FOLDER keeps the database for the next run. What changes data runs on a copy. With --postgres, it
is also moved to that database, which it replaces, and backed up from there.
"""

import asyncio
import os
import resource
import shutil
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Annotated

import typer

from benchmarks.traffic import KEY, filled, settings_in
from bot.learning import harvest
from bot.storage import open_database
from db import retention, sharing
from tests.db.lived_in import BOBS
from tests.harness import ANN, BOB, DIRECT, World

Part = StrEnum("Part", "chat jobs commands export backup")
ROOT = Path(__file__).parents[1]


def _cpu() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime


@contextmanager
def _timed(name: str) -> Iterator[None]:
    started, used = perf_counter(), _cpu()
    yield
    print(f"{name:<36}{perf_counter() - started:8.3f} s, CPU {_cpu() - used:8.3f} s", flush=True)


async def _eem(folder: Path, *arguments: str, url: str = "", name: str = "") -> None:
    """As a whole process, start-up included."""
    settings = {"EEM_DATA_DIR": str(folder), "EEM_SECRET_KEY": KEY, "EEM_DATABASE_URL": url}
    environment = os.environ | settings | {"PYTHONPATH": str(ROOT)}
    quiet = {"stdout": asyncio.subprocess.DEVNULL, "stderr": asyncio.subprocess.PIPE}
    with _timed(name or f"eem {' '.join(arguments)}"):
        command = (sys.executable, "-m", "tests.scripted_eem", *arguments)
        # In that folder, away from a `.env` with real tokens.
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=environment, **quiet
        )
        _, log = await process.communicate()
    if process.returncode:
        sys.exit(log.decode())


@asynccontextmanager
async def _copy_of(folder: Path, scratch: Path) -> AsyncIterator[World]:
    shutil.copy(folder / "eem.db", scratch)
    async with open_database(settings_in(scratch)) as database:
        world = await filled(database, 0)
        await world.restart()
        try:
            yield world
        finally:
            await world.stop()


async def _chat(world: World) -> None:
    await world.say("to warm up")
    with _timed("a message, stored and answered"):
        await world.say("hello")
    for line in ("/stats", "/status", "/privacy", "/report", "/reports", "/reset", "/optin"):
        with _timed(line):
            await world.moderate(line)
    for who, member, place in (("Ann", ANN, DIRECT), ("Bob", BOB, BOBS)):
        for line in ("/rate", "/mydata", "/forget"):
            with _timed(f"{line}, {who}"):
                await world.command(line, member, place)


async def _jobs(world: World) -> None:
    database = world.database
    with _timed("the retrain's harvest"):
        await harvest.gather(database, ["telegram"], 10, None, world.now)
    with _timed("sampling for a live study"):
        async with database.transaction(read_only=True) as tx:
            await sharing.sample(tx, 200)
    for name, days in (("nothing due", 0), ("a day's turns due", 1)):
        world.wait(days=days)
        with _timed(f"retention, {name}"):
            await retention.purge(database, world.now)


async def _backup(folder: Path, scratch: Path, postgres: str) -> None:
    file, new = str(scratch / "eem.backup"), scratch / "new"
    new.mkdir()
    await _eem(folder, "backup", file, name="eem backup")
    await _eem(new, "restore", file, name="eem restore, into nothing")
    await _eem(new, "restore", file, name="eem restore, over itself")
    if postgres:
        await _eem(new, "restore", file, url=postgres, name="eem restore, to PostgreSQL")
        await _eem(new, "backup", file, "--force", url=postgres, name="eem backup, of PostgreSQL")


async def _run(folder: Path, turns: int, parts: list[Part], postgres: str) -> None:
    async with open_database(settings_in(folder)) as database:
        await filled(database, turns)
    for part in parts:
        with TemporaryDirectory(dir=folder) as name:
            if part in (Part.chat, Part.jobs):
                async with _copy_of(folder, Path(name)) as world:
                    await (_chat if part is Part.chat else _jobs)(world)
            elif part is Part.commands:
                for line in ("data stats", "models list", "study list", "study report 2"):
                    await _eem(folder, *line.split())
            elif part is Part.export:
                await _eem(folder, "data", "export")
            else:
                await _backup(folder, Path(name), postgres)


def main(
    folder: Path,
    turns: int = 1_000_000,
    only: Annotated[list[Part] | None, typer.Option()] = None,
    postgres: str = "",
) -> None:
    os.environ.pop("EEM_DATABASE_URL", None)  # It erases members, so never in a real database.
    asyncio.run(_run(folder.resolve(), turns, only or list(Part), postgres))


if __name__ == "__main__":
    typer.run(main)
