import os
from pathlib import Path

import pytest
from sqlalchemy import delete

from bot.errors import UserError
from bot.operations.backups import back_up, restore
from bot.operations.rotation import rotate
from bot.settings import load_settings
from bot.storage import open_database, write_key
from db import tables
from db.errors import SetupError, WrongKeyError
from tests.cli.conftest import eem
from tests.conftest import SECRET
from tests.harness import running
from tests.operations.conftest import settings_for, sqlite_only


async def opens(settings) -> bool:
    try:
        async with open_database(settings):
            return True
    except WrongKeyError:
        return False


@pytest.mark.skipif(os.getuid() != 0, reason="Only root can give a file away.")
async def test_a_key_rotated_by_root_stays_its_owners(tmp_path):
    settings = settings_for(f"sqlite:///{tmp_path}/eem.db", secret_key=None)
    assert await opens(settings)
    os.chown(settings.secret_key_file, 1234, 1234)
    kept = await rotate(settings)
    assert kept.stat().st_uid == settings.secret_key_file.stat().st_uid == 1234


async def test_a_rotation_beside_the_running_bot(database_url, tmp_path):
    settings = settings_for(database_url, secret_key=None)
    async with open_database(settings) as database, running(database) as world:
        await world.command("/optin")
        await world.say("before")
        await back_up(settings, backup := Path("old.backup"))
        [wrapped] = await world.rows(tables.keyring)
        old = (await rotate(settings)).read_text().strip()
        assert not any(wrapped.encryption_key in f.read_bytes() for f in tmp_path.glob("eem.db*"))
        await world.say("after")
    assert settings.secret_key_file.stat().st_mode & 0o077 == 0
    assert not await opens(settings_for(database_url, secret_key=old))
    async with open_database(settings) as database, running(database) as world:
        assert await world.stored_texts() == ["before", "after"]
    both = settings_for(database_url, secret_key=None, previous_secret_key=old)
    assert (await restore(both, backup, world.now)).turns == 1
    assert await opens(settings)


async def test_a_rotation_that_was_cut_off_is_finished_by_the_next(monkeypatch):
    def fail(*_):
        raise OSError(5, "Input/output error")

    settings = load_settings()
    assert await opens(settings)
    with monkeypatch.context() as patch, pytest.raises(UserError, match="run this again"):
        patch.setattr(Path, "replace", fail)
        await rotate(settings)
    assert not await opens(settings)
    await rotate(settings)
    assert await opens(settings)
    files = sorted(path.name for path in settings.secret_key_file.parent.iterdir())
    assert files == ["secret.key", "secret.key.old-1"]


@sqlite_only
async def test_a_key_in_the_environment_is_rotated_from_the_previous_one(database, database_url):
    with pytest.raises(UserError, match="EEM_PREVIOUS_SECRET_KEY"):
        await rotate(settings_for(database_url))
    await rotate(settings_for(database_url, secret_key="n" * 16, previous_secret_key=SECRET))
    assert await opens(settings_for(database_url, secret_key="n" * 16))


@pytest.mark.skipif(os.name != "posix", reason="Only POSIX can sync a folder.")
def test_a_new_keys_name_is_on_the_disk_before_it_is_used(tmp_path, monkeypatch):
    key, synced = tmp_path / "secret.key", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, key.exists())))
    write_key(key)
    assert synced == [(key.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


async def test_a_lost_or_wrong_key_stops_a_start_and_is_not_replaced():
    settings = load_settings()
    assert await opens(settings)
    key, file = settings.secret_key_file, settings.data_dir / "eem.db"
    before = file.read_bytes()
    key.write_text("some other key of enough length")
    with pytest.raises(WrongKeyError):
        await rotate(settings)
    wrong = eem("chat", lines="hello\n")
    key.unlink()
    lost = eem("chat", lines="hello\n")
    for result, reason in ((wrong, "made with another key"), (lost, "No such file")):
        [message] = result.stderr.splitlines()
        assert (result.returncode, result.stdout) == (1, "") and reason in message
    assert file.read_bytes() == before and list(key.parent.iterdir()) == []


@sqlite_only
async def test_data_whose_table_of_keys_is_gone_gets_no_new_keys(world, settings):
    await world.say("hello")
    async with world.database.transaction() as tx:
        await tx.execute(delete(tables.keyring))
    with pytest.raises(SetupError, match="lost its table of keys"):
        await opens(settings)
