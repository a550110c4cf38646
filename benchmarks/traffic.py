"""The made-up database that `benchmarks.dashboard` and `benchmarks.storage` time.

All turns are in one chat and keep their text, which is the worst case. They span 180 days and
2,000 members. Ann has an even share of them, and Bob forty times that.
"""

import random
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import func, select, update

from bot.conversation.identity import Identities
from bot.settings import Settings
from bot.studies.files import File
from bot.studies.plan import ArmPlan
from db import studies, tables
from db.database import Database
from tests.harness import ANN, BOB, GROUP, World
from tests.learning.records import add_version
from tests.studies.making import fill, make
from tests.web.demo import add_traffic

KEY = "a key for the benchmark"


def settings_in(folder: Path) -> Settings:
    return Settings(_env_file=None, data_dir=folder, secret_key=KEY)


async def filled(database: Database, turns: int) -> World:
    """Its clock stands at the last turn, however long ago the database was filled."""
    world = World(database)
    world.now = datetime.now(UTC)
    async with database.transaction(read_only=True) as tx:
        is_filled = await studies.every(tx)
        last = (await tx.execute(select(func.max(tables.triplets.c.at)))).scalar()
    if is_filled:
        world.now = last
        return world
    await add_traffic(database, world.now, turns, members=2000, days=180)
    await flesh_out(database)
    for _ in range(10):
        await add_version(database, world.now, promote=True)
    await _add_studies(world)
    return world


async def flesh_out(database: Database) -> None:
    """Give the demo's turns a usual length, and owners who can use commands."""
    vault, identities = database.vault, Identities(database.vault)
    reply = vault.seal("That sounds like a long day. I hope the evening is kinder to you.")
    text = vault.seal("work was exhausting today and my train was late again, just want to sleep")
    whole = {"text": text, "reply": reply, "rival": reply, "reply_kind": "generated", "lam": 1}
    async with database.transaction() as tx:
        await tx.execute(update(tables.communities).values(key=identities.chat(GROUP).key))
        await tx.execute(update(tables.turns).values(whole))
        for member, shares in ((ANN, [0]), (BOB, range(1, 41))):
            owners = [vault.digest(n) for n in shares]
            for table, which in ((tables.turns, owners), (tables.members, owners[:1])):
                theirs = update(table).where(table.c.member.in_(which))
                await tx.execute(theirs.values(member=identities.member(GROUP, member)))


async def _add_studies(world: World) -> None:
    """Each has 800 items. The first lacks a rater, and the second is finished."""
    messages = File("messages.txt", "\n".join(f"message {n}" for n in range(200)).encode())
    arms = [ArmPlan.parse(text) for text in ("v10@1", "v10@0.8", "base@0.5", "base@0")]
    dice = random.Random(0)
    for raters in ("ABCD", "ABCDE"):
        study = await make(world, raters, messages=messages, arms=arms)
        for rater in raters:
            await fill(world, study, rater, lambda *_: (dice.randrange(3), dice.randrange(3)))
