# ruff: noqa: ASYNC240
import asyncio
import resource
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from sqlalchemy import text

from bot.errors import UserError
from bot.operations.backups import back_up, restore
from bot.operations.rotation import rotate
from bot.storage import open_database
from db import copying, inspection, members, tables
from db.database import Database
from db.errors import BackupError
from tests.conftest import SECRET
from tests.db.lived_in import DI, contents, live_in
from tests.db.test_released import RELEASES
from tests.harness import running
from tests.operations.conftest import settings_for, sqlite_only

NOW = datetime(2027, 1, 5, tzinfo=UTC)
BACKUP = Path("monday ?#%.backup")


async def stored(settings) -> dict:
    async with open_database(settings) as database:
        return await contents(database)


async def test_every_row_moves_to_the_other_kind_of_database_and_back(database_url, tmp_path):
    first, second, third = map(settings_for, ("sqlite:///1.db", database_url, "sqlite:///3.db"))
    async with open_database(first) as database, running(database) as world:
        await live_in(world)
        await world.command("/forget", DI)
    before = await stored(first)
    assert all(before.values())
    for source, target in ((first, second), (second, third)):
        await back_up(source, BACKUP, force=True)
        assert (await restore(target, BACKUP, NOW)).replaced is None
        assert await stored(target) == before
    assert BACKUP.stat().st_mode & 0o077 == 0
    assert list(tmp_path.rglob(".eem-draft*")) == []

    async with open_database(second) as database, running(database) as world:
        world.ids = iter(range(10**10, 10**11))
        assert "context=2" in await world.ask("after the move")
        assert "Blocked" in await world.moderate("/block more")
        assert len(await world.rows(tables.turns)) == len(before["turns"]) + 1


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
async def test_an_earlier_releases_database_is_restored(release, database_url, tmp_path):
    key = (release / "secret.key").read_text().strip()
    Path("old.db").write_bytes((release / "eem.db").read_bytes())
    await restore(target := settings_for(database_url, secret_key=key), Path("old.db"), NOW)
    restored, opened = (
        await stored(target),
        await stored(settings_for("sqlite:///old.db", secret_key=key)),
    )
    # An upgrade makes that key at random.
    assert {**restored, "erasure_key": None} == {**opened, "erasure_key": None}


async def test_an_earlier_releases_database_is_not_migrated_under_it(database_url, settings):
    earlier = await Database.open(database_url, lambda _: SECRET, revision="0003")
    async with earlier.transaction() as tx:
        await tx.execute(text("INSERT INTO opt_outs VALUES (:x, :x)").bindparams(x=b"x"))
        await tx.insert_new(tables.receipts, key=b"k", at=NOW)
    await back_up(settings, BACKUP)
    await rotate(settings_for(database_url, previous_secret_key="k" * 16))
    await earlier.close()
    async with open_database(other := settings_for("sqlite:///other.db")):
        await back_up(other, unrelated := Path("other.backup"))
    with pytest.raises(UserError, match="--force"):
        await restore(settings, unrelated, NOW)
    assert await inspection.revision(database_url) == "0003"
    with closing(sqlite3.connect(BACKUP)) as file:
        assert file.execute("SELECT * FROM alembic_version").fetchall() == [("0003",)]
    await restore(settings, BACKUP, NOW)
    assert [row["at"] for row in (await stored(settings))["opt_outs"]] == [NOW]


async def test_a_backup_made_amid_writes_is_of_one_moment(world, settings):
    async def write_in_pairs():
        for n in range(10**6):
            async with world.database.transaction() as tx:
                await members.note_opt_out(tx, b"%d" % n, b"", NOW)
                await tx.insert_new(tables.receipts, key=b"%d" % n, at=NOW)

    writing = asyncio.create_task(write_in_pairs())
    await back_up(settings, BACKUP)
    writing.cancel()
    await asyncio.wait([writing])
    await restore(copy := settings_for("sqlite:///copy.db"), BACKUP, NOW)
    rows = await stored(copy)
    assert len(rows["opt_outs"]) == len(rows["receipts"]) > 0


