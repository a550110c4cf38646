"""A real `eem run` process that can reach only the loopback servers."""

import asyncio
import os
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.platforms.telegram_server import TOKEN, TelegramServer

ROOT = Path(__file__).parents[2]
KEY = "a key for tests only"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        return reserved.getsockname()[1]


@dataclass
class Eem:
    process: asyncio.subprocess.Process
    log_path: Path
    web_port: int

    @property
    def log(self) -> str:
        return self.log_path.read_text(encoding="utf-8")

    async def get(self, path: str) -> httpx.Response:
        async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
            return await client.get(f"http://127.0.0.1:{self.web_port}{path}")

    async def until_health(self, **parts: bool) -> None:
        async with asyncio.timeout(120):
            while True:
                with suppress(httpx.TransportError):
                    if parts.items() <= (await self.get("/health")).json().items():
                        return
                await asyncio.sleep(0.1)

    async def ended(self) -> int:
        return await asyncio.wait_for(self.process.wait(), 90)


@asynccontextmanager
async def eem_run(
    folder: Path,
    server: TelegramServer,
    module: str = "tests.platforms.loopback_eem",
    **settings: str,
) -> AsyncIterator[Eem]:
    own = ("EEM_", "DISCORD_", "TELEGRAM_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    environment |= {
        "PYTHONPATH": str(ROOT),
        "PYTHONUTF8": "1",
        "no_proxy": "*",
        "TELEGRAM_TOKEN": TOKEN,
        "TELEGRAM_API_URL": server.url,
        "EEM_DATA_DIR": str(folder / "data"),
        "EEM_SECRET_KEY": KEY,
        "EEM_CONTROL_SHARE": "0",
        "EEM_WEB_PORT": str(free_port()),
        "EEM_WEB_PASSWORD": "a password for tests",
        "EEM_LOG_LEVEL": "DEBUG",
        **settings,
    }
    command = (sys.executable, "-m", module, "run")
    log_path = folder / "eem.log"
    with log_path.open("ab") as log:
        # In a folder of its own, away from a developer's `.env`.
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=environment, stdout=log, stderr=log
        )
    try:
        yield Eem(process, log_path, int(environment["EEM_WEB_PORT"]))
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
