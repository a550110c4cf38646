"""The parts of the recurrent models. Shapes count rows, words and hidden units."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def mix(sides: Sequence[Tensor], lam: Tensor) -> Tensor:
    """Eqs. 7 and 10, with `lam` as (rows, 1). A part that is not dual has one side."""
    if len(sides) == 1:
        return sides[0]
    positive, negative = sides
    return lam * positive + (1 - lam) * negative


@torch.no_grad()
def initialise(module: nn.Module) -> None:
    """Keep each layer's signal as strong as its input.

    From torch's weaker start, training saturates the encoder to serve as the bias that Eq. 11
    lacks, and the model then ignores the message.
    """
    for name, parameter in module.named_parameters():
        if "bias" in name:
            parameter.zero_()
        elif "weight_hh" in name:
            for gate in parameter.chunk(3):
                nn.init.orthogonal_(gate)
        else:
            nn.init.kaiming_normal_(parameter)


class Encoder(nn.Module):
    def __init__(self, inputs: int, hidden: int, layers: int) -> None:
        super().__init__()
        # Apart, as each layer's state is wanted at each row's own last word.
        self.layers = nn.ModuleList(
            nn.GRU(hidden if layer else inputs, hidden, batch_first=True) for layer in range(layers)
        )

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[Tensor, list[Tensor]]:
        """h as (rows, words, hidden), and each layer's last state as (rows, hidden)."""
        h, lasts = words, []
        for layer in self.layers:
            h = layer(h)[0]
            lasts.append(h[torch.arange(len(h), device=h.device), lengths - 1])
        return h, lasts


class Attention(nn.Module):
    """One side of the dual attention."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.key, self.value, self.query = (nn.Linear(hidden, hidden, bias=False) for _ in range(3))

    def project(self, h: Tensor) -> tuple[Tensor, Tensor]:
        """Once a message, as no step changes them."""
        return self.key(h), self.value(h)

    def forward(
        self, z: Tensor, keys: Tensor, values: Tensor, padding: Tensor
    ) -> tuple[Tensor, Tensor]:
        """c as (rows, hidden), and α as (rows, words)."""
        e = (keys * self.query(z)[:, None]).sum(2) / keys.shape[2] ** 0.5  # Eq. 4
        alpha = e.masked_fill(padding, -torch.inf).softmax(1)  # Eq. 5
        return (alpha[:, :, None] * values).sum(1), alpha  # Eq. 6


class Decoder(nn.Module):
    """One side of the dual decoder: a step of a stacked GRU."""

    def __init__(self, inputs: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.cells = nn.ModuleList(
            nn.GRUCell(hidden if layer else inputs, hidden) for layer in range(layers)
        )

    def forward(self, z: Sequence[Tensor], inputs: Tensor) -> list[Tensor]:
        """`z` and the result hold each layer's state."""
        states = []
        for cell, state in zip(self.cells, z, strict=True):
            inputs = cell(inputs, state)
            states.append(inputs)
        return states


class Dialogue(nn.Module):
    """HRED's encoder over turns. Emo-HRED adds a second one, which learns the speaker's emotion."""

    def __init__(self, hidden: int, layers: int, emotional: bool) -> None:
        super().__init__()
        emotion = hidden // 4 if emotional else 0
        self.width, self.layers = hidden + emotion, layers
        self.turns = nn.GRU(hidden, hidden, batch_first=True)
        self.emotion = nn.GRU(hidden, emotion, batch_first=True) if emotional else None
        self.positivity = nn.Linear(emotion, 1) if emotional else None
        self.opening = nn.Linear(self.width, layers * hidden)

    def forward(self, turns: Tensor) -> tuple[Tensor, list[Tensor], Tensor | None]:
        """From (rows, turns, hidden): a summary, the decoder's first state and the guess at s1."""
        states = self.turns(turns)[0]
        summary, guess = states[:, -1], None
        if self.emotion and self.positivity:
            emotion = self.emotion(states)[0][:, -1]
            summary = torch.cat([summary, emotion], 1)
            guess = self.positivity(emotion).float().sigmoid()[:, 0]
        return summary, list(self.opening(summary).float().tanh().chunk(self.layers, 1)), guess
