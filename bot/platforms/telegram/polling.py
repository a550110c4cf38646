"""Asks Telegram for updates, and acknowledges each only after the core has recorded it.

The library's own `Updater` acknowledges first, so a crash would lose messages.
"""

import asyncio
import logging
from functools import partial

from bot.lifecycle import backoff
from bot.platforms.base import NotRecordedError
from bot.platforms.telegram.api import Api, Update
from bot.platforms.telegram.patience import Patience
from bot.platforms.telegram.router import Router

log = logging.getLogger(__name__)


async def poll(api: Api, router: Router, patience: Patience) -> None:
    offset = None
    while True:
        updates = await patience.persist(partial(api.poll, offset))
        # An old offset is not kept: after an idle week the ids restart at random.
        offset = None
        for update in updates:
            await _insist(router, update)
            offset = update["update_id"] + 1
            # Acknowledged before going on, or a crash could replay a vote over the one after it.
            if "callback_query" in update:
                break


async def _insist(router: Router, update: Update) -> None:
    """Until this returns nothing is acknowledged, and Telegram keeps the updates."""
    for pause in backoff(0.5, 30):
        try:
            await router.route(update)
            return
        except NotRecordedError:
            log.warning("A Telegram update was not recorded; trying again in %g s", pause)
            await asyncio.sleep(pause)
