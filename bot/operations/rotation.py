"""`eem key rotate`. If it is cut off at any point, running it again finishes the job."""

import os
from itertools import count
from pathlib import Path

from bot import storage
from bot.errors import UserError
from bot.settings import Settings
from db import inspection
from db.database import Database
from db.errors import WrongKeyError
from db.keyring import WRONG_KEY


async def rotate(settings: Settings) -> Path | None:
    """Returns the file that keeps the old key, if the key is in a file."""
    await storage.require_database(settings)
    _, previous = storage.keys(settings)
    if previous:
        await _rewrap(settings, storage.operator_key(settings), previous)
        return None
    if settings.secret_key:
        raise UserError(
            "The key is in EEM_SECRET_KEY, which only you can change. Put a new key there and the "
            "old one in EEM_PREVIOUS_SECRET_KEY, then run this again."
        )
    old, path = storage.operator_key(settings), settings.secret_key_file.resolve()
    upcoming = upcoming_key(path)
    try:
        if not upcoming.exists() and not await inspection.opens_with(storage.url(settings), old):
            raise WrongKeyError(WRONG_KEY)
        kept = _keep(path, old)
        storage.write_key(upcoming)
        _give_to_owner_of(path, kept, upcoming)
        await _rewrap(settings, storage.read_key(upcoming), old)
        upcoming.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot replace the key {path} ({error.strerror}). Mend that, and run this again."
        ) from None
    return kept


def upcoming_key(path: Path) -> Path:
    """Holds the new key until the database has it."""
    return path.resolve().with_name(f"{path.resolve().name}.new")


def _give_to_owner_of(original: Path, *files: Path) -> None:
    """After `sudo eem key rotate`, the service's own user must still be able to read its key."""
    owner = original.stat()
    for file in files:
        if file.stat().st_uid != owner.st_uid:
            os.chown(file, owner.st_uid, owner.st_gid)


def _keep(path: Path, key: str) -> Path:
    names = (path.with_name(f"{path.name}.old-{n}") for n in count(1))
    return next(n for n in names if storage.write_key(n, key) or storage.read_key(n) == key)


async def _rewrap(settings: Settings, new: str, old: str) -> None:
    url = storage.url(settings)
    # At its own schema, as an earlier release may be running on it.
    database = await Database.open(url, lambda _: new, old, await inspection.revision(url))
    try:
        async with database.transaction() as tx:
            tx.erased = True  # What the old key opens must not stay in SQLite's files.
    finally:
        await database.close()
