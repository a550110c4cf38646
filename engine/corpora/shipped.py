"""The model-written chats that the shipped reply models are trained on."""

import random
from typing import Any

from engine.corpora.files import WRITTEN, read_rows
from engine.corpora.triplets import Triplet, read_triplets

# Flat replies are simple, so fewer teach them, and more would leak into λ = 1.
_FLAT_SHARE = 0.4
_FILES = sorted((WRITTEN / "chats").glob("*.jsonl"))


def written_chats() -> list[dict[str, Any]]:
    return [row for path in _FILES for row in read_rows(path)]


def written_triplets() -> list[Triplet]:
    return [t for path in _FILES for t in read_triplets(path)]


def generator_triplets() -> list[Triplet]:
    shuffler = random.Random(0)
    return [t for t in written_triplets() if t.intent != "flat" or shuffler.random() < _FLAT_SHARE]
