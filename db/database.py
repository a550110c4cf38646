"""Opens the database and hands out transactions."""

import logging
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

import asyncpg
from sqlalchemy import URL, CursorResult, Executable, Table, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from db import keyring, schema
from db.connection import create_engine, parse_url
from db.errors import SetupError, UnavailableError
from db.vault import Vault

log = logging.getLogger(__name__)

# asyncpg's errors on connecting, and the system's, pass through SQLAlchemy unwrapped.
_FAULTS = (SQLAlchemyError, sqlite3.Error, asyncpg.PostgresError, asyncpg.InterfaceError, OSError)


@dataclass
class Transaction:
    connection: AsyncConnection
    vault: Vault
    # Set by a query that deletes what a member wrote, so that no copy stays in SQLite's log.
    erased: bool = False

    async def execute(self, statement: Executable) -> CursorResult[Any]:
        return await self.connection.execute(statement)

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

    @classmethod
    async def open(
        cls, url: str | URL, secret: keyring.SecretSource, previous_secret: str | None = None
    ) -> Self:
        """Connect, migrate and unlock, or raise `SetupError`."""
        url = parse_url(url)
        try:
            vault = await _prepare(url, secret, previous_secret)
        # The drivers refuse a URL's unknown options with TypeError or ValueError.
        except (*_FAULTS, TypeError, ValueError, OverflowError) as error:
            raise SetupError(
                f"Cannot open the database {url.set(query={}).render_as_string()} "
                f"({_reason(error)}). Check EEM_DATABASE_URL."
            ) from None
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
                if transaction.erased and connection.dialect.name == "sqlite":
                    await _empty_log(connection)
        except _FAULTS as error:
            raise UnavailableError(_reason(error)) from None


async def _prepare(url: URL, secret: keyring.SecretSource, previous_secret: str | None) -> Vault:
    # SQLite alters a table by dropping and copying it, which must not cascade.
    engine = create_engine(url, foreign_keys=False)
    try:
        async with engine.begin() as connection:
            await connection.run_sync(schema.upgrade)
            return await keyring.unlock(connection, secret, previous_secret)
    finally:
        await engine.dispose()


async def _empty_log(connection: AsyncConnection) -> None:
    # Through the driver, as a checkpoint cannot run inside the transaction SQLAlchemy would begin.
    driver: Any = (await connection.get_raw_connection()).driver_connection
    try:
        await driver.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        log.warning("SQLite's log could not be emptied after an erasure: %s", error)


def _reason(error: Exception) -> str:
    """The driver's first line. Later ones can quote a row."""
    cause = getattr(error, "orig", None) or error
    return str(cause).partition("\n")[0] or type(cause).__name__
