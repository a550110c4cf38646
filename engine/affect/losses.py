"""The seminar's affective losses, token by token, for any model that gives token probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from engine.affect.constants import ETA, Aim, check_weight


@dataclass(frozen=True)
class AffectiveLoss:
    aim: Aim
    # (vocabulary, 3): W2AV of each token.
    table: Tensor
    # The seminar's λ, which has nothing to do with the eliciting factor.
    weight: float

    def __post_init__(self) -> None:
        check_weight(self.weight)

    def __call__(
        self,
        cross_entropy: Tensor,
        messages: Sequence[Sequence[int]],
        replies: Sequence[Sequence[int]],
    ) -> Tensor:
        """L^i for each token of each reply, one reply after another.

        `cross_entropy` is −log p(y_i | y_<i, X) in that order, so `replies` includes the end
        tokens that it covers. Each reply has its message X, without any prompt around it.
        """
        pairs = zip(messages, replies, strict=True)
        costs = torch.cat([self._costs(message, reply) for message, reply in pairs])
        # W2AV has no gradient, so the model learns through p̂(y_i) alone.
        expected = (-cross_entropy).exp() * costs.to(cross_entropy.device)
        return (1 - self.weight) * cross_entropy + self.weight * expected

    def _costs(self, message: Sequence[int], reply: Sequence[int]) -> Tensor:
        """What multiplies p̂(y_i), with its sign."""
        eta, said = self.table.new_tensor(ETA), self.table[list(reply)]
        if self.aim == Aim.ac:
            return -(said - eta).norm(dim=1)  # L_AC
        source = self.table[list(message)].mean(0) if message else eta
        so_far = said.cumsum(0) / torch.arange(1, len(reply) + 1, device=said.device)[:, None]
        dissonance = (source - so_far).norm(dim=1)
        return dissonance if self.aim == Aim.dmin else -dissonance  # L_DMIN, L_DMAX
