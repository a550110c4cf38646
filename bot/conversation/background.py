"""Work that goes on after an event has been acknowledged."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.conversation.memory import Session
from bot.inference.service import BusyError
from bot.inference.worker import InferenceError
from db.errors import UnavailableError

log = logging.getLogger(__name__)

Work = Callable[[], Awaitable[None]]


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    def start(self, work: Work) -> None:
        task = asyncio.create_task(_guarded(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def queue(self, session: Session, work: Work) -> None:
        """Run `work` after all that is already queued for this session."""

        async def in_order() -> None:
            try:
                async with session.lane:
                    await work()
            finally:
                session.waiting -= 1

        session.waiting += 1
        self.start(in_order)

    async def idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def finish(self, seconds: float) -> None:
        """Wait that long for what is running, then abandon the rest."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.idle(), seconds)
        if self._tasks:
            log.warning("Stopping with %d replies or jobs unfinished.", len(self))
            for task in self._tasks:
                task.cancel()
            await self.idle()


async def _guarded(work: Work) -> None:
    try:
        await work()
    except UnavailableError as error:
        log.error("The database failed: %s", error)
    except (BusyError, InferenceError):
        log.warning("A message or reaction was left unscored.")
    except Exception:
        log.exception("A background job failed.")
