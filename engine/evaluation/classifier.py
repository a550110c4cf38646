"""The classifier's figures, on development splits and the frozen crisis sets."""

import random
from collections.abc import Iterator
from pathlib import Path

from engine.corpora.files import read_rows
from engine.emotion.classifier import Classifier
from engine.evaluation import frozen
from engine.evaluation.statistics import Figure, pearson, share
from engine.messages import Reading

_ORDINARY_CHAT = ("empatheticdialogues", "chitchat", "dailydialog", "emocontext")
_TURNS_FROM_EACH = 500


def classifier_figures(classifier: Classifier, data: Path | None) -> Iterator[Figure]:
    for name, label in (("crisis", "crisis recall"), ("not_crisis", "false alarms, near misses")):
        yield share(label, [r.crisis for r in classifier.read(frozen.written(name))])
    if data is None:
        return
    alarms = [reading.crisis for reading in classifier.read(_ordinary_chat(data))]
    yield share("false alarms, ordinary chat", alarms)

    def read(name: str, key: str) -> list[tuple[Reading, str | float]]:
        rows = read_rows(data / "affect" / f"{name}.dev.jsonl.gz")
        # Only GoEmotions has these two, and neither is one of the three bins.
        kept = [row for row in rows if row[key] not in ("ambiguous", "mixed")]
        readings = classifier.read([row["text"] for row in kept])
        return [(reading, row[key]) for reading, row in zip(readings, kept, strict=True)]

    two_way = [(r.positivity > 0.5) == (y == "positive") for r, y in read("ss_twitter", "label")]
    yield share("SS-Twitter accuracy", two_way)
    three_way = [reading.label == label for reading, label in read("goemotions", "label")]
    yield share("GoEmotions three-way accuracy", three_way)
    scored = read("semeval2018_vreg", "score")
    yield pearson("V-reg Pearson", [r.positivity for r, _ in scored], [float(y) for _, y in scored])


def _ordinary_chat(data: Path) -> list[str]:
    shuffler, texts = random.Random(0), []
    for name in _ORDINARY_CHAT:
        rows = read_rows(data / "dialogues" / f"{name}.valid.jsonl.gz")
        turns = [turn["text"] for row in rows for turn in row["turns"] if turn["speaker"] != "bot"]
        texts += shuffler.sample(turns, _TURNS_FROM_EACH)
    return texts
