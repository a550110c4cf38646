"""Batches in which hostile, neutral and kind sentences come about equally often."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from engine.affect.writer.losses import Example

# E is cut at these values.
_BANDS = (-1.5, -0.5, 0.5, 1.5)
# Or a band of a few sentences would be learnt by heart.
_MOST_FAVOURED = 4
# Batches that are sorted by length together.
_POOL = 32


def chances(examples: Sequence[Example]) -> NDArray[np.float64]:
    """How often to draw each, so that every band of E has the same share."""
    bands = np.digitize([example.epa[0] for example in examples], _BANDS)
    counts = np.bincount(bands)
    weights = np.minimum(counts.max() / counts[bands], _MOST_FAVOURED)
    return weights / weights.sum()


def batches_from(
    examples: Sequence[Example], size: int, seed: Sequence[int], step: int
) -> Iterator[list[Example]]:
    """Endless batches of like length. They are the same from whichever step they start."""
    shares = chances(examples)
    first, skip = divmod(step, _POOL)
    for number in itertools.count(first):
        dice = np.random.default_rng([*seed, number])
        drawn = dice.choice(len(examples), _POOL * size, p=shares)
        pool = sorted((examples[index] for index in drawn), key=lambda each: len(each.tokens))
        yield from (pool[at : at + size] for at in dice.permutation(_POOL)[skip:] * size)
        skip = 0
