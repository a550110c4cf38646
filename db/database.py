"""Opens the database and hands out transactions."""

import logging
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any, Self

import asyncpg
from sqlalchemy import URL, CursorResult, Executable, Table, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from db import keyring, schema
from db.connection import create_engine, parse_url
from db.errors import CannotOpenError, UnavailableError
from db.vault import Vault

log = logging.getLogger(__name__)

# asyncpg's errors on connecting, and the system's, pass through SQLAlchemy unwrapped.
_FAULTS = (SQLAlchemyError, sqlite3.Error, asyncpg.PostgresError, asyncpg.InterfaceError, OSError)
# No message is recorded while an attempt to empty SQLite's log waits for a reader.
_LOG_WAIT_MILLISECONDS = 100
_LOG_RETRY_SECONDS = 2


@dataclass
class Transaction:
    connection: AsyncConnection
    vault: Vault
    # Set by a query that deletes what a member wrote, so that no copy stays in SQLite's log.
    erased: bool = False
    wrote: bool = False

    async def execute(self, statement: Executable) -> CursorResult[Any]:
        result = await self.connection.execute(statement)
        self.wrote |= statement.is_dml and result.rowcount > 0
        return result

    async def lock(self, key: bytes) -> None:
        """Wait for other transactions that lock this key. SQLite has one writer anyway."""
        if self.connection.dialect.name == "postgresql":
            number = int.from_bytes(key[:8], signed=True)
            await self.execute(select(func.pg_advisory_xact_lock(number)))

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An insert that takes ON CONFLICT."""
        is_sqlite = self.connection.dialect.name == "sqlite"
        return sqlite.insert(table) if is_sqlite else postgresql.insert(table)

    async def insert_new(self, table: Table, **values: object) -> bool:
        """Insert a row unless it is there already, and say whether it was new."""
        statement = self.insert(table).values(values).on_conflict_do_nothing()
        result = await self.execute(statement.returning(*table.primary_key))
        return result.first() is not None


class Database:
    def __init__(self, engine: AsyncEngine, vault: Vault) -> None:
        self.engine = engine
        self.vault = vault
        # By `time.monotonic`, when a write last failed, unless one has been stored since.
        self.refused_at: float | None = None
        # Set while SQLite's log may hold something erased.
        self._empty_log_at: float | None = None

    @classmethod
    async def open(
        cls,
        url: str | URL,
        secret: keyring.SecretSource,
        previous_secret: str | None = None,
        revision: str | None = None,
    ) -> Self:
        """Connect, migrate to `revision` or the latest, and unlock, or raise `SetupError`."""
        url = parse_url(url)
        with opening(url):
            vault = await _prepare(url, secret, previous_secret, revision)
        return cls(create_engine(url), vault)

    async def close(self) -> None:
        await self.engine.dispose()

    @asynccontextmanager
    async def transaction(self, read_only: bool = False) -> AsyncIterator[Transaction]:
        """Commits when the block ends. Keep it short, and never open one inside another."""
        try:
            async with self.engine.connect() as connection:
                await connection.execution_options(read_only=read_only)
                transaction = Transaction(connection, self.vault)
                async with connection.begin():
                    yield transaction
                if transaction.wrote:
                    self.refused_at = None
                if connection.dialect.name == "sqlite":
                    await self._tend_log(connection, transaction.erased)
        except _FAULTS as error:
            if not read_only:
                self.refused_at = monotonic()
            raise UnavailableError(_reason(error)) from None

    async def _tend_log(self, connection: AsyncConnection, erased: bool) -> None:
        """A long reader, such as a backup, keeps the log in use. Later transactions try again."""
        if erased and self._empty_log_at is None:
            self._empty_log_at = monotonic()
        if self._empty_log_at is not None and self._empty_log_at <= monotonic():
            emptied = await _empty_log(connection)
            self._empty_log_at = None if emptied else monotonic() + _LOG_RETRY_SECONDS


@contextmanager
def opening(url: URL) -> Iterator[None]:
    """Turns a failure to connect or read into `SetupError`."""
    try:
        yield
    # The drivers refuse a URL's unknown options with TypeError or ValueError.
    except (*_FAULTS, TypeError, ValueError, OverflowError) as error:
        raise CannotOpenError(shown(url), _reason(error)) from None


def shown(url: URL) -> str:
    """Without a password, which can also be among the options."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return url.set(drivername="postgresql", query={}).render_as_string()


async def driver_of(connection: AsyncConnection) -> Any:
    """For what cannot run inside the transaction that SQLAlchemy would begin."""
    return (await connection.get_raw_connection()).driver_connection


async def _prepare(
    url: URL, secret: keyring.SecretSource, previous_secret: str | None, revision: str | None
) -> Vault:
    # SQLite alters a table by dropping and copying it, which must not cascade.
    engine = create_engine(url, foreign_keys=False)
    try:
        async with engine.begin() as connection:
            await connection.run_sync(schema.upgrade, revision)
            return await keyring.unlock(connection, secret, previous_secret)
    finally:
        await engine.dispose()


async def _empty_log(connection: AsyncConnection) -> bool:
    driver = await driver_of(connection)
    [[usual]] = await driver.execute_fetchall("PRAGMA busy_timeout")
    try:
        await driver.execute_fetchall(f"PRAGMA busy_timeout={_LOG_WAIT_MILLISECONDS}")
        [[busy, *_]] = await driver.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        log.warning("SQLite's log could not be emptied after an erasure: %s", error)
        return False
    finally:
        await driver.execute_fetchall(f"PRAGMA busy_timeout={usual}")
    return not busy


def _reason(error: Exception) -> str:
    """The driver's first line. Later ones can quote a row."""
    cause = getattr(error, "orig", None) or error
    return str(cause).partition("\n")[0] or type(cause).__name__
