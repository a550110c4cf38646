"""The doctor's look at the database and its key."""

import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from bot import storage
from bot.operations.backups import REPLACED
from bot.operations.rotation import upcoming_key
from bot.platforms.checkup import Finding
from bot.settings import Settings
from db import inspection, schema
from db.backups import DRAFT
from db.database import shown
from db.errors import SetupError
from db.keyring import WRONG_KEY


def others_can_read(path: Path) -> bool:
    return os.name == "posix" and bool(path.stat().st_mode & 0o044)


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())


async def database(settings: Settings) -> AsyncIterator[Finding]:
    url = storage.url(settings)
    for finding in _of_files(settings):
        yield finding
    revision, latest = await inspection.revision(url), schema.revisions()[0]
    if revision is None:
        yield Finding("ok", f"None yet: the first start makes it at {shown(url)}.")
    elif not await inspection.is_intact(url):
        fix = "Move its files away, and run `eem restore` with your latest backup."
        yield Finding("problem", f"{shown(url)} is damaged.", fix)
    elif revision != latest:
        text = f"{shown(url)} has schema {revision}, and the next start brings it to {latest}."
        yield Finding("note", text, "To be able to go back, run `eem backup` first.")
    else:
        yield Finding("ok", f"{shown(url)} has the current schema, {revision}.")


def _of_files(settings: Settings) -> Iterator[Finding]:
    if file := inspection.file_of(storage.url(settings)):
        # Only the data folder is made if it is missing.
        folder = file.parent if settings.database_url else nearest_existing(file.parent)
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            setting = "EEM_DATABASE_URL" if settings.database_url else "EEM_DATA_DIR"
            fix = f"Make it one, or change {setting}."
            yield Finding("problem", f"{folder} is no folder that can be written to.", fix)
    for path in sorted(settings.data_dir.glob(f"{REPLACED}*")):
        text = f"{path} was left by a restore, and /forget cannot reach it."
        yield Finding("note", text, "Delete it once you no longer need to undo that restore.")
    for path in sorted(settings.data_dir.glob(f"{DRAFT}*")):
        text = f"{path} is an unfinished copy of the database, and /forget cannot reach it."
        yield Finding("note", text, "Delete it, unless a backup or a restore is running.")


async def key(settings: Settings) -> AsyncIterator[Finding]:
    url, path = storage.url(settings), settings.secret_key_file
    try:
        is_new = await inspection.revision(url) is None
    except SetupError:  # The database's check has said why.
        return
    if is_new and not settings.secret_key and not path.exists():
        yield Finding("ok", f"None yet: the first start makes it at {path}.")
        return
    current, (_, previous) = storage.operator_key(settings), storage.keys(settings)
    source = "EEM_SECRET_KEY" if settings.secret_key else path
    if is_new or await inspection.opens_with(url, current):
        yield Finding(
            "ok", f"The key is in {source}{'' if is_new else ', and opens the database'}."
        )
        if previous:
            yield Finding("note", "EEM_PREVIOUS_SECRET_KEY is no longer needed.", "Remove it.")
    elif previous and await inspection.opens_with(url, previous):
        yield Finding("note", "The database still has the previous key.", "Run `eem key rotate`.")
    else:
        yield Finding("problem", WRONG_KEY)
    if not settings.secret_key:
        for finding in _of_key_file(settings, path):
            yield finding


def _of_key_file(settings: Settings, path: Path) -> Iterator[Finding]:
    if upcoming_key(path).exists():
        yield Finding("problem", "A rotation was cut off.", "Run `eem key rotate` again.")
    if storage.key_is_with_the_data(settings):
        fix = "Move it out, and set EEM_SECRET_KEY_FILE."
        yield Finding("note", "The key is inside EEM_DATA_DIR, so a copy of that has both.", fix)
    if others_can_read(path):
        yield Finding("note", "Other users can read the key.", f"chmod 600 {path}")
