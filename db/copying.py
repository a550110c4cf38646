"""Makes one database the same as another, keys included, whichever kind each is."""

import asyncio
import sqlite3
from collections.abc import Sequence
from time import monotonic

from sqlalchemy import JSON, MetaData, Row, Table, delete, exists, func, insert, select, text

from db.database import Database, Transaction, driver_of
from db.errors import BackupError
from db.study_tables import metadata  # With the tables of both modules.
from db.tables import erasure_key, keyring

_ROWS_AT_ONCE = 2000
# A connection that was just closed can be listed a moment longer.
_ALONE_SECONDS = 2
_IN_USE = "The database is in use. Stop `eem run` and every other program that has it open."
_OTHER_SESSIONS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = "
    "session_user AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
)


def _is_sqlite(database: Database) -> bool:
    return database.engine.dialect.name == "sqlite"


async def _tables(tx: Transaction) -> dict[str, Table]:
    """Ours, parents first, as this database has them: its schema may be an earlier release's."""
    found = MetaData()
    await tx.connection.run_sync(found.reflect, only=lambda name, _: name in metadata.tables)
    return {table.name: table for table in found.sorted_tables}


async def holds_data(tx: Transaction) -> bool:
    keys = keyring.name, erasure_key.name
    tables = [table for name, table in (await _tables(tx)).items() if name not in keys]
    return any((await tx.execute(select(*(exists(table.select()) for table in tables)))).one())


async def take_alone(database: Database) -> None:
    """Refuse if another process has it open: that one would go on with the keys that it has."""
    if _is_sqlite(database):
        async with database.engine.connect() as connection:
            driver = await driver_of(connection)
            # In this mode the lock is kept until the connection closes.
            await driver.executescript(
                f"PRAGMA busy_timeout={_ALONE_SECONDS * 1000}; PRAGMA locking_mode=EXCLUSIVE"
            )
            try:
                await driver.executescript("BEGIN EXCLUSIVE; COMMIT")
            except sqlite3.OperationalError:
                raise BackupError(_IN_USE) from None
        return
    deadline = monotonic() + _ALONE_SECONDS
    while monotonic() < deadline:
        async with database.transaction(read_only=True) as tx:
            if not (await tx.execute(_OTHER_SESSIONS)).scalar():
                return
        await asyncio.sleep(0.1)
    raise BackupError(_IN_USE)


async def copy(source: Database, target: Database) -> None:
    """As `source` was at one moment, and all or nothing. Open `target` anew to use it.

    Both have one schema, which is today's if `target` is PostgreSQL.
    """
    if _is_sqlite(source) and _is_sqlite(target):
        async with source.engine.connect() as reader, target.engine.connect() as writer:
            await (await driver_of(reader)).backup(await driver_of(writer))
        return
    async with source.transaction(read_only=True) as reading, target.transaction() as writing:
        if not _is_sqlite(source):
            await reading.execute(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
        await (_to_sqlite if _is_sqlite(target) else _to_postgresql)(reading, writing)


async def _to_sqlite(reading: Transaction, writing: Transaction) -> None:
    originals, copies = await _tables(reading), await _tables(writing)
    for table in reversed(copies.values()):
        await writing.execute(delete(table))
    for name, table in copies.items():
        columns = (originals[name].c[column.name] for column in table.c)
        rows = await reading.connection.stream(select(*columns))
        async for some in rows.partitions(_ROWS_AT_ONCE):
            await _insert(writing, table, some)


async def _to_postgresql(reading: Transaction, writing: Transaction) -> None:
    await _empty_postgresql(writing)
    for table in metadata.sorted_tables:
        rows = await reading.connection.stream(select(table))
        async for some in rows.partitions(_ROWS_AT_ONCE):
            await _load(writing, table, some)
        await _settle(writing, table)


async def _empty_postgresql(tx: Transaction) -> None:
    await tx.execute(text(f"TRUNCATE {', '.join(metadata.tables)}"))
    # A process that starts from here on waits for the new keys.
    if (await tx.execute(_OTHER_SESSIONS)).scalar():
        raise BackupError(_IN_USE)


async def _insert(tx: Transaction, table: Table, rows: Sequence[Row]) -> None:
    names = table.c.keys()
    await tx.connection.execute(insert(table), [dict(zip(names, r, strict=True)) for r in rows])


async def _load(tx: Transaction, table: Table, rows: Sequence[Row]) -> None:
    """PostgreSQL's COPY, which SQLAlchemy does not offer. It cannot encode JSON by itself."""
    if any(isinstance(column.type, JSON) for column in table.c):
        await _insert(tx, table, rows)
        return
    driver = await driver_of(tx.connection)
    await driver.copy_records_to_table(table.name, records=map(tuple, rows), columns=table.c.keys())


async def _settle(tx: Transaction, table: Table) -> None:
    """Have PostgreSQL plan for the rows that it was given, and number new ones after them."""
    await tx.execute(text(f"ANALYZE {table.name}"))
    if (serial := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        # Never back, as a rollback would not undo that.
        last = func.greatest(func.max(serial), func.nextval(sequence))
        await tx.execute(select(func.setval(sequence, last)))
