import pytest

from engine.decoding.methods import METHOD_NAMES, Method
from engine.decoding.searches import SEARCH, searches
from engine.errors import EngineError
from engine.messages import Request
from engine.responder import Responder
from tests.engine import tiny


@pytest.fixture
def responder(model, tiny_roberta):
    small_models = tiny.indifferent_classifier(tiny_roberta), tiny.indifferent_judge(tiny_roberta)
    return Responder(model, *small_models)


def test_each_method_drafts_in_its_own_way(responder, tmp_path):
    words = responder.generator.format.decode(range(1200)).split()
    rows = (f"{w},{1 + i % 9},{1 + i % 7},{1 + i % 5}" for i, w in enumerate(_plain(words)))
    (tmp_path / "norms.csv").write_text("\n".join(["Word,V.Mean.Sum,A.Mean.Sum,D.Mean.Sum", *rows]))
    found = set()
    for name in METHOD_NAMES:
        first, _ = searches(Method(name, tmp_path / "norms.csv"), responder.generator)
        found.add(tuple(draft.text for draft in responder.drafts([Request("hi")], first)[0]))
    assert len(found) == len(METHOD_NAMES)


def _plain(words):
    return sorted({word for word in words if word.isascii() and word.isalpha()})


def test_only_the_affective_methods_need_the_norms(responder, tmp_path):
    assert searches(Method(), responder.generator)[0] == SEARCH
    responder.search_by(Method("hamming", tmp_path / "none.csv"))
    for method in (Method("word"), Method("sentence", tmp_path / "none.csv")):
        with pytest.raises(EngineError, match="eem data fetch warriner"):
            responder.search_by(method)


def test_an_unknown_persona_is_refused(responder):
    with pytest.raises(EngineError, match="one of: friend"):
        responder.reply([Request("hi", persona="enemy")])
