"""Asks Telegram how the bot is set up. It changes nothing and takes no update."""

from collections.abc import AsyncIterator

import telegram
from telegram.error import InvalidToken, TelegramError

from bot.platforms.base import Place, PlatformError
from bot.platforms.checkup import Finding, problem
from bot.platforms.telegram.api import Api, check_settings, describe, rejected_token

_PRIVACY_MODE = "Privacy mode is on: in a group, the bot gets commands and replies, not @mentions."
_LIFT_PRIVACY_MODE = (
    "For mentions too, make the bot an admin there, or send /setprivacy to @BotFather, choose "
    "Disable, and add the bot to the group again."
)


async def check(token: str, api_url: str | None, webhook_url: str | None) -> AsyncIterator[Finding]:
    try:
        check_settings(token, api_url)
        async with Api(token, api_url) as api:
            for finding in _of_bot(api.bot):
                yield finding
            yield await _of_webhook(api, webhook_url)
    except PlatformError as error:
        yield problem(str(error))
    except InvalidToken:
        yield problem(str(rejected_token(self_hosted=bool(api_url))))
    except TelegramError as error:
        fix = f"Check {'TELEGRAM_API_URL' if api_url else 'the connection to api.telegram.org'}."
        yield Finding("problem", f"Telegram is not available ({describe(error)}).", fix)


def _of_bot(bot: telegram.User) -> list[Finding]:
    link = f"https://t.me/{bot.username}"
    found = [Finding("ok", f"The token is @{bot.username}'s. To write to it: {link}")]
    if bot.can_join_groups is False:
        fix = "Send /setjoingroups to @BotFather, and choose Enable."
        return [*found, Finding("note", "The bot cannot be added to groups.", fix)]
    found.append(Finding("ok", f"To add it to a group: {link}?startgroup=true"))
    if bot.can_read_all_group_messages:
        return [*found, Finding("ok", "Privacy mode is off, so @mentions reach the bot.")]
    return [*found, Finding("note", _PRIVACY_MODE, _LIFT_PRIVACY_MODE)]


async def _of_webhook(api: Api, wanted: str | None) -> Finding:
    """The address is never shown, as many programs put the token in it."""
    try:
        hook = await api.get_webhook_info()
    except TelegramError as error:
        return Finding("note", f"Telegram did not say if a webhook is set ({describe(error)}).")
    waiting = f"Updates waiting: {hook.pending_update_count}."
    if hook.url and not wanted:
        return Finding(
            "problem",
            "A webhook is set, so the bot's messages go there and cannot be polled for.",
            "Remove it with the Bot API's deleteWebhook, or set EEM_WEBHOOK_URL.",
        )
    if hook.url and hook.last_error_date and hook.pending_update_count:
        return Finding(
            "problem",
            f"Telegram cannot deliver to the webhook ({hook.last_error_message}). {waiting}",
            "Start `eem run`, and check the HTTPS proxy at EEM_WEBHOOK_URL.",
        )
    return Finding("ok", f"{'A' if hook.url else 'No'} webhook is set. {waiting}")


async def obstacles(api: Api, place: Place) -> list[str]:
    try:
        bot = await api.get_me()
        standing = await api.get_chat_member(place.community.id, bot.id)
    except TelegramError as error:
        return [f"Telegram did not tell me my rights here ({describe(error)})."]
    if standing.status == telegram.ChatMember.ADMINISTRATOR or bot.can_read_all_group_messages:
        return []
    return [
        f"Telegram's privacy mode hides @mentions from me. Use /chat@{bot.username}, reply to me, "
        "or make me an admin."
    ]
