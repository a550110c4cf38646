"""The adapter with a webhook, which the test posts to as Telegram would."""

import socket
from dataclasses import replace

import httpx
import pytest

from bot.platforms.base import PlatformError
from bot.platforms.telegram import TelegramAdapter, Webhook
from bot.platforms.telegram.webhook import MAX_UPDATE_BYTES, SECRET_HEADER
from tests.platforms.process import free_port
from tests.platforms.telegram_chat import Chat, person
from tests.platforms.telegram_server import TOKEN, ApiError
from tests.platforms.test_telegram_adapter import serving
from tests.platforms.waiting import eventually

ADA = person("Ada")


@pytest.fixture
def webhook():
    return Webhook("https://eem.example.org/in", "a-secret-for-tests", "127.0.0.1", free_port())


@pytest.fixture
async def telegram(server, recorder, webhook):
    address, headers = f"http://127.0.0.1:{webhook.port}", {SECRET_HEADER: webhook.secret}
    async with (
        serving(recorder, server.url, webhook),
        httpx.AsyncClient(base_url=address, headers=headers, timeout=30) as client,
    ):
        await eventually(lambda: server.webhook)
        yield client


async def test_an_update_is_acknowledged_only_once_it_is_recorded(
    server, recorder, webhook, telegram
):
    assert (server.webhook["url"], server.webhook["secret_token"]) == (webhook.url, webhook.secret)
    assert "message_reaction" in server.webhook["allowed_updates"]
    Chat.direct(server, ADA).say(ADA, "hello")
    recorder.down = True
    assert (await telegram.post("/in", json=server.updates[0])).status_code == 503
    recorder.down = False
    assert (await telegram.post("/in", json=server.updates[0])).status_code == 200
    assert [event.text for event in recorder.events] == ["hello"]
    assert server.requests("getUpdates") == []


async def test_what_is_not_telegrams_is_refused(server, recorder, telegram):
    Chat.direct(server, ADA).say(ADA, "hello")
    for secret in (b"", b"wrong", "wröng".encode()):
        answer = await telegram.post("/", json=server.updates[0], headers={SECRET_HEADER: secret})
        assert answer.status_code == 403
    for body in (b"", b"\xff", b"[1]", b"{}", b"[" * 100_000):
        assert (await telegram.post("/", content=body)).status_code == 400
    assert (await telegram.post("/", content=b" " * (MAX_UPDATE_BYTES + 1))).status_code == 413
    del telegram.headers[SECRET_HEADER]
    assert (await telegram.post("/", json=server.updates[0])).status_code == 403
    assert recorder.events == []


async def test_peers_in_the_wrong_order_are_named_and_make_no_loop(
    server, recorder, webhook, caplog
):
    itself = f"http://127.0.0.1:{webhook.port}"
    update = {"update_id": 1, "message": {"chat": {"id": 1}}}
    async with (
        serving(recorder, server.url, replace(webhook, peers=(itself, itself))),
        httpx.AsyncClient(headers={SECRET_HEADER: webhook.secret}, timeout=30) as client,
    ):
        await eventually(lambda: server.webhook)
        assert (await client.post(itself, json=update)).status_code == 503
    assert "EEM_WEBHOOK_PEERS" in caplog.text


async def test_a_refused_address_and_a_taken_port_are_named(server, recorder, webhook):
    server.failures["setWebhook"].append(
        ApiError(400, "Bad Request: an HTTPS URL must be provided")
    )
    with pytest.raises(PlatformError, match=r"(?i)EEM_WEBHOOK_URL: .*HTTPS"):
        await TelegramAdapter(recorder, TOKEN, server.url, webhook).run()
    with (
        socket.create_server(("127.0.0.1", webhook.port)),
        pytest.raises(PlatformError, match="EEM_WEBHOOK_PORT"),
    ):
        await TelegramAdapter(recorder, TOKEN, server.url, webhook).run()
