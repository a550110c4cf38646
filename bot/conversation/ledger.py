"""Stores what becomes of a turn. What the database refuses is tried again, out of the way."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import islice

from bot import metrics
from bot.conversation.services import Services
from bot.lifecycle import backoff
from db.database import Transaction
from db.errors import UnavailableError

log = logging.getLogger(__name__)

Write = Callable[[Transaction], Awaitable[None]]

# Together about ten minutes.
_PAUSES = tuple(islice(backoff(0.5, 15), 44))


class Ledger:
    """A write never commits without those before it.

    Or a reply's id could be stored without its message's pairing, and the member's next message
    would take that one's place in a triplet.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._owed: list[Write] = []

    async def write(self, write: Write) -> None:
        self._owed.append(write)
        try:
            await self._commit()
        except UnavailableError as error:
            metrics.DATABASE_FAILURES.inc()
            log.error("The database failed, so a reply will be stored later: %s", error)

    def close(self) -> None:
        if self._owed:
            self._services.overdue.start(self._insist)

    async def _insist(self) -> None:
        for pause in _PAUSES:
            await asyncio.sleep(pause)
            with suppress(UnavailableError):
                await self._commit()
                return
        await self._commit()

    async def _commit(self) -> None:
        async with self._services.database.transaction() as tx:
            for write in self._owed:
                await write(tx)
        self._owed.clear()
