"""Logging in, reconnecting and stopping, over real sockets."""

import asyncio
import logging

import discord
import pytest

from bot.platforms.base import DeliveryError, Outgoing, PlatformError
from bot.platforms.discord import DiscordAdapter
from tests.platforms.discord_server import TOKEN
from tests.platforms.waiting import eventually


async def test_it_outlasts_outages_then_serves_and_stops(
    discord_server, recorder, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr("bot.platforms.discord.adapter.RECONNECT_SECONDS", (0.01, 0.01))
    discord_server.login_outages = discord_server.gateway_outages = 1
    adapter = DiscordAdapter(recorder, TOKEN)
    running = asyncio.create_task(adapter.run())
    [identification] = await eventually(lambda: discord_server.identifications)
    intents = discord.Intents._from_value(identification["intents"])
    assert not (intents.message_content or intents.members or intents.presences)

    await discord_server.direct_message("my secret")
    [message] = await eventually(lambda: recorder.events)
    await adapter.send(message.place, Outgoing("a secret reply"))
    assert discord_server.sent == ["a secret reply"]
    await eventually(lambda: "oauth2/authorize?client_id=900" in caplog.text)

    await adapter.stop()
    await adapter.stop()
    await asyncio.wait_for(running, 30)
    await eventually(lambda: discord_server.socket.closed)
    with pytest.raises(DeliveryError):
        await adapter.send(message.place, Outgoing("too late"))
    assert "secret" not in caplog.text
    assert TOKEN not in caplog.text


@pytest.mark.parametrize("token", ["wrong", "two\nlines"])
async def test_a_bad_token_is_named(discord_server, recorder, token):
    with pytest.raises(PlatformError, match="DISCORD_TOKEN") as raised:
        await DiscordAdapter(recorder, token).run()
    assert token not in str(raised.value)


async def test_a_token_that_the_gateway_refuses_is_named(discord_server, recorder):
    discord_server.close_code = 4004
    with pytest.raises(PlatformError, match="DISCORD_TOKEN"):
        await DiscordAdapter(recorder, TOKEN).run()
