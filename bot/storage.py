"""Opens the database that the settings name, with the operator's key."""

import logging
import os
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import URL

from bot.errors import UserError
from bot.settings import MIN_SECRET_LENGTH, Settings
from db.database import Database

log = logging.getLogger(__name__)

_FILE = "eem.db"


@asynccontextmanager
async def open_database(settings: Settings) -> AsyncIterator[Database]:
    previous = settings.previous_secret_key
    database = await Database.open(
        _url(settings),
        partial(_operator_key, settings),
        previous.get_secret_value() if previous else None,
    )
    try:
        yield database
    finally:
        await database.close()


def database_exists(settings: Settings) -> bool:
    return bool(settings.database_url) or (settings.data_dir / _FILE).is_file()


def _url(settings: Settings) -> str | URL:
    if settings.database_url:
        return settings.database_url.get_secret_value()
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"EEM_DATA_DIR: cannot use {settings.data_dir} ({error.strerror})."
        ) from None
    return URL.create("sqlite", database=str(settings.data_dir / _FILE))


def _operator_key(settings: Settings, database_is_new: bool) -> str:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    path = settings.secret_key_file
    try:
        if database_is_new and not path.exists():
            _make_key(path)
        key = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise UserError(
            f"Cannot use the database's key file {path} ({error.strerror}). Point "
            "EEM_SECRET_KEY_FILE at the right file, or give the key as EEM_SECRET_KEY."
        ) from None
    if len(key) < MIN_SECRET_LENGTH:
        raise UserError(
            f"EEM_SECRET_KEY_FILE: {path} holds no key of {MIN_SECRET_LENGTH} characters."
        )
    if path.resolve().is_relative_to(settings.data_dir.resolve()):
        log.warning("The key is inside EEM_DATA_DIR. Move it, and set EEM_SECRET_KEY_FILE.")
    return key


def _make_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A link appears whole or not at all, and never replaces a key that another process just made.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_urlsafe(32) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        path.hardlink_to(draft.name)
        log.warning("Made the key %s. Back it up apart from the data, which needs it.", path)
