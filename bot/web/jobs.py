"""Studies that are being made, which can take far longer than a request."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.errors import UserError
from bot.studies.creation import Progress
from db.errors import UnavailableError, VersionError
from db.studies import Study
from engine.errors import EngineError

log = logging.getLogger(__name__)


@dataclass
class Job:
    name: str
    done: int = 0
    total: int = 0
    study: Study | None = None
    problem: str | None = None

    @property
    def running(self) -> bool:
        return self.study is None and self.problem is None

    def advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total


class Jobs:
    """One at a time, as each may load a model of its own."""

    def __init__(self) -> None:
        self.latest: Job | None = None
        self._task: asyncio.Task[None] | None = None

    async def start(
        self, name: str, work: Callable[[Progress], Awaitable[Study]], wait_seconds: float
    ) -> Job:
        if self.latest and self.latest.running:
            raise UserError(f"Wait until {self.latest.name} has been made.")
        self.latest = job = Job(name)
        self._task = asyncio.create_task(_run(job, work))
        await asyncio.wait([self._task], timeout=wait_seconds)
        return job

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])


async def _run(job: Job, work: Callable[[Progress], Awaitable[Study]]) -> None:
    try:
        job.study = await work(job.advance)
    except (UserError, EngineError, VersionError) as error:
        job.problem = str(error)
    except UnavailableError as error:
        job.problem = f"The database failed ({error})."
    except Exception:
        log.exception("A study could not be made.")
        job.problem = "Something went wrong. The log says where."
