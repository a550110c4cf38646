"""The recipe for the shipped emoji head. The classifier beneath it stays as it is."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import emoji
import torch
from rich.console import Console
from rich.progress import track
from torch.nn import functional

from engine.affect.feelings import EMOJIS_OF
from engine.affect.sentences import EmojiHead, emoji_table
from engine.corpora.files import read_rows
from engine.emotion.classifier import Classifier
from engine.models.adapters import write_model
from engine.training.loop import Outcome, Schedule, train

SCHEDULE = Schedule(epochs=30, batch_size=128, learning_rate=2e-3)
# A text, its label in the source, and the emojis that go with it.
Row = tuple[str, str, str]

_WORDS = range(2, 19)
_HELD_OUT_SHARE = 0.05
# Left in so many texts, so that the head reads an emoji as well as guesses one.
_SHOWN_SHARE = 0.2
_DECAY = 0.02
_ALONE_REPEATS = 4
_TEXTS_A_PASS = 256


def train_emoji_head(
    data: Path, folder: Path, schedule: Schedule = SCHEDULE, classifier: Classifier | None = None
) -> Outcome:
    """`data` holds the public corpora, in `affect/` and `dialogues/`. Reads only train splits."""
    classifier = classifier or Classifier.load()
    emojis = list(emoji_table())
    examples = _examples(data, emojis, random.Random(schedule.seed))
    split = int(len(examples) * _HELD_OUT_SHARE)
    examples += [(each, each) for each in emojis for _ in range(_ALONE_REPEATS)]
    features = _features(classifier, [text for text, _ in examples])
    counts = torch.tensor([[own.count(each) for each in emojis] for _, own in examples])
    targets = counts / counts.sum(1, keepdim=True)

    torch.manual_seed(schedule.seed)
    head = EmojiHead(features.shape[1], len(emojis))
    head.centre, head.spread = features.mean(0), features.std(0)

    def loss_of(rows: Sequence[int]) -> torch.Tensor:
        loss = functional.cross_entropy(head(features[list(rows)]), targets[list(rows)])
        return loss + _DECAY * head.output.weight.square().sum() if head.training else loss

    outcome = train(head, loss_of, range(split, len(examples)), range(split), schedule)
    metadata = {"classifier": classifier.version, "texts": len({text for text, _ in examples})}
    write_model(folder, head, {**metadata, "training": asdict(outcome)})
    return outcome


def _features(classifier: Classifier, texts: Sequence[str]) -> torch.Tensor:
    starts = track(range(0, len(texts), _TEXTS_A_PASS), "Reading", console=Console(stderr=True))
    passes = (texts[start : start + _TEXTS_A_PASS] for start in starts)
    return torch.cat([classifier.read_with_features(each)[1] for each in passes])


def _examples(data: Path, emojis: list[str], shuffler: random.Random) -> list[tuple[str, str]]:
    """Short texts with their emojis, so many of each label at most, in random order."""
    affect, dialogues = data / "affect", data / "dialogues"
    examples = {}
    for rows, most in [
        (_typed(dialogues / "emocontext.train.jsonl.gz", emojis), 90),
        (_tweets(affect / "tweeteval_emoji.train.jsonl.gz", emojis), 50),
        (_comments(affect / "goemotions.train.jsonl.gz"), 110),
        (_stories(dialogues / "empatheticdialogues.train.jsonl.gz"), 50),
    ]:
        by_label = defaultdict(list)
        for text, label, own in rows:
            if len(text.split()) in _WORDS:
                by_label[label].append((text, own))
        for label, labelled in by_label.items():
            # Much of chat is neutral.
            wanted = most * 8 if label == "neutral" else most
            for text, own in shuffler.sample(labelled, min(wanted, len(labelled))):
                shown = label in emojis and shuffler.random() < _SHOWN_SHARE
                examples[f"{text} {label}" if shown else text] = own
    return shuffler.sample(list(examples.items()), len(examples))


def _typed(path: Path, emojis: list[str]) -> Iterator[Row]:
    turns = (turn for row in read_rows(path) for turn in row["turns"] if turn["speaker"] != "bot")
    for text in (turn["text"] for turn in turns):
        if own := "".join(dict.fromkeys(filter(emojis.__contains__, text))):
            yield emoji.replace_emoji(text, " ").strip(), own[0], own


def _tweets(path: Path, emojis: list[str]) -> Iterator[Row]:
    for row in read_rows(path):
        if row["label"] in emojis:
            # Many end in a place, and keep the variation selector of the emoji taken out.
            text = row["text"].partition("@ ")[0].replace("\ufe0f", "")
            yield text, row["label"], row["label"]


def _comments(path: Path) -> Iterator[Row]:
    for row in read_rows(path):
        if len(row["emotions"]) == 1:
            yield row["text"], row["emotions"][0], EMOJIS_OF[row["emotions"][0]]


def _stories(path: Path) -> Iterator[Row]:
    for row in read_rows(path):
        if row["emotion"] in EMOJIS_OF:
            yield row["situation"], row["emotion"], EMOJIS_OF[row["emotion"]]
