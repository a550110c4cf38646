import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text

from tests.harness import ANN, GROUP
from tests.scripted import CRISIS
from tests.web.conftest import Visitor, site

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


async def test_the_notices_need_no_login_and_follow_the_settings(world, stranger, monkeypatch):
    assert "Messages from Discord are not trained on" in (await stranger.get("/privacy")).text
    assert "988" in (await stranger.get("/crisis")).text
    monkeypatch.setenv("EEM_OPERATOR", "<b>The Chess Club</b>")
    monkeypatch.setenv("EEM_CONTACT", "help@example.org")
    monkeypatch.setenv("EEM_HELPLINES", "Call 0800 111 0 111.")
    monkeypatch.setenv("EEM_DISCORD_TRAINING_PERMITTED", "true")
    async with site(world) as address, Visitor(address) as reader:
        privacy, crisis = [(await reader.get(path)).text for path in ("/privacy", "/crisis")]
    for page in (privacy, crisis):
        assert "&lt;b&gt;The Chess Club" in page
        assert "help@example.org" in page
    assert "on Telegram or Discord" in privacy
    assert "0800 111 0 111" in crisis


async def test_health_follows_the_database(world, stranger):
    answer = await stranger.get("/health")
    assert (answer.status_code, answer.json()) == (200, {"database": True})
    async with world.database.transaction() as tx:
        await tx.execute(text("ALTER TABLE turns RENAME TO gone"))
    answer = await stranger.get("/health")
    assert (answer.status_code, answer.json()) == (503, {"database": False})
    assert 'eem_up{part="database"} 0.0' in (await stranger.get("/metrics")).text


async def test_metrics_count_and_point_to_nobody(world, stranger):
    async def samples():
        families = text_string_to_metric_families((await stranger.get("/metrics")).text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    await world.say("purple")
    before = await samples()
    await world.say("purple again")
    await world.say(CRISIS)
    after = await samples()
    counted = ("eem_messages_total", "telegram"), ("eem_reply_seconds_count",)
    assert [after[name] - before[name] for name in counted] == [2, 2]
    page = (await stranger.get("/metrics")).text
    for secret in ("purple", "crisis", str(ANN), str(-GROUP.id)):
        assert secret not in page


async def test_an_upload_past_the_limit_is_refused(operator):
    files = {"messages": ("messages.txt", b"x" * (20 * 2**20 + 1))}
    answer = await operator.submit("/studies/new", files=files)
    assert answer.status_code == 413
    assert "too large" in answer.text
