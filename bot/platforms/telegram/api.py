"""The connection to the Bot API, and what its errors mean."""

import logging
import re
from datetime import timedelta
from typing import Any, cast

import httpx
import telegram
from telegram.error import BadRequest, Forbidden, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from bot.platforms.base import PlatformError

# As Telegram sends it, unparsed.
Update = dict[str, Any]

POLL_SECONDS = 30
TIMEOUT_SECONDS = 15
# Reactions come only when named, and leaving the list out would keep an earlier program's.
UPDATE_KINDS = ["message", "edited_message", "message_reaction", "callback_query", "my_chat_member"]


class Api(telegram.Bot):
    def __init__(self, token: str, api_url: str | None) -> None:
        _silence_libraries()
        root = (api_url or "https://api.telegram.org").rstrip("/")
        super().__init__(
            # The library refuses a blank token here; `check_settings` says so better, later.
            token or "blank",
            base_url=f"{root}/bot",
            request=HTTPXRequest(read_timeout=TIMEOUT_SECONDS),
        )

    async def poll(self, offset: int | None) -> list[Update]:
        """Acknowledge the updates before `offset`, and wait for more.

        They come unparsed: `get_updates` fails a whole batch, for ever, over one update that the
        library cannot read.
        """
        parameters = {"offset": offset, "timeout": POLL_SECONDS, "allowed_updates": UPDATE_KINDS}
        timeout = POLL_SECONDS + TIMEOUT_SECONDS
        updates = await self._post("getUpdates", parameters, read_timeout=timeout)
        return cast(list[Update], updates)


def describe(error: TelegramError) -> str:
    """An error, fit for a log. A proxy's error page can echo the URL, which holds the token."""
    if isinstance(error, BadRequest | Forbidden) and error.__cause__ is None:
        return error.message
    return type(error.__cause__ or error).__name__


def never_left(error: TelegramError) -> bool:
    """Whether it is certain that a request had no effect, and may succeed later."""
    unsent = httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout
    return isinstance(error, RetryAfter) or isinstance(error.__cause__, unsent)


def requested_pause(error: TelegramError) -> float:
    if not isinstance(error, RetryAfter):
        return 0
    pause = error.retry_after
    return pause.total_seconds() if isinstance(pause, timedelta) else pause


def rejected_token(self_hosted: bool) -> PlatformError:
    also = ", and check that TELEGRAM_API_URL is the server's root" if self_hosted else ""
    return PlatformError(
        f"Telegram rejected TELEGRAM_TOKEN. Copy the current one from @BotFather{also}."
    )


def check_settings(token: str, api_url: str | None) -> None:
    if not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
        raise PlatformError(
            "TELEGRAM_TOKEN is not a bot token. Copy all of it from @BotFather: "
            "digits, a colon, then letters and digits."
        )
    if api_url and not _is_web_address(api_url):
        raise PlatformError(
            "TELEGRAM_API_URL must be the root of a Bot API server, such as http://127.0.0.1:8081."
        )


def _is_web_address(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        return False
    return url.scheme in ("http", "https") and bool(url.host) and (url.port or 0) < 65536


def _silence_libraries() -> None:
    # httpx logs each URL, token included. python-telegram-bot logs payloads even with its
    # errors, all of which it also raises.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    logging.getLogger("httpcore").setLevel(logging.WARNING)
    logging.getLogger("telegram").setLevel(logging.CRITICAL + 1)
