import asyncio
import multiprocessing
from functools import partial
from math import inf

import pytest

from bot.inference.service import Inference
from bot.inference.worker import InferenceError, Worker
from engine.errors import EngineError
from engine.messages import Adapters, Request
from tests.scripted import BASE, CRASH, FAIL, SLOW, STUCK, ScriptedResponder


@pytest.fixture
async def inference():
    async with Inference(Worker(ScriptedResponder), capacity=8) as inference:
        yield inference
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize("fault", [FAIL, CRASH])
async def test_a_message_that_breaks_the_model_fails_alone(inference, fault, caplog, capfd):
    good, bad = await asyncio.gather(
        inference.reply("chat", Request("fine"), inf),
        inference.reply("chat", Request(f"purple {fault}"), inf),
        return_exceptions=True,
    )
    assert "<fine>" in good.text
    assert isinstance(bad, InferenceError)
    assert "purple" not in caplog.text + capfd.readouterr().err


async def test_a_killed_worker_is_replaced_and_no_message_is_lost(inference):
    assert await inference.adapt(Adapters("v7", BASE, b"")) == "v7"
    reply = asyncio.create_task(inference.reply("chat", Request(SLOW), inf))
    await asyncio.sleep(0.1)
    assert not reply.done()  # The loop ran while the worker was busy.
    [process] = multiprocessing.active_children()
    process.kill()
    assert SLOW in (await reply).text
    assert (await reply).model_version == "v7"


async def test_a_model_that_cannot_load_says_why():
    with pytest.raises(EngineError, match="no model called missing"):
        await Worker(partial(ScriptedResponder, "missing")).start()


async def test_a_message_is_read_while_a_reply_is_being_written(inference):
    reply = asyncio.create_task(inference.reply("chat", Request(STUCK), inf))
    for _ in range(3):
        assert (await asyncio.wait_for(inference.read("chat", "so happy"), 30)).positivity == 0.9
    assert not reply.done()
    reply.cancel()


def load_unless_marked(mark):
    return ScriptedResponder("missing" if mark.exists() else None)


async def test_a_model_that_will_not_start_again_is_retried_after_a_pause(
    tmp_path, monkeypatch, caplog
):
    worker = Worker(partial(load_unless_marked, tmp_path / "broken"))
    async with Inference(worker, capacity=8) as inference:
        (tmp_path / "broken").touch()
        await worker.stop()
        monkeypatch.setattr("bot.inference.worker.monotonic", lambda: 1000)
        for _ in range(3):
            with pytest.raises(InferenceError):
                await inference.read("chat", "hello")
        assert caplog.text.count("Starting it again") == 1
        (tmp_path / "broken").unlink()
        monkeypatch.setattr("bot.inference.worker.monotonic", lambda: 1006)
        await worker.revive()
        assert worker.alive
