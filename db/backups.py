"""A backup: one SQLite file, encrypted as the database is, with a checksum in its header."""

import os
import secrets
import sqlite3
import zlib
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL

from db import copying, schema
from db.database import Database
from db.errors import BackupError, CannotOpenError, UnavailableError, WrongKeyError
from db.keyring import SecretSource

# SQLite leaves two numbers in its header to the application: sqlite.org/fileformat.html
_HEADER_BYTES = 100
_USER_VERSION, _APPLICATION_ID = slice(60, 64), slice(68, 72)
_IS_BACKUP = b"EEMb"
# Starts the name of a folder with a copy in the making, which a kill leaves behind.
DRAFT = ".eem-draft-"


async def write(database: Database, path: Path) -> None:
    """At the database's own schema. `path` is made or replaced only once it is whole."""
    with _failing_as(f"Cannot back up to {path}"), _draft_in(path.parent) as draft:
        async with database.transaction(read_only=True) as tx:
            revision = await tx.connection.run_sync(schema.revision)
        copy = await Database.open(_url(draft), lambda _: secrets.token_urlsafe(), None, revision)
        try:
            await copying.copy(database, copy)
        finally:
            await copy.close()
        with closing(sqlite3.connect(draft)) as file:
            _check(file)
            # Without a log beside it, it can be read where nothing can be written.
            file.execute("PRAGMA journal_mode=DELETE")
        _sign(draft)
        draft.replace(path)


@asynccontextmanager
async def unpacked(
    path: Path, folder: Path, secret: SecretSource, previous_secret: str | None
) -> AsyncIterator[Database]:
    """A copy in `folder` of a backup or an SQLite database, at today's schema and key."""
    with _failing_as(f"Cannot restore {path}"), _draft_in(folder) as draft:
        _unpack(path, draft)
        try:
            copy = await Database.open(_url(draft), secret, previous_secret)
        except WrongKeyError:
            raise BackupError(
                f"{path} was made with another key. Give that one as EEM_PREVIOUS_SECRET_KEY."
            ) from None
        try:
            yield copy
        finally:
            await copy.close()


def is_backup(path: Path) -> bool:
    with _failing_as(f"Cannot read {path}"):
        return path.is_file() and _header(path)[_APPLICATION_ID] == _IS_BACKUP


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BackupError(f"{what} ({error.strerror}).") from None
    except CannotOpenError as error:  # A draft, which no setting names.
        raise BackupError(f"{what} ({error.reason}).") from None
    except (sqlite3.Error, UnavailableError) as error:
        raise BackupError(f"{what} ({error}).") from None


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix=DRAFT, dir=folder) as scratch:
        draft = Path(scratch) / "eem.db"
        draft.touch(mode=0o600)
        yield draft


def _url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


def _unpack(path: Path, draft: Path) -> None:
    no_backup = BackupError(f"{path} is no EEM backup. `eem backup FILE` makes one.")
    header = _header(path)
    if not header.startswith(b"SQLite format 3\0"):
        raise no_backup
    if is_backup(path) and header[_USER_VERSION] != _checksum(path):
        raise BackupError(f"{path} is damaged, cut short or edited. Use another backup.")
    with closing(sqlite3.connect(draft)) as copy:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as file:
            file.backup(copy)
        _check(copy)
        tables = {name for [name] in copy.execute("SELECT name FROM sqlite_master")}
        if not {"alembic_version", "keyring"} <= tables:
            raise no_backup
        found = {name for [name] in copy.execute("SELECT version_num FROM alembic_version")}
        if not found & set(schema.revisions()):
            raise BackupError(f"{path} was made by a newer EEM. Upgrade EEM to restore it.")
        copy.executescript("PRAGMA application_id=0; PRAGMA user_version=0")


def _check(file: sqlite3.Connection) -> None:
    if file.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("the database is damaged")


def _checksum(path: Path) -> bytes:
    total = 0
    with path.open("rb") as file:
        file.seek(_HEADER_BYTES)
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total.to_bytes(4)


def _sign(path: Path) -> None:
    fields = ((_USER_VERSION, _checksum(path)), (_APPLICATION_ID, _IS_BACKUP))
    with path.open("r+b", buffering=0) as file:
        for field, value in fields:
            file.seek(field.start)
            file.write(value)
        os.fsync(file.fileno())
