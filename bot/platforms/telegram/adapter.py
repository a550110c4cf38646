"""The Telegram adapter: takes updates by polling or by webhook, and sends."""

import asyncio
import logging
from contextlib import AbstractAsyncContextManager
from functools import partial

import telegram
from telegram.constants import ChatAction
from telegram.error import BadRequest, RetryAfter

from bot.lifecycle import repeating, run_until
from bot.platforms.base import Core, DeliveryError, Outgoing, Place, Platform, PlatformError
from bot.platforms.telegram import checkup
from bot.platforms.telegram.api import UPDATE_KINDS, Api, check_settings, describe
from bot.platforms.telegram.outgoing import Sender
from bot.platforms.telegram.patience import Patience
from bot.platforms.telegram.polling import poll
from bot.platforms.telegram.rights import Rights
from bot.platforms.telegram.router import Router
from bot.platforms.telegram.webhook import Receiver, Webhook

log = logging.getLogger(__name__)

# Telegram shows "typing" for five seconds.
TYPING_SECONDS = 4.5


class TelegramAdapter:
    platform: Platform = "telegram"
    private_answers = False

    def __init__(
        self, core: Core, token: str, api_url: str | None = None, webhook: Webhook | None = None
    ) -> None:
        self._core = core
        self._webhook = webhook
        self._patience = Patience(self_hosted=bool(api_url))
        self._token = token.strip()
        self._api_url = api_url
        self._api = Api(self._token, api_url)
        self._sender = Sender(self._api, core)
        self._rights = Rights(self._api)
        self._router = Router(self._api, core, self._sender, self._rights)
        self._connected = False
        self._stopped = asyncio.Event()

    @property
    def connected(self) -> bool:
        return self._connected and not self._patience.failing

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

    async def obstacles(self, place: Place) -> list[str]:
        return await checkup.obstacles(self._api, place)

    async def _serve(self) -> None:
        check_settings(self._token, self._api_url)
        await self._patience.persist(self._api.initialize)
        self._connected = True
        if webhook := self._webhook:
            await self._serve_webhook(webhook)
        else:
            await self._patience.persist(self._register_commands)
            log.info("Serving Telegram as @%s", self._api.username)
            await poll(self._api, self._router, self._patience)

    async def _serve_webhook(self, webhook: Webhook) -> None:
        # It stays set at shutdown, so that Telegram keeps the updates for the next start.
        async with Receiver(webhook, self._router).listening():
            if webhook.shard == 0:
                await self._patience.persist(self._register_commands)
                await self._patience.persist(partial(self._register_webhook, webhook))
            log.info("Serving Telegram as @%s, on port %d", self._api.username, webhook.port)
            await asyncio.Event().wait()

    async def _register_webhook(self, webhook: Webhook) -> None:
        try:
            await self._api.set_webhook(
                webhook.url, allowed_updates=UPDATE_KINDS, secret_token=webhook.secret
            )
        except BadRequest as error:
            raise PlatformError(f"Telegram refused EEM_WEBHOOK_URL: {describe(error)}.") from None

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
