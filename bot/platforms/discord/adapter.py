"""The Discord adapter: keeps a client connected, and sends through it."""

import asyncio
import logging
import re
from contextlib import AbstractAsyncContextManager

import discord

from bot.platforms.base import Core, DeliveryError, Outgoing, Place, Platform, PlatformError
from bot.platforms.discord import outgoing
from bot.platforms.discord.client import Client
from bot.platforms.lifecycle import backoff, repeating, run_until

log = logging.getLogger(__name__)

# Discord shows "typing" for ten seconds.
TYPING_SECONDS = 8
# Discord resets the token after 1000 logins in a day; this pace stays under 300.
RECONNECT_SECONDS = (2.0, 300.0)
BAD_TOKEN = (
    "Discord rejected DISCORD_TOKEN. Get a new one with Reset Token, on your application's Bot "
    "page at https://discord.com/developers/applications."
)
# The gateway's close codes that no reconnection will cure.
FATAL_CLOSES = {
    4004: BAD_TOKEN,
    4011: "The bot of DISCORD_TOKEN is in 2500 servers or more, which EEM cannot serve.",
}


class DiscordAdapter:
    platform: Platform = "discord"
    private_answers = True

    def __init__(self, core: Core, token: str) -> None:
        # Lower levels log whole payloads. The client warns that voice is missing; it is not used.
        logging.getLogger("discord").setLevel(logging.WARNING)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        self._core = core
        self._token = token.strip()
        self._stopped = asyncio.Event()
        self.client = Client(core)

    async def run(self) -> None:
        await run_until(self._stopped, self._serve())

    async def stop(self) -> None:
        self._stopped.set()

    async def send(self, place: Place, message: Outgoing, reply_to: int | None = None) -> int:
        if self.client.user is None or self.client.is_closed():
            raise DeliveryError("Discord is not connected")
        return await outgoing.send(self._channel(place), message, reply_to)

    def typing(self, place: Place) -> AbstractAsyncContextManager[object]:
        return repeating(lambda: self._channel(place).typing(), TYPING_SECONDS)

    async def delivers_reactions(self, place: Place) -> bool:
        return True

    def _channel(self, place: Place) -> discord.PartialMessageable:
        return self.client.get_partial_messageable(place.thread_id or place.channel_id)

    async def _serve(self) -> None:
        # Anything else could not even be put in a header.
        if not re.fullmatch(r"[!-~]+", self._token):
            raise PlatformError(BAD_TOKEN)
        for pause in backoff(*RECONNECT_SECONDS):
            fault = await self._connect()
            log.warning("Discord is not available (%s); trying again in %g s", fault, pause)
            await asyncio.sleep(pause)
            # A closed client cannot be opened again.
            self.client = Client(self._core)

    async def _connect(self) -> str:
        """Serve until a fault that the library does not outlast itself, and name that."""
        try:
            async with self.client:
                await self.client.start(self._token)
        except discord.LoginFailure:
            raise PlatformError(BAD_TOKEN) from None
        except discord.ConnectionClosed as error:
            if error.code in FATAL_CLOSES:
                raise PlatformError(FATAL_CLOSES[error.code]) from None
            return f"close code {error.code}"
        except outgoing.REQUEST_ERRORS as error:
            return outgoing.describe(error)
        except AttributeError:
            # When its very first connection fails, discord.py 2.7 tries to resume it.
            if self.client.ws is not None:
                raise
        return "no gateway connection"
