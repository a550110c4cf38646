"""Sentence to EPA: a distribution over DeepMoji's 64 emojis, and the mean of their EPAs by it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from engine.act.dictionary import EPA, epa_of
from engine.emotion.classifier import Classifier
from engine.errors import EngineError
from engine.messages import Reading
from engine.models.adapters import read_metadata, read_weights
from engine.models.catalog import SHIPPED
from engine.tables import File, read_table

# Model-labelled, in the order of DeepMoji's classes.
_TABLE = Path(__file__).parent / "emojis.csv"


def emoji_table() -> dict[str, EPA]:
    columns = {name: (name,) for name in ("emoji", *"EPA")}
    rows = read_table(File.read(_TABLE), columns, columns)
    return {row.cells["emoji"]: epa_of(row) for row in rows}


class EmojiHead(nn.Module):
    """The classifier's pooled features in, one logit for each emoji out."""

    centre: Tensor
    spread: Tensor

    def __init__(self, width: int, emojis: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        self.output = nn.Linear(width, emojis)

    def forward(self, features: Tensor) -> Tensor:
        return self.output((features - self.centre) / self.spread)


class SentenceEPA:
    def __init__(self, classifier: Classifier, folder: Path = SHIPPED / "emoji") -> None:
        if (fitted_on := read_metadata(folder).get("classifier")) != classifier.version:
            raise EngineError(
                f"The emoji head in {folder} was fitted on classifier {fitted_on}, not on "
                f"{classifier.version}. Train it again."
            )
        self._classifier = classifier
        self._epas = np.array(list(emoji_table().values()))
        self._head = EmojiHead(classifier.model.output.in_features, len(self._epas))
        read_weights(folder, self._head)

    @classmethod
    def load(cls) -> Self:
        return cls(Classifier.load())

    def score(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """(texts, 3). A blank text is at the origin."""
        return np.array([epa for _, epa in self.read_with_epa(texts)]).reshape(-1, 3)

    @torch.no_grad()
    def read_with_epa(self, texts: Sequence[str]) -> list[tuple[Reading, list[float]]]:
        """The classifier's reading comes from the same pass through the encoder."""
        readings, features = self._classifier.read_with_features(texts)
        chances = self._head(features).softmax(1) * features.any(1, keepdim=True)
        return list(zip(readings, (chances.numpy() @ self._epas).round(3).tolist(), strict=True))
