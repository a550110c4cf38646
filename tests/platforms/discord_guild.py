"""A small simcord server: one channel, two members and a moderator."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import discord
import simcord


class Guild:
    def __init__(self, env: simcord.Env) -> None:
        self.env = env
        self.handle = env.create_guild()
        self.channel = self.handle.create_text_channel("general")
        self.ada = self.handle.add_member(env.create_user("ada"))
        self.bob = self.handle.add_member(env.create_user("bob"))
        role = self.handle.create_role("mods", permissions=discord.Permissions(manage_guild=True))
        self.mod = self.handle.add_member(env.create_user("mod"), roles=[role])
        self.ping = f"<@{env.bot.user.id}>"

    async def open_thread(self) -> simcord.ChannelHandle:
        parent = self.env.bot.get_channel(self.channel.id)
        await parent.create_thread(name="aside", type=discord.ChannelType.public_thread)
        await self.env.settle()
        return self.channel.threads[-1]

    def from_bot(self, channel: simcord.ChannelHandle | None = None) -> list[discord.Message]:
        history = (channel or self.channel).history()
        return [m for m in history if m.author == self.env.bot.user and not m.is_system()]

    def posts(self) -> list[dict]:
        """The body of each request that made an ordinary message."""
        requests = self.env.http_requests
        return [r.json for r in requests if r.method == "POST" and r.path.endswith("/messages")]


@asynccontextmanager
async def joined(env: simcord.Env) -> AsyncIterator[Guild]:
    # Not `simcord.run`: it must be left in the context that entered it, and a fixture has two.
    await env.start()
    try:
        guild = Guild(env)
        await env.settle()
        yield guild
    finally:
        await env.shutdown()
    env.raise_errors()
