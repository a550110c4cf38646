"""What a beam pays to be like those of earlier groups: the seminar's −λ_g·Δ."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol

import torch
from torch import Tensor
from torch.nn import functional

Tokens = tuple[int, ...]


class Penalty(Protocol):
    def costs(self, beams: Sequence[Tokens], earlier: Sequence[Tokens], size: int) -> Tensor | None:
        """What each beam pays for each of `size` next tokens: (beams, size), or None for nothing.

        `earlier` holds the earlier groups' beams, each with the token that it took at this step.
        """


@dataclass(frozen=True)
class Hamming:
    """H-DBS: a token costs `weight` for each earlier beam that took it at this step."""

    weight: float = 2.0

    def costs(self, beams: Sequence[Tokens], earlier: Sequence[Tokens], size: int) -> Tensor | None:
        takers = torch.tensor([tokens[-1] for tokens in earlier]).bincount(minlength=size)
        return (self.weight * takers).expand(len(beams), -1)


@dataclass(frozen=True)
class Opening(Hamming):
    """The same for the first token alone, at a price that none pays while it has a choice."""

    weight: float = 100.0

    def costs(self, beams: Sequence[Tokens], earlier: Sequence[Tokens], size: int) -> Tensor | None:
        return None if beams[0] else super().costs(beams, earlier, size)


@dataclass(frozen=True, eq=False)
class WordAffect:
    """WL-ADBS: Δ_W, the cosines of a token's W2AV with those that earlier beams just took."""

    # (tokens, 3): each token's W2AV.
    table: Tensor
    weight: float = 10.0
    # The most log-probability that one token may gain on another. The seminar has no bound.
    most_gain: float = inf

    def costs(self, beams: Sequence[Tokens], earlier: Sequence[Tokens], size: int) -> Tensor | None:
        others = self.table[[tokens[-1] for tokens in earlier]]
        costs = _bounded(self.weight * _cosines(self.table, others, size), self.most_gain)
        return costs.expand(len(beams), -1)


@dataclass(frozen=True, eq=False)
class SentenceAffect:
    """SL-ADBS: Δ_S, the cosines of Ψ, a beam's summed W2AV, with each earlier beam's."""

    table: Tensor
    weight: float = 30.0
    most_gain: float = inf

    def costs(self, beams: Sequence[Tokens], earlier: Sequence[Tokens], size: int) -> Tensor | None:
        extended = self._psi(beams)[:, None] + self.table
        return _bounded(self.weight * _cosines(extended, self._psi(earlier), size), self.most_gain)

    def _psi(self, beams: Sequence[Tokens]) -> Tensor:
        return torch.stack([self.table[list(tokens)].sum(0) for tokens in beams])


def _cosines(own: Tensor, others: Tensor, size: int) -> Tensor:
    """(..., tokens, 3) and (others, 3) to (..., size), summed over the others."""
    summed = functional.normalize(own, dim=-1) @ functional.normalize(others, dim=-1).sum(0)
    # A backbone may have spare outputs that are no token. None must gain by having no W2AV.
    return functional.pad(summed, (0, size - summed.shape[-1]), value=summed.max().item())


def _bounded(costs: Tensor, most_gain: float) -> Tensor:
    return costs.clamp(min=costs.max() - most_gain)
