from collections.abc import AsyncIterator

import pytest
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route

from tests.platforms.discord_server import DiscordServer
from tests.platforms.recording_core import RecordingCore
from tests.platforms.telegram_server import TelegramServer


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch: pytest.MonkeyPatch) -> None:
    """A proxy in the developer's environment must not be sent the loopback traffic."""
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def recorder() -> RecordingCore:
    return RecordingCore()


@pytest.fixture
async def server(monkeypatch: pytest.MonkeyPatch) -> AsyncIterator[TelegramServer]:
    # Without it the library warns of a coming change whenever flood control is met.
    monkeypatch.setenv("PTB_TIMEDELTA", "1")
    async with TelegramServer().listening() as server:
        yield server


@pytest.fixture
async def discord_server(monkeypatch: pytest.MonkeyPatch) -> AsyncIterator[DiscordServer]:
    async with DiscordServer().listening() as server:
        monkeypatch.setattr(Route, "BASE", f"{server.url}/api")
        monkeypatch.setattr(DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(f"{server.url}/gateway"))
        yield server
