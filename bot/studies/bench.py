"""The models that studies and the playground call on."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from math import inf
from typing import Self

from bot.errors import UserError
from bot.inference.models import Models, Responder
from bot.inference.service import READ_BATCH, BusyError, Inference
from bot.inference.worker import InferenceError, Worker
from bot.learning.serving import adapters_of
from bot.settings import Settings
from bot.studies.plan import ACTIVE, PROMPTED
from bot.studies.sets import Drafter
from db import versions
from db.database import Database
from engine.decoding.methods import Method, MethodName
from engine.messages import Adapters, Reading, Reply, Request

Respond = Callable[[Sequence[Request]], Awaitable[list[Reply]]]

# Its place in the queue that chats share.
_LINE = "dashboard"


class Bench:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        models: Models,
        served: Inference | None = None,
    ) -> None:
        """`served` answers members in this process, if anything does."""
        self.settings = settings
        self._database, self._models, self._served = database, models, served
        # Without `served`, the playground loads a model at first use and keeps it.
        self._standing: Worker | None = None
        self._one_at_a_time = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        if self._standing:
            await self._standing.stop()

    @property
    def waiting(self) -> int | None:
        return self._served.waiting if self._served else None

    async def choices(self) -> list[str]:
        """The base model and the usable versions, the active one first."""
        async with self._database.transaction(read_only=True) as tx:
            usable = [
                version.name for version in await versions.stored(tx) if not version.withdrawn
            ]
        return list(dict.fromkeys([await self.resolve(ACTIVE), versions.BASE, *usable]))

    async def resolve(self, model: str) -> str:
        """The lasting name of `active`, `base`, a version, a size or a folder."""
        async with self._database.transaction(read_only=True) as tx:
            if model == ACTIVE:
                active = await versions.active(tx)
                return active.name if active else versions.BASE
            return (await versions.named(tx, model)).name if _is_version(model) else model

    @asynccontextmanager
    async def open(
        self, name: str, search: MethodName | None = None, drafting: bool = False
    ) -> AsyncIterator[Respond]:
        """In a process of its own, so that no promotion can change it midway."""
        adapters = await self._adapters(name)
        method = replace(self.settings.search_method, name=search or self.settings.search)
        load = self._loader(None if adapters or name == versions.BASE else name, method)
        worker = Worker(partial(Drafter, load, method) if drafting else load)
        await worker.start()
        try:
            with _explained():
                if adapters and await worker.call("adapt", [adapters]) != [name]:
                    raise UserError(f"{name} was built on another base model than the one now set.")
                yield partial(worker.call, "reply")
        finally:
            await worker.stop()

    async def reply_as_served(self, requests: Sequence[Request]) -> list[Reply]:
        with _explained():
            if served := self._served:
                return await asyncio.gather(*(served.reply(_LINE, r, inf) for r in requests))
            async with self._one_at_a_time:
                if self._standing is None:
                    await (
                        worker := Worker(self._loader(None, self.settings.search_method))
                    ).start()
                    self._standing = worker
                await self._standing.call(
                    "adapt", [await self._adapters(await self.resolve(ACTIVE))]
                )
                return await self._standing.call("reply", requests)

    async def read(self, texts: Sequence[str]) -> list[Reading]:
        if self._served is None:
            return await asyncio.to_thread(lambda: self._models.classifier().read(texts))
        readings: list[Reading] = []
        with _explained():
            for start in range(0, len(texts), READ_BATCH):
                batch = texts[start : start + READ_BATCH]
                readings += await asyncio.gather(*(self._served.read(_LINE, t) for t in batch))
        return readings

    def _loader(self, model: str | None, method: Method) -> Callable[[], Responder]:
        if model == PROMPTED:
            return partial(_load_prompted, self.settings.chosen_model)
        chosen = model or self.settings.chosen_model
        return partial(self._models.responder, chosen, self.settings.helplines, method)

    async def _adapters(self, name: str) -> Adapters | None:
        if not _is_version(name):
            return None
        async with self._database.transaction(read_only=True) as tx:
            return await adapters_of(tx, await versions.named(tx, name))


def _load_prompted(model: str | None) -> Responder:
    from engine.evaluation.prompted import Prompted

    return Prompted.load(model)


def _is_version(name: str) -> bool:
    return bool(re.fullmatch(r"[vV][0-9]+", name))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except BusyError:
        raise UserError("The model is busy with members' messages. Try again soon.") from None
    except InferenceError as error:
        kind = str(error).rpartition("\n")[2]
        raise UserError(f"The model gave no answer. {kind}".strip()) from None
