"""The recipe for the shipped classifier."""

import csv
import re
from collections.abc import Iterator
from itertools import starmap
from pathlib import Path

from engine.corpora.files import WRITTEN, read_rows
from engine.corpora.shipped import written_chats, written_triplets
from engine.emotion.classifier import WINDOW
from engine.models.encoder import shared_encoder
from engine.training.loop import Outcome, Schedule
from engine.training.text_model import Labelled, Source, train_text_model

SCHEDULE = Schedule(batch_size=24, learning_rate=2e-3)
Row = tuple[str, dict[str, float]]

# Short of 0 and 1, so that an even chance of two labels falls near the bin edge between them.
_LABELS = {"negative": 0.13, "neutral": 0.5, "positive": 0.87}
_LOW_FEELINGS = (
    "afraid angry annoyed anxious ashamed devastated disappointed disgusted embarrassed furious "
    "guilty lonely sad terrified"
)
_HIGH_FEELINGS = "confident content excited grateful impressed joyful proud"
_FEELINGS = dict.fromkeys(_LOW_FEELINGS.split(), 0.15) | dict.fromkeys(_HIGH_FEELINGS.split(), 0.85)
# Public text is taken to hold no crisis, unless it comes this near to one.
_PERHAPS_CRISIS = re.compile(
    r"suicid|myself|himself|herself|self.?harm|\bkms\b|\bdie\b|my life|overdos|end it", re.I
)
_REACTIONS: dict[str | None, float] = {"lift": 0.8, "middle": 0.58, "flat": 0.45}
# A written message's mood runs from 1 to 9.
_MOOD_STEP = 0.11


def train_classifier(data: Path, folder: Path, schedule: Schedule = SCHEDULE) -> Outcome:
    """`data` holds the public corpora, in `affect/` and `dialogues/`. Reads only train splits."""
    encoder = shared_encoder()

    def example(text: str, targets: dict[str, float]) -> Labelled:
        calm = {} if _PERHAPS_CRISIS.search(text) else {"crisis": 0.0}
        return Labelled(encoder.framed(encoder.tokens(text)[:WINDOW]), calm | targets)

    sources = [Source(starmap(example, rows), *shares) for rows, *shares in _sources(data)]
    return train_text_model(encoder, {"positivity": 2.0, "crisis": 1.0}, sources, schedule, folder)


def _sources(data: Path) -> list[tuple[Iterator[Row], int, int]]:
    """Each source's rows, how many of them to take, and how often each is shown."""
    affect = data / "affect"
    return [
        (_labelled(affect / "goemotions.train.jsonl.gz"), 12000, 1),
        (_labelled(affect / "tweeteval_sentiment.train.jsonl.gz"), 1200, 1),
        (_labelled(affect / "ss_twitter.train.jsonl.gz"), 800, 1),
        (_scored(affect / "semeval2018_vreg.train.jsonl.gz", "score", 0, 1), 1200, 2),
        (_scored(affect / "vader_tweets.train.jsonl.gz", "score", -3.6, 3.6), 1200, 1),
        (_emoji(affect / "lexicons" / "Emoji_Sentiment_Data_v1.0.csv"), 400, 1),
        (_stories(data / "dialogues" / "empatheticdialogues.train.jsonl.gz"), 1800, 1),
        (_scored(WRITTEN / "moods.jsonl", "positivity", 0, 1), 2000, 3),
        (_crises(), 3000, 3),
        (_reactions(), 2400, 1),
        (_messages(), 6000, 1),
    ]


def _labelled(path: Path) -> Iterator[Row]:
    for row in read_rows(path):
        if row["label"] in _LABELS:
            yield row["text"], {"positivity": _LABELS[row["label"]]}


def _scored(path: Path, key: str, lowest: float, highest: float) -> Iterator[Row]:
    for row in read_rows(path):
        positivity = (row[key] - lowest) / (highest - lowest)
        yield row["text"], {"positivity": min(max(positivity, 0), 1)}


def _emoji(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if (count := int(row["Occurrences"])) >= 50:
                balance = (int(row["Positive"]) - int(row["Negative"])) / count
                yield row["Emoji"], {"positivity": (1 + balance) / 2}


def _stories(path: Path) -> Iterator[Row]:
    for row in read_rows(path):
        feeling = _FEELINGS.get(row["emotion"])
        yield row["situation"], {} if feeling is None else {"positivity": feeling}


def _crises() -> Iterator[Row]:
    for row in read_rows(WRITTEN / "crises.jsonl"):
        yield row["text"], {"crisis": 1, "positivity": 0.08} if row["crisis"] else {"crisis": 0}


def _reactions() -> Iterator[Row]:
    """Relief ("ok, less panicked") is rare in the public sets, and is what a good reply gets."""
    for triplet in written_triplets():
        yield triplet.u2, {"positivity": _REACTIONS[triplet.intent]}


def _messages() -> Iterator[Row]:
    """News without feeling words is rare in the public sets. A follow-up has no mood alone."""
    for row in written_chats():
        positivity = 0.5 + (row["mood"] - 5) * _MOOD_STEP
        yield row["message"], {} if row["context"] else {"positivity": positivity}
