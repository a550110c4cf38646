"""The way out to the platforms."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from bot import metrics
from bot.platforms.base import MAX_TEXT_LENGTH, Adapter, DeliveryError, Outgoing, Place, Platform
from db.keys import Sender

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 1
# Flood control can hold back a chat's messages for longer than anyone waits for them.
SEND_SECONDS = 75


def fit(message: Outgoing) -> Outgoing:
    if len(message.text) <= MAX_TEXT_LENGTH:
        return message
    return replace(message, text=message.text[: MAX_TEXT_LENGTH - 1] + "…")


class Outbox:
    def __init__(self) -> None:
        self.adapters: dict[Platform, Adapter] = {}
        self._delivering: dict[asyncio.Future[None], Sender] = {}
        self._typists: Counter[Place] = Counter()
        self._typing: dict[Place, asyncio.Task[None]] = {}

    def adapter(self, place: Place) -> Adapter:
        return self.adapters[place.community.platform]

    async def send(
        self, place: Place, message: Outgoing, reply_to: int, perishable: bool = True
    ) -> int | None:
        """The sent message's id, or None. It is never sent again, as it may have gone out."""
        try:
            async with asyncio.timeout(SEND_SECONDS if perishable else None):
                return await self.adapter(place).send(place, fit(message), reply_to)
        except (DeliveryError, TimeoutError) as error:
            platform, reason = place.community.platform, str(error) or "it was held back too long"
            metrics.SEND_FAILURES.labels(platform).inc()
            log.warning("A message on %s was not confirmed: %s", platform, reason)
            return None

    @asynccontextmanager
    async def typing(self, place: Place) -> AsyncIterator[None]:
        """Replies in one place share a signal, as each would count toward its rate limit."""

        async def keep_typing() -> None:
            async with self.adapter(place).typing(place):
                await asyncio.Event().wait()

        if not self._typists[place]:
            self._typing[place] = asyncio.create_task(keep_typing())
        self._typists[place] += 1
        try:
            yield
        finally:
            self._typists[place] -= 1
            if not self._typists[place]:
                del self._typists[place]
                task = self._typing.pop(place)
                task.cancel()
                await asyncio.wait([task])

    @contextmanager
    def delivering(self, to: Sender) -> Iterator[None]:
        """Marks the time from sending a reply to having recorded its id."""
        done: asyncio.Future[None] = asyncio.Future()
        self._delivering[done] = to
        try:
            yield
        finally:
            del self._delivering[done]
            done.set_result(None)

    async def settled(self, chat: bytes, member: bytes | None = None) -> None:
        """Wait briefly for replies on their way, since a reaction can overtake the id."""
        if waiting := [
            done
            for done, to in self._delivering.items()
            if to.chat.key == chat and member in (None, to.member)
        ]:
            await asyncio.wait(waiting, timeout=_SETTLE_SECONDS)
