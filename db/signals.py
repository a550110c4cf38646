"""Encrypted notes to every process on a PostgreSQL database. No table holds them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import func, select

from db.database import Database, Transaction, driver_of
from db.errors import UnavailableError

_CHANNEL = "eem"
_PING_SECONDS = 10


async def send(tx: Transaction, signal: str) -> None:
    await tx.execute(select(func.pg_notify(_CHANNEL, tx.vault.seal(signal).hex())))


async def listen(
    database: Database, on_listening: Callable[[], None], on_signal: Callable[[str], None]
) -> None:
    """Runs until the connection is lost, and then raises `UnavailableError`."""

    def deliver(_connection: object, _pid: int, _channel: str, payload: str) -> None:
        on_signal(database.vault.unseal(bytes.fromhex(payload)))

    try:
        async with database.engine.connect() as connection:
            # Through the driver, as notifications arrive only outside a transaction.
            driver = await driver_of(connection)
            try:
                closed = asyncio.Event()
                driver.add_termination_listener(lambda _: closed.set())
                await driver.add_listener(_CHANNEL, deliver)
                on_listening()
                while True:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(closed.wait(), _PING_SECONDS)
                    await driver.execute("SELECT 1", timeout=_PING_SECONDS)
            finally:
                await connection.invalidate()  # Or the pool would hand it out, still listening.
    except Exception as error:
        raise UnavailableError(type(error).__name__) from None
