"""Keeps a process answering with the active version, whichever process promoted it."""

import logging

from bot.inference.service import Inference
from bot.inference.worker import InferenceError
from bot.settings import Settings
from bot.storage import database_exists, open_database
from db import versions
from db.database import Database, Transaction
from db.errors import UnavailableError, VersionError
from db.versions import Version
from engine.messages import Adapters

log = logging.getLogger(__name__)


async def adapters_of(tx: Transaction, version: Version | None) -> Adapters | None:
    if version is None:
        return None
    return Adapters(version.name, version.base, await versions.weights(tx, version))


async def active_adapters(settings: Settings) -> Adapters | None:
    """For a command that stores nothing, and so must not make a database either."""
    if not database_exists(settings):
        return None
    async with open_database(settings) as database, database.transaction(read_only=True) as tx:
        return await adapters_of(tx, await versions.active(tx))


class Follower:
    def __init__(self, database: Database, inference: Inference) -> None:
        self._database, self._inference = database, inference
        self._followed: str | None = None

    async def catch_up(self) -> None:
        """A failure leaves the model as it is, and the next call tries again."""
        try:
            async with self._database.transaction(read_only=True) as tx:
                active = await versions.active(tx)
                name = active.name if active else None
                if name == self._followed:
                    return
                adapters = await adapters_of(tx, active)
            serving = await self._inference.adapt(adapters)
        except (UnavailableError, VersionError, InferenceError) as error:
            log.warning("Could not take up the active model version: %s", error)
            return
        self._followed = name
        if name in (None, serving):
            log.info("Now answering with %s.", name or "the base model")
        else:
            log.warning("%s was built on another base model, so the base model answers.", name)
