"""`eem run` across crashes and restarts, and with one platform failing."""

import asyncio

from tests.platforms import discord_server as discord
from tests.platforms.process import eem_run
from tests.platforms.telegram_chat import Chat, buttons, person, stored
from tests.platforms.waiting import eventually
from tests.scripted import SLOW

ADA = person("Ada")


def errors(eem):
    return [line for line in eem.log.splitlines() if " ERROR " in line]


async def test_a_crash_and_a_redelivery_double_nothing(server, tmp_path):
    chat = Chat.direct(server, ADA)
    async with eem_run(tmp_path, server) as eem:
        await chat.command(ADA, "/optin")
        first = await chat.ask(ADA, "one")
        # This reply goes out, but the bot dies before it learns so.
        server.stalls["sendMessage"] = asyncio.Event()
        await chat.ask(ADA, "two")
        eem.process.kill()
        await eem.ended()
    server.stalls.clear()
    sent = chat.from_bot()
    server.redeliver()
    while_down = chat.say(ADA, "three")

    async with eem_run(tmp_path, server):
        reply = await chat.reply_to(while_down)
        assert chat.from_bot() == [*sent, reply]
        await chat.press(ADA, first, buttons(first)["👍"])
        data = await stored(server, ADA)
    assert [turn["text"] for turn in data["turns"]] == ["one", "two", "three"]
    assert [(row["turn_id"], row["source"]) for row in data["triplets"]] == [
        (1, "text"),
        (1, "button"),
    ]


async def test_a_bad_discord_token_leaves_telegram_serving(server, discord_server, tmp_path):
    chat = Chat.direct(server, ADA)
    settings = {"DISCORD_TOKEN": "not.the.token", "LOOPBACK_DISCORD_URL": discord_server.url}
    async with eem_run(tmp_path, server, **settings) as eem:
        await eventually(lambda: errors(eem), 90)
        # A reply under way at SIGTERM still goes out.
        message = chat.say(ADA, f"hello {SLOW}")
        await server.drained()
        eem.process.terminate()
        assert await eem.ended() == 0
    assert "<hello" in chat.answers_to(message)[-1]["text"]
    [error] = errors(eem)
    assert "DISCORD_TOKEN" in error
    assert "not.the.token" not in eem.log
    assert "Traceback" not in eem.log


async def test_a_bad_telegram_token_leaves_discord_serving(server, discord_server, tmp_path):
    settings = {"DISCORD_TOKEN": discord.TOKEN, "LOOPBACK_DISCORD_URL": discord_server.url}
    async with eem_run(tmp_path, server, TELEGRAM_TOKEN="1:wrong", **settings) as eem:
        await eventually(lambda: errors(eem) and discord_server.identifications, 90)
        await discord_server.direct_message("my secret")
        await eventually(lambda: any("<my secret>" in text for text in discord_server.sent))
        eem.process.terminate()
        assert await eem.ended() == 0
    [error] = errors(eem)
    assert "TELEGRAM_TOKEN" in error
    for unwanted in ("1:wrong", discord.TOKEN, "secret", "Traceback"):
        assert unwanted not in eem.log


async def test_with_no_platform_left_it_exits(server, tmp_path):
    async with eem_run(tmp_path, server, TELEGRAM_TOKEN="1:wrong") as eem:
        assert await eem.ended() == 1
    [error] = errors(eem)
    assert "TELEGRAM_TOKEN" in error
