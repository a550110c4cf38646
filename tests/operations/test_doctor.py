# ruff: noqa: ASYNC240
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from discord import Permissions

from bot.learning.job import DISCORD_WAITS
from bot.operations import doctor
from bot.platforms.discord.client import PERMISSIONS
from bot.settings import load_settings
from bot.storage import open_database
from db.backups import DRAFT
from engine.models.catalog import SHIPPED
from tests.cli.conftest import eem
from tests.db.test_released import RELEASES
from tests.learning.records import add_version
from tests.platforms.telegram_server import TOKEN, ApiError


async def said(check: str, status: str | None = None) -> str:
    """What one check finds, with the fixes."""
    found = await doctor.run_check(doctor.CHECKS[check], load_settings())
    return "\n".join(f"{f.text} {f.fix}" for f in found if status in (None, f.status))


def test_a_new_installation_passes_and_nothing_is_made(tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setenv("EEM_RETRAIN_NIGHTLY", "false")  # Or a small machine would not pass.
    result = eem("doctor", "--json")
    checks = {json.loads(line)["check"] for line in result.stdout.splitlines()}
    assert checks == {"settings", "database", "key", "models", "memory", "disk"}
    assert (result.returncode, result.stderr, list(tmp_path.iterdir())) == (0, "", [])


def test_a_bad_setting_is_a_problem_with_no_traceback(monkeypatch):
    monkeypatch.setenv("EEM_DEFAULT_LAMBDA", "7")
    result = eem("doctor")
    assert result.stdout.startswith("problem settings  EEM_DEFAULT_LAMBDA")
    assert (result.returncode, result.stderr) == (1, "Error: Problems found: 1.\n")


async def test_mistyped_names_and_exposed_secrets_are_noted():
    Path(".env").write_text("telegram_tokn=1\nMODEL_SIZE=small\nEEM_SECRET_KEY=0123456789abcdef\n")
    Path(".env").chmod(0o644)
    notes = await said("settings", "note")
    for expected in ("mean TELEGRAM_TOKEN?", "mean EEM_MODEL_SIZE?", "chmod 600 .env", "No token"):
        assert expected in notes


async def test_a_token_is_not_shown_as_part_of_a_mistyped_name():
    Path(".env").write_text(f"TELEGRAM_BOT_TOKEN:{TOKEN}\n")
    assert "TELEGRAM_BOT_TOKEN is no setting" in (notes := await said("settings", "note"))
    assert TOKEN.upper() not in notes.upper()


async def test_the_copy_that_a_killed_restore_left_is_noted():
    (draft := load_settings().data_dir / f"{DRAFT}x").mkdir(parents=True)
    assert f"{draft} is an unfinished copy" in await said("database", "note")


async def test_telegram_is_only_asked(telegram):
    assert "https://t.me/eem_test_bot?startgroup=true" in await said("telegram", "ok")
    assert "/setprivacy" in await said("telegram", "note")
    telegram.bot["can_read_all_group_messages"] = True
    assert await said("telegram", "note") == await said("telegram", "problem") == ""
    assert {call.method for call in telegram.calls} == {"getMe", "getWebhookInfo"}


async def test_telegrams_faults_are_named_without_the_token(telegram, monkeypatch):
    telegram.hook["url"] = f"https://other.example/{TOKEN}"
    problems = [await said("telegram", "problem")]
    telegram.failures["getMe"].append(ApiError(502, f"Bad Gateway at /bot{TOKEN}"))
    problems.append(await said("telegram", "problem"))
    for token in (f"{TOKEN}x", "no token"):
        monkeypatch.setenv("TELEGRAM_TOKEN", token)
        problems.append(await said("telegram", "problem"))
    fixes = ("deleteWebhook", "Check TELEGRAM_API_URL", "Copy the current one", "Copy all of it")
    assert all(fix in problem for fix, problem in zip(fixes, problems, strict=True))
    assert TOKEN not in "".join(problems)


async def test_our_own_webhook_is_a_problem_only_while_it_fails(telegram, monkeypatch):
    telegram.hook["url"] = "https://eem.example/hook"
    monkeypatch.setenv("EEM_WEBHOOK_URL", telegram.hook["url"])
    monkeypatch.setenv("EEM_WEBHOOK_SECRET", "s" * 16)
    assert await said("telegram", "problem") == ""
    telegram.hook |= {"last_error_date": 1, "last_error_message": "Connection refused"}
    assert "Connection refused" in await said("telegram", "problem")


async def test_discords_permissions_are_checked_by_channel(discord):
    assert "in 0 of 1 text channels" in await said("discord", "problem")
    discord.everyone = PERMISSIONS
    discord.denied["staff"] = Permissions(view_channel=True)
    fine = await said("discord", "ok")
    assert "in 1 of 2 text channels" in fine
    assert "oauth2/authorize?client_id=900" in fine and f"permissions={PERMISSIONS.value}" in fine
    discord.denied["news"] = Permissions(send_messages=True)
    assert "Send Messages in 'news'." in await said("discord", "note")
    assert (await said("discord", "problem"), discord.identifications) == ("", [])


async def test_discords_settings_and_its_ban_on_training(discord, monkeypatch):
    discord.application["interactions_endpoint_url"] = "https://other.example"
    assert "Interactions Endpoint URL" in await said("discord", "problem")
    assert DISCORD_WAITS in await said("discord", "note")
    monkeypatch.setenv("EEM_DISCORD_TRAINING_PERMITTED", "true")
    discord.login_outages = 1
    assert (await said("discord")).startswith("Discord is not available (HTTP 503)")
    monkeypatch.setenv("DISCORD_TOKEN", "wrong")
    assert "Reset Token" in await said("discord", "problem")


async def test_a_lost_or_wrong_key_is_a_problem(database_url, monkeypatch):
    monkeypatch.setenv("EEM_DATABASE_URL", database_url.render_as_string(hide_password=False))
    assert "None yet" in await said("database", "ok")
    async with open_database(settings := load_settings()):
        assert "current schema" in await said("database", "ok")
        assert "opens the database" in await said("key", "ok")
    settings.secret_key_file.write_text("some other key of enough length")
    assert "another key" in await said("key", "problem")
    settings.secret_key_file.unlink()
    assert "cannot be read" in await said("key", "problem")


async def test_an_old_database_is_left_as_it_is_and_a_damaged_one_is_found(monkeypatch):
    monkeypatch.setenv("EEM_DATA_DIR", ".")
    whole = (RELEASES[0] / "eem.db").read_bytes()
    Path("eem.db").write_bytes(whole)
    assert "has schema 0003" in await said("database", "note")
    assert Path("eem.db").read_bytes() == whole
    Path("eem.db").write_bytes(whole[:-40_000] + bytes(4096) + whole[-40_000 + 4096 :])
    assert "eem restore" in await said("database", "problem")
    monkeypatch.setenv("EEM_DATA_DIR", "eem.db/inside")
    assert "EEM_DATA_DIR" in await said("database", "problem")


async def test_missing_and_damaged_models(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("EEM_MODEL", "mine")
    assert "No model 'mine'" in await said("models", "problem")
    shutil.copytree(SHIPPED / "small", "mine")
    assert "SmolLM2-360M-Instruct is not downloaded" in await said("models")
    Path("mine/weights.safetensors").write_bytes(b"cut")
    assert "in mine are missing or damaged" in await said("models", "problem")


async def test_an_affective_search_needs_its_norms(monkeypatch):
    assert "norms" not in await said("models")
    monkeypatch.setenv("EEM_SEARCH", "word")
    monkeypatch.setenv("EEM_NORMS", "norms.csv")
    assert "eem data fetch warriner" in await said("models", "problem")
    Path("norms.csv").touch()
    assert "norms are at norms.csv" in await said("models", "ok")


async def test_a_version_built_on_other_adapters_is_noted():
    async with open_database(load_settings()) as database:
        assert "base model answers" in await said("version", "ok")
        await add_version(database, datetime.now(UTC), promote=True, base="other")
    assert "v1 was built on other adapters" in await said("version", "note")


@pytest.mark.parametrize(("size", "fits"), [("standard", False), ("small", True), ("", True)])
async def test_memory_is_judged_for_the_chosen_size(monkeypatch, size, fits):
    monkeypatch.setenv("EEM_MODEL_SIZE", size)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=4e9, available=3e9))
    assert ("EEM_MODEL_SIZE=small" in await said("memory", "problem")) != fits


async def test_a_full_disk_is_a_problem(monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10**6))
    assert "cannot record messages" in await said("disk", "problem")
