"""Opens the database that the settings name, with the operator's key."""

import logging
import os
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import URL

from bot.errors import UserError
from bot.settings import MIN_SECRET_LENGTH, Settings
from db import inspection
from db.connection import parse_url
from db.database import Database, shown
from db.keyring import SecretSource

log = logging.getLogger(__name__)

_FILE = "eem.db"


@asynccontextmanager
async def open_database(settings: Settings, as_it_is: bool = False) -> AsyncIterator[Database]:
    """`as_it_is` leaves an earlier release's schema, which today's queries may not fit."""
    if not settings.database_url:
        data_folder(settings)
    revision = await inspection.revision(url(settings)) if as_it_is else None
    database = await Database.open(url(settings), *keys(settings), revision)
    try:
        yield database
    finally:
        await database.close()


def database_exists(settings: Settings) -> bool:
    return bool(settings.database_url) or (settings.data_dir / _FILE).is_file()


async def require_database(settings: Settings) -> None:
    """For a command that would seem to succeed on a new, empty one."""
    if await inspection.revision(where := url(settings)) is None:
        raise UserError(
            f"There is no database at {shown(where)} yet. Check EEM_DATA_DIR and EEM_DATABASE_URL."
        )


def url(settings: Settings) -> URL:
    if settings.database_url:
        return parse_url(settings.database_url.get_secret_value())
    return parse_url(URL.create("sqlite", database=str(settings.data_dir / _FILE)))


def data_folder(settings: Settings) -> Path:
    """It is made if need be."""
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"EEM_DATA_DIR: cannot use {settings.data_dir} ({error.strerror})."
        ) from None
    return settings.data_dir


def keys(settings: Settings) -> tuple[SecretSource, str | None]:
    """The operator's key and the previous one, as `Database.open` takes them."""
    previous = settings.previous_secret_key
    return partial(operator_key, settings), previous.get_secret_value() if previous else None


def operator_key(settings: Settings, database_is_new: bool = False) -> str:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    path = settings.secret_key_file
    try:
        if database_is_new and not path.exists() and write_key(path):
            log.warning("Made the key %s. Back it up apart from the data, which needs it.", path)
        key = read_key(path)
    except OSError as error:
        lost = "" if database_is_new else " Without it the data cannot be read."
        raise UserError(
            f"Cannot use the database's key file {path} ({error.strerror}). Point "
            f"EEM_SECRET_KEY_FILE at the right file, or give the key as EEM_SECRET_KEY.{lost}"
        ) from None
    if key_is_with_the_data(settings):
        log.warning("The key is inside EEM_DATA_DIR. Move it, and set EEM_SECRET_KEY_FILE.")
    return key


def key_is_with_the_data(settings: Settings) -> bool:
    return settings.secret_key_file.resolve().is_relative_to(settings.data_dir.resolve())


def read_key(path: Path) -> str:
    key = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(key) < MIN_SECRET_LENGTH:
        raise UserError(
            f"EEM_SECRET_KEY_FILE: {path} holds no key of {MIN_SECRET_LENGTH} characters."
        )
    return key


def write_key(path: Path, key: str | None = None) -> bool:
    """A new key, unless one is given. False if the file is there already."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent) as draft:
        draft.write(f"{key or secrets.token_urlsafe(32)}\n")
        draft.flush()
        os.fsync(draft.fileno())
        try:
            # A link appears whole or not at all, and never replaces another process's key.
            path.hardlink_to(draft.name)
        except FileExistsError:
            return False
    _sync_names(path.parent)
    return True


def _sync_names(folder: Path) -> None:
    """Or a power cut could lose a new key's file after the database has begun to need it."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
