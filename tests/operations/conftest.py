import pytest
from discord.http import Route

from bot.settings import Settings
from tests.cli.conftest import own_folder
from tests.conftest import SECRET
from tests.conversation.conftest import world
from tests.operations.servers import Discord, Telegram
from tests.platforms import discord_server, telegram_server
from tests.platforms.conftest import no_proxy

__all__ = ["no_proxy", "own_folder", "world"]

sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def settings_for(url, **more) -> Settings:
    text = url if isinstance(url, str) else url.render_as_string(hide_password=False)
    return Settings(_env_file=None, **{"database_url": text, "secret_key": SECRET, **more})


@pytest.fixture
def settings(database_url) -> Settings:
    return settings_for(database_url)


@pytest.fixture
async def telegram(monkeypatch):
    async with Telegram().listening() as server:
        monkeypatch.setenv("TELEGRAM_API_URL", server.url)
        monkeypatch.setenv("TELEGRAM_TOKEN", telegram_server.TOKEN)
        yield server


@pytest.fixture
async def discord(monkeypatch):
    async with Discord().listening() as server:
        monkeypatch.setattr(Route, "BASE", f"{server.url}/api")
        monkeypatch.setenv("DISCORD_TOKEN", discord_server.TOKEN)
        yield server
