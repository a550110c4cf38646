import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
import pytest

from bot.settings import Settings
from bot.studies.bench import Bench
from bot.web.server import serving
from tests.conversation.conftest import world
from tests.harness import World
from tests.studies.making import MODELS

__all__ = ["world"]

PASSWORD = "a password for tests"


@asynccontextmanager
async def site(world: World) -> AsyncIterator[str]:
    settings = Settings(_env_file=None, web_password=PASSWORD, web_port=0)
    async with (
        Bench(settings, world.database, MODELS) as bench,
        serving(settings, world.database, bench, lambda: world.now) as address,
    ):
        yield address


class Visitor(httpx.AsyncClient):
    def __init__(self, address: str) -> None:
        super().__init__(base_url=address, follow_redirects=True, trust_env=False, timeout=60)

    async def log_in(self, password: str = PASSWORD) -> None:
        home = await self.post("/login", data={"password": password})
        self.csrf = re.search(r'name="csrf" value="(.+?)"', home.text)[1]

    async def submit(self, path: str, files=None, **fields) -> httpx.Response:
        return await self.post(path, data={"csrf": self.csrf, **fields}, files=files)

    async def wait_for(self, path: str, text: str) -> str:
        """For a page that reloads itself."""
        for _ in range(1200):
            if text in (found := (await self.get(path)).text):
                return found
            await asyncio.sleep(0.05)
        raise TimeoutError(found)


@pytest.fixture
async def address(world, caplog):
    caplog.set_level(logging.DEBUG, "aiohttp")
    async with site(world) as address:
        yield address
    assert "aiohttp.access" not in {record.name for record in caplog.get_records("call")}


@pytest.fixture
async def stranger(address):
    async with Visitor(address) as visitor:
        yield visitor


@pytest.fixture
async def operator(address):
    async with Visitor(address) as visitor:
        await visitor.log_in()
        yield visitor
