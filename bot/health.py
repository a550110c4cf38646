"""Which parts of this process work, for `/health`, `/metrics` and the pulse."""

import asyncio
import os
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from time import monotonic

from db import receipts, turns
from db.database import Database
from db.errors import UnavailableError
from db.vault import DIGEST_BYTES

# Says at once, of each part that it knows, whether it works.
Parts = Callable[[], Mapping[str, bool]]

_DATABASE_SECONDS = 3
# Longer than any adapter's pause before it hands an event in again.
_FAULT_SECONDS = 60


async def check(database: Database, parts: Parts) -> dict[str, bool]:
    try:
        async with asyncio.timeout(_DATABASE_SECONDS):
            await _try(database)
        works = database.refused_at is None
    except (UnavailableError, TimeoutError):
        works = False
    return {"database": works, **parts()}


async def _try(database: Database) -> None:
    async with database.transaction(read_only=True) as tx:
        await turns.by_message(tx, b"")
    # Reading works on a full disk, and a quiet bot makes no write that would show it mended.
    if database.refused_at is not None and monotonic() - database.refused_at > _FAULT_SECONDS:
        async with database.transaction() as tx:
            await receipts.claim(tx, os.urandom(DIGEST_BYTES), datetime.now(UTC))
