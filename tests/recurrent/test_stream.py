from collections import Counter
from itertools import chain, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import EngineError
from engine.language import is_foreign
from engine.recurrent.design import EEM
from engine.recurrent.model import RecurrentEEM
from engine.recurrent.stream import Corpus, Split
from engine.recurrent.training import batches_from
from engine.recurrent.vocabulary import LONGEST, UNKNOWN, Vocabulary
from tests.recurrent.synthetic import TINY, rows, write


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each triplet is its own, and the sources come one after the other in many row groups."""
    records = [*rows(400, source="few"), *rows(600, source="many")]
    for number, record in enumerate(records):
        record["u1"] = f"{record['source']} {number}"
        record["r1"] = "word " * (number % 15 + 1)
    return write(tmp_path_factory.mktemp("split"), records, group=10)


def test_each_pass_holds_every_triplet_once_in_a_new_order(folder):
    first, second = islice(Split(folder, "train", {}).pools(1000, 0, False, 0), 2)
    assert len(set(first)) == 1000
    assert set(first) == set(second)
    assert first != second


def test_a_source_is_weighed_down_afresh_in_each_pass(folder):
    split = Split(folder, "train", {"many": 0.25})
    seen = list(chain.from_iterable(islice(split.pools(split.size(), 0, False, 0), 20)))
    counts = Counter(triplet.u1.split()[0] for triplet in seen)
    assert split.size() == 550
    assert counts["many"] / counts["few"] == pytest.approx(150 / 400, rel=0.1)
    assert len(set(seen)) > 990


def test_the_positive_subset_needs_a_rise_and_a_good_end(tmp_path):
    scores = [(0.2, 0.4), (0.9, 0.8), (0.6, 0.7), (0.7, 0.7), (0.1, 0.5)]
    records = [{**next(rows(1)), "s1": s1, "s2": s2} for s1, s2 in scores]
    split = Split(write(tmp_path, records), "train", {})
    assert split.size(on_positive=True) == 1
    assert {(t.s1, t.s2) for t in next(split.pools(5, 0, True, 0))} == {(0.6, 0.7)}


@settings(max_examples=6)
@given(st.integers(5, 300), st.integers(0, 25))
def test_batches_are_full_and_the_same_from_any_step(folder, size, step):
    split = Split(folder, "train", {"many": 0.5})
    model = RecurrentEEM(TINY.sized(EEM), Vocabulary.commonest(["word"], 10))
    whole = list(islice(batches_from(model, split, size, 0, 0), step + 3))
    assert list(islice(batches_from(model, split, size, 0, step), 3)) == whole[step:]
    assert {len(batch) for batch in whole} == {size}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"s2": None}, "eem data label"),
        ({"s1": 7.0}, "from 0 to 1"),
        ({"s1": float("nan")}, "0 to"),
    ],
)
def test_bad_labels_are_refused(tmp_path, change, message):
    records = [*rows(60), {**next(rows(1)), **change}]
    with pytest.raises(EngineError, match=message):
        Split(write(tmp_path, records), "train", {})


def test_what_is_no_corpus_is_refused(tmp_path, corpus_folder):
    with pytest.raises(EngineError, match=r"no train\.parquet"):
        Corpus(tmp_path)
    with pytest.raises(EngineError, match="must be text"):
        list(Split(write(tmp_path, [{**next(rows(1)), "r1": None}]), "train", {}).sample(1))
    with pytest.raises(EngineError, match=r"No source 'mad'.*has made"):
        Corpus(corpus_folder, {"mad": 0.5})
    with pytest.raises(EngineError, match="holds no triplet"):
        Corpus(corpus_folder, {"made": 0})


def test_text_comes_back_as_a_member_should_see_it():
    text = "Well... I’m an AI (really)! It costs $5, I think"
    vocabulary = Vocabulary.commonest([text], 100)
    assert vocabulary.decode(vocabulary.turn(text)) == f"{text}.".replace("’", "'")


@given(st.text())
def test_any_text_is_a_turn_of_bounded_length(text):
    vocabulary = Vocabulary.commonest(["a b b"], 3)
    assert vocabulary.words[2:] == ["b"]
    assert 1 <= len(vocabulary.turn(text)) <= LONGEST
    assert vocabulary.turn("a")[0] == UNKNOWN


def test_another_language_is_noticed():
    encode = Vocabulary.commonest(["a good day"], 10).encode
    assert is_foreign("ich habe heute meine Prüfung nicht bestanden", encode)
    assert not is_foreign("my neighbour borrowed the ladder yesterday", encode)
