import asyncio
import multiprocessing
from functools import partial
from math import inf

import pytest

from bot.inference.service import Inference
from bot.inference.worker import InferenceError, Worker
from engine.errors import EngineError
from engine.messages import Adapters, Request
from tests.scripted import BASE, CRASH, FAIL, SLOW, ScriptedResponder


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
