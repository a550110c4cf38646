"""Tells the other processes what they must know of a member, without storing it.

A chat belongs to one process, but `/forget`, and the care after a crisis, follow the member.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from uuid import uuid4

from bot.conversation.memory import Memory, News
from db import signals
from db.database import Database
from db.errors import UnavailableError

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1


class Peers:
    def __init__(self, database: Database, memory: Memory, now: Callable[[], datetime]) -> None:
        self._database, self._memory, self._now = database, memory, now
        self._name = uuid4().hex
        self._unsent: asyncio.Queue[str] = asyncio.Queue()
        self.listening = False

    async def run(self) -> None:
        self._memory.announce = self._announce
        await asyncio.gather(self._tell(), self._listen())

    def _announce(self, news: News, who: bytes) -> None:
        self._unsent.put_nowait(f"{self._name} {news} {who.hex()}")

    async def _tell(self) -> None:
        while True:
            signal = await self._unsent.get()
            try:
                async with self._database.transaction() as tx:
                    await signals.send(tx, signal)
            except UnavailableError:
                self._unsent.put_nowait(signal)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _listen(self) -> None:
        while True:
            with suppress(UnavailableError):
                await signals.listen(self._database, self._on_listening, self._on_signal)
            if self.listening:
                log.warning("Out of touch with the other processes, as the database failed.")
            self.listening = False
            await asyncio.sleep(_RETRY_SECONDS)

    def _on_listening(self) -> None:
        self.listening = True
        self._memory.drop_all_context()  # A /forget may have been missed.

    def _on_signal(self, signal: str) -> None:
        name, news, who = signal.split()
        if name != self._name:
            self._memory.hear(News(news), bytes.fromhex(who), self._now())
