"""Whole replies through each interface. The platforms are the tests' loopback ones."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.contenders import Work
from engine.evaluation import frozen

EEM = Path(sys.executable).with_name("eem")
_MESSAGES = frozen.written("development")
_FOLDER = tempfile.TemporaryDirectory()


def reply_command(size: str) -> Work:
    process = _start(size, "reply")

    def work(number: int) -> str:
        print(_MESSAGES[number], file=process.stdin, flush=True)
        return process.stdout.readline()

    return work


def telegram(size: str) -> Work:
    """Through a real `eem run`, from the update's arrival to the reply's."""
    from bot.texts import I_AM_AN_AI
    from tests.platforms.telegram_chat import Chat, person
    from tests.platforms.telegram_server import TOKEN, TelegramServer
    from tests.platforms.waiting import eventually

    runner, listening = asyncio.Runner(), TelegramServer().listening()
    server = runner.run(listening.__aenter__())
    _start(size, "run", TELEGRAM_TOKEN=TOKEN, TELEGRAM_API_URL=server.url, no_proxy="*")
    runner.run(server.polled())

    async def ask(number: int, _kept_open=listening) -> None:
        member = person("Member")
        chat = Chat.direct(server, member)
        await chat.command(member, "/optin")
        message = chat.say(member, _MESSAGES[number])
        await eventually(
            lambda: [a for a in chat.answers_to(message) if I_AM_AN_AI not in a["text"]], 60
        )

    return lambda number: runner.run(ask(number))


def discord(size: str) -> Work:
    """Under simcord, with the real core, database and worker process."""
    from contextlib import AsyncExitStack
    from functools import partial

    import simcord

    from bot.conversation.core import BotCore
    from bot.inference.models import load_responder
    from bot.inference.service import Inference
    from bot.inference.worker import Worker
    from bot.platforms.discord import DiscordAdapter
    from bot.settings import Settings
    from bot.storage import open_database
    from tests.platforms.discord_guild import joined
    from tests.platforms.waiting import eventually

    runner, stack, folder = asyncio.Runner(), AsyncExitStack(), Path(_FOLDER.name)

    async def start():
        settings = Settings.model_construct(
            data_dir=folder / "data", secret_key_file=folder / "key"
        )
        database = await stack.enter_async_context(open_database(settings))
        worker = Worker(partial(load_responder, size, None))
        inference = await stack.enter_async_context(Inference(worker, 64))
        # By the real clock, simcord's messages would be stale.
        core = BotCore(settings, database, inference, now=lambda: environment.now())
        adapter = DiscordAdapter(core, "unused")
        core.attach(adapter)
        environment = simcord.Env(adapter.client, settle_timeout=60)
        return await stack.enter_async_context(joined(environment))

    guild = runner.run(start())

    async def ask(number: int, _kept_open=stack) -> None:
        before = len(guild.from_bot())
        member = guild.handle.add_member(guild.env.create_user(f"member{number}"))
        await member.send(guild.channel, f"{guild.ping} {_MESSAGES[number]}")
        # The first-contact notice, and the reply.
        await eventually(lambda: len(guild.from_bot()) == before + 2, 30)

    return lambda number: runner.run(ask(number))


def warm_start(size: str) -> Work:
    return lambda _: _start(size, "reply").communicate("")


def help_command() -> Work:
    return lambda _: subprocess.run([EEM, "--help"], capture_output=True, check=True)


def _start(size: str, command: str, **settings: str) -> subprocess.Popen:
    """In a folder of its own, away from the developer's tokens and data."""
    own = ("EEM_", "DISCORD_", "TELEGRAM_")
    settings |= {name: value for name, value in os.environ.items() if not name.startswith(own)}
    settings |= {"EEM_DATA_DIR": "data", "EEM_SECRET_KEY_FILE": "key", "EEM_MODEL_SIZE": size}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([EEM, command], cwd=_FOLDER.name, env=settings, **pipes)
