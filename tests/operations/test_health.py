import asyncio
import os
from time import time

import pytest
from sqlalchemy import text

from bot import health
from bot.errors import UserError
from bot.operations import pulse
from bot.platforms.base import Edit, NotRecordedError, Reaction
from bot.settings import Settings
from tests.harness import ANN, GROUP
from tests.platforms.process import eem_run
from tests.platforms.telegram_server import TelegramServer
from tests.platforms.waiting import eventually


async def rename(world, old, new):
    async with world.database.transaction() as tx:
        await tx.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))


async def works(world) -> bool:
    return (await health.check(world.database, dict))["database"]


@pytest.mark.parametrize("mended_by", ["an event", "time"])
async def test_only_a_stored_write_shows_that_writing_works_again(world, mended_by, monkeypatch):
    world.expected_errors = ("The database failed",)
    await rename(world, "receipts", "gone")
    with pytest.raises(NotRecordedError):
        await world.post("hello")
    await world.core.on_edit(Edit(GROUP, 404, "only reads"))
    await world.core.on_reaction(Reaction(GROUP, 404, ANN, "👍"))
    assert not await works(world)
    if mended_by == "time":
        monkeypatch.setattr(health, "_FAULT_SECONDS", 0)
        assert not await works(world)
    await rename(world, "gone", "receipts")
    if mended_by == "an event":
        assert not await works(world)
        await world.command("/help")
    assert await works(world)


async def test_the_pulse_needs_no_web_pages_and_ends_with_the_bot(tmp_path):
    settings = Settings(_env_file=None)
    async with (
        TelegramServer().listening() as server,
        eem_run(tmp_path, server, EEM_WEB="false") as eem,
    ):
        await eventually(pulse.file_of(settings).exists, 120)
        parts = await asyncio.to_thread(pulse.read, settings)
        assert parts.keys() == {"database", "model", "telegram"}
        eem.process.terminate()
        assert await eem.ended() == 0
    with pytest.raises(UserError, match="No `eem run`"):
        pulse.read(settings)


@pytest.mark.parametrize(
    ("content", "age", "healthy"),
    [('{"model": true}', 0, True), ('{"model": false}', 0, False), ('{"model": true}', 61, False)],
)
def test_the_probe_passes_only_a_fresh_pulse_of_working_parts(content, age, healthy):
    path = pulse.file_of(Settings(_env_file=None))
    path.parent.mkdir()
    path.write_text(content)
    os.utime(path, (time() - age,) * 2)
    with pytest.raises(SystemExit) as ended:
        pulse.main()
    assert (not ended.value.code) == healthy
