"""The model-written chats that the shipped reply models are trained on."""

import random

from engine.corpora.files import WRITTEN
from engine.corpora.triplets import Triplet, read_triplets

# Flat replies are simple, so fewer teach them, and more would leak into λ = 1.
_FLAT_SHARE = 0.4


def written_triplets() -> list[Triplet]:
    return [t for path in sorted((WRITTEN / "chats").glob("*.jsonl")) for t in read_triplets(path)]


def generator_triplets() -> list[Triplet]:
    shuffler = random.Random(0)
    return [t for t in written_triplets() if t.intent != "flat" or shuffler.random() < _FLAT_SHARE]
