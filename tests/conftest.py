import os
import uuid
from collections.abc import AsyncIterator
from pathlib import Path

import pytest
from hypothesis import settings
from sqlalchemy import URL, text

from db.connection import create_engine, parse_url
from db.database import Database

SECRET = "a key for the tests only"
POSTGRES_URL = os.environ.get("EEM_TEST_POSTGRES_URL")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_settings(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    """Keeps every test away from the developer's tokens, data and key."""
    for name in list(os.environ):
        if name.startswith(("EEM_", "DISCORD_", "TELEGRAM_")) and not name.startswith("EEM_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("EEM_WEB_PORT", "0")
    monkeypatch.setenv("EEM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("EEM_SECRET_KEY_FILE", str(tmp_path / "config" / "secret.key"))
    # Or one opted-in conversation in ten would be answered at another λ.
    monkeypatch.setenv("EEM_CONTROL_SHARE", "0")


@pytest.fixture(params=["sqlite", "postgresql"])
async def database_url(request: pytest.FixtureRequest, tmp_path: Path) -> AsyncIterator[URL]:
    """An empty database of each kind."""
    if request.param == "sqlite":
        yield parse_url(f"sqlite:///{tmp_path / 'eem.db'}")
        return
    if not POSTGRES_URL:
        pytest.skip("set EEM_TEST_POSTGRES_URL to a server where the tests may create databases")
    name = f"eem_test_{uuid.uuid4().hex}"
    server = create_engine(parse_url(POSTGRES_URL))
    async with server.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        await connection.execute(text(f"CREATE DATABASE {name}"))
        yield server.url.set(database=name)
        await connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
    await server.dispose()


@pytest.fixture
async def database(database_url: URL) -> AsyncIterator[Database]:
    database = await Database.open(database_url, lambda _: SECRET)
    yield database
    await database.close()
