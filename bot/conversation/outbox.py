"""The way out to the platforms."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from bot.platforms.base import MAX_TEXT_LENGTH, Adapter, DeliveryError, Outgoing, Place, Platform
from db.keys import Sender

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 1


def fit(message: Outgoing) -> Outgoing:
    if len(message.text) <= MAX_TEXT_LENGTH:
        return message
    return replace(message, text=message.text[: MAX_TEXT_LENGTH - 1] + "…")


class Outbox:
    def __init__(self) -> None:
        self.adapters: dict[Platform, Adapter] = {}
        self._delivering: dict[asyncio.Future[None], Sender] = {}

    def adapter(self, place: Place) -> Adapter:
        return self.adapters[place.community.platform]

    async def send(self, place: Place, message: Outgoing, reply_to: int) -> int | None:
        """The sent message's id, or None. It is never sent again, as it may have gone out."""
        try:
            return await self.adapter(place).send(place, fit(message), reply_to)
        except DeliveryError as error:
            log.warning("A message on %s was not confirmed: %s", place.community.platform, error)
            return None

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
