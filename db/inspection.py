"""Looks at a database without making, migrating or changing it. Faults raise `SetupError`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sqlalchemy import URL
from sqlalchemy.ext.asyncio import AsyncConnection

from db import keyring, schema
from db.connection import create_engine
from db.database import opening


@asynccontextmanager
async def _reading(url: URL) -> AsyncIterator[AsyncConnection]:
    with opening(url):
        engine = create_engine(url)
        try:
            async with engine.connect() as connection:
                yield await connection.execution_options(read_only=True)
        finally:
            await engine.dispose()


def file_of(url: URL) -> Path | None:
    """None for a server."""
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


async def revision(url: URL) -> str | None:
    """Of its schema. None if there is no database yet, or an empty one."""
    with opening(url):
        if (file := file_of(url)) and not file.exists():
            return None
    async with _reading(url) as connection:
        found = await connection.run_sync(schema.revision)
    if found and found not in schema.revisions():
        raise schema.unknown(f"schema {found}")
    return found


async def opens_with(url: URL, secret: str) -> bool:
    async with _reading(url) as connection:
        return await keyring.opens(connection, secret)


async def is_intact(url: URL) -> bool:
    """A server looks after its own files."""
    if not file_of(url):
        return True
    async with _reading(url) as connection:
        return (await connection.exec_driver_sql("PRAGMA quick_check(1)")).scalar() == "ok"
