"""The writer as a whole, on a made-up language in which three words of a sentence set its EPA."""

import gzip
import itertools
import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from bot.cli import act
from bot.errors import UserError
from bot.inference.models import Models
from engine.affect.writer import balance, labels, losses
from engine.affect.writer.losses import Example
from engine.affect.writer.model import Writer
from engine.affect.writer.networks import Sizes
from engine.affect.writer.runs import Run, Stage
from engine.affect.writer.sources import gather
from engine.affect.writer.training import Recipe, train_writer
from engine.corpora.store import SplitWriter
from engine.corpora.triplets import Triplet
from engine.errors import EngineError
from engine.models.adapters import read_metadata
from engine.recurrent.vocabulary import split
from engine.training import loop

AXES = (
    {"hate": -2, "see": 0, "love": 2},
    {"weak": -1, "plain": 0, "strong": 1},
    {"sleepers": -1, "walkers": 0, "runners": 1},
)
WHO, WHEN = ("i", "we", "you", "they"), ("today", "now", "here", "again")
RECIPE = Recipe(300, 0.04, 5, 0.1, 0.2, seed=0, sizes=Sizes(24, 24, 32, 4), batch_size=32)
TERMS = "term,component,E,P,A\nfriend,identity,2,1,0\nenemy,identity,-2,1,0\n"
TERMS += "help,behavior,2,0,0\nhurt,behavior,-2,0,0\n"
# Ae′ = Be, Be′ = Ae, Oe′ = Oe / 2 + Be / 4, and the rest are 0.
RULES = """code,Ae,Ap,Aa,Be,Bp,Ba,Oe,Op,Oa
Z000100000,1,0,0,0,0,0,0.25,0,0
Z100000000,0,0,0,1,0,0,0,0,0
Z000000100,0,0,0,0,0,0,0.5,0,0
"""


def score(texts):
    return [[sum(axis.get(word, 0) for word in split(text)) for axis in AXES] for text in texts]


class Scorer:
    def read_with_epa(self, texts):
        return [(None, epa) for epa in score(texts)]


