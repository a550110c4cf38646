"""`eem run` keeps its health in a file, which needs no web pages.

`python -m bot.operations.pulse` prints it, and fails unless it is fresh and every part works.
"""

import asyncio
import json
import logging
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from time import time

from bot.errors import UserError
from bot.settings import Settings, load_settings
from engine.drafts import draft_of

log = logging.getLogger(__name__)

_EVERY_SECONDS = 10
STALE_SECONDS = 60


def file_of(settings: Settings) -> Path:
    return settings.data_dir / f"pulse-{settings.shard}.json"


async def beat(settings: Settings, check: Callable[[], Awaitable[dict[str, bool]]]) -> None:
    path, warned = file_of(settings), False
    try:
        while True:
            try:
                await asyncio.to_thread(_write, path, await check())
            except OSError as error:
                if not warned:
                    log.warning("Cannot write %s (%s).", path, error.strerror)
                warned = True
            await asyncio.sleep(_EVERY_SECONDS)
    finally:
        with suppress(OSError):
            path.unlink()


def _write(path: Path, parts: dict[str, bool]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with draft_of(path) as draft:
        draft.write_text(json.dumps(parts))


def read(settings: Settings) -> dict[str, bool]:
    path = file_of(settings)
    with suppress(OSError, ValueError):
        if time() - path.stat().st_mtime < STALE_SECONDS:
            return json.loads(path.read_text())
    raise UserError(f"No `eem run` has written {path} in the last {STALE_SECONDS} seconds.")


def main() -> None:
    try:
        parts = read(load_settings())
    except UserError as error:
        sys.exit(f"Error: {error}")
    print(json.dumps(parts))
    sys.exit(not all(parts.values()))


if __name__ == "__main__":
    main()
