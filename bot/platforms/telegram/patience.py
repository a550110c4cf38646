"""Which of Telegram's errors are waited out, and which only the operator can mend."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic
from typing import TypeVar

from telegram.error import Conflict, InvalidToken, TelegramError

from bot.lifecycle import backoff
from bot.platforms.base import PlatformError
from bot.platforms.telegram.api import describe, rejected_token, requested_pause

log = logging.getLogger(__name__)

Result = TypeVar("Result")

# Long enough for a process that is being replaced to stop.
RIVAL_SECONDS = 10.0
_RIVAL_PAUSE = 0.5
_RIVAL_GONE_AFTER = 60
SECOND_POLLER = "Another program is polling with TELEGRAM_TOKEN, and only one may"


class Patience:
    def __init__(self, self_hosted: bool) -> None:
        self._self_hosted = self_hosted
        self._started = monotonic()
        self._first_conflict = self._last_conflict = -inf
        self.failing = False

    async def persist(self, request: Callable[[], Awaitable[Result]]) -> Result:
        """Repeat a request until it works, or raise `PlatformError`."""
        pauses = backoff(0.5, 60)
        while True:
            try:
                result = await request()
            # Not chained: the library puts the token in its message.
            except InvalidToken:
                raise rejected_token(self._self_hosted) from None
            except Conflict as error:
                if fix := self._on_conflict(error):
                    raise PlatformError(fix) from None
                pause = _RIVAL_PAUSE
            except TelegramError as error:
                pause = max(next(pauses), requested_pause(error))
                self._warn(error, pause)
            else:
                self.failing = False
                return result
            await asyncio.sleep(pause)

    def _warn(self, error: TelegramError, pause: float) -> None:
        self.failing = pause > 1  # Not for one dropped connection.
        server = "The server at TELEGRAM_API_URL" if self._self_hosted else "Telegram"
        log.warning(
            "%s is not available (%s); trying again in %g s", server, describe(error), pause
        )

    def _on_conflict(self, error: Conflict) -> str | None:
        """Two pollers interrupt each other. The one that has had the token for less time yields."""
        if "webhook" in error.message.lower():
            return (
                "A webhook is set for TELEGRAM_TOKEN, so another program gets its messages. "
                "Remove it with the Bot API's deleteWebhook, or make a new bot with @BotFather."
            )
        now = monotonic()
        if now - self._last_conflict > _RIVAL_GONE_AFTER:
            self._first_conflict = now
            if now - self._started > RIVAL_SECONDS:
                log.warning("%s. This one came first, and goes on.", SECOND_POLLER)
        self._last_conflict = now
        if now - self._first_conflict > self._first_conflict - self._started + RIVAL_SECONDS:
            return f"{SECOND_POLLER}. Stop it, or make this one a bot of its own with @BotFather."
        return None