def eem_act(*arguments):
    app = typer.Typer()
    act.register(app)
    arguments, models = ["act", *map(str, arguments)], Models(scorer=Scorer)
    result = CliRunner().invoke(app, arguments, obj=models, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def records(*arguments):
    return [
        json.loads(line, parse_constant=pytest.fail)
        for line in eem_act(*arguments, "--json").splitlines()
    ]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "sentences.txt"
    path.write_text("\n".join(map(" ".join, itertools.product(WHO, *AXES, WHEN))))
    return path


@pytest.fixture(scope="module")
def model(text, tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("writer"))
    train_writer(gather([text], 1000), score, run, RECIPE)
    return run.folder


def test_it_learns_to_follow_each_axis_and_z_still_varies_the_rest(model):
    figures = {f["name"]: f for f in records("evaluate", "--model", model, "--count", 60)}
    for axis in "EPA":
        assert figures[f"real requests, Pearson {axis}"]["value"] > 0.85
        assert figures[f"independent requests, Pearson {axis}"]["low"] > 0.6
    assert figures["held out, KL nats"]["value"] > 1
    assert figures["one request repeated, distinct"]["value"] >= 4 / 60
    # Labelled or not, each sentence but the 15 held out has trained it.
    assert read_metadata(model / "attributes")["training"]["sentences"] == 432 - 15
    assert not {*labels.read_labels(Run(model).held_out)} & {
        *Run(model).sentences.read_text().splitlines()
    }


def test_write_takes_negative_numbers_and_repeats_itself_for_a_seed(model):
    written = records("write", -2, 1, -1, "--model", model, "--count", 8)
    assert Counter(tuple(each["obtained"]) for each in written)[-2, 1, -1] >= 6
    assert eem_act("write", -2, 1, -1, "--model", model).endswith(f"{written[0]['text']}\n")
    assert written != records("write", -2, 1, -1, "--model", model, "--count", 8, "--seed", 1)


def test_a_request_past_the_training_range_is_written_as_at_its_edge(model):
    writer = Writer.load(model / "attributes")
    assert writer.write([[40, -9, 4]] * 5) == writer.write([[2, -1, 1]] * 5)


def test_a_friend_and_an_enemy_answer_by_their_optimal_behaviours(model, tmp_path):
    (tmp_path / "terms.csv").write_text(TERMS)
    (tmp_path / "rules.csv").write_text(RULES)
    files = "--dictionary", tmp_path / "terms.csv", "--equations", tmp_path / "rules.csv"
    said = "I love plain walkers", "--model", model, *files
    [kind], [hostile] = (records("respond", "friend", who, *said) for who in ("friend", "enemy"))
    # The speaker's transient E becomes 2, and the responder's t = f / 2 + 1 / 2. The least of
    # (f − b)² + (b − t)² + (2 − 1 − b / 4)² is at b = (f + t + 1 / 4) · 16 / 33.
    assert kind["requested"] == pytest.approx([3.75 * 16 / 33, 0, 0], abs=1e-9)
    assert hostile["requested"] == pytest.approx([-2.25 * 16 / 33, 0, 0], abs=1e-9)
    assert (kind["nearest"], hostile["nearest"]) == ("help", "hurt")
    assert "love" in kind["response"] and hostile["obtained"][0] <= 0
    assert eem_act("respond", "friend", "friend", *said).endswith(f"{kind['response']}\n")
    with pytest.raises(UserError, match="blank"):
        eem_act("respond", "friend", "friend", " ", *said)


@pytest.mark.parametrize("stop_at", [4, 14])
def test_a_stopped_run_resumes_to_the_same_weights(text, tmp_path, monkeypatch, stop_at):
    sentences, recipe = gather([text], 1000), replace(RECIPE, scale=0.002)
    train_writer(sentences, score, Run(tmp_path / "whole"), recipe)
    steps, real = itertools.count(1), losses.generator_loss

    def stopping(networks, *rest):
        if networks.training and next(steps) == stop_at:
            raise KeyboardInterrupt
        return real(networks, *rest)

    monkeypatch.setattr(losses, "generator_loss", stopping)
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train_writer(sentences, score, Run(tmp_path / "cut"), recipe)
    with pytest.raises(EngineError, match="no finished run"):
        eem_act("write", 0, 0, 0, "--model", tmp_path / "cut")
    train_writer(sentences, lambda _: pytest.fail("labelled again"), Run(tmp_path / "cut"), recipe)
    whole, cut = (read_metadata(tmp_path / run / "attributes") for run in ("whole", "cut"))
    assert whole["version"] == cut["version"]
    assert next(steps) - 1 == 12 + 3 + 1  # Only the step that was stopped is taken twice.


def test_other_attribute_losses_reuse_the_autoencoder_and_overwrite_nothing(text, tmp_path):
    train = "train", text, "--out", tmp_path, "--scale", 0.001
    eem_act(*train)
    before = (tmp_path / "autoencoder" / "model.json").stat().st_mtime_ns
    with pytest.raises(EngineError, match="attributes holds a model trained with other"):
        eem_act(*train, "--lambda-c", 1)
    shutil.rmtree(Run(tmp_path).folder_of(Stage.attributes))
    assert eem_act("write", 0, 0, 0, "--model", tmp_path, "--before")
    eem_act(*train, "--lambda-c", 1)
    assert (tmp_path / "autoencoder" / "model.json").stat().st_mtime_ns == before
    assert read_metadata(tmp_path / "attributes")["training"]["recipe"]["lambda_c"] == 1


@pytest.mark.parametrize("value", ["nan", "-4.4", "inf"])
def test_an_epa_off_the_scale_is_refused(value, tmp_path):
    with pytest.raises(UserError, match="P must be a number from"):
        eem_act("write", 0, value, 0, "--model", tmp_path)


def test_sentences_come_from_train_splits_and_from_people(tmp_path):
    turns = [
        {"speaker": "user", "text": "Ask Mr. Lee. It’s   FINE!!! Hi"},
        {"speaker": "bot", "text": "I am a bot."},
    ]
    rows = [{"turns": turns}, {"text": "what the fuck"}, {"text": "[NAME] is here. it's fine!"}]
    (tmp_path / "a.train.jsonl.gz").write_bytes(
        gzip.compress("\n".join(map(json.dumps, rows)).encode())
    )
    (tmp_path / "a.dev.jsonl").write_text('{"text": "held out text"}')
    for name in ("train", "test"):
        with SplitWriter(tmp_path / "corpus", name) as file:
            file.write([Triplet(f"{name} one?", "word " * 11, f"{name} two")], "made up")
    found = gather([tmp_path, tmp_path / "corpus"], 100)
    assert sorted(found) == ["it's fine!", "train one?", "train two."]
    assert sorted(gather([tmp_path, tmp_path / "corpus"], 2)) == ["it's fine!", "train one?"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"too few sentences", "needs 200 different short sentences"),
        ("a.txt", "café".encode("utf-16"), "not UTF-8"),
        ("a.jsonl", b'{"text": 3}', "record 1: `text` must be a string"),
        ("a.jsonl", b'{"text": "ok"}\n{"words": "x"}', "record 2: expected `text`"),
        ("a.csv", b"text\nhello there", "expected one JSON object"),
    ],
)
def test_bad_text_gets_one_clear_error(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EngineError, match=message):
        eem_act("train", tmp_path / name, "--out", tmp_path / "run")


def test_bands_of_e_get_equal_shares_unless_one_is_tiny():
    es = np.array([-2] * 2 + [-1] * 10 + [0] * 40 + [2] * 20)
    chances = balance.chances([Example([1], [e, 0, 0]) for e in es])
    shares = [chances[es == e].sum() for e in (-2, -1, 0, 2)]
    assert shares == pytest.approx(np.array([8, 40, 40, 40]) / 128)


@settings(max_examples=20)
@given(st.integers(0, 70), st.integers(1, 5))
def test_batches_are_the_same_from_whichever_step_they_start(step, size):
    examples = [Example([n] * (n % 4 + 1), [n / 10 - 2, 0, 0]) for n in range(40)]
    whole, later = (balance.batches_from(examples, size, [0], first) for first in (0, step))
    assert list(itertools.islice(whole, step, step + 40)) == list(itertools.islice(later, 40))
