"""What a run takes from the seminar, in either model family."""

from dataclasses import dataclass

from torch import Tensor

from engine.affect.constants import WEIGHT, Aim, check_weight
from engine.affect.losses import AffectiveLoss
from engine.affect.words import Norms


@dataclass(frozen=True)
class Affect:
    norms: Norms
    # W2AV is an input of the model, whose folder then holds it.
    words: bool = False
    # None is cross-entropy.
    aim: Aim | None = None
    weight: float = WEIGHT

    def __post_init__(self) -> None:
        check_weight(self.weight)

    @property
    def record(self) -> dict[str, object]:
        """For `model.json`, and to tell this run from others."""
        loss = {"loss": self.aim.value, "weight": self.weight} if self.aim else {}
        return {"norms": self.norms.version, "words": self.words, **loss}

    def loss(self, table: Tensor) -> AffectiveLoss | None:
        """`table` is W2AV of the model's vocabulary."""
        return AffectiveLoss(self.aim, table, self.weight) if self.aim else None
