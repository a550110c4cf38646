import pytest

from bot.settings import Settings
from tests.cli.conftest import own_folder
from tests.conftest import SECRET
from tests.conversation.conftest import world
from tests.platforms.conftest import discord_server, no_proxy, server

__all__ = ["discord_server", "no_proxy", "own_folder", "server", "world"]

sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def settings_for(url, **more) -> Settings:
    text = url if isinstance(url, str) else url.render_as_string(hide_password=False)
    return Settings(_env_file=None, **{"database_url": text, "secret_key": SECRET, **more})


@pytest.fixture
def settings(database_url) -> Settings:
    return settings_for(database_url)
