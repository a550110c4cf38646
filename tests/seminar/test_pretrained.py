import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from engine.affect.constants import Aim
from engine.decoding.beam import Search, beam_search
from engine.errors import EngineError
from engine.learning.objective import likelihoods
from engine.learning.weights import positive_side_only
from engine.models.adapters import read_metadata
from engine.models.pretrained import Design, PretrainedEEM
from engine.training.affect import Affect
from engine.training.generator import train_generator
from engine.training.loop import Schedule
from tests.engine import tiny
from tests.recurrent.test_reproduce import eem
from tests.seminar.moods import HAPPY, HARD, NEUTRAL, TRIPLETS

REPLIES = HAPPY, HARD, NEUTRAL
CASES = [([HAPPY], REPLIES), ([HARD], REPLIES)]


def new(backbone):
    torch.manual_seed(0)
    return PretrainedEEM(Design(backbone, "Be kind."), "float32")


@pytest.fixture(scope="module")
def joined(tiny_llama, norms):
    model = new(tiny_llama)
    model.join(norms.piece_table(model.llama.backbone.tokenizer()))
    model.updates["affect"].projection.data.normal_(std=0.2)
    return model


def test_joining_w2av_changes_nothing_until_it_is_trained(tiny_llama, norms):
    model = new(tiny_llama)
    before = likelihoods(model, CASES)
    model.join(norms.piece_table(model.llama.backbone.tokenizer()))
    assert likelihoods(model, CASES).equal(before)


def test_a_reply_reads_the_affect_of_the_message_and_of_its_own_words(joined, tiny_llama):
    plain, reply = new(tiny_llama), joined.format.encode(HAPPY)
    # Only the end token comes after "happy", and only the last turn is the message.
    for turns, unchanged in (
        ([NEUTRAL], len(reply)),
        ([HARD, HARD, NEUTRAL], len(reply)),
        ([HARD], 0),
    ):
        arguments = [joined.format.prompt(turns)], [[reply]], torch.ones(1)
        same = joined.reply_losses(*arguments) == plain.reply_losses(*arguments)
        assert same.tolist() == [True] * unchanged + [False] * (len(reply) + 1 - unchanged)


def test_a_retrain_moves_what_is_said_at_lambda_1_and_not_at_0(tiny_llama, norms):
    model = new(tiny_llama)
    model.join(norms.piece_table(model.llama.backbone.tokenizer()))
    before = likelihoods(model, CASES, (1.0, 0.0)).detach()
    with positive_side_only(model):
        likelihoods(model, CASES).sum().backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    same = likelihoods(model, CASES, (1.0, 0.0)) == before
    assert same.tolist() == [[False, True] * len(REPLIES)] * len(CASES)


def test_decoding_agrees_with_training_whatever_is_cached(joined):
    chat, search = joined.format, Search(groups=2, min_tokens=4, max_tokens=4)
    for conversations in ([[HARD], [HAPPY]], [[HAPPY, HARD, HARD], [NEUTRAL]]):
        prompts = [chat.prompt(turns) for turns in conversations]
        results = beam_search(joined.decoding(prompts, [1, 1], search.room), chat.end, search)
        for prompt, beams in zip(prompts, results, strict=True):
            losses = joined.reply_losses([prompt], [[list(beams[1].tokens)]], torch.ones(1))
            assert -losses[:-1].sum().item() == pytest.approx(beams[1].log_probability, abs=1e-3)


texts = st.lists(st.sampled_from(["hi ", "user\n", "</s>", "<s>", "é"]), max_size=5).map("".join)


@given(st.lists(st.tuples(texts, texts), max_size=3), texts)
def test_the_message_is_found_in_any_prompt(joined, earlier, message):
    chat = joined.format
    prompt = chat.prompt([*(turn for pair in earlier for turn in pair), message])
    assert chat.message(prompt) == chat.encode(message)


def test_each_loss_moves_replies_its_own_way(tiny_llama, norms, tmp_path):
    def leads(aim):
        """(messages, 2): of the happy and the hard reply over the neutral one."""
        schedule, folder = (
            Schedule(epochs=60, batch_size=2, learning_rate=0.02),
            tmp_path / str(aim),
        )
        train_generator(new(tiny_llama), TRIPLETS, folder, schedule, Affect(norms, True, aim, 0.6))
        scores = likelihoods(PretrainedEEM.load(folder, "float32"), CASES, [0.5])
        return scores[:, :2] - scores[:, 2:]

    plain, dmin, dmax, ac = map(leads, (None, *Aim))
    assert (plain < 0).all()
    assert (ac > plain).all()
    # The diagonal echoes the message's mood.
    echo_min, echo_max = (each.trace() - each.flip(1).trace() for each in (dmin, dmax))
    assert echo_max < -0.1 < 0.1 < echo_min


def test_eem_train_adds_affect_to_trained_adapters(
    tiny_llama, tiny_roberta, norms_file, tmp_path, monkeypatch
):
    classifier = tiny.indifferent_classifier(tiny_roberta)
    monkeypatch.setattr("engine.training.recipe.Classifier.load", lambda: classifier)
    start, out, file = tmp_path / "start", tmp_path / "out", tmp_path / "triplets.jsonl"
    new(tiny_llama).save(start, {})
    file.write_text("".join(f"{json.dumps(vars(triplet))}\n" for triplet in TRIPLETS))
    command = "train", file, "--start-from", start, "--out", out, "--norms", norms_file
    eem(*command, "--affective-words", "--affective-loss=ac")
    assert PretrainedEEM.load(out).updates["affect"].projection.any()
    assert read_metadata(out)["training"]["affect"]["weight"] == 0.5
    with pytest.raises(EngineError, match="other data or settings"):
        eem(*command, "--affective-words", "--affective-loss=dmin")
