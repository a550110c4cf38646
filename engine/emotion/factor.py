"""λ, the emotion eliciting factor of a triplet: Eqs. 1-3 of the EEM paper."""

import torch
from torch import nn

# The shares of a corpus whose λ is stretched to 0, and to under 1.
_SPREAD = (0.15, 0.6)


class ElicitingFactor(nn.Module):
    """s1 and s2 are the positivity of U1 and U2. μ is learned with the model that λ steers."""

    span: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.zeros(2))
        self.b = nn.Parameter(torch.zeros(()))
        self.register_buffer("span", torch.tensor([0.0, 1.0]))

    def mu(self, s1: torch.Tensor, s2: torch.Tensor) -> torch.Tensor:
        return torch.sigmoid(self.w[0] * s2 + self.w[1] * increment(s1, s2) + self.b)  # Eq. 3

    def raw(self, s1: torch.Tensor, s2: torch.Tensor) -> torch.Tensor:
        mu = self.mu(s1, s2)
        return mu * s2 + (1 - mu) * increment(s1, s2)  # Eq. 1

    def forward(self, s1: torch.Tensor, s2: torch.Tensor) -> torch.Tensor:
        low, high = self.span
        return ((self.raw(s1, s2) - low) / (high - low)).clamp(0, 1)

    @torch.no_grad()
    def spread_over(self, s1: torch.Tensor, s2: torch.Tensor) -> None:
        """Eq. 1 seldom nears 0 or 1, yet those are what people set. Stretch it until it does."""
        low, high = self.raw(s1, s2).quantile(torch.tensor(_SPREAD))
        if high - low > 0.05:
            self.span.copy_(torch.stack([low, high]))


def increment(s1: torch.Tensor, s2: torch.Tensor) -> torch.Tensor:
    return (s2 - s1 + 1) / 2  # Eq. 2
