import pytest

from engine.decoding.methods import METHOD_NAMES, Method
from engine.errors import EngineError
from engine.messages import Adapters, Exchange, Request
from engine.recurrent.design import EEM, SIMULATOR
from engine.recurrent.training import Recipe
from engine.responder import Responder
from tests.engine import tiny
from tests.recurrent.synthetic import TINY


@pytest.fixture(scope="module")
def responder(corpus, tmp_path_factory):
    folder, cache = tmp_path_factory.mktemp("eem"), tmp_path_factory.mktemp("cache")
    Recipe(corpus, TINY).train(EEM, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("engine.models.hub.user_cache_path", lambda _: cache)
        encoder = tiny.roberta(tmp_path_factory.mktemp("roberta"))
        classifier, judge = tiny.indifferent_classifier(encoder), tiny.indifferent_judge(encoder)
        patch.setattr("engine.responder.Classifier.load", lambda: classifier)
        patch.setattr("engine.responder.Judge.load", lambda: judge)
        return Responder.load(str(folder))


def test_lambda_steers_a_served_recurrent_model(responder):
    replies = responder.reply([Request("Here is my song.", lam) for lam in (1, 0)])
    assert [reply.text for reply in replies] == ["What a lovely song!", "That is one more song."]
    assert {(reply.kind, reply.backbone) for reply in replies} == {("generated", "recurrent eem")}


def test_its_replies_pass_the_same_filters(responder):
    said = (Exchange("Here is my song.", "What a lovely song!"),)
    requests = [
        Request("Here is my song.", history=said),
        Request("Here is my song.", blocked_phrases=("lovely",)),
    ]
    again, blocked = responder.reply(requests)
    assert again.text != said[0].reply
    assert "lovely" not in blocked.text


def test_it_takes_no_adapters_and_no_retrain(responder):
    version = responder.generator.version
    assert responder.adapt([Adapters("v1", "another base", b""), None]) == [version, version]
    with pytest.raises(EngineError, match="no adapters to retrain"):
        _ = responder.retrainable


def test_the_simulated_user_is_not_served(corpus, tmp_path):
    Recipe(corpus, TINY, triplets=1).train(SIMULATOR, tmp_path)
    with pytest.raises(EngineError, match="simulated user"):
        Responder.load(str(tmp_path))


@pytest.mark.parametrize("name", METHOD_NAMES)
def test_it_is_served_by_every_search(responder, name, tmp_path):
    norms = tmp_path / "norms.csv"
    norms.write_text("Word,V.Mean.Sum,A.Mean.Sum,D.Mean.Sum\nlovely,8,4,6\n")
    own = Responder(responder.generator, responder.classifier, responder.judge)
    own.search_by(Method(name, norms))
    assert own.reply([Request("Here is my song.")])[0].text == "What a lovely song!"
