import asyncio

import discord
import simcord

from bot.platforms.base import Community, Place
from bot.platforms.discord import checkup as discord_checkup
from bot.platforms.telegram import checkup as telegram_checkup
from bot.platforms.telegram.api import Api
from tests.harness import BOB, DIRECT, OTHER_ROOM, FakeAdapter
from tests.operations.conftest import sqlite_only
from tests.platforms.discord_guild import joined
from tests.platforms.telegram_chat import Chat
from tests.platforms.telegram_server import BOT, TOKEN

ALL_CLEAR = "Nothing keeps me from answering"


@sqlite_only
async def test_it_names_each_setting_that_silences_the_bot(world):
    assert ALL_CLEAR in await world.moderate("/status")
    assert "Only this chat's moderators" in (await world.command("/status")).text
    await world.moderate("/channels only", OTHER_ROOM)
    assert ALL_CLEAR in await world.moderate("/status", OTHER_ROOM)
    await world.moderate("/pause")
    assert await world.say("hello?") is None
    reasons = [line for line in (await world.moderate("/status")).splitlines() if "•" in line]
    assert len(reasons) == 2 and "/resume" in reasons[0] and "/channels on" in reasons[1]
    assert ALL_CLEAR in (await world.command("/status", place=DIRECT)).text


@sqlite_only
async def test_messages_are_recorded_while_it_asks_the_platform(world):
    asked, answered = asyncio.Event(), asyncio.Event()

    class Slow(FakeAdapter):
        async def obstacles(self, place):
            asked.set()
            await answered.wait()
            return ["I am muted."]

    world.core.attach(Slow("telegram", world))
    use = world.make_command("/status", BOB, moderator=True)
    status = asyncio.create_task(world.core.on_command(use))
    await asked.wait()
    assert await asyncio.wait_for(world.say("hello"), 20)
    answered.set()
    assert "• I am muted." in (await status).text
    assert await world.core.on_command(use) is None


async def test_telegram_hides_mentions_from_a_bot_that_is_no_admin(telegram):
    group = Chat.group(telegram)
    place = Place(Community("telegram", group.id))
    async with Api(TOKEN, telegram.url) as api:
        [reason] = await telegram_checkup.obstacles(api, place)
        assert "/chat@eem_test_bot" in reason
        group.promote(BOT)
        assert await telegram_checkup.obstacles(api, place) == []


async def test_discord_names_the_permission_that_a_channel_denies():
    client = discord.Client(intents=discord.Intents(guilds=True))
    async with joined(simcord.Env(client)) as guild:
        muted = {guild.handle.default_role: discord.PermissionOverwrite(send_messages=False)}
        news = guild.handle.create_text_channel("news", overwrites=muted)
        await guild.env.settle()
        server = Community("discord", guild.handle.id)
        assert discord_checkup.obstacles(client, Place(server, guild.channel.id)) == []
        [reason] = discord_checkup.obstacles(client, Place(server, news.id))
        assert "I lack Send Messages here" in reason
