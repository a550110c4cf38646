"""The longest time that `eem run`'s event loop is blocked, under 32 busy chats and in a retrain.

python -m benchmarks.blocking [--size standard|small|scripted] [--minutes 3]

A timer in that loop is set for 5 ms, again and again. The figure is the longest gap between two of
its ticks, so it overstates a block by up to that. It exits with 1 above 100 ms. On a busy machine
read the second figure, the most CPU time that the process took within one gap.
"""

import asyncio
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from time import monotonic

import typer

from benchmarks.watched_eem import GAPS
from db.database import Database
from engine.evaluation import frozen
from tests.learning.records import add_feedback
from tests.platforms.process import KEY, eem_run
from tests.platforms.telegram_chat import Chat, person
from tests.platforms.telegram_server import TelegramServer
from tests.platforms.waiting import eventually

_CHATS = 32
_TARGET = 0.1
_PATIENCE = 3600
_MESSAGES = frozen.written("development")
# Training runs at idle priority, so it needs pauses in the chat.
_PAUSE_SECONDS = 60


async def _wave(members: list[tuple[dict, Chat]], texts: list[str]) -> None:
    """Everyone writes at once, and waits for the answer."""
    sent = [(chat, chat.say(user, t)) for (user, chat), t in zip(members, texts, strict=True)]
    await eventually(lambda: all(chat.answers_to(message) for chat, message in sent), _PATIENCE)


async def _measure(name: str, folder: Path, size: str, minutes: float | None) -> float:
    """With `minutes`, a retrain is due as the bot starts."""
    settings = {
        "EEM_MODEL": size,
        "EEM_DATABASE_URL": f"sqlite:///{folder / 'eem.db'}",
        "EEM_RETRAIN_NIGHTLY": str(minutes is not None),
        "EEM_RETRAIN_MINUTES": str(minutes or 1),
        "EEM_REPLY_DEADLINE": str(_PATIENCE),
    }
    async with (
        TelegramServer().listening() as server,
        eem_run(folder, server, "benchmarks.watched_eem", **settings) as eem,
    ):
        await eventually(lambda: server.calls or eem.process.returncode, _PATIENCE)
        if not server.calls:
            raise SystemExit(eem.log)
        members = [(user, Chat.direct(server, user)) for user in map(person, "M" * _CHATS)]
        await _wave(members, ["/optin"] * _CHATS)
        for start in range(3):
            await _wave(members, _MESSAGES[start : start + _CHATS])
        last_wave = monotonic()
        while minutes and "Nightly retrain:" not in eem.log:
            await asyncio.sleep(1)
            if monotonic() - last_wave > _PAUSE_SECONDS:
                await _wave(members, _MESSAGES[:_CHATS])
                last_wave = monotonic()
        if minutes:
            await asyncio.sleep(10)  # A promoted version is taken up.
            print(next(line for line in eem.log.splitlines() if "Nightly retrain:" in line))
    notes = [[*map(float, line.split())] for line in (folder / GAPS).read_text().splitlines()]
    serving = [note for note in notes if note[0] >= server.calls[0].at]
    gap, cpu = (max((note[column] for note in serving), default=0) for column in (1, 2))
    print(f"{name}: {1000 * gap:.0f} ms; CPU {1000 * cpu:.0f} ms", flush=True)
    return gap


async def _run(folder: Path, size: str, minutes: float) -> float:
    database = await Database.open(f"sqlite:///{folder / 'eem.db'}", lambda _: KEY)
    await add_feedback(database, datetime.now(UTC), each=1000)
    await database.close()
    return max(
        await _measure(f"{_CHATS} busy chats", folder, size, None),
        await _measure("The same, and a retrain on 8,000 reactions", folder, size, minutes),
    )


def main(size: str = "standard", minutes: float = 3) -> None:
    with tempfile.TemporaryDirectory() as folder:
        raise typer.Exit(asyncio.run(_run(Path(folder), size, minutes)) > _TARGET)


if __name__ == "__main__":
    typer.run(main)
