"""The process that holds the models, and its handle in the main process."""

import asyncio
import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Literal

from bot.inference.models import Responder
from bot.logs import describe
from engine.errors import EngineError

log = logging.getLogger(__name__)

Method = Literal["read", "reply", "adapt"]
# Far beyond any real batch: a worker that takes this long is stuck.
_STUCK_SECONDS = 300


class InferenceError(Exception):
    """The models gave no result. The message never holds a member's text."""


class Worker:
    """Takes one call at a time, and is started again on the first call after it dies."""

    def __init__(self, load: Callable[[], Responder]) -> None:
        self._load = load
        self._process: BaseProcess | None = None
        self._pipe: Connection
        self._adapters: Sequence[Any] = ()
        self.description = ""

    async def start(self) -> None:
        """Returns when the models are loaded, or raises `EngineError`."""
        # Spawned, as a fork would copy the event loop, the tokens' sockets and held locks.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=_work, args=(self._load, theirs), name="eem-worker")
        with theirs:
            process.start()
        self._process = process
        try:
            self.description = _result(await asyncio.to_thread(self._pipe.recv))
        except BaseException as error:
            await self.stop()
            if isinstance(error, EOFError | OSError):
                raise EngineError(
                    "The model's process died while loading, most likely for lack of memory. "
                    "Free some, or set EEM_MODEL_SIZE=small."
                ) from None
            if isinstance(error, InferenceError):
                raise EngineError(str(error)) from None
            raise

    async def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()  # It holds no state.
            await asyncio.to_thread(process.join)

    async def call(self, method: Method, batch: Sequence[Any]) -> list[Any]:
        if method == "adapt":
            self._adapters = batch[-1:]
        if self._process is None or not self._process.is_alive():
            log.warning("The model's process has died. Starting it again.")
            await self.stop()
            try:
                await self.start()
            except (EngineError, OSError) as error:
                raise InferenceError(str(error)) from None
            if self._adapters:  # A new process starts with the base model's.
                await self._ask("adapt", self._adapters)
        return await self._ask(method, batch)

    async def _ask(self, method: Method, batch: Sequence[Any]) -> list[Any]:
        try:
            async with asyncio.timeout(_STUCK_SECONDS):
                return _result(await asyncio.to_thread(_exchange, self._pipe, method, batch))
        except (EOFError, OSError):  # TimeoutError is an OSError.
            await self.stop()
            raise InferenceError("The model's process died or hung during a batch.") from None


def _exchange(pipe: Connection, method: Method, batch: Sequence[Any]) -> object:
    pipe.send((method, batch))
    return pipe.recv()


def _result(answer: Any) -> Any:
    if isinstance(answer, InferenceError):
        raise answer
    return answer


def _work(load: Callable[[], Responder], pipe: Connection) -> None:
    # Ctrl-C and service managers signal the whole group, but the bot still has replies to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.dup2(2, 1)  # Standard output is for results only.
    # The pipe closes when the bot ends, even if it is killed, and that ends this process.
    with suppress(EOFError, OSError):
        try:
            responder = load()
        except Exception as error:
            # No member has written yet, so the message is safe to show.
            known = isinstance(error, EngineError)
            pipe.send(InferenceError(str(error) if known else f"Cannot load the model: {error!r}"))
            return
        pipe.send(responder.description)
        while True:
            method, batch = pipe.recv()
            try:
                answer = getattr(responder, method)(batch)
            except Exception as error:
                answer = InferenceError(f"The model failed:\n{describe(error)}")
            pipe.send(answer)
