"""The seminar's models. Variants that differ only in their loss share most of their training."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from engine.affect.constants import Aim
from engine.recurrent.design import ENCDEC
from engine.recurrent.training import Recipe
from engine.training.affect import Affect

log = logging.getLogger(__name__)
# The last part of each model's budget, which is trained with its own loss.
OWN_SHARE = 0.1
# Of the preset's rate. The shared part has ended settled, and the full rate would undo that.
_OWN_RATE = 1 / 3


@dataclass(frozen=True)
class Variant:
    words: bool = False
    # None is cross-entropy.
    aim: Aim | None = None

    @property
    def embeddings(self) -> str:
        return "affective" if self.words else "plain"

    @property
    def name(self) -> str:
        return f"{self.embeddings}-{self.aim or 'xent'}"

    @property
    def title(self) -> str:
        return f"{self.embeddings.capitalize()} embeddings, L_{(self.aim or 'xent').upper()}"

    def folder(self, out: Path) -> Path:
        return out / "models" / self.name


VARIANTS = tuple(Variant(words, aim) for words in (False, True) for aim in (None, *Aim))


def train_all(recipe: Recipe, affect: Affect, out: Path) -> None:
    """`affect` gives the norms and the losses' weight."""
    own = max(round(recipe.budget * OWN_SHARE), 1)
    first = replace(recipe, triplets=max(recipe.budget - own, 1))
    gentler = replace(recipe.preset, learning_rate=recipe.preset.learning_rate * _OWN_RATE)
    last = replace(recipe, preset=gentler, triplets=own)
    for variant in VARIANTS:
        log.info("%s.", variant.title)
        start, inputs = out / "shared" / variant.embeddings, replace(affect, words=variant.words)
        if variant.aim is None:
            first.train(ENCDEC, start, inputs)
        last.train(ENCDEC, variant.folder(out), replace(inputs, aim=variant.aim), start)
