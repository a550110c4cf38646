import copy

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.corpora.triplets import Triplet
from engine.emotion.factor import ElicitingFactor
from engine.errors import EngineError
from engine.messages import Exchange, Request
from engine.models.adapters import read_metadata
from engine.models.pretrained import Design, PretrainedEEM
from engine.responder import Responder
from engine.training import loop
from engine.training.generator import train_generator
from engine.training.loop import Schedule, train
from tests.engine import tiny

LIFT, FLAT = "You did so well today!", "That is one more thing."
scores = st.floats(0, 1, width=32).map(torch.tensor)


def test_lambda_is_equations_1_to_3():
    factor = ElicitingFactor()
    factor.w.data, factor.b.data = torch.tensor([1.0, -2.0]), torch.tensor(0.5)
    # Δs′ = 0.85, μ = σ(0.9 − 1.7 + 0.5) = 0.425557, λ = μ·0.9 + (1 − μ)·0.85.
    assert factor(torch.tensor(0.2), torch.tensor(0.9)).item() == pytest.approx(0.871278, abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(scores, scores, scores)
def test_a_better_reaction_never_lowers_lambda(s1, one, other):
    factor = ElicitingFactor()
    factor.spread_over(torch.full((9,), 0.5), torch.linspace(0, 1, 9))
    assert 0 <= factor(s1, min(one, other)) <= factor(s1, max(one, other)) <= 1


@pytest.fixture(scope="module")
def folder(tiny_llama, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapters")
    triplets = [
        Triplet(f"day {day}", reply, "", s1=0.5, s2=s2 + day / 200)
        for day in range(12)
        for reply, s2 in ((LIFT, 0.9), (FLAT, 0.1))
    ]
    torch.manual_seed(0)
    model = PretrainedEEM(Design(tiny_llama, "Be kind."))
    train_generator(model, triplets, folder, Schedule(epochs=30, batch_size=4, learning_rate=0.02))
    return folder


@pytest.fixture(scope="module")
def responder(folder, tiny_roberta):
    small_models = tiny.indifferent_classifier(tiny_roberta), tiny.indifferent_judge(tiny_roberta)
    return Responder(PretrainedEEM.load(folder), *small_models)


def test_lambda_steers_each_chat_of_a_batch(responder):
    replies = responder.reply([Request("day 40", lam) for lam in (1, 0) * 5])
    assert [reply.text for reply in replies] == [LIFT, FLAT] * 5


def test_mu_is_learned_and_recorded(folder):
    assert 0 < abs(read_metadata(folder)["training"]["mean_mu"] - 0.5) < 0.5


def test_a_careful_turn_is_never_flat(responder):
    assert responder.reply([Request("day 3", 0, careful=True)])[0].lam == 0.5


def test_recent_replies_and_blocked_phrases_are_not_said(responder):
    again = Request("day 3", history=(Exchange("day 2", LIFT),))
    blocked = Request("day 3", blocked_phrases=("SO  well", "listening"))
    first, second = responder.reply([again, blocked])
    assert first.text != LIFT
    assert "so well" not in second.text
    assert "listening" not in second.text


@pytest.mark.parametrize("lam", [-0.1, 1.5, float("nan")])
def test_lambda_out_of_range_is_refused(responder, lam):
    with pytest.raises(EngineError, match="0 to 1"):
        responder.reply([Request("hi", lam)])


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    start, items, schedule = torch.nn.Linear(1, 1), list(range(40)), Schedule(2, 4, 0.1)

    def run(checkpoint, steps_allowed, items=items):
        model, steps = copy.deepcopy(start), iter(range(steps_allowed))

        def loss_of(batch):
            next(steps)
            inputs = torch.tensor(batch)[:, None] + torch.rand(1)
            return (model(inputs) - 3 * inputs).square().mean()

        train(model, loss_of, items, [], schedule, checkpoint)
        return model.weight.item()

    with pytest.raises(StopIteration):
        run(tmp_path / "checkpoint", 7)
    assert run(tmp_path / "checkpoint", 13) == run(None, 20)
    with pytest.raises(EngineError, match="other data"):
        run(tmp_path / "checkpoint", 20, items[1:])


def test_a_gradient_that_is_not_finite_stops_the_run_and_spoils_no_weight():
    model = torch.nn.Linear(1, 1)
    before = model.weight.item()
    with pytest.raises(EngineError, match="diverged at step 1 of 1"):
        train(model, lambda batch: model(torch.tensor(batch)).sum(), [torch.inf], [], Schedule())
    assert model.weight.item() == before
