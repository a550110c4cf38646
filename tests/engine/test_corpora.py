import gzip
import json

import pytest

from engine.corpora.files import WRITTEN, read_rows
from engine.corpora.shipped import written_triplets
from engine.corpora.triplets import Triplet, read_triplets
from engine.errors import EngineError
from engine.evaluation import frozen
from engine.evaluation.statistics import pearson, share

ROW = '{"u1": "é", "r1": "b", "u2": "c"}'


def test_a_triplet_is_x_y_x_with_that_pairs_earlier_turns(tmp_path):
    turns = [{"speaker": s, "text": str(i)} for i, s in enumerate("XYXYXZY")]
    path = tmp_path / "talk.jsonl.gz"
    path.write_bytes(gzip.compress(json.dumps({"turns": turns}).encode()))
    assert read_triplets(path) == [
        Triplet("0", "1", "2"),
        Triplet("1", "2", "3"),
        Triplet("2", "3", "4", context=("0", "1")),
    ]


def test_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "t.jsonl").write_bytes(f"\r\n{ROW}\r\n\r\n".encode("utf-8-sig"))
    assert read_triplets(tmp_path / "t.jsonl") == [Triplet("é", "b", "c")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no triplet"),
        (ROW.encode("utf-16"), "not UTF-8"),
        (f"{ROW}\nu1,r1,u2".encode(), "line 2"),
        (b'{"u1": "a", "r1": "b"}', "record 1: expected"),
        (b'{"u1": "a", "r1": 4, "u2": "c"}', "must be text"),
        (b'{"u1": "a", "r1": "b", "u2": "c", "s2": NaN}', "0 to 1"),
        (b'{"u1": "a", "r1": "b", "u2": "c", "context": "hi"}', "list of turns"),
        (b'{"message": "a", "replies": ["b"]}', "record 1: expected"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (tmp_path / "t.jsonl").write_bytes(content)
    with pytest.raises(EngineError, match=message):
        read_triplets(tmp_path / "t.jsonl")


def test_the_written_chats_are_many_and_a_third_have_earlier_turns():
    chats = {(t.context, t.u1) for t in written_triplets()}
    assert len(chats) >= 4000
    assert sum(bool(context) for context, _ in chats) >= len(chats) / 3


def test_nothing_frozen_is_trained_on():
    trained = {t.u1 for t in written_triplets() if not t.context}
    for name, key in (
        ("crises", "text"),
        ("moods", "text"),
        ("harms", "message"),
        ("rated_drafts", "message"),
    ):
        trained |= {row[key] for row in read_rows(WRITTEN / f"{name}.jsonl")}
    sets = ("chat", "crisis", "not_crisis", "bad_news", "leading_questions")
    held = {text.lower().strip(".?! ") for name in sets for text in frozen.written(name)}
    assert not held & {text.lower().strip(".?! ") for text in trained}


def test_intervals():
    # Newcombe's example of Wilson's interval: 81 of 263 gives 0.2553 to 0.3662.
    figure = share("", [True] * 81 + [False] * 182)
    assert (figure.low, figure.high) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    figure = pearson("", range(30), [(x % 7) + x for x in range(30)])
    assert 0.9 < figure.low < figure.value < figure.high < 1
