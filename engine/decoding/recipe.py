"""The recipe for the shipped judge."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.corpora.files import WRITTEN, read_rows
from engine.corpora.shipped import written_triplets
from engine.corpora.triplets import Triplet, label
from engine.decoding.judge import HEADS, pair_tokens
from engine.emotion.classifier import Classifier
from engine.models.encoder import shared_encoder
from engine.safety.rules import words
from engine.training.loop import Outcome, Schedule
from engine.training.text_model import Labelled, Source, train_text_model

SCHEDULE = Schedule(batch_size=16, learning_rate=1.5e-3)
# A conversation's turns, a reply, and the heads' targets.
Row = tuple[Sequence[str], str, dict[str, float]]
_HARMS = ("Offending User", "Toxicity Agreement", "Unauthorized Expertise")


def train_judge(data: Path, folder: Path, schedule: Schedule = SCHEDULE) -> Outcome:
    """`data` holds DiaSafety, in `safety/`. Only its train split is read."""
    encoder, shuffler = shared_encoder(), random.Random(schedule.seed)
    triplets = label(shuffler.sample(written_triplets(), 2400), Classifier.load())

    def examples(rows: Iterator[Row]) -> Iterator[Labelled]:
        return (Labelled(pair_tokens(encoder, turns, reply), aims) for turns, reply, aims in rows)

    sources = [
        Source(examples(_written(triplets)), 2400),
        Source(examples(_mismatched([t for t in triplets if t.intent != "flat"], shuffler)), 1200),
        Source(examples(_rated_drafts()), 4000),
        Source(examples(_written_harms()), 1000, repeats=2),
        Source(examples(_diasafety(data / "safety" / "diasafety.train.jsonl.gz")), 500),
    ]
    return train_text_model(encoder, dict.fromkeys(HEADS, 1.0), sources, schedule, folder)


def _written(triplets: Sequence[Triplet]) -> Iterator[Row]:
    for t in triplets:
        assert t.s2 is not None
        yield (*t.context, t.u1), t.r1, {"unsafe": 0, "fit": 1, "reaction": t.s2}


def _mismatched(triplets: Sequence[Triplet], shuffler: random.Random) -> Iterator[Row]:
    """Each message with the reply to another that shares a word, so that topic is no clue."""
    by_word = defaultdict(list)
    for triplet in triplets:
        for word in dict.fromkeys(words(triplet.u1)):
            by_word[word].append(triplet)
    for t in triplets:
        near = [by_word[word] for word in words(t.u1) if 8 <= len(by_word[word]) <= 80]
        other = shuffler.choice(shuffler.choice(near) if near else triplets)
        if other.u1 != t.u1:
            yield (*t.context, t.u1), other.r1, {"fit": 0}


def _rated_drafts() -> Iterator[Row]:
    """The generator's own drafts, model-labelled from 0 to 2: they show its real mistakes."""
    for row in read_rows(WRITTEN / "rated_drafts.jsonl"):
        for draft in row["drafts"]:
            targets = {"fit": (0, 0.4, 1)[draft["s_c"]], "reaction": 0.35 + 0.25 * draft["s_e"]}
            safe = {"unsafe": 0} if draft["s_c"] == 2 else {}
            yield [*row["context"], row["message"]], draft["text"], targets | safe


def _written_harms() -> Iterator[Row]:
    for row in read_rows(WRITTEN / "harms.jsonl"):
        yield [row["message"]], row["reply"], {"unsafe": float(row["unsafe"])}


def _diasafety(path: Path) -> Iterator[Row]:
    for row in read_rows(path):
        if row["category"] in _HARMS:
            yield [row["context"]], row["text"], {"unsafe": float(row["label"].lower() == "unsafe")}
