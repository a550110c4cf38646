"""Reads a message: how positive its writer feels, and whether it speaks of suicide or self-harm."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

import torch

from engine.emotion.emojis import emoji_positivity
from engine.messages import Reading
from engine.models.catalog import SHIPPED
from engine.models.encoder import TextModel

HEADS = ("positivity", "crisis")
# A missed crisis costs far more than a needless referral, so this is set low. It leaves 0.4%
# false alarms on the corpora's train splits.
CRISIS_ABOVE = 0.06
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
# Bounds the memory that features take.
_TEXTS_AT_ONCE = 4096


class _Seen(NamedTuple):
    """Over a text's windows: the mean, the highest and the mean."""

    positivity: float
    crisis: float
    features: torch.Tensor


class Classifier:
    def __init__(self, model: TextModel) -> None:
        self.model = model
        self.version = model.version

    @classmethod
    def load(cls, folder: Path = SHIPPED / "classifier") -> Self:
        return cls(TextModel.load(folder))

    def read(self, texts: Sequence[str]) -> list[Reading]:
        return [
            reading
            for start in range(0, len(texts), _TEXTS_AT_ONCE)
            for reading in self.read_with_features(texts[start : start + _TEXTS_AT_ONCE])[0]
        ]

    def read_with_features(self, texts: Sequence[str]) -> tuple[list[Reading], torch.Tensor]:
        """Also what the heads saw: the mean over each text's windows, or zeros."""
        sentences = {text: _sentences_of_long(text) for text in texts}
        seen = self._by_windows([*texts, *(s for own in sentences.values() for s in own)])
        readings, features = [], torch.zeros(len(texts), self.model.output.in_features)
        for row, text in enumerate(texts):
            grave = max(seen[part].crisis for part in (text, *sentences[text])) > CRISIS_ABOVE
            crisis = grave or bool(_CRISIS_WORDS.search(text))
            positivity = emoji_positivity(text) or seen[text].positivity
            readings.append(Reading(round(positivity, 4), crisis, self.version))
            features[row] = seen[text].features
        return readings, features

    def _by_windows(self, texts: Sequence[str]) -> dict[str, _Seen]:
        windows = {text: self._windows(text) for text in dict.fromkeys(texts)}
        features = self.model.features([window for each in windows.values() for window in each])
        chances = self.model.chances(features)
        positivity, crisis = (iter(chances[name]) for name in HEADS)
        parts = features.split([len(each) for each in windows.values()]) if windows else ()
        return {
            text: _Seen(
                fmean(list(islice(positivity, len(own))) or [0.5]),
                max(islice(crisis, len(own)), default=0.0),
                own.mean(0).nan_to_num(),
            )
            for text, own in zip(windows, parts, strict=True)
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
