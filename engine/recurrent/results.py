"""What is measured of one model, message by message, and the figures that follow from it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import torch

from engine.corpora.triplets import Triplet
from engine.emotion.factor import increment
from engine.evaluation.statistics import Figure, mean
from engine.recurrent.evaluation import Elicited
from engine.recurrent.vocabulary import split

Losses = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Result:
    name: str
    title: str
    # By factor. Every result has 1.0.
    elicited: dict[float, Elicited]
    # Each triplet's summed loss and tokens, by the name of the perplexity that they give.
    losses: dict[str, Losses] = field(default_factory=dict)
    training: dict[str, float] = field(default_factory=dict)

    def figures(self, asked: Sequence[Triplet]) -> dict[str, Figure]:
        elicited = self.elicited[1.0]
        s1, s2 = torch.tensor([[t.s1 for t in asked], elicited.s2], dtype=torch.float64)
        figures = [
            *(exponential(mean(name, token_shares(own))) for name, own in self.losses.items()),
            mean("s2", elicited.s2),
            mean("rise", (s2 - s1).tolist()),
            mean("increment", increment(s1, s2).tolist()),
            mean("reply_positivity", elicited.tones),
            *diversity(elicited.replies),
        ]
        return {figure.name: figure for figure in figures}

    def curve(self, asked: Sequence[Triplet]) -> dict[float, Figure]:
        """ŝ2 − s1 at each factor."""
        s1 = np.array([triplet.s1 for triplet in asked])
        return {lam: mean("rise", (e.s2 - s1).tolist()) for lam, e in sorted(self.elicited.items())}


def token_shares(losses: Losses) -> list[float]:
    """A value for each triplet, whose mean has the value and the spread of the loss per token."""
    sums, tokens = np.array(losses).T
    per_token = sums.sum() / tokens.sum()
    return (per_token + (sums - per_token * tokens) / tokens.mean()).tolist()


def exponential(figure: Figure) -> Figure:
    low, high = (None if end is None else math.exp(end) for end in (figure.low, figure.high))
    return Figure(figure.name, math.exp(figure.value), figure.count, low, high)


def difference(name: str, ones: Sequence[float], others: Sequence[float]) -> Figure:
    """Paired by message."""
    return mean(name, [one - other for one, other in zip(ones, others, strict=True)])


def diversity(texts: Sequence[str]) -> list[Figure]:
    """One bland reply to everything can win ŝ2, and these would show it."""
    replies = [tuple(split(text)) for text in texts]
    words = [word for reply in replies for word in reply]
    pairs = [pair for reply in replies for pair in pairwise(reply)]
    shares = {
        "distinct_1": len(set(words)) / max(len(words), 1),
        "distinct_2": len(set(pairs)) / max(len(pairs), 1),
        "commonest": max(Counter(replies).values()) / len(replies),
    }
    return [Figure(name, value, len(texts)) for name, value in shares.items()]