async def test_a_restore_waits_for_the_bot_to_stop_and_can_be_undone(world, settings, monkeypatch):
    await world.say("before")
    await back_up(settings, BACKUP)
    await world.say("after")
    with monkeypatch.context() as patch, pytest.raises(BackupError, match="Stop `eem run`"):
        patch.setattr(copying, "_ALONE_SECONDS", 0)
        await restore(settings, BACKUP, NOW)
    latest = await contents(world.database)
    await world.database.close()
    done = await restore(settings, BACKUP, NOW)
    assert done.turns == len((await stored(settings))["turns"]) == 1
    assert (await restore(settings, Path(done.replaced), NOW)).replaced != done.replaced
    assert await stored(settings) == latest


@sqlite_only
async def test_an_unrelated_database_is_replaced_only_by_force(world, settings):
    async with open_database(other := settings_for("sqlite:///other.db")):
        await back_up(other, BACKUP)
    await world.command("/optout")
    await world.database.close()
    with pytest.raises(UserError, match="--force"):
        await restore(settings, BACKUP, NOW)
    assert (await stored(settings))["opt_outs"]
    assert (await restore(settings, BACKUP, NOW, force=True)).replaced
    assert not (await stored(settings))["opt_outs"]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_a_restore_that_fails_midway_changes_nothing(world, settings):
    await world.say("before")
    await back_up(settings, BACKUP)
    await world.say("after")
    async with world.database.transaction() as tx:
        await tx.execute(text("ALTER TABLE turns ADD CHECK (id > 2) NOT VALID"))
    before = await contents(world.database)
    await world.database.close()
    with pytest.raises(BackupError, match="Cannot restore"):
        await restore(settings, BACKUP, NOW)
    assert await stored(settings) == before
    assert await world.say("and it goes on")


@sqlite_only
async def test_a_bad_backup_is_explained_and_changes_nothing(world, settings):
    await world.command("/optin")
    await world.say("hello")
    await back_up(settings, BACKUP)
    before, whole = await contents(world.database), BACKUP.read_bytes()
    await world.database.close()
    Path("newer").write_bytes(Path("eem.db").read_bytes())
    scripts = {"newer": "UPDATE alembic_version SET version_num = '9'", "else": "CREATE TABLE t(a)"}
    for name, script in scripts.items():
        with closing(sqlite3.connect(name)) as file:
            file.executescript(script)
    sealed = before["turns"][0]["text"]
    files = {
        "empty": b"",
        "cut": whole[: len(whole) // 2],
        "flipped": whole.replace(sealed, sealed[::-1]),
        "torn": Path("eem.db").read_bytes()[:50_000],
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    complaints = {
        "missing": "No such file",
        ".": "Is a directory",
        "empty": "no EEM backup",
        "else": "no EEM backup",
        "cut": "damaged",
        "flipped": "damaged",
        "torn": "malformed",
        "newer": "newer EEM",
    }
    for name, complaint in complaints.items():
        with pytest.raises(BackupError, match=complaint):
            await restore(settings, Path(name), NOW)
    with pytest.raises(BackupError, match="EEM_PREVIOUS_SECRET_KEY"):
        await restore(settings_for("sqlite:///new.db", secret_key="k" * 16), BACKUP, NOW)
    assert await stored(settings) == before
    assert not Path("new.db").exists()


@sqlite_only
async def test_a_backup_overwrites_nothing_by_mistake(database, settings):
    await back_up(settings, BACKUP)
    for path, force, complaint in [
        (BACKUP, False, "exists"),
        (Path("eem.db"), True, "replaces nothing else"),
        (Path(), True, "is a folder"),
        (Path("no/such/folder"), False, "No such file"),
    ]:
        with pytest.raises((UserError, BackupError), match=complaint):
            await back_up(settings, path, force)
    with pytest.raises(UserError, match="no database"):
        await back_up(settings_for("sqlite:///mistyped.db"), Path("empty.backup"))
    assert not Path("mistyped.db").exists()


@sqlite_only
async def test_a_full_disk_leaves_the_last_backup_as_it_was(database, settings, tmp_path):
    await back_up(settings, BACKUP)
    last, usual = BACKUP.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(last) // 2, usual[1]))
    try:
        with pytest.raises(BackupError, match="Cannot back up to"):
            await back_up(settings, BACKUP, force=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert BACKUP.read_bytes() == last and list(tmp_path.glob(".eem-draft*")) == []
