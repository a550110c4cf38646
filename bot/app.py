"""Puts the bot together and runs it until it is told to stop."""

import asyncio
import logging
import signal
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from bot.conversation.core import BotCore
from bot.inference.models import Models
from bot.inference.service import Inference
from bot.inference.worker import Worker
from bot.learning.job import Retrainer
from bot.learning.serving import Follower
from bot.platforms.base import Adapter, PlatformError
from bot.scheduler import scheduled
from bot.settings import Settings
from bot.storage import open_database
from engine.learning.learner import Learner

log = logging.getLogger(__name__)

# Together under the 10 seconds that Docker allows after SIGTERM.
_DRAIN_SECONDS = 6
_STOP_SECONDS = 2.5

AdapterFactory = Callable[[BotCore, Settings], Sequence[Adapter]]


def chat_platforms(core: BotCore, settings: Settings) -> list[Adapter]:
    adapters: list[Adapter] = []
    if settings.discord_token:
        from bot.platforms.discord import DiscordAdapter

        adapters.append(DiscordAdapter(core, settings.discord_token.get_secret_value()))
    if settings.telegram_token:
        from bot.platforms.telegram import TelegramAdapter

        token = settings.telegram_token.get_secret_value()
        adapters.append(TelegramAdapter(core, token, settings.telegram_api_url))
    return adapters


def terminal(core: BotCore, settings: Settings) -> list[Adapter]:
    from bot.platforms.terminal import TerminalAdapter

    return [TerminalAdapter(core, core.idle)]


async def serve(
    settings: Settings,
    models: Models,
    make_adapters: AdapterFactory,
    learner: Learner | None = None,
) -> bool:
    """With a `learner`, also retrains each night.

    Returns False if a platform failed and none is left. The reason has been logged.
    """
    return await until_stopped(_live(settings, models, make_adapters, learner))


async def until_stopped(work: Coroutine[Any, Any, bool]) -> bool:
    """The result of `work`, or True if a signal ended it."""
    life = asyncio.create_task(work)

    def stop() -> None:
        if not life.cancelling():  # A second signal must not cut the shutdown short.
            life.cancel()

    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels the task itself.
            asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        return await life
    except asyncio.CancelledError:
        return True


async def _live(
    settings: Settings,
    models: Models,
    make_adapters: AdapterFactory,
    learner: Learner | None,
) -> bool:
    worker = Worker(partial(models.responder, settings.chosen_model, settings.helplines))
    async with (
        open_database(settings) as database,
        Inference(worker, settings.queue_size) as inference,
        AsyncExitStack() as dashboard,
    ):
        log.info("Model: %s", worker.description)
        if settings.web and make_adapters is not terminal:
            from bot.web.server import beside_the_bot

            await dashboard.enter_async_context(
                beside_the_bot(settings, database, models, inference)
            )
        core = BotCore(settings, database, inference)
        adapters = make_adapters(core, settings)
        for adapter in adapters:
            core.attach(adapter)
        retrainer = Retrainer(settings, database, learner) if learner else None
        follower = Follower(database, inference)
        await follower.catch_up()
        running = [asyncio.create_task(_run(adapter)) for adapter in adapters]
        try:
            async with scheduled(core, follower, retrainer):
                await asyncio.wait(running)
            return all(task.result() for task in running)
        finally:
            await core.close(_DRAIN_SECONDS)
            stopping = [asyncio.create_task(adapter.stop()) for adapter in adapters]
            await asyncio.wait([*running, *stopping], timeout=_STOP_SECONDS)


async def _run(adapter: Adapter) -> bool:
    """One platform's failure leaves the others serving."""
    try:
        await adapter.run()
    except PlatformError as error:
        log.error("%s", error)
    except Exception:
        log.exception("The %s adapter failed.", adapter.platform)
    else:
        return True
    return False
