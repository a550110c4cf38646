"""Hands each update to the core, and carries back the answers to commands and buttons."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

import telegram
from telegram.error import TelegramError

from bot.platforms.base import Core, DeliveryError, Edit, NotRecordedError, Outgoing
from bot.platforms.lifecycle import backoff
from bot.platforms.telegram import incoming
from bot.platforms.telegram.api import Api, describe
from bot.platforms.telegram.outgoing import Sender
from bot.platforms.telegram.rights import Rights

log = logging.getLogger(__name__)

Event = TypeVar("Event")
Result = TypeVar("Result")

FAREWELL_SECONDS = 2


class Router:
    def __init__(self, api: Api, core: Core, sender: Sender, rights: Rights) -> None:
        self._api = api
        self._core = core
        self._sender = sender
        self._rights = rights
        self._albums: deque[str] = deque(maxlen=100)
        self._answers: set[asyncio.Task[None]] = set()

    async def route(self, update: telegram.Update) -> None:
        """Return once the core has recorded the update, so that it may be acknowledged."""
        if update.message:
            await self._on_message(update.message)
        elif update.edited_message:
            await self._on_edit(update.edited_message)
        elif update.message_reaction:
            for reaction in incoming.reactions(update.message_reaction):
                await _record(self._core.on_reaction, reaction)
        elif query := update.callback_query:
            press = incoming.button_press(query)
            note = await _record(self._core.on_button, press) if press else None
            if press and isinstance(note, Outgoing):
                self._answer(self._sender.edit(press.place, press.message_id, note))
            text = note if note and isinstance(note, str) else None
            # Unanswered, the button would keep spinning.
            self._answer(self._api.answer_callback_query(query.id, text))
        elif change := update.my_chat_member:
            self._rights.note(change.chat.id, change.new_chat_member)

    async def finish(self) -> None:
        """Give the answers that are under way a moment to go out."""
        if self._answers:
            _, late = await asyncio.wait(self._answers, timeout=FAREWELL_SECONDS)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _on_message(self, source: telegram.Message) -> None:
        if migration := incoming.migration(source):
            await _record(self._core.on_migration, migration)
        elif incoming.is_service_message(source) or self._continues_album(source):
            return
        elif incoming.is_command(source):
            await self._on_command(source)
        else:
            await _record(self._core.on_message, incoming.message(source, self._api.bot))

    async def _on_command(self, source: telegram.Message) -> None:
        is_moderator = partial(self._rights.sent_by_moderator, source)
        command = incoming.command(source, self._api.bot, is_moderator)
        if command and (answer := await _record(self._core.on_command, command)):
            self._answer(self._sender.send(command.place, answer, command.id))

    async def _on_edit(self, source: telegram.Message) -> None:
        event = incoming.edit(source, self._api.bot)
        if isinstance(event, Edit):
            await _record(self._core.on_edit, event)
        else:
            await _record(self._core.on_deletion, event)

    def _continues_album(self, source: telegram.Message) -> bool:
        """An album arrives as one message a picture, but deserves one answer."""
        if source.media_group_id is None:
            return False
        if source.media_group_id in self._albums:
            return not source.caption
        self._albums.append(source.media_group_id)
        return False

    def _answer(self, request: Coroutine[Any, Any, object]) -> None:
        """In the background, or flood control in one chat would stall the updates of all."""
        task = asyncio.create_task(_deliver(request))
        self._answers.add(task)
        task.add_done_callback(self._answers.discard)


async def _deliver(request: Awaitable[object]) -> None:
    try:
        await request
    except DeliveryError as error:
        log.warning("The answer to a command was not delivered. %s", error)
    except TelegramError as error:
        log.warning("The answer to a button was not delivered. Telegram: %s", describe(error))


async def _record(handle: Callable[[Event], Awaitable[Result]], event: Event) -> Result:
    """Insist: until this returns nothing is acknowledged, and Telegram keeps the updates."""
    pauses = backoff(0.5, 30)
    while True:
        try:
            return await handle(event)
        except NotRecordedError:
            pause = next(pauses)
            log.warning("A Telegram update was not recorded; trying again in %g s", pause)
            await asyncio.sleep(pause)
