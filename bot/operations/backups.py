"""`eem backup` and `eem restore`."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from bot import storage
from bot.errors import UserError
from bot.settings import Settings
from db import backups, copying, counts, withdrawals
from db.database import Database
from db.errors import SetupError
from db.withdrawals import Repeated

REPLACED = "before-restore-"


@dataclass(frozen=True)
class Restored:
    turns: int
    triplets: int
    # Members who have used /forget or /optout since the backup, and so were left out.
    members_erased: int
    versions_deleted: tuple[str, ...]
    # A backup of what was there, unless that was empty.
    replaced: str | None


async def back_up(settings: Settings, path: Path, force: bool = False) -> None:
    await storage.require_database(settings)
    _check_name(path, force)
    async with storage.open_database(settings, as_it_is=True) as database:
        await backups.write(database, path)


def _check_name(path: Path, force: bool) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file, such as {path / 'eem.backup'}.")
    if path.exists() and not force:
        raise UserError(f"{path} exists. Choose another name, or replace it with --force.")
    if path.exists() and not backups.is_backup(path):
        raise UserError(f"{path} is no backup, and --force replaces nothing else.")


async def restore(settings: Settings, path: Path, now: datetime, force: bool = False) -> Restored:
    folder = storage.data_folder(settings)
    async with backups.unpacked(path, folder, *storage.keys(settings)) as older:
        repeated, kept = Repeated(), None
        # Not yet migrated, so that a refusal changes nothing.
        async with _target(settings, as_it_is=True) as present:
            related = present.vault.digest("probe") == older.vault.digest("probe")
            async with present.transaction(read_only=True) as tx:
                holds_data = await copying.holds_data(tx)
            if holds_data and not (related or force):
                raise UserError(
                    "The database holds data, and this backup is of another, so its members' "
                    "opt-outs cannot be carried over. To replace it all the same, use --force."
                )
            if holds_data:
                await backups.write(present, name := _unused_name(folder, now))
                kept = str(name)
        async with _target(settings) as present:
            if holds_data and related:
                repeated = await _carry_withdrawals(present, older, now)
            await copying.copy(older, present)
        async with older.transaction(read_only=True) as tx:
            turns, triplets = await counts.turns_and_triplets(tx)
    return Restored(turns, triplets, repeated.members, repeated.versions, kept)


@asynccontextmanager
async def _target(settings: Settings, as_it_is: bool = False) -> AsyncIterator[Database]:
    async with AsyncExitStack() as stack:
        try:
            database = await stack.enter_async_context(storage.open_database(settings, as_it_is))
        except SetupError as error:
            raise UserError(
                f"{error}\nIf the database is past saving, move its files away or name an empty "
                "one, and restore again. Members' later /forget and /optout are then lost with it."
            ) from None
        await copying.take_alone(database)
        yield database


async def _carry_withdrawals(present: Database, older: Database, now: datetime) -> Repeated:
    async with present.transaction(read_only=True) as tx:
        since = await withdrawals.read(tx)
    async with older.transaction() as tx:
        return await withdrawals.repeat(tx, since, now)


def _unused_name(folder: Path, now: datetime) -> Path:
    names = (folder / f"{REPLACED}{now:%Y-%m-%d}-{n}.backup" for n in count(1))
    return next(name for name in names if not name.exists())
