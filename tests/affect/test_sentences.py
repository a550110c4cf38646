import gzip
import json

import pytest
import torch

from engine.affect.evaluation import table_figure
from engine.affect.feelings import EMOJIS_OF
from engine.affect.recipe import train_emoji_head
from engine.affect.sentences import EmojiHead, SentenceEPA, emoji_table
from engine.errors import EngineError
from engine.models.adapters import write_model
from engine.training.loop import Schedule
from tests.affect.conftest import DATA, needs_data
from tests.engine import tiny


@pytest.fixture(scope="module")
def classifier(tiny_roberta):
    return tiny.indifferent_classifier(tiny_roberta)


def test_the_table_holds_every_emoji_that_a_feeling_names():
    assert len(emoji_table()) == 64
    assert set("".join(EMOJIS_OF.values())) <= set(emoji_table())


@needs_data
def test_the_tables_evaluation_agrees_with_people():
    figure = table_figure(DATA)
    assert figure.count == 64
    assert figure.value > 0.8


def test_epa_is_the_mean_of_the_emojis_by_their_chances(classifier, tmp_path):
    table = emoji_table()
    head = EmojiHead(tiny.SHAPE["hidden_size"], len(table))
    head.output.weight.data.zero_()
    head.output.bias.data = torch.tensor([{"😂": 0.75, "😔": 0.25}.get(e, 0) for e in table]).log()
    write_model(tmp_path, head, {"classifier": classifier.version})
    model = SentenceEPA(classifier, tmp_path)
    said, blank = model.score(["anything", " "])
    assert said == pytest.approx(0.75 * table["😂"] + 0.25 * table["😔"], abs=0.002)
    assert blank.tolist() == [0, 0, 0]
    assert model.score([]).shape == (0, 3)


def test_each_text_gets_its_own_features_to_its_last_word(classifier):
    long = "We had pasta and then watched the game. " * 20
    texts = [long + "Hooray!", "hi", long + "Then the cat died.", "", "what a day it was", "hi"]
    readings, features = classifier.read_with_features(texts)
    assert readings == classifier.read(texts)
    alone = torch.cat([classifier.read_with_features([text])[1] for text in texts])
    assert torch.allclose(features, alone, atol=0.05)
    assert not torch.allclose(features[0], features[2], atol=0.01)


def test_a_head_for_another_classifier_is_refused(classifier, tmp_path):
    write_model(tmp_path, EmojiHead(tiny.SHAPE["hidden_size"], 64), {"classifier": "0123"})
    with pytest.raises(EngineError, match="fitted on classifier 0123"):
        SentenceEPA(classifier, tmp_path)


def test_the_recipe_learns_from_each_source(classifier, tmp_path):
    def turn(text):
        return {"turns": [{"speaker": "user", "text": text}]}

    sources = {
        "dialogues/emocontext": lambda n: turn(f"so very tired {n} 😴"),
        "affect/tweeteval_emoji": lambda n: {"text": f"love my friends {n} @ Paris", "label": "😍"},
        "affect/goemotions": lambda n: {"text": f"shut up right now {n}", "emotions": ["anger"]},
        "dialogues/empatheticdialogues": lambda n: {"situation": f"he left {n}", "emotion": "sad"},
    }
    for name, row in sources.items():
        path = tmp_path / f"{name}.train.jsonl.gz"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress("\n".join(json.dumps(row(n)) for n in range(30)).encode()))
    train_emoji_head(tmp_path, tmp_path / "head", Schedule(30, 128, 0.02), classifier)
    texts = ["so very tired 77", "love my friends 77", "shut up right now 77", "he left 77"]
    tired, loving, angry, sad = SentenceEPA(classifier, tmp_path / "head").score(texts)
    assert tired[2] < -1.5 and loving[0] > 1.5
    assert angry[0] < 0 < angry[1] and sad[1] < 0
