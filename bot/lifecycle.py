"""Waiting, repeating and stopping."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any


def backoff(first: float, longest: float) -> Iterator[float]:
    """Pauses that double, without end."""
    while True:
        yield first
        first = min(2 * first, longest)


async def run_until(stopped: asyncio.Event, work: Coroutine[Any, Any, None]) -> None:
    """Run `work`, cancelling it once `stopped` is set. Its own errors propagate."""
    working = asyncio.create_task(work)
    stopping = asyncio.create_task(stopped.wait())
    try:
        await asyncio.wait((working, stopping), return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        stopping.cancel()
        await asyncio.wait((working, stopping))
    if not working.cancelled():
        working.result()


@asynccontextmanager
async def alongside(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """Run `work` for as long as the block lasts, which it neither delays nor fails."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def repeating(
    signal: Callable[[], Awaitable[object]], every: float
) -> AbstractAsyncContextManager[None]:
    """Repeat a cosmetic `signal` beside the block."""

    async def repeat() -> None:
        while True:
            await signal()
            await asyncio.sleep(every)

    return alongside(repeat())
