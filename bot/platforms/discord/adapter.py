"""The Discord adapter: keeps a client connected, and sends through it."""

import asyncio
import logging
import re
from contextlib import AbstractAsyncContextManager
from functools import partial
from time import monotonic

import discord

from bot.lifecycle import backoff, repeating, run_until
from bot.platforms.base import Core, DeliveryError, Outgoing, Place, Platform, PlatformError
from bot.platforms.discord import checkup, logins, outgoing
from bot.platforms.discord.client import BAD_TOKEN, Client

log = logging.getLogger(__name__)

# Discord shows "typing" for ten seconds.
TYPING_SECONDS = 8
RECONNECT_SECONDS = (2.0, 300.0)
# After a connection that lasted this long, the pauses start afresh.
_STEADY_SECONDS = 900
# The gateway's close codes that no reconnection will cure.
FATAL_CLOSES = {
    4004: BAD_TOKEN,
    4010: "Discord refused this shard. Check EEM_SHARD and EEM_SHARD_COUNT.",
    4011: "A shard can serve fewer than 2500 Discord servers. Raise EEM_SHARD_COUNT.",
}


class DiscordAdapter:
    platform: Platform = "discord"
    private_answers = True

    def __init__(self, core: Core, token: str, shard: int = 0, shard_count: int = 1) -> None:
        # Lower levels log whole payloads. The client warns that voice is missing; it is not used.
        logging.getLogger("discord").setLevel(logging.WARNING)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        self._new_client = partial(Client, core, shard, shard_count)
        self._token = token.strip()
        self._stopped = asyncio.Event()
        self.client = self._new_client()

    @property
    def connected(self) -> bool:
        return bool(self.client.ws and self.client.ws.open)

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

    async def obstacles(self, place: Place) -> list[str]:
        return checkup.obstacles(self.client, place)

    def _channel(self, place: Place) -> discord.PartialMessageable:
        return self.client.get_partial_messageable(place.thread_id or place.channel_id)

    async def _serve(self) -> None:
        # Anything else could not even be put in a header.
        if not re.fullmatch(r"[!-~]+", self._token):
            raise PlatformError(BAD_TOKEN)
        pauses = backoff(*RECONNECT_SECONDS)
        while True:
            started = monotonic()
            fault = await self._connect()
            if monotonic() - started > _STEADY_SECONDS:
                pauses = backoff(*RECONNECT_SECONDS)
            pause = next(pauses)
            log.warning("Discord is not available (%s); trying again in %g s", fault, pause)
            await asyncio.sleep(pause)
            # A closed client cannot be opened again.
            self.client = self._new_client()

    async def _connect(self) -> str:
        """Serve until a fault that the library does not outlast itself, and name that."""
        try:
            async with self.client:
                await self.client.login(self._token)
                await self._wait_for_turn()
                await self.client.connect()
        except logins.TooManyLoginsError:
            return "its sessions keep ending"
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

    async def _wait_for_turn(self) -> None:
        ration, behind_others = await logins.pauses(self.client)
        if ration:
            log.warning("Waiting %d s, as Discord resets the token after too many logins.", ration)
        await asyncio.sleep(ration + behind_others)
