"""The Telegram adapter: polls, and acknowledges an update only after the core has recorded it.

The library's own `Updater` acknowledges first, so a crash would lose messages.
"""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, TypeVar

import telegram
from telegram.constants import ChatAction
from telegram.error import BadRequest, Conflict, InvalidToken, RetryAfter, TelegramError

from bot.platforms.base import Core, DeliveryError, Outgoing, Place, Platform, PlatformError
from bot.platforms.lifecycle import backoff, repeating, run_until
from bot.platforms.telegram.api import Api, check_settings, describe, requested_pause
from bot.platforms.telegram.outgoing import Sender
from bot.platforms.telegram.rights import Rights
from bot.platforms.telegram.router import Router

log = logging.getLogger(__name__)

Result = TypeVar("Result")

# Telegram shows "typing" for five seconds.
TYPING_SECONDS = 4.5


class TelegramAdapter:
    platform: Platform = "telegram"
    private_answers = False

    def __init__(self, core: Core, token: str, api_url: str | None = None) -> None:
        self._core = core
        self._token = token.strip()
        self._api_url = api_url
        self._api = Api(self._token, api_url)
        self._sender = Sender(self._api, core)
        self._rights = Rights(self._api)
        self._router = Router(self._api, core, self._sender, self._rights)
        self._connected = False
        self._stopped = asyncio.Event()

    async def run(self) -> None:
        try:
            await run_until(self._stopped, self._serve())
        finally:
            await self._router.finish()
            self._connected = False
            await self._api.shutdown()

    async def stop(self) -> None:
        self._stopped.set()

    async def send(self, place: Place, message: Outgoing, reply_to: int | None = None) -> int:
        if not self._connected:
            raise DeliveryError("Telegram is not connected")
        return await self._sender.send(place, message, reply_to)

    def typing(self, place: Place) -> AbstractAsyncContextManager[object]:
        signal = partial(
            self._api.send_chat_action,
            place.community.id,
            ChatAction.TYPING,
            message_thread_id=place.channel_id or None,
        )
        return repeating(signal, TYPING_SECONDS)

    async def delivers_reactions(self, place: Place) -> bool:
        # Telegram promises reactions only to admins, and a direct chat has none.
        if place.direct or not self._connected:
            return False
        return await self._rights.bot_is_admin(place.community.id)

    async def _serve(self) -> None:
        check_settings(self._token, self._api_url)
        await self._persist(self._api.initialize)
        self._connected = True
        await self._persist(self._register_commands)
        log.info("Serving Telegram as @%s", self._api.username)
        offset = None
        while True:
            updates = await self._persist(partial(self._api.poll, offset))
            # An old offset is not kept: after an idle week the ids restart at random.
            offset = None
            for update in updates:
                await self._handle(update)
                offset = update["update_id"] + 1
                # A press has no id by which the core could know a repeat. Acknowledge it before
                # going on, or a crash could replay "Opt in" over the /optout that followed it.
                if "callback_query" in update:
                    break

    async def _handle(self, update: dict[str, Any]) -> None:
        try:
            await self._router.route(telegram.Update.de_json(update, self._api))
        except Exception as error:
            # Left unacknowledged, it would block every chat. The error's text may quote it.
            frames = "".join(traceback.format_tb(error.__traceback__))
            number, kind = update["update_id"], type(error).__name__
            log.error("Skipped Telegram update %d: %s\n%s", number, kind, frames)

    async def _register_commands(self) -> None:
        specs = self._core.commands
        menus = (
            (telegram.BotCommandScopeAllPrivateChats(), [s for s in specs if s.in_direct_chats]),
            (telegram.BotCommandScopeAllGroupChats(), [s for s in specs if not s.moderators_only]),
            (telegram.BotCommandScopeAllChatAdministrators(), specs),
        )
        try:
            for scope, menu in menus:
                await self._api.set_my_commands([(s.name, s.description) for s in menu], scope)
        except (BadRequest, RetryAfter) as error:
            # Commands work without a menu, and flood control on this call can last for hours.
            log.warning("Telegram's command menu was not updated: %s", describe(error))

    async def _persist(self, request: Callable[[], Awaitable[Result]]) -> Result:
        """Repeat a request through any fault but those that only the operator can mend."""
        pauses = backoff(0.5, 60)
        while True:
            try:
                return await request()
            except TelegramError as error:
                # Not chained: the library puts the token in its message.
                if fix := self._operator_fix(error):
                    raise PlatformError(fix) from None
                pause = max(next(pauses), requested_pause(error))
                log.warning("%s; trying again in %g s", self._fault(error), pause)
            await asyncio.sleep(pause)

    def _operator_fix(self, error: TelegramError) -> str | None:
        if isinstance(error, InvalidToken):
            also = ", and check that TELEGRAM_API_URL is the server's root" if self._api_url else ""
            return f"Telegram rejected TELEGRAM_TOKEN. Copy the current one from @BotFather{also}."
        if isinstance(error, Conflict) and "webhook" in error.message.lower():
            return (
                "A webhook is set for TELEGRAM_TOKEN, so another program gets its messages. "
                "Remove it with the Bot API's deleteWebhook, or make a new bot with @BotFather."
            )
        return None

    def _fault(self, error: TelegramError) -> str:
        if isinstance(error, Conflict):
            return "Another program is polling with TELEGRAM_TOKEN, and only one may"
        server = "The server at TELEGRAM_API_URL" if self._api_url else "Telegram"
        return f"{server} is not available ({describe(error)})"
