import logging
import re
import socket
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands.router import COMMANDS
from bot.errors import UserError
from bot.lambdas import parse_lambda
from bot.logs import PrivateFormatter
from bot.settings import Settings, load_settings, variable
from bot.storage import open_database
from db.errors import SetupError
from tests.cli.conftest import ROOT


async def open_and_close() -> None:
    async with open_database(load_settings()):
        pass


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("EEM_DEFAULT_LAMBDA", "1.5"),
        ("EEM_MODEL_SIZE", "enormous"),
        ("EEM_SEARCH", "greedy"),
        ("EEM_SECRET_KEY", "hunter2"),
        ("EEM_QUEUE_SIZE", "-3"),
        ("EEM_REPLY_DEADLINE", "nan"),
        ("EEM_RETRAIN_AT", "25:00"),
        ("EEM_RETRAIN_ZONE", "America"),
        ("EEM_RETRAIN_ZONE", "Mars/Olympus"),
        ("EEM_CONTROL_SHARE", "0.9"),
        ("EEM_LOG_LEVEL", "loud"),
        ("EEM_DISCORD_TRAINING_PERMITTED", "perhaps"),
        ("TELEGRAM_API_URL", "localhost:8081"),
    ],
)
def test_a_bad_setting_is_named_and_not_echoed(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=f"^{name}: ") as raised:
        load_settings()
    assert value not in str(raised.value)


def test_the_example_file_changes_nothing_and_a_utf16_one_is_explained(tmp_path):
    defaults = load_settings()
    example = (ROOT / ".env.example").read_text(encoding="utf-8")
    (tmp_path / ".env").write_text(example, encoding="utf-8")
    assert load_settings() == defaults
    (tmp_path / ".env").write_text(example, encoding="utf-16")
    with pytest.raises(UserError, match="UTF-8"):
        load_settings()


def test_the_manual_has_every_setting_and_command():
    def rows(page: str, pattern: str) -> set[str]:
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        return set(re.findall(rf"^\| `{pattern}", text, re.MULTILINE))

    assert rows("settings.md", "([A-Z_]+)`") == set(map(variable, Settings.model_fields))
    assert rows("commands.md", r"/(\w+)") == set(COMMANDS)


async def test_the_key_is_private_and_a_lost_one_is_not_replaced():
    await open_and_close()
    key = load_settings().secret_key_file
    assert key.stat().st_mode & 0o777 == 0o600
    key.unlink()
    with pytest.raises(UserError, match="EEM_SECRET_KEY"):
        await open_and_close()
    assert not key.exists()


async def test_an_unusable_database_is_named_without_its_password(monkeypatch, tmp_path):
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        server = f"postgresql://eem:hunter2@127.0.0.1:{refusing.getsockname()[1]}/eem"
        files = ["sqlite://", "sqlite:///no/folder/eem.db", "sqlite:///notes.txt"]
        for url in ["eem:hunter2", server, f"{server}?nonsense=1", *files]:
            monkeypatch.setenv("EEM_DATABASE_URL", url)
            with pytest.raises(SetupError, match="EEM_DATABASE_URL") as raised:
                await open_and_close()
            assert "hunter2" not in str(raised.value)


@given(st.integers(0, 100))
def test_lambda_is_the_same_however_it_is_written(percent):
    decimal = f"{percent / 100:.2f}"
    forms = [decimal, decimal.replace(".", ","), f"{percent}%", f" {percent} % "]
    assert {parse_lambda(form) for form in forms} == {percent / 100}


@pytest.mark.parametrize(
    "text", ["", "nan", "inf", "-1", "2", "101%", "1e-1", "0_1", "9" * 5000, "."]
)
def test_other_lambdas_are_refused(text):
    with pytest.raises(ValueError, match="from 0 to 1"):
        parse_lambda(text)


def test_logs_drop_tokens_exception_messages_and_what_libraries_quote():
    def logged(name: str, message: str, *args: object, error=None) -> str:
        record = logging.LogRecord(name, logging.ERROR, "", 0, message, args, error)
        return PrivateFormatter(["123456:ABCDEF"]).format(record)

    assert logged("bot.app", "GET /bot%s/", "123456:ABCDEF").endswith("GET /bot[secret]/")
    assert logged("telegram", "Got %r after %d s", {"text": "purple"}, 5).endswith("'…' after 5 s")
    words = "purple"
    try:
        int(words)
    except ValueError:
        line = logged("bot.app", "Failed.", error=sys.exc_info())
    assert "ValueError" in line
    assert words not in line
