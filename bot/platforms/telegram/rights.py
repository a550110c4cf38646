"""Who administers a Telegram group: a member, or the bot itself."""

import logging
import time

import telegram
from telegram.error import TelegramError

from bot.platforms.telegram.api import Api, describe

log = logging.getLogger(__name__)

# Telegram reports each change of the bot's status, so this only bounds the harm of a lost report.
CACHE_SECONDS = 3600


class Rights:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._bot_is_admin: dict[int, tuple[bool, float]] = {}

    async def sent_by_moderator(self, message: telegram.Message) -> bool:
        """Never cached: a demotion counts at once."""
        if message.sender_chat:
            # Only admins can post as the group itself; anyone can post as a channel of theirs.
            return message.sender_chat.id == message.chat_id
        try:
            # Unlike getChatMember, this is reliable for a bot that is no admin itself.
            admins = await self._api.get_chat_administrators(message.chat_id)
        except TelegramError as error:
            log.warning("Telegram did not list a group's admins: %s", describe(error))
            return False
        return any(admin.user == message.from_user for admin in admins)

    async def bot_is_admin(self, chat_id: int) -> bool:
        is_admin, expiry = self._bot_is_admin.get(chat_id, (False, 0))
        if time.monotonic() < expiry:
            return is_admin
        try:
            return self.note(chat_id, await self._api.get_chat_member(chat_id, self._api.id))
        except TelegramError:
            return is_admin

    def note(self, chat_id: int, bot: telegram.ChatMember) -> bool:
        """Remember the bot's own status in a chat, and return whether it is an admin."""
        is_admin = bot.status == telegram.ChatMember.ADMINISTRATOR
        self._bot_is_admin[chat_id] = (is_admin, time.monotonic() + CACHE_SECONDS)
        return is_admin
