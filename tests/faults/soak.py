"""Drives a real `eem run`, with the scripted responder, through the faults it must outlast."""

import asyncio
import random
import re
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

import psutil

from db.database import Database
from tests.faults.audit import audit
from tests.faults.crowd import WORD, Crowd, FlakyServer
from tests.faults.stores import Postgres, Sqlite, own_store
from tests.platforms.process import KEY, Eem, eem_run
from tests.platforms.telegram_server import TOKEN
from tests.platforms.waiting import eventually
from tests.scripted import CRASH

# Faults that end the process fall in this share of the messages. The rest shows its memory.
_TROUBLED = 0.6
_IN_FLIGHT = 20
_PATIENCE = 600
_MOST_GROWTH_MB = 15
# Days of talk are pressed into minutes.
_SETTINGS = {"EEM_CHAT_RATE": "100000", "EEM_MEMBER_RATE": "1000", "EEM_LOG_LEVEL": "INFO"}


@dataclass(frozen=True)
class Size:
    messages: int = 10_000
    members: int = 500
    kills: int = 20
    # How often each other fault comes.
    rounds: int = 2
    failing_requests: float = 0.01
    # Longer than SQLite waits for a lock, so that transactions fail.
    outage_seconds: float = 17


@dataclass
class Report:
    found: dict[str, int] = field(default_factory=dict)
    # All zero if it passed.
    wrong: dict[str, int] = field(default_factory=dict)
    stop_seconds: list[float] = field(default_factory=list)
    megabytes: list[float] = field(default_factory=list)


async def soak(folder: Path, database: str, size: Size, seed: int = 0) -> Report:
    server = FlakyServer(random.Random(seed), size.failing_requests)
    async with own_store(database) as store, server.listening():
        run = _Run(folder, store, server, size, random.Random(seed))
        await run.play()
        opened = await Database.open(store.url, lambda _: KEY)
        report = run.report
        report.found, report.wrong = await audit(opened, run.crowd)
        await opened.close()
    log = run.eem.log
    report.found |= server.faults
    report.wrong |= {
        "leaks in the log": log.count(WORD) + log.count(TOKEN.partition(":")[2]),
        "tracebacks": len(re.findall(r"^  File ", log, re.MULTILINE)),
        "slow stops": sum(seconds > 10 for seconds in report.stop_seconds),
        "memory leaks": int(report.megabytes[-1] - report.megabytes[0] > _MOST_GROWTH_MB),
    }
    return report


class _Run:
    eem: Eem

    def __init__(
        self,
        folder: Path,
        store: Sqlite | Postgres,
        server: FlakyServer,
        size: Size,
        dice: random.Random,
    ) -> None:
        self._folder, self._store, self._server = folder, store, server
        self._size, self._dice = size, dice
        self._life = AsyncExitStack()
        self.crowd = Crowd(server, dice, size.members)
        self._backlogged = iter(dice.sample(self.crowd.members, 2 * size.rounds))
        self.report = Report()

    async def play(self) -> None:
        size, crowd = self._size, self.crowd
        others = [self._outage, self._full_disk, self._worker_crash, self._sigterm]
        faults = [self._kill] * size.kills + others * size.rounds
        moments = self._dice.sample(range(5, int(size.messages * _TROUBLED)), len(faults))
        plan = dict(zip(moments, faults, strict=True))
        plan |= {size.messages * tenth // 10: self._weigh for tenth in (7, 8, 9)}
        async with self._life:
            await self._start()
            for moment in sorted(plan):
                await self._talk_until(moment)
                await plan[moment]()
            await self._talk_until(size.messages)
            await eventually(lambda: not self._server.unacknowledged, _PATIENCE)
            await self._weigh()
            await self._stop()
        assert len(crowd.said) >= size.messages

    async def _talk_until(self, count: int) -> None:
        while len(self.crowd.said) < count:
            await eventually(lambda: len(self._server.unacknowledged) < _IN_FLIGHT, _PATIENCE)
            self.crowd.write()

    async def _start(self) -> None:
        """Kills the last process, if it still runs."""
        await self._life.aclose()
        settings = _SETTINGS | {"EEM_DATABASE_URL": self._store.url}
        self.eem = await self._life.enter_async_context(
            eem_run(self._folder, self._server, **settings)
        )

    async def _stop(self) -> None:
        await self.eem.until_health(model=True)
        started = monotonic()
        self.eem.process.terminate()
        assert await self.eem.ended() == 0
        self.report.stop_seconds.append(round(monotonic() - started, 1))

    async def _kill(self) -> None:
        await asyncio.sleep(self._dice.uniform(0, 0.2))
        await self._start()

    async def _sigterm(self) -> None:
        """Members go on writing during what, by the dates, is a long stop."""
        await self._stop()
        for minutes_ago in (30, 4):
            member = next(self._backlogged)
            for _ in range(4):
                self.crowd.write(member, minutes_ago=minutes_ago)
        await self._start()
        await eventually(lambda: not self._server.unacknowledged, _PATIENCE)

    async def _outage(self) -> None:
        async with self._failing(self._store.away()):
            await asyncio.sleep(self._size.outage_seconds)

    async def _full_disk(self) -> None:
        async with self._failing(self._store.full(self.eem)):
            await self.eem.until_health(database=False)

    @asynccontextmanager
    async def _failing(self, fault: AbstractAsyncContextManager) -> AsyncIterator[None]:
        await self.eem.until_health(telegram=True, database=True)
        async with fault:
            self.crowd.write()
            yield
        await self.eem.until_health(database=True)

    async def _worker_crash(self) -> None:
        """It is killed from outside, and then by a message."""
        await self.eem.until_health(model=True)
        children = psutil.Process(self.eem.process.pid).children()
        [worker] = [child for child in children if "--multiprocessing-fork" in child.cmdline()]
        worker.kill()
        self.crowd.write(note=CRASH)

    async def _weigh(self) -> None:
        await self.eem.until_health(telegram=True)
        memory = psutil.Process(self.eem.process.pid).memory_info().rss
        self.report.megabytes.append(round(memory / 1e6, 1))
