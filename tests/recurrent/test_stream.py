from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import EngineError
from engine.language import is_foreign
from engine.recurrent.design import EEM
from engine.recurrent.model import RecurrentEEM
from engine.recurrent.stream import Split
from engine.recurrent.training import batches_from
from engine.recurrent.vocabulary import LONGEST, UNKNOWN, Vocabulary
from tests.recurrent.synthetic import TINY, rows, write


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each triplet is its own, in many row groups. Labelling stopped within one of them."""
    records = list(rows(1200))
    for number, record in enumerate(records):
        record.update(u1=f"number {number}", r1="word " * (number % 15 + 1))
        if number >= 1000:
            record.update(s1=None, s2=None)
    return write(tmp_path_factory.mktemp("split"), records, group=45)


def test_each_pass_holds_every_labelled_triplet_once_in_a_new_order(folder):
    first, second = islice(Split(folder, "train").pools(1000, 0, False, 0), 2)
    assert len(set(first)) == 1000
    assert set(first) == set(second)
    assert first != second


def test_a_model_that_reads_no_scores_gets_the_unlabelled_triplets_too(folder):
    split = Split(folder, "train", scored=False)
    assert split.size() == len({triplet.u1 for triplet in split.sample(2000)}) == 1200
    assert split.identity != Split(folder, "train").identity


def test_the_positive_subset_needs_a_rise_and_a_good_end(tmp_path):
    scores = [(0.2, 0.4), (0.9, 0.8), (0.6, 0.7), (0.7, 0.7), (0.1, 0.5)]
    records = [{**next(rows(1)), "s1": s1, "s2": s2} for s1, s2 in scores]
    split = Split(write(tmp_path, records), "train")
    assert split.size(on_positive=True) == 1
    assert {(t.s1, t.s2) for t in next(split.pools(5, 0, True, 0))} == {(0.6, 0.7)}


@settings(max_examples=6)
@given(st.integers(5, 300), st.integers(0, 25))
def test_batches_are_full_and_the_same_from_any_step(folder, size, step):
    split = Split(folder, "train")
    model = RecurrentEEM(TINY.sized(EEM), Vocabulary.commonest(["word"], 10))
    whole = list(islice(batches_from(model, split, size, 0, 0), step + 3))
    assert list(islice(batches_from(model, split, size, 0, step), 3)) == whole[step:]
    assert {len(batch) for batch in whole} == {size}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([{"s2": None}], "eem data label"),
        ([{}, {"s1": 7.0}], "from 0 to 1"),
        ([{"r1": None}], "must be text"),
        ([], "is empty"),
        ([{"s2": 0.1}], "no triplet with s2 > s1"),
    ],
)
def test_a_split_that_cannot_train_says_why(tmp_path, changes, message):
    write(tmp_path, [{**next(rows(1)), "s2": 0.9, **change} for change in changes])
    with pytest.raises(EngineError, match=message):
        next(Split(tmp_path, "train").pools(1, 0, True, 0))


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
