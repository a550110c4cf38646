"""Keeps a database of today's schema: `python -m tests.db.released`. Never change a kept one."""

import asyncio
import json
import secrets
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from db.database import Database
from tests.db.lived_in import BOBS, DI, contents, live_in
from tests.harness import ANN, BOB, DIRECT, running


async def keep(draft: Path) -> None:
    key = f"only-for-this-fixture-{secrets.token_urlsafe(12)}"
    database = await Database.open(f"sqlite:///{draft}", lambda _: key)
    async with running(database) as world:
        known = {"link": await live_in(world)}
        for name, member, place in (("ann", ANN, DIRECT), ("bob", BOB, BOBS)):
            answer = await world.command("/mydata", member, place)
            known[name] = json.loads(answer.attachment.content)
        await world.command("/forget", DI)
    assert all((await contents(database)).values()), "a table is empty"
    await database.close()
    with closing(sqlite3.connect(draft)) as made:
        [schema] = made.execute("SELECT version_num FROM alembic_version").fetchone()
    folder = Path(__file__).parent / schema
    folder.mkdir()
    shutil.copy(draft, folder)
    (folder / "secret.key").write_text(f"{key}\n")
    (folder / "known.json").write_text(json.dumps(known, indent=1) + "\n")


with TemporaryDirectory() as scratch:
    asyncio.run(keep(Path(scratch) / "eem.db"))
