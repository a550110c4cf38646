"""Hands each update to the core, and carries back the answers to commands and buttons."""

import asyncio
import logging
import traceback
from collections import deque
from collections.abc import Awaitable, Coroutine
from functools import partial
from typing import Any

import telegram
from telegram.error import TelegramError

from bot.platforms.base import Core, DeliveryError, Edit, NotRecordedError, Outgoing
from bot.platforms.telegram import incoming
from bot.platforms.telegram.api import Api, Update, describe
from bot.platforms.telegram.outgoing import Sender
from bot.platforms.telegram.rights import Rights

log = logging.getLogger(__name__)

FAREWELL_SECONDS = 2


class Router:
    def __init__(self, api: Api, core: Core, sender: Sender, rights: Rights) -> None:
        self._api = api
        self._core = core
        self._sender = sender
        self._rights = rights
        self._albums: deque[tuple[str, int]] = deque(maxlen=100)
        self._answers: set[asyncio.Task[None]] = set()

    async def route(self, update: Update) -> None:
        """Returns once the update may be acknowledged, or raises `NotRecordedError`."""
        try:
            await self._route(telegram.Update.de_json(update, self._api))
        except NotRecordedError:
            raise
        except Exception as error:
            # Left unacknowledged, it would block every chat. The error's text may quote it.
            frames = "".join(traceback.format_tb(error.__traceback__))
            number, kind = update["update_id"], type(error).__name__
            log.error("Skipped Telegram update %d: %s\n%s", number, kind, frames)

    async def _route(self, update: telegram.Update) -> None:
        if update.message:
            await self._on_message(update.message)
        elif update.edited_message:
            await self._on_edit(update.edited_message)
        elif update.message_reaction:
            for reaction in incoming.reactions(update.message_reaction):
                await self._core.on_reaction(reaction)
        elif query := update.callback_query:
            press = incoming.button_press(query)
            note = await self._core.on_button(press) if press else None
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
            await self._core.on_migration(migration)
        elif incoming.is_service_message(source) or self._continues_album(source):
            return
        elif incoming.is_command(source):
            await self._on_command(source)
        else:
            await self._core.on_message(incoming.message(source, self._api.bot))

    async def _on_command(self, source: telegram.Message) -> None:
        is_moderator = partial(self._rights.sent_by_moderator, source)
        command = incoming.command(source, self._api.bot, is_moderator)
        if command and (answer := await self._core.on_command(command)):
            self._answer(self._sender.send(command.place, answer, command.id))

    async def _on_edit(self, source: telegram.Message) -> None:
        event = incoming.edit(source, self._api.bot)
        if isinstance(event, Edit):
            await self._core.on_edit(event)
        else:
            await self._core.on_deletion(event)

    def _continues_album(self, source: telegram.Message) -> bool:
        """An album arrives as one message a picture, but deserves one answer."""
        if source.media_group_id is None:
            return False
        if first := dict(self._albums).get(source.media_group_id):
            return source.id != first and not source.caption
        self._albums.append((source.media_group_id, source.id))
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
