"""Which parts of this process work, for `/health` and `/metrics`."""

import asyncio
from collections.abc import Callable, Mapping

from db import turns
from db.database import Database
from db.errors import UnavailableError

# Says at once, of each part that it knows, whether it works.
Parts = Callable[[], Mapping[str, bool]]

_DATABASE_SECONDS = 3


async def check(database: Database, parts: Parts) -> dict[str, bool]:
    try:
        async with asyncio.timeout(_DATABASE_SECONDS), database.transaction(read_only=True) as tx:
            await turns.by_message(tx, b"")
    except (UnavailableError, TimeoutError):
        return {**parts(), "database": False}
    return {"database": True, **parts()}
