import json

import pytest
import torch

from engine.affect.constants import Aim
from engine.errors import EngineError
from engine.models.adapters import read_metadata
from engine.recurrent.design import COMPARED, EEM
from engine.recurrent.evaluation import generate
from engine.recurrent.model import RecurrentEEM, load_replier
from engine.recurrent.objective import example_of, loss, predict, token_losses
from engine.recurrent.stream import Corpus
from engine.recurrent.training import Recipe
from engine.training.affect import Affect
from tests.affect.test_words import by_the_slides
from tests.recurrent.synthetic import TINY
from tests.recurrent.test_reproduce import eem
from tests.seminar.moods import HAPPY, HARD, TRIPLETS


@pytest.fixture(scope="module")
def recipe(corpus_folder):
    return Recipe(Corpus(corpus_folder), TINY, triplets=32)


@pytest.mark.parametrize("design", [COMPARED[2], COMPARED[4], EEM], ids=lambda each: each.name)
def test_both_encoder_and_decoder_read_w2av(recipe, norms, design, tmp_path):
    recipe.train(design, tmp_path, Affect(norms, words=True))
    model = RecurrentEEM.load(tmp_path)
    happy, hard = model.format.encode("happy hard")
    assert model.embed(torch.tensor([happy, hard]))[:, -3:].tolist() == [[4, 0, 3], [-4, 0, 0]]

    def losses():  # Of "so", "hard" and the end, after "so happy".
        return token_losses(model, predict(model, [example_of(model, TRIPLETS[1])]))

    for word, changed in ((happy, [True, True, True]), (hard, [False, False, True])):
        before = losses()
        model.offsets[word] = 0
        assert (losses() != before).tolist() == changed


@pytest.mark.parametrize("aim", Aim)
def test_a_batchs_loss_is_the_slides(recipe, norms, aim):
    model = RecurrentEEM(TINY.sized(EEM), recipe.vocabulary).initialised()
    table = norms.table(model.format.words)
    batch = [example_of(model, triplet) for triplet in TRIPLETS[::4]]
    batch[1].target.insert(0, batch[0].target[1])  # So that the others are padded.
    expected = 0
    for example in batch:
        chances = (-token_losses(model, predict(model, [example]))).exp().tolist()
        message = example.prompt[0][:-1]
        expected += sum(by_the_slides(aim, 0.7, table.tolist(), message, example.target, chances))
    affective = Affect(norms, aim=aim, weight=0.7).loss(table)
    assert loss(model, batch, 1, affective).item() == pytest.approx(expected / len(batch), 1e-4)


def test_a_trained_folder_replies_without_the_norms(corpus_folder, norms_file, tmp_path):
    options = "--affective-words", "--affective-loss=DMAX", "--loss-weight=0.9", "--triplets=2500"
    eem("train", corpus_folder, "--variant=eem", "--out", tmp_path, "--norms", norms_file, *options)
    assert generate(load_replier(tmp_path), [[HAPPY], [HARD]], 0.5) == [HARD, HAPPY]
    assert read_metadata(tmp_path)["training"]["affect"]["loss"] == "dmax"


def test_a_folder_holds_no_norms_for_a_loss_alone_and_is_not_reused_for_another(
    recipe, norms, tmp_path
):
    recipe.train(EEM, tmp_path, Affect(norms, aim=Aim.ac))
    assert RecurrentEEM.load(tmp_path).offsets is None
    others = Affect(norms, aim=Aim.dmin), Affect(norms, aim=Aim.ac, weight=0.1)
    for other in (None, Affect(norms, True, Aim.ac), *others):
        with pytest.raises(EngineError, match="other data or settings"):
            recipe.train(EEM, tmp_path, other)


def test_a_released_folder_still_loads_and_counts_as_finished(recipe, tmp_path, monkeypatch):
    for split in (recipe.corpus.train, recipe.corpus.validation):
        monkeypatch.setattr(split, "identity", "corpus")
    record = recipe.train(EEM, tmp_path)
    assert record["run"] == "6e4f1e2b92765eec"  # As the first release named this run.
    metadata = read_metadata(tmp_path)
    del metadata["recurrent"]["affective_words"]
    (tmp_path / "model.json").write_text(json.dumps(metadata))
    assert RecurrentEEM.load(tmp_path).design == TINY.sized(EEM)
    assert recipe.train(EEM, tmp_path) == record


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--affective-words", "Give --norms"),
        ("--affective-loss=ac", "Give --norms"),
        ("--norms={}", "--norms is for"),
        ("--norms={} --affective-words --loss-weight=0.2", "--loss-weight is for"),
        ("--norms={} --affective-loss=ac --loss-weight=1", "under 1"),
        ("--norms={} --affective-words --target=judge", "judge takes no"),
    ],
)
def test_mistaken_options_are_named(norms_file, tmp_path, options, message):
    with pytest.raises(EngineError, match=message):
        eem("train", "--out", tmp_path, *(each.format(norms_file) for each in options.split()))
