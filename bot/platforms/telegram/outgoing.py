"""Sends the core's messages: in order within a chat, and never twice."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast
from weakref import WeakValueDictionary

import telegram
from telegram.constants import MessageLimit
from telegram.error import BadRequest, ChatMigrated, TelegramError

from bot.platforms.base import Core, DeliveryError, Migration, NotRecordedError, Outgoing, Place
from bot.platforms.telegram.api import Api, describe, never_left, requested_pause
from bot.platforms.telegram.incoming import community

RETRY_PAUSES = (0.5, 2, 8)
# Flood control in a group lasts up to a minute. After a longer ban the reply would be stale.
LONGEST_PAUSE = 90


class Sender:
    def __init__(self, api: Api, core: Core) -> None:
        self._api = api
        self._core = core
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def send(self, place: Place, message: Outgoing, reply_to: int | None) -> int:
        # One lock a chat, so that flood control in one holds up no other.
        async with self._turns.setdefault(place.community.id, asyncio.Lock()):
            try:
                return await self._follow_migration(place, message, reply_to)
            except TelegramError as error:
                raise DeliveryError(f"Telegram: {describe(error)}") from None

    async def edit(self, place: Place, message_id: int, message: Outgoing) -> None:
        request = partial(
            self._api.edit_message_text,
            _without_pings(message.text, self._api.username),
            place.community.id,
            message_id,
            reply_markup=_keyboard(message),
            link_preview_options=telegram.LinkPreviewOptions(is_disabled=True),
        )
        async with self._turns.setdefault(place.community.id, asyncio.Lock()):
            try:
                await _with_retries(cast(Callable[[], Awaitable[telegram.Message]], request))
            except BadRequest as error:
                if "not modified" not in error.message:  # As after a double tap.
                    raise

    async def _follow_migration(self, place: Place, message: Outgoing, reply_to: int | None) -> int:
        try:
            return await self._post(place, message, reply_to)
        except ChatMigrated as error:
            new = community(error.new_chat_id)
        # If this fails, Telegram's own notice of the migration is still to come.
        with suppress(NotRecordedError):
            await self._core.on_migration(Migration(place.community, new))
        # The supergroup numbers its messages afresh: `reply_to` would point at a stranger's.
        return await self._post(replace(place, community=new), message, None)

    async def _post(self, place: Place, message: Outgoing, reply_to: int | None) -> int:
        target: dict[str, Any] = {
            "chat_id": place.community.id,
            "message_thread_id": place.channel_id or None,
        }
        if reply_to is not None:
            target["reply_parameters"] = telegram.ReplyParameters(
                reply_to, allow_sending_without_reply=True
            )
        text = _without_pings(message.text, self._api.username)
        keyboard = _keyboard(message)
        send_text = partial(
            self._api.send_message,
            text=text,
            reply_markup=keyboard,
            link_preview_options=telegram.LinkPreviewOptions(is_disabled=True),
            **target,
        )
        if message.attachment is None:
            return await _with_retries(send_text)
        send_file = partial(
            self._api.send_document,
            document=message.attachment.content,
            filename=message.attachment.filename,
            **target,
        )
        if len(text.encode("utf-16-le")) // 2 <= MessageLimit.CAPTION_LENGTH:
            return await _with_retries(partial(send_file, caption=text, reply_markup=keyboard))
        await _with_retries(send_file)
        return await _with_retries(send_text)


async def _with_retries(request: Callable[[], Awaitable[telegram.Message]]) -> int:
    for pause in RETRY_PAUSES:
        try:
            return (await request()).id
        except TelegramError as error:
            if not never_left(error) or requested_pause(error) > LONGEST_PAUSE:
                raise
            await asyncio.sleep(max(pause, requested_pause(error)))
    return (await request()).id


def _without_pings(text: str, own_name: str) -> str:
    """Telegram notifies any @name, even in plain text. An invisible joiner breaks the name."""
    return re.sub(rf"(?<!\w)@(?!{own_name}\b)(?=\w)", "@\N{WORD JOINER}", text)


def _keyboard(message: Outgoing) -> telegram.InlineKeyboardMarkup | None:
    row = [telegram.InlineKeyboardButton(b.label, callback_data=b.action) for b in message.buttons]
    return telegram.InlineKeyboardMarkup([row]) if row else None
