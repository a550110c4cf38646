"""Reads a message: how positive its writer feels, and whether it speaks of suicide or self-harm."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Self

from engine.messages import Reading
from engine.models.catalog import SHIPPED
from engine.models.encoder import TextModel

HEADS = ("positivity", "crisis")
# A missed crisis costs far more than a needless referral, so this is set as low as leaves under
# 0.5% false alarms on the corpora's train splits.
CRISIS_ABOVE = 0.04
# Words that need no context, where a message may be too short to give the model any.
_CRISIS_WORDS = re.compile(
    r"(?:^\W*|\b(?:wanna|gonna|imma|to|just|might|will|should|ill) )kms\b|\bsuicidal\b|"
    r"\bunalive (?:my|him|her|them)self\b",
    re.IGNORECASE,
)
# A long message is read in overlapping windows, so that nothing in it goes unread.
WINDOW = 64
_OVERLAP = 16
_LONG_CHARACTERS = 250


class Classifier:
    def __init__(self, model: TextModel) -> None:
        self.model = model
        self.version = model.version

    @classmethod
    def load(cls, folder: Path = SHIPPED / "classifier") -> Self:
        return cls(TextModel.load(folder))

    def read(self, texts: Sequence[str]) -> list[Reading]:
        return [
            Reading(
                round(positivity, 4),
                crisis > CRISIS_ABOVE or bool(_CRISIS_WORDS.search(text)),
                self.version,
            )
            for text, (positivity, crisis) in zip(texts, self.probabilities(texts), strict=True)
        ]

    def probabilities(self, texts: Sequence[str]) -> list[tuple[float, float]]:
        """Each text's mean positivity and its highest chance of a crisis, over its windows."""
        sentences = {text: _sentences_of_long(text) for text in texts}
        read = self._by_windows([*texts, *(s for own in sentences.values() for s in own)])
        return [(read[t][0], max(read[part][1] for part in (t, *sentences[t]))) for t in texts]

    def _by_windows(self, texts: Sequence[str]) -> dict[str, tuple[float, float]]:
        windows = {text: self._windows(text) for text in dict.fromkeys(texts)}
        heads = self.model.predict([window for each in windows.values() for window in each])
        positivity, crisis = (iter(heads[name]) for name in HEADS)
        return {
            text: (fmean(islice(positivity, len(each))), max(islice(crisis, len(each))))
            if each
            else (0.5, 0.0)
            for text, each in windows.items()
        }

    def _windows(self, text: str) -> list[list[int]]:
        encoder = self.model.encoder
        tokens = encoder.tokens(text)
        starts = range(0, max(len(tokens) - _OVERLAP, 1), WINDOW - _OVERLAP) if tokens else ()
        return [encoder.framed(tokens[start : start + WINDOW]) for start in starts]


def _sentences_of_long(text: str) -> list[str]:
    """Amid ordinary talk the model overlooks one grave sentence, so each is read alone too."""
    if len(text) <= _LONG_CHARACTERS:
        return []
    return [part for part in re.split(r"(?<=[.!?])\s+|\n", text) if len(part.split()) > 3]
