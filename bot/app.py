"""Puts the bot together and runs it until it is told to stop."""

import asyncio
import atexit
import gc
import logging
import os
import signal
import threading
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from bot import health, metrics
from bot.conversation.core import BotCore
from bot.inference.models import Models
from bot.inference.service import Inference
from bot.inference.worker import Worker
from bot.learning.job import Retrainer
from bot.learning.serving import Follower
from bot.lifecycle import alongside
from bot.operations import pulse
from bot.platforms.base import Adapter, PlatformError
from bot.scheduler import scheduled
from bot.settings import Settings
from bot.storage import open_database
from engine.learning.learner import Learner

log = logging.getLogger(__name__)

# Together under the 10 seconds that Docker allows after SIGTERM.
_DRAIN_SECONDS = 6
_STOP_SECONDS = 2.5
_EXIT_SECONDS = 9.5

AdapterFactory = Callable[[BotCore, Settings], Sequence[Adapter]]


def chat_platforms(core: BotCore, settings: Settings) -> list[Adapter]:
    adapters: list[Adapter] = []
    if settings.discord_token:
        from bot.platforms.discord import DiscordAdapter

        token = settings.discord_token.get_secret_value()
        adapters.append(DiscordAdapter(core, token, settings.shard, settings.shard_count))
    # Only one process may poll.
    if settings.telegram_token and (settings.webhook_url or settings.shard == 0):
        adapters.append(_telegram(core, settings, settings.telegram_token.get_secret_value()))
    return adapters


def _telegram(core: BotCore, settings: Settings, token: str) -> Adapter:
    from bot.platforms.telegram import TelegramAdapter, Webhook

    webhook = None
    if settings.webhook_url and settings.webhook_secret:
        webhook = Webhook(
            settings.webhook_url,
            settings.webhook_secret.get_secret_value(),
            settings.webhook_host,
            settings.webhook_port,
            settings.webhook_peers,
            settings.shard,
        )
    return TelegramAdapter(core, token, settings.telegram_api_url, webhook)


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
            last_resort = threading.Timer(_EXIT_SECONDS, _exit_now)
            last_resort.daemon = True
            last_resort.start()
            # No timer runs while Python unloads its modules, which is slow on a busy machine.
            atexit.register(os._exit, 0)

    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows, where Ctrl-C cancels the task itself.
            asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        return await life
    except asyncio.CancelledError:
        return True


def _exit_now() -> None:
    """For when the database or a platform hangs. Every acknowledged event is committed."""
    log.warning("Stopping without waiting any longer.")
    os._exit(0)


async def _live(
    settings: Settings,
    models: Models,
    make_adapters: AdapterFactory,
    learner: Learner | None,
) -> bool:
    worker = Worker(
        partial(models.responder, settings.chosen_model, settings.helplines, settings.search_method)
    )
    async with (
        open_database(settings) as database,
        Inference(worker, settings.queue_size) as inference,
        AsyncExitStack() as beside,
    ):
        log.info("Model: %s", worker.description)
        core = BotCore(settings, database, inference)
        adapters = make_adapters(core, settings)
        for adapter in adapters:
            core.attach(adapter)

        def parts() -> dict[str, bool]:
            platforms = {str(adapter.platform): adapter.connected for adapter in adapters}
            peers = {"peers": core.peers.listening} if settings.shard_count > 1 else {}
            return {"model": worker.alive, **platforms, **peers}

        if settings.shard_count > 1:
            await beside.enter_async_context(alongside(core.peers.run()))
        if make_adapters is not terminal:
            beating = pulse.beat(settings, partial(health.check, database, parts))
            await beside.enter_async_context(alongside(beating))
        if settings.web and make_adapters is not terminal:
            from bot.web.server import beside_the_bot

            await beside.enter_async_context(alongside(metrics.watch_the_loop()))
            site = beside_the_bot(settings, database, models, inference, parts)
            await beside.enter_async_context(site)
        retrainer = Retrainer(settings, database, learner) if learner else None
        follower = Follower(database, inference)
        await follower.catch_up()
        gc.freeze()  # Or each full collection would block the loop to walk every loaded library.
        running = [asyncio.create_task(_run(adapter)) for adapter in adapters]
        try:
            async with scheduled(core, worker, follower, retrainer):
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
