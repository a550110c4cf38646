"""The gateway client: hands Discord's events to the core in the order that they came."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TypeVar

import discord
from discord import app_commands

from bot.lifecycle import backoff
from bot.platforms.base import ButtonPress, Core, Deletion, Edit, NotRecordedError, Outgoing
from bot.platforms.discord import incoming, logins, outgoing
from bot.platforms.discord.commands import application_commands

log = logging.getLogger(__name__)

Event = TypeVar("Event")
Result = TypeVar("Result")

# None of these is privileged.
INTENTS = discord.Intents(guilds=True, messages=True, reactions=True)
PERMISSIONS = discord.Permissions(
    view_channel=True, send_messages=True, send_messages_in_threads=True, read_message_history=True
)
BAD_TOKEN = (
    "Discord rejected DISCORD_TOKEN. Get a new one with Reset Token, on your application's Bot "
    "page at https://discord.com/developers/applications."
)
# Discord never sends an event twice, so one that cannot be recorded waits here, but not for ever.
PATIENCE_SECONDS = 60
SYNC_RETRY_SECONDS = (60.0, 6 * 3600.0)
_SYNC_WAIT_SECONDS = 5


class Client(discord.Client):
    def __init__(self, core: Core, shard: int = 0, shard_count: int = 1) -> None:
        super().__init__(
            intents=INTENTS,
            # No message cache: raw events need none, and it would keep text that a member erased.
            max_messages=None,
            allowed_mentions=discord.AllowedMentions.none(),
            shard_id=shard if shard_count > 1 else None,
            shard_count=shard_count if shard_count > 1 else None,
        )
        self._core = core
        self._syncing: asyncio.Task[None] | None = None
        # The library runs each event in a task of its own; a lock serves them first come first.
        self._in_order = asyncio.Lock()
        self.tree = app_commands.CommandTree(self)
        for spec in core.commands:
            for command in application_commands(spec, self._on_command):
                self.tree.add_command(command)

    @property
    def _bot_id(self) -> int:
        assert self.user, "events come only after login"
        return self.user.id

    async def setup_hook(self) -> None:
        if not self.shard_id:  # Commands belong to the application, so one shard will do.
            self._syncing = asyncio.create_task(self._sync_commands())
            await asyncio.wait([self._syncing], timeout=_SYNC_WAIT_SECONDS)

    async def _sync_commands(self) -> None:
        """The bot works without this, and the commands of an earlier start still do."""
        for pause in backoff(*SYNC_RETRY_SECONDS):
            try:
                await self.tree.sync()
                return
            except (*outgoing.REQUEST_ERRORS, discord.DiscordException) as error:
                reason = outgoing.describe(error)
            log.warning("Discord's commands were not updated (%s); again in %g s", reason, pause)
            await asyncio.sleep(pause)

    async def before_identify_hook(self, shard_id: int | None, *, initial: bool = False) -> None:
        # The library replaces a lost session by itself, every five seconds if need be.
        if not initial and (await logins.pauses(self))[0]:
            raise logins.TooManyLoginsError
        await super().before_identify_hook(shard_id, initial=initial)

    async def close(self) -> None:
        if self._syncing:
            self._syncing.cancel()
        await super().close()

    async def on_ready(self) -> None:
        invitation = discord.utils.oauth_url(
            self.application_id or self._bot_id, permissions=PERMISSIONS
        )
        log.info("Serving Discord as %s. To add it to a server, open %s", self.user, invitation)

    async def on_message(self, source: discord.Message) -> None:
        if incoming.is_readable(source, self._bot_id):
            await self._hand_in(self._on_readable_message, source)

    async def on_raw_message_edit(self, source: discord.RawMessageUpdateEvent) -> None:
        event = incoming.edit(source, self._bot_id)
        if isinstance(event, Edit):
            await self._hand_in(self._core.on_edit, event)
        elif event:
            await self._hand_in(self._core.on_deletion, event)

    async def on_raw_message_delete(self, source: discord.RawMessageDeleteEvent) -> None:
        await self._on_deletion(source.guild_id, source.channel_id, [source.message_id])

    async def on_raw_bulk_message_delete(self, source: discord.RawBulkMessageDeleteEvent) -> None:
        await self._on_deletion(source.guild_id, source.channel_id, source.message_ids)

    async def on_raw_reaction_add(self, source: discord.RawReactionActionEvent) -> None:
        if reaction := incoming.reaction(source):
            await self._hand_in(self._core.on_reaction, reaction)

    on_raw_reaction_remove = on_raw_reaction_add

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """Buttons. The command tree takes the other interactions."""
        if interaction.type is not discord.InteractionType.component or not interaction.message:
            return
        press = ButtonPress(
            incoming.interaction_place(interaction),
            interaction.message.id,
            interaction.user.id,
            interaction.custom_id or "",
        )

        async def note() -> Outgoing | None:
            answer = await self._record(self._core.on_button, press)
            if isinstance(answer, Outgoing):
                return outgoing.Replacement(answer.text, answer.buttons, private=True)
            return Outgoing(answer, private=True) if answer else None

        await outgoing.answer(interaction, note())

    async def _on_command(
        self,
        interaction: discord.Interaction,
        name: str,
        argument: str,
        target: discord.Message | None,
    ) -> None:
        command = incoming.command(interaction, self._bot_id, name, argument, target)
        await outgoing.answer(interaction, self._record(self._core.on_command, command))

    async def _on_readable_message(self, source: discord.Message) -> None:
        channel: discord.abc.Snowflake = source.channel
        if isinstance(channel, discord.PartialMessageable):
            # Not in the cache. If it is a thread, its parent's settings must still apply.
            channel = await self.fetch_channel(channel.id)
        place = incoming.place(source.guild.id if source.guild else None, channel)
        await self._core.on_message(incoming.message(source, place, self._bot_id))

    async def _on_deletion(self, guild_id: int | None, channel_id: int, ids: Iterable[int]) -> None:
        deletion = Deletion(incoming.community(guild_id, channel_id), tuple(sorted(ids)))
        await self._hand_in(self._core.on_deletion, deletion)

    async def _hand_in(self, handle: Callable[[Event], Awaitable[None]], event: Event) -> None:
        with suppress(NotRecordedError):
            await self._record(handle, event)

    async def _record(self, handle: Callable[[Event], Awaitable[Result]], event: Event) -> Result:
        # Counted from arrival, so that a backlog clears as fast as it grows.
        deadline = discord.utils.utcnow().timestamp() + PATIENCE_SECONDS
        pauses = backoff(0.5, 8)
        async with self._in_order:
            while True:
                try:
                    return await handle(event)
                except NotRecordedError:
                    if self.is_closed() or discord.utils.utcnow().timestamp() >= deadline:
                        log.error("A Discord event could not be recorded, and is lost")
                        raise
                    await asyncio.sleep(next(pauses))
