import json
import shutil
from pathlib import Path

import pytest

from bot.errors import UserError
from engine.corpora.scorer import scorer_of
from engine.errors import EngineError
from engine.messages import Reading
from tests.corpora.conftest import eem_data, imported, jsonl, rows_of, run

CORPUS = Path("corpus")


class NumberReader:
    """A text is a number, whose last digit is its positivity. One ending in 13 is a crisis."""

    version = "first"

    def __init__(self):
        self.texts, self.batches_left = [], float("inf")

    def read(self, texts):
        if not self.batches_left:
            raise InterruptedError
        self.batches_left -= 1
        self.texts += texts
        return [Reading(int(text[-1]) / 10, text.endswith("13"), "1") for text in texts]


@pytest.fixture
def classifier(monkeypatch):
    reader = NumberReader()
    monkeypatch.setattr("bot.cli.corpora._load_classifier", lambda _: reader)
    monkeypatch.setattr("engine.corpora.labelling.LABEL_BATCH", 70)
    monkeypatch.setattr("engine.corpora.store.ROW_GROUP", 100)
    return reader


def numbered(count):
    return [{"u1": str(n), "r1": "reply", "u2": f"x{n}7"} for n in range(count)]


def expected(rows):
    scores = {"s2": pytest.approx(0.7)}
    kept = (row for row in rows if not row["u1"].endswith("13"))
    return [row | scores | {"s1": pytest.approx(int(row["u1"][-1]) / 10)} for row in kept]


def test_labelling_stops_at_a_limit_and_goes_on_later(classifier):
    bare = imported(jsonl("t.jsonl", numbered(1000)))
    report = eem_data("label", CORPUS, "--limit", 250, "--out", "part")
    assert report[0]["labelled"] == 250
    assert report[1]["labelled"] == report[1]["triplets"] < 250
    train = [row for row in rows_of(CORPUS) if row["split"] == "train"]
    assert train[:250] == expected(bare)[:250]
    assert {row["s1"] for row in train[250:]} == {None}
    assert rows_of(Path("part")) == [row for row in rows_of(CORPUS) if row["s1"] is not None]
    with pytest.raises(UserError, match="holds a corpus"):
        eem_data("label", CORPUS, "--out", CORPUS)

    report += eem_data("label", CORPUS) + eem_data("label", CORPUS)
    assert rows_of(CORPUS) == expected(bare)
    assert sum(line["crises"] for line in report) == 10
    assert len(classifier.texts) == 2000
    assert not list(CORPUS.glob("*.scores"))


def test_a_stopped_run_resumes_with_nothing_read_twice(classifier):
    bare = imported(jsonl("t.jsonl", numbered(1000)))
    classifier.batches_left = 3
    with pytest.raises(EngineError):
        eem_data("label", CORPUS)
    assert rows_of(CORPUS) == bare
    (journal,) = CORPUS.glob("*.scores")
    journal.write_bytes(journal.read_bytes() + b"torn!")
    classifier.batches_left = -1
    moved = Path(shutil.copytree(CORPUS, "moved"))
    eem_data("label", moved)
    assert rows_of(moved) == expected(bare)
    assert len(classifier.texts) == 2000

    # The scores that wait are for other rows than a new import's.
    other = imported(jsonl("t.jsonl", numbered(500)))
    eem_data("label", CORPUS)
    assert rows_of(CORPUS) == expected(other)


def test_given_scores_stand_and_empty_splits_are_no_trouble(classifier):
    imported(jsonl("t.jsonl", [{"u1": "1", "r1": "2", "u2": "3", "s1": 0.75}]))
    eem_data("label", CORPUS)
    assert [(row["s1"], row["s2"]) for row in rows_of(CORPUS)] == [(0.75, pytest.approx(0.3))]


def test_files_are_labelled_to_standard_output(classifier):
    lines = run("label", jsonl("t.jsonl", numbered(30)), "--limit", 20).stdout.splitlines()
    assert [json.loads(line)["u1"] for line in lines] == [str(n) for n in range(21) if n != 13]
    scores = {"context": [], "s1": 0.1, "s2": 0.7, "intent": None}
    assert json.loads(lines[1]) == {"u1": "1", "r1": "reply", "u2": "x17", **scores}
    with pytest.raises(UserError, match="no file absent"):
        run("label", "t.jsonl", "absent.jsonl")
    with pytest.raises(EngineError, match="eem data import"):
        run("label", ".")


def test_stats_of_a_corpus():
    scores = [(0.2, 0.9), (0.9, 0.65), (0.1, 0.35), (0.4, 0.1), (None, None)]
    rows = [{"u1": "a", "r1": "b", "u2": f"{b}", "s1": a, "s2": b} for a, b in scores]
    imported(jsonl("one.test.jsonl", rows), jsonl("two.test.jsonl", numbered(3)))
    train, _, one, two, whole = eem_data("stats", CORPUS)
    means = {"mean_s1": 0.4, "mean_s2": 0.5, "lifted": 0.25}
    bins = {"negative": 0.25, "neutral": 0.5, "positive": 0.25}
    assert one == {"split": "test", "source": "one", "triplets": 5, "labelled": 4, **means, **bins}
    assert whole == one | {"source": "(all)", "triplets": 8}
    assert (train["triplets"], two["labelled"], two["mean_s2"]) == (0, 0, None)
    assert run("stats", CORPUS).stdout.splitlines()[3].split()[:5] == [
        "test",
        "one",
        "5",
        "4",
        "0.400",
    ]


def test_one_split_can_be_labelled_alone(classifier):
    imported(jsonl("t.jsonl", numbered(1000)))
    report = eem_data("label", CORPUS, "--split", "test", "--limit", 20)
    assert [line["split"] for line in report] == ["test"]
    assert [row["split"] for row in rows_of(CORPUS) if row["s1"] is not None] == ["test"] * 20


def test_a_corpus_keeps_to_one_classifier_until_it_is_imported_again(classifier):
    imported(jsonl("t.jsonl", numbered(1000)))
    classifier.batches_left = 1
    with pytest.raises(EngineError):
        eem_data("label", CORPUS)
    classifier.batches_left, classifier.version = -1, "second"
    with pytest.raises(EngineError, match="from classifier first, which those of second"):
        eem_data("label", CORPUS)
    imported(jsonl("t.jsonl", numbered(100)))
    eem_data("label", CORPUS)
    classifier.version = "third"
    eem_data("label", CORPUS, "--out", "copy")
    assert scorer_of(CORPUS) == scorer_of(Path("copy")) == "second"


def test_a_corpus_with_no_record_keeps_its_bytes_and_is_warned_of(classifier, caplog):
    imported(jsonl("t.jsonl", numbered(200)))
    eem_data("label", CORPUS, "--split", "train")
    assert "no record" not in caplog.text
    (CORPUS / "classifier.txt").unlink()
    before = (CORPUS / "train.parquet").read_bytes()
    eem_data("label", CORPUS)
    assert "no record of which classifier" in caplog.text
    assert (CORPUS / "train.parquet").read_bytes() == before
