import asyncio
import json
import sys
from datetime import UTC, datetime

import psutil
import pytest

from bot.settings import load_settings
from bot.storage import open_database
from engine.corpora.triplets import read_triplets
from tests.cli.conftest import eem, start
from tests.learning.records import add_feedback, add_version
from tests.scripted import SLOW


@pytest.fixture
async def fed():
    """v1 serves, and there are new reactions."""
    async with open_database(load_settings()) as database:
        await add_version(database, datetime.now(UTC), promote=True)
        await add_feedback(database, datetime.now(UTC))


async def until(condition):
    async with asyncio.timeout(30):
        while not (found := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
    return found


def has_ended(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform == "win32", reason="priorities are named differently")
async def test_a_killed_retrain_leaves_the_old_model_and_blocks_nothing(fed, monkeypatch):
    monkeypatch.setenv("EEM_MODEL", SLOW)
    with start("retrain") as process:
        try:
            children = psutil.Process(process.pid).children
            [child] = await until(
                lambda: [
                    c for c in children() if "spawn_main" in str(c.cmdline()) and c.nice() == 19
                ]
            )
            assert "Another retrain is under way" in eem("retrain").stderr
        finally:
            process.kill()
    await until(lambda: has_ended(child))
    monkeypatch.delenv("EEM_MODEL")
    assert json.loads(eem("retrain", "--json").stdout) == {
        "outcome": "promoted",
        "reason": "v3 passed the gate against v1, and now serves.",
        "version": "v3",
    }


async def test_listing_promoting_and_exporting(fed, tmp_path):
    assert eem("models", "rollback").stdout == "Serving: base\n"
    refusal = eem("models", "promote", "v9")
    assert (refusal.returncode, refusal.stderr.count("\n")) == (1, 1)
    assert eem("models", "promote", "v1").stdout == "Serving: v1\n"
    listing = eem("models", "list").stdout
    for words in ("v1: active, passed the gate", "replies 120", "preference"):
        assert words in listing
    listed = map(json.loads, eem("models", "list", "--json").stdout.splitlines())
    assert [(v["version"], v["status"]) for v in listed] == [("v1", "active"), ("base", "retired")]
    (tmp_path / "live.jsonl").write_text(eem("data", "export").stdout)
    assert len(read_triplets(tmp_path / "live.jsonl")) == 96
