"""Gathers single requests from many chats into batches for the worker."""

import asyncio
import logging
from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf
from time import monotonic
from typing import Any, Self

from bot.inference.queue import FairQueue
from bot.inference.worker import InferenceError, Method, Worker
from engine.messages import Adapters, Reading, Reply, Request

log = logging.getLogger(__name__)

READ_BATCH = 64
REPLY_BATCH = 8
# Readings and referrals take milliseconds, so many more of them may wait.
_CHEAP_CAPACITY = 2048


class BusyError(Exception):
    """The request found no room in the queue, or waited past its deadline."""


@dataclass
class _Job:
    payload: Any = field(repr=False)
    deadline: float
    result: asyncio.Future[Any] = field(default_factory=asyncio.Future, repr=False)

    def settle(self, outcome: object) -> None:
        if self.result.done():  # Its caller was cancelled.
            return
        if isinstance(outcome, Exception):
            self.result.set_exception(outcome)
        else:
            self.result.set_result(outcome)


@dataclass(frozen=True)
class _Line:
    method: Method
    batch_size: int
    queue: FairQueue[_Job]
    # How often each job of a batch that failed is tried alone.
    retries: int = 1
    wake: asyncio.Event = field(default_factory=asyncio.Event)

    def next_batch(self) -> list[_Job]:
        jobs: list[_Job] = []
        while self.queue and len(jobs) < self.batch_size:
            job = self.queue.take()
            if job.deadline < monotonic():
                job.settle(BusyError())
            elif not job.result.done():
                jobs.append(job)
        return jobs


class Inference:
    """Entering loads the models. Calls raise `BusyError` or `InferenceError`."""

    def __init__(self, worker: Worker, capacity: int) -> None:
        self._worker = worker
        # A message that crashes the model does so twice, and may take a reading along each time.
        self._readings = _Line("read", READ_BATCH, FairQueue(_CHEAP_CAPACITY), retries=3)
        wake = asyncio.Event()
        self._referrals = _Line("reply", REPLY_BATCH, FairQueue(_CHEAP_CAPACITY), wake=wake)
        self._replies = _Line("reply", REPLY_BATCH, FairQueue(capacity), wake=wake)
        self._swaps = _Line("adapt", 1, FairQueue(_CHEAP_CAPACITY), wake=wake)

    async def __aenter__(self) -> Self:
        await self._worker.start()
        self._pumps = [
            asyncio.create_task(self._run(self._readings)),
            asyncio.create_task(self._run(self._referrals, self._swaps, self._replies)),
        ]
        return self

    async def __aexit__(self, *error: object) -> None:
        for pump in self._pumps:
            pump.cancel()
        await asyncio.wait(self._pumps)
        await self._worker.stop()

    @property
    def waiting(self) -> int:
        """Messages in the queue for a reply."""
        return len(self._replies.queue)

    async def read(self, chat: Hashable, text: str) -> Reading:
        """Does not wait for the replies in progress."""
        return await self._submit(self._readings, chat, _Job(text, inf))

    async def reply(self, chat: Hashable, request: Request, deadline: float) -> Reply:
        """`deadline` is the `time.monotonic` by which work on it must have begun."""
        return await self._submit(self._replies, chat, _Job(request, deadline))

    async def refer(self, chat: Hashable, request: Request) -> Reply:
        """The reply to a message that was read as a crisis, however long the queue is."""
        return await self._submit(self._referrals, chat, _Job(request, inf))

    async def adapt(self, adapters: Adapters | None) -> str:
        """Swap adapters between two batches. Returns the version then in use."""
        return await self._submit(self._swaps, None, _Job(adapters, inf))

    async def _submit(self, line: _Line, chat: Hashable, job: _Job) -> Any:
        if refused := line.queue.put(chat, job):
            refused.settle(BusyError())
        line.wake.set()
        return await job.result

    async def _run(self, *lines: _Line) -> None:
        """Serves lines that share their `wake`."""
        while True:
            await lines[0].wake.wait()
            lines[0].wake.clear()
            while any(line.queue for line in lines):
                for line in lines:  # In turn, so that no kind starves another.
                    if jobs := line.next_batch():
                        await self._work(line.method, jobs, line.retries)

    async def _work(self, method: Method, jobs: list[_Job], retries: int) -> None:
        try:
            results = await self._worker.call(method, [job.payload for job in jobs])
        except InferenceError as error:
            log.error("%s", error)
            # One by one, so that a message that breaks the model fails alone.
            for job in jobs:
                if retries:
                    await self._work(method, [job], retries - 1)
                else:
                    job.settle(InferenceError())
        else:
            for job, result in zip(jobs, results, strict=True):
                job.settle(result)
