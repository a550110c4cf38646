"""Real `eem run` processes: two as shards of one bot, and one that has to stop."""

import sqlite3
from contextlib import AsyncExitStack, closing
from datetime import UTC, datetime
from itertools import cycle
from time import monotonic

import httpx
import pytest

from bot.platforms.telegram.webhook import SECRET_HEADER
from db import runs, versions
from db.database import Database
from tests.learning.records import add_feedback
from tests.platforms import discord_server as discord
from tests.platforms.process import KEY, eem_run, free_port
from tests.platforms.telegram_chat import HANDLE, Chat, person
from tests.platforms.waiting import eventually
from tests.scripted import CRISIS, REFERRAL

SECRET = "a-secret-for-the-webhook"
ADA = person("Ada")


class Balancer:
    """Posts the server's updates to the two workers in turn."""

    def __init__(self, server, client, peers):
        self._server, self._client, self._peers = server, client, cycle(peers)

    async def post(self, address) -> int:
        update = self._server.unacknowledged.pop()
        answer = await self._client.post(address, json=update, headers={SECRET_HEADER: SECRET})
        return answer.status_code

    async def ask(self, chat, text) -> str:
        """The reply, or the answer to a command."""
        message = chat.say(ADA, text if text.startswith("/") else f"{HANDLE} {text}")
        assert await self.post(next(self._peers)) == 200
        is_chat = not text.startswith("/") and CRISIS not in text
        return (await (chat.reply_to if is_chat else chat.answer_to)(message))["text"]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_two_shards_are_one_bot(server, discord_server, database_url, tmp_path):
    url = database_url.render_as_string(hide_password=False)
    ports = free_port(), free_port()
    peers = [f"http://127.0.0.1:{port}" for port in ports]
    settings = {
        "EEM_DATABASE_URL": url,
        "EEM_SHARD_COUNT": "2",
        "EEM_WEBHOOK_URL": "https://eem.example.org/telegram",
        "EEM_WEBHOOK_SECRET": SECRET,
        "EEM_WEBHOOK_PEERS": ", ".join(peers),
        "DISCORD_TOKEN": discord.TOKEN,
        "LOOPBACK_DISCORD_URL": discord_server.url,
    }
    async with AsyncExitStack() as stack:
        database = await Database.open(url, lambda _: KEY)
        stack.push_async_callback(database.close)
        await add_feedback(database, datetime.now(UTC))
        shards = []
        for shard, port in enumerate(ports):
            (folder := tmp_path / str(shard)).mkdir()
            own = {"EEM_SHARD": str(shard), "EEM_WEBHOOK_PORT": str(port)}
            shards.append(
                await stack.enter_async_context(eem_run(folder, server, **settings, **own))
            )
        for eem in shards:
            await eem.until_health(telegram=True, discord=True, peers=True)
            await eventually(lambda eem=eem: "Now answering with v1" in eem.log, 120)
        async with database.transaction() as tx:
            assert [run.outcome for run in await runs.latest(tx, 5)] == ["promoted"]
        assert len(server.requests("setWebhook")) == discord_server.syncs == 1

        # Discord tells each shard of its own servers, and the care after a crisis reaches both.
        await eventually(lambda: len(discord_server.shards) == 2)
        assert sorted(i["shard"] for i in discord_server.identifications) == [[0, 2], [1, 2]]
        await discord_server.mention(2 << 22, CRISIS)
        await eventually(lambda: REFERRAL in discord_server.sent)
        await discord_server.mention(3 << 22, "hello")
        [reply] = await eventually(lambda: [t for t in discord_server.sent if "hello" in t])
        assert "careful" in reply

        # A chat's context is whole, whichever worker is posted to. The ids' parities differ.
        client = await stack.enter_async_context(httpx.AsyncClient(timeout=60))
        balancer = Balancer(server, client, peers)
        here, there = sorted((Chat.group(server), Chat.group(server)), key=lambda c: c.id % 2)
        for chat in (here, there):
            for earlier in range(3):
                assert f"context={earlier}" in await balancer.ask(chat, "hello")
        for eem in shards:
            assert 'eem_messages_total{platform="telegram"} 3.0' in (await eem.get("/metrics")).text
        assert "deleted" in await balancer.ask(here, "/forget")
        assert "context=0" in await balancer.ask(there, "hello")

        async with database.transaction() as tx:
            await versions.rollback(tx)
        for eem in shards:
            await eventually(lambda eem=eem: "Now answering with the base model" in eem.log)

        # Telegram keeps what is meant for a worker that is down.
        shards[1].process.kill()
        await shards[1].ended()
        there.say(ADA, f"{HANDLE} hello")
        assert await balancer.post(peers[0]) == 503
        assert " ERROR " not in shards[0].log + shards[1].log


async def test_sigterm_ends_it_in_ten_seconds_though_the_database_hangs(server, tmp_path):
    async with eem_run(tmp_path, server) as eem:
        await server.polled()
        with closing(sqlite3.connect(tmp_path / "data/eem.db", 60)) as other:
            other.execute("BEGIN IMMEDIATE")
            message = Chat.direct(server, ADA).say(ADA, "hello")
            await eem.until_health(database=False)
            started = monotonic()
            eem.process.terminate()
            assert await eem.ended() == 0
            assert monotonic() - started < 10.5
    assert [update["message"] for update in server.unacknowledged] == [message]
