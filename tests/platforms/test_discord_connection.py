"""Logging in, reconnecting and stopping, over real sockets."""

import asyncio
import logging
from contextlib import asynccontextmanager

import discord
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.platforms.base import DeliveryError, Outgoing, PlatformError
from bot.platforms.discord import DiscordAdapter
from bot.platforms.discord.logins import rationed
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


@asynccontextmanager
async def serving(core):
    adapter = DiscordAdapter(core, TOKEN)
    running = asyncio.create_task(adapter.run())
    try:
        yield adapter
    finally:
        await adapter.stop()
        await asyncio.wait_for(running, 30)


async def test_a_failed_command_sync_stops_nothing_and_is_repeated(
    discord_server, recorder, monkeypatch, caplog
):
    monkeypatch.setattr("bot.platforms.discord.client.SYNC_RETRY_SECONDS", (0.05, 0.05))
    monkeypatch.setattr("bot.platforms.discord.client._SYNC_WAIT_SECONDS", 0)
    discord_server.sync_refusals = 10_000
    async with serving(recorder) as adapter:
        await eventually(lambda: discord_server.identifications and discord_server.syncs > 1)
        await discord_server.direct_message("hello")
        await eventually(lambda: recorder.events)
        assert adapter.connected
    assert "commands were not updated (HTTP 400, Max daily creations" in caplog.text
    assert len(discord_server.identifications) == 1


async def test_no_login_is_spent_when_few_are_left(discord_server, recorder, monkeypatch, caplog):
    monkeypatch.setattr("bot.platforms.discord.adapter.RECONNECT_SECONDS", (0.01, 0.01))
    async with serving(recorder) as adapter:
        await eventually(lambda: discord_server.identifications)
        discord_server.logins_left = 10
        await discord_server.socket.send_json({"op": 9, "d": False})  # The session is lost.
        await eventually(lambda: "Waiting 3600 s" in caplog.text)
        assert not adapter.connected
    assert len(discord_server.identifications) == 1


@given(st.integers(1, 16), st.floats(0.1, 60))
def test_no_crash_loop_uses_up_a_days_logins(shards, seconds_a_life):
    day, left, turns = 86_400, 1000, [0.0] * shards
    while (now := min(turns)) < day:
        left -= 1
        limit = {"total": 1000, "remaining": left, "reset_after": 1000 * (day - now)}
        turns[turns.index(now)] = now + seconds_a_life + rationed(limit)
    assert left > 0
