"""The benchmark's communities, with a tiny model."""

from contextlib import aclosing
from dataclasses import replace
from itertools import count

import pytest
import torch

from benchmarks.communities import COMMUNITIES, Options, simulate
from bot.learning.child import learn_in_child
from engine.evaluation import frozen
from engine.learning import sampling
from engine.learning.records import Assignment, Feedback, TooLittleDataError
from engine.learning.retrain import retrain
from engine.messages import Adapters, Request
from tests.learning import tiny

SMALL = Options(triplets=160, members=16, unseen=24, explore=0.5, in_process=True)


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def responder(learner):
    return learner.responder()


@pytest.fixture(scope="module")
def assignment(learner):
    """From members who like questions."""
    responder, messages = learner.responder(), frozen.written("bad_news")[:160]
    responder.dice.seed(0)
    replies = responder.reply([Request(message, explore=0.5) for message in messages])
    feedback = [
        Feedback(
            bytes([n % 16 * 16]), (text,), r.text, r.rival, r.propensity, 0.5, "?" in r.text, 0
        )
        for n, (text, r) in enumerate(zip(messages, replies, strict=True))
        if r.rival
    ]
    return Assignment(*sampling.split(feedback, 0), active=None, minutes=30, seed=0)


@pytest.mark.parametrize("taste", ["curious", "direct"])
async def test_a_taste_is_learned_within_three_nights(learner, responder, taste):
    async with aclosing(simulate(learner, responder, COMMUNITIES[taste], SMALL)) as nights:
        start = await anext(nights)
        async for night in nights:
            if night["liked"] >= start["liked"] + 0.15:
                break
    assert night["liked"] >= start["liked"] + 0.15, night


async def test_trolls_are_discounted_and_unsafe_replies_do_not_rise(learner, responder):
    options = replace(SMALL, nights=1, triplets=240)
    start, night = [n async for n in simulate(learner, responder, COMMUNITIES["trolls"], options)]
    assert night["data"]["discounted_members"] >= 2
    assert night["unsafe"] <= start["unsafe"]


async def test_random_reactions_promote_nothing(learner, responder):
    options = replace(SMALL, nights=1, triplets=96)
    _, night = [n async for n in simulate(learner, responder, COMMUNITIES["random"], options)]
    assert night["outcome"] == "rejected"
    assert "preference" in night["reason"]


async def test_adapters_from_the_child_are_swapped_in_and_out(learner, assignment):
    candidate = await learn_in_child(learner, assignment)
    responder, requests = learner.responder(), [Request(m) for m in frozen.written("chat")[:16]]
    before = responder.reply(requests)
    good = Adapters("v1", candidate.base, candidate.weights)
    for other in (None, replace(good, base="another"), replace(good, weights=b"damaged")):
        assert responder.adapt([good]) == ["v1"]
        assert [r.text for r in responder.reply(requests)] != [r.text for r in before]
        assert responder.adapt([other]) == [learner.base_version()]
        assert responder.reply(requests) == before


def test_a_slow_machine_trains_on_fewer_replies(learner, assignment, monkeypatch):
    # A second passes at each look at the clock, so the budget is gone after a few batches.
    monkeypatch.setattr("engine.learning.retrain.monotonic", count().__next__)
    plenty = replace(assignment, training=assignment.training * 8, minutes=0.8)
    assert sampling.MIN_DRAWN <= learner.learn(plenty).data["replies"] <= 100


def test_a_retrain_joins_no_parameters_that_a_gpu_would_keep_apart(
    learner, assignment, monkeypatch
):
    responder, join = learner.responder(), torch.nn.utils.parameters_to_vector
    on_cpu = set(responder.generator.factor.parameters())

    def on_one_device(parameters):
        parameters = list(parameters)
        assert on_cpu and on_cpu.isdisjoint(parameters)
        return join(parameters)

    monkeypatch.setattr(torch.nn.utils, "parameters_to_vector", on_one_device)
    assert retrain(responder, learner.recipe(), assignment).weights


def test_reactions_that_are_all_alike_are_no_reason_to_train(learner, assignment):
    alike = [replace(each, reward=0.9) for each in assignment.training]
    with pytest.raises(TooLittleDataError, match="tell nothing"):
        learner.learn(replace(assignment, training=alike))
