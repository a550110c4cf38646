"""The operator's terminal as a direct chat: lines in, replies out."""

import asyncio
import re
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from datetime import UTC, datetime

from rich.console import Console

from bot.platforms.base import (
    Command,
    Community,
    Core,
    DeliveryError,
    Message,
    NotRecordedError,
    Outgoing,
    Place,
    Platform,
    PlatformError,
)
from bot.stdin import line_batches

PLACE = Place(Community("terminal", 0), direct=True)
OPERATOR = 0
_COMMAND = re.compile(r"/(\w+)(?:\s+(.*))?")


class TerminalAdapter:
    platform: Platform = "terminal"
    private_answers = True
    connected = True

    def __init__(self, core: Core, answered: Callable[[], Awaitable[None]]) -> None:
        """`answered` returns once every reply is out; only then is the next line read."""
        self._core = core
        self._answered = answered
        self._interactive = sys.stdin.isatty() and sys.stderr.isatty()
        self._console = Console(stderr=True, quiet=not self._interactive, highlight=False)
        self._batches: asyncio.Queue[list[str] | None] = asyncio.Queue()
        self._wanted = threading.Semaphore(0)
        self._stopped = False
        self._last_id = 0

    async def run(self) -> None:
        self._console.print(
            "You're talking to EEM, an AI. This chat is stored and used for training; /optout "
            "stops that. /help lists the commands, and Ctrl-D leaves.",
            style="dim",
        )
        async for line in self._lines():
            try:
                await self._hand_in(line)
            except NotRecordedError:
                if not self._stopped:
                    raise PlatformError("The database at EEM_DATABASE_URL is failing.") from None
            await self._answered()

    async def stop(self) -> None:
        self._stopped = True
        self._batches.put_nowait(None)

    async def send(self, place: Place, message: Outgoing, reply_to: int | None = None) -> int:
        # The file's content is the answer here, so that it can be piped.
        attached = message.attachment and message.attachment.content
        try:
            sys.stdout.buffer.write((attached or message.text.encode(errors="replace")) + b"\n")
            sys.stdout.buffer.flush()
        except OSError as error:
            await self.stop()
            raise DeliveryError("standard output is closed") from error
        return self._next_id()

    def typing(self, place: Place) -> AbstractAsyncContextManager[object]:
        return _Spinner(self._console) if self._interactive else nullcontext()

    async def delivers_reactions(self, place: Place) -> bool:
        return True  # A typed emoji is a message, so no buttons are needed.

    async def _hand_in(self, line: str) -> None:
        now = datetime.now(UTC)
        if match := _COMMAND.fullmatch(line.strip()):
            name, argument = match[1].lower(), match[2] or ""
            command = Command(PLACE, self._next_id(), OPERATOR, name, argument, now, _is_moderator)
            if answer := await self._core.on_command(command):
                with suppress(DeliveryError):
                    await self.send(PLACE, answer)
        else:
            await self._core.on_message(Message(PLACE, self._next_id(), OPERATOR, line, now))

    def _next_id(self) -> int:
        # From the clock, so that ids keep growing from one run to the next.
        self._last_id = max(self._last_id + 1, time.time_ns() // 1000)
        return self._last_id

    async def _lines(self) -> AsyncIterator[str]:
        # A daemon thread, as a read cannot be interrupted and must not hold up the exit.
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._read, args=(loop,), daemon=True).start()
        while not self._stopped:
            self._console.print("> ", end="", style="bold")
            self._wanted.release()
            if (batch := await self._batches.get()) is None:
                break
            for line in batch:
                if not self._stopped:
                    yield line
        self._console.print()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        batches = line_batches()
        batch: list[str] | None = []
        while batch is not None:
            self._wanted.acquire()
            try:
                batch = next(batches, None)
            except OSError:  # The terminal has gone.
                batch = None
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._batches.put_nowait, batch)


class _Spinner:
    def __init__(self, console: Console) -> None:
        self._status = console.status("")

    async def __aenter__(self) -> None:
        self._status.start()

    async def __aexit__(self, *error: object) -> None:
        self._status.stop()


async def _is_moderator() -> bool:
    return True
