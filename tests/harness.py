"""The real core and database, with a hand-driven platform, clock and responder."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import Table, select

from bot.conversation.core import BotCore
from bot.inference.service import Inference
from bot.inference.worker import InferenceError
from bot.platforms.base import (
    ButtonPress,
    Command,
    Community,
    DeliveryError,
    Message,
    Outgoing,
    Place,
)
from bot.settings import Settings
from db import counts, tables
from db.database import Database
from tests.scripted import ScriptedResponder

GROUP = Community("telegram", -1001234567890)
ROOM = Place(GROUP, channel_id=11)
OTHER_ROOM = Place(GROUP, channel_id=12)
ELSEWHERE = Place(Community("telegram", -1009876543210))
SERVER = Place(Community("discord", 2**63 + 5), channel_id=2**63 + 6)
ANN, BOB = 7001002003, 7004005006
DIRECT = Place(Community("telegram", ANN), direct=True)


class HeldWorker:
    """Runs the responder in this process. It writes replies only while `open` is set."""

    def __init__(self) -> None:
        self.responder = ScriptedResponder()
        self.open = asyncio.Event()
        self.open.set()
        self.entered = asyncio.Event()
        self.holds_readings = False

    async def start(self) -> None:
        self.entered.clear()

    async def stop(self) -> None:
        self.open.set()

    async def call(self, method: str, batch: Sequence) -> list:
        if method != "read" or self.holds_readings:
            self.entered.set()
            await self.open.wait()
        try:
            return getattr(self.responder, method)(batch)
        except ValueError:
            raise InferenceError("The model failed.") from None


@dataclass
class Sent:
    id: int
    place: Place
    message: Outgoing
    reply_to: int | None


class FakeAdapter:
    def __init__(self, platform: str, world: "World") -> None:
        self.platform = platform
        self.private_answers = platform == "discord"
        self._world = world

    async def send(self, place: Place, message: Outgoing, reply_to: int | None = None) -> int:
        sent = Sent(next(self._world.ids), place, message, reply_to)
        self._world.sent.append(sent)
        if self._world.on_send:
            await self._world.on_send(sent)
        if self._world.sends_fail:
            raise DeliveryError("timed out")
        return sent.id

    @asynccontextmanager
    async def typing(self, place: Place) -> AsyncIterator[None]:
        self._world.typed_in.append(place)
        yield

    async def delivers_reactions(self, place: Place) -> bool:
        return self.platform == "discord"


class World:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.now = datetime(2027, 1, 4, 12, tzinfo=UTC)
        self.ids = itertools.count(9_000_000_001)
        self.sent: list[Sent] = []
        self.typed_in: list[Place] = []
        self.sends_fail = False
        self.on_send = None
        self._running = AsyncExitStack()

    async def restart(self, **settings: object) -> None:
        """As after a kill: what was in progress, and all that was in memory, is lost."""
        await self.stop()
        chosen = Settings(_env_file=None, **settings)
        self.worker = HeldWorker()
        self.inference = inference = Inference(self.worker, chosen.queue_size)
        await self._running.enter_async_context(inference)
        self.core = BotCore(chosen, self.database, inference, lambda: self.now)
        self._running.push_async_callback(self.core.close, 0)
        for platform in ("telegram", "discord"):
            self.core.attach(FakeAdapter(platform, self))

    async def stop(self) -> None:
        await self._running.aclose()

    def wait(self, **time: float) -> None:
        self.now += timedelta(**time)

    @asynccontextmanager
    async def model_held(self) -> AsyncIterator[None]:
        self.worker.entered.clear()
        self.worker.open.clear()
        yield
        self.worker.open.set()
        await self.core.idle()

    async def post(self, text, member=ANN, place=ROOM, **changes) -> Message:
        """Write to the bot without waiting for the reply."""
        message = Message(place, next(self.ids), member, text, self.now, mentions_bot=True)
        message = replace(message, **changes)
        await self.core.on_message(message)
        return message

    async def say(self, text, member=ANN, place=ROOM, **changes) -> Sent | None:
        """Write to the bot, and return the last thing that it sent in answer."""
        message = await self.post(text, member, place, **changes)
        await self.core.idle()
        return next((s for s in reversed(self.sent) if s.reply_to == message.id), None)

    async def ask(self, text, member=ANN, place=ROOM, **changes) -> str:
        return (await self.say(text, member, place, **changes)).message.text

    def make_command(self, line, member=ANN, place=ROOM, moderator=False, **changes) -> Command:
        async def is_moderator() -> bool:
            return moderator

        name, _, argument = line.removeprefix("/").partition(" ")
        use = Command(place, next(self.ids), member, name, argument, self.now, is_moderator)
        return replace(use, **changes)

    async def command(self, line, *args, **kwargs) -> Outgoing | None:
        answer = await self.core.on_command(self.make_command(line, *args, **kwargs))
        await self.core.idle()
        return answer

    async def moderate(self, line, place=ROOM, member=BOB) -> str:
        return (await self.command(line, member, place, moderator=True)).text

    async def press(self, action, message_id=1, member=ANN, place=ROOM) -> str:
        note = await self.core.on_button(ButtonPress(place, message_id, member, action))
        await self.core.idle()
        return note

    async def tidy(self) -> None:
        await self.core.tidy()
        await self.core.idle()

    def texts(self) -> list[str]:
        return [sent.message.text for sent in self.sent]

    async def rows(self, table: Table) -> list:
        async with self.database.transaction(read_only=True) as tx:
            return list(await tx.execute(select(table).order_by(*table.primary_key)))

    async def totals(self, platforms=("telegram", "discord")) -> dict[str, int]:
        async with self.database.transaction(read_only=True) as tx:
            return await counts.totals(tx, platforms)

    async def stored_texts(self) -> list[str | None]:
        return [self.database.vault.unseal(row.text) for row in await self.rows(tables.turns)]

    async def pairs(self) -> list[tuple[str, str]]:
        """U1 and U2 of every triplet."""
        unseal = self.database.vault.unseal
        text = {row.id: unseal(row.text) for row in await self.rows(tables.turns)}
        return [
            (text[row.turn_id], unseal(row.emoji) or text[row.next_turn_id])
            for row in await self.rows(tables.triplets)
        ]


@asynccontextmanager
async def running(database: Database) -> AsyncIterator[World]:
    world = World(database)
    await world.restart()
    try:
        yield world
    finally:
        await world.stop()
