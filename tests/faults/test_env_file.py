"""`.env` as people save it, and settings that do not fit together."""

import pytest

from bot.errors import UserError
from bot.settings import load_settings

POSTGRES = "EEM_DATABASE_URL=postgresql://eem@localhost/eem\n"
WEBHOOK = "EEM_WEBHOOK_URL=https://eem.example.org\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(content):
        (tmp_path / ".env").write_bytes(content.encode())
        return load_settings()

    monkeypatch.chdir(tmp_path)
    return load


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffEEM_MODEL_SIZE=small\r\n",
        "\n  export eem_model_size = 'Small'  # Or standard.",
        "EEM_MODEL_SIZE=\nEEM_MODEL_SIZE=small",
        "[another program]\nOTHER: 1\n# EEM_MODEL_SIZE: standard\nEEM_MODEL_SIZE=small",
    ],
)
def test_these_are_read_as_meant(load, content):
    assert load(content).model_size == "small"


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("# Tokens\n\n\nDISCORD_TOKEN: hunter2", "line 4: write it as DISCORD_TOKEN="),
        ("DISCORD_TOKEN:hunter2", "line 1: write it as DISCORD_TOKEN="),
        ("set DISCORD_TOKEN=hunter2", "line 1: write it as DISCORD_TOKEN="),
        ('DISCORD_TOKEN="hunter2', "both quotes"),
        ("DISCORD_TOKEN\nhunter2", "line 1: write it as DISCORD_TOKEN="),
        ("DISCORD_TOKEN=“hunter2”", "curly quotes"),
        ("DISCORD_TOKEN=hunter2\nDISCORD_TOKEN=", "line 2: DISCORD_TOKEN is empty"),
        ("EEM_EXPLORE_SHARE=0,25", "^EEM_EXPLORE_SHARE: "),
        (WEBHOOK, "^EEM_WEBHOOK_SECRET: is needed"),
        (WEBHOOK + "EEM_WEBHOOK_SECRET=hunter2 hunter2 hunter2", "^EEM_WEBHOOK_SECRET: must"),
        ("EEM_SHARD=1", "^EEM_SHARD: "),
        ("EEM_SHARD_COUNT=2", "PostgreSQL"),
        ("EEM_WEBHOOK_PEERS=10.0.0.1:8471", "^EEM_WEBHOOK_PEERS: must be an address"),
        (f"{POSTGRES}{WEBHOOK}EEM_SHARD_COUNT=2\nEEM_WEBHOOK_SECRET={'hunter2' * 3}", "PEERS"),
    ],
)
def test_these_are_refused_without_being_quoted(load, content, named):
    with pytest.raises(UserError, match=named) as raised:
        load(content)
    assert "hunter2" not in str(raised.value)
