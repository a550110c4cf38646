"""The process that holds the models, and its handle in the main process."""

import asyncio
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any, Literal

from bot import metrics
from bot.inference.models import Responder
from bot.lifecycle import backoff
from bot.logs import describe
from engine.errors import EngineError

log = logging.getLogger(__name__)

Method = Literal["read", "reply", "adapt"]
# Far beyond any real batch: a worker that takes this long is stuck.
_STUCK_SECONDS = 300
# The pauses after a start that failed.
RESTART_SECONDS = (5.0, 300.0)


class InferenceError(Exception):
    """The models gave no result. The message never holds a member's text."""


class _Child:
    """One life of the process. Reading has a pipe and a thread of its own, so it never waits."""

    def __init__(self, load: Callable[[], Responder]) -> None:
        # Spawned, as a fork would copy the event loop, the tokens' sockets and held locks.
        context = multiprocessing.get_context("spawn")
        (self._pipe, main), (self._reading_pipe, reading) = context.Pipe(), context.Pipe()
        self.process = context.Process(target=_work, args=(load, main, reading), name="eem-worker")
        with main, reading:
            self.process.start()

    async def loaded(self) -> str:
        """The models' description."""
        try:
            return _result(await asyncio.to_thread(self._pipe.recv))
        except (EOFError, OSError):
            raise EngineError(
                "The model's process died while loading, most likely for lack of memory. "
                "Free some, or set EEM_MODEL_SIZE=small."
            ) from None
        except InferenceError as error:
            raise EngineError(str(error)) from None

    async def ask(self, method: Method, batch: Sequence[Any]) -> list[Any]:
        pipe = self._reading_pipe if method == "read" else self._pipe
        try:
            async with asyncio.timeout(_STUCK_SECONDS):
                return _result(await asyncio.to_thread(_exchange, pipe, method, batch))
        except (EOFError, OSError):  # TimeoutError is an OSError.
            await self.end()
            raise InferenceError("The model's process died or hung during a batch.") from None

    async def end(self) -> None:
        self.process.kill()  # It holds no state.
        await asyncio.to_thread(self.process.join)


class Worker:
    """Takes one "read" and one other call at a time, and is started again after it dies."""

    def __init__(self, load: Callable[[], Responder]) -> None:
        self._load = load
        self._child: _Child | None = None
        self._adapters: Sequence[Any] = ()
        self._reviving = asyncio.Lock()
        self._pauses = backoff(*RESTART_SECONDS)
        self._next_start = 0.0
        self.description = ""

    @property
    def alive(self) -> bool:
        return self._child is not None and self._child.process.is_alive()

    async def start(self) -> None:
        """Returns when the models are loaded, or raises `EngineError`."""
        child = _Child(self._load)
        try:
            self.description = await child.loaded()
            if self._adapters:  # A new process starts with the base model's.
                await child.ask("adapt", self._adapters)
        except BaseException:
            await child.end()
            raise
        self._child = child

    async def stop(self) -> None:
        if child := self._child:
            self._child = None
            await child.end()

    async def revive(self) -> None:
        """Start the process if it has died, unless that has just failed."""
        async with self._reviving:
            if self.alive or monotonic() < self._next_start:
                return
            log.warning("The model's process has died. Starting it again.")
            metrics.WORKER_RESTARTS.inc()
            await self.stop()
            try:
                await self.start()
            except (EngineError, InferenceError, OSError) as error:
                pause = next(self._pauses)
                self._next_start = monotonic() + pause
                log.error("%s Trying again in %g s.", error, pause)
            else:
                self._pauses = backoff(*RESTART_SECONDS)

    async def call(self, method: Method, batch: Sequence[Any]) -> list[Any]:
        await self.revive()
        if self._child is None:
            raise InferenceError("The model's process is not running.")
        results = await self._child.ask(method, batch)
        if method == "adapt":
            self._adapters = batch[-1:]
        return results


def _exchange(pipe: Connection, method: Method, batch: Sequence[Any]) -> object:
    pipe.send((method, batch))
    return pipe.recv()


def _result(answer: Any) -> Any:
    if isinstance(answer, InferenceError):
        raise answer
    return answer


def _work(load: Callable[[], Responder], pipe: Connection, reading_pipe: Connection) -> None:
    # Ctrl-C and service managers signal the whole group, but the bot still has replies to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.dup2(2, 1)  # Standard output is for results only.
    threading.Thread(target=end_with_parent, daemon=True).start()
    with suppress(OSError):
        try:
            responder = load()
        except Exception as error:
            # No member has written yet, so the message is safe to show.
            known = isinstance(error, EngineError)
            pipe.send(InferenceError(str(error) if known else f"Cannot load the model: {error!r}"))
            return
        pipe.send(responder.description)
        threading.Thread(target=_read, args=(responder, reading_pipe), daemon=True).start()
        _serve(responder, pipe)


def _read(responder: Responder, pipe: Connection) -> None:
    # For this thread alone: a second team of OpenMP threads would fight the first for the cores.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    _serve(responder, pipe)


def _serve(responder: Responder, pipe: Connection) -> None:
    with suppress(EOFError, OSError):
        while True:
            method, batch = pipe.recv()
            try:
                answer = getattr(responder, method)(batch)
            except Exception as error:
                answer = InferenceError(f"The model failed:\n{describe(error)}")
            pipe.send(answer)


def end_with_parent() -> None:
    """Or after a kill, the restarted bot would find its memory still taken."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
